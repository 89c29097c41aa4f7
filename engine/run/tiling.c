#include "run/tiling.h"

#include "plan/medium.h"
#include "run/shape.h"

#include <math.h>
#include <sys/param.h>

enum {
    ENDLESS = 1 << 24, // steps, for a tile that needs no halo
    MAX_SLAB_STEPS = 1024,
    MAX_REGISTERS = 168,
    MAX_PATCH = 16,
    BARRIER_CYCLES = 250,
    UNROLLED_COST = 2400,
    CPU_TILE_BYTES = 768 << 10,
};

// What times are estimated from, as measured on an H100 and on PoCL. Costs are in operations on one cell.
typedef struct {
    double queue_seconds; // that the host takes over a launch
    double gap_seconds;   // that the device idles between two
    double per_cycle;     // of a compute unit
    double byte_cost;
    double tile_cost;         // for each cell of a tile, in each launch
    double pass_cost;         // for each cell, in each launch without tiles
    double renewal_seconds;   // of a slab's halos
    double halo_byte_seconds; // on its way through the host
} Rates;

typedef struct {
    const PopulationPlan *population;
    Grid grid;
    const DeviceInfo *device;
    Rates rates;
    int width;
    double copies;
    double cost;
    double value_bytes;
    double moved_values; // read and written for each cell in a launch
    double held_values;  // that a tile keeps for each
    int64_t pause;       // steps from one reduction or frame to the next
    Tiling best;
    double best_seconds; // for a step
} Search;

int64_t tiles_along(const Grid *grid, size_t axis, int64_t extent, int64_t halo)
{
    if (!grid->periodic[axis] && grid->size[axis] <= extent)
        return 1;
    if (extent <= 2 * halo)
        return 0;
    return divide_rounding_up(grid->size[axis] - (grid->periodic[axis] ? 0 : 2 * halo), extent - 2 * halo);
}

int64_t in_equal_parts(int64_t steps, int64_t most)
{
    return divide_rounding_up(steps, divide_rounding_up(steps, most));
}

static double launch_seconds(const Search *search, double cycles)
{
    return fmax(search->rates.queue_seconds,
                search->rates.gap_seconds + cycles / fmax(search->device->clock_hertz, 5e8));
}

static double seconds_in_passes(const Search *search)
{
    const Medium *medium = &search->population->medium;
    Rates rates = search->rates;
    double passes = (double)medium->passes;
    double values = passes * (search->moved_values + 2.0 * (double)(medium->diffusers.count + medium->carried.count));
    double work = search->copies * (double)(search->grid.size[0] * search->grid.size[1] * search->grid.size[2]) *
                  fmax(search->cost + passes * rates.pass_cost, values * search->value_bytes * rates.byte_cost);
    return passes * launch_seconds(search, work / passes / (rates.per_cycle * search->device->compute_units));
}

static double crew_of(Tiling tiling)
{
    return (double)tiling.crew[0] * tiling.crew[1] * tiling.crew[2];
}

// For a work-item, and with `for_all` for its whole group.
static double registers_of(const Search *search, Tiling tiling, bool for_all)
{
    double cells = (double)tiling.patch[0] * tiling.patch[1] * tiling.patch[2];
    double each =
        22 + search->value_bytes / sizeof(float) * (cells * search->held_values + fmin(search->cost / 12, 60));
    return for_all ? each * ceil(crew_of(tiling) / WARP) * WARP : each;
}

// A CPU passes over only what is still needed of the halo, which is half of it on average, but in whole vectors.
static int64_t stepped_on_cpu(const Search *search, size_t axis, int64_t extent, int64_t tiles, int64_t halo)
{
    int64_t cuts = search->grid.periodic[axis] ? 2 : MIN(tiles - 1, 2);
    return extent - cuts * (halo - (axis == 0 ? search->width : 0)) / 2;
}

static double seconds_in_tiles(const Search *search, Tiling tiling, int64_t steps)
{
    int64_t halo = halo_of(search->population, steps);
    bool is_gpu = search->device->is_gpu;
    double tiles = search->copies;
    double loaded = 1;
    double stepped = 1;
    for (size_t axis = 0; axis < MAX_AXES; axis++) {
        int64_t extent = tile_extent(tiling, search->width, axis);
        int64_t along = tiles_along(&search->grid, axis, extent, halo);
        if (!along)
            return INFINITY;
        tiles *= (double)along;
        loaded *= (double)extent;
        stepped *= (double)(is_gpu ? extent : stepped_on_cpu(search, axis, extent, along, halo));
    }
    Rates rates = search->rates;
    double crew = crew_of(tiling);
    double waves = ceil(tiles / search->device->compute_units);
    double share = waves / rates.per_cycle * (is_gpu ? ceil(crew / WARP) * WARP / crew : 1);
    double step_cycles = share * stepped * search->cost;
    double moving_cycles =
        share * loaded * (rates.tile_cost + search->moved_values * search->value_bytes * rates.byte_cost);
    if (is_gpu) {
        // A lone warp waits on its own results. Only other groups can fill a group's waits at barriers and for memory.
        double together = fmin(waves, floor(GROUP_REGISTERS / registers_of(search, tiling, true)));
        step_cycles = fmax(step_cycles, (loaded / crew + 1) * search->cost * 1.5) +
                      BARRIER_CYCLES * (double)search->population->medium.passes * waves / (together * together);
        moving_cycles *= waves > 1 && together == 1 ? 1.25 : 1;
    }
    return launch_seconds(search, (double)steps * step_cycles + moving_cycles) / (double)steps;
}

static bool fits(const Search *search, Tiling tiling)
{
    double board = 2 * (double)MAX(search->population->medium.diffusers.count, 1) * search->value_bytes;
    double cells = 1;
    for (size_t axis = 0; axis < MAX_AXES; axis++) {
        double extent = (double)tile_extent(tiling, search->width, axis);
        board *= extent + (search->grid.size[axis] == 1 ? 0 : axis == 0 ? 2 * search->width : 2);
        cells *= extent;
    }
    if (!search->device->is_gpu)
        return board + cells * search->held_values * search->value_bytes <= CPU_TILE_BYTES;
    double crew = crew_of(tiling);
    return board <= search->device->local_bytes - 64 && crew <= search->device->max_group &&
           registers_of(search, tiling, false) <= MAX_REGISTERS &&
           registers_of(search, tiling, true) <= GROUP_REGISTERS &&
           (cells == crew || cells / crew * search->cost <= UNROLLED_COST);
}

static void try_steps(Search *search, Tiling tiling)
{
    if (!fits(search, tiling))
        return;
    for (int64_t most = 1; most <= ENDLESS; most += most < 256 ? 1 + most / 8 : most) {
        int64_t steps = in_equal_parts(search->pause, most);
        double seconds = seconds_in_tiles(search, tiling, steps);
        if (isinf(seconds))
            return;
        if (seconds < search->best_seconds) {
            search->best = tiling;
            search->best.steps = (int)steps;
            search->best_seconds = seconds;
        }
        if (steps == search->pause)
            return;
    }
}

// On a GPU a patch is a strip along the last axis, so that neighbouring work-items read neighbouring words.
static void try_extents(Search *search, const int extents[MAX_AXES])
{
    Tiling tiling = {{1, 1, 1}, {1, 1, 1}};
    int *spread = search->device->is_gpu ? tiling.crew : tiling.patch;
    for (size_t axis = 0; axis < MAX_AXES; axis++)
        spread[axis] = extents[axis];
    size_t last = cut_axis(&search->grid);
    for (int strip = 1; search->device->is_gpu && strip <= MAX_PATCH; strip += last == 0 || strip >= 4 ? 2 : 1) {
        tiling.patch[last] = strip;
        tiling.crew[last] = (int)divide_rounding_up(extents[last], strip);
        try_steps(search, tiling);
    }
    if (!search->device->is_gpu)
        try_steps(search, tiling);
}

// Extents in vectors: a ladder of round ones, and those that cut the axis into a few tiles.
static void try_axis(Search *search, int extents[MAX_AXES], size_t axis, double cells)
{
    if (axis == MAX_AXES) {
        try_extents(search, extents);
        return;
    }
    int width = axis == 0 ? search->width : 1;
    int64_t whole = divide_rounding_up(search->grid.size[axis], width);
    int64_t longest = search->grid.periodic[axis] ? 4 * whole + 64 : whole;
    double most_cells = search->device->is_gpu ? MAX_PATCH * search->device->max_group : CPU_TILE_BYTES / 16;
    for (int64_t rung = 4, extent = 0; extent < longest;) {
        extent = extent < whole ? MIN(rung, whole) : rung;
        rung += extent < rung ? 0 : MAX(4, (int64_t)exp2(floor(log2((double)rung))) / 4);
        if (cells * (double)(extent * width) > most_cells)
            return;
        extents[axis] = (int)extent;
        try_axis(search, extents, axis + 1, cells * (double)(extent * width));
    }
}

static int64_t steps_between_pauses(const Plan *plan)
{
    const PopulationPlan *population = &plan->populations.items[0];
    const Recording *recording = &population->population->recording;
    int64_t pause = MIN(plan->experiment->steps, ENDLESS);
    pause = population->reductions.count ? MIN(pause, recording->every) : pause;
    return recording->frames.count ? MIN(pause, recording->frames.every) : pause;
}

static Search search_tilings(const Plan *plan, const DeviceInfo *device, double cost, int width, Slabs slabs)
{
    const PopulationPlan *population = &plan->populations.items[0];
    const Medium *medium = &population->medium;
    double value_bytes = (double)precision_bytes(plan->experiment->precision);
    double states = (double)population->slots[SLOT_STATE].count;
    double fixed = (double)population->slots[SLOT_FIXED].count + 2.0 * (double)kept_weights(medium) +
                   (double)(population->slots[SLOT_WHOLE].count * sizeof(int64_t)) / value_bytes;
    Search search = {
        .population = population,
        .grid = slab_grid(population, slabs),
        .device = device,
        .rates = device->is_gpu ? (Rates){6e-6, 2.5e-6, 512 / value_bytes, 8, 50, 40, 6e-5, 2e-10}
                                : (Rates){0, 5e-5, 1.5 * width, 3, 40, 100, 3e-4, 5e-10},
        .width = width,
        .copies = slabs.count ? 1 : (double)population->elements / (double)population->population->count,
        .cost = cost,
        .value_bytes = value_bytes,
        .moved_values = 2 * states + fixed,
        .held_values = states + fixed + 2 +
                       (double)(medium->carried.count + medium->diffusers.count + 4 * population->draws.count),
        .pause = MIN(steps_between_pauses(plan), slabs.count ? slabs.steps : ENDLESS),
    };
    search.best_seconds = seconds_in_passes(&search);
    // History lies in the order of memory, and a divergence is first settled from the copy that passes keep.
    if (!population->history.words && !population->stages[STAGE_SETTLE].count)
        try_axis(&search, (int[MAX_AXES]){0}, 0, 1);
    return search;
}

// Deep halos are renewed seldom, but their cells are stepped twice. A renewal that falls on a pause ends no more
// launches.
static int choose_slab_steps(const Plan *plan, const DeviceInfo *device, double cost, KernelShape shape)
{
    const PopulationPlan *population = &plan->populations.items[0];
    int64_t pause = steps_between_pauses(plan);
    int best = 1;
    double best_seconds = INFINITY;
    for (int64_t most = 1; most <= MAX_SLAB_STEPS; most += 1 + most / 3) {
        shape.slabs.steps = (int)(most < pause ? in_equal_parts(pause, most) : most / pause * pause);
        if (!slabs_fit(population, shape.slabs))
            break;
        Search search = search_tilings(plan, device, cost, shape.width, shape.slabs);
        double bytes = SIDES * (double)(halo_of(population, shape.slabs.steps) * layer_cells(&search.grid)) *
                       (double)halo_values(population, shape.slabs) * search.value_bytes;
        double seconds = search.best_seconds +
                         (search.rates.renewal_seconds + bytes * search.rates.halo_byte_seconds) / shape.slabs.steps;
        if (seconds > 2 * best_seconds)
            break;
        best = seconds < best_seconds ? shape.slabs.steps : best;
        best_seconds = fmin(seconds, best_seconds);
    }
    return best;
}

void choose_tiling(const Plan *plan, const DeviceInfo *device, double cost, KernelShape *shape)
{
    if (shape->slabs.count && !shape->slabs.steps)
        shape->slabs.steps = choose_slab_steps(plan, device, cost, *shape);
    if (!shape->tiling.patch[0])
        shape->tiling = search_tilings(plan, device, cost, shape->width, shape->slabs).best;
}
