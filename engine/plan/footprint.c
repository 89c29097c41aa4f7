#include "plan/footprint.h"

#include <math.h>

// Typical lengths of a number and its comma.
enum { SINGLE_CHARS = 12, DOUBLE_CHARS = 20, WHOLE_CHARS = 8 };

Footprint plan_footprint(const Plan *plan, size_t batch_bytes)
{
    const Experiment *experiment = plan->experiment;
    const PopulationPlan *population = &plan->populations.items[0];
    const Recording *recording = &population->population->recording;
    double elements = (double)population->elements;
    Footprint footprint = {.elements = elements * sizeof(int64_t)}; // when each failed
    footprint.largest_buffer = footprint.elements;
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++) {
        double bytes = elements * (double)(population->slots[kind].count * slot_bytes(kind, experiment->precision));
        footprint.elements += kind == SLOT_STATE ? 2 * bytes : bytes;
        footprint.largest_buffer = fmax(footprint.largest_buffer, bytes);
    }
    double value_bytes = (double)precision_bytes(experiment->precision);
    footprint.history = elements * (double)population->history.rows * (double)population->history.words * value_bytes;
    footprint.largest_buffer = fmax(footprint.largest_buffer, footprint.history);
    footprint.host = fmin(footprint.elements, UPLOAD_BYTES);
    footprint.elements += (elements * (double)population->stages[STAGE_READ].count + (double)population->population->tables.count) * value_bytes;
    if (recording->enabled) {
        double traces = (double)recording->variables.count * (double)recording->elements.count;
        double row_bytes = traces * value_bytes;
        double lists = 2 * (double)recording->elements.count * sizeof(uint32_t);
        footprint.batch_rows = (int64_t)fmin((double)recording->rows, fmax(1, (double)batch_bytes / row_bytes));
        footprint.samples = 2 * row_bytes * (double)footprint.batch_rows + lists;
        footprint.largest_buffer = fmax(footprint.largest_buffer, row_bytes * (double)footprint.batch_rows);
        footprint.host += (row_bytes + sizeof(double)) * (double)footprint.batch_rows + 2 * lists;
        footprint.traces_file =
            (double)recording->rows *
            (WHOLE_CHARS + traces * (experiment->precision == PRECISION_SINGLE ? SINGLE_CHARS : DOUBLE_CHARS));
    }
    size_t columns = experiment->sweep.count + population->measures.count;
    if (columns)
        footprint.measures_file = elements * (double)(WHOLE_CHARS + DOUBLE_CHARS * columns);
    return footprint;
}
