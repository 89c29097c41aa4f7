#include "run/frames.h"

#include <stdlib.h>
#include <sys/param.h>

struct FrameStore {
    Schedule *schedule;
    const Frames *frames;
    const Stage *variables;
    Kernel *kernel;
    Buffer *buffer;
    int64_t room;
    int64_t first;
    Field field;
    Cells points; // of each copy's frame, those that this rank takes
    void *values;
    void *joined; // with those of the other ranks
    double *times;
};

// Of one copy's frame, those that lie before this cell.
static int64_t points_before(const Population *population, int64_t cell)
{
    const Grid *grid = &population->grid;
    int64_t points = 0;
    int64_t cells_in_layer = population->count;
    int64_t points_in_layer = frame_cells(population);
    for (size_t axis = MAX_AXES; axis-- > 0;) {
        int64_t step = population->recording.frames.cell_step[axis];
        cells_in_layer /= grid->size[axis];
        points_in_layer /= frame_size(population, axis);
        points += divide_rounding_up(cell / cells_in_layer, step) * points_in_layer;
        cell = cell / cells_in_layer % step ? 0 : cell % cells_in_layer;
    }
    return points;
}

// For so many frames, with so many points for each variable.
static size_t frame_bytes(const FrameStore *store, int64_t frames, int64_t points)
{
    return store->variables->count * (size_t)(frames * points) *
           precision_bytes(store->schedule->experiment->precision);
}

FrameStore *frames_new(Schedule *schedule, int64_t batch_frames)
{
    const Population *population = schedule->part.population->population;
    FrameStore *store = NEW(schedule->arena, FrameStore);
    *store = (FrameStore){schedule, &schedule->recording->frames, &schedule->part.population->stages[STAGE_FRAME],
                          .room = batch_frames};
    if (!store->frames->count)
        return store;
    Share share = schedule->share;
    int64_t end = points_before(population, MIN(share.first + share.count, population->count));
    store->points.first = points_before(population, share.first);
    store->points.count = end - store->points.first;
    int64_t copies = framed_below(store->frames, schedule->part.count / population->count);
    size_t bytes = frame_bytes(store, batch_frames, copies * store->points.count);
    store->kernel = device_kernel(schedule->device, "take_frame");
    store->buffer = device_buffer(schedule->device, bytes);
    store->values = malloc(bytes + 1);
    store->joined = share.team && team_rank(share.team) == 0
                        ? malloc(frame_bytes(store, batch_frames, frame_cells(population)))
                        : store->values;
    store->times = calloc((size_t)batch_frames, sizeof *store->times);
    return store;
}

void frames_free(FrameStore *store)
{
    if (store->joined != store->values)
        free(store->joined);
    free(store->values);
    free(store->times);
}

static int64_t frames_through(const FrameStore *store, int64_t step)
{
    const Schedule *schedule = store->schedule;
    if (!store->frames->count || step < schedule->recording->first_step)
        return 0;
    return step >= schedule->experiment->steps ? store->frames->count
                                               : (step - schedule->recording->first_step) / store->frames->every + 1;
}

bool frames_begin_part(FrameStore *store, int64_t step)
{
    const Frames *frames = store->frames;
    Part part = store->schedule->part;
    const Population *population = part.population->population;
    if (!frames->count)
        return true;
    store->first = frames_through(store, step);
    store->field = field_of(population, frames->cell_step);
    store->field.copy_step = frames->copy_step;
    store->field.all_copies = framed_below(frames, store->schedule->experiment->copies);
    store->field.first_copy = framed_below(frames, part.first / population->count);
    store->field.copies = framed_below(frames, (part.first + part.count) / population->count) - store->field.first_copy;
    return store->values && store->joined && store->times;
}

static int64_t step_of(const FrameStore *store, int64_t frame)
{
    const Schedule *schedule = store->schedule;
    return store->frames->count ? frame_step(schedule->experiment, schedule->recording, frame)
                                : schedule->experiment->steps;
}

int64_t next_frame_step(const FrameStore *store, int64_t step)
{
    return step_of(store, frames_through(store, step));
}

int64_t frames_room_until(const FrameStore *store)
{
    return step_of(store, store->first + store->room - 1);
}

void frames_take(FrameStore *store, int64_t step, Arguments *arguments)
{
    Schedule *schedule = store->schedule;
    const Population *population = schedule->part.population->population;
    Field field = store->field;
    int64_t points = field.copies * store->points.count;
    if (!points)
        return;
    int64_t frame = frames_through(store, step) - 1 - store->first;
    ADD_ARGUMENTS(arguments, BUFFER_ARGUMENT(store->buffer),
                  VALUE_ARGUMENT(uint64_t, frame * points * (int64_t)store->variables->count),
                  VALUE_ARGUMENT(int32_t, points), VALUE_ARGUMENT(int32_t, store->points.first),
                  VALUE_ARGUMENT(int32_t, field.first_copy * field.copy_step * population->count -
                                              schedule->part.first - schedule->share.held_first),
                  VALUE_ARGUMENT(int32_t, field.copies > 1 ? field.copy_step * population->count : 0));
    KernelCall call = over_elements(schedule, arguments);
    call.items = (size_t)divide_rounding_up(points, (int64_t)call.group * schedule->shape.width) * call.group;
    device_enqueue(schedule->device, store->kernel, call);
}

Batch frames_collect(FrameStore *store, int64_t step)
{
    Schedule *schedule = store->schedule;
    const Experiment *experiment = schedule->experiment;
    const Population *population = schedule->part.population->population;
    Batch batch = {.table = TABLE_FRAMES,
                   .first_row = store->first,
                   .all_rows = store->frames->count,
                   .field = &store->field,
                   .may_end_early = true};
    store->first = frames_through(store, step);
    if (!store->field.copies)
        return batch;
    batch.rows = store->first - batch.first_row;
    size_t value_bytes = precision_bytes(experiment->precision);
    size_t points = (size_t)(store->field.copies * frame_cells(population));
    device_read(schedule->device, store->buffer, 0,
                frame_bytes(store, batch.rows, store->field.copies * store->points.count), store->values);
    if (schedule->share.team)
        team_join(schedule->share.team, store->values, (size_t)batch.rows * store->variables->count,
                  (size_t)store->points.count * value_bytes, store->joined, points * value_bytes);
    if (team_rank(schedule->share.team) > 0)
        batch.rows = 0;
    for (int64_t row = 0; row < batch.rows; row++)
        store->times[row] = step_time(experiment, step_of(store, batch.first_row + row));
    PUSH(schedule->arena, batch.columns, plain_column("t", population->model.time_unit, store->times));
    const char *values = store->joined;
    FOR_EACH(variable, *store->variables) {
        PUSH(schedule->arena, batch.columns,
             (Column){variable->name, variable->unit, NULL, points, experiment->precision, values,
                      points * store->variables->count});
        values += points * value_bytes;
    }
    return batch;
}

Field field_of(const Population *population, const int64_t cell_step[MAX_AXES])
{
    Field field = {.copy_step = 1};
    for (size_t axis = 0; axis < MAX_AXES; axis++) {
        field.size[axis] = divide_rounding_up(population->grid.size[axis], cell_step[axis]);
        field.origin[axis] = population->grid.spacing[axis] / 2;
        field.spacing[axis] = population->grid.spacing[axis] * (double)cell_step[axis];
    }
    return field;
}
