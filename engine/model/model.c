#include "model/model.h"

#include "base/suggest.h"

Declaration *model_find(const Model *model, const char *name)
{
    return map_get_name(&model->by_name, name);
}

const char *declaration_noun(DeclarationKind kind)
{
    static const char *const nouns[] = {
        [DECLARE_PARAMETER] = "parameter", [DECLARE_STATE] = "state",           [DECLARE_DEFINITION] = "definition",
        [DECLARE_FUNCTION] = "function",   [DECLARE_DERIVATIVE] = "derivative", [DECLARE_TIME] = "unit",
    };
    return nouns[kind];
}

static void declare(Arena *arena, Model *model, Declaration statement)
{
    Declaration *place = model_find(model, statement.name);
    if (place) {
        statement.position = place->position;
        statement.unit = statement.unit ? statement.unit : place->unit;
        statement.derivative = statement.kind == DECLARE_STATE ? place->derivative : NULL;
    } else {
        place = NEW(arena, Declaration);
        statement.position = model->declarations.count;
        PUSH(arena, model->declarations, place);
        map_put_name(arena, &model->by_name, statement.name, place);
    }
    *place = statement;
}

static bool attach_derivative(Arena *arena, Model *model, const Declaration *derivative, Diagnostics *diagnostics)
{
    const char *name = derivative->name;
    Declaration *state = model_find(model, name);
    if (state && state->kind == DECLARE_STATE) {
        state->derivative = derivative;
        return true;
    }
    if (state)
        return report_error(diagnostics, derivative->where,
                            "'%s' is a %s, so it has no derivative; declare it as 'state %s = ...'", name,
                            declaration_noun(state->kind), name);
    Suggestion suggestion = {.typed = name};
    FOR_EACH(other, model->declarations)
        if ((*other)->kind == DECLARE_STATE && !(*other)->derivative)
            suggestion_offer(&suggestion, (*other)->name);
    return report_error(diagnostics, derivative->where, "'%s' needs an initial value, as in 'state %s = 0'%s", name,
                        name, suggestion_text(arena, &suggestion));
}

static bool repeats(Arena *arena, Map *seen, const Declaration *statement, Diagnostics *diagnostics)
{
    const Declaration *earlier = map_get_name(seen, statement->name);
    if (earlier)
        report_error(diagnostics, statement->where, "'%s' already has a %s, on line %zu", statement->name,
                     earlier->kind == DECLARE_DERIVATIVE || earlier->kind == DECLARE_TIME
                         ? declaration_noun(earlier->kind)
                         : "value",
                     span_line(earlier->where));
    else
        map_put_name(arena, seen, statement->name, statement);
    return earlier != NULL;
}

bool model_add(Arena *arena, Model *model, Statements statements, Diagnostics *diagnostics)
{
    size_t mistakes = diagnostics->mistakes;
    Map values = {0};
    Map derivatives = {0};
    Map time = {0};
    FOR_EACH(statement, statements) {
        if (enough_mistakes(diagnostics) || statement->kind == DECLARE_DERIVATIVE ||
            repeats(arena, statement->kind == DECLARE_TIME ? &time : &values, statement, diagnostics))
            continue;
        if (statement->kind == DECLARE_TIME)
            model->time_unit = statement->unit;
        else
            declare(arena, model, *statement);
    }
    FOR_EACH(statement, statements)
        if (!enough_mistakes(diagnostics) && statement->kind == DECLARE_DERIVATIVE &&
            !repeats(arena, &derivatives, statement, diagnostics))
            attach_derivative(arena, model, statement, diagnostics);
    return diagnostics->mistakes == mistakes;
}

Model model_copy(Arena *arena, const Model *model)
{
    Model copy = {.time_unit = model->time_unit};
    FOR_EACH(declaration, model->declarations)
        declare(arena, &copy, **declaration);
    return copy;
}
