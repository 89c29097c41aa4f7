// The stage that takes one fixed step: the method, noise, maps, holds and the history's new row.
#include "graph/calculus.h"
#include "graph/tune.h"
#include "plan/methods.h"

static NodeList unless_held(Planner *planner, NodeList derivatives)
{
    NodeList masked = {0};
    for (size_t i = 0; i < derivatives.count; i++)
        PUSH(planner->arena, masked,
             graph_if(planner->graph, planner->states.items[i].held, graph_constant(planner->graph, 0),
                      derivatives.items[i]));
    return masked;
}

static NodeList noises_in(Arena *arena, NodeList expressions)
{
    NodeList noises = {0};
    Ordering ordering = ordering_of(arena, expressions);
    FOR_EACH(node, ordering.nodes)
        if ((*node)->op == OP_NOISE)
            PUSH(arena, noises, *node);
    return noises;
}

// Blames the first derivative that is not linear in them, which it finds by halving.
static bool check_noises(Planner *planner, NodeList derivatives, NodeList noises)
{
    if (!noises.count || all_linear_in(derivatives, noises))
        return true;
    size_t linear = 0;
    for (size_t stride = (size_t)power_of_two_from((double)derivatives.count); stride; stride /= 2)
        if (linear + stride < derivatives.count &&
            all_linear_in((NodeList){derivatives.items, linear + stride}, noises))
            linear += stride;
    return report_error(planner->diagnostics, planner->states.items[linear].declaration->equation->where,
                        "white noise has no size of its own, so it can only be added, times any factor; "
                        "for a function of noise, use a state that the noise drives, or normal()");
}

static bool step_derivatives(Planner *planner, NodeList derivatives, Step *step)
{
    Graph *graph = planner->graph;
    Method method = planner->experiment->method;
    NodeList noises = noises_in(planner->arena, derivatives);
    if (!check_noises(planner, derivatives, noises))
        return false;
    NodeList drifts = method == METHOD_EULER ? derivatives : with_zeros(graph, derivatives, noises);
    NodeList kicks = {0};
    for (size_t i = 0; i < derivatives.count; i++) {
        bool noisy = drifts.items[i] != derivatives.items[i];
        planner->states.items[i].is_noisy = noisy;
        PUSH(planner->arena, kicks,
             noisy ? at_present(planner, graph_subtract(graph, derivatives.items[i], drifts.items[i]))
                   : graph_constant(graph, 0));
    }
    if (method != METHOD_RUSH_LARSEN)
        *step = runge_kutta_step(planner, unless_held(planner, drifts));
    else if (!rush_larsen_step(planner, rewrite_all(&planner->now, drifts), &step->states))
        return false;
    // Euler-Maruyama.
    kicks = unless_held(planner, kicks);
    for (size_t i = 0; i < kicks.count; i++)
        step->states.items[i] = APPLY(graph, OP_ADVANCE, step->states.items[i],
                                      graph_constant(graph, planner->experiment->dt), kicks.items[i]);
    return true;
}

// Each delayed state's course through the step, as kernels/history.cl reads it. The cubic keeps the order of rk4.
static void write_history(Planner *planner, NodeList tuned)
{
    Graph *graph = planner->graph;
    const History *history = &planner->plan->history;
    const Node *const *slopes = tuned.items + planner->states.count;
    FOR_EACH(slot, history->slots) {
        const State *state = &planner->states.items[*slot];
        const Node *zero = graph_constant(graph, 0);
        const Node *terms[] = {state->leaf, graph_subtract(graph, tuned.items[*slot], state->leaf), zero, zero};
        if (history->terms > 2) {
            const Node *first = graph_scale(graph, planner->experiment->dt, *slopes++);
            const Node *last = graph_scale(graph, planner->experiment->dt, *slopes++);
            if (!state->is_noisy && !follows_map(state->declaration)) {
                terms[2] = graph_subtract(graph, first, terms[1]);
                terms[3] = graph_subtract(graph, graph_subtract(graph, terms[1], last), terms[2]);
            }
        }
        for (size_t term = 0; term < history->terms && term < COUNT_OF(terms); term++)
            assign_result(planner, STAGE_INTEGRATE, state->declaration, terms[term]);
    }
}

static void keep_taint(Planner *planner)
{
    Graph *graph = planner->graph;
    const Node *leaf = graph_leaf(graph, OP_STATE, planner->states.count);
    const Node *taint = leaf;
    FOR_EACH(state, planner->states)
        if (state->is_assigned)
            taint = APPLY(graph, OP_FMA, state->leaf, graph_constant(graph, 0), taint);
    assign_state(planner, STAGE_INTEGRATE, leaf, taint);
}

bool plan_fixed_step(Planner *planner)
{
    Graph *graph = planner->graph;
    const History *history = &planner->plan->history;
    NodeList derivatives = {0};
    FOR_EACH(state, planner->states)
        PUSH(planner->arena, derivatives, follows_map(state->declaration) ? graph_constant(graph, 0) : state->equation);
    Step step = {0};
    bool stepped = step_derivatives(planner, derivatives, &step);
    if (!stepped || !derivatives.items || !step.states.items)
        return stepped;
    for (size_t i = 0; i < planner->states.count; i++) {
        const State *state = &planner->states.items[i];
        if (follows_map(state->declaration))
            step.states.items[i] = graph_if(graph, state->held, state->leaf, at_present(planner, state->equation));
    }
    for (size_t i = 0; history->terms > 2 && step.first_slopes.items && i < history->slots.count; i++) {
        PUSH(planner->arena, step.states, step.first_slopes.items[history->slots.items[i]]);
        PUSH(planner->arena, step.states, step.last_slopes.items[history->slots.items[i]]);
    }
    FOR_EACH(value, step.states)
        *value = in_pass(planner, *value);
    NodeList tuned = tune(graph, step.states, planner->experiment->precision);
    for (size_t i = 0; i < planner->states.count; i++)
        assign_state(planner, STAGE_INTEGRATE, planner->states.items[i].leaf, tuned.items[i]);
    write_history(planner, tuned);
    if (!is_network(planner->experiment))
        keep_taint(planner);
    return true;
}
