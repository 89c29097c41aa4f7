// What the readers and writers of single settings share. Private to config/.
#pragma once

#include "base/sheet.h"
#include "config/experiment.h"
#include "config/setting.h"
#include "import/import.h"
#include "model/resolve.h"

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const char *path;
    const Setting *root;
    Experiment *experiment;
    Population *population;
    Graph graph;
    Resolver *numbers; // knows `parameters`, and `dt` once that is read
    double largest_size;
    Map sheets;      // by path
    Map taken_names; // of populations and projections, each with the number for the next that wants it
    Import import;
    Changes changes;
    LIST(const Setting *) groups; // of a network's populations
    LIST(Import) imports;         // and what their models brought
    bool inherits;                // the setting being read is the top level's, and need not suit every population
} Reader;

// Whether it is absent or false.
bool is_off(const Setting *setting);
// Each reports what is wrong with the setting and gives false or NULL.
const char *read_text(Reader *reader, const Setting *setting);
const Expr *read_expression(Reader *reader, const Setting *setting);
bool read_number(Reader *reader, const Setting *setting, double *value);
bool read_positive(Reader *reader, const Setting *setting, double *value);
bool read_whole(Reader *reader, const Setting *setting, int64_t least, int64_t *value);
// A stretch of time, which under a fixed step must be a whole number of steps.
bool read_time(Reader *reader, const Setting *setting, bool may_be_zero, double *time, int64_t *steps);
bool read_names(Reader *reader, const Setting *setting, NameList *names);
bool read_switch(Reader *reader, const Setting *setting, bool *on);
// `names` ends with NULL.
bool read_choice(Reader *reader, const Setting *setting, const char *const *names, size_t *choice);
// Finds the group's members, in any letter case. `names` ends with NULL.
bool read_members(Reader *reader, const Setting *group, const char *const *names, const Setting **members);

void use_parameters(Reader *reader);
// What the imported model gives for a setting that the run file lacks, or NULL.
const Setting *default_setting(Reader *reader, const char *name);
// Multiplies the number of copies, or of elements in one, by `count`.
bool grow_run(Reader *reader, const char *name, Span where, int64_t count, int64_t *size);
void write_string(Text *out, const char *text);

// The name of an input's copy among the results.
const char *copy_name(Reader *reader, const char *path);
// `beside` is the file that names it, or NULL for the command line.
const Sheet *read_sheet(Reader *reader, const char *beside, const char *name, Span where, const char **copy);
// Reads the tables that the model names, and keeps its texts for the results.
bool read_tables(Reader *reader, const Setting *equations);
// { file; column; } as a leaf.
const Expr *read_listed_values(Reader *reader, const Setting *group, const char *target);

// { cell = { V = 1; }; } names cell.V.
bool read_new_values(Reader *reader, const Setting *group, const char *prefix, NewValues *values);
bool check_free_names(Reader *reader, NewValues values);
void write_new_values(Text *out, NewValues values);
void write_names(Text *out, NameList names);

typedef bool SettingReader(Reader *reader, const Setting *setting);
typedef void SettingWriter(Text *out, const Experiment *experiment);

// populations.c
// Names a network's populations, before anything else is read.
bool begin_populations(Reader *reader, const Setting *setting);
// Reads one setting for each population. The top level's is `shared`.
bool read_for_populations(Reader *reader, const char *name, SettingReader *read, const Setting *shared);
bool end_populations(Reader *reader, const Setting *setting);
bool read_spikes(Reader *reader, const Setting *setting);
// A setting as a run of this population alone would write it.
void write_own(Text *out, const Experiment *experiment, const Population *population, const char *name,
               SettingWriter *write);
void write_populations(Text *out, const Experiment *experiment);
void write_model(Text *out, const Experiment *experiment);
void write_equations(Text *out, const Experiment *experiment);
void write_count(Text *out, const Experiment *experiment);

// projections.c and edges.c
bool read_projections(Reader *reader, const Setting *setting);
void write_projections(Text *out, const Experiment *experiment);
// The file that a setting names.
const Sheet *read_named_sheet(Reader *reader, const Setting *setting, const char **copy);
// The column with one of these names, which end with NULL, or else the only header-less one at `place`.
bool find_column_of(const Sheet *sheet, const char *const *names, size_t place, Span named_at, size_t *column);
// A column of cells' numbers, each below `count`. NULL once the mistake is reported.
const double *read_cell_column(Reader *reader, const Sheet *sheet, size_t column, int64_t count);
bool read_edge_file(Reader *reader, const Setting *file, Projection *projection, Text *written);
bool read_matrices(Reader *reader, const Setting *matrix, const Setting *others, Projection *projection, Text *written);
bool read_elements(Reader *reader, const Setting *setting, int64_t all, ElementChoice *choice);
void write_elements(Text *out, const ElementChoice *elements);

bool read_spectrum(Reader *reader, const Setting *setting);
bool read_plots(Reader *reader, const Setting *setting);
bool read_dt(Reader *reader, const Setting *setting);
bool read_method(Reader *reader, const Setting *setting);
bool read_duration(Reader *reader, const Setting *setting);
bool read_tolerance(Reader *reader, const Setting *setting);
bool read_absolute_tolerance(Reader *reader, const Setting *setting);
bool read_transient(Reader *reader, const Setting *setting);
bool read_measure(Reader *reader, const Setting *setting);
bool read_model(Reader *reader, const Setting *setting);
bool read_equations(Reader *reader, const Setting *setting);
bool read_parameters(Reader *reader, const Setting *setting);
bool read_set(Reader *reader, const Setting *setting);
bool read_initial(Reader *reader, const Setting *setting);
bool read_sweep(Reader *reader, const Setting *setting);
bool read_grid(Reader *reader, const Setting *setting);
bool read_record(Reader *reader, const Setting *setting);
void write_parameters(Text *out, const Experiment *experiment);
void write_set(Text *out, const Experiment *experiment);
void write_initial(Text *out, const Experiment *experiment);
void write_sweep(Text *out, const Experiment *experiment);
void write_grid(Text *out, const Experiment *experiment);
void write_record(Text *out, const Experiment *experiment);
void write_measure(Text *out, const Experiment *experiment);
void write_dt(Text *out, const Experiment *experiment);
void write_method(Text *out, const Experiment *experiment);
void write_duration(Text *out, const Experiment *experiment);
void write_tolerance(Text *out, const Experiment *experiment);
void write_absolute_tolerance(Text *out, const Experiment *experiment);
void write_transient(Text *out, const Experiment *experiment);
void write_spectrum(Text *out, const Experiment *experiment);
void write_plots(Text *out, const Experiment *experiment);

bool read_times(Reader *reader, const Setting *from, const Setting *every, Recording *recording);
void add_new_names(Arena *arena, NameList *all, NameList names);
void record_what_is_plotted(Reader *reader);
// Gives a network's populations their shares of its `spectrum` and `plots`.
bool share_analyses(Reader *reader);
