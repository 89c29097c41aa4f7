#include "run/loop.h"

#include "base/clock.h"
#include <math.h>
#include <sys/param.h>

enum { MAX_LAUNCH_GROWTH = 16, FIRST_WINDOWS = 64 };

static bool logs_events(const Driver *driver)
{
    return driver->plan->populations.items[0].logged.count > 0;
}

bool goes_on(const Loop *loop)
{
    return driver_ok(loop->driver) && !loop->driver->order;
}

void launch_start(Loop *loop)
{
    Driver *driver = loop->driver;
    const Experiment *experiment = driver->plan->experiment;
    Schedule *schedule = driver->schedule;
    while (device_ok(driver->device)) {
        device_wait(driver->device, controls_error(experiment)
                                        ? independent_try(schedule, experiment->method, 0, 0, INFINITY)
                                        : independent_advance(schedule, 0, 0));
        loop->logged = logs_events(driver) ? schedule_status(schedule).logged : 0;
        if (loop->logged <= event_log_capacity(schedule->log))
            return;
        independent_undo(schedule, 0);
        event_log_grow(schedule->log);
    }
}

void loop_begin(Driver *driver, SnapshotPlace place)
{
    const Plan *plan = driver->plan;
    Loop *loop = driver->loop;
    *loop = (Loop){.driver = driver,
                   .done = place.done,
                   .step = place.step,
                   .log_steps = INFINITY,
                   .emptied_at = place.step,
                   .reached = place.time,
                   .window = logs_events(driver) ? plan->experiment->duration / FIRST_WINDOWS : INFINITY};
    loop->launch_steps[plan->experiment->method] =
        LAUNCH_SECONDS / guess_step_seconds(plan, plan->experiment->method, driver->part.count, driver->info);
    if (plan->experiment->may_turn_stiff)
        loop->launch_steps[METHOD_STIFF] =
            LAUNCH_SECONDS / guess_step_seconds(plan, METHOD_STIFF, driver->part.count, driver->info);
}

void loop_go_on(Loop *loop, Listener listener, double until)
{
    loop->listener = listener;
    loop->until = until;
    loop->driver->order = ORDER_GO_ON;
    if (!loop->is_timed)
        loop->start = seconds_now() - loop->driver->report.seconds[PHASE_LOOP];
}

int64_t next_steps(const Loop *loop, Method method)
{
    const Driver *driver = loop->driver;
    const History *history = &driver->plan->populations.items[0].history;
    double steps = driver->tuning.launch_steps ? (double)driver->tuning.launch_steps : loop->launch_steps[method];
    if (history->words && !driver->part.population->population->is_coupled)
        steps = fmin(steps, (double)history->spare_rows - 1);
    return (int64_t)fmax(1, fmin(fmin(steps, loop->log_steps), MAX_LAUNCH_STEPS));
}

int64_t next_stop(const Loop *loop, int64_t step, int64_t end)
{
    const Experiment *experiment = loop->driver->plan->experiment;
    int64_t measured_from = transient_steps(experiment);
    return MIN(step + next_steps(loop, experiment->method), step < measured_from ? MIN(measured_from, end) : end);
}

void learn_speed(Loop *loop, Method method, int64_t steps, double seconds)
{
    // A launch cut short by a batch's end is mostly overhead, so it says little.
    if (seconds > LAUNCH_SECONDS || (double)steps * MAX_LAUNCH_GROWTH > loop->launch_steps[method])
        loop->launch_steps[method] = (double)steps * fmin(MAX_LAUNCH_GROWTH, LAUNCH_SECONDS / fmax(seconds, 1e-9));
}

void show_progress(Loop *loop, double done)
{
    Driver *driver = loop->driver;
    loop->done = done;
    driver->report.steps = MAX(driver->report.steps, loop->step);
    driver->report.seconds[PHASE_LOOP] = seconds_now() - loop->start;
    Order order = loop->listener.watch ? loop->listener.watch(loop->listener.batch_context, done) : ORDER_GO_ON;
    driver->order = (Order)team_most(driver->team, MAX(order, driver->order));
}

bool write_traces(Loop *loop)
{
    Batch batch = loop->unwritten;
    loop->unwritten = (Batch){0};
    if (!batch.rows || !loop->listener.take_batch)
        return true;
    double mark = seconds_now();
    bool taken = loop->listener.take_batch(loop->listener.batch_context, &batch);
    driver_charge(loop->driver, PHASE_WRITE, &mark);
    return taken;
}

bool fetch_events(Loop *loop)
{
    Driver *driver = loop->driver;
    if (loop->logged == 0)
        return true;
    double mark = seconds_now();
    if (!event_log_fetch(driver->schedule->log, loop->logged))
        return driver_out_of_memory(driver);
    schedule_set_logged(driver->schedule, 0);
    loop->logged = 0;
    driver->report.readbacks++;
    driver_charge(driver, PHASE_READBACK, &mark);
    return device_ok(driver->device);
}

bool flush_events(Loop *loop)
{
    Driver *driver = loop->driver;
    EventLog *log = driver->schedule->log;
    if (!logs_events(driver))
        return true;
    if (!fetch_events(loop) || !(event_log_join(log) || driver_out_of_memory(driver)))
        return false;
    double mark = seconds_now();
    bool taken =
        event_log_flush(log, driver_has_finished(driver), loop->listener.take_batch, loop->listener.batch_context);
    driver_charge(driver, PHASE_WRITE, &mark);
    return taken;
}

bool log_is_half_full(const Loop *loop)
{
    return loop->logged > event_log_capacity(loop->driver->schedule->log) / 2;
}

// A launch whose events did not fit is taken back. It is repeated with an empty log, then shorter, then with a larger
// log.
bool keep_launch(Loop *loop, LaunchStatus status, int64_t steps, bool *kept)
{
    Driver *driver = loop->driver;
    EventLog *log = driver->schedule->log;
    double capacity = event_log_capacity(log);
    *kept = status.logged <= capacity;
    if (*kept) {
        double added = status.logged - loop->logged;
        loop->log_steps = added > 0 ? (double)steps * capacity / (2.5 * added) : 4 * loop->log_steps;
        loop->logged = status.logged;
        return true;
    }
    independent_undo(driver->schedule, loop->logged);
    if (steps == 1 && loop->logged == 0)
        event_log_grow(log);
    loop->log_steps = (double)steps / 8;
    return fetch_events(loop);
}

static void wait_for_running(Loop *loop)
{
    Driver *driver = loop->driver;
    const Experiment *experiment = driver->plan->experiment;
    if (!loop->running)
        return;
    double seconds = device_wait(driver->device, loop->running);
    if (loop->running_steps)
        learn_speed(loop, experiment->method, loop->running_steps, seconds);
    loop->running = NULL;
    loop->step += loop->running_steps;
    show_progress(loop, (double)loop->step / (double)experiment->steps);
}

// One launch waits in the queue behind the running one, so the device never idles. Only a log needs a look between
// them.
static bool step_to(Loop *loop, int64_t end)
{
    Driver *driver = loop->driver;
    const Experiment *experiment = driver->plan->experiment;
    for (int64_t step = loop->step; step < end && goes_on(loop);) {
        int64_t steps = next_stop(loop, step, end) - step;
        Launch *launch = independent_advance(driver->schedule, step, step + steps);
        driver->report.launches++;
        wait_for_running(loop);
        bool kept = true;
        bool sound = write_traces(loop) &&
                     (!logs_events(driver) || keep_launch(loop, schedule_status(driver->schedule), steps, &kept));
        loop->running = launch;
        loop->running_steps = kept ? steps : 0;
        step += loop->running_steps;
        if (logs_events(driver) || !sound) {
            wait_for_running(loop);
            if (!sound || ((!kept || (log_is_half_full(loop) && step < experiment->steps)) && !flush_events(loop)))
                return false;
        }
    }
    wait_for_running(loop);
    return driver_ok(driver);
}

static int64_t step_at(const Experiment *experiment, double time)
{
    return time < experiment->duration ? llround(time / experiment->dt) : experiment->steps;
}

bool loop_through(Loop *loop, int64_t row)
{
    const Experiment *experiment = loop->driver->plan->experiment;
    const Recording *recording = &experiment->populations.items[0].recording;
    if (controls_error(experiment))
        return control_to(loop,
                          fmin(row < 0 ? experiment->duration : row_time(experiment, recording, row), loop->until));
    int64_t end =
        MIN(row < 0 ? experiment->steps : row_step(experiment, recording, row), step_at(experiment, loop->until));
    return (experiment->populations.items[0].is_coupled ? step_coupled_to : step_to)(loop, end);
}

bool loop_has_reached(const Loop *loop, double time)
{
    const Experiment *experiment = loop->driver->plan->experiment;
    return controls_error(experiment) ? loop->reached >= time : loop->step >= step_at(experiment, time);
}

int64_t loop_complete_rows(const Loop *loop)
{
    const Driver *driver = loop->driver;
    const Experiment *experiment = driver->plan->experiment;
    const Recording *recording = driver->schedule->recording;
    SampleTargets batch = sampler_targets(driver->schedule->sampler);
    if (!controls_error(experiment))
        return MAX(rows_through(experiment, recording, driver_has_ended(driver) ? driver->ended_at - 1 : loop->step) -
                       batch.first_row,
                   0);
    int64_t rows = batch.rows;
    while (rows > 0 && row_time(experiment, recording, batch.first_row + rows - 1) > loop->reached)
        rows--;
    return rows;
}

bool loop_flush(Loop *loop)
{
    const Driver *driver = loop->driver;
    return write_traces(loop) && (!driver->tissue || driver_has_ended(driver) || hand_on_frames(loop)) &&
           flush_events(loop);
}
