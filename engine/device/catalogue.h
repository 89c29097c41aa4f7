// The machine's OpenCL devices, and the choice among them.
#pragma once

#include "base/diagnostics.h"
#include "base/number.h"

typedef struct {
    void *id;
    int number; // in the machine's list
    const char *name;
    const char *platform;
    const char *driver; // with the platform, everything that a compiled program depends on
    uint64_t identity;  // the same in every process on a machine; 0 where the driver gives none
    bool is_gpu;
    bool has_double;
    bool divides_exactly; // if asked to
    bool shares_host_memory;
    bool has_warp_shuffles; // through inline PTX
    bool is_narrowed;       // to fewer compute units than it has
    int compute_units;
    int max_group;
    double clock_hertz;
    double local_bytes; // for a work-group
    double memory_bytes;
    double max_buffer_bytes;
    int vector_width[2]; // by precision
} DeviceInfo;

typedef LIST(DeviceInfo) DeviceList;

// Reports it if there is none.
DeviceList list_devices(Arena *arena, Diagnostics *diagnostics);
// `wanted` is auto, all, gpu, cpu, a position in the list or part of a name.
bool device_matches(const DeviceInfo *device, size_t position, const char *wanted);
bool is_better_device(const DeviceInfo *a, const DeviceInfo *b);
const DeviceInfo *choose_device(Arena *arena, DeviceList devices, const char *wanted, Span where, Precision precision,
                                Diagnostics *diagnostics);
void describe_devices(Text *out, DeviceList devices);
