// The program that draws wiring on a device. It is the same for every network.
#pragma once

#include "base/arena.h"
#include "graph/ops.h"

// Whether it has the operation, which then gives the same bits as on the host.
bool wiring_can_do(Op op);
// For tapes of at most so many values.
const char *wiring_source(Arena *arena, size_t most_values);
