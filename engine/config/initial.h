// What a run's final state must say of it, so that `initial` can match it to another.
#pragma once

#include "config/experiment.h"
#include "output/state_file.h"

// With a table for each population and projection, and no columns.
const SavedState *outline_state(Arena *arena, const Experiment *experiment);
