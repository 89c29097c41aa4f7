#include "codegen/stage.h"

#include "codegen/relay.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MAX_INLINE_DEPTH = 2, MAX_LABEL_CHARS = 40 };

typedef struct {
    const char *text;
    int depth; // of operations written out in `text`
    bool infix;
} Operand;

typedef struct {
    Text *out;
    const PopulationPlan *population;
    Precision precision;
    Ordering ordering;
    Map operands;
    const Map *handed; // where earlier legs of a relay have left values, or NULL
    size_t variables;
} Emitter;

// Where OpenCL C has no function of the model's name, or one of another meaning.
static const char *const device_names[OP_COUNT] = {
    [OP_ABS] = "fabs",        [OP_MIN] = "fmin",  [OP_MAX] = "fmax",
    [OP_MOD] = "floored_mod", [OP_IF] = "choose", [OP_POWER] = "exact_power",
};

static const char *literal(const Emitter *emitter, double value)
{
    bool single = emitter->precision == PRECISION_SINGLE;
    value = single ? (float)value : value;
    if (!isfinite(value))
        return isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
    char digits[NUMBER_CHARS];
    format_number(digits, value, emitter->precision);
    return arena_printf(emitter->out->arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", single ? "f" : "");
}

// The number makes it unique, and keeps a name such as `half` clear of OpenCL's own.
static const char *new_variable(Emitter *emitter, const char *label)
{
    char *name = arena_printf(emitter->out->arena, "v%zu%s%.*s", emitter->variables++, label ? "_" : "",
                              MAX_LABEL_CHARS, label ? label : "");
    for (char *letter = name; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) ? *letter : '_';
    return name;
}

static const char *as_real(const Emitter *emitter, const Node *node, bool bracketed)
{
    Arena *arena = emitter->out->arena;
    const Operand *operand = map_get(&emitter->operands, node);
    if (op_has(node->op, TRAIT_TRUTH))
        return arena_printf(arena, "one_if(%s)", operand->text);
    return bracketed && operand->infix ? arena_printf(arena, "(%s)", operand->text) : operand->text;
}

static const char *as_truth(const Emitter *emitter, const Node *node, bool bracketed)
{
    const Operand *operand = map_get(&emitter->operands, node);
    if (!op_has(node->op, TRAIT_TRUTH))
        return arena_printf(emitter->out->arena, "nonzero(%s)", operand->text);
    return bracketed && operand->infix ? arena_printf(emitter->out->arena, "(%s)", operand->text) : operand->text;
}

static const char *argument(const Emitter *emitter, const Node *node, int position, bool bracketed)
{
    Arena *arena = emitter->out->arena;
    const Node *arg = node->args[position];
    if (op_has(node->op, TRAIT_CLOCK))
        return arg->op == OP_CONSTANT ? arena_printf(arena, "%lldL", (long long)clock_count(arg->value))
                                      : arena_printf(arena, "element->counts[%u]", arg->index);
    if ((node->op >= OP_NOT && node->op <= OP_OR) || (node->op == OP_IF && position == 0))
        return as_truth(emitter, arg, bracketed);
    // OpenCL's own functions are overloaded, so they do not widen a literal.
    bool overloaded = node->op == OP_MIN || node->op == OP_MAX || node->op == OP_ATAN2;
    return arena_printf(arena, "%s%s", overloaded && arg->op == OP_CONSTANT ? "(real)" : "",
                        as_real(emitter, arg, bracketed));
}

static Operand operation(const Emitter *emitter, const Node *node)
{
    const char *name = device_names[node->op] ? device_names[node->op] : op_info(node->op)->name;
    Operand result = {.infix = !isalpha((unsigned char)name[0])};
    Text text = text_new(emitter->out->arena);
    if (!result.infix)
        text_printf(&text, "%s(%s", name, op_has(node->op, TRAIT_CLOCK) ? "step, " : "");
    if (op_has(node->op, TRAIT_INDEXED))
        text_printf(&text, "element, step, %uu%s", node->index, node_arity(node) ? ", " : "");
    else if (result.infix && node_arity(node) == 1)
        text_add(&text, name);
    for (int i = 0; i < node_arity(node); i++) {
        const Operand *arg = map_get(&emitter->operands, node->args[i]);
        if (arg && arg->depth + (node->op != OP_NEGATE) > result.depth)
            result.depth = arg->depth + (node->op != OP_NEGATE);
        if (i > 0)
            text_printf(&text, result.infix ? " %s " : ", ", name);
        text_add(&text, argument(emitter, node, i, result.infix));
    }
    text_add(&text, result.infix ? "" : ")");
    result.text = text.chars;
    return result;
}

static Operand declare(Emitter *emitter, const char *type, const char *label, const char *value)
{
    const char *variable = new_variable(emitter, label);
    text_printf(emitter->out, "    const %s %s = %s;\n", type, variable, value);
    return (Operand){.text = variable};
}

static void emit_node(Emitter *emitter, const Node *node)
{
    Arena *arena = emitter->out->arena;
    if (map_get(&emitter->operands, node))
        return;
    const char *handed = emitter->handed ? map_get(emitter->handed, node) : NULL;
    for (int i = 0; i < node_arity(node) && !op_has(node->op, TRAIT_CLOCK) && !handed; i++)
        emit_node(emitter, node->args[i]);
    Operand *operand = NEW(arena, Operand);
    if (handed) {
        *operand = (Operand){.text = handed};
    } else if (node->op == OP_CONSTANT) {
        *operand = (Operand){.text = literal(emitter, node->value), .infix = node->value < 0};
    } else if (node->op == OP_STATE || node->op == OP_FIXED) {
        bool is_state = node->op == OP_STATE;
        const Slot *slot = is_state ? state_slot(emitter->population, node->index)
                                    : &emitter->population->slots[SLOT_FIXED].items[node->index];
        *operand = declare(emitter, "real", slot->name,
                           arena_printf(arena, "element->%s[%u]", is_state ? "state" : "fixed", node->index));
    } else if (node->op == OP_GIVEN || node->op == OP_RESULT) {
        *operand = declare(emitter, "real", NULL, arena_printf(arena, "%s[%u]", op_info(node->op)->name, node->index));
    } else {
        *operand = operation(emitter, node);
        bool shared = ordering_uses(&emitter->ordering, node) > 1 && (node->op != OP_NEGATE || operand->depth > 0);
        if (shared || node->label || op_has(node->op, TRAIT_INDEXED) || operand->depth > MAX_INLINE_DEPTH)
            *operand = declare(emitter, op_has(node->op, TRAIT_TRUTH) ? "truth" : "real", node->label, operand->text);
    }
    map_put(arena, &emitter->operands, node, operand);
}

const char *stage_name(StageKind kind)
{
    static const char *const names[STAGE_KINDS] = {
        "first_stage", "second_stage", "third_stage", "settle",        "integrate", "react",
        "measure",     "observe",      "contribute",  "take_readings", "frame",     "conduct",
        "slopes",      "watch",        "margins",     "factor",        "solve"};
    return names[kind];
}

void emit_heading(Text *out, const char *name, bool changes_element)
{
    text_printf(out, "INLINE void %s(%sElement *element, long step, const real *given, real *result)\n", name,
                changes_element ? "" : "const ");
}

static Emitter emitter_for(Text *out, const PopulationPlan *population, const Stage *stage, Precision precision)
{
    Emitter emitter = {.out = out, .population = population, .precision = precision};
    FOR_EACH(assignment, *stage)
        ordering_add(out->arena, &emitter.ordering, assignment->value);
    return emitter;
}

static void emit_assignments(Emitter *emitter, const Stage *stage)
{
    FOR_EACH(assignment, *stage)
        emit_node(emitter, assignment->value);
    FOR_EACH(assignment, *stage)
        text_printf(emitter->out, "    %s[%zu] = %s;%s%s\n", assignment->to_state ? "element->state" : "result",
                    assignment->target, as_real(emitter, assignment->value, false), assignment->name ? " // " : "",
                    assignment->name ? assignment->name : "");
}

void emit_body(Text *out, const PopulationPlan *population, const Stage *stage, Precision precision)
{
    Emitter emitter = emitter_for(out, population, stage, precision);
    text_add(out, "{\n");
    emit_assignments(&emitter, stage);
    text_add(out, "}\n");
}

void emit_relay(Text *out, const PopulationPlan *population, Precision precision)
{
    const Stage *stage = &population->stages[STAGE_INTEGRATE];
    Relay relay = relay_of(out->arena, stage);
    Emitter emitter = emitter_for(out, population, stage, precision);
    Map handed = {0};
    emitter.handed = &handed;
    text_printf(out, "#define LEGS %zu\n#define HANDED %zu\n", relay.legs, relay.handed_count);
    text_add(out, "INLINE void integrate_leg(Element *element, long step, int leg, real *handed, real *result)\n{\n");
    for (size_t leg = 0, place = 0; leg < relay.legs; leg++) {
        emitter.operands = (Map){0};
        text_printf(out, "if (leg == %zu) {\n", leg);
        FOR_EACH(node, relay.handed[leg]) {
            emit_node(&emitter, *node);
            const char *name = arena_printf(out->arena, "handed[%zu]", place++);
            text_printf(out, "    %s = %s;\n", name, as_real(&emitter, *node, false));
            map_put(out->arena, &handed, *node, name);
        }
        if (leg + 1 == relay.legs)
            emit_assignments(&emitter, stage);
        text_add(out, "}\n");
    }
    text_add(out, "}\n\n");
}

void emit_stage(Text *out, const PopulationPlan *population, StageKind kind, Precision precision)
{
    emit_heading(out, stage_name(kind), kind <= STAGE_MEASURE);
    emit_body(out, population, &population->stages[kind], precision);
    text_add(out, "\n");
}
