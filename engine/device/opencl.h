// OpenCL's header at the version that simrun requires, and what an open device holds. Private to device/.
#pragma once

#include "device/device.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

// It remembers its arguments, since setting them all would be much of a short launch's cost.
struct Kernel {
    cl_kernel id;
    size_t known;
    size_t releases; // the device's, when it last had them
    uint64_t arguments[MAX_KERNEL_ARGUMENTS];
};

struct Device {
    Arena *arena;
    Diagnostics *diagnostics;
    const DeviceInfo *info;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    cl_command_queue aside; // made when first needed
    cl_program program;
    LIST(cl_kernel) kernels;
    LIST(cl_mem) buffers;
    size_t releases; // of buffers; a new one may get the handle of an old one
    bool failed;
};
