#include "output/folder.h"

#include "base/files.h"
#include "base/map.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MAX_NAME_CHARS = 160, MAX_LIST_BYTES = 1 << 20 };

static const char OWN_FILES[] = ".simrun-files";
static const char DRAFTS[] = ".simrun-drafts";

struct ResultFolder {
    Arena *arena;
    Diagnostics *diagnostics;
    const char *path;
    const char *drafts;
    int lock;
    bool made_here;
    bool failed;
    bool has_claims;
    StringList own_files;
};

const char *default_folder(Arena *arena, const char *name, StringList overrides)
{
    Text settings = text_new(arena);
    FOR_EACH(override, overrides)
        text_printf(&settings, "_%s", *override);
    unsigned fingerprint = (unsigned)hash_bytes(settings.chars, settings.length);
    bool altered = settings.length > MAX_NAME_CHARS;
    for (char *letter = settings.chars; *letter; letter++) {
        if (!isalnum((unsigned char)*letter) && !strchr("._=,+-", *letter)) {
            *letter = '_';
            altered = true;
        }
    }
    // The fingerprint keeps apart settings that differ only in what was dropped.
    return arena_printf(arena, "results/%s%.*s%s", name, MAX_NAME_CHARS, settings.chars,
                        altered ? arena_printf(arena, "_%08x", fingerprint) : "");
}

bool folder_cannot_write(ResultFolder *folder, const char *name)
{
    bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    if (!folder->failed)
        report_failure(folder->diagnostics, NOWHERE, "cannot write '%s': %s; %s another folder with --out",
                       path_join(folder->arena, folder->path, name), strerror(errno),
                       full ? "free some disk space, record less, or name" : "name");
    folder->failed = true;
    return false;
}

static bool lists(StringList names, const char *name)
{
    FOR_EACH(listed, names)
        if (same_text(*listed, name))
            return true;
    return false;
}

static StringList draft_names(const ResultFolder *folder)
{
    StringList names = {0};
    DIR *drafts = opendir(folder->drafts);
    for (const struct dirent *entry; drafts && (entry = readdir(drafts));)
        if (!same_text(entry->d_name, ".") && !same_text(entry->d_name, ".."))
            PUSH(folder->arena, names, arena_printf(folder->arena, "%s", entry->d_name));
    if (drafts)
        closedir(drafts);
    return names;
}

static void drop_drafts(const ResultFolder *folder)
{
    struct stat status;
    if (lstat(folder->drafts, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    StringList names = draft_names(folder);
    FOR_EACH(name, names)
        unlink(path_join(folder->arena, folder->drafts, *name));
    rmdir(folder->drafts);
}

StringList folder_own_files(Arena *arena, const char *path)
{
    StringList names = {0};
    size_t length = 0;
    char *text = read_bytes(arena, path_join(arena, path, OWN_FILES), MAX_LIST_BYTES, &length);
    for (char *name; text && (name = strsep(&text, "\n"));)
        if (*name && !strchr(name, '/'))
            PUSH(arena, names, name);
    return names;
}

ResultFolder *folder_open(Arena *arena, const char *path, Diagnostics *diagnostics)
{
    ResultFolder *folder = NEW(arena, ResultFolder);
    *folder = (ResultFolder){.arena = arena,
                             .diagnostics = diagnostics,
                             .path = path,
                             .drafts = path_join(arena, path, DRAFTS),
                             .made_here = access(path, F_OK) != 0};
    folder->lock = make_folders(arena, path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder->lock < 0) {
        folder_cannot_write(folder, "");
        return NULL;
    }
    // Some network file systems have no locks, which is no reason to refuse them.
    if (flock(folder->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        report_failure(diagnostics, NOWHERE,
                       "another run is using '%s'; wait for it, or name another folder with --out", path);
        close(folder->lock);
        return NULL;
    }
    drop_drafts(folder);
    if (mkdir(folder->drafts, 0777) != 0) {
        folder_cannot_write(folder, "");
        folder_close(folder);
        return NULL;
    }
    folder->own_files = folder_own_files(arena, path);
    return folder;
}

void folder_close(ResultFolder *folder)
{
    if (!folder)
        return;
    drop_drafts(folder);
    if (folder->made_here)
        rmdir(folder->path); // only if it stayed empty
    close(folder->lock);
}

const char *folder_path(const ResultFolder *folder)
{
    return folder->path;
}

double folder_free_bytes(const ResultFolder *folder)
{
    struct statvfs disk;
    bool known = fstatvfs(folder->lock, &disk) == 0 && disk.f_blocks > 0;
    return known ? (double)disk.f_bavail * (double)disk.f_frsize : INFINITY;
}

bool folder_may_write(ResultFolder *folder, const char *name)
{
    struct stat status;
    if (fstatat(folder->lock, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        (lists(folder->own_files, name) && !S_ISDIR(status.st_mode)))
        return true;
    return report_failure(folder->diagnostics, NOWHERE,
                          "'%s' is in the way, and simrun did not write it; move it, or name another folder with --out",
                          path_join(folder->arena, folder->path, name));
}

bool folder_holds_original(const ResultFolder *folder, const char *name, const char *path)
{
    struct stat here;
    struct stat there;
    return !lists(folder->own_files, name) && fstatat(folder->lock, name, &here, 0) == 0 && stat(path, &there) == 0 &&
           here.st_dev == there.st_dev && here.st_ino == there.st_ino;
}

const char *folder_drafts(const ResultFolder *folder)
{
    return folder->drafts;
}

FILE *folder_create(ResultFolder *folder, const char *name)
{
    FILE *file = fopen(path_join(folder->arena, folder->drafts, name), "wbe");
    if (!file)
        folder_cannot_write(folder, name);
    return file;
}

bool folder_check(ResultFolder *folder, FILE *file, const char *name)
{
    // Another thread may have met the error, so a write here fetches its errno.
    if (ferror(file))
        fputc('\n', file);
    return (fflush(file) == 0 && !ferror(file)) || folder_cannot_write(folder, name);
}

bool folder_finish(ResultFolder *folder, FILE *file, const char *name)
{
    bool written = folder_check(folder, file, name);
    return (fclose(file) == 0 || folder_cannot_write(folder, name)) && written;
}

bool folder_write(ResultFolder *folder, const char *name, const char *bytes, size_t length)
{
    FILE *file = folder_create(folder, name);
    if (file)
        fwrite(bytes, 1, length, file);
    return file && folder_finish(folder, file, name);
}

static bool move_in(ResultFolder *folder, const char *name)
{
    return renameat(AT_FDCWD, path_join(folder->arena, folder->drafts, name), folder->lock, name) == 0 ||
           folder_cannot_write(folder, name);
}

static bool sync_draft(const ResultFolder *folder, const char *name)
{
    int descriptor = open(path_join(folder->arena, folder->drafts, name), O_RDONLY | O_CLOEXEC);
    bool synced = descriptor >= 0 && fsync(descriptor) == 0;
    close(descriptor);
    return synced;
}

// It leaves the reason for a failure in errno.
static bool write_own_files(ResultFolder *folder, StringList names, StringList more)
{
    const char *draft = path_join(folder->arena, folder->drafts, OWN_FILES);
    FILE *file = fopen(draft, "wbe");
    for (size_t i = 0; file && i < names.count + more.count; i++)
        fprintf(file, "%s\n", i < names.count ? names.items[i] : more.items[i - names.count]);
    if (file && fclose(file) == 0 && (!folder->has_claims || sync_draft(folder, OWN_FILES)) &&
        renameat(AT_FDCWD, draft, folder->lock, OWN_FILES) == 0)
        return true;
    int error = errno;
    unlink(draft);
    errno = error;
    return false;
}

bool folder_claim(ResultFolder *folder, StringList names)
{
    StringList unlisted = {0};
    folder->has_claims = true;
    FOR_EACH(name, names) {
        if (lists(folder->own_files, *name))
            continue;
        if (faccessat(folder->lock, *name, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
            errno = EEXIST;
            return false;
        }
        PUSH(folder->arena, unlisted, *name);
    }
    if (unlisted.count && !write_own_files(folder, folder->own_files, unlisted))
        return false;
    FOR_EACH(name, unlisted)
        PUSH(folder->arena, folder->own_files, *name);
    return true;
}

bool folder_move(const ResultFolder *folder, const char *path, const char *name)
{
    // Not every file system can sync a folder.
    return renameat(AT_FDCWD, path, folder->lock, name) == 0 && (fsync(folder->lock) == 0 || errno == EINVAL);
}

static int by_commit_order(const void *left, const void *right)
{
    const char *a = *(const char *const *)left;
    const char *b = *(const char *const *)right;
    int is_later = same_text(a, "state.h5") - same_text(b, "state.h5");
    return is_later ? is_later : strcmp(a, b);
}

// A checkpoint is replaced last, and only once the disk has the results.
bool folder_commit(ResultFolder *folder, StringList *names)
{
    *names = draft_names(folder);
    if (names->items)
        qsort(names->items, names->count, sizeof *names->items, by_commit_order);
    FOR_EACH(name, *names)
        if (!folder_may_write(folder, *name) ||
            (folder->has_claims && !sync_draft(folder, *name) && !folder_cannot_write(folder, *name)))
            return false;
    // The list covers both sets while they change over, so a crash here leaves nothing that blocks the next run.
    if (folder->failed || !write_own_files(folder, *names, folder->own_files))
        return folder_cannot_write(folder, OWN_FILES);
    FOR_EACH(name, *names)
        if (!move_in(folder, *name))
            return false;
    FOR_EACH(name, folder->own_files)
        if (!lists(*names, *name))
            unlinkat(folder->lock, *name, 0);
    return write_own_files(folder, *names, (StringList){0}) || folder_cannot_write(folder, OWN_FILES);
}
