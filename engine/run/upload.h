// Moves the slots of a part's elements to its device, and their states back.
#pragma once

#include "device/device.h"
#include "plan/initial.h"
#include "run/team.h"

// What one rank has of a part, counted from the part's first element. Alone, it owns and holds them all.
typedef struct {
    Team *team;    // or NULL
    int64_t first; // of those that it steps and answers for; the ranks' follow one another
    int64_t count;
    int64_t held_first; // of those on its device, which come round from the other end past either end of the part
    int64_t held;
} Share;

typedef struct {
    Device *device;
    const Experiment *experiment;
    Part part;
    SlotLayout layout;
    Buffer *buffers[SLOT_KINDS];
} DeviceSlots;

size_t slots_bytes(const DeviceSlots *slots, SlotKind kind, int64_t elements);
// Both give false if the host has no memory for it. The kinds before `first_kind` stay as they are.
bool upload_slots(const Plan *plan, const DeviceSlots *slots, Share share, SlotKind first_kind);
bool upload_numbers(Device *device, Buffer *buffer, size_t first, const double *numbers, size_t count,
                    Precision precision);

// A line on the host for each state slot, of so many elements from the device's `first` on.
void write_states(const DeviceSlots *slots, int64_t first, int64_t count, const void *from, size_t pitch);
void read_states(const DeviceSlots *slots, size_t lines, int64_t first, int64_t count, void *to, size_t pitch);
// Of one element of the part, from the device.
double state_on_device(const DeviceSlots *slots, size_t slot, size_t element);

// A number in the run's precision, as a kernel takes it.
typedef union {
    float single;
    double wide;
} Scalar;

Scalar scalar_of(const Experiment *experiment, double value);
// As high and low. The device's run ends at the nearest time that it can hold, and no time lies past that.
void split_time(const Experiment *experiment, double time, Scalar parts[2]);
