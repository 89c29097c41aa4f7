// The `record` setting.
#include "config/reader.h"

#include <math.h>
#include <strings.h>

enum { DEFAULT_ELEMENTS = 8, DEFAULT_MAX_ROWS = 20000 };

static bool read_variables(Reader *reader, const Setting *setting, Recording *recording)
{
    if (!setting) {
        FOR_EACH(declaration, reader->population->model.declarations)
            if ((*declaration)->kind == DECLARE_STATE)
                PUSH(reader->arena, recording->variables, (Name){(*declaration)->name, (*declaration)->where});
        return true;
    }
    Map seen = {0};
    SettingList items = setting_items(reader->arena, setting);
    FOR_EACH(item, items) {
        const char *name = read_text(reader, *item);
        if (!name)
            return false;
        if (!map_get_name(&seen, name) && !same_text(name, "t")) // t is always the first column
            PUSH(reader->arena, recording->variables, (Name){name, (*item)->where});
        map_put_name(reader->arena, &seen, name, name);
    }
    return true;
}

static bool read_element(Reader *reader, const Setting *setting, int64_t *element)
{
    int64_t count = element_count(reader->experiment, reader->population);
    return read_whole(reader, setting, 0, element) &&
           (*element < count || report_error(reader->diagnostics, setting->where,
                                             "there is no element %lld; the run has %lld, numbered from 0",
                                             (long long)*element, (long long)count));
}

static bool read_element_range(Reader *reader, const Setting *setting, ElementChoice *choice)
{
    enum { FROM, TO, STEP, MEMBERS };
    static const char *const names[] = {"from", "to", "step", NULL};
    const Setting *members[MEMBERS] = {0};
    int64_t last = choice->count - 1;
    if (!read_members(reader, setting, names, MEMBERS, members) ||
        (members[FROM] && !read_element(reader, members[FROM], &choice->first)) ||
        (members[TO] && !read_element(reader, members[TO], &last)) ||
        (members[STEP] && !read_whole(reader, members[STEP], 1, &choice->step)))
        return false;
    choice->count = (last - choice->first) / choice->step + 1;
    return last >= choice->first || report_error(reader->diagnostics, setting->where, "'to' is below 'from'");
}

static bool read_elements(Reader *reader, const Setting *setting, ElementChoice *choice)
{
    int64_t all = element_count(reader->experiment, reader->population);
    *choice = (ElementChoice){.count = all, .step = 1};
    if (setting && setting->kind == SETTING_GROUP)
        return read_element_range(reader, setting, choice);
    if (setting ? !strcasecmp(span_copy(reader->arena, setting->text), "all") : all <= DEFAULT_ELEMENTS)
        return true;
    SettingList items = setting ? setting_items(reader->arena, setting) : (SettingList){.count = DEFAULT_ELEMENTS};
    int64_t *listed = NEW_ARRAY(reader->arena, int64_t, items.count);
    *choice = (ElementChoice){.listed = listed};
    Map seen = {0};
    for (size_t i = 0; i < items.count; i++) {
        int64_t *element = &listed[choice->count];
        if (!setting)
            *element = (2 * (int64_t)i * (all - 1) + DEFAULT_ELEMENTS - 1) / (2 * (int64_t)(DEFAULT_ELEMENTS - 1));
        else if (!read_element(reader, items.items[i], element))
            return false;
        if (!map_get_bytes(&seen, element, sizeof *element)) {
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

static int64_t default_interval(double dt, int64_t steps)
{
    int64_t least = divide_rounding_up(steps, DEFAULT_MAX_ROWS - 1);
    if (least <= 1)
        return 1;
    int64_t round_in_time = round_steps(1 / dt, least);
    return round_in_time ? round_in_time : round_steps(1, least);
}

static bool read_times(Reader *reader, const Setting *from, const Setting *every, Recording *recording)
{
    const Experiment *experiment = reader->experiment;
    if (from && !read_steps(reader, from, 0, &recording->first_step))
        return false;
    if (from && recording->first_step > experiment->steps)
        return report_error(reader->diagnostics, from->where, "'from' is after the run's end, %s",
                            number_text(reader->arena, experiment->duration));
    int64_t steps = experiment->steps - recording->first_step;
    recording->every = default_interval(experiment->dt, steps);
    if (every && !read_steps(reader, every, 1, &recording->every))
        return false;
    recording->rows = divide_rounding_up(steps, recording->every) + 1;
    return true;
}

bool read_record(Reader *reader, const Setting *setting)
{
    enum { VARIABLES, ELEMENTS, EVERY, FROM, SUPPORTED };
    static const char *const names[] = {"variables", "elements",  "every",  "from", "across",
                                        "events",    "at_events", "frames", NULL};
    const Setting *members[SUPPORTED] = {0};
    Recording *recording = &reader->population->recording;
    recording->where = setting ? setting->name_at : reader->root->where;
    if (setting && setting->kind == SETTING_SWITCH && !setting->on)
        return true;
    if (setting && setting->kind != SETTING_SWITCH && !read_members(reader, setting, names, SUPPORTED, members))
        return false;
    bool read = read_variables(reader, members[VARIABLES], recording);
    read &= read_elements(reader, members[ELEMENTS], &recording->elements);
    read &= read_times(reader, members[FROM], members[EVERY], recording);
    recording->enabled = recording->variables.count > 0 && recording->elements.count > 0;
    if (!recording->enabled)
        *recording = (Recording){.where = recording->where};
    return read;
}

void write_record(Text *out, const Experiment *experiment)
{
    const Recording *recording = &experiment->populations.items[0].recording;
    const ElementChoice *elements = &recording->elements;
    if (!recording->enabled) {
        text_add(out, "false");
        return;
    }
    text_add(out, "{\n  variables = [");
    FOR_EACH(variable, recording->variables)
        text_printf(out, "%s\"%s\"", variable == recording->variables.items ? "" : ", ", variable->name);
    text_add(out, "];\n  elements = ");
    if (!elements->listed)
        text_printf(out, "{ from = %lld; to = %lld; step = %lld; }", (long long)elements->first,
                    (long long)chosen_element(elements, elements->count - 1), (long long)elements->step);
    for (int64_t i = 0; elements->listed && i < elements->count; i++)
        text_printf(out, "%s%lld%s", i ? ", " : "[", (long long)elements->listed[i],
                    i + 1 < elements->count ? "" : "]");
    text_printf(out, ";\n  every = %s;\n  from = %s;\n}",
                number_text(out->arena, step_time(experiment, recording->every)),
                number_text(out->arena, step_time(experiment, recording->first_step)));
}
