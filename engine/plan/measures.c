// Finds the calls such as max(V) in each measure. The device tallies those, and the host does the arithmetic round
// them.
#include "base/suggest.h"
#include "graph/tune.h"
#include "model/builtins.h"
#include "plan/tallies.h"

// While a measure is resolved, its calls stand as readings with numbers that no real one has.
enum { FIRST_CALL = 1 << 30 };

typedef struct {
    Planner *planner;
    const Declaration *owner;
    Measure *measure;
    Rewriter *finishing; // from those to their results
    size_t *calls;
} Search;

static const TallyKind *kind_of(const Search *search, const Expr *expr)
{
    const Declaration *own = expr->kind == EXPR_CALL ? model_find(&search->planner->model, expr->name) : NULL;
    if (expr->kind != EXPR_CALL || (own && (own->kind == DECLARE_FUNCTION || own->kind == DECLARE_TABLE)))
        return NULL;
    bool is_plain_function = expr->args.count > 1 && (same_text(expr->name, "min") || same_text(expr->name, "max"));
    for (const TallyKind *kind = tally_kinds; kind->name && !is_plain_function; kind++)
        if (same_text(kind->name, expr->name))
            return kind;
    return NULL;
}

static const Node *part_of(const Search *search, const Expr *expr)
{
    const Node *node = resolve_part(search->planner->resolver, search->owner, expr);
    return node ? lowered(search->planner, node) : NULL;
}

static const Node *firing_of(const Search *search, const TallyKind *kind, const Expr *expr)
{
    Planner *planner = search->planner;
    if (expr->kind != EXPR_NAME) {
        report_error(planner->diagnostics, expr->where,
                     "'%s' takes an event's name; declare one, as in 'event spike when V > 0'", kind->name);
        return NULL;
    }
    const Declaration *named =
        model_require(planner->arena, &planner->model, DECLARE_EVENT, expr->name, expr->where, planner->diagnostics);
    FOR_EACH(event, planner->events)
        if (event->declaration == named)
            return event->fired;
    return NULL;
}

static const Node *value_of(const Search *search, const TallyKind *kind, const Expr *expr)
{
    Planner *planner = search->planner;
    Graph *graph = planner->graph;
    const Node *value = part_of(search, expr);
    if (!value)
        return NULL;
    if (kind->subject == OF_VALUE && kind->seeks == SEEKS_NOTHING)
        return at_present(planner, value);
    PUSH(planner->arena, planner->watched, value);
    value = at_present(planner, value);
    if (kind->subject == OF_CONDITION)
        return graph_truth(graph, value);
    value = tune(graph, (NodeList){.items = &value, .count = 1}, planner->experiment->precision).items[0];
    if (kind->seeks == SEEKS_AREA)
        PUSH(planner->arena, planner->curves, value);
    else
        PUSH(planner->arena, planner->peaks, graph_scale(graph, kind->seeks == SEEKS_HIGHEST ? 1 : -1, value));
    return value;
}

// Fixed steps are told whether the transient is over, by a weight that is 0 until then.
static const Node *past_transient(Planner *planner)
{
    Graph *graph = planner->graph;
    const Experiment *experiment = planner->experiment;
    if (experiment->transient == 0)
        return graph_constant(graph, 1);
    if (!controls_error(experiment))
        return graph_truth(graph, graph_leaf(graph, OP_GIVEN, 0));
    const Node *past =
        APPLY(graph, OP_LESS_EQUAL, graph_constant(graph, experiment->transient), graph_leaf(graph, OP_TIME, 0));
    PUSH(planner->arena, planner->watched, past);
    return at_present(planner, past);
}

static const Node *window_of(const Search *search, const Expr *expr)
{
    Planner *planner = search->planner;
    const Experiment *experiment = planner->experiment;
    const Node *window = expr ? part_of(search, expr) : graph_constant(planner->graph, 1);
    if (!window)
        return NULL;
    window = graph_truth(planner->graph, window);
    if (expr && never_holds(planner, window, experiment->transient)) {
        report_error(planner->diagnostics, expr->where, "this window is empty: it never holds from t = %g to %g",
                     experiment->transient, experiment->duration);
        return NULL;
    }
    PUSH(planner->arena, planner->watched, window);
    return APPLY(planner->graph, OP_AND, past_transient(planner), at_present(planner, window));
}

static const Expr *standing_for(const Search *search, const Expr *expr, const Node *result)
{
    Expr *leaf = NEW(search->planner->arena, Expr);
    *leaf = (Expr){.kind = EXPR_LEAF, .where = expr->where, .op = OP_READING, .index = FIRST_CALL + (*search->calls)++};
    rewrite_as(search->finishing, graph_leaf(search->planner->graph, OP_READING, leaf->index), result);
    return leaf;
}

static const Expr *plan_call(const Search *search, const TallyKind *kind, const Expr *call)
{
    Planner *planner = search->planner;
    if (call->args.count != 1) {
        report_error(planner->diagnostics, call->where, "'%s' takes one argument", kind->name);
        return NULL;
    }
    const Expr *argument = call->args.items[0];
    Tally tally = {.planner = planner,
                   .name = search->owner->name,
                   .value = (kind->subject == OF_EVENT ? firing_of : value_of)(search, kind, argument),
                   .window = window_of(search, call->window),
                   .has_window = call->window != NULL,
                   .stage = kind->subject == OF_EVENT ? STAGE_REACT : STAGE_MEASURE};
    if (!tally.value || !tally.window)
        return NULL;
    if (!kind->keeps_unit)
        search->measure->precision = PRECISION_DOUBLE;
    if (call == search->owner->value) {
        const Declaration *named = argument->kind == EXPR_NAME ? model_find(&planner->model, argument->name) : NULL;
        search->measure->is_time = kind->is_time;
        search->measure->unit = kind->keeps_unit ? (named ? named->unit : NULL)
                                : kind->is_time  ? planner->model.time_unit
                                                 : NULL;
    }
    return standing_for(search, call, kind->plan(&tally));
}

// A run of its own finds these, and the host hands them to the measure.
static const Expr *plan_peak_frequency(const Search *search, const Expr *call)
{
    Planner *planner = search->planner;
    if (call->args.count != 1 || call->window) {
        report_error(planner->diagnostics, call->where,
                     "'peak_frequency' takes one argument and no window; 'transient' sets its start");
        return NULL;
    }
    if (!part_of(search, call->args.items[0]))
        return NULL;
    NewValues *signals = &planner->plan->peak_signals;
    PUSH(planner->arena, *signals, (NewValue){{search->owner->name, call->where}, call->args.items[0]});
    if (call == search->owner->value && planner->model.time_unit)
        search->measure->unit = arena_printf(planner->arena, "1/%s", planner->model.time_unit);
    return standing_for(search, call, graph_leaf(planner->graph, OP_PEAK_FREQUENCY, signals->count - 1));
}

static bool check_known(const Search *search, const Expr *call)
{
    Planner *planner = search->planner;
    Builtin builtin;
    if (model_find(&planner->model, call->name) || builtin_find(call->name, &builtin))
        return true;
    Suggestion suggestion = {.typed = call->name};
    for (const TallyKind *kind = tally_kinds; kind->name; kind++)
        suggestion_offer(&suggestion, kind->name);
    suggestion_offer(&suggestion, "peak_frequency");
    builtins_offer(&suggestion);
    return report_error(planner->diagnostics, call->where, "unknown measure '%s'%s", call->name,
                        suggestion_text(planner->arena, &suggestion));
}

// NULL once the mistake is reported.
static const Expr *without_calls(const Search *search, const Expr *expr)
{
    Planner *planner = search->planner;
    const TallyKind *kind = kind_of(search, expr);
    if (kind)
        return plan_call(search, kind, expr);
    if (expr->kind == EXPR_CALL && same_text(expr->name, "peak_frequency"))
        return plan_peak_frequency(search, expr);
    if (expr->kind == EXPR_CALL && !check_known(search, expr))
        return NULL;
    if (expr->kind == EXPR_NAME && !model_find(&planner->model, expr->name) &&
        !model_find(&planner->experiment->parameters, expr->name))
        FOR_EACH(earlier, planner->plan->measures)
            if (same_text(earlier->name, expr->name)) {
                search->measure->precision =
                    earlier->precision == PRECISION_DOUBLE ? PRECISION_DOUBLE : search->measure->precision;
                return standing_for(search, expr, earlier->value);
            }
    Expr *copy = NEW(planner->arena, Expr);
    *copy = *expr;
    copy->args = (ExprList){0};
    FOR_EACH(argument, expr->args) {
        const Expr *searched = without_calls(search, *argument);
        if (!searched)
            return NULL;
        PUSH(planner->arena, copy->args, searched);
    }
    return copy;
}

static bool check_name(const Planner *planner, Name name)
{
    bool taken = same_text(name.name, "element") || same_text(name.name, "trial") || same_text(name.name, "failed_at");
    FOR_EACH(axis, planner->experiment->sweep)
        taken |= same_text(axis->target.name, name.name);
    return !taken || report_error(planner->diagnostics, name.where,
                                  "the table of measures has its own column '%s'; choose another name", name.name);
}

static bool plan_measure(Search search, const NewValue *written)
{
    Planner *planner = search.planner;
    Declaration *owner = NEW(planner->arena, Declaration);
    *owner = (Declaration){.kind = DECLARE_DEFINITION,
                           .name = written->target.name,
                           .where = written->target.where,
                           .value = written->value};
    Measure measure = {.name = owner->name, .precision = planner->experiment->precision};
    search.owner = owner;
    search.measure = &measure;
    const Expr *expr = check_name(planner, written->target) ? without_calls(&search, written->value) : NULL;
    const Node *value = expr ? resolve_part(planner->resolver, owner, expr) : NULL;
    if (!value)
        return false;
    if (!node_is_fixed(value))
        return report_error(planner->diagnostics, written->value->where,
                            "a measure is one number, but this changes in time; wrap what changes in final(), mean(), "
                            "max() or the like");
    measure.value = rewrite(search.finishing, value);
    PUSH(planner->arena, planner->plan->measures, measure);
    return true;
}

bool plan_measures(Planner *planner)
{
    Rewriter finishing = {.graph = planner->graph};
    size_t calls = 0;
    bool planned = true;
    FOR_EACH(written, planner->plan->population->measures)
        planned &= plan_measure((Search){.planner = planner, .finishing = &finishing, .calls = &calls}, written);
    return planned;
}
