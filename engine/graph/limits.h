// Takes removable 0/0 out of quotients, so that x/(1 - exp(-x)) is right at and beside x = 0.
#pragma once

#include "base/number.h"
#include "graph/rewrite.h"

// The index of an OP_IF that takes a series close to such a point. Its two branches meet smoothly.
enum { LIMIT_GUARD = 1 };

// Run it before folding. `precision` must outlive it.
Rewriter limit_rewriter(Graph *graph, const Precision *precision);
