// Writes a stage as an OpenCL C function over the types of kernels/types.cl.
#pragma once

#include "plan/plan.h"

void emit_stage(Text *out, const PopulationPlan *population, StageKind kind, Precision precision);
// STAGE_INTEGRATE as the legs of its relay.
void emit_relay(Text *out, const PopulationPlan *population, Precision precision);
// The parts of a stage.
const char *stage_name(StageKind kind);
void emit_heading(Text *out, const char *name, bool changes_element);
void emit_body(Text *out, const PopulationPlan *population, const Stage *stage, Precision precision);
