#include "graph/probe.h"

#include "base/number.h"

#include <math.h>

// Unknowns are tried at each of these sizes, so that no term hides under another's rounding.
static const double sample_scales[PROBE_SAMPLES] = {1, 1e-6, 1e6};
static const double ROUNDING = 1e-14;
static const double CANCELLATION = 1e-3;
static const double VISIBLE = 1e-10;
static const double NUDGE = 1e-8;

static Estimate exactly(double value)
{
    return (Estimate){.value = value, .magnitude = fabs(value)};
}

static Estimate unknown(const Node *node, int sample)
{
    uint32_t key[] = {node->id, (uint32_t)sample};
    Estimate result = exactly(sample_scales[sample] * (0.25 + 0x1p-65 * (double)hash_bytes(key, sizeof key)));
    result.sampled = true;
    return result;
}

static bool hides(Estimate large, Estimate small)
{
    return small.sampled && small.magnitude <= VISIBLE * large.magnitude;
}

static bool is_certain_zero(Estimate estimate)
{
    return estimate.magnitude == 0 && !estimate.sampled;
}

static Estimate estimate(const Node *node, const Point *point, int sample)
{
    if (node == point->x)
        return point->at[sample];
    // One value of a switch says nothing about its others, so it is an unknown too.
    if (node_is_bulky(node) || op_has(node->op, TRAIT_INPUT | TRAIT_JUMPS | TRAIT_KINKS))
        return node->varies ? unknown(node, sample) : exactly(node->value);
    Estimate args[MAX_ARGS] = {0};
    double values[MAX_ARGS] = {0};
    for (int i = 0; i < node_arity(node); i++) {
        args[i] = estimate(node->args[i], point, sample);
        values[i] = args[i].value;
    }
    Estimate result = exactly(op_value(node->op, values));
    if ((node->op == OP_MULTIPLY || node->op == OP_DIVIDE) && (is_certain_zero(args[0]) || is_certain_zero(args[1])))
        return result;
    result.blind =
        (node->op == OP_ADD || node->op == OP_SUBTRACT) && (hides(args[0], args[1]) || hides(args[1], args[0]));
    for (int i = 0; i < node_arity(node); i++) {
        values[i] += NUDGE * args[i].magnitude;
        double moved = fabs(op_value(node->op, values) - result.value) / NUDGE;
        values[i] = args[i].value;
        result.magnitude += isnan(moved) ? 0 : moved;
        result.sampled |= args[i].sampled;
        result.blind |= args[i].blind;
    }
    return result;
}

static bool is_finite(Estimate estimate)
{
    return isfinite(estimate.value) && isfinite(estimate.magnitude);
}

static Estimate estimate_at(const Node *node, const Node *x, double value, int sample)
{
    Point point = {.x = x};
    point.at[sample] = exactly(value);
    return estimate(node, &point, sample);
}

bool probe_root(const Node *line, const Node *x, Point *root)
{
    root->x = x;
    for (int sample = 0; sample < PROBE_SAMPLES; sample++) {
        Estimate offset = estimate_at(line, x, 0, sample);
        double slope = estimate_at(line, x, 1, sample).value - offset.value;
        double at = -offset.value / slope;
        if (at != 0) // the slope again, now over the root's own scale
            at *= offset.value / (offset.value - estimate_at(line, x, at, sample).value);
        root->at[sample] = (Estimate){.value = at, .magnitude = offset.magnitude / fabs(slope)};
    }
    return probe_vanishes(line, root);
}

bool probe_vanishes(const Node *node, const Point *point)
{
    bool seen = false;
    for (int sample = 0; sample < PROBE_SAMPLES; sample++) {
        Estimate result = estimate(node, point, sample);
        if (!is_finite(result) || !is_finite(point->at[sample]))
            continue;
        if (fabs(result.value) > ROUNDING * result.magnitude)
            return false;
        seen |= !result.blind;
    }
    return seen;
}

bool probe_is_finite(const Node *node, const Point *point)
{
    for (int sample = 0; sample < PROBE_SAMPLES; sample++)
        if (is_finite(estimate(node, point, sample)))
            return true;
    return false;
}

bool probe_constant(const Node *node, double *value)
{
    Estimate first = estimate(node, &(Point){0}, 0);
    *value = first.value;
    for (int sample = 1; sample < PROBE_SAMPLES; sample++)
        if (!nearly_equal(*value, estimate(node, &(Point){0}, sample).value))
            return false;
    return isfinite(*value) && !first.blind && (*value != 0 || !first.sampled);
}

bool probe_cancels(const Node *node)
{
    Estimate result = estimate(node, &(Point){0}, 0);
    return fabs(result.value) <= CANCELLATION * result.magnitude;
}
