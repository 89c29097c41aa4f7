// Holds a run's tables in memory, as doubles.
#pragma once

#include "base/diagnostics.h"
#include "output/batch.h"

typedef struct {
    const char *title;
    LIST(Column) columns; // each with its rows side by side
    int64_t rows;
    int64_t room;
} HeldTable;

// All zero is empty. Nothing in it moves or ends until it is cleared.
typedef struct {
    Arena arena;
    LIST(HeldTable) tables;
} HeldTables;

// Rows that it has already are replaced. False if the host has no memory for them.
bool held_take(HeldTables *held, const Batch *batch);
// NULL once it is reported that there is none.
const Column *held_find(const HeldTables *held, const char *title, const char *name, int64_t *rows,
                        Diagnostics *diagnostics);
void held_clear(HeldTables *held);
