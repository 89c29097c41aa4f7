// Writes Batches to one HDF5 file: a group for each table, and in it a dataset for each column.
#pragma once

#include "output/batch.h"

typedef struct Hdf5File Hdf5File;

// These give NULL or false with errno set. A file without groups holds one table.
Hdf5File *hdf5_create(Arena *arena, const char *path, bool has_groups);
bool hdf5_write_batch(Hdf5File *file, const Batch *batch);
// Fills in the numbers of one that was written. Each column's rows must lie side by side.
bool hdf5_read_batch(Hdf5File *file, const Batch *batch);
// Attributes of the group with this title, or of "/". Where there is no such group they do nothing. A failure shows
// when the file is closed.
void hdf5_label_text(Hdf5File *file, const char *title, const char *name, const char *text);
void hdf5_label_number(Hdf5File *file, const char *title, const char *name, double number);
void hdf5_label_wholes(Hdf5File *file, const char *title, const char *name, const int64_t *wholes, size_t count);
bool hdf5_close(Hdf5File *file);
// With a hash behind it, by which damage shows.
bool hdf5_close_sealed(Hdf5File *file);
