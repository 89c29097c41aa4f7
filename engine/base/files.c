#include "base/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

char *read_bytes(Arena *arena, const char *path, size_t max_bytes, size_t *length)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    Text text = text_new(arena);
    char block[1 << 16];
    for (size_t got; text.length <= max_bytes && (got = fread(block, 1, sizeof block, file)) > 0;)
        text_add_bytes(&text, block, got);
    int error = ferror(file) ? errno : text.length > max_bytes ? EFBIG : 0;
    fclose(file);
    errno = error;
    *length = text.length;
    return error ? NULL : text.chars;
}

const char *read_large_file(Arena *arena, const char *path, size_t *length)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    struct stat status;
    char *bytes = fstat(fileno(file), &status) == 0 ? arena_try_alloc(arena, (size_t)status.st_size, 1) : NULL;
    *length = bytes ? fread(bytes, 1, (size_t)status.st_size, file) : 0;
    int error = !bytes || ferror(file) ? errno : 0;
    fclose(file);
    errno = error;
    return error ? NULL : bytes;
}

const Source *source_from_text(Arena *arena, const char *name, const char *text)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (starts_with(text, byte_order_mark))
        text += strlen(byte_order_mark);
    char *clean = arena_alloc(arena, strlen(text) + 1, 1);
    size_t length = 0;
    for (; *text; text++)
        if (text[0] != '\r' || text[1] != '\n')
            clean[length++] = (char)(*text == '\r' ? '\n' : *text);
    Source *source = NEW(arena, Source);
    *source = (Source){.name = arena_printf(arena, "%s", name), .text = clean, .length = length};
    return source;
}

const Source *read_source(Arena *arena, const char *path, size_t max_bytes, Span named_at, Diagnostics *diagnostics)
{
    size_t length = 0;
    const char *text = read_bytes(arena, path, max_bytes, &length);
    if (!text && errno == EFBIG)
        report_error(diagnostics, named_at, "'%s' is larger than the limit of %zu MiB", path, max_bytes >> 20);
    else if (!text)
        report_error(diagnostics, named_at, "cannot read '%s': %s", path, strerror(errno));
    else if (strlen(text) != length)
        report_error(diagnostics, named_at, "'%s' is not UTF-8 text (it may be UTF-16); save it as UTF-8", path);
    else
        return source_from_text(arena, path, text);
    return NULL;
}

const char *path_join(Arena *arena, const char *folder, const char *name)
{
    return arena_printf(arena, "%s%s%s", folder, ends_with_any_case(folder, "/") ? "" : "/", name);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_beside(Arena *arena, const char *file, const char *path)
{
    return path[0] == '/' ? path : arena_printf(arena, "%.*s%s", (int)(path_name(file) - file), file, path);
}

const char *path_stem(Arena *arena, const char *path)
{
    const char *name = path_name(path);
    const char *dot = strrchr(name, '.');
    return dot && dot > name + strspn(name, ".") ? arena_copy_text(arena, name, (size_t)(dot - name)) : name;
}

bool make_folders(Arena *arena, const char *path)
{
    char *partial = arena_printf(arena, "%s/", path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}
