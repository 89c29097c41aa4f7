// The schedule for independent elements: their buffers on a device, and the launches of kernels/independent.cl.
// Failures of the device show in `device_ok`.
#pragma once

#include "device/device.h"
#include "output/batch.h"
#include "run/shape.h"

typedef struct Independent Independent;

// The most steps in one launch, which keeps the kernel's counters in 32 bits.
enum { MAX_LAUNCH_STEPS = 1 << 28 };

typedef struct {
    int64_t step; // -1 where the element did not fail
    size_t slot;
} Failure;

// Compiles the program and makes the buffers.
Independent *independent_new(Arena *arena, Device *device, const Plan *plan, Part part, KernelShape shape,
                             int64_t batch_rows);
// Uploads the initial values. False if the host has no memory for that.
bool independent_fill(Independent *schedule);
// NULL is allowed.
void independent_free(Independent *schedule);

// Goes from one step to a later one, recording into the batch that starts at `batch_row`. A run's first launch is
// from 0 to 0: it records and checks the initial values.
Launch *independent_advance(Independent *schedule, int64_t from, int64_t to, int64_t batch_row);
// Lets the driver finish compiling the sampler ahead of time.
void independent_warm_up(Independent *schedule);
// Packs and reads these rows. The batch is valid until the next call; it has no columns if nothing is recorded.
Batch independent_collect(Independent *schedule, int64_t first_row, int64_t rows);
// The buffer that the latest launch writes, laid out as plan/initial.h says.
const Buffer *independent_state(const Independent *schedule, size_t *bytes);
// As of the last collection.
int64_t independent_failure_count(const Independent *schedule);
void independent_read_failures(Independent *schedule, int64_t first, int64_t count, Failure *failures);
