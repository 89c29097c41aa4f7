#include "model/dimensions.h"

#include "model/builtins.h"
#include "model/units.h"

#include <math.h>

// What is known of an expression without running the model.
typedef struct {
    const Unit *unit;
    double value; // NaN unless it is made of numbers alone, as an exponent must be
} Known;

typedef struct {
    const Declaration *function;
    const Known *arguments;
    const Expr *outermost; // the call that the user is shown, or NULL in a function that is checked by itself
} Call;

typedef struct {
    Arena *arena;
    const Model *model;
    Diagnostics *diagnostics;
    const Unit *time;
    Map labels;   // to Units
    Map values;   // from declarations to the Units of their values
    Map reported; // expressions
    size_t depth;
} Checker;

static const Unit unknown = {0};
static const Unit one = {.multiplier = 1};

static Known check(Checker *checker, const Call *call, const Expr *expr);

static const Unit *kept(Checker *checker, Unit unit)
{
    if (!unit_is_known(unit))
        return &unknown;
    Unit *copy = NEW(checker->arena, Unit);
    *copy = unit;
    return copy;
}

static const Unit *product(Checker *checker, const Unit *a, const Unit *b, double power)
{
    return b == &one ? a : kept(checker, unit_product(*a, *b, power));
}

static const Unit *labelled(Checker *checker, const char *label)
{
    const Unit *unit = label ? map_get_name(&checker->labels, label) : &unknown;
    if (!unit) {
        unit = kept(checker, unit_from_label(label));
        map_put_name(checker->arena, &checker->labels, label, unit);
    }
    return unit;
}

static const char *described(Checker *checker, const Unit *unit)
{
    return unit_ratio(*unit, one) == 1 ? "dimensionless"
                                       : arena_printf(checker->arena, "in %s", unit_label(checker->arena, *unit));
}

// Two things that must be in the same units.
typedef struct {
    const Call *call;
    const Expr *expr;
    Span where;
    const char *first;
    const char *second;
} Pairing;

// The units of both, which after a warning are unknown so that it is the only one.
static const Unit *agree(Checker *checker, Pairing pairing, const Unit *first, const Unit *second)
{
    if (first == &unknown || second == &unknown)
        return first == &unknown ? second : first;
    double ratio = unit_ratio(*first, *second);
    if (ratio == 1)
        return first;
    const Expr *call = pairing.call ? pairing.call->outermost : NULL;
    const Expr *blamed = call ? call : pairing.expr;
    if (map_get(&checker->reported, pairing.expr) || map_get(&checker->reported, blamed))
        return &unknown;
    Arena *arena = checker->arena;
    map_put(arena, &checker->reported, blamed, blamed);
    report_warning(checker->diagnostics, call ? call->where : pairing.where,
                   "inconsistent %s%s: %s is %s, but %s is %s%s", isnan(ratio) ? "dimensions" : "units",
                   call ? arena_printf(arena, " inside '%s'", call->name) : "", pairing.first,
                   described(checker, first), pairing.second, described(checker, second),
                   isnan(ratio) ? "" : arena_printf(arena, ", a factor of %g apart", fmax(ratio, 1 / ratio)));
    return &unknown;
}

static Pairing pairing_at(const Call *call, const Expr *expr, const char *first, const char *second)
{
    return (Pairing){call, expr, expr->where, first, second};
}

static const Unit *stated_unit(Checker *checker, const Declaration *declaration)
{
    return declaration->is_dimensionless ? &one : labelled(checker, declaration->unit);
}

static const Unit *unit_of_value(Checker *checker, const Declaration *declaration)
{
    const Unit *unit = map_get(&checker->values, declaration);
    if (unit || !declaration->value)
        return unit ? unit : &unknown;
    map_put(checker->arena, &checker->values, declaration, &unknown); // `set` may use a name in its own new value
    unit = check(checker, NULL, declaration->value).unit;
    map_put(checker->arena, &checker->values, declaration, unit);
    return unit;
}

// A name without a label has the units of its value.
static const Unit *unit_of(Checker *checker, const Declaration *declaration)
{
    return declaration->unit || declaration->is_dimensionless ? stated_unit(checker, declaration)
                                                              : unit_of_value(checker, declaration);
}

static Known check_name(Checker *checker, const Call *call, const Expr *expr)
{
    for (size_t i = 0; call && i < call->function->arguments.count; i++)
        if (same_text(call->function->arguments.items[i], expr->name))
            return call->arguments[i];
    const Declaration *declaration = model_find(checker->model, expr->name);
    const Unit *unit = declaration                                                 ? unit_of(checker, declaration)
                       : same_text(expr->name, "t") || same_text(expr->name, "dt") ? checker->time
                       : same_text(expr->name, "pi")                               ? &one
                                                                                   : &unknown;
    return (Known){expr->kind == EXPR_DERIVATIVE ? product(checker, unit, checker->time, -1) : unit, NAN};
}

static const Unit *all_agree(Checker *checker, Pairing pairing, const Known *args, size_t count)
{
    const Unit *unit = &unknown;
    for (size_t i = 0; i < count; i++) {
        bool both_known = unit != &unknown && args[i].unit != &unknown;
        unit = agree(checker, pairing, unit, args[i].unit);
        if (both_known && unit == &unknown)
            break;
    }
    return unit;
}

static const Unit *check_power(Checker *checker, const Call *call, const Expr *expr, const Known *args)
{
    agree(checker, pairing_at(call, expr, "this exponent", "an exponent"), args[1].unit, &one);
    return unit_ratio(*args[0].unit, one) == 1 ? &one : product(checker, &one, args[0].unit, args[1].value);
}

// Fitted formulas, such as exp(-V/18) or log(Ca), leave factors of one unit unwritten, so their results fit anything.
static const Unit *check_transcendental(Checker *checker, const Call *call, const Expr *expr, Op op,
                                        const Unit *argument)
{
    bool is_log_of_name = (op == OP_LOG || op == OP_LOG10) && expr->args.items[0]->kind == EXPR_NAME;
    if (argument == &unknown || (is_log_of_name && unit_ratio(*argument, one) != 1))
        return &unknown;
    const char *takes = arena_printf(checker->arena, "what '%s' takes", expr->name);
    return agree(checker, pairing_at(call, expr, "the argument", takes), argument, &one) == &unknown ? &unknown : &one;
}

static const Unit *check_operation(Checker *checker, const Call *call, const Expr *expr, Op op, const Known *args)
{
    size_t count = expr->args.count;
    switch (op) {
    case OP_MULTIPLY:
    case OP_DIVIDE:
        return product(checker, args[0].unit, args[1].unit, op == OP_DIVIDE ? -1 : 1);
    case OP_POWER:
        return check_power(checker, call, expr, args);
    case OP_SQRT:
        return product(checker, &one, args[0].unit, 0.5);
    case OP_IF:
        return all_agree(checker, pairing_at(call, expr, "one choice", "the other"), args + 1, 2);
    case OP_DELAY:
        agree(checker, pairing_at(call, expr, "the delay", "time"), args[1].unit, checker->time);
        return args[0].unit;
    case OP_NEGATE:
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_ABS:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_MOD:
    case OP_MIN:
    case OP_MAX:
    case OP_UNIFORM:
    case OP_NORMAL:
        return all_agree(checker, pairing_at(call, expr, "one term", "another"), args, count);
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL:
    case OP_ATAN2:
        all_agree(checker, pairing_at(call, expr, "one side", "the other"), args, count);
        return &one;
    case OP_NOT:
    case OP_AND:
    case OP_OR:
    case OP_SIGN:
        return &one;
    default:
        return check_transcendental(checker, call, expr, op, args[0].unit);
    }
}

static const Unit *check_body(Checker *checker, const Call *call)
{
    const Declaration *function = call->function;
    return agree(checker, (Pairing){call, function->value, function->where, "the function", "its value"},
                 stated_unit(checker, function), check(checker, call, function->value).unit);
}

static const Unit *check_call(Checker *checker, const Call *call, const Expr *expr, const Known *args)
{
    const Declaration *declared = model_find(checker->model, expr->name);
    if (declared && declared->kind == DECLARE_FUNCTION)
        return check_body(checker, &(Call){declared, args, call && call->outermost ? call->outermost : expr});
    Builtin builtin;
    if (declared || !builtin_find(expr->name, &builtin))
        return declared ? stated_unit(checker, declared) : &unknown;
    if (!same_text(expr->name, "pulse"))
        return check_operation(checker, call, expr, builtin.op, args);
    for (size_t i = 0; i < expr->args.count; i++)
        agree(checker, pairing_at(call, expr, "an argument", "time"), args[i].unit, checker->time);
    return &one;
}

static Known check_compound(Checker *checker, const Call *call, const Expr *expr)
{
    Known *args = NEW_ARRAY(checker->arena, Known, expr->args.count);
    for (size_t i = 0; i < expr->args.count; i++)
        args[i] = check(checker, call, expr->args.items[i]);
    if (expr->kind == EXPR_CALL)
        return (Known){check_call(checker, call, expr, args), NAN};
    double values[MAX_ARGS] = {args[0].value, args[expr->args.count - 1].value};
    return (Known){check_operation(checker, call, expr, expr->op, args),
                   isnan(values[0] + values[1]) ? NAN : op_value(expr->op, values)};
}

static Known check(Checker *checker, const Call *call, const Expr *expr)
{
    if (expr->kind == EXPR_NUMBER) // zero is the same in all units
        return (Known){expr->number == 0 ? &unknown : labelled(checker, expr->unit), expr->number};
    if (expr->kind == EXPR_LEAF || checker->depth == MAX_CHAIN)
        return (Known){&unknown, NAN};
    checker->depth++;
    bool is_name = expr->kind == EXPR_NAME || expr->kind == EXPR_DERIVATIVE;
    Known known = (is_name ? check_name : check_compound)(checker, call, expr);
    checker->depth--;
    return known;
}

static void check_given(Checker *checker, const char *name, const Unit *unit, const Declaration *statement)
{
    agree(checker, (Pairing){NULL, statement->value, statement->where, name, "its value"}, unit,
          unit_of_value(checker, statement));
}

static void check_event(Checker *checker, const Declaration *event)
{
    check(checker, NULL, event->value);
    FOR_EACH(action, event->actions)
        agree(checker, pairing_at(NULL, action->target, "this state", "its new value"),
              check(checker, NULL, action->target).unit, check(checker, NULL, action->value).unit);
    if (event->hold)
        agree(checker, pairing_at(NULL, event->hold, "the hold", "time"), check(checker, NULL, event->hold).unit,
              checker->time);
}

static void check_value(Checker *checker, const Declaration *declaration)
{
    const char *name = arena_printf(checker->arena, "'%s'", declaration->name);
    check_given(checker, name, stated_unit(checker, declaration), declaration);
    const Declaration *equation = declaration->equation;
    if (!equation)
        return;
    const Unit *unit = unit_of(checker, declaration);
    if (equation->kind == DECLARE_DERIVATIVE) {
        name = arena_printf(checker->arena, "the derivative of %s", name);
        unit = product(checker, unit, checker->time, -1);
    }
    check_given(checker, name, unit, equation);
    check_given(checker, name, stated_unit(checker, equation), equation);
}

// What is wrong whatever the arguments is shown in the function, and not at each call.
static void check_function(Checker *checker, const Declaration *function)
{
    Known *arguments = NEW_ARRAY(checker->arena, Known, function->arguments.count);
    for (size_t i = 0; i < function->arguments.count; i++)
        arguments[i] = (Known){&unknown, NAN};
    check_body(checker, &(Call){function, arguments});
}

size_t check_dimensions(Arena *arena, const Model *model, Diagnostics *diagnostics)
{
    Checker checker = {arena, model, diagnostics};
    checker.time = labelled(&checker, model->time_unit);
    FOR_EACH(declaration, model->declarations)
        if ((*declaration)->kind == DECLARE_FUNCTION)
            check_function(&checker, *declaration);
    FOR_EACH(declaration, model->declarations) {
        if ((*declaration)->kind == DECLARE_EVENT)
            check_event(&checker, *declaration);
        else if (is_value(*declaration) && (*declaration)->value)
            check_value(&checker, *declaration);
    }
    return checker.reported.count;
}
