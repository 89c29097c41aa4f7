#include "base/span.h"

#include <ctype.h>

Span whole_source(const Source *source)
{
    return (Span){source, 0, source->length};
}

Span span_between(Span first, Span last)
{
    return (Span){first.source, first.offset, last.offset + last.length - first.offset};
}

Span span_part(Span span, size_t from, size_t to)
{
    return (Span){span.source, span.offset + from, to - from};
}

Span span_trimmed(Span span)
{
    while (span.length && isspace((unsigned char)span_chars(span)[0]))
        span = span_part(span, 1, span.length);
    while (span.length && isspace((unsigned char)span_chars(span)[span.length - 1]))
        span.length--;
    return span;
}

const char *span_chars(Span span)
{
    return span.source->text + span.offset;
}

char *span_copy(Arena *arena, Span span)
{
    return arena_copy_text(arena, span_chars(span), span.length);
}

Span span_outermost(Span span)
{
    while (span.source->parent) {
        const uint32_t *offsets = span.source->parent_offsets;
        span = (Span){span.source->parent, offsets[span.offset],
                      offsets[span.offset + span.length] - offsets[span.offset]};
    }
    return span;
}

size_t span_line(Span span)
{
    span = span_outermost(span);
    size_t line = 1;
    for (size_t i = 0; i < span.offset; i++)
        line += span.source->text[i] == '\n';
    return line;
}
