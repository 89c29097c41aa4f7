// The memory and disk that a plan needs.
#pragma once

#include "plan/plan.h"

// What a device allows. A recording larger than `batch_bytes` leaves it in several batches.
typedef struct {
    int64_t elements; // at one time
    size_t batch_bytes;
    size_t partial_bytes; // for reductions on their way
    int block;            // elements in a partial result
    bool in_place;        // a grid keeps one state, and two copies of what diffuses
} Allowance;

// In bytes, as doubles so that an absurd run can still be described.
typedef struct {
    double elements; // their slots, with the state twice
    double samples;  // one batch of rows, as stored and as packed
    double history;  // what delays read
    double largest_buffer;
    double host;
    double traces_file;
    double measures_file;
    double frames_file;
    double journal;     // the traces and frames once more, which checkpoints keep until the end
    double state_files; // its own, and the copy of the one that it starts from
    int64_t batch_rows;
    int64_t batch_frames;
} Footprint;

enum { DEFAULT_BATCH_BYTES = 128 << 20, UPLOAD_BYTES = 16 << 20 };

Footprint plan_footprint(const Plan *plan, Allowance allowance);
// With every element on the device at once.
Footprint whole_footprint(const Plan *plan);
double device_bytes(Footprint footprint);
double disk_bytes(Footprint footprint);
// The most that a part can log in one step. A grid's log keeps that much room to spare.
size_t events_in_a_step(Part part);
// Without measures, a grid's table has only the first cell of each copy.
int64_t elements_in_a_row(const PopulationPlan *population);
