// An Experiment lowered to what a device keeps (slots) and does (stages). Making one needs no device.
#pragma once

#include "config/experiment.h"
#include "graph/graph.h"

typedef enum {
    SLOT_STATE, // changes from step to step
    SLOT_FIXED, // differs between elements, but never changes
    SLOT_WHOLE, // likewise, but a 64-bit count for the clock
    SLOT_KINDS
} SlotKind;

// Something that each element keeps. The host computes its first value, in double precision.
typedef struct {
    const char *name; // or NULL
    Span where;
    const Node *initial;
} Slot;

typedef LIST(Slot) SlotList;

enum { MAX_INNER_STAGES = 3 };

// What each is given and gives is where the kernels call it.
typedef enum {
    // In a grid, a method's stages before its last. These and the next two are given each diffusing state's divergence.
    STAGE_INNER,
    STAGE_SETTLE = STAGE_INNER + MAX_INNER_STAGES, // keeps the divergences after a step, for what reads a derivative
    STAGE_INTEGRATE,                               // a fixed step; gives the new row of history
    STAGE_REACT,      // the events; gives which fired, then the values logged with each logged one
    STAGE_MEASURE,    // adds the present to the measures, given its weight
    STAGE_OBSERVE,    // gives the recorded variables
    STAGE_CONTRIBUTE, // gives the values that are reduced across elements
    STAGE_READ,       // gives what the host needs to finish the measures
    STAGE_FRAME,      // gives the variables of a grid's frames
    STAGE_CONDUCT,    // gives the weights of a plain medium's links
    // Under error control:
    STAGE_SLOPES,  // gives the derivatives
    STAGE_WATCH,   // given a later time, gives what must shorten a step to there
    STAGE_MARGINS, // gives what must be followed through a step
    STAGE_FACTOR,  // given a shift, gives the derivatives' own rates in time, then the factors of shift*I - Jacobian
    STAGE_SOLVE,   // given those, solves in place
    STAGE_KINDS
} StageKind;

typedef struct {
    const char *name; // or NULL
    const char *unit; // or NULL
    bool to_state;    // or to the stage's results
    size_t target;
    const Node *value; // its OP_STATE and OP_FIXED leaves index the slots
} Assignment;

// Straight-line assignments, all made from the values before the stage.
typedef LIST(Assignment) Stage;

// The state slots that error control keeps, from `first_control` on. kernels/element.cl says what they hold.
enum { CONTROL_TIME, CONTROL_TIME_LOW, CONTROL_STEP, CONTROL_SLOTS = 8 };

// One of the random numbers that each element draws on every step.
typedef struct {
    uint32_t id;
    bool normal; // or uniform
} StepDraw;

typedef LIST(StepDraw) StepDraws;

// The ring of past steps that delays read. A row holds a polynomial for each delayed state.
typedef struct {
    LIST(size_t) slots;
    size_t terms;
    size_t words; // in a row
    int64_t rows; // a power of two
    // The most steps in a launch, which must leave the rows that it started from so that it can be repeated.
    int64_t spare_rows;
} History;

// The results of STAGE_MARGINS, in this order.
typedef struct {
    size_t levels;    // a step ends where one of these changes
    size_t crossings; // smooth, and zero where a level changes
    size_t peaks;     // measures look at their maxima
    size_t curves;    // measures integrate them
} Margins;

typedef struct {
    const char *name;
    const char *unit; // or NULL
    Precision precision;
    bool is_time;
    const Node *value; // over OP_READING leaves, for the host to evaluate
} Measure;

// As kernels/across.cl numbers them.
typedef enum { REDUCE_SUM, REDUCE_MEAN, REDUCE_STD, REDUCE_MIN, REDUCE_MAX, REDUCE_KINDS } ReductionKind;

typedef struct {
    const char *name;
    const char *unit; // or NULL
    ReductionKind kind;
    size_t word;       // in a partial result
    size_t count_word; // that counts its elements
    const Population *population;
} Reduction;

// A diffusing state's tensor, in units of the cells' spacing, and zero where there is no cell.
typedef struct {
    Name name;
    const Node *tensor[MAX_AXES][MAX_AXES];
    const Node *least; // of the values that the run file gives
    size_t slot;
} Diffuser;

// The way to a neighbour, in cells. Each link also leads the other way.
typedef struct {
    int offset[MAX_AXES];
} Link;

// A step takes one pass over a grid for each time that cells need their neighbours' values.
typedef struct {
    LIST(Diffuser) diffusers;
    LIST(Link) links;
    const Node *inside;
    bool is_plain;  // a link's weight is the same throughout a copy; if not, each cell keeps its own
    bool checked;   // see plan/medium.h
    bool nan_lasts; // no step can make a diffusing state finite again
    size_t inner_stages;
    size_t passes;
    LIST(size_t) shown; // for each pass, the slots that neighbours see before it
    SlotList carried;   // state slots after the kept ones, which last only from one pass to the next
} Medium;

typedef struct {
    const Population *population;
    int64_t elements; // through all copies
    SlotList slots[SLOT_KINDS];
    Stage stages[STAGE_KINDS];
    // The first state slots are the model's states, and under error control the first of those have derivatives.
    size_t states;
    size_t moving;
    size_t checked; // these must stay finite
    size_t first_hold;
    size_t holds;
    size_t first_control;
    StepDraws draws;
    size_t number_slot; // where there are draws, the whole slot with the element's number
    bool draws_beside_noise;
    bool has_map;
    History history;
    NameList events;
    LIST(size_t) logged;            // events, by their place in that list
    LIST(Assignment) logged_values; // only their names and units
    bool has_switches;
    Margins margins;
    bool can_be_stiff;
    LIST(Measure) measures;
    NewValues peak_signals; // whose peak frequencies the measures use
    LIST(Reduction) reductions;
    size_t partial_words;
    Medium medium;
} PopulationPlan;

typedef struct NetworkPlan NetworkPlan;

// The populations are the experiment's. A network's first has as many of each kind of slot and result as any other,
// and its stages only count those.
typedef struct {
    const Experiment *experiment;
    LIST(PopulationPlan) populations;
    const NetworkPlan *network; // or NULL
} Plan;

// A range of a population's elements, on one device. Elements keep their numbers in the whole run.
typedef struct {
    const PopulationPlan *population;
    int64_t first;
    int64_t count;
} Part;

// NULL once the mistakes are reported.
const Plan *make_plan(Arena *arena, const Experiment *experiment, Diagnostics *diagnostics);
// Of the sweep.
bool uses_axis(const Node *node, size_t axis);
// All the elements that a device steps.
Part whole_part(const Plan *plan);
// About how many plain operations each costs an element.
double node_cost(const Node *node);
double stage_cost(const Stage *stage);
// An element fails by a checked slot; under error control also by a state's step, by an event, or by its history.
size_t failure_causes(const Plan *plan);
// Kept or carried.
const Slot *state_slot(const PopulationPlan *population, size_t index);
size_t slot_bytes(SlotKind kind, Precision precision);
// The value of an OP_FIXED or a constant where the clock reads it.
int64_t clock_count(double value);
