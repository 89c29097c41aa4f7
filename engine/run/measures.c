#include "run/measures.h"

#include "output/csv.h"

#include <math.h>
#include <sys/param.h>

enum { BLOCK_ROWS = 1 << 16, MAX_FAILURES_NAMED = 5 };

static const char FILE_NAME[] = "measures.csv";

const char *element_label(Arena *arena, const Experiment *experiment, int64_t element)
{
    const Population *population = &experiment->populations.items[0];
    ElementPlace place = element_place(experiment, population, element);
    Text label = text_new(arena);
    FOR_EACH(axis, experiment->sweep)
        text_printf(&label, "%s%s = %.4g", label.length ? ", " : "", axis->target.name, sweep_value(axis, place.point));
    if (experiment->trials > 1)
        text_printf(&label, "%strial %lld", label.length ? ", " : "", (long long)place.trial);
    if (population->count > 1)
        text_printf(&label, "%s%s %lld", label.length ? ", " : "", label.length ? "index" : "element",
                    (long long)place.index);
    return label.chars;
}

static void report_failed_element(const Driver *driver, int64_t element, Failure failure)
{
    const Experiment *experiment = driver->plan->experiment;
    const Slot *slot = &driver->plan->populations.items[0].slots[SLOT_STATE].items[failure.slot];
    const char *label = experiment->copies > 1
                            ? arena_printf(driver->arena, " (%s)", element_label(driver->arena, experiment, element))
                            : "";
    const char *advice = failure.step == 0 ? "check its initial value"
                         : experiment->precision == PRECISION_SINGLE
                             ? "check the equations, or try a smaller dt or double precision"
                             : "check the equations, or try a smaller dt";
    report_failure(driver->diagnostics, slot->where, "state '%s' of element %lld%s is not finite at t = %s; %s",
                   slot->name, (long long)element, label,
                   number_text(driver->arena, step_time(experiment, failure.step)), advice);
}

static void add_column(Arena *arena, Batch *batch, const char *name, int64_t rows)
{
    PUSH(arena, batch->columns, plain_column(name, NULL, NEW_ARRAY(arena, double, (size_t)rows)));
}

static Batch empty_table(Arena *arena, const Experiment *experiment, bool with_failures, int64_t rows)
{
    Batch batch = {0};
    add_column(arena, &batch, "element", rows);
    FOR_EACH(axis, experiment->sweep)
        add_column(arena, &batch, axis->target.name, rows);
    if (experiment->trials > 1)
        add_column(arena, &batch, "trial", rows);
    if (with_failures)
        add_column(arena, &batch, "failed_at", rows);
    return batch;
}

static void fill_table(const Batch *batch, const Experiment *experiment, const Failure *failures)
{
    for (int64_t row = 0; row < batch->rows; row++) {
        const Column *column = batch->columns.items;
        int64_t element = batch->first_row + row;
        ElementPlace place = element_place(experiment, &experiment->populations.items[0], element);
        ((double *)column++->values)[row] = (double)element;
        FOR_EACH(axis, experiment->sweep)
            ((double *)column++->values)[row] = sweep_value(axis, place.point);
        if (experiment->trials > 1)
            ((double *)column++->values)[row] = (double)place.trial;
        if (failures)
            ((double *)column->values)[row] = failures[row].step < 0 ? NAN : step_time(experiment, failures[row].step);
    }
}

bool finish_elements(Driver *driver, ResultFolder *folder)
{
    const Experiment *experiment = driver->plan->experiment;
    int64_t elements = driver->report.elements;
    int64_t failed = independent_failure_count(driver->schedule);
    if (!failed && !(folder && experiment->sweep.count))
        return true;
    FILE *file = folder ? folder_create(folder, FILE_NAME) : NULL;
    int64_t block = MIN(elements, BLOCK_ROWS);
    Batch batch = empty_table(driver->arena, experiment, failed > 0, block);
    Failure *failures = failed ? NEW_ARRAY(driver->arena, Failure, (size_t)block) : NULL;
    int64_t named = 0;
    for (; batch.first_row < elements && !(file && ferror(file)); batch.first_row += block) {
        batch.rows = MIN(block, elements - batch.first_row);
        if (failures) {
            independent_read_failures(driver->schedule, batch.first_row, batch.rows, failures);
            driver->report.readbacks++;
            if (!device_ok(driver->device))
                break;
            for (int64_t row = 0; row < batch.rows; row++)
                if (failures[row].step >= 0 && named++ < MAX_FAILURES_NAMED)
                    report_failed_element(driver, batch.first_row + row, failures[row]);
        }
        if (file) {
            fill_table(&batch, experiment, failures);
            csv_write_batch(file, &batch);
        }
    }
    if (failed > MAX_FAILURES_NAMED)
        report_failure(driver->diagnostics, NOWHERE, "%lld of %lld elements failed%s", (long long)failed,
                       (long long)elements, file ? "; measures.csv has the time of each, under failed_at" : "");
    return (!folder || (file && folder_finish(folder, file, FILE_NAME))) && device_ok(driver->device);
}
