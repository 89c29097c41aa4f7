// The hash-consed expression graph. Building a node folds constants and changes no other result by a bit.
#pragma once

#include "base/map.h"
#include "graph/ops.h"

typedef struct Node Node;

struct Node {
    // These four are the node's identity.
    const Node *args[MAX_ARGS];
    double value; // where nothing varies
    uint32_t index;
    Op op;

    unsigned varies;
    uint32_t id; // above those of its arguments
    uint32_t depth;
    uint32_t size;     // written out as a tree, a bulky argument counting as one
    const char *label; // the model's name for it, if any
};

typedef LIST(const Node *) NodeList;

enum { MAX_GRAPH_NODES = 2000000, MAX_GRAPH_DEPTH = 12000 };

typedef struct {
    Arena *arena;
    Map nodes;
    uint32_t names;
    bool too_large; // past either limit above; nodes built since then are NaN
} Graph;

const Node *graph_constant(Graph *graph, double value);
const Node *graph_leaf(Graph *graph, Op op, size_t index);
// Unused arguments are NULL.
const Node *graph_node(Graph *graph, Op op, size_t index, const Node *const args[MAX_ARGS]);
// A new OP_NAMED node, equal to no other.
const Node *graph_named(Graph *graph, const Node *value, const char *label);
// `node` over other arguments, keeping its label.
const Node *graph_rebuild(Graph *graph, const Node *node, const Node *const args[MAX_ARGS]);
// Gives an unlabelled operation a name for the kernel's reader.
const Node *graph_label(const Node *node, const char *label);

#define APPLY(graph, op, ...) graph_node(graph, op, 0, (const Node *[MAX_ARGS]){__VA_ARGS__})

const Node *graph_add(Graph *graph, const Node *a, const Node *b);
const Node *graph_subtract(Graph *graph, const Node *a, const Node *b);
const Node *graph_multiply(Graph *graph, const Node *a, const Node *b);
const Node *graph_divide(Graph *graph, const Node *a, const Node *b);
const Node *graph_scale(Graph *graph, double factor, const Node *node);
const Node *graph_shift(Graph *graph, const Node *node, double offset);
const Node *graph_if(Graph *graph, const Node *condition, const Node *then, const Node *otherwise);
const Node *graph_positive(Graph *graph, const Node *node);
// 1 or 0.
const Node *graph_truth(Graph *graph, const Node *node);
const Node *graph_whole_power(Graph *graph, const Node *base, int exponent);

int node_arity(const Node *node);
bool node_is(const Node *node, double value);
// Whether it keeps one value through an element's whole run.
bool node_is_fixed(const Node *node);
// Pattern searches take a bulky node as an unknown, which keeps their cost per node bounded.
bool node_is_bulky(const Node *node);
