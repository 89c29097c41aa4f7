// Traces against time, or spectra against frequency, with a panel for each name.
#include "output/gnuplot.h"
#include "output/plot.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_PANELS = 6, MAX_BUCKETS = 3000 };
static const double SPECTRUM_DEPTH = 1e-10;

typedef struct {
    double time;
    double value;
} Sample;

// The lowest and highest sample of a stretch of rows, in time order: thinned so, a trace keeps its spikes.
typedef struct {
    Sample first;
    Sample second;
} Bucket;

typedef struct {
    Column column;
    size_t place; // in the batch
    size_t curves;
    const char *labels[MAX_CURVES];
    Bucket *points; // by curve
} Panel;

typedef struct {
    Plot plot;
    Labeller labeller;
    int64_t rows;
    int64_t buckets;
    Column time;
    Extent times;
    Panel panels[MAX_PANELS];
    size_t panel_count;
    size_t column_count;
    Bucket *points;
    size_t point_count;
} TracePlot;

static bool is_spectrum(const TracePlot *plot)
{
    return plot->plot.table == TABLE_SPECTRUM;
}

static void add_sample(Bucket *bucket, Sample sample)
{
    if (isnan(bucket->first.value)) {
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

// Reductions, which come last, are what a run that has them is about, so they get up to half the panels.
static void choose_panels(TracePlot *plot, const Batch *batch)
{
    size_t reductions = 0;
    FOR_EACH(column, batch->columns)
        reductions += column->of_copies;
    plot->column_count = batch->columns.count - 1;
    size_t variables = MIN(plot->column_count - reductions, MAX_PANELS - MIN(reductions, MAX_PANELS / 2));
    for (size_t place = 1; place < batch->columns.count && plot->panel_count < MAX_PANELS; place++) {
        const Column *column = &batch->columns.items[place];
        if (!column->of_copies && variables == 0)
            continue;
        variables -= !column->of_copies;
        Panel *panel = &plot->panels[plot->panel_count++];
        *panel = (Panel){*column, place, MIN(column->width, MAX_CURVES)};
        for (size_t curve = 0; curve < panel->curves; curve++)
            panel->labels[curve] =
                column->elements ? plot->labeller.label(plot->plot.arena, plot->labeller.context,
                                                        column->elements[curve_position(column->width, curve)], column)
                                 : "";
        plot->point_count += panel->curves * (size_t)plot->buckets;
    }
}

static void begin(TracePlot *plot, const Batch *batch)
{
    plot->rows = batch->all_rows;
    plot->buckets = MIN(is_spectrum(plot) ? plot->rows : (plot->rows + 1) / 2, MAX_BUCKETS);
    plot->time = batch->columns.items[0];
    choose_panels(plot, batch);
    Bucket *next = plot->points = NEW_ARRAY(plot->plot.arena, Bucket, plot->point_count);
    for (size_t i = 0; i < plot->point_count; i++)
        plot->points[i] = (Bucket){{NAN, NAN}, {NAN, NAN}};
    for (Panel *panel = plot->panels; panel < plot->panels + plot->panel_count; panel++) {
        panel->points = next;
        next += panel->curves * (size_t)plot->buckets;
    }
}

// A spectrum's stretches are even on its logarithmic axis, but never shorter than a row.
static int64_t bucket_of(const TracePlot *plot, int64_t row)
{
    double share =
        is_spectrum(plot) ? log((double)row + 1) / log((double)plot->rows + 1) : (double)row / (double)plot->rows;
    return MIN((int64_t)(share * (double)plot->buckets), is_spectrum(plot) ? row : plot->buckets - 1);
}

static void add(Plot *base, const Batch *batch)
{
    TracePlot *plot = (TracePlot *)base;
    if (!plot->points)
        begin(plot, batch);
    for (int64_t row = is_spectrum(plot) && batch->first_row == 0; row < batch->rows; row++) {
        double time = column_value(batch->columns.items, row, 0);
        int64_t bucket = bucket_of(plot, batch->first_row + row);
        extend(&plot->times, time);
        for (const Panel *panel = plot->panels; panel < plot->panels + plot->panel_count; panel++) {
            const Column *column = &batch->columns.items[panel->place];
            for (size_t curve = 0; curve < panel->curves; curve++) {
                double value = column_value(column, row, curve_position(column->width, curve));
                add_sample(&panel->points[curve * (size_t)plot->buckets + (size_t)bucket],
                           (Sample){time, isfinite(value) ? value : NAN});
            }
        }
    }
}

static void write_panel(Text *script, const TracePlot *plot, const Panel *panel, double right)
{
    Extent extent = NO_EXTENT;
    for (size_t i = 0; i < panel->curves * (size_t)plot->buckets; i++) {
        extend(&extent, panel->points[i].first.value);
        extend(&extent, panel->points[i].second.value);
    }
    if (is_spectrum(plot))
        extent.low = fmax(extent.low, SPECTRUM_DEPTH * extent.high);
    text_add(script, "\n");
    write_label(script, "y", panel->column.name, panel->column.unit);
    // A long name would run into the next panel's.
    size_t letters = strlen(panel->column.name) + (panel->column.unit ? strlen(panel->column.unit) + 3 : 0);
    if (plot->panel_count > 1)
        text_printf(script, "set ylabel font ',%d'\n", (int)fmax(8, fmin(20, 290.0 / (double)letters)));
    write_range(script, 'y', extent, plot->panel_count > 2 ? 5.5 : 9, is_spectrum(plot));
    if (panel + 1 == plot->panels + plot->panel_count) {
        text_add(script, "set format x '%.10g'\n");
        write_label(script, "x", plot->time.name, plot->time.unit);
    }
    // The key of a kind of panel stands beside the first of them.
    if (panel == plot->panels || panel->column.of_copies != panel[-1].column.of_copies ||
        !same_text(panel->column.owner ? panel->column.owner : "",
                   panel[-1].column.owner ? panel[-1].column.owner : ""))
        text_printf(
            script, "set key on at screen %.3f, graph 1 left top Left reverse samplen 1.2 font ',%d' maxcolumns 1\n",
            right + 0.01, plot->panel_count > 2 && plot->panels[plot->panel_count - 1].column.of_copies ? 14 : 17);
    size_t pairs = 2 * (size_t)plot->buckets;
    const char *style = plot->rows > 1 ? "1:2 with lines" : "1:2 with points pointtype 7";
    for (size_t curve = 0; curve < panel->curves; curve++)
        write_curve(
            script, &plot->plot,
            (Curve){2 * (size_t)(panel->points - plot->points) + curve * pairs, pairs, style, panel->labels[curve]},
            curve, panel->curves);
    text_add(script, "unset key\n");
}

static Drawing draw(Plot *base)
{
    TracePlot *plot = (TracePlot *)base;
    Drawing drawing = {text_new(base->arena), plot->points, plot->point_count * sizeof(Bucket)};
    if (!plot->points)
        return drawing;
    size_t longest = 0;
    for (size_t i = 0; i < plot->panel_count; i++)
        for (size_t curve = 0; curve < plot->panels[i].curves; curve++)
            longest = MAX(longest, strlen(plot->panels[i].labels[curve]));
    const char *title = base->title;
    if (plot->column_count > plot->panel_count)
        title = arena_printf(base->arena, "%s (%zu of %zu variables)", title, plot->panel_count, plot->column_count);
    int height = MAX(900, 200 + 250 * (int)plot->panel_count);
    double right = longest ? fmax(0.55, 0.92 - 0.0095 * (double)longest) : 0.96;
    Text *script = &drawing.script;
    gnuplot_begin(script, base->name, height);
    text_printf(script,
                "\n# %s.bin holds pairs of doubles, x and y, one curve after another. A long curve is thinned\n"
                "# to the extremes of %d stretches; the table has every value.\n",
                base->name, MAX_BUCKETS);
    text_printf(script, "set multiplot layout %zu,1 title %s font ',24' margins 0.12,%.3f,%.3f,%.3f spacing 0,%.3f\n",
                plot->panel_count, gnuplot_string(base->arena, title), right, 115.0 / height, 1 - 80.0 / height,
                36.0 / height);
    if (plot->times.low < plot->times.high)
        text_printf(script, "%sset xrange [%#.15g:%#.15g]\n", is_spectrum(plot) ? "set logscale x\n" : "",
                    plot->times.low, plot->times.high);
    else
        write_range(script, 'x', plot->times, 5, false);
    text_add(script, "set format x ''\n");
    for (size_t i = 0; i < plot->panel_count; i++)
        write_panel(script, plot, &plot->panels[i], right);
    text_add(script, "unset multiplot\n");
    return drawing;
}

Plot *trace_plot_new(Plot plot, Labeller labeller)
{
    TracePlot *traces = NEW(plot.arena, TracePlot);
    plot.add = add;
    plot.draw = draw;
    *traces = (TracePlot){.plot = plot, .labeller = labeller, .times = NO_EXTENT};
    return &traces->plot;
}
