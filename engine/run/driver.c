#include "run/driver.h"

#include "base/clock.h"
#include "plan/footprint.h"
#include "run/loop.h"
#include "run/measures.h"

#include <math.h>
#include <sys/param.h>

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
    if (footprint.history > footprint.elements + footprint.samples)
        setting.name = arena_printf(arena, "%s', or the longest that a delay can be, as in 'min(tau, 100)", setting.name);
    double needed = footprint.elements + footprint.samples + footprint.history + (device->shares_host_memory ? footprint.host : 0);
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

void driver_charge(Driver *driver, Phase phase, double *mark)
{
    double now = seconds_now();
    driver->report.seconds[phase] += now - *mark;
    *mark = now;
}

bool driver_out_of_memory(Driver *driver)
{
    return report_failure(driver->diagnostics, NOWHERE, "the host is out of memory; close other programs or record less");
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
    driver_charge(driver, PHASE_SETUP, &mark);

    driver->schedule = independent_new(driver->arena, driver->device, plan, (Part){population, 0, population->elements},
                                       driver->tuning, driver->batch_rows);
    driver_charge(driver, PHASE_BUILD, &mark);
    if (!independent_fill(driver->schedule))
        return driver_out_of_memory(driver);
    driver_charge(driver, PHASE_SETUP, &mark);

    // Drivers finish compiling at a kernel's first launch.
    independent_begin_batch(driver->schedule, 0, driver->batch_rows);
    launch_start(driver);
    independent_warm_up(driver->schedule);
    driver_charge(driver, PHASE_BUILD, &mark);
    return device_ok(driver->device);
}

void driver_close(Driver *driver)
{
    independent_free(driver->schedule);
    device_close(driver->device);
    driver->schedule = NULL;
    driver->device = NULL;
}

bool driver_run(Driver *driver, Listener listener)
{
    const Recording *recording = &driver->plan->populations.items[0].population->recording;
    Loop loop = loop_begin(driver, listener);
    int64_t row = 0;
    do {
        int64_t rows = MIN(driver->batch_rows, recording->rows - row);
        if (row > 0)
            independent_begin_batch(driver->schedule, row, rows);
        if (!loop_through(&loop, row + rows - 1))
            return false;
        double mark = seconds_now();
        Batch batch = independent_collect(driver->schedule);
        driver->report.readbacks++;
        driver_charge(driver, PHASE_READBACK, &mark);
        if (!device_ok(driver->device) || (rows && listener.take_batch && !listener.take_batch(listener.batch_context, &batch)))
            return false;
        driver_charge(driver, PHASE_WRITE, &mark);
        row += rows;
    } while (row < recording->rows);
    return loop_end(&loop) && finish_elements(driver, listener);
}
