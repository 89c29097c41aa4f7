// The launches of a grid's time loop. Many are queued at once, and one that needs the host halts those behind it.
#pragma once

#include "run/frames.h"

typedef struct Tissue Tissue;

// The most of so many ranks that can each have a slab of the grid.
int tissue_ranks(const Plan *plan, int ranks);
// Cuts the grid among a team of at most that many, and gives this rank's cells. Every rank calls it.
Share tissue_divide(const Plan *plan, const DeviceInfo *device, Team *team, Tuning *tuning);

// It takes its kernels from the device's latest program.
Tissue *tissue_new(Schedule *schedule, int64_t batch_frames);
void tissue_free(Tissue *tissue);
// Uploads the weights of the part's links. False if the host has no memory for it.
bool tissue_weigh(Tissue *tissue);
// Takes the schedule's part, newly filled, to step 0. False if the host has no memory for it.
bool tissue_start(Tissue *tissue);
// The same for a part that is restored to a stop, whose frames are handed on.
bool tissue_resume(Tissue *tissue, int64_t step);
// Queues launches towards that step, as far as the frames have room, and gives how many. A slab goes all the way.
int64_t tissue_advance(Tissue *tissue, int64_t to);
// Waits for them. Before the next, the caller must empty the log if told to, and take any batch of frames that is due.
Stop tissue_wait(Tissue *tissue);
Stop tissue_last_stop(const Tissue *tissue);
// After a failure, its first element and that element's first slot that is not finite.
int64_t tissue_failed_element(const Tissue *tissue, size_t *slot);
FrameStore *tissue_frames(Tissue *tissue);
