// What is left of a run, in pieces that any device can take up, and what the rest has recorded. That is all that a
// checkpoint holds.
#pragma once

#include "run/checkpoints.h"
#include "run/driver.h"

typedef struct {
    Snapshot *snapshot;
    bool is_taken;
    double done;
    EntryList unsure; // recorded since the snapshot, and void if its device fails
} Piece;

typedef struct {
    Driver *driver; // for its plan, messages and report; it need not be open
    Listener listener;
    Checkpoints *checkpoints; // or NULL
    LIST(Piece *) pieces;
    int64_t elements;
    bool can_save; // the host has room for all their snapshots
    Journal *journal;
    EntryList entries;
    // Until a run is first cut or saved, batches also go straight to the listener.
    bool forwards;
    LIST(Batch) owed; // to the journal, should a checkpoint come; the listener has their values

    int64_t forwarded_events;
    double shown_at; // when the progress last was
} Ledger;

// Of a range of elements, unless there is a checkpoint to go on from. NULL once the failure is reported.
Ledger *ledger_new(Driver *driver, Listener listener, Part range, Checkpoints *checkpoints);
// After an interruption it first writes a checkpoint. NULL is allowed.
void ledger_close(Ledger *ledger);

// The first that is not taken, or NULL.
Piece *ledger_next(const Ledger *ledger);
// Leaves the piece with at most so many elements, and makes another of the rest.
bool ledger_take(Ledger *ledger, Piece *piece, int64_t most);
// `is_last` where nothing can pause the piece any more.
bool ledger_record(Ledger *ledger, Piece *piece, const Batch *batch, bool is_last);
// The ledger then owns the snapshot.
void ledger_update(Ledger *ledger, Piece *piece, Snapshot *snapshot);
// Returns it as it was last saved.
void ledger_release(Piece *piece);
void ledger_finish(Ledger *ledger, Piece *piece);
// For run.json: a device has taken the piece this far since it was last saved. `own` is its share, or NULL for all.
void ledger_credit(Ledger *ledger, const Piece *piece, const DeviceTag *device, const Share *own, double done);

// Of a snapshot, but for its mail, synapses and samples.
double saved_state_bytes(const Plan *plan, int64_t elements);
double ledger_done(const Ledger *ledger);
// The run goes on without checkpoints.
void ledger_cannot_save(Ledger *ledger);
// Shows the progress, and gives the order for every piece: to save for a checkpoint, or to stop.
Order ledger_watch(Ledger *ledger);
void ledger_checkpoint(Ledger *ledger);
// Once no piece is left: hands on the whole tables, and reports the elements that failed.
bool ledger_merge(Ledger *ledger);
