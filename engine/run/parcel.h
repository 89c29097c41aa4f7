// Batches and snapshots as bytes, for a letter or for the journal. Checkpoints keep journals, so a change here needs a
// new format version.
#pragma once

#include "output/batch.h"
#include "output/snapshot.h"
#include "run/team.h"

#include <stdio.h>

void pack_batch(FILE *file, const Batch *batch);
// But for its names it points into the bytes, which must lie on a multiple of eight.
Batch unpack_batch(Arena *arena, const void *bytes);

// These have no bytes if the host has no memory.
Letter batch_letter(int kind, const Batch *batch);
Letter snapshot_letter(int kind, const Snapshot *snapshot);
// NULL if the host has no memory.
Snapshot *unpack_snapshot(const void *bytes);
