// state.h5: the state in which a run ended, from which another may start. docs/state.md gives the format.
#pragma once

#include "base/diagnostics.h"
#include "output/hdf5.h"

typedef struct {
    const char *name;
    const char *unit; // or NULL
    const double *values;
} SavedColumn;

// One end of a projection.
typedef struct {
    const char *populations; // their names, parted by commas
    int64_t count;           // cells in a copy
} SavedEnd;

typedef struct {
    TableKind kind;      // TABLE_STATE or TABLE_SYNAPSES
    const char *subject; // NULL outside a network
    int64_t count;       // a population's elements in a copy
    int64_t size[3];     // of its grid, or zeros
    SavedEnd ends[2];
    int64_t rows;
    LIST(SavedColumn) columns;
} SavedTable;

typedef struct {
    double time; // this and its unit, which may be NULL, are written but not read
    const char *time_unit;
    int64_t points; // of the sweep
    int64_t trials;
    LIST(SavedTable) tables;
    const char *bytes; // of a file that was read
    size_t length;
} SavedState;

// Adds what `outline` says of the run and of the tables that were written, and closes the file. False with errno set.
bool state_file_close(Arena *arena, Hdf5File *file, const SavedState *outline);
// NULL once the reason is reported.
const SavedState *state_file_read(Arena *arena, const char *path, Span named_at, Diagnostics *diagnostics);
