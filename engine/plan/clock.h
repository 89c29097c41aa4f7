// Replaces t by functions of the 64-bit step count. Whatever switches at a fixed time, however it is spelt, then
// switches on the right step, in either precision and however long the run.
// Noise and delays, which depend on the step too, are lowered with it.
#pragma once

#include "config/experiment.h"
#include "graph/rewrite.h"

// At a switch that falls exactly on the instant: the value just before it, as written, or just after.
typedef enum { SIDE_BEFORE = -1, SIDE_AT = 0, SIDE_AFTER = 1 } Side;

typedef struct {
    const Experiment *experiment;
    double fraction; // of a step past the count
    Side side;
} Instant;

Rewriter clock_rewriter(Graph *graph, Instant instant);
