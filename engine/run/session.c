#include "run/session.h"

#include "output/held.h"
#include "plan/medium.h"
#include "plan/network.h"
#include "run/failures.h"
#include "run/final_state.h"
#include "run/loop.h"
#include "run/request.h"
#include "run/results.h"
#include "run/spectrum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// What must be done before the next step, from the least.
typedef enum { DUE_NOTHING, DUE_REFILL, DUE_BEGIN, DUE_OPEN } Due;
typedef enum { RUNNING, FINISHED, BROKEN } Standing;

struct Session {
    Arena arena;
    Arena drivers_arena;
    Diagnostics *diagnostics;
    const Plan *plan;
    Driver driver;
    HeldTables held;
    Due due;
    Standing standing;
    double time;
    bool holds_state; // of that time
};

static bool hold_batch(void *context, const Batch *batch)
{
    Session *session = context;
    return held_take(&session->held, batch) || driver_out_of_memory(&session->driver);
}

static Listener listener_of(Session *session)
{
    return (Listener){.take_batch = hold_batch, .batch_context = session};
}

static void close_driver(Session *session)
{
    driver_close(&session->driver);
    arena_free(&session->drivers_arena);
    session->driver = (Driver){&session->drivers_arena, session->diagnostics, session->plan};
}

static bool open_driver(Session *session)
{
    const Experiment *experiment = session->plan->experiment;
    close_driver(session);
    return driver_open(&session->driver) &&
           (!driver_has_parts(&session->driver) || report_error(session->diagnostics, experiment->size.where,
                                                                "a loaded run must fit on %s all at once; reduce '%s'",
                                                                session->driver.info->name, experiment->size.name));
}

static bool begin(Session *session)
{
    Driver *driver = &session->driver;
    driver->failures = 0;
    driver->report.elements = run_elements(session->plan->experiment);
    driver->report.steps = 0;
    memset(driver->report.seconds, 0, sizeof driver->report.seconds);
    return driver_begin(driver, &(Snapshot){.place.count = driver->part.count});
}

static bool refill(Driver *driver)
{
    const Schedule *schedule = driver->schedule;
    if (!upload_slots(driver->plan, &schedule->slots, schedule->share, SLOT_FIXED) ||
        (driver->tissue && !tissue_weigh(driver->tissue)))
        return driver_out_of_memory(driver);
    // Error control finds only the conditions that turn true within a step.
    if (controls_error(driver->plan->experiment))
        launch_start(driver->loop);
    return true;
}

// Only now, since values that are changed one by one need be sound only together.
static bool catch_up(Session *session)
{
    Arena scratch = {0};
    Due due = session->due;
    bool ready =
        !due || !is_grid(session->plan->experiment) || check_medium(&scratch, session->plan, session->diagnostics);
    arena_free(&scratch);
    ready = ready && (due < DUE_OPEN || open_driver(session)) && (due < DUE_BEGIN || begin(session)) &&
            (due != DUE_REFILL || refill(&session->driver));
    session->due = ready ? DUE_NOTHING : due;
    return ready;
}

// Nothing is saved or drawn, so the device need not give what only that would use.
static const Experiment *less_unread(Arena *arena, const Experiment *given)
{
    Experiment *experiment = experiment_copy(arena, given);
    Frames *frames = &experiment->populations.items[0].recording.frames;
    experiment->checkpoint_seconds = 0;
    *frames = frames->stored ? *frames : (Frames){0};
    return experiment;
}

Session *session_open(const char *path, StringList overrides, Changes changes, Diagnostics *diagnostics)
{
    Session *session = calloc(1, sizeof *session);
    if (!session) {
        report_failure(diagnostics, NOWHERE, "the host is out of memory");
        return NULL;
    }
    Arena *arena = &session->arena;
    StringList kept = {0}; // later messages quote them
    FOR_EACH(override, overrides)
        PUSH(arena, kept, arena_printf(arena, "%s", *override));
    session->diagnostics = diagnostics;
    session->plan =
        plan_request(arena, (Request){arena_printf(arena, "%s", path), kept, changes, less_unread}, diagnostics);
    session->due = DUE_OPEN;
    if (session->plan && catch_up(session))
        return session;
    session_close(session);
    return NULL;
}

void session_close(Session *session)
{
    if (!session)
        return;
    close_driver(session);
    held_clear(&session->held);
    arena_free(&session->arena);
    free(session);
}

void session_rewind(Session *session)
{
    held_clear(&session->held);
    session->due = session->standing == BROKEN || session->due == DUE_OPEN ? DUE_OPEN : DUE_BEGIN;
    session->standing = RUNNING;
    session->time = 0;
    session->holds_state = false;
}

// Whether the synapses, or the places that hold a cell, depend on it.
static bool shapes_system(const Plan *plan, size_t axis)
{
    const Node *inside = plan->populations.items[0].medium.inside;
    return plan->network ? plan->network->is_wired_by[axis] : inside && uses_axis(inside, axis);
}

bool session_change(Session *session, Change change)
{
    const Plan *plan = session->plan;
    const SweepAxis *axis = changing_axis(plan->experiment, change.name, session->diagnostics);
    if (!axis)
        return false;
    // A spectrum comes from a second run, which would have the new value from its start.
    bool reshapes = shapes_system(plan, (size_t)(axis - plan->experiment->sweep.items));
    if (session->time > 0 && session->standing == RUNNING && (reshapes || has_spectra(plan)))
        return report_error(session->diagnostics, NOWHERE, "'%s' can change only at the start, since %s; rewind first",
                            change.name,
                            !reshapes       ? "the run takes a spectrum"
                            : plan->network ? "the synapses are made from it"
                                            : "the grid's shape depends on it");
    if (!change_values(plan->experiment, axis, change, session->diagnostics))
        return false;
    if (session->time == 0)
        session_rewind(session);
    session->due = reshapes ? DUE_OPEN : session->due ? session->due : DUE_REFILL;
    return true;
}

static bool check_time(const Session *session, double until)
{
    const Experiment *experiment = session->plan->experiment;
    double steps = until / experiment->dt;
    if (session->standing == BROKEN)
        return report_failure(session->diagnostics, NOWHERE, "the run has failed; rewind it");
    if (!(until >= session->time))
        return report_error(session->diagnostics, NOWHERE,
                            "the run is at t = %g, so it cannot advance to %g; rewind first", session->time, until);
    // A sum of many times gathers more rounding than a setting would.
    return controls_error(experiment) || fabs(steps - round(steps)) <= 1e-6 + 1e-12 * steps ||
           report_error(session->diagnostics, NOWHERE, "t = %.15g is not a whole number of steps of %g", until,
                        experiment->dt);
}

static bool finish(Session *session, Text *summary)
{
    Driver *driver = &session->driver;
    driver->arena = &session->held.arena; // the runs that spectra make need last no longer than their results
    bool finished = driver_finish(driver, listener_of(session));
    report_failure_count(driver, true);
    finished = finished && (driver_has_ended(driver) || take_spectra(driver, listener_of(session)));
    driver->arena = &session->drivers_arena;
    describe_run(summary, session->plan, driver);
    report_describe(summary, &driver->report);
    return finished;
}

bool session_advance(Session *session, double until, Text *summary)
{
    const Experiment *experiment = session->plan->experiment;
    Driver *driver = &session->driver;
    until = until > experiment->duration ? experiment->duration : nearest_decimal(until);
    if (!check_time(session, until))
        return false;
    if (session->standing == FINISHED)
        return true;
    if (!catch_up(session))
        return false;
    bool sound = driver_advance(driver, listener_of(session), until) &&
                 (!driver_has_finished(driver) || finish(session, summary));
    session->standing = !sound || driver_has_ended(driver) ? BROKEN : driver_has_finished(driver) ? FINISHED : RUNNING;
    if (session->standing != BROKEN)
        session->time = controls_error(experiment) ? until : step_time(experiment, llround(until / experiment->dt));
    session->holds_state = false;
    return sound;
}

double session_time(const Session *session)
{
    return session->time;
}

bool session_has_finished(const Session *session)
{
    return session->standing == FINISHED;
}

const Column *session_read(Session *session, const char *title, const char *name, int64_t *rows)
{
    if (session->time == 0 && session->standing == RUNNING && !session_advance(session, 0, NULL))
        return NULL;
    if (starts_with(title, table_name(TABLE_STATE)) && !session->holds_state) {
        session->holds_state =
            check_time(session, session->time) && hand_on_state(&session->driver, listener_of(session));
        if (!session->holds_state)
            return NULL;
    }
    return held_find(&session->held, title, name, rows, session->diagnostics);
}
