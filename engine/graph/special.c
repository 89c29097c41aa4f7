#include "graph/special.h"

enum { MAX_COEFFICIENTS = 9 };

// Used for |u| < reach, which is about where its error meets that of the formula.
typedef struct {
    double reach;
    size_t count;
    double coefficients[MAX_COEFFICIENTS];
} Series;

// Each by precision. The first is in every step of most neurons, so single precision stops at a quadratic, whose
// last coefficient is moved from 1/12 to even out the error.
static const Series inverse_exprel_series[] = {
    {0.33, 3, {1, -1. / 2, 0.083208}},
    {0.08, 7, {1, -1. / 2, 1. / 12, 0, -1. / 720, 0, 1. / 30240}},
};
static const Series exprel_series[] = {
    {0.25, 5, {1, 1. / 2, 1. / 6, 1. / 24, 1. / 120}},
    {0.12, 9, {1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880}},
};
// These give f(u)/u in powers of u^2.
static const Series sinh_series[] = {
    {0.4, 3, {1, 1. / 6, 1. / 120}},
    {0.18, 5, {1, 1. / 6, 1. / 120, 1. / 5040, 1. / 362880}},
};
static const Series tanh_series[] = {
    {0.16, 3, {1, -1. / 3, 2. / 15}},
    {0.09, 6, {1, -1. / 3, 2. / 15, -17. / 315, 62. / 2835, -1382. / 155925}},
};

double special_exponent(Op op)
{
    if (op == OP_TANH)
        return 2;
    return op == OP_EXP || op == OP_EXPM1 || op == OP_EXPREL || op == OP_SINH || op == OP_COSH;
}

static Term plus(const Algebra *algebra, Term term, double constant)
{
    return term_add(algebra, term_constant(algebra, constant), term);
}

static Term polynomial(const Algebra *algebra, const Series *series, Term variable)
{
    Term term = term_constant(algebra, series->coefficients[series->count - 1]);
    for (size_t i = series->count - 1; i-- > 0;)
        term = plus(algebra, term_multiply(algebra, variable, term), series->coefficients[i]);
    return term;
}

static Term odd_polynomial(const Algebra *algebra, const Series *series, Term u)
{
    Term square = term_shared(algebra, term_multiply(algebra, u, u));
    return term_multiply(algebra, u, polynomial(algebra, series, square));
}

static Term near_zero_else(const Algebra *algebra, const Series *series, Term u, Term near, Term far)
{
    Graph *graph = algebra->graph;
    const Node *size = APPLY(graph, OP_ABS, term_emit(algebra, u));
    return term_if(algebra, APPLY(graph, OP_LESS, size, graph_constant(graph, series->reach)), near, far);
}

static Term computed_once(const Algebra *algebra, Term term)
{
    return term_of(algebra, term_emit(algebra, term));
}

Term special_inverse_exprel(const Algebra *algebra, Term argument, Term exponential)
{
    const Series *series = &inverse_exprel_series[algebra->precision];
    Term u = computed_once(algebra, argument);
    Term far = term_multiply(algebra, u, term_reciprocal(algebra, plus(algebra, exponential, -1)));
    return near_zero_else(algebra, series, u, polynomial(algebra, series, u), far);
}

static Term half_with_reciprocal(const Algebra *algebra, Term exponential, double sign)
{
    Term reciprocal = term_scale(algebra, sign, term_reciprocal(algebra, exponential));
    return term_scale(algebra, 0.5, term_add(algebra, exponential, reciprocal));
}

Term special_function(const Algebra *algebra, Op op, Term argument, Term exponential)
{
    if (op == OP_COSH)
        return half_with_reciprocal(algebra, exponential, 1);
    const Series *series = &(op == OP_SINH   ? sinh_series
                             : op == OP_TANH ? tanh_series
                                             : exprel_series)[algebra->precision];
    Term u = computed_once(algebra, argument);
    Term near = op == OP_SINH || op == OP_TANH ? odd_polynomial(algebra, series, u) : polynomial(algebra, series, u);
    Term far = plus(algebra, exponential, -1);
    if (op == OP_SINH)
        far = half_with_reciprocal(algebra, exponential, -1);
    else if (op == OP_TANH)
        far = plus(algebra, term_scale(algebra, -2, term_reciprocal(algebra, plus(algebra, exponential, 1))), 1);
    else if (op == OP_EXPREL)
        far = term_multiply(algebra, far, term_reciprocal(algebra, u));
    else
        near = term_multiply(algebra, u, near);
    return near_zero_else(algebra, series, u, near, far);
}
