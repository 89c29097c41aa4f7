// A network's synapses as the device keeps them, in one buffer of 32-bit words. Tables of 64-bit places come first.
//
// For spikes, each source has a row: a word for each synapse, with its target's place and any delay of its own, and
// then each one's amount or mark. Synapses that a target goes through lie in slices of 32 targets, as
// kernels/synapses.cl says, with their sources in order.
#pragma once

#include "codegen/program.h"
#include "device/device.h"
#include "plan/wiring.h"

typedef struct {
    uint32_t *words; // on the host, until they are uploaded
    size_t count;
    size_t start;
} Block;

typedef struct RowDrawing RowDrawing;

// One instance of a projection. It keeps its connections, those of all ranks, only if they have states or are recorded.
typedef struct {
    Connections connections;
    uint32_t *ranks;           // each synapse's place among its target's
    Block blocks[ENDS];        // by source, and by target
    const RowDrawing *drawing; // where the device draws its rows, which then have no words on the host
} Instance;

// Where the synapses go. Zeros give all of them to the host.
typedef struct {
    double most_bytes;
    const char *holder;
    // A rank holds only the synapses onto its own places, which are whole slices. Other slices have no length, and
    // their marks keep their numbers.
    bool divided;
    int64_t first_place;
    int64_t own_places;
    Device *device;       // may draw large projections, and is then the one to upload to
    int64_t rows_at_once; // unless 0, it draws all that it can, so many rows in a launch
} WireRoom;

typedef struct {
    const Plan *plan;
    WireRoom room;
    Circuit circuit;
    size_t words;
    uint64_t *tables;
    Instance **instances;    // by projection
    uint32_t **places[ENDS]; // by projection and cell
    double *largest;         // amount, by channel
} Wires;

// NULL once the mistake is reported, or that the synapses need more than the room.
Wires *wires_new(Arena *arena, const Plan *plan, WireRoom room, Diagnostics *diagnostics);
// As far as the rules tell, before any is made.
double expected_wire_bytes(const Plan *plan);
// Adds their memory to `bytes`. It makes them, to find their mistakes, unless that would take long.
bool check_wires(Arena *arena, const Plan *plan, double *bytes, Diagnostics *diagnostics);
// NULL is allowed.
void wires_free(Wires *wires);
int64_t wires_count(const Wires *wires);
// It may be repeated, until the host's copy is dropped.
void wires_upload(const Wires *wires, Device *device, Buffer *buffer);
// Blocks by target stay where synapses have states.
void wires_drop_uploaded(Wires *wires);
uint64_t *wires_table(const Wires *wires, size_t index, int64_t instance, End end);
// Where a synapse's word lies in its instance's block by target, and how far its first slot is from there.
size_t incoming_word(const Wires *wires, size_t projection, int64_t instance, int64_t target, uint32_t rank,
                     size_t *first_slot);
double synapse_bytes(const Plan *plan, const ProjectionPlan *projection);
double scalar_at(const Plan *plan, const uint32_t *words);
