#include "plan/plan.h"

#include "graph/tune.h"
#include "model/resolve.h"
#include "plan/bind.h"
#include "plan/clock.h"
#include "plan/methods.h"

#include <math.h>

enum { MAX_STATES = 100000, LIBRARY_CALL_COST = 40, FAST_CALL_COST = 8 };

typedef struct {
    Graph *graph;
    Diagnostics *diagnostics;
    const Experiment *experiment;
    PopulationPlan *plan;
    Model model;
    Resolver *resolver;
    Map slots[SLOT_KINDS]; // from a node to the leaf that reads it
    Rewriter slotting;
} Planner;

size_t slot_bytes(SlotKind kind, Precision precision)
{
    return kind == SLOT_WHOLE ? sizeof(int64_t) : precision_bytes(precision);
}

int64_t clock_count(double value)
{
    return isnan(value) ? 0 : (int64_t)fmax(fmin(value, 0x1p62), -0x1p62);
}

double stage_cost(const Stage *stage)
{
    Arena arena = {0};
    Ordering ordering = {0};
    FOR_EACH(assignment, *stage)
        ordering_add(&arena, &ordering, assignment->value);
    double cost = 1;
    FOR_EACH(node, ordering.nodes) {
        Op op = (*node)->op;
        if (op == OP_POWER || op == OP_DIVIDE || (op_has(op, TRAIT_FUNCTION) && !op_has(op, TRAIT_KINKS)))
            cost += LIBRARY_CALL_COST;
        else if (op >= OP_FAST_EXP2)
            cost += FAST_CALL_COST;
        else
            cost += node_arity(*node) > 0 && op != OP_NEGATE;
    }
    arena_free(&arena);
    return cost;
}

static const Node *in_slot(Planner *planner, SlotKind kind, const Node *node)
{
    Arena *arena = planner->graph->arena;
    const Node *leaf = node->op == OP_CONSTANT ? node : map_get(&planner->slots[kind], node);
    if (!leaf) {
        leaf = graph_leaf(planner->graph, OP_FIXED, planner->plan->slots[kind].count);
        PUSH(arena, planner->plan->slots[kind], (Slot){.name = node->label, .initial = node});
        map_put(arena, &planner->slots[kind], node, leaf);
    }
    return leaf;
}

// What never changes is computed once, on the host. Of a chain of such nodes only the last needs a slot.
static const Node *with_slots(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS])
{
    if (node_is_fixed(node))
        return node;
    const Node *slotted[MAX_ARGS] = {0};
    for (int i = 0; i < node_arity(node); i++)
        slotted[i] = node_is_fixed(node->args[i])
                         ? in_slot(rewriter->context, op_has(node->op, TRAIT_CLOCK) ? SLOT_WHOLE : SLOT_FIXED, args[i])
                         : args[i];
    return graph_rebuild(rewriter->graph, node, slotted);
}

static void assign(Planner *planner, StageKind kind, const Declaration *declaration, const Node *value)
{
    Stage *stage = &planner->plan->stages[kind];
    value = node_is_fixed(value) ? in_slot(planner, SLOT_FIXED, value) : rewrite(&planner->slotting, value);
    PUSH(planner->graph->arena, *stage, (Assignment){declaration->name, declaration->unit, stage->count, value});
}

static bool plan_integration(Planner *planner)
{
    Graph *graph = planner->graph;
    SlotList *slots = &planner->plan->slots[SLOT_STATE];
    NodeList states = {0};
    NodeList derivatives = {0};
    FOR_EACH(next, planner->model.declarations) {
        const Declaration *state = *next;
        if (state->kind != DECLARE_STATE)
            continue;
        if (slots->count == MAX_STATES)
            return report_error(planner->diagnostics, state->where, "a model may have at most %d states", MAX_STATES);
        const Node *leaf = resolve_value(planner->resolver, state);
        rewrite_as(&planner->slotting, leaf, graph_leaf(graph, OP_STATE, slots->count));
        PUSH(graph->arena, states, leaf);
        PUSH(graph->arena, derivatives, resolve_derivative(planner->resolver, state));
        PUSH(graph->arena, *slots, (Slot){state->name, state->where, resolve_initial_value(planner->resolver, state)});
    }
    NodeList stepped =
        tune(graph, method_step(graph, planner->experiment, states, derivatives), planner->experiment->precision);
    for (size_t i = 0; i < stepped.count; i++)
        assign(planner, STAGE_INTEGRATE, model_find(&planner->model, slots->items[i].name), stepped.items[i]);
    return true;
}

// Recorded values are not tuned: they are what the model says, to the precision's last digits.
static bool plan_observation(Planner *planner)
{
    const Experiment *experiment = planner->experiment;
    const Recording *recording = &planner->plan->population->recording;
    Rewriter now = clock_rewriter(planner->graph, (Instant){experiment->dt, 0, SIDE_AT, experiment->precision});
    bool found = true;
    FOR_EACH(name, recording->variables) {
        const Declaration *declaration =
            find_value(planner->graph->arena, &planner->model, &experiment->parameters, *name, planner->diagnostics);
        const Node *value =
            declaration && planner->diagnostics->mistakes == 0 ? resolve_value(planner->resolver, declaration) : NULL;
        if (value)
            assign(planner, STAGE_OBSERVE, declaration, rewrite(&now, value));
        found &= value != NULL;
    }
    return found;
}

static bool check_constants(Planner *planner)
{
    Precision precision = planner->experiment->precision;
    FOR_EACH(next, planner->model.declarations) {
        const Declaration *declaration = *next;
        bool is_state = declaration->kind == DECLARE_STATE;
        if (!is_state && declaration->kind != DECLARE_PARAMETER)
            continue;
        const Node *node = (is_state ? resolve_initial_value : resolve_value)(planner->resolver, declaration);
        if (node->varies)
            continue;
        if (is_state ? !isfinite(node->value) : isnan(node->value))
            return report_error(planner->diagnostics, declaration->where, "the value of '%s' is %s", declaration->name,
                                isnan(node->value) ? "not a number" : "infinite");
        if (is_state && precision == PRECISION_SINGLE && node->value != 0 && !isnormal((float)node->value))
            return report_error(planner->diagnostics, declaration->where,
                                "%g is outside the range of single precision; set precision = \"double\"", node->value);
    }
    return true;
}

// Giving a model's parameter a value in `parameters` would otherwise do nothing, silently.
static bool check_parameters_used(Planner *planner)
{
    const Experiment *experiment = planner->experiment;
    bool used = true;
    FOR_EACH(next, experiment->parameters.declarations) {
        const Declaration *parameter = *next;
        if (resolver_used(planner->resolver, parameter) || map_get(&experiment->parameters_in_settings, parameter))
            continue;
        if (model_find(&planner->model, parameter->name))
            used = report_error(planner->diagnostics, parameter->where,
                                "the model has its own '%s', which 'parameters' does not change; use set.%s",
                                parameter->name, parameter->name);
        else
            report_warning(planner->diagnostics, parameter->where, "nothing uses the parameter '%s'", parameter->name);
    }
    return used;
}

static bool plan_population(Planner *planner)
{
    const Experiment *experiment = planner->experiment;
    const Population *population = planner->plan->population;
    bool bound = bind_model(planner->graph->arena, experiment, population, &planner->model, planner->diagnostics);
    Scope scope = {&planner->model, &experiment->parameters, experiment->dt, population->count, experiment->precision};
    planner->resolver = resolver_new(planner->graph, scope, planner->diagnostics);
    planner->slotting = (Rewriter){.graph = planner->graph, .rule = with_slots, .context = planner};
    bool planned = resolve_all(planner->resolver) && bound && check_constants(planner) && plan_integration(planner);
    if (!plan_observation(planner) || !planned || !check_parameters_used(planner))
        return false;
    if (planner->graph->too_large)
        return report_error(planner->diagnostics, NOWHERE,
                            "the model is too large: one step takes more than %d operations", MAX_GRAPH_NODES);
    return planner->plan->slots[SLOT_STATE].count > 0 || planner->plan->stages[STAGE_OBSERVE].count > 0 ||
           report_error(planner->diagnostics, population->recording.where,
                        "the model has no state, and nothing is recorded; declare one, as in 'state x = 0'");
}

const Plan *make_plan(Arena *arena, const Experiment *experiment, Diagnostics *diagnostics)
{
    Plan *plan = NEW(arena, Plan);
    plan->experiment = experiment;
    FOR_EACH(population, experiment->populations) {
        PopulationPlan lowered = {.population = population, .elements = element_count(experiment, population)};
        Planner planner = {
            .graph = &(Graph){.arena = arena}, .diagnostics = diagnostics, .experiment = experiment, .plan = &lowered};
        if (!plan_population(&planner))
            return NULL;
        PUSH(arena, plan->populations, lowered);
    }
    return plan;
}
