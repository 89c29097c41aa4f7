// The `sweep` setting.
#include "config/reader.h"

static bool read_range(Reader *reader, const Setting *setting, SweepAxis *axis)
{
    enum { FROM, TO, COUNT, LOG, MEMBERS };
    static const char *const names[] = {"from", "to", "count", "log", NULL};
    const Setting *members[MEMBERS] = {0};
    if (!read_members(reader, setting, names, MEMBERS, members))
        return false;
    for (int i = FROM; i <= COUNT; i++)
        if (!members[i])
            return report_error(reader->diagnostics, setting->name_at, "the sweep of '%s' lacks '%s'; a range is %s",
                                axis->target.name, names[i], "{ from = 0; to = 1; count = 11; }");
    if (!read_number(reader, members[FROM], &axis->from) || !read_number(reader, members[TO], &axis->to) ||
        !read_whole(reader, members[COUNT], 1, &axis->count) ||
        (members[LOG] && !read_switch(reader, members[LOG], &axis->logarithmic)))
        return false;
    if (axis->logarithmic && !((axis->from > 0 && axis->to > 0) || (axis->from < 0 && axis->to < 0)))
        return report_error(reader->diagnostics, members[FROM]->where,
                            "a log sweep cannot start at, end at or cross 0");
    return grow_run(reader, arena_printf(reader->arena, "sweep.%s.count", axis->target.name), members[COUNT]->where,
                    axis->count, &reader->experiment->copies);
}

static bool read_list(Reader *reader, const Setting *setting, SweepAxis *axis)
{
    SettingList items = setting_items(reader->arena, setting);
    if (items.count == 0)
        return report_error(reader->diagnostics, setting->where, "the sweep of '%s' has no values", axis->target.name);
    double *values = NEW_ARRAY(reader->arena, double, items.count);
    for (size_t i = 0; i < items.count; i++)
        if (!read_number(reader, items.items[i], &values[i]))
            return false;
    axis->values = values;
    axis->count = (int64_t)items.count;
    return grow_run(reader, arena_printf(reader->arena, "sweep.%s", axis->target.name), setting->where, axis->count,
                    &reader->experiment->copies);
}

bool read_sweep(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    if (!setting || (setting->kind == SETTING_SWITCH && !setting->on))
        return true;
    if (setting->kind == SETTING_TEXT)
        return refuse_unsupported(reader, setting->where, "reading sweep points from a file");
    if (setting->kind != SETTING_GROUP)
        return report_error(reader->diagnostics, setting->where, "'sweep' takes a group, such as { I = [1, 2]; }");
    bool read = true;
    FOR_EACH(next, setting->children) {
        SweepAxis axis = {.target = {(*next)->name, (*next)->name_at}};
        read &= ((*next)->kind == SETTING_GROUP ? read_range : read_list)(reader, *next, &axis);
        Declaration *parameter = model_find(&experiment->parameters, axis.target.name);
        if (parameter)
            parameter->axis = experiment->sweep.count;
        PUSH(reader->arena, experiment->sweep, axis);
    }
    int64_t repeats = 1;
    for (size_t i = experiment->sweep.count; read && i-- > 0;) {
        experiment->sweep.items[i].repeats = repeats;
        repeats *= experiment->sweep.items[i].count;
    }
    return read;
}

void write_sweep(Text *out, const Experiment *experiment)
{
    FOR_EACH(axis, experiment->sweep) {
        text_printf(out, "%s\n  %s = ", out->length ? "" : "{", axis->target.name);
        if (!axis->values)
            text_printf(out, "{ from = %s; to = %s; count = %lld; log = %s; };", number_text(out->arena, axis->from),
                        number_text(out->arena, axis->to), (long long)axis->count,
                        axis->logarithmic ? "true" : "false");
        for (int64_t i = 0; axis->values && i < axis->count; i++)
            text_printf(out, "%s%s%s", i ? ", " : "[", number_text(out->arena, axis->values[i]),
                        i + 1 < axis->count ? "" : "];");
    }
    text_add(out, out->length ? "\n}" : "");
}
