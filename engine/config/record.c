// The `record` setting.
#include "config/reader.h"

#include <math.h>
#include <strings.h>
#include <sys/param.h>

enum { DEFAULT_ELEMENTS = 8, DEFAULT_MAX_ROWS = 20000, DEFAULT_MAX_FRAMES = 101, PREVIEW_COPIES = 6 };
static const double MAX_ROWS = 1e13;

// With no setting, every name of this kind.
static bool read_names_or_all(Reader *reader, const Setting *setting, DeclarationKind kind, NameList *names)
{
    if (setting)
        return read_names(reader, setting, names);
    FOR_EACH(declaration, reader->population->model.declarations)
        if ((*declaration)->kind == kind)
            PUSH(reader->arena, *names, (Name){(*declaration)->name, (*declaration)->where});
    return true;
}

static bool read_element(Reader *reader, const Setting *setting, int64_t count, int64_t *element)
{
    return read_whole(reader, setting, 0, element) &&
           (*element < count || reader->inherits ||
            report_error(reader->diagnostics, setting->where,
                         "there is no element %lld; the run has %lld, numbered from 0", (long long)*element,
                         (long long)count));
}

static bool read_element_range(Reader *reader, const Setting *setting, ElementChoice *choice)
{
    enum { FROM, TO, STEP, MEMBERS };
    static const char *const names[] = {"from", "to", "step", NULL};
    const Setting *members[MEMBERS] = {0};
    int64_t last = choice->count - 1;
    if (!read_members(reader, setting, names, members) ||
        (members[FROM] && !read_element(reader, members[FROM], choice->count, &choice->first)) ||
        (members[TO] && !read_element(reader, members[TO], choice->count, &last)) ||
        (members[STEP] && !read_whole(reader, members[STEP], 1, &choice->step)))
        return false;
    int64_t end = MIN(last + 1, choice->count);
    choice->count = end > choice->first ? divide_rounding_up(end - choice->first, choice->step) : 0;
    return last >= choice->first || !members[TO] ||
           report_error(reader->diagnostics, setting->where, "'to' is below 'from'");
}

bool read_elements(Reader *reader, const Setting *setting, int64_t all, ElementChoice *choice)
{
    *choice = (ElementChoice){.count = all, .step = 1};
    if (setting && setting->kind == SETTING_GROUP)
        return read_element_range(reader, setting, choice);
    if (setting ? !strcasecmp(span_copy(reader->arena, setting->text), "all") : all <= DEFAULT_ELEMENTS)
        return true;
    SettingList items = setting ? setting_items(reader->arena, setting) : (SettingList){.count = DEFAULT_ELEMENTS};
    int64_t *listed = NEW_ARRAY(reader->arena, int64_t, items.count);
    *choice = (ElementChoice){.listed = listed, .by_default = !setting};
    Map seen = {0};
    for (size_t i = 0; i < items.count; i++) {
        int64_t *element = &listed[choice->count];
        if (!setting)
            *element = (2 * (int64_t)i * (all - 1) + DEFAULT_ELEMENTS - 1) / (2 * (int64_t)(DEFAULT_ELEMENTS - 1));
        else if (!read_element(reader, items.items[i], all, element))
            return false;
        if (*element < all && !map_get_bytes(&seen, element, sizeof *element)) {
            map_put_bytes(reader->arena, &seen, element, sizeof *element, element);
            choice->count++;
        }
    }
    return true;
}

// The least 1, 2 or 5 times a power of ten, in units of `unit` steps, that is whole and at least `least`.
static int64_t round_steps(double unit, int64_t least)
{
    static const double leads[] = {1, 2, 5};
    int first_decade = (int)floor(log10((double)least / unit));
    for (int decade = first_decade; decade < first_decade + 2; decade++) {
        for (size_t i = 0; i < COUNT_OF(leads); i++) {
            double steps = leads[i] * pow(10, decade) * unit;
            if (nearly_equal(steps, round(steps)) && llround(steps) >= least && llround(steps) <= 5 * least)
                return llround(steps);
        }
    }
    return 0;
}

static int64_t default_interval(double dt, int64_t steps, int64_t most_rows)
{
    int64_t least = divide_rounding_up(steps, most_rows - 1);
    if (least <= 1)
        return 1;
    int64_t round_in_time = round_steps(1 / dt, least);
    return round_in_time ? round_in_time : round_steps(1, least);
}

bool read_times(Reader *reader, const Setting *from, const Setting *every, Recording *recording)
{
    const Experiment *experiment = reader->experiment;
    if ((from && !read_time(reader, from, true, &recording->from, &recording->first_step)) ||
        (every && !read_time(reader, every, false, &recording->interval, &recording->every)))
        return false;
    if (from && recording->from > experiment->duration && !nearly_equal(recording->from, experiment->duration))
        return report_error(reader->diagnostics, from->where, "'from' is after the run's end, %s",
                            number_text(reader->arena, experiment->duration));
    if (!controls_error(experiment)) {
        int64_t steps = experiment->steps - recording->first_step;
        recording->every = every ? recording->every : default_interval(experiment->dt, steps, DEFAULT_MAX_ROWS);
        recording->interval = step_time(experiment, recording->every);
        recording->rows = divide_rounding_up(steps, recording->every) + 1;
        return true;
    }
    double span = fmax(experiment->duration - recording->from, 0);
    if (!every)
        recording->interval = round_step((span > 0 ? span : experiment->duration) / (DEFAULT_MAX_ROWS - 1));
    double rows = ceil((span - 1e-14 * experiment->duration) / recording->interval) + 1;
    if (!(rows <= MAX_ROWS))
        return report_error(reader->diagnostics, every ? every->where : recording->where,
                            "this makes %.3g rows; raise 'record.every'", rows);
    recording->rows = (int64_t)fmax(rows, 1);
    return true;
}

// Enough for a space-time plot, an animation or a few slices.
static void choose_preview(const Reader *reader, Frames *frames, int64_t steps)
{
    static const struct {
        int64_t frames;
        int64_t cells;
    } most[MAX_AXES + 1] = {{500, 1}, {500, 1000}, {41, 400}, {6, 128}};
    const Grid *grid = &reader->population->grid;
    size_t long_axes = grid_long_axes(grid);
    frames->every = default_interval(reader->experiment->dt, steps, most[long_axes].frames);
    for (size_t axis = 0; axis < MAX_AXES; axis++)
        frames->cell_step[axis] = divide_rounding_up(grid->size[axis], most[long_axes].cells);
    frames->copy_step = divide_rounding_up(reader->experiment->copies, PREVIEW_COPIES);
}

static bool read_frames(Reader *reader, const Setting *setting, Recording *recording)
{
    enum { VARIABLES, EVERY, MEMBERS };
    static const char *const names[] = {"variables", "every", NULL};
    const Setting *members[MEMBERS] = {0};
    const Grid *grid = &reader->population->grid;
    Frames *frames = &recording->frames;
    if (setting ? is_off(setting) : !is_grid(reader->experiment))
        return true;
    if (setting && !is_grid(reader->experiment))
        return report_error(
            reader->diagnostics, setting->name_at,
            "frames are pictures of a grid, and this run has none; elements = \"all\" records every trace");
    int64_t steps = reader->experiment->steps - recording->first_step;
    *frames = (Frames){.stored = setting != NULL,
                       .where = setting ? setting->name_at : grid->where,
                       .every = default_interval(reader->experiment->dt, steps, DEFAULT_MAX_FRAMES),
                       .cell_step = {1, 1, 1},
                       .copy_step = 1};
    if (!setting)
        choose_preview(reader, frames, steps);
    else if (setting->kind != SETTING_SWITCH && !read_members(reader, setting, names, members))
        return false;
    if (members[EVERY] && !read_time(reader, members[EVERY], false, &(double){0}, &frames->every))
        return false;
    if (members[VARIABLES] || !grid->diffusion.count) {
        if (!read_names_or_all(reader, members[VARIABLES], DECLARE_STATE, &frames->variables))
            return false;
    } else {
        FOR_EACH(diffusion, grid->diffusion)
            PUSH(reader->arena, frames->variables, diffusion->state);
    }
    frames->variables.count = frames->stored ? frames->variables.count : MIN(frames->variables.count, 1);
    frames->count = frames->variables.count ? divide_rounding_up(steps, frames->every) + 1 : 0;
    return true;
}

bool read_record(Reader *reader, const Setting *setting)
{
    enum { VARIABLES, ELEMENTS, EVERY, FROM, ACROSS, EVENTS, AT_EVENTS, FRAMES, MEMBERS };
    static const char *const names[] = {"variables", "elements",  "every",  "from", "across",
                                        "events",    "at_events", "frames", NULL};
    const Setting *members[MEMBERS] = {0};
    Recording *recording = &reader->population->recording;
    recording->where = setting ? setting->name_at : reader->root->where;
    if (setting && setting->kind != SETTING_SWITCH && !read_members(reader, setting, names, members))
        return false;
    bool records = !setting || !is_off(setting);
    bool read = !records || read_names_or_all(reader, members[VARIABLES], DECLARE_STATE, &recording->variables);
    read &= read_elements(reader, members[ELEMENTS], element_count(reader->experiment, reader->population),
                          &recording->elements);
    read &= read_times(reader, members[FROM], members[EVERY], recording) &&
            (!records || read_frames(reader, members[FRAMES], recording));
    if (members[ACROSS])
        read &= read_new_values(reader, members[ACROSS], "", &recording->across) &&
                check_free_names(reader, recording->across);
    if (members[AT_EVENTS])
        read &= read_names(reader, members[AT_EVENTS], &recording->at_events);
    if (members[EVENTS] || recording->at_events.count || (records && reader->population->name))
        read &= read_names_or_all(reader, members[EVENTS], DECLARE_EVENT, &recording->events);
    if (members[AT_EVENTS] && recording->at_events.count && !recording->events.count && !reader->population->name)
        read = report_error(reader->diagnostics, members[AT_EVENTS]->name_at, "'at_events' needs an event to record");
    record_what_is_plotted(reader);
    if (recording->elements.count == 0)
        recording->variables.count = 0;
    recording->enabled = recording->variables.count > 0 || recording->across.count > 0;
    recording->rows = recording->enabled ? recording->rows : 0;
    return read;
}

void write_names(Text *out, NameList names)
{
    text_add(out, "[");
    FOR_EACH(name, names)
        text_printf(out, "%s\"%s\"", name == names.items ? "" : ", ", name->name);
    text_add(out, "]");
}

static void write_list(Text *out, const char *setting, NameList names)
{
    text_printf(out, "  %s = ", setting);
    write_names(out, names);
    text_add(out, ";\n");
}

void write_elements(Text *out, const ElementChoice *elements)
{
    text_add(out, "  elements = ");
    if (!elements->listed)
        text_printf(out, "{ from = %lld; to = %lld; step = %lld; }", (long long)elements->first,
                    (long long)chosen_element(elements, elements->count - 1), (long long)elements->step);
    for (int64_t i = 0; elements->listed && i < elements->count; i++)
        text_printf(out, "%s%lld%s", i ? ", " : "[", (long long)elements->listed[i],
                    i + 1 < elements->count ? "" : "]");
    text_add(out, ";\n");
}

void write_record(Text *out, const Experiment *experiment)
{
    const Recording *recording = &experiment->populations.items[0].recording;
    bool has_times = recording->enabled || experiment->populations.items[0].spectrum.count;
    FOR_EACH(projection, experiment->projections)
        has_times |= projection->synapse.recording.enabled;
    if (!has_times && !recording->events.count && !recording->frames.count) {
        text_add(out, "false");
        return;
    }
    text_add(out, "{\n");
    write_list(out, "variables", recording->variables);
    if (recording->elements.count)
        write_elements(out, &recording->elements);
    text_printf(out, "  every = %s;\n  from = %s;\n", number_text(out->arena, recording->interval),
                number_text(out->arena, recording->from));
    if (recording->across.count) {
        text_add(out, "  across = ");
        write_new_values(out, recording->across);
        text_add(out, ";\n");
    }
    if (recording->events.count || experiment->populations.items[0].name)
        write_list(out, "events", recording->events);
    if (recording->at_events.count)
        write_list(out, "at_events", recording->at_events);
    if (recording->frames.stored) {
        text_add(out, "  frames = { variables = ");
        write_names(out, recording->frames.variables);
        text_printf(out, "; every = %s; };\n", number_text(out->arena, step_time(experiment, recording->frames.every)));
    } else if (is_grid(experiment) && !recording->frames.count) {
        text_add(out, "  frames = false;\n");
    }
    text_add(out, "}");
}
