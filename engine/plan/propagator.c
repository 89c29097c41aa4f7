// The exact step of linear equations with constant coefficients, by scaling and squaring. No eigenvalue is needed,
// so equal time constants are no special case.
#include "plan/methods.h"

#include <math.h>

enum { MAX_CONSTANT_BLOCK = 128, MAX_VARYING_BLOCK = 16, SERIES_TERMS = 12, MAX_SQUARINGS = 60 };
static const double SERIES_REACH = 0.25;
static const double NEGLIGIBLE = 1e-24;

// A plain number unless it has a node, which spares the graph the many constants on the way.
typedef struct {
    double value;
    const Node *node;
} Number;

typedef struct {
    Graph *graph;
    Arena *scratch;
    size_t size;
} Matrices;

static const Node *node_of(Graph *graph, Number number)
{
    return number.node ? number.node : graph_constant(graph, number.value);
}

static Number number_of(const Node *node)
{
    return node->op == OP_CONSTANT ? (Number){node->value, NULL} : (Number){0, node};
}

static Number multiply_add(Graph *graph, Number a, Number b, Number c)
{
    if (!a.node && !b.node && !c.node)
        return (Number){a.value * b.value + c.value, NULL};
    return number_of(graph_add(graph, graph_multiply(graph, node_of(graph, a), node_of(graph, b)), node_of(graph, c)));
}

// a*(factor*b + diagonal*I), with the identity for a NULL `a`.
static const Number *product(const Matrices *matrices, const Number *a, double factor, const Number *b, double diagonal)
{
    size_t size = matrices->size;
    Number *right = NEW_ARRAY(matrices->scratch, Number, size * size);
    for (size_t at = 0; at < size * size; at++)
        right[at] = multiply_add(matrices->graph, (Number){factor, NULL}, b[at],
                                 (Number){size && at / size == at % size ? diagonal : 0, NULL});
    if (!a)
        return right;
    Number *result = NEW_ARRAY(matrices->scratch, Number, size * size);
    for (size_t at = 0; size && at < size * size; at++) {
        size_t row = at / size * size;
        for (size_t column = 0; (a[at].node || a[at].value != 0) && column < size; column++)
            result[row + column] =
                multiply_add(matrices->graph, a[at], right[at % size * size + column], result[row + column]);
    }
    return result;
}

static const Node *add_term(Graph *graph, const Node *sum, Number factor, const Node *value)
{
    if (!factor.node && fabs(factor.value) < NEGLIGIBLE)
        return sum;
    return graph_add(graph, sum, graph_multiply(graph, node_of(graph, factor), value));
}

bool exact_block_step(Planner *planner, LinearBlock block, NodeList *stepped)
{
    Graph *graph = planner->graph;
    double dt = planner->experiment->dt;
    size_t size = block.count;
    const Node *norm = graph_constant(graph, 0);
    FOR_EACH(slope, block.slopes)
        norm = graph_add(graph, norm, APPLY(graph, OP_ABS, *slope));
    if (!node_is_fixed(norm) || size > (norm->varies ? MAX_VARYING_BLOCK : MAX_CONSTANT_BLOCK))
        return false;
    int squarings =
        (int)fmin(fmax(ceil(log2(dt * bounds_of(planner, norm).high->value / SERIES_REACH)), 0), MAX_SQUARINGS);

    Arena scratch = {0};
    Matrices matrices = {graph, &scratch, size};
    Number *slopes = NEW_ARRAY(&scratch, Number, size * size);
    for (size_t at = 0; at < size * size; at++)
        slopes[at] = number_of(graph_scale(graph, ldexp(dt, -squarings), block.slopes.items[at]));
    // With X the matrix times the step, `change` is exp(X) - I and `mean` is that over X.
    const Number *change = slopes;
    const Number *mean = NULL;
    for (int term = SERIES_TERMS; term > 1; term--) {
        mean = product(&matrices, NULL, 1.0 / term, change, 1);
        change = product(&matrices, slopes, 1, mean, 0);
    }
    for (int i = 0; i < squarings; i++) {
        mean = product(&matrices, mean, 0.5, change, 1);
        change = product(&matrices, change, 1, change, 2);
    }
    for (size_t row = 0; row < size; row++) {
        const Node *sum = graph_constant(graph, 0);
        for (size_t column = 0; column < size; column++) {
            sum = add_term(graph, sum, mean[row * size + column], graph_scale(graph, dt, block.inputs.items[column]));
            sum = add_term(graph, sum, change[row * size + column], block.states.items[column]);
        }
        PUSH(planner->arena, *stepped,
             APPLY(graph, OP_ADVANCE, block.states.items[row], graph_constant(graph, 1), sum));
    }
    arena_free(&scratch);
    return true;
}
