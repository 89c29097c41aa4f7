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

static bool write_own_files(ResultFolder *folder, StringList names, StringList more)
{
    Text text = text_new(folder->arena);
    FOR_EACH(name, names)
        text_printf(&text, "%s\n", *name);
    FOR_EACH(name, more)
        text_printf(&text, "%s\n", *name);
    return folder_write(folder, OWN_FILES, text.chars, text.length) && move_in(folder, OWN_FILES);
}

bool folder_commit(ResultFolder *folder, StringList *names)
{
    *names = draft_names(folder);
    FOR_EACH(name, *names)
        if (!folder_may_write(folder, *name))
            return false;
    // The list covers both sets while they change over, so a crash here leaves nothing that blocks the next run.
    if (folder->failed || !write_own_files(folder, *names, folder->own_files))
        return false;
    FOR_EACH(name, *names)
        if (!move_in(folder, *name))
            return false;
    FOR_EACH(name, folder->own_files)
        if (!lists(*names, *name))
            unlinkat(folder->lock, *name, 0);
    return write_own_files(folder, *names, (StringList){0});
}
