// A network's raster, with the rate of each population under it.
#include "output/plot.h"

#include <math.h>
#include <sys/param.h>

enum { MAX_SPIKES = 1 << 15, MAX_BINS = 500 };

typedef struct {
    double time;
    double height;
} Spike;

typedef struct {
    int64_t first; // its lowest cell's height
    LIST(Spike) spikes;
    double *counts; // by bin
} Layer;

typedef struct {
    Plot plot;
    Bands bands;
    Layer *layers;
    int64_t cells;
    double dt;
    int64_t steps;
    int64_t bin_steps;
    int64_t bins;
    int64_t stride; // between the cells that are shown
    size_t kept;
    Column time;
} NetworkPlot;

// Whole cells are left out, so that each one shown has its rhythm.
static void thin(NetworkPlot *plot)
{
    plot->stride *= 2;
    plot->kept = 0;
    for (Layer *layer = plot->layers; layer < plot->layers + plot->bands.count; layer++) {
        size_t kept = 0;
        FOR_EACH(spike, layer->spikes)
            if (((int64_t)spike->height - layer->first) % plot->stride == 0)
                layer->spikes.items[kept++] = *spike;
        plot->kept += layer->spikes.count = kept;
    }
}

static void add(Plot *base, const Batch *batch)
{
    NetworkPlot *plot = (NetworkPlot *)base;
    const Column *populations = find_column(batch, "population");
    const Column *elements = find_column(batch, "element");
    const Column *events = find_column(batch, "event");
    size_t spike = 0;
    while (events->labels[spike] && !same_text(events->labels[spike], "spike"))
        spike++;
    plot->time = batch->columns.items[0];
    for (int64_t row = 0; row < batch->rows; row++) {
        size_t band = (size_t)column_value(populations, row, 0);
        int64_t element = (int64_t)column_value(elements, row, 0);
        if (element >= plot->bands.items[band].count ||
            (events->labels[spike] && column_value(events, row, 0) != (double)spike))
            continue;
        Layer *layer = &plot->layers[band];
        double time = column_value(&plot->time, row, 0);
        layer->counts[MAX(llround(time / plot->dt) - 1, 0) / plot->bin_steps]++;
        while (plot->kept >= MAX_SPIKES && plot->stride < plot->cells)
            thin(plot);
        if (element % plot->stride == 0) {
            PUSH(base->arena, layer->spikes, (Spike){time, (double)(layer->first + element)});
            plot->kept++;
        }
    }
}

typedef LIST(Spike) Points;

// Draws the points from `first` on. An empty one ends them, which keeps a silent population drawable.
static void write_band(Text *script, const NetworkPlot *plot, size_t band, Points *points, size_t first,
                       const char *style)
{
    PUSH(script->arena, *points, (Spike){NAN, NAN});
    write_curve(script, &plot->plot, (Curve){first, points->count - first, style, plot->bands.items[band].name}, band,
                plot->bands.count);
}

static void write_raster(Text *script, const NetworkPlot *plot, Points *points)
{
    const char *style = plot->cells < FEW_TO_TICK
                            ? AS_TICKS " linewidth 1.2"
                            : as_dots(script->arena, fmax(0.25, fmin(1, 50 / sqrt((double)plot->kept + 1))));
    text_add(script,
             "set tmargin at screen 0.92\nset bmargin at screen 0.38\nset format x ''\nset ylabel 'cell'\nunset key\n");
    write_range(script, 'y', (Extent){-0.5, (double)plot->cells - 0.5}, fmin(8, 1.11 * (double)plot->cells), false);
    for (size_t band = 0; band < plot->bands.count; band++) {
        size_t first = points->count;
        FOR_EACH(spike, plot->layers[band].spikes)
            PUSH(script->arena, *points, *spike);
        write_band(script, plot, band, points, first, style);
    }
}

static void write_rates(Text *script, const NetworkPlot *plot, Points *points)
{
    const char *unit = plot->time.unit;
    bool in_ms = unit && same_text(unit, "ms");
    Extent rates = {0, 0};
    Text curves = text_new(script->arena);
    for (size_t band = 0; band < plot->bands.count; band++) {
        size_t first = points->count;
        for (int64_t bin = 0; bin < plot->bins; bin++) {
            double width = (double)MIN(plot->bin_steps, plot->steps - bin * plot->bin_steps) * plot->dt;
            double rate =
                (in_ms ? 1000 : 1) * plot->layers[band].counts[bin] / width / (double)plot->bands.items[band].count;
            PUSH(script->arena, *points, (Spike){(double)(bin * plot->bin_steps) * plot->dt + width / 2, rate});
            extend(&rates, rate);
        }
        write_band(&curves, plot, band, points, first, "1:2 with lines");
    }
    text_add(script, "unset title\nset tmargin at screen 0.35\nset bmargin at screen 0.11\nset format x '%.10g'\n"
                     "set key on at screen 0.855, 0.92 left top Left reverse samplen 1.2 font ',17' maxcolumns 1\n");
    write_label(script, "x", plot->time.name, unit);
    write_label(script, "y", "rate", in_ms ? "Hz" : unit ? arena_printf(script->arena, "1/%s", unit) : NULL);
    write_range(script, 'y', rates, 4, false);
    text_add(script, curves.chars);
}

static Drawing draw(Plot *base)
{
    NetworkPlot *plot = (NetworkPlot *)base;
    if (!plot->time.name)
        return (Drawing){text_new(base->arena)};
    if (plot->stride > 1)
        base->title = arena_printf(base->arena, "%s (1 cell in %lld shown)", base->title, (long long)plot->stride);
    Drawing drawing = begin_drawing(base);
    Points points = {0};
    text_printf(&drawing.script,
                "set multiplot\nset lmargin at screen 0.11\nset rmargin at screen 0.85\nset xrange [0:%.16e]\n",
                (double)plot->steps * plot->dt);
    write_raster(&drawing.script, plot, &points);
    write_rates(&drawing.script, plot, &points);
    text_add(&drawing.script, "unset multiplot\n");
    drawing.points = points.items;
    drawing.bytes = points.count * sizeof *points.items;
    return drawing;
}

Plot *network_plot_new(Plot plot, Bands bands, double dt, int64_t steps)
{
    NetworkPlot *made = NEW(plot.arena, NetworkPlot);
    plot.add = add;
    plot.draw = draw;
    *made = (NetworkPlot){plot,       bands,          NEW_ARRAY(plot.arena, Layer, bands.count),
                          .dt = dt,   .steps = steps, .bin_steps = divide_rounding_up(steps, MAX_BINS),
                          .stride = 1};
    made->bins = divide_rounding_up(steps, made->bin_steps);
    for (size_t band = 0; band < bands.count; band++) {
        made->layers[band] = (Layer){made->cells, .counts = NEW_ARRAY(plot.arena, double, (size_t)made->bins)};
        made->cells += bands.items[band].count;
    }
    return &made->plot;
}
