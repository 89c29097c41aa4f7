#include "run/scale.h"

#include "base/clock.h"
#include "base/files.h"
#include "config/setting.h"
#include "output/csv.h"
#include "output/gnuplot.h"
#include "run/course.h"
#include "run/request.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *value;
    const Plan *plan;
    Report report;
} Trial;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const char *key;
    LIST(Trial) trials;
} Scaling;

static SettingList listed_values(Arena *arena, const char *override)
{
    const char *equals = strchr(override, '=');
    Span text = whole_source(source_from_text(arena, "", equals ? equals + 1 : ""));
    return setting_items(arena, setting_new(arena, SETTING_TEXT, text));
}

// Commas also make the lists of record.variables, record.elements and sweep.NAME. In a network the first two may be a
// population's, and NAME may have parts, as in exc.I.
static bool takes_list(Arena *arena, const char *override)
{
    static const char *const of_range[] = {".from", ".to", ".count", ".log"};
    const char *name = arena_copy_text(arena, override, strcspn(override, "="));
    if (!starts_with(name, "sweep."))
        return ends_with_any_case(name, "record.variables") || ends_with_any_case(name, "record.elements");
    for (size_t i = 0; i < COUNT_OF(of_range); i++)
        if (ends_with_any_case(name + strlen("sweep."), of_range[i]))
            return false;
    return true;
}

// Every value is checked before the first one runs.
static bool plan_trials(Scaling *scaling, const char *path, StringList overrides)
{
    Arena *arena = scaling->arena;
    StringList settings = {0};
    size_t scaled = 0;
    size_t lists = 0;
    FOR_EACH(override, overrides) {
        if (!takes_list(arena, *override) && listed_values(arena, *override).count > 1 && lists++ == 0)
            scaled = settings.count;
        PUSH(arena, settings, *override);
    }
    if (lists != 1 || !settings.items)
        return report_error(scaling->diagnostics, NOWHERE,
                            "'scale' takes exactly one setting with several values, as in count=300,3000,30000");
    const char *list = settings.items[scaled];
    scaling->key = arena_copy_text(arena, list, strcspn(list, "="));
    SettingList values = listed_values(arena, list);
    FOR_EACH(value, values) {
        Trial trial = {.value = span_copy(arena, (*value)->text)};
        settings.items[scaled] = arena_printf(arena, "%s=%s", scaling->key, trial.value);
        trial.plan = plan_request(arena, (Request){path, settings}, scaling->diagnostics);
        if (!trial.plan)
            return false;
        PUSH(arena, scaling->trials, trial);
    }
    return true;
}

static bool time_trial(Scaling *scaling, Trial *trial, Listener listener, bool *interrupted)
{
    double start = seconds_now();
    Driver driver = {.arena = scaling->arena, .diagnostics = scaling->diagnostics, .plan = trial->plan};
    bool ran = driver_open(&driver) && driver_run(&driver, listener);
    driver_close(&driver);
    driver.report.seconds[PHASE_TOTAL] = seconds_now() - start;
    trial->report = driver.report;
    *interrupted = driver.interrupted;
    return ran;
}

static bool write_table(const Scaling *scaling, ResultFolder *folder)
{
    static const Phase phases[] = {PHASE_LOOP, PHASE_SETUP, PHASE_BUILD, PHASE_READBACK, PHASE_TOTAL};
    FILE *file = folder_create(folder, "scaling.csv");
    if (!file)
        return false;
    csv_write_text(file, scaling->key);
    fputs(",elements,steps,element_steps_per_second", file);
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        fprintf(file, ",%s", phase_name(phases[i]));
    FOR_EACH(trial, scaling->trials) {
        const Report *report = &trial->report;
        fputc('\n', file);
        csv_write_text(file, trial->value);
        fprintf(file, ",%lld,%lld,%g", (long long)report->elements, (long long)report->steps,
                element_steps_per_second(report));
        for (size_t i = 0; i < COUNT_OF(phases); i++)
            fprintf(file, ",%g", report->seconds[phases[i]]);
    }
    fputc('\n', file);
    return folder_finish(folder, file, "scaling.csv");
}

static bool write_plot(const Scaling *scaling, ResultFolder *folder)
{
    Arena *arena = scaling->arena;
    const Trial *first = scaling->trials.items;
    bool sizes = true;
    Text names = text_new(arena);
    FOR_EACH(trial, scaling->trials) {
        char *end = NULL;
        sizes &= strtod(trial->value, &end) > 0 && *end == '\0';
        text_printf(&names, "%s%s %td", trial == first ? "" : ", ", gnuplot_string(arena, trial->value), trial - first);
    }
    Text script = text_new(arena);
    gnuplot_begin(&script, "scaling", 900);
    text_printf(
        &script, "set title %s font ',24'\nset xlabel %s\nset ylabel 'time in the loop (s)'\n",
        gnuplot_string(arena, arena_printf(arena, "%s on %s", first->plan->experiment->name, first->report.device)),
        gnuplot_string(arena, scaling->key));
    text_add(&script, "set datafile separator comma\nset rmargin 8\nunset key\n");
    if (sizes)
        text_add(&script, "set logscale xy\nset format x '%.10g'\nplot 'scaling.csv' skip 1 using 1:5 with linespoints "
                          "pointtype 7 pointsize 2\n");
    else
        text_printf(&script,
                    "set xtics (%s)\nset yrange [0:*]\nset offsets 0.5, 0.5, 0, 0\nset style fill solid\n"
                    "plot 'scaling.csv' skip 1 using 0:5:(0.6) with boxes\n",
                    names.chars);
    return folder_write(folder, "scaling.gp", script.chars, script.length);
}

static void describe(const Scaling *scaling, Text *out)
{
    int width = (int)strlen(scaling->key) + 8;
    text_printf(out, "%-*s %12s %12s %10s %16s  %s\n", width, scaling->key, "elements", "steps", "loop",
                "element-steps/s", "device");
    FOR_EACH(trial, scaling->trials) {
        const Report *report = &trial->report;
        text_printf(out, "%-*s %12lld %12lld %10s %16.2e  %s\n", width, trial->value, (long long)report->elements,
                    (long long)report->steps, duration_text(out->arena, report->seconds[PHASE_LOOP]),
                    element_steps_per_second(report), report->device);
    }
}

bool scale_to_folder(Arena *arena, const char *path, StringList overrides, Destination destination, Text *summary,
                     Diagnostics *diagnostics, bool *interrupted)
{
    Scaling scaling = {.arena = arena, .diagnostics = diagnostics};
    if (!plan_trials(&scaling, path, overrides) || !scaling.trials.items)
        return false;
    if (!destination.folder)
        destination.folder = default_folder(arena, path_stem(arena, path), overrides);
    ResultFolder *folder = folder_open(arena, destination.folder, diagnostics);
    bool stored = folder && folder_may_write(folder, "scaling.csv") && folder_may_write(folder, "scaling.gp") &&
                  folder_may_write(folder, "scaling.png");
    FOR_EACH(trial, scaling.trials)
        stored = stored && time_trial(&scaling, trial, destination.listener, interrupted);
    stored = stored && write_table(&scaling, folder) && write_plot(&scaling, folder);
    if (stored) {
        draw_drafts(arena, folder, destination, (StringList){(const char *[]){"scaling"}, 1}, diagnostics);
        describe(&scaling, summary);
        stored = commit_results(folder, destination, summary);
    }
    folder_close(folder);
    return stored;
}
