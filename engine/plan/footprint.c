#include "plan/footprint.h"

#include "plan/medium.h"
#include "plan/network.h"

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
    footprint->journal =
        footprint->frames_file +
        (double)recording->rows * (sizeof(double) + traces * (double)precision_bytes(experiment->precision));
    footprint->traces_file = (double)recording->rows * (WHOLE_CHARS + traces * value_bytes);
    FOR_EACH(measured, plan->populations) {
        size_t columns = experiment->sweep.count + measured->measures.count;
        if (columns)
            footprint->measures_file +=
                (double)measured->elements / (double)elements_in_a_row(measured) *
                (double)(WHOLE_CHARS + (experiment->writes_hdf5 ? sizeof(double) : DOUBLE_CHARS) * columns);
    }
}

static double state_bytes(const Plan *plan)
{
    const Experiment *experiment = plan->experiment;
    double value_bytes = (double)precision_bytes(experiment->precision);
    double bytes = 0;
    for (size_t i = first_modelled(experiment); i < plan->populations.count; i++)
        bytes += (double)plan->populations.items[i].elements * (double)plan->populations.items[i].states * value_bytes;
    for (size_t i = 0; i < experiment->projections.count; i++) {
        const ProjectionPlan *projection = &plan->network->projections.items[i];
        if (projection->kept.count)
            bytes += projection->expected * (double)experiment->copies *
                     (ENDS * sizeof(int64_t) + (double)projection->kept.count * value_bytes);
    }
    return bytes;
}

static void add_frames(Footprint *footprint, const Plan *plan, Allowance allowance)
{
    const Population *population = plan->populations.items[0].population;
    const Frames *frames = &population->recording.frames;
    double copy_bytes = (double)(frames->variables.count * precision_bytes(plan->experiment->precision)) *
                        (double)frame_cells(population);
    double frame_bytes = copy_bytes * (double)framed_below(frames, allowance.elements / population->count);
    footprint->batch_frames =
        (int64_t)fmin((double)frames->count, fmax(1, (double)allowance.batch_bytes / (frame_bytes + sizeof(double))));
    add_buffer(footprint, &footprint->samples, frame_bytes * (double)footprint->batch_frames, 1);
    footprint->host += frame_bytes * (double)footprint->batch_frames;
    footprint->frames_file = frames->stored ? copy_bytes * (double)frames->count * (double)plan->experiment->copies : 0;
}

static void add_grid(Footprint *footprint, const Plan *plan, Allowance allowance)
{
    const PopulationPlan *population = &plan->populations.items[0];
    const Medium *medium = &population->medium;
    double value_bytes = (double)precision_bytes(plan->experiment->precision);
    double layer = (double)allowance.elements * value_bytes;
    add_buffer(footprint, &footprint->elements, layer * (double)kept_weights(medium), 1);
    if (allowance.in_place) {
        add_buffer(footprint, &footprint->elements, 2 * layer * (double)medium->diffusers.count, 1);
        add_buffer(footprint, &footprint->elements, layer * (double)medium->carried.count, 1);
    }

    if (population->population->recording.frames.count)
        add_frames(footprint, plan, allowance);
}

size_t events_in_a_step(Part part)
{
    return (size_t)part.count * part.population->logged.count;
}

int64_t elements_in_a_row(const PopulationPlan *population)
{
    return population->measures.count ? 1 : coupled_count(population->population);
}

Footprint plan_footprint(const Plan *plan, Allowance allowance)
{
    Precision precision = plan->experiment->precision;
    const PopulationPlan *population = &plan->populations.items[0];
    double elements = (double)allowance.elements;
    double value_bytes = (double)precision_bytes(precision);
    Footprint footprint = {0};
    if (!is_grid(plan->experiment))
        add_buffer(&footprint, &footprint.elements, elements * sizeof(int64_t), 1); // when each failed
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        add_buffer(&footprint, &footprint.elements,
                   elements * (double)(population->slots[kind].count * slot_bytes(kind, precision)),
                   kind == SLOT_STATE && !allowance.in_place ? 2 : 1);
    footprint.host = fmin(footprint.elements, UPLOAD_BYTES);
    add_buffer(&footprint, &footprint.elements, elements * (double)population->stages[STAGE_READ].count * value_bytes,
               1);
    add_buffer(&footprint, &footprint.elements, (double)population->population->tables.count * value_bytes, 1);
    add_buffer(&footprint, &footprint.history,
               elements * (double)population->history.rows * (double)population->history.words * value_bytes, 1);
    if (population->population->recording.enabled)
        add_traces(&footprint, plan, allowance);
    if (population->population->is_coupled)
        add_buffer(&footprint, &footprint.samples,
                   (double)events_in_a_step((Part){population, 0, allowance.elements}) *
                       (3 * sizeof(uint64_t) + (double)population->logged_values.count * value_bytes),
                   1);
    if (is_grid(plan->experiment))
        add_grid(&footprint, plan, allowance);
    add_files(&footprint, plan);
    footprint.state_files = plan->experiment->checkpoint_seconds > 0 ? state_bytes(plan) : 0;
    FOR_EACH(input, plan->experiment->inputs)
        footprint.state_files += input->copy == plan->experiment->initial.name ? (double)input->length : 0;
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

double disk_bytes(Footprint footprint)
{
    return footprint.traces_file + footprint.measures_file + footprint.frames_file + footprint.state_files;
}
