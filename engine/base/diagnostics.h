// Messages that point at places in the user's text.
#pragma once

#include "base/span.h"

typedef struct {
    Text messages;
    size_t mistakes; // in the input
    size_t failures; // of the machine or the run
    size_t warnings;
} Diagnostics;

Diagnostics diagnostics_new(Arena *arena);

// Both return false, so that a caller can return the call.
bool report_error(Diagnostics *diagnostics, Span where, const char *format, ...) PRINTF_LIKE(3);
bool report_failure(Diagnostics *diagnostics, Span where, const char *format, ...) PRINTF_LIKE(3);
void report_warning(Diagnostics *diagnostics, Span where, const char *format, ...) PRINTF_LIKE(3);
void diagnostics_adopt(Diagnostics *diagnostics, const Diagnostics *others);
// True once so many mistakes are reported that looking for more helps nobody.
bool enough_mistakes(const Diagnostics *diagnostics);
