#include "graph/enclose.h"

#include <math.h>

static Range hull(Graph *graph, const Node *a, const Node *b)
{
    return a == b ? (Range){a, a} : (Range){APPLY(graph, OP_MIN, a, b), APPLY(graph, OP_MAX, a, b)};
}

static Range joined(Graph *graph, Range a, Range b)
{
    return a.low == b.low && a.high == b.high
               ? a
               : (Range){APPLY(graph, OP_MIN, a.low, b.low), APPLY(graph, OP_MAX, a.high, b.high)};
}

static Range range_if(Graph *graph, const Node *condition, Range then, Range otherwise)
{
    return (Range){graph_if(graph, condition, then.low, otherwise.low),
                   graph_if(graph, condition, then.high, otherwise.high)};
}

Range constant_range(Graph *graph, double low, double high)
{
    return (Range){graph_constant(graph, low), graph_constant(graph, high)};
}

static const Node *crosses_zero(Graph *graph, Range range)
{
    if (range.low == range.high)
        return graph_constant(graph, 0);
    return APPLY(graph, OP_AND, APPLY(graph, OP_LESS, range.low, graph_constant(graph, 0)),
                 graph_positive(graph, range.high));
}

// Even at one end, where zero's sign says nothing of the values beside it.
static const Node *reaches_zero(Graph *graph, Range range)
{
    const Node *zero = graph_constant(graph, 0);
    if (range.low == range.high)
        return zero;
    const Node *holds = APPLY(graph, OP_AND, APPLY(graph, OP_LESS_EQUAL, range.low, zero),
                              APPLY(graph, OP_LESS_EQUAL, zero, range.high));
    return APPLY(graph, OP_AND, holds, APPLY(graph, OP_LESS, range.low, range.high));
}

// For an operation that is monotone in each of its one or two arguments.
static Range corners(Graph *graph, const Node *node, Range a, Range b)
{
    Range sides[2];
    for (int i = 0; i < 2; i++) {
        const Node *second = i ? b.high : b.low;
        sides[i] = hull(graph, graph_node(graph, node->op, node->index, (const Node *[MAX_ARGS]){a.low, second}),
                        graph_node(graph, node->op, node->index, (const Node *[MAX_ARGS]){a.high, second}));
    }
    return joined(graph, sides[0], sides[1]);
}

static Range size_of(Graph *graph, Range range)
{
    Range ends = hull(graph, APPLY(graph, OP_ABS, range.low), APPLY(graph, OP_ABS, range.high));
    return (Range){graph_if(graph, crosses_zero(graph, range), graph_constant(graph, 0), ends.low), ends.high};
}

// Whether the range holds an angle that is `turns` past a multiple of `period` turns.
static const Node *holds_angle(Graph *graph, Range angle, double turns, double period)
{
    const Node *passed[2];
    for (int i = 0; i < 2; i++)
        passed[i] = APPLY(graph, OP_FLOOR,
                          graph_shift(graph, graph_scale(graph, 1 / (2 * M_PI * period), i ? angle.high : angle.low),
                                      -turns / period));
    return APPLY(graph, OP_NOT, APPLY(graph, OP_LESS_EQUAL, passed[1], passed[0]));
}

static Range wave(Graph *graph, const Node *node, Range angle)
{
    Range ends = corners(graph, node, angle, (Range){0});
    if (node->op == OP_TAN)
        return range_if(graph, holds_angle(graph, angle, 0.25, 0.5), constant_range(graph, -INFINITY, INFINITY), ends);
    double crest = node->op == OP_SIN ? 0.25 : 0;
    const Node *endless =
        APPLY(graph, OP_LESS, graph_constant(graph, 2 * M_PI), graph_subtract(graph, angle.high, angle.low));
    const Node *low = APPLY(graph, OP_OR, endless, holds_angle(graph, angle, crest + 0.5, 1));
    const Node *high = APPLY(graph, OP_OR, endless, holds_angle(graph, angle, crest, 1));
    return (Range){graph_if(graph, low, graph_constant(graph, -1), ends.low),
                   graph_if(graph, high, graph_constant(graph, 1), ends.high)};
}

static Range remainder_of(Graph *graph, const Node *node, Range a, Range b)
{
    Range quotient = range_if(graph, reaches_zero(graph, b), constant_range(graph, -INFINITY, INFINITY),
                              corners(graph, &(Node){.op = OP_DIVIDE}, a, b));
    const Node *one_period =
        APPLY(graph, OP_EQUAL, APPLY(graph, OP_FLOOR, quotient.low), APPLY(graph, OP_FLOOR, quotient.high));
    one_period =
        APPLY(graph, OP_AND, one_period, APPLY(graph, OP_LESS, quotient.high, graph_constant(graph, INFINITY)));
    return range_if(graph, one_period, corners(graph, node, a, b), joined(graph, b, constant_range(graph, 0, 0)));
}

// Whether it is surely true, and whether it may be.
static Range truth_of(Graph *graph, const Node *node, Range range)
{
    if (op_has(node->op, TRAIT_TRUTH))
        return range;
    Range size = size_of(graph, range);
    return (Range){graph_truth(graph, size.low), graph_truth(graph, size.high)};
}

static Range choice(Graph *graph, const Node *node, const Range args[MAX_ARGS])
{
    Range condition = truth_of(graph, node->args[0], args[0]);
    Range unless_sure = condition.low == condition.high
                            ? args[2]
                            : range_if(graph, condition.high, joined(graph, args[1], args[2]), args[2]);
    return range_if(graph, condition.low, args[1], unless_sure);
}

static Range logic(Graph *graph, const Node *node, Range a, Range b)
{
    Op op = node->op;
    if (op == OP_LESS || op == OP_LESS_EQUAL)
        return (Range){APPLY(graph, op, a.high, b.low), APPLY(graph, op, a.low, b.high)};
    if (op == OP_EQUAL)
        return (Range){APPLY(graph, OP_AND, APPLY(graph, op, a.high, b.low), APPLY(graph, op, a.low, b.high)),
                       APPLY(graph, OP_AND, APPLY(graph, OP_LESS_EQUAL, a.low, b.high),
                             APPLY(graph, OP_LESS_EQUAL, b.low, a.high))};
    a = truth_of(graph, node->args[0], a);
    if (op == OP_NOT)
        return (Range){APPLY(graph, op, a.high), APPLY(graph, op, a.low)};
    b = truth_of(graph, node->args[1], b);
    return (Range){APPLY(graph, op, a.low, b.low), APPLY(graph, op, a.high, b.high)};
}

// Where a range passes the edge of a function's domain, anything may change.
static Range within_domain(Graph *graph, const Node *node, Range a, Range b)
{
    Op op = node->op;
    bool is_angle = op == OP_ASIN || op == OP_ACOS;
    const Node *edge = graph_constant(graph, is_angle || op == OP_LOG1P ? -1 : 0);
    const Node *passes =
        APPLY(graph, OP_AND, APPLY(graph, OP_LESS, a.low, edge), APPLY(graph, OP_LESS_EQUAL, edge, a.high));
    edge = graph_constant(graph, 1);
    if (is_angle)
        passes =
            APPLY(graph, OP_OR, passes,
                  APPLY(graph, OP_AND, APPLY(graph, OP_LESS_EQUAL, a.low, edge), APPLY(graph, OP_LESS, edge, a.high)));
    return range_if(graph, passes, constant_range(graph, -INFINITY, INFINITY), corners(graph, node, a, b));
}

static Range operation(Graph *graph, const Node *node, const Range args[MAX_ARGS])
{
    Range a = args[0];
    Range b = args[1];
    switch (node->op) {
    case OP_NEGATE:
        return (Range){APPLY(graph, OP_NEGATE, a.high), APPLY(graph, OP_NEGATE, a.low)};
    case OP_ADD:
    case OP_MIN:
    case OP_MAX:
        return (Range){APPLY(graph, node->op, a.low, b.low), APPLY(graph, node->op, a.high, b.high)};
    case OP_SUBTRACT:
        return (Range){graph_subtract(graph, a.low, b.high), graph_subtract(graph, a.high, b.low)};
    case OP_MULTIPLY:
        if (node->args[0] != node->args[1])
            return corners(graph, node, a, b);
        a = size_of(graph, a);
        return (Range){graph_multiply(graph, a.low, a.low), graph_multiply(graph, a.high, a.high)};
    case OP_DIVIDE:
        return range_if(graph, reaches_zero(graph, b), constant_range(graph, -INFINITY, INFINITY),
                        corners(graph, node, a, b));
    case OP_POWER:
    case OP_SQRT:
    case OP_LOG:
    case OP_LOG10:
    case OP_LOG1P:
    case OP_ASIN:
    case OP_ACOS:
        return within_domain(graph, node, a, b);
    case OP_ABS:
        return size_of(graph, a);
    case OP_EXPREL: // which is NaN at infinity
        return corners(graph, node, (Range){a.low, APPLY(graph, OP_MIN, a.high, graph_constant(graph, 1e30))}, b);
    case OP_COSH:
        return corners(graph, node, size_of(graph, a), b);
    case OP_SIN:
    case OP_COS:
    case OP_TAN:
        return wave(graph, node, a);
    case OP_MOD:
        return remainder_of(graph, node, a, b);
    case OP_IF:
        return choice(graph, node, args);
    default:
        return op_has(node->op, TRAIT_TRUTH) ? logic(graph, node, a, b) : corners(graph, node, a, b);
    }
}

static Range find_range(Encloser *encloser, const Node *node)
{
    if (node->op == OP_CONSTANT)
        return (Range){node, node};
    Range given = op_has(node->op, TRAIT_INPUT) ? encloser->of_input(encloser->context, node) : (Range){0};
    if (given.low)
        return given;
    Range args[MAX_ARGS] = {0};
    const Node *points[MAX_ARGS] = {0};
    bool is_point = true;
    for (int i = 0; i < node_arity(node); i++) {
        args[i] = enclose(encloser, node->args[i]);
        points[i] = args[i].low;
        is_point &= args[i].low == args[i].high;
    }
    if (!is_point)
        return operation(encloser->graph, node, args);
    const Node *point = graph_rebuild(encloser->graph, node, points);
    return (Range){point, point};
}

Range enclose(Encloser *encloser, const Node *node)
{
    Range *range = map_get(&encloser->done, node);
    if (!range) {
        range = NEW(encloser->graph->arena, Range);
        *range = find_range(encloser, node);
        map_put(encloser->graph->arena, &encloser->done, node, range);
    }
    return *range;
}

static const Node *leaves_domain(Encloser *encloser, const Node *node)
{
    Graph *graph = encloser->graph;
    Op op = node->op;
    bool divides = op == OP_DIVIDE || op == OP_MOD;
    bool is_logarithm = op >= OP_LOG && op <= OP_LOG1P;
    if (!divides && !is_logarithm && !op_has(op, TRAIT_BOUNDED))
        return graph_constant(graph, 0);
    Range range = enclose(encloser, node->args[divides]);
    if (divides)
        return APPLY(graph, OP_NOT, size_of(graph, range).low);
    if (op == OP_ASIN || op == OP_ACOS)
        return APPLY(graph, OP_LESS, graph_constant(graph, 1), size_of(graph, range).high);
    return APPLY(graph, is_logarithm ? OP_LESS_EQUAL : OP_LESS, range.low,
                 graph_constant(graph, op == OP_LOG1P ? -1 : 0));
}

const Node *may_be_undefined(Encloser *encloser, const Node *node)
{
    Graph *graph = encloser->graph;
    if (!node->varies || op_has(node->op, TRAIT_TRUTH))
        return graph_constant(graph, !node->varies && isnan(node->value));
    const Node *doubt = map_get(&encloser->doubts, node);
    if (doubt)
        return doubt;
    if (node->op == OP_IF) {
        Range condition = truth_of(graph, node->args[0], enclose(encloser, node->args[0]));
        doubt =
            APPLY(graph, OP_OR, APPLY(graph, OP_AND, condition.high, may_be_undefined(encloser, node->args[1])),
                  APPLY(graph, OP_AND, APPLY(graph, OP_NOT, condition.low), may_be_undefined(encloser, node->args[2])));
    } else {
        doubt = leaves_domain(encloser, node);
        for (int i = 0; i < node_arity(node); i++)
            doubt = APPLY(graph, OP_OR, doubt, may_be_undefined(encloser, node->args[i]));
    }
    map_put(graph->arena, &encloser->doubts, node, doubt);
    return doubt;
}
