#include "run/rerun.h"

#include "base/files.h"
#include "model/parser.h"
#include "run/course.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    SPREAD_ELEMENTS = 24,
    RECORDED_ELEMENTS = 8,
    MAX_ROWS = 20000,
    MAX_VALUES = 1 << 22,
    LEAST_ROWS = 100,
    MAX_STIFF_STATES = 50,
    SAMPLED_GRIDS = 3
};

static void add_element(Arena *arena, Experiment *sample, int64_t element)
{
    FOR_EACH(chosen, sample->sample)
        if (*chosen == element)
            return;
    PUSH(arena, sample->sample, element);
}

static void add_variable(Arena *arena, NameList *variables, Map *seen, Name name)
{
    if (!map_get_name(seen, name.name))
        PUSH(arena, *variables, name);
    map_put_name(arena, seen, name.name, name.name);
}

// Steps of the golden ratio spread cells over a grid, and not along one of its lines.
static ElementChoice spread_cells(Arena *arena, const Experiment *sample, const Population *population)
{
    int64_t all = element_count(sample, population);
    int64_t count = SPREAD_ELEMENTS + RECORDED_ELEMENTS;
    if (all <= 4 * count)
        return (ElementChoice){.count = all, .step = 1};
    int64_t *cells = NEW_ARRAY(arena, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        cells[i] =
            i * (all / count) + (int64_t)(fmod((double)i * (sqrt(5) - 1) / 2, 1) * floor((double)all / (double)count));
    return (ElementChoice){count, cells};
}

static Recording recording_of(Arena *arena, const Experiment *sample, const Population *population)
{
    const Recording *asked = &population->recording;
    Recording recording = {.where = asked->where,
                           .elements = population->is_coupled
                                           ? spread_cells(arena, sample, population)
                                           : (ElementChoice){.count = (int64_t)sample->sample.count, .step = 1}};
    Map seen = {0};
    FOR_EACH(name, asked->variables)
        add_variable(arena, &recording.variables, &seen, *name);
    FOR_EACH(declaration, population->model.declarations)
        if ((*declaration)->kind == DECLARE_STATE && !population->spikes_copy)
            add_variable(arena, &recording.variables, &seen, (Name){(*declaration)->name, (*declaration)->where});
    recording.enabled = recording.variables.count > 0;
    return recording.enabled ? recording : (Recording){.where = asked->where};
}

static void choose_times(Experiment *sample, int64_t row_values)
{
    int64_t intervals = MIN(MAX_ROWS, MAX(LEAST_ROWS, MAX_VALUES / row_values));
    FOR_EACH(population, sample->populations) {
        Recording *recording = &population->recording;
        recording->from = 0;
        recording->first_step = 0;
        recording->every = divide_rounding_up(sample->steps, intervals);
        recording->interval =
            recording->every ? (double)recording->every * sample->dt : sample->duration / (double)intervals;
        recording->rows = 1 + (recording->every ? divide_rounding_up(sample->steps, recording->every) : intervals);
    }
}

static void count_events(Arena *arena, const PopulationPlan *planned, Population *population)
{
    population->measures = (NewValues){0};
    FOR_EACH(measure, planned->population->measures)
        PUSH(arena, population->measures, *measure);
    Diagnostics unheard = diagnostics_new(arena);
    FOR_EACH(event, planned->events) {
        const char *text = arena_printf(arena, "count(%s)", event->name);
        const Declaration *hiding = model_find(&population->model, "count");
        if (!hiding || is_value(hiding))
            PUSH(arena, population->measures,
                 (NewValue){{text, event->where},
                            parse_expression(arena, whole_source(source_from_text(arena, "", text)), &unheard)});
    }
}

static void choose_sample(Arena *arena, const PopulationPlan *planned, Experiment *sample)
{
    const Recording *asked = &planned->population->recording;
    bool of_copies = is_grid(sample);
    for (int64_t i = 0; !of_copies && i < MIN(asked->elements.count, RECORDED_ELEMENTS); i++)
        add_element(arena, sample, chosen_element(&asked->elements, i));
    for (int i = 0, count = of_copies ? SAMPLED_GRIDS : SPREAD_ELEMENTS; i < count; i++)
        add_element(arena, sample,
                    llround((double)((of_copies ? sample->copies : planned->elements) - 1) * i / (count - 1)));
}

Experiment *sample_of(Arena *arena, const Plan *plan)
{
    Experiment *sample = quiet_copy(arena, plan->experiment);
    if (!plan->network)
        choose_sample(arena, plan->populations.items, sample);
    int64_t row_values = 0;
    for (size_t i = first_modelled(sample); i < plan->populations.count; i++) {
        Population *population = &sample->populations.items[i];
        population->recording = recording_of(arena, sample, population);
        row_values += population->recording.elements.count * (int64_t)population->recording.variables.count;
        count_events(arena, &plan->populations.items[i], population);
    }
    if (row_values)
        choose_times(sample, row_values);
    if (plan->network)
        join_populations(arena, sample);
    return sample;
}

Experiment *in_double(Arena *arena, const Experiment *experiment)
{
    Experiment *copy = experiment_copy(arena, experiment);
    copy->precision = PRECISION_DOUBLE;
    return copy;
}

Experiment *refined(Arena *arena, const Plan *plan)
{
    const Experiment *given = plan->experiment;
    const PopulationPlan *population = &plan->populations.items[0];
    bool steps_are_drawn = population->draws.count > 0 && !controls_error(given);
    if (population->has_map || (steps_are_drawn && population->draws_beside_noise))
        return NULL;
    Experiment *finer = in_double(arena, given);
    if (steps_are_drawn || population->population->is_coupled) {
        finer->method = given->method == METHOD_RUSH_LARSEN ? METHOD_RUSH_LARSEN
                        : given->method == METHOD_RK4       ? METHOD_HEUN
                                                            : METHOD_RK4;
        finer->halves_step = true;
        finer->dt /= 2;
        finer->steps *= 2;
        FOR_EACH(each, finer->populations)
            each->recording.every *= 2;
        return finer;
    }
    bool was_adaptive = given->method == METHOD_ADAPTIVE && population->moving <= MAX_STIFF_STATES;
    finer->method = was_adaptive ? METHOD_STIFF : METHOD_ADAPTIVE;
    finer->may_turn_stiff = !was_adaptive;
    finer->steps = 0;
    finer->tolerance = fmax(fmin(given->tolerance / 100, 1e-9), 1e-13);
    finer->absolute_tolerance = fmin(given->absolute_tolerance / 100, 1e-12);
    finer->populations.items[0].recording.every = 0;
    return finer;
}

// Gives how many columns are the population's.
static size_t keep_traces(const PopulationPlan *population, const Batch *batch, const Column *columns, double *traces)
{
    size_t variables = population->stages[STAGE_OBSERVE].count;
    size_t recorded = (size_t)population->population->recording.elements.count;
    size_t rows = (size_t)population->population->recording.rows;
    for (int64_t row = 0; row < batch->rows; row++)
        for (size_t i = 0; i < variables * recorded; i++)
            traces[i * rows + (size_t)(batch->first_row + row)] =
                column_value(&columns[i / recorded], row, i % recorded);
    return variables;
}

static bool keep_batch(void *context, const Batch *batch)
{
    Rerun *results = context;
    const Experiment *experiment = results->plan->experiment;
    size_t first_measure = 1 + experiment->sweep.count + (experiment->trials > 1);
    size_t passed = 1;
    for (size_t k = first_modelled(experiment); k < experiment->populations.count; k++) {
        const PopulationPlan *population = &results->plan->populations.items[k];
        if (batch->table == TABLE_TRACES)
            passed += keep_traces(population, batch, batch->columns.items + passed, results->kept[k].traces);
        if (batch->table != TABLE_MEASURES ||
            (batch->subject && !same_text(batch->subject, population->population->name)))
            continue;
        for (size_t i = 0; i < population->measures.count; i++)
            for (int64_t row = 0; row < batch->rows; row++)
                results->kept[k].measures[(int64_t)i * population->elements + batch->first_row + row] =
                    column_value(&batch->columns.items[first_measure + i], row, 0);
    }
    return true;
}

static Kept room_for(Arena *arena, const PopulationPlan *population)
{
    const Recording *recording = &population->population->recording;
    size_t samples = population->stages[STAGE_OBSERVE].count * (size_t)(recording->rows * recording->elements.count);
    size_t measures = population->measures.count * (size_t)population->elements;
    return (Kept){NEW_ARRAY(arena, double, samples), NEW_ARRAY(arena, double, measures)};
}

bool rerun(Arena *arena, const Experiment *experiment, Listener listener, Rerun *results, Diagnostics *diagnostics,
           bool *interrupted)
{
    Diagnostics own = diagnostics_new(arena);
    Driver driver = {.arena = arena, .diagnostics = &own, .plan = make_plan(arena, experiment, &own)};
    bool ran = driver.plan != NULL;
    if (ran) {
        *results = (Rerun){driver.plan, NEW_ARRAY(arena, Kept, experiment->populations.count)};
        for (size_t i = first_modelled(experiment); i < experiment->populations.count; i++)
            results->kept[i] = room_for(arena, &driver.plan->populations.items[i]);
        listener.take_batch = keep_batch;
        listener.batch_context = results;
        ran = driver_open(&driver) && driver_run(&driver, listener) &&
              !(experiment->populations.items[0].is_coupled && driver.failures);
    }
    driver_close(&driver);
    *interrupted = driver.interrupted;
    if (!ran || driver.failures)
        diagnostics_adopt(diagnostics, &own);
    return ran;
}
