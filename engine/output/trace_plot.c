#include "output/trace_plot.h"

#include "output/gnuplot.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_PANELS = 6, MAX_CURVES = 8, MAX_BUCKETS = 3000 };

typedef struct {
    double time;
    double value;
} Sample;

// The lowest and highest sample of a stretch of rows, in time order: thinned so, a trace keeps its spikes.
typedef struct {
    Sample first;
    Sample second;
} Bucket;

struct TracePlot {
    Arena *arena;
    int64_t rows;
    int64_t buckets;
    size_t panels;
    size_t curves;
    Column time;
    double start;
    double end;
    Column variables[MAX_PANELS];
    size_t variable_count;
    Bucket *points; // by panel, curve and bucket
};

TracePlot *trace_plot_new(Arena *arena, int64_t rows)
{
    TracePlot *plot = NEW(arena, TracePlot);
    *plot = (TracePlot){.arena = arena, .rows = rows, .buckets = MIN((rows + 1) / 2, MAX_BUCKETS)};
    return plot;
}

static size_t position_of(const TracePlot *plot, size_t curve)
{
    return plot->curves > 1 ? curve * (plot->variables[0].width - 1) / (plot->curves - 1) : 0;
}

static Bucket *curve_points(const TracePlot *plot, size_t panel, size_t curve)
{
    return plot->points + (panel * plot->curves + curve) * (size_t)plot->buckets;
}

static void add_sample(Bucket *bucket, Sample sample, bool opens)
{
    if (opens || isnan(bucket->first.value)) {
        *bucket = (Bucket){sample, sample};
        return;
    }
    bool rising = bucket->first.value <= bucket->second.value;
    Sample low = rising ? bucket->first : bucket->second;
    Sample high = rising ? bucket->second : bucket->first;
    if (sample.value >= high.value)
        *bucket = (Bucket){low, sample};
    else if (sample.value < low.value)
        *bucket = (Bucket){high, sample};
}

void trace_plot_add(TracePlot *plot, const Batch *batch)
{
    const Column *columns = batch->columns.items;
    if (!plot->points) {
        plot->time = columns[0];
        plot->start = column_value(&columns[0], 0, 0);
        plot->variable_count = batch->columns.count - 1;
        plot->panels = MIN(plot->variable_count, MAX_PANELS);
        plot->curves = MIN(columns[1].width, MAX_CURVES);
        memcpy(plot->variables, columns + 1, plot->panels * sizeof *columns);
        plot->points = NEW_ARRAY(plot->arena, Bucket, plot->panels * plot->curves * (size_t)plot->buckets);
    }
    for (int64_t row = 0; row < batch->rows; row++) {
        int64_t scaled_row = (batch->first_row + row) * plot->buckets;
        plot->end = column_value(&columns[0], row, 0);
        for (size_t panel = 0; panel < plot->panels; panel++) {
            for (size_t curve = 0; curve < plot->curves; curve++) {
                double value = column_value(&columns[1 + panel], row, position_of(plot, curve));
                add_sample(&curve_points(plot, panel, curve)[scaled_row / plot->rows],
                           (Sample){plot->end, isfinite(value) ? value : NAN}, scaled_row % plot->rows < plot->buckets);
            }
        }
    }
}

// gnuplot refuses to scale an axis that has no spread, or no values.
static void write_range(Text *script, const TracePlot *plot, size_t panel)
{
    double low = INFINITY;
    double high = -INFINITY;
    const Bucket *points = curve_points(plot, panel, 0);
    for (size_t i = 0; i < plot->curves * (size_t)plot->buckets; i++) {
        low = fmin(low, fmin(points[i].first.value, points[i].second.value));
        high = fmax(high, fmax(points[i].first.value, points[i].second.value));
    }
    if (low > high)
        low = high = 0;
    double margin = 0.05 * high - 0.05 * low;
    if (margin <= 1e-13 * fabs(high))
        margin = high != 0 ? 0.1 * fabs(high) : 1;
    low = fmax(low - margin, -1e300);
    high = fmin(high + margin, 1e300);
    double rough_step = (high - low) / (plot->panels > 2 ? 2.5 : 4);
    double decade = pow(10, floor(log10(rough_step)));
    double step = decade * (rough_step >= 5 * decade ? 5 : rough_step >= 2 * decade ? 2 : 1);
    int digits = (int)fmax(6, ceil(log10(fmax(fabs(low), fabs(high)) / step)) + 1);
    text_printf(script, "set yrange [%.16e:%.16e]\nset ytics %.1e\nset format y '%%.%dg'\n", low, high, step, digits);
}

static void write_panel(Text *script, const TracePlot *plot, size_t panel, const char *const *labels)
{
    Arena *arena = plot->arena;
    const Column *variable = &plot->variables[panel];
    text_printf(script, "\nset ylabel %s\n", gnuplot_label(arena, variable->name, variable->unit));
    write_range(script, plot, panel);
    if (panel + 1 == plot->panels)
        text_printf(script, "set format x '%%.10g'\nset xlabel %s\n",
                    gnuplot_label(arena, plot->time.name, plot->time.unit));
    for (size_t curve = 0; curve < plot->curves; curve++)
        text_printf(script,
                    "%s 'traces.bin' binary skip=%zu record=%lld format='%%2double' using 1:2 with %s title %s%s\n",
                    curve ? "    " : "plot", (size_t)(curve_points(plot, panel, curve) - plot->points) * sizeof(Bucket),
                    2 * (long long)plot->buckets, plot->rows > 1 ? "lines" : "points pointtype 7", labels[curve],
                    curve + 1 < plot->curves ? ", \\" : "");
    text_add(script, panel == 0 ? "unset key\n" : "");
}

bool trace_plot_write(TracePlot *plot, ResultFolder *folder, const char *title, ElementLabeller *label,
                      const void *context)
{
    Arena *arena = plot->arena;
    const char *labels[MAX_CURVES] = {0};
    size_t longest = 0;
    for (size_t curve = 0; curve < plot->curves; curve++) {
        const char *text = label(arena, context, plot->variables[0].elements[position_of(plot, curve)]);
        longest = MAX(longest, strlen(text));
        labels[curve] = gnuplot_string(arena, text);
    }
    if (plot->variable_count > plot->panels)
        title = arena_printf(arena, "%s (%zu of %zu variables)", title, plot->panels, plot->variable_count);

    int height = MAX(900, 200 + 250 * (int)plot->panels);
    double top = 1 - 80.0 / height;
    double right = longest ? fmax(0.55, 0.92 - 0.0095 * (double)longest) : 0.96;
    Text script = text_new(arena);
    gnuplot_begin(&script, "traces", height);
    text_printf(
        &script,
        "\n# traces.bin holds pairs of doubles, time and value, one curve after another. A long trace is thinned\n"
        "# to the extremes of %d stretches; traces.csv has every sample.\n",
        MAX_BUCKETS);
    text_printf(&script, "set multiplot layout %zu,1 title %s font ',24' margins 0.12,%.3f,%.3f,%.3f spacing 0,%.3f\n",
                plot->panels, gnuplot_string(arena, title), right, 115.0 / height, top, 36.0 / height);
    text_printf(&script, "set key at screen %.3f,%.3f left top Left reverse samplen 1.2 font ',17' maxcolumns 1\n",
                right + 0.01, top);
    text_printf(&script, "set xrange [%#.15g:%#.15g]\nset format x ''\n", plot->rows > 1 ? plot->start : 0,
                plot->rows > 1 ? plot->end : 2 * plot->end);
    for (size_t panel = 0; panel < plot->panels; panel++)
        write_panel(&script, plot, panel, labels);
    text_add(&script, "unset multiplot\n");
    return folder_write(folder, "traces.bin", (const char *)plot->points,
                        plot->panels * plot->curves * (size_t)plot->buckets * sizeof(Bucket)) &&
           folder_write(folder, "traces.gp", script.chars, script.length);
}
