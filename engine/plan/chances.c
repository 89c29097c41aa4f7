#include "plan/chances.h"

#include "graph/enclose.h"

#include <math.h>
#include <sys/param.h>

static Range range_of_input(void *context, const Node *input)
{
    Chances *chances = context;
    Graph *graph = &chances->graph;
    if (input->op >= OP_UNIFORM && input->op <= OP_POISSON)
        return input->op == OP_UNIFORM ? constant_range(graph, 0, 1) : constant_range(graph, -INFINITY, INFINITY);
    if (input->op == OP_TABLE)
        return constant_range(graph, -INFINITY, INFINITY);
    if (input->op != OP_PRE_FIXED + chances->rule.across)
        return (Range){0};
    PUSH(&chances->wirer->arena, chances->names, input->index);
    return (Range){graph_leaf(graph, OP_GIVEN, 2 * chances->names.count - 2),
                   graph_leaf(graph, OP_GIVEN, 2 * chances->names.count - 1)};
}

// Where the chance may be NaN, every pair is a candidate, so that none goes unreported.
static Tape bounds_of(Chances *chances)
{
    Graph *graph = &chances->graph;
    Encloser encloser = {.graph = graph, .of_input = range_of_input, .context = chances};
    Range range = enclose(&encloser, chances->wirer->projection->chance);
    const Node *doubt = may_be_undefined(&encloser, chances->wirer->projection->chance);
    const Node *roots[] = {graph_if(graph, doubt, graph_constant(graph, 0), range.low),
                           graph_if(graph, doubt, graph_constant(graph, 1), range.high)};
    return synapse_tape(chances->wirer, (NodeList){.items = roots, .count = COUNT_OF(roots)});
}

static void widen(double *range, double low, double high)
{
    range[0] = isnan(low) ? -INFINITY : fmin(range[0], low);
    range[1] = isnan(high) ? INFINITY : fmax(range[1], high);
}

static double *tree_of(const Chances *chances)
{
    int64_t cells = chances->rule.cells[chances->rule.across];
    size_t leaves = (size_t)chances->rule.leaves;
    size_t width = 2 * chances->names.count;
    double *tree = NEW_ARRAY(&chances->wirer->arena, double, 2 * leaves * width);
    for (size_t node = 2 * leaves - 1; node > 0; node--) {
        for (size_t i = 0; i < chances->names.count; i++) {
            double *own = tree + node * width + 2 * i;
            const double *values = chances->wirer->borrowed[chances->rule.across][chances->names.items[i]];
            own[0] = INFINITY;
            own[1] = -INFINITY;
            for (size_t child = 2 * node; node < leaves && child <= 2 * node + 1; child++)
                widen(own, tree[child * width + 2 * i], tree[child * width + 2 * i + 1]);
            for (int64_t k = 0, first = ((int64_t)node - (int64_t)leaves) * LEAF_CELLS;
                 first >= 0 && k < MIN(LEAF_CELLS, cells - first); k++)
                widen(own, values[first + k], values[first + k]);
        }
    }
    return tree;
}

Chances chances_of(Wirer *wirer)
{
    const Projection *projection = wirer->projection->projection;
    const Node *chance = wirer->projection->chance;
    Chances chances = {wirer,
                       {.arena = &wirer->arena},
                       {.seed = wirer->seed,
                        .cells = {projection->ends[PRE].count, projection->ends[POST].count},
                        .amount = projection->amount,
                        .leaves = 1,
                        .effort = INT64_MAX,
                        .trial = (uint32_t)(wirer->copy % wirer->plan->experiment->trials),
                        .kind = projection->rule,
                        .across = projection->rule == WIRE_INDEGREE ? PRE : POST,
                        .taken_bits = 1},
                       synapse_tape(wirer, (NodeList){.items = &chance, .count = 1})};
    Rule *rule = &chances.rule;
    chances.bounds = bounds_of(&chances);
    rule->names = (int64_t)chances.names.count;
    while (rule->leaves * LEAF_CELLS < rule->cells[rule->across])
        rule->leaves *= 2;
    while (rule->kind == WIRE_INDEGREE && 1L << rule->taken_bits < 2 * MIN(rule->amount, rule->cells[PRE]))
        rule->taken_bits++;
    chances.tree = tree_of(&chances);
    return chances;
}
