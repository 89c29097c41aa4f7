#include "run/independent.h"

#include "run/upload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { SAMPLER_GROUP = 64, NEVER = 2 * MAX_LAUNCH_STEPS, MAX_ARGUMENTS = 32 };

struct Independent {
    Arena *arena;
    Device *device;
    const Plan *plan;
    const Experiment *experiment;
    const Recording *recording;
    Part part;
    Tuning tuning;
    KernelShape shape;
    int64_t batch_rows;
    size_t row_values;

    Kernel *advance[METHOD_COUNT];
    Kernel *sampler;
    Kernel *gatherer;
    DeviceSlots slots;
    Buffer *next_state;
    Buffer *tables;
    Buffer *history;
    Buffer *failures;
    Buffer *status;
    Buffer *samples;
    Buffer *row_times; // under error control, each as high and low
    Buffer *recorded;  // the recorded elements, sorted
    Buffer *stored_at; // for each column of the output, its place among those
    Buffer *packed;
    Buffer *readings;
    EventLog *log;

    int64_t *elements; // recorded, in the user's order
    double *times;
    void *split_times;
    uint64_t *readback; // as kernels/sampler.cl packs it
    Batch batch;
};

static size_t value_bytes(const Independent *schedule, size_t values)
{
    return values * precision_bytes(schedule->experiment->precision);
}

static size_t sample_bytes(const Independent *schedule, int64_t rows)
{
    return value_bytes(schedule, (size_t)rows * schedule->row_values);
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
    size_t columns = (size_t)schedule->recording->elements.count;
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        schedule->slots.buffers[kind] = device_buffer(device, slots_bytes(&schedule->slots, kind, stride));
    schedule->next_state = device_buffer(device, slots_bytes(&schedule->slots, SLOT_STATE, stride));
    schedule->tables = device_buffer(device, value_bytes(schedule, population->population->tables.count));
    schedule->history = device_buffer(device, history_bytes(schedule));
    schedule->failures = device_buffer(device, (size_t)schedule->part.count * sizeof(int64_t));
    schedule->status = device_buffer(device, sizeof(LaunchStatus));
    schedule->samples = device_buffer(device, sample_bytes(schedule, schedule->batch_rows));
    schedule->row_times = device_buffer(device, controls_error(schedule->experiment) ? value_bytes(schedule, 2 * (size_t)schedule->batch_rows) : 0);
    schedule->packed = device_buffer(device, sizeof(uint64_t) + sample_bytes(schedule, schedule->batch_rows));
    schedule->recorded = device_buffer(device, columns * sizeof(uint32_t));
    schedule->stored_at = device_buffer(device, columns * sizeof(uint32_t));
    schedule->readings = device_buffer(device, value_bytes(schedule, population->stages[STAGE_READ].count * (size_t)stride));
}

Independent *independent_new(Arena *arena, Device *device, const Plan *plan, Part part, Tuning tuning, int64_t batch_rows)
{
    const Recording *recording = &part.population->population->recording;
    Independent *schedule = NEW(arena, Independent);
    *schedule = (Independent){.arena = arena,
                              .device = device,
                              .plan = plan,
                              .experiment = plan->experiment,
                              .recording = recording,
                              .part = part,
                              .tuning = tuning,
                              .batch_rows = batch_rows,
                              .row_values = recording->variables.count * (size_t)recording->elements.count};
    build(schedule, plan->experiment->method);
    schedule->sampler = device_kernel(device, "pack_samples");
    if (part.population->stages[STAGE_READ].count)
        schedule->gatherer = device_kernel(device, "gather_readings");
    KernelShape shape = schedule->shape;
    int64_t per_group = (int64_t)shape.width * shape.bundle * shape.group;
    schedule->slots = (DeviceSlots){device, plan->experiment, part, {shape.width == 1, divide_rounding_up(part.count, per_group) * per_group}};
    make_buffers(schedule);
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
    free(schedule->elements);
    free(schedule->times);
    free(schedule->split_times);
    event_log_free(schedule->log);
    free(schedule->readback);
}

static int by_value(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static bool upload_columns(Independent *schedule)
{
    const ElementChoice *choice = &schedule->recording->elements;
    size_t count = (size_t)choice->count;
    schedule->elements = calloc(count + 1, sizeof *schedule->elements);
    uint32_t *sorted = calloc(2 * count + 1, sizeof *sorted);
    if (!schedule->elements || !sorted) {
        free(sorted);
        return false;
    }
    uint32_t *stored_at = sorted + count;
    for (size_t i = 0; i < count; i++) {
        schedule->elements[i] = chosen_element(choice, (int64_t)i);
        sorted[i] = (uint32_t)(schedule->elements[i] - schedule->part.first);
        stored_at[i] = (uint32_t)i;
    }
    if (choice->listed) {
        qsort(sorted, count, sizeof *sorted, by_value);
        for (size_t i = 0; i < count; i++) {
            uint32_t element = (uint32_t)(schedule->elements[i] - schedule->part.first);
            stored_at[i] = (uint32_t)((uint32_t *)bsearch(&element, sorted, count, sizeof *sorted, by_value) - sorted);
        }
    }
    device_write(schedule->device, schedule->recorded, 0, count * sizeof *sorted, sorted);
    device_write(schedule->device, schedule->stored_at, 0, count * sizeof *sorted, stored_at);
    free(sorted);
    return true;
}

static void describe_columns(Independent *schedule)
{
    const PopulationPlan *population = schedule->part.population;
    Precision precision = schedule->experiment->precision;
    size_t width = (size_t)schedule->recording->elements.count;
    PUSH(schedule->arena, schedule->batch.columns,
         plain_column("t", population->population->model.time_unit, schedule->times));
    FOR_EACH(variable, population->stages[STAGE_OBSERVE]) {
        const char *values =
            (const char *)(schedule->readback + 1) + variable->target * width * precision_bytes(precision);
        PUSH(schedule->arena, schedule->batch.columns,
             (Column){variable->name, variable->unit, schedule->elements, width, precision, values,
                      schedule->row_values});
    }
}

bool independent_fill(Independent *schedule)
{
    Device *device = schedule->device;
    const Population *population = schedule->part.population->population;
    size_t rows = (size_t)schedule->batch_rows;
    device_fill(device, schedule->failures, 0xFF, 0, (size_t)schedule->part.count * sizeof(int64_t));
    device_fill(device, schedule->status, 0, 0, sizeof(LaunchStatus));
    device_fill(device, schedule->history, 0, 0, history_bytes(schedule));
    schedule->times = calloc(rows + 1, sizeof *schedule->times);
    schedule->split_times = calloc(controls_error(schedule->experiment) ? 2 * rows + 1 : 1, value_bytes(schedule, 1));
    schedule->readback = calloc(1, sizeof(uint64_t) + sample_bytes(schedule, schedule->batch_rows));
    if (!schedule->times || !schedule->split_times || !schedule->readback || !upload_slots(schedule->arena, &schedule->slots) ||
        !upload_columns(schedule) ||
        !upload_numbers(device, schedule->tables, population->tables.items, population->tables.count, schedule->experiment->precision))
        return false;
    if (schedule->recording->enabled)
        describe_columns(schedule);
    return true;
}

// A number in the run's precision, as a kernel takes it.
typedef union {
    float single;
    double wide;
} Scalar;

static Scalar scalar_of(const Independent *schedule, double value)
{
    return schedule->experiment->precision == PRECISION_SINGLE ? (Scalar){.single = (float)value} : (Scalar){.wide = value};
}

// As high and low. The device's run ends at the nearest time that it can hold, and no time lies past that.
static void split_time(const Independent *schedule, double time, Scalar parts[2])
{
    double duration = schedule->experiment->duration;
    bool single = schedule->experiment->precision == PRECISION_SINGLE;
    time = single && (time == duration || time > (float)duration) && isfinite(time) ? (float)duration : time;
    parts[0] = scalar_of(schedule, time);
    parts[1] = scalar_of(schedule, single && isfinite(time) ? time - (float)time : 0);
}

void independent_begin_batch(Independent *schedule, int64_t first_row, int64_t rows)
{
    schedule->batch.first_row = first_row;
    schedule->batch.rows = rows;
    if (!controls_error(schedule->experiment))
        return;
    size_t bytes = value_bytes(schedule, 1);
    for (int64_t row = 0; row < rows; row++) {
        Scalar parts[2];
        split_time(schedule, row_time(schedule->experiment, schedule->recording, first_row + row), parts);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            memcpy((char *)schedule->split_times + (2 * (size_t)row + i) * bytes, &parts[i], bytes);
    }
    device_write(schedule->device, schedule->row_times, 0, 2 * (size_t)rows * bytes, schedule->split_times);
    // All bits set is a NaN, which the rows after an element's failure keep.
    device_fill(schedule->device, schedule->samples, 0xFF, 0, sample_bytes(schedule, rows));
}

// `own` follow RUN_PARAMETERS of kernels/launch.cl.
static Launch *launch(Independent *schedule, Kernel *kernel, const KernelArgument *own, size_t own_count)
{
    enum { SHARED = 15 };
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
        BUFFER_ARGUMENT(schedule->samples),
        BUFFER_ARGUMENT(schedule->recorded),
        VALUE_ARGUMENT(uint32_t, schedule->recording->elements.count),
        BUFFER_ARGUMENT(event_log_buffer(schedule->log)),
        VALUE_ARGUMENT(uint32_t, event_log_capacity(schedule->log)),
    };
    memcpy(arguments + SHARED, own, own_count * sizeof *own);
    size_t items = (size_t)(schedule->slots.layout.stride / schedule->shape.width / schedule->shape.bundle);
    return device_launch(schedule->device, kernel, (KernelCall){items, (size_t)schedule->shape.group, arguments, SHARED + own_count});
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
        VALUE_ARGUMENT(uint32_t, row - schedule->batch.first_row),
        VALUE_ARGUMENT(float, from >= measured_from),
        VALUE_ARGUMENT(float, to == measured_from ? 0.5 : to == experiment->steps ? -0.5 : 0),
    };
    Launch *launched = launch(schedule, schedule->advance[experiment->method], arguments, COUNT_OF(arguments));
    swap_states(schedule);
    return launched;
}

Launch *independent_try(Independent *schedule, Method method, int64_t tries, double horizon)
{
    const Experiment *experiment = schedule->experiment;
    Scalar limits[7] = {
        [2] = scalar_of(schedule, experiment->duration),
        scalar_of(schedule, isnan(experiment->dt) ? experiment->duration : experiment->dt),
        scalar_of(schedule, experiment->tolerance),
        scalar_of(schedule, fmax(experiment->absolute_tolerance, experiment->precision == PRECISION_SINGLE ? 1e-36 : 1e-300)),
        scalar_of(schedule, steps_worth_turning(schedule->plan)),
    };
    split_time(schedule, horizon < experiment->duration ? horizon : INFINITY, limits);
    KernelArgument arguments[3 + COUNT_OF(limits)] = {
        BUFFER_ARGUMENT(schedule->row_times),
        VALUE_ARGUMENT(uint32_t, schedule->batch.rows),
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

static Launch *pack(Independent *schedule, int64_t first_row, int64_t rows)
{
    const Recording *recording = schedule->recording;
    int64_t values = rows * (int64_t)schedule->row_values;
    KernelArgument arguments[] = {
        BUFFER_ARGUMENT(schedule->samples),
        BUFFER_ARGUMENT(schedule->recorded),
        BUFFER_ARGUMENT(schedule->stored_at),
        VALUE_ARGUMENT(uint32_t, recording->elements.count),
        BUFFER_ARGUMENT(schedule->failures),
        BUFFER_ARGUMENT(schedule->status),
        VALUE_ARGUMENT(int64_t, row_step(schedule->experiment, recording, first_row)),
        VALUE_ARGUMENT(int64_t, recording->every),
        VALUE_ARGUMENT(int64_t, schedule->experiment->steps),
        VALUE_ARGUMENT(uint64_t, values),
        BUFFER_ARGUMENT(schedule->packed),
    };
    size_t group = MIN(SAMPLER_GROUP, (size_t)device_info_of(schedule->device)->max_group);
    size_t items = ((size_t)values / group + 1) * group;
    return device_launch(schedule->device, schedule->sampler,
                         (KernelCall){items, group, arguments, COUNT_OF(arguments)});
}

void independent_warm_up(Independent *schedule)
{
    device_wait(schedule->device, pack(schedule, 0, 0));
}

Batch independent_collect(Independent *schedule)
{
    Batch batch = schedule->batch;
    Launch *packing = pack(schedule, batch.first_row, batch.rows);
    device_read(schedule->device, schedule->packed, 0, sizeof(uint64_t) + sample_bytes(schedule, batch.rows), schedule->readback);
    device_wait(schedule->device, packing);
    for (int64_t row = 0; row < batch.rows; row++)
        schedule->times[row] = row_time(schedule->experiment, schedule->recording, batch.first_row + row);
    return batch;
}

const Buffer *independent_state(const Independent *schedule, size_t *bytes)
{
    *bytes = slots_bytes(&schedule->slots, SLOT_STATE, schedule->slots.layout.stride);
    return schedule->slots.buffers[SLOT_STATE];
}

int64_t independent_failure_count(const Independent *schedule)
{
    return (int64_t)schedule->readback[0];
}

// Under error control a moment is a share of the duration, and not all its digits are known.
static double failure_time(const Experiment *experiment, int64_t moment)
{
    if (!controls_error(experiment))
        return step_time(experiment, moment);
    double time = ldexp((double)moment, -40) * experiment->duration;
    double unit = pow(10, ceil(log10(fmax(ldexp(experiment->duration, -38), time * precision_epsilon(experiment->precision)))));
    return nearest_decimal(round(time / unit) * unit);
}

void independent_read_failures(Independent *schedule, int64_t first, int64_t count, Failure *failures)
{
    // The codes land in the front of the same array, so they are unpacked from the back.
    int64_t causes = (int64_t)failure_causes(schedule->plan);
    int64_t code = 0;
    device_read(schedule->device, schedule->failures, (size_t)(first - schedule->part.first) * sizeof code, (size_t)count * sizeof code, failures);
    for (int64_t i = count - 1; i >= 0; i--) {
        memcpy(&code, (char *)failures + (size_t)i * sizeof code, sizeof code);
        failures[i] = code < 0 ? (Failure){NAN, 0} : (Failure){failure_time(schedule->experiment, code / causes), (size_t)(code % causes)};
    }
}

void independent_read_readings(Independent *schedule, int64_t first, int64_t count, void *readings)
{
    if (schedule->gatherer) {
        KernelArgument arguments[] = {VALUE_ARGUMENT(int64_t, schedule->experiment->steps), BUFFER_ARGUMENT(schedule->readings)};
        device_wait(schedule->device, launch(schedule, schedule->gatherer, arguments, COUNT_OF(arguments)));
        schedule->gatherer = NULL;
    }
    size_t bytes = value_bytes(schedule, schedule->part.population->stages[STAGE_READ].count);
    device_read(schedule->device, schedule->readings, (size_t)(first - schedule->part.first) * bytes, (size_t)count * bytes, readings);
}
