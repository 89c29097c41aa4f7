#include "graph/table.h"

#include "graph/as_kernel.h"

#include "kernels/interpolation.cl"

double table_value(Op op, const double *table, double x)
{
    if (op == OP_TABLE)
        return interpolated(table, x);
    return op == OP_TABLE_SLOPE ? slope_after(table, knots_reached(table, x)) : knots_reached(table, x);
}
