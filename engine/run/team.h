// The ranks or threads that share a run, and the letters between them. Once a member that is waited for has left,
// the team is broken: nothing waits any more, what should have come is zero, and `team_ok` tells.
// NULL is a team of one.
#pragma once

#include "base/diagnostics.h"

typedef struct Team Team;

// Its bytes come from malloc, and are its holder's to free.
typedef struct {
    void *bytes;
    size_t size;
    int kind; // above 0, which the team keeps for itself
} Letter;

// Carries letters, in their order between any two members. Neither function waits.
typedef struct {
    int rank;
    int size;
    int local_rank; // among those on this machine
    void *context;
    void (*send)(void *context, int to, int kind, void *bytes, size_t size);
    void *(*receive)(void *context, int *from, int *kind, size_t *size); // NULL if nothing has come
} Transport;

// A copy, with no bytes if the host has no memory. Sending such a letter breaks the team.
Letter letter_of(const void *bytes, size_t size, int kind);

Team *team_new(Arena *arena, Transport transport);
// A member for each of so many threads of this process.
Team **teams_of_threads(Arena *arena, int size);
// Every member calls it. Those that stay are numbered anew, and the others have only to leave.
void team_narrow(Team *team, bool stays);

int team_rank(const Team *team);
int team_size(const Team *team);
// A member's rank before any narrowing.
int team_first_rank(const Team *team, int member);
int team_local_rank(const Team *team);
bool team_ok(const Team *team);

// Both return at once. A member may write to itself.
void team_send(Team *team, int to, Letter letter);
void team_post(Team *team, int to, const void *bytes, size_t size);
// Waits for the next letter from that member.
Letter team_receive(Team *team, int from);
void team_take(Team *team, int from, void *bytes, size_t size);
// Neither waits, nor breaks the team. The letter has no bytes if none has come.
Letter team_poll(Team *team, int from);
bool team_has_left(Team *team, int member);

// Every member calls these, in the same order.
int64_t team_least(Team *team, int64_t own);
int64_t team_most(Team *team, int64_t own);
int64_t team_sum(Team *team, int64_t own);
// All members' bytes, in the order of their ranks: for every member, or else only for rank 0.
Letter team_gather(Team *team, const void *own, size_t size, bool for_all);
// Each gives as many lines, of its own length. Rank 0 gets them side by side, in lines `pitch` bytes apart.
// Its own are taken to be in their places already if they are the `whole`.
void team_join(Team *team, const void *own, size_t lines, size_t line_bytes, void *whole, size_t pitch);

// Tells all the others, with this member's messages.
void team_leave(Team *team, const Diagnostics *own);
// Those of a member that has left.
Diagnostics team_farewell(Team *team, int member, Arena *arena);
// Once all have left, by rank before any narrowing: the first that had failed, or -1.
int team_first_failure(Team *team, Arena *arena, Diagnostics *said);
// Waits until all the others have left, and frees their letters.
void team_see_off(Team *team);
// After that.
void team_free(Team *team);
