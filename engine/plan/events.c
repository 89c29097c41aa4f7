// The stage in which events fire, act and hold.
#include "plan/methods.h"

typedef struct {
    Planner *planner;
    NodeList values; // of the states, after the actions so far
    Rewriter reading;
    const Node **held; // whether each state drops what is done to it
    NodeList logged_values;
} Reaction;

typedef struct {
    Pair hold;          // what is left of it, in steps or under error control in time
    const Node *armed;  // its leaf
    const Node *rearms; // whether it is armed after its own actions
    NodeList logged;
} Memory;

static const Node *after_actions(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS])
{
    const Reaction *reaction = rewriter->context;
    bool is_state = node->op == OP_STATE && node->index < reaction->values.count;
    return is_state ? reaction->values.items[node->index] : graph_rebuild(rewriter->graph, node, args);
}

static const Node *current(Reaction *reaction, const Node *node)
{
    return rewrite(&reaction->reading, at_present(reaction->planner, node));
}

static const Node *part_of(Planner *planner, const Event *event, const Expr *expr)
{
    return lowered(planner, resolve_part(planner->resolver, event->declaration, expr));
}

static void act(Reaction *reaction, const Event *event, const Action *action)
{
    Planner *planner = reaction->planner;
    Graph *graph = planner->graph;
    State *state = state_named(planner, action->target->name);
    const Node **value = &reaction->values.items[state->leaf->index];
    const Node *done = APPLY(graph, OP_AND, event->fired, APPLY(graph, OP_NOT, reaction->held[state->leaf->index]));
    *value = graph_if(graph, done, current(reaction, part_of(planner, event, action->value)), *value);
    state->is_assigned = true;
    reaction->reading.done = (Map){0};
}

static const Node *lasts(Graph *graph, Pair hold)
{
    return graph_positive(graph, graph_add(graph, hold.high, hold.low));
}

// Error control takes the time that has passed off a hold itself.
static Pair hold_left(Planner *planner, Pair hold)
{
    if (controls_error(planner->experiment) || hold.high->op != OP_STATE)
        return hold;
    return pair_plus(planner->graph, hold, graph_constant(planner->graph, -1));
}

static void start_hold(Reaction *reaction, const Event *event, Pair hold)
{
    Planner *planner = reaction->planner;
    Graph *graph = planner->graph;
    const Node *length = current(reaction, part_of(planner, event, event->declaration->hold));
    if (!controls_error(planner->experiment))
        length = APPLY(graph, OP_ROUND, graph_divide(graph, length, graph_constant(graph, planner->experiment->dt)));
    Pair left = hold_left(planner, hold);
    left = (Pair){graph_if(graph, event->fired, length, left.high),
                  graph_if(graph, event->fired, graph_constant(graph, 0), left.low)};
    assign_pair(planner, STAGE_REACT, hold, left);
    FOR_EACH(name, event->declaration->held) {
        const Node **held = &reaction->held[state_named(planner, (*name)->name)->leaf->index];
        *held = APPLY(graph, OP_OR, *held, APPLY(graph, OP_AND, event->fired, graph_positive(graph, length)));
    }
}

// An event stays armed until it fires, so one whose condition turns true during its hold fires when that ends.
static void fire(Reaction *reaction, Event *event, Memory *memory)
{
    Planner *planner = reaction->planner;
    Graph *graph = planner->graph;
    const Declaration *declaration = event->declaration;
    bool is_random = event->condition->varies & VARIES_DRAW;
    memory->armed = keep(planner, arena_printf(planner->arena, "%s_armed", declaration->name),
                         declaration->actions.count && !is_random);
    const Node *ready =
        APPLY(graph, OP_AND, graph_positive(graph, memory->armed), APPLY(graph, OP_NOT, event->holding));
    event->fired = graph_label(APPLY(graph, OP_AND, ready, current(reaction, event->condition)), declaration->name);
    FOR_EACH(value, reaction->logged_values)
        PUSH(planner->arena, memory->logged, current(reaction, *value));
    FOR_EACH(action, declaration->actions)
        act(reaction, event, action);
    memory->rearms = is_random ? graph_constant(graph, 1) : APPLY(graph, OP_NOT, current(reaction, event->condition));
    if (!declaration->hold)
        return;
    start_hold(reaction, event, memory->hold);
    memory->rearms =
        APPLY(graph, OP_OR, memory->rearms, APPLY(graph, OP_AND, graph_positive(graph, memory->armed), event->holding));
}

static bool mentions_name(const Expr *expr, const char *name)
{
    FOR_EACH(argument, expr->args)
        if (mentions_name(*argument, name))
            return true;
    return expr->kind == EXPR_NAME && same_text(expr->name, name);
}

// An event that does nothing costs nothing, unless it is recorded or measured.
static bool has_effect(const Population *population, const Declaration *event)
{
    FOR_EACH(name, population->recording.events)
        if (same_text(name->name, event->name))
            return true;
    FOR_EACH(measure, population->measures)
        if (mentions_name(measure->value, event->name))
            return true;
    return event->actions.count || event->held.count || (population->name && same_text(event->name, "spike"));
}

static Memory *begin_events(Reaction *reaction)
{
    Planner *planner = reaction->planner;
    Graph *graph = planner->graph;
    PopulationPlan *plan = planner->plan;
    Memory *memories = NEW_ARRAY(planner->arena, Memory, planner->model.declarations.count);
    plan->first_hold = plan->slots[SLOT_STATE].count;
    FOR_EACH(next, planner->model.declarations) {
        if ((*next)->kind != DECLARE_EVENT || !has_effect(plan->population, *next))
            continue;
        Event event = {.declaration = *next, .holding = graph_constant(graph, 0)};
        event.condition = graph_truth(graph, part_of(planner, &event, (*next)->value));
        Pair *hold = &memories[planner->events.count].hold;
        if ((*next)->hold) {
            *hold = keep_pair(planner, arena_printf(planner->arena, "%s_hold", (*next)->name), 0,
                              !controls_error(planner->experiment) && counts_far(planner));
            event.holding = lasts(graph, *hold);
            plan->holds++;
        }
        FOR_EACH(name, (*next)->held) {
            State *state = state_named(planner, (*name)->name);
            const Node **dropping = &reaction->held[state->leaf->index];
            state->held = APPLY(graph, OP_OR, state->held, event.holding);
            *dropping = APPLY(graph, OP_OR, *dropping, lasts(graph, hold_left(planner, *hold)));
        }
        PUSH(planner->arena, planner->events, event);
        PUSH(planner->arena, plan->events, (Name){(*next)->name, (*next)->where});
        PUSH(planner->arena, planner->watched, event.condition);
    }
    return memories;
}

static bool find_logged(Reaction *reaction)
{
    Planner *planner = reaction->planner;
    const Recording *recording = &planner->plan->population->recording;
    bool found = true;
    FOR_EACH(name, recording->events)
        found &= model_require(planner->arena, &planner->model, DECLARE_EVENT, name->name, name->where,
                               planner->diagnostics) != NULL;
    for (size_t i = 0; i < planner->events.count; i++)
        FOR_EACH(name, recording->events)
            if (same_text(name->name, planner->events.items[i].declaration->name))
                PUSH(planner->arena, planner->plan->logged, i);
    FOR_EACH(name, recording->at_events) {
        const Declaration *declaration = NULL;
        const Node *value = named_value(planner, *name, &declaration);
        if (!value)
            return false;
        if (same_text(name->name, "population") || same_text(name->name, "element"))
            return report_error(planner->diagnostics, name->where,
                                "the table of events has its own column '%s'; record it under another name",
                                name->name);
        PUSH(planner->arena, reaction->logged_values, value);
        PUSH(planner->arena, planner->plan->logged_values, (Assignment){.name = name->name, .unit = declaration->unit});
    }
    return found;
}

bool plan_events(Planner *planner)
{
    Graph *graph = planner->graph;
    Reaction reaction = {.planner = planner, .values = state_leaves(planner)};
    reaction.reading = (Rewriter){.graph = graph, .rule = after_actions, .context = &reaction};
    reaction.held = NEW_ARRAY(planner->arena, const Node *, planner->states.count);
    for (size_t i = 0; i < planner->states.count; i++)
        reaction.held[i] = graph_constant(graph, 0);
    Memory *memories = begin_events(&reaction);
    if (!find_logged(&reaction))
        return false;
    for (size_t i = 0; i < planner->events.count; i++)
        fire(&reaction, &planner->events.items[i], &memories[i]);
    for (size_t i = 0; i < planner->events.count; i++) {
        const Event *event = &planner->events.items[i];
        const Node *false_now = APPLY(graph, OP_NOT, current(&reaction, event->condition));
        const Node *rearms = memories[i].rearms;
        assign_state(planner, STAGE_REACT, memories[i].armed,
                     rearms == false_now ? rearms : APPLY(graph, OP_OR, rearms, false_now));
        assign_result(planner, STAGE_REACT, event->declaration, event->fired);
    }
    FOR_EACH(logged, planner->plan->logged)
        FOR_EACH(value, memories[*logged].logged)
            assign_result(planner, STAGE_REACT, NULL, *value);
    for (size_t i = 0; i < reaction.values.count; i++)
        assign_state(planner, STAGE_REACT, planner->states.items[i].leaf, reaction.values.items[i]);
    return true;
}
