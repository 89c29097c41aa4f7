// The way from what the time loop stores to a Batch of traces: its buffers, the reductions, packing and the readback.
#pragma once

#include "codegen/program.h"
#include "device/device.h"
#include "output/batch.h"

typedef struct Sampler Sampler;

// What the time loop is handed.
typedef struct {
    Buffer *samples;
    Buffer *partials;
    Buffer *recorded;  // the recorded elements of the part, sorted
    Buffer *row_times; // under error control, each as high and low
    size_t columns;
    int64_t first_row;
    int64_t rows;
} SampleTargets;

// A batch as kernels/sampler.cl packs it, still on the device.
typedef struct {
    Buffer *buffer;
    size_t row_values;
    int64_t first_row;
    int64_t rows;
} Packed;

// For parts of up to `stride` elements, padding included. It takes its kernels from the device's latest program.
Sampler *sampler_new(Arena *arena, Device *device, const Plan *plan, int64_t stride, int block, int64_t batch_rows);
void sampler_free(Sampler *sampler);
// False if the host has no memory for it.
bool sampler_begin_part(Sampler *sampler, Part part);
void sampler_begin_batch(Sampler *sampler, int64_t first_row, int64_t rows);
SampleTargets sampler_targets(const Sampler *sampler);
// With no `rows` it only lets the driver finish compiling.
Packed sampler_pack(Sampler *sampler, Buffer *failures, Buffer *status, int64_t rows);
// The batch is valid until the next call; it has no columns if nothing is recorded.
Batch sampler_read(Sampler *sampler, int64_t *failure_count);
