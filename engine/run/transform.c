#include "run/transform.h"

#include <math.h>
#include <sys/param.h>

// A Blackman-windowed sinc over this many samples passes the lowest third of their rate, and leaves aliases there
// 70 dB down.
enum { FILTER_SAMPLES = 18, LEAST_LENGTH = 16, FOUND = 4, MOST_PIECES = 256, WORTH_A_PIECE = 128 };
static const double PASSED_SHARE = 1.0 / 3;
// The mean square of a Hann window.
static const double WINDOW_POWER = 0.375;

struct Transform {
    Arena *arena;
    Device *device;
    Sampling sampling;
    Precision precision;
    size_t most_signals;
    size_t pieces; // work-items that share a signal
    Kernel *filter;
    Kernel *survey;
    Kernel *taper;
    Kernel *find_peaks;
    Kernel *gather_sizes;
    Buffer *weights;
    Buffer *traces;
    Buffer *found;
    Buffer *sizes;
    Fft *fft;
    Column read; // what came back last
    double *results;
};

static int64_t taps_of(Sampling sampling)
{
    return sampling.spacing > 1 ? FILTER_SAMPLES * sampling.spacing : 1;
}

Sampling choose_sampling(int64_t rows, double interval, int64_t most_samples, double band)
{
    Sampling sampling = {.rows = rows, .interval = interval, .spacing = divide_rounding_up(rows, most_samples)};
    sampling.samples = (rows - taps_of(sampling)) / sampling.spacing + 1;
    for (sampling.length = LEAST_LENGTH; sampling.length < sampling.samples;)
        sampling.length *= 2;
    sampling.resolution = 1 / ((double)sampling.length * (double)sampling.spacing * interval);
    double bins = (double)sampling.length * (sampling.spacing > 1 ? PASSED_SHARE : 0.5);
    sampling.bins = (int64_t)fmax(fmin(bins, band / sampling.resolution + 1e-6), 1) + 1;
    return sampling;
}

static void upload_weights(Transform *transform)
{
    size_t taps = (size_t)taps_of(transform->sampling);
    double *weights = NEW_ARRAY(transform->arena, double, taps);
    double total = 0;
    for (size_t tap = 0; tap < taps; tap++) {
        double place = ((double)tap + 0.5) / (double)taps - 0.5;
        double angle = M_PI * FILTER_SAMPLES * place;
        weights[tap] =
            (angle == 0 ? 1 : sin(angle) / angle) * (0.42 + 0.5 * cos(2 * M_PI * place) + 0.08 * cos(4 * M_PI * place));
        total += weights[tap];
    }
    Column converted = {.precision = transform->precision, .values = NEW_ARRAY(transform->arena, double, taps)};
    for (size_t tap = 0; tap < taps; tap++)
        set_column_value(&converted, 0, tap, weights[tap] / total);
    transform->weights = device_buffer(transform->device, taps * precision_bytes(transform->precision));
    device_write(transform->device, transform->weights, 0, taps * precision_bytes(transform->precision),
                 converted.values);
}

Transform *transform_new(Arena *arena, Device *device, Sampling sampling, size_t signals, Precision precision)
{
    Transform *transform = NEW(arena, Transform);
    size_t bytes = precision_bytes(precision);
    size_t trace_bytes = 2 * signals * (size_t)sampling.length * bytes;
    // Neighbouring work-items read neighbouring samples, which a CPU gains nothing by.
    size_t pieces =
        device_info_of(device)->is_gpu ? (size_t)MIN(MAX(sampling.length / WORTH_A_PIECE, 1), MOST_PIECES) : 1;
    *transform = (Transform){arena, device, sampling, precision, signals, pieces};
    device_build(device, spectrum_source(arena, precision));
    transform->filter = device_kernel(device, "filter");
    transform->survey = device_kernel(device, "survey");
    transform->taper = device_kernel(device, "taper");
    transform->find_peaks = device_kernel(device, "find_peaks");
    transform->gather_sizes = device_kernel(device, "gather_sizes");
    upload_weights(transform);
    transform->traces = device_buffer(device, trace_bytes);
    device_fill(device, transform->traces, 0, 0, trace_bytes);
    transform->found = device_buffer(device, FOUND * signals * pieces * bytes);
    transform->fft = fft_new(device, transform->traces, (size_t)sampling.length, signals, precision);
    return transform;
}

void transform_free(Transform *transform)
{
    if (transform)
        fft_free(transform->fft);
}

static void over_pieces(Transform *transform, Kernel *kernel, size_t signals, int64_t count, Buffer *results)
{
    KernelArgument arguments[] = {
        BUFFER_ARGUMENT(transform->traces),
        VALUE_ARGUMENT(uint64_t, transform->sampling.length),
        VALUE_ARGUMENT(uint32_t, count),
        VALUE_ARGUMENT(uint32_t, transform->pieces),
        VALUE_ARGUMENT(uint64_t, signals * transform->pieces),
        BUFFER_ARGUMENT(results),
    };
    device_run(transform->device, kernel, signals * transform->pieces, arguments, COUNT_OF(arguments));
}

bool transform_add(Transform *transform, Packed packed)
{
    Sampling sampling = transform->sampling;
    int64_t end_row = packed.first_row + packed.rows;
    int64_t first = divide_rounding_up(MAX(packed.first_row - taps_of(sampling) + 1, 0), sampling.spacing);
    int64_t end = MIN(divide_rounding_up(end_row, sampling.spacing), sampling.samples);
    size_t items = (size_t)MAX(end - first, 0) * packed.row_values;
    KernelArgument arguments[] = {
        BUFFER_ARGUMENT(packed.buffer),
        VALUE_ARGUMENT(int64_t, packed.first_row),
        VALUE_ARGUMENT(int64_t, packed.rows),
        VALUE_ARGUMENT(uint32_t, packed.row_values),
        BUFFER_ARGUMENT(transform->weights),
        VALUE_ARGUMENT(int64_t, taps_of(sampling)),
        VALUE_ARGUMENT(int64_t, sampling.spacing),
        VALUE_ARGUMENT(int64_t, first),
        VALUE_ARGUMENT(uint64_t, items),
        BUFFER_ARGUMENT(transform->traces),
        VALUE_ARGUMENT(uint64_t, sampling.length),
    };
    device_run(transform->device, transform->filter, items, arguments, COUNT_OF(arguments));
    if (end_row < sampling.rows)
        return false;
    over_pieces(transform, transform->survey, packed.row_values, sampling.samples, transform->found);
    over_pieces(transform, transform->taper, packed.row_values, sampling.samples, transform->found);
    fft_run(transform->fft);
    return true;
}

static void read_back(Transform *transform, Buffer *buffer, size_t signals, size_t each, size_t results)
{
    if (!transform->results) {
        transform->results = NEW_ARRAY(transform->arena, double, transform->most_signals *results);
        transform->read = (Column){.precision = transform->precision,
                                   .row_stride = each,
                                   .values = NEW_ARRAY(transform->arena, double, transform->most_signals *each)};
    }
    device_read(transform->device, buffer, 0, signals * each * precision_bytes(transform->precision),
                (void *)transform->read.values);
}

const double *transform_peaks(Transform *transform, size_t signals)
{
    over_pieces(transform, transform->find_peaks, signals, transform->sampling.bins, transform->found);
    read_back(transform, transform->found, signals, FOUND * transform->pieces, 1);
    const Column *found = &transform->read;
    for (int64_t signal = 0; signal < (int64_t)signals; signal++) {
        size_t best = 0;
        for (size_t at = 0; at < found->row_stride; at += FOUND)
            best = column_value(found, signal, at) > column_value(found, signal, best) ? at : best;
        transform->results[signal] = transform->sampling.resolution *
                                     (column_value(found, signal, best + 1) + column_value(found, signal, best + 2));
    }
    return transform->results;
}

const double *transform_densities(Transform *transform, size_t signals)
{
    Sampling sampling = transform->sampling;
    size_t bins = (size_t)sampling.bins;
    if (!transform->sizes)
        transform->sizes =
            device_buffer(transform->device, transform->most_signals * bins * precision_bytes(transform->precision));
    over_pieces(transform, transform->gather_sizes, signals, sampling.bins, transform->sizes);
    read_back(transform, transform->sizes, signals, bins, bins);
    double scale = (double)sampling.spacing * sampling.interval / (WINDOW_POWER * (double)sampling.samples);
    for (size_t at = 0; at < signals * bins; at++) {
        double size = column_value(&transform->read, 0, at);
        bool has_mirror = at % bins != 0 && 2 * (at % bins) != (size_t)sampling.length;
        transform->results[at] = (has_mirror ? 2 : 1) * scale * size * size;
    }
    return transform->results;
}
