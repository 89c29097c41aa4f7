// How much of a run a device holds at once, and each rank's share of a copy that they divide.
#pragma once

#include "plan/footprint.h"
#include "run/driver.h"

// A part is a multiple of this many elements, unless it ends the run.
int64_t part_unit(const Plan *plan);
// Whether the device has room for one of those, as far as can be told before wiring.
bool unit_fits(const Plan *plan, const DeviceInfo *device);
// How many of these can divide a copy.
int useful_ranks(const Plan *plan, int ranks);
// These need the driver's device chosen, and the last two a network's wires.
Share choose_share(Driver *driver);
int64_t part_elements(const Driver *driver, KernelShape shape);
// Of the driver's part. False once it is reported that it is too large.
bool find_footprint(Driver *driver, KernelShape shape, Share share, Footprint *footprint);
