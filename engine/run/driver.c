#include "run/driver.h"

#include "base/clock.h"
#include "plan/medium.h"
#include "run/final_state.h"
#include "run/fit.h"
#include "run/loop.h"
#include "run/measures.h"
#include "run/parcel.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

void driver_charge(Driver *driver, Phase phase, double *mark)
{
    double now = seconds_now();
    driver->report.seconds[phase] += now - *mark;
    *mark = now;
}

bool driver_out_of_memory(Driver *driver)
{
    return report_failure(driver->diagnostics, NOWHERE,
                          "the host is out of memory; close other programs or record less");
}

bool driver_has_parts(const Driver *driver)
{
    return driver->part.count < driver->part.population->elements;
}

bool driver_ok(const Driver *driver)
{
    return device_ok(driver->device) && team_ok(driver->team);
}

// Asking may itself find the team broken.
static bool all_ranks_ok(const Driver *driver)
{
    return team_least(driver->team, driver_ok(driver)) && driver_ok(driver);
}

bool driver_has_ended(const Driver *driver)
{
    return driver->ended_at >= 0;
}

bool driver_has_finished(const Driver *driver)
{
    return driver_has_ended(driver) || loop_has_reached(driver->loop, driver->plan->experiment->duration);
}

double driver_done(const Driver *driver)
{
    return driver->loop->done;
}

// The synapses are made first, since how many there are and their delays shape the kernel.
static bool wire(Driver *driver, Share share)
{
    const DeviceInfo *device = driver->info;
    WireRoom room = {fmin(device->max_buffer_bytes, device->memory_bytes),
                     device->name,
                     .divided = driver->team != NULL,
                     .first_place = share.first,
                     .own_places = share.count,
                     .device = driver->device};
    driver->wires = wires_new(driver->arena, driver->plan, room, driver->diagnostics);
    if (!driver->wires)
        return false;
    driver->tuning.shape.circuit = driver->wires->circuit;
    driver->report.synapses = wires_count(driver->wires);
    return true;
}

static bool open_network(Driver *driver, double *mark)
{
    driver->network = network_new(driver->schedule, driver->wires);
    wires_drop_uploaded(driver->wires);
    driver->network_tables =
        network_tables_new(network_wires(driver->network), driver->batch_rows, driver->diagnostics);
    driver_charge(driver, PHASE_SETUP, mark);
    return driver->network_tables != NULL;
}

// Ranks on unlike devices must still reduce alike.
static KernelShape agreed_shape(Driver *driver)
{
    KernelShape shape = choose_shape(driver->plan, driver->plan->experiment->method, driver->info, driver->tuning);
    if (team_least(driver->team, shape.block) != team_most(driver->team, shape.block))
        driver->tuning.shape.block = shape.block = 1;
    return shape;
}

bool driver_open(Driver *driver)
{
    double mark = seconds_now();
    const Plan *plan = driver->plan;
    const PopulationPlan *population = &plan->populations.items[0];
    driver->info = driver->info ? driver->info : device_for(driver->arena, plan->experiment, driver->diagnostics);
    if (!driver->info)
        return false;
    driver->device = device_open(driver->arena, driver->info, !population->population->is_coupled, driver->diagnostics);
    Share share = driver->team ? choose_share(driver) : (Share){0};
    if (plan->network && !wire(driver, share))
        return false;
    KernelShape shape = agreed_shape(driver);
    driver->part_elements = part_elements(driver, shape);
    driver->part = (Part){population, 0, driver->part_elements};
    share = driver->team ? share : (Share){NULL, 0, driver->part.count, 0, driver->part.count};
    Footprint footprint;
    if (!find_footprint(driver, shape, share, &footprint) ||
        (is_grid(plan->experiment) && !population->medium.checked &&
         !check_medium(driver->arena, plan, driver->diagnostics)))
        return false;
    driver->report.device = driver->info->name;
    driver->batch_rows = footprint.batch_rows;
    driver->loop = NEW(driver->arena, Loop);
    driver_charge(driver, PHASE_SETUP, &mark);
    driver->schedule = schedule_new(driver->arena, driver->device, plan, driver->part, share, driver->tuning);
    if (is_grid(plan->experiment))
        driver->tissue = tissue_new(driver->schedule, footprint.batch_frames);
    driver_charge(driver, PHASE_BUILD, &mark);
    return (!plan->network || open_network(driver, &mark)) && driver_ok(driver);
}

void driver_close(Driver *driver)
{
    tissue_free(driver->tissue);
    wires_free(driver->wires);
    driver->wires = NULL;
    schedule_free(driver->schedule);
    device_close(driver->device);
    free(driver->peak_frequencies);
    driver->schedule = NULL;
    driver->tissue = NULL;
    driver->device = NULL;
    driver->peak_frequencies = NULL;
}

// Rank 0 cuts for each rank the elements that it holds.
static Snapshot *deal_snapshot(const Driver *driver, const Snapshot *whole)
{
    Team *team = driver->team;
    const int64_t held[] = {driver->part.first + driver->schedule->share.held_first, driver->schedule->share.held};
    Letter all = team_gather(team, held, sizeof held, false);
    for (size_t rank = 0; rank < all.size / sizeof held; rank++) {
        const int64_t *wanted = (const int64_t *)all.bytes + 2 * rank;
        Snapshot *cut = snapshot_cut(whole, wanted[0], wanted[1]);
        team_send(team, (int)rank, snapshot_letter(1, cut));
        snapshot_free(cut);
    }
    free(all.bytes);
    Letter letter = team_receive(team, 0);
    Snapshot *own = letter.bytes ? unpack_snapshot(letter.bytes) : NULL;
    free(letter.bytes);
    return own;
}

static bool start(Driver *driver)
{
    if (driver->network)
        network_start(driver->network);
    else if (!driver->tissue)
        launch_start(driver->loop);
    return !driver->tissue || tissue_start(driver->tissue) || driver_out_of_memory(driver);
}

static bool resume(Driver *driver, const Snapshot *held)
{
    if (!schedule_restore(driver->schedule, held) || (driver->network && !network_resume(driver->network, held)))
        return report_failure(driver->diagnostics, NOWHERE,
                              "the checkpoint in state.h5 does not fit this run; remove it");
    return !driver->tissue || tissue_resume(driver->tissue, held->place.step) || driver_out_of_memory(driver);
}

static void begin_batch(Driver *driver, int64_t row, int64_t most)
{
    sampler_begin_batch(driver->schedule->sampler, row, MIN(most, driver->schedule->recording->rows - row));
}

static bool take_up(Driver *driver, const Snapshot *held)
{
    double mark = seconds_now();
    bool is_first = !driver->loop->driver;
    int64_t rows = held->place.rows ? held->place.rows : driver->batch_rows;
    if (!schedule_fill(driver->schedule, driver->part, MAX(rows, driver->batch_rows)))
        return driver_out_of_memory(driver);
    driver_charge(driver, PHASE_SETUP, &mark);
    begin_batch(driver, held->place.row, rows);
    loop_begin(driver, held->place);
    // Drivers finish compiling at a kernel's first launch.
    if (!(held->arrays.count ? resume(driver, held) : start(driver)))
        return false;
    schedule_warm_up(driver->schedule);
    driver_charge(driver, is_first ? PHASE_BUILD : PHASE_SETUP, &mark);
    return driver_ok(driver);
}

bool driver_begin(Driver *driver, const Snapshot *piece)
{
    driver->part = (Part){driver->part.population, piece->place.first, piece->place.count};
    driver->ended_at = -1;
    if (!driver->team)
        return take_up(driver, piece);
    Snapshot *held = deal_snapshot(driver, piece);
    bool begun = held ? take_up(driver, held) : team_ok(driver->team) && driver_out_of_memory(driver);
    snapshot_free(held);
    return begun;
}

// The batch's rows that are complete. A grid or a network that failed has none from then on.
static bool collect_traces(Driver *driver, Listener listener)
{
    double mark = seconds_now();
    Schedule *schedule = driver->schedule;
    int64_t first_row = sampler_targets(schedule->sampler).first_row;
    int64_t rows = loop_complete_rows(driver->loop);
    if ((!rows && !driver_has_finished(driver)) || (listener.take_packed && driver_has_ended(driver)))
        return true;
    sampler_cut_batch(schedule->sampler, rows);
    Packed packed = schedule_pack(schedule);
    if (team_rank(driver->team) == 0 && !packed.buffer)
        return driver_ok(driver) && driver_out_of_memory(driver);
    if (packed.buffer && listener.take_packed && !listener.take_packed(listener.batch_context, packed))
        return false;
    if (packed.buffer && !listener.take_packed) {
        Batch batch = schedule_collect(schedule);
        driver->loop->unwritten = driver->network ? split_traces(driver->network_tables, batch) : batch;
    }
    driver->report.readbacks++;
    begin_batch(driver, first_row + rows, driver->batch_rows);
    driver_charge(driver, PHASE_READBACK, &mark);
    return driver_ok(driver);
}

bool driver_advance(Driver *driver, Listener listener, double until)
{
    Loop *loop = driver->loop;
    loop_go_on(loop, listener, until);
    bool has_arrived = false;
    while (!has_arrived && !driver->order) {
        SampleTargets batch = sampler_targets(driver->schedule->sampler);
        if (!loop_through(loop, batch.rows ? batch.first_row + batch.rows - 1 : -1))
            return false;
        has_arrived = driver_has_finished(driver) || loop_has_reached(loop, until);
        if ((has_arrived || loop_complete_rows(loop) == batch.rows) && !collect_traces(driver, listener))
            return false;
    }
    loop->is_timed = !has_arrived;
    return !has_arrived || loop_flush(loop);
}

Snapshot *driver_save(Driver *driver, Listener listener)
{
    Loop *loop = driver->loop;
    bool is_fixed = !controls_error(driver->plan->experiment);
    if (!driver_has_finished(driver) &&
        !(write_traces(loop) && (!is_fixed || collect_traces(driver, listener)) && loop_flush(loop)))
        return NULL;
    SampleTargets batch = sampler_targets(driver->schedule->sampler);
    Snapshot *snapshot =
        snapshot_new((SnapshotPlace){driver->part.first, driver->part.count, loop->step, batch.first_row,
                                     is_fixed ? 0 : batch.rows, loop->reached, loop->done});
    if (!snapshot) {
        driver_out_of_memory(driver);
        return NULL;
    }
    schedule_save(driver->schedule, snapshot);
    if (driver->network && !snapshot->is_spoilt)
        network_save(driver->network, snapshot);
    if (all_ranks_ok(driver))
        return snapshot;
    snapshot_free(snapshot);
    return NULL;
}

static bool store_weights(Driver *driver, Listener listener)
{
    double mark = seconds_now();
    bool stored =
        !driver->network || hand_on_weights(driver->network_tables, listener.take_batch, listener.batch_context);
    driver_charge(driver, PHASE_WRITE, &mark);
    return stored;
}

bool driver_finish(Driver *driver, Listener listener)
{
    bool keeps_state = driver->plan->experiment->checkpoint_seconds > 0;
    return finish_elements(driver, listener) &&
           (!listener.take_batch || driver_has_ended(driver) ||
            ((!keeps_state || hand_on_state(driver, listener)) && store_weights(driver, listener))) &&
           all_ranks_ok(driver);
}
