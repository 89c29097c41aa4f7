#include "model/builtins.h"

#include "base/text.h"

#include <math.h>
#include <sys/param.h>

enum { MANY = 31 };

#define TAKES(count) (1U << (count))

static const Node *plain(const BuiltinCall *call, Op op)
{
    const Node *args[MAX_ARGS] = {0};
    for (size_t i = 0; i < call->args.count; i++)
        args[i] = call->args.items[i];
    return graph_node(call->graph, op, 0, args);
}

static const Node *extreme(const BuiltinCall *call, Op op)
{
    const Node *result = call->args.items[0];
    for (size_t i = 1; i < call->args.count; i++)
        result = APPLY(call->graph, op, result, call->args.items[i]);
    return result;
}

static const Node *clamp(const BuiltinCall *call, Op op)
{
    const Node *const *args = call->args.items;
    return APPLY(call->graph, op, APPLY(call->graph, OP_MAX, args[0], args[1]), args[2]);
}

static const Node *pulse(const BuiltinCall *call, Op op)
{
    Graph *graph = call->graph;
    const Node *const *args = call->args.items;
    const Node *now = graph_leaf(graph, OP_TIME, 0);
    // Fixed edges are later put on whole steps. Moving ones get that allowance for rounding here.
    FOR_EACH(arg, call->args)
        if (!node_is_fixed(*arg))
            now = graph_scale(graph, 1 + 4 * call->epsilon, graph_leaf(graph, OP_TIME, 0));
    const Node *started = APPLY(graph, OP_LESS_EQUAL, args[0], now);
    const Node *running = APPLY(graph, OP_LESS, now, graph_add(graph, args[0], args[1]));
    if (call->args.count == 3) {
        // A sweep of the period, or of its inverse, may pass through "never again".
        const Node *repeats = APPLY(graph, OP_AND, APPLY(graph, OP_LESS, graph_constant(graph, 0), args[2]),
                                    APPLY(graph, OP_LESS, args[2], graph_constant(graph, INFINITY)));
        const Node *into_period = APPLY(graph, OP_MOD, graph_subtract(graph, now, args[0]), args[2]);
        running = APPLY(graph, OP_IF, repeats, APPLY(graph, OP_LESS, into_period, args[1]), running);
    }
    return APPLY(graph, op, started, running);
}

static const Node *draw(const BuiltinCall *call, Op op, const Node *first, const Node *second)
{
    Graph *graph = call->graph;
    if (!call->per_step)
        return graph_node(graph, op, call->draw, (const Node *[MAX_ARGS]){first, second});
    const Node *drawn = graph_leaf(graph, op == OP_NORMAL ? OP_STEP_NORMAL : OP_STEP_UNIFORM, call->draw);
    if (!first)
        return drawn;
    return graph_node(graph, op == OP_POISSON ? OP_STEP_POISSON : OP_STEP_NORMAL_BETWEEN, call->draw,
                      (const Node *[MAX_ARGS]){drawn, first, second});
}

static const Node *poisson(const BuiltinCall *call, Op op)
{
    return draw(call, op, call->args.items[0], NULL);
}

static const Node *uniform(const BuiltinCall *call, Op op)
{
    Graph *graph = call->graph;
    const Node *const *args = call->args.items;
    const Node *share = draw(call, op, NULL, NULL);
    if (call->args.count == 0)
        return share;
    return graph_add(graph, args[0], graph_multiply(graph, graph_subtract(graph, args[1], args[0]), share));
}

static const Node *normal(const BuiltinCall *call, Op op)
{
    Graph *graph = call->graph;
    const Node *const *args = call->args.items;
    const Node *standard = draw(call, op, NULL, NULL);
    if (call->args.count == 0)
        return standard;
    if (call->args.count == 4) {
        const Node *bounds[MAX_ARGS] = {0};
        for (int i = 0; i < 2; i++)
            bounds[i] = graph_divide(graph, graph_subtract(graph, args[2 + i], args[0]), args[1]);
        standard = draw(call, OP_NORMAL_BETWEEN, bounds[0], bounds[1]);
    }
    return graph_add(graph, args[0], graph_multiply(graph, args[1], standard));
}

static const Builtin composed[] = {
    {"min", "min(a, b, ...)", ~(TAKES(0) | TAKES(1)), false, OP_MIN, extreme},
    {"max", "max(a, b, ...)", ~(TAKES(0) | TAKES(1)), false, OP_MAX, extreme},
    {"if", "if(condition, a, b)", TAKES(3), false, OP_IF, plain},
    {"clamp", "clamp(x, low, high)", TAKES(3), false, OP_MIN, clamp},
    {"pulse", "pulse(start, width) or pulse(start, width, period)", TAKES(2) | TAKES(3), false, OP_AND, pulse},
    {"uniform", "uniform() or uniform(low, high)", TAKES(0) | TAKES(2), true, OP_UNIFORM, uniform},
    {"normal", "normal(), normal(mean, sd) or normal(mean, sd, low, high)", TAKES(0) | TAKES(2) | TAKES(4), true,
     OP_NORMAL, normal},
    {"poisson", "poisson(mean)", TAKES(1), true, OP_POISSON, poisson},
    {"delay", "delay(x, tau)", TAKES(2), false, OP_DELAY, plain},
};

bool builtin_find(const char *name, Builtin *builtin)
{
    for (size_t i = 0; i < COUNT_OF(composed); i++) {
        *builtin = composed[i];
        if (same_text(name, builtin->name))
            return true;
    }
    for (Op op = 0; op < OP_COUNT; op++) {
        const OpInfo *info = op_info(op);
        *builtin = (Builtin){
            info->name, info->arity == 1 ? "one argument" : "two arguments", TAKES(info->arity), false, op, plain};
        if (op_has(op, TRAIT_FUNCTION) && same_text(name, info->name))
            return true;
    }
    return false;
}

bool builtin_takes(const Builtin *builtin, size_t count)
{
    return (builtin->counts & TAKES(MIN(count, MANY))) != 0;
}

void builtins_offer(Suggestion *suggestion)
{
    for (Op op = 0; op < OP_COUNT; op++)
        if (op_has(op, TRAIT_FUNCTION))
            suggestion_offer(suggestion, op_info(op)->name);
    for (size_t i = 0; i < COUNT_OF(composed); i++)
        suggestion_offer(suggestion, composed[i].name);
}
