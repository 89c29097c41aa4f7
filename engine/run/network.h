// The launches of a network's time loop. Every rank of a team makes the same calls, and gets the same answers but for
// `logged`.
#pragma once

#include "run/synapse_states.h"

typedef struct Network Network;

// Uploads the wires. It takes its kernels from the schedule's program, and serves parts as large as the schedule's.
Network *network_new(Schedule *schedule, const Wires *wires);
// Takes the schedule's part, newly filled, to step 0.
void network_start(Network *network);
// At a level stop, adds the mail in flight and the synapses' states, with a value for each copy.
void network_save(Network *network, Snapshot *snapshot);
// In place of the start. False if the snapshot is of another network, or the host has no memory.
bool network_resume(Network *network, const Snapshot *snapshot);
// From a level stop, queues launches towards that step, and gives how many.
int64_t network_advance(Network *network, int64_t to);
// From any other, repeats the launch for the copies that it left behind.
int64_t network_catch_up(Network *network);
Stop network_wait(Network *network);
Stop network_last_stop(const Network *network);
// The place, through all the run's copies, of the first cell that failed.
int64_t network_failed_place(Network *network, Failure *failure);
DeviceWires network_wires(const Network *network);
// Of the device's memory, beside so many places.
double network_bytes(const Plan *plan, KernelShape shape, const Wires *wires, int64_t elements, double *largest);
