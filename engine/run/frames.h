// A grid's frames on their way from the device, where a batch of them waits, to a Batch.
#pragma once

#include "run/schedule.h"

typedef struct FrameStore FrameStore;

// It takes its kernel from the device's latest program.
FrameStore *frames_new(Schedule *schedule, int64_t batch_frames);
void frames_free(FrameStore *store);
// With the first frame after this step. False if the host has no memory for it.
bool frames_begin_part(FrameStore *store, int64_t step);

// The first step after this one that has a frame; the run's last if none has.
int64_t next_frame_step(const FrameStore *store, int64_t step);
// The step whose frame fills the batch.
int64_t frames_room_until(const FrameStore *store);
// Queues the frame of this step, given GRID_PARAMETERS.
void frames_take(FrameStore *store, int64_t step, Arguments *arguments);
// Reads the frames up to and including this step, and begins the next batch. It has no rows if there are none,
// and only rank 0 gets any.
Batch frames_collect(FrameStore *store, int64_t step);

// Every so many cells of the grid. It leaves the counts of copies to the caller.
Field field_of(const Population *population, const int64_t cell_step[MAX_AXES]);
