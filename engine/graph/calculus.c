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

static const Node *power_derivative(Graph *graph, const Node *power, const Node *const slopes[MAX_ARGS])
{
    const Node *base = power->args[0];
    const Node *exponent = power->args[1];
    const Node *by_base =
        graph_multiply(graph, exponent, APPLY(graph, OP_POWER, base, graph_shift(graph, exponent, -1)));
    const Node *by_exponent = graph_multiply(graph, power, APPLY(graph, OP_LOG, base));
    const Node *zero = graph_constant(graph, 0);
    return graph_add(graph, slopes[0] == zero ? zero : graph_multiply(graph, by_base, slopes[0]),
                     slopes[1] == zero ? zero : graph_multiply(graph, by_exponent, slopes[1]));
}

static const Node *chain_rule(Rewriter *rewriter, const Node *node, const Node *const slopes[MAX_ARGS])
{
    Graph *graph = rewriter->graph;
    if (!mentions(node, rewriter->context))
        return graph_constant(graph, 0);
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
    default:
        return node_arity(node) == 1 ? graph_multiply(graph, outer_derivative(graph, node), slopes[0])
                                     : graph_constant(graph, NAN);
    }
}

const Node *derivative(Graph *graph, const Node *node, const Node *x)
{
    Rewriter rewriter = {.graph = graph, .rule = chain_rule, .context = (void *)x, .skips_bulky = true};
    rewrite_as(&rewriter, x, graph_constant(graph, 1));
    return rewrite(&rewriter, node);
}
