#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 16, FIRST_CAPACITY = 4, SPARE_BYTES = 1 << 20 };

struct ArenaBlock {
    ArenaBlock *next;
    size_t used;
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

void *arena_try_alloc(Arena *arena, size_t count, size_t size)
{
    if (size && count > PTRDIFF_MAX / size)
        return NULL;
    size_t bytes = (count * size + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    ArenaBlock *block = arena->blocks;
    if (!block || block->capacity - block->used < bytes) {
        size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        block = calloc(1, sizeof *block + capacity);
        if (!block)
            return NULL;
        block->capacity = capacity;
        block->next = arena->blocks;
        arena->blocks = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    void *memory = arena_try_alloc(arena, count, size);
    if (!memory && arena->way_out)
        longjmp(*arena->way_out, 1);
    if (!memory)
        abort();
    return memory;
}

void *arena_grow(Arena *arena, const void *items, size_t *capacity, size_t size)
{
    size_t old_capacity = *capacity;
    *capacity = old_capacity ? 2 * old_capacity : FIRST_CAPACITY;
    void *grown = arena_alloc(arena, *capacity, size);
    return items ? memcpy(grown, items, old_capacity * size) : grown;
}

char *arena_copy_text(Arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

void arena_free(Arena *arena)
{
    while (arena->blocks) {
        ArenaBlock *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

bool arena_attempt(Arena *arena, void (*work)(void *context), void *context)
{
    void *volatile spare = malloc(SPARE_BYTES);
    volatile bool finished = false;
    jmp_buf way_out;
    arena->way_out = &way_out;
    if (!setjmp(way_out)) {
        work(context);
        finished = true;
    }
    arena->way_out = NULL;
    free(spare);
    return finished;
}
