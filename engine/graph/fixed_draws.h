// kernels/fixed_draws.cl as the host's own, for loops that want it inline.
#pragma once

#include "graph/as_kernel.h"
#include "graph/draws.h"

#include <Random123/philox.h>
#include <string.h>

INLINE void philox(uint counter[4], uint first_key, uint second_key)
{
    philox4x32_ctr_t mixed = philox4x32(((philox4x32_ctr_t){{counter[0], counter[1], counter[2], counter[3]}}),
                                        ((philox4x32_key_t){{first_key, second_key}}));
    memcpy(counter, mixed.v, sizeof mixed.v);
}

#include "kernels/fixed_draws.cl"

#include "kernels/distributions.cl"
