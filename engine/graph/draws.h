// Random draws on the host. Each is a pure function of its key, so order and threads change nothing.
#pragma once

#include "graph/ops.h"

#include <stdint.h>

typedef struct {
    uint64_t seed;
    uint32_t draw;
    uint32_t index; // of the element within its copy
    uint32_t trial;
} DrawKey;

// NaN where the arguments leave nothing to draw from.
double draw_value(Op op, DrawKey key, const double args[MAX_ARGS]);
