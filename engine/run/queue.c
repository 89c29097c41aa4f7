#include "run/queue.h"

#include "base/clock.h"
#include "run/fit.h"
#include "run/parcel.h"
#include "run/worker.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

// A compile cannot be broken off, so a device is opened only for a run that is likely to outlast it by far.
static const double PEER_SECONDS = 0.5;
static const double LESSER_SECONDS = 8;
static const double COMPILE_SECONDS = 0.01; // more for each operation of a step
// What it must gain to move a piece, which is so dear by itself and for each byte.
static const double MOVE_SECONDS = 0.2;
static const double BYTE_SECONDS = 2e-8;
static const double LEAST_GAIN = 0.01;

typedef enum { UNHEARD, CLOSED, OPENING, IDLE, BUSY, GONE } HandState;

typedef struct {
    Address address;
    HandState state;
    Hello hello;
    Pace pace;
    bool is_measured;
    Standing standing;
    Piece *piece;
    Order asked;
    Standing dealt; // as it stood when it got the piece
} Hand;

typedef struct {
    Ledger *ledger;
    Driver *driver;
    LIST(Hand) hands;
    bool of_ranks;
    int64_t unit;
    int best_grade;
    double start; // of the first launch
    bool is_saving;
    bool has_failed;
    Paces paces; // with room for every hand's
} Queue;

static void post(const Hand *hand, Letter letter)
{
    team_send(hand->address.team, hand->address.member, letter);
}

static void ask(Hand *hand, Order order)
{
    if (hand->state == BUSY && hand->asked < order) {
        post(hand, letter_of(&order, sizeof order, LETTER_ORDER));
        hand->asked = order;
    }
}

// The guesses of those not yet measured are taken to be as far off as this one's was.
static void learn_pace(Queue *queue, Hand *hand)
{
    double done = hand->standing.done - hand->dealt.done;
    double seconds = hand->standing.report.seconds[PHASE_LOOP] - hand->dealt.report.seconds[PHASE_LOOP];
    if (done <= 0 || seconds <= 0)
        return;
    hand->pace.rate = fmax((double)hand->piece->snapshot->place.count, hand->pace.fill) * done / seconds;
    hand->is_measured = true;
    FOR_EACH(other, queue->hands)
        if (!other->is_measured)
            other->pace.rate = other->hello.pace.rate * hand->pace.rate / hand->hello.pace.rate;
}

static void note_progress(Queue *queue, Hand *hand)
{
    Report *report = &queue->driver->report;
    double now = seconds_now();
    queue->start = fmin(queue->start, now - hand->standing.report.seconds[PHASE_LOOP]);
    report->seconds[PHASE_LOOP] = now - queue->start;
    report->steps = MAX(report->steps, hand->standing.report.steps);
    hand->piece->done = hand->standing.done;
    learn_pace(queue, hand);
}

static void end_piece(Queue *queue, Hand *hand, bool is_finished)
{
    if (is_finished) {
        ledger_credit(queue->ledger, hand->piece, &hand->hello.device, NULL, hand->standing.done);
        ledger_finish(queue->ledger, hand->piece);
    } else {
        ledger_release(hand->piece);
    }
    hand->piece = NULL;
    hand->state = IDLE;
    hand->asked = ORDER_GO_ON;
}

static bool keep_results(Queue *queue, Hand *hand, Letter letter)
{
    post(hand, letter_of(&letter.size, sizeof letter.size, LETTER_RECEIPT));
    if (letter.kind == LETTER_SAVED) {
        ledger_credit(queue->ledger, hand->piece, &hand->hello.device, NULL, hand->standing.done);
        hand->asked = hand->asked == ORDER_SAVE ? ORDER_GO_ON : hand->asked;
        Snapshot *snapshot = unpack_snapshot(letter.bytes);
        if (snapshot)
            ledger_update(queue->ledger, hand->piece, snapshot);
        return snapshot || driver_out_of_memory(queue->driver);
    }
    Arena scratch = {0};
    Batch batch = unpack_batch(&scratch, letter.bytes);
    bool kept = ledger_record(queue->ledger, hand->piece, &batch, false);
    arena_free(&scratch);
    return kept;
}

static void read_letter(Queue *queue, Hand *hand, Letter letter)
{
    if (letter.kind >= LETTER_READY && letter.kind <= LETTER_FINISHED)
        hand->standing = *(Standing *)letter.bytes;
    switch (letter.kind) {
    case LETTER_HELLO:
        hand->hello = *(Hello *)letter.bytes;
        hand->pace = hand->hello.pace;
        hand->state = CLOSED;
        queue->best_grade = MAX(queue->best_grade, hand->hello.grade);
        break;
    case LETTER_READY:
        hand->state = IDLE;
        break;
    case LETTER_PROGRESS:
        note_progress(queue, hand);
        break;
    case LETTER_STOPPED:
    case LETTER_FINISHED:
        end_piece(queue, hand, letter.kind == LETTER_FINISHED);
        break;
    case LETTER_INTERRUPTED:
        queue->driver->interrupted = true;
        break;
    default:
        queue->has_failed |= !keep_results(queue, hand, letter);
    }
}

static size_t count_in(const Queue *queue, HandState first, HandState last)
{
    size_t count = 0;
    FOR_EACH(hand, queue->hands)
        count += hand->state >= first && hand->state <= last;
    return count;
}

// Another rank's messages are fetched as the ranks part.
static void lose(Queue *queue, Hand *hand)
{
    Driver *driver = queue->driver;
    if (hand->piece)
        end_piece(queue, hand, false);
    hand->state = GONE;
    Diagnostics said = team_farewell(hand->address.team, hand->address.member, driver->arena);
    queue->has_failed = queue->of_ranks || !count_in(queue, UNHEARD, BUSY);
    if (queue->has_failed && hand->address.team == queue->hands.items[0].address.team)
        diagnostics_adopt(driver->diagnostics, &said);
    else if (!queue->has_failed)
        report_warning(driver->diagnostics, NOWHERE, "the other devices took over from %s, which said:\n%.*s",
                       hand->hello.device.name, (int)MAX(said.messages.length, 1) - 1, said.messages.chars);
}

// Whether any had come.
static bool read_letters(Queue *queue)
{
    bool any = false;
    FOR_EACH(hand, queue->hands) {
        Letter letter = queue->has_failed ? (Letter){0} : team_poll(hand->address.team, hand->address.member);
        if (letter.bytes)
            read_letter(queue, hand, letter);
        else if (!queue->has_failed && hand->state != GONE && team_has_left(hand->address.team, hand->address.member))
            lose(queue, hand);
        if (!queue->has_failed && !team_ok(hand->address.team))
            queue->has_failed = !driver_out_of_memory(queue->driver);
        any |= letter.bytes != NULL;
        free(letter.bytes);
    }
    return any;
}

static double seconds_left(const Hand *hand)
{
    return hand->piece ? pace_seconds(hand->pace, hand->piece->snapshot->place.count) * (1 - hand->piece->done) : 0;
}

// The busy hand that would end last, among those whose pace is known; or NULL.
static Hand *slowest(const Queue *queue)
{
    Hand *found = NULL;
    FOR_EACH(hand, queue->hands)
        if (hand->state == BUSY && hand->is_measured && (!found || seconds_left(hand) > seconds_left(found)))
            found = hand;
    return found;
}

// For the whole run, shared by the idle hands, their peers that are about to be, and these two, which may be NULL.
static double shared_time(Queue *queue, const Piece *piece, const Hand *one, const Hand *another)
{
    queue->paces.count = 0;
    FOR_EACH(hand, queue->hands)
        if (hand == one || hand == another || hand->state == IDLE ||
            (!one && hand->state == OPENING && hand->hello.grade == queue->best_grade))
            queue->paces.items[queue->paces.count++] = hand->pace;
    return shared_seconds(queue->paces, piece->snapshot->place.count, queue->unit);
}

static bool is_worth_sharing(Queue *queue, const Hand *holder, const Hand *newcomer)
{
    const Piece *piece = holder->piece;
    double bytes = saved_state_bytes(queue->driver->plan, piece->snapshot->place.count);
    double gain = seconds_left(holder) - shared_time(queue, piece, holder, newcomer) * (1 - piece->done);
    return queue->ledger->can_save &&
           gain > fmax(MOVE_SECONDS + BYTE_SECONDS * bytes, LEAST_GAIN * seconds_left(holder));
}

static bool is_worth_opening(Queue *queue, const Hand *hand)
{
    const Plan *plan = queue->driver->plan;
    bool is_peer = hand->hello.grade == queue->best_grade;
    const Hand *holder = slowest(queue);
    if (!count_in(queue, OPENING, BUSY) || (is_peer && queue->of_ranks))
        return true;
    if (!holder)
        return is_peer &&
               pace_seconds(hand->pace, queue->ledger->elements) * (1 - ledger_done(queue->ledger)) > 4 * PEER_SECONDS;
    double compile =
        is_peer ? PEER_SECONDS
                : LESSER_SECONDS + COMPILE_SECONDS * step_cost(plan->populations.items, plan->experiment->method);
    return seconds_left(holder) > compile && (ledger_next(queue->ledger) || is_worth_sharing(queue, holder, hand));
}

static void open_devices(Queue *queue)
{
    for (int grade = queue->best_grade; grade >= 0; grade--) {
        FOR_EACH(hand, queue->hands) {
            if (hand->state == CLOSED && hand->hello.grade == grade && is_worth_opening(queue, hand)) {
                post(hand, letter_of(NULL, 0, LETTER_OPEN));
                hand->state = OPENING;
            }
        }
    }
}

// Whether any hand took some of it. The last piece is shared out; the others go as far as there is room.
static bool deal(Queue *queue, Piece *piece)
{
    int64_t count = piece->snapshot->place.count;
    size_t free_pieces = 0;
    FOR_EACH(other, queue->ledger->pieces)
        free_pieces += !(*other)->is_taken;
    Hand *taker = NULL;
    FOR_EACH(hand, queue->hands)
        if (hand->state == IDLE && (!taker || pace_seconds(hand->pace, count) < pace_seconds(taker->pace, count)))
            taker = hand;
    int64_t share = !taker            ? 0
                    : free_pieces > 1 ? count
                                      : pace_elements(taker->pace, shared_time(queue, piece, NULL, NULL), queue->unit);
    if (!share)
        return false;
    queue->has_failed = !ledger_take(queue->ledger, piece, MIN(share, taker->standing.capacity));
    if (queue->has_failed)
        return false;
    post(taker, snapshot_letter(LETTER_WORK, piece->snapshot));
    taker->state = BUSY;
    taker->piece = piece;
    taker->standing.done = piece->done;
    taker->dealt = taker->standing;
    return true;
}

static void share_out(Queue *queue)
{
    open_devices(queue);
    Piece *piece = NULL;
    while ((piece = ledger_next(queue->ledger)) && deal(queue, piece))
        continue;
    Hand *holder = slowest(queue);
    if (!piece && holder && count_in(queue, IDLE, IDLE) && is_worth_sharing(queue, holder, NULL))
        ask(holder, ORDER_HAND_BACK);
}

// A piece that is through its steps has been saved, if anything is to follow them.
static void tend_checkpoint(Queue *queue, bool is_due)
{
    bool waits = false;
    FOR_EACH(hand, queue->hands) {
        if (is_due && !queue->is_saving && hand->piece && hand->piece->snapshot->place.done < 1)
            ask(hand, ORDER_SAVE);
        waits |= hand->asked != ORDER_GO_ON;
    }
    queue->is_saving = (queue->is_saving || is_due) && waits;
    if (is_due && !waits)
        ledger_checkpoint(queue->ledger);
}

// The queue shares its cores with a worker, so it wakes often only when something is about to happen.
static void nap(const Queue *queue)
{
    double seconds = 0.01;
    FOR_EACH(hand, queue->hands)
        if (hand->state == BUSY)
            seconds = fmin(seconds, hand->is_measured && !hand->asked ? seconds_left(hand) / 16 : 0);
    usleep((useconds_t)(1e6 * fmax(count_in(queue, BUSY, BUSY) ? seconds : 0, 3e-4)));
}

static void add_up(const Queue *queue)
{
    Driver *driver = queue->driver;
    Report *report = &driver->report;
    double longest[PHASE_COUNT] = {0};
    FOR_EACH(hand, queue->hands) {
        const Report *own = &hand->standing.report;
        report->launches += own->launches;
        report->readbacks += own->readbacks;
        report->synapses = MAX(report->synapses, own->synapses);
        for (Phase phase = 0; phase < PHASE_COUNT; phase++)
            longest[phase] = phase == PHASE_LOOP ? 0 : fmax(longest[phase], own->seconds[phase]);
        driver->turned_stiff |= hand->standing.turned_stiff;
    }
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        report->seconds[phase] += longest[phase];
    driver->part_elements = MAX(queue->unit, queue->hands.items[0].standing.capacity);
}

bool run_queue(Ledger *ledger, Addresses workers, bool of_ranks)
{
    Driver *driver = ledger->driver;
    Queue queue = {ledger,
                   driver,
                   .of_ranks = of_ranks,
                   .unit = part_unit(driver->plan),
                   .start = INFINITY,
                   .paces.items = NEW_ARRAY(driver->arena, Pace, workers.count)};
    FOR_EACH(address, workers)
        PUSH(driver->arena, queue.hands, (Hand){*address});
    ledger->forwards = false;
    for (;;) {
        bool any = read_letters(&queue);
        if (queue.has_failed || !ledger->pieces.count || (driver->interrupted && !count_in(&queue, BUSY, BUSY)))
            break;
        Order order = ledger_watch(ledger);
        FOR_EACH(hand, queue.hands)
            ask(hand, order > ORDER_SAVE ? order : ORDER_GO_ON);
        if (order <= ORDER_SAVE && !count_in(&queue, UNHEARD, UNHEARD)) {
            tend_checkpoint(&queue, order == ORDER_SAVE && count_in(&queue, BUSY, BUSY));
            share_out(&queue);
        }
        if (!any)
            nap(&queue);
    }
    add_up(&queue);
    return !queue.has_failed && !driver->interrupted;
}
