// Makes a Model of a CellML file: a declaration for each set of connected variables, and aliases for their other names.
#include "import/cellml.h"

#include "base/files.h"
#include "model/build.h"
#include "model/builtins.h"
#include "model/lexer.h"
#include "model/parser.h"

#include <ctype.h>

static void declare(Cellml *cellml, const Variable *variable, Declaration declaration)
{
    declaration.name = variable->name;
    declaration.where = declaration.where.source ? declaration.where : xml_attribute(variable->element, "name")->where;
    declaration.is_dimensionless = same_text(variable->units->label, "1");
    declaration.unit = declaration.is_dimensionless ? NULL : variable->units->label;
    PUSH(cellml->arena, cellml->statements, declaration);
}

// The variable that an initial_value names, or NULL.
static const Variable *initial_variable(const Variable *variable)
{
    return map_get_name(&variable->component->variables, variable->initial->value);
}

static const Expr *initial_value(Cellml *cellml, const Quantity *quantity)
{
    const Variable *holder = quantity->initialised;
    const XmlAttribute *initial = holder->initial;
    const Expr *value = NULL;
    double number = 0;
    if (initial_variable(holder) || isalpha((unsigned char)*initial->value) || *initial->value == '_') {
        const Variable *named = cellml_variable(cellml, holder->component, initial->value, initial->where);
        value = named ? mathml_variable(cellml, named, initial->where) : NULL;
    } else if (cellml_real(cellml, initial->value, initial->where, &number)) {
        value = expr_quantity(cellml->arena, initial->where, number, holder->units->label);
    }
    return cellml_convert(cellml, value, holder->units, quantity->source->units);
}

static bool mentions_variable(const XmlElement *element)
{
    FOR_EACH(child, element->children)
        if (mentions_variable(*child))
            return true;
    return xml_is(element, "ci");
}

static bool is_given_number(const Cellml *cellml, const Quantity *quantity)
{
    if (quantity->differentiated || quantity->is_reset || quantity == cellml->time)
        return false;
    return quantity->equation ? !mentions_variable(quantity->equation->sides[1].element)
                              : quantity->initialised && !initial_variable(quantity->initialised);
}

// One that takes the first value of something that may change is a state with no equation.
static bool is_parameter(const Cellml *cellml, const Quantity *quantity)
{
    const Variable *named = quantity->initialised ? initial_variable(quantity->initialised) : NULL;
    return named && !quantity->differentiated && !quantity->is_reset ? is_given_number(cellml, named->quantity)
                                                                     : is_given_number(cellml, quantity);
}

static bool declare_time(Cellml *cellml)
{
    const Variable *source = cellml->time->source;
    const Expr *value = expr_name(cellml->arena, source->element->where, "t");
    const Expr *start = cellml->time->initialised ? initial_value(cellml, cellml->time) : NULL;
    if (start && !(start->kind == EXPR_NUMBER && start->number == 0))
        value = expr_binary(cellml->arena, start->where, OP_ADD, value, start);
    declare(cellml, source, (Declaration){.kind = DECLARE_DEFINITION, .value = value});
    cellml->result->model.time_unit = same_text(source->units->label, "1") ? NULL : source->units->label;
    return start || !cellml->time->initialised;
}

static bool declare_quantity(Cellml *cellml, const Quantity *quantity)
{
    const Variable *source = quantity->source;
    const Equation *equation = quantity->equation;
    if (quantity->differentiated && !(equation && quantity->initialised))
        return report_error(cellml->diagnostics, equation ? source->element->where : quantity->differentiated->where,
                            equation ? "'%s' is under-determined: it has a derivative but no initial value"
                                     : "'%s' is under-determined: no equation has its derivative alone on one side, "
                                       "and implicit equations are not supported",
                            source->name);
    const Expr *value = equation ? mathml_expression(cellml, equation->component, equation->sides[1].element) : NULL;
    const Expr *initial = quantity->initialised ? initial_value(cellml, quantity) : NULL;
    if ((equation && !value) || (quantity->initialised && !initial))
        return false;
    DeclarationKind kind = is_parameter(cellml, quantity) ? DECLARE_PARAMETER
                           : initial                      ? DECLARE_STATE
                                                          : DECLARE_DEFINITION;
    Span where = equation ? equation->sides[0].element->where : NOWHERE;
    declare(cellml, source,
            (Declaration){.kind = kind, .where = initial ? NOWHERE : where, .value = initial ? initial : value});
    if (equation && quantity->differentiated) {
        Side kept = {NULL, source, cellml->time->source};
        PUSH(cellml->arena, cellml->statements,
             (Declaration){.kind = DECLARE_DERIVATIVE,
                           .name = source->name,
                           .where = where,
                           .value = cellml_convert_rate(cellml, value, equation->sides[0], kept)});
    }
    return true;
}

static void declare_in_own_units(Cellml *cellml, const Variable *variable)
{
    const Variable *source = variable->quantity->source;
    const Expr *value = expr_name(cellml->arena, variable->element->where, source->name);
    declare(cellml, variable,
            (Declaration){.kind = DECLARE_DEFINITION,
                          .value = cellml_convert(cellml, value, source->units, variable->units),
                          .same_as = source->name,
                          .conversion = cellml_conversion(source->units, variable->units)});
}

// Files often declare variables that nothing uses or gives a value, and those are left out.
static bool declare_all(Cellml *cellml)
{
    bool declared = true;
    FOR_EACH(next, cellml->variables) {
        const Variable *variable = *next;
        const Quantity *quantity = variable->quantity;
        if (!cellml_has_value(cellml, quantity))
            continue;
        if (variable == quantity->source)
            declared &= quantity == cellml->time ? declare_time(cellml) : declare_quantity(cellml, quantity);
        else if (cellml_has_own_units(variable))
            declare_in_own_units(cellml, variable);
    }
    return declared;
}

// A short name never hides what is built in, which the model's own expressions rely on.
static bool may_stand_alone(const char *name)
{
    Builtin builtin;
    return is_free_name(name) && !same_text(name, "pi") && !builtin_find(name, &builtin);
}

// Where connected variables share a short name but not their units, it means the one that the others are made from.
static void add_aliases(Cellml *cellml)
{
    Arena *arena = cellml->arena;
    Model *model = &cellml->result->model;
    Map named = {0};
    for (int own_units = 0; own_units < 2; own_units++) {
        FOR_EACH(next, cellml->variables) {
            const Variable *variable = *next;
            const Variable *source = variable->quantity->source;
            if (!cellml_has_value(cellml, variable->quantity) || cellml_has_own_units(variable) != own_units)
                continue;
            Declaration *declaration = model_find(model, own_units ? variable->name : source->name);
            if (!own_units && variable != source)
                model_add_alias(arena, model, variable->name, declaration);
            const char *key = arena_printf(arena, "%s %s", variable->short_name, source->name);
            if (may_stand_alone(variable->short_name) && !map_get_name(&named, key))
                model_add_alias(arena, model, variable->short_name, declaration);
            map_put_name(arena, &named, key, variable);
        }
    }
}

bool import_cellml(Arena *arena, const Source *source, Import *result, Diagnostics *diagnostics)
{
    Cellml cellml = {.arena = arena, .diagnostics = diagnostics, .result = result, .text = text_new(arena)};
    cellml.document = cellml_read_document(&cellml, source);
    if (!cellml.document || !cellml_assemble(&cellml) || !cellml_settle_equations(&cellml) ||
        !cellml_read_resets(&cellml) || !declare_all(&cellml) ||
        !model_add(arena, &result->model, cellml.statements, diagnostics) || !cellml_add_resets(&cellml))
        return false;
    if (result->model.declarations.count == 0)
        return report_error(diagnostics, (Span){source, 0, 0},
                            "this file gives no variable a value, so it is no model");
    const Source *text = source_from_text(arena, arena_printf(arena, "<made for %s>", source->name), cellml.text.chars);
    if (!parse_model(arena, whole_source(text), &result->model, diagnostics))
        return false;
    add_aliases(&cellml);
    return true;
}
