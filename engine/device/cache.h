// Compiled programs on disk. The cache is only ever a short cut: any fault in it means a fresh compile.
#pragma once

#include "base/arena.h"

typedef struct {
    const unsigned char *bytes; // NULL if there is none
    size_t length;
} Binary;

// `key` is everything that the binary depends on.
Binary cache_load(Arena *arena, const char *key);
void cache_store(Arena *arena, const char *key, Binary binary);
