// The messages about elements that failed.
#pragma once

#include "run/driver.h"

enum { MAX_FAILURES_NAMED = 5 };
enum { FAILURE_ELEMENT, FAILURE_TIME, FAILURE_CAUSE, FAILURE_COLUMNS };

// Of a part: how many, and the first few.
typedef struct {
    int64_t count;
    FailedElement first[MAX_FAILURES_NAMED];
} Failures;

void add_failure(Failures *failures, FailedElement failed);
// As a table if the listener takes them so, and otherwise as messages.
bool hand_on_failures(Driver *driver, Listener listener, const Failures *failures);
// Counts those of such a table, and names the run's first few.
void report_failures(Driver *driver, const Batch *batch);
// Where there were too many to name.
void report_failure_count(const Driver *driver, bool has_table);
