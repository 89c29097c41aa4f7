// The `sweep` setting.
#include "config/reader.h"

#include "base/files.h"

#include <math.h>
#include <strings.h>
#include <sys/param.h>

static bool read_range(Reader *reader, const Setting *setting, SweepAxis *axis)
{
    enum { FROM, TO, COUNT, LOG, MEMBERS };
    static const char *const names[] = {"from", "to", "count", "log", NULL};
    const Setting *members[MEMBERS] = {0};
    if (!read_members(reader, setting, names, members))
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

// The name that a heading stands for, or NULL. Another letter case will do if only one name fits.
static const char *heading_name(const Reader *reader, const char *heading)
{
    const Experiment *experiment = reader->experiment;
    const char *found = heading;
    size_t fits = 0;
    for (size_t i = 0; i <= experiment->populations.count; i++) {
        const Model *model =
            i < experiment->populations.count ? &experiment->populations.items[i].model : &experiment->parameters;
        if (model_find(model, heading))
            return heading;
        FOR_EACH(declaration, model->declarations)
            if (strcasecmp((*declaration)->name, heading) == 0 && !same_text((*declaration)->name, found) &&
                fits++ == 0)
                found = (*declaration)->name;
    }
    return fits == 1 ? found : NULL;
}

static size_t known_headings(const Reader *reader, SpanList header)
{
    size_t known = 0;
    FOR_EACH(heading, header)
        known += heading_name(reader, span_copy(reader->arena, *heading)) != NULL;
    return known;
}

static SweepAxis *axis_named(const Experiment *experiment, const char *name)
{
    FOR_EACH(axis, experiment->sweep)
        if (same_text(axis->target.name, name))
            return axis;
    return NULL;
}

static bool add_axis(Reader *reader, SweepAxis axis)
{
    Experiment *experiment = reader->experiment;
    if (axis_named(experiment, axis.target.name))
        return report_error(reader->diagnostics, axis.target.where, "'%s' is swept twice", axis.target.name);
    Declaration *parameter = model_find(&experiment->parameters, axis.target.name);
    if (parameter) {
        if (!parameter->swept && map_get(&experiment->parameters_in_settings, parameter))
            return report_error(reader->diagnostics, axis.target.where,
                                "'%s' sets a size or a time, which is the same for every copy", axis.target.name);
        parameter->swept = true;
        parameter->axis = experiment->sweep.count;
    }
    PUSH(reader->arena, experiment->sweep, axis);
    return true;
}

// The columns move together, a row at a time.
static bool read_points(Reader *reader, const Setting *setting)
{
    const Sheet *sheet = read_sheet(reader, setting->overrides ? NULL : reader->path, read_text(reader, setting),
                                    setting->where, &reader->experiment->sweep_copy);
    if (!sheet)
        return false;
    if (sheet->header.count == 0)
        return report_error(reader->diagnostics, sheet_cell(sheet, 0, 0),
                            "the sweep's file needs a header that names each column's parameter");
    use_parameters(reader);
    SpanList header =
        known_headings(reader, sheet->above) > known_headings(reader, sheet->header) ? sheet->above : sheet->header;
    for (size_t column = 0; column < header.count; column++) {
        const char *heading = span_copy(reader->arena, header.items[column]);
        const char *name = heading_name(reader, heading);
        if (!*heading || (!name && !sheet_is_numeric(sheet, column))) // row numbers, labels or notes
            continue;
        SweepAxis axis = {.target = {name ? name : heading, header.items[column]},
                          .count = (int64_t)sheet->rows.count,
                          .values = sheet_numbers(sheet, column),
                          .repeats = 1};
        if (!axis.values || !add_axis(reader, axis))
            return false;
    }
    if (reader->experiment->sweep.count == 0)
        return report_error(reader->diagnostics, header.items[0],
                            "no column of the sweep's file has both a name and numbers");
    use_parameters(reader);
    return grow_run(reader, "sweep", setting->where, (int64_t)sheet->rows.count, &reader->experiment->copies);
}

// Whether it is a part of a name, as in { cell = { gK = [1, 2]; }; }, rather than a range.
static bool holds_axes(const Reader *reader, const Setting *group, const char *name)
{
    if (is_network(reader->experiment) && group->children.count && !setting_child(group, "from") &&
        !setting_child(group, "to"))
        return true;
    FOR_EACH(child, group->children)
        if (model_find(&reader->population->model, arena_printf(reader->arena, "%s.%s", name, (*child)->name)) ||
            (*child)->kind == SETTING_GROUP || (*child)->kind == SETTING_LIST)
            return true;
    return false;
}

static bool read_axes(Reader *reader, const Setting *group, const char *prefix)
{
    bool read = true;
    FOR_EACH(next, group->children) {
        const Setting *child = *next;
        SweepAxis axis = {.target = {arena_printf(reader->arena, "%s%s", prefix, child->name), child->name_at}};
        if (child->kind == SETTING_GROUP && holds_axes(reader, child, axis.target.name)) {
            read &= read_axes(reader, child, arena_printf(reader->arena, "%s.", axis.target.name));
        } else {
            read &= (child->kind == SETTING_GROUP ? read_range : read_list)(reader, child, &axis);
            read &= add_axis(reader, axis);
        }
    }
    return read;
}

static bool read_own_axes(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    if (is_off(setting))
        return true;
    if (setting->kind == SETTING_TEXT)
        return read_points(reader, setting);
    if (setting->kind != SETTING_GROUP)
        return report_error(reader->diagnostics, setting->where, "'sweep' takes a group, such as { I = [1, 2]; }");
    bool read = read_axes(reader, setting, "");
    int64_t repeats = 1;
    for (size_t i = experiment->sweep.count; read && i-- > 0;) {
        experiment->sweep.items[i].repeats = repeats;
        repeats *= experiment->sweep.items[i].count;
    }
    return read;
}

const SweepAxis *changing_axis(const Experiment *experiment, const char *name, Diagnostics *diagnostics)
{
    const SweepAxis *axis = axis_named(experiment, name);
    if (axis && axis->changing)
        return axis;
    report_error(diagnostics, NOWHERE, "'%s' cannot change, since it was not among the parameters of the load", name);
    return NULL;
}

bool change_values(const Experiment *experiment, const SweepAxis *axis, Change change, Diagnostics *diagnostics)
{
    bool sound = change.count == 1 || change.count == (size_t)axis->count ||
                 report_error(diagnostics, NOWHERE,
                              "'%s' is given %zu values, but takes one, or one for each of %lld sweep point%s",
                              change.name, change.count, (long long)axis->count, plural((double)axis->count));
    for (size_t i = 0; sound && i < change.count; i++)
        sound = is_finite_in(experiment->precision, change.values[i]) ||
                report_error(diagnostics, NOWHERE, "value %zu of '%s' is not finite", i, change.name);
    for (int64_t point = 0; sound && point < axis->count; point++)
        axis->changing[point] = change.values[change.count > 1 ? point : 0];
    return sound;
}

// It takes the place of the run file's axis of that name.
static bool add_changing_axis(Reader *reader, Change change)
{
    Experiment *experiment = reader->experiment;
    double *values = arena_try_alloc(reader->arena, (size_t)experiment->copies, sizeof *values);
    if (!values)
        return report_failure(reader->diagnostics, NOWHERE, "the host has no memory for the values of '%s'",
                              change.name);
    const Source *name = source_from_text(reader->arena, "parameter", change.name);
    SweepAxis axis = {{name->text, whole_source(name)}, experiment->copies, values, .repeats = 1, .changing = values};
    SweepAxis *own = axis_named(experiment, change.name);
    if (own && !own->changing)
        *own = axis;
    else if (!add_axis(reader, axis))
        return false;
    use_parameters(reader);
    return change_values(experiment, &axis, change, reader->diagnostics);
}

bool read_sweep(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    size_t points = 1;
    FOR_EACH(change, reader->changes)
        points = MAX(points, change->count);
    bool read = read_own_axes(reader, setting) &&
                (experiment->sweep.count || points == 1 ||
                 grow_run(reader, "sweep", NOWHERE, (int64_t)MIN(points, INT64_MAX), &experiment->copies));
    FOR_EACH(change, reader->changes)
        read = read && add_changing_axis(reader, *change);
    return read;
}

void write_sweep(Text *out, const Experiment *experiment)
{
    if (experiment->sweep_copy) {
        write_string(out, experiment->sweep_copy);
        return;
    }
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

const char *swept_unit(const Population *population, const SweepAxis *axis)
{
    const char *name = name_within(population, axis->target.name);
    const Declaration *swept = name ? model_find(&population->model, name) : NULL;
    return swept ? swept->unit : NULL;
}
