// Places in the user's text, and messages that point at them.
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

typedef struct {
    Text messages;
    size_t mistakes; // in the input
    size_t failures; // of the machine or the run
} Diagnostics;

Diagnostics diagnostics_new(Arena *arena);

// Both return false, so that a caller can return the call.
bool report_error(Diagnostics *diagnostics, Span where, const char *format, ...) PRINTF_LIKE(3);
bool report_failure(Diagnostics *diagnostics, Span where, const char *format, ...) PRINTF_LIKE(3);
void report_warning(Diagnostics *diagnostics, Span where, const char *format, ...) PRINTF_LIKE(3);
void diagnostics_adopt(Diagnostics *diagnostics, const Diagnostics *others);
// True once so many mistakes are reported that looking for more helps nobody.
bool enough_mistakes(const Diagnostics *diagnostics);

Span whole_source(const Source *source);
Span span_between(Span first, Span last);
Span span_part(Span span, size_t from, size_t to);
Span span_trimmed(Span span);
const char *span_chars(Span span);
char *span_copy(Arena *arena, Span span);
size_t span_line(Span span);
