// How an expression depends on one of its nodes. Bulky nodes other than `x` count as independent of it.
#pragma once

#include "graph/graph.h"

// slope*x + offset, where neither mentions x.
typedef struct {
    const Node *slope;
    const Node *offset;
} Line;

bool mentions(const Node *node, const Node *x);
bool line_in(Graph *graph, const Node *node, const Node *x, Line *line);
const Node *substitute(Graph *graph, const Node *node, const Node *x, const Node *value);
// The derivative of a smooth expression; NaN where x passes through anything else.
const Node *derivative(Graph *graph, const Node *node, const Node *x);
// The slope of an operation whose arguments have these, between its jumps and kinks.
const Node *chain_rule(Graph *graph, const Node *node, const Node *const slopes[MAX_ARGS]);
// Whether each expression is a sum of multiples of `variables`, and of terms free of them. It sees into bulky nodes.
bool all_linear_in(NodeList expressions, NodeList variables);
