// Tests identities by trying values for everything unknown, with a bound on the rounding.
#pragma once

#include "graph/graph.h"

enum { PROBE_SAMPLES = 3 };

// Known to within a few roundings of `magnitude`.
typedef struct {
    double value;
    double magnitude;
    bool sampled; // it would differ in another sample
    bool blind;   // a sampled term was too small to show, so a zero here proves nothing
} Estimate;

// Where the node `x` stands in each sample of the other unknowns.
typedef struct {
    const Node *x;
    Estimate at[PROBE_SAMPLES];
} Point;

// The x at which `line`, taken to be linear in x, is zero.
bool probe_root(const Node *line, const Node *x, Point *root);
// Whether `node` is zero at that point, whatever the other unknowns are.
bool probe_vanishes(const Node *node, const Point *point);
bool probe_is_finite(const Node *node, const Point *point);
// Whether `node` has one value whatever its unknowns are, as 2*a/a does.
bool probe_constant(const Node *node, double *value);
// Whether a node in which nothing varies is zero, or has lost digits to cancellation.
bool probe_cancels(const Node *node);
