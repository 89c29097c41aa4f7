// Takes removable 0/0 out of quotients, so that x/(1 - exp(-x)) is right at and beside x = 0.
#pragma once

#include "base/number.h"
#include "graph/rewrite.h"

// Run it before folding. `precision` must outlive it.
Rewriter limit_rewriter(Graph *graph, const Precision *precision);
