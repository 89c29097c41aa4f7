// Reading the user's files, and paths.
#pragma once

#include "base/diagnostics.h"

enum { MAX_SOURCE_BYTES = 16 << 20, MAX_DATA_BYTES = 512 << 20 };

// Returns NULL with errno set; EFBIG past `max_bytes`.
char *read_bytes(Arena *arena, const char *path, size_t max_bytes, size_t *length);
// The same for a regular file of any size that memory holds; ENOMEM past that.
const char *read_large_file(Arena *arena, const char *path, size_t *length);
// Reads UTF-8 text, less any byte-order mark and with every line end as '\n'. `named_at` is blamed for a failure.
const Source *read_source(Arena *arena, const char *path, size_t max_bytes, Span named_at, Diagnostics *diagnostics);
const Source *source_from_text(Arena *arena, const char *name, const char *text);

const char *path_join(Arena *arena, const char *folder, const char *name);
// `path` as seen from the folder that holds `file`.
const char *path_beside(Arena *arena, const char *file, const char *path);
const char *path_name(const char *path);
const char *path_stem(Arena *arena, const char *path);
// Makes the folder and its parents; false with errno set.
bool make_folders(Arena *arena, const char *path);
