// The batches of a run's parts, kept on disk until they can be merged, and for a checkpoint to go on from.
#pragma once

#include "output/batch.h"

typedef struct Journal Journal;

// A checkpoint keeps the first four members.
typedef struct {
    int64_t offset;
    int64_t size;
    int64_t first;     // the first element of its part
    int64_t checksum;  // 0 until a checkpoint needs it
    bool is_forwarded; // this process has handed it on already
} Entry;

typedef LIST(Entry *) EntryList;

// The file is made when it is first needed. Without a `name` it has none. Failures leave their reason in errno.
Journal *journal_new(Arena *arena, const char *folder, const char *name);
// Removes that file, unless it has been moved. NULL is allowed.
void journal_free(Journal *journal);
// Goes on with an earlier file, if it holds these entries unharmed.
bool journal_adopt(Journal *journal, const char *path, EntryList entries);
// It touches no arena, so any thread may call it.
bool journal_add(Journal *journal, const Batch *batch, Entry *entry);
// Gives entries their checksums, and has the disk keep them. Another thread may add more meanwhile.
bool journal_secure(const Journal *journal, EntryList entries);

// The file as memory, which only takes room while it is read.
typedef struct {
    char *bytes;
    size_t size;
} JournalView;

bool journal_view(const Journal *journal, EntryList entries, JournalView *view);
void view_release_pages(JournalView view);
void view_close(JournalView view);
