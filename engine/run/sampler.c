#include "run/sampler.h"

#include "run/upload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { FAN_IN = 64 };

struct Sampler {
    Arena arena; // of the part
    Device *device;
    const Experiment *experiment;
    const PopulationPlan *population;
    const Recording *recording;
    int block;
    Part part;
    int64_t origin;
    int64_t stride;
    size_t copies; // of the part, where there are reductions

    Kernel *pack;
    Kernel *combine;
    SampleTargets targets;
    Buffer *stored_at; // for each column of the output, its place among the recorded
    Buffer *merged[2];
    Buffer *packed;

    int64_t *elements; // recorded, in the user's order, and then the copies
    uint32_t *sorted;
    double *times;
    void *split_times;
    uint64_t *readback;
    Batch batch;
};

static size_t value_bytes(const Sampler *sampler, size_t values)
{
    return values * precision_bytes(sampler->experiment->precision);
}

static size_t observed(const Sampler *sampler)
{
    return sampler->population->stages[STAGE_OBSERVE].count;
}

static size_t row_values(const Sampler *sampler)
{
    return observed(sampler) * sampler->targets.columns + sampler->population->reductions.count * sampler->copies;
}

static size_t partial_bytes(const Sampler *sampler, int64_t rows, size_t blocks)
{
    return value_bytes(sampler, (size_t)rows * sampler->population->partial_words * blocks);
}

static size_t blocks_in_copy(const Sampler *sampler)
{
    return (size_t)divide_rounding_up(sampler->population->population->count, sampler->block);
}

static size_t after_a_round(size_t blocks)
{
    return (blocks + FAN_IN - 1) / FAN_IN;
}

Sampler *sampler_new(Arena *arena, Device *device, const Plan *plan, int block)
{
    const PopulationPlan *population = &plan->populations.items[0];
    Sampler *sampler = NEW(arena, Sampler);
    *sampler = (Sampler){{0}, device, plan->experiment, population, &population->population->recording, block};
    sampler->pack = device_kernel(device, "pack_samples");
    sampler->combine = population->reductions.count ? device_kernel(device, "combine") : NULL;
    return sampler;
}

void sampler_free(Sampler *sampler)
{
    if (!sampler)
        return;
    free(sampler->elements);
    free(sampler->sorted);
    free(sampler->times);
    free(sampler->split_times);
    free(sampler->readback);
    arena_free(&sampler->arena);
}

static size_t recorded_between(const Sampler *sampler, int64_t first, int64_t end)
{
    const ElementChoice *choice = &sampler->recording->elements;
    int64_t count = !observed(sampler) || choice->listed ? 0 : chosen_below(choice, end) - chosen_below(choice, first);
    for (int64_t i = 0; observed(sampler) && choice->listed && i < choice->count; i++)
        count += choice->listed[i] >= first && choice->listed[i] < end;
    return (size_t)count;
}

static bool make_room(Sampler *sampler, int64_t batch_rows)
{
    Device *device = sampler->device;
    SampleTargets *targets = &sampler->targets;
    size_t columns = targets->columns;
    size_t rows = (size_t)batch_rows;
    size_t packed_bytes = sizeof(uint64_t) + value_bytes(sampler, rows * row_values(sampler));
    size_t time_bytes = controls_error(sampler->experiment) ? value_bytes(sampler, 2 * rows) : 0;
    targets->samples =
        device_resize(device, targets->samples, value_bytes(sampler, rows * observed(sampler) * columns));
    targets->partials = device_resize(device, targets->partials,
                                      partial_bytes(sampler, batch_rows, (size_t)(sampler->stride / sampler->block)));
    targets->recorded = device_resize(device, targets->recorded, columns * sizeof(uint32_t));
    targets->row_times = device_resize(device, targets->row_times, time_bytes);
    sampler->stored_at = device_resize(device, sampler->stored_at, columns * sizeof(uint32_t));
    size_t blocks = blocks_in_copy(sampler);
    for (size_t i = 0; i < COUNT_OF(sampler->merged); i++) {
        blocks = after_a_round(blocks);
        sampler->merged[i] = device_resize(
            device, sampler->merged[i], blocks > 1 ? partial_bytes(sampler, batch_rows, sampler->copies * blocks) : 0);
    }
    sampler->packed = device_resize(device, sampler->packed, packed_bytes);
    sampler_free(sampler);
    sampler->elements = calloc(columns + sampler->copies + 1, sizeof *sampler->elements);
    sampler->sorted = calloc(2 * columns + 1, sizeof *sampler->sorted);
    sampler->times = calloc(rows + 1, sizeof *sampler->times);
    sampler->split_times = malloc(time_bytes + 1);
    sampler->readback = calloc(1, packed_bytes);
    return sampler->elements && sampler->sorted && sampler->times && sampler->split_times && sampler->readback;
}

static int by_value(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void upload_columns(Sampler *sampler)
{
    const ElementChoice *choice = &sampler->recording->elements;
    Part part = sampler->part;
    int64_t end = choice->listed ? choice->count : chosen_below(choice, part.first + part.count);
    size_t count = 0;
    for (int64_t i = choice->listed ? 0 : chosen_below(choice, part.first); i < end; i++) {
        int64_t element = chosen_element(choice, i);
        if (element >= part.first && element < part.first + part.count) {
            sampler->sorted[count] = (uint32_t)(element - sampler->origin);
            sampler->elements[count++] = element;
        }
    }
    uint32_t *sorted = sampler->sorted;
    uint32_t *stored_at = sorted + count;
    if (choice->listed)
        qsort(sorted, count, sizeof *sorted, by_value);
    for (size_t i = 0; i < count; i++) {
        uint32_t element = (uint32_t)(sampler->elements[i] - sampler->origin);
        stored_at[i] =
            (uint32_t)(choice->listed
                           ? (size_t)((uint32_t *)bsearch(&element, sorted, count, sizeof *sorted, by_value) - sorted)
                           : i);
    }
    device_write(sampler->device, sampler->targets.recorded, 0, count * sizeof *sorted, sorted);
    device_write(sampler->device, sampler->stored_at, 0, count * sizeof *sorted, stored_at);
}

static void describe_columns(Sampler *sampler)
{
    const PopulationPlan *population = sampler->population;
    Batch *batch = &sampler->batch;
    *batch = (Batch){.table = TABLE_TRACES,
                     .all_rows = sampler->recording->rows,
                     .may_end_early = population->population->is_coupled};
    PUSH(&sampler->arena, batch->columns, plain_column("t", population->population->model.time_unit, sampler->times));
    Column column = {.elements = sampler->elements,
                     .width = sampler->targets.columns,
                     .precision = sampler->experiment->precision,
                     .values = sampler->readback + 1,
                     .row_stride = row_values(sampler)};
    for (size_t i = 0; i < observed(sampler) + population->reductions.count; i++) {
        if (i < observed(sampler)) {
            column.name = population->stages[STAGE_OBSERVE].items[i].name;
            column.unit = population->stages[STAGE_OBSERVE].items[i].unit;
        } else {
            column.name = population->reductions.items[i - observed(sampler)].name;
            column.unit = population->reductions.items[i - observed(sampler)].unit;
            column.elements = sampler->experiment->copies > 1 ? sampler->elements + sampler->targets.columns : NULL;
            column.width = sampler->copies;
            column.of_copies = true;
        }
        PUSH(&sampler->arena, batch->columns, column);
        column.values = (const char *)column.values + value_bytes(sampler, column.width);
    }
}

bool sampler_begin_part(Sampler *sampler, Part part, int64_t origin, int64_t stride, int64_t batch_rows)
{
    int64_t count = sampler->population->population->count;
    sampler->part = part;
    sampler->origin = origin;
    sampler->stride = stride;
    sampler->targets.columns = recorded_between(sampler, part.first, part.first + part.count);
    sampler->copies = sampler->combine ? (size_t)(part.count / count) : 0;
    if (!make_room(sampler, batch_rows))
        return false;
    if (sampler->targets.columns)
        upload_columns(sampler);
    for (size_t copy = 0; copy < sampler->copies; copy++)
        sampler->elements[sampler->targets.columns + copy] = part.first / count + (int64_t)copy;
    if (sampler->recording->enabled)
        describe_columns(sampler);
    return true;
}

void sampler_begin_batch(Sampler *sampler, int64_t first_row, int64_t rows)
{
    SampleTargets *targets = &sampler->targets;
    targets->first_row = first_row;
    targets->rows = rows;
    if (!controls_error(sampler->experiment))
        return;
    size_t bytes = value_bytes(sampler, 1);
    for (int64_t row = 0; row < rows; row++) {
        Scalar parts[2];
        split_time(sampler->experiment, row_time(sampler->experiment, sampler->recording, first_row + row), parts);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            memcpy((char *)sampler->split_times + (2 * (size_t)row + i) * bytes, &parts[i], bytes);
    }
    device_write(sampler->device, targets->row_times, 0, 2 * (size_t)rows * bytes, sampler->split_times);
    // An element that fails stops writing. That leaves NaN, which is all bits set, and no count in the reductions.
    device_fill(sampler->device, targets->samples, 0xFF, 0,
                value_bytes(sampler, (size_t)rows * observed(sampler) * targets->columns));
    device_fill(sampler->device, targets->partials, 0, 0, partial_bytes(sampler, rows, (size_t)sampler->stride));
}

SampleTargets sampler_targets(const Sampler *sampler)
{
    return sampler->targets;
}

void sampler_cut_batch(Sampler *sampler, int64_t rows)
{
    sampler->targets.rows = rows;
}

// Of the part's own elements.
static Lines sample_lines(const Sampler *sampler)
{
    size_t length = value_bytes(sampler, sampler->targets.columns);
    return (Lines){(size_t)sampler->targets.rows * observed(sampler), length, 0, length, length};
}

static Lines partial_lines(const Sampler *sampler)
{
    size_t length = value_bytes(sampler, (size_t)divide_rounding_up(sampler->part.count, sampler->block));
    return (Lines){(size_t)sampler->targets.rows * sampler->population->partial_words, length,
                   value_bytes(sampler, (size_t)((sampler->part.first - sampler->origin) / sampler->block)),
                   value_bytes(sampler, (size_t)(sampler->stride / sampler->block)), length};
}

static bool join_lines(Device *device, Team *team, const Buffer *own, Lines lines, Buffer *whole, Lines all)
{
    lines.host_pitch = all.host_pitch;
    char *values = lines.count ? malloc(lines.count * all.host_pitch + 1) : NULL;
    if (!values)
        return !lines.count;
    device_read_lines(device, own, lines, values);
    team_join(team, values, lines.count, lines.length, values, all.host_pitch);
    if (whole)
        device_write_lines(device, whole, all, values);
    free(values);
    return true;
}

bool sampler_join(const Sampler *sampler, Team *team, Sampler *whole)
{
    if (whole)
        sampler_begin_batch(whole, sampler->targets.first_row, sampler->targets.rows);
    SampleTargets joined = whole ? whole->targets : (SampleTargets){0};
    return join_lines(sampler->device, team, sampler->targets.samples, sample_lines(sampler), joined.samples,
                      sample_lines(whole ? whole : sampler)) &&
           join_lines(sampler->device, team, sampler->targets.partials, partial_lines(sampler), joined.partials,
                      partial_lines(whole ? whole : sampler));
}

void sampler_save(const Sampler *sampler, Snapshot *snapshot)
{
    size_t bytes = value_bytes(sampler, 1);
    Lines lines = sample_lines(sampler);
    void *values =
        snapshot_add_array(snapshot, (SavedArray){"samples", (int64_t)lines.count, (int64_t)sampler->targets.columns,
                                                  (int64_t)bytes, 0, sampler->part.first});
    if (values)
        device_read_lines(sampler->device, sampler->targets.samples, lines, values);
    lines = partial_lines(sampler);
    values = snapshot_add(snapshot, "partials", lines.count, bytes, 1);
    if (values)
        device_read_lines(sampler->device, sampler->targets.partials, lines, values);
}

bool sampler_restore(const Sampler *sampler, const Snapshot *snapshot)
{
    size_t bytes = value_bytes(sampler, 1);
    Lines lines = sample_lines(sampler);
    const SavedArray *samples = snapshot_find(snapshot, "samples", lines.count, bytes);
    const SavedArray *partials = snapshot_find(snapshot, "partials", partial_lines(sampler).count, bytes);
    if (!samples || !partials)
        return false;
    lines.host_pitch = (size_t)samples->width * bytes;
    device_write_lines(sampler->device, sampler->targets.samples, lines,
                       (const char *)samples->values +
                           recorded_between(sampler, samples->first, sampler->part.first) * bytes);
    device_write_lines(sampler->device, sampler->targets.partials, partial_lines(sampler), partials->values);
    return true;
}

static void reduce(Sampler *sampler, int64_t rows)
{
    Buffer *partials = sampler->targets.partials;
    size_t pitch = (size_t)(sampler->stride / sampler->block);
    for (size_t blocks = blocks_in_copy(sampler), round = 0; round == 0 || blocks > 1; round++) {
        size_t fewer = after_a_round(blocks);
        size_t items = (size_t)rows * sampler->copies * fewer;
        KernelArgument arguments[] = {
            BUFFER_ARGUMENT(partials),
            VALUE_ARGUMENT(uint64_t, pitch),
            VALUE_ARGUMENT(uint32_t, blocks),
            VALUE_ARGUMENT(uint32_t, fewer),
            VALUE_ARGUMENT(uint32_t, sampler->copies),
            VALUE_ARGUMENT(uint64_t, items),
            BUFFER_ARGUMENT(sampler->merged[round % 2]),
            BUFFER_ARGUMENT(sampler->packed),
            VALUE_ARGUMENT(uint64_t, row_values(sampler)),
        };
        device_run(sampler->device, sampler->combine, items, arguments, COUNT_OF(arguments));
        partials = sampler->merged[round % 2];
        pitch = sampler->copies * fewer;
        blocks = fewer;
    }
}

Packed sampler_pack(Sampler *sampler, Buffer *failures, Buffer *status, int64_t rows)
{
    SampleTargets targets = sampler->targets;
    size_t values = (size_t)rows * observed(sampler) * targets.columns;
    KernelArgument arguments[] = {
        BUFFER_ARGUMENT(targets.samples),
        BUFFER_ARGUMENT(targets.recorded),
        BUFFER_ARGUMENT(sampler->stored_at),
        VALUE_ARGUMENT(uint32_t, targets.columns),
        BUFFER_ARGUMENT(failures),
        BUFFER_ARGUMENT(status),
        VALUE_ARGUMENT(int64_t, row_step(sampler->experiment, sampler->recording, targets.first_row)),
        VALUE_ARGUMENT(int64_t, sampler->recording->every),
        VALUE_ARGUMENT(int64_t, sampler->experiment->steps),
        VALUE_ARGUMENT(uint64_t, values),
        BUFFER_ARGUMENT(sampler->packed),
        VALUE_ARGUMENT(uint64_t, row_values(sampler)),
    };
    device_run(sampler->device, sampler->pack, values, arguments, COUNT_OF(arguments));
    if (sampler->combine)
        reduce(sampler, rows);
    return (Packed){sampler->packed, row_values(sampler), targets.first_row, rows};
}

Batch sampler_read(Sampler *sampler, int64_t *failure_count)
{
    Batch batch = sampler->batch;
    batch.first_row = sampler->targets.first_row;
    batch.rows = sampler->targets.rows;
    device_read(sampler->device, sampler->packed, 0,
                sizeof(uint64_t) + value_bytes(sampler, (size_t)batch.rows * row_values(sampler)), sampler->readback);
    *failure_count = (int64_t)sampler->readback[0];
    for (int64_t row = 0; row < batch.rows; row++)
        sampler->times[row] = row_time(sampler->experiment, sampler->recording, batch.first_row + row);
    return batch;
}
