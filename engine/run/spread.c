#include "run/spread.h"

#include "run/course.h"
#include "run/fit.h"
#include "run/queue.h"
#include "run/spectrum.h"
#include "run/worker.h"

#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

typedef enum { SPREAD_NONE, SPREAD_QUEUE, SPREAD_TEAM } Spread;

// A worker in this process.
typedef struct {
    Arena arena;
    Diagnostics diagnostics;
    Driver driver;
    Team *team;
    locale_t locale;
    pthread_t thread;
    bool is_started;
} Thread;

static bool ranks_agree(const Driver *driver, Team *ranks)
{
    int64_t run = (int64_t)run_fingerprint(driver->plan);
    bool agree = team_least(ranks, run) == team_most(ranks, run);
    return team_ok(ranks) &&
           (agree || report_error(driver->diagnostics, NOWHERE,
                                  "the ranks have read different settings or files; give every machine the same"));
}

// Two processes only take turns at one GPU, and slowly, so the lowest of the ranks that share it does their work.
static bool is_spare(const DeviceInfo *device, Team *ranks)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    uint64_t own = device->is_gpu && device->identity ? device->identity ^ hash_bytes(host, sizeof host) : 0;
    Letter all = team_gather(ranks, &own, sizeof own, true);
    bool shares = false;
    for (int rank = 0; own && all.size && rank < team_rank(ranks); rank++)
        shares |= ((const uint64_t *)all.bytes)[rank] == own;
    free(all.bytes);
    return shares;
}

// Those of this process, or none if it has nothing to do. The ranks on a machine take its devices in turn.
static DeviceList own_devices(Driver *driver, Team *ranks)
{
    DeviceList devices = devices_for(driver->arena, driver->plan->experiment, ranks != NULL, driver->diagnostics);
    if (devices.count && ranks) {
        devices = (DeviceList){devices.items + (size_t)team_local_rank(ranks) % devices.count, 1};
        bool stays = ranks_agree(driver, ranks) && !is_spare(devices.items, ranks);
        if (team_ok(ranks) && !driver->diagnostics->mistakes)
            team_narrow(ranks, stays);
        devices.count = stays && team_ok(ranks);
    }
    driver->info = devices.items;
    driver->tuning.sharers = ranks ? team_size(ranks) : (int)devices.count;
    return devices;
}

// Under error control, peak frequencies are sampled by the steps of all elements, which must then run together.
static Spread choose_spread(const Driver *driver, Team *ranks)
{
    const Plan *plan = driver->plan;
    int64_t units = whole_part(plan).count / part_unit(plan);
    if (team_size(ranks) > 1 && plan->experiment->populations.items[0].is_coupled &&
        team_most(ranks, 2 * units <= team_size(ranks) || !unit_fits(plan, driver->info)))
        return SPREAD_TEAM;
    return driver->tuning.sharers > 1 && units > 1 && !(controls_error(plan->experiment) && has_peaks(plan))
               ? SPREAD_QUEUE
               : SPREAD_NONE;
}

// Whether this rank is in it. A small grid has no use for many.
static bool join_team(Driver *driver, Team *ranks)
{
    bool stays = team_rank(ranks) < useful_ranks(driver->plan, team_size(ranks));
    team_narrow(ranks, stays);
    driver->team = team_size(ranks) > 1 ? ranks : NULL;
    return stays;
}

static void *serve_in_thread(void *context)
{
    Thread *own = context;
    uselocale(own->locale);
    serve_queue(&own->driver, own->team, (Listener){0}, true);
    team_leave(own->team, &own->diagnostics);
    driver_close(&own->driver);
    return NULL;
}

static void start_thread(Thread *thread, const Driver *driver, const DeviceInfo *device, Team *team)
{
    *thread = (Thread){.team = team, .locale = uselocale(NULL)};
    thread->diagnostics = diagnostics_new(&thread->arena);
    thread->driver = (Driver){&thread->arena, &thread->diagnostics, driver->plan, driver->tuning, device};
    thread->is_started = pthread_create(&thread->thread, NULL, serve_in_thread, thread) == 0;
    if (!thread->is_started) {
        driver_out_of_memory(&thread->driver);
        team_leave(team, &thread->diagnostics);
    }
}

// Each GPU needs a core to feed it.
static void spare_cores(DeviceList devices)
{
    int gpus = 0;
    FOR_EACH(device, devices) {
        gpus += device->is_gpu;
        device->is_narrowed = !device->is_gpu && gpus > 0;
        device->compute_units = device->is_narrowed ? MAX(device->compute_units - gpus, 1) : device->compute_units;
    }
}

static bool run_workers(Ledger *ledger, Team *ranks, DeviceList devices)
{
    Arena *arena = ledger->driver->arena;
    Team **teams = teams_of_threads(arena, (int)devices.count + 1);
    Thread *threads = NEW_ARRAY(arena, Thread, devices.count);
    Addresses workers = {0};
    spare_cores(devices);
    for (size_t i = 0; i < devices.count; i++) {
        start_thread(&threads[i], ledger->driver, &devices.items[i], teams[i + 1]);
        PUSH(arena, workers, (Address){teams[0], (int)i + 1});
    }
    for (int rank = 1; rank < team_size(ranks); rank++)
        PUSH(arena, workers, (Address){ranks, rank});
    bool ran = run_queue(ledger, workers, ranks != NULL);
    team_leave(teams[0], ledger->driver->diagnostics);
    for (size_t i = 0; i < devices.count; i++) {
        if (threads[i].is_started)
            pthread_join(threads[i].thread, NULL);
        arena_free(&threads[i].arena);
    }
    for (size_t i = 0; i <= devices.count; i++) {
        team_see_off(teams[i]);
        team_free(teams[i]);
    }
    return ran;
}

bool run_spread(Driver *driver, Team *ranks, Listener listener, Checkpoints *checkpoints)
{
    DeviceList devices = own_devices(driver, ranks);
    if (!devices.count)
        return false;
    Spread spread = choose_spread(driver, ranks);
    if (spread == SPREAD_TEAM)
        join_team(driver, ranks);
    if (spread != SPREAD_QUEUE) {
        driver->tuning.sharers = 1;
        return team_ok(ranks) && driver_open(driver) &&
               driver_run_range(driver, listener, whole_part(driver->plan), checkpoints);
    }
    driver->report.device = driver->info->name;
    Ledger *ledger = ledger_new(driver, listener, whole_part(driver->plan), checkpoints);
    bool ran = ledger && run_workers(ledger, ranks, devices) && conclude(ledger);
    ledger_close(ledger);
    return ran;
}

static bool leave_to_rank_0(void *context, const Batch *batch)
{
    (void)context;
    (void)batch;
    return true;
}

void serve_ranks(Driver *driver, Team *ranks, Listener listener)
{
    if (!own_devices(driver, ranks).count)
        return;
    Spread spread = choose_spread(driver, ranks);
    listener.take_batch = leave_to_rank_0;
    if (spread == SPREAD_QUEUE)
        serve_queue(driver, ranks, listener, false);
    else if (spread == SPREAD_TEAM && join_team(driver, ranks) && driver_open(driver))
        driver_run(driver, listener);
}

void part_ranks(Team *ranks, bool is_done, Arena *arena, Diagnostics *diagnostics)
{
    team_leave(ranks, diagnostics);
    team_see_off(ranks);
    Diagnostics said;
    int rank = team_first_failure(ranks, arena, &said);
    team_free(ranks);
    if (team_rank(ranks) > 0)
        *diagnostics = diagnostics_new(arena);
    if (team_rank(ranks) > 0 || is_done || diagnostics->mistakes || diagnostics->failures)
        return;
    if (rank < 0) {
        report_failure(diagnostics, NOWHERE, "a rank has no memory for its messages");
        return;
    }
    text_printf(&diagnostics->messages, "simrun: rank %d has failed:\n", rank);
    diagnostics_adopt(diagnostics, &said);
}
