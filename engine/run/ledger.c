#include "run/ledger.h"

#include "base/clock.h"
#include "run/failures.h"
#include "run/merge.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const double PROGRESS_SECONDS = 0.05;

static bool add_piece(Ledger *ledger, Snapshot *snapshot)
{
    if (!snapshot)
        return driver_out_of_memory(ledger->driver);
    Piece *piece = NEW(ledger->driver->arena, Piece);
    *piece = (Piece){snapshot, .done = snapshot->place.done};
    PUSH(ledger->driver->arena, ledger->pieces, piece);
    return true;
}

static void go_on_from(Ledger *ledger, Checkpoint saved)
{
    Report *report = &ledger->driver->report;
    ledger->entries = saved.entries;
    report->steps = report->earlier_steps = saved.steps;
    FOR_EACH(snapshot, saved.pieces) {
        report->earlier_steps = MIN(report->earlier_steps, (*snapshot)->place.step);
        add_piece(ledger, *snapshot);
    }
    report->is_resumed = true;
    report->earlier_share = ledger_done(ledger);
}

double saved_state_bytes(const Plan *plan, int64_t elements)
{
    const PopulationPlan *population = plan->populations.items;
    return (double)elements * (double)precision_bytes(plan->experiment->precision) *
           ((double)population->slots[SLOT_STATE].count +
            (double)population->history.rows * (double)population->history.words);
}

Ledger *ledger_new(Driver *driver, Listener listener, Part range, Checkpoints *checkpoints)
{
    Ledger *ledger = NEW(driver->arena, Ledger);
    *ledger = (Ledger){driver, listener, checkpoints, .elements = range.count,
                       .can_save = snapshot_fits(saved_state_bytes(driver->plan, range.count))};
    ledger->journal = checkpoints ? checkpoints_journal(checkpoints)
                                  : journal_new(driver->arena, listener.scratch ? listener.scratch : P_tmpdir, NULL);
    driver->report.elements = run_elements(driver->plan->experiment);
    Checkpoint saved = {0};
    if (checkpoints && checkpoints_load(checkpoints, &saved)) {
        go_on_from(ledger, saved);
        return ledger;
    }
    ledger->forwards = true;
    return add_piece(ledger, snapshot_new((SnapshotPlace){range.first, range.count})) ? ledger : NULL;
}

// A checkpoint may still be reading it.
static void drop_snapshot(Ledger *ledger, Piece *piece)
{
    checkpoints_wait(ledger->checkpoints);
    snapshot_free(piece->snapshot);
    piece->snapshot = NULL;
}

void ledger_close(Ledger *ledger)
{
    if (!ledger)
        return;
    if (ledger->driver->interrupted && ledger->checkpoints && ledger->can_save)
        ledger_checkpoint(ledger);
    checkpoints_wait(ledger->checkpoints);
    FOR_EACH(piece, ledger->pieces)
        drop_snapshot(ledger, *piece);
    journal_free(ledger->journal);
}

Piece *ledger_next(const Ledger *ledger)
{
    FOR_EACH(piece, ledger->pieces)
        if (!(*piece)->is_taken)
            return *piece;
    return NULL;
}

bool ledger_take(Ledger *ledger, Piece *piece, int64_t most)
{
    SnapshotPlace place = piece->snapshot->place;
    piece->is_taken = true;
    if (place.count <= most)
        return true;
    ledger->forwards = false;
    Snapshot *front = snapshot_cut(piece->snapshot, place.first, most);
    if (!add_piece(ledger, front ? snapshot_cut(piece->snapshot, place.first + most, place.count - most) : NULL)) {
        snapshot_free(front);
        return false;
    }
    drop_snapshot(ledger, piece);
    piece->snapshot = front;
    return true;
}

static bool cannot_keep(const Ledger *ledger)
{
    return report_failure(
        ledger->driver->diagnostics, NOWHERE,
        "cannot keep the results so far: %s; free some disk space, record less, or name another folder with --out",
        strerror(errno));
}

typedef struct {
    Journal *journal;
    const Batch *batch;
    Entry *entry;
    int error;
} Addition;

static void *add_to_journal(void *context)
{
    Addition *addition = context;
    addition->error = journal_add(addition->journal, addition->batch, addition->entry) ? 0 : errno ? errno : EIO;
    return NULL;
}

static bool forward(Ledger *ledger, const Batch *batch)
{
    checkpoints_wait(ledger->checkpoints); // not every HDF5 is safe for threads
    ledger->forwarded_events += batch->table == TABLE_EVENTS ? batch->rows : 0;
    if (batch->table == TABLE_FAILURES)
        report_failures(ledger->driver, batch);
    return batch->table == TABLE_FAILURES || ledger->listener.take_batch(ledger->listener.batch_context, batch);
}

// A batch that goes both ways goes to the journal on another core.
bool ledger_record(Ledger *ledger, Piece *piece, const Batch *batch, bool is_last)
{
    if (ledger->forwards && (is_last || !ledger->checkpoints))
        return forward(ledger, batch);
    if (ledger->forwards && ledger->listener.stores[batch->table]) {
        PUSH(ledger->driver->arena, ledger->owed, batch_copy(ledger->driver->arena, batch));
        return forward(ledger, batch);
    }
    Addition addition = {ledger->journal, batch, NEW(ledger->driver->arena, Entry)};
    addition.entry->first = piece->snapshot->place.first;
    pthread_t thread;
    bool has_thread = ledger->forwards && pthread_create(&thread, NULL, add_to_journal, &addition) == 0;
    bool taken = !ledger->forwards || forward(ledger, batch);
    if (has_thread)
        pthread_join(thread, NULL);
    else
        add_to_journal(&addition);
    PUSH(ledger->driver->arena, piece->unsure, addition.entry);
    addition.entry->is_forwarded = ledger->forwards;
    errno = addition.error;
    return taken && (!addition.error || cannot_keep(ledger));
}

static void make_sure(Ledger *ledger, Piece *piece)
{
    FOR_EACH(entry, piece->unsure)
        PUSH(ledger->driver->arena, ledger->entries, *entry);
    piece->unsure.count = 0;
}

void ledger_update(Ledger *ledger, Piece *piece, Snapshot *snapshot)
{
    drop_snapshot(ledger, piece);
    piece->snapshot = snapshot;
    piece->done = snapshot->place.done;
    make_sure(ledger, piece);
}

void ledger_release(Piece *piece)
{
    *piece = (Piece){piece->snapshot, .done = piece->snapshot->place.done};
}

void ledger_finish(Ledger *ledger, Piece *piece)
{
    make_sure(ledger, piece);
    drop_snapshot(ledger, piece);
    size_t kept = 0;
    FOR_EACH(other, ledger->pieces)
        if (*other != piece)
            ledger->pieces.items[kept++] = *other;
    ledger->pieces.count = kept;
}

// A network's populations are padded.
static int64_t cells_before(const Experiment *experiment, int64_t place)
{
    int64_t places = experiment->populations.items[0].count;
    int64_t cells = is_network(experiment) ? 0 : place;
    EACH_MEMBER(member, experiment)
        cells += place / places * member->count + MIN(MAX(place % places - member->first_place, 0), member->count);
    return cells;
}

void ledger_credit(Ledger *ledger, const Piece *piece, const DeviceTag *device, const Share *own, double done)
{
    Driver *driver = ledger->driver;
    const Experiment *experiment = driver->plan->experiment;
    SnapshotPlace place = piece->snapshot->place;
    int64_t start = place.first + (own ? own->first : 0);
    int64_t first = cells_before(experiment, start);
    int64_t end = cells_before(experiment, start + (own ? own->count : place.count));
    report_add_stint(
        driver->arena, &driver->report,
        (Stint){*device, first, end - first, place.done * experiment->duration, done * experiment->duration});
}

double ledger_done(const Ledger *ledger)
{
    double left = 0;
    FOR_EACH(piece, ledger->pieces)
        left += (double)(*piece)->snapshot->place.count * (1 - (*piece)->done);
    return 1 - left / (double)ledger->elements;
}

void ledger_cannot_save(Ledger *ledger)
{
    ledger->can_save = false;
    checkpoints_give_up(ledger->checkpoints, "the host has no memory for a copy of its state");
}

static void show_done(Ledger *ledger, double done)
{
    const Report *report = &ledger->driver->report;
    Listener listener = ledger->listener;
    double now = seconds_now();
    if (!listener.progress || (done < 1 && now - ledger->shown_at < PROGRESS_SECONDS))
        return;
    ledger->shown_at = now;
    double left =
        done > report->earlier_share ? report->seconds[PHASE_LOOP] * (1 - done) / (done - report->earlier_share) : 0;
    ledger->driver->interrupted |= !listener.progress(listener.progress_context, done, fmin(left, 1e8));
}

Order ledger_watch(Ledger *ledger)
{
    double done = ledger_done(ledger);
    show_done(ledger, done);
    if (!ledger->can_save && (ledger->driver->interrupted || checkpoints_are_due(ledger->checkpoints, 1)))
        ledger_cannot_save(ledger);
    Order order = ledger->driver->interrupted ? (ledger->checkpoints && ledger->can_save ? ORDER_HAND_BACK : ORDER_DROP)
                  : done < 1 && checkpoints_are_due(ledger->checkpoints, 1) ? ORDER_SAVE
                                                                            : ORDER_GO_ON;
    ledger->forwards &= order == ORDER_GO_ON;
    return order;
}

// Large results cost a run nothing more until its first checkpoint.
static bool pay_journal(Ledger *ledger)
{
    for (; ledger->owed.count; ledger->owed.count--) {
        const Batch *batch = &ledger->owed.items[ledger->owed.count - 1];
        Entry *entry = NEW(ledger->driver->arena, Entry);
        char *values = malloc(batch_bytes(batch, batch->rows) + 1);
        if (values)
            lay_out_batch(batch, values);
        entry->is_forwarded = values && ledger->listener.recall(ledger->listener.batch_context, batch) &&
                              journal_add(ledger->journal, batch, entry);
        free(values);
        if (!entry->is_forwarded)
            return false;
        PUSH(ledger->driver->arena, ledger->entries, entry);
    }
    return true;
}

void ledger_checkpoint(Ledger *ledger)
{
    checkpoints_wait(ledger->checkpoints);
    if (!pay_journal(ledger)) {
        checkpoints_give_up(ledger->checkpoints, strerror(errno));
        return;
    }
    Arena scratch = {0};
    Checkpoint checkpoint = {.entries = ledger->entries, .steps = ledger->driver->report.steps};
    FOR_EACH(piece, ledger->pieces)
        PUSH(&scratch, checkpoint.pieces, (*piece)->snapshot);
    checkpoints_write(ledger->checkpoints, checkpoint);
    arena_free(&scratch);
}

static int by_offset(const void *left, const void *right)
{
    int64_t difference = (*(Entry *const *)left)->offset - (*(Entry *const *)right)->offset;
    return (difference > 0) - (difference < 0);
}

bool ledger_merge(Ledger *ledger)
{
    Driver *driver = ledger->driver;
    double mark = seconds_now();
    checkpoints_wait(ledger->checkpoints);
    EntryList left = {0};
    FOR_EACH(entry, ledger->entries)
        if (!(*entry)->is_forwarded)
            PUSH(driver->arena, left, *entry);
    if (left.items)
        qsort(left.items, left.count, sizeof(Entry *), by_offset);
    JournalView view;
    bool merged = (journal_view(ledger->journal, left, &view) || cannot_keep(ledger)) &&
                  merge_journal(driver, ledger->listener, view, left, ledger->forwarded_events);
    view_close(view);
    driver_charge(driver, PHASE_WRITE, &mark);
    if (merged)
        report_failure_count(driver, ledger->listener.take_batch != NULL);
    return merged;
}
