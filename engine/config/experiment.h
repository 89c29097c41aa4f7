// What a run file asks for, with every default filled in. Once it is read, only planning changes it, to
// keep the elements that are recorded by default inside a grid's shape.
#pragma once

#include "base/number.h"
#include "model/model.h"

typedef enum {
    METHOD_EULER,
    METHOD_HEUN,
    METHOD_RK4,
    METHOD_RUSH_LARSEN,
    METHOD_ADAPTIVE, // this and the next control their error
    METHOD_STIFF,
    METHOD_COUNT
} Method;

typedef struct {
    const char *name;
    Span where;
} Name;

typedef struct {
    Name target;
    const Expr *value;
} NewValue;

typedef LIST(NewValue) NewValues;
typedef LIST(Name) NameList;

// A file that the run read, and its copy among the results.
typedef struct {
    const char *path;
    const char *copy;
    const char *text; // of the copy; not always text
    size_t length;
} InputFile;

// How far the row of a list moves with each of an element's sweep point, trial and index.
typedef struct {
    int64_t per_point;
    int64_t per_trial;
    int64_t per_index;
} RowChoice;

// A value for each element, from a column of a file or from an earlier run.
typedef struct {
    const char *copy;
    const char *column; // NULL for the only one
    const double *values;
    RowChoice rows;
    const char *with_gaps; // the state that they start, if they are an earlier run's and some are not finite
} ListedValues;

typedef struct {
    Name target;
    int64_t count;
    const double *values; // NULL for a range
    double from;
    double to;
    bool logarithmic;
    int64_t repeats;  // sweep points from one of its values to the next
    double *changing; // `values` again, where a program may change them at any time; otherwise NULL
} SweepAxis;

// What a program gives a name: one value for all sweep points, or one for each.
typedef struct {
    const char *name;
    const double *values;
    size_t count;
} Change;

typedef LIST(Change) Changes;

typedef struct {
    int64_t count;
    const int64_t *listed; // NULL for a range
    int64_t first;
    int64_t step;
    bool by_default;
} ElementChoice;

typedef struct {
    Name x;
    Name y;
    bool of_measures; // or of the traces
} PlotRequest;

enum { MAX_AXES = 3 };

// How one state spreads: by one value, by one for each axis, or along fibres.
typedef struct {
    Name state;
    ExprList by_axis;
    const Expr *along;
    const Expr *across;
    ExprList fibre;
} Diffusion;

// An axis that it lacks has one cell. x varies fastest.
typedef struct {
    size_t axes; // 0 where the elements are independent
    Span where;
    int64_t size[MAX_AXES];
    double spacing[MAX_AXES];
    bool periodic[MAX_AXES];
    LIST(Diffusion) diffusion;
    const Expr *inside; // or NULL
} Grid;

// Pictures of a whole grid, timed as rows are. Unless the run file asks for them they are only a preview for the plots.
typedef struct {
    bool stored;
    Span where;
    NameList variables;
    int64_t every; // steps
    int64_t count;
    int64_t cell_step[MAX_AXES]; // a preview leaves out cells and copies
    int64_t copy_step;
} Frames;

// Rows are at `from`, then `interval` apart, and at the run's end.
typedef struct {
    bool enabled; // whether there are traces; if not, no row is recorded
    Span where;
    NameList variables;
    ElementChoice elements;
    double from;
    double interval;
    int64_t first_step; // those two in steps, where steps are fixed
    int64_t every;
    int64_t rows;
    NewValues across;
    NameList events;
    NameList at_events;
    Frames frames;
    NewValues signals; // expressions recorded after the variables, in the runs that a spectrum makes
} Recording;

typedef struct {
    const char *name; // in a network, of a population or a projection; otherwise NULL
    Span where;
    int64_t first_place; // among a network's cells
    bool is_coupled;
    const char *spikes_copy; // the file of its spike times, or NULL
    Model model;
    const Source *model_file; // or NULL
    const char *model_copy;   // that file's name among the results
    const char *equations;    // or NULL; it names the copies of its tables
    LIST(double) tables;      // one after another, as graph/table.h has them
    LIST(ListedValues) listed;
    NewValues measures;
    NameList spectrum;       // a network's first population has these two as written, and the others their shares
    LIST(PlotRequest) plots; // a share names columns
    int64_t count;           // in each copy
    Span count_at;
    Grid grid;
    NewValues set;
    Recording recording;
} Population;

typedef enum { WIRE_BY_CHANCE, WIRE_INDEGREE, WIRE_TOTAL, WIRE_LISTED } WiringRule;

// Connections from a file, a matrix or an earlier run, sorted by source. Each has a value in every column.
typedef struct {
    const char *name;
    const double *values;
    bool is_saved; // from an earlier run, and already in the synapse's model
} EdgeColumn;

typedef struct {
    int64_t count;
    uint32_t *cells[ENDS];
    LIST(EdgeColumn) columns;
    const int64_t *saved_starts; // of each of an earlier run's copies, which lie one after another; or NULL
    RowChoice saved_copy;        // the one that serves a copy of this run
} Edges;

typedef struct {
    int64_t first;
    int64_t end;
} EdgeRange;

typedef struct {
    LIST(size_t) populations; // by their place in the experiment; their cells are numbered through them in turn
    int64_t count;
} CellSet;

typedef struct {
    CellSet ends[ENDS];
    WiringRule rule;
    bool is_by_target; // written with `indegree`, even if an earlier run now gives its pairs
    Span rule_at;
    int64_t amount;          // of `indegree` or `total`
    const Expr *probability; // this and the next three may be NULL
    const Expr *condition;
    const Expr *weight;
    const Expr *delay;
    Edges edges;
    Declaration on_spike; // only their actions
    Declaration sum;
    Population synapse; // its name, model, set and recording
    bool records_weights;
    const char *as_written; // the settings that run.cfg repeats as they stand
} Projection;

// A network's cells lie side by side, each population from a multiple of this.
enum { PLACE_BLOCK = 32 };

typedef struct {
    const char *name;
    // Of a network: first all its cells as one population, with what they record together, and then its own.
    LIST(Population) populations;
    LIST(Projection) projections;
    Model parameters;
    Map parameters_in_settings; // those that a setting such as `count` used
    double duration;
    double dt; // under error control the largest step, or NaN
    Span dt_at;
    int64_t steps; // 0 under error control
    Method method;
    Span method_at;      // nowhere if none is named
    bool may_turn_stiff; // an element moves from adaptive to stiff when it needs to
    double tolerance;
    double absolute_tolerance;
    double transient;
    bool halves_step; // for `verify`: noise and the model's `dt` are those of the run whose step is twice this one's
    LIST(int64_t) sample; // if any, only these elements run; of a grid, these copies
    Precision precision;
    uint64_t seed;
    LIST(SweepAxis) sweep;
    const char *sweep_copy; // the file whose rows are the sweep points, or NULL
    LIST(InputFile) inputs;
    Name initial; // the copy of the earlier run's state, or NULL
    int64_t trials;
    int64_t copies; // sweep points times trials
    NameList devices;
    double checkpoint_seconds; // 0 for none, and then no state.h5 either
    bool writes_hdf5;
    Name size; // the setting that does most to make the run large
} Experiment;

// A network's own populations.
#define EACH_MEMBER(member, experiment)                            \
    for (Population *member = (experiment)->populations.items + 1; \
         member < (experiment)->populations.items + (experiment)->populations.count; member++)

// Where an element belongs.
typedef struct {
    int64_t number; // through all copies
    int64_t point;
    int64_t trial;
    int64_t index;
} ElementPlace;

// `path` is a run file, a model file or a bundled model's name. NULL once the mistakes are reported.
const Experiment *read_experiment(Arena *arena, const char *path, StringList overrides, Diagnostics *diagnostics);
// The same, with an axis of the sweep that can change for each of these. Where it has no sweep, they make the points.
const Experiment *read_changeable(Arena *arena, const char *path, StringList overrides, Changes changes,
                                  Diagnostics *diagnostics);
// NULL once it is reported that there is none.
const SweepAxis *changing_axis(const Experiment *experiment, const char *name, Diagnostics *diagnostics);
// After a mistake the values are as they were.
bool change_values(const Experiment *experiment, const SweepAxis *axis, Change change, Diagnostics *diagnostics);
// A run file that repeats the experiment when it stands beside the copies of its inputs.
void write_experiment(Text *out, const Experiment *experiment);
void describe_settings(Text *out);

// One that may be changed, down to the members of its populations and projections.
Experiment *experiment_copy(Arena *arena, const Experiment *experiment);
// The same, less its spectra, plots and all that its synapses record.
Experiment *quiet_copy(Arena *arena, const Experiment *experiment);

const char *method_name(Method method);
bool controls_error(const Experiment *experiment);
bool is_grid(const Experiment *experiment);
bool is_network(const Experiment *experiment);
// Where the populations that have models begin: at 1 in a network, and otherwise at 0.
size_t first_modelled(const Experiment *experiment);
// As a heading has it: exc.V in a network, and otherwise V.
const char *full_name(Arena *arena, const Population *population, const char *name);
// Makes a network's first population anew from the others.
void join_populations(Arena *arena, Experiment *experiment);
// The population of a place among a network's cells.
size_t population_at(const Experiment *experiment, int64_t place);
// The same for a place through all copies, which becomes that population's element.
size_t find_member(const Experiment *experiment, int64_t *element);
// The name in the population's model that a name of the whole run stands for, or NULL. In a network that is V for
// exc.V, and V itself wherever there is one.
const char *name_within(const Population *population, const char *name);
// The elements that must run together: a copy of a grid or a network, or one.
int64_t coupled_count(const Population *population);
// Or NULL.
const char *swept_unit(const Population *population, const SweepAxis *axis);
double sweep_value(const SweepAxis *axis, int64_t point);
int64_t chosen_element(const ElementChoice *choice, int64_t position);
// The chosen elements below this one, in a range.
int64_t chosen_below(const ElementChoice *range, int64_t element);
ElementPlace element_place(const Experiment *experiment, const Population *population, int64_t element);
int64_t chosen_row(RowChoice rows, ElementPlace place);
EdgeRange edges_of_copy(const Experiment *experiment, const Edges *edges, int64_t copy);
// The column of state.h5 for a synapse's state, clear of those for its cells.
const char *saved_name(const char *name);
int64_t element_count(const Experiment *experiment, const Population *population);
// Of all its populations.
int64_t run_elements(const Experiment *experiment);
int64_t transient_steps(const Experiment *experiment);
double step_time(const Experiment *experiment, int64_t step);
int64_t row_step(const Experiment *experiment, const Recording *recording, int64_t row);
double row_time(const Experiment *experiment, const Recording *recording, int64_t row);
// The rows at steps up to and including this one.
int64_t rows_through(const Experiment *experiment, const Recording *recording, int64_t step);
int64_t frame_step(const Experiment *experiment, const Recording *recording, int64_t frame);
// Along one axis of a frame.
int64_t frame_size(const Population *population, size_t axis);
int64_t frame_cells(const Population *population);
// The copies in a frame that come before this one.
int64_t framed_below(const Frames *frames, int64_t copy);
// Those with more than one cell.
size_t grid_long_axes(const Grid *grid);
// Its position along an axis, in cells.
int64_t grid_coordinate(const Grid *grid, int64_t index, size_t axis);
double grid_place(const Grid *grid, int64_t index, size_t axis);
// Such as "I = 5, trial 2": what sets the element apart from the others. "" where there are none.
const char *element_label(Arena *arena, const Experiment *experiment, int64_t element);
const char *copy_label(Arena *arena, const Experiment *experiment, int64_t copy);
