// Writes expressions in the model language, with only the brackets that they need.
#pragma once

#include "model/model.h"

void print_expression(Text *out, const Expr *expr);
