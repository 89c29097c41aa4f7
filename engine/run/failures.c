#include "run/failures.h"

#include <sys/param.h>

void add_failure(Failures *failures, FailedElement failed)
{
    if (failures->count < MAX_FAILURES_NAMED)
        failures->first[failures->count] = failed;
    failures->count++;
}

bool hand_on_failures(Driver *driver, Listener listener, const Failures *failures)
{
    double values[FAILURE_COLUMNS][MAX_FAILURES_NAMED] = {0};
    Column columns[FAILURE_COLUMNS] = {plain_column("element", NULL, values[FAILURE_ELEMENT]),
                                       plain_column("t", NULL, values[FAILURE_TIME]),
                                       plain_column("cause", NULL, values[FAILURE_CAUSE])};
    Batch batch = {TABLE_FAILURES,
                   {columns, FAILURE_COLUMNS},
                   .rows = MIN(failures->count, MAX_FAILURES_NAMED),
                   .all_rows = failures->count};
    for (int64_t row = 0; row < batch.rows; row++) {
        values[FAILURE_ELEMENT][row] = (double)failures->first[row].element;
        values[FAILURE_TIME][row] = failures->first[row].failure.time;
        values[FAILURE_CAUSE][row] = (double)failures->first[row].failure.cause;
    }
    if (!listener.takes_failures)
        report_failures(driver, &batch);
    return !listener.takes_failures || !batch.rows || listener.take_batch(listener.batch_context, &batch);
}

static void report_failed_element(Driver *driver, int64_t element, Failure failure)
{
    Arena *arena = driver->arena;
    const Experiment *experiment = driver->plan->experiment;
    const PopulationPlan *population =
        &driver->plan->populations.items[driver->plan->network ? find_member(experiment, &element) : 0];
    bool single = experiment->precision == PRECISION_SINGLE;
    const char *label = driver->plan->network ? copy_label(arena, experiment, element / population->population->count)
                                              : element_label(arena, experiment, element);
    label = experiment->copies > 1 || is_grid(experiment) ? arena_printf(arena, " (%s)", label) : "";
    if (driver->plan->network)
        label = arena_printf(arena, " of '%s'%s", population->population->name, label);
    const char *who = arena_printf(arena, "element %lld%s",
                                   (long long)element_place(experiment, population->population, element).number, label);
    const char *time = number_text(arena, failure.time);
    const Slot *slots = population->slots[SLOT_STATE].items;
    size_t first_event = population->checked + population->moving;
    if (failure.cause < population->checked) {
        const char *advice = failure.time == 0                    ? "its initial value"
                             : controls_error(experiment)         ? "what the events assign to it"
                             : population->population->is_coupled ? "the equations, or try a smaller dt"
                             : single ? "the equations, or try double precision, a smaller dt or none"
                                      : "the equations, or try a smaller dt or none";
        report_failure(driver->diagnostics, slots[failure.cause].where,
                       "state '%s' of %s is not finite at t = %s; check %s", slots[failure.cause].name, who, time,
                       advice);
    } else if (failure.cause < first_event) {
        const Slot *slot = &slots[failure.cause - population->checked];
        report_failure(
            driver->diagnostics, slot->where,
            "the step of %s shrinks without end at t = %s, for state '%s'; there it may stop being finite, or "
            "chatter at a switch%s%s",
            who, time, slot->name,
            experiment->method == METHOD_ADAPTIVE && !experiment->may_turn_stiff ? ", or need method = \"stiff\"" : "",
            single ? ", or need double precision" : "");
    } else if (failure.cause < first_event + population->events.count) {
        Name event = population->events.items[failure.cause - first_event];
        report_failure(driver->diagnostics, event.where,
                       "event '%s' of %s piles up at t = %s; give it a hold, or a condition that ends it", event.name,
                       who, time);
    } else {
        report_failure(
            driver->diagnostics, NOWHERE,
            "at t = %s a delay of %s spans more than the %lld steps that its history holds; run fewer elements, "
            "loosen the tolerance or use a fixed step",
            time, who, (long long)(population->history.rows - population->history.spare_rows));
    }
}

void report_failures(Driver *driver, const Batch *batch)
{
    const Column *columns = batch->columns.items;
    for (int64_t row = 0; row < MIN(batch->rows, MAX_FAILURES_NAMED - driver->failures); row++)
        report_failed_element(driver, (int64_t)column_value(&columns[FAILURE_ELEMENT], row, 0),
                              (Failure){column_value(&columns[FAILURE_TIME], row, 0),
                                        (size_t)column_value(&columns[FAILURE_CAUSE], row, 0)});
    driver->failures += batch->all_rows;
}

void report_failure_count(const Driver *driver, bool has_table)
{
    if (driver->failures > MAX_FAILURES_NAMED && !driver->plan->experiment->populations.items[0].is_coupled)
        report_failure(driver->diagnostics, NOWHERE, "%lld of %lld elements failed%s", (long long)driver->failures,
                       (long long)driver->report.elements,
                       has_table ? "; the measures have the time of each, under failed_at" : "");
}
