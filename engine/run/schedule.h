// A part on its device: the program, the buffers that every time loop is handed, and what is read back from them.
// Failures of the device show in `device_ok`.
#pragma once

#include "run/event_log.h"
#include "run/sampler.h"
#include "run/shape.h"
#include "run/upload.h"

// The most steps in one launch, which keeps the kernel's counters in 32 bits.
enum { MAX_LAUNCH_STEPS = 1 << 28 };

typedef struct {
    double time;  // NaN where the element did not fail
    size_t cause; // as `failure_causes` counts them
} Failure;

typedef struct {
    int64_t element; // in a network, its place through all copies
    Failure failure;
} FailedElement;

// The first four are of the latest launch under error control, and the last two of a grid.
typedef struct {
    uint32_t busy;  // an element has tries left to make before the horizon
    uint32_t stiff; // one that has turned stiff has not finished
    uint32_t steps; // the most that any has taken in the run
    uint32_t lag;   // the share of the run that the slowest has to go, in 30 bits
    uint32_t failures;
    uint32_t logged;
    uint32_t first_failed; // the complement of that element's number
    uint32_t halts[2];     // the launch that halted those behind it, counted from 1
} LaunchStatus;

// Where the launches over a grid or a network have got to.
typedef struct {
    int64_t step;    // that every copy has reached, or failed after
    uint32_t logged; // entries in the log
    bool must_empty_log;
    bool is_level; // no copy is further on
    bool failed;
    bool lacks_memory; // on the host
} Stop;

typedef struct {
    Arena *arena;
    Device *device;
    const Plan *plan;
    const Experiment *experiment;
    const Recording *recording;
    Part part;
    Share share;
    Tuning tuning;
    KernelShape shape;

    Kernel *advance[METHOD_COUNT];
    Kernel *gatherer;
    DeviceSlots slots;  // with the state that the latest launch writes
    Buffer *next_state; // the same buffer where the state changes in place
    Buffer *tables;
    Buffer *history;
    Buffer *failures;
    Buffer *status;
    Buffer *readings;
    EventLog *log;
    Sampler *sampler;
    Sampler *joined; // of the whole part, on a team's rank 0
    bool needs[NEED_KINDS];
    int64_t failure_count; // as of the last collection
} Schedule;

// What a part holds of one of the plan's populations.
Part part_of(Part part, const PopulationPlan *population);

// Compiles the program and makes the buffers, for parts and shares as large as these.
Schedule *schedule_new(Arena *arena, Device *device, const Plan *plan, Part part, Share share, Tuning tuning);
// Uploads the initial values. False if the host has no memory for that.
bool schedule_fill(Schedule *schedule, Part part, int64_t batch_rows);
// NULL is allowed.
void schedule_free(Schedule *schedule);
// Compiles the loop of another method, for the elements that have turned out to need it.
void schedule_build(Schedule *schedule, Method method);

// A kernel's arguments, with the values that they point at.
typedef struct {
    KernelArgument arguments[MAX_KERNEL_ARGUMENTS];
    uint64_t values[MAX_KERNEL_ARGUMENTS];
    size_t count;
} Arguments;

void add_arguments(Arguments *all, const KernelArgument *more, size_t count);
#define ADD_ARGUMENTS(all, ...) \
    add_arguments(all, (KernelArgument[]){__VA_ARGS__}, COUNT_OF(((KernelArgument[]){__VA_ARGS__})))
void add_if_needed(Arguments *all, const Schedule *schedule, Need need, KernelArgument argument);
// RUN_PARAMETERS of kernels/launch.cl. A launch is cheaper without the buffers that it will not use.
typedef enum { USES_AFTER = 1, USES_SAMPLES = 2, USES_PARTIALS = 4, USES_ALL = 7 } Uses;
void begin_arguments(Arguments *all, const Schedule *schedule, unsigned uses);
// When a launch between these steps samples, and how its measures weigh each step.
void add_sampling(Arguments *all, const Schedule *schedule, int64_t from, int64_t to);
// -1 if no row falls on this step.
int64_t row_in_batch(const Schedule *schedule, int64_t step);
// What makes the ends of the measures' trapezoid rule, at this step.
float closing_weight(const Experiment *experiment, int64_t step);
// With a work-item for each bundle of vectors.
KernelCall over_elements(const Schedule *schedule, const Arguments *arguments);
void swap_states(Schedule *schedule);

// Waits for the launches so far.
LaunchStatus schedule_status(Schedule *schedule);
void schedule_set_logged(Schedule *schedule, uint32_t logged);
// Lets the driver finish compiling the sampler ahead of time.
void schedule_warm_up(Schedule *schedule);
// Every rank of a team makes the calls from here on, and rank 0 gets what they give.
// It has no buffer on the others, or if the host has no memory.
Packed schedule_pack(Schedule *schedule);
// Reads what is packed. The batch is valid until the next call; it has no columns if nothing is recorded.
Batch schedule_collect(Schedule *schedule);
// After the last step.
void schedule_gather_readings(Schedule *schedule);
// Each element's results of STAGE_READ in turn, in the run's precision.
void schedule_read_readings(Schedule *schedule, int64_t first, int64_t count, void *readings);
// A line for each of the first state slots.
void schedule_read_states(Schedule *schedule, size_t lines, int64_t first, int64_t count, void *states);
// Adds what each element keeps.
void schedule_save(Schedule *schedule, Snapshot *snapshot);
// After filling, from a snapshot of the held elements. False if that is of another layout.
bool schedule_restore(Schedule *schedule, const Snapshot *snapshot);
