#include "device/cache.h"
#include "device/opencl.h"

#include <string.h>
#include <sys/param.h>

enum { USUAL_GROUP = 64 };

static bool check(Device *device, cl_int status, const char *action)
{
    if (status != CL_SUCCESS && !device->failed) {
        bool memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
                      status == CL_INVALID_BUFFER_SIZE || status == CL_OUT_OF_RESOURCES;
        report_failure(device->diagnostics, NOWHERE, "%s could not %s (OpenCL error %d); %s", device->info->name,
                       action, status,
                       memory ? "it may be out of memory: close other programs or make the run smaller"
                              : "check its driver, or set another 'device'");
        device->failed = true;
    }
    return !device->failed;
}

bool device_ok(const Device *device)
{
    return !device->failed;
}

Device *device_open(Arena *arena, const DeviceInfo *info, bool times_launches, Diagnostics *diagnostics)
{
    Device *device = NEW(arena, Device);
    *device = (Device){.arena = arena, .diagnostics = diagnostics, .info = info, .id = info->id};
    const cl_device_partition_property fewer[] = {CL_DEVICE_PARTITION_BY_COUNTS, info->compute_units,
                                                  CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id part = NULL;
    if (info->is_narrowed && clCreateSubDevices(device->id, fewer, 1, &part, NULL) == CL_SUCCESS)
        device->id = part;
    cl_int status = CL_SUCCESS;
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        device->queue =
            clCreateCommandQueue(device->context, device->id, times_launches ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    check(device, status, "start");
    return device;
}

void device_close(Device *device)
{
    if (!device)
        return;
    if (device->queue) {
        clFinish(device->queue);
        clReleaseCommandQueue(device->queue);
    }
    if (device->aside)
        clReleaseCommandQueue(device->aside);
    FOR_EACH(buffer, device->buffers)
        clReleaseMemObject(*buffer);
    FOR_EACH(kernel, device->kernels)
        clReleaseKernel(*kernel);
    if (device->program)
        clReleaseProgram(device->program);
    if (device->context)
        clReleaseContext(device->context);
    if (device->id != device->info->id)
        clReleaseDevice(device->id);
}

static bool build(Device *device, cl_program program, const char *options)
{
    if (device->program)
        clReleaseProgram(device->program);
    device->program = program;
    return program && clBuildProgram(program, 1, &device->id, options, NULL, NULL) == CL_SUCCESS;
}

static bool build_source(Device *device, const char *source, const char *options)
{
    return build(device, clCreateProgramWithSource(device->context, 1, &source, NULL, NULL), options);
}

static void keep_binary(Device *device, const char *key)
{
    size_t length = 0;
    if (clGetProgramInfo(device->program, CL_PROGRAM_BINARY_SIZES, sizeof length, &length, NULL) != CL_SUCCESS ||
        !length)
        return;
    unsigned char *bytes = arena_alloc(device->arena, length, 1);
    if (clGetProgramInfo(device->program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL) == CL_SUCCESS)
        cache_store(device->arena, key, (Binary){bytes, length});
}

static void report_build_failure(Device *device)
{
    size_t length = 0;
    clGetProgramBuildInfo(device->program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &length);
    char *log = arena_alloc(device->arena, length + 1, 1);
    clGetProgramBuildInfo(device->program, device->id, CL_PROGRAM_BUILD_LOG, length, log, NULL);
    device->failed = true;
    report_failure(device->diagnostics, NOWHERE,
                   "%s could not compile the kernel, which 'simrun kernel' prints; its driver says:\n%s",
                   device->info->name, log);
}

void device_build(Device *device, const char *source)
{
    if (device->failed)
        return;
    Arena *arena = device->arena;
    const DeviceInfo *info = device->info;
    // A decaying state ends among the denormals, where some CPUs are a hundred times slower. GPUs are not, and NVIDIA's
    // would spend an instruction on every negation to flush them.
    const char *portable = arena_printf(arena, "-cl-std=CL1.2 -w%s%s", info->is_gpu ? "" : " -cl-denorms-are-zero",
                                        info->divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
    const char *options = arena_printf(arena, "%s -DVENDOR_PATHS", portable);
    const char *key =
        arena_printf(arena, "%s\n%s\n%s\n%s\n%s", info->name, info->platform, info->driver, options, source);
    Binary binary = cache_load(arena, key);
    if (binary.bytes &&
        build(device,
              clCreateProgramWithBinary(device->context, 1, &device->id, &binary.length, &binary.bytes, NULL, NULL),
              options))
        return;
    if (build_source(device, source, options) || build_source(device, source, portable))
        keep_binary(device, key);
    else
        report_build_failure(device);
}

Kernel *device_kernel(Device *device, const char *name)
{
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = device->failed ? NULL : clCreateKernel(device->program, name, &status);
    if (check(device, status, "load the kernel"))
        PUSH(device->arena, device->kernels, kernel);
    Kernel *made = NEW(device->arena, Kernel);
    made->id = kernel;
    return made;
}

Buffer *device_buffer(Device *device, size_t bytes)
{
    cl_int status = CL_SUCCESS;
    if (device->failed || bytes == 0)
        return NULL;
    cl_mem buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    if (check(device, status, "allocate memory"))
        PUSH(device->arena, device->buffers, buffer);
    return (Buffer *)buffer;
}

void device_release(Device *device, Buffer *buffer)
{
    for (size_t i = 0; buffer && i < device->buffers.count; i++) {
        if (device->buffers.items[i] == (cl_mem)buffer) {
            clReleaseMemObject((cl_mem)buffer);
            device->releases++;
            device->buffers.items[i] = device->buffers.items[--device->buffers.count];
        }
    }
}

Buffer *device_resize(Device *device, Buffer *buffer, size_t bytes)
{
    size_t size = 0;
    if (buffer)
        clGetMemObjectInfo((cl_mem)buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    if (buffer && size >= bytes)
        return buffer;
    device_release(device, buffer);
    return device_buffer(device, bytes);
}

void device_fill(Device *device, Buffer *buffer, unsigned char byte, size_t offset, size_t bytes)
{
    cl_uint word = byte * 0x01010101U;
    if (!device->failed && bytes > 0)
        check(device,
              clEnqueueFillBuffer(device->queue, (cl_mem)buffer, &word, sizeof word, offset, bytes, 0, NULL, NULL),
              "clear memory");
}

void device_write(Device *device, Buffer *buffer, size_t offset, size_t bytes, const void *from)
{
    if (!device->failed && bytes > 0)
        check(device, clEnqueueWriteBuffer(device->queue, (cl_mem)buffer, CL_TRUE, offset, bytes, from, 0, NULL, NULL),
              "take the initial values");
}

void device_read(Device *device, const Buffer *buffer, size_t offset, size_t bytes, void *to)
{
    if (!device->failed && bytes > 0)
        check(device, clEnqueueReadBuffer(device->queue, (cl_mem)buffer, CL_TRUE, offset, bytes, to, 0, NULL, NULL),
              "give its results");
}

void device_copy_aside(Device *device, Buffer *buffer, void *host, size_t bytes, bool inward)
{
    cl_int status = CL_SUCCESS;
    if (device->failed || bytes == 0)
        return;
    if (!device->aside)
        device->aside = clCreateCommandQueue(device->context, device->id, 0, &status);
    if (status == CL_SUCCESS)
        status = inward ? clEnqueueWriteBuffer(device->aside, (cl_mem)buffer, CL_FALSE, 0, bytes, host, 0, NULL, NULL)
                        : clEnqueueReadBuffer(device->aside, (cl_mem)buffer, CL_FALSE, 0, bytes, host, 0, NULL, NULL);
    check(device, status == CL_SUCCESS ? clFinish(device->aside) : status, "exchange values with the host");
}

void device_write_lines(Device *device, Buffer *buffer, Lines lines, const void *from)
{
    if (!device->failed && lines.count && lines.length)
        check(device,
              clEnqueueWriteBufferRect(device->queue, (cl_mem)buffer, CL_TRUE, (size_t[3]){lines.offset},
                                       (size_t[3]){0}, (size_t[]){lines.length, lines.count, 1}, lines.pitch, 0,
                                       lines.host_pitch, 0, from, 0, NULL, NULL),
              "take the initial values");
}

void device_read_lines(Device *device, const Buffer *buffer, Lines lines, void *to)
{
    if (!device->failed && lines.count && lines.length)
        check(device,
              clEnqueueReadBufferRect(device->queue, (cl_mem)buffer, CL_TRUE, (size_t[3]){lines.offset}, (size_t[3]){0},
                                      (size_t[]){lines.length, lines.count, 1}, lines.pitch, 0, lines.host_pitch, 0, to,
                                      0, NULL, NULL),
              "give its results");
}

static void enqueue(Device *device, Kernel *kernel, KernelCall call, cl_event *event)
{
    for (cl_uint i = 0; i < call.argument_count && !device->failed; i++) {
        KernelArgument argument = call.arguments[i];
        uint64_t bits = 0;
        memcpy(&bits, argument.value, argument.size);
        if (i >= kernel->known || kernel->releases != device->releases || bits != kernel->arguments[i])
            check(device, clSetKernelArg(kernel->id, i, argument.size, argument.value), "take the kernel's arguments");
        kernel->arguments[i] = bits;
    }
    kernel->known = call.argument_count;
    kernel->releases = device->releases;
    if (!device->failed)
        check(device,
              clEnqueueNDRangeKernel(device->queue, kernel->id, 1, NULL, &call.items, &call.group, 0, NULL, event),
              "launch the kernel");
}

void device_flush(Device *device)
{
    if (!device->failed)
        check(device, clFlush(device->queue), "launch the kernel");
}

Launch *device_launch(Device *device, Kernel *kernel, KernelCall call)
{
    cl_event event = NULL;
    enqueue(device, kernel, call, &event);
    device_flush(device);
    return (Launch *)event;
}

void device_enqueue(Device *device, Kernel *kernel, KernelCall call)
{
    enqueue(device, kernel, call, NULL);
}

void device_run(Device *device, Kernel *kernel, size_t items, const KernelArgument *arguments, size_t argument_count)
{
    size_t group = MIN(USUAL_GROUP, (size_t)device->info->max_group);
    device_enqueue(device, kernel, (KernelCall){(items / group + 1) * group, group, arguments, argument_count});
    device_flush(device);
}

double device_wait(Device *device, Launch *launch)
{
    cl_event event = (cl_event)launch;
    cl_ulong start = 0;
    cl_ulong end = 0;
    if (!event)
        return 0;
    check(device, clWaitForEvents(1, &event), "finish the kernel");
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(event);
    return end > start ? 1e-9 * (double)(end - start) : 0;
}

const DeviceInfo *device_info_of(const Device *device)
{
    return device->info;
}
