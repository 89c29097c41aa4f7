// Hash maps in an arena, keyed by address or by name.
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct MapEntry MapEntry;

typedef struct {
    MapEntry *entries;
    size_t count;
    size_t capacity;
} Map;

uint64_t hash_bytes(const void *bytes, size_t length);

// A map is used with one kind of key. A missing key gives NULL.
void *map_get(const Map *map, const void *key);
void map_put(Arena *arena, Map *map, const void *key, const void *value);
void *map_get_name(const Map *map, const char *name);
void map_put_name(Arena *arena, Map *map, const char *name, const void *value);
// Keyed by the first `length` bytes at `key`, which must outlive the map.
void *map_get_bytes(const Map *map, const void *key, size_t length);
void map_put_bytes(Arena *arena, Map *map, const void *key, size_t length, const void *value);
