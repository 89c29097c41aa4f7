#include "run/request.h"

typedef struct {
    Arena *arena;
    Request request;
    Diagnostics *diagnostics;
    const Plan *plan;
} Planning;

static void read_and_plan(void *context)
{
    Planning *planning = context;
    Request request = planning->request;
    const Experiment *experiment =
        read_changeable(planning->arena, request.path, request.overrides, request.changes, planning->diagnostics);
    if (experiment)
        planning->plan =
            make_plan(planning->arena, request.adapt ? request.adapt(planning->arena, experiment) : experiment,
                      planning->diagnostics);
}

const Plan *plan_request(Arena *arena, Request request, Diagnostics *diagnostics)
{
    Planning planning = {arena, request, diagnostics};
    if (!arena_attempt(arena, read_and_plan, &planning))
        report_error(diagnostics, NOWHERE, "'%s' is too large to read and plan in the memory that is left",
                     request.path);
    return planning.plan;
}
