// The launches of a network's time loop.
#pragma once

#include "run/schedule.h"
#include "run/wires.h"

typedef struct Network Network;

typedef Stop NetworkStop;

// Uploads the wires. It takes its kernel from the schedule.
Network *network_new(Schedule *schedule, Wires *wires);
// Takes the schedule's part, newly filled, to step 0.
void network_start(Network *network);
// Queues launches towards that step, and gives how many. Until a stop is level, it repeats the last.
int64_t network_advance(Network *network, int64_t to);
NetworkStop network_wait(Network *network);
NetworkStop network_last_stop(const Network *network);
// The place, through all copies, of the first cell that failed.
int64_t network_failed_place(Network *network, Failure *failure);
const Buffer *network_wires(const Network *network);
// Of the device's memory, beside the cells.
double network_bytes(const Plan *plan, KernelShape shape, const Wires *wires, double *largest);
