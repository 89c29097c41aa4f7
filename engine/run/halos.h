// Renews a slab's halos: its edges go to the ranks beside it, and theirs come back.
#pragma once

#include "run/schedule.h"

typedef struct Halos Halos;

// It takes its kernel from the device's latest program. `shown` is what diffuses, or NULL in tiles.
Halos *halos_new(Schedule *schedule, Slab slab, Buffer *shown);

// In this order, at a step that is a multiple of the slabs' own. Packing needs only the edges to have got there, and
// gives the status once they have. Until the last call, the device is free to step the other cells.
LaunchStatus halos_pack(Halos *halos, Buffer *state, int64_t step);
// The next call does this too, if it is still to do.
void halos_send(Halos *halos);
void halos_receive(Halos *halos);
void halos_renew(Halos *halos, int64_t step, int turn);
