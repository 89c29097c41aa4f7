#include "plan/initial.h"

#include "graph/draws.h"
#include "graph/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { PACK = 4, WORTH_THREADS = 200000 };

typedef struct {
    const Experiment *experiment;
    const Population *population;
    ElementPlace place;
    const double *readings;
} Element;

size_t slots_interleaved(SlotLayout layout, SlotKind kind, size_t slot, size_t slot_count)
{
    return layout.packed && kind != SLOT_WHOLE && slot < slot_count / PACK * PACK ? PACK : 1;
}

size_t slot_place(SlotLayout layout, SlotKind kind, size_t slot, size_t slot_count, size_t element)
{
    size_t group = slots_interleaved(layout, kind, slot, slot_count);
    size_t in_group = slot & (group - 1);
    return (slot - in_group) * (size_t)layout.stride + element * group + in_group;
}

Tape initial_tape(Arena *arena, const PopulationPlan *population)
{
    NodeList roots = {0};
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        FOR_EACH(slot, population->slots[kind])
            PUSH(arena, roots, slot->initial);
    return tape_record(arena, roots);
}

uint64_t seed_of(const Experiment *experiment, const Population *population)
{
    return experiment->seed ^ (population->name ? hash_bytes(population->name, strlen(population->name)) : 0);
}

double listed_value(const ListedValues *listed, ElementPlace place)
{
    return listed->values[chosen_row(listed->rows, place)];
}

// A draw's key leaves out the sweep point, so that all points share their draws.
static double read_input(const void *context, const Node *input, const double args[MAX_ARGS])
{
    const Element *element = context;
    ElementPlace place = element->place;
    switch (input->op) {
    case OP_SELF_INDEX:
        return (double)place.index;
    case OP_PLACE:
        return grid_place(&element->population->grid, place.index, input->index);
    case OP_ELEMENT:
        return (double)place.number;
    case OP_SWEPT:
        return sweep_value(&element->experiment->sweep.items[input->index], place.point);
    case OP_LISTED:
        return listed_value(&element->population->listed.items[input->index], place);
    case OP_READING:
        return element->readings ? element->readings[input->index] : NAN;
    case OP_PEAK_FREQUENCY:
        return element->readings ? *(element->readings - 1 - input->index) : NAN;
    case OP_TABLE:
    case OP_TABLE_SLOPE:
    case OP_TABLE_KNOTS:
        return table_value(input->op, element->population->tables.items + input->index, args[0]);
    default:
        return draw_value(input->op,
                          (DrawKey){seed_of(element->experiment, element->population), input->index,
                                    (uint32_t)place.index, (uint32_t)place.trial},
                          args);
    }
}

void evaluate_for_element(const Tape *tape, const Experiment *experiment, const Population *population, int64_t element,
                          const double *readings, double *values)
{
    tape_run(tape, read_input,
             &(Element){experiment, population, element_place(experiment, population, element), readings}, values);
}

static void store_element(const PopulationPlan *population, Precision precision, SlotLayout layout, size_t at,
                          const size_t *roots, const double *values, void *arrays[SLOT_KINDS])
{
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++) {
        size_t count = population->slots[kind].count;
        for (size_t slot = 0; slot < count; slot++) {
            size_t place = slot_place(layout, kind, slot, count, at);
            double value = values[*roots++];
            if (kind == SLOT_WHOLE)
                ((int64_t *)arrays[kind])[place] = clock_count(value);
            else if (precision == PRECISION_SINGLE)
                ((float *)arrays[kind])[place] = (float)value;
            else
                ((double *)arrays[kind])[place] = value;
        }
    }
}

bool fill_initial(const Experiment *experiment, const Tape *tape, Part part, SlotLayout layout, int64_t from,
                  int64_t places, void *arrays[SLOT_KINDS])
{
    bool filled = true;
#pragma omp parallel reduction(&& : filled) if ((size_t)places * tape->size > WORTH_THREADS)
    {
        double *values = tape_values(tape, 0);
        filled = values != NULL;
#pragma omp for
        for (int64_t at = 0; at < places; at++) {
            if (!values)
                continue;
            int64_t number = part.first + MIN(at, part.count - 1);
            evaluate_for_element(tape, experiment, part.population->population, number, NULL, values);
            store_element(part.population, experiment->precision, layout, (size_t)(from + at), tape->roots, values,
                          arrays);
        }
        free(values);
    }
    return filled;
}
