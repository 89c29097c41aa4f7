// Hands a ledger's pieces to workers, each at its own pace. One that runs out takes over part of the piece that would
// end last.
#pragma once

#include "run/ledger.h"

// Where a worker's letters come from.
typedef struct {
    Team *team;
    int member;
} Address;

typedef LIST(Address) Addresses;

// Until no piece is left. The first worker is a thread. A thread's piece goes back if its device fails, and a rank's
// failure ends the run.
bool run_queue(Ledger *ledger, Addresses workers, bool of_ranks);
