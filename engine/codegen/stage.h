// Writes a stage as an OpenCL C function over the types of kernels/types.cl.
#pragma once

#include "plan/plan.h"

void emit_stage(Text *out, const PopulationPlan *population, StageKind kind, Precision precision);
