#include "base/suggest.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

// A wrong letter case is half a slip.
enum { MAX_COMPARED = 64, SLIP = 2, CASE_SLIP = 1 };

static size_t replacement_cost(char a, char b)
{
    if (a == b)
        return 0;
    return tolower((unsigned char)a) == tolower((unsigned char)b) ? CASE_SLIP : SLIP;
}

// Edit distance, in which swapping two neighbours is one slip.
static size_t distance_between(const char *a, const char *b)
{
    size_t a_length = strnlen(a, MAX_COMPARED);
    size_t b_length = strnlen(b, MAX_COMPARED);
    size_t cost[MAX_COMPARED + 1][MAX_COMPARED + 1];
    size_t best = 0;
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            best = SLIP * (i + j);
            if (i > 0 && j > 0)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + SLIP,
                           cost[i - 1][j - 1] + replacement_cost(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + SLIP);
            cost[i][j] = best;
        }
    }
    return best;
}

void suggestion_offer(Suggestion *suggestion, const char *known)
{
    size_t length = strlen(suggestion->typed);
    size_t distance = distance_between(suggestion->typed, known);
    size_t reach = SLIP * (length / 3 + 1);
    if (length > 1 && (starts_with(known, suggestion->typed) || starts_with(suggestion->typed, known)))
        distance = MIN(distance, reach);
    if (distance <= reach && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = known;
        suggestion->distance = distance;
    }
}

const char *suggestion_text(Arena *arena, const Suggestion *suggestion)
{
    return suggestion->nearest ? arena_printf(arena, "; did you mean '%s'?", suggestion->nearest) : "";
}
