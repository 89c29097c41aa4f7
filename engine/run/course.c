#include "run/course.h"

#include "run/spectrum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Before an analysis, which cannot be saved, a checkpoint is worth writing after this share of its interval.
static const double EARLY_SHARE = 1.0 / 32;

static bool save(Driver *driver, Listener listener, Keeper *keep, PieceEnd *end)
{
    Snapshot *snapshot = driver_save(driver, listener);
    bool goes_on = snapshot && keep(listener.batch_context, snapshot, driver->order);
    *end = snapshot ? PIECE_STOPPED : PIECE_FAILED;
    return snapshot && team_least(driver->team, goes_on);
}

PieceEnd work_on(Driver *driver, const Snapshot *piece, Listener listener, Keeper *keep)
{
    PieceEnd end = PIECE_FAILED;
    if (!driver_begin(driver, piece))
        return end;
    bool saves_first =
        listener.take_batch && driver->plan->experiment->checkpoint_seconds > 0 && has_peaks(driver->plan);
    do {
        if (!driver_advance(driver, listener, INFINITY))
            return PIECE_FAILED;
        if (driver->order == ORDER_DROP)
            return PIECE_STOPPED;
        bool saves = !driver_has_finished(driver) || driver->order == ORDER_HAND_BACK || saves_first;
        if (saves && !driver_has_ended(driver) && !save(driver, listener, keep, &end))
            return end;
    } while (!driver_has_finished(driver));
    return driver_finish(driver, listener) ? PIECE_FINISHED : driver->interrupted ? PIECE_STOPPED : PIECE_FAILED;
}

typedef struct {
    DeviceTag device;
    Share share;
} Member;

// The ranks of a team keep no ledger, but for rank 0.
typedef struct {
    Driver *driver;
    Listener listener;
    Ledger *ledger;
    Piece *piece;
    const Member *members; // by rank
} Course;

static bool take_batch(void *context, const Batch *batch)
{
    Course *course = context;
    return !course->ledger || ledger_record(course->ledger, course->piece, batch,
                                            driver_has_finished(course->driver) && !has_spectra(course->driver->plan));
}

static bool take_packed(void *context, Packed packed)
{
    Course *course = context;
    return course->listener.take_packed(course->listener.batch_context, packed);
}

static Order watch(void *context, double done)
{
    Course *course = context;
    Listener listener = course->listener;
    if (course->ledger) {
        course->piece->done = done;
        return ledger_watch(course->ledger);
    }
    bool stops = listener.progress && !listener.progress(listener.progress_context, 0, 0);
    return !stops                                                                            ? ORDER_GO_ON
           : listener.take_batch && course->driver->plan->experiment->checkpoint_seconds > 0 ? ORDER_HAND_BACK
                                                                                             : ORDER_DROP;
}

static void credit(const Course *course, double done)
{
    for (int rank = 0; course->members && rank < team_size(course->driver->team); rank++)
        ledger_credit(course->ledger, course->piece, &course->members[rank].device,
                      course->driver->team ? &course->members[rank].share : NULL, done);
}

static bool keep(void *context, Snapshot *snapshot, Order order)
{
    Course *course = context;
    Ledger *ledger = course->ledger;
    if (!ledger || snapshot->is_spoilt) {
        if (ledger)
            ledger_cannot_save(ledger);
        snapshot_free(snapshot);
        return order <= ORDER_SAVE;
    }
    credit(course, snapshot->place.done);
    ledger_update(ledger, course->piece, snapshot);
    if (order == ORDER_SAVE || (!order && checkpoints_are_due(ledger->checkpoints, EARLY_SHARE)))
        ledger_checkpoint(ledger);
    return order <= ORDER_SAVE;
}

static const Member *gather_members(Driver *driver)
{
    Member own = {tag_of(driver->info, driver->team), driver->schedule->share};
    Letter all = team_gather(driver->team, &own, sizeof own, false);
    const Member *members = all.size ? memcpy(arena_alloc(driver->arena, all.size, 1), all.bytes, all.size) : NULL;
    free(all.bytes);
    return members;
}

// Rank 0 tells the others which elements are next, and none once there are none.
static bool next_piece(Course *course, Snapshot *place)
{
    Driver *driver = course->driver;
    if (course->ledger) {
        course->piece = ledger_next(course->ledger);
        if (course->piece && !ledger_take(course->ledger, course->piece, driver->part_elements))
            return false;
    }
    SnapshotPlace own = course->piece ? course->piece->snapshot->place : (SnapshotPlace){0};
    place->place = (SnapshotPlace){team_sum(driver->team, own.first)};
    place->place.count = team_sum(driver->team, own.count);
    return team_ok(driver->team);
}

static bool run_pieces(Course *course)
{
    Driver *driver = course->driver;
    Listener listener = course->listener;
    listener.take_batch = listener.take_batch ? take_batch : NULL;
    listener.take_packed = listener.take_packed ? take_packed : NULL;
    listener.watch = watch;
    listener.batch_context = course;
    listener.takes_failures = listener.take_batch != NULL;
    for (Snapshot place = {0}; next_piece(course, &place);) {
        if (!place.place.count)
            return true;
        PieceEnd end = work_on(driver, course->piece ? course->piece->snapshot : &place, listener, keep);
        driver->interrupted |= end == PIECE_STOPPED;
        if (end != PIECE_FINISHED)
            return false;
        if (course->ledger) {
            credit(course, course->piece->done);
            ledger_finish(course->ledger, course->piece);
        }
    }
    return false;
}

static bool analyse(Driver *driver, Listener listener)
{
    bool has_failed =
        team_most(driver->team, driver->failures && driver->plan->experiment->populations.items[0].is_coupled);
    driver->report.steps = team_most(driver->team, driver->report.steps);
    return !listener.take_batch || has_failed || take_spectra(driver, listener);
}

bool conclude(Ledger *ledger)
{
    if (ledger->driver->plan->experiment->populations.items[0].spectrum.count &&
        checkpoints_are_due(ledger->checkpoints, EARLY_SHARE))
        ledger_checkpoint(ledger);
    return ledger_merge(ledger) && analyse(ledger->driver, ledger->listener);
}

bool driver_run_range(Driver *driver, Listener listener, Part range, Checkpoints *checkpoints)
{
    Course course = {driver, listener, .members = gather_members(driver)};
    if (team_rank(driver->team) > 0)
        return run_pieces(&course) && analyse(driver, listener);
    course.ledger = ledger_new(driver, listener, range, checkpoints);
    bool ran = course.ledger && run_pieces(&course) && conclude(course.ledger);
    ledger_close(course.ledger);
    return ran;
}

bool driver_run(Driver *driver, Listener listener)
{
    return driver_run_range(driver, listener, whole_part(driver->plan), NULL);
}
