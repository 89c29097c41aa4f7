// Computes the first value of every slot, for a range of elements.
#pragma once

#include "graph/evaluate.h"
#include "plan/plan.h"

// With `packed`, slots go in fours, element by element, so that a GPU moves them as float4; the rest go one by one.
typedef struct {
    bool packed;
    int64_t stride; // elements, padding included
} SlotLayout;

// The slots that lie interleaved with this one, itself included.
size_t slots_interleaved(SlotLayout layout, SlotKind kind, size_t slot, size_t slot_count);
size_t slot_place(SlotLayout layout, SlotKind kind, size_t slot, size_t slot_count, size_t element);
// Runs a tape of nodes that never change. `readings` are for its OP_READING leaves, and the peak frequencies lie before
// them, counting back.
void evaluate_for_element(const Tape *tape, const Experiment *experiment, const Population *population, int64_t element,
                          const double *readings, double *values);
double listed_value(const ListedValues *listed, ElementPlace place);
// Populations and projections draw apart from each other.
uint64_t seed_of(const Experiment *experiment, const Population *population);
Tape initial_tape(Arena *arena, const PopulationPlan *population);
// Fills so many places of each kind's array, from the place `from` on. Those past the part's end repeat its last
// element.
bool fill_initial(const Experiment *experiment, const Tape *tape, Part part, SlotLayout layout, int64_t from,
                  int64_t places, void *arrays[SLOT_KINDS]);
