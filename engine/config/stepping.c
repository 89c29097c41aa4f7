// The settings that say how time passes: dt, method, duration, the tolerances and transient.
#include "config/reader.h"

#include <math.h>

bool read_dt(Reader *reader, const Setting *setting)
{
    bool read = !setting || read_positive(reader, setting, &reader->experiment->dt);
    if (read && setting && !isnormal(reader->experiment->dt))
        read = report_error(reader->diagnostics, setting->where, "'dt' is too small to compute with");
    reader->experiment->dt_at = setting ? setting->where : NOWHERE;
    use_parameters(reader);
    return read;
}

bool read_method(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    bool has_dt = !isnan(experiment->dt);
    const Population *all = reader->population;
    const char *system = is_network(experiment) ? "network" : "grid";
    if (all->is_coupled && !has_dt)
        return report_error(reader->diagnostics, all->grid.axes ? all->grid.where : all->where,
                            "a %s needs a fixed step, such as dt = 0.01", system);
    if (!setting) {
        bool noisy = model_first(&reader->population->model, DECLARE_NOISE) != NULL;
        experiment->method = !has_dt           ? METHOD_ADAPTIVE
                             : all->is_coupled ? METHOD_RUSH_LARSEN
                             : noisy           ? METHOD_EULER
                                               : METHOD_RK4;
        experiment->may_turn_stiff = !has_dt;
        return true;
    }
    const char *names[METHOD_COUNT + 1] = {0};
    for (Method method = 0; method < METHOD_COUNT; method++)
        names[method] = method_name(method);
    size_t choice = 0;
    if (!read_choice(reader, setting, names, &choice))
        return false;
    experiment->method = (Method)choice;
    experiment->method_at = setting->where;
    if (all->is_coupled && controls_error(experiment))
        return report_error(reader->diagnostics, setting->where,
                            "%s is for independent elements; a %s takes euler, heun, rk4 or rush-larsen", names[choice],
                            system);
    return has_dt || controls_error(experiment) ||
           report_error(reader->diagnostics, setting->where,
                        "%s needs a step, such as dt = 0.01; adaptive and stiff choose their own", names[choice]);
}

bool read_duration(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    if (!setting)
        return report_error(reader->diagnostics, reader->root->where,
                            "the run needs a duration, such as duration = 100");
    return read_time(reader, setting, false, &experiment->duration, &experiment->steps);
}

static bool read_error_bound(Reader *reader, const Setting *setting, double least, double *value)
{
    const Experiment *experiment = reader->experiment;
    if (!read_number(reader, setting, value))
        return false;
    if (!controls_error(experiment))
        report_warning(reader->diagnostics, setting->name_at, "'%s' does nothing under %s, whose step is fixed",
                       setting->name, method_name(experiment->method));
    return *value >= least || !controls_error(experiment) ||
           report_error(reader->diagnostics, setting->where, "'%s' must be at least %g in %s precision", setting->name,
                        least, precision_name(experiment->precision));
}

bool read_tolerance(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    experiment->tolerance = 1e-6;
    double least = experiment->precision == PRECISION_SINGLE ? 1e-7 : 1e-15;
    return !setting || (read_error_bound(reader, setting, least, &experiment->tolerance) &&
                        (experiment->tolerance < 1 || report_error(reader->diagnostics, setting->where,
                                                                   "'tolerance' is a share, so it is below 1")));
}

bool read_absolute_tolerance(Reader *reader, const Setting *setting)
{
    reader->experiment->absolute_tolerance = 1e-9;
    return !setting || read_error_bound(reader, setting, 0, &reader->experiment->absolute_tolerance);
}

bool read_transient(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    int64_t steps = 0;
    return !setting || (read_time(reader, setting, true, &experiment->transient, &steps) &&
                        (experiment->transient < experiment->duration ||
                         report_error(reader->diagnostics, setting->where,
                                      "'transient' leaves nothing to measure, since the run ends at %s",
                                      number_text(reader->arena, experiment->duration))));
}

static void write_number_if(Text *out, bool wanted, double value)
{
    text_add(out, wanted ? number_text(out->arena, value) : "");
}

void write_dt(Text *out, const Experiment *experiment)
{
    write_number_if(out, !isnan(experiment->dt), experiment->dt);
}

// No name asks for the move from adaptive to stiff.
void write_method(Text *out, const Experiment *experiment)
{
    if (!experiment->may_turn_stiff)
        write_string(out, method_name(experiment->method));
}

void write_duration(Text *out, const Experiment *experiment)
{
    write_number_if(out, true, experiment->duration);
}

void write_tolerance(Text *out, const Experiment *experiment)
{
    write_number_if(out, controls_error(experiment), experiment->tolerance);
}

void write_absolute_tolerance(Text *out, const Experiment *experiment)
{
    write_number_if(out, controls_error(experiment), experiment->absolute_tolerance);
}

void write_transient(Text *out, const Experiment *experiment)
{
    write_number_if(out, experiment->transient > 0, experiment->transient);
}
