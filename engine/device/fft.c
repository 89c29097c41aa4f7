#include "device/fft.h"

#include "device/opencl.h"

#define VKFFT_BACKEND 3
#include <vkFFT.h>

struct Fft {
    Device *device;
    cl_mem buffer;
    uint64_t bytes;
    VkFFTApplication application;
    bool is_planned;
};

static bool check(Fft *fft, VkFFTResult result)
{
    Device *device = fft->device;
    if (result != VKFFT_SUCCESS && !device->failed)
        report_failure(device->diagnostics, NOWHERE,
                       "%s could not take a spectrum (VkFFT error %d); set another 'device'", device->info->name,
                       result);
    device->failed |= result != VKFFT_SUCCESS;
    return !device->failed;
}

Fft *fft_new(Device *device, Buffer *buffer, size_t length, size_t count, Precision precision)
{
    Fft *fft = NEW(device->arena, Fft);
    fft->device = device;
    fft->buffer = (cl_mem)buffer;
    fft->bytes = 2 * length * count * precision_bytes(precision);
    VkFFTConfiguration configuration = {.FFTdim = 1,
                                        .size = {length, 1, 1},
                                        .numberBatches = count,
                                        .device = &device->id,
                                        .context = &device->context,
                                        .buffer = &fft->buffer,
                                        .bufferSize = &fft->bytes,
                                        .doublePrecision = precision == PRECISION_DOUBLE,
                                        .useLUT = 1,
                                        .makeForwardPlanOnly = 1};
    fft->is_planned = !device->failed && check(fft, initializeVkFFT(&fft->application, configuration));
    return fft;
}

void fft_run(Fft *fft)
{
    if (!fft->device->failed)
        check(fft, VkFFTAppend(&fft->application, -1, &(VkFFTLaunchParams){.commandQueue = &fft->device->queue}));
}

void fft_free(Fft *fft)
{
    if (!fft || !fft->is_planned)
        return;
    clFinish(fft->device->queue);
    deleteVkFFT(&fft->application);
}
