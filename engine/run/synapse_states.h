// Moves what changes in a network's synapses between the device and records that depend on no layout or division.
#pragma once

#include "run/schedule.h"
#include "run/wires.h"

typedef struct {
    Schedule *schedule;
    const Wires *wires;
    Buffer *buffer;
} DeviceWires;

// A synapse's record has the step of its last change, if it keeps that, and then its states. Records go by source.
size_t record_words(const Plan *plan, const ProjectionPlan *projection);
// Every rank calls it, and rank 0 gets the copy's records. False if a host has no memory, or the team is broken.
bool read_synapses(DeviceWires held, size_t projection, int64_t copy, uint32_t *records);
// Gives the part's synapses their initial states.
void renew_synapses(DeviceWires held);
void save_synapses(DeviceWires held, Snapshot *snapshot);
// False if the snapshot is of other synapses, or the host has no memory.
bool restore_synapses(DeviceWires held, const Snapshot *snapshot);
