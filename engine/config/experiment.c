// Questions that an Experiment answers.
#include "config/experiment.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

Experiment *experiment_copy(Arena *arena, const Experiment *experiment)
{
    Experiment *copy = NEW(arena, Experiment);
    *copy = *experiment;
    copy->populations.items = NULL;
    copy->projections.items = NULL;
    copy->populations.count = copy->populations.capacity = copy->projections.count = copy->projections.capacity = 0;
    FOR_EACH(population, experiment->populations)
        PUSH(arena, copy->populations, *population);
    FOR_EACH(projection, experiment->projections)
        PUSH(arena, copy->projections, *projection);
    return copy;
}

Experiment *quiet_copy(Arena *arena, const Experiment *experiment)
{
    Experiment *copy = experiment_copy(arena, experiment);
    FOR_EACH(population, copy->populations)
        population->spectrum.count = population->plots.count = 0;
    FOR_EACH(projection, copy->projections) {
        projection->synapse.recording = (Recording){.where = projection->synapse.recording.where};
        projection->records_weights = false;
    }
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

bool is_grid(const Experiment *experiment)
{
    return experiment->populations.items[0].grid.axes > 0;
}

bool is_network(const Experiment *experiment)
{
    return experiment->populations.count > 1;
}

size_t first_modelled(const Experiment *experiment)
{
    return is_network(experiment);
}

const char *full_name(Arena *arena, const Population *population, const char *name)
{
    return population->name ? arena_printf(arena, "%s.%s", population->name, name) : name;
}

size_t population_at(const Experiment *experiment, int64_t place)
{
    size_t found = experiment->populations.count - 1;
    while (found > 1 && experiment->populations.items[found].first_place > place)
        found--;
    return found;
}

size_t find_member(const Experiment *experiment, int64_t *element)
{
    int64_t places = experiment->populations.items[0].count;
    size_t found = population_at(experiment, *element % places);
    const Population *member = &experiment->populations.items[found];
    *element = *element / places * member->count + *element % places - member->first_place;
    return found;
}

const char *name_within(const Population *population, const char *name)
{
    if (!population->name)
        return name;
    size_t length = strlen(population->name);
    if (starts_with(name, population->name) && name[length] == '.')
        return name + length + 1;
    return model_find(&population->model, name) ? name : NULL;
}

int64_t coupled_count(const Population *population)
{
    return population->is_coupled ? population->count : 1;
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
    int64_t unit = coupled_count(population);
    if (experiment->sample.items)
        element = experiment->sample.items[element / unit] * unit + element % unit;
    int64_t copy = element / population->count;
    return (ElementPlace){element, copy / experiment->trials, copy % experiment->trials, element % population->count};
}

int64_t chosen_row(RowChoice rows, ElementPlace place)
{
    return place.point * rows.per_point + place.trial * rows.per_trial + place.index * rows.per_index;
}

EdgeRange edges_of_copy(const Experiment *experiment, const Edges *edges, int64_t copy)
{
    if (!edges->saved_starts)
        return (EdgeRange){0, edges->count};
    ElementPlace place = {.point = copy / experiment->trials, .trial = copy % experiment->trials};
    const int64_t *start = edges->saved_starts + chosen_row(edges->saved_copy, place);
    return (EdgeRange){start[0], start[1]};
}

const char *saved_name(const char *name)
{
    return same_text(name, "pre") ? "own.pre" : same_text(name, "post") ? "own.post" : name;
}

int64_t element_count(const Experiment *experiment, const Population *population)
{
    return experiment->sample.items ? (int64_t)experiment->sample.count * coupled_count(population)
                                    : experiment->copies * population->count;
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

int64_t frame_step(const Experiment *experiment, const Recording *recording, int64_t frame)
{
    return MIN(recording->first_step + frame * recording->frames.every, experiment->steps);
}

int64_t frame_size(const Population *population, size_t axis)
{
    return divide_rounding_up(population->grid.size[axis], population->recording.frames.cell_step[axis]);
}

int64_t frame_cells(const Population *population)
{
    return frame_size(population, 0) * frame_size(population, 1) * frame_size(population, 2);
}

int64_t framed_below(const Frames *frames, int64_t copy)
{
    return divide_rounding_up(copy, frames->copy_step);
}

size_t grid_long_axes(const Grid *grid)
{
    return (grid->size[0] > 1) + (grid->size[1] > 1) + (grid->size[2] > 1);
}

int64_t grid_coordinate(const Grid *grid, int64_t index, size_t axis)
{
    for (size_t faster = 0; faster < axis; faster++)
        index /= grid->size[faster];
    return index % grid->size[axis];
}

double grid_place(const Grid *grid, int64_t index, size_t axis)
{
    return grid->spacing[axis] * ((double)grid_coordinate(grid, index, axis) + 0.5);
}

const char *copy_label(Arena *arena, const Experiment *experiment, int64_t copy)
{
    Text label = text_new(arena);
    FOR_EACH(axis, experiment->sweep)
        text_printf(&label, "%s%s = %.4g", label.length ? ", " : "", axis->target.name,
                    sweep_value(axis, copy / experiment->trials));
    if (experiment->trials > 1)
        text_printf(&label, "%strial %lld", label.length ? ", " : "", (long long)(copy % experiment->trials));
    return label.chars;
}

const char *element_label(Arena *arena, const Experiment *experiment, int64_t element)
{
    const Population *population = &experiment->populations.items[0];
    ElementPlace place = element_place(experiment, population, element);
    const char *label = copy_label(arena, experiment, place.number / population->count);
    if (population->grid.axes) {
        for (size_t axis = 0; axis < population->grid.axes; axis++)
            label = arena_printf(arena, "%s%s%c = %.6g", label, *label ? ", " : "", "xyz"[axis],
                                 grid_place(&population->grid, place.index, axis));
        return label;
    }
    if (population->count == 1)
        return label;
    return arena_printf(arena, "%s%s %lld", label, *label ? ", index" : "element", (long long)place.index);
}
