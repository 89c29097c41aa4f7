// A network's traces by population, and what is recorded of its synapses.
#pragma once

#include "run/network.h"

typedef struct NetworkTables NetworkTables;

// NULL once it is reported that the traces of synapses are too large.
NetworkTables *network_tables_new(DeviceWires held, int64_t batch_rows, Diagnostics *diagnostics);
// The loop must then stop at each row, for the host to read them.
bool traces_synapses(const Plan *plan);
// If a row falls on this step. Every rank of a team calls it, and rank 0 gets the values.
void sample_synapses(NetworkTables *tables, int64_t step);
// Names the columns of the batch that the sampler gave, and adds those of synapses. Every part has the same columns,
// with those of their elements that lie in it. The batch is valid until the next call.
Batch split_traces(NetworkTables *tables, Batch joined);
// After the last step, the part's rows of the weights and of the synapses' states. Every rank calls it, for rank 0.
bool hand_on_weights(NetworkTables *tables, BatchTaker *take, void *context);
