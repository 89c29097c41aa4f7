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
