#include "model/model.h"

#include <string.h>

enum { MAX_MEANINGS_SHOWN = 12 };

typedef LIST(Declaration *) Meanings;

static const char *key_of(Arena *arena, const Model *model, const char *name)
{
    return model->ignores_case ? lower_case_copy(arena, name, strlen(name)) : name;
}

static void *find_in(const Model *model, const Map *names, const char *name)
{
    void *found = map_get_name(names, name);
    if (found || !model->ignores_case)
        return found;
    Arena scratch = {0};
    found = map_get_name(names, key_of(&scratch, model, name));
    arena_free(&scratch);
    return found;
}

Declaration *model_find(const Model *model, const char *name)
{
    Declaration *declared = find_in(model, &model->by_name, name);
    const Meanings *meanings = declared ? NULL : find_in(model, &model->by_alias, name);
    return meanings && meanings->count == 1 ? meanings->items[0] : declared;
}

void model_add_alias(Arena *arena, Model *model, const char *name, Declaration *declaration)
{
    Meanings *meanings = find_in(model, &model->by_alias, name);
    if (!meanings) {
        meanings = NEW(arena, Meanings);
        map_put_name(arena, &model->by_alias, key_of(arena, model, name), meanings);
    }
    for (size_t i = 0; i < meanings->count && i < MAX_MEANINGS_SHOWN; i++)
        if (meanings->items[i] == declaration)
            return;
    PUSH(arena, *meanings, declaration);
    PUSH(arena, model->aliases, (Alias){name, declaration});
}

const char *model_ambiguity(Arena *arena, const Model *model, const char *name)
{
    const Meanings *meanings = find_in(model, &model->by_alias, name);
    if (!meanings || model_find(model, name))
        return NULL;
    Text text = text_new(arena);
    text_printf(&text, "'%s' has several meanings in this model; write", name);
    for (size_t i = 0; i < meanings->count && i < MAX_MEANINGS_SHOWN; i++)
        text_printf(&text, "%s '%s'", i == 0 ? "" : i + 1 < meanings->count ? "," : " or", meanings->items[i]->name);
    text_add(&text, meanings->count > MAX_MEANINGS_SHOWN ? " or the like" : "");
    return text.chars;
}

const char *declaration_noun(DeclarationKind kind)
{
    static const char *const nouns[] = {
        [DECLARE_PARAMETER] = "parameter",
        [DECLARE_STATE] = "state",
        [DECLARE_DEFINITION] = "definition",
        [DECLARE_FUNCTION] = "function",
        [DECLARE_DERIVATIVE] = "derivative",
        [DECLARE_NEXT] = "next value",
        [DECLARE_NOISE] = "noise",
        [DECLARE_TABLE] = "table",
        [DECLARE_EVENT] = "event",
        [DECLARE_TIME] = "unit",
        [DECLARE_HANDLER] = "list of actions",
    };
    return nouns[kind];
}

bool is_value(const Declaration *declaration)
{
    return declaration->kind != DECLARE_FUNCTION && declaration->kind != DECLARE_TABLE &&
           declaration->kind != DECLARE_EVENT;
}

void model_offer_names(Suggestion *suggestion, const Model *model, bool functions)
{
    FOR_EACH(declaration, model->declarations)
        if (is_value(*declaration) != functions)
            suggestion_offer(suggestion, (*declaration)->name);
    FOR_EACH(alias, model->aliases)
        if (is_value(alias->declaration) != functions)
            suggestion_offer(suggestion, alias->name);
}

static bool is_equation(const Declaration *statement)
{
    return statement->kind == DECLARE_DERIVATIVE || statement->kind == DECLARE_NEXT;
}

const Declaration *model_first(const Model *model, DeclarationKind kind)
{
    FOR_EACH(declaration, model->declarations)
        if ((*declaration)->kind == kind)
            return *declaration;
    return NULL;
}

Declaration *model_require(Arena *arena, const Model *model, DeclarationKind kind, const char *name, Span where,
                           Diagnostics *diagnostics)
{
    Declaration *found = model_find(model, name);
    if (found && found->kind == kind)
        return found;
    Suggestion suggestion = {.typed = name};
    FOR_EACH(other, model->declarations)
        if ((*other)->kind == kind && !enough_mistakes(diagnostics))
            suggestion_offer(&suggestion, (*other)->name);
    const char *ambiguity = model_ambiguity(arena, model, name);
    if (ambiguity)
        report_error(diagnostics, where, "%s", ambiguity);
    else if (found)
        report_error(diagnostics, where, "'%s' is %s, not %s", name, with_article(arena, declaration_noun(found->kind)),
                     with_article(arena, declaration_noun(kind)));
    else if (kind == DECLARE_EVENT && !model_first(model, kind))
        report_error(diagnostics, where,
                     "the model has no event '%s'; add one, as in equations = \"event %s when ... > ...\"", name, name);
    else
        report_error(diagnostics, where, "the model has no %s '%s'%s", declaration_noun(kind), name,
                     suggestion_text(arena, &suggestion));
    return NULL;
}

static void declare(Arena *arena, Model *model, Declaration statement)
{
    Declaration *place = model_find(model, statement.name);
    if (place) {
        statement.name = place->name;
        statement.position = place->position;
        statement.is_dimensionless = !statement.unit && place->is_dimensionless;
        statement.unit = statement.unit ? statement.unit : place->unit;
        statement.equation = statement.kind == DECLARE_STATE ? place->equation : NULL;
    } else {
        place = NEW(arena, Declaration);
        statement.position = model->declarations.count;
        PUSH(arena, model->declarations, place);
        map_put_name(arena, &model->by_name, statement.name, place);
        map_put_name(arena, &model->by_name, key_of(arena, model, statement.name), place);
    }
    *place = statement;
}

static bool attach_equation(Arena *arena, Model *model, const Declaration *equation, Diagnostics *diagnostics)
{
    const char *name = equation->name;
    Declaration *state = model_find(model, name);
    if (state && state->kind == DECLARE_STATE) {
        state->equation = equation;
        return true;
    }
    if (state)
        return report_error(diagnostics, equation->where, "'%s' is %s, so it has no %s; declare it as 'state %s = ...'",
                            name, with_article(arena, declaration_noun(state->kind)), declaration_noun(equation->kind),
                            name);
    Suggestion suggestion = {.typed = name};
    FOR_EACH(other, model->declarations)
        if ((*other)->kind == DECLARE_STATE && !(*other)->equation)
            suggestion_offer(&suggestion, (*other)->name);
    return report_error(diagnostics, equation->where, "'%s' needs an initial value, as in 'state %s = 0'%s", name, name,
                        suggestion_text(arena, &suggestion));
}

// Reports a statement that repeats another, or whose name does not say what it replaces.
static bool is_refused(Arena *arena, const Model *model, Map *seen, const Declaration *statement,
                       Diagnostics *diagnostics)
{
    bool is_time = statement->kind == DECLARE_TIME;
    const char *ambiguity = is_time ? NULL : model_ambiguity(arena, model, statement->name);
    if (ambiguity)
        return !report_error(diagnostics, statement->where, "%s", ambiguity);
    const Declaration *replaced = is_time ? NULL : model_find(model, statement->name);
    if (replaced && replaced->same_as)
        return !report_error(diagnostics, statement->where, "'%s' is '%s' in other units; write the statement for that",
                             statement->name, replaced->same_as);
    const char *name = replaced ? replaced->name : statement->name;
    const Declaration *earlier = map_get_name(seen, name);
    if (earlier && starts_with(name, "on "))
        report_error(diagnostics, statement->where,
                     "there is already an '%s', on line %zu; join their actions with commas", name,
                     span_line(earlier->where));
    else if (earlier)
        report_error(diagnostics, statement->where, "'%s' already has a %s, on line %zu", statement->name,
                     is_equation(earlier) || is_time ? declaration_noun(earlier->kind) : "value",
                     span_line(earlier->where));
    else
        map_put_name(arena, seen, name, statement);
    return earlier != NULL;
}

bool model_add(Arena *arena, Model *model, Statements statements, Diagnostics *diagnostics)
{
    size_t mistakes = diagnostics->mistakes;
    Map values = {0};
    Map equations = {0};
    Map time = {0};
    FOR_EACH(statement, statements) {
        if (enough_mistakes(diagnostics) || is_equation(statement) ||
            is_refused(arena, model, statement->kind == DECLARE_TIME ? &time : &values, statement, diagnostics))
            continue;
        if (statement->kind == DECLARE_TIME)
            model->time_unit = statement->unit;
        else if (statement->kind == DECLARE_HANDLER)
            model->handlers[statement->position] = statement;
        else
            declare(arena, model, *statement);
    }
    FOR_EACH(statement, statements)
        if (!enough_mistakes(diagnostics) && is_equation(statement) &&
            !is_refused(arena, model, &equations, statement, diagnostics))
            attach_equation(arena, model, statement, diagnostics);
    return diagnostics->mistakes == mistakes;
}

Model model_copy(Arena *arena, const Model *model)
{
    Model copy = {.handlers = {model->handlers[PRE], model->handlers[POST]},
                  .time_unit = model->time_unit,
                  .ignores_case = model->ignores_case};
    FOR_EACH(declaration, model->declarations)
        declare(arena, &copy, **declaration);
    FOR_EACH(alias, model->aliases)
        model_add_alias(arena, &copy, alias->name, model_find(&copy, alias->declaration->name));
    return copy;
}
