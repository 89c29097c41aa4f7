// A measure against two swept names, as a heat map.
#include "output/plot.h"

#include <math.h>
#include <sys/param.h>

enum { MAX_SIDE = 1000 };

typedef struct {
    Plot plot;
    const char *measure;
    const char *unit;
    PlotAxis axes[2];
    int64_t sides[2];
    float *means;
    uint32_t *counts;
    bool repeats; // several elements have each position
} MapPlot;

static void add(Plot *base, const Batch *batch)
{
    MapPlot *plot = (MapPlot *)base;
    const Column *column = find_column(batch, plot->measure);
    plot->unit = column->unit;
    plot->repeats = batch->all_rows > plot->axes[0].count * plot->axes[1].count;
    for (int64_t row = 0; row < batch->rows; row++) {
        float value = (float)column_value(column, row, 0);
        int64_t at = axis_bin(&plot->axes[1], plot->sides[1], batch->first_row + row) * plot->sides[0] +
                     axis_bin(&plot->axes[0], plot->sides[0], batch->first_row + row);
        if (isfinite(value))
            plot->means[at] += (value - plot->means[at]) / (float)++plot->counts[at];
    }
}

static void write_tic(Text *script, double value, double pixel)
{
    text_printf(script, "%s'%.6g' %.3f", script->chars[script->length - 1] == '(' ? "" : ", ", value, pixel);
}

// The image is in pixels, so its tics are placed by hand: at round values in a range, and at a list's own.
static void write_map_axis(Text *script, char letter, const PlotAxis *axis, int64_t side)
{
    double ends[] = {axis->value(axis->context, 0), axis->value(axis->context, axis->count - 1)};
    double scale = (double)side / (double)axis->count;
    double low = fmin(fabs(ends[0]), fabs(ends[1]));
    double decades = axis->logarithmic ? fabs(log10(ends[1] / ends[0])) : 0;
    text_printf(script, "set %crange [-0.5:%.1f]\nset %ctics (", letter, (double)side - 0.5, letter);
    if (!axis->is_range || axis->count <= 8 || ends[0] == ends[1]) {
        for (int64_t at = 0; at < axis->count; at += divide_rounding_up(axis->count, 10))
            write_tic(script, axis->value(axis->context, at), ((double)at + 0.5) * scale - 0.5);
    } else {
        double step = round_step(fabs(ends[1] - ends[0]) / 8);
        for (int i = 0; i < 30; i++) {
            double value = (ceil(fmin(ends[0], ends[1]) / step - 1e-9) + i) * step;
            if (decades > 2.5)
                value = copysign(pow(10, floor(log10(low)) + i * ceil(decades / 8)), ends[0]);
            else if (decades > 0.7)
                value = copysign(round_step(pow(10, floor(log10(low)) + i / 3.0) * 0.9), ends[0]);
            double share =
                decades > 0 ? log(value / ends[0]) / log(ends[1] / ends[0]) : (value - ends[0]) / (ends[1] - ends[0]);
            if (share > -1e-9 && share < 1 + 1e-9)
                write_tic(script, value, (share * (double)(axis->count - 1) + 0.5) * scale - 0.5);
        }
    }
    text_add(script, ")\n");
    write_label(script, (char[]){letter, '\0'}, axis->name, axis->unit);
}

// A few far values would leave all the others one colour. They get the colours of the ends instead.
static Extent without_outliers(const MapPlot *plot, size_t pixels, Extent extent)
{
    enum { LEVELS = 1000, ONE_IN = 100 };
    size_t counts[LEVELS + 1] = {0};
    double level = (extent.high - extent.low) / LEVELS;
    size_t all = 0;
    for (size_t at = 0; at < pixels; at++) {
        if (plot->counts[at]) {
            counts[(size_t)((plot->means[at] - extent.low) / level)]++;
            all++;
        }
    }
    size_t low = 0;
    size_t high = LEVELS;
    for (size_t passed = counts[low]; passed <= all / ONE_IN && low < LEVELS;)
        passed += counts[++low];
    for (size_t passed = counts[high]; passed <= all / ONE_IN && high > low;)
        passed += counts[--high];
    if (high == low || 2 * (high - low) > LEVELS)
        return extent;
    return (Extent){extent.low + level * (double)low, fmin(extent.low + level * (double)(high + 1), extent.high)};
}

static Drawing draw(Plot *base)
{
    MapPlot *plot = (MapPlot *)base;
    size_t pixels = (size_t)(plot->sides[0] * plot->sides[1]);
    Extent extent = NO_EXTENT;
    for (size_t at = 0; at < pixels; at++) {
        plot->means[at] = plot->counts[at] ? plot->means[at] : NAN;
        extend(&extent, plot->means[at]);
    }
    extent = with_some_spread(extent);
    if (plot->repeats)
        base->title = arena_printf(base->arena, "%s (mean over all else)", base->title);
    Extent whole = extent;
    extent = without_outliers(plot, pixels, whole);
    if (extent.high - extent.low < whole.high - whole.low)
        base->title =
            arena_printf(base->arena, "%s (values reach from %.3g to %.3g)", base->title, whole.low, whole.high);
    Drawing drawing = begin_drawing(base);
    for (int side = 0; side < 2; side++)
        write_map_axis(&drawing.script, side ? 'y' : 'x', &plot->axes[side], plot->sides[side]);
    write_label(&drawing.script, "cb", plot->measure, plot->unit);
    write_palette(&drawing.script, extent);
    text_printf(&drawing.script,
                "set rmargin at screen 0.82\nplot '%s.bin' binary array=(%lld,%lld) format='%%float' with image\n",
                base->name, (long long)plot->sides[0], (long long)plot->sides[1]);
    drawing.points = plot->means;
    drawing.bytes = pixels * sizeof *plot->means;
    return drawing;
}

Plot *map_plot_new(Plot plot, const char *measure, PlotAxis x, PlotAxis y)
{
    MapPlot *made = NEW(plot.arena, MapPlot);
    plot.add = add;
    plot.draw = draw;
    *made = (MapPlot){plot, measure, .axes = {x, y}, .sides = {MIN(x.count, MAX_SIDE), MIN(y.count, MAX_SIDE)}};
    size_t pixels = (size_t)(made->sides[0] * made->sides[1]);
    made->means = NEW_ARRAY(plot.arena, float, pixels);
    made->counts = NEW_ARRAY(plot.arena, uint32_t, pixels);
    return &made->plot;
}
