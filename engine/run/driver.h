// Takes a plan through its time loop on a device: launches of bounded length, chained with no readback.
#pragma once

#include "output/report.h"
#include "run/independent.h"

typedef struct {
    // Either may be NULL, and stops the run by giving false.
    BatchTaker *take_batch;
    void *batch_context;
    bool (*progress)(void *context, double fraction, double seconds_left);
    void *progress_context;
} Listener;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const Plan *plan;
    Tuning tuning;
    Device *device;
    Independent *schedule;
    int64_t batch_rows;
    uint32_t logged; // entries in the device's log
    bool turned_stiff;
    bool interrupted;
    Report report;
} Driver;

const DeviceInfo *device_for(Arena *arena, const Experiment *experiment, Diagnostics *diagnostics);
// Given the first four members, chooses a device, compiles and takes the state to step 0. Close it in any case.
bool driver_open(Driver *driver);
// Hands on the traces and events as they come, and the measures at the end. It reports the elements that failed.
bool driver_run(Driver *driver, Listener listener);
void driver_close(Driver *driver);

// Adds the time since `*mark` to a phase, and moves the mark.
void driver_charge(Driver *driver, Phase phase, double *mark);
bool driver_out_of_memory(Driver *driver);
