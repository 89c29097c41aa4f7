#include "run/spectrum.h"

#include "run/course.h"
#include "run/transform.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

// All signals together get about ALL_SAMPLES. Error control is sampled this many times in an average step.
enum {
    ALL_SAMPLES = 1 << 28,
    LEAST_SAMPLES = 1 << 12,
    MOST_SAMPLES = 1 << 20,
    ROWS_PER_STEP = 8,
    MOST_SPACING = 1 << 20
};
// However many signals there are, a peak must not be thinned away. A map can turn round on every step.
enum { SAFE_SPACING = 8, MOST_SAFE_SAMPLES = 1 << 22 };
static const double TRACE_BYTES = 1 << 30;

// Where a recorded cell's signals go. In a network, its population may have fewer kinds than another.
typedef struct {
    Column *const *columns;
    size_t kinds;
    size_t position;
} Outlet;

// One such run. Its signals come kind by kind, each for every element or copy of a part.
typedef struct {
    Driver driver;
    Sampling sampling;
    Transform *transform;
    size_t kinds;
    size_t width; // elements or copies, in all
    size_t done;
    bool finds_peaks;       // so that a column has one row
    Column *const *columns; // for each kind; in a network, for each population's in turn
    const Outlet *outlets;  // of a network's cells
} Analysis;

// Of the outer run's elements.
static Part range_of(const Driver *outer, const Analysis *analysis)
{
    return analysis->finds_peaks ? outer->part : whole_part(outer->plan);
}

// A run that only records, from the transient on, as finely as it steps.
static Experiment *bare_copy(const Driver *driver, double band)
{
    Experiment *experiment = quiet_copy(driver->arena, driver->plan->experiment);
    Population *population = experiment->populations.items;
    Recording recording = {.enabled = true, .where = population->recording.where, .from = experiment->transient};
    double span = experiment->duration - experiment->transient;
    if (controls_error(experiment)) {
        double wanted = fmax(ROWS_PER_STEP * (double)driver->report.steps,
                             fmax(LEAST_SAMPLES, isfinite(band) ? 4 * band * span : 0));
        recording.rows = (int64_t)exp2(ceil(log2(wanted)));
        recording.interval = span / (double)(recording.rows - 1);
    } else {
        recording.first_step = transient_steps(experiment);
        recording.every = 1;
        recording.interval = experiment->dt;
        recording.rows = experiment->steps - recording.first_step + 1;
    }
    FOR_EACH(each, experiment->populations) {
        each->recording = recording;
        each->measures.count = 0;
    }
    experiment->transient = 0;
    return experiment;
}

static Sampling sampling_for(const Experiment *experiment, double signals, double safe_spacing, double band)
{
    const Recording *recording = &experiment->populations.items[0].recording;
    double samples = exp2(floor(log2(fmin(fmax(ALL_SAMPLES / signals, LEAST_SAMPLES), MOST_SAMPLES))));
    samples = fmax(samples, fmin(ceil((double)recording->rows / safe_spacing), MOST_SAFE_SAMPLES));
    samples = fmax(samples, (double)recording->rows / MOST_SPACING);
    if (isfinite(band))
        samples = fmax(samples, 12 * band * (double)recording->rows * recording->interval);
    return choose_sampling(recording->rows, recording->interval, (int64_t)samples, band);
}

static bool take_packed(void *context, Packed packed)
{
    Analysis *analysis = context;
    Driver *driver = &analysis->driver;
    size_t signals = packed.row_values;
    if (!analysis->transform)
        analysis->transform = transform_new(driver->arena, driver->device, analysis->sampling, signals,
                                            driver->plan->experiment->precision);
    if (!transform_add(analysis->transform, packed))
        return device_ok(driver->device);
    const double *results =
        (analysis->finds_peaks ? transform_peaks : transform_densities)(analysis->transform, signals);
    size_t width = signals / analysis->kinds;
    int64_t rows = analysis->finds_peaks ? 1 : analysis->sampling.bins;
    for (size_t signal = 0; signal < signals; signal++, results += rows) {
        Outlet outlet = analysis->outlets
                            ? analysis->outlets[signal % width]
                            : (Outlet){analysis->columns, analysis->kinds, analysis->done + signal % width};
        for (int64_t row = 0; signal / width < outlet.kinds && row < rows; row++)
            set_column_value(outlet.columns[signal / width], row, outlet.position, results[row]);
    }
    analysis->done += width;
    return device_ok(driver->device);
}

// Failed elements are already reported, and leave NaN here. An empty range is all of them.
static bool run_analysis(Driver *outer, Listener listener, Experiment *experiment, Analysis *analysis,
                         int64_t part_elements, Part range)
{
    if (is_network(experiment))
        join_populations(outer->arena, experiment);
    Diagnostics own = diagnostics_new(outer->arena);
    Driver *driver = &analysis->driver;
    *driver = (Driver){.arena = outer->arena,
                       .diagnostics = &own,
                       .plan = make_plan(outer->arena, experiment, &own),
                       .tuning = outer->tuning,
                       .info = outer->info,
                       .team = outer->team};
    driver->tuning.part_elements = part_elements;
    Listener taking = {.take_packed = take_packed,
                       .batch_context = analysis,
                       .progress = listener.progress,
                       .progress_context = listener.progress_context};
    bool ran = driver->plan && driver_open(driver) &&
               (range.count ? driver_run_range(driver, taking, range, NULL) : driver_run(driver, taking));
    transform_free(analysis->transform);
    analysis->transform = NULL;
    driver_close(driver);
    outer->interrupted |= driver->interrupted;
    outer->report.launches += driver->report.launches;
    for (Phase phase = 0; phase < PHASE_TOTAL; phase++)
        outer->report.seconds[phase] += driver->report.seconds[phase];
    if (!ran)
        diagnostics_adopt(outer->diagnostics, &own);
    return ran;
}

// A grid's cells cannot run apart, so its copies run again for each share of the recorded ones that has room.
static bool analyse_cells(Driver *outer, Listener listener, const Experiment *experiment, Analysis *analysis,
                          int64_t room)
{
    const Population *population = experiment->populations.items;
    const ElementChoice *wanted = &population->recording.elements;
    for (int64_t next = 0; next < wanted->count;) {
        Experiment *share = experiment_copy(outer->arena, experiment);
        LIST(int64_t) cells = {0};
        analysis->done = (size_t)next;
        for (; next < wanted->count && (int64_t)cells.count < room; next++) {
            int64_t element = chosen_element(wanted, next);
            if (!share->sample.count || share->sample.items[share->sample.count - 1] != element / population->count) {
                if (share->sample.count && element_count(share, population) >= outer->part_elements)
                    break;
                PUSH(outer->arena, share->sample, element / population->count);
            }
            PUSH(outer->arena, cells,
                 ((int64_t)share->sample.count - 1) * population->count + element % population->count);
        }
        share->populations.items[0].recording.elements = (ElementChoice){(int64_t)cells.count, cells.items};
        if (!run_analysis(outer, listener, share, analysis, outer->part_elements, (Part){0}))
            return false;
    }
    return true;
}

static size_t kinds_of(const Population *population)
{
    return population->recording.variables.count + population->recording.signals.count;
}

// Some copies of a network run for each share of their recorded cells that has room.
static bool analyse_members(Driver *outer, Listener listener, const Experiment *experiment, Analysis *analysis,
                            int64_t room, Part copies)
{
    for (int64_t first = 0;; first += room) {
        Experiment *share = experiment_copy(outer->arena, experiment);
        LIST(Outlet) outlets = {0};
        Column *const *columns = analysis->columns;
        int64_t passed = 0;
        EACH_MEMBER(member, share) {
            ElementChoice *wanted = &member->recording.elements;
            Part own = part_of(copies, &outer->plan->populations.items[member - share->populations.items]);
            LIST(int64_t) cells = {0};
            for (int64_t i = 0; kinds_of(member) && i < wanted->count && passed < first + room; i++) {
                int64_t element = chosen_element(wanted, i);
                if (element < own.first || element >= own.first + own.count || passed++ < first)
                    continue;
                PUSH(outer->arena, cells, element);
                PUSH(outer->arena, outlets, (Outlet){columns, kinds_of(member), (size_t)i});
            }
            *wanted = (ElementChoice){(int64_t)cells.count, cells.items, .step = 1};
            columns += kinds_of(member);
        }
        analysis->outlets = outlets.items;
        if (!outlets.count || !run_analysis(outer, listener, share, analysis, copies.count, copies))
            return !outlets.count;
    }
}

static bool analyse_networks(Driver *outer, Listener listener, const Experiment *experiment, Analysis *analysis,
                             int64_t room)
{
    Part range = range_of(outer, analysis);
    for (int64_t at = 0; at < range.count; at += outer->part_elements)
        if (!analyse_members(outer, listener, experiment, analysis, room,
                             (Part){range.population, range.first + at, MIN(outer->part_elements, range.count - at)}))
            return false;
    return true;
}

// Of a run that records elements.
static void count_signals(Analysis *analysis, const Experiment *experiment)
{
    analysis->kinds = analysis->width = 0;
    FOR_EACH(population, experiment->populations) {
        analysis->kinds = MAX(analysis->kinds, kinds_of(population));
        analysis->width += kinds_of(population) ? (size_t)population->recording.elements.count : 0;
    }
}

// The places of the width are copies, or else the recorded elements.
static bool analyse(Driver *outer, Listener listener, Experiment *experiment, Analysis *analysis, bool of_copies)
{
    const DeviceInfo *device = outer->info;
    double bytes = fmin(device->shares_host_memory ? TRACE_BYTES / 8 : TRACE_BYTES,
                        fmin(device->max_buffer_bytes, device->memory_bytes / 16));
    double each =
        2 * (double)(analysis->kinds * precision_bytes(experiment->precision)) * (double)analysis->sampling.length;
    int64_t room = team_least(outer->team, (int64_t)fmax(1, fmin(bytes / each, (double)analysis->width)));
    if (is_grid(experiment) && !of_copies)
        return analyse_cells(outer, listener, experiment, analysis, room);
    if (is_network(experiment) && !of_copies)
        return analyse_networks(outer, listener, experiment, analysis, room);
    int64_t unit = of_copies ? experiment->populations.items[0].count : 1;
    return run_analysis(outer, listener, experiment, analysis,
                        MIN(room * unit, MAX(outer->part_elements / unit * unit, unit)),
                        analysis->finds_peaks ? outer->part : (Part){0});
}

static size_t peaks_in(const Plan *plan, Part part, const PopulationPlan *end)
{
    size_t peaks = 0;
    for (const PopulationPlan *population = plan->populations.items; population < end; population++)
        peaks += population->peak_signals.count * (size_t)part_of(part, population).count;
    return peaks;
}

static size_t all_peaks(const Plan *plan)
{
    return peaks_in(plan, whole_part(plan), plan->populations.items + plan->populations.count);
}

bool has_peaks(const Plan *plan)
{
    return all_peaks(plan) > 0;
}

size_t peaks_before(const Driver *driver, const PopulationPlan *population)
{
    return peaks_in(driver->plan, driver->part, population);
}

bool has_spectra(const Plan *plan)
{
    return has_peaks(plan) || plan->experiment->populations.items[0].spectrum.count;
}

bool find_peak_frequencies(Driver *driver, Listener listener)
{
    const Plan *plan = driver->plan;
    size_t peaks = peaks_before(driver, plan->populations.items + plan->populations.count);
    free(driver->peak_frequencies);
    double *next = driver->peak_frequencies = peaks ? calloc(peaks, sizeof(double)) : NULL;
    if (!next)
        return !peaks || driver_out_of_memory(driver);
    for (size_t i = 0; i < peaks; i++)
        next[i] = NAN;
    if (driver_has_ended(driver))
        return true;
    Experiment *experiment = bare_copy(driver, INFINITY);
    LIST(Column *) columns = {0};
    for (size_t i = first_modelled(experiment); i < plan->populations.count; i++) {
        const PopulationPlan *population = &plan->populations.items[i];
        Recording *recording = &experiment->populations.items[i].recording;
        recording->signals = population->peak_signals;
        Part own = part_of(driver->part, population);
        recording->elements = (ElementChoice){.count = own.count, .first = own.first, .step = 1};
        for (size_t kind = 0; kind < recording->signals.count; kind++, next += own.count) {
            Column *column = NEW(driver->arena, Column);
            *column = plain_column(NULL, NULL, next);
            PUSH(driver->arena, columns, column);
        }
    }
    Analysis analysis = {.sampling = sampling_for(experiment, (double)all_peaks(plan),
                                                  driver->part.population->has_map ? 1 : SAFE_SPACING, INFINITY),
                         .finds_peaks = true,
                         .columns = columns.items};
    count_signals(&analysis, experiment);
    return analyse(driver, listener, experiment, &analysis, false);
}

static const char *density_unit(Arena *arena, const char *unit, const char *time_unit)
{
    return unit && time_unit ? arena_printf(arena, "(%s)^2*%s", unit, time_unit) : NULL;
}

// Adds the name to the run that records it, of elements or of reductions, and gives its column.
static Column spectrum_column(const Driver *driver, size_t owner, Name name, Experiment *const runs[2], int64_t bins)
{
    Arena *arena = driver->arena;
    const PopulationPlan *planned = &driver->plan->populations.items[owner];
    const Population *population = planned->population;
    const Declaration *declaration = model_find(&population->model, name.name);
    ElementChoice choice = population->recording.elements;
    Column column = {full_name(arena, population, name.name), declaration ? declaration->unit : NULL,
                     .precision = runs[0]->precision};
    for (size_t i = 0; i < planned->reductions.count; i++) {
        if (!same_text(planned->reductions.items[i].name, name.name))
            continue;
        choice = (ElementChoice){.count = runs[1]->copies, .step = 1};
        column.unit = planned->reductions.items[i].unit;
        column.of_copies = true;
        PUSH(arena, runs[1]->populations.items[owner].recording.across, population->recording.across.items[i]);
    }
    if (!column.of_copies) {
        column.owner = population->name;
        PUSH(arena, runs[0]->populations.items[owner].recording.variables, name);
        runs[0]->populations.items[owner].recording.elements = choice;
    }
    int64_t *numbers = NEW_ARRAY(arena, int64_t, (size_t)choice.count);
    for (int64_t i = 0; i < choice.count; i++)
        numbers[i] = chosen_element(&choice, i);
    column.elements = column.of_copies && choice.count == 1 ? NULL : numbers;
    column.width = (size_t)choice.count;
    column.unit = density_unit(arena, column.unit, population->model.time_unit);
    column.row_stride = column.width;
    column.values = arena_alloc(arena, column.width * (size_t)bins, precision_bytes(column.precision));
    return column;
}

bool take_spectra(Driver *driver, Listener listener)
{
    Arena *arena = driver->arena;
    const Population *population = driver->plan->experiment->populations.items;
    const ElementChoice *choice = &population->recording.elements;
    if (!population->spectrum.count)
        return true;
    double band = 0.5 / population->recording.interval;
    Experiment *const runs[2] = {bare_copy(driver, band), bare_copy(driver, band)};
    Sampling sampling = sampling_for(runs[0], INFINITY, INFINITY, band);

    double *frequencies = NEW_ARRAY(arena, double, (size_t)sampling.bins);
    for (int64_t bin = 0; bin < sampling.bins; bin++)
        frequencies[bin] = nearest_decimal((double)bin * sampling.resolution);
    const char *time_unit = population->model.time_unit;
    Batch batch = {.table = TABLE_SPECTRUM, .rows = sampling.bins, .all_rows = sampling.bins};
    PUSH(arena, batch.columns,
         plain_column("frequency", time_unit ? arena_printf(arena, "1/%s", time_unit) : NULL, frequencies));
    for (size_t i = first_modelled(runs[0]); i < driver->plan->populations.count; i++)
        FOR_EACH(name, driver->plan->populations.items[i].population->spectrum)
            PUSH(arena, batch.columns, spectrum_column(driver, i, *name, runs, sampling.bins));
    // Independent elements run by themselves.
    if (!population->is_coupled) {
        for (int64_t i = 0; i < choice->count; i++)
            PUSH(arena, runs[0]->sample, chosen_element(choice, i));
        runs[0]->populations.items[0].recording.elements = (ElementChoice){.count = choice->count, .step = 1};
    }
    for (int of_copies = 0; of_copies <= 1; of_copies++) {
        LIST(Column *) columns = {0};
        for (size_t i = 1; i < batch.columns.count; i++)
            if (batch.columns.items[i].of_copies == of_copies)
                PUSH(arena, columns, &batch.columns.items[i]);
        if (!columns.items)
            continue;
        Analysis analysis = {
            .sampling = sampling, .kinds = columns.count, .width = columns.items[0]->width, .columns = columns.items};
        if (!of_copies)
            count_signals(&analysis, runs[0]);
        if (!analyse(driver, listener, runs[of_copies], &analysis, of_copies))
            return false;
    }
    return team_rank(driver->team) > 0 || listener.take_batch(listener.batch_context, &batch);
}
