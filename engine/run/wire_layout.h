// Lays one instance of a projection out as run/wires.h says. Private to the wires.
#pragma once

#include "plan/chances.h"
#include "run/wires.h"

typedef struct {
    Wires *wires;
    size_t index;
    const ProjectionPlan *projection;
    int64_t number;
    Instance *instance;
    Wirer wirer;
} Layout;

bool keeps_connections(const ProjectionPlan *projection);
// Of the projection's targets, the share that this rank has.
double own_fraction(const Wires *wires, const ProjectionPlan *projection);
// Gives a synapse's delay, its amount and its slots.
Tape tape_of_values(Layout *layout);
Timing timing_of(const Layout *layout);
// Makes room for so many synapses in each source's row, and leaves the words to the device.
void lay_rows(Layout *layout, const uint32_t *lengths);
// From its connections to its tables and blocks. False if the host has no memory.
bool lay_out(Layout *layout, int64_t first_mark, Survey *survey);
void scale_amounts(const Wires *wires, size_t index, int64_t number, double scale);
void put_scalar(const Plan *plan, uint32_t *to, double value);
