// A model's tables on the host, laid out as kernels/interpolation.cl reads them.
#pragma once

#include "graph/ops.h"

double table_value(Op op, const double *table, double x);
