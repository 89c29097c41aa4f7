// The device's side of a spectrum: filters packed batches into traces, and transforms those.
#pragma once

#include "device/fft.h"
#include "run/sampler.h"

typedef struct {
    int64_t rows;    // that come in
    double interval; // between them
    int64_t spacing; // rows for each sample
    int64_t samples;
    int64_t length;    // of the transform
    int64_t bins;      // that are free of aliases
    double resolution; // from one to the next
} Sampling;

// With at most about `most_samples`, and no bin past `band`.
Sampling choose_sampling(int64_t rows, double interval, int64_t most_samples, double band);

typedef struct Transform Transform;

// Compiles its kernels. It takes up to `signals` at once.
Transform *transform_new(Arena *arena, Device *device, Sampling sampling, size_t signals, Precision precision);
// Before its device closes. NULL is allowed.
void transform_free(Transform *transform);
// True once it has had every row, and has transformed them.
bool transform_add(Transform *transform, Packed packed);
// One for each signal; NaN for a constant one.
const double *transform_peaks(Transform *transform, size_t signals);
// One-sided, by signal and bin. Their sum times the resolution is the variance.
const double *transform_densities(Transform *transform, size_t signals);
