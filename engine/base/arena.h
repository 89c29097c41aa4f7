// Memory that is freed all at once, and growing lists inside it.
#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *blocks;
    jmp_buf *way_out; // during arena_attempt
} Arena;

// Returns zeroed memory, or NULL. It is for what grows with a run's size.
void *arena_try_alloc(Arena *arena, size_t count, size_t size);
// The same, but it aborts if there is none.
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_grow(Arena *arena, const void *items, size_t *capacity, size_t size) __attribute__((returns_nonnull));
char *arena_copy_text(Arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));
void arena_free(Arena *arena);
// Calls `work`, and in place of aborting abandons it and gives false, with enough memory left to say so. What it held
// outside the arena is lost, so this suits work that holds no lock or device.
bool arena_attempt(Arena *arena, void (*work)(void *context), void *context);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define LIST(Type)               \
    struct {                     \
        __typeof__(Type) *items; \
        size_t count;            \
        size_t capacity;         \
    }

#define PUSH(arena, list, ...)                                                                \
    do {                                                                                      \
        __typeof__(*(list).items) pushed = __VA_ARGS__;                                       \
        if (!(list).items || (list).count == (list).capacity)                                 \
            (list).items = arena_grow(arena, (list).items, &(list).capacity, sizeof(pushed)); \
        (list).items[(list).count++] = pushed;                                                \
    } while (0)

#define FOR_EACH(item, list) \
    for (__typeof__(*(list).items) *item = (list).items; (item) && (item) < (list).items + (list).count; (item)++)

typedef LIST(const char *) StringList;
