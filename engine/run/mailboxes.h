// A network's mail on its device: what is in flight, in snapshots and between the ranks of a team.
#pragma once

#include "run/schedule.h"
#include "run/wires.h"

typedef struct {
    Schedule *schedule;
    const Wires *wires;
    Mail mail;
    Buffer *buffer;
    char *scratch; // for exchanges
} Mailboxes;

// For parts as large as the schedule's.
void open_mailboxes(Mailboxes *boxes, Schedule *schedule, const Wires *wires);
// Of the part's copies.
void empty_mailboxes(const Mailboxes *boxes);
// At a step that all copies have reached. Every rank calls it, and rank 0 gets all the mail.
void save_mail(const Mailboxes *boxes, Snapshot *snapshot);
// False if the snapshot is of other mail, or the host has no memory.
bool restore_mail(const Mailboxes *boxes, const Snapshot *snapshot);

// What ranks tell each other beside their mail.
typedef struct {
    uint32_t spikes; // now posted on the device, of all ranks
    uint32_t flags;  // that any rank has set
} News;

// Gives every rank what all cells show at a moment, which counts phases, in so many rows from that one's on.
void exchange_shown(const Mailboxes *boxes, int64_t moment, int64_t rows);
// Gives every rank the spikes that all have posted.
News exchange_spikes(const Mailboxes *boxes, uint32_t flags);
