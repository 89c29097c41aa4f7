#include "simrun.h"

#include "base/clock.h"
#include "base/files.h"
#include "config/convert.h"
#include "config/starter.h"
#include "model/dimensions.h"
#include "output/gnuplot.h"
#include "plan/bind.h"
#include "plan/footprint.h"
#include "run/request.h"
#include "run/results.h"
#include "run/scale.h"
#include "run/session.h"
#include "run/spread.h"
#include "run/verify.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

struct Simrun {
    Arena arena;
    Diagnostics diagnostics;
    Text output;
    bool interrupted;
    const char *checkpoint; // to go on from, or NULL
    Session *session;       // or NULL
    locale_t plain_locale;
    locale_t callers_locale;
};

const char *simrun_version(void)
{
    return SIMRUN_VERSION;
}

static void clear(Simrun *simrun)
{
    arena_free(&simrun->arena);
    simrun->diagnostics = diagnostics_new(&simrun->arena);
    simrun->output = text_new(&simrun->arena);
    simrun->interrupted = false;
    simrun->checkpoint = NULL;
}

Simrun *simrun_new(void)
{
    Simrun *simrun = calloc(1, sizeof *simrun);
    if (!simrun)
        return NULL;
    simrun->plain_locale = newlocale(LC_ALL_MASK, "C", NULL);
    clear(simrun);
    return simrun;
}

void simrun_free(Simrun *simrun)
{
    if (!simrun)
        return;
    simrun_unload(simrun);
    freelocale(simrun->plain_locale);
    arena_free(&simrun->arena);
    free(simrun);
}

const char *simrun_output(const Simrun *simrun)
{
    return simrun->output.chars;
}

const char *simrun_messages(const Simrun *simrun)
{
    return simrun->diagnostics.messages.chars;
}

// Between these two, numbers are read and written with '.', whatever the caller's locale.
static void begin(Simrun *simrun)
{
    clear(simrun);
    simrun->callers_locale = uselocale(simrun->plain_locale);
}

static SimrunStatus end(Simrun *simrun)
{
    uselocale(simrun->callers_locale);
    if (simrun->interrupted)
        text_add(&simrun->diagnostics.messages, "simrun: interrupted; any earlier results are as they were\n");
    if (simrun->checkpoint)
        text_printf(&simrun->diagnostics.messages, "simrun: the same command goes on from the checkpoint '%s'\n",
                    simrun->checkpoint);
    if (simrun->interrupted)
        return SIMRUN_INTERRUPTED;
    return simrun->diagnostics.mistakes ? SIMRUN_BAD_INPUT : simrun->diagnostics.failures ? SIMRUN_FAILED : SIMRUN_OK;
}

static StringList overrides_of(SimrunInput input)
{
    return (StringList){.items = (const char **)input.overrides, .count = input.override_count};
}

static const Plan *plan_of(Simrun *simrun, SimrunInput input)
{
    return plan_request(&simrun->arena, (Request){input.path, overrides_of(input)}, &simrun->diagnostics);
}

static Destination destination_of(SimrunOptions options)
{
    return (Destination){options.folder,
                         !options.no_plot,
                         options.show,
                         {.progress = options.progress, .progress_context = options.context}};
}

SimrunStatus simrun_run(Simrun *simrun, SimrunInput input, SimrunOptions options)
{
    begin(simrun);
    Arena *arena = &simrun->arena;
    const SimrunRanks *given = options.ranks;
    Team *ranks = given && given->size > 1 ? team_new(arena, (Transport){given->rank, given->size, given->local_rank,
                                                                         given->context, given->send, given->receive})
                                           : NULL;
    double start = seconds_now();
    Driver driver = {.arena = arena, .diagnostics = &simrun->diagnostics, .plan = plan_of(simrun, input)};
    driver.report.seconds[PHASE_SETUP] = seconds_now() - start;
    Destination destination = destination_of(options);
    destination.ranks = ranks;
    bool stored = false;
    if (driver.plan && team_rank(ranks) > 0) {
        serve_ranks(&driver, ranks, destination.listener);
        driver_close(&driver);
    } else if (driver.plan) {
        if (!options.folder)
            destination.folder = default_folder(arena, driver.plan->experiment->name, overrides_of(input));
        stored = run_to_folder(&driver, destination, &simrun->output);
        simrun->interrupted = driver.interrupted && !stored;
        simrun->checkpoint = driver.checkpoint;
    }
    if (ranks)
        part_ranks(ranks, stored || simrun->interrupted, arena, &simrun->diagnostics);
    return end(simrun);
}

SimrunStatus simrun_scale(Simrun *simrun, SimrunInput input, SimrunOptions options)
{
    begin(simrun);
    scale_to_folder(&simrun->arena, input.path, overrides_of(input), destination_of(options), &simrun->output,
                    &simrun->diagnostics, &simrun->interrupted);
    return end(simrun);
}

SimrunStatus simrun_verify(Simrun *simrun, SimrunInput input, SimrunOptions options)
{
    begin(simrun);
    const Plan *plan = plan_of(simrun, input);
    if (plan)
        verify_plan(&simrun->arena, plan, destination_of(options).listener, &simrun->output, &simrun->diagnostics,
                    &simrun->interrupted);
    return end(simrun);
}

static size_t warn_of_units(Simrun *simrun, const Experiment *experiment)
{
    size_t warnings = 0;
    FOR_EACH(population, experiment->populations) {
        Model bound;
        if ((population->name || !is_network(experiment)) &&
            bind_model(&simrun->arena, experiment, population, &bound, &simrun->diagnostics))
            warnings += check_dimensions(&simrun->arena, &bound, &simrun->diagnostics);
    }
    return warnings;
}

SimrunStatus simrun_check(Simrun *simrun, SimrunInput input)
{
    begin(simrun);
    Arena *arena = &simrun->arena;
    const Plan *plan = plan_of(simrun, input);
    Footprint footprint = plan ? whole_footprint(plan) : (Footprint){0};
    if (plan && (!plan->network || check_wires(arena, plan, &footprint.elements, &simrun->diagnostics))) {
        describe_run(&simrun->output, plan, NULL);
        text_printf(&simrun->output, "memory  %s on the device, %s on the host\ndisk    about %s\n",
                    byte_count_text(arena, device_bytes(footprint)), byte_count_text(arena, footprint.host),
                    byte_count_text(arena, disk_bytes(footprint)));
        size_t warnings = warn_of_units(simrun, plan->experiment);
        if (warnings)
            text_printf(&simrun->output, "it can run, but its units disagree in %zu place%s\n", warnings,
                        plural((double)warnings));
        else
            text_add(&simrun->output, "no mistakes found\n");
    }
    return end(simrun);
}

SimrunStatus simrun_kernel(Simrun *simrun, SimrunInput input)
{
    begin(simrun);
    Arena *arena = &simrun->arena;
    const Plan *plan = plan_of(simrun, input);
    Wires *wires = plan && plan->network ? wires_new(arena, plan, (WireRoom){0}, &simrun->diagnostics) : NULL;
    if (plan && (wires || !plan->network)) {
        Tuning tuning = {.shape.circuit = wires ? wires->circuit : (Circuit){0}};
        wires_free(wires);
        // The source is worth reading on a machine that could not run it, so a GPU's stands in.
        Diagnostics unheard = diagnostics_new(arena);
        const DeviceInfo *device = device_for(arena, plan->experiment, &unheard);
        KernelShape shape =
            choose_shape(plan, plan->experiment->method,
                         device ? device : &(DeviceInfo){.is_gpu = true, .max_group = 256, .compute_units = 1}, tuning);
        text_add(&simrun->output, program_source(arena, plan, plan->experiment->method, shape));
    }
    return end(simrun);
}

SimrunStatus simrun_plot(Simrun *simrun, const char *folder, bool show)
{
    begin(simrun);
    Arena *arena = &simrun->arena;
    StringList names = {0};
    StringList files = folder_own_files(arena, folder);
    FOR_EACH(file, files)
        if (ends_with_any_case(*file, ".gp") && access(path_join(arena, folder, *file), F_OK) == 0)
            PUSH(arena, names, path_stem(arena, *file));
    const DrawResult *results = gnuplot_draw(arena, folder, names, true, show);
    for (size_t i = 0; i < names.count; i++) {
        if (results[i] == DRAWN)
            text_printf(&simrun->output, "wrote   %s\n",
                        path_join(arena, folder, gnuplot_picture(arena, names.items[i])));
        else
            report_failure(&simrun->diagnostics, NOWHERE, "%s",
                           gnuplot_advice(arena, results[i], folder, names.items[i]));
    }
    if (!names.count)
        report_error(&simrun->diagnostics, NOWHERE,
                     "'%s' holds no plot script; name the folder of a run that recorded something", folder);
    return end(simrun);
}

SimrunStatus simrun_starter(Simrun *simrun, const char *model)
{
    begin(simrun);
    write_starter(&simrun->output, model, &simrun->diagnostics);
    return end(simrun);
}

SimrunStatus simrun_convert(Simrun *simrun, const char *model)
{
    begin(simrun);
    write_converted(&simrun->output, model, &simrun->diagnostics);
    return end(simrun);
}

SimrunStatus simrun_list_models(Simrun *simrun)
{
    begin(simrun);
    describe_models(&simrun->output);
    return end(simrun);
}

SimrunStatus simrun_list_devices(Simrun *simrun)
{
    begin(simrun);
    describe_devices(&simrun->output, list_devices(&simrun->arena, &simrun->diagnostics));
    return end(simrun);
}

SimrunStatus simrun_list_settings(Simrun *simrun)
{
    begin(simrun);
    describe_settings(&simrun->output);
    return end(simrun);
}

SimrunStatus simrun_load(Simrun *simrun, SimrunInput input, const SimrunParameter *parameters, size_t count)
{
    begin(simrun);
    Changes changes = {0};
    for (size_t i = 0; i < count; i++)
        PUSH(&simrun->arena, changes, (Change){parameters[i].name, parameters[i].values, parameters[i].count});
    // The values may be results of the run that this replaces.
    Session *earlier = simrun->session;
    simrun->session = session_open(input.path, overrides_of(input), changes, &simrun->diagnostics);
    session_close(earlier);
    return end(simrun);
}

void simrun_unload(Simrun *simrun)
{
    session_close(simrun->session);
    simrun->session = NULL;
}

static bool begin_loaded(Simrun *simrun)
{
    begin(simrun);
    return simrun->session || report_error(&simrun->diagnostics, NOWHERE, "no run is loaded; call simrun_load first");
}

SimrunStatus simrun_set(Simrun *simrun, SimrunParameter parameter)
{
    if (begin_loaded(simrun))
        session_change(simrun->session, (Change){parameter.name, parameter.values, parameter.count});
    return end(simrun);
}

SimrunStatus simrun_advance(Simrun *simrun, double until)
{
    if (begin_loaded(simrun))
        session_advance(simrun->session, until, &simrun->output);
    return end(simrun);
}

SimrunStatus simrun_rewind(Simrun *simrun)
{
    if (begin_loaded(simrun))
        session_rewind(simrun->session);
    return end(simrun);
}

double simrun_time(const Simrun *simrun)
{
    return simrun->session ? session_time(simrun->session) : NAN;
}

bool simrun_finished(const Simrun *simrun)
{
    return simrun->session && session_has_finished(simrun->session);
}

SimrunStatus simrun_read(Simrun *simrun, const char *table, const char *name, SimrunColumn *column)
{
    int64_t rows = 0;
    const Column *found = begin_loaded(simrun) ? session_read(simrun->session, table, name, &rows) : NULL;
    *column =
        found ? (SimrunColumn){found->values, (size_t)rows, found->width, found->elements, found->unit, found->labels}
              : (SimrunColumn){0};
    return end(simrun);
}
