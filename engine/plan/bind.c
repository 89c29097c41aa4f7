#include "plan/bind.h"

#include "base/suggest.h"

Declaration *find_value(Arena *arena, const Model *model, const Model *parameters, Name name, Diagnostics *diagnostics)
{
    Declaration *found = model_find(model, name.name);
    found = found ? found : model_find(parameters, name.name);
    if (found && is_value(found))
        return found;
    if (found) {
        report_error(diagnostics, name.where, "'%s' is %s, not a value", name.name,
                     with_article(arena, declaration_noun(found->kind)));
        return NULL;
    }
    Suggestion suggestion = {.typed = name.name};
    for (const Model *searched = model; searched; searched = searched == model ? parameters : NULL)
        FOR_EACH(declaration, searched->declarations)
            if (is_value(*declaration) && !enough_mistakes(diagnostics))
                suggestion_offer(&suggestion, (*declaration)->name);
    report_error(diagnostics, name.where, "the model has no '%s'%s", name.name, suggestion_text(arena, &suggestion));
    return NULL;
}

static bool apply_set(Arena *arena, const Experiment *experiment, const NewValue *value, Model *model,
                      Diagnostics *diagnostics)
{
    Declaration *declaration = find_value(arena, model, &experiment->parameters, value->target, diagnostics);
    if (!declaration)
        return false;
    if (!model_find(model, declaration->name))
        return report_error(diagnostics, value->target.where, "'%s' is not in the model; change parameters.%s instead",
                            declaration->name, declaration->name);
    Declaration *original = NEW(arena, Declaration);
    *original = *declaration;
    declaration->replaces = original;
    declaration->value = value->value;
    declaration->where = value->target.where;
    return true;
}

static bool names_run_setting(const char *name)
{
    return same_text(name, "dt") || same_text(name, "duration") || same_text(name, "count") ||
           same_text(name, "trials");
}

static bool apply_sweep(Arena *arena, const Experiment *experiment, size_t axis, Model *model, Diagnostics *diagnostics)
{
    Name target = experiment->sweep.items[axis].target;
    const Declaration *parameter = model_find(&experiment->parameters, target.name);
    bool in_model = model_find(model, target.name) != NULL;
    if (parameter)
        return !in_model ||
               report_error(diagnostics, target.where,
                            "'%s' is both in the model and in 'parameters'; rename the latter", target.name);
    if (!in_model && names_run_setting(target.name))
        return report_error(
            diagnostics, target.where,
            "'%s' is the same for every copy, so it cannot be swept; 'simrun scale' tries several values", target.name);
    if (!in_model && same_text(target.name, "seed"))
        return report_error(diagnostics, target.where, "'seed' cannot be swept; 'trials' repeats with other draws");
    Declaration *declaration = find_value(arena, model, &experiment->parameters, target, diagnostics);
    if (!declaration)
        return false;
    if (declaration->replaces)
        return report_error(diagnostics, declaration->where, "'%s' is both set and swept; leave out one", target.name);
    declaration->swept = true;
    declaration->axis = axis;
    return true;
}

bool bind_model(Arena *arena, const Experiment *experiment, const Population *population, Model *bound,
                Diagnostics *diagnostics)
{
    *bound = model_copy(arena, &population->model);
    bool applied = true;
    FOR_EACH(value, population->set)
        applied &= apply_set(arena, experiment, value, bound, diagnostics);
    for (size_t axis = 0; axis < experiment->sweep.count; axis++)
        applied &= apply_sweep(arena, experiment, axis, bound, diagnostics);
    return applied;
}
