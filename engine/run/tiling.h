// Chooses between tiles that take several steps in a launch, and a launch for each pass over a grid.
#pragma once

#include "codegen/program.h"
#include "device/catalogue.h"

// Gives the shape, which has its width, whichever it lacks of its tiling and the steps of its slabs. `cost` is of one
// cell's step, in plain operations.
void choose_tiling(const Plan *plan, const DeviceInfo *device, double cost, KernelShape *shape);

// 0 if the halo leaves nothing of a tile.
int64_t tiles_along(const Grid *grid, size_t axis, int64_t extent, int64_t halo);
// The longest of as few parts as can have at most so many steps.
int64_t in_equal_parts(int64_t steps, int64_t most);
