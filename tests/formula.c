#include "formula.h"

// Each operation's spelling and meaning, over the operands a, b and c.
#define OPERATIONS(X)                                          \
    X(0, "(%s + %s)", a + b)                                   \
    X(1, "(%s - %s)", a - b)                                   \
    X(2, "(%s*%s)", a *b)                                      \
    X(3, "(%s/%s)", a / b)                                     \
    X(4, "(-%s)", -a)                                          \
    X(5, "(1 - %s)", 1 - a)                                    \
    X(6, "exp(%s/4)", expl(a / 4))                             \
    X(7, "exp(1 - %s/2)", expl(1 - a / 2))                     \
    X(8, "(%s^3)", a *a *a)                                    \
    X(9, "(%s**-2)", 1 / (a * a))                              \
    X(10, "(abs(%s)^%s)", powl(fabsl(a), b))                   \
    X(11, "(abs(%s)^1.7)", powl(fabsl(a), 1.7))                \
    X(12, "(2^%s)", powl(2, a))                                \
    X(13, "expm1(%s)", expm1l(a))                              \
    X(14, "exprel(%s)", a == 0 ? 1 : expm1l(a) / a)            \
    X(15, "(%s/exprel(%s))", b == 0 ? a : a * b / expm1l(b))   \
    X(16, "log(abs(%s))", logl(fabsl(a)))                      \
    X(17, "log10(abs(%s))", log10l(fabsl(a)))                  \
    X(18, "log1p(abs(%s))", log1pl(fabsl(a)))                  \
    X(19, "sqrt(abs(%s))", sqrtl(fabsl(a)))                    \
    X(20, "sin(%s)", sinl(a))                                  \
    X(21, "cos(%s)", cosl(a))                                  \
    X(22, "tan(%s)", tanl(a))                                  \
    X(23, "asin(%s/4)", asinl(a / 4))                          \
    X(24, "acos(%s/4)", acosl(a / 4))                          \
    X(25, "atan(%s)", atanl(a))                                \
    X(26, "atan2(%s, abs(%s))", atan2l(a, fabsl(b)))           \
    X(27, "sinh(%s)", sinhl(a))                                \
    X(28, "cosh(%s)", coshl(a))                                \
    X(29, "tanh(%s)", tanhl(a))                                \
    X(30, "erf(%s)", erfl(a))                                  \
    X(31, "min(%s, %s)", fminl(a, b))                          \
    X(32, "max(%s, %s, %s)", fmaxl(a, fmaxl(b, c)))            \
    X(33, "clamp(%s, -1, 0.5)", fminl(fmaxl(a, -1), 0.5))      \
    X(34, "if(%s > 0.1, %s, %s)", a > 0.1L ? b : c)            \
    X(35, "(%s < %s or not %s >= 0.3)", a < b || !(c >= 0.3L)) \
    X(36, "floor(%s)", floorl(a))                              \
    X(37, "ceil(%s)", ceill(a))                                \
    X(38, "round(%s)", roundl(a))                              \
    X(39, "sign(%s)", (a > 0) - (a < 0))                       \
    X(40, "mod(%s, %s)", a - b * floorl(a / b))

#define SPELLING(number, text, meaning) text,
static const char *const spellings[] = {OPERATIONS(SPELLING)};

enum { ARITHMETIC = 6, OPERANDS = 3, TRIES = 24 };

struct Formula {
    int operation; // -1 for a leaf
    int input;     // -1 for a constant
    double constant;
    const Formula *operands[OPERANDS];
};

const Formula *formula_random(int depth)
{
    Formula *formula = NEW(&arena, Formula);
    *formula =
        (Formula){-1, random_below(FORMULA_INPUTS + 1) - 1, (1 + random_below(40)) / 8.0 - 0.03 * random_below(2), {0}};
    if (depth == 0 || random_below(8) == 0)
        return formula;
    formula->operation = random_below(random_below(5) < 3 ? ARITHMETIC : COUNT_OF(spellings));
    const char *rest = spellings[formula->operation];
    for (int i = 0; (rest = strchr(rest, '%')); i++, rest++)
        formula->operands[i] = i > 0 && random_below(12) == 0 ? formula->operands[0] : formula_random(depth - 1);
    return formula;
}

const char *formula_text(const Formula *formula)
{
    static const char *const names[FORMULA_INPUTS] = {"x", "y", "p"};
    if (formula->operation < 0)
        return formula->input < 0 ? number_text(&arena, formula->constant) : names[formula->input];
    const char *operands[OPERANDS] = {0};
    for (int i = 0; i < OPERANDS && formula->operands[i]; i++)
        operands[i] = formula_text(formula->operands[i]);
    return TEXT(spellings[formula->operation], operands[0], operands[1], operands[2]);
}

static long double apply(int operation, long double a, long double b, long double c)
{
#define CASE(number, text, meaning) \
    case number:                    \
        return meaning;
    switch (operation) {
        OPERATIONS(CASE)
    default:
        return NAN;
    }
}

long double formula_value(const Formula *formula, const double inputs[FORMULA_INPUTS], double noise)
{
    long double operands[OPERANDS] = {0};
    for (int i = 0; i < OPERANDS && formula->operands[i]; i++) {
        operands[i] = formula_value(formula->operands[i], inputs, noise);
        // Overflow and underflow are not what these formulas test.
        if (!(fabsl(operands[i]) < 1e6L) || (operands[i] != 0 && fabsl(operands[i]) < 1e-9L))
            return NAN;
    }
    long double value = formula->operation >= 0 ? apply(formula->operation, operands[0], operands[1], operands[2])
                        : formula->input < 0    ? formula->constant
                                                : inputs[formula->input];
    return value * (1 + (long double)noise * (2 * random_share() - 1));
}

bool formula_estimate(const Formula *formula, const double inputs[FORMULA_INPUTS], double epsilon, double *value,
                      double *tolerance)
{
    // The noise is far above rounding, so that it also finds the jumps that rounding could cross.
    const double noise = 200 * epsilon;
    long double exact = formula_value(formula, inputs, 0);
    *value = (double)exact;
    *tolerance = 0;
    for (int i = 0; i < TRIES; i++) {
        double moved = (double)fabsl(formula_value(formula, inputs, noise) - exact);
        if (!(moved <= 300 * noise * fabs(*value)))
            return false;
        *tolerance = fmax(*tolerance, moved / 2);
    }
    return fabs(*value) < 1e6 && (*value == 0 || fabs(*value) > 1e-9);
}
