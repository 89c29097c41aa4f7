// Sees a run through on one open driver: piece by piece, with pauses for checkpoints, to its whole tables.
#pragma once

#include "run/ledger.h"

// Takes a snapshot of the piece, and gives whether to go on with it.
typedef bool Keeper(void *context, Snapshot *snapshot, Order order);
typedef enum { PIECE_FAILED, PIECE_STOPPED, PIECE_FINISHED } PieceEnd;

// Until it is finished, or an order or `keep` stops it. `keep` gets the listener's context.
PieceEnd work_on(Driver *driver, const Snapshot *piece, Listener listener, Keeper *keep);
// After the last piece: the whole tables, and then spectra.
bool conclude(Ledger *ledger);

// Hands on the traces and events as they come, and the other tables at the end. It reports the elements that failed.
bool driver_run(Driver *driver, Listener listener);
// The same for some elements, or with checkpoints, which may be NULL.
bool driver_run_range(Driver *driver, Listener listener, Part range, Checkpoints *checkpoints);
