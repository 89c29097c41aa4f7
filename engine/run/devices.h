// Which of the machine's devices an experiment runs on.
#pragma once

#include "config/experiment.h"
#include "device/catalogue.h"
#include "output/report.h"
#include "run/team.h"

// The best first, or none once the reason is reported. With `alike`, a choice such as "gpu" also gives the devices
// that are as good as its best, for ranks to take in turn.
DeviceList devices_for(Arena *arena, const Experiment *experiment, bool alike, Diagnostics *diagnostics);
// The best, or NULL.
const DeviceInfo *device_for(Arena *arena, const Experiment *experiment, Diagnostics *diagnostics);
DeviceTag tag_of(const DeviceInfo *device, const Team *ranks);
