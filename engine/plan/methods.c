#include "plan/methods.h"

#include "plan/clock.h"

enum { MAX_STAGES = 4 };

// A row of a Butcher tableau, as whole weights over a divisor so that a constant slope is integrated exactly.
typedef struct {
    double weights[MAX_STAGES];
    double divisor;
    Side side;
} Row;

// The row after the last stage's gives the step. Stages look at a switch from inside the step, which keeps the order.
typedef struct {
    size_t stages;
    Row rows[MAX_STAGES + 1];
} Tableau;

static const Tableau tableaux[METHOD_COUNT] = {
    [METHOD_EULER] = {1, {{{0}, 1, SIDE_AT}, {{1}, 1, SIDE_AT}}},
    [METHOD_HEUN] = {2, {{{0}, 1, SIDE_AFTER}, {{1}, 1, SIDE_BEFORE}, {{1, 1}, 2, SIDE_AT}}},
    [METHOD_RK4] = {4,
                    {{{0}, 1, SIDE_AFTER},
                     {{1}, 2, SIDE_BEFORE},
                     {{0, 1}, 2, SIDE_AFTER},
                     {{0, 0, 1}, 1, SIDE_BEFORE},
                     {{1, 2, 2, 1}, 6, SIDE_AT}}},
};

static NodeList states_at(Graph *graph, double dt, NodeList states, const Row *row, const NodeList *slopes,
                          size_t known)
{
    NodeList moved = {0};
    for (size_t i = 0; i < states.count; i++) {
        const Node *slope = graph_constant(graph, 0);
        for (size_t stage = 0; stage < known; stage++)
            slope = graph_add(graph, slope, graph_scale(graph, row->weights[stage], slopes[stage].items[i]));
        PUSH(graph->arena, moved,
             APPLY(graph, OP_ADVANCE, states.items[i], graph_constant(graph, dt / row->divisor), slope));
    }
    return moved;
}

NodeList state_leaves(const Planner *planner)
{
    size_t count = planner->states.count;
    NodeList leaves = {NEW_ARRAY(planner->arena, const Node *, count), count, count};
    for (size_t i = 0; i < count; i++)
        leaves.items[i] = planner->states.items[i].leaf;
    return leaves;
}

Step runge_kutta_step(Planner *planner, NodeList derivatives)
{
    Graph *graph = planner->graph;
    const Experiment *experiment = planner->experiment;
    const Tableau *tableau = &tableaux[experiment->method];
    NodeList states = state_leaves(planner);
    Ordering ordering = ordering_of(planner->arena, derivatives);
    NodeList slopes[MAX_STAGES] = {0};
    size_t stage = 0;
    for (; stage < tableau->stages; stage++) {
        const Row *row = &tableau->rows[stage];
        Instant instant = {experiment, 0, row->side};
        for (size_t earlier = 0; earlier < stage; earlier++)
            instant.fraction += row->weights[earlier] / row->divisor;
        Rewriter at_stage = clock_rewriter(graph, instant);
        NodeList moved = states_at(graph, experiment->dt, states, row, slopes, stage);
        for (size_t i = 0; i < moved.count; i++)
            rewrite_as(&at_stage, states.items[i], moved.items[i]);
        // A draw has one value for the whole step, whatever its arguments do.
        FOR_EACH(node, ordering.nodes)
            if ((*node)->op == OP_STEP_POISSON || (*node)->op == OP_STEP_NORMAL_BETWEEN)
                rewrite_as(&at_stage, *node, at_present(planner, *node));
        slopes[stage] = rewrite_all(&at_stage, derivatives);
    }
    return (Step){states_at(graph, experiment->dt, states, &tableau->rows[stage], slopes, stage), slopes[0],
                  slopes[stage ? stage - 1 : 0]};
}
