// A range of a run's elements at one moment, in a form that depends on neither the device nor the division of the work.
#pragma once

#include "base/text.h"

#include <stdint.h>

// Lines of values. In each line a value is of `unit` elements; with no unit the lines are never cut.
typedef struct {
    const char *name;
    int64_t lines;
    int64_t width;
    int64_t value_bytes;
    int64_t unit;
    int64_t first; // the element that a line starts with
    void *values;
} SavedArray;

typedef struct {
    int64_t first;
    int64_t count;
    int64_t step; // under error control, the most that an element has taken
    int64_t row;  // the first of the traces that is not handed on
    int64_t rows; // under error control, those from there on that some element may have sampled
    double time;  // that all elements have reached
    double done;  // about what share of their run
} SnapshotPlace;

// With no arrays, the elements have not begun.
typedef struct {
    Arena arena;
    SnapshotPlace place;
    LIST(SavedArray) arrays;
    bool is_spoilt; // the host had no memory for an array
} Snapshot;

bool snapshot_fits(double bytes);
// NULL if the host has no memory.
Snapshot *snapshot_new(SnapshotPlace place);
// NULL is allowed.
void snapshot_free(Snapshot *snapshot);
// Gives the array's zeroed values to fill, or NULL if it is spoilt.
void *snapshot_add_array(Snapshot *snapshot, SavedArray array);
// The same, with a value for each `unit` elements.
void *snapshot_add(Snapshot *snapshot, const char *name, size_t lines, size_t value_bytes, int64_t unit);
// NULL unless there is one of that name and shape.
const SavedArray *snapshot_find(const Snapshot *snapshot, const char *name, size_t lines, size_t value_bytes);
size_t saved_bytes(const SavedArray *array);
// A copy of some elements, at whole units. Past either end they come round from the other. NULL without memory.
Snapshot *snapshot_cut(const Snapshot *whole, int64_t first, int64_t count);
