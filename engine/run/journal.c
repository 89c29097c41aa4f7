#include "run/journal.h"

#include "base/files.h"
#include "base/map.h"
#include "run/parcel.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

struct Journal {
    char *path;
    bool has_name;
    FILE *file;
    int descriptor;
};

Journal *journal_new(Arena *arena, const char *folder, const char *name)
{
    Journal *journal = NEW(arena, Journal);
    *journal = (Journal){arena_printf(arena, "%s/%s", folder, name ? name : "journal-XXXXXX"), name != NULL};
    return journal;
}

void journal_free(Journal *journal)
{
    if (journal && journal->file) {
        fclose(journal->file);
        journal->file = NULL;
        if (journal->has_name)
            unlink(journal->path);
    }
}

static bool use_file(Journal *journal, int descriptor)
{
    journal->descriptor = descriptor;
    journal->file = descriptor < 0 ? NULL : fdopen(descriptor, "r+b");
    return journal->file != NULL;
}

static bool make_file(Journal *journal)
{
    if (journal->has_name)
        return use_file(journal, open(journal->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    return use_file(journal, mkostemp(journal->path, O_CLOEXEC)) && unlink(journal->path) == 0;
}

static size_t end_of(EntryList entries)
{
    int64_t end = 0;
    FOR_EACH(entry, entries)
        end = MAX(end, (*entry)->offset + (*entry)->size);
    return (size_t)end;
}

bool journal_view(const Journal *journal, EntryList entries, JournalView *view)
{
    size_t size = end_of(entries);
    char *bytes = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, journal->descriptor, 0) : NULL;
    *view = bytes == MAP_FAILED ? (JournalView){0} : (JournalView){bytes, size};
    return bytes != MAP_FAILED;
}

void view_release_pages(JournalView view)
{
    madvise(view.bytes, view.size, MADV_DONTNEED);
}

void view_close(JournalView view)
{
    if (view.bytes)
        munmap(view.bytes, view.size);
}

static int64_t checksum_of(JournalView view, const Entry *entry)
{
    uint64_t checksum = hash_bytes(view.bytes + entry->offset, (size_t)entry->size);
    view_release_pages(view);
    return (int64_t)(checksum | 1);
}

bool journal_adopt(Journal *journal, const char *path, EntryList entries)
{
    JournalView view = {0};
    off_t end = (off_t)end_of(entries);
    bool is_whole = use_file(journal, open(path, O_RDWR | O_CLOEXEC)) &&
                    lseek(journal->descriptor, 0, SEEK_END) >= end && journal_view(journal, entries, &view);
    FOR_EACH(entry, entries)
        is_whole = is_whole && checksum_of(view, *entry) == (*entry)->checksum;
    view_close(view);
    if (is_whole && ftruncate(journal->descriptor, end) == 0 && fseeko(journal->file, end, SEEK_SET) == 0)
        return true;
    journal_free(journal);
    return false;
}

bool journal_add(Journal *journal, const Batch *batch, Entry *entry)
{
    if (!journal->file && !make_file(journal))
        return false;
    off_t offset = ftello(journal->file);
    // Room that is taken at once fills several times faster.
    fallocate(journal->descriptor, FALLOC_FL_KEEP_SIZE, offset, (off_t)batch_bytes(batch, batch->rows));
    pack_batch(journal->file, batch);
    entry->offset = offset;
    entry->size = ftello(journal->file) - offset;
    return fflush(journal->file) == 0 && !ferror(journal->file);
}

bool journal_secure(const Journal *journal, EntryList entries)
{
    JournalView view;
    if (!journal_view(journal, entries, &view))
        return false;
    FOR_EACH(entry, entries)
        (*entry)->checksum = (*entry)->checksum ? (*entry)->checksum : checksum_of(view, *entry);
    view_close(view);
    return !entries.count || fdatasync(journal->descriptor) == 0;
}
