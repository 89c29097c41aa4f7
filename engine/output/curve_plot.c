// A measure against one swept name.
#include "output/plot.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_POINTS = 2000, MAX_MARKED_POINTS = 60 };

// What has fallen on one point of a curve.
typedef struct {
    double x;
    double mean;
    double low;
    double high;
    double count;
    double squares;
} Bin;

typedef struct {
    Plot plot;
    const char *measure;
    const char *unit;
    PlotAxis axis;
    int64_t bin_count;
    Bin *bins;
    bool repeats; // several elements have each position
} CurvePlot;

static void add(Plot *base, const Batch *batch)
{
    CurvePlot *plot = (CurvePlot *)base;
    const Column *column = find_column(batch, plot->measure);
    plot->unit = column->unit;
    plot->repeats = batch->all_rows > plot->axis.count;
    for (int64_t row = 0; row < batch->rows; row++) {
        double value = column_value(column, row, 0);
        Bin *bin = &plot->bins[axis_bin(&plot->axis, plot->bin_count, batch->first_row + row)];
        if (!isfinite(value))
            continue;
        // Welford's running variance.
        double distance = value - bin->mean;
        bin->mean += distance / ++bin->count;
        bin->squares += distance * (value - bin->mean);
        bin->low = bin->count == 1 ? value : fmin(bin->low, value);
        bin->high = bin->count == 1 ? value : fmax(bin->high, value);
    }
}

static int by_x(const void *left, const void *right)
{
    return (((const Bin *)left)->x > ((const Bin *)right)->x) - (((const Bin *)left)->x < ((const Bin *)right)->x);
}

// The band is a standard deviation over repeats, and otherwise all that thinning would hide.
static Drawing draw(Plot *base)
{
    CurvePlot *plot = (CurvePlot *)base;
    const PlotAxis *axis = &plot->axis;
    Extent x = NO_EXTENT;
    Extent y = NO_EXTENT;
    for (int64_t i = 0; i < plot->bin_count; i++) {
        Bin *bin = &plot->bins[i];
        bin->x =
            axis->value(axis->context, (int64_t)(((double)i + 0.5) * (double)axis->count / (double)plot->bin_count));
        if (plot->repeats || bin->count == 0) {
            bin->low = bin->mean - sqrt(bin->squares / bin->count);
            bin->high = 2 * bin->mean - bin->low;
        }
        bin->mean = bin->count > 0 ? bin->mean : NAN;
        extend(&x, bin->x);
        extend(&y, bin->low);
        extend(&y, bin->high);
    }
    qsort(plot->bins, (size_t)plot->bin_count, sizeof *plot->bins, by_x);
    if (plot->repeats)
        base->title = arena_printf(base->arena, "%s (mean and standard deviation)", base->title);
    Drawing drawing = begin_drawing(base);
    write_label(&drawing.script, "x", axis->name, axis->unit);
    write_label(&drawing.script, "y", plot->measure, plot->unit);
    write_range(&drawing.script, 'x', x, 10, axis->logarithmic);
    write_range(&drawing.script, 'y', y, 10, false);
    const char *source = arena_printf(base->arena, "'%s.bin' binary format='%%6double'", base->name);
    text_printf(&drawing.script,
                "# A row is x, the mean, the band's low and high edge, a count and a sum of squares.\n"
                "plot %s using 1:3:4 with filledcurves linecolor rgb '#B3D5E8', \\\n     %s using 1:2 with %s linetype "
                "1 linewidth 2\n",
                source, source,
                plot->bin_count <= MAX_MARKED_POINTS ? "linespoints pointtype 7 pointsize 1.5" : "lines");
    drawing.points = plot->bins;
    drawing.bytes = (size_t)plot->bin_count * sizeof *plot->bins;
    return drawing;
}

Plot *curve_plot_new(Plot plot, const char *measure, PlotAxis axis)
{
    CurvePlot *made = NEW(plot.arena, CurvePlot);
    plot.add = add;
    plot.draw = draw;
    *made = (CurvePlot){plot, measure, .axis = axis, .bin_count = MIN(axis.count, MAX_POINTS)};
    made->bins = NEW_ARRAY(plot.arena, Bin, (size_t)made->bin_count);
    return &made->plot;
}
