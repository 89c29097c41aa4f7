#include "plan/footprint.h"

#include <math.h>

// Typical lengths of a number and its comma.
enum { SINGLE_CHARS = 12, DOUBLE_CHARS = 20, WHOLE_CHARS = 8 };

static void add_buffer(Footprint *footprint, double *total, double bytes, int copies)
{
    *total += copies * bytes;
    footprint->largest_buffer = fmax(footprint->largest_buffer, bytes);
}

static void add_traces(Footprint *footprint, const Plan *plan, Allowance allowance)
{
    const PopulationPlan *population = &plan->populations.items[0];
    const Recording *recording = &population->population->recording;
    double value_bytes = (double)precision_bytes(plan->experiment->precision);
    double elements = (double)allowance.elements;
    double recorded = fmin((double)recording->elements.count, elements);
    double row_bytes =
        value_bytes * ((double)population->stages[STAGE_OBSERVE].count * recorded +
                       (double)population->reductions.count * ceil(elements / (double)population->population->count));
    double partial_bytes = value_bytes * (double)population->partial_words * ceil(elements / allowance.block);
    double rows = fmin((double)allowance.batch_bytes /
                           (row_bytes + (controls_error(plan->experiment) ? 3.0 : 1.0) * sizeof(double)),
                       (double)allowance.partial_bytes / fmax(partial_bytes, 1));
    footprint->batch_rows = (int64_t)fmin((double)recording->rows, fmax(1, rows));
    add_buffer(footprint, &footprint->samples, row_bytes * (double)footprint->batch_rows, 2);
    add_buffer(footprint, &footprint->samples, partial_bytes * (double)footprint->batch_rows, 2);
    add_buffer(footprint, &footprint->samples, recorded * sizeof(uint32_t), 2);
    footprint->host += (row_bytes + sizeof(double)) * (double)footprint->batch_rows + 2 * recorded * sizeof(int64_t);
}

static void add_files(Footprint *footprint, const Plan *plan)
{
    const Experiment *experiment = plan->experiment;
    const PopulationPlan *population = &plan->populations.items[0];
    const Recording *recording = &population->population->recording;
    bool single = experiment->precision == PRECISION_SINGLE;
    double value_bytes = experiment->writes_hdf5 ? (double)precision_bytes(experiment->precision)
                         : single                ? SINGLE_CHARS
                                                 : DOUBLE_CHARS;
    double traces = (double)population->stages[STAGE_OBSERVE].count * (double)recording->elements.count +
                    (double)population->reductions.count * (double)experiment->copies;
    footprint->traces_file = (double)recording->rows * (WHOLE_CHARS + traces * value_bytes);
    size_t columns = experiment->sweep.count + population->measures.count;
    if (columns)
        footprint->measures_file =
            (double)population->elements *
            (double)(WHOLE_CHARS + (experiment->writes_hdf5 ? sizeof(double) : DOUBLE_CHARS) * columns);
}

Footprint plan_footprint(const Plan *plan, Allowance allowance)
{
    Precision precision = plan->experiment->precision;
    const PopulationPlan *population = &plan->populations.items[0];
    double elements = (double)allowance.elements;
    double value_bytes = (double)precision_bytes(precision);
    Footprint footprint = {0};
    add_buffer(&footprint, &footprint.elements, elements * sizeof(int64_t), 1); // when each failed
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        add_buffer(&footprint, &footprint.elements,
                   elements * (double)(population->slots[kind].count * slot_bytes(kind, precision)),
                   kind == SLOT_STATE ? 2 : 1);
    footprint.host = fmin(footprint.elements, UPLOAD_BYTES);
    add_buffer(&footprint, &footprint.elements, elements * (double)population->stages[STAGE_READ].count * value_bytes,
               1);
    add_buffer(&footprint, &footprint.elements, (double)population->population->tables.count * value_bytes, 1);
    add_buffer(&footprint, &footprint.history,
               elements * (double)population->history.rows * (double)population->history.words * value_bytes, 1);
    if (population->population->recording.enabled)
        add_traces(&footprint, plan, allowance);
    add_files(&footprint, plan);
    return footprint;
}

Footprint whole_footprint(const Plan *plan)
{
    return plan_footprint(
        plan, (Allowance){plan->populations.items[0].elements, DEFAULT_BATCH_BYTES, DEFAULT_BATCH_BYTES, 1});
}

double device_bytes(Footprint footprint)
{
    return footprint.elements + footprint.samples + footprint.history;
}
