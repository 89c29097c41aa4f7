// Resolves a projection: its wiring, its synapses' states and actions, and so how its spikes must be delivered.
#include "plan/synapses.h"

#include "graph/calculus.h"
#include "model/build.h"
#include "plan/bind.h"

#include <math.h>
#include <string.h>

static const char *const prefixes[ENDS] = {"pre.", "post."};

const char *name_in_target(const Expr *target)
{
    return starts_with(target->name, prefixes[POST]) ? target->name + strlen(prefixes[POST]) : NULL;
}

// In `on_spike` and `sum`, a plain name is the target's unless the synapse has it.
static const Expr *qualified(Synapses *synapses, const Expr *expr, bool is_assigned)
{
    Arena *arena = synapses->network->arena;
    Expr *copy = NEW(arena, Expr);
    *copy = *expr;
    copy->args = (ExprList){0};
    FOR_EACH(argument, expr->args)
        PUSH(arena, copy->args, qualified(synapses, *argument, false));
    if (expr->kind != EXPR_NAME || model_find(&synapses->model, expr->name) || starts_with(expr->name, prefixes[PRE]) ||
        name_in_target(expr))
        return copy;
    FOR_EACH(member, synapses->projection->ends[POST].populations)
        is_assigned |= model_find(&synapses->network->members[*member].model, expr->name) != NULL;
    copy->name = is_assigned ? arena_printf(arena, "%s%s", prefixes[POST], expr->name) : expr->name;
    return copy;
}

static const Node *cells_value(Planner *member, const char *name, Span where)
{
    static const char *const of_self[] = {"index", "count", "x", "y", "z"};
    for (size_t i = 0; i < COUNT_OF(of_self); i++)
        if (same_text(name, of_self[i]) && !model_find(&member->model, name))
            name = arena_printf(member->arena, "self.%s", name);
    if (!starts_with(name, "self.") &&
        !find_value(member->arena, &member->model, &(Model){0}, (Name){name, where}, member->diagnostics))
        return NULL;
    return expression_value(member, (Name){name, where}, expr_name(member->arena, where, name));
}

// Declares pre.V or post.V: as a number if it is the same for every cell, and otherwise as a leaf.
static bool borrow(Synapses *synapses, const Expr *expr, End end)
{
    NetworkPlanner *network = synapses->network;
    const char *name = expr->name + strlen(prefixes[end]);
    if (!map_get_name(&network->borrowed, name)) {
        PUSH(network->arena, network->plan->borrowed,
             (Borrowed){name, NEW_ARRAY(network->arena, const Node *, network->experiment->populations.count)});
        size_t *place = NEW(network->arena, size_t);
        *place = network->plan->borrowed.count - 1;
        map_put_name(network->arena, &network->borrowed, name, place);
    }
    Expr *value = expr_new(network->arena, EXPR_LEAF, expr->where);
    value->index = *(const size_t *)map_get_name(&network->borrowed, name);
    const Node **nodes = network->plan->borrowed.items[value->index].by_population;
    const CellSet *cells = &synapses->projection->ends[end];
    bool is_fixed = true;
    bool is_constant = true;
    FOR_EACH(member, cells->populations) {
        nodes[*member] = nodes[*member] ? nodes[*member] : cells_value(&network->members[*member], name, expr->where);
        if (!nodes[*member])
            return false;
        is_fixed &= node_is_fixed(nodes[*member]);
        is_constant &= !nodes[*member]->varies && nodes[*member] == nodes[cells->populations.items[0]];
    }
    value->op = (is_fixed ? OP_PRE_FIXED : OP_PRE) + end;
    value->kind = is_constant ? EXPR_NUMBER : EXPR_LEAF;
    value->number = nodes[cells->populations.items[0]]->value;
    Statements statements = {0};
    PUSH(network->arena, statements,
         (Declaration){.kind = DECLARE_DEFINITION, .name = expr->name, .where = expr->where, .value = value});
    return model_add(network->arena, &synapses->model, statements, network->diagnostics);
}

static bool borrow_all(Synapses *synapses, const Expr *expr)
{
    if (!expr)
        return true;
    bool found = true;
    FOR_EACH(argument, expr->args)
        found = found && borrow_all(synapses, *argument);
    if (!found || expr->kind != EXPR_NAME || model_find(&synapses->model, expr->name))
        return found;
    if (starts_with(expr->name, "self."))
        return report_error(synapses->network->diagnostics, expr->where,
                            "a synapse has two cells; write pre.%s or post.%s", expr->name + strlen("self."),
                            expr->name + strlen("self."));
    for (End end = PRE; end < ENDS; end++)
        if (starts_with(expr->name, prefixes[end]))
            return borrow(synapses, expr, end);
    return true;
}

static void declare(Synapses *synapses, const char *name, const Expr *value)
{
    Arena *arena = synapses->network->arena;
    Declaration *earlier = model_find(&synapses->model, name);
    if (!earlier) {
        Statements statements = {0};
        PUSH(arena, statements,
             (Declaration){.kind = DECLARE_PARAMETER, .name = name, .where = value->where, .value = value});
        model_add(arena, &synapses->model, statements, synapses->network->diagnostics);
        return;
    }
    Declaration *original = NEW(arena, Declaration);
    *original = *earlier;
    *earlier = (Declaration){.kind = earlier->kind,
                             .name = name,
                             .where = value->where,
                             .unit = earlier->unit,
                             .value = value,
                             .equation = earlier->equation,
                             .replaces = original,
                             .position = earlier->position};
}

static bool assigns(const Declaration *owner, const char *name)
{
    for (size_t i = 0; owner && i < owner->actions.count; i++)
        if (same_text(owner->actions.items[i].target->name, name))
            return true;
    return false;
}

// The synapse's own model, with the projection's columns, weight and delay.
static bool make_model(Synapses *synapses)
{
    NetworkPlanner *network = synapses->network;
    const Projection *projection = synapses->projection;
    Model *model = &synapses->model;
    if (!bind_model(network->arena, network->experiment, &projection->synapse, model, network->diagnostics))
        return false;
    Declaration *weight = model_find(model, "weight");
    bool changes = weight->equation || assigns(&projection->on_spike, "weight") ||
                   assigns(model->handlers[PRE], "weight") || assigns(model->handlers[POST], "weight");
    weight->kind = weight->kind == DECLARE_DEFINITION ? weight->kind : changes ? DECLARE_STATE : DECLARE_PARAMETER;
    for (size_t i = 0; i < projection->edges.columns.count; i++) {
        Expr *column = expr_new(network->arena, EXPR_LEAF, projection->rule_at);
        column->op = OP_LISTED;
        column->index = i;
        if (!projection->edges.columns.items[i].is_saved)
            declare(synapses, projection->edges.columns.items[i].name, column);
    }
    FOR_EACH(axis, network->experiment->sweep) {
        const char *name = name_within(&projection->synapse, axis->target.name);
        bool is_given = name && ((same_text(name, "weight") && projection->weight) ||
                                 (same_text(name, "delay") && projection->delay));
        FOR_EACH(column, projection->edges.columns)
            is_given |= name && !column->is_saved && same_text(name, column->name);
        if (is_given && !model_find(&network->experiment->parameters, axis->target.name))
            return report_error(network->diagnostics, axis->target.where,
                                "'%s' has a %s of its own; sweep one of 'parameters', and use that in its %s",
                                projection->synapse.name, name, name);
    }
    if (projection->weight)
        declare(synapses, "weight", projection->weight);
    if (projection->delay)
        declare(synapses, "delay", projection->delay);
    return true;
}

unsigned mentioned_by(Synapses *synapses, const Node *node)
{
    static const unsigned of_leaves[OP_COUNT] = {[OP_LISTED] = OF_SYNAPSE,
                                                 [OP_UNIFORM] = OF_SYNAPSE,
                                                 [OP_NORMAL] = OF_SYNAPSE,
                                                 [OP_NORMAL_BETWEEN] = OF_SYNAPSE,
                                                 [OP_POISSON] = OF_SYNAPSE,
                                                 [OP_PRE_FIXED] = OF_PRE_FIXED,
                                                 [OP_POST_FIXED] = OF_POST_FIXED,
                                                 [OP_PRE] = OF_PRE,
                                                 [OP_POST] = OF_POST,
                                                 [OP_GIVEN] = OF_EVENT,
                                                 [OP_RESULT] = OF_EVENT,
                                                 [OP_SUMMED] = OF_SUM};
    unsigned *known = map_get(&synapses->mentioned, node);
    if (!known) {
        known = NEW(synapses->network->arena, unsigned);
        *known = of_leaves[node->op];
        for (int i = 0; i < node_arity(node); i++)
            *known |= mentioned_by(synapses, node->args[i]);
        map_put(synapses->network->arena, &synapses->mentioned, node, known);
    }
    return *known;
}

static const Node *shown_leaf(NetworkPlanner *network, const Node *node)
{
    const Node *leaf = map_get(&network->shown, node);
    if (!leaf) {
        leaf = graph_leaf(network->graph, OP_GIVEN, GIVEN_SHOWN + network->plan->shown.count);
        PUSH(network->arena, network->plan->shown, node);
        map_put(network->arena, &network->shown, node, leaf);
    }
    return leaf;
}

// A swept factor stays out of the slots, so that the sweep's points can share them. What a source shows is
// computed a step ahead, so a factor that a program changes stays out of that.
const Node *hoisted(Synapses *synapses, const Node *node)
{
    NetworkPlanner *network = synapses->network;
    const Node *result = map_get(&synapses->hoisted, node);
    if (result)
        return result;
    unsigned mentioned = mentioned_by(synapses, node);
    if ((mentioned & OF_PRE) && !(mentioned & ~(OF_PRE | OF_PRE_FIXED)) && !may_be_changed(network->experiment, node)) {
        result = shown_leaf(network, node);
    } else if (node_is_fixed(node) && (mentioned & (OF_SYNAPSE | OF_PRE_FIXED)) &&
               (!(node->varies & VARIES_COPY) || op_has(node->op, TRAIT_INPUT))) {
        result = graph_leaf(network->graph, OP_RESULT, synapses->plan->slots.count);
        PUSH(network->arena, synapses->plan->slots, node);
    } else {
        const Node *args[MAX_ARGS] = {0};
        for (int i = 0; i < node_arity(node); i++)
            args[i] = hoisted(synapses, node->args[i]);
        result = graph_rebuild(network->graph, node, args);
    }
    map_put(network->arena, &synapses->hoisted, node, result);
    return result;
}

static const Node *as_own(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS])
{
    Synapses *synapses = rewriter->context;
    size_t *draws = &synapses->plan->draws[node->op == OP_STEP_NORMAL];
    bool is_drawn = node->op == OP_STEP_UNIFORM || node->op == OP_STEP_NORMAL;
    if (is_drawn && *draws < SYNAPSE_DRAWS)
        return graph_leaf(rewriter->graph, OP_GIVEN,
                          (node->op == OP_STEP_NORMAL ? GIVEN_NORMAL : GIVEN_UNIFORM) + (*draws)++);
    if (is_drawn || node->op == OP_STEP_POISSON || node->op == OP_STEP_NORMAL_BETWEEN || node->op == OP_DELAY)
        report_error(synapses->network->diagnostics, synapses->projection->synapse.where,
                     node->op == OP_DELAY
                         ? "a synapse cannot call delay(); the projection's 'delay' shifts the pre. values"
                         : "at its events a synapse may call uniform() and an unbounded normal() four times each, and "
                           "no other draw");
    return graph_rebuild(rewriter->graph, node, args);
}

// A draw is one for each synapse where the owner is a parameter, and otherwise one for each event.
static const Node *value_of(Synapses *synapses, DeclarationKind kind, const char *what, const Expr *expr)
{
    Declaration *owner = NEW(synapses->network->arena, Declaration);
    *owner = (Declaration){.kind = kind, .name = what, .where = expr->where, .replaces = owner};
    const Node *node = borrow_all(synapses, expr) ? resolve_part(synapses->resolver, owner, expr) : NULL;
    return node ? rewrite(&synapses->own, node) : NULL;
}

static const Node *if_fixed(Synapses *synapses, const char *what, Span where, const Node *node)
{
    if (!node || node_is_fixed(node))
        return node;
    report_error(synapses->network->diagnostics, where,
                 "'%s' is fixed for each synapse, so it cannot depend on time or states", what);
    return NULL;
}

// 1 where there is no expression.
static const Node *fixed_value(Synapses *synapses, const char *what, const Expr *expr)
{
    return expr ? if_fixed(synapses, what, expr->where, value_of(synapses, DECLARE_PARAMETER, what, expr))
                : graph_constant(synapses->network->graph, 1);
}

// Linear states that do not feed each other have a closed form, so they need to move only at events.
static void choose_updates(Synapses *synapses)
{
    Graph *graph = synapses->network->graph;
    ProjectionPlan *plan = synapses->plan;
    const Node *elapsed =
        graph_scale(graph, synapses->network->experiment->dt, graph_leaf(graph, OP_GIVEN, GIVEN_AMOUNT));
    FOR_EACH(state, synapses->states) {
        Line line = {0};
        if (!state->declaration->equation)
            continue;
        if (plan->sums || follows_map(state->declaration) || !line_in(graph, state->equation, state->leaf, &line) ||
            !node_is_fixed(line.slope) || !node_is_fixed(line.offset)) {
            plan->drifts = true;
            continue;
        }
        const Node *exponent = graph_multiply(graph, line.slope, elapsed);
        state->now = graph_add(
            graph, graph_multiply(graph, state->leaf, APPLY(graph, OP_EXP, exponent)),
            graph_multiply(graph, graph_multiply(graph, line.offset, elapsed), APPLY(graph, OP_EXPREL, exponent)));
        plan->keeps_time = true;
    }
    plan->keeps_time &= !plan->drifts;
    FOR_EACH(state, synapses->states)
        state->now = plan->drifts ? state->leaf : state->now;
}

static bool plan_own_states(Synapses *synapses)
{
    NetworkPlanner *network = synapses->network;
    synapses->own = (Rewriter){.graph = network->graph, .rule = as_own, .context = synapses};
    FOR_EACH(next, synapses->model.declarations) {
        if ((*next)->kind != DECLARE_STATE)
            continue;
        const Node *leaf = graph_leaf(network->graph, OP_RESULT, synapses->states.count);
        const Node *initial = resolve_initial_value(synapses->resolver, *next);
        if (!node_is_fixed(initial))
            return report_error(network->diagnostics, (*next)->where,
                                "the initial value of '%s' cannot depend on a cell's states", (*next)->name);
        rewrite_as(&synapses->own, resolve_value(synapses->resolver, *next), leaf);
        PUSH(network->arena, synapses->states, (SynapseState){*next, leaf, NULL, leaf});
        PUSH(network->arena, synapses->plan->slots, initial);
    }
    synapses->plan->states = synapses->states.count;
    FOR_EACH(state, synapses->states)
        state->equation = rewrite(&synapses->own, resolve_equation(synapses->resolver, state->declaration));
    choose_updates(synapses);
    return true;
}

static bool add_actions(Synapses *synapses, const Declaration *owner, bool of_target, SynapseActions *actions)
{
    NetworkPlanner *network = synapses->network;
    for (size_t i = 0; owner && i < owner->actions.count; i++) {
        Action written = owner->actions.items[i];
        const Expr *value = of_target ? qualified(synapses, written.value, false) : written.value;
        SynapseAction action = {of_target ? qualified(synapses, written.target, true) : written.target};
        const char *name = action.target->name;
        if (starts_with(name, prefixes[PRE]))
            return report_error(network->diagnostics, action.target->where,
                                "a synapse may change itself and its target, but not its source");
        if (!name_in_target(action.target) && !model_require(network->arena, &synapses->model, DECLARE_STATE, name,
                                                             action.target->where, network->diagnostics))
            return false;
        const char *what = arena_printf(network->arena, "%s %zu", owner->name, i);
        bool adds = value->kind == EXPR_OPERATION && (value->op == OP_ADD || value->op == OP_SUBTRACT) &&
                    value->args.items && value->args.items[0]->kind == EXPR_NAME &&
                    same_text(value->args.items[0]->name, name);
        if (adds) {
            const Node *addend = value_of(synapses, DECLARE_EVENT, what, value->args.items[1]);
            action.added = addend ? graph_scale(network->graph, value->op == OP_ADD ? 1 : -1, addend) : NULL;
        } else {
            action.value = value_of(synapses, DECLARE_EVENT, what, value);
        }
        if (!action.value && !action.added)
            return false;
        PUSH(network->arena, *actions, action);
    }
    return true;
}

static Delivery choose_delivery(Synapses *synapses)
{
    SynapseActions actions = synapses->handlers[PRE];
    unsigned mentioned = 0;
    bool only_adds = true;
    FOR_EACH(action, actions) {
        mentioned |= name_in_target(action->target)
                         ? mentioned_by(synapses, action->added ? action->added : action->value)
                         : OF_EVENT;
        only_adds &= action->added != NULL;
    }
    if (!actions.items)
        return DELIVER_NOTHING;
    if (!(mentioned & ~(OF_POST | OF_POST_FIXED)))
        return only_adds && !(mentioned & OF_POST) ? DELIVER_COUNTED : DELIVER_REPEATED;
    if (mentioned & OF_EVENT || actions.count > 1 || !only_adds || !node_is_fixed(actions.items[0].added))
        return DELIVER_ORDERED;
    synapses->plan->amount = actions.items[0].added;
    return DELIVER_SUMMED;
}

static bool plan_wiring(Synapses *synapses)
{
    NetworkPlanner *network = synapses->network;
    const Projection *projection = synapses->projection;
    ProjectionPlan *plan = synapses->plan;
    const Declaration *delay = model_find(&synapses->model, "delay");
    const Node *chance = fixed_value(synapses, "probability", projection->probability);
    const Node *allowed = fixed_value(synapses, "where", projection->condition);
    plan->delay = if_fixed(synapses, "delay", delay->where, resolve_value(synapses->resolver, delay));
    if (!chance || !allowed || !plan->delay)
        return false;
    if (!chance->varies && !(chance->value >= 0 && chance->value <= 1))
        return report_error(network->diagnostics, projection->rule_at, "a probability is from 0 to 1, and this is %g",
                            chance->value);
    if (!plan->delay->varies && !(plan->delay->value >= 0))
        return report_error(network->diagnostics, delay->where, "a delay cannot be negative");
    const Declaration *weight = model_find(&synapses->model, "weight");
    const Node *strength = resolve_value(synapses->resolver, weight);
    if (strength && !strength->varies && !isfinite(strength->value))
        return report_error(network->diagnostics, weight->where, "this weight is not finite");
    plan->chance = graph_if(network->graph, allowed, chance, graph_constant(network->graph, 0));
    double targets = (double)projection->ends[POST].count;
    EdgeRange listed = edges_of_copy(network->experiment, &projection->edges, 0);
    plan->expected = projection->rule == WIRE_TOTAL      ? (double)projection->amount
                     : projection->rule == WIRE_INDEGREE ? (double)projection->amount * targets
                     : projection->rule == WIRE_LISTED   ? (double)(listed.end - listed.first)
                     : plan->chance->varies              ? 0
                                            : plan->chance->value * targets * (double)projection->ends[PRE].count;
    return true;
}

static bool plan_trace(Synapses *synapses, const Expr *expr, SynapseTrace *trace)
{
    NetworkPlanner *network = synapses->network;
    const Node *value = value_of(synapses, DECLARE_DEFINITION, trace->name.name, expr);
    const Declaration *named = expr->kind == EXPR_NAME ? model_find(&synapses->model, expr->name) : NULL;
    if (!value)
        return false;
    if (mentioned_by(synapses, value) & (OF_PRE | OF_POST))
        return report_error(network->diagnostics, expr->where,
                            "a synapse's trace cannot use its cells' states; record those in their populations");
    Rewriter catching_up = {.graph = network->graph};
    FOR_EACH(state, synapses->states)
        rewrite_as(&catching_up, state->leaf, state->now);
    trace->value = rewrite(&catching_up, value);
    trace->unit = named ? named->unit : NULL;
    return true;
}

// What an earlier run trained is saved again, though it may no longer change.
static bool plan_kept(Synapses *synapses)
{
    Arena *arena = synapses->network->arena;
    for (size_t i = 0; i < synapses->model.declarations.count; i++) {
        const Declaration *declaration = synapses->model.declarations.items[i];
        bool is_kept = declaration->kind == DECLARE_STATE;
        FOR_EACH(column, synapses->projection->edges.columns)
            is_kept |= column->is_saved && same_text(column->name, declaration->name) &&
                       node_is_fixed(resolve_value(synapses->resolver, declaration));
        if (!is_kept)
            continue;
        SynapseTrace trace = {{saved_name(declaration->name), declaration->where}};
        if (!plan_trace(synapses, expr_name(arena, declaration->where, declaration->name), &trace))
            return false;
        PUSH(arena, synapses->plan->kept, trace);
    }
    return true;
}

static bool plan_own_traces(Synapses *synapses)
{
    NetworkPlanner *network = synapses->network;
    const Projection *projection = synapses->projection;
    SynapseTrace weight = {.name = {"weight", projection->synapse.where}};
    const Declaration *declared = model_find(&synapses->model, "weight");
    bool is_shown = projection->records_weights || (declared && declared->kind == DECLARE_STATE);
    if (is_shown && !plan_trace(synapses, expr_name(network->arena, weight.name.where, "weight"), &weight))
        return false;
    synapses->plan->weight = weight.value;
    FOR_EACH(name, projection->synapse.recording.variables) {
        SynapseTrace trace = {*name};
        if (!plan_trace(synapses, expr_name(network->arena, name->where, name->name), &trace))
            return false;
        PUSH(network->arena, synapses->plan->variables, trace);
    }
    FOR_EACH(reduction, projection->synapse.recording.across) {
        SynapseTrace trace = {reduction->target};
        if (!find_reduction(reduction->value, &trace.kind, network->diagnostics) ||
            !plan_trace(synapses, reduction->value->args.items[0], &trace))
            return false;
        PUSH(network->arena, synapses->plan->reductions, trace);
    }
    return true;
}

bool plan_synapses(Synapses *synapses)
{
    NetworkPlanner *network = synapses->network;
    const Experiment *experiment = network->experiment;
    const Projection *projection = synapses->projection;
    ProjectionPlan *plan = synapses->plan;
    Model *model = &synapses->model;
    if (!make_model(synapses))
        return false;
    for (size_t i = 0, written = model->declarations.count; i < written; i++) {
        const Declaration *declaration = model->declarations.items[i];
        if ((declaration->equation && !borrow_all(synapses, declaration->equation->value)))
            return false;
        for (; declaration; declaration = declaration->replaces)
            if (!borrow_all(synapses, declaration->value))
                return false;
    }
    synapses->resolver = resolver_new(
        network->graph, (Scope){model, &experiment->parameters, model_dt(experiment), 1, experiment->precision},
        network->diagnostics);
    plan->sums = projection->sum.actions.count > 0;
    plan->fires = model->handlers[POST] != NULL;
    if (!resolve_all(synapses->resolver) || !plan_own_states(synapses) || !plan_wiring(synapses) ||
        !add_actions(synapses, &projection->on_spike, true, &synapses->handlers[PRE]) ||
        !add_actions(synapses, model->handlers[PRE], false, &synapses->handlers[PRE]) ||
        !add_actions(synapses, model->handlers[POST], false, &synapses->handlers[POST]) ||
        !add_actions(synapses, &projection->sum, true, &synapses->terms) || !plan_own_traces(synapses) ||
        !plan_kept(synapses))
        return false;
    plan->delivery = choose_delivery(synapses);
    return !network->diagnostics->mistakes;
}
