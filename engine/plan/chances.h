// The chance of a pair, and its bounds while one cell is held and the other is anywhere in a range. Ranges are the
// nodes of a binary tree over the cells, which holds the least and the greatest of each value that is borrowed.
#pragma once

#include "plan/wiring.h"
#include "plan/wiring_job.h"

typedef struct {
    Wirer *wirer;
    Graph graph; // of the bounds, so that the plan's stays as it is
    Rule rule;
    Tape chance;
    Tape bounds;
    LIST(uint32_t) names;
    double *tree; // by node, name, and low or high
} Chances;

// For a rule that draws. It lives in the wirer's arena.
Chances chances_of(Wirer *wirer);
// Where the rule does not tell, it is from a sample of pairs, less `margin` standard deviations.
double likely_synapses(const Chances *chances, double margin);
