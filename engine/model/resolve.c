#include "model/resolve.h"

#include "graph/limits.h"
#include "model/builtins.h"

#include <math.h>
#include <string.h>

enum { MAX_EXPANDED = 4000000, MAX_NAMES_IN_CYCLE = 8 };

typedef enum { UNSEEN, UNDER_WAY, DONE } Progress;

typedef struct {
    Progress progress;
    const Node *node; // NULL if it has a mistake
    uint32_t draws_made;
} Entry;

typedef struct Frame Frame;

// The declaration being read, or the function being called from it.
struct Frame {
    const Frame *caller;
    const Declaration *declaration; // NULL outside the model
    const Declaration *owner;       // the nearest that is not a function
    const Node *const *arguments;
    uint32_t *draws_made;
};

struct Resolver {
    Graph *graph;
    Scope scope;
    Diagnostics *diagnostics;
    Map entries;         // of declarations and their parts; for a state, of its written initial value
    Map initial_entries; // of states
    Map reported;        // expressions, since a function's body is read at every call
    Map draws;
    Rewriter limits;
    Rewriter folding;
    Rewriter at_start;
    const Frame *starting; // the states whose initial values are under way
    size_t chain;
    size_t expanded;
    bool gave_up;
};

static const Node *resolve(Resolver *resolver, const Frame *frame, const Expr *expr);

__attribute__((format(printf, 3, 4))) static const Node *mistake(Resolver *resolver, const Expr *expr,
                                                                 const char *format, ...)
{
    Arena *arena = resolver->graph->arena;
    if (map_get(&resolver->reported, expr))
        return NULL;
    map_put(arena, &resolver->reported, expr, expr);
    va_list arguments;
    va_start(arguments, format);
    report_error(resolver->diagnostics, expr->where, "%s", arena_vprintf(arena, format, arguments));
    va_end(arguments);
    return NULL;
}

static Entry *entry_in(Resolver *resolver, Map *entries, const void *declaration)
{
    Entry *entry = map_get(entries, declaration);
    if (!entry) {
        entry = NEW(resolver->graph->arena, Entry);
        map_put(resolver->graph->arena, entries, declaration, entry);
    }
    return entry;
}

static const char *shown_name(Arena *arena, const Declaration *declaration)
{
    return arena_printf(arena, "%s%s", declaration->name, declaration->kind == DECLARE_DERIVATIVE ? "'" : "");
}

static const Node *report_cycle(Resolver *resolver, const Frame *frame, const Declaration *start, const Expr *expr)
{
    Arena *arena = resolver->graph->arena;
    const char *name = shown_name(arena, start);
    const char *chain = name;
    for (size_t count = 0; frame && frame->declaration != start; frame = frame->caller)
        if (count++ <= MAX_NAMES_IN_CYCLE)
            chain = arena_printf(arena, "%s -> %s",
                                 count > MAX_NAMES_IN_CYCLE ? "..." : shown_name(arena, frame->declaration), chain);
    return mistake(resolver, expr, "%s'%s' depends on itself: %s -> %s%s",
                   start->kind == DECLARE_STATE ? "the initial value of " : "", start->name, name, chain,
                   start->kind == DECLARE_DEFINITION || start->kind == DECLARE_DERIVATIVE
                       ? "; algebraic loops are not supported"
                       : "");
}

// Numbered by its owner's name, so that a change elsewhere in the model leaves the draw as it was.
static uint32_t number_draw(Resolver *resolver, const Frame *frame)
{
    Arena *arena = resolver->graph->arena;
    const char *key = arena_printf(arena, "%s %d %u", shown_name(arena, frame->owner), frame->owner->replaces != NULL,
                                   (*frame->draws_made)++);
    uint32_t *draw = NEW(arena, uint32_t);
    for (*draw = (uint32_t)hash_bytes(key, strlen(key)); map_get_bytes(&resolver->draws, draw, sizeof *draw);)
        ++*draw;
    map_put_bytes(arena, &resolver->draws, draw, sizeof *draw, draw);
    return *draw;
}

static const Node *written_value(Resolver *resolver, const Frame *caller, const Declaration *declaration,
                                 const Expr *named_at)
{
    Graph *graph = resolver->graph;
    Entry *entry = entry_in(resolver, &resolver->entries, declaration);
    if (entry->progress == UNDER_WAY)
        return report_cycle(resolver, caller, declaration, named_at);
    if (entry->progress == UNSEEN) {
        entry->progress = UNDER_WAY;
        Frame frame = {caller, declaration, declaration, NULL, &entry->draws_made};
        const Node *node = declaration->swept   ? graph_leaf(graph, OP_SWEPT, declaration->axis)
                           : declaration->value ? resolve(resolver, &frame, declaration->value)
                                                : graph_leaf(graph, OP_NOISE, number_draw(resolver, &frame));
        bool is_label = declaration->kind == DECLARE_PARAMETER || declaration->kind == DECLARE_DEFINITION;
        *entry = (Entry){DONE, node ? graph_named(graph, node, is_label ? declaration->name : NULL) : NULL};
    }
    return entry->node;
}

static const Node *value_of(Resolver *resolver, const Frame *frame, const Declaration *declaration, const Expr *expr)
{
    if (declaration->kind == DECLARE_STATE)
        return graph_label(graph_leaf(resolver->graph, OP_STATE, declaration->position), declaration->name);
    return written_value(resolver, frame, declaration, expr);
}

// `set` may give a parameter any expression, which is how a stimulus gets in.
static bool in_own_parameter(const Frame *frame)
{
    return frame->owner && frame->owner->kind == DECLARE_PARAMETER && !frame->owner->replaces;
}

static const Node *check_time_use(Resolver *resolver, const Frame *frame, const Expr *expr, const Node *node)
{
    if (!frame->owner)
        return mistake(resolver, expr, "this setting cannot depend on time");
    if (frame->owner->kind == DECLARE_STATE)
        return mistake(resolver, expr,
                       "the initial value of '%s' cannot depend on time; to clamp it, write '%s = ...' in 'equations'",
                       frame->owner->name, frame->owner->name);
    if (in_own_parameter(frame))
        return mistake(resolver, expr, "the parameter '%s' cannot depend on time; leave out 'param' to define it",
                       frame->owner->name);
    return node;
}

static const Node *unknown_name(Resolver *resolver, const Frame *frame, const Expr *expr)
{
    static const char *const built_in[] = {"pi", "t", "dt", "self.index", "self.count"};
    const char *name = expr->name;
    const Declaration *state = name[0] == 'd' ? model_find(resolver->scope.model, name + 1) : NULL;
    const char *ambiguity = model_ambiguity(resolver->graph->arena, resolver->scope.model, name);
    Builtin builtin;
    if (ambiguity)
        return mistake(resolver, expr, "%s", ambiguity);
    if (state && state->kind == DECLARE_STATE)
        return mistake(resolver, expr, "unknown name '%s'; in an expression the derivative is %s'", name, state->name);
    if (builtin_find(name, &builtin))
        return mistake(resolver, expr, "'%s' is a function; call it as %s(...)", name, name);
    Suggestion suggestion = {.typed = name};
    if (frame->declaration)
        FOR_EACH(argument, frame->declaration->arguments)
            suggestion_offer(&suggestion, *argument);
    model_offer_names(&suggestion, resolver->scope.model, false);
    model_offer_names(&suggestion, resolver->scope.parameters, false);
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        suggestion_offer(&suggestion, built_in[i]);
    return mistake(resolver, expr, "unknown name '%s'%s", name, suggestion_text(resolver->graph->arena, &suggestion));
}

static const Node *place(Resolver *resolver, const Expr *expr, size_t axis)
{
    if (resolver->scope.has_places)
        return graph_leaf(resolver->graph, OP_PLACE, axis);
    return mistake(resolver, expr,
                   resolver->scope.count ? "'%s' is a place in a grid, and this run has none; use self.index"
                                         : "'%s' has no value here",
                   expr->name);
}

static const Node *built_in_name(Resolver *resolver, const Frame *frame, const Expr *expr)
{
    Graph *graph = resolver->graph;
    const Scope *scope = &resolver->scope;
    if (same_text(expr->name, "pi"))
        return graph_constant(graph, M_PI);
    if (same_text(expr->name, "t"))
        return check_time_use(resolver, frame, expr, graph_leaf(graph, OP_TIME, 0));
    if (same_text(expr->name, "dt"))
        return isnan(scope->dt) ? mistake(resolver, expr, "'dt' has no value here; the run file must set it")
                                : graph_constant(graph, scope->dt);
    static const char *const places[] = {"self.x", "self.y", "self.z"};
    for (size_t axis = 0; axis < COUNT_OF(places); axis++)
        if (same_text(expr->name, places[axis]))
            return place(resolver, expr, axis);
    if (!same_text(expr->name, "self.index") && !same_text(expr->name, "self.count"))
        return unknown_name(resolver, frame, expr);
    if (scope->count == 0)
        return mistake(resolver, expr, "'%s' has no value here", expr->name);
    return same_text(expr->name, "self.index") ? graph_leaf(graph, OP_SELF_INDEX, 0)
                                               : graph_constant(graph, (double)scope->count);
}

static const Node *declared_name(Resolver *resolver, const Frame *frame, const Expr *expr, const Declaration *found)
{
    if (found->kind == DECLARE_EVENT)
        return mistake(resolver, expr, "'%s' is an event, which has no value; a measure can take count(%s)",
                       found->name, found->name);
    if (!is_value(found))
        return mistake(resolver, expr, "'%s' is a %s; call it as %s(...)", found->name, declaration_noun(found->kind),
                       found->name);
    const Node *node = value_of(resolver, frame, found, expr);
    if (node && (node->varies & (VARIES_STATE | VARIES_DRAW)) && in_own_parameter(frame) &&
        found->kind != DECLARE_PARAMETER)
        return mistake(resolver, expr, "the parameter '%s' cannot depend on '%s', which changes; leave out 'param'",
                       frame->owner->name, found->name);
    return node;
}

static const Node *name(Resolver *resolver, const Frame *frame, const Expr *expr)
{
    const Declaration *within = frame->declaration;
    for (size_t i = 0; within && frame->arguments && i < within->arguments.count; i++)
        if (same_text(within->arguments.items[i], expr->name))
            return frame->arguments[i];
    const Declaration *outer = model_find(resolver->scope.parameters, expr->name);
    bool in_outer = !within || model_find(resolver->scope.parameters, within->name) == within;
    const Declaration *own = in_outer ? NULL : model_find(resolver->scope.model, expr->name);
    // In `set`, a name's own value is the one that it had: gNa = "0.5*gNa".
    if (own && own == within && own->replaces)
        return written_value(resolver, frame, outer ? outer : own->replaces, expr);
    if (own && own->same_as && within->replaces && same_text(own->same_as, within->name))
        return resolve(resolver, frame, own->value);
    if (own && outer && within->replaces)
        return mistake(resolver, expr, "'%s' is both in the model and in 'parameters'; rename the latter", expr->name);
    return own || outer ? declared_name(resolver, frame, expr, own ? own : outer)
                        : built_in_name(resolver, frame, expr);
}

static const Node *derivative_of(Resolver *resolver, const Frame *frame, const Declaration *state, const Expr *expr)
{
    return state->equation ? written_value(resolver, frame, state->equation, expr) : graph_constant(resolver->graph, 0);
}

static const Node *primed_name(Resolver *resolver, const Frame *frame, const Expr *expr)
{
    const Declaration *state = model_find(resolver->scope.model, expr->name);
    if (!state)
        return unknown_name(resolver, frame, expr);
    if (state->kind != DECLARE_STATE)
        return mistake(resolver, expr, "'%s' is %s, so it has no derivative", state->name,
                       with_article(resolver->graph->arena, declaration_noun(state->kind)));
    if (state->equation && state->equation->kind == DECLARE_NEXT)
        return mistake(resolver, expr, "'%s' follows a map, so it has no derivative", state->name);
    if (in_own_parameter(frame))
        return declared_name(resolver, frame, expr, state);
    return derivative_of(resolver, frame, state, expr);
}

static const Node *call_builtin(Resolver *resolver, const Frame *frame, const Expr *expr, NodeList args)
{
    Builtin builtin;
    if (!builtin_find(expr->name, &builtin)) {
        Suggestion suggestion = {.typed = same_text(expr->name, "ln") ? "log" : expr->name};
        model_offer_names(&suggestion, resolver->scope.model, true);
        builtins_offer(&suggestion);
        return mistake(resolver, expr, "unknown function '%s'%s", expr->name,
                       same_text(expr->name, "pow") ? "; write a^b"
                                                    : suggestion_text(resolver->graph->arena, &suggestion));
    }
    if (!builtin_takes(&builtin, args.count))
        return mistake(resolver, expr, "'%s' is given %zu argument%s, but takes %s", expr->name, args.count,
                       plural((double)args.count), builtin.forms);
    BuiltinCall call = {resolver->graph, args, 0, false, precision_epsilon(resolver->scope.precision)};
    if (builtin.draws) {
        if (!frame->owner || resolver->scope.count == 0)
            return mistake(resolver, expr, "a random draw has no value here; draw in 'set' or in the model");
        call.per_step = frame->owner->kind != DECLARE_PARAMETER && frame->owner->kind != DECLARE_STATE;
        FOR_EACH(arg, args)
            call.per_step |= frame->owner->kind == DECLARE_PARAMETER && !node_is_fixed(*arg);
        call.draw = number_draw(resolver, frame);
    }
    bool is_delay = builtin.op == OP_DELAY && args.items;
    if (is_delay && (args.items[0]->varies & VARIES_DRAW))
        return mistake(resolver, expr, "noise and draws have no history; keep the value in a state, and delay that");
    if (is_delay && !args.items[1]->varies && !(args.items[1]->value >= 0))
        return mistake(resolver, expr->args.items[1], "a delay cannot be negative");
    const Node *node = builtin.build(&call, builtin.op);
    return same_text(expr->name, "pulse") || is_delay ? check_time_use(resolver, frame, expr, node) : node;
}

static const Node *call_declared(Resolver *resolver, const Frame *frame, const Expr *expr, const Declaration *function,
                                 NodeList args)
{
    if (function->kind == DECLARE_TABLE)
        return args.count == 1 ? graph_node(resolver->graph, OP_TABLE, function->table_start,
                                            (const Node *[MAX_ARGS]){args.items[0]})
                               : mistake(resolver, expr, "the table '%s' takes one argument", function->name);
    if (function->kind != DECLARE_FUNCTION)
        return mistake(resolver, expr, "'%s' is %s, not a function; a product needs '*'", function->name,
                       with_article(resolver->graph->arena, declaration_noun(function->kind)));
    if (args.count != function->arguments.count)
        return mistake(resolver, expr, "'%s' is given %zu argument%s, but takes %zu", function->name, args.count,
                       plural((double)args.count), function->arguments.count);
    // Through a definition, the function's own mistake would be a cycle of that definition.
    for (const Frame *outer = frame; outer && outer->arguments; outer = outer->caller)
        if (outer->declaration == function)
            return report_cycle(resolver, frame, function, expr);
    const Node **named = NEW_ARRAY(resolver->graph->arena, const Node *, args.count);
    for (size_t i = 0; i < args.count; i++)
        named[i] = op_has(args.items[i]->op, TRAIT_INPUT) && args.items[i]->varies
                       ? args.items[i]
                       : graph_named(resolver->graph, args.items[i], NULL);
    const Node *result =
        resolve(resolver, &(Frame){frame, function, frame->owner, named, frame->draws_made}, function->value);
    return result ? graph_named(resolver->graph, result, function->name) : NULL;
}

static const Node *compound(Resolver *resolver, const Frame *frame, const Expr *expr)
{
    NodeList args = {0};
    bool whole = true;
    FOR_EACH(arg, expr->args) {
        const Node *node = resolve(resolver, frame, *arg);
        whole &= node != NULL;
        PUSH(resolver->graph->arena, args, node);
    }
    if (!whole || (expr->kind == EXPR_OPERATION && !args.items))
        return NULL;
    if (expr->kind == EXPR_OPERATION)
        return APPLY(resolver->graph, expr->op, args.items[0], args.count > 1 ? args.items[1] : NULL);
    if (expr->window)
        return mistake(resolver, expr->window, "only a measure of one argument takes 'when', as in min(V when t > 5)");
    const Declaration *function = model_find(resolver->scope.model, expr->name);
    return function ? call_declared(resolver, frame, expr, function, args) : call_builtin(resolver, frame, expr, args);
}

static const Node *give_up(Resolver *resolver, const Expr *expr, const char *reason, int limit)
{
    resolver->gave_up = true;
    return mistake(resolver, expr, "the model is too large: more than %d %s", limit, reason);
}

static const Node *resolve(Resolver *resolver, const Frame *frame, const Expr *expr)
{
    if (resolver->gave_up || enough_mistakes(resolver->diagnostics))
        return NULL;
    if (++resolver->expanded > MAX_EXPANDED || resolver->graph->too_large)
        return give_up(resolver, expr, "operations with every function written out", MAX_GRAPH_NODES);
    const Node *node = NULL;
    if (++resolver->chain <= MAX_CHAIN)
        node = expr->kind == EXPR_NUMBER       ? graph_constant(resolver->graph, expr->number)
               : expr->kind == EXPR_LEAF       ? graph_leaf(resolver->graph, expr->op, expr->index)
               : expr->kind == EXPR_NAME       ? name(resolver, frame, expr)
               : expr->kind == EXPR_DERIVATIVE ? primed_name(resolver, frame, expr)
                                               : compound(resolver, frame, expr);
    bool too_deep = resolver->chain-- > MAX_CHAIN || (node && node->depth > MAX_CHAIN);
    return too_deep ? give_up(resolver, expr, "operations, each waiting on the last", MAX_CHAIN) : node;
}

static const Node *settled(Resolver *resolver, const Node *node)
{
    return node ? rewrite(&resolver->folding, rewrite(&resolver->limits, node)) : NULL;
}

const Node *resolve_value(Resolver *resolver, const Declaration *declaration)
{
    return settled(resolver, value_of(resolver, NULL, declaration, declaration->value));
}

const Node *resolve_equation(Resolver *resolver, const Declaration *state)
{
    return settled(resolver, derivative_of(resolver, NULL, state, state->value));
}

const Node *resolve_expression(Resolver *resolver, const Expr *expr)
{
    return settled(resolver, resolve(resolver, &(Frame){0}, expr));
}

const Node *resolve_part(Resolver *resolver, const Declaration *owner, const Expr *expr)
{
    Entry *entry = entry_in(resolver, &resolver->entries, expr);
    if (entry->progress == UNSEEN) {
        Frame frame = {NULL, owner, owner, NULL, &entry_in(resolver, &resolver->entries, owner)->draws_made};
        *entry = (Entry){DONE, settled(resolver, resolve(resolver, &frame, expr))};
    }
    return entry->node;
}

const Node *resolve_at_start(Resolver *resolver, const Node *node)
{
    return rewrite(&resolver->at_start, node);
}

const Node *resolve_initial_value(Resolver *resolver, const Declaration *state)
{
    Entry *entry = entry_in(resolver, &resolver->initial_entries, state);
    if (entry->progress == UNDER_WAY)
        return report_cycle(resolver, resolver->starting, state, state->value);
    if (entry->progress == DONE)
        return entry->node;
    entry->progress = UNDER_WAY;
    size_t mistakes = resolver->diagnostics->mistakes;
    const Node *node = settled(resolver, written_value(resolver, NULL, state, state->value));
    size_t depth = node ? node->depth + 1 : 0;
    Frame frame = {.caller = resolver->starting, .declaration = state};
    resolver->starting = &frame;
    resolver->chain += depth;
    if (resolver->chain > MAX_CHAIN + 1)
        node = give_up(resolver, state->value, "operations, each waiting on the last", MAX_CHAIN);
    node = node ? rewrite(&resolver->at_start, node) : NULL;
    resolver->chain -= depth;
    resolver->starting = frame.caller;
    *entry = (Entry){DONE, resolver->diagnostics->mistakes == mistakes ? node : NULL};
    return entry->node;
}

static const Node *at_start(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS])
{
    Resolver *resolver = rewriter->context;
    if (node->op == OP_TIME || node->op == OP_NOISE || node->op == OP_SUMMED)
        return graph_constant(rewriter->graph, 0);
    if (node->op == OP_DELAY)
        return args[0];
    if (node->op >= OP_STEP_UNIFORM && node->op <= OP_STEP_POISSON)
        return graph_node(rewriter->graph, node->op - OP_STEP_UNIFORM + OP_UNIFORM, node->index,
                          (const Node *[MAX_ARGS]){args[1], args[2]});
    if (node->op != OP_STATE)
        return graph_rebuild(rewriter->graph, node, args);
    const Node *value = resolve_initial_value(resolver, resolver->scope.model->declarations.items[node->index]);
    return value ? value : graph_constant(rewriter->graph, NAN);
}

// A function that nothing calls is still read, for its mistakes.
static void check_function(Resolver *resolver, const Declaration *function)
{
    const Node **unknowns = NEW_ARRAY(resolver->graph->arena, const Node *, function->arguments.count);
    for (size_t i = 0; i < function->arguments.count; i++)
        unknowns[i] = graph_leaf(resolver->graph, OP_FIXED, i);
    uint32_t draws_made = 0;
    resolve(resolver, &(Frame){NULL, function, function, unknowns, &draws_made}, function->value);
}

static void check_event(Resolver *resolver, const Declaration *event)
{
    Arena *arena = resolver->graph->arena;
    const Model *model = resolver->scope.model;
    resolve_part(resolver, event, event->value);
    FOR_EACH(action, event->actions)
        if (model_require(arena, model, DECLARE_STATE, action->target->name, action->target->where,
                          resolver->diagnostics))
            resolve_part(resolver, event, action->value);
    FOR_EACH(held, event->held)
        model_require(arena, model, DECLARE_STATE, (*held)->name, (*held)->where, resolver->diagnostics);
    const Node *hold = event->hold ? resolve_part(resolver, event, event->hold) : NULL;
    if (hold && !hold->varies && !(hold->value >= 0))
        mistake(resolver, event->hold, "a hold cannot be negative");
}

bool resolve_all(Resolver *resolver)
{
    size_t mistakes = resolver->diagnostics->mistakes;
    FOR_EACH(next, resolver->scope.model->declarations) {
        const Declaration *declaration = *next;
        if (declaration->kind == DECLARE_FUNCTION) {
            check_function(resolver, declaration);
        } else if (declaration->kind == DECLARE_STATE) {
            resolve_initial_value(resolver, declaration);
            resolve_equation(resolver, declaration);
        } else if (declaration->kind == DECLARE_EVENT) {
            check_event(resolver, declaration);
        } else if (declaration->kind != DECLARE_TABLE) {
            resolve_value(resolver, declaration);
        }
    }
    return resolver->diagnostics->mistakes == mistakes && !enough_mistakes(resolver->diagnostics);
}

bool resolver_used(const Resolver *resolver, const Declaration *declaration)
{
    return map_get(&resolver->entries, declaration) != NULL;
}

Resolver *resolver_new(Graph *graph, Scope scope, Diagnostics *diagnostics)
{
    Resolver *resolver = NEW(graph->arena, Resolver);
    *resolver = (Resolver){.graph = graph,
                           .scope = scope,
                           .diagnostics = diagnostics,
                           .limits = limit_rewriter(graph, &resolver->scope.precision),
                           .folding = folding_rewriter(graph),
                           .at_start = {.graph = graph, .rule = at_start, .context = resolver}};
    return resolver;
}
