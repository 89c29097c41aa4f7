// An entry is a checksum, the whole key, a NUL and the binary. It appears by rename, so readers see all or none.
#include "device/cache.h"

#include "base/files.h"
#include "base/map.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Keys share a fixed number of file names, which bounds the cache without any sweeping.
enum { ENTRIES = 1024, MAX_ENTRY_BYTES = 256 << 20 };

static const char *cache_folder(Arena *arena)
{
    const char *base = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (base && *base)
        return path_join(arena, base, "simrun");
    return home && *home ? path_join(arena, home, ".cache/simrun") : NULL;
}

static const char *entry_path(Arena *arena, const char *folder, const char *key)
{
    return arena_printf(arena, "%s/%04u.bin", folder, (unsigned)(hash_bytes(key, strlen(key)) % ENTRIES));
}

Binary cache_load(Arena *arena, const char *key)
{
    const char *folder = cache_folder(arena);
    size_t length = 0;
    const char *entry = folder ? read_bytes(arena, entry_path(arena, folder, key), MAX_ENTRY_BYTES, &length) : NULL;
    uint64_t checksum = 0;
    size_t header = sizeof checksum + strlen(key) + 1;
    if (!entry || length <= header)
        return (Binary){0};
    memcpy(&checksum, entry, sizeof checksum);
    if (!same_text(entry + sizeof checksum, key) || checksum != hash_bytes(entry + header, length - header))
        return (Binary){0};
    return (Binary){(const unsigned char *)entry + header, length - header};
}

void cache_store(Arena *arena, const char *key, Binary binary)
{
    const char *folder = cache_folder(arena);
    if (!folder || !make_folders(arena, folder))
        return;
    const char *path = entry_path(arena, folder, key);
    char *draft = arena_printf(arena, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    if (descriptor < 0)
        return;
    uint64_t checksum = hash_bytes(binary.bytes, binary.length);
    Text entry = text_new(arena);
    text_add_bytes(&entry, (const char *)&checksum, sizeof checksum);
    text_add_bytes(&entry, key, strlen(key) + 1);
    text_add_bytes(&entry, (const char *)binary.bytes, binary.length);
    bool written = write(descriptor, entry.chars, entry.length) == (ssize_t)entry.length;
    if (close(descriptor) != 0 || !written || rename(draft, path) != 0)
        unlink(draft);
}
