#include "run/independent.h"

#include <math.h>
#include <string.h>

static Launch *launch(Schedule *schedule, Method method, const Arguments *arguments)
{
    swap_states(schedule);
    return device_launch(schedule->device, schedule->advance[method], over_elements(schedule, arguments));
}

Launch *independent_advance(Schedule *schedule, int64_t from, int64_t to)
{
    Arguments arguments;
    begin_arguments(&arguments, schedule, USES_ALL);
    ADD_ARGUMENTS(&arguments, VALUE_ARGUMENT(int64_t, from));
    add_sampling(&arguments, schedule, from, to);
    ADD_ARGUMENTS(&arguments, VALUE_ARGUMENT(float, closing_weight(schedule->experiment, to)));
    return launch(schedule, schedule->experiment->method, &arguments);
}

Launch *independent_try(Schedule *schedule, Method method, int64_t tries, double horizon, double until)
{
    const Experiment *experiment = schedule->experiment;
    Scalar limits[9] = {
        [4] = scalar_of(experiment, experiment->duration),
        scalar_of(experiment, isnan(experiment->dt) ? experiment->duration : experiment->dt),
        scalar_of(experiment, experiment->tolerance),
        scalar_of(experiment,
                  fmax(experiment->absolute_tolerance, experiment->precision == PRECISION_SINGLE ? 1e-36 : 1e-300)),
        scalar_of(experiment, steps_worth_turning(schedule->plan)),
    };
    split_time(experiment, horizon < experiment->duration ? horizon : INFINITY, limits);
    split_time(experiment, fmin(until, experiment->duration), limits + 2);
    SampleTargets targets = sampler_targets(schedule->sampler);
    Arguments arguments;
    begin_arguments(&arguments, schedule, USES_ALL);
    ADD_ARGUMENTS(&arguments, BUFFER_ARGUMENT(targets.row_times), VALUE_ARGUMENT(uint32_t, targets.rows),
                  VALUE_ARGUMENT(int32_t, tries));
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        ADD_ARGUMENTS(&arguments, {precision_bytes(experiment->precision), &limits[i]});
    device_fill(schedule->device, schedule->status, 0, 0, offsetof(LaunchStatus, failures));
    return launch(schedule, method, &arguments);
}

void independent_undo(Schedule *schedule, uint32_t logged)
{
    swap_states(schedule);
    schedule_set_logged(schedule, logged);
}

// Under error control a moment is a share of the duration, and not all its digits are known.
static double failure_time(const Experiment *experiment, int64_t moment)
{
    if (!controls_error(experiment))
        return step_time(experiment, moment);
    double time = ldexp((double)moment, -40) * experiment->duration;
    double unit =
        pow(10, ceil(log10(fmax(ldexp(experiment->duration, -38), time * precision_epsilon(experiment->precision)))));
    return nearest_decimal(round(time / unit) * unit);
}

void independent_read_failures(Schedule *schedule, int64_t first, int64_t count, Failure *failures)
{
    // The codes land in the front of the same array, so they are unpacked from the back.
    int64_t causes = (int64_t)failure_causes(schedule->plan);
    int64_t code = 0;
    device_read(schedule->device, schedule->failures, (size_t)(first - schedule->part.first) * sizeof code,
                (size_t)count * sizeof code, failures);
    for (int64_t i = count - 1; i >= 0; i--) {
        memcpy(&code, (char *)failures + (size_t)i * sizeof code, sizeof code);
        failures[i] = code < 0 ? (Failure){NAN, 0}
                               : (Failure){failure_time(schedule->experiment, code / causes), (size_t)(code % causes)};
    }
}
