// Renews a slab's halos: its edges go to the ranks beside it, and theirs come back.
#pragma once

#include "run/schedule.h"

typedef struct Halos Halos;

// It takes its kernel from the device's latest program. `shown` is what diffuses, or NULL in tiles.
Halos *halos_new(Schedule *schedule, Slab slab, Buffer *shown);

// In this order, at a step that is a multiple of the slabs' own. The first needs only the edges to have got there.
void halos_send(Halos *halos, Buffer *state, int64_t step);
void halos_receive(Halos *halos);
void halos_renew(Halos *halos, int64_t step, int turn);
