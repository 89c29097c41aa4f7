#include "plan/bind.h"

#include "model/build.h"

static Declaration *find_declared(Arena *arena, const Model *model, const Model *parameters, Name name,
                                  Diagnostics *diagnostics)
{
    Declaration *found = model_find(model, name.name);
    found = found ? found : model_find(parameters, name.name);
    if (found && is_value(found))
        return found;
    const char *ambiguity = model_ambiguity(arena, model, name.name);
    if (found) {
        report_error(diagnostics, name.where, "'%s' is %s, not a value", name.name,
                     with_article(arena, declaration_noun(found->kind)));
    } else if (ambiguity) {
        report_error(diagnostics, name.where, "%s", ambiguity);
    } else if (!enough_mistakes(diagnostics)) {
        Suggestion suggestion = {.typed = name.name};
        model_offer_names(&suggestion, model, false);
        model_offer_names(&suggestion, parameters, false);
        report_error(diagnostics, name.where, "the model has no '%s'%s", name.name,
                     suggestion_text(arena, &suggestion));
    }
    return NULL;
}

Declaration *find_value(Arena *arena, const Model *model, const Model *parameters, Name name, Diagnostics *diagnostics)
{
    Declaration *found = find_declared(arena, model, parameters, name, diagnostics);
    if (!found || same_text(found->name, name.name))
        return found;
    Declaration *as_typed = NEW(arena, Declaration);
    *as_typed = (Declaration){.kind = DECLARE_DEFINITION,
                              .name = name.name,
                              .where = found->where,
                              .unit = found->unit,
                              .value = expr_name(arena, name.where, found->name)};
    return as_typed;
}

// A name in other units passes a new value on to the variable that it is made from.
static Declaration *source_of(const Model *model, Declaration *declaration)
{
    return declaration->same_as ? model_find(model, declaration->same_as) : declaration;
}

static void replace_value(Arena *arena, const Model *model, Declaration *named, const Expr *value, Span where)
{
    if (named->same_as) {
        value = expr_binary(arena, where, OP_SUBTRACT, value, expr_number(arena, where, named->conversion.offset));
        value = expr_binary(arena, where, OP_DIVIDE, value, expr_number(arena, where, named->conversion.scale));
    }
    Declaration *declaration = source_of(model, named);
    Declaration *original = NEW(arena, Declaration);
    *original = *declaration;
    declaration->replaces = original;
    declaration->value = value;
    declaration->where = where;
}

static bool apply_set(Arena *arena, const Experiment *experiment, const NewValue *value, Model *model,
                      Diagnostics *diagnostics)
{
    Declaration *named = find_declared(arena, model, &experiment->parameters, value->target, diagnostics);
    if (!named)
        return false;
    if (!model_find(model, named->name))
        return report_error(diagnostics, value->target.where, "'%s' is not in the model; change parameters.%s instead",
                            named->name, named->name);
    if (source_of(model, named)->replaces)
        return report_error(diagnostics, value->target.where, "'%s' is set twice, under two of its names; use one",
                            source_of(model, named)->name);
    replace_value(arena, model, named, value->value, value->target.where);
    return true;
}

static bool names_run_setting(const char *name)
{
    return same_text(name, "dt") || same_text(name, "duration") || same_text(name, "count") ||
           same_text(name, "trials");
}

// A conversion of units may lie over the leaf.
static bool is_swept(const Expr *value)
{
    while (value->args.items)
        value = value->args.items[0];
    return value->kind == EXPR_LEAF && value->op == OP_SWEPT;
}

static bool apply_sweep(Arena *arena, const Experiment *experiment, const Population *population, size_t axis,
                        Model *model, Diagnostics *diagnostics)
{
    Name target = experiment->sweep.items[axis].target;
    target.name = name_within(population, target.name);
    if (!target.name)
        return true;
    const Declaration *parameter = model_find(&experiment->parameters, experiment->sweep.items[axis].target.name);
    bool in_model = model_find(model, target.name) != NULL;
    // Every synapse has a delay, and `delay = "delay"` gives it the parameter's value.
    bool is_built_in = population->name && !population->is_coupled && same_text(target.name, "delay");
    if (parameter)
        return !in_model || is_built_in ||
               report_error(diagnostics, target.where,
                            "'%s' is both in the model and in 'parameters'; rename the latter", target.name);
    if (!in_model && names_run_setting(target.name))
        return report_error(
            diagnostics, target.where,
            "'%s' is the same for every copy, so it cannot be swept; 'simrun scale' tries several values", target.name);
    if (!in_model && same_text(target.name, "seed"))
        return report_error(diagnostics, target.where, "'seed' cannot be swept; 'trials' repeats with other draws");
    Declaration *named = find_declared(arena, model, &experiment->parameters, target, diagnostics);
    if (!named)
        return false;
    if (source_of(model, named)->replaces && is_swept(source_of(model, named)->value))
        return report_error(diagnostics, target.where, "'%s' is swept twice, under two of its names; use one",
                            source_of(model, named)->name);
    if (source_of(model, named)->replaces && !experiment->sweep.items[axis].changing)
        return report_error(diagnostics, source_of(model, named)->where, "'%s' is both set and swept; leave out one",
                            target.name);
    Expr *swept = expr_new(arena, EXPR_LEAF, target.where);
    swept->op = OP_SWEPT;
    swept->index = axis;
    replace_value(arena, model, named, swept, target.where);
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
        applied &= apply_sweep(arena, experiment, population, axis, bound, diagnostics);
    return applied;
}
