// The schedule for independent elements: their buffers on a device, and the launches of its time loops.
// Failures of the device show in `device_ok`.
#pragma once

#include "device/device.h"
#include "output/batch.h"
#include "run/event_log.h"
#include "run/sampler.h"
#include "run/shape.h"

typedef struct Independent Independent;

// The most steps in one launch, which keeps the kernel's counters in 32 bits.
enum { MAX_LAUNCH_STEPS = 1 << 28 };

typedef struct {
    double time;  // NaN where the element did not fail
    size_t cause; // as `failure_causes` counts them
} Failure;

// The first four are of the latest launch under error control.
typedef struct {
    uint32_t busy;  // an element has tries left to make before the horizon
    uint32_t stiff; // one that has turned stiff has not finished
    uint32_t steps; // the most that any has taken in the run
    uint32_t lag;   // the share of the run that the slowest has to go, in 30 bits
    uint32_t failures;
    uint32_t logged;
} LaunchStatus;

// Compiles the program and makes the buffers, for parts as large as this one.
Independent *independent_new(Arena *arena, Device *device, const Plan *plan, Part part, Tuning tuning,
                             int64_t batch_rows);
// Uploads the initial values. False if the host has no memory for that.
bool independent_fill(Independent *schedule, Part part);
// NULL is allowed.
void independent_free(Independent *schedule);
// Compiles the stiff method, for the elements that have turned out to need it.
void independent_add_stiff(Independent *schedule);

// Samples go to these rows until the next call.
void independent_begin_batch(Independent *schedule, int64_t first_row, int64_t rows);
// Goes from one fixed step to a later one. A run's first launch is from 0 to 0: its events, samples and checks.
Launch *independent_advance(Independent *schedule, int64_t from, int64_t to);
// Gives the elements of one method so many tries towards a time. A run's first launch has none.
Launch *independent_try(Independent *schedule, Method method, int64_t tries, double horizon);
// Takes back the latest launch, after which the log held this many entries.
void independent_undo(Independent *schedule, uint32_t logged);
// Waits for the launches so far.
LaunchStatus independent_status(Independent *schedule);
EventLog *independent_log(Independent *schedule);
void independent_clear_log(Independent *schedule);

// Lets the driver finish compiling the sampler ahead of time.
void independent_warm_up(Independent *schedule);
Packed independent_pack(Independent *schedule);
// Packs and reads the batch, which is valid until the next call; it has no columns if nothing is recorded.
Batch independent_collect(Independent *schedule);
// The buffer that the latest launch writes, laid out as plan/initial.h says.
const Buffer *independent_state(const Independent *schedule, size_t *bytes);
// As of the last collection.
int64_t independent_failure_count(const Independent *schedule);
void independent_read_failures(Independent *schedule, int64_t first, int64_t count, Failure *failures);
// After the last step, from the part's first element on: each element's results of STAGE_READ in turn, in the run's
// precision.
void independent_read_readings(Independent *schedule, int64_t first, int64_t count, void *readings);
