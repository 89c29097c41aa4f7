#include "run/final_state.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

// A network's population lies in one stretch of each copy, so its rows are picked from a window over the places.
typedef struct {
    Driver *driver;
    Part part; // of the population
    Batch batch;
    size_t bytes; // of a value
    char *values; // a line for each column, as the window has
    char *window;
    int64_t window_first;
    int64_t window_count;
    Failure *failures;
} StateTable;

static void pick_rows(StateTable *table, int64_t room)
{
    const Population *population = table->part.population->population;
    Part places = table->driver->part;
    size_t lines = table->batch.columns.count;
    for (int64_t row = 0, length = 0; row < table->batch.rows; row += length) {
        int64_t element = table->batch.first_row + row;
        int64_t index = element % population->count;
        int64_t place =
            element / population->count * places.population->population->count + population->first_place + index;
        if (place >= table->window_first + table->window_count) {
            table->window_first = place;
            table->window_count = MIN(room, places.first + places.count - place);
            schedule_read_states(table->driver->schedule, lines, place, table->window_count, table->window);
        }
        length = MIN(MIN(table->batch.rows - row, population->count - index),
                     table->window_first + table->window_count - place);
        for (int64_t line = 0; line < (int64_t)lines; line++)
            memcpy(table->values + (size_t)(line * table->batch.rows + row) * table->bytes,
                   table->window + (size_t)(line * table->window_count + place - table->window_first) * table->bytes,
                   (size_t)length * table->bytes);
    }
}

// A place in a grid with no cell has NaN in its first state, and anything in the others.
static void blank_rows(const StateTable *table)
{
    const Batch *batch = &table->batch;
    if (table->failures)
        independent_read_failures(table->driver->schedule, batch->first_row, batch->rows, table->failures);
    for (int64_t row = 0; (table->failures || table->driver->tissue) && row < batch->rows; row++)
        if (table->failures ? !isnan(table->failures[row].time) : isnan(column_value(batch->columns.items, row, 0)))
            FOR_EACH(column, batch->columns)
                set_column_value(column, row, 0, NAN);
}

static bool hand_on_population(Arena *scratch, Driver *driver, Listener listener, Part part)
{
    const Population *population = part.population->population;
    Precision precision = driver->plan->experiment->precision;
    size_t states = part.population->states;
    size_t room = (size_t)MIN(driver->part.count, BATCH_ROWS);
    size_t bytes = precision_bytes(precision);
    StateTable table = {
        driver,
        part,
        {TABLE_STATE, .first_row = part.first, .all_rows = part.population->elements, .subject = population->name},
        bytes,
        arena_alloc(scratch, states * room, bytes),
        arena_alloc(scratch, states * room, bytes),
        .failures = driver->schedule->failure_count ? NEW_ARRAY(scratch, Failure, room) : NULL};
    Batch *batch = &table.batch;
    for (size_t i = 0; i < states; i++) {
        const char *name = state_slot(part.population, i)->name;
        const Declaration *declaration = model_find(&population->model, name);
        PUSH(scratch, batch->columns,
             (Column){name, declaration ? declaration->unit : NULL, NULL, 1, precision, NULL, 1});
    }
    for (double mark = seconds_now(); states && batch->first_row < part.first + part.count;
         batch->first_row += batch->rows) {
        batch->rows = MIN(BATCH_ROWS, part.first + part.count - batch->first_row);
        for (size_t i = 0; i < states; i++)
            batch->columns.items[i].values = table.values + i * (size_t)batch->rows * bytes;
        if (driver->network)
            pick_rows(&table, (int64_t)room);
        else
            schedule_read_states(driver->schedule, states, batch->first_row, batch->rows, table.values);
        blank_rows(&table);
        if (!driver_ok(driver) || !listener.take_batch(listener.batch_context, batch))
            return false;
        driver_charge(driver, PHASE_WRITE, &mark);
    }
    return true;
}

bool hand_on_state(Driver *driver, Listener listener)
{
    const Plan *plan = driver->plan;
    bool taken = true;
    for (size_t i = first_modelled(plan->experiment); taken && i < plan->populations.count; i++) {
        Arena scratch = {0};
        taken = hand_on_population(&scratch, driver, listener, part_of(driver->part, &plan->populations.items[i]));
        arena_free(&scratch);
    }
    return taken;
}
