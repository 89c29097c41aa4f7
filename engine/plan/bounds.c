// What values an expression can take in a run.
#include "plan/initial.h"
#include "plan/planner.h"

#include <math.h>

enum { PIECES = 1024, MAX_PIECEWISE_SIZE = 20 };

typedef struct {
    Planner *planner;
    double from;
    double to;
} Stretch;

// Exact, since it tries every element that can differ. The low end is NaN if any value is.
static Range over_elements(Planner *planner, const Node *node)
{
    const Experiment *experiment = planner->experiment;
    const Population *population = planner->plan->population;
    Tape tape = tape_record(planner->arena, (NodeList){.items = &node, .count = 1});
    bool by_copy = !(node->varies & VARIES_ELEMENT) && !experiment->sample.count;
    double low = INFINITY;
    double high = -INFINITY;
    for (int64_t element = 0; element < planner->plan->elements;
         element += by_copy ? population->count * experiment->trials : 1) {
        evaluate_for_element(&tape, experiment, population, element, NULL, tape.constants);
        double value = tape.constants[tape.roots[0]];
        low = isnan(value) || value < low ? value : low;
        high = fmax(high, value);
    }
    return constant_range(planner->graph, low, high);
}

bool uses_axis(const Node *node, size_t axis)
{
    if (!(node->varies & VARIES_COPY))
        return false;
    Arena scratch = {0};
    Ordering under = ordering_of(&scratch, (NodeList){.items = &node, .count = 1});
    bool uses = false;
    FOR_EACH(part, under.nodes)
        uses |= (*part)->op == OP_SWEPT && (*part)->index == axis;
    arena_free(&scratch);
    return uses;
}

bool may_be_changed(const Experiment *experiment, const Node *node)
{
    for (size_t axis = 0; axis < experiment->sweep.count; axis++)
        if (experiment->sweep.items[axis].changing && uses_axis(node, axis))
            return true;
    return false;
}

bool is_settled(const Planner *planner, const Node *node)
{
    return node_is_fixed(node) && !may_be_changed(planner->experiment, node);
}

static Range input_range(void *context, const Node *input)
{
    const Stretch *stretch = context;
    Planner *planner = stretch->planner;
    if (is_settled(planner, input))
        return over_elements(planner, input);
    if (input->op == OP_TIME)
        return constant_range(planner->graph, stretch->from, stretch->to);
    return input->op == OP_STEP_UNIFORM ? constant_range(planner->graph, 0, 1)
                                        : constant_range(planner->graph, -INFINITY, INFINITY);
}

static Range bounds_over(Stretch stretch, const Node *node)
{
    if (node->varies && is_settled(stretch.planner, node))
        return over_elements(stretch.planner, node);
    return enclose(&(Encloser){.graph = stretch.planner->graph, .of_input = input_range, .context = &stretch}, node);
}

Range bounds_of(Planner *planner, const Node *node)
{
    return bounds_over((Stretch){planner, 0, planner->experiment->duration}, node);
}

// Over the whole run, each half of "t > 8 and t < 2" may hold. Piece by piece, both never do.
bool never_holds(Planner *planner, const Node *condition, double from)
{
    int pieces = condition->varies == VARIES_TIME && condition->size <= MAX_PIECEWISE_SIZE ? PIECES : 1;
    double end = planner->experiment->duration;
    for (int i = 0; i < pieces; i++) {
        double to = i + 1 < pieces ? from + (end - from) * (i + 1) / pieces : end;
        if (!node_is(bounds_over((Stretch){planner, from + (end - from) * i / pieces, to}, condition).high, 0))
            return false;
    }
    return true;
}
