#include "run/driver.h"

#include "base/clock.h"
#include "plan/footprint.h"

#include <math.h>
#include <sys/param.h>

// A desktop's driver kills a kernel after about two seconds.
static const double LAUNCH_SECONDS = 0.1;
enum { MAX_LAUNCH_GROWTH = 16 };
// Kernels number the elements of a part in 32 bits.
static const int64_t MAX_ELEMENTS = 4000000000;

const DeviceInfo *device_for(Arena *arena, const Experiment *experiment, Diagnostics *diagnostics)
{
    DeviceList devices = list_devices(arena, diagnostics);
    return devices.count ? choose_device(arena, devices, experiment->device.name, experiment->device.where,
                                         experiment->precision, diagnostics)
                         : NULL;
}

static bool check_fit(Driver *driver, const DeviceInfo *device, Footprint footprint)
{
    Arena *arena = driver->arena;
    const PopulationPlan *population = &driver->plan->populations.items[0];
    Name setting = footprint.samples > footprint.elements
                       ? (Name){"record.elements", population->population->recording.where}
                       : driver->plan->experiment->size;
    double needed = footprint.elements + footprint.samples + (device->shares_host_memory ? footprint.host : 0);
    if (needed > device->memory_bytes)
        return report_error(driver->diagnostics, setting.where,
                            "the run needs %s of memory, and %s has %s; reduce '%s'", byte_count_text(arena, needed),
                            device->name, byte_count_text(arena, device->memory_bytes), setting.name);
    if (footprint.largest_buffer > device->max_buffer_bytes)
        return report_error(driver->diagnostics, setting.where,
                            "the run needs %s of memory in one piece, and %s allows %s; reduce '%s'",
                            byte_count_text(arena, footprint.largest_buffer), device->name,
                            byte_count_text(arena, device->max_buffer_bytes), setting.name);
    return population->elements <= MAX_ELEMENTS ||
           report_error(driver->diagnostics, setting.where, "a run may have at most %lld elements; reduce '%s'",
                        (long long)MAX_ELEMENTS, setting.name);
}

// Adds the time since `*mark` to a phase, and moves the mark.
static void charge(Driver *driver, Phase phase, double *mark)
{
    double now = seconds_now();
    driver->report.seconds[phase] += now - *mark;
    *mark = now;
}

bool driver_open(Driver *driver)
{
    double mark = seconds_now();
    const Plan *plan = driver->plan;
    const PopulationPlan *population = &plan->populations.items[0];
    const DeviceInfo *info = device_for(driver->arena, plan->experiment, driver->diagnostics);
    if (!info)
        return false;
    size_t batch_bytes = (size_t)fmin(DEFAULT_BATCH_BYTES, fmin(info->max_buffer_bytes / 2, info->memory_bytes / 16));
    Footprint footprint = plan_footprint(plan, driver->tuning.batch_bytes ? driver->tuning.batch_bytes : batch_bytes);
    if (!check_fit(driver, info, footprint))
        return false;
    driver->report.device = info->name;
    driver->report.elements = population->elements;
    driver->batch_rows = footprint.batch_rows;
    driver->device = device_open(driver->arena, info, driver->diagnostics);
    charge(driver, PHASE_SETUP, &mark);

    driver->schedule = independent_new(driver->arena, driver->device, plan, (Part){population, 0, population->elements},
                                       choose_shape(plan, info, driver->tuning), driver->batch_rows);
    charge(driver, PHASE_BUILD, &mark);
    if (!independent_fill(driver->schedule))
        return report_failure(driver->diagnostics, NOWHERE,
                              "the host is out of memory; close other programs or record less");
    charge(driver, PHASE_SETUP, &mark);

    // Drivers finish compiling at a kernel's first launch.
    device_wait(driver->device, independent_advance(driver->schedule, 0, 0, 0));
    independent_warm_up(driver->schedule);
    charge(driver, PHASE_BUILD, &mark);
    return device_ok(driver->device);
}

void driver_close(Driver *driver)
{
    independent_free(driver->schedule);
    device_close(driver->device);
    driver->schedule = NULL;
    driver->device = NULL;
}

typedef struct {
    Listener listener;
    double start;
    double launch_steps;
    Launch *running;
    int64_t running_steps;
} Loop;

static void wait_for_running(Driver *driver, Loop *loop)
{
    if (!loop->running)
        return;
    double seconds = device_wait(driver->device, loop->running);
    double steps = (double)loop->running_steps;
    loop->running = NULL;
    // A launch cut short by a batch's end is mostly overhead, so it says little.
    if (seconds > LAUNCH_SECONDS || steps * MAX_LAUNCH_GROWTH > loop->launch_steps)
        loop->launch_steps = steps * fmin(MAX_LAUNCH_GROWTH, LAUNCH_SECONDS / fmax(seconds, 1e-9));
    driver->report.steps += loop->running_steps;
    double done = (double)driver->report.steps / (double)driver->plan->experiment->steps;
    if (loop->listener.progress && !loop->listener.progress(loop->listener.progress_context, done,
                                                            (seconds_now() - loop->start) * (1 - done) / done))
        driver->interrupted = true;
}

// One launch waits in the queue behind the running one, so the device never idles.
static bool advance_to(Driver *driver, Loop *loop, int64_t end, int64_t batch_row)
{
    for (int64_t step = driver->report.steps; step < end && device_ok(driver->device) && !driver->interrupted;) {
        int64_t steps = driver->tuning.launch_steps ? driver->tuning.launch_steps
                                                    : (int64_t)fmax(1, fmin(loop->launch_steps, MAX_LAUNCH_STEPS));
        steps = MIN(steps, end - step);
        Launch *launch = independent_advance(driver->schedule, step, step + steps, batch_row);
        driver->report.launches++;
        step += steps;
        wait_for_running(driver, loop);
        loop->running = launch;
        loop->running_steps = steps;
    }
    wait_for_running(driver, loop);
    return device_ok(driver->device) && !driver->interrupted;
}

bool driver_run(Driver *driver, Listener listener)
{
    const Experiment *experiment = driver->plan->experiment;
    const Recording *recording = &driver->plan->populations.items[0].population->recording;
    Loop loop = {.listener = listener,
                 .launch_steps = LAUNCH_SECONDS / guess_step_seconds(driver->plan, device_info_of(driver->device))};
    loop.start = seconds_now();
    int64_t row = 0;
    do {
        int64_t rows = MIN(driver->batch_rows, recording->rows - row);
        if (!advance_to(driver, &loop, rows ? row_step(experiment, recording, row + rows - 1) : experiment->steps, row))
            return false;
        double mark = seconds_now();
        driver->report.seconds[PHASE_LOOP] = mark - loop.start;
        Batch batch = independent_collect(driver->schedule, row, rows);
        driver->report.readbacks++;
        charge(driver, PHASE_READBACK, &mark);
        if (!device_ok(driver->device) ||
            (rows && listener.take_batch && !listener.take_batch(listener.batch_context, &batch)))
            return false;
        charge(driver, PHASE_WRITE, &mark);
        row += rows;
    } while (row < recording->rows);
    return true;
}
