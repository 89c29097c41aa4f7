#include "graph/fixed_draws.h"

double draw_value(Op op, DrawKey key, const double args[MAX_ARGS])
{
    return fixed_draw(op, key, args);
}
