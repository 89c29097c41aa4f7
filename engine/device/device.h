// An open device: its programs, its buffers, and an in-order queue.
// After the first failure, which is reported, every call does nothing; `device_ok` tells.
#pragma once

#include "device/catalogue.h"

typedef struct Device Device;
typedef struct Buffer Buffer;
typedef struct Kernel Kernel;
typedef struct Launch Launch;

enum { MAX_KERNEL_ARGUMENTS = 40 };

// Of at most eight bytes.
typedef struct {
    size_t size;
    const void *value;
} KernelArgument;

#define VALUE_ARGUMENT(Type, value) ((KernelArgument){sizeof(Type), &(Type){(Type)(value)}})
#define BUFFER_ARGUMENT(buffer) VALUE_ARGUMENT(void *, buffer)

typedef struct {
    size_t items; // a multiple of `group`
    size_t group;
    const KernelArgument *arguments;
    size_t argument_count;
} KernelCall;

// Timing makes every launch dearer.
Device *device_open(Arena *arena, const DeviceInfo *info, bool times_launches, Diagnostics *diagnostics);
// Frees everything made on the device. NULL is allowed.
void device_close(Device *device);
bool device_ok(const Device *device);
const DeviceInfo *device_info_of(const Device *device);

// Kernels come from the latest program, and outlive it.
void device_build(Device *device, const char *source);
Kernel *device_kernel(Device *device, const char *name);

// NULL for no bytes, which a kernel may be handed.
Buffer *device_buffer(Device *device, size_t bytes);
// Frees it once the queue is done with it. NULL is allowed.
void device_release(Device *device, Buffer *buffer);
// The same buffer if it is large enough, or else a new one in its place. NULL is allowed.
Buffer *device_resize(Device *device, Buffer *buffer, size_t bytes);
// `bytes` is a multiple of four.
void device_fill(Device *device, Buffer *buffer, unsigned char byte, size_t offset, size_t bytes);
// Both wait until the bytes have moved.
void device_write(Device *device, Buffer *buffer, size_t offset, size_t bytes, const void *from);
void device_read(Device *device, const Buffer *buffer, size_t offset, size_t bytes, void *to);
// Waits for its bytes, but not for the queue, in which nothing may be using the buffer.
void device_copy_aside(Device *device, Buffer *buffer, void *host, size_t bytes, bool inward);

// Equal stretches of a buffer and of the host's memory, in bytes.
typedef struct {
    size_t count;
    size_t length;
    size_t offset; // of the first in the buffer
    size_t pitch;
    size_t host_pitch;
} Lines;

void device_write_lines(Device *device, Buffer *buffer, Lines lines, const void *from);
void device_read_lines(Device *device, const Buffer *buffer, Lines lines, void *to);

// Returns at once. Each launch is waited for once, which gives its seconds on the device.
Launch *device_launch(Device *device, Kernel *kernel, KernelCall call);
double device_wait(Device *device, Launch *launch);
// The cheapest launch, which nobody waits for. It may not start until a flush or a read.
void device_enqueue(Device *device, Kernel *kernel, KernelCall call);
void device_flush(Device *device);
// For a kernel that tests its own range, and whose time nobody needs.
void device_run(Device *device, Kernel *kernel, size_t items, const KernelArgument *arguments, size_t argument_count);
