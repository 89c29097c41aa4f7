// How long devices take over elements, and how to share those so that all end together.
#pragma once

#include "device/catalogue.h"
#include "plan/plan.h"

typedef struct {
    double rate; // elements taken through the whole run in a second
    double fill; // fewer elements than this take as long
} Pace;

typedef LIST(Pace) Paces;

// Only its ratio to another device's means much.
Pace guess_pace(const Plan *plan, const DeviceInfo *device);
// For the whole run.
double pace_seconds(Pace pace, int64_t elements);
// The whole units that it takes through the whole run in that time.
int64_t pace_elements(Pace pace, double seconds, int64_t unit);
// The least time in which they take these elements through the whole run together.
double shared_seconds(Paces paces, int64_t elements, int64_t unit);
