// Places in the user's text.
#pragma once

#include "base/text.h"

#include <stdint.h>

typedef struct Source Source;

struct Source {
    const char *name;
    const char *text;
    size_t length;
    // A string inside another source, such as `equations`, reports its places there.
    const Source *parent;
    const uint32_t *parent_offsets; // one per byte, and one for the end
};

// A zeroed Span is no place.
typedef struct {
    const Source *source;
    size_t offset;
    size_t length;
} Span;

#define NOWHERE ((Span){0})

Span whole_source(const Source *source);
Span span_between(Span first, Span last);
Span span_part(Span span, size_t from, size_t to);
Span span_trimmed(Span span);
// The same place in the file that the user wrote.
Span span_outermost(Span span);
const char *span_chars(Span span);
char *span_copy(Arena *arena, Span span);
size_t span_line(Span span);
