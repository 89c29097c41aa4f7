// Reads the model language.
#pragma once

#include "model/model.h"

// Reports every statement that is wrong. The statements are added to `model`.
bool parse_model(Arena *arena, Span input, Model *model, Diagnostics *diagnostics);
// NULL once the mistake is reported.
const Expr *parse_expression(Arena *arena, Span input, Diagnostics *diagnostics);
