#include "graph/ops.h"

#include "graph/as_kernel.h"

static const OpInfo ops[OP_COUNT] = {
    [OP_CONSTANT] = {"constant", 0, TRAIT_INPUT},
    [OP_TIME] = {"t", 0, TRAIT_INPUT, VARIES_TIME},
    [OP_STATE] = {"state", 0, TRAIT_INPUT, VARIES_STATE},
    [OP_FIXED] = {"fixed", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_SELF_INDEX] = {"self.index", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_PLACE] = {"place", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_ELEMENT] = {"element", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_SWEPT] = {"swept", 0, TRAIT_INPUT, VARIES_COPY},
    [OP_LISTED] = {"listed", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_READING] = {"reading", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_PEAK_FREQUENCY] = {"peak_frequency", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_DIVERGENCE] = {"divergence", 0, TRAIT_INPUT, VARIES_STATE},
    [OP_SUMMED] = {"summed", 0, TRAIT_INPUT, VARIES_STATE},
    [OP_PRE_FIXED] = {"pre", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_POST_FIXED] = {"post", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_PRE] = {"pre", 0, TRAIT_INPUT, VARIES_STATE},
    [OP_POST] = {"post", 0, TRAIT_INPUT, VARIES_STATE},
    [OP_GIVEN] = {"given", 0, TRAIT_INPUT, VARIES_STATE},
    [OP_RESULT] = {"result", 0, TRAIT_INPUT, VARIES_STATE},
    [OP_UNIFORM] = {"uniform", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_NORMAL] = {"normal", 0, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_NORMAL_BETWEEN] = {"normal_between", 2, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_POISSON] = {"poisson", 1, TRAIT_INPUT, VARIES_ELEMENT},
    [OP_NOISE] = {"noise", 0, TRAIT_INPUT, VARIES_DRAW},
    [OP_STEP_UNIFORM] = {"drawn", 0, TRAIT_INPUT | TRAIT_INDEXED, VARIES_DRAW},
    [OP_STEP_NORMAL] = {"drawn", 0, TRAIT_INPUT | TRAIT_INDEXED, VARIES_DRAW},
    [OP_STEP_NORMAL_BETWEEN] = {"drawn_between", 3, TRAIT_INPUT | TRAIT_INDEXED, VARIES_DRAW},
    [OP_STEP_POISSON] = {"drawn_count", 2, TRAIT_INPUT | TRAIT_INDEXED, VARIES_DRAW},
    [OP_TABLE] = {"table_value", 1, TRAIT_INPUT | TRAIT_INDEXED, VARIES_ELEMENT},
    [OP_TABLE_SLOPE] = {"table_slope", 1, TRAIT_INPUT | TRAIT_INDEXED, VARIES_ELEMENT},
    [OP_TABLE_KNOTS] = {"table_knots", 1, TRAIT_INPUT | TRAIT_INDEXED, VARIES_ELEMENT},
    [OP_DELAY] = {"delay", 2, TRAIT_INPUT, VARIES_STATE},
    [OP_PAST_STEP] = {"past_step", 2, TRAIT_INPUT | TRAIT_INDEXED, VARIES_STATE},
    [OP_PAST] = {"past", 1, TRAIT_INPUT | TRAIT_INDEXED, VARIES_STATE},
    [OP_PAST_SLOPE] = {"past_slope", 1, TRAIT_INPUT | TRAIT_INDEXED, VARIES_STATE},
    [OP_PAST_REACH] = {"past_reach", 1, TRAIT_INPUT | TRAIT_INDEXED, VARIES_STATE},
    [OP_NAMED] = {"named", 1, 0},
    [OP_NEGATE] = {"-", 1, 0},
    [OP_ADD] = {"+", 2, 0},
    [OP_SUBTRACT] = {"-", 2, 0},
    [OP_MULTIPLY] = {"*", 2, 0},
    [OP_DIVIDE] = {"/", 2, 0},
    [OP_POWER] = {"pow", 2, TRAIT_BOUNDED},
    [OP_LESS] = {"<", 2, TRAIT_TRUTH | TRAIT_JUMPS},
    [OP_LESS_EQUAL] = {"<=", 2, TRAIT_TRUTH | TRAIT_JUMPS},
    [OP_EQUAL] = {"==", 2, TRAIT_TRUTH | TRAIT_JUMPS},
    [OP_NOT] = {"!", 1, TRAIT_TRUTH | TRAIT_JUMPS},
    [OP_AND] = {"&&", 2, TRAIT_TRUTH | TRAIT_JUMPS},
    [OP_OR] = {"||", 2, TRAIT_TRUTH | TRAIT_JUMPS},
    [OP_IF] = {"if", 3, TRAIT_FUNCTION | TRAIT_KINKS},
    [OP_EXP] = {"exp", 1, TRAIT_FUNCTION},
    [OP_EXPM1] = {"expm1", 1, TRAIT_FUNCTION},
    [OP_EXPREL] = {"exprel", 1, TRAIT_FUNCTION},
    [OP_LOG] = {"log", 1, TRAIT_FUNCTION},
    [OP_LOG10] = {"log10", 1, TRAIT_FUNCTION},
    [OP_LOG1P] = {"log1p", 1, TRAIT_FUNCTION},
    [OP_SQRT] = {"sqrt", 1, TRAIT_FUNCTION | TRAIT_BOUNDED},
    [OP_ABS] = {"abs", 1, TRAIT_FUNCTION | TRAIT_KINKS},
    [OP_SIGN] = {"sign", 1, TRAIT_FUNCTION | TRAIT_JUMPS},
    [OP_FLOOR] = {"floor", 1, TRAIT_FUNCTION | TRAIT_JUMPS},
    [OP_CEIL] = {"ceil", 1, TRAIT_FUNCTION | TRAIT_JUMPS},
    [OP_ROUND] = {"round", 1, TRAIT_FUNCTION | TRAIT_JUMPS},
    [OP_MOD] = {"mod", 2, TRAIT_FUNCTION | TRAIT_JUMPS},
    [OP_MIN] = {"min", 2, TRAIT_FUNCTION | TRAIT_KINKS},
    [OP_MAX] = {"max", 2, TRAIT_FUNCTION | TRAIT_KINKS},
    [OP_SIN] = {"sin", 1, TRAIT_FUNCTION},
    [OP_COS] = {"cos", 1, TRAIT_FUNCTION},
    [OP_TAN] = {"tan", 1, TRAIT_FUNCTION},
    [OP_ASIN] = {"asin", 1, TRAIT_FUNCTION | TRAIT_BOUNDED},
    [OP_ACOS] = {"acos", 1, TRAIT_FUNCTION | TRAIT_BOUNDED},
    [OP_ATAN] = {"atan", 1, TRAIT_FUNCTION},
    [OP_ATAN2] = {"atan2", 2, TRAIT_FUNCTION | TRAIT_JUMPS},
    [OP_SINH] = {"sinh", 1, TRAIT_FUNCTION},
    [OP_COSH] = {"cosh", 1, TRAIT_FUNCTION},
    [OP_TANH] = {"tanh", 1, TRAIT_FUNCTION},
    [OP_ERF] = {"erf", 1, TRAIT_FUNCTION},
    [OP_ADVANCE] = {"advance", 3, 0},
    [OP_FMA] = {"fused", 3, 0},
    [OP_FINITE] = {"finite_part", 1, 0},
    [OP_FAST_EXP2] = {"fast_exp2", 1, 0},
    [OP_FAST_RECIPROCAL] = {"fast_reciprocal", 1, 0},
    [OP_FAST_LOG2] = {"fast_log2", 1, 0},
    [OP_FAST_POWER] = {"fast_power", 2, 0},
    [OP_FAST_SQRT] = {"fast_sqrt", 1, 0},
    [OP_FAST_SIN] = {"fast_sin", 1, 0},
    [OP_FAST_COS] = {"fast_cos", 1, 0},
    [OP_PORTABLE_EXP] = {"fast_exp", 1, 0},
    [OP_STEPS_SINCE] = {"steps_since", 1, TRAIT_INPUT | TRAIT_CLOCK, VARIES_TIME},
    [OP_STEP_BITS] = {"step_bits", 1, TRAIT_INPUT | TRAIT_CLOCK, VARIES_TIME},
    [OP_STEP_REACHED] = {"step_reached", 1, TRAIT_INPUT | TRAIT_CLOCK | TRAIT_TRUTH, VARIES_TIME},
    [OP_PHASE] = {"phase", 2, TRAIT_INPUT | TRAIT_CLOCK, VARIES_TIME},
    [OP_PHASE_BELOW] = {"phase_below", 3, TRAIT_INPUT | TRAIT_CLOCK | TRAIT_TRUTH, VARIES_TIME},
};

const OpInfo *op_info(Op op)
{
    return &ops[op];
}

bool op_has(Op op, unsigned traits)
{
    return (ops[op].traits & traits) != 0;
}

static double sign(double x)
{
    return (x > 0) - (x < 0);
}

static double (*const functions_of_one[OP_COUNT])(double) = {
    [OP_EXP] = exp,        [OP_EXPM1] = expm1,  [OP_EXPREL] = exprel,  [OP_LOG] = log,
    [OP_LOG10] = log10,    [OP_LOG1P] = log1p,  [OP_SQRT] = sqrt,      [OP_ABS] = fabs,
    [OP_SIGN] = sign,      [OP_FLOOR] = floor,  [OP_CEIL] = ceil,      [OP_ROUND] = round,
    [OP_SIN] = sin,        [OP_COS] = cos,      [OP_TAN] = tan,        [OP_ASIN] = asin,
    [OP_ACOS] = acos,      [OP_ATAN] = atan,    [OP_SINH] = sinh,      [OP_COSH] = cosh,
    [OP_TANH] = tanh,      [OP_ERF] = erf,      [OP_FAST_EXP2] = exp2, [OP_FAST_LOG2] = log2,
    [OP_FAST_SQRT] = sqrt, [OP_FAST_SIN] = sin, [OP_FAST_COS] = cos,   [OP_PORTABLE_EXP] = fast_exp,
};

static double (*const functions_of_two[OP_COUNT])(double, double) = {
    [OP_POWER] = pow, [OP_FAST_POWER] = pow, [OP_MOD] = floored_mod,
    [OP_MIN] = fmin,  [OP_MAX] = fmax,       [OP_ATAN2] = atan2,
};

double op_value(Op op, const double args[MAX_ARGS])
{
    double a = args[0];
    double b = args[1];
    switch (op) {
    case OP_NAMED:
        return a;
    case OP_NEGATE:
        return -a;
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_LESS:
        return a < b;
    case OP_LESS_EQUAL:
        return a <= b;
    case OP_EQUAL:
        return a == b;
    case OP_NOT:
        return a == 0;
    case OP_AND:
        return a != 0 && b != 0;
    case OP_OR:
        return a != 0 || b != 0;
    case OP_IF:
        return a != 0 ? b : args[2];
    case OP_ADVANCE:
        return fma(b, args[2], a);
    case OP_FMA:
        return fma(a, b, args[2]);
    case OP_FINITE:
        return isfinite(a) ? a : 0;
    case OP_FAST_RECIPROCAL:
        return 1 / a;
    default:
        return ops[op].arity == 1 ? functions_of_one[op](a) : functions_of_two[op](a, b);
    }
}
