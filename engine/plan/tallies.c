#include "plan/tallies.h"

#include <math.h>

enum { LOW_STEP_BITS = 22 };

static const Node *number(const Tally *tally, double value)
{
    return graph_constant(tally->planner->graph, value);
}

static const Node *reading(const Tally *tally, const Node *value)
{
    if (node_is_fixed(value))
        return value;
    return graph_leaf(tally->planner->graph, OP_READING, assign_result(tally->planner, STAGE_READ, NULL, value));
}

static const Node *pair_reading(const Tally *tally, Pair pair)
{
    const Node *high = reading(tally, pair.high);
    return graph_add(tally->planner->graph, high, reading(tally, pair.low));
}

static const Node *both(const Tally *tally, const Node *a, const Node *b)
{
    return APPLY(tally->planner->graph, OP_AND, a, b);
}

static const Node *is_empty(const Tally *tally, const Node *value)
{
    return APPLY(tally->planner->graph, OP_NOT, APPLY(tally->planner->graph, OP_EQUAL, value, value));
}

// The slot that takes `value` whenever `when` holds. It is NaN until then.
static const Node *latched(const Tally *tally, const Node *when, const Node *value, bool once)
{
    const Node *slot = keep(tally->planner, tally->name, NAN);
    when = once ? both(tally, when, is_empty(tally, slot)) : when;
    assign_state(tally->planner, tally->stage, slot, graph_if(tally->planner->graph, when, value, slot));
    return slot;
}

static const Node *summed(const Tally *tally, const Node *addend, bool long_lived)
{
    Pair sum = keep_pair(tally->planner, tally->name, 0, long_lived);
    assign_pair(tally->planner, tally->stage, sum, pair_plus(tally->planner->graph, sum, addend));
    return pair_reading(tally, sum);
}

// Weights and times are in steps where those are fixed.
static const Node *as_time(const Tally *tally, const Node *node)
{
    const Experiment *experiment = tally->planner->experiment;
    return controls_error(experiment) ? node : graph_scale(tally->planner->graph, experiment->dt, node);
}

static Pair present(const Tally *tally)
{
    Planner *planner = tally->planner;
    Graph *graph = planner->graph;
    if (controls_error(planner->experiment))
        return (Pair){time_leaf(planner), graph_leaf(graph, OP_STATE, planner->plan->first_control + CONTROL_TIME_LOW)};
    if (planner->experiment->precision == PRECISION_DOUBLE || !counts_far(planner))
        return (Pair){APPLY(graph, OP_STEPS_SINCE, number(tally, 0)), number(tally, 0)};
    return (Pair){APPLY(graph, OP_STEP_BITS, number(tally, -(1 << LOW_STEP_BITS))),
                  APPLY(graph, OP_STEP_BITS, number(tally, (1 << LOW_STEP_BITS) - 1))};
}

static Pair latched_time(const Tally *tally, const Node *when, bool once)
{
    Pair now = present(tally);
    const Node *high = latched(tally, when, now.high, once);
    return (Pair){high, node_is(now.low, 0) ? now.low : latched(tally, when, now.low, once)};
}

static const Node *weighed_sum(const Tally *tally, const Node *value)
{
    Graph *graph = tally->planner->graph;
    const Node *weighed = graph_multiply(graph, graph_leaf(graph, OP_GIVEN, 0), value);
    return summed(tally, graph_if(graph, tally->window, weighed, number(tally, 0)), true);
}

static const Node *integral(const Tally *tally)
{
    return as_time(tally, weighed_sum(tally, tally->value));
}

static const Node *window_length(const Tally *tally)
{
    const Experiment *experiment = tally->planner->experiment;
    if (tally->has_window)
        return as_time(tally, weighed_sum(tally, number(tally, 1)));
    return number(tally, experiment->duration - experiment->transient);
}

static const Node *mean(const Tally *tally)
{
    const Node *area = integral(tally);
    return graph_divide(tally->planner->graph, area, window_length(tally));
}

// Sums of the distance from the first value keep their digits where those of the value itself would not.
static const Node *from_first(const Tally *tally, const Node *when, const Node *value, const Node **first)
{
    Graph *graph = tally->planner->graph;
    *first = latched(tally, when, value, true);
    return graph_if(graph, is_empty(tally, *first), number(tally, 0), graph_subtract(graph, value, *first));
}

static const Node *deviation(const Tally *tally, const Node *sum, const Node *squares, const Node *weight)
{
    Graph *graph = tally->planner->graph;
    const Node *shift = graph_divide(graph, sum, weight);
    const Node *variance =
        graph_subtract(graph, graph_divide(graph, squares, weight), graph_multiply(graph, shift, shift));
    return APPLY(graph, OP_SQRT,
                 graph_if(graph, APPLY(graph, OP_LESS, variance, number(tally, 0)), number(tally, 0), variance));
}

static const Node *standard_deviation(const Tally *tally)
{
    const Node *first = NULL;
    const Node *distance = from_first(tally, tally->window, tally->value, &first);
    const Node *sum = as_time(tally, weighed_sum(tally, distance));
    const Node *squares = as_time(tally, weighed_sum(tally, graph_multiply(tally->planner->graph, distance, distance)));
    return deviation(tally, sum, squares, window_length(tally));
}

// The device's min and max pass over a NaN.
static const Node *extreme(const Tally *tally, Op op)
{
    Graph *graph = tally->planner->graph;
    const Node *slot = keep(tally->planner, tally->name, NAN);
    assign_state(tally->planner, tally->stage, slot,
                 graph_if(graph, tally->window, APPLY(graph, op, slot, tally->value), slot));
    return slot;
}

static const Node *minimum(const Tally *tally)
{
    return reading(tally, extreme(tally, OP_MIN));
}

static const Node *maximum(const Tally *tally)
{
    return reading(tally, extreme(tally, OP_MAX));
}

static const Node *time_of_maximum(const Tally *tally)
{
    Graph *graph = tally->planner->graph;
    const Node *higher = APPLY(graph, OP_NOT, APPLY(graph, OP_LESS_EQUAL, tally->value, extreme(tally, OP_MAX)));
    return as_time(tally, pair_reading(tally, latched_time(tally, both(tally, tally->window, higher), false)));
}

static const Node *final_value(const Tally *tally)
{
    return reading(tally, tally->has_window ? latched(tally, tally->window, tally->value, false) : tally->value);
}

// How much of the last step a condition has had its `wanted` truth, given that it has it now.
static const Node *share_since(const Tally *tally, const Node *condition, bool wanted)
{
    Graph *graph = tally->planner->graph;
    Op op = condition->op;
    if (node_is_fixed(condition))
        return number(tally, 1);
    if (op == OP_NOT)
        return share_since(tally, condition->args[0], !wanted);
    if (op == OP_AND || op == OP_OR) {
        const Node *shares[2];
        for (int i = 0; i < 2; i++) {
            const Node *share = share_since(tally, condition->args[i], wanted);
            shares[i] = graph_if(graph, condition->args[i], wanted ? share : number(tally, 0),
                                 wanted ? number(tally, 0) : share);
        }
        return APPLY(graph, (op == OP_AND) == wanted ? OP_MIN : OP_MAX, shares[0], shares[1]);
    }
    bool is_order = op == OP_LESS || op == OP_LESS_EQUAL;
    const Node *margin = is_order ? graph_subtract(graph, condition->args[1], condition->args[0])
                                  : graph_shift(graph, graph_truth(graph, condition), -0.5);
    margin = graph_scale(graph, wanted ? 1 : -1, margin);
    const Node *before = latched(tally, number(tally, 1), margin, false);
    const Node *crossing =
        is_order ? APPLY(graph, OP_FINITE, graph_divide(graph, margin, graph_subtract(graph, margin, before)))
                 : number(tally, 0);
    return graph_if(graph, graph_positive(graph, before), number(tally, 1), crossing);
}

// Error control ends a step where a condition changes, so only a fixed step needs interpolating.
static const Node *time_when(const Tally *tally)
{
    Graph *graph = tally->planner->graph;
    const Node *condition = both(tally, tally->window, tally->value);
    const Node *time = pair_reading(tally, latched_time(tally, condition, true));
    if (controls_error(tally->planner->experiment) || node_is_fixed(condition))
        return as_time(tally, time);
    const Node *share = latched(tally, condition, share_since(tally, condition, true), true);
    return as_time(tally, graph_subtract(graph, time, reading(tally, share)));
}

static const Node *counted(const Tally *tally)
{
    return both(tally, tally->value, tally->window);
}

static const Node *count(const Tally *tally)
{
    return summed(tally, counted(tally), counts_far(tally->planner));
}

static const Node *first_time(const Tally *tally)
{
    return as_time(tally, pair_reading(tally, latched_time(tally, counted(tally), true)));
}

static const Node *last_time(const Tally *tally)
{
    return as_time(tally, pair_reading(tally, latched_time(tally, counted(tally), false)));
}

// An interval lies between two firings in a row that both count.
static const Node *intervals(const Tally *tally, bool as_variation)
{
    Graph *graph = tally->planner->graph;
    Pair now = present(tally);
    Pair last = {latched(tally, tally->value, graph_if(graph, tally->window, now.high, number(tally, NAN)), false),
                 node_is(now.low, 0) ? now.low : latched(tally, tally->value, now.low, false)};
    const Node *length =
        graph_add(graph, graph_subtract(graph, now.high, last.high), graph_subtract(graph, now.low, last.low));
    const Node *ends = both(tally, counted(tally), APPLY(graph, OP_NOT, is_empty(tally, last.high)));
    const Node *first = NULL;
    const Node *distance = graph_if(graph, ends, from_first(tally, ends, length, &first), number(tally, 0));
    const Node *how_many = summed(tally, ends, counts_far(tally->planner));
    const Node *sum = summed(tally, distance, true);
    const Node *average = graph_add(graph, reading(tally, first), graph_divide(graph, sum, how_many));
    if (!as_variation)
        return as_time(tally, average);
    const Node *spread =
        deviation(tally, sum, summed(tally, graph_multiply(graph, distance, distance), true), how_many);
    return graph_if(graph, APPLY(graph, OP_LESS, number(tally, 1), how_many), graph_divide(graph, spread, average),
                    number(tally, NAN));
}

static const Node *interval_mean(const Tally *tally)
{
    return intervals(tally, false);
}

static const Node *interval_variation(const Tally *tally)
{
    return intervals(tally, true);
}

const TallyKind tally_kinds[] = {
    {"min", OF_VALUE, SEEKS_LOWEST, true, false, minimum},
    {"max", OF_VALUE, SEEKS_HIGHEST, true, false, maximum},
    {"mean", OF_VALUE, SEEKS_AREA, true, false, mean},
    {"std", OF_VALUE, SEEKS_AREA, true, false, standard_deviation},
    {"integral", OF_VALUE, SEEKS_AREA, false, false, integral},
    {"final", OF_VALUE, SEEKS_NOTHING, true, false, final_value},
    {"time_of_max", OF_VALUE, SEEKS_HIGHEST, false, true, time_of_maximum},
    {"time_when", OF_CONDITION, SEEKS_NOTHING, false, true, time_when},
    {"time_in", OF_CONDITION, SEEKS_NOTHING, false, true, integral},
    {"count", OF_EVENT, SEEKS_NOTHING, false, false, count},
    {"first", OF_EVENT, SEEKS_NOTHING, false, true, first_time},
    {"last", OF_EVENT, SEEKS_NOTHING, false, true, last_time},
    {"interval_mean", OF_EVENT, SEEKS_NOTHING, false, true, interval_mean},
    {"interval_cv", OF_EVENT, SEEKS_NOTHING, false, false, interval_variation},
    {0},
};
