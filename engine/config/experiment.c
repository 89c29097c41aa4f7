// Questions that an Experiment answers.
#include "config/experiment.h"

#include <math.h>
#include <sys/param.h>

Experiment *experiment_copy(Arena *arena, const Experiment *experiment)
{
    Experiment *copy = NEW(arena, Experiment);
    *copy = *experiment;
    copy->populations.items = NEW(arena, Population);
    copy->populations.items[0] = experiment->populations.items[0];
    return copy;
}

const char *method_name(Method method)
{
    static const char *const names[METHOD_COUNT] = {"euler", "heun", "rk4", "rush-larsen", "adaptive", "stiff"};
    return names[method];
}

bool controls_error(const Experiment *experiment)
{
    return experiment->method >= METHOD_ADAPTIVE;
}

double sweep_value(const SweepAxis *axis, int64_t point)
{
    int64_t position = point / axis->repeats % axis->count;
    if (axis->values)
        return axis->values[position];
    if (position == 0 || position == axis->count - 1)
        return position ? axis->to : axis->from;
    // Weighing the ends, rather than adding steps, lands on round values and on zero.
    double behind = (double)position;
    double ahead = (double)(axis->count - 1 - position);
    if (!axis->logarithmic)
        return (ahead * axis->from + behind * axis->to) / (ahead + behind);
    double exponent = (ahead * log10(fabs(axis->from)) + behind * log10(fabs(axis->to))) / (ahead + behind);
    return nearest_decimal(copysign(pow(10, exponent), axis->from));
}

int64_t chosen_element(const ElementChoice *choice, int64_t position)
{
    return choice->listed ? choice->listed[position] : choice->first + position * choice->step;
}

int64_t chosen_below(const ElementChoice *range, int64_t element)
{
    return element <= range->first ? 0 : MIN(divide_rounding_up(element - range->first, range->step), range->count);
}

ElementPlace element_place(const Experiment *experiment, const Population *population, int64_t element)
{
    element = experiment->sample.items ? experiment->sample.items[element] : element;
    int64_t copy = element / population->count;
    return (ElementPlace){element, copy / experiment->trials, copy % experiment->trials, element % population->count};
}

int64_t element_count(const Experiment *experiment, const Population *population)
{
    return experiment->sample.items ? (int64_t)experiment->sample.count : experiment->copies * population->count;
}

int64_t transient_steps(const Experiment *experiment)
{
    return llround(experiment->transient / experiment->dt);
}

double step_time(const Experiment *experiment, int64_t step)
{
    return step == experiment->steps ? experiment->duration : nearest_decimal((double)step * experiment->dt);
}

int64_t row_step(const Experiment *experiment, const Recording *recording, int64_t row)
{
    return MIN(recording->first_step + row * recording->every, experiment->steps);
}

double row_time(const Experiment *experiment, const Recording *recording, int64_t row)
{
    if (!controls_error(experiment))
        return step_time(experiment, row_step(experiment, recording, row));
    return row + 1 >= recording->rows ? experiment->duration
                                      : nearest_decimal(recording->from + (double)row * recording->interval);
}

int64_t rows_through(const Experiment *experiment, const Recording *recording, int64_t step)
{
    if (step < recording->first_step || !recording->enabled)
        return 0;
    return step >= experiment->steps ? recording->rows : (step - recording->first_step) / recording->every + 1;
}
