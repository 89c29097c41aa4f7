// The launches of a grid's time loop. Many are queued at once, and one that needs the host halts those behind it.
#pragma once

#include "run/frames.h"

typedef struct Tissue Tissue;

typedef struct {
    int64_t step;    // that every cell has reached; events logged after it do not count
    uint32_t logged; // entries in the log
    bool must_empty_log;
    bool failed; // on the step after that
    bool lacks_memory; // on the host
} TissueStop;

// The most of so many ranks that can each have a slab of the grid.
int tissue_ranks(const Plan *plan, int ranks);
// Cuts the grid among a team of at most that many, and gives this rank's cells. Every rank calls it.
Slab tissue_divide(const Plan *plan, const DeviceInfo *device, Team *team, Tuning *tuning);

// It takes its kernels from the device's latest program.
Tissue *tissue_new(Schedule *schedule, int64_t batch_frames);
void tissue_free(Tissue *tissue);
// Takes the schedule's part, newly filled, to step 0. False if the host has no memory for it.
bool tissue_start(Tissue *tissue);
// The same for a part that is restored to a stop, whose frames are handed on.
bool tissue_resume(Tissue *tissue, int64_t step);
// Queues launches towards that step, as far as the frames have room, and gives how many.
int64_t tissue_advance(Tissue *tissue, int64_t to);
// Waits for them. Before the next, the caller must empty the log if told to, and take any batch of frames that is due.
TissueStop tissue_wait(Tissue *tissue);
TissueStop tissue_last_stop(const Tissue *tissue);
// After a failure, its first element and that element's first slot that is not finite.
int64_t tissue_failed_element(const Tissue *tissue, size_t *slot);
FrameStore *tissue_frames(Tissue *tissue);
