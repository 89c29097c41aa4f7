// A run's checkpoints in its results folder. Each is written by a thread of its own, while the device goes on.
#pragma once

#include "output/checkpoint_file.h"
#include "output/folder.h"
#include "plan/plan.h"
#include "run/journal.h"

typedef struct Checkpoints Checkpoints;

typedef struct {
    SnapshotList pieces;
    EntryList entries; // in the journal
    int64_t steps;
} Checkpoint;

// Of all that decides the results, which the devices and the interval do not.
uint64_t run_fingerprint(const Plan *plan);
// NULL where the experiment wants none.
Checkpoints *checkpoints_new(Arena *arena, const Plan *plan, ResultFolder *folder, Diagnostics *diagnostics);
Journal *checkpoints_journal(const Checkpoints *checkpoints);
// That an earlier attempt has left.
double checkpoints_journal_bytes(const Checkpoints *checkpoints);
// False unless the folder has a sound one of this very run. Any other gets a warning.
bool checkpoints_load(Checkpoints *checkpoints, Checkpoint *checkpoint);
// Returns at once. The snapshots must last until the next wait.
void checkpoints_write(Checkpoints *checkpoints, Checkpoint checkpoint);

// These allow NULL.
// Whether this share of the interval has passed since the last was written.
bool checkpoints_are_due(Checkpoints *checkpoints, double share);
// A checkpoint that could not be written costs only a warning.
void checkpoints_wait(Checkpoints *checkpoints);
// With a warning. None is due any more.
void checkpoints_give_up(Checkpoints *checkpoints, const char *reason);
// Whether the folder holds one of this run.
bool checkpoints_exist(const Checkpoints *checkpoints);
int64_t checkpoints_written(const Checkpoints *checkpoints);
