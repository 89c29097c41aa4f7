// Walks over the graph that visit each node once.
#pragma once

#include "graph/graph.h"

typedef struct Rewriter Rewriter;

// Gives what `node` becomes, once its arguments have become `args`.
typedef const Node *RewriteRule(Rewriter *rewriter, const Node *node, const Node *const args[MAX_ARGS]);

// Remembers its results, so one rewriter serves many roots.
struct Rewriter {
    Graph *graph;
    RewriteRule *rule; // NULL only rebuilds
    void *context;
    bool skips_bulky; // the rule gets a bulky node's own arguments
    Map done;
};

const Node *rewrite(Rewriter *rewriter, const Node *node);
// Settles what `node` becomes, whatever the rule says.
void rewrite_as(Rewriter *rewriter, const Node *node, const Node *replacement);
NodeList rewrite_all(Rewriter *rewriter, NodeList nodes);
// Each of `nodes`, with every one of `zeroed` replaced by 0.
NodeList with_zeros(Graph *graph, NodeList nodes, NodeList zeroed);
// Takes out every OP_NAMED, which lets constants fold.
Rewriter folding_rewriter(Graph *graph);

// The nodes under some roots, arguments first.
typedef struct {
    NodeList nodes;
    Map uses;
} Ordering;

void ordering_add(Arena *arena, Ordering *ordering, const Node *root);
Ordering ordering_of(Arena *arena, NodeList roots);
// How many nodes and roots refer to it.
size_t ordering_uses(const Ordering *ordering, const Node *node);
size_t ordering_position(const Ordering *ordering, const Node *node);
