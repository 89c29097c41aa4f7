// Gives the model's states their slots, and its delays their history.
#include "plan/bind.h"
#include "plan/clock.h"
#include "plan/planner.h"

#include <math.h>

enum { MAX_STATES = 100000, LEAST_SPARE_ROWS = 64, MOST_SPARE_ROWS = 1 << 16 };
static const double SPARE_BYTES = 64 << 20;
// Error control cannot know how many steps a delay will span, so the history gets what this much memory holds.
static const double CONTROLLED_BYTES = 512 << 20;
enum { LEAST_CONTROLLED_ROWS = 256, MOST_CONTROLLED_ROWS = 1 << 17 };

typedef struct {
    Planner *planner;
    const Node *length;
} Delay;

static size_t history_column(Planner *planner, size_t slot)
{
    History *history = &planner->plan->history;
    for (size_t column = 0; column < history->slots.count; column++)
        if (history->slots.items[column] == slot)
            return column;
    PUSH(planner->arena, history->slots, slot);
    return history->slots.count - 1;
}

static const Node *moved_back(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS])
{
    const Delay *delay = rewriter->context;
    Graph *graph = rewriter->graph;
    if (node_is_fixed(node))
        return node;
    if (node->op == OP_TIME)
        return graph_subtract(graph, node, delay->length);
    if (node->op == OP_SUMMED)
        report_error(delay->planner->diagnostics, delay->planner->summed.items[node->index]->where,
                     "a parameter that a 'sum' adds to has no history; give the projection a 'delay'");
    if (node->op == OP_DIVERGENCE) {
        Name state = delay->planner->plan->population->grid.diffusion.items[node->index].state;
        report_error(delay->planner->diagnostics, state.where,
                     "the derivative of a diffusing state has no history; delay '%s' itself", state.name);
    }
    if (node->op != OP_STATE && node->op != OP_DELAY)
        return graph_node(graph, node->op, node->index, args);
    const Node *state = node->op == OP_STATE ? node : node->args[0];
    const Node *length = node->op == OP_STATE ? delay->length : graph_add(graph, delay->length, args[1]);
    PUSH(graph->arena, delay->planner->delays, length);
    return graph_node(graph, OP_DELAY, history_column(delay->planner, state->index),
                      (const Node *[MAX_ARGS]){state, length});
}

// The past of an expression is that expression of the states' past, so only states need a history.
static const Node *over_slots(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS])
{
    Planner *planner = rewriter->context;
    Graph *graph = rewriter->graph;
    planner->plan->draws_beside_noise |= node->op == OP_STEP_UNIFORM || node->op == OP_STEP_NORMAL;
    if (node->op != OP_DELAY)
        return graph_rebuild(graph, node, args);
    if (node_is_fixed(args[0]) || node_is(args[1], 0))
        return args[0];
    Rewriter moving = {.graph = graph, .rule = moved_back, .context = &(Delay){planner, args[1]}};
    const Node *past = graph_if(graph, APPLY(graph, OP_LESS, graph_leaf(graph, OP_TIME, 0), args[1]),
                                resolve_at_start(planner->resolver, node->args[0]), rewrite(&moving, args[0]));
    if (is_settled(planner, args[1]))
        return past;
    return graph_if(graph, APPLY(graph, OP_LESS, args[1], graph_constant(graph, 0)), graph_constant(graph, NAN), past);
}

const Node *lowered(Planner *planner, const Node *resolved)
{
    return rewrite(&planner->lowering, resolved);
}

const Node *at_present(Planner *planner, const Node *node)
{
    return rewrite(&planner->now, node);
}

const Node *named_value(Planner *planner, Name name, const Declaration **declaration)
{
    *declaration =
        find_value(planner->arena, &planner->model, &planner->experiment->parameters, name, planner->diagnostics);
    const Node *value = *declaration ? resolve_value(planner->resolver, *declaration) : NULL;
    return value ? lowered(planner, value) : NULL;
}

const Node *expression_value(Planner *planner, Name name, const Expr *expr)
{
    Declaration *owner = NEW(planner->arena, Declaration);
    *owner = (Declaration){.kind = DECLARE_DEFINITION, .name = name.name, .where = name.where, .value = expr};
    const Node *value = resolve_part(planner->resolver, owner, expr);
    return value ? lowered(planner, value) : NULL;
}

State *state_named(Planner *planner, const char *name)
{
    const Node *resolved = resolve_value(planner->resolver, model_find(&planner->model, name));
    return &planner->states.items[lowered(planner, resolved)->index];
}

bool follows_map(const Declaration *state)
{
    return state->equation && state->equation->kind == DECLARE_NEXT;
}

static void add_state(Planner *planner, const Declaration *declaration)
{
    const Node *leaf = graph_leaf(planner->graph, OP_STATE, planner->states.count);
    bool is_map = follows_map(declaration);
    rewrite_as(&planner->lowering, resolve_value(planner->resolver, declaration), leaf);
    PUSH(planner->arena, planner->states, (State){declaration, leaf, NULL, graph_constant(planner->graph, 0), is_map});
    PUSH(planner->arena, planner->plan->slots[SLOT_STATE],
         (Slot){declaration->name, declaration->where, resolve_initial_value(planner->resolver, declaration)});
    planner->plan->has_map |= is_map;
}

bool plan_states(Planner *planner)
{
    const Experiment *experiment = planner->experiment;
    PopulationPlan *plan = planner->plan;
    planner->lowering = (Rewriter){.graph = planner->graph, .rule = over_slots, .context = planner};
    for (int still = 0; still <= 1; still++) {
        plan->moving = planner->states.count;
        FOR_EACH(next, planner->model.declarations) {
            if ((*next)->kind != DECLARE_STATE || still != (controls_error(experiment) && !(*next)->equation))
                continue;
            if (planner->states.count == MAX_STATES)
                return report_error(planner->diagnostics, (*next)->where, "a model may have at most %d states",
                                    MAX_STATES);
            add_state(planner, *next);
        }
    }
    plan->checked = planner->states.count;
    if (!controls_error(experiment))
        planner->now = clock_rewriter(planner->graph, (Instant){experiment, 0, SIDE_AT});
    plan->states = plan->checked;
    // An event or a map can put a finite value in place of one that is not. This slot remembers that.
    bool acts = plan->has_map;
    FOR_EACH(declaration, planner->model.declarations)
        acts |= (*declaration)->actions.count > 0;
    // A network looks at its states after every step instead.
    if (acts && !controls_error(experiment) && !is_network(experiment))
        plan->checked = keep(planner, "taint", 0)->index + 1;
    while (plan->checked < planner->least_checked)
        plan->checked = keep(planner, NULL, 0)->index + 1;
    if (planner->keeps_spike)
        keep(planner, "spiked", 0);
    FOR_EACH(state, planner->states)
        state->equation = lowered(planner, resolve_equation(planner->resolver, state->declaration));
    if (controls_error(experiment))
        begin_control(planner);
    return true;
}

bool plan_history(Planner *planner)
{
    const Experiment *experiment = planner->experiment;
    History *history = &planner->plan->history;
    double longest = 0;
    FOR_EACH(length, planner->delays) {
        Range range = bounds_of(planner, *length);
        const Declaration *named = (*length)->label ? model_find(&planner->model, (*length)->label) : NULL;
        if (is_settled(planner, *length) && !(range.low->value >= 0))
            return report_error(planner->diagnostics, named ? named->where : NOWHERE,
                                "a delay cannot be negative, and one is %g for some elements", range.low->value);
        longest = fmax(longest, fmin(range.high->value, experiment->duration));
    }
    if (!history->slots.count)
        return true;
    bool controlled = controls_error(experiment);
    history->terms = controlled ? 5 : experiment->method == METHOD_RK4 ? 4 : 2;
    history->words = history->slots.count * history->terms + (controlled ? 3 : 0);
    // In a network, a row has room for the cells of every population.
    double row_bytes = (double)element_count(experiment, experiment->populations.items) *
                       (double)(history->words * precision_bytes(experiment->precision));
    if (controlled) {
        history->rows = power_of_two_from(
            fmin(fmax(CONTROLLED_BYTES / 2 / row_bytes, LEAST_CONTROLLED_ROWS), MOST_CONTROLLED_ROWS));
        history->spare_rows = history->rows / 4;
        return true;
    }
    double needed = ceil(longest / experiment->dt) + 2;
    history->rows =
        power_of_two_from(needed + fmin(fmax(SPARE_BYTES / row_bytes, LEAST_SPARE_ROWS), MOST_SPARE_ROWS / 2.0));
    history->spare_rows = history->rows - (int64_t)needed;
    return true;
}
