#include "run/independent.h"

#include "plan/footprint.h"
#include "plan/initial.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SAMPLER_GROUP = 64, NEVER = 2 * MAX_LAUNCH_STEPS };

struct Independent {
    Arena *arena;
    Device *device;
    const Experiment *experiment;
    const Recording *recording;
    Part part;
    KernelShape shape;
    SlotLayout layout;
    int64_t batch_rows;
    size_t row_values;

    Kernel *advance;
    Kernel *sampler;
    Buffer *slots[SLOT_KINDS];
    Buffer *next_state;
    Buffer *failures;
    Buffer *failure_count;
    Buffer *samples;
    Buffer *recorded;  // the recorded elements, sorted
    Buffer *stored_at; // for each column of the output, its place among those
    Buffer *packed;

    int64_t *elements; // recorded, in the user's order
    double *times;
    uint64_t *readback; // as kernels/sampler.cl packs it
    Batch batch;
};

static size_t kind_bytes(const Independent *schedule, SlotKind kind, int64_t elements)
{
    return schedule->part.population->slots[kind].count * slot_bytes(kind, schedule->experiment->precision) *
           (size_t)elements;
}

static size_t sample_bytes(const Independent *schedule, int64_t rows)
{
    return (size_t)rows * schedule->row_values * precision_bytes(schedule->experiment->precision);
}

Independent *independent_new(Arena *arena, Device *device, const Plan *plan, Part part, KernelShape shape,
                             int64_t batch_rows)
{
    const Recording *recording = &part.population->population->recording;
    Independent *schedule = NEW(arena, Independent);
    *schedule = (Independent){.arena = arena,
                              .device = device,
                              .experiment = plan->experiment,
                              .recording = recording,
                              .part = part,
                              .shape = shape,
                              .batch_rows = batch_rows,
                              .row_values = recording->variables.count * (size_t)recording->elements.count};
    device_build(device, program_source(arena, plan, shape));
    schedule->advance = device_kernel(device, "advance");
    schedule->sampler = device_kernel(device, "pack_samples");

    int64_t per_group = (int64_t)shape.width * shape.bundle * shape.group;
    schedule->layout = (SlotLayout){shape.width == 1, divide_rounding_up(part.count, per_group) * per_group};

    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        schedule->slots[kind] = device_buffer(device, kind_bytes(schedule, kind, schedule->layout.stride));
    schedule->next_state = device_buffer(device, kind_bytes(schedule, SLOT_STATE, schedule->layout.stride));
    schedule->failures = device_buffer(device, (size_t)part.count * sizeof(int64_t));
    schedule->failure_count = device_buffer(device, sizeof(uint32_t));
    schedule->samples = device_buffer(device, sample_bytes(schedule, batch_rows));
    schedule->packed = device_buffer(device, sizeof(uint64_t) + sample_bytes(schedule, batch_rows));
    schedule->recorded = device_buffer(device, (size_t)recording->elements.count * sizeof(uint32_t));
    schedule->stored_at = device_buffer(device, (size_t)recording->elements.count * sizeof(uint32_t));
    return schedule;
}

void independent_free(Independent *schedule)
{
    if (!schedule)
        return;
    free(schedule->elements);
    free(schedule->times);
    free(schedule->readback);
}

static void upload_chunk(Independent *schedule, int64_t first, SlotLayout chunk, void *arrays[SLOT_KINDS])
{
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++) {
        size_t count = schedule->part.population->slots[kind].count;
        size_t bytes = slot_bytes(kind, schedule->experiment->precision);
        for (size_t slot = 0, group = 1; slot < count; slot += group) {
            group = chunk.stride == schedule->layout.stride ? count : slots_interleaved(chunk, kind, slot, count);
            device_write(schedule->device, schedule->slots[kind],
                         (slot * (size_t)schedule->layout.stride + (size_t)first * group) * bytes,
                         group * (size_t)chunk.stride * bytes,
                         (char *)arrays[kind] + slot * (size_t)chunk.stride * bytes);
        }
    }
}

// In chunks, so that the host never holds the whole state.
static bool upload_slots(Independent *schedule)
{
    Part part = schedule->part;
    int64_t stride = schedule->layout.stride;
    size_t element_bytes = 1;
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        element_bytes += kind_bytes(schedule, kind, 1);
    int64_t most = MIN(stride, (int64_t)(UPLOAD_BYTES / element_bytes) + 1);
    void *arrays[SLOT_KINDS];
    bool filled = true;
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++) {
        arrays[kind] = malloc(kind_bytes(schedule, kind, most) + 1);
        filled &= arrays[kind] != NULL;
    }
    Tape tape = initial_tape(schedule->arena, part.population);
    for (int64_t first = 0; filled && first < stride && device_ok(schedule->device); first += most) {
        SlotLayout chunk = {schedule->layout.packed, MIN(most, stride - first)};
        filled = fill_initial(schedule->experiment, &tape,
                              (Part){part.population, part.first + first, part.count - first}, chunk, arrays);
        upload_chunk(schedule, first, chunk, arrays);
    }
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        free(arrays[kind]);
    return filled;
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
    device_fill(schedule->device, schedule->failures, 0xFF, (size_t)schedule->part.count * sizeof(int64_t));
    device_fill(schedule->device, schedule->failure_count, 0, sizeof(uint32_t));
    schedule->times = calloc((size_t)schedule->batch_rows + 1, sizeof *schedule->times);
    schedule->readback = calloc(1, sizeof(uint64_t) + sample_bytes(schedule, schedule->batch_rows));
    if (!schedule->times || !schedule->readback || !upload_slots(schedule) || !upload_columns(schedule))
        return false;
    if (schedule->recording->enabled)
        describe_columns(schedule);
    return true;
}

Launch *independent_advance(Independent *schedule, int64_t from, int64_t to, int64_t batch_row)
{
    const Experiment *experiment = schedule->experiment;
    const Recording *recording = schedule->recording;
    int64_t row = to == 0 ? 0 : rows_through(experiment, recording, from);
    int64_t first_sample = recording->enabled ? row_step(experiment, recording, row) - from : NEVER;
    Buffer *before = schedule->slots[SLOT_STATE];
    Buffer *after = schedule->next_state;
    schedule->slots[SLOT_STATE] = after;
    schedule->next_state = before;
    KernelArgument arguments[] = {
        BUFFER_ARGUMENT(before),
        BUFFER_ARGUMENT(after),
        BUFFER_ARGUMENT(schedule->slots[SLOT_FIXED]),
        BUFFER_ARGUMENT(schedule->slots[SLOT_WHOLE]),
        VALUE_ARGUMENT(uint32_t, schedule->part.count),
        BUFFER_ARGUMENT(schedule->failures),
        BUFFER_ARGUMENT(schedule->failure_count),
        BUFFER_ARGUMENT(schedule->samples),
        BUFFER_ARGUMENT(schedule->recorded),
        VALUE_ARGUMENT(uint32_t, recording->elements.count),
        VALUE_ARGUMENT(int64_t, from),
        VALUE_ARGUMENT(int32_t, to - from),
        VALUE_ARGUMENT(int32_t, MIN(first_sample, NEVER)),
        VALUE_ARGUMENT(int32_t, MIN(recording->every, NEVER)),
        VALUE_ARGUMENT(int32_t, MIN(experiment->steps - from, NEVER)),
        VALUE_ARGUMENT(uint32_t, row - batch_row),
    };
    size_t items = (size_t)(schedule->layout.stride / schedule->shape.width / schedule->shape.bundle);
    return device_launch(schedule->device, schedule->advance,
                         (KernelCall){items, (size_t)schedule->shape.group, arguments, COUNT_OF(arguments)});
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
        BUFFER_ARGUMENT(schedule->failure_count),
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

Batch independent_collect(Independent *schedule, int64_t first_row, int64_t rows)
{
    Launch *packing = pack(schedule, first_row, rows);
    device_read(schedule->device, schedule->packed, 0, sizeof(uint64_t) + sample_bytes(schedule, rows),
                schedule->readback);
    device_wait(schedule->device, packing);
    for (int64_t row = 0; row < rows; row++)
        schedule->times[row] =
            step_time(schedule->experiment, row_step(schedule->experiment, schedule->recording, first_row + row));
    schedule->batch.first_row = first_row;
    schedule->batch.rows = rows;
    return schedule->batch;
}

const Buffer *independent_state(const Independent *schedule, size_t *bytes)
{
    *bytes = kind_bytes(schedule, SLOT_STATE, schedule->layout.stride);
    return schedule->slots[SLOT_STATE];
}

int64_t independent_failure_count(const Independent *schedule)
{
    return (int64_t)schedule->readback[0];
}

void independent_read_failures(Independent *schedule, int64_t first, int64_t count, Failure *failures)
{
    // The codes land in the front of the same array, so they are unpacked from the back.
    int64_t *codes = (int64_t *)failures;
    int64_t slots = MAX((int64_t)schedule->part.population->slots[SLOT_STATE].count, 1);
    device_read(schedule->device, schedule->failures, (size_t)(first - schedule->part.first) * sizeof *codes,
                (size_t)count * sizeof *codes, codes);
    for (int64_t i = count - 1; i >= 0; i--) {
        int64_t code = codes[i];
        failures[i] = code < 0 ? (Failure){-1, 0} : (Failure){code / slots, (size_t)(code % slots)};
    }
}
