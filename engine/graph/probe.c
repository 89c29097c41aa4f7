#include "graph/probe.h"

#include "base/number.h"

#include <math.h>

// Unknowns are tried at each of these sizes, so that no term hides under another's rounding.
static const double sample_scales[PROBE_SAMPLES] = {1, 1e-6, 1e6};
static const double ROUNDING = 1e-14;
static const double CANCELLATION = 1e-3;
static const double NUDGE = 1e-8;

static Estimate exactly(double value)
{
    return (Estimate){value, fabs(value)};
}

static Estimate unknown(const Node *node, int sample)
{
    uint32_t key[] = {node->id, (uint32_t)sample};
    return exactly(sample_scales[sample] * (0.25 + 0x1p-65 * (double)hash_bytes(key, sizeof key)));
}

static Estimate estimate(const Node *node, const Point *point, int sample)
{
    if (node == point->x)
        return point->at[sample];
    // One value of a switch says nothing about its others, so it is an unknown too.
    if (node_is_bulky(node) || op_has(node->op, TRAIT_INPUT | TRAIT_JUMPS | TRAIT_KINKS))
        return node->varies ? unknown(node, sample) : exactly(node->value);
    double values[MAX_ARGS] = {0};
    double magnitudes[MAX_ARGS] = {0};
    for (int i = 0; i < node_arity(node); i++) {
        Estimate arg = estimate(node->args[i], point, sample);
        values[i] = arg.value;
        magnitudes[i] = arg.magnitude;
    }
    Estimate result = exactly(op_value(node->op, values));
    for (int i = 0; i < node_arity(node); i++) {
        double kept = values[i];
        values[i] += NUDGE * magnitudes[i];
        double moved = fabs(op_value(node->op, values) - result.value) / NUDGE;
        result.magnitude += isnan(moved) ? 0 : moved;
        values[i] = kept;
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
        root->at[sample] = (Estimate){at, offset.magnitude / fabs(slope)};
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
        seen = true;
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
    *value = estimate(node, &(Point){0}, 0).value;
    for (int sample = 1; sample < PROBE_SAMPLES; sample++)
        if (!nearly_equal(*value, estimate(node, &(Point){0}, sample).value))
            return false;
    return isfinite(*value);
}

bool probe_cancels(const Node *node)
{
    Estimate result = estimate(node, &(Point){0}, 0);
    return fabs(result.value) <= CANCELLATION * result.magnitude;
}
