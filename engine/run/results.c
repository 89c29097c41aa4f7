#include "run/results.h"

#include "base/clock.h"
#include "base/files.h"
#include "config/initial.h"
#include "output/gnuplot.h"
#include "output/tables.h"
#include "plan/footprint.h"
#include "run/plots.h"
#include "run/spread.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
    Driver *driver;
    Destination destination;
    ResultFolder *folder;
    Checkpoints *checkpoints;
    Tables *tables;
    PlotList plots;
} Results;

void describe_run(Text *out, const Plan *plan, const Driver *driver)
{
    const Experiment *experiment = plan->experiment;
    int64_t elements = run_elements(experiment);
    int64_t steps = driver ? driver->report.steps : experiment->steps;
    const Population *population = experiment->populations.items;
    text_printf(out, "%s: %lld element%s", experiment->name, (long long)elements, plural((double)elements));
    if (population->grid.axes)
        text_add(out, experiment->copies > 1
                          ? arena_printf(out->arena, " in %lld grids of", (long long)experiment->copies)
                          : " in a grid of");
    for (size_t axis = 0; axis < population->grid.axes; axis++)
        text_printf(out, "%s %lld", axis ? " by" : "", (long long)population->grid.size[axis]);
    if (plan->network && experiment->copies > 1)
        text_printf(out, " in %lld networks", (long long)experiment->copies);
    if (plan->network && driver)
        text_printf(out, ", %lld synapse%s", (long long)driver->report.synapses,
                    plural((double)driver->report.synapses));
    text_add(out, ", ");
    if (steps)
        text_printf(out, "%s%lld step%s of ", controls_error(experiment) && elements > 1 ? "up to " : "",
                    (long long)steps, plural((double)steps));
    text_printf(out, "%s%s, %s precision", method_name(experiment->method),
                driver && driver->turned_stiff ? " and then stiff" : "", precision_name(experiment->precision));
    text_printf(out, "%s%s\n", population->model.time_unit ? "\nunits   time is in " : "",
                population->model.time_unit ? population->model.time_unit : "");
}

static bool check_disk(const Results *results)
{
    const Driver *driver = results->driver;
    const Experiment *experiment = driver->plan->experiment;
    Footprint footprint = whole_footprint(driver->plan);
    double needed = disk_bytes(footprint);
    double available = folder_free_bytes(results->folder);
    bool has_journal = experiment->checkpoint_seconds > 0 && footprint.journal > DEFAULT_BATCH_BYTES;
    if (needed <= available && has_journal &&
        needed + footprint.journal > available + checkpoints_journal_bytes(results->checkpoints))
        return report_error(driver->diagnostics, experiment->populations.items[0].recording.where,
                            "the results need about %s of disk space and their checkpoints %s more, and '%s' has %s "
                            "free; record less, set checkpoint = false, or name another folder with --out",
                            byte_count_text(driver->arena, needed), byte_count_text(driver->arena, footprint.journal),
                            results->destination.folder, byte_count_text(driver->arena, available));
    if (needed <= available)
        return true;
    bool traces = footprint.traces_file + footprint.frames_file >= footprint.measures_file + footprint.state_files;
    const char *advice = footprint.frames_file > needed / 2 ? "raise 'record.frames.every'"
                         : traces                           ? "raise 'record.every', reduce 'record.elements'"
                                  : arena_printf(driver->arena, "reduce '%s'", experiment->size.name);
    if (footprint.state_files > needed / 2)
        advice =
            arena_printf(driver->arena, "%s (all of it needs %s of memory), leave out state.h5 with checkpoint = false",
                         advice, byte_count_text(driver->arena, device_bytes(footprint)));
    // A disk too full for even a small run is the machine's fault, not the input's.
    return (needed < DEFAULT_BATCH_BYTES ? report_failure : report_error)(
        driver->diagnostics, traces ? experiment->populations.items[0].recording.where : experiment->size.where,
        "the results need about %s of disk space, and '%s' has %s free; %s, or name another folder with --out",
        byte_count_text(driver->arena, needed), results->destination.folder, byte_count_text(driver->arena, available),
        advice);
}

static bool write_inputs(const Results *results)
{
    const Experiment *experiment = results->driver->plan->experiment;
    FOR_EACH(input, experiment->inputs)
        if (!folder_holds_original(results->folder, input->copy, input->path) &&
            !(folder_may_write(results->folder, input->copy) &&
              folder_write(results->folder, input->copy, input->text, input->length)))
            return false;
    Text settings = text_new(results->driver->arena);
    write_experiment(&settings, experiment);
    return folder_write(results->folder, "run.cfg", settings.chars, settings.length);
}

static bool stores_frames(const Results *results)
{
    const Frames *frames = &results->driver->plan->experiment->populations.items[0].recording.frames;
    return frames->stored && frames->count;
}

// Whatever would stop the results from being stored should stop the run before it starts.
static bool prepare(Results *results)
{
    Arena *arena = results->driver->arena;
    const Experiment *experiment = results->driver->plan->experiment;
    results->plots = choose_plots(arena, results->driver->plan);
    FOR_EACH(plot, results->plots)
        if (!folder_may_write(results->folder, arena_printf(arena, "%s.gp", (*plot)->name)) ||
            !folder_may_write(results->folder, arena_printf(arena, "%s.bin", (*plot)->name)) ||
            !folder_may_write(results->folder, gnuplot_picture(arena, (*plot)->name)))
            return false;
    if (!folder_may_write(results->folder, "run.cfg") || !folder_may_write(results->folder, "run.json") ||
        (experiment->checkpoint_seconds > 0 && !folder_may_write(results->folder, "state.h5")) ||
        !check_disk(results) || !write_inputs(results))
        return false;
    results->tables = tables_open(arena, results->folder, experiment->writes_hdf5, stores_frames(results),
                                  outline_state(arena, experiment));
    bool is_free = results->tables != NULL;
    EACH_MEMBER(member, experiment)
        is_free = is_free && tables_may_write(results->tables, TABLE_MEASURES, member->name);
    FOR_EACH(projection, experiment->projections)
        is_free = is_free && tables_may_write(results->tables, TABLE_WEIGHTS, projection->synapse.name);
    return is_free;
}

// Some tables are only for the plots.
static bool is_stored(const Results *results, const Batch *batch)
{
    FOR_EACH(projection, results->driver->plan->experiment->projections)
        if (batch->table == TABLE_WEIGHTS && same_text(projection->synapse.name, batch->subject))
            return projection->records_weights;
    return batch->table != TABLE_FRAMES || stores_frames(results);
}

static bool take_batch(void *context, const Batch *batch)
{
    Results *results = context;
    FOR_EACH(plot, results->plots)
        if ((*plot)->table == batch->table && (!batch->subject || same_text((*plot)->subject, batch->subject)))
            (*plot)->add(*plot, batch);
    return !is_stored(results, batch) || tables_write(results->tables, batch);
}

static bool recall(void *context, const Batch *batch)
{
    return tables_read(((Results *)context)->tables, batch);
}

static bool write_plots(const Results *results, StringList *names)
{
    Arena *arena = results->driver->arena;
    FOR_EACH(plot, results->plots) {
        Drawing drawing = (*plot)->draw(*plot);
        if (!drawing.script.length)
            continue;
        if (!folder_write(results->folder, arena_printf(arena, "%s.bin", (*plot)->name), drawing.points,
                          drawing.bytes) ||
            !folder_write(results->folder, arena_printf(arena, "%s.gp", (*plot)->name), drawing.script.chars,
                          drawing.script.length))
            return false;
        PUSH(arena, *names, (*plot)->name);
    }
    return true;
}

void draw_drafts(Arena *arena, ResultFolder *folder, Destination destination, StringList names,
                 Diagnostics *diagnostics)
{
    const DrawResult *results = gnuplot_draw(arena, folder_drafts(folder), names, destination.plot, destination.show);
    for (size_t i = 0; i < names.count && (i == 0 || results[i - 1] != NO_GNUPLOT); i++)
        if (results[i] != DRAWN)
            report_warning(diagnostics, NOWHERE, "%s",
                           gnuplot_advice(arena, results[i], destination.folder, names.items[i]));
}

bool commit_results(ResultFolder *folder, Destination destination, Text *summary)
{
    StringList names = {0};
    if (!folder_commit(folder, &names))
        return false;
    text_printf(summary, "wrote   %s", path_join(summary->arena, destination.folder, ""));
    static const char *const shown[] = {"traces.csv",  "events.csv", "measures.*csv", "weights.*.csv", "spectrum.csv",
                                        "scaling.csv", "results.h5", "frames.h5",     "*.png",         "*.gif"};
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        FOR_EACH(name, names)
            if (fnmatch(shown[i], *name, 0) == 0 && !starts_with(*name, "input."))
                text_printf(summary, "  %s", *name);
    text_add(summary, "\n");
    return true;
}

static bool run_and_store(Results *results, double start, Text *summary)
{
    Driver *driver = results->driver;
    double *seconds = driver->report.seconds;
    Listener listener = results->destination.listener;
    listener.take_batch = take_batch;
    listener.recall = recall;
    listener.stores[TABLE_TRACES] = driver->plan->experiment->writes_hdf5;
    listener.stores[TABLE_FRAMES] = stores_frames(results);
    listener.batch_context = results;
    listener.scratch = folder_drafts(results->folder);
    Checkpoints *checkpoints = results->checkpoints =
        checkpoints_new(driver->arena, driver->plan, results->folder, driver->diagnostics);
    if (!prepare(results))
        return false;

    bool ran = run_spread(driver, results->destination.ranks, listener, checkpoints);
    driver->report.checkpoints = checkpoints_written(checkpoints);
    if (!ran && checkpoints_exist(checkpoints))
        driver->checkpoint = path_join(driver->arena, results->destination.folder, "state.h5");
    if (!ran)
        return false;

    double mark = seconds_now();
    StringList plots = {0};
    if (!tables_close(results->tables) || !write_plots(results, &plots))
        return false;
    seconds[PHASE_WRITE] += seconds_now() - mark;
    mark = seconds_now();
    draw_drafts(driver->arena, results->folder, results->destination, plots, driver->diagnostics);
    seconds[PHASE_PLOT] = seconds_now() - mark;
    seconds[PHASE_TOTAL] = seconds_now() - start;

    FILE *json = folder_create(results->folder, "run.json");
    if (!json)
        return false;
    report_write_json(json, &driver->report);
    describe_run(summary, driver->plan, driver);
    report_describe(summary, &driver->report);
    return folder_finish(results->folder, json, "run.json") &&
           commit_results(results->folder, results->destination, summary);
}

bool run_to_folder(Driver *driver, Destination destination, Text *summary)
{
    double start = seconds_now() - driver->report.seconds[PHASE_SETUP];
    Results results = {driver, destination, folder_open(driver->arena, destination.folder, driver->diagnostics)};
    bool stored = results.folder && run_and_store(&results, start, summary);
    tables_close(results.tables);
    folder_close(results.folder);
    driver_close(driver);
    return stored;
}
