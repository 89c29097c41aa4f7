// From a run file's name to its plan.
#pragma once

#include "plan/plan.h"

typedef struct {
    const char *path;
    StringList overrides;
    Changes changes;
    const Experiment *(*adapt)(Arena *arena, const Experiment *experiment); // before it is planned; or NULL
} Request;

// NULL once the mistakes are reported, or that the host's memory ran out.
const Plan *plan_request(Arena *arena, Request request, Diagnostics *diagnostics);
