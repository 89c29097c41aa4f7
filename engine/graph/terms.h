// Arithmetic in which fixed factors float free, until each lands where a multiply-add takes it at no cost.
// Varying operands keep their written grouping, so nothing overflows or cancels that did not as written.
#pragma once

#include "base/number.h"
#include "graph/graph.h"

typedef struct Form Form;

// factor*form, or the factor alone where `form` is NULL.
typedef struct {
    const Node *factor;
    const Form *form;
} Term;

typedef LIST(Term) TermList;

typedef struct {
    Graph *graph;
    Precision precision;
} Algebra;

Term term_of(const Algebra *algebra, const Node *node);
Term term_constant(const Algebra *algebra, double value);
Term term_scale(const Algebra *algebra, double factor, Term term);
Term term_multiply(const Algebra *algebra, Term a, Term b);
Term term_reciprocal(const Algebra *algebra, Term term);
Term term_sum(const Algebra *algebra, TermList terms);
Term term_add(const Algebra *algebra, Term a, Term b);
// state + change, with a single rounding at the state's size.
Term term_advance(const Algebra *algebra, Term state, Term change);
Term term_if(const Algebra *algebra, const Node *condition, Term then, Term otherwise);
// The same value, computed once however often it is used.
Term term_shared(const Algebra *algebra, Term term);
Term term_labelled(const Algebra *algebra, Term term, const char *label);
const Node *term_emit(const Algebra *algebra, Term term);

// k*(x - c) becomes k*x - k*c only for c up to this, since that costs a rounding of c.
enum { MAX_DISTRIBUTED_OFFSET = 1024 };
