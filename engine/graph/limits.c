// A product is split into factors. Where some above and some below the bar vanish together at the root of a
// subexpression z, each of them is written as z^order times a regular part, and the powers of z cancel.
#include "graph/limits.h"

#include "graph/calculus.h"
#include "graph/probe.h"

#include <math.h>

enum { MAX_FACTORS = 24, MAX_CANDIDATES = 12, MAX_ORDER = 4, MAX_CANCELLATIONS = 4 };

typedef struct {
    const Node *node;
    bool divides;
} Factor;

typedef struct {
    Factor items[MAX_FACTORS];
    size_t count;
    size_t splits;
    bool negated;
} Product;

typedef struct {
    const Node *items[MAX_CANDIDATES];
    size_t count;
} Candidates;

// A subexpression that is linear in `point.x` and zero at that point.
typedef struct {
    Graph *graph;
    double epsilon;
    const Node *node;
    const Node *slope;
    Point point;
} Zero;

static const Node *unnamed(const Node *node)
{
    while (node->op == OP_NAMED)
        node = node->args[0];
    return node;
}

static void collect_factors(const Node *node, bool divides, Product *product)
{
    const Node *inner = unnamed(node);
    if (inner->op == OP_NEGATE) {
        product->negated = !product->negated;
        collect_factors(inner->args[0], divides, product);
    } else if ((inner->op == OP_MULTIPLY || inner->op == OP_DIVIDE) && product->splits + 1 < MAX_FACTORS) {
        product->splits++;
        collect_factors(inner->args[0], divides, product);
        collect_factors(inner->args[1], divides != (inner->op == OP_DIVIDE), product);
    } else {
        product->items[product->count++] = (Factor){node, divides};
    }
}

static void offer(Candidates *candidates, const Node *node)
{
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i] == node)
            return;
    if (candidates->count < MAX_CANDIDATES && node->op != OP_CONSTANT)
        candidates->items[candidates->count++] = node;
}

static bool is_arithmetic(const Node *node)
{
    return node->op >= OP_NAMED && node->op <= OP_DIVIDE && !node_is_bulky(node);
}

// What an expression may be linear in, outermost first.
static void offer_unknowns(Candidates *candidates, const Node *node)
{
    if (node->op == OP_NAMED || !is_arithmetic(node))
        offer(candidates, node);
    for (int i = 0; is_arithmetic(node) && i < node_arity(node); i++)
        offer_unknowns(candidates, node->args[i]);
}

static void offer_function_arguments(Candidates *candidates, const Node *node)
{
    for (int i = 0; !node_is_bulky(node) && i < node_arity(node); i++) {
        if (!is_arithmetic(node))
            offer(candidates, node->args[i]);
        offer_function_arguments(candidates, node->args[i]);
    }
}

static const Node *slope_ratio(const Zero *zero, const Line *line)
{
    const Node *ratio = graph_divide(zero->graph, line->slope, zero->slope);
    double value = 0;
    return probe_constant(ratio, &value) ? graph_constant(zero->graph, value) : ratio;
}

static const Node *find_exponential(const Node *node, const Node *x)
{
    if (node == x || !mentions(node, x))
        return NULL;
    if (node->op == OP_EXP || node->op == OP_EXPM1)
        return node;
    const Node *found = NULL;
    for (int i = 0; !found && i < node_arity(node); i++)
        found = find_exponential(node->args[i], x);
    return found;
}

// a*exp(u) + b that vanishes with z is -b*expm1(ratio*z), which is z times -b*ratio*exprel(ratio*z).
static const Node *regular_exponential(const Zero *zero, const Node *factor)
{
    Graph *graph = zero->graph;
    const Node *x = zero->point.x;
    const Node *exponential = find_exponential(factor, x);
    Line outer;
    Line exponent;
    if (!exponential || !line_in(graph, factor, exponential, &outer) || mentions(outer.slope, x) ||
        mentions(outer.offset, x) || !line_in(graph, exponential->args[0], x, &exponent))
        return NULL;
    const Node *height =
        graph_subtract(graph, exponential->op == OP_EXPM1 ? outer.slope : graph_constant(graph, 0), outer.offset);
    const Node *ratio = slope_ratio(zero, &exponent);
    return graph_multiply(graph, graph_multiply(graph, height, ratio),
                          APPLY(graph, OP_EXPREL, graph_multiply(graph, ratio, zero->node)));
}

// The size at which the node's value is rounded: that of its terms before they cancel.
static const Node *rounding_scale(Graph *graph, const Node *node)
{
    const Node *inner = node_is_bulky(node) ? node : unnamed(node);
    Op op = inner->op == OP_SUBTRACT ? OP_ADD : inner->op;
    if ((op == OP_ADD || op == OP_MULTIPLY) && !node_is_bulky(inner))
        return APPLY(graph, op, rounding_scale(graph, inner->args[0]), rounding_scale(graph, inner->args[1]));
    return graph_shift(graph, APPLY(graph, OP_ABS, node), op == OP_LOG || op == OP_LOG10);
}

// factor/z^order from its first surviving derivative, taken where Taylor's next term cancels. That stands in only
// while it reproduces the factor to within the factor's own rounding, so it needs no scale and can do no harm.
static const Node *regular_series(const Zero *zero, const Node *factor, int *order)
{
    Graph *graph = zero->graph;
    const Node *x = zero->point.x;
    const Node *coefficient = factor;
    for (*order = 0; *order == 0 || probe_vanishes(coefficient, &zero->point);) {
        if (++*order > MAX_ORDER || node_is_bulky(coefficient))
            return NULL;
        coefficient = graph_divide(graph, derivative(graph, coefficient, x), graph_scale(graph, *order, zero->slope));
    }
    if (node_is_bulky(coefficient) || !probe_is_finite(coefficient, &zero->point))
        return NULL;
    const Node *back = graph_scale(graph, *order / (*order + 1.0), graph_divide(graph, zero->node, zero->slope));
    const Node *series = substitute(graph, coefficient, x, graph_subtract(graph, x, back));
    const Node *power = graph_whole_power(graph, zero->node, *order);
    const Node *miss = APPLY(graph, OP_ABS, graph_subtract(graph, graph_multiply(graph, series, power), factor));
    const Node *rounding = graph_scale(graph, 4 * zero->epsilon, rounding_scale(graph, factor));
    const Node *near = APPLY(graph, OP_OR, APPLY(graph, OP_NOT, power), APPLY(graph, OP_LESS_EQUAL, miss, rounding));
    return graph_node(graph, OP_IF, LIMIT_GUARD,
                      (const Node *[MAX_ARGS]){near, series, graph_divide(graph, factor, power)});
}

// A vanishing factor over z^order, or NULL where it has no such form.
static const Node *regular_part(const Zero *zero, const Node *factor, int *order)
{
    Line line;
    *order = 1;
    if (line_in(zero->graph, factor, zero->point.x, &line))
        return slope_ratio(zero, &line);
    const Node *exponential = regular_exponential(zero, factor);
    return exponential ? exponential : regular_series(zero, factor, order);
}

static bool vanishes(const Factor *factor, const Point *point)
{
    return mentions(factor->node, point->x) && probe_vanishes(factor->node, point);
}

static bool side_vanishes(const Product *product, bool divides, const Point *point)
{
    for (size_t i = 0; i < product->count; i++)
        if (product->items[i].divides == divides && vanishes(&product->items[i], point))
            return true;
    return false;
}

// Divisors go in one by one, so that tuning sees a division by exprel as such.
static const Node *multiply_in(Graph *graph, const Node *result, const Node *factor, bool divides)
{
    if (divides && factor->op == OP_MULTIPLY)
        return multiply_in(graph, multiply_in(graph, result, factor->args[0], true), factor->args[1], true);
    return APPLY(graph, divides ? OP_DIVIDE : OP_MULTIPLY, result, factor);
}

static const Node *cancel(const Product *product, const Zero *zero)
{
    Graph *graph = zero->graph;
    const Node *result = graph_constant(graph, product->negated ? -1 : 1);
    int excess = 0;
    for (size_t i = 0; i < product->count; i++) {
        const Factor *factor = &product->items[i];
        int order = 0;
        const Node *part = vanishes(factor, &zero->point) ? regular_part(zero, factor->node, &order) : factor->node;
        if (!part)
            return NULL;
        excess += factor->divides ? -order : order;
        result = multiply_in(graph, result, part, factor->divides);
    }
    return excess < 0 ? NULL : graph_multiply(graph, result, graph_whole_power(graph, zero->node, excess));
}

static const Node *cancel_at_root_of(const Product *product, Zero zero)
{
    if (!zero.node->varies && !probe_cancels(zero.node))
        return NULL;
    Candidates unknowns = {0};
    offer_unknowns(&unknowns, zero.node);
    for (size_t i = 0; i < unknowns.count; i++) {
        Line line;
        if (!probe_root(zero.node, unknowns.items[i], &zero.point) || !side_vanishes(product, true, &zero.point) ||
            !side_vanishes(product, false, &zero.point) || !line_in(zero.graph, zero.node, zero.point.x, &line))
            continue;
        zero.slope = line.slope;
        const Node *result = cancel(product, &zero);
        if (result)
            return result;
    }
    return NULL;
}

static bool may_divide_by_zero(const Product *product)
{
    for (size_t i = 0; i < product->count; i++) {
        const Node *node = product->items[i].node;
        if (product->items[i].divides && node->op != OP_EXPREL && (node->varies || probe_cancels(node)))
            return true;
    }
    return false;
}

static const Node *cancel_once(Graph *graph, const Node *node, double epsilon)
{
    Product product = {0};
    collect_factors(node, false, &product);
    if (!may_divide_by_zero(&product))
        return NULL;
    for (size_t i = 0; i < product.count; i++) {
        Candidates zeros = {0};
        offer(&zeros, product.items[i].node);
        if (product.items[i].divides)
            offer_function_arguments(&zeros, product.items[i].node);
        for (size_t k = 0; k < zeros.count; k++) {
            const Node *result =
                cancel_at_root_of(&product, (Zero){.graph = graph, .epsilon = epsilon, .node = zeros.items[k]});
            if (result)
                return result;
        }
    }
    return NULL;
}

static const Node *take_limits(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS])
{
    node = graph_rebuild(rewriter->graph, node, args);
    for (int i = 0; i < MAX_CANCELLATIONS && (node->op == OP_MULTIPLY || node->op == OP_DIVIDE); i++) {
        const Node *cancelled = cancel_once(rewriter->graph, node, precision_epsilon(*(Precision *)rewriter->context));
        if (!cancelled)
            break;
        node = cancelled;
    }
    return node;
}

Rewriter limit_rewriter(Graph *graph, const Precision *precision)
{
    return (Rewriter){.graph = graph, .rule = take_limits, .context = (void *)precision};
}
