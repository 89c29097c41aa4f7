// Finds the known name nearest to a misspelt one.
#pragma once

#include "base/arena.h"

#include <stddef.h>

// Start with `{.typed = name}` and offer each known name; the first of equally near ones wins.
typedef struct {
    const char *typed;
    const char *nearest;
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *known);
// "; did you mean 'x'?", or "" when nothing is near.
const char *suggestion_text(Arena *arena, const Suggestion *suggestion);
