// Fits the time loop to a device.
#pragma once

#include "codegen/program.h"
#include "device/catalogue.h"

enum { WARP = 32, GROUP_REGISTERS = 1 << 16 }; // of a GPU

// Choices that change a run's speed and memory but not its results. Zero leaves one to simrun.
typedef struct {
    KernelShape shape;
    int64_t launch_steps;
    size_t batch_bytes;
    size_t log_entries;
    int64_t part_elements; // the most on the device at once; whole copies where there are reductions
    int sharers;           // ranks or threads that take parts at the same time
} Tuning;

KernelShape choose_shape(const Plan *plan, Method method, const DeviceInfo *device, Tuning tuning);
double step_cost(const PopulationPlan *population, Method method);
// On the slow side, since it sizes the launches made before any has been timed.
double guess_step_seconds(const Plan *plan, Method method, int64_t elements, const DeviceInfo *device);
// The stiff method costs a second program, which a few elements repay only over many steps.
double steps_worth_turning(const Plan *plan);
