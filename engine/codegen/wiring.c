#include "codegen/wiring.h"

#include "codegen/source.h"
#include "codegen/stage.h"

// The rest are each library's own, and differ in their last bits.
static const Op exact_ops[] = {OP_NEGATE,     OP_ADD,   OP_SUBTRACT, OP_MULTIPLY,    OP_DIVIDE, OP_LESS,
                               OP_LESS_EQUAL, OP_EQUAL, OP_NOT,      OP_AND,         OP_OR,     OP_IF,
                               OP_SQRT,       OP_ABS,   OP_SIGN,     OP_FLOOR,       OP_CEIL,   OP_ROUND,
                               OP_MOD,        OP_MIN,   OP_MAX,      OP_PORTABLE_EXP};

bool wiring_can_do(Op op)
{
    for (size_t i = 0; i < COUNT_OF(exact_ops); i++)
        if (op == exact_ops[i])
            return true;
    return op == OP_PRE_FIXED || op == OP_POST_FIXED || op == OP_GIVEN || op == OP_TABLE ||
           (op >= OP_UNIFORM && op <= OP_POISSON);
}

static void add_operations(Text *out)
{
    Graph graph = {.arena = out->arena};
    text_add(out, "INLINE void operate(uint op, const real *given, real *result)\n{\nswitch (op) {\n");
    for (size_t i = 0; i < COUNT_OF(exact_ops); i++) {
        const Node *args[MAX_ARGS] = {0};
        for (int k = 0; k < op_info(exact_ops[i])->arity; k++)
            args[k] = graph_leaf(&graph, OP_GIVEN, (size_t)k);
        Assignment assignment = {.value = graph_node(&graph, exact_ops[i], 0, args)};
        text_printf(out, "case %d: ", exact_ops[i]);
        emit_body(out, NULL, &(Stage){&assignment, 1}, PRECISION_DOUBLE);
        text_add(out, "break;\n");
    }
    text_add(out, "}\n}\n");
}

#define DEFINE(out, name) define(out, #name, name)

const char *wiring_source(Arena *arena, size_t most_values)
{
    Text out = text_new(arena);
    define(&out, "WIDTH", 1);
    define(&out, "PORTABLE", 1);
    define(&out, "PHILOX_ROUNDS", 10);
    define(&out, "MOST_VALUES", most_values);
    DEFINE(&out, PRE);
    DEFINE(&out, POST);
    DEFINE(&out, WIRE_BY_CHANCE);
    DEFINE(&out, WIRE_INDEGREE);
    DEFINE(&out, WIRE_TOTAL);
    DEFINE(&out, OP_PRE_FIXED);
    DEFINE(&out, OP_POST_FIXED);
    DEFINE(&out, OP_GIVEN);
    DEFINE(&out, OP_TABLE);
    DEFINE(&out, OP_UNIFORM);
    DEFINE(&out, OP_NORMAL);
    DEFINE(&out, OP_NORMAL_BETWEEN);
    DEFINE(&out, OP_POISSON);
    const char *const before[] = {"double", "types",       "maths",        "interpolation",
                                  "philox", "fixed_draws", "distributions"};
    for (size_t i = 0; i < COUNT_OF(before); i++)
        add_file(&out, before[i]);
    add_operations(&out);
    const char *const after[] = {"wiring_job", "wiring_odds", "connect", "delay_bits", "wiring"};
    for (size_t i = 0; i < COUNT_OF(after); i++)
        add_file(&out, after[i]);
    return out.chars;
}
