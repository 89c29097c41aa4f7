// Puts a run's OpenCL program together: a few definitions, the generated stages, and the loops of kernels/.
#pragma once

#include "plan/network.h"
#include "plan/slabs.h"

// How a work-group takes a tile of a grid through several steps. With no `steps`, each launch is one pass over all.
typedef struct {
    int patch[MAX_AXES]; // a work-item's vectors along each axis
    int crew[MAX_AXES];  // work-items along each
    int steps;           // the most in a launch
} Tiling;

// In cells.
int64_t tile_extent(Tiling tiling, int width, size_t axis);

// What a network's wiring has turned out to be. Delays are in steps.
typedef struct {
    int64_t least_delay; // of spikes
    int64_t most_delay;
    int64_t most_sum_delay;
    int tiers; // whole numbers in a sum of amounts
    int tier_bits;
    int64_t mark_words; // for one step of one copy
    double rows;        // in one copy: sources times their projections
    double synapses;    // that spikes go through
    double terms;       // synapses that are visited on every step
    bool divided;       // among a team, by target
    int64_t own_places; // of this rank, where it is
} Circuit;

// That a cell's terms are summed in, under every crewing.
enum { STRANDS = 16 };

// How a network's cells and spikes are dealt to work-items: kernels/network.cl.
typedef struct {
    int crew;      // work-items in a group
    int span;      // vectors in a group
    int window;    // steps
    int team;      // work-items that send one spike together
    bool resident; // cells stay in registers from one window to the next
    bool local_inbox;
    bool shares_sums; // the whole crew takes the terms of the group's cells
} Crewing;

// How elements are dealt to work-items. It changes the speed, and no result but the rounding of a reduction.
typedef struct {
    int width;   // elements in a vector
    int bundle;  // vectors that one work-item steps in turn, to fill each other's waits
    int unroll;  // steps in one pass of the loop; under error control, above 1 unrolls the stages
    int group;   // work-items in a work-group
    int stretch; // steps of a pass between its looks for a sample
    int block;   // elements that the loop reduces together: 1, a vector, or an NVIDIA warp
    bool relays; // a bundle goes through a step together, leg by leg
    Tiling tiling;
    Slabs slabs;
    Crewing crewing;
    Circuit circuit;
} KernelShape;

// Where the parts of one copy's mail start, in words, after the step that it has reached.
typedef struct {
    bool whole; // one group takes the copy
    int64_t groups;
    int64_t senders;
    int64_t ring_rows;
    int64_t shown_rows;
    int64_t counts;
    int64_t sums;
    int64_t shown;
    int64_t posted; // where the copy is divided: a count, and that many spikes
    int64_t marks;
    int64_t end;
} Mail;

// That this device steps, of each copy.
int64_t own_places(const Plan *plan, Circuit circuit);
Mail mail_of(const Plan *plan, KernelShape shape);
// Of a synapse's word; its own delay has the rest.
int place_bits(const Plan *plan);

// What the kernels' optional parameters are for: kernels/launch.cl.
typedef enum {
    NEED_AFTER,
    NEED_FIXED,
    NEED_COUNTS,
    NEED_TABLES,
    NEED_HISTORY,
    NEED_SEED,
    NEED_FAILURES,
    NEED_SAMPLES,
    NEED_PARTIALS,
    NEED_LOG,
    NEED_WEIGHTS,
    NEED_SHOWN,
    NEED_CARRIED,
    NEED_SLAB,
    NEED_KINDS
} Need;

bool program_needs(const PopulationPlan *population, KernelShape shape, Need need);
// `method` is the experiment's, or stiff for the elements that have turned out so.
const char *program_source(Arena *arena, const Plan *plan, Method method, KernelShape shape);
// The kernels that take spectra.
const char *spectrum_source(Arena *arena, Precision precision);
