// Phase planes, rasters, bifurcation diagrams, and one measure against another.
#include "base/map.h"
#include "output/plot.h"

#include <math.h>
#include <sys/param.h>

enum { MAX_POINTS = 1 << 18, ELEMENTS_WORTH_THINNING = 256 };

typedef struct {
    double x;
    double y;
    double group; // a curve, or an event
    uint64_t key;
} Point;

typedef struct {
    Plot plot;
    Scatter scatter;
    Column x;
    Column y;
    const char *labels[MAX_CURVES];
    size_t groups;
    LIST(Point) points;
    uint64_t mask; // it keeps the points whose key has none of these bits
} ScatterPlot;

static void offer(ScatterPlot *plot, Point point)
{
    if (point.key & plot->mask)
        return;
    PUSH(plot->plot.arena, plot->points, point);
    while (plot->points.count == MAX_POINTS) {
        plot->mask = 2 * plot->mask + 1;
        size_t kept = 0;
        FOR_EACH(old, plot->points)
            if (!(old->key & plot->mask))
                plot->points.items[kept++] = *old;
        plot->points.count = kept;
    }
}

static void name_groups(ScatterPlot *plot, const Batch *batch)
{
    const Column *wide = plot->y.elements ? &plot->y : &plot->x;
    const char *const *events = batch->table == TABLE_EVENTS ? find_column(batch, "event")->labels : NULL;
    for (; events && events[plot->groups] && plot->groups < MAX_CURVES; plot->groups++)
        plot->labels[plot->groups] = events[plot->groups];
    for (; !events && plot->groups < MIN(wide->width, MAX_CURVES); plot->groups++)
        plot->labels[plot->groups] =
            !wide->elements
                ? ""
                : plot->scatter.labeller.label(plot->plot.arena, plot->scatter.labeller.context,
                                               wide->elements[curve_position(wide->width, plot->groups)], wide);
}

// A line keeps evenly spaced rows, a raster of many elements keeps whole elements, and points are kept at random.
static uint64_t key_of(const ScatterPlot *plot, int64_t row, int64_t element)
{
    if (plot->plot.table == TABLE_TRACES)
        return (uint64_t)row;
    bool by_element = plot->scatter.y_extent.high >= ELEMENTS_WORTH_THINNING && same_text(plot->y.name, "element");
    uint64_t random = hash_bytes(&row, sizeof row);
    return by_element ? (uint64_t)element % (ELEMENTS_WORTH_THINNING / 8) | random * (ELEMENTS_WORTH_THINNING / 8)
                      : random;
}

static void add(Plot *base, const Batch *batch)
{
    ScatterPlot *plot = (ScatterPlot *)base;
    Scatter *scatter = &plot->scatter;
    const Column *x = scatter->x ? find_column(batch, scatter->x) : NULL;
    const Column *y = find_column(batch, scatter->y);
    const Column *elements = find_column(batch, "element");
    const Column *events = batch->table == TABLE_EVENTS ? find_column(batch, "event") : NULL;
    if (!plot->groups) {
        plot->x = x ? *x : plain_column(scatter->axis->name, scatter->axis->unit, NULL);
        plot->y = *y;
        name_groups(plot, batch);
    }
    for (int64_t row = 0; row < batch->rows; row++) {
        if (column_value(batch->columns.items, row, 0) < scatter->from)
            continue;
        int64_t element = batch->table == TABLE_TRACES ? 0 : (int64_t)column_value(elements, row, 0);
        uint64_t key = key_of(plot, batch->first_row + row, element);
        for (size_t curve = 0; curve < (events ? 1 : plot->groups); curve++) {
            Point point = {x ? column_value(x, row, curve_position(x->width, curve))
                             : axis_value(scatter->axis, element),
                           column_value(y, row, curve_position(y->width, curve)),
                           events ? fmin(column_value(events, row, 0), MAX_CURVES - 1) : (double)curve, key};
            extend(&scatter->x_extent, point.x);
            extend(&scatter->y_extent, point.y);
            offer(plot, point);
        }
    }
}

static const char *style_of(const ScatterPlot *plot)
{
    if (plot->plot.table == TABLE_TRACES)
        return "1:2 with lines";
    double size = fmax(0.2, fmin(1.4, 60 / sqrt((double)plot->points.count + 1)));
    if (same_text(plot->y.name, "element") && plot->scatter.y_extent.high < FEW_TO_TICK)
        return arena_printf(plot->plot.arena, AS_TICKS " linewidth %.1f", fmin(1.5, 2 * size + 0.3));
    return as_dots(plot->plot.arena, size);
}

static Drawing draw(Plot *base)
{
    ScatterPlot *plot = (ScatterPlot *)base;
    Scatter *scatter = &plot->scatter;
    if (!plot->groups)
        return (Drawing){text_new(base->arena)};
    if (plot->mask && base->table != TABLE_TRACES)
        base->title =
            arena_printf(base->arena, "%s (1 in %llu shown)", base->title, (unsigned long long)plot->mask + 1);
    Drawing drawing = begin_drawing(base);
    Text *script = &drawing.script;
    const char *style = style_of(plot);
    bool as_ticks = starts_with(style, AS_TICKS);
    write_label(script, "x", plot->x.name, plot->x.unit);
    write_label(script, "y", plot->y.name, plot->y.unit);
    write_range(script, 'x', scatter->x_extent, 10, !scatter->x && scatter->axis->logarithmic);
    write_range(script, 'y', scatter->y_extent, as_ticks ? fmin(10, 1.11 * (scatter->y_extent.high + 0.5)) : 10, false);
    if (plot->groups > 1)
        text_add(script, "set key outside right top Left reverse samplen 1.2 font ',17'\n");
    double *pairs = NEW_ARRAY(base->arena, double, 2 * (plot->points.count + plot->groups));
    size_t count = 0;
    for (size_t group = 0; group < plot->groups; group++) {
        size_t first = count;
        // An empty point keeps a group with no others drawable.
        pairs[count] = pairs[count + 1] = NAN;
        count += 2;
        FOR_EACH(point, plot->points) {
            if (point->group == (double)group) {
                pairs[count++] = point->x;
                pairs[count++] = point->y;
            }
        }
        write_curve(script, base, (Curve){first / 2, (count - first) / 2, style, plot->labels[group]}, group,
                    plot->groups);
    }
    drawing.points = pairs;
    drawing.bytes = count * sizeof *pairs;
    return drawing;
}

Plot *scatter_plot_new(Plot plot, Scatter scatter)
{
    ScatterPlot *made = NEW(plot.arena, ScatterPlot);
    plot.add = add;
    plot.draw = draw;
    *made = (ScatterPlot){.plot = plot, .scatter = scatter};
    return &made->plot;
}
