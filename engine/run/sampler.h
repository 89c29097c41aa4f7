// The way from what the time loop stores to a Batch of traces: its buffers, the reductions, packing and the readback.
#pragma once

#include "codegen/program.h"
#include "device/device.h"
#include "output/batch.h"
#include "output/snapshot.h"
#include "run/team.h"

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

// It takes its kernels from the device's latest program.
Sampler *sampler_new(Arena *arena, Device *device, const Plan *plan, int block);
// NULL is allowed.
void sampler_free(Sampler *sampler);
// The device has `stride` elements from `origin` on, padding included. False if the host has no memory for it.
bool sampler_begin_part(Sampler *sampler, Part part, int64_t origin, int64_t stride, int64_t batch_rows);
void sampler_begin_batch(Sampler *sampler, int64_t first_row, int64_t rows);
SampleTargets sampler_targets(const Sampler *sampler);
// Leaves the batch with only its first rows.
void sampler_cut_batch(Sampler *sampler, int64_t rows);
// Brings every rank's batch into rank 0's sampler of the `whole`, which is NULL elsewhere. False without memory.
bool sampler_join(const Sampler *sampler, Team *team, Sampler *whole);
// Under error control a batch has no complete row until its last is, so a snapshot keeps it as it stands.
void sampler_save(const Sampler *sampler, Snapshot *snapshot);
bool sampler_restore(const Sampler *sampler, const Snapshot *snapshot);
// With no `rows` it only lets the driver finish compiling.
Packed sampler_pack(Sampler *sampler, Buffer *failures, Buffer *status, int64_t rows);
// The batch is valid until the next call; it has no columns if nothing is recorded.
Batch sampler_read(Sampler *sampler, int64_t *failure_count);
