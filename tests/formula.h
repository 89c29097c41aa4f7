// Random formulas in x, y and p, with an evaluator that shares nothing with the engine's.
#pragma once

#include "support.h"

enum { FORMULA_INPUTS = 3 };

typedef struct Formula Formula;

const Formula *formula_random(int depth);
const char *formula_text(const Formula *formula);
// Every intermediate result is moved at random by up to `noise` of itself, which shows what rounding can do.
long double formula_value(const Formula *formula, const double inputs[FORMULA_INPUTS], double noise);
// The value and how far rounding of size `epsilon` may move it. False where the formula is too touchy to judge.
bool formula_estimate(const Formula *formula, const double inputs[FORMULA_INPUTS], double epsilon, double *value,
                      double *tolerance);
