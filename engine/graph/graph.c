#include "graph/graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { IDENTITY_BYTES = offsetof(Node, varies), BULKY_SIZE = 400, BULKY_NAMED_SIZE = 80, MAX_WHOLE_POWER = 64 };

int node_arity(const Node *node)
{
    return op_info(node->op)->arity;
}

bool node_is(const Node *node, double value)
{
    return node && node->op == OP_CONSTANT && node->value == value;
}

bool node_is_fixed(const Node *node)
{
    return !(node->varies & (VARIES_TIME | VARIES_STATE | VARIES_DRAW));
}

bool node_is_bulky(const Node *node)
{
    return node->size > (node->op == OP_NAMED ? BULKY_NAMED_SIZE : BULKY_SIZE);
}

static const Node *intern(Graph *graph, const Node *wanted)
{
    Node *node = map_get_bytes(&graph->nodes, wanted, IDENTITY_BYTES);
    if (node)
        return node;
    node = NEW(graph->arena, Node);
    *node = *wanted;
    node->id = (uint32_t)graph->nodes.count;
    map_put_bytes(graph->arena, &graph->nodes, node, IDENTITY_BYTES, node);
    return node;
}

const Node *graph_constant(Graph *graph, double value)
{
    // One zero and one NaN, so that equal constants are one node.
    return intern(graph, &(Node){.op = OP_CONSTANT, .value = isnan(value) ? NAN : value + 0.0, .size = 1});
}

const Node *graph_leaf(Graph *graph, Op op, size_t index)
{
    return graph_node(graph, op, index, (const Node *[MAX_ARGS]){0});
}

const Node *graph_whole_power(Graph *graph, const Node *base, int exponent)
{
    if (exponent < 0)
        return graph_divide(graph, graph_constant(graph, 1), graph_whole_power(graph, base, -exponent));
    if (exponent < 2)
        return exponent ? base : graph_constant(graph, 1);
    if (exponent % 2)
        return graph_multiply(graph, graph_whole_power(graph, base, exponent - 1), base);
    const Node *half = graph_whole_power(graph, base, exponent / 2);
    return graph_multiply(graph, half, half);
}

static const Node *simpler_product(Graph *graph, const Node *a, const Node *b)
{
    if (node_is(a, 0) || node_is(b, 1))
        return a;
    if (node_is(b, 0) || node_is(a, 1))
        return b;
    if (node_is(a, -1) || node_is(b, -1))
        return APPLY(graph, OP_NEGATE, node_is(a, -1) ? b : a);
    return NULL;
}

static const Node *simpler_power(Graph *graph, const Node *base, const Node *exponent)
{
    if (exponent->op != OP_CONSTANT)
        return NULL;
    if (exponent->value == 0.5)
        return APPLY(graph, OP_SQRT, base);
    if (exponent->value == trunc(exponent->value) && fabs(exponent->value) <= MAX_WHOLE_POWER)
        return graph_whole_power(graph, base, (int)exponent->value);
    return NULL;
}

static const Node *simpler_logic(Graph *graph, Op op, const Node *a, const Node *b)
{
    const Node *known = a->op == OP_CONSTANT ? a : b;
    const Node *other = known == a ? b : a;
    if (known->op != OP_CONSTANT)
        return NULL;
    if ((known->value != 0) == (op == OP_OR))
        return graph_constant(graph, op == OP_OR);
    return op_has(other->op, TRAIT_TRUTH) ? other : NULL;
}

static const Node *simpler(Graph *graph, Op op, const Node *const args[MAX_ARGS])
{
    const Node *a = args[0];
    const Node *b = args[1];
    switch (op) {
    case OP_NEGATE:
        return a->op == OP_NEGATE ? a->args[0] : NULL;
    case OP_ADD:
        return node_is(a, 0) ? b : node_is(b, 0) ? a : NULL;
    case OP_SUBTRACT:
        return node_is(b, 0) ? a : node_is(a, 0) ? APPLY(graph, OP_NEGATE, b) : NULL;
    case OP_MULTIPLY:
        return simpler_product(graph, a, b);
    case OP_DIVIDE:
        return node_is(a, 0) || node_is(b, 1) ? a : NULL;
    case OP_POWER:
        return simpler_power(graph, a, b);
    case OP_AND:
    case OP_OR:
        return simpler_logic(graph, op, a, b);
    case OP_IF:
        return b == args[2] ? b : a->op == OP_CONSTANT ? args[a->value != 0 ? 1 : 2] : NULL;
    case OP_ADVANCE:
        return node_is(b, 0) || node_is(args[2], 0) ? a : NULL;
    default:
        return NULL;
    }
}

const Node *graph_node(Graph *graph, Op op, size_t index, const Node *const args[MAX_ARGS])
{
    Node node = {.op = op, .index = (uint32_t)index, .varies = op_info(op)->varies, .size = 1};
    double values[MAX_ARGS] = {0};
    bool foldable = op != OP_NAMED && !node.varies;
    for (int i = 0; i < MAX_ARGS && args[i]; i++) {
        node.args[i] = args[i];
        node.varies |= args[i]->varies;
        node.depth = MAX(node.depth, args[i]->depth + 1);
        node.size += node_is_bulky(args[i]) ? 1 : args[i]->size;
        values[i] = args[i]->value;
        foldable &= args[i]->op == OP_CONSTANT;
    }
    if (!node.varies)
        node.value = op_value(op, values);
    if (foldable)
        return graph_constant(graph, node.value);
    const Node *simple = simpler(graph, op, args);
    if (simple)
        return simple;
    graph->too_large |= node.depth > MAX_GRAPH_DEPTH || graph->nodes.count > MAX_GRAPH_NODES;
    return graph->too_large ? graph_constant(graph, NAN) : intern(graph, &node);
}

const Node *graph_label(const Node *node, const char *label)
{
    if (!node->label && node->op != OP_CONSTANT)
        ((Node *)node)->label = label;
    return node;
}

const Node *graph_named(Graph *graph, const Node *value, const char *label)
{
    return graph_label(graph_node(graph, OP_NAMED, graph->names++, (const Node *[MAX_ARGS]){value}), label);
}

const Node *graph_rebuild(Graph *graph, const Node *node, const Node *const args[MAX_ARGS])
{
    if (memcmp(args, node->args, sizeof node->args) == 0)
        return node;
    return graph_label(graph_node(graph, node->op, node->index, args), node->label);
}

const Node *graph_add(Graph *graph, const Node *a, const Node *b)
{
    return APPLY(graph, OP_ADD, a, b);
}

const Node *graph_subtract(Graph *graph, const Node *a, const Node *b)
{
    return APPLY(graph, OP_SUBTRACT, a, b);
}

const Node *graph_multiply(Graph *graph, const Node *a, const Node *b)
{
    return APPLY(graph, OP_MULTIPLY, a, b);
}

const Node *graph_divide(Graph *graph, const Node *a, const Node *b)
{
    return APPLY(graph, OP_DIVIDE, a, b);
}

const Node *graph_scale(Graph *graph, double factor, const Node *node)
{
    return graph_multiply(graph, graph_constant(graph, factor), node);
}

const Node *graph_shift(Graph *graph, const Node *node, double offset)
{
    return graph_add(graph, node, graph_constant(graph, offset));
}

const Node *graph_if(Graph *graph, const Node *condition, const Node *then, const Node *otherwise)
{
    return APPLY(graph, OP_IF, condition, then, otherwise);
}

const Node *graph_positive(Graph *graph, const Node *node)
{
    return APPLY(graph, OP_LESS, graph_constant(graph, 0), node);
}

const Node *graph_truth(Graph *graph, const Node *node)
{
    return op_has(node->op, TRAIT_TRUTH) ? node : APPLY(graph, OP_NOT, APPLY(graph, OP_NOT, node));
}
