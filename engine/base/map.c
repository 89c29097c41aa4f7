#include "base/map.h"

#include <stdbool.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct MapEntry {
    const void *key;
    size_t length; // 0 where the address itself is the key
    const void *value;
};

uint64_t hash_bytes(const void *bytes, size_t length)
{
    return XXH3_64bits(bytes, length);
}

static bool holds(const MapEntry *entry, const void *key, size_t length)
{
    return entry->length == length && (length ? memcmp(entry->key, key, length) == 0 : entry->key == key);
}

static MapEntry *place_of(const Map *map, const void *key, size_t length)
{
    size_t at = length ? hash_bytes(key, length) : hash_bytes(&key, sizeof key);
    for (;; at++) {
        MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || holds(entry, key, length))
            return entry;
    }
}

static void grow(Arena *arena, Map *map)
{
    Map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = NEW_ARRAY(arena, MapEntry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *place_of(map, old.entries[i].key, old.entries[i].length) = old.entries[i];
}

void *map_get_bytes(const Map *map, const void *key, size_t length)
{
    return map->count ? (void *)place_of(map, key, length)->value : NULL;
}

void map_put_bytes(Arena *arena, Map *map, const void *key, size_t length, const void *value)
{
    if (2 * map->count >= map->capacity)
        grow(arena, map);
    MapEntry *entry = place_of(map, key, length);
    map->count += !entry->key;
    *entry = (MapEntry){key, length, value};
}

void *map_get(const Map *map, const void *key)
{
    return map_get_bytes(map, key, 0);
}

void map_put(Arena *arena, Map *map, const void *key, const void *value)
{
    map_put_bytes(arena, map, key, 0, value);
}

void *map_get_name(const Map *map, const char *name)
{
    return map_get_bytes(map, name, strlen(name) + 1);
}

void map_put_name(Arena *arena, Map *map, const char *name, const void *value)
{
    map_put_bytes(arena, map, name, strlen(name) + 1, value);
}
