// Interval arithmetic as a transformation of the graph: bounds on an expression, from bounds on its inputs.
#pragma once

#include "graph/graph.h"

typedef struct {
    const Node *low;
    const Node *high;
} Range;

typedef struct {
    Graph *graph;
    // Gives the range of an input. It leaves `low` NULL for one value, or for a function that counts as monotone.
    Range (*of_input)(void *context, const Node *input);
    void *context;
    Map done;
    Map doubts;
} Encloser;

Range constant_range(Graph *graph, double low, double high);
Range enclose(Encloser *encloser, const Node *node);
// 1 where the node may be NaN within the ranges: by a division by 0, or outside a function's domain.
const Node *may_be_undefined(Encloser *encloser, const Node *node);
