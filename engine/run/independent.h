// The launches of the time loops for independent elements.
#pragma once

#include "run/schedule.h"

// Goes from one fixed step to a later one. A run's first launch is from 0 to 0: its events, samples and checks.
Launch *independent_advance(Schedule *schedule, int64_t from, int64_t to);
// Gives the elements of one method so many tries towards the horizon. A run's first launch has none. A step is cut
// short at `until`, but not at the horizon.
Launch *independent_try(Schedule *schedule, Method method, int64_t tries, double horizon, double until);
// Takes back the latest launch, after which the log held this many entries.
void independent_undo(Schedule *schedule, uint32_t logged);
void independent_read_failures(Schedule *schedule, int64_t first, int64_t count, Failure *failures);
