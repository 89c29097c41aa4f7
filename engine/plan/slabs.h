// Cuts a grid into slabs along its last long axis. Each slab is a smaller closed grid with a halo, which loses a layer
// of its depth in each pass and is renewed from the neighbours every so many steps.
#pragma once

#include "plan/plan.h"

typedef struct {
    int count; // 0 for a whole grid
    int steps; // from one renewal of the halos to the next
} Slabs;

enum { BELOW, ABOVE, SIDES };

// Elements of one copy. Along a periodic axis they may lie before its first or past its last.
typedef struct {
    int64_t first;
    int64_t count;
} Cells;

// Own and held cells start on multiples of 32, so that reductions add the blocks that they would in a whole grid.
typedef struct {
    Cells own;
    Cells held;
    int64_t padding;   // held cells before the first of the slab's grid
    Cells halo[SIDES]; // none at a closed boundary
    Cells edge[SIDES]; // own cells in a neighbour's halo
} Slab;

size_t cut_axis(const Grid *grid);
// The cells that share a place along that axis.
int64_t layer_cells(const Grid *grid);
// How many layers so many steps reach across.
int64_t halo_of(const PopulationPlan *population, int64_t steps);
// Whether each slab has cells, and each halo lies within the next slab.
bool slabs_fit(const PopulationPlan *population, Slabs slabs);
// The grid that the kernels see. It is the same for all slabs, so one program serves them.
Grid slab_grid(const PopulationPlan *population, Slabs slabs);
Slab slab_of(const PopulationPlan *population, Slabs slabs, int index);

// What a halo's cell is sent: those of its state slots that it needs, and the rows of history that it got wrong.
bool halo_needs(const PopulationPlan *population, Slabs slabs, size_t slot);
int64_t halo_rows(const PopulationPlan *population, Slabs slabs);
// Both, in numbers.
size_t halo_values(const PopulationPlan *population, Slabs slabs);
