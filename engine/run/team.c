#include "run/team.h"

#include "base/clock.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

enum { FAREWELL, PLAIN };
// A neighbour's letter is mostly about to come. A longer wait should leave the core to others.
static const double EAGER_SECONDS = 2e-3;
static const double LONGEST_NAP = 2e-3;

typedef struct Envelope {
    Letter letter;
    int from;
    STAILQ_ENTRY(Envelope) next;
} Envelope;

typedef STAILQ_HEAD(, Envelope) Tray;

struct Team {
    Transport transport;
    int rank;
    int size;
    int *members;      // their ranks in the transport
    Tray *trays;       // by that
    Letter *farewells; // likewise
    bool broken;
};

typedef struct {
    size_t mistakes;
    size_t failures;
    char messages[];
} Farewell;

static bool put_in(Tray *tray, Letter letter, int from)
{
    Envelope *envelope = malloc(sizeof *envelope);
    if (!envelope) {
        free(letter.bytes);
        return false;
    }
    *envelope = (Envelope){letter, from};
    STAILQ_INSERT_TAIL(tray, envelope, next);
    return true;
}

static Letter take_from(Tray *tray, int *from)
{
    Envelope *envelope = STAILQ_FIRST(tray);
    if (!envelope)
        return (Letter){0};
    Letter letter = envelope->letter;
    *from = envelope->from;
    STAILQ_REMOVE_HEAD(tray, next);
    free(envelope);
    return letter;
}

Team *team_new(Arena *arena, Transport transport)
{
    Team *team = NEW(arena, Team);
    *team = (Team){transport,
                   transport.rank,
                   transport.size,
                   NEW_ARRAY(arena, int, (size_t)transport.size),
                   NEW_ARRAY(arena, Tray, (size_t)transport.size),
                   NEW_ARRAY(arena, Letter, (size_t)transport.size)};
    for (int i = 0; i < transport.size; i++) {
        team->members[i] = i;
        STAILQ_INIT(&team->trays[i]);
    }
    return team;
}

// A thread's letters, in an array with those of the others.
typedef struct {
    pthread_mutex_t lock;
    Tray tray;
    int rank;
} Mailbox;

static void send_to_thread(void *context, int to, int kind, void *bytes, size_t size)
{
    Mailbox *own = context;
    Mailbox *other = own - own->rank + to;
    pthread_mutex_lock(&other->lock);
    put_in(&other->tray, (Letter){bytes, size, kind}, own->rank);
    pthread_mutex_unlock(&other->lock);
}

static void *receive_from_thread(void *context, int *from, int *kind, size_t *size)
{
    Mailbox *own = context;
    pthread_mutex_lock(&own->lock);
    Letter letter = take_from(&own->tray, from);
    pthread_mutex_unlock(&own->lock);
    *kind = letter.kind;
    *size = letter.size;
    return letter.bytes;
}

Team **teams_of_threads(Arena *arena, int size)
{
    Team **teams = NEW_ARRAY(arena, Team *, (size_t)size);
    Mailbox *mailboxes = NEW_ARRAY(arena, Mailbox, (size_t)size);
    for (int rank = 0; rank < size; rank++) {
        mailboxes[rank] = (Mailbox){PTHREAD_MUTEX_INITIALIZER, .rank = rank};
        STAILQ_INIT(&mailboxes[rank].tray);
        teams[rank] =
            team_new(arena, (Transport){rank, size, 0, &mailboxes[rank], send_to_thread, receive_from_thread});
    }
    return teams;
}

void team_narrow(Team *team, bool stays)
{
    Letter all = team_gather(team, &stays, sizeof stays, true);
    int size = 0;
    for (size_t member = 0; member < all.size; member++) {
        team->rank = team->members[member] == team->transport.rank && stays ? size : team->rank;
        if (((const bool *)all.bytes)[member])
            team->members[size++] = team->members[member];
    }
    team->size = all.size ? size : team->size;
    free(all.bytes);
}

int team_rank(const Team *team)
{
    return team ? team->rank : 0;
}

int team_size(const Team *team)
{
    return team ? team->size : 1;
}

int team_first_rank(const Team *team, int member)
{
    return team ? team->members[member] : 0;
}

int team_local_rank(const Team *team)
{
    return team ? team->transport.local_rank : 0;
}

bool team_ok(const Team *team)
{
    return !team || !team->broken;
}

void team_send(Team *team, int to, Letter letter)
{
    if (!letter.bytes)
        team->broken = true;
    else if (to == team->rank)
        team->broken |= !put_in(&team->trays[team->members[to]], letter, to);
    else
        team->transport.send(team->transport.context, team->members[to], letter.kind, letter.bytes, letter.size);
}

Letter letter_of(const void *bytes, size_t size, int kind)
{
    Letter letter = {malloc(size + 1), size, kind};
    if (letter.bytes && size)
        memcpy(letter.bytes, bytes, size);
    return letter;
}

void team_post(Team *team, int to, const void *bytes, size_t size)
{
    if (!team->broken)
        team_send(team, to, letter_of(bytes, size, PLAIN));
}

static void sort_letters(Team *team)
{
    Letter letter;
    for (int from = 0;
         (letter.bytes = team->transport.receive(team->transport.context, &from, &letter.kind, &letter.size));) {
        if (letter.kind == FAREWELL)
            team->farewells[from] = letter;
        else
            team->broken |= !put_in(&team->trays[from], letter, from);
    }
}

static Letter poll_rank(Team *team, int rank)
{
    if (STAILQ_EMPTY(&team->trays[rank]))
        sort_letters(team);
    return take_from(&team->trays[rank], &rank);
}

Letter team_poll(Team *team, int from)
{
    return poll_rank(team, team->members[from]);
}

bool team_has_left(Team *team, int member)
{
    int rank = team->members[member];
    return team->farewells[rank].bytes && STAILQ_EMPTY(&team->trays[rank]);
}

static void nap(double since)
{
    double waited = seconds_now() - since;
    if (waited < EAGER_SECONDS)
        sched_yield();
    else
        usleep((useconds_t)(1e6 * fmin(waited / 32, LONGEST_NAP)));
}

Letter team_receive(Team *team, int from)
{
    for (double start = seconds_now(); !team->broken; nap(start)) {
        Letter letter = team_poll(team, from);
        if (letter.bytes)
            return letter;
        team->broken |= team_has_left(team, from);
    }
    return (Letter){0};
}

void team_take(Team *team, int from, void *bytes, size_t size)
{
    Letter letter = team_receive(team, from);
    team->broken |= letter.size != size;
    if (size && !team->broken)
        memcpy(bytes, letter.bytes, size);
    else if (size)
        memset(bytes, 0, size);
    free(letter.bytes);
}

Letter team_gather(Team *team, const void *own, size_t size, bool for_all)
{
    if (!team)
        return letter_of(own, size, PLAIN);
    for (int to = 0; to < (for_all ? team->size : 1); to++)
        team_post(team, to, own, size);
    Letter all = letter_of(NULL, 0, PLAIN);
    for (int from = 0; (for_all || team_rank(team) == 0) && from < team->size; from++) {
        Letter letter = team_receive(team, from);
        char *longer = letter.bytes ? realloc(all.bytes, all.size + letter.size + 1) : NULL;
        team->broken |= !longer;
        if (longer) {
            memcpy(longer + all.size, letter.bytes, letter.size);
            all = (Letter){longer, all.size + letter.size, PLAIN};
        }
        free(letter.bytes);
    }
    all.size = team->broken ? 0 : all.size;
    return all;
}

typedef struct {
    int64_t least;
    int64_t most;
    int64_t sum;
} Tally;

static Tally tally(Team *team, int64_t own)
{
    Letter all = team ? team_gather(team, &own, sizeof own, true) : (Letter){0};
    const int64_t *values = all.bytes;
    Tally found = {own, own, all.size ? 0 : own};
    for (size_t i = 0; i < all.size / sizeof own; i++)
        found = (Tally){MIN(found.least, values[i]), MAX(found.most, values[i]),
                        (int64_t)((uint64_t)found.sum + (uint64_t)values[i])};
    free(all.bytes);
    return found;
}

int64_t team_least(Team *team, int64_t own)
{
    return tally(team, own).least;
}

int64_t team_most(Team *team, int64_t own)
{
    return tally(team, own).most;
}

int64_t team_sum(Team *team, int64_t own)
{
    return tally(team, own).sum;
}

void team_join(Team *team, const void *own, size_t lines, size_t line_bytes, void *whole, size_t pitch)
{
    if (team_rank(team) > 0) {
        team_post(team, 0, own, lines * line_bytes);
        return;
    }
    size_t offset = 0;
    for (int from = 0; from < team_size(team); from++) {
        Letter letter = from ? team_receive(team, from) : (Letter){0};
        size_t length = !from ? line_bytes : letter.size / MAX(lines, 1);
        const char *next = from ? letter.bytes : own;
        for (size_t line = 0; next != whole && length && offset + length <= pitch && line < lines; line++)
            memcpy((char *)whole + line * pitch + offset, next + line * length, length);
        offset += length;
        free(letter.bytes);
    }
}

void team_leave(Team *team, const Diagnostics *own)
{
    size_t size = sizeof(Farewell) + own->messages.length + 1;
    for (int to = 0; to < team->transport.size; to++) {
        Farewell *farewell = to == team->transport.rank ? NULL : malloc(size);
        if (!farewell)
            continue;
        *farewell = (Farewell){own->mistakes, own->failures};
        memcpy(farewell->messages, own->messages.chars, own->messages.length + 1);
        team->transport.send(team->transport.context, to, FAREWELL, farewell, size);
    }
}

static Diagnostics said_in(const Farewell *farewell, Arena *arena)
{
    Diagnostics said = {text_new(arena), farewell->mistakes, farewell->failures};
    text_add(&said.messages, farewell->messages);
    return said;
}

Diagnostics team_farewell(Team *team, int member, Arena *arena)
{
    return said_in(team->farewells[team->members[member]].bytes, arena);
}

int team_first_failure(Team *team, Arena *arena, Diagnostics *said)
{
    for (int rank = 0; rank < team->transport.size; rank++) {
        const Farewell *farewell = team->farewells[rank].bytes;
        if (farewell && (farewell->mistakes || farewell->failures)) {
            *said = said_in(farewell, arena);
            return rank;
        }
    }
    return -1;
}

void team_see_off(Team *team)
{
    double start = seconds_now();
    for (int from = 0; from < team->transport.size;) {
        Letter letter = poll_rank(team, from);
        if (!letter.bytes && (from == team->transport.rank || team->farewells[from].bytes))
            from++;
        else if (!letter.bytes)
            nap(start);
        free(letter.bytes);
    }
}

void team_free(Team *team)
{
    for (int from = 0; from < team->transport.size; from++)
        free(team->farewells[from].bytes);
}
