#include "plan/slabs.h"

#include <sys/param.h>

enum { BLOCK = 32 };

// Where one slab ends and the next begins, and how far the halos reach on either side of that.
typedef struct {
    int64_t at;
    int64_t low;
    int64_t high;
} Cut;

size_t cut_axis(const Grid *grid)
{
    return grid->size[2] > 1 ? 2 : grid->size[1] > 1;
}

int64_t layer_cells(const Grid *grid)
{
    int64_t cells = 1;
    for (size_t axis = 0; axis < cut_axis(grid); axis++)
        cells *= grid->size[axis];
    return cells;
}

int64_t halo_of(const PopulationPlan *population, int64_t steps)
{
    return population->medium.links.count ? steps * (int64_t)population->medium.passes : 0;
}

static int64_t rounded_down(int64_t number, int64_t unit)
{
    return number - (number % unit + unit) % unit;
}

static Cut cut_before(const PopulationPlan *population, Slabs slabs, int index)
{
    const Grid *grid = &population->population->grid;
    int64_t cells = population->population->count;
    int64_t at = index == slabs.count ? cells : rounded_down(cells * index / slabs.count, BLOCK);
    if (!population->medium.links.count || (index % slabs.count == 0 && !grid->periodic[cut_axis(grid)]))
        return (Cut){at, at, at};
    int64_t layer = layer_cells(grid);
    // Where derivatives are kept, the run starts with a pass of its own.
    int64_t depth = halo_of(population, slabs.steps) + (population->stages[STAGE_SETTLE].count > 0);
    return (Cut){at, rounded_down(at, layer) - depth * layer, roundup(at, layer) + depth * layer};
}

bool slabs_fit(const PopulationPlan *population, Slabs slabs)
{
    bool fit = true;
    for (int index = 0; fit && index < slabs.count; index++) {
        Cut start = cut_before(population, slabs, index);
        Cut end = cut_before(population, slabs, index + 1);
        fit = start.at < end.at && start.high <= end.at && start.at <= end.low;
    }
    return fit;
}

Grid slab_grid(const PopulationPlan *population, Slabs slabs)
{
    Grid grid = population->population->grid;
    if (!slabs.count)
        return grid;
    size_t axis = cut_axis(&grid);
    int64_t layer = layer_cells(&grid);
    grid.periodic[axis] = false;
    // Fewer layers would change which axis is the last long one.
    grid.size[axis] = 2;
    for (int index = 0; index < slabs.count; index++) {
        int64_t cells = cut_before(population, slabs, index + 1).high -
                        rounded_down(cut_before(population, slabs, index).low, layer);
        grid.size[axis] = MAX(grid.size[axis], divide_rounding_up(cells, layer));
    }
    return grid;
}

Slab slab_of(const PopulationPlan *population, Slabs slabs, int index)
{
    const Grid *grid = &population->population->grid;
    Cut start = cut_before(population, slabs, index);
    Cut end = cut_before(population, slabs, index + 1);
    int64_t layer = layer_cells(grid);
    int64_t cells = slab_grid(population, slabs).size[cut_axis(grid)] * layer;
    int64_t first = rounded_down(start.low, layer);
    if (!grid->periodic[cut_axis(grid)])
        first = MIN(first, population->population->count - cells);
    int64_t padding = first - rounded_down(first, BLOCK);
    return (Slab){{start.at, end.at - start.at},
                  {first - padding, padding + cells},
                  padding,
                  {{start.low, start.at - start.low}, {end.at, end.high - end.at}},
                  {{start.at, start.high - start.at}, {end.low, end.at - end.low}}};
}

// A halo that lasts for one pass is only looked at. Its first state tells where there are cells.
static bool is_only_seen(const PopulationPlan *population, Slabs slabs)
{
    return halo_of(population, slabs.steps) <= 1;
}

bool halo_needs(const PopulationPlan *population, Slabs slabs, size_t slot)
{
    bool needs = slot == 0 || !is_only_seen(population, slabs);
    FOR_EACH(diffuser, population->medium.diffusers)
        needs |= diffuser->slot == slot;
    return needs;
}

int64_t halo_rows(const PopulationPlan *population, Slabs slabs)
{
    return is_only_seen(population, slabs) ? 0 : MIN(slabs.steps, population->history.rows);
}

size_t halo_values(const PopulationPlan *population, Slabs slabs)
{
    size_t values = (size_t)halo_rows(population, slabs) * population->history.words;
    for (size_t slot = 0; slot < population->slots[SLOT_STATE].count; slot++)
        values += halo_needs(population, slabs, slot);
    return values;
}
