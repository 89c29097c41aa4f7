#include "output/plot.h"

#include "output/gnuplot.h"

#include <math.h>
#include <sys/param.h>

const Column *find_column(const Batch *batch, const char *name)
{
    FOR_EACH(column, batch->columns)
        if (same_text(column->name, name))
            return column;
    return batch->columns.items;
}

void extend(Extent *extent, double value)
{
    if (isfinite(value))
        *extent = (Extent){fmin(extent->low, value), fmax(extent->high, value)};
}

size_t curve_position(size_t width, size_t curve)
{
    return width <= MAX_CURVES ? MIN(curve, width - 1) : curve * (width - 1) / (MAX_CURVES - 1);
}

static int64_t axis_position(const PlotAxis *axis, int64_t element)
{
    return element / axis->repeats % axis->count;
}

double axis_value(const PlotAxis *axis, int64_t element)
{
    return axis->value(axis->context, axis_position(axis, element));
}

int64_t axis_bin(const PlotAxis *axis, int64_t bins, int64_t element)
{
    int64_t position = axis_position(axis, element);
    return bins == axis->count ? position : (int64_t)((double)position / (double)axis->count * (double)bins);
}

Drawing begin_drawing(const Plot *plot)
{
    Drawing drawing = {.script = text_new(plot->arena)};
    gnuplot_begin(&drawing.script, plot->name, PLOT_HEIGHT);
    text_printf(&drawing.script, "set title %s font ',24'\nunset key\n", gnuplot_string(plot->arena, plot->title));
    return drawing;
}

void write_range(Text *script, char axis, Extent extent, double tics, bool logarithmic)
{
    double low = extent.low <= extent.high ? extent.low : 0;
    double high = extent.low <= extent.high ? extent.high : 0;
    if (logarithmic && low > 0) {
        double margin = fmax(pow(high / low, 0.02), 1.01);
        text_printf(
            script,
            "set logscale %c\nset %crange [%.16e:%.16e]\nset %ctics autofreq\nunset m%ctics\nset format %c '%%g'\n",
            axis, axis, low / margin, fmin(high * margin, 1e300), axis, axis, axis);
        if (high > 1e4 * low)
            text_printf(script, "set %ctics 1e%d\n", axis, (int)ceil(log10(high / low) / (1.5 * tics)));
        return;
    }
    double margin = (axis == 'x' ? 0.02 : 0.05) * (high / 2 - low / 2) * 2;
    if (margin <= 1e-13 * fabs(high))
        margin = high != 0 ? 0.1 * fabs(high) : 1;
    low = fmax(low - margin, -1e300);
    high = fmin(high + margin, 1e300);
    double step = round_step((high - low) / tics);
    int digits = (int)fmax(6, ceil(log10(fmax(fabs(low), fabs(high)) / step)) + 1);
    text_printf(script, "unset logscale %c\nset %crange [%.16e:%.16e]\nset %ctics %.1e\nset format %c '%%.%dg'\n", axis,
                axis, low, high, axis, step, axis, digits);
}

void write_label(Text *script, const char *axis, const char *name, const char *unit)
{
    text_printf(script, "set %slabel %s\n", axis, gnuplot_label(script->arena, name, unit));
}

void write_curve(Text *script, const Plot *plot, Curve curve, size_t place, size_t curves)
{
    text_printf(script, "%s '%s.bin' binary skip=%zu record=%zu format='%%2double' using %s title %s%s\n",
                place ? "    " : "plot", plot->name, curve.first * 2 * sizeof(double), curve.count, curve.style,
                gnuplot_string(plot->arena, curve.title), place + 1 < curves ? ", \\" : "");
}

const char *as_dots(Arena *arena, double size)
{
    return arena_printf(arena, "1:2 with points pointtype 7 pointsize %.2f linewidth 0.1", size);
}

Extent with_some_spread(Extent extent)
{
    if (extent.low == extent.high)
        return (Extent){extent.low - fabs(extent.low) - 1, extent.low + fabs(extent.low) + 1};
    return extent.low < extent.high ? extent : (Extent){0, 1};
}

// Viridis, by van der Walt and Smith, whose lightness rises evenly.
void write_palette(Text *script, Extent extent)
{
    text_printf(script,
                "unset grid\nset cblabel offset 1.5\nset cbrange [%.9e:%.9e]\n"
                "set palette defined (0 '#440154', 1 '#3B528B', 2 '#21918C', 3 '#5EC962', 4 '#FDE725')\n",
                extent.low, extent.high);
}
