// The table with a row for each element: measures.csv, and the errors about elements that failed.
#pragma once

#include "output/folder.h"
#include "run/driver.h"

// After the run. With no folder it only reports the failures. False if the table could not be written.
bool finish_elements(Driver *driver, ResultFolder *folder);
// Such as "I = 5, trial 2": what sets the element apart from the others. "" where there are none.
const char *element_label(Arena *arena, const Experiment *experiment, int64_t element);
