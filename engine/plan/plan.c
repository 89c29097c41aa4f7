#include "plan/bind.h"
#include "plan/initial.h"
#include "plan/medium.h"
#include "plan/planner.h"

#include <math.h>

enum { LIBRARY_CALL_COST = 40, FAST_CALL_COST = 8 };

size_t slot_bytes(SlotKind kind, Precision precision)
{
    return kind == SLOT_WHOLE ? sizeof(int64_t) : precision_bytes(precision);
}

const Slot *state_slot(const PopulationPlan *population, size_t index)
{
    const SlotList *kept = &population->slots[SLOT_STATE];
    return index < kept->count ? &kept->items[index] : &population->medium.carried.items[index - kept->count];
}

int64_t clock_count(double value)
{
    return isnan(value) ? 0 : (int64_t)fmax(fmin(value, 0x1p62), -0x1p62);
}

double node_cost(const Node *node)
{
    Op op = node->op;
    if (op == OP_POWER || op == OP_DIVIDE || (op_has(op, TRAIT_INDEXED) && node_arity(node) > 0) ||
        (op_has(op, TRAIT_FUNCTION) && !op_has(op, TRAIT_KINKS)))
        return LIBRARY_CALL_COST;
    return op >= OP_FAST_EXP2 ? FAST_CALL_COST : node_arity(node) > 0 && op != OP_NEGATE;
}

Part whole_part(const Plan *plan)
{
    return (Part){plan->populations.items, 0, plan->populations.items[0].elements};
}

double stage_cost(const Stage *stage)
{
    Arena arena = {0};
    Ordering ordering = {0};
    FOR_EACH(assignment, *stage)
        ordering_add(&arena, &ordering, assignment->value);
    double cost = 1;
    FOR_EACH(node, ordering.nodes)
        cost += node_cost(*node);
    arena_free(&arena);
    return cost;
}

size_t failure_causes(const Plan *plan)
{
    const PopulationPlan *population = &plan->populations.items[0];
    return population->checked +
           (controls_error(plan->experiment) ? population->moving + population->events.count : 0) + 1;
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

// An earlier run has no value where its grid had no cell or an element failed. That matters only where this run has a
// cell, and `set` gives it no other.
static bool check_gaps(Planner *planner, const ListedValues *listed)
{
    const Experiment *experiment = planner->experiment;
    const PopulationPlan *plan = planner->plan;
    const Node *initial = resolve_initial_value(planner->resolver, model_find(&planner->model, listed->with_gaps));
    if (plan->medium.inside)
        initial = graph_if(planner->graph, plan->medium.inside, initial, graph_constant(planner->graph, 0));
    Tape tape = tape_record(planner->arena, (NodeList){.items = &initial, .count = 1});
    for (int64_t element = 0; element < plan->elements; element++) {
        double value = listed_value(listed, element_place(experiment, plan->population, element));
        if (is_finite_in(experiment->precision, value))
            continue;
        evaluate_for_element(&tape, experiment, plan->population, element, NULL, tape.constants);
        if (!is_finite_in(experiment->precision, tape.constants[tape.roots[0]]))
            return report_error(planner->diagnostics, experiment->initial.where,
                                "the earlier run's '%s' cannot start element %lld, since it is %s",
                                full_name(planner->arena, plan->population, listed->with_gaps), (long long)element,
                                isfinite(value) ? "too large for single precision"
                                                : "not finite: the element failed there, or its place held no cell");
    }
    return true;
}

// Giving a model's parameter a value in `parameters` would otherwise do nothing, silently.
static bool check_parameters_used(Planner *planner, Resolvers resolvers)
{
    const Experiment *experiment = planner->experiment;
    bool used = true;
    FOR_EACH(next, experiment->parameters.declarations) {
        const Declaration *parameter = *next;
        bool is_used = map_get(&experiment->parameters_in_settings, parameter) != NULL;
        FOR_EACH(resolver, resolvers)
            is_used |= resolver_used(*resolver, parameter);
        if (is_used)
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

double model_dt(const Experiment *experiment)
{
    return experiment->dt * (experiment->halves_step ? 2 : 1);
}

bool plan_model(Planner *planner)
{
    const Experiment *experiment = planner->experiment;
    const Population *population = planner->plan->population;
    const Declaration *handler = planner->model.handlers[planner->model.handlers[PRE] ? PRE : POST];
    if (handler)
        return report_error(planner->diagnostics, handler->where,
                            "'%s' makes this the model of a synapse; name it as a projection's 'synapse'",
                            handler->name);
    Scope scope = {&planner->model,   &experiment->parameters, model_dt(experiment),
                   population->count, experiment->precision,   population->grid.axes > 0};
    planner->resolver = resolver_new(planner->graph, scope, planner->diagnostics);
    begin_slots(planner);
    bool planned = resolve_all(planner->resolver) && !planner->diagnostics->mistakes && check_constants(planner) &&
                   plan_states(planner) && plan_medium(planner) && plan_events(planner) && plan_measures(planner);
    FOR_EACH(listed, population->listed)
        planned = planned && (!listed->with_gaps || check_gaps(planner, listed));
    return plan_traces(planner, planned);
}

bool check_whole(Planner *planner, Resolvers resolvers)
{
    if (planner->graph->too_large)
        return report_error(
            planner->diagnostics, NOWHERE,
            "the model is too large: one step takes more than %d operations, or a chain of more than %d",
            MAX_GRAPH_NODES, MAX_GRAPH_DEPTH);
    return check_parameters_used(planner, resolvers) && !planner->diagnostics->mistakes;
}

static bool plan_population(Planner *planner)
{
    const Experiment *experiment = planner->experiment;
    const PopulationPlan *plan = planner->plan;
    const Population *population = plan->population;
    // After a mistake here the model is still read, for its own.
    if (bind_model(planner->arena, experiment, population, &planner->model, planner->diagnostics))
        add_diffusion(planner);
    if (!plan_model(planner) || !plan_history(planner) ||
        !(controls_error(experiment) ? plan_control : plan_fixed_step)(planner) || !finish_tissue(planner) ||
        !check_whole(planner, (Resolvers){.items = (const Resolver *[]){planner->resolver}, .count = 1}))
        return false;
    return planner->states.count || population->recording.enabled || population->spectrum.count ||
           plan->measures.count || plan->logged.count ||
           report_error(planner->diagnostics, population->recording.where,
                        "the model has no state, and nothing is recorded; declare one, as in 'state x = 0'");
}

const Plan *make_plan(Arena *arena, const Experiment *experiment, Diagnostics *diagnostics)
{
    Plan *plan = NEW(arena, Plan);
    plan->experiment = experiment;
    FOR_EACH(population, experiment->populations)
        PUSH(arena, plan->populations,
             (PopulationPlan){.population = population, .elements = element_count(experiment, population)});
    if (is_network(experiment))
        return plan_network(arena, plan, diagnostics) ? plan : NULL;
    Planner planner = {.graph = &(Graph){.arena = arena},
                       .arena = arena,
                       .diagnostics = diagnostics,
                       .experiment = experiment,
                       .plan = plan->populations.items};
    if (!plan_population(&planner))
        return NULL;
    Medium *medium = &plan->populations.items[0].medium;
    medium->checked = is_grid(experiment) && medium_is_quick_to_check(plan);
    if (medium->checked && !check_medium(arena, plan, diagnostics))
        return NULL;
    return plan;
}
