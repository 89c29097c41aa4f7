// Puts a run's OpenCL program together: a few definitions, the generated stages, and the loops of kernels/.
#pragma once

#include "plan/plan.h"

// How elements are dealt to work-items. It changes the speed, never the result.
typedef struct {
    int width;  // elements in a vector
    int bundle; // vectors that one work-item steps in turn, to fill each other's waits
    int unroll; // steps in one pass of the loop; under error control, above 1 unrolls the stages
    int group;  // work-items in a work-group
} KernelShape;

// `method` is the experiment's, or stiff for the elements that have turned out so.
const char *program_source(Arena *arena, const Plan *plan, Method method, KernelShape shape);
