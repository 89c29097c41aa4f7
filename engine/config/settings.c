// The one table of settings, which drives reading, help and run.cfg.
#include "config/reader.h"

#include "base/embedded.h"
#include "base/files.h"

#include <math.h>
#include <strings.h>
#include <unistd.h>

static bool read_precision(Reader *reader, const Setting *setting)
{
    const char *const names[] = {precision_name(PRECISION_SINGLE), precision_name(PRECISION_DOUBLE), NULL};
    size_t choice = PRECISION_DOUBLE;
    bool read = !setting || read_choice(reader, setting, names, &choice);
    reader->experiment->precision = (Precision)choice;
    return read;
}

static bool read_seed(Reader *reader, const Setting *setting)
{
    int64_t seed = 1;
    bool read = !setting || read_whole(reader, setting, 0, &seed);
    reader->experiment->seed = (uint64_t)seed;
    return read;
}

static bool read_count(Reader *reader, const Setting *setting)
{
    Population *population = reader->population;
    int64_t count = 1;
    if (population->grid.axes)
        return !setting || report_error(reader->diagnostics, setting->name_at,
                                        "'grid.size' gives the count of a grid's cells; for several tissues, use "
                                        "'sweep' or 'trials'");
    population->count_at = setting ? setting->where : reader->root->where;
    return !setting || (read_whole(reader, setting, 1, &count) &&
                        grow_run(reader, "count", setting->where, count, &population->count));
}

static bool read_trials(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    return !setting || (read_whole(reader, setting, 1, &experiment->trials) &&
                        grow_run(reader, "trials", setting->where, experiment->trials, &experiment->copies));
}

static bool read_device(Reader *reader, const Setting *setting)
{
    NameList *devices = &reader->experiment->devices;
    if (!setting) {
        PUSH(reader->arena, *devices, (Name){"auto", NOWHERE});
        return true;
    }
    SettingList items = setting_items(reader->arena, setting);
    FOR_EACH(item, items) {
        const char *name = read_text(reader, *item);
        if (!name)
            return false;
        PUSH(reader->arena, *devices, (Name){name, (*item)->where});
    }
    return items.count || report_error(reader->diagnostics, setting->where, "'device' is empty; try \"auto\"");
}

static bool read_checkpoint(Reader *reader, const Setting *setting)
{
    double *seconds = &reader->experiment->checkpoint_seconds;
    *seconds = setting && is_off(setting) ? 0 : 300;
    return !setting || setting->kind == SETTING_SWITCH || read_positive(reader, setting, seconds);
}

static bool read_format(Reader *reader, const Setting *setting)
{
    size_t choice = 0;
    bool read = !setting || read_choice(reader, setting, (const char *const[]){"csv", "hdf5", NULL}, &choice);
    reader->experiment->writes_hdf5 = choice == 1;
    return read;
}

void write_model(Text *out, const Experiment *experiment)
{
    if (experiment->populations.items[0].model_copy)
        write_string(out, experiment->populations.items[0].model_copy);
}

void write_equations(Text *out, const Experiment *experiment)
{
    if (experiment->populations.items[0].equations)
        write_string(out, experiment->populations.items[0].equations);
}

static void write_precision(Text *out, const Experiment *experiment)
{
    write_string(out, precision_name(experiment->precision));
}

static void write_seed(Text *out, const Experiment *experiment)
{
    text_printf(out, "%llu", (unsigned long long)experiment->seed);
}

void write_count(Text *out, const Experiment *experiment)
{
    if (!experiment->populations.items[0].grid.axes)
        text_printf(out, "%lld", (long long)experiment->populations.items[0].count);
}

static void write_trials(Text *out, const Experiment *experiment)
{
    text_printf(out, "%lld", (long long)experiment->trials);
}

static void write_device(Text *out, const Experiment *experiment)
{
    if (experiment->devices.count == 1)
        write_string(out, experiment->devices.items[0].name);
    else
        write_names(out, experiment->devices);
}

static void write_checkpoint(Text *out, const Experiment *experiment)
{
    text_add(out,
             experiment->checkpoint_seconds > 0 ? number_text(out->arena, experiment->checkpoint_seconds) : "false");
}

static void write_format(Text *out, const Experiment *experiment)
{
    write_string(out, experiment->writes_hdf5 ? "hdf5" : "csv");
}

// What a setting gives, and so what another needs to have been read without a mistake. In a network, one that gives
// EACH is read for every population.
enum { MODEL = 1, PARAMETERS = 2, DT = 4, STEPS = 8, SIZE = 16, ANALYSIS = 32, RECORDING = 64, EACH = 128 };

// In the order of reading. A reader gets NULL for an absent setting; a writer writes nothing for one.
static const struct {
    const char *name;
    const char *meaning;
    SettingReader *read;
    SettingWriter *write;
    unsigned needs;
    unsigned gives;
} settings[] = {
    {"model", "a bundled model's name, or a .model, .cellml or .ode file", read_model, write_model, 0, MODEL | EACH},
    {"equations", "the model itself, or statements that add to or replace those of 'model'", read_equations,
     write_equations, MODEL, MODEL | EACH},
    {"parameters", "named numbers that any expression may use", read_parameters, write_parameters, 0, PARAMETERS},
    {"grid", "makes a tissue: { size; spacing; diffusion; boundary; inside; }", read_grid, write_grid, PARAMETERS,
     SIZE | EACH},
    {"dt", "the step; under error control, the largest", read_dt, write_dt, PARAMETERS, DT},
    {"method",
     "euler, heun, rk4 (default with a dt), rush-larsen (default for grids and networks), adaptive (default without) "
     "or stiff",
     read_method, write_method, MODEL | DT, DT},
    {"duration", "the run goes from 0 to this time (required)", read_duration, write_duration, PARAMETERS | DT, STEPS},
    {"precision", "single or double (default)", read_precision, write_precision, 0, 0},
    {"tolerance", "the relative error allowed in a step of adaptive or stiff (default 1e-6)", read_tolerance,
     write_tolerance, PARAMETERS | DT, 0},
    {"absolute_tolerance", "the same for states near zero (default 1e-9)", read_absolute_tolerance,
     write_absolute_tolerance, PARAMETERS | DT, 0},
    {"seed", "fixes every random draw (default 1)", read_seed, write_seed, PARAMETERS, 0},
    {"count", "elements in each copy (default 1)", read_count, write_count, PARAMETERS | SIZE, SIZE | EACH},
    {"set", "new values for parameters, initial values and definitions", read_set, write_set, SIZE, EACH},
    {"sweep", "a copy for each combination: name = [values], or { from; to; count; log; }; or a file of points",
     read_sweep, write_sweep, PARAMETERS, SIZE},
    {"trials", "repeats of each sweep point, with other random draws (default 1)", read_trials, write_trials,
     PARAMETERS, SIZE},
    {"measure", "a value for each element, such as { rate = \"count(spike)/100\"; }", read_measure, write_measure, 0,
     ANALYSIS | EACH},
    {"spectrum", "variables or across names whose power density is wanted", read_spectrum, write_spectrum, 0, 0},
    {"plots", "more plots, such as ( { x = \"V\"; y = \"w\"; } )", read_plots, write_plots, 0, ANALYSIS},
    {"record", "{ variables; elements; every; from; across; events; at_events; frames; }, or false", read_record,
     write_record, PARAMETERS | DT | STEPS | SIZE | ANALYSIS, RECORDING | EACH},
    {"populations", "makes a network: a group for each, with its model, count, set, grid, record and measure",
     end_populations, write_populations, MODEL | PARAMETERS | DT | STEPS | SIZE | ANALYSIS | RECORDING, RECORDING},
    {"projections", "a list of { from; to; probability; weight; delay; on_spike; } and the like", read_projections,
     write_projections, MODEL | PARAMETERS | DT | STEPS | SIZE | ANALYSIS | RECORDING, RECORDING},
    {"initial", "an earlier run's results folder, or its state.h5: start from its final state and trained weights",
     read_initial, write_initial, MODEL | SIZE | RECORDING, 0},
    {"transient", "measures start at this time (default 0)", read_transient, write_transient, PARAMETERS | DT | STEPS,
     0},
    {"device", "auto (default), gpu, cpu, all, a number from 'simrun devices', part of a name, or a list of these",
     read_device, write_device, 0, 0},
    {"checkpoint", "seconds between checkpoints (default 300); false also leaves out state.h5", read_checkpoint,
     write_checkpoint, PARAMETERS, 0},
    {"format", "csv (default) or hdf5", read_format, write_format, 0, 0},
};

static bool read_all(Reader *reader)
{
    const char *names[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        names[i] = settings[i].name;
    const Setting *members[COUNT_OF(settings)] = {0};
    bool all_known = read_members(reader, reader->root, names, members);
    if (!begin_populations(reader, setting_child(reader->root, "populations")))
        return false;
    bool network = is_network(reader->experiment);
    bool read = all_known;
    unsigned lacking = 0;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        // The settings that suit an imported cell need not suit its tissue or network.
        if (!members[i] && !network && !(is_grid(reader->experiment) && settings[i].read == read_method))
            members[i] = default_setting(reader, settings[i].name);
        // An absent setting may be the misspelt one, which is already reported.
        bool skipped =
            (settings[i].needs & lacking) || (!members[i] && !all_known && (settings[i].gives & (MODEL | DT | STEPS)));
        if (skipped || !(network && (settings[i].gives & EACH)
                             ? read_for_populations(reader, settings[i].name, settings[i].read, members[i])
                             : settings[i].read(reader, members[i]))) {
            lacking |= settings[i].gives;
            read = false;
        }
    }
    if (!read)
        return false;
    use_parameters(reader);
    FOR_EACH(parameter, reader->experiment->parameters.declarations)
        read &= resolve_value(reader->numbers, *parameter) != NULL;
    return read;
}

static bool names_model(const char *path)
{
    return ends_with_any_case(path, ".model") || ends_with_any_case(path, ".ode") ||
           ends_with_any_case(path, ".cellml") || ends_with_any_case(path, ".xml") ||
           (embedded_text(embedded_models, path) && access(path, F_OK) != 0);
}

static Setting *read_root(Arena *arena, const char *path, Diagnostics *diagnostics)
{
    if (!names_model(path)) {
        const Source *source = read_source(arena, path, MAX_SOURCE_BYTES, NOWHERE, diagnostics);
        return source ? read_settings(arena, source, diagnostics) : NULL;
    }
    Setting *root = setting_new(arena, SETTING_GROUP, NOWHERE);
    Setting *model = setting_new(arena, SETTING_TEXT, NOWHERE);
    model->text = whole_source(source_from_text(arena, path, path));
    model->overrides = true;
    setting_put(arena, root, whole_source(source_from_text(arena, path, "model")), model, diagnostics);
    return root;
}

const Experiment *read_experiment(Arena *arena, const char *path, StringList overrides, Diagnostics *diagnostics)
{
    return read_changeable(arena, path, overrides, (Changes){0}, diagnostics);
}

const Experiment *read_changeable(Arena *arena, const char *path, StringList overrides, Changes changes,
                                  Diagnostics *diagnostics)
{
    Setting *root = read_root(arena, path, diagnostics);
    bool overridden = root != NULL;
    FOR_EACH(override, overrides)
        overridden &= root && setting_override(arena, root, *override, diagnostics);
    if (!overridden)
        return NULL;
    Experiment *experiment = NEW(arena, Experiment);
    *experiment = (Experiment){
        .name = path_stem(arena, path), .dt = NAN, .trials = 1, .copies = 1, .size = {"count", root->where}};
    PUSH(arena, experiment->populations, (Population){.count = 1});
    Reader reader = {.arena = arena,
                     .diagnostics = diagnostics,
                     .path = path,
                     .root = root,
                     .experiment = experiment,
                     .population = experiment->populations.items,
                     .graph = {.arena = arena},
                     .changes = changes};
    use_parameters(&reader);
    return read_all(&reader) ? experiment : NULL;
}

void write_experiment(Text *out, const Experiment *experiment)
{
    text_add(out, "# Every setting of this run, as resolved. Running this file repeats it.\n");
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        Text value = text_new(out->arena);
        if (!is_network(experiment) || !(settings[i].gives & EACH))
            settings[i].write(&value, experiment);
        if (value.length)
            text_printf(out, "%s = %s;\n", settings[i].name, value.chars);
    }
}

void describe_settings(Text *out)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        text_printf(out, "  %-20s%s\n", settings[i].name, settings[i].meaning);
}
