// What a run did and how long each part took: run.json, and the summary for people.
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <stdio.h>

typedef enum {
    PHASE_SETUP,
    PHASE_BUILD,
    PHASE_LOOP,
    PHASE_READBACK,
    PHASE_WRITE,
    PHASE_PLOT,
    PHASE_TOTAL,
    PHASE_COUNT
} Phase;

enum { DEVICE_NAME_CHARS = 256 };

// One of a run's devices. It holds no pointer, so that a letter can carry it.
typedef struct {
    char name[DEVICE_NAME_CHARS];
    int number; // on its machine
    int rank;
} DeviceTag;

// A device has taken some elements from one time to another.
typedef struct {
    DeviceTag device;
    int64_t first;
    int64_t count;
    double from;
    double to;
} Stint;

typedef struct {
    const char *device;
    LIST(Stint) stints;
    bool is_resumed;
    double earlier_share; // of the work, which its checkpoint had done
    int64_t earlier_steps;
    int64_t elements;
    int64_t synapses;
    int64_t steps;
    int64_t launches;
    int64_t readbacks;
    int64_t checkpoints;
    double seconds[PHASE_COUNT];
} Report;

// One that goes on from an earlier stint joins it.
void report_add_stint(Arena *arena, Report *report, Stint stint);
const char *phase_name(Phase phase);
double element_steps_per_second(const Report *report);
const char *duration_text(Arena *arena, double seconds);
void report_write_json(FILE *file, const Report *report);
void report_describe(Text *out, const Report *report);
