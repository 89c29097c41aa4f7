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

typedef enum {
    STAGE_INTEGRATE, // assigns the state slots their values one step on
    STAGE_OBSERVE,   // assigns the recorded variables
    STAGE_KINDS
} StageKind;

typedef struct {
    const char *name;
    const char *unit; // or NULL
    size_t target;
    const Node *value; // over OP_STATE and OP_FIXED leaves, which index the slots
} Assignment;

// Straight-line assignments, all made from the values before the stage.
typedef LIST(Assignment) Stage;

typedef struct {
    const Population *population;
    int64_t elements; // through all copies
    SlotList slots[SLOT_KINDS];
    Stage stages[STAGE_KINDS];
} PopulationPlan;

typedef struct {
    const Experiment *experiment;
    LIST(PopulationPlan) populations;
} Plan;

// A range of a population's elements, on one device. Elements keep their numbers in the whole run.
typedef struct {
    const PopulationPlan *population;
    int64_t first;
    int64_t count;
} Part;

// NULL once the mistakes are reported.
const Plan *make_plan(Arena *arena, const Experiment *experiment, Diagnostics *diagnostics);
// About how many plain operations the stage costs an element.
double stage_cost(const Stage *stage);
size_t slot_bytes(SlotKind kind, Precision precision);
// The value of an OP_FIXED or a constant where the clock reads it.
int64_t clock_count(double value);
