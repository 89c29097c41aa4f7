#include "graph/calculus.h"

#include "graph/rewrite.h"

#include <math.h>

bool mentions(const Node *node, const Node *x)
{
    if (node->id <= x->id || node_is_bulky(node))
        return node == x;
    for (int i = 0; i < node_arity(node); i++)
        if (mentions(node->args[i], x))
            return true;
    return false;
}

bool line_in(Graph *graph, const Node *node, const Node *x, Line *line)
{
    if (node == x || !mentions(node, x)) {
        *line = (Line){graph_constant(graph, node == x), node == x ? graph_constant(graph, 0) : node};
        return true;
    }
    Op op = node->op;
    if (op == OP_NAMED)
        return line_in(graph, node->args[0], x, line);
    Line a;
    Line b = {0};
    if (op < OP_NEGATE || op > OP_DIVIDE || !line_in(graph, node->args[0], x, &a) ||
        (op != OP_NEGATE && !line_in(graph, node->args[1], x, &b)))
        return false;
    if (op == OP_MULTIPLY && !mentions(node->args[0], x))
        a.slope = a.offset;
    else if ((op == OP_MULTIPLY || op == OP_DIVIDE) && mentions(node->args[1], x))
        return false;
    else if (op == OP_MULTIPLY || op == OP_DIVIDE)
        b.slope = b.offset;
    *line = (Line){APPLY(graph, op, a.slope, b.slope), APPLY(graph, op, a.offset, b.offset)};
    return true;
}

const Node *substitute(Graph *graph, const Node *node, const Node *x, const Node *value)
{
    Rewriter rewriter = {.graph = graph, .skips_bulky = true};
    rewrite_as(&rewriter, x, value);
    return rewrite(&rewriter, node);
}

static const Node *one_plus_square(Graph *graph, double sign, const Node *x)
{
    return graph_shift(graph, graph_scale(graph, sign, graph_multiply(graph, x, x)), 1);
}

// f'(x), for a node f(x).
static const Node *outer_derivative(Graph *graph, const Node *f)
{
    const Node *x = f->args[0];
    const Node *one = graph_constant(graph, 1);
    switch (f->op) {
    case OP_NAMED:
        return one;
    case OP_NEGATE:
        return graph_constant(graph, -1);
    case OP_EXP:
    case OP_EXPM1:
        return APPLY(graph, OP_EXP, x);
    case OP_LOG:
        return graph_divide(graph, one, x);
    case OP_LOG10:
        return graph_divide(graph, graph_constant(graph, M_LOG10E), x);
    case OP_LOG1P:
        return graph_divide(graph, one, graph_shift(graph, x, 1));
    case OP_SQRT:
        return graph_divide(graph, graph_constant(graph, 0.5), f);
    case OP_SIN:
        return APPLY(graph, OP_COS, x);
    case OP_COS:
        return graph_scale(graph, -1, APPLY(graph, OP_SIN, x));
    case OP_TAN:
        return one_plus_square(graph, 1, f);
    case OP_ASIN:
    case OP_ACOS:
        return graph_divide(graph, graph_constant(graph, f->op == OP_ASIN ? 1 : -1),
                            APPLY(graph, OP_SQRT, one_plus_square(graph, -1, x)));
    case OP_ATAN:
        return graph_divide(graph, one, one_plus_square(graph, 1, x));
    case OP_SINH:
        return APPLY(graph, OP_COSH, x);
    case OP_COSH:
        return APPLY(graph, OP_SINH, x);
    case OP_TANH:
        return one_plus_square(graph, -1, f);
    case OP_ERF:
        return graph_scale(graph, M_2_SQRTPI,
                           APPLY(graph, OP_EXP, graph_scale(graph, -1, graph_multiply(graph, x, x))));
    default:
        return graph_constant(graph, NAN);
    }
}

// (exp(x) - exprel(x))/x, by its series where that would cancel.
static const Node *exprel_derivative(Graph *graph, const Node *f)
{
    static const double series[] = {1. / 840, 1. / 144, 1. / 30, 1. / 8, 1. / 3, 1. / 2};
    const Node *x = f->args[0];
    const Node *near = graph_constant(graph, 0);
    for (size_t i = 0; i < COUNT_OF(series); i++)
        near = graph_shift(graph, graph_multiply(graph, near, x), series[i]);
    return graph_if(graph, APPLY(graph, OP_LESS, APPLY(graph, OP_ABS, x), graph_constant(graph, 0.05)), near,
                    graph_divide(graph, graph_subtract(graph, APPLY(graph, OP_EXP, x), f), x));
}

// `partial` times `slope`, which is zero however large the first where the second is.
static const Node *along(Graph *graph, const Node *partial, const Node *slope)
{
    return node_is(slope, 0) ? slope : graph_multiply(graph, partial, slope);
}

static const Node *power_derivative(Graph *graph, const Node *power, const Node *const slopes[MAX_ARGS])
{
    const Node *base = power->args[0];
    const Node *exponent = power->args[1];
    const Node *by_base =
        graph_multiply(graph, exponent, APPLY(graph, OP_POWER, base, graph_shift(graph, exponent, -1)));
    const Node *by_exponent = graph_multiply(graph, power, APPLY(graph, OP_LOG, base));
    return graph_add(graph, along(graph, by_base, slopes[0]), along(graph, by_exponent, slopes[1]));
}

const Node *chain_rule(Graph *graph, const Node *node, const Node *const slopes[MAX_ARGS])
{
    const Node *a = node->args[0];
    const Node *b = node->args[1];
    switch (node->op) {
    case OP_ADD:
    case OP_SUBTRACT:
        return APPLY(graph, node->op, slopes[0], slopes[1]);
    case OP_MULTIPLY:
        return graph_add(graph, graph_multiply(graph, slopes[0], b), graph_multiply(graph, a, slopes[1]));
    case OP_DIVIDE:
        return graph_divide(graph, graph_subtract(graph, slopes[0], graph_multiply(graph, node, slopes[1])), b);
    case OP_POWER:
        return power_derivative(graph, node, slopes);
    case OP_IF:
        return graph_if(graph, a, slopes[1], slopes[2]);
    case OP_MIN:
    case OP_MAX:
        return graph_if(graph, APPLY(graph, OP_LESS, a, b), slopes[node->op == OP_MAX], slopes[node->op == OP_MIN]);
    case OP_ABS:
        return graph_multiply(graph, APPLY(graph, OP_SIGN, a), slopes[0]);
    case OP_MOD:
        return graph_subtract(graph, slopes[0],
                              along(graph, APPLY(graph, OP_FLOOR, graph_divide(graph, a, b)), slopes[1]));
    case OP_ATAN2:
        return graph_divide(
            graph, graph_subtract(graph, graph_multiply(graph, b, slopes[0]), graph_multiply(graph, a, slopes[1])),
            graph_add(graph, graph_multiply(graph, a, a), graph_multiply(graph, b, b)));
    case OP_EXPREL:
        return graph_multiply(graph, exprel_derivative(graph, node), slopes[0]);
    case OP_TABLE:
        return graph_multiply(graph, graph_node(graph, OP_TABLE_SLOPE, node->index, node->args), slopes[0]);
    case OP_PAST:
        return graph_multiply(graph, graph_node(graph, OP_PAST_SLOPE, node->index, node->args), slopes[0]);
    default:
        if (op_has(node->op, TRAIT_JUMPS | TRAIT_INPUT))
            return graph_constant(graph, 0);
        return graph_multiply(graph, outer_derivative(graph, node), slopes[0]);
    }
}

static const Node *smooth_chain_rule(Rewriter *rewriter, const Node *node, const Node *const slopes[MAX_ARGS])
{
    if (!mentions(node, rewriter->context))
        return graph_constant(rewriter->graph, 0);
    if (op_has(node->op, TRAIT_JUMPS | TRAIT_KINKS | TRAIT_INPUT) || node->op == OP_EXPREL)
        return graph_constant(rewriter->graph, NAN);
    return chain_rule(rewriter->graph, node, slopes);
}

const Node *derivative(Graph *graph, const Node *node, const Node *x)
{
    Rewriter rewriter = {.graph = graph, .rule = smooth_chain_rule, .context = (void *)x, .skips_bulky = true};
    rewrite_as(&rewriter, x, graph_constant(graph, 1));
    return rewrite(&rewriter, node);
}

typedef enum { DEGREE_FREE, DEGREE_LINEAR, DEGREE_OTHER } Degree;

static const Degree degrees[] = {DEGREE_FREE, DEGREE_LINEAR, DEGREE_OTHER};

static bool keeps_linear(const Node *node, int position, Degree so_far)
{
    Op op = node->op;
    return op == OP_NEGATE || op == OP_ADD || op == OP_SUBTRACT || (op == OP_MULTIPLY && so_far == DEGREE_FREE) ||
           (op == OP_DIVIDE && position == 0) || (op == OP_IF && position > 0);
}

static Degree degree_of(Arena *arena, Map *known, const Node *node)
{
    const Degree *found = map_get(known, node);
    if (found || node_is_fixed(node))
        return found ? *found : DEGREE_FREE;
    Degree degree = DEGREE_FREE;
    for (int i = 0; i < node_arity(node) && degree != DEGREE_OTHER; i++) {
        Degree inner = degree_of(arena, known, node->args[i]);
        if (inner != DEGREE_FREE)
            degree = keeps_linear(node, i, degree) ? inner : DEGREE_OTHER;
    }
    map_put(arena, known, node, &degrees[degree]);
    return degree;
}

bool all_linear_in(NodeList expressions, NodeList variables)
{
    Arena arena = {0};
    Map known = {0};
    FOR_EACH(variable, variables)
        map_put(&arena, &known, *variable, &degrees[DEGREE_LINEAR]);
    bool linear = true;
    FOR_EACH(expression, expressions)
        linear = linear && degree_of(&arena, &known, *expression) != DEGREE_OTHER;
    arena_free(&arena);
    return linear;
}
