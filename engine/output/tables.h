// Stores a run's tables in its results folder: as a CSV file each and frames.h5, or all in results.h5. The final
// state has state.h5 to itself.
#pragma once

#include "output/batch.h"
#include "output/folder.h"
#include "output/state_file.h"

typedef struct Tables Tables;

// NULL if a file of someone else's is in the way.
Tables *tables_open(Arena *arena, ResultFolder *folder, bool as_hdf5, bool with_frames, const SavedState *outline);
// The same for a table of one population or projection.
bool tables_may_write(Tables *tables, TableKind table, const char *subject);
bool tables_write(Tables *tables, const Batch *batch);
// Of traces or frames that went to an HDF5 file.
bool tables_read(Tables *tables, const Batch *batch);
// Call it in any case; a second call does nothing. NULL is allowed.
bool tables_close(Tables *tables);
