// Rewrites the expressions of a time step into few and fast device operations. Results move only by rounding,
// and what feeds a comparison, a floor or the edge of a domain stays exactly as written.
#pragma once

#include "base/number.h"
#include "graph/graph.h"

NodeList tune(Graph *graph, NodeList roots, Precision precision);
