// Cuts a stage into legs along its longest chain of results. A CPU takes several vectors through one leg before the
// next, and so overlaps waits that are too long for it to see past.
#pragma once

#include "graph/rewrite.h"
#include "plan/plan.h"

typedef struct {
    size_t legs;
    NodeList *handed; // by leg, the values that it leaves for later ones
    size_t handed_count;
} Relay;

// One leg where more would not gain.
Relay relay_of(Arena *arena, const Stage *stage);
