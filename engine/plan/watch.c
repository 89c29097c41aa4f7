// What an error-controlled step must not pass unseen. Whatever hangs on time alone is bounded over the step before
// it is tried, by interval arithmetic. Whatever hangs on the moving states is followed through the step afterwards.
#include "graph/limits.h"
#include "plan/planner.h"

#include <math.h>

// Past this an exponential is nothing beside 1. A step may take the argument of one this far, or of a sine that far.
static const double EXPONENT_REACH = 36;
static const double EXPONENT_STRIDE = 4;
static const double ANGLE_STRIDE = 1.5;
static const double KINK_TOLERANCES = 10;

enum { ON_TIME = 1, ON_MOTION = 2 };

typedef struct {
    Planner *planner;
    Graph *graph;
    Map hangs_on;
    Map seen;
    Encloser over_step;
    const Node *switches; // may change within the step
    const Node *changes;  // differs between its ends
    Rewriter at_end;
    const Node *strides;
    NodeList levels;
    NodeList crossings;
} Watch;

static unsigned hangs_on(Watch *watch, const Node *node)
{
    static const unsigned kept[] = {0, ON_TIME, ON_MOTION, ON_TIME | ON_MOTION};
    const unsigned *known = map_get(&watch->hangs_on, node);
    if (known || node_is_fixed(node))
        return known ? *known : 0;
    bool moves = node->op == OP_PAST || (node->op == OP_STATE && node->index < watch->planner->plan->moving);
    unsigned found = moves ? ON_MOTION : node == time_leaf(watch->planner) ? ON_TIME : 0;
    for (int i = 0; i < node_arity(node); i++)
        found |= hangs_on(watch, node->args[i]);
    map_put(watch->graph->arena, &watch->hangs_on, node, &kept[found]);
    return found;
}

// What stays the same so long as the node is smooth, or NULL if it always is.
// A kink's level changes `beside` it.
static const Node *level_of(Graph *graph, const Node *node, double beside)
{
    const Node *a = node->args[0];
    switch (node->op) {
    case OP_IF:
    case OP_NOT:
        return graph_truth(graph, a);
    case OP_ATAN2:
        return graph_positive(graph, a);
    case OP_ABS:
        return graph_positive(graph, graph_shift(graph, a, beside));
    case OP_MIN:
    case OP_MAX:
        return APPLY(graph, OP_LESS, graph_shift(graph, a, beside), node->args[1]);
    case OP_MOD:
        return APPLY(graph, OP_FLOOR, graph_divide(graph, a, node->args[1]));
    case OP_TABLE:
        return graph_node(graph, OP_TABLE_KNOTS, node->index, node->args);
    default:
        return op_has(node->op, TRAIT_JUMPS) ? node : NULL;
    }
}

// Logic over comparisons changes only where one of those does.
static bool is_mere_logic(const Node *node)
{
    bool logic = node->op == OP_NOT || node->op == OP_AND || node->op == OP_OR;
    for (int i = 0; logic && i < node_arity(node); i++)
        logic = op_has(node->args[i]->op, TRAIT_TRUTH);
    return logic;
}

static bool is_new(Watch *watch, const Node *level)
{
    bool seen = map_get(&watch->seen, level) != NULL;
    map_put(watch->graph->arena, &watch->seen, level, level);
    return !seen;
}

static void add_level(Watch *watch, const Node *level, bool if_moving)
{
    Graph *graph = watch->graph;
    unsigned hangs = hangs_on(watch, level);
    if (!hangs || is_mere_logic(level) || (hangs != ON_TIME && !if_moving) || !is_new(watch, level))
        return;
    if (hangs == ON_TIME) {
        Range range = enclose(&watch->over_step, level);
        watch->switches = APPLY(graph, OP_OR, watch->switches, APPLY(graph, OP_LESS, range.low, range.high));
        const Node *later = rewrite(&watch->at_end, level);
        watch->changes = APPLY(graph, OP_OR, watch->changes,
                               graph_positive(graph, APPLY(graph, OP_ABS, graph_subtract(graph, later, level))));
        return;
    }
    PUSH(graph->arena, watch->levels, level);
    if (level->op >= OP_LESS && level->op <= OP_EQUAL)
        PUSH(graph->arena, watch->crossings, graph_subtract(graph, level->args[1], level->args[0]));
}

static const Node *within_reach(Graph *graph, const Node *exponent)
{
    return APPLY(graph, OP_MIN, APPLY(graph, OP_MAX, exponent, graph_constant(graph, -EXPONENT_REACH)),
                 graph_constant(graph, EXPONENT_REACH));
}

// A smooth stimulus can be brief too. It cannot come and go while no exponent or angle in it moves far.
static void add_stride(Watch *watch, const Node *node)
{
    Graph *graph = watch->graph;
    Op op = node->op;
    const Node *moved = NULL;
    if (op == OP_SIN || op == OP_COS || op == OP_TAN)
        moved = graph_scale(graph, 1 / ANGLE_STRIDE, node->args[0]);
    else if ((op >= OP_EXP && op <= OP_EXPREL) || (op >= OP_SINH && op <= OP_ERF))
        moved = graph_scale(graph, 1 / EXPONENT_STRIDE, within_reach(graph, node->args[0]));
    else if (op == OP_POWER && node_is_fixed(node->args[0]))
        moved =
            graph_scale(graph, 1 / EXPONENT_STRIDE,
                        within_reach(graph, graph_multiply(graph, APPLY(graph, OP_LOG, node->args[0]), node->args[1])));
    else if (op == OP_DIVIDE)
        moved = graph_scale(graph, 1 / EXPONENT_STRIDE,
                            within_reach(graph, APPLY(graph, OP_LOG, APPLY(graph, OP_ABS, node->args[1]))));
    if (!moved || hangs_on(watch, moved) != ON_TIME)
        return;
    Range range = enclose(&watch->over_step, moved);
    watch->strides = APPLY(graph, OP_MAX, watch->strides, graph_subtract(graph, range.high, range.low));
}

static const Node *without_guard(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS])
{
    return node->op == OP_IF && node->index == LIMIT_GUARD ? args[2] : graph_rebuild(rewriter->graph, node, args);
}

// Error control finds a kink in a derivative by itself. Other kinks in the states are followed from just beside, since
// one such as abs(energy - start) comes and goes with the solver's own error.
static void survey(Watch *watch, NodeList roots, bool with_kinks)
{
    Ordering ordering =
        ordering_of(watch->graph->arena, rewrite_all(&(Rewriter){.graph = watch->graph, .rule = without_guard}, roots));
    FOR_EACH(next, ordering.nodes) {
        const Node *node = *next;
        double beside =
            hangs_on(watch, node) & ON_MOTION ? -KINK_TOLERANCES * watch->planner->experiment->tolerance : 0;
        const Node *level = node_is_fixed(node) ? NULL : level_of(watch->graph, node, beside);
        if (level)
            add_level(watch, level, node->op != OP_TABLE && (with_kinks || op_has(node->op, TRAIT_JUMPS)));
        if (hangs_on(watch, node) & ON_TIME)
            add_stride(watch, node);
    }
}

static Range over_step(void *context, const Node *input)
{
    const Planner *planner = context;
    if (input != time_leaf(planner))
        return (Range){0};
    return (Range){input, graph_leaf(planner->graph, OP_GIVEN, 0)};
}

static const Node *history_reach(Planner *planner)
{
    Graph *graph = planner->graph;
    const Node *reach = graph_constant(graph, INFINITY);
    FOR_EACH(delay, planner->delays) {
        const Node *length = at_present(planner, *delay);
        const Node *own = APPLY(graph, OP_PAST_REACH, graph_subtract(graph, time_leaf(planner), length));
        reach = graph_if(graph, graph_positive(graph, length), APPLY(graph, OP_MIN, reach, own), reach);
    }
    return reach;
}

static size_t assign_margins(Planner *planner, NodeList values)
{
    FOR_EACH(value, values)
        assign_result(planner, STAGE_MARGINS, NULL, *value);
    return values.count;
}

void plan_watch(Planner *planner, NodeList derivatives)
{
    Graph *graph = planner->graph;
    Watch watch = {.planner = planner,
                   .graph = graph,
                   .over_step = {.graph = graph, .of_input = over_step, .context = planner},
                   .switches = graph_constant(graph, 0),
                   .changes = graph_constant(graph, 0),
                   .at_end = {.graph = graph},
                   .strides = graph_constant(graph, 0)};
    rewrite_as(&watch.at_end, time_leaf(planner), graph_leaf(graph, OP_GIVEN, 0));
    survey(&watch, rewrite_all(&planner->now, planner->watched), true);
    survey(&watch, derivatives, false);
    planner->plan->has_switches = !node_is(watch.switches, 0);
    assign_result(planner, STAGE_WATCH, NULL, watch.switches);
    assign_result(planner, STAGE_WATCH, NULL, watch.changes);
    assign_result(planner, STAGE_WATCH, NULL, watch.strides);
    assign_result(planner, STAGE_WATCH, NULL, history_reach(planner));
    Margins *margins = &planner->plan->margins;
    margins->levels = assign_margins(planner, watch.levels);
    margins->crossings = assign_margins(planner, watch.crossings);
    margins->peaks = assign_margins(planner, planner->peaks);
    margins->curves = assign_margins(planner, planner->curves);
}
