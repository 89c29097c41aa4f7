// Finds the exponentials that are a constant times a small power of another: exp(-v/20) is exp(-v/80)^4.
#pragma once

#include "base/number.h"
#include "graph/graph.h"

typedef struct Exponential Exponential;

// exp(multiple*argument)
struct Exponential {
    const Node *argument;
    double multiple;
    // Found: it equals factor*base^power. One that must be computed is its own base.
    const Exponential *base;
    int power;
    double factor;
};

void share_exponentials(Arena *arena, Exponential *const *exponentials, size_t count, Precision precision);
