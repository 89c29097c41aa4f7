#include "run/worker.h"

#include "run/course.h"
#include "run/parcel.h"

#include <stdlib.h>
#include <sys/param.h>

// Results that wait to be written take the host's memory.
enum { MOST_UNANSWERED_BYTES = 64 << 20 };

typedef struct {
    Driver *driver;
    Team *team;
    Listener listener;
    Order order;
    size_t unanswered; // bytes
    bool has_told_of_interruption;
} Worker;

static void tell(Worker *worker, LetterKind kind, double done)
{
    const Driver *driver = worker->driver;
    Standing standing = {driver->part_elements, done, driver->turned_stiff, driver->report};
    team_send(worker->team, 0, letter_of(&standing, sizeof standing, (int)kind));
}

// False if there was none.
static bool heed(Worker *worker, Letter letter)
{
    if (letter.bytes && letter.kind == LETTER_ORDER)
        worker->order = MAX(worker->order, *(Order *)letter.bytes);
    if (letter.bytes && letter.kind == LETTER_RECEIPT)
        worker->unanswered -= *(size_t *)letter.bytes;
    bool came = letter.bytes != NULL;
    free(letter.bytes);
    return came;
}

static bool send_results(Worker *worker, Letter letter)
{
    while (worker->unanswered > MOST_UNANSWERED_BYTES && heed(worker, team_receive(worker->team, 0)))
        continue;
    worker->unanswered += letter.size;
    team_send(worker->team, 0, letter);
    return letter.size ? team_ok(worker->team) : driver_out_of_memory(worker->driver);
}

static bool take_batch(void *context, const Batch *batch)
{
    return send_results(context, batch_letter(LETTER_BATCH, batch));
}

static Order latest_order(Worker *worker)
{
    Listener listener = worker->listener;
    if (!worker->has_told_of_interruption && listener.progress && !listener.progress(listener.progress_context, 0, 0)) {
        team_send(worker->team, 0, letter_of(NULL, 0, LETTER_INTERRUPTED));
        worker->has_told_of_interruption = true;
    }
    while (heed(worker, team_poll(worker->team, 0)))
        continue;
    return team_has_left(worker->team, 0) ? ORDER_DROP : worker->order;
}

static Order watch(void *context, double done)
{
    tell(context, LETTER_PROGRESS, done);
    return latest_order(context);
}

static bool goes_on_analysing(void *context, double fraction, double seconds_left)
{
    (void)fraction;
    (void)seconds_left;
    return latest_order(context) <= ORDER_SAVE;
}

static bool keep(void *context, Snapshot *snapshot, Order order)
{
    Worker *worker = context;
    worker->order = worker->order > order ? worker->order : ORDER_GO_ON;
    bool sent = (snapshot->is_spoilt && order == ORDER_GO_ON) ||
                send_results(worker, snapshot_letter(LETTER_SAVED, snapshot->is_spoilt ? NULL : snapshot));
    snapshot_free(snapshot);
    return sent && order <= ORDER_SAVE;
}

static bool work(Worker *worker, Snapshot *piece)
{
    Driver *driver = worker->driver;
    worker->order = ORDER_GO_ON;
    driver->interrupted = false;
    Listener listener = {take_batch,
                         .watch = watch,
                         .batch_context = worker,
                         .takes_failures = true,
                         .progress = goes_on_analysing,
                         .progress_context = worker};
    if (!piece)
        return driver_out_of_memory(driver);
    PieceEnd end = work_on(driver, piece, listener, keep);
    snapshot_free(piece);
    if (end != PIECE_FAILED)
        tell(worker, end == PIECE_FINISHED ? LETTER_FINISHED : LETTER_STOPPED, driver_done(driver));
    return end != PIECE_FAILED;
}

static bool open_device(Worker *worker, bool replans)
{
    Driver *driver = worker->driver;
    if (replans)
        driver->plan =
            make_plan(driver->arena, experiment_copy(driver->arena, driver->plan->experiment), driver->diagnostics);
    if (!driver->plan || !driver_open(driver))
        return false;
    tell(worker, LETTER_READY, 0);
    return true;
}

void serve_queue(Driver *driver, Team *team, Listener listener, bool is_thread)
{
    const DeviceInfo *device = driver->info;
    Hello hello = {tag_of(device, is_thread ? NULL : team), guess_pace(driver->plan, device),
                   device->is_gpu ? 2 - device->shares_host_memory : 0};
    Worker worker = {driver, team, listener};
    team_send(team, 0, letter_of(&hello, sizeof hello, LETTER_HELLO));
    for (bool serves = true; serves;) {
        Letter letter = team_receive(team, 0);
        LetterKind kind = (LetterKind)letter.kind;
        Snapshot *piece = letter.bytes && kind == LETTER_WORK ? unpack_snapshot(letter.bytes) : NULL;
        serves = heed(&worker, letter) &&
                 (kind == LETTER_OPEN ? open_device(&worker, is_thread) : kind != LETTER_WORK || work(&worker, piece));
    }
}
