// What goes before and after the FFT. `traces` holds `length` complex numbers for each signal.

typedef JOIN(SCALAR, 2) pair;

// Adds a packed batch of rows to the filtered samples that it reaches. Sample j is of `taps` rows from j*spacing on.
kernel void filter(global const ulong *packed, long first_row, long rows, uint signals, global const scalar *weights,
                   long taps, long spacing, long first_sample, ulong items, global pair *traces, ulong length)
{
    const size_t at = get_global_id(0);
    if (at >= items)
        return;
    const size_t signal = at % signals;
    const long sample = first_sample + at / signals, start = sample * spacing;
    global const scalar *values = (global const scalar *)(packed + 1) + signal;
    global pair *sum = traces + signal * length + sample;
    scalar total = start < first_row ? sum->x : 0;
    for (long row = max(start, first_row); row < min(start + taps, first_row + rows); row++)
        total = fma(weights[row - start], values[(row - first_row) * signals], total);
    *sum = (pair)(total, 0);
}

INLINE scalar hann(uint sample, uint samples)
{
    const scalar root = fast_sin((sample + LITERAL(0.5)) * (PI_HIGH / samples));
    return root * root;
}

// Each of a signal's `pieces` gives its sum under the window, its least value and its greatest,
// all counted from the first sample, and then that sample.
kernel void survey(global const pair *traces, ulong length, uint samples, uint pieces, ulong items,
                   global scalar *found)
{
    const size_t at = get_global_id(0);
    if (at >= items)
        return;
    global const pair *trace = traces + at / pieces * length;
    scalar sum = 0, least = INFINITY, greatest = -INFINITY;
    for (size_t sample = at % pieces; sample < samples; sample += pieces) {
        const scalar value = trace[sample].x - trace[0].x;
        sum = fma(hann(sample, samples), value, sum);
        least = fmin(least, value);
        greatest = fmax(greatest, value);
    }
    vstore4((JOIN(SCALAR, 4))(sum, least, greatest, trace[0].x), at, found);
}

// Takes the mean off, tapers the ends and pads with zeros. What moves only by rounding counts as constant.
kernel void taper(global pair *traces, ulong length, uint samples, uint pieces, ulong items, global const scalar *found)
{
    const size_t at = get_global_id(0);
    if (at >= items)
        return;
    global const scalar *own = found + 4 * (at / pieces * pieces);
    scalar sum = 0, least = 0, greatest = 0;
    for (uint piece = 0; piece < pieces; piece++) {
        sum += own[4 * piece];
        least = fmin(least, own[4 * piece + 1]);
        greatest = fmax(greatest, own[4 * piece + 2]);
    }
    const scalar mean = 2 * sum / samples;
    const scalar size = greatest - least <= 8 * EPSILON * fabs(own[3]) ? 0 : 1;
    global pair *trace = traces + at / pieces * length;
    for (size_t sample = at % pieces; sample < length; sample += pieces)
        trace[sample] =
            (pair)(sample < samples ? size * hann(sample, samples) * ((trace[sample].x - own[3]) - mean) : 0, 0);
}

// Each piece gives the place and height of its highest peak, from a parabola through the logarithms round it.
kernel void find_peaks(global const pair *traces, ulong length, uint bins, uint pieces, ulong items,
                       global scalar *found)
{
    const size_t at = get_global_id(0);
    if (at >= items)
        return;
    global const pair *trace = traces + at / pieces * length;
    scalar best = 0, best_bin = 0, best_offset = NAN;
    for (size_t bin = 1 + at % pieces; bin < bins; bin += pieces) {
        // No top lies a quarter higher than its nearest bin.
        if (!(LITERAL(1.25) * (fabs(trace[bin].x) + fabs(trace[bin].y)) > best))
            continue;
        const scalar here = hypot(trace[bin].x, trace[bin].y);
        const scalar below = log(hypot(trace[bin - 1].x, trace[bin - 1].y) / here);
        const scalar above = log(hypot(trace[bin + 1].x, trace[bin + 1].y) / here);
        const bool is_top = bin > 1 && below <= 0 && above <= 0 && below + above < 0 && isfinite(below + above);
        const scalar offset = is_top ? (below - above) / (2 * (below + above)) : 0;
        const scalar height = here * fmin(exp(is_top ? offset * (above - below) / 4 : 0), LITERAL(1.25));
        if (height > best) {
            best = height;
            best_bin = bin;
            best_offset = offset;
        }
    }
    vstore4((JOIN(SCALAR, 4))(best, best_bin, best_offset, 0), at, found);
}

// The sizes of the first `bins`, signal by signal.
kernel void gather_sizes(global const pair *traces, ulong length, uint bins, uint pieces, ulong items,
                         global scalar *sizes)
{
    const size_t at = get_global_id(0), signal = at / pieces;
    for (size_t bin = at % pieces; at < items && bin < bins; bin += pieces)
        sizes[signal * bins + bin] = hypot(traces[signal * length + bin].x, traces[signal * length + bin].y);
}
