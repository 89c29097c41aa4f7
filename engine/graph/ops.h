// The operations of the expression graph, and what each gives on the host.
#pragma once

#include <stdbool.h>

typedef enum {
    // Leaves. `index` says which slot, sweep axis, list of values or measure's reading.
    OP_CONSTANT,
    OP_TIME,
    OP_STATE,
    OP_FIXED,
    OP_SELF_INDEX,
    OP_PLACE,   // along the axis `index` of a grid
    OP_ELEMENT, // its number through all copies
    OP_SWEPT,
    OP_LISTED,
    OP_READING,
    OP_PEAK_FREQUENCY,
    OP_DIVERGENCE, // what diffusion adds to the derivative of the diffusing state `index`
    OP_SUMMED,     // what projections add to a cell's parameter
    // In a synapse, the name `index` of the cell at either end: one that never changes, and one that does.
    OP_PRE_FIXED,
    OP_POST_FIXED,
    OP_PRE,
    OP_POST,
    // What a stage is handed beside the element: an entry of `given`, or of `result` before it is assigned.
    OP_GIVEN,
    OP_RESULT,

    // Random draws, told apart by `index`. OP_NORMAL_BETWEEN is a standard normal within its two arguments.
    OP_UNIFORM,
    OP_NORMAL,
    OP_NORMAL_BETWEEN,
    OP_POISSON,

    // The same, drawn afresh on every step. The last two take a uniform draw before their other arguments.
    OP_NOISE,
    OP_STEP_UNIFORM,
    OP_STEP_NORMAL,
    OP_STEP_NORMAL_BETWEEN,
    OP_STEP_POISSON,

    // Of the table that starts at `index`: its value, its slope, and the knots up to the argument.
    OP_TABLE,
    OP_TABLE_SLOPE,
    OP_TABLE_KNOTS,

    // (x, tau) as written. The rest read the history of the delayed state `index`: kernels/history.cl.
    OP_DELAY,
    OP_PAST_STEP,
    OP_PAST,
    OP_PAST_SLOPE,
    OP_PAST_REACH,

    // Its argument under a name. It holds folding off until limits are taken, since 0/0 cannot be unfolded.
    OP_NAMED,

    OP_NEGATE,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_POWER,

    OP_LESS,
    OP_LESS_EQUAL,
    OP_EQUAL,
    OP_NOT,
    OP_AND,
    OP_OR,
    OP_IF,

    OP_EXP,
    OP_EXPM1,
    OP_EXPREL,
    OP_LOG,
    OP_LOG10,
    OP_LOG1P,
    OP_SQRT,
    OP_ABS,
    OP_SIGN,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND,
    OP_MOD,
    OP_MIN,
    OP_MAX,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_ATAN2,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_ERF,

    // (state, interval, slope): a method's state + interval*slope.
    OP_ADVANCE,

    // What tuning emits: kernels/maths.cl.
    OP_FMA,
    OP_FINITE, // its argument, or 0 where that is not finite
    OP_FAST_EXP2,
    OP_FAST_RECIPROCAL,
    OP_FAST_LOG2,
    OP_FAST_POWER,
    OP_FAST_SQRT,
    OP_FAST_SIN,
    OP_FAST_COS,
    OP_PORTABLE_EXP, // in wiring, where the host and the device must give the same bits

    // Functions of the step count, whose arguments are whole numbers: kernels/clock.cl.
    OP_STEPS_SINCE,
    OP_STEP_BITS,
    OP_STEP_REACHED,
    OP_PHASE,
    OP_PHASE_BELOW,

    OP_COUNT
} Op;

enum { MAX_ARGS = 3 };

typedef enum {
    TRAIT_FUNCTION = 1 << 0, // the model language calls it by `name`
    TRAIT_INPUT = 1 << 1,    // its value comes from outside the graph
    TRAIT_TRUTH = 1 << 2,    // gives 0 or 1
    TRAIT_JUMPS = 1 << 3,    // the last bit of an argument can change the result by any amount
    TRAIT_KINKS = 1 << 4,    // continuous, but not smooth
    TRAIT_BOUNDED = 1 << 5,  // the last bit of its first argument can leave its domain
    TRAIT_CLOCK = 1 << 6,
    TRAIT_INDEXED = 1 << 7, // its device function takes the element, the step and `index` first
} Trait;

typedef enum {
    VARIES_COPY = 1 << 0,
    VARIES_ELEMENT = 1 << 1,
    VARIES_TIME = 1 << 2,
    VARIES_STATE = 1 << 3,
    VARIES_DRAW = 1 << 4, // at random, from step to step
} Varies;

typedef struct {
    const char *name;
    int arity;
    unsigned traits;
    unsigned varies; // whatever its arguments do
} OpInfo;

const OpInfo *op_info(Op op);
bool op_has(Op op, unsigned traits);
// For every operation but an input.
double op_value(Op op, const double args[MAX_ARGS]);
