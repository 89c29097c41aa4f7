// What the plots share. Each gathers a bounded number of points as its table's batches pass.
#pragma once

#include "base/text.h"
#include "output/batch.h"

// NAME.gp, and the points that it reads from NAME.bin.
typedef struct {
    Text script;
    const void *points;
    size_t bytes;
} Drawing;

typedef struct Plot Plot;

struct Plot {
    Arena *arena;
    const char *name; // of its files
    const char *title;
    TableKind table;
    const char *subject; // as its batches have it
    void (*add)(Plot *plot, const Batch *batch);
    // Leaves the script empty if there is nothing to show.
    Drawing (*draw)(Plot *plot);
};

// Says what sets one of a column's elements, or copies, apart. Without a column the number is a copy's.
typedef struct {
    const char *(*label)(Arena *arena, const void *context, int64_t number, const Column *column);
    const void *context;
} Labeller;

// A swept name. Its position is element/repeats % count.
typedef struct {
    const char *name;
    const char *unit;
    int64_t count;
    int64_t repeats;
    bool is_range;
    bool logarithmic;
    double (*value)(const void *context, int64_t position);
    const void *context;
} PlotAxis;

typedef struct {
    double low;
    double high;
} Extent;

enum { MAX_CURVES = 8, PLOT_HEIGHT = 1000 };

#define NO_EXTENT ((Extent){INFINITY, -INFINITY})

const Column *find_column(const Batch *batch, const char *name);
// Passes over what is not finite.
void extend(Extent *extent, double value);
// Which of a column's values one of up to MAX_CURVES shows.
size_t curve_position(size_t width, size_t curve);
double axis_value(const PlotAxis *axis, int64_t element);
// Which of so many even stretches of the axis an element lies in.
int64_t axis_bin(const PlotAxis *axis, int64_t bins, int64_t element);

// Starts the script of a plot with one panel.
Drawing begin_drawing(const Plot *plot);
// With a margin, and about this many tics. gnuplot would refuse to scale an axis that has no spread, or no values.
void write_range(Text *script, char axis, Extent extent, double tics, bool logarithmic);
void write_label(Text *script, const char *axis, const char *name, const char *unit);

// A run of pairs of doubles in the plot's file of points.
typedef struct {
    size_t first;
    size_t count;
    const char *style; // the columns that it uses, and how they are drawn
    const char *title;
} Curve;

// The start of a style that draws each pair as an upright tick, for a raster of fewer than FEW_TO_TICK rows.
#define AS_TICKS "1:($2 - 0.4):(0):(0.8) with vectors nohead"
enum { FEW_TO_TICK = 60 };

// Writes one of so many curves of a plot command.
void write_curve(Text *script, const Plot *plot, Curve curve, size_t place, size_t curves);
const char *as_dots(Arena *arena, double size);

Extent with_some_spread(Extent extent);
void write_palette(Text *script, Extent extent);

// Each takes the members of `plot` up to its table.
// Every column against the first. A spectrum gets logarithmic axes.
Plot *trace_plot_new(Plot plot, Labeller labeller);

typedef struct {
    const char *x; // a column; NULL for the axis
    const char *y;
    const PlotAxis *axis;
    double from;     // leaves out the rows whose first column is below this
    Extent x_extent; // to show at least
    Extent y_extent;
    Labeller labeller;
} Scatter;

// One column against another: as lines for traces, and otherwise as points.
Plot *scatter_plot_new(Plot plot, Scatter scatter);
// A measure's mean over all else, against one axis or two.
Plot *curve_plot_new(Plot plot, const char *measure, PlotAxis axis);
Plot *map_plot_new(Plot plot, const char *measure, PlotAxis x, PlotAxis y);
Plot *histogram_plot_new(Plot plot, const char *measure);

// One population of a raster.
typedef struct {
    const char *name;
    int64_t count; // in a copy
} Band;

typedef LIST(Band) Bands;

// The first copy's spikes, with each population's rate under them. The bands are in the order of the events' labels.
Plot *network_plot_new(Plot plot, Bands bands, double dt, int64_t steps);

// A column over the cells of a grid: a measure, or a variable of the frames. It shows up to six copies.
typedef struct {
    const char *name;
    Field field;    // as its batches have it, with every copy
    int64_t frames; // 0 for a measure
    bool animated;  // the first copy of a sheet, in place of a few times side by side
    Labeller labeller;
} FieldRequest;

// For a cable a curve or a space-time plot, for a sheet maps, and for a slab slices.
Plot *field_plot_new(Plot plot, FieldRequest request);
