// A results folder. Files are written aside and moved in only when all are complete, and a hidden list of simrun's
// own files keeps it from touching any other.
#pragma once

#include "base/diagnostics.h"

#include <stdio.h>

typedef struct ResultFolder ResultFolder;

// results/NAME, with the command line's settings added to the name.
const char *default_folder(Arena *arena, const char *name, StringList overrides);
// Takes the folder for this run alone. NULL once the reason is reported.
ResultFolder *folder_open(Arena *arena, const char *path, Diagnostics *diagnostics);
// Drops whatever was not committed. NULL is allowed.
void folder_close(ResultFolder *folder);

const char *folder_path(const ResultFolder *folder);
double folder_free_bytes(const ResultFolder *folder);
// Fails if a file of this name is there that simrun did not write.
bool folder_may_write(ResultFolder *folder, const char *name);
// Whether `path` is itself the folder's file of this name, and not simrun's to replace.
bool folder_holds_original(const ResultFolder *folder, const char *name, const char *path);

// Where files wait for the commit. Whatever is put there becomes a result.
const char *folder_drafts(const ResultFolder *folder);
FILE *folder_create(ResultFolder *folder, const char *name);
// Reports errno, once, and keeps the results from being committed. Gives false.
bool folder_cannot_write(ResultFolder *folder, const char *name);
// Reports a write that has failed so far.
bool folder_check(ResultFolder *folder, FILE *file, const char *name);
bool folder_finish(ResultFolder *folder, FILE *file, const char *name);
bool folder_write(ResultFolder *folder, const char *name, const char *bytes, size_t length);
// For files that go in before the commit, which removes them. Failures leave their reason in errno.
bool folder_claim(ResultFolder *folder, StringList names);
// Gives a file one of those names, and has the disk keep that. Any thread may call it.
bool folder_move(const ResultFolder *folder, const char *path, const char *name);
// Replaces the earlier results, and gives the new files' names.
bool folder_commit(ResultFolder *folder, StringList *names);
// The files that simrun wrote in the folder at `path`.
StringList folder_own_files(Arena *arena, const char *path);
