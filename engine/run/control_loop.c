// The loop of independent elements under error control.
#include "base/clock.h"
#include "run/loop.h"

#include <math.h>
#include <sys/param.h>

enum { WINDOW_EVENTS = 1 << 21 };

static void compile_stiff(Loop *loop)
{
    Driver *driver = loop->driver;
    double start = seconds_now();
    double mark = start;
    schedule_build(driver->schedule, METHOD_STIFF);
    // Drivers finish compiling at a kernel's first launch, and this one, with fewer tries than none, moves nothing.
    device_wait(driver->device, independent_try(driver->schedule, METHOD_STIFF, -1, 0, INFINITY));
    driver->turned_stiff = true;
    driver_charge(driver, PHASE_BUILD, &mark);
    loop->start += mark - start;
}

// Brings one method's elements to the horizon, unless an order comes first.
static bool try_to(Loop *loop, Method method, double horizon, bool *is_there)
{
    Driver *driver = loop->driver;
    bool busy = true;
    while (busy && goes_on(loop)) {
        int64_t tries = next_steps(loop, method);
        Launch *launch = independent_try(driver->schedule, method, tries, horizon, loop->until);
        bool written = write_traces(loop);
        LaunchStatus status = schedule_status(driver->schedule);
        double seconds = device_wait(driver->device, launch);
        driver->report.launches++;
        bool kept = true;
        if (!written || !keep_launch(loop, status, tries, &kept) || (log_is_half_full(loop) && !fetch_events(loop)))
            return false;
        if (!kept)
            continue;
        busy = status.busy;
        // Most elements may have been idle in this launch, and busy in the next window.
        if (busy &&
            (horizon >= driver->plan->experiment->duration || seconds > LAUNCH_SECONDS || !loop->has_timed[method]))
            learn_speed(loop, method, tries, seconds);
        loop->has_timed[method] |= busy;
        loop->any_stiff |= status.stiff;
        loop->step = MAX(loop->step, status.steps);
        show_progress(loop, 1 - ldexp(status.lag, -30));
    }
    *is_there = !busy;
    return driver_ok(driver);
}

// An order waits for the stiff elements' first launch, so that frequent pauses cannot starve them.
static bool try_stiff_to(Loop *loop, double horizon, bool *is_there)
{
    Order order = loop->driver->order;
    loop->driver->order = ORDER_GO_ON;
    bool ran = try_to(loop, METHOD_STIFF, horizon, is_there);
    loop->driver->order = MAX(loop->driver->order, order);
    return ran;
}

// Elements are at different times, so events can be put in order only at a horizon that all have reached.
bool control_to(Loop *loop, double end)
{
    Driver *driver = loop->driver;
    const Experiment *experiment = driver->plan->experiment;
    do {
        double horizon = loop->reached + 1.5 * loop->window < end ? loop->reached + loop->window : end;
        bool is_there = false;
        if (!try_to(loop, experiment->method, horizon, &is_there))
            return false;
        if (loop->any_stiff && is_there && !driver->turned_stiff)
            compile_stiff(loop);
        if (loop->any_stiff && is_there && !try_stiff_to(loop, horizon, &is_there))
            return false;
        if (!is_there)
            return true;
        loop->reached = horizon;
        size_t events = loop->logged + event_log_waiting(driver->schedule->log);
        loop->window *= fmin(8, WINDOW_EVENTS / ((double)events + 1));
        if (events > WINDOW_EVENTS / 4 && horizon < experiment->duration && !flush_events(loop))
            return false;
    } while (loop->reached < end && goes_on(loop));
    return true;
}
