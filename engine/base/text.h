// A growing string in an arena, and small string tests.
#pragma once

#include "base/arena.h"

#include <stdarg.h>
#include <stdbool.h>

#define NO_BREAK_SPACE "\xC2\xA0"
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

typedef struct {
    Arena *arena;
    char *chars;
    size_t length;
    size_t capacity;
} Text;

Text text_new(Arena *arena);
void text_add(Text *text, const char *string);
void text_add_bytes(Text *text, const char *bytes, size_t length);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(Text *text, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(Arena *arena, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
char *lower_case_copy(Arena *arena, const char *text, size_t length);

bool same_text(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with_any_case(const char *text, const char *suffix);
// "" for a count of one, else "s".
const char *plural(double count);
// "a state", "an event"
const char *with_article(Arena *arena, const char *noun);
