#include "output/report.h"

#include <jansson.h>

void report_add_stint(Arena *arena, Report *report, Stint stint)
{
    FOR_EACH(earlier, report->stints) {
        if (earlier->device.rank == stint.device.rank && earlier->device.number == stint.device.number &&
            earlier->first == stint.first && earlier->count == stint.count && earlier->to == stint.from) {
            earlier->to = stint.to;
            return;
        }
    }
    PUSH(arena, report->stints, stint);
}

const char *phase_name(Phase phase)
{
    static const char *const names[PHASE_COUNT] = {"setup", "build", "loop", "readback", "write", "plot", "total"};
    return names[phase];
}

double element_steps_per_second(const Report *report)
{
    return report->seconds[PHASE_LOOP] == 0 ? 0
                                            : (double)report->elements * (double)report->steps *
                                                  (1 - report->earlier_share) / report->seconds[PHASE_LOOP];
}

const char *duration_text(Arena *arena, double seconds)
{
    if (seconds < 0.1)
        return arena_printf(arena, seconds < 1e-3 ? "%.2f ms" : "%.1f ms", 1e3 * seconds);
    return arena_printf(arena, seconds < 10 ? "%.2f s" : "%.0f s", seconds);
}

// Each name once.
static const char *device_names(Arena *arena, const Report *report)
{
    Text names = text_new(arena);
    FOR_EACH(stint, report->stints) {
        const Stint *first = report->stints.items;
        while (!same_text(first->device.name, stint->device.name))
            first++;
        if (first == stint)
            text_printf(&names, "%s%s", names.length ? " + " : "", stint->device.name);
    }
    return names.length ? names.chars : report->device;
}

void report_write_json(FILE *file, const Report *report)
{
    Arena scratch = {0};
    json_t *seconds = json_object();
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        json_object_set_new(seconds, phase_name(phase), json_real(report->seconds[phase]));
    json_t *root = json_pack(
        "{s:s, s:s, s:I, s:I, s:I, s:I, s:o}", "version", SIMRUN_VERSION, "device", device_names(&scratch, report),
        "elements", (json_int_t)report->elements, "steps", (json_int_t)(report->steps - report->earlier_steps),
        "launches", (json_int_t)report->launches, "readbacks", (json_int_t)report->readbacks, "seconds", seconds);
    if (report->synapses)
        json_object_set_new(root, "synapses", json_integer(report->synapses));
    json_object_set_new(root, "checkpoints", json_integer(report->checkpoints));
    json_t *work = json_array();
    FOR_EACH(stint, report->stints)
        json_array_append_new(work, json_pack("{s:s, s:i, s:i, s:I, s:I, s:f, s:f}", "device", stint->device.name,
                                              "device_number", stint->device.number, "rank", stint->device.rank,
                                              "first", (json_int_t)stint->first, "count", (json_int_t)stint->count,
                                              "from", stint->from, "to", stint->to));
    json_object_set_new(root, "work", work);
    json_dumpf(root, file, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    fputc('\n', file);
    json_decref(root);
    arena_free(&scratch);
}

void report_describe(Text *out, const Report *report)
{
    const double *seconds = report->seconds;
    if (report->is_resumed)
        text_printf(out, "resumed from a checkpoint, with %.0f%% done\n", 100 * report->earlier_share);
    int last_rank = 0;
    FOR_EACH(stint, report->stints)
        last_rank = stint->device.rank > last_rank ? stint->device.rank : last_rank;
    text_printf(out, "device  %s%s\ntime    build %s, loop %s (%.2g element-steps/s), readback %s\n",
                device_names(out->arena, report),
                last_rank ? arena_printf(out->arena, ", on ranks 0 to %d", last_rank) : "",
                duration_text(out->arena, seconds[PHASE_BUILD]), duration_text(out->arena, seconds[PHASE_LOOP]),
                element_steps_per_second(report), duration_text(out->arena, seconds[PHASE_READBACK]));
}
