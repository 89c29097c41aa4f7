// Fixed-step methods, as transformations of the graph.
#pragma once

#include "plan/planner.h"

typedef struct {
    NodeList states; // one step on
    NodeList first_slopes;
    NodeList last_slopes;
} Step;

// By a Butcher tableau; each list has a node for each of the planner's states.
Step runge_kutta_step(Planner *planner, NodeList derivatives);
// Its `derivatives` are at the present, and leave out holds. False once a mistake is reported.
bool rush_larsen_step(Planner *planner, NodeList derivatives, NodeList *stepped);

// Linear equations x' = slopes*x + inputs, in `count` states. The matrix goes row by row.
typedef struct {
    size_t count;
    NodeList states;
    NodeList slopes;
    NodeList inputs;
} LinearBlock;

// Its states one step on, exactly. False unless the matrix never changes and is small enough.
bool exact_block_step(Planner *planner, LinearBlock block, NodeList *stepped);
NodeList state_leaves(const Planner *planner);
