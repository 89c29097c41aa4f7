// The table with a row for each element: measures.csv.
#pragma once

#include "run/driver.h"

// Whether there is a table even if no element fails.
bool has_measures(const Plan *plan);
// After a part's last step. There is a table if there is a sweep, a measure or a failure.
bool finish_elements(Driver *driver, Listener listener);
