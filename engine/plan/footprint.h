// The memory and disk that a plan needs.
#pragma once

#include "plan/plan.h"

// What a device allows. A recording larger than `batch_bytes` leaves it in several batches.
typedef struct {
    int64_t elements; // at one time
    size_t batch_bytes;
    size_t partial_bytes; // for reductions on their way
    int block;            // elements in a partial result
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
    int64_t batch_rows;
} Footprint;

enum { DEFAULT_BATCH_BYTES = 128 << 20, UPLOAD_BYTES = 16 << 20 };

Footprint plan_footprint(const Plan *plan, Allowance allowance);
// With every element on the device at once.
Footprint whole_footprint(const Plan *plan);
double device_bytes(Footprint footprint);
