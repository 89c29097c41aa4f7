#include "device/catalogue.h"

#include "base/map.h"
#include "device/opencl.h"

#include <CL/cl_ext.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 256, MAX_INFO_CHARS = 512 };

// A property that the driver does not know reads as zero.
#define DEVICE_VALUE(Type, id, property) (*(Type *)device_info(id, property, &(Type){0}, sizeof(Type)))

static void *device_info(cl_device_id id, cl_device_info property, void *value, size_t size)
{
    clGetDeviceInfo(id, property, size, value, NULL);
    return value;
}

static const char *device_text(Arena *arena, cl_device_id id, cl_device_info property)
{
    size_t size = 0;
    clGetDeviceInfo(id, property, 0, NULL, &size);
    return device_info(id, property, arena_alloc(arena, size + 1, 1), size);
}

static const char *platform_text(Arena *arena, cl_platform_id platform, cl_platform_info property)
{
    char *text = arena_alloc(arena, MAX_INFO_CHARS + 1, 1);
    clGetPlatformInfo(platform, property, MAX_INFO_CHARS, text, NULL);
    return text;
}

static uint64_t identity_of(Arena *arena, cl_device_id id)
{
    uint64_t uuid[CL_UUID_SIZE_KHR / sizeof(uint64_t)] = {0};
    if (strstr(device_text(arena, id, CL_DEVICE_EXTENSIONS), "cl_khr_device_uuid"))
        device_info(id, CL_DEVICE_UUID_KHR, uuid, sizeof uuid);
    return uuid[0] || uuid[1] ? hash_bytes(uuid, sizeof uuid) : 0;
}

static DeviceInfo describe(Arena *arena, cl_platform_id platform, cl_device_id id)
{
    const char *platform_name = platform_text(arena, platform, CL_PLATFORM_NAME);
    return (DeviceInfo){
        .id = id,
        .name = device_text(arena, id, CL_DEVICE_NAME),
        .platform = platform_name,
        .driver = arena_printf(arena, "%s; %s; %s", device_text(arena, id, CL_DRIVER_VERSION),
                               device_text(arena, id, CL_DEVICE_VERSION),
                               platform_text(arena, platform, CL_PLATFORM_VERSION)),
        .identity = identity_of(arena, id),
        .is_gpu =
            (DEVICE_VALUE(cl_device_type, id, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR)) != 0,
        .has_double = DEVICE_VALUE(cl_device_fp_config, id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
        .divides_exactly = (DEVICE_VALUE(cl_device_fp_config, id, CL_DEVICE_SINGLE_FP_CONFIG) &
                            CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
        .shares_host_memory = DEVICE_VALUE(cl_bool, id, CL_DEVICE_HOST_UNIFIED_MEMORY),
        .has_warp_shuffles = same_text(platform_name, "NVIDIA CUDA"),
        .compute_units = (int)DEVICE_VALUE(cl_uint, id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .max_group = (int)DEVICE_VALUE(size_t, id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .clock_hertz = 1e6 * DEVICE_VALUE(cl_uint, id, CL_DEVICE_MAX_CLOCK_FREQUENCY),
        .local_bytes = (double)DEVICE_VALUE(cl_ulong, id, CL_DEVICE_LOCAL_MEM_SIZE),
        .memory_bytes = (double)DEVICE_VALUE(cl_ulong, id, CL_DEVICE_GLOBAL_MEM_SIZE),
        .max_buffer_bytes = (double)DEVICE_VALUE(cl_ulong, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .vector_width = {(int)DEVICE_VALUE(cl_uint, id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT),
                         (int)DEVICE_VALUE(cl_uint, id, CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE)},
    };
}

DeviceList list_devices(Arena *arena, Diagnostics *diagnostics)
{
    DeviceList devices = {0};
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    // PoCL crashes, or finds no device, if two threads make their first calls at once.
#pragma omp critical(listing_devices)
    {
        if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
            platform_count = 0;
        for (cl_uint p = 0; p < MIN(platform_count, MAX_PLATFORMS); p++) {
            cl_device_id ids[MAX_DEVICES];
            cl_uint count = 0;
            if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count) != CL_SUCCESS)
                continue;
            for (cl_uint i = 0; i < MIN(count, MAX_DEVICES); i++)
                PUSH(arena, devices, describe(arena, platforms[p], ids[i]));
        }
    }
    FOR_EACH(device, devices)
        device->number = (int)(device - devices.items);
    if (devices.count == 0)
        report_failure(diagnostics, NOWHERE,
                       "no OpenCL %s was found; install your GPU's OpenCL driver, or PoCL to run on the CPU "
                       "(sudo apt install pocl-opencl-icd)",
                       platform_count ? "device" : "driver");
    return devices;
}

bool device_matches(const DeviceInfo *device, size_t position, const char *wanted)
{
    if (!strcasecmp(wanted, "auto") || !strcasecmp(wanted, "all"))
        return true;
    if (!strcasecmp(wanted, "gpu") || !strcasecmp(wanted, "cpu"))
        return device->is_gpu == !strcasecmp(wanted, "gpu");
    // A longer number, such as 4090, is part of a name.
    if (strspn(wanted, "0123456789") == strlen(wanted) && strlen(wanted) <= 2)
        return strtoul(wanted, NULL, 10) == position;
    return strcasestr(device->name, wanted) || strcasestr(device->platform, wanted);
}

// A card of its own, then a built-in GPU, then a CPU; among equals, the one with the most cycles.
bool is_better_device(const DeviceInfo *a, const DeviceInfo *b)
{
    if (a->is_gpu != b->is_gpu)
        return a->is_gpu;
    if (a->shares_host_memory != b->shares_host_memory)
        return b->shares_host_memory;
    return a->compute_units * a->clock_hertz > b->compute_units * b->clock_hertz;
}

const DeviceInfo *choose_device(Arena *arena, DeviceList devices, const char *wanted, Span where, Precision precision,
                                Diagnostics *diagnostics)
{
    const DeviceInfo *best = NULL;
    const DeviceInfo *best_able = NULL;
    Text names = text_new(arena);
    for (size_t i = 0; i < devices.count; i++) {
        const DeviceInfo *device = &devices.items[i];
        text_printf(&names, "%s%zu (%s, %s)", i ? ", " : "", i, device->is_gpu ? "gpu" : "cpu", device->name);
        if (!device_matches(device, i, wanted))
            continue;
        if (!best || is_better_device(device, best))
            best = device;
        if ((precision == PRECISION_SINGLE || device->has_double) &&
            (!best_able || is_better_device(device, best_able)))
            best_able = device;
    }
    if (!best)
        report_failure(diagnostics, where,
                       "no device is '%s'; install its OpenCL driver, or set 'device' to auto or one of: %s", wanted,
                       names.chars);
    else if (!best_able)
        report_failure(diagnostics, where,
                       "%s has no double precision; set precision = \"single\", or another 'device': %s", best->name,
                       names.chars);
    else if (best != best_able)
        report_warning(diagnostics, NOWHERE,
                       "%s has no double precision, so this runs on %s; precision = \"single\" would use it",
                       best->name, best_able->name);
    return best_able;
}

void describe_devices(Text *out, DeviceList devices)
{
    for (size_t i = 0; i < devices.count; i++) {
        const DeviceInfo *device = &devices.items[i];
        text_printf(out, "%zu  %s  %s (%s): %d compute units, %s, %s precision\n", i, device->is_gpu ? "gpu" : "cpu",
                    device->name, device->platform, device->compute_units,
                    byte_count_text(out->arena, device->memory_bytes),
                    device->has_double ? "single and double" : "only single");
    }
}
