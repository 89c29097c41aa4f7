// Time-stepping methods, as transformations of the graph.
#pragma once

#include "config/experiment.h"
#include "graph/graph.h"

// The value of each of `states` one step on, given their `derivatives`.
NodeList method_step(Graph *graph, const Experiment *experiment, NodeList states, NodeList derivatives);
