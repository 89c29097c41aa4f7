#include "run/driver.h"

#include "base/clock.h"
#include "plan/footprint.h"
#include "plan/medium.h"
#include "run/loop.h"
#include "run/measures.h"
#include "run/merge.h"
#include "run/spectrum.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

// Parts leave the rest of a device to the driver, and the rest of a host to its other work.
static const double DEVICE_SHARE = 0.75;
static const double HOST_SHARE = 0.25;
enum { MAX_PARTS = 256, GPU_PARTIAL_BYTES = 512 << 20, CPU_PARTIAL_BYTES = 32 << 20 };

const DeviceInfo *device_for(Arena *arena, const Experiment *experiment, Diagnostics *diagnostics)
{
    DeviceList devices = list_devices(arena, diagnostics);
    return devices.count ? choose_device(arena, devices, experiment->device.name, experiment->device.where,
                                         experiment->precision, diagnostics)
                         : NULL;
}

// Kernels number the elements of a part in 32 bits. A grid's have a sign, and its log must hold a step of all events.
static int64_t most_elements(const Plan *plan)
{
    return plan->experiment->populations.items[0].is_coupled
               ? 2000000000 / (int64_t)MAX(plan->populations.items[0].logged.count, 1)
               : 4000000000;
}

static double needed_bytes(const DeviceInfo *device, Footprint footprint)
{
    return device_bytes(footprint) + (device->shares_host_memory ? footprint.host : 0);
}

static Footprint footprint_of(const Driver *driver, const DeviceInfo *device, KernelShape shape, int64_t elements)
{
    const Plan *plan = driver->plan;
    double most = fmin(device->max_buffer_bytes / 2, device->memory_bytes / 16);
    size_t batch_bytes =
        driver->tuning.batch_bytes ? driver->tuning.batch_bytes : (size_t)fmin(DEFAULT_BATCH_BYTES, most);
    size_t partial_bytes = (size_t)fmin(device->shares_host_memory ? CPU_PARTIAL_BYTES : GPU_PARTIAL_BYTES, most);
    bool in_place = plan->network || (is_grid(plan->experiment) && !shape.tiling.steps);
    Footprint footprint =
        plan_footprint(plan, (Allowance){elements, batch_bytes, partial_bytes, shape.block, in_place});
    if (driver->wires)
        footprint.elements += network_bytes(plan, shape, driver->wires, &footprint.largest_buffer);
    return footprint;
}

// Equal parts of whole copies, as few as fit. Past the most parts it gives the whole, to be refused.
static int64_t part_elements(const Driver *driver, const DeviceInfo *device, KernelShape shape)
{
    const PopulationPlan *population = &driver->plan->populations.items[0];
    int64_t unit =
        driver->plan->experiment->sample.count ? coupled_count(population->population) : population->population->count;
    int64_t units = population->elements / unit;
    if (driver->wires)
        return population->elements;
    if (driver->tuning.part_elements)
        return MIN(driver->tuning.part_elements, population->elements);
    for (int64_t parts = 1; parts <= MAX_PARTS; parts++) {
        int64_t elements = divide_rounding_up(units, parts) * unit;
        Footprint footprint = footprint_of(driver, device, shape, elements);
        if (elements == unit || (elements <= most_elements(driver->plan) &&
                                 footprint.largest_buffer <= device->max_buffer_bytes * DEVICE_SHARE &&
                                 needed_bytes(device, footprint) <=
                                     device->memory_bytes * (device->shares_host_memory ? HOST_SHARE : DEVICE_SHARE)))
            return elements;
    }
    return population->elements;
}

static bool check_fit(Driver *driver, const DeviceInfo *device, Footprint footprint)
{
    Arena *arena = driver->arena;
    const Population *population = driver->part.population->population;
    Name setting = footprint.samples > footprint.elements ? (Name){"record.elements", population->recording.where}
                   : driver->part.count > population->count
                       ? driver->plan->experiment->size
                       : (Name){population->grid.axes ? "grid.size" : "count", population->count_at};
    if (population->grid.axes && footprint.samples > footprint.elements)
        setting.name = "grid.size', or 'record";
    if (driver->wires && footprint.samples <= footprint.elements)
        setting.name = arena_printf(arena, "%s', the synapses, or the longest 'delay", setting.name);
    if (footprint.history > footprint.elements + footprint.samples)
        setting.name =
            arena_printf(arena, "%s', or the longest that a delay can be, as in 'min(tau, 100)", setting.name);
    double needed = needed_bytes(device, footprint);
    if (needed > device->memory_bytes)
        return report_error(driver->diagnostics, setting.where,
                            "the run needs %s of memory, and %s has %s; reduce '%s'", byte_count_text(arena, needed),
                            device->name, byte_count_text(arena, device->memory_bytes), setting.name);
    if (footprint.largest_buffer > device->max_buffer_bytes)
        return report_error(driver->diagnostics, setting.where,
                            "the run needs %s of memory in one piece, and %s allows %s; reduce '%s'",
                            byte_count_text(arena, footprint.largest_buffer), device->name,
                            byte_count_text(arena, device->max_buffer_bytes), setting.name);
    return driver->part.count <= most_elements(driver->plan) ||
           report_error(driver->diagnostics, setting.where, "a copy may have at most %lld elements; reduce '%s'",
                        (long long)most_elements(driver->plan), setting.name);
}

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

static bool begin_part(Driver *driver)
{
    double mark = seconds_now();
    if (!schedule_fill(driver->schedule, driver->part))
        return driver_out_of_memory(driver);
    driver_charge(driver, PHASE_SETUP, &mark);
    // Drivers finish compiling at a kernel's first launch.
    sampler_begin_batch(driver->schedule->sampler, 0, driver->batch_rows);
    driver->ended_at = -1;
    if (driver->network)
        network_start(driver->network);
    else if (!driver->tissue)
        launch_start(driver);
    else if (!tissue_start(driver->tissue))
        return driver_out_of_memory(driver);
    schedule_warm_up(driver->schedule);
    driver_charge(driver, driver->part.first ? PHASE_SETUP : PHASE_BUILD, &mark);
    return device_ok(driver->device);
}

// The synapses are made first, since how many there are and their delays shape the kernel.
static bool wire(Driver *driver, const DeviceInfo *device)
{
    WireRoom room = {fmin(device->max_buffer_bytes, device->memory_bytes), device->name};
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
    driver->network_tables = network_tables_new(driver->schedule, driver->wires, network_wires(driver->network),
                                                driver->batch_rows, driver->diagnostics);
    driver_charge(driver, PHASE_SETUP, mark);
    return driver->network_tables != NULL;
}

bool driver_open(Driver *driver)
{
    double mark = seconds_now();
    const Plan *plan = driver->plan;
    const PopulationPlan *population = &plan->populations.items[0];
    const DeviceInfo *info = device_for(driver->arena, plan->experiment, driver->diagnostics);
    if (!info || (plan->network && !wire(driver, info)))
        return false;
    KernelShape shape = choose_shape(plan, plan->experiment->method, info, driver->tuning);
    driver->part_elements = part_elements(driver, info, shape);
    driver->part = (Part){population, 0, driver->part_elements};
    Footprint footprint = footprint_of(driver, info, shape, driver->part.count);
    if (!check_fit(driver, info, footprint) || (is_grid(plan->experiment) && !population->medium.checked &&
                                                !check_medium(driver->arena, plan, driver->diagnostics)))
        return false;
    driver->report.device = info->name;
    driver->report.elements = run_elements(plan->experiment);
    driver->batch_rows = footprint.batch_rows;
    driver->device = device_open(driver->arena, info, !population->population->is_coupled, driver->diagnostics);
    driver_charge(driver, PHASE_SETUP, &mark);
    driver->schedule =
        schedule_new(driver->arena, driver->device, plan, driver->part, driver->tuning, driver->batch_rows);
    if (is_grid(plan->experiment))
        driver->tissue = tissue_new(driver->schedule, footprint.batch_frames);
    driver_charge(driver, PHASE_BUILD, &mark);
    return (!plan->network || open_network(driver, &mark)) && begin_part(driver);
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

bool driver_has_ended(const Driver *driver)
{
    return driver->ended_at >= 0;
}

// A grid or a network that failed has no rows from then on. Where other parts do, its own are empty.
static void cut_short(const Driver *driver, Batch *batch)
{
    const Recording *recording = &driver->part.population->population->recording;
    int64_t sound = rows_through(driver->plan->experiment, recording, driver->ended_at - 1) - batch->first_row;
    for (int64_t row = MAX(sound, 0); row < batch->rows; row++)
        for (size_t i = 1; i < batch->columns.count; i++)
            for (size_t position = 0; position < batch->columns.items[i].width; position++)
                set_column_value(&batch->columns.items[i], row, position, NAN);
    if (!driver_has_parts(driver))
        batch->rows = MAX(sound, 0);
}

static bool store_weights(Driver *driver, Listener listener)
{
    double mark = seconds_now();
    bool stored = !driver->network || !listener.take_batch || driver_has_ended(driver) ||
                  hand_on_weights(driver->network_tables, listener.take_batch, listener.batch_context);
    driver_charge(driver, PHASE_WRITE, &mark);
    return stored;
}

static bool run_part(Driver *driver, Listener listener)
{
    const Recording *recording = &driver->part.population->population->recording;
    Loop loop = loop_begin(driver, listener);
    int64_t row = 0;
    do {
        int64_t rows = MIN(driver->batch_rows, recording->rows - row);
        if (row > 0)
            sampler_begin_batch(driver->schedule->sampler, row, rows);
        if (!loop_through(&loop, row + rows - 1))
            return false;
        double mark = seconds_now();
        if (listener.take_packed && driver_has_ended(driver))
            return true;
        if (!listener.take_packed)
            loop.unwritten = schedule_collect(driver->schedule);
        else if (!listener.take_packed(listener.batch_context, schedule_pack(driver->schedule)))
            return false;
        if (driver->network && !listener.take_packed)
            loop.unwritten = split_traces(driver->network_tables, loop.unwritten);
        if (driver_has_ended(driver))
            cut_short(driver, &loop.unwritten);
        driver->report.readbacks++;
        driver_charge(driver, PHASE_READBACK, &mark);
        row += rows;
    } while (row < recording->rows && device_ok(driver->device) &&
             (!driver_has_ended(driver) || driver_has_parts(driver)));
    return device_ok(driver->device) && loop_end(&loop) && finish_elements(driver, listener) &&
           store_weights(driver, listener);
}

static bool run_parts(Driver *driver, Listener listener)
{
    Part *part = &driver->part;
    while (run_part(driver, listener)) {
        if (part->first + part->count == part->population->elements)
            return true;
        part->first += part->count;
        part->count = MIN(part->count, part->population->elements - part->first);
        if (!begin_part(driver))
            break;
    }
    return false;
}

bool driver_run(Driver *driver, Listener listener)
{
    Merger *merger = driver_has_parts(driver) && listener.take_batch ? merger_new(driver, listener) : NULL;
    Listener of_parts = listener;
    if (merger) {
        of_parts.take_batch = merger_take;
        of_parts.batch_context = merger;
    }
    bool ran = run_parts(driver, of_parts);
    double mark = seconds_now();
    ran = ran && (!merger || merger_finish(merger));
    merger_free(merger);
    driver_charge(driver, PHASE_WRITE, &mark);
    if (ran)
        report_failure_count(driver, listener.take_batch != NULL);
    return ran && (!listener.take_batch || (driver->part.population->population->is_coupled && driver->failures) ||
                   take_spectra(driver, listener));
}
