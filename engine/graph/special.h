// The relatives of exp as tuned arithmetic: a short series near zero, where exp(u) - 1 would lose its digits,
// and a formula in the shared exponential elsewhere.
#pragma once

#include "graph/terms.h"

// The k for which the function is made of exp(k*u), or 0.
double special_exponent(Op op);
Term special_function(const Algebra *algebra, Op op, Term argument, Term exponential);
// u/(exp(u) - 1), the shape of most gating rates.
Term special_inverse_exprel(const Algebra *algebra, Term argument, Term exponential);
