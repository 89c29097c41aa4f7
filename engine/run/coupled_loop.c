// The loop of a grid or a network. Their launches are short, so the host queues as many as last about as long as one
// over independent elements, and then does what they have left for it.
#include "base/clock.h"
#include "run/loop.h"

#include <math.h>
#include <sys/param.h>

static Stop last_stop(const Driver *driver)
{
    return driver->tissue ? tissue_last_stop(driver->tissue) : network_last_stop(driver->network);
}

static bool collect_frames(Loop *loop, int64_t step)
{
    Driver *driver = loop->driver;
    double mark = seconds_now();
    Batch batch = frames_collect(tissue_frames(driver->tissue), step);
    driver->report.readbacks += batch.rows > 0;
    driver_charge(driver, PHASE_READBACK, &mark);
    bool taken = !batch.rows || !loop->listener.take_batch || !driver_ok(driver) ||
                 loop->listener.take_batch(loop->listener.batch_context, &batch);
    driver_charge(driver, PHASE_WRITE, &mark);
    return taken;
}

bool hand_on_frames(Loop *loop)
{
    return collect_frames(loop, loop->step);
}

static void end_at_failure(Driver *driver, int64_t sound_step)
{
    const Experiment *experiment = driver->plan->experiment;
    FailedElement *ending = &driver->ending;
    ending->failure.time = step_time(experiment, sound_step + 1);
    ending->element = driver->tissue ? tissue_failed_element(driver->tissue, &ending->failure.cause)
                                     : network_failed_place(driver->network, &ending->failure);
    driver->ended_at = driver->tissue ? sound_step + 1 : llround(ending->failure.time / experiment->dt);
}

// What was logged after a failure, or in launches that a grid took back, is dropped.
static bool serve(Loop *loop, Stop stop)
{
    Driver *driver = loop->driver;
    loop->logged = stop.logged;
    if (stop.lacks_memory)
        return driver_out_of_memory(driver);
    if (!driver_ok(driver) || ((stop.must_empty_log || stop.failed) && !fetch_events(loop)))
        return false;
    if (stop.failed)
        end_at_failure(driver, stop.step);
    if (!driver_ok(driver))
        return false;
    int64_t step = stop.failed ? driver->ended_at - 1 : stop.step;
    loop->step = MAX(step, 0);
    if (stop.failed || (driver->tissue && stop.must_empty_log))
        event_log_drop_after(driver->schedule->log, step);
    if (driver->network && !stop.failed && stop.is_level && traces_synapses(driver->plan))
        sample_synapses(driver->network_tables, step);
    bool has_frames = driver->tissue && (stop.failed || step >= frames_room_until(tissue_frames(driver->tissue)));
    bool has_events = stop.must_empty_log && stop.is_level;
    return (!has_events || flush_events(loop)) && (!has_frames || collect_frames(loop, step));
}

// Gives the step that they go to.
static int64_t queue_launches(Loop *loop, int64_t end)
{
    Driver *driver = loop->driver;
    const Experiment *experiment = driver->plan->experiment;
    const Recording *recording = driver->schedule->recording;
    int64_t to = team_least(driver->team, next_stop(loop, loop->step, end));
    if (traces_synapses(driver->plan))
        to = MIN(to, row_step(experiment, recording, rows_through(experiment, recording, loop->step)));
    driver->report.launches += driver->tissue               ? tissue_advance(driver->tissue, to)
                               : last_stop(driver).is_level ? network_advance(driver->network, to)
                                                            : network_catch_up(driver->network);
    return to;
}

// Even halted launches take time, so no more are queued than the log is likely to last for.
static void learn_log(Loop *loop, Stop stop, int64_t steps)
{
    loop->log_steps = stop.must_empty_log ? 2 * fmax((double)(stop.step - loop->emptied_at), (double)steps / 16)
                                          : 2 * loop->log_steps;
    loop->emptied_at = stop.must_empty_log ? stop.step : loop->emptied_at;
}

bool step_coupled_to(Loop *loop, int64_t end)
{
    Driver *driver = loop->driver;
    const Experiment *experiment = driver->plan->experiment;
    if (!loop->has_begun && !serve(loop, last_stop(driver)))
        return false;
    loop->has_begun = true;
    while (loop->step < end && (goes_on(loop) || !last_stop(driver).is_level) && !driver_has_ended(driver)) {
        double start = seconds_now();
        int64_t from = loop->step;
        bool is_timed = !loop->unwritten.rows && last_stop(driver).is_level;
        int64_t to = queue_launches(loop, end);
        if (!write_traces(loop))
            return false;
        Stop stop = driver->tissue ? tissue_wait(driver->tissue) : network_wait(driver->network);
        double seconds = seconds_now() - start;
        if (stop.step > from && is_timed)
            learn_speed(loop, experiment->method, stop.step - from, seconds);
        if (stop.is_level)
            learn_log(loop, stop, to - from);
        loop->step = stop.failed ? from : stop.step;
        show_progress(loop, (double)loop->step / (double)experiment->steps);
        if (!serve(loop, stop))
            return false;
    }
    driver->report.steps = MAX(driver->report.steps, loop->step);
    return driver_ok(driver) && write_traces(loop);
}
