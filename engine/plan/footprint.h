// The memory and disk that a plan needs.
#pragma once

#include "plan/plan.h"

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

// A recording larger than `batch_bytes` leaves the device in several batches.
Footprint plan_footprint(const Plan *plan, size_t batch_bytes);
