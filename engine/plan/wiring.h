// Makes a projection's connections, and evaluates expressions for its synapses.
#pragma once

#include "graph/evaluate.h"
#include "plan/network.h"

// One copy's projection, with the values that it borrows from the cells at each end.
typedef struct {
    Arena arena;
    const Plan *plan;
    const ProjectionPlan *projection;
    int64_t copy;
    uint64_t seed;
    double **borrowed[ENDS]; // by name and cell; each is made when a tape first needs it
    int64_t undefined[ENDS]; // the first pair whose chance is NaN, once one is met
} Wirer;

// By source. Cells are numbered through the populations of their end.
typedef struct {
    int64_t count;
    int64_t *starts;
    uint32_t *targets;
    uint32_t *edges; // where a file's connections are narrowed, their rows in it
    bool by_target;  // they were drawn so, and a synapse's place is then its target
} Connections;

typedef struct {
    int64_t cells[ENDS];
    int64_t place; // tells its draws from those of its source's others
    int64_t edge;
    const double *given; // what a tape's OP_GIVEN and OP_RESULT leaves read
    const double *slots;
    double time;
} Synapse;

Wirer wirer_new(const Plan *plan, const ProjectionPlan *projection, int64_t copy);
void wirer_free(Wirer *wirer);
Tape synapse_tape(Wirer *wirer, NodeList roots);
Synapse synapse_at(const Connections *connections, int64_t source, int64_t synapse);
void evaluate_synapse(const Wirer *wirer, const Tape *tape, const Synapse *synapse, double *values);

typedef enum { WIRED, TOO_MANY_SYNAPSES, TOO_FEW_SOURCES, UNDEFINED_CHANCE, NO_HOST_MEMORY } WiringResult;

// In time proportional to the synapses made. It gives up once there are more than `most`.
WiringResult connect_cells(Wirer *wirer, double most, Connections *connections);
void connections_free(Connections *connections);
