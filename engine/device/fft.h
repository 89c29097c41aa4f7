// Fourier transforms on a device, through VkFFT.
#pragma once

#include "device/device.h"

typedef struct Fft Fft;

// Transforms `count` sequences of `length` complex numbers in place. `length` is a power of two.
Fft *fft_new(Device *device, Buffer *buffer, size_t length, size_t count, Precision precision);
void fft_run(Fft *fft);
// Before its device closes. NULL is allowed.
void fft_free(Fft *fft);
