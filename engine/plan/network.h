// What a plan holds of a network beside its populations: its projections, and the stages by which they reach cells.
#pragma once

#include "plan/plan.h"

// How a spike gets from its source to its targets' states. As kernels/synapses.cl numbers them.
typedef enum {
    DELIVER_NOTHING,
    DELIVER_COUNTED,  // every synapse adds the same, so a target needs only their count
    DELIVER_REPEATED, // every synapse does the same, and a target does it that many times
    DELIVER_SUMMED,   // each adds an amount of its own that never changes; the sum is kept in integers
    DELIVER_ORDERED,  // anything else: each is marked, and the target goes through the marked ones in order
} Delivery;

// What a projection's stages are given: a count, a sum or the steps since the synapse last changed; then draws; then
// the values that the source shows. A synapse's slots are their first results, and a sum's terms follow those.
enum {
    GIVEN_AMOUNT,
    GIVEN_UNIFORM,
    SYNAPSE_DRAWS = 4,
    GIVEN_NORMAL = GIVEN_UNIFORM + SYNAPSE_DRAWS,
    GIVEN_SHOWN = GIVEN_NORMAL + SYNAPSE_DRAWS
};

typedef enum { ROLE_ARRIVE, ROLE_FIRE, ROLE_DRIFT, ROLE_TERM, ROLES = ROLE_TERM + MAX_INNER_STAGES + 1 } Role;

// A name that synapses take from their cells, as each population that has been asked for it has it.
typedef struct {
    const char *name;
    const Node **by_population;
} Borrowed;

// A way into cells, which they go through in order. Several projections' sums may share one.
typedef struct {
    size_t projection;    // the first
    size_t channel;       // of the counts, or of the sums
    bool *reaches;        // by population
    Stage *stages[ROLES]; // each by population
} Port;

typedef struct {
    Name name;
    const char *unit;
    const Node *value;
    ReductionKind kind; // where it is reduced
} SynapseTrace;

// Its nodes are for the host. Their OP_RESULT leaves are the synapse's slots.
typedef struct {
    const Projection *projection;
    Delivery delivery;
    bool sums;
    bool fires;      // acts when its target does
    bool drifts;     // has states that move on every step
    bool keeps_time; // has states that catch up at each event
    size_t draws[2]; // uniform and normal, in an event
    size_t port;
    const Node *chance; // of each pair; under another rule, whether it is allowed
    const Node *delay;
    const Node *amount;
    NodeList slots;     // their first values
    size_t states;      // the first of those, which change
    const Node *weight; // NULL unless it changes or is recorded
    LIST(SynapseTrace) variables;
    LIST(SynapseTrace) reductions;
    LIST(SynapseTrace) kept; // where there are states: the weight, and then each other state
    int64_t instances;       // copies take turns at these
    double expected;         // synapses in one, where the rule tells
    // The places from the first of each end's cells to its last, and where its tables of rows and of slices start.
    int64_t first_place[ENDS];
    int64_t span[ENDS];
    int64_t tables[ENDS];
} ProjectionPlan;

struct NetworkPlan {
    Graph *graph;
    LIST(ProjectionPlan) projections;
    LIST(Port) ports;
    LIST(Borrowed) borrowed;
    NodeList shown;                     // over OP_PRE leaves
    Stage *shows[MAX_INNER_STAGES + 1]; // gives those before each pass; by population
    size_t inputs;                      // the most parameters that sums add to in one population
    size_t counted_channels;
    size_t summed_channels;
    bool splits; // spikes arrive in a phase of their own, so that sums see what they did
    bool keeps_spikes;
    size_t phases;
    int64_t table_entries; // at the head of the wires; the first are the units of the summed channels
    bool *is_wired_by;     // by axis of the sweep: whether the synapses are made from its value
    int64_t *spike_events; // by population, among its events; -1 for none
};

typedef struct {
    int64_t first;
    int64_t end;
} Copies;

// A network's parts are whole copies.
Copies copies_in(Part part);
// Its synapses lie by target too, each with its slots.
bool has_incoming(const ProjectionPlan *projection);
bool has_own_delays(const ProjectionPlan *projection);
// In steps, where it has not.
int64_t shared_delay(const Experiment *experiment, const ProjectionPlan *projection);
// Of one instance's table: where each source's row starts, or where each slice of targets and its marks do.
int64_t table_length(const ProjectionPlan *projection, End end);
