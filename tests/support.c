#include "support.h"

#include "base/files.h"
#include "run/fit.h"
#include "run/spread.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

Arena arena;

Outcome plan_with(const char *settings, StringList overrides)
{
    char path[] = "/tmp/simrun-test-XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(write(file, settings, strlen(settings)), strlen(settings));
    close(file);
    Diagnostics diagnostics = diagnostics_new(&arena);
    const Experiment *experiment = read_experiment(&arena, path, overrides, &diagnostics);
    const Plan *plan = experiment ? make_plan(&arena, experiment, &diagnostics) : NULL;
    unlink(path);
    assert_int_equal(plan == NULL, diagnostics.mistakes > 0);
    return (Outcome){.plan = plan, .messages = diagnostics.messages.chars};
}

Outcome plan_text(const char *settings)
{
    return plan_with(settings, (StringList){0});
}

const Plan *good_plan(const char *settings)
{
    Outcome outcome = plan_text(settings);
    if (!outcome.plan) {
        fail_msg("%s", outcome.messages);
        abort();
    }
    return outcome.plan;
}

static size_t variable_count(const Outcome *outcome)
{
    return outcome->plan->populations.items[0].stages[STAGE_OBSERVE].count;
}

// The tables of a network's populations follow one another.
static bool keep_table(Table *table, const Batch *batch)
{
    assert_true(batch->first_row == table->rows || (batch->subject && batch->first_row == 0));
    FOR_EACH(column, batch->columns)
        for (size_t i = 0; table->rows == 0 && i < column->width; i++)
            PUSH(&arena, table->names,
                 column->elements ? TEXT("%s[%lld]", column->name, (long long)column->elements[i])
                                  : TEXT("%s", column->name));
    for (int64_t row = 0; row < batch->rows; row++)
        FOR_EACH(column, batch->columns)
            for (size_t i = 0; i < column->width; i++)
                PUSH(&arena, table->cells, isnan(column_value(column, row, i)) ? NAN : column_value(column, row, i));
    table->rows += batch->rows;
    return true;
}

double cell(const Table *table, int64_t row, const char *name)
{
    assert_in_range(row + 1, 1, table->rows);
    for (size_t column = 0; column < table->names.count; column++)
        if (same_text(table->names.items[column], name))
            return table->cells.items[(size_t)row * table->names.count + column];
    fail_msg("there is no column '%s'", name);
    return NAN;
}

void check_same_table(const Table *a, const Table *b)
{
    assert_int_equal(a->cells.count, b->cells.count);
    if (a->cells.count)
        assert_memory_equal(a->cells.items, b->cells.items, a->cells.count * sizeof(double));
}

static bool keep_frames(Outcome *outcome, const Batch *batch)
{
    size_t variables = batch->columns.count - 1;
    size_t cells = batch->columns.items[1].width / (size_t)batch->field->copies;
    if (!cells)
        return false;
    while (outcome->frames.count < (size_t)(batch->field->all_copies * batch->all_rows) * variables * cells)
        PUSH(&arena, outcome->frames, NAN);
    for (int64_t row = 0; row < batch->rows; row++) {
        for (size_t variable = 0; variable < variables; variable++) {
            const Column *column = &batch->columns.items[1 + variable];
            for (size_t i = 0; i < column->width; i++) {
                int64_t frame =
                    (batch->field->first_copy + (int64_t)(i / cells)) * batch->all_rows + batch->first_row + row;
                outcome->frames.items[((size_t)frame * variables + variable) * cells + i % cells] =
                    column_value(column, row, i);
            }
        }
    }
    return true;
}

static bool keep_batch(void *context, const Batch *batch)
{
    Outcome *outcome = context;
    if (batch->table == TABLE_FRAMES)
        return keep_frames(outcome, batch);
    if (batch->table == TABLE_STATE || batch->table == TABLE_SYNAPSES)
        return keep_table(batch->table == TABLE_STATE ? &outcome->states : &outcome->synapses, batch);
    if (batch->table == TABLE_WEIGHTS)
        return keep_table(&outcome->weights, batch);
    if (batch->table != TABLE_TRACES)
        return keep_table(batch->table == TABLE_EVENTS     ? &outcome->events
                          : batch->table == TABLE_MEASURES ? &outcome->measures
                                                           : &outcome->spectrum,
                          batch);
    keep_table(&outcome->traces, batch);
    if (outcome->plan->network)
        return true;
    double *next = outcome->samples + (size_t)batch->first_row * variable_count(outcome) * outcome->width;
    for (int64_t row = 0; row < batch->rows; row++) {
        outcome->times[batch->first_row + row] = column_value(&batch->columns.items[0], row, 0);
        for (size_t column = 1; column <= variable_count(outcome); column++)
            for (size_t i = 0; i < outcome->width; i++)
                *next++ = column_value(&batch->columns.items[column], row, i);
    }
    return true;
}

static Outcome empty_outcome(const char *settings)
{
    Outcome outcome = {.plan = good_plan(settings)};
    const Recording *recording = &outcome.plan->experiment->populations.items[0].recording;
    outcome.rows = recording->rows;
    outcome.width = (size_t)recording->elements.count;
    outcome.times = NEW_ARRAY(&arena, double, outcome.rows);
    outcome.samples = NEW_ARRAY(&arena, double, outcome.width *outcome.rows *variable_count(&outcome));
    return outcome;
}

Outcome run_tuned(const char *settings, Tuning tuning)
{
    Outcome outcome = empty_outcome(settings);
    Diagnostics diagnostics = diagnostics_new(&arena);
    Driver driver = {.arena = &arena, .diagnostics = &diagnostics, .plan = outcome.plan, .tuning = tuning};
    if (!run_spread(&driver, NULL, (Listener){.take_batch = keep_batch, .batch_context = &outcome}, NULL))
        fail_msg("%s", diagnostics.messages.chars);
    outcome.report = driver.report;
    outcome.messages = diagnostics.messages.chars;
    outcome.turned_stiff = driver.turned_stiff;
    outcome.failures = driver.failures;
    outcome.failed = NEW_ARRAY(&arena, Failure, driver.report.elements);
    if (driver.schedule && !driver.part.population->population->is_coupled)
        independent_read_failures(driver.schedule, driver.part.first, driver.part.count,
                                  outcome.failed + driver.part.first);
    driver_close(&driver);
    return outcome;
}

// One rank of one stretch. It has an arena and a plan of its own, since it may be a thread.
typedef struct {
    Arena arena;
    Diagnostics diagnostics;
    Driver driver;
    Ledger *ledger; // of rank 0, as the piece is
    Piece *piece;
    SnapshotPlace place;
    Order order;
    PieceEnd end;
} Stretch;

static bool record_stretch(void *context, const Batch *batch)
{
    Stretch *stretch = context;
    return !stretch->ledger || ledger_record(stretch->ledger, stretch->piece, batch, false);
}

static Order watch_stretch(void *context, double done)
{
    return done < 1 ? ((Stretch *)context)->order : ORDER_GO_ON;
}

static bool keep_stretch(void *context, Snapshot *snapshot, Order order)
{
    Stretch *stretch = context;
    if (stretch->ledger)
        ledger_update(stretch->ledger, stretch->piece, snapshot);
    else
        snapshot_free(snapshot);
    return order == ORDER_GO_ON;
}

static void *run_stretch(void *context)
{
    Stretch *stretch = context;
    Driver *driver = &stretch->driver;
    Listener listener = {record_stretch, .watch = watch_stretch, .batch_context = stretch, .takes_failures = true};
    stretch->end =
        driver_open(driver)
            ? work_on(driver, stretch->piece ? stretch->piece->snapshot : &(Snapshot){.place = stretch->place},
                      listener, keep_stretch)
            : PIECE_FAILED;
    driver_close(driver);
    if (driver->team) {
        team_leave(driver->team, driver->diagnostics);
        team_see_off(driver->team);
        team_free(driver->team);
    }
    return NULL;
}

static void run_ranks(Ledger *ledger, Piece *piece, Breaking breaking, int turn)
{
    int ranks = breaking.ranks > 1 ? breaking.ranks : 1;
    Team **teams = teams_of_threads(&arena, ranks);
    Stretch *stretches = NEW_ARRAY(&arena, Stretch, ranks);
    pthread_t *threads = NEW_ARRAY(&arena, pthread_t, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        Stretch *own = &stretches[rank];
        *own = (Stretch){.ledger = rank ? NULL : ledger,
                         .piece = rank ? NULL : piece,
                         .place = piece->snapshot->place,
                         .order = turn < breaking.saves ? ORDER_HAND_BACK : ORDER_GO_ON};
        own->diagnostics = diagnostics_new(&own->arena);
        own->driver = (Driver){
            &own->arena,
            &own->diagnostics,
            make_plan(&own->arena, experiment_copy(&own->arena, ledger->driver->plan->experiment), &own->diagnostics),
            breaking.tunings ? breaking.tunings[turn % breaking.tuning_count] : (Tuning){0},
            NULL,
            ranks > 1 ? teams[rank] : NULL};
        pthread_create(&threads[rank], NULL, run_stretch, own);
    }
    for (int rank = 0; rank < ranks; rank++)
        pthread_join(threads[rank], NULL);
    for (int rank = 0; rank < ranks; rank++) {
        if (stretches[rank].diagnostics.messages.length || stretches[rank].end == PIECE_FAILED)
            print_error("rank %d: %s\n", rank, stretches[rank].diagnostics.messages.chars);
        arena_free(&stretches[rank].arena);
    }
    assert_int_not_equal(stretches[0].end, PIECE_FAILED);
    if (stretches[0].end == PIECE_FINISHED)
        ledger_finish(ledger, piece);
    else
        ledger_release(piece);
}

Outcome run_broken(const char *settings, Breaking breaking)
{
    Outcome outcome = empty_outcome(settings);
    Diagnostics diagnostics = diagnostics_new(&arena);
    Driver driver = {.arena = &arena, .diagnostics = &diagnostics, .plan = outcome.plan};
    Ledger *ledger = ledger_new(&driver, (Listener){.take_batch = keep_batch, .batch_context = &outcome},
                                whole_part(outcome.plan), NULL);
    ledger->forwards = false;
    int64_t unit = part_unit(outcome.plan);
    int turn = 0;
    for (Piece *piece; (piece = ledger_next(ledger)); turn++) {
        int64_t units = piece->snapshot->place.count / unit;
        bool cuts = turn % 2 && turn <= breaking.saves;
        assert_true(ledger_take(ledger, piece, unit * (breaking.ranks > 1 ? 1 : cuts ? (units + 1) / 2 : units)));
        run_ranks(ledger, piece, breaking, turn);
    }
    assert_true(ledger_merge(ledger));
    ledger_close(ledger);
    outcome.messages = diagnostics.messages.chars;
    outcome.failures = driver.failures;
    return outcome;
}

void check_same_outcome(const Outcome *a, const Outcome *b)
{
    check_same_table(&a->traces, &b->traces);
    check_same_table(&a->events, &b->events);
    check_same_table(&a->measures, &b->measures);
    check_same_table(&a->weights, &b->weights);
    check_same_table(&a->states, &b->states);
    check_same_table(&a->synapses, &b->synapses);
    assert_int_equal(a->frames.count, b->frames.count);
    for (size_t i = 0; i < a->frames.count; i++)
        assert_true(a->frames.items[i] == b->frames.items[i] ||
                    (isnan(a->frames.items[i]) && isnan(b->frames.items[i])));
    assert_int_equal(a->failures, b->failures);
}

Outcome run_text(const char *settings)
{
    return run_tuned(settings, (Tuning){0});
}

const char *one_step(const char *equations, const char *more)
{
    return TEXT("equations = \"%s\"; method = \"euler\"; %s %s", equations,
                strstr(more, "dt =") ? "" : "duration = 1; dt = 1;", more);
}

double sample(const Outcome *outcome, int64_t row, size_t variable, size_t element)
{
    return outcome->samples[((size_t)row * variable_count(outcome) + variable) * outcome->width + element];
}

double last_sample(const Outcome *outcome, size_t variable, size_t element)
{
    return sample(outcome, outcome->rows - 1, variable, element);
}

void check_near(double got, double wanted, double tolerance, const char *what)
{
    if (got != wanted && !(fabs(got - wanted) <= tolerance))
        fail_msg("%s: got %.17g, wanted %.17g within %.3g", what, got, wanted, tolerance);
}

void check_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in:\n%.2000s", part, text);
}

void check_refused(const char *settings, const char *part)
{
    Outcome outcome = plan_text(settings);
    if (outcome.plan)
        fail_msg("accepted, but should say \"%s\":\n%.500s", part, settings);
    check_contains(outcome.messages, part);
}

double random_share(void)
{
    static unsigned short seed[3] = {1, 9, 52};
    return erand48(seed);
}

int random_below(int bound)
{
    return (int)(random_share() * bound);
}

bool runs_on(const char *platform)
{
    Diagnostics diagnostics = diagnostics_new(&arena);
    const DeviceInfo *device = device_for(&arena, good_plan(one_step("state x = 0", ""))->experiment, &diagnostics);
    return device && strstr(device->platform, platform);
}

int wide(void)
{
    return runs_on("NVIDIA") ? 1 : 4;
}
