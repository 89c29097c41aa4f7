#include "plan/wiring.h"

#include "graph/fixed_draws.h"
#include "graph/table.h"
#include "plan/initial.h"

Wirer wirer_new(const Plan *plan, const ProjectionPlan *projection, int64_t copy)
{
    Wirer wirer = {.plan = plan,
                   .projection = projection,
                   .copy = copy,
                   .seed = seed_of(plan->experiment, &projection->projection->synapse)};
    for (End end = PRE; end < ENDS; end++)
        wirer.borrowed[end] = NEW_ARRAY(&wirer.arena, double *, plan->network->borrowed.count);
    return wirer;
}

void wirer_free(Wirer *wirer)
{
    arena_free(&wirer->arena);
}

static void borrow_values(Wirer *wirer, End end, size_t name)
{
    const Experiment *experiment = wirer->plan->experiment;
    const CellSet *cells = &wirer->projection->projection->ends[end];
    double *next = wirer->borrowed[end][name] = NEW_ARRAY(&wirer->arena, double, (size_t)cells->count);
    FOR_EACH(member, cells->populations) {
        const Population *population = &experiment->populations.items[*member];
        const Node **node = &wirer->plan->network->borrowed.items[name].by_population[*member];
        Tape tape = tape_record(&wirer->arena, (NodeList){.items = node, .count = 1});
        for (int64_t index = 0; index < population->count; index++) {
            evaluate_for_element(&tape, experiment, population, wirer->copy * population->count + index, NULL,
                                 tape.constants);
            *next++ = tape.constants[tape.roots[0]];
        }
    }
}

Tape synapse_tape(Wirer *wirer, NodeList roots)
{
    static const Node portable_exp = {.op = OP_PORTABLE_EXP};
    Tape tape = tape_record(&wirer->arena, roots);
    FOR_EACH(instruction, tape.instructions) {
        const Node *node = instruction->node;
        if (node->op == OP_EXP)
            instruction->node = &portable_exp;
        if ((node->op == OP_PRE_FIXED || node->op == OP_POST_FIXED) &&
            !wirer->borrowed[node->op - OP_PRE_FIXED][node->index])
            borrow_values(wirer, node->op - OP_PRE_FIXED, node->index);
    }
    return tape;
}

Synapse synapse_at(const Connections *connections, int64_t source, int64_t synapse)
{
    return (Synapse){{source, connections->targets[synapse]},
                     connections->by_target ? connections->targets[synapse] : synapse - connections->starts[source],
                     connections->edges ? connections->edges[synapse] : synapse};
}

typedef struct {
    const Wirer *wirer;
    const Synapse *synapse;
} Reading;

static double read_input(const void *context, const Node *input, const double args[MAX_ARGS])
{
    const Wirer *wirer = ((const Reading *)context)->wirer;
    const Synapse *synapse = ((const Reading *)context)->synapse;
    const Experiment *experiment = wirer->plan->experiment;
    const Projection *projection = wirer->projection->projection;
    switch (input->op) {
    case OP_PRE_FIXED:
    case OP_POST_FIXED:
        return wirer->borrowed[input->op - OP_PRE_FIXED][input->index][synapse->cells[input->op - OP_PRE_FIXED]];
    case OP_SWEPT:
        return sweep_value(&experiment->sweep.items[input->index], wirer->copy / experiment->trials);
    case OP_LISTED:
        return projection->edges.columns.items[input->index].values[synapse->edge];
    case OP_GIVEN:
        return synapse->given[input->index];
    case OP_RESULT:
        return synapse->slots[input->index];
    case OP_TIME:
        return synapse->time;
    case OP_TABLE:
        return table_value(input->op, projection->synapse.tables.items + input->index, args[0]);
    default:
        return fixed_draw(input->op,
                          synapse_key(wirer->seed, input->index, synapse->cells[PRE], synapse->place,
                                      (uint32_t)(wirer->copy % experiment->trials)),
                          args);
    }
}

void evaluate_synapse(const Wirer *wirer, const Tape *tape, const Synapse *synapse, double *values)
{
    tape_run(tape, read_input, &(Reading){wirer, synapse}, values);
}
