#include "run/measures.h"

#include "base/clock.h"
#include "plan/footprint.h"
#include "plan/initial.h"
#include "run/failures.h"
#include "run/spectrum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// A block of rows, in turn.
typedef struct {
    const Experiment *experiment;
    const PopulationPlan *population;
    Batch batch;
    Tape tape;
    Column readings;
    const double *peak_frequencies;
    Part part;
    Failure *failures; // NULL if none failed
    Failures *failed;
} Table;

static void add_column(Arena *arena, Table *table, const char *name, const char *unit, Precision precision)
{
    Column column = plain_column(name, unit, NEW_ARRAY(arena, double, (size_t)table->batch.rows));
    column.precision = precision;
    column.is_whole = same_text(name, "element") || same_text(name, "trial");
    PUSH(arena, table->batch.columns, column);
}

static Table empty_table(Arena *arena, const Driver *driver, Part part, bool with_failures)
{
    const Experiment *experiment = driver->plan->experiment;
    const PopulationPlan *population = part.population;
    size_t readings = driver->part.population->stages[STAGE_READ].count;
    int64_t spacing = elements_in_a_row(population);
    int64_t rows = MIN(part.count / spacing, MAX(1, BATCH_ROWS / (int64_t)(1 + readings / 16)));
    Table table = {experiment,
                   population,
                   {.table = TABLE_MEASURES,
                    .subject = population->population->name,
                    .first_row = part.first / spacing,
                    .rows = rows,
                    .all_rows = population->elements / spacing}};
    table.part = part;
    table.peak_frequencies =
        driver->peak_frequencies ? driver->peak_frequencies + peaks_before(driver, population) : NULL;
    add_column(arena, &table, "element", NULL, PRECISION_DOUBLE);
    FOR_EACH(axis, experiment->sweep) {
        add_column(arena, &table, axis->target.name, swept_unit(population->population, axis), PRECISION_DOUBLE);
    }
    if (experiment->trials > 1)
        add_column(arena, &table, "trial", NULL, PRECISION_DOUBLE);
    NodeList values = {0};
    FOR_EACH(measure, population->measures) {
        add_column(arena, &table, measure->name, measure->unit, measure->precision);
        PUSH(arena, values, measure->value);
    }
    if (with_failures)
        add_column(arena, &table, "failed_at", population->population->model.time_unit, PRECISION_DOUBLE);
    table.tape = tape_record(arena, values);
    table.readings = (Column){.width = readings,
                              .precision = experiment->precision,
                              .values = NEW_ARRAY(arena, double, readings *(size_t)rows),
                              .row_stride = readings};
    table.failures = with_failures ? NEW_ARRAY(arena, Failure, (size_t)rows) : NULL;
    return table;
}

// `values` has room for the tape, and then for an element's peak frequencies and readings.
static void fill_row(const Table *table, int64_t row, double *values)
{
    const Experiment *experiment = table->experiment;
    const Population *population = table->population->population;
    const Column *column = table->batch.columns.items;
    int64_t element = (table->batch.first_row + row) * elements_in_a_row(table->population);
    ElementPlace place = element_place(experiment, population, element);
    set_column_value(column++, row, 0, (double)place.number);
    FOR_EACH(axis, experiment->sweep)
        set_column_value(column++, row, 0, sweep_value(axis, place.point));
    if (experiment->trials > 1)
        set_column_value(column++, row, 0, (double)place.trial);
    size_t peaks = table->population->peak_signals.count;
    double *readings = values + table->tape.size + peaks;
    for (size_t i = 0; table->peak_frequencies && i < peaks; i++)
        *(readings - 1 - i) =
            table->peak_frequencies[i * (size_t)table->part.count + (size_t)(element - table->part.first)];
    for (size_t i = 0; i < table->readings.width; i++)
        readings[i] = column_value(&table->readings, row, i);
    evaluate_for_element(&table->tape, experiment, population, element, readings, values);
    bool failed = table->failures && !isnan(table->failures[row].time);
    for (size_t i = 0; i < table->population->measures.count; i++) {
        double value = values[table->tape.roots[i]];
        set_column_value(column++, row, 0,
                         failed                                         ? NAN
                         : table->population->measures.items[i].is_time ? nearest_decimal(value)
                                                                        : value);
    }
    if (table->failures)
        set_column_value(column, row, 0, table->failures[row].time);
}

static bool fill_rows(const Table *table)
{
    bool filled = true;
#pragma omp parallel reduction(&& : filled) if (table->batch.rows > BATCH_ROWS / 8)
    {
        double *values = tape_values(&table->tape, table->population->peak_signals.count + table->readings.width);
        filled = values != NULL;
#pragma omp for
        for (int64_t row = 0; row < table->batch.rows; row++)
            if (values)
                fill_row(table, row, values);
        free(values);
    }
    return filled;
}

bool has_measures(const Plan *plan)
{
    FOR_EACH(population, plan->populations)
        if (population->measures.count)
            return true;
    return plan->experiment->sweep.count;
}

// A grid's or a network's failure ends all its cells.
static void read_failures(Driver *driver, const Table *table)
{
    const Batch *batch = &table->batch;
    bool is_coupled = table->population->population->is_coupled;
    if (!is_coupled)
        independent_read_failures(driver->schedule, batch->first_row, batch->rows, table->failures);
    for (int64_t row = 0; row < batch->rows && device_ok(driver->device); row++) {
        if (is_coupled)
            table->failures[row].time = driver_has_ended(driver) ? step_time(table->experiment, driver->ended_at) : NAN;
        else if (!isnan(table->failures[row].time))
            add_failure(table->failed, (FailedElement){batch->first_row + row, table->failures[row]});
    }
}

// A network's population lies in one stretch of each copy.
static void read_readings(const Driver *driver, const Table *table)
{
    const Population *population = table->population->population;
    const Batch *batch = &table->batch;
    size_t row_bytes = table->readings.width * precision_bytes(table->readings.precision);
    int64_t stretch = driver->network ? population->count : INT64_MAX;
    for (int64_t row = 0; row < batch->rows && table->population->measures.count;) {
        int64_t element = batch->first_row + row;
        int64_t rows = MIN(batch->rows - row, stretch - element % stretch);
        schedule_read_readings(driver->schedule,
                               element / stretch * driver->part.population->population->count +
                                   population->first_place + element % stretch,
                               rows, (char *)table->readings.values + (size_t)row * row_bytes);
        row += rows;
    }
}

static bool hand_on_rows(Driver *driver, Listener listener, Table *table)
{
    Batch *batch = &table->batch;
    int64_t end = (table->part.first + table->part.count) / elements_in_a_row(table->population);
    for (double mark = seconds_now(); batch->first_row < end; batch->first_row += batch->rows) {
        batch->rows = MIN(batch->rows, end - batch->first_row);
        read_readings(driver, table);
        if (table->failures)
            read_failures(driver, table);
        driver_charge(driver, PHASE_READBACK, &mark);
        if (!driver_ok(driver))
            return false;
        if (listener.take_batch && team_rank(driver->team) == 0 &&
            !((fill_rows(table) || driver_out_of_memory(driver)) && listener.take_batch(listener.batch_context, batch)))
            return false;
        driver_charge(driver, PHASE_WRITE, &mark);
    }
    return true;
}

static bool hand_on_table(Driver *driver, Listener listener, Part part, Failures *failed)
{
    Arena scratch = {0};
    Table table = empty_table(&scratch, driver, part, failed != NULL);
    table.failed = failed;
    driver->report.readbacks += (failed != NULL) + (table.readings.width > 0);
    bool finished = hand_on_rows(driver, listener, &table);
    arena_free(&scratch);
    return finished;
}

// A later part may fail, so each of several gives the whole table, with its column of failures.
bool finish_elements(Driver *driver, Listener listener)
{
    bool with_failures = driver->schedule->failure_count > 0 || driver_has_ended(driver) ||
                         (driver_has_parts(driver) && listener.take_batch);
    if (!with_failures && !(listener.take_batch && has_measures(driver->plan)))
        return true;
    if (listener.take_batch && !find_peak_frequencies(driver, listener))
        return false;
    schedule_gather_readings(driver->schedule);
    Failures failures = {0};
    if (driver_has_ended(driver))
        add_failure(&failures, driver->ending);
    for (size_t i = first_modelled(driver->plan->experiment); i < driver->plan->populations.count; i++) {
        const PopulationPlan *population = &driver->plan->populations.items[i];
        if ((!driver->network || population->measures.count || driver->plan->experiment->sweep.count) &&
            !hand_on_table(driver, listener, part_of(driver->part, population), with_failures ? &failures : NULL))
            return false;
    }
    return hand_on_failures(driver, listener, &failures);
}
