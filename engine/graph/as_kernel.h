// The names of kernels/types.cl for one double, so that the host can compile a file of kernels/ as its own.
#pragma once

#include <math.h>
#include <stdbool.h>

typedef double scalar;
typedef double real;
typedef bool truth;

#define INLINE static inline
#define SELDOM static
#define global
#define LITERAL(digits) digits
#define any_lane(condition) (condition)
#define choose(condition, then, otherwise) ((condition) ? (then) : (otherwise))
#define fast_exp exp
#define fast_log log
