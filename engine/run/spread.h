// Chooses how a run uses its devices and ranks: one device, a queue of pieces, or a team that divides each copy.
#pragma once

#include "run/checkpoints.h"
#include "run/driver.h"

// For a lone process, whose `ranks` are NULL, or for rank 0. The driver is not yet open.
bool run_spread(Driver *driver, Team *ranks, Listener listener, Checkpoints *checkpoints);
// For every other rank. Only the listener's progress is used, to notice an interruption.
void serve_ranks(Driver *driver, Team *ranks, Listener listener);
// Every rank ends with this. Rank 0 is left with the first failure of any, and the others with no messages.
void part_ranks(Team *ranks, bool is_done, Arena *arena, Diagnostics *diagnostics);
