// The spread of a measure over elements, or of weights over synapses.
#include "output/plot.h"

#include <math.h>
#include <sys/param.h>

enum { MAX_VALUES = 1 << 20, MAX_BARS = 80 };

typedef struct {
    Plot plot;
    const char *measure;
    const char *unit;
    LIST(double) values;
    int64_t stride; // between the rows that are kept
} HistogramPlot;

static void add(Plot *base, const Batch *batch)
{
    HistogramPlot *plot = (HistogramPlot *)base;
    const Column *column = find_column(batch, plot->measure);
    plot->unit = column->unit;
    plot->stride = MAX(1, divide_rounding_up(batch->all_rows, MAX_VALUES));
    for (int64_t row = 0; row < batch->rows; row++)
        if ((batch->first_row + row) % plot->stride == 0 && isfinite(column_value(column, row, 0)))
            PUSH(base->arena, plot->values, column_value(column, row, 0));
}

static Drawing draw(Plot *base)
{
    HistogramPlot *plot = (HistogramPlot *)base;
    Extent extent = NO_EXTENT;
    // Counts, and rates made of them, lie on a lattice. Bars of another width would make a comb of them.
    double lattice = INFINITY;
    FOR_EACH(value, plot->values) {
        extend(&extent, *value);
        lattice = *value == plot->values.items[0] ? lattice : fmin(lattice, fabs(*value - plot->values.items[0]));
    }
    if (!plot->values.count)
        return (Drawing){text_new(base->arena)};
    double least = (extent.high / 2 - extent.low / 2) * 2 / fmin(MAX_BARS, 3 * cbrt((double)plot->values.count));
    double width = isinf(lattice) ? fmax(0.1 * fabs(extent.low), 1) : lattice * ceil(least / lattice);
    double start = extent.low - (isinf(lattice) ? width : lattice) / 2;
    double *bars = NEW_ARRAY(base->arena, double, 2 * (size_t)(MAX_BARS + 2));
    size_t count = (size_t)fmin((extent.high - start) / width, MAX_BARS + 1) + 1;
    double tallest = 0;
    FOR_EACH(value, plot->values) {
        double *bar = &bars[2 * (size_t)fmin((*value - start) / width, (double)count - 1) + 1];
        *bar += (double)plot->stride;
        tallest = fmax(tallest, *bar);
    }
    for (size_t bar = 0; bar < count; bar++)
        bars[2 * bar] = start + ((double)bar + 0.5) * width;
    Drawing drawing = begin_drawing(base);
    write_label(&drawing.script, "x", plot->measure, plot->unit);
    write_range(&drawing.script, 'x', (Extent){start, start + (double)count * width}, 10, false);
    text_printf(&drawing.script,
                "set ylabel '%s'\nset yrange [0:%.6e]\nset style fill solid border linecolor rgb 'white'\n"
                "plot '%s.bin' binary format='%%2double' using 1:2:(%.16e) with boxes\n",
                base->table == TABLE_WEIGHTS ? "synapses" : "elements", 1.05 * tallest, base->name, width);
    drawing.points = bars;
    drawing.bytes = 2 * count * sizeof *bars;
    return drawing;
}

Plot *histogram_plot_new(Plot plot, const char *measure)
{
    HistogramPlot *made = NEW(plot.arena, HistogramPlot);
    plot.add = add;
    plot.draw = draw;
    *made = (HistogramPlot){plot, measure};
    return &made->plot;
}
