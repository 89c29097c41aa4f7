// state.h5 while a run is unfinished: snapshots in HDF5, and after those a seal over all the file's bytes.
#pragma once

#include "output/snapshot.h"

typedef LIST(Snapshot *) SnapshotList;
typedef enum { STATE_ABSENT, STATE_FINAL, STATE_DAMAGED, STATE_OF_ANOTHER_RUN, STATE_UNREAD, STATE_READ } StateKind;

// The disk has it once this returns. False with errno set.
bool write_checkpoint_file(const char *path, uint64_t run, SnapshotList snapshots);
// The snapshots are the caller's to free, whatever it gives. STATE_UNREAD is for want of memory.
// `run` becomes the file's own.
StateKind read_checkpoint_file(Arena *arena, const char *path, uint64_t *run, SnapshotList *snapshots);
