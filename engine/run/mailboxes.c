#include "run/mailboxes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// A kind of mail. Each sender has a ring of rows, and a row has lines of values. A snapshot has the rows that are in
// use, in the order of time and summed over the senders.
typedef struct {
    const char *name;
    int64_t start; // in words
    int64_t senders;
    int64_t ring_rows;
    int64_t first_row; // not yet brought into the ring
    int64_t rows;
    int64_t lines;
    int64_t length;
    size_t value_bytes;
} Ring;

enum { COUNTS, SUMS, SHOWN, MARKS, RINGS };

// Of a line's values.
typedef struct {
    int64_t start; // of those of all ranks
    int64_t first; // of this rank's
    int64_t end;
} Stretch;

typedef LIST(Stretch) Stretches;

static int64_t places_of(const Mailboxes *boxes)
{
    return boxes->schedule->experiment->populations.items[0].count;
}

static size_t copy_bytes(const Mailboxes *boxes)
{
    return (size_t)boxes->mail.end * sizeof(uint32_t);
}

static Ring ring_of(const Mailboxes *boxes, int kind, int64_t step)
{
    const NetworkPlan *network = boxes->schedule->plan->network;
    Mail mail = boxes->mail;
    Circuit circuit = boxes->schedule->shape.circuit;
    int64_t ahead = circuit.most_delay + 1;
    int64_t behind = circuit.most_sum_delay * (int64_t)network->phases;
    const Ring rings[RINGS] = {
        {"counts", mail.counts, mail.senders, mail.ring_rows, step, ahead, (int64_t)network->counted_channels,
         places_of(boxes), sizeof(uint32_t)},
        {"sums", mail.sums, mail.senders, mail.ring_rows, step, ahead,
         (int64_t)network->summed_channels * circuit.tiers, places_of(boxes), sizeof(int64_t)},
        {"shown", mail.shown, 1, mail.shown_rows, step * (int64_t)network->phases - behind, behind + 1,
         (int64_t)network->shown.count, places_of(boxes), precision_bytes(boxes->schedule->experiment->precision)},
        {"marks", mail.marks, 1, mail.ring_rows, step, ahead, 1, circuit.mark_words, sizeof(uint32_t)},
    };
    return rings[kind];
}

static size_t line_bytes(Ring ring)
{
    return (size_t)ring.length * ring.value_bytes;
}

static size_t saved_ring_bytes(Ring ring)
{
    return (size_t)(ring.rows * ring.lines) * line_bytes(ring);
}

// In bytes from the start of a copy's mail, for the first sender. `line` counts through the rows in use.
static size_t value_at(Ring ring, int64_t line, int64_t value)
{
    int64_t row = (ring.first_row + line / ring.lines) & (ring.ring_rows - 1);
    return (size_t)ring.start * sizeof(uint32_t) + (size_t)(row * ring.lines + line % ring.lines) * line_bytes(ring) +
           (size_t)value * ring.value_bytes;
}

static Stretch own_cells(const Mailboxes *boxes)
{
    Share share = boxes->schedule->share;
    return share.team ? (Stretch){0, share.first, share.first + share.count} : (Stretch){0, 0, places_of(boxes)};
}

// Marks go by projection, and then by target.
static Stretches stretches_of(Arena *arena, const Mailboxes *boxes, int kind, int64_t copy)
{
    const NetworkPlan *network = boxes->schedule->plan->network;
    Stretch cells = own_cells(boxes);
    Stretches stretches = {0};
    if (kind != MARKS)
        PUSH(arena, stretches, cells);
    for (size_t i = 0; kind == MARKS && i < network->projections.count; i++) {
        const ProjectionPlan *projection = &network->projections.items[i];
        if (projection->delivery != DELIVER_ORDERED)
            continue;
        const uint64_t *marks = wires_table(boxes->wires, i, copy % projection->instances, POST) + 1;
        int64_t first = MIN(MAX(cells.first - projection->first_place[POST], 0), projection->span[POST]);
        int64_t end = MIN(MAX(cells.end - projection->first_place[POST], 0), projection->span[POST]);
        PUSH(arena, stretches,
             (Stretch){(int64_t)marks[0], (int64_t)marks[first / PLACE_BLOCK * 2],
                       (int64_t)marks[end / PLACE_BLOCK * 2]});
    }
    return stretches;
}

void open_mailboxes(Mailboxes *boxes, Schedule *schedule, const Wires *wires)
{
    Copies copies = copies_in(schedule->part);
    *boxes = (Mailboxes){schedule, wires, mail_of(schedule->plan, schedule->shape)};
    boxes->buffer = device_buffer(schedule->device, (size_t)(copies.end - copies.first) * copy_bytes(boxes));
    Ring shown = ring_of(boxes, SHOWN, 0);
    size_t posted_bytes = (size_t)(boxes->mail.marks - boxes->mail.posted) * sizeof(uint32_t);
    size_t shown_bytes = sizeof(size_t) + (size_t)shown.lines * line_bytes(shown);
    boxes->scratch = arena_alloc(schedule->arena, schedule->share.team ? MAX(posted_bytes, shown_bytes) : 0, 1);
}

void empty_mailboxes(const Mailboxes *boxes)
{
    Copies copies = copies_in(boxes->schedule->part);
    device_fill(boxes->schedule->device, boxes->buffer, 0, 0, (size_t)(copies.end - copies.first) * copy_bytes(boxes));
}

static void add_to_first_sender(Ring ring, char *mail)
{
    int64_t values = ring.ring_rows * ring.lines * ring.length;
    uint32_t *counts = (uint32_t *)mail + ring.start;
    uint64_t *sums = (uint64_t *)counts;
    for (int64_t at = values; at < ring.senders * values; at++) {
        if (ring.value_bytes == sizeof *sums)
            sums[at % values] += sums[at];
        else
            counts[at % values] += counts[at];
    }
}

// `own` is room for a ring's lines, on their way.
static void save_ring(const Mailboxes *boxes, Ring ring, Stretches stretches, char *mail, char *own, char *saved)
{
    int64_t lines = ring.rows * ring.lines;
    add_to_first_sender(ring, mail);
    FOR_EACH(stretch, stretches) {
        size_t bytes = (size_t)(stretch->end - stretch->first) * ring.value_bytes;
        for (int64_t line = 0; line < lines; line++)
            memcpy(own + (size_t)line * bytes, mail + value_at(ring, line, stretch->first), bytes);
        team_join(boxes->schedule->share.team, own, (size_t)lines, bytes,
                  saved + (size_t)stretch->start * ring.value_bytes, line_bytes(ring));
    }
}

void save_mail(const Mailboxes *boxes, Snapshot *snapshot)
{
    Schedule *schedule = boxes->schedule;
    Ring rings[RINGS];
    char *saved[RINGS];
    size_t most = 1;
    for (int kind = 0; kind < RINGS; kind++) {
        rings[kind] = ring_of(boxes, kind, snapshot->place.step);
        size_t bytes = saved_ring_bytes(rings[kind]);
        saved[kind] = bytes ? snapshot_add(snapshot, rings[kind].name, 1, bytes, places_of(boxes)) : NULL;
        most = MAX(most, bytes);
    }
    char *mail = calloc(copy_bytes(boxes), 1);
    char *own = malloc(most);
    snapshot->is_spoilt = team_most(schedule->share.team, snapshot->is_spoilt || !mail || !own);
    Copies copies = copies_in(schedule->part);
    for (size_t at = 0; mail && own && !snapshot->is_spoilt && at < (size_t)(copies.end - copies.first); at++) {
        Arena scratch = {0};
        device_read(schedule->device, boxes->buffer, at * copy_bytes(boxes), copy_bytes(boxes), mail);
        for (int kind = 0; kind < RINGS; kind++)
            if (saved[kind])
                save_ring(boxes, rings[kind], stretches_of(&scratch, boxes, kind, copies.first + (int64_t)at), mail,
                          own, saved[kind] + at * saved_ring_bytes(rings[kind]));
        arena_free(&scratch);
    }
    free(mail);
    free(own);
}

// Mail for the cells of other ranks is never read, except for what they show.
static bool restore_ring(Ring ring, const Snapshot *snapshot, size_t copy, char *mail)
{
    const SavedArray *saved = snapshot_find(snapshot, ring.name, 1, saved_ring_bytes(ring));
    for (int64_t line = 0; saved && line < ring.rows * ring.lines; line++)
        memcpy(mail + value_at(ring, line, 0),
               (const char *)saved->values + copy * saved_ring_bytes(ring) + (size_t)line * line_bytes(ring),
               line_bytes(ring));
    return saved || !saved_ring_bytes(ring);
}

bool restore_mail(const Mailboxes *boxes, const Snapshot *snapshot)
{
    Copies copies = copies_in(boxes->schedule->part);
    int64_t *mail = calloc(copy_bytes(boxes), 1);
    bool fits = mail != NULL;
    for (size_t at = 0; fits && at < (size_t)(copies.end - copies.first); at++) {
        *mail = snapshot->place.step;
        for (int kind = 0; kind < RINGS; kind++)
            fits &= restore_ring(ring_of(boxes, kind, snapshot->place.step), snapshot, at, (char *)mail);
        device_write(boxes->schedule->device, boxes->buffer, at * copy_bytes(boxes), copy_bytes(boxes), mail);
    }
    free(mail);
    return fits;
}

// A letter has the count of its rank's places, and then their lines.
void exchange_shown(const Mailboxes *boxes, int64_t moment, int64_t rows)
{
    Schedule *schedule = boxes->schedule;
    Ring ring = ring_of(boxes, SHOWN, 0);
    size_t lines = (size_t)ring.lines;
    size_t length = (size_t)schedule->share.count * ring.value_bytes;
    ring.first_row = moment;
    memcpy(boxes->scratch, &length, sizeof length);
    device_read_lines(schedule->device, boxes->buffer,
                      (Lines){lines, length, value_at(ring, 0, schedule->share.first), line_bytes(ring), length},
                      boxes->scratch + sizeof length);
    Letter all = team_gather(schedule->share.team, boxes->scratch, sizeof length + lines * length, true);
    for (size_t at = 0, filled = 0; at < all.size; filled += length) {
        memcpy(&length, (char *)all.bytes + at, sizeof length);
        at += sizeof length;
        for (size_t line = 0; line < lines; line++, at += length)
            memcpy(boxes->scratch + line * line_bytes(ring) + filled, (char *)all.bytes + at, length);
    }
    for (int64_t row = 0; row < rows; row++)
        device_write(schedule->device, boxes->buffer, value_at(ring, row * ring.lines, 0), lines * line_bytes(ring),
                     boxes->scratch);
    free(all.bytes);
}

// A letter has its rank's News, and then its spikes.
News exchange_spikes(const Mailboxes *boxes, uint32_t flags)
{
    Schedule *schedule = boxes->schedule;
    size_t posted = (size_t)boxes->mail.posted * sizeof(uint32_t);
    News *own = (News *)boxes->scratch;
    *own = (News){0, flags};
    device_read(schedule->device, boxes->buffer, posted, sizeof own->spikes, &own->spikes);
    device_read(schedule->device, boxes->buffer, posted + sizeof own->spikes, own->spikes * sizeof(uint32_t), own + 1);
    Letter all = team_gather(schedule->share.team, own, sizeof *own + own->spikes * sizeof(uint32_t), true);
    uint32_t *list = (uint32_t *)boxes->scratch;
    News news = {0};
    for (size_t at = 0; at < all.size;) {
        const News *theirs = (const News *)((char *)all.bytes + at);
        memcpy(list + 1 + news.spikes, theirs + 1, theirs->spikes * sizeof *list);
        news = (News){news.spikes + theirs->spikes, news.flags | theirs->flags};
        at += sizeof *theirs + theirs->spikes * sizeof *list;
    }
    free(all.bytes);
    list[0] = 0;
    if (news.spikes)
        device_write(schedule->device, boxes->buffer, posted, (1 + news.spikes) * sizeof *list, list);
    return news;
}
