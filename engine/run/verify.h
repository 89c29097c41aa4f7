// `simrun verify`: repeats a sample of a run more accurately, and says how far its results moved.
#pragma once

#include "run/driver.h"

// A result that moved too far is reported as a failure.
void verify_plan(Arena *arena, const Plan *plan, Listener listener, Text *summary, Diagnostics *diagnostics,
                 bool *interrupted);
