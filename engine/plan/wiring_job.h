// What the host shares with the kernels that draw wiring.
#pragma once

#include "graph/as_kernel.h"

#include "kernels/wiring_job.cl"

#include "kernels/delay_bits.cl"
