#include "base/diagnostics.h"

#include <ctype.h>

enum { MAX_MISTAKES = 20, MAX_WARNINGS = 50, EXCERPT_REACH = 100 };

Diagnostics diagnostics_new(Arena *arena)
{
    return (Diagnostics){.messages = text_new(arena)};
}

static bool starts_character(char byte)
{
    return ((unsigned char)byte & 0xC0) != 0x80;
}

static size_t line_start(Span span)
{
    size_t start = span.offset;
    while (start > 0 && span.source->text[start - 1] != '\n')
        start--;
    return start;
}

static size_t span_column(Span span)
{
    size_t column = 1;
    for (size_t i = line_start(span); i < span.offset; i++)
        column += starts_character(span.source->text[i]);
    return column;
}

static void add_excerpt(Text *out, Span span)
{
    const char *text = span.source->text;
    size_t start = line_start(span);
    while (span.offset - start > EXCERPT_REACH || (start < span.offset && !starts_character(text[start])))
        start++;
    size_t end = span.offset;
    while (text[end] && text[end] != '\n' && (end - span.offset < EXCERPT_REACH || !starts_character(text[end])))
        end++;

    text_add(out, "  ");
    for (size_t i = start; i < end; i++)
        text_add_bytes(out, iscntrl((unsigned char)text[i]) ? " " : text + i, 1);
    text_add(out, "\n  ");
    for (size_t i = start; i < span.offset; i++)
        text_add(out, starts_character(text[i]) ? " " : "");
    text_add(out, "^");
    for (size_t i = span.offset + 1; i < end && i < span.offset + span.length; i++)
        text_add(out, starts_character(text[i]) ? "~" : "");
    text_add(out, "\n");
}

__attribute__((format(printf, 4, 0))) static void add_message(Text *out, Span where, const char *severity,
                                                              const char *format, va_list arguments)
{
    if (where.source) {
        where = span_outermost(where);
        text_printf(out, "%s:%zu:%zu: %s: ", where.source->name, span_line(where), span_column(where), severity);
    } else {
        text_printf(out, "simrun: %s: ", severity);
    }
    text_vprintf(out, format, arguments);
    text_add(out, "\n");
    if (where.source)
        add_excerpt(out, where);
}

void diagnostics_adopt(Diagnostics *diagnostics, const Diagnostics *others)
{
    text_add(&diagnostics->messages, others->messages.chars);
    diagnostics->mistakes += others->mistakes;
    diagnostics->failures += others->failures;
    diagnostics->warnings += others->warnings;
}

bool enough_mistakes(const Diagnostics *diagnostics)
{
    return diagnostics->mistakes >= MAX_MISTAKES;
}

bool report_error(Diagnostics *diagnostics, Span where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!enough_mistakes(diagnostics))
        add_message(&diagnostics->messages, where, "error", format, arguments);
    va_end(arguments);
    if (++diagnostics->mistakes == MAX_MISTAKES)
        text_printf(&diagnostics->messages, "simrun: note: stopped after %d errors\n", MAX_MISTAKES);
    return false;
}

bool report_failure(Diagnostics *diagnostics, Span where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_message(&diagnostics->messages, where, "error", format, arguments);
    va_end(arguments);
    diagnostics->failures++;
    return false;
}

void report_warning(Diagnostics *diagnostics, Span where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (diagnostics->warnings < MAX_WARNINGS)
        add_message(&diagnostics->messages, where, "warning", format, arguments);
    va_end(arguments);
    if (diagnostics->warnings++ == MAX_WARNINGS)
        text_printf(&diagnostics->messages, "simrun: note: only the first %d warnings are shown\n", MAX_WARNINGS);
}
