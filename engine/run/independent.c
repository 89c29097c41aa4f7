#include "run/independent.h"

#include "run/upload.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { NEVER = 2 * MAX_LAUNCH_STEPS, MAX_ARGUMENTS = 32 };

struct Independent {
    Arena *arena;
    Device *device;
    const Plan *plan;
    const Experiment *experiment;
    const Recording *recording;
    Part part;
    Tuning tuning;
    KernelShape shape;

    Kernel *advance[METHOD_COUNT];
    Kernel *gatherer;
    DeviceSlots slots;
    Buffer *next_state;
    Buffer *tables;
    Buffer *history;
    Buffer *failures;
    Buffer *status;
    Buffer *readings;
    EventLog *log;
    Sampler *sampler;
    int64_t failure_count;
};

static size_t value_bytes(const Independent *schedule, size_t values)
{
    return values * precision_bytes(schedule->experiment->precision);
}

static size_t history_bytes(const Independent *schedule)
{
    const History *history = &schedule->part.population->history;
    return value_bytes(schedule, (size_t)history->rows * history->words * (size_t)schedule->slots.layout.stride);
}

static void build(Independent *schedule, Method method)
{
    KernelShape shape = choose_shape(schedule->plan, method, device_info_of(schedule->device), schedule->tuning);
    device_build(schedule->device, program_source(schedule->arena, schedule->plan, method, shape));
    schedule->advance[method] = device_kernel(schedule->device, "advance");
    schedule->shape = shape;
}

static void make_buffers(Independent *schedule)
{
    Device *device = schedule->device;
    const PopulationPlan *population = schedule->part.population;
    int64_t stride = schedule->slots.layout.stride;
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        schedule->slots.buffers[kind] = device_buffer(device, slots_bytes(&schedule->slots, kind, stride));
    schedule->next_state = device_buffer(device, slots_bytes(&schedule->slots, SLOT_STATE, stride));
    schedule->tables = device_buffer(device, value_bytes(schedule, population->population->tables.count));
    schedule->history = device_buffer(device, history_bytes(schedule));
    schedule->failures = device_buffer(device, (size_t)schedule->part.count * sizeof(int64_t));
    schedule->status = device_buffer(device, sizeof(LaunchStatus));
    schedule->readings =
        device_buffer(device, value_bytes(schedule, population->stages[STAGE_READ].count * (size_t)stride));
}

Independent *independent_new(Arena *arena, Device *device, const Plan *plan, Part part, Tuning tuning,
                             int64_t batch_rows)
{
    const Recording *recording = &part.population->population->recording;
    Independent *schedule = NEW(arena, Independent);
    *schedule = (Independent){.arena = arena,
                              .device = device,
                              .plan = plan,
                              .experiment = plan->experiment,
                              .recording = recording,
                              .part = part,
                              .tuning = tuning};
    build(schedule, plan->experiment->method);
    if (part.population->stages[STAGE_READ].count)
        schedule->gatherer = device_kernel(device, "gather_readings");
    KernelShape shape = schedule->shape;
    int64_t per_group = (int64_t)shape.width * shape.bundle * shape.group;
    schedule->slots = (DeviceSlots){
        device, plan->experiment, part, {shape.width == 1, divide_rounding_up(part.count, per_group) * per_group}};
    make_buffers(schedule);
    schedule->sampler = sampler_new(arena, device, plan, schedule->slots.layout.stride, shape.block, batch_rows);
    schedule->log = event_log_new(arena, device, plan->experiment, part, tuning.log_entries);
    return schedule;
}

void independent_add_stiff(Independent *schedule)
{
    build(schedule, METHOD_STIFF);
}

void independent_free(Independent *schedule)
{
    if (!schedule)
        return;
    sampler_free(schedule->sampler);
    event_log_free(schedule->log);
}

bool independent_fill(Independent *schedule, Part part)
{
    Device *device = schedule->device;
    const Population *population = part.population->population;
    schedule->part = schedule->slots.part = part;
    event_log_begin_part(schedule->log, part);
    device_fill(device, schedule->failures, 0xFF, 0, (size_t)part.count * sizeof(int64_t));
    device_fill(device, schedule->status, 0, 0, sizeof(LaunchStatus));
    device_fill(device, schedule->history, 0, 0, history_bytes(schedule));
    return upload_slots(schedule->arena, &schedule->slots) && sampler_begin_part(schedule->sampler, part) &&
           upload_numbers(device, schedule->tables, population->tables.items, population->tables.count,
                          schedule->experiment->precision);
}

void independent_begin_batch(Independent *schedule, int64_t first_row, int64_t rows)
{
    sampler_begin_batch(schedule->sampler, first_row, rows);
}

// `own` follow RUN_PARAMETERS of kernels/launch.cl.
static Launch *launch(Independent *schedule, Kernel *kernel, const KernelArgument *own, size_t own_count)
{
    enum { SHARED = 16 };
    SampleTargets targets = sampler_targets(schedule->sampler);
    KernelArgument arguments[MAX_ARGUMENTS] = {
        BUFFER_ARGUMENT(schedule->slots.buffers[SLOT_STATE]),
        BUFFER_ARGUMENT(schedule->next_state),
        BUFFER_ARGUMENT(schedule->slots.buffers[SLOT_FIXED]),
        BUFFER_ARGUMENT(schedule->slots.buffers[SLOT_WHOLE]),
        VALUE_ARGUMENT(uint32_t, schedule->part.count),
        BUFFER_ARGUMENT(schedule->tables),
        BUFFER_ARGUMENT(schedule->history),
        VALUE_ARGUMENT(uint64_t, schedule->experiment->seed),
        BUFFER_ARGUMENT(schedule->failures),
        BUFFER_ARGUMENT(schedule->status),
        BUFFER_ARGUMENT(targets.samples),
        BUFFER_ARGUMENT(targets.partials),
        BUFFER_ARGUMENT(targets.recorded),
        VALUE_ARGUMENT(uint32_t, targets.columns),
        BUFFER_ARGUMENT(event_log_buffer(schedule->log)),
        VALUE_ARGUMENT(uint32_t, event_log_capacity(schedule->log)),
    };
    memcpy(arguments + SHARED, own, own_count * sizeof *own);
    size_t items = (size_t)(schedule->slots.layout.stride / schedule->shape.width / schedule->shape.bundle);
    return device_launch(schedule->device, kernel,
                         (KernelCall){items, (size_t)schedule->shape.group, arguments, SHARED + own_count});
}

static void swap_states(Independent *schedule)
{
    Buffer *before = schedule->slots.buffers[SLOT_STATE];
    schedule->slots.buffers[SLOT_STATE] = schedule->next_state;
    schedule->next_state = before;
}

Launch *independent_advance(Independent *schedule, int64_t from, int64_t to)
{
    const Experiment *experiment = schedule->experiment;
    const Recording *recording = schedule->recording;
    int64_t row = to == 0 ? 0 : rows_through(experiment, recording, from);
    int64_t first_sample = recording->enabled ? row_step(experiment, recording, row) - from : NEVER;
    int64_t measured_from = transient_steps(experiment);
    KernelArgument arguments[] = {
        VALUE_ARGUMENT(int64_t, from),
        VALUE_ARGUMENT(int32_t, to - from),
        VALUE_ARGUMENT(int32_t, MIN(first_sample, NEVER)),
        VALUE_ARGUMENT(int32_t, MIN(recording->every, NEVER)),
        VALUE_ARGUMENT(int32_t, MIN(experiment->steps - from, NEVER)),
        VALUE_ARGUMENT(uint32_t, row - sampler_targets(schedule->sampler).first_row),
        VALUE_ARGUMENT(float, from >= measured_from),
        VALUE_ARGUMENT(float, to == measured_from       ? 0.5
                              : to == experiment->steps ? -0.5
                                                        : 0),
    };
    Launch *launched = launch(schedule, schedule->advance[experiment->method], arguments, COUNT_OF(arguments));
    swap_states(schedule);
    return launched;
}

Launch *independent_try(Independent *schedule, Method method, int64_t tries, double horizon)
{
    const Experiment *experiment = schedule->experiment;
    Scalar limits[7] = {
        [2] = scalar_of(experiment, experiment->duration),
        scalar_of(experiment, isnan(experiment->dt) ? experiment->duration : experiment->dt),
        scalar_of(experiment, experiment->tolerance),
        scalar_of(experiment,
                  fmax(experiment->absolute_tolerance, experiment->precision == PRECISION_SINGLE ? 1e-36 : 1e-300)),
        scalar_of(experiment, steps_worth_turning(schedule->plan)),
    };
    split_time(experiment, horizon < experiment->duration ? horizon : INFINITY, limits);
    KernelArgument arguments[3 + COUNT_OF(limits)] = {
        BUFFER_ARGUMENT(sampler_targets(schedule->sampler).row_times),
        VALUE_ARGUMENT(uint32_t, sampler_targets(schedule->sampler).rows),
        VALUE_ARGUMENT(int32_t, tries),
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        arguments[3 + i] = (KernelArgument){value_bytes(schedule, 1), &limits[i]};
    device_fill(schedule->device, schedule->status, 0, 0, offsetof(LaunchStatus, failures));
    Launch *launched = launch(schedule, schedule->advance[method], arguments, COUNT_OF(arguments));
    swap_states(schedule);
    return launched;
}

static void set_logged(Independent *schedule, uint32_t logged)
{
    device_write(schedule->device, schedule->status, offsetof(LaunchStatus, logged), sizeof logged, &logged);
}

void independent_undo(Independent *schedule, uint32_t logged)
{
    swap_states(schedule);
    set_logged(schedule, logged);
}

LaunchStatus independent_status(Independent *schedule)
{
    LaunchStatus status = {0};
    device_read(schedule->device, schedule->status, 0, sizeof status, &status);
    return status;
}

EventLog *independent_log(Independent *schedule)
{
    return schedule->log;
}

void independent_clear_log(Independent *schedule)
{
    set_logged(schedule, 0);
}

void independent_warm_up(Independent *schedule)
{
    sampler_pack(schedule->sampler, schedule->failures, schedule->status, 0);
    independent_status(schedule);
}

Packed independent_pack(Independent *schedule)
{
    return sampler_pack(schedule->sampler, schedule->failures, schedule->status,
                        sampler_targets(schedule->sampler).rows);
}

Batch independent_collect(Independent *schedule)
{
    independent_pack(schedule);
    return sampler_read(schedule->sampler, &schedule->failure_count);
}

const Buffer *independent_state(const Independent *schedule, size_t *bytes)
{
    *bytes = slots_bytes(&schedule->slots, SLOT_STATE, schedule->slots.layout.stride);
    return schedule->slots.buffers[SLOT_STATE];
}

int64_t independent_failure_count(const Independent *schedule)
{
    return schedule->failure_count;
}

// Under error control a moment is a share of the duration, and not all its digits are known.
static double failure_time(const Experiment *experiment, int64_t moment)
{
    if (!controls_error(experiment))
        return step_time(experiment, moment);
    double time = ldexp((double)moment, -40) * experiment->duration;
    double unit =
        pow(10, ceil(log10(fmax(ldexp(experiment->duration, -38), time * precision_epsilon(experiment->precision)))));
    return nearest_decimal(round(time / unit) * unit);
}

void independent_read_failures(Independent *schedule, int64_t first, int64_t count, Failure *failures)
{
    // The codes land in the front of the same array, so they are unpacked from the back.
    int64_t causes = (int64_t)failure_causes(schedule->plan);
    int64_t code = 0;
    device_read(schedule->device, schedule->failures, (size_t)(first - schedule->part.first) * sizeof code,
                (size_t)count * sizeof code, failures);
    for (int64_t i = count - 1; i >= 0; i--) {
        memcpy(&code, (char *)failures + (size_t)i * sizeof code, sizeof code);
        failures[i] = code < 0 ? (Failure){NAN, 0}
                               : (Failure){failure_time(schedule->experiment, code / causes), (size_t)(code % causes)};
    }
}

void independent_read_readings(Independent *schedule, int64_t first, int64_t count, void *readings)
{
    if (schedule->gatherer && first == schedule->part.first) {
        KernelArgument arguments[] = {VALUE_ARGUMENT(int64_t, schedule->experiment->steps),
                                      BUFFER_ARGUMENT(schedule->readings)};
        device_wait(schedule->device, launch(schedule, schedule->gatherer, arguments, COUNT_OF(arguments)));
    }
    size_t bytes = value_bytes(schedule, schedule->part.population->stages[STAGE_READ].count);
    device_read(schedule->device, schedule->readings, (size_t)(first - schedule->part.first) * bytes,
                (size_t)count * bytes, readings);
}
