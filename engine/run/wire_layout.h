// Lays one instance of a projection out as run/wires.h says. Private to the wires.
#pragma once

#include "run/wires.h"

// What an instance's synapses have turned out to have.
typedef struct {
    double least_delay;
    double most_delay;
    double smallest; // amount other than 0
    double largest;
    double drawn; // 0 if all their values are finite
} Survey;

typedef struct {
    Wires *wires;
    size_t index;
    const ProjectionPlan *projection;
    int64_t number;
    Instance *instance;
    Wirer wirer;
} Layout;

// Of the projection's targets, the share that this rank has.
double own_fraction(const Wires *wires, const ProjectionPlan *projection);
// From its connections to its tables and blocks. False if the host has no memory.
bool lay_out(Layout *layout, int64_t first_mark, Survey *survey);
void scale_amounts(const Wires *wires, size_t index, int64_t number, double scale);
void put_scalar(const Plan *plan, uint32_t *to, double value);
