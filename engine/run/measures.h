// The table with a row for each element: measures.csv, and the errors about elements that failed.
#pragma once

#include "run/driver.h"

// Whether there is a table even if no element fails.
bool has_measures(const Plan *plan);
// After a part's last step. There is a table if there is a sweep, a measure or a failure.
bool finish_elements(Driver *driver, Listener listener);
// Where there were too many to name.
void report_failure_count(const Driver *driver, bool has_table);
// Such as "I = 5, trial 2": what sets the element apart from the others. "" where there are none.
const char *element_label(Arena *arena, const Experiment *experiment, int64_t element);
const char *copy_label(Arena *arena, const Experiment *experiment, int64_t copy);
