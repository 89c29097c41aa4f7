#include "run/fit.h"

#include <math.h>
#include <sys/param.h>

// Parts leave the rest of a device to the driver, and the rest of a host to its other work.
static const double DEVICE_SHARE = 0.75;
static const double HOST_SHARE = 0.25;
enum { MAX_PARTS = 256, GPU_PARTIAL_BYTES = 512 << 20, CPU_PARTIAL_BYTES = 32 << 20 };

int64_t part_unit(const Plan *plan)
{
    const PopulationPlan *population = plan->populations.items;
    return population->reductions.count ? population->population->count : coupled_count(population->population);
}

int useful_ranks(const Plan *plan, int ranks)
{
    return plan->network ? (int)MIN(plan->experiment->populations.items[0].count / PLACE_BLOCK, ranks)
                         : tissue_ranks(plan, ranks);
}

Share choose_share(Driver *driver)
{
    if (is_grid(driver->plan->experiment))
        return tissue_divide(driver->plan, driver->info, driver->team, &driver->tuning);
    int64_t count = driver->plan->experiment->populations.items[0].count;
    int64_t slices = count / PLACE_BLOCK;
    int64_t first = slices * team_rank(driver->team) / team_size(driver->team) * PLACE_BLOCK;
    int64_t end = slices * (team_rank(driver->team) + 1) / team_size(driver->team) * PLACE_BLOCK;
    return (Share){driver->team, first, end - first, 0, count};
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

static Footprint footprint_of(const Driver *driver, KernelShape shape, int64_t elements)
{
    const DeviceInfo *device = driver->info;
    const Plan *plan = driver->plan;
    double most = fmin(device->max_buffer_bytes / 2, device->memory_bytes / 16);
    size_t batch_bytes =
        driver->tuning.batch_bytes ? driver->tuning.batch_bytes : (size_t)fmin(DEFAULT_BATCH_BYTES, most);
    size_t partial_bytes = (size_t)fmin(device->shares_host_memory ? CPU_PARTIAL_BYTES : GPU_PARTIAL_BYTES, most);
    bool in_place = plan->network || (is_grid(plan->experiment) && !shape.tiling.steps);
    Footprint footprint =
        plan_footprint(plan, (Allowance){elements, batch_bytes, partial_bytes, shape.block, in_place});
    if (driver->wires)
        footprint.elements += network_bytes(plan, shape, driver->wires, elements, &footprint.largest_buffer);
    return footprint;
}

static bool has_room(const DeviceInfo *device, Footprint footprint, double share)
{
    return footprint.largest_buffer <= device->max_buffer_bytes * DEVICE_SHARE &&
           needed_bytes(device, footprint) <= device->memory_bytes * share;
}

bool unit_fits(const Plan *plan, const DeviceInfo *device)
{
    Footprint footprint =
        footprint_of(&(Driver){.plan = plan, .info = device}, (KernelShape){.block = 1}, part_unit(plan));
    double synapses = plan->network ? expected_wire_bytes(plan) : 0;
    footprint.elements += synapses;
    footprint.largest_buffer = fmax(footprint.largest_buffer, synapses);
    return has_room(device, footprint, DEVICE_SHARE);
}

// Equal parts, as few as fit. Past the most parts it gives the whole, to be refused.
int64_t part_elements(const Driver *driver, KernelShape shape)
{
    int64_t elements = driver->plan->populations.items[0].elements;
    int64_t unit = part_unit(driver->plan);
    if (driver->team || driver->tuning.part_elements)
        return driver->team ? unit : MIN(driver->tuning.part_elements, elements);
    for (int64_t parts = 1; parts <= (int64_t)MAX_PARTS * MAX(driver->tuning.sharers, 1); parts++) {
        int64_t each = divide_rounding_up(elements / unit, parts) * unit;
        if (each == unit ||
            (each <= most_elements(driver->plan) &&
             has_room(driver->info, footprint_of(driver, shape, each),
                      driver->info->shares_host_memory ? HOST_SHARE / MAX(driver->tuning.sharers, 1) : DEVICE_SHARE)))
            return each;
    }
    return elements;
}

static bool check_fit(Driver *driver, Footprint footprint)
{
    const DeviceInfo *device = driver->info;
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

// Rank 0 holds what all record, and all must cut their batches alike.
bool find_footprint(Driver *driver, KernelShape shape, Share share, Footprint *footprint)
{
    *footprint = footprint_of(driver, shape, driver->part.count);
    if (driver->team) {
        Footprint held = footprint_of(driver, shape, share.held);
        held.samples += footprint->samples;
        held.host = footprint->host;
        held.batch_rows = team_least(driver->team, footprint->batch_rows);
        held.batch_frames = team_least(driver->team, footprint->batch_frames);
        *footprint = held;
    }
    return check_fit(driver, *footprint);
}
