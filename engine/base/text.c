#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static void reserve(Text *text, size_t more)
{
    if (text->length + more < text->capacity)
        return;
    text->capacity = 2 * (text->length + more) + 1;
    text->chars = memcpy(arena_alloc(text->arena, text->capacity, 1), text->chars, text->length);
}

Text text_new(Arena *arena)
{
    return (Text){.arena = arena, .chars = arena_alloc(arena, 1, 1), .capacity = 1};
}

void text_add_bytes(Text *text, const char *bytes, size_t length)
{
    reserve(text, length);
    memcpy(text->chars + text->length, bytes, length);
    text->length += length;
    text->chars[text->length] = '\0';
}

void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_vprintf(Text *text, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    reserve(text, length);
    vsnprintf(text->chars + text->length, length + 1, format, arguments);
    text->length += length;
}

void text_printf(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments)
{
    Text text = text_new(arena);
    text_vprintf(&text, format, arguments);
    return text.chars;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

char *lower_case_copy(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_copy_text(arena, text, length);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}

bool same_text(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with_any_case(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}

const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

const char *with_article(Arena *arena, const char *noun)
{
    return arena_printf(arena, "%s %s", strchr("aeio", *noun) ? "an" : "a", noun);
}
