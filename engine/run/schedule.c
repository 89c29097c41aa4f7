#include "run/schedule.h"

#include <string.h>
#include <sys/param.h>

enum { NEVER = 2 * MAX_LAUNCH_STEPS };

Part part_of(Part part, const PopulationPlan *population)
{
    if (population == part.population)
        return part;
    int64_t places = part.population->population->count;
    return (Part){population, part.first / places * population->population->count,
                  part.count / places * population->population->count};
}

static size_t value_bytes(const Schedule *schedule, size_t values)
{
    return values * precision_bytes(schedule->experiment->precision);
}

static size_t history_lines(const Schedule *schedule)
{
    const History *history = &schedule->part.population->history;
    return (size_t)history->rows * history->words;
}

static size_t history_bytes(const Schedule *schedule)
{
    return value_bytes(schedule, history_lines(schedule) * (size_t)schedule->slots.layout.stride);
}

void schedule_build(Schedule *schedule, Method method)
{
    KernelShape shape = choose_shape(schedule->plan, method, device_info_of(schedule->device), schedule->tuning);
    device_build(schedule->device, program_source(schedule->arena, schedule->plan, method, shape));
    schedule->advance[method] = device_kernel(schedule->device, "advance");
    schedule->shape = shape;
    for (Need need = 0; need < NEED_KINDS; need++)
        schedule->needs[need] = program_needs(schedule->part.population, shape, need);
}

// A grid ends at its first failure, so it keeps none.
static size_t failure_bytes(const Schedule *schedule)
{
    return !schedule->needs[NEED_FAILURES] ? 0 : (size_t)schedule->part.count * sizeof(int64_t);
}

static void make_buffers(Schedule *schedule)
{
    Device *device = schedule->device;
    const PopulationPlan *population = schedule->part.population;
    int64_t stride = schedule->slots.layout.stride;
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        schedule->slots.buffers[kind] = device_buffer(device, slots_bytes(&schedule->slots, kind, stride));
    schedule->next_state = !schedule->needs[NEED_AFTER]
                               ? schedule->slots.buffers[SLOT_STATE]
                               : device_buffer(device, slots_bytes(&schedule->slots, SLOT_STATE, stride));
    schedule->tables = device_buffer(device, value_bytes(schedule, population->population->tables.count));
    schedule->history = device_buffer(device, history_bytes(schedule));
    schedule->failures = device_buffer(device, failure_bytes(schedule));
    schedule->status = device_buffer(device, sizeof(LaunchStatus));
    schedule->readings =
        device_buffer(device, value_bytes(schedule, population->stages[STAGE_READ].count * (size_t)stride));
}

static int64_t padded(const Schedule *schedule, int64_t elements)
{
    int64_t per_group = (int64_t)schedule->shape.width * schedule->shape.bundle * schedule->shape.group;
    return divide_rounding_up(elements, per_group) * per_group;
}

Schedule *schedule_new(Arena *arena, Device *device, const Plan *plan, Part part, Share share, Tuning tuning)
{
    const Recording *recording = &part.population->population->recording;
    Schedule *schedule = NEW(arena, Schedule);
    *schedule = (Schedule){.arena = arena,
                           .device = device,
                           .plan = plan,
                           .experiment = plan->experiment,
                           .recording = recording,
                           .part = part,
                           .share = share,
                           .tuning = tuning};
    schedule_build(schedule, plan->experiment->method);
    if (part.population->stages[STAGE_READ].count)
        schedule->gatherer = device_kernel(device, "gather_readings");
    KernelShape shape = schedule->shape;
    schedule->slots = (DeviceSlots){device, plan->experiment, part, {shape.width == 1, padded(schedule, share.held)}};
    make_buffers(schedule);
    schedule->sampler = sampler_new(arena, device, plan, shape.block);
    schedule->joined = share.team && team_rank(share.team) == 0 ? sampler_new(arena, device, plan, shape.block) : NULL;
    // A group that takes a whole network learns of a full log one window late.
    int windows = plan->network && mail_of(plan, shape).whole ? 2 : 1;
    schedule->log =
        event_log_new(arena, device, plan->experiment, (Part){part.population, 0, share.held}, tuning.log_entries,
                      MAX(windows * shape.crewing.window, 1) +
                          (int)divide_rounding_up(shape.crewing.crew, part.population->population->count));
    return schedule;
}

void schedule_free(Schedule *schedule)
{
    if (!schedule)
        return;
    sampler_free(schedule->sampler);
    sampler_free(schedule->joined);
    event_log_free(schedule->log);
}

bool schedule_fill(Schedule *schedule, Part part, int64_t batch_rows)
{
    Device *device = schedule->device;
    const Population *population = part.population->population;
    schedule->part = schedule->slots.part = part;
    Share share = schedule->share =
        schedule->share.team ? schedule->share : (Share){NULL, 0, part.count, 0, part.count};
    schedule->slots.layout.stride = padded(schedule, share.held);
    event_log_begin_part(schedule->log, part, share);
    device_fill(device, schedule->failures, 0xFF, 0, failure_bytes(schedule));
    device_fill(device, schedule->status, 0, 0, sizeof(LaunchStatus));
    // Error control writes each row before it reads it, and the host's memory costs nothing until then.
    if (!controls_error(schedule->experiment) || !device_info_of(device)->shares_host_memory)
        device_fill(device, schedule->history, 0, 0, history_bytes(schedule));
    return upload_slots(schedule->plan, &schedule->slots, share, SLOT_STATE) &&
           sampler_begin_part(schedule->sampler, (Part){part.population, part.first + share.first, share.count},
                              part.first + share.held_first, schedule->slots.layout.stride, batch_rows) &&
           (!schedule->joined ||
            sampler_begin_part(schedule->joined, part, part.first, padded(schedule, part.count), batch_rows)) &&
           upload_numbers(device, schedule->tables, 0, population->tables.items, population->tables.count,
                          schedule->experiment->precision);
}

void add_arguments(Arguments *all, const KernelArgument *more, size_t count)
{
    for (size_t i = 0; i < count; i++, all->count++)
        all->arguments[all->count] =
            (KernelArgument){more[i].size, memcpy(&all->values[all->count], more[i].value, more[i].size)};
}

void add_if_needed(Arguments *all, const Schedule *schedule, Need need, KernelArgument argument)
{
    add_arguments(all, &argument, schedule->needs[need]);
}

void begin_arguments(Arguments *all, const Schedule *schedule, unsigned uses)
{
    SampleTargets targets = sampler_targets(schedule->sampler);
    Buffer *const *slots = schedule->slots.buffers;
    all->count = 0;
    add_if_needed(all, schedule, NEED_AFTER, BUFFER_ARGUMENT(uses & USES_AFTER ? schedule->next_state : NULL));
    add_if_needed(all, schedule, NEED_FIXED, BUFFER_ARGUMENT(slots[SLOT_FIXED]));
    add_if_needed(all, schedule, NEED_COUNTS, BUFFER_ARGUMENT(slots[SLOT_WHOLE]));
    add_if_needed(all, schedule, NEED_TABLES, BUFFER_ARGUMENT(schedule->tables));
    add_if_needed(all, schedule, NEED_HISTORY, BUFFER_ARGUMENT(schedule->history));
    add_if_needed(all, schedule, NEED_SEED, VALUE_ARGUMENT(uint64_t, schedule->experiment->seed));
    add_if_needed(all, schedule, NEED_FAILURES, BUFFER_ARGUMENT(schedule->failures));
    add_if_needed(all, schedule, NEED_SAMPLES, BUFFER_ARGUMENT(uses & USES_SAMPLES ? targets.samples : NULL));
    add_if_needed(all, schedule, NEED_SAMPLES, BUFFER_ARGUMENT(uses & USES_SAMPLES ? targets.recorded : NULL));
    add_if_needed(all, schedule, NEED_SAMPLES, VALUE_ARGUMENT(uint32_t, targets.columns));
    add_if_needed(all, schedule, NEED_PARTIALS, BUFFER_ARGUMENT(uses & USES_PARTIALS ? targets.partials : NULL));
    add_if_needed(all, schedule, NEED_LOG, BUFFER_ARGUMENT(event_log_buffer(schedule->log)));
    add_if_needed(all, schedule, NEED_LOG, VALUE_ARGUMENT(uint32_t, event_log_capacity(schedule->log)));
    if (schedule->plan->network)
        ADD_ARGUMENTS(all, VALUE_ARGUMENT(uint64_t, schedule->part.first));
    ADD_ARGUMENTS(all, BUFFER_ARGUMENT(slots[SLOT_STATE]), VALUE_ARGUMENT(uint32_t, schedule->share.held),
                  BUFFER_ARGUMENT(schedule->status));
}

void add_sampling(Arguments *all, const Schedule *schedule, int64_t from, int64_t to)
{
    const Experiment *experiment = schedule->experiment;
    const Recording *recording = schedule->recording;
    int64_t row = to == 0 ? 0 : rows_through(experiment, recording, from);
    int64_t first_sample = recording->enabled ? row_step(experiment, recording, row) - from : NEVER;
    ADD_ARGUMENTS(all, VALUE_ARGUMENT(int32_t, to - from), VALUE_ARGUMENT(int32_t, MIN(first_sample, NEVER)),
                  VALUE_ARGUMENT(int32_t, MIN(recording->every, NEVER)),
                  VALUE_ARGUMENT(int32_t, MIN(experiment->steps - from, NEVER)),
                  VALUE_ARGUMENT(uint32_t, row - sampler_targets(schedule->sampler).first_row),
                  VALUE_ARGUMENT(float, from >= transient_steps(experiment)));
}

float closing_weight(const Experiment *experiment, int64_t step)
{
    return step == transient_steps(experiment) ? 0.5F : step == experiment->steps ? -0.5F : 0;
}

KernelCall over_elements(const Schedule *schedule, const Arguments *arguments)
{
    KernelShape shape = schedule->shape;
    return (KernelCall){(size_t)(schedule->slots.layout.stride / shape.width / shape.bundle), (size_t)shape.group,
                        arguments->arguments, arguments->count};
}

void swap_states(Schedule *schedule)
{
    Buffer *before = schedule->slots.buffers[SLOT_STATE];
    schedule->slots.buffers[SLOT_STATE] = schedule->next_state;
    schedule->next_state = before;
}

void schedule_set_logged(Schedule *schedule, uint32_t logged)
{
    device_write(schedule->device, schedule->status, offsetof(LaunchStatus, logged), sizeof logged, &logged);
}

LaunchStatus schedule_status(Schedule *schedule)
{
    LaunchStatus status = {0};
    device_read(schedule->device, schedule->status, 0, sizeof status, &status);
    return status;
}

void schedule_warm_up(Schedule *schedule)
{
    sampler_pack(schedule->sampler, schedule->failures, schedule->status, 0);
    schedule_status(schedule);
}

Packed schedule_pack(Schedule *schedule)
{
    Team *team = schedule->share.team;
    Sampler *whole = team ? schedule->joined : schedule->sampler;
    if ((team && !sampler_join(schedule->sampler, team, whole)) || !whole)
        return (Packed){0};
    return sampler_pack(whole, schedule->failures, schedule->status, sampler_targets(whole).rows);
}

Batch schedule_collect(Schedule *schedule)
{
    return sampler_read(schedule->joined ? schedule->joined : schedule->sampler, &schedule->failure_count);
}

void schedule_gather_readings(Schedule *schedule)
{
    if (schedule->gatherer) {
        Arguments arguments;
        begin_arguments(&arguments, schedule, 0);
        ADD_ARGUMENTS(&arguments, VALUE_ARGUMENT(int64_t, schedule->experiment->steps),
                      BUFFER_ARGUMENT(schedule->readings));
        device_enqueue(schedule->device, schedule->gatherer, over_elements(schedule, &arguments));
    }
}

// Lines of so many of the run's elements, as far as this rank owns them. Rank 0 leaves room for the others'.
static Lines own_lines(const Schedule *schedule, size_t lines, int64_t first, int64_t count, size_t bytes)
{
    Share share = schedule->share;
    int64_t start = MAX(first - schedule->part.first, share.first);
    int64_t owned = MAX(MIN(first - schedule->part.first + count, share.first + share.count) - start, 0);
    return (Lines){lines, (size_t)owned * bytes, owned ? (size_t)(start - share.held_first) * bytes : 0,
                   (size_t)schedule->slots.layout.stride * bytes,
                   (size_t)(team_rank(share.team) ? owned : count) * bytes};
}

static void join(const Schedule *schedule, Lines lines, void *values)
{
    team_join(schedule->share.team, values, lines.count, lines.length, values, lines.host_pitch);
}

void schedule_read_readings(Schedule *schedule, int64_t first, int64_t count, void *readings)
{
    Lines lines = own_lines(schedule, 1, first, count,
                            value_bytes(schedule, schedule->part.population->stages[STAGE_READ].count));
    device_read(schedule->device, schedule->readings, lines.offset, lines.length, readings);
    join(schedule, lines, readings);
}

void schedule_read_states(Schedule *schedule, size_t lines, int64_t first, int64_t count, void *states)
{
    size_t bytes = value_bytes(schedule, 1);
    Lines own = own_lines(schedule, lines, first, count, bytes);
    read_states(&schedule->slots, lines, (int64_t)(own.offset / bytes), (int64_t)(own.length / bytes), states,
                own.host_pitch);
    join(schedule, own, states);
}

void schedule_save(Schedule *schedule, Snapshot *snapshot)
{
    Part part = schedule->part;
    size_t bytes = value_bytes(schedule, 1);
    size_t slots = part.population->slots[SLOT_STATE].count;
    Lines past = own_lines(schedule, history_lines(schedule), part.first, part.count, bytes);
    void *states = snapshot_add(snapshot, "state", slots, bytes, 1);
    void *history = snapshot_add(snapshot, "history", past.count, bytes, 1);
    bool keeps_failures = !part.population->population->is_coupled && schedule_status(schedule).failures;
    void *failures = keeps_failures ? snapshot_add(snapshot, "failures", 1, sizeof(int64_t), 1) : NULL;
    snapshot->is_spoilt = team_most(schedule->share.team, snapshot->is_spoilt);
    if (snapshot->is_spoilt)
        return;
    schedule_read_states(schedule, slots, part.first, part.count, states);
    device_read_lines(schedule->device, schedule->history, past, history);
    join(schedule, past, history);
    if (failures)
        device_read(schedule->device, schedule->failures, 0, failure_bytes(schedule), failures);
    if (controls_error(schedule->experiment))
        sampler_save(schedule->sampler, snapshot);
}

bool schedule_restore(Schedule *schedule, const Snapshot *snapshot)
{
    size_t bytes = value_bytes(schedule, 1);
    size_t length = (size_t)schedule->share.held * bytes;
    const SavedArray *states =
        snapshot_find(snapshot, "state", schedule->part.population->slots[SLOT_STATE].count, bytes);
    const SavedArray *history = snapshot_find(snapshot, "history", history_lines(schedule), bytes);
    const SavedArray *failures = snapshot_find(snapshot, "failures", 1, sizeof(int64_t));
    if (!states || !history)
        return false;
    write_states(&schedule->slots, 0, schedule->share.held, states->values, length);
    device_write_lines(
        schedule->device, schedule->history,
        (Lines){history_lines(schedule), length, 0, (size_t)schedule->slots.layout.stride * bytes, length},
        history->values);
    if (failures) {
        uint32_t failed = 0;
        for (int64_t i = 0; i < failures->width; i++)
            failed += ((const int64_t *)failures->values)[i] >= 0;
        device_write(schedule->device, schedule->failures, 0, failure_bytes(schedule), failures->values);
        device_write(schedule->device, schedule->status, offsetof(LaunchStatus, failures), sizeof failed, &failed);
    }
    return !controls_error(schedule->experiment) || sampler_restore(schedule->sampler, snapshot);
}

int64_t row_in_batch(const Schedule *schedule, int64_t step)
{
    int64_t row = rows_through(schedule->experiment, schedule->recording, step) - 1;
    return row >= 0 && row_step(schedule->experiment, schedule->recording, row) == step
               ? row - sampler_targets(schedule->sampler).first_row
               : -1;
}
