// The `grid` setting.
#include "config/reader.h"

#include "model/print.h"

#include <strings.h>

// Kernels number a grid's cells with signed 32-bit integers.
static const int64_t MAX_CELLS = 2000000000;

static const char *const boundaries[] = {"closed", "periodic", NULL};

// One value serves every axis. The axes that a grid lacks take its last one's.
static bool for_each_axis(Reader *reader, const Setting *setting, const Setting *values[MAX_AXES])
{
    size_t axes = reader->population->grid.axes;
    SettingList items = setting_items(reader->arena, setting);
    if (items.count != 1 && items.count != axes)
        return report_error(reader->diagnostics, setting->where,
                            "'%s' has %zu values, but the grid has %zu ax%s; give one, or one for each", setting->name,
                            items.count, axes, axes == 1 ? "is" : "es");
    for (size_t axis = 0; axis < MAX_AXES; axis++)
        values[axis] = items.items[axis < items.count ? axis : items.count - 1];
    return true;
}

static bool read_size(Reader *reader, const Setting *setting)
{
    Population *population = reader->population;
    Grid *grid = &population->grid;
    SettingList items = setting_items(reader->arena, setting);
    if (items.count < 1 || items.count > MAX_AXES)
        return report_error(reader->diagnostics, setting->where,
                            "a grid has one to three axes, as in size = [200, 70]");
    grid->axes = items.count;
    double cells = 1;
    for (size_t axis = 0; axis < MAX_AXES; axis++) {
        grid->size[axis] = 1;
        if (axis < grid->axes && !read_whole(reader, items.items[axis], 1, &grid->size[axis]))
            return false;
        cells *= (double)grid->size[axis];
    }
    if (cells > (double)MAX_CELLS)
        return report_error(reader->diagnostics, setting->where,
                            "a grid of %.3g cells is too large for any one device's memory and for the limit of %lld; "
                            "reduce 'grid.size'",
                            cells, (long long)MAX_CELLS);
    population->count_at = setting->where;
    population->is_coupled = true;
    return grow_run(reader, "grid.size", setting->where, (int64_t)cells, &population->count);
}

static bool read_spacing(Reader *reader, const Setting *setting)
{
    const Setting *values[MAX_AXES] = {0};
    bool read = for_each_axis(reader, setting, values);
    for (size_t axis = 0; read && axis < MAX_AXES; axis++)
        read = read_positive(reader, values[axis], &reader->population->grid.spacing[axis]);
    return read;
}

static bool read_boundary(Reader *reader, const Setting *setting)
{
    Grid *grid = &reader->population->grid;
    const Setting *values[MAX_AXES] = {0};
    bool read = for_each_axis(reader, setting, values);
    for (size_t axis = 0, choice = 0; read && axis < MAX_AXES; axis++) {
        read = read_choice(reader, values[axis], boundaries, &choice);
        grid->periodic[axis] = choice == 1 && grid->size[axis] > 1;
    }
    return read;
}

static bool read_expressions(Reader *reader, const Setting *setting, ExprList *values)
{
    SettingList items = setting_items(reader->arena, setting);
    FOR_EACH(item, items) {
        const Expr *value = read_expression(reader, *item);
        if (!value)
            return false;
        PUSH(reader->arena, *values, value);
    }
    return true;
}

static const char *const fibre_members[] = {"along", "across", "fibre", "fiber", NULL};

static bool read_fibres(Reader *reader, const Setting *setting, Diffusion *diffusion)
{
    enum { ALONG, ACROSS, FIBRE, FIBER, MEMBERS };
    const Setting *members[MEMBERS] = {0};
    if (!read_members(reader, setting, fibre_members, members))
        return false;
    const Setting *fibre =
        members[FIBER] && (!members[FIBRE] || members[FIBER]->overrides) ? members[FIBER] : members[FIBRE];
    if (!members[ALONG] || !members[ACROSS] || !fibre)
        return report_error(reader->diagnostics, setting->name_at,
                            "diffusion along fibres takes all of { along = 1; across = 0.2; fibre = (1, 1, 0); }");
    diffusion->along = read_expression(reader, members[ALONG]);
    diffusion->across = read_expression(reader, members[ACROSS]);
    if (!diffusion->along || !diffusion->across || !read_expressions(reader, fibre, &diffusion->fibre))
        return false;
    return (diffusion->fibre.count >= reader->population->grid.axes && diffusion->fibre.count <= MAX_AXES) ||
           report_error(reader->diagnostics, fibre->where,
                        "a fibre's direction has a value for each axis of the grid, and at most three");
}

static bool names_fibres(const Setting *group)
{
    FOR_EACH(child, group->children)
        for (const char *const *member = fibre_members; *member; member++)
            if (strcasecmp((*child)->name, *member) == 0)
                return true;
    return false;
}

// { membrane = { V = 1; }; } names membrane.V.
static bool read_diffusion(Reader *reader, const Setting *group, const char *prefix)
{
    if (group->kind != SETTING_GROUP)
        return report_error(reader->diagnostics, group->where,
                            "'diffusion' names the states that spread, as in { V = 0.1; }");
    bool read = true;
    FOR_EACH(next, group->children) {
        const Setting *child = *next;
        Diffusion diffusion = {.state = {arena_printf(reader->arena, "%s%s", prefix, child->name), child->name_at}};
        if (child->kind == SETTING_GROUP && !names_fibres(child)) {
            read &= read_diffusion(reader, child, arena_printf(reader->arena, "%s.", diffusion.state.name));
            continue;
        }
        read &= child->kind == SETTING_GROUP ? read_fibres(reader, child, &diffusion)
                                             : for_each_axis(reader, child, (const Setting *[MAX_AXES]){0}) &&
                                                   read_expressions(reader, child, &diffusion.by_axis);
        PUSH(reader->arena, reader->population->grid.diffusion, diffusion);
    }
    return read;
}

bool read_grid(Reader *reader, const Setting *setting)
{
    enum { SIZE, SPACING, DIFFUSION, BOUNDARY, INSIDE, MEMBERS };
    static const char *const names[] = {"size", "spacing", "diffusion", "boundary", "inside", NULL};
    const Setting *members[MEMBERS] = {0};
    Grid *grid = &reader->population->grid;
    if (is_off(setting))
        return true;
    grid->where = setting->name_at;
    if (!read_members(reader, setting, names, members))
        return false;
    for (int i = SIZE; i <= SPACING; i++)
        if (!members[i])
            return report_error(reader->diagnostics, grid->where, "the grid lacks '%s'; a sheet is %s", names[i],
                                "{ size = [100, 100]; spacing = 0.1; diffusion = { V = 0.1; }; }");
    if (!read_size(reader, members[SIZE]))
        return false;
    bool read = read_spacing(reader, members[SPACING]);
    read &= !members[BOUNDARY] || read_boundary(reader, members[BOUNDARY]);
    read &= !members[DIFFUSION] || read_diffusion(reader, members[DIFFUSION], "");
    grid->inside = members[INSIDE] ? read_expression(reader, members[INSIDE]) : NULL;
    return read && (grid->inside || !members[INSIDE]);
}

static void write_quoted(Text *out, const char *before, const Expr *value, const char *after)
{
    text_printf(out, "%s\"", before);
    print_expression(out, value);
    text_printf(out, "\"%s", after);
}

static void write_expressions(Text *out, ExprList values)
{
    for (size_t i = 0; i < values.count; i++)
        write_quoted(out, i ? ", " : "(", values.items[i], i + 1 < values.count ? "" : ");");
}

static void write_diffusion(Text *out, const Diffusion *diffusion)
{
    text_printf(out, "    %s = ", diffusion->state.name);
    if (diffusion->along) {
        write_quoted(out, "{ along = ", diffusion->along, "; ");
        write_quoted(out, "across = ", diffusion->across, "; fibre = ");
    }
    write_expressions(out, diffusion->along ? diffusion->fibre : diffusion->by_axis);
    text_add(out, diffusion->along ? " };\n" : "\n");
}

void write_grid(Text *out, const Experiment *experiment)
{
    const Grid *grid = &experiment->populations.items[0].grid;
    if (!grid->axes)
        return;
    for (size_t axis = 0; axis < grid->axes; axis++)
        text_printf(out, "%s%lld", axis ? ", " : "{\n  size = [", (long long)grid->size[axis]);
    for (size_t axis = 0; axis < grid->axes; axis++)
        text_printf(out, "%s%s", axis ? ", " : "];\n  spacing = [", number_text(out->arena, grid->spacing[axis]));
    for (size_t axis = 0; axis < grid->axes; axis++)
        text_printf(out, "%s\"%s\"", axis ? ", " : "];\n  boundary = [", boundaries[grid->periodic[axis]]);
    text_add(out, "];\n  diffusion = {\n");
    FOR_EACH(diffusion, grid->diffusion)
        write_diffusion(out, diffusion);
    text_add(out, "  };\n");
    if (grid->inside)
        write_quoted(out, "  inside = ", grid->inside, ";\n");
    text_add(out, "}");
}
