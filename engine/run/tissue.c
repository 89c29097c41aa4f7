#include "run/tissue.h"

#include "plan/footprint.h"
#include "plan/medium.h"
#include "run/halos.h"
#include "run/tiling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_LEGS = 2048, NARROWING = 8 };

// Some steps of the whole grid: one launch over tiles, or one for each pass of a single step.
typedef struct {
    int64_t from;
    int64_t to;
    int turns; // launches before it, which says where its state lies
} Leg;

struct Tissue {
    Schedule *schedule;
    const Medium *medium;
    Grid grid; // as the kernels see it
    Slab slab; // among several ranks, as the next two are
    Halos *halos;
    int64_t sends_at; // the step whose edges have yet to be packed, or -1
    Kernel *visit;
    Kernel *reduce;
    Buffer *weights;
    Buffer *shown;
    Buffer *carried;
    FrameStore *frames;
    int turns;
    Leg legs[MAX_LEGS];
    size_t leg_count;
    Stop stop;
    int64_t launches; // of the latest advance
    int64_t failed_element;
    size_t failed_slot;
    // A leg that must be taken back is gone over in shorter ones.
    int64_t careful_steps;
    int64_t careful_until;
};

int tissue_ranks(const Plan *plan, int ranks)
{
    while (ranks > 1 && !slabs_fit(&plan->populations.items[0], (Slabs){ranks, 1}))
        ranks--;
    return ranks;
}

Share tissue_divide(const Plan *plan, const DeviceInfo *device, Team *team, Tuning *tuning)
{
    Slabs *slabs = &tuning->shape.slabs;
    slabs->count = team_size(team);
    int steps = choose_shape(plan, plan->experiment->method, device, *tuning).slabs.steps;
    slabs->steps = (int)MAX(team_least(team, steps), 1);
    Slab slab = slab_of(&plan->populations.items[0], *slabs, team_rank(team));
    return (Share){team, slab.own.first, slab.own.count, slab.held.first, slab.held.count};
}

static bool is_tiled(const Tissue *tissue)
{
    return tissue->schedule->shape.tiling.steps > 0;
}

static Buffer *cell_buffer(const Schedule *schedule, size_t values)
{
    return device_buffer(schedule->device, values * (size_t)schedule->slots.layout.stride *
                                               precision_bytes(schedule->experiment->precision));
}

Tissue *tissue_new(Schedule *schedule, int64_t batch_frames)
{
    const PopulationPlan *population = schedule->part.population;
    Tissue *tissue = NEW(schedule->arena, Tissue);
    tissue->schedule = schedule;
    tissue->medium = &population->medium;
    tissue->visit = device_kernel(schedule->device, "visit_cells");
    tissue->reduce = population->reductions.count ? device_kernel(schedule->device, "reduce_cells") : NULL;
    tissue->weights = cell_buffer(schedule, kept_weights(tissue->medium));
    tissue->shown = cell_buffer(schedule, is_tiled(tissue) ? 0 : 2 * tissue->medium->diffusers.count);
    tissue->carried = cell_buffer(schedule, is_tiled(tissue) ? 0 : tissue->medium->carried.count);
    tissue->grid = slab_grid(population, schedule->shape.slabs);
    tissue->sends_at = -1;
    if (schedule->shape.slabs.count) {
        tissue->slab = slab_of(population, schedule->shape.slabs, team_rank(schedule->share.team));
        tissue->halos = halos_new(schedule, tissue->slab, tissue->shown);
    }
    tissue->frames = frames_new(schedule, batch_frames);
    return tissue;
}

void tissue_free(Tissue *tissue)
{
    if (tissue)
        frames_free(tissue->frames);
}

bool tissue_weigh(Tissue *tissue)
{
    const Schedule *schedule = tissue->schedule;
    Part part = schedule->part;
    size_t kinds = kept_weights(tissue->medium);
    int64_t held = schedule->share.held;
    int64_t chunk = MIN(weighing_chunk(schedule->plan), held);
    double *weights = malloc(kinds * (size_t)chunk * sizeof *weights + 1);
    bool done = weights != NULL;
    for (int64_t first = 0, count = 0; done && kinds && first < held; first += count) {
        int64_t in_part = (schedule->share.held_first + first + 2 * part.count) % part.count;
        count = MIN(chunk, MIN(held - first, part.count - in_part));
        done = weigh_links(schedule->plan, (Part){part.population, part.first + in_part, count}, weights);
        for (size_t kind = 0; done && kind < kinds; kind++)
            done = upload_numbers(schedule->device, tissue->weights,
                                  kind * (size_t)schedule->slots.layout.stride + (size_t)first,
                                  weights + kind * (size_t)count, (size_t)count, schedule->experiment->precision);
    }
    free(weights);
    return done;
}

// GRID_PARAMETERS of kernels/grid.cl.
static void begin_grid_arguments(Arguments *all, const Tissue *tissue, int64_t step, unsigned uses, Cells skipped)
{
    const Schedule *schedule = tissue->schedule;
    const Slab *slab = &tissue->slab;
    begin_arguments(all, schedule, uses);
    add_if_needed(all, schedule, NEED_WEIGHTS, BUFFER_ARGUMENT(tissue->weights));
    add_if_needed(all, schedule, NEED_SHOWN, BUFFER_ARGUMENT(tissue->shown));
    add_if_needed(all, schedule, NEED_CARRIED, BUFFER_ARGUMENT(tissue->carried));
    add_if_needed(all, schedule, NEED_LOG, VALUE_ARGUMENT(uint32_t, event_log_threshold(tissue->schedule->log)));
    if (schedule->needs[NEED_SLAB])
        ADD_ARGUMENTS(all, VALUE_ARGUMENT(int32_t, slab->own.first - slab->held.first),
                      VALUE_ARGUMENT(int32_t, slab->own.first + slab->own.count - slab->held.first),
                      VALUE_ARGUMENT(int32_t, slab->padding), VALUE_ARGUMENT(uint32_t, skipped.first),
                      VALUE_ARGUMENT(uint32_t, skipped.count));
    ADD_ARGUMENTS(all, VALUE_ARGUMENT(uint32_t, schedule->slots.layout.stride),
                  VALUE_ARGUMENT(int32_t, tissue->turns % 2), VALUE_ARGUMENT(uint32_t, tissue->leg_count),
                  VALUE_ARGUMENT(int64_t, step));
}

static unsigned uses_of(const Schedule *schedule, Leg leg)
{
    bool samples = rows_through(schedule->experiment, schedule->recording, leg.from) <
                   rows_through(schedule->experiment, schedule->recording, leg.to);
    return USES_AFTER | (samples ? USES_SAMPLES : 0);
}

typedef enum { SHOWS, STARTS, CLOSES } Purpose;

static void visit(Tissue *tissue, int64_t step, Purpose purpose)
{
    Schedule *schedule = tissue->schedule;
    Arguments arguments;
    begin_grid_arguments(&arguments, tissue, step, USES_SAMPLES, (Cells){0});
    ADD_ARGUMENTS(&arguments, VALUE_ARGUMENT(int32_t, purpose == STARTS),
                  VALUE_ARGUMENT(int32_t, row_in_batch(schedule, step)),
                  VALUE_ARGUMENT(float, purpose == SHOWS ? 0 : closing_weight(schedule->experiment, step)));
    device_enqueue(schedule->device, tissue->visit, over_elements(schedule, &arguments));
    tissue->turns += purpose != CLOSES;
}

// What is due at the end of a leg.
static void look_at_cells(Tissue *tissue, int64_t step)
{
    Schedule *schedule = tissue->schedule;
    Arguments arguments;
    if (step > 0 && closing_weight(schedule->experiment, step) != 0 &&
        schedule->part.population->stages[STAGE_MEASURE].count)
        visit(tissue, step, CLOSES);
    if (tissue->reduce && row_in_batch(schedule, step) >= 0) {
        begin_grid_arguments(&arguments, tissue, step, USES_PARTIALS, (Cells){0});
        ADD_ARGUMENTS(&arguments, VALUE_ARGUMENT(int32_t, row_in_batch(schedule, step)));
        device_enqueue(schedule->device, tissue->reduce, over_elements(schedule, &arguments));
    }
    if (next_frame_step(tissue->frames, step - 1) == step) {
        begin_grid_arguments(&arguments, tissue, step, 0, (Cells){0});
        frames_take(tissue->frames, step, &arguments);
    }
}

// A leg's work-groups, which lie in the order of memory.
typedef struct {
    int64_t count;
    int64_t halo;
    int64_t tiles[MAX_AXES];
} Groups;

static Groups groups_of(const Tissue *tissue, Leg leg)
{
    const Schedule *schedule = tissue->schedule;
    KernelShape shape = schedule->shape;
    if (!is_tiled(tissue))
        return (Groups){schedule->slots.layout.stride / shape.width / shape.group};
    Groups groups = {schedule->part.count / schedule->part.population->population->count,
                     halo_of(schedule->part.population, leg.to - leg.from)};
    for (size_t axis = 0; axis < MAX_AXES; axis++) {
        groups.tiles[axis] =
            tiles_along(&tissue->grid, axis, tile_extent(shape.tiling, shape.width, axis), groups.halo);
        groups.count *= groups.tiles[axis];
    }
    return groups;
}

// The groups that hold a slab's cell, or in tiles its layer.
static Cells groups_around(const Tissue *tissue, Groups groups, int64_t cell)
{
    KernelShape shape = tissue->schedule->shape;
    cell -= tissue->slab.held.first;
    if (!is_tiled(tissue))
        return (Cells){cell / shape.width / shape.group, 1};
    size_t axis = cut_axis(&tissue->grid);
    int64_t layer = (cell - tissue->slab.padding) / layer_cells(&tissue->grid);
    int64_t pitch = MAX(tile_extent(shape.tiling, shape.width, axis) - 2 * groups.halo, 1);
    int64_t abreast = groups.count / groups.tiles[axis];
    return (Cells){MIN(MAX(layer - groups.halo, 0) / pitch, groups.tiles[axis] - 1) * abreast, abreast};
}

// Those with no cell of the slab's edges.
static Cells inner_groups(const Tissue *tissue, Groups groups)
{
    const Cells *edge = tissue->slab.edge;
    Cells low =
        edge[BELOW].count ? groups_around(tissue, groups, edge[BELOW].first + edge[BELOW].count - 1) : (Cells){0};
    int64_t end = edge[ABOVE].count ? groups_around(tissue, groups, edge[ABOVE].first).first : groups.count;
    return (Cells){low.first + low.count, MAX(end - low.first - low.count, 0)};
}

// Makes the arguments of so many of a leg's groups, with `skipped` left out from among them.
static KernelCall call_groups(Tissue *tissue, Leg leg, size_t pass, int64_t count, Cells skipped, Arguments *arguments)
{
    Schedule *schedule = tissue->schedule;
    size_t crew = (size_t)schedule->shape.group;
    begin_grid_arguments(arguments, tissue, leg.from, uses_of(schedule, leg), skipped);
    if (is_tiled(tissue)) {
        Groups groups = groups_of(tissue, leg);
        const int *along = schedule->shape.tiling.crew;
        crew = (size_t)along[0] * (size_t)along[1] * (size_t)along[2];
        add_sampling(arguments, schedule, leg.from, leg.to);
        for (size_t axis = 0; axis < MAX_AXES; axis++)
            ADD_ARGUMENTS(arguments, VALUE_ARGUMENT(int32_t, groups.tiles[axis]));
        ADD_ARGUMENTS(arguments, VALUE_ARGUMENT(int32_t, groups.halo));
    } else {
        ADD_ARGUMENTS(arguments, VALUE_ARGUMENT(int32_t, pass), VALUE_ARGUMENT(int32_t, row_in_batch(schedule, leg.to)),
                      VALUE_ARGUMENT(float, leg.from >= transient_steps(schedule->experiment)));
    }
    return (KernelCall){(size_t)count * crew, crew, arguments->arguments, arguments->count};
}

static int launches_in_a_leg(const Tissue *tissue)
{
    return is_tiled(tissue) ? 1 : (int)tissue->medium->passes;
}

static uint32_t halt_of(LaunchStatus status)
{
    return MAX(status.halts[0], status.halts[1]);
}

// A slab's edges go first where they are to be sent, and travel while the rest is stepped.
static void launch_pass(Tissue *tissue, Leg leg, size_t pass, bool sends)
{
    Schedule *schedule = tissue->schedule;
    Kernel *advance = schedule->advance[schedule->experiment->method];
    Groups groups = groups_of(tissue, leg);
    Cells inner = sends ? inner_groups(tissue, groups) : (Cells){0};
    Arguments arguments;
    if (inner.count < groups.count)
        device_enqueue(schedule->device, advance,
                       call_groups(tissue, leg, pass, groups.count - inner.count, inner, &arguments));
    if (sends && !halt_of(halos_pack(tissue->halos, schedule->next_state, leg.to))) {
        tissue->sends_at = -1;
        // A GPU copies while it steps, but a CPU's copy would wait for a free core.
        if (!device_info_of(schedule->device)->is_gpu)
            halos_send(tissue->halos);
    }
    if (inner.count)
        device_enqueue(schedule->device, advance,
                       call_groups(tissue, leg, pass, inner.count, (Cells){0, inner.first}, &arguments));
    swap_states(schedule);
    tissue->turns++;
    tissue->launches += (inner.count < groups.count) + (inner.count > 0);
}

static void launch_leg(Tissue *tissue, int64_t from, int64_t to)
{
    Leg leg = {from, to, tissue->turns};
    size_t passes = (size_t)launches_in_a_leg(tissue);
    tissue->legs[tissue->leg_count++] = leg;
    for (size_t pass = 0; pass < passes; pass++)
        launch_pass(tissue, leg, pass, to == tissue->sends_at && pass + 1 == passes);
}

static void rewind_to(Tissue *tissue, int turns)
{
    if ((tissue->turns - turns) % 2)
        swap_states(tissue->schedule);
    tissue->turns = turns % 2;
}

static void set_halts(Tissue *tissue, unsigned char byte)
{
    size_t offset = offsetof(LaunchStatus, first_failed);
    device_fill(tissue->schedule->device, tissue->schedule->status, byte, offset, sizeof(LaunchStatus) - offset);
}

static void note_stop(Tissue *tissue, LaunchStatus status, int64_t step, bool failed)
{
    const Schedule *schedule = tissue->schedule;
    tissue->stop = (Stop){failed ? step - 1 : step, MIN(status.logged, event_log_capacity(schedule->log)),
                          status.logged > event_log_threshold(schedule->log) || status.first_failed, true, failed};
    tissue->leg_count = 0;
    if (!failed)
        return;
    uint32_t element = ~status.first_failed;
    size_t slot = 0;
    while (slot + 1 < schedule->part.population->checked && isfinite(state_on_device(&schedule->slots, slot, element)))
        slot++;
    tissue->failed_element = schedule->part.first + schedule->share.held_first + element;
    tissue->failed_slot = slot;
}

// Ranks learn of each other's failures only here. What one sent after its own can have spoilt only later steps.
static void agree_on_stop(Tissue *tissue)
{
    Team *team = tissue->schedule->share.team;
    Stop *stop = &tissue->stop;
    if (!tissue->halos || !team_most(team, stop->must_empty_log))
        return;
    int64_t step = team_least(team, stop->step);
    int64_t element = stop->failed && stop->step == step ? tissue->failed_element : INT64_MAX;
    tissue->failed_element = team_least(team, element);
    tissue->failed_slot = (size_t)team_most(team, element == tissue->failed_element ? (int64_t)tissue->failed_slot : 0);
    *stop = (Stop){step, stop->logged, true, true, tissue->failed_element < INT64_MAX, stop->lacks_memory};
}

static bool begin_part(Tissue *tissue, int64_t handed_on)
{
    if (!tissue_weigh(tissue) || !frames_begin_part(tissue->frames, handed_on))
        return false;
    // Drivers finish compiling at a kernel's first launch, and a halted one does nothing.
    int turns = tissue->turns;
    set_halts(tissue, 1);
    launch_leg(tissue, 0, 1);
    rewind_to(tissue, turns);
    set_halts(tissue, 0);
    tissue->careful_until = 0;
    return true;
}

bool tissue_start(Tissue *tissue)
{
    Schedule *schedule = tissue->schedule;
    if (!begin_part(tissue, -1))
        return false;
    if (schedule->part.population->stages[STAGE_SETTLE].count)
        visit(tissue, 0, SHOWS);
    visit(tissue, 0, STARTS);
    look_at_cells(tissue, 0);
    LaunchStatus status = schedule_status(schedule);
    note_stop(tissue, status, 0, status.first_failed);
    agree_on_stop(tissue);
    return true;
}

bool tissue_resume(Tissue *tissue, int64_t step)
{
    if (!begin_part(tissue, step))
        return false;
    visit(tissue, step, SHOWS);
    note_stop(tissue, schedule_status(tissue->schedule), step, false);
    agree_on_stop(tissue);
    return true;
}

// Reductions, frames and the measures' start need every cell at one time.
static int64_t next_pause(const Tissue *tissue, int64_t step)
{
    const Schedule *schedule = tissue->schedule;
    const Experiment *experiment = schedule->experiment;
    int64_t pause = next_frame_step(tissue->frames, step);
    if (step < transient_steps(experiment))
        pause = MIN(pause, transient_steps(experiment));
    if (tissue->reduce)
        pause =
            MIN(pause, row_step(experiment, schedule->recording, rows_through(experiment, schedule->recording, step)));
    return pause;
}

static void queue_legs(Tissue *tissue, int64_t to)
{
    for (int64_t step = tissue->stop.step; step < to && tissue->leg_count < MAX_LEGS;) {
        int64_t most =
            step < tissue->careful_until ? tissue->careful_steps : MAX(tissue->schedule->shape.tiling.steps, 1);
        int64_t steps = in_equal_parts(MIN(next_pause(tissue, step), to) - step, most);
        launch_leg(tissue, step, step + steps);
        step += steps;
        look_at_cells(tissue, step);
    }
    device_flush(tissue->schedule->device);
}

static void wait_for_legs(Tissue *tissue)
{
    LaunchStatus status = schedule_status(tissue->schedule);
    uint32_t halt = halt_of(status);
    Leg leg = tissue->legs[(halt ? halt : tissue->leg_count) - 1];
    int64_t steps = leg.to - leg.from;
    bool kept =
        !halt || steps == 1 || (!status.first_failed && status.logged <= event_log_capacity(tissue->schedule->log));
    rewind_to(tissue, halt ? leg.turns + kept * launches_in_a_leg(tissue) : tissue->turns);
    note_stop(tissue, status, kept ? leg.to : leg.from, kept && status.first_failed);
    if (!halt || tissue->stop.failed)
        return;
    set_halts(tissue, 0);
    if (kept) {
        look_at_cells(tissue, leg.to);
    } else {
        tissue->careful_steps = divide_rounding_up(steps, NARROWING);
        tissue->careful_until = leg.to;
    }
}

// A slab cannot wait for the others when its log fills, so it empties that to the host and goes on.
static void make_room_in_log(Tissue *tissue)
{
    Schedule *schedule = tissue->schedule;
    Stop *stop = &tissue->stop;
    stop->lacks_memory = !event_log_fetch(schedule->log, stop->logged);
    event_log_drop_after(schedule->log, stop->step);
    schedule_set_logged(schedule, 0);
    stop->logged = 0;
}

// No further than the next renewal of its halos. A slab that cannot go on still sends, so that no neighbour waits.
static bool take_slab_to(Tissue *tissue, int64_t to, bool renews)
{
    Schedule *schedule = tissue->schedule;
    const Stop *stop = &tissue->stop;
    bool has_filled = false;
    bool expects = renews;
    tissue->sends_at = renews ? to : -1;
    while (stop->step < to && !stop->failed && !stop->lacks_memory && device_ok(schedule->device)) {
        queue_legs(tissue, to);
        if (expects && tissue->sends_at < 0) {
            halos_receive(tissue->halos);
            expects = false;
        }
        wait_for_legs(tissue);
        has_filled |= stop->must_empty_log;
        if (stop->must_empty_log && !stop->failed)
            make_room_in_log(tissue);
    }
    if (expects) {
        halos_pack(tissue->halos, schedule->slots.buffers[SLOT_STATE], to);
        halos_receive(tissue->halos);
    }
    if (renews)
        halos_renew(tissue->halos, to, tissue->turns % 2);
    tissue->sends_at = -1;
    return has_filled;
}

static void advance_slab(Tissue *tissue, int64_t to)
{
    const Schedule *schedule = tissue->schedule;
    int64_t period = schedule->shape.slabs.steps;
    bool has_filled = false;
    for (int64_t step = tissue->stop.step; step < to && team_ok(schedule->share.team);) {
        step = MIN((step / period + 1) * period, to);
        has_filled |= take_slab_to(tissue, step, step % period == 0 && step < schedule->experiment->steps);
    }
    tissue->stop.must_empty_log = has_filled;
}

int64_t tissue_advance(Tissue *tissue, int64_t to)
{
    tissue->launches = 0;
    (tissue->halos ? advance_slab : queue_legs)(tissue, MIN(to, frames_room_until(tissue->frames)));
    return tissue->launches;
}

Stop tissue_wait(Tissue *tissue)
{
    (tissue->halos ? agree_on_stop : wait_for_legs)(tissue);
    return tissue->stop;
}

Stop tissue_last_stop(const Tissue *tissue)
{
    return tissue->stop;
}

int64_t tissue_failed_element(const Tissue *tissue, size_t *slot)
{
    *slot = tissue->failed_slot;
    return tissue->failed_element;
}

FrameStore *tissue_frames(Tissue *tissue)
{
    return tissue->frames;
}
