// The settings that ask questions of a run: measure, spectrum and plots.
#include "config/reader.h"

enum { MAX_PLOTS = 50 };

bool read_measure(Reader *reader, const Setting *setting)
{
    NewValues *measures = &reader->population->measures;
    return is_off(setting) || (read_new_values(reader, setting, "", measures) && check_free_names(reader, *measures));
}

bool read_spectrum(Reader *reader, const Setting *setting)
{
    return is_off(setting) || read_names(reader, setting, &reader->population->spectrum);
}

static bool read_plot(Reader *reader, const Setting *setting)
{
    enum { X, Y, MEMBERS };
    static const char *const names[] = {"x", "y", NULL};
    const Setting *members[MEMBERS] = {0};
    if (!read_members(reader, setting, names, members))
        return false;
    if (!members[Y])
        return report_error(reader->diagnostics, setting->where, "a plot needs a 'y', as in { x = \"V\"; y = \"w\"; }");
    PlotRequest plot = {{"t", setting->where}, {read_text(reader, members[Y]), members[Y]->where}};
    if (members[X])
        plot.x = (Name){read_text(reader, members[X]), members[X]->where};
    PUSH(reader->arena, reader->population->plots, plot);
    return plot.x.name && plot.y.name;
}

bool read_plots(Reader *reader, const Setting *setting)
{
    if (is_off(setting))
        return true;
    SettingList items = setting_items(reader->arena, setting);
    if (items.count > MAX_PLOTS)
        return report_error(reader->diagnostics, setting->where, "a run may ask for at most %d plots", MAX_PLOTS);
    bool read = true;
    FOR_EACH(item, items)
        read &= read_plot(reader, *item);
    return read;
}

static bool is_among(NewValues values, const char *name)
{
    FOR_EACH(value, values)
        if (same_text(value->target.name, name))
            return true;
    return false;
}

// V for exc.V, in exc. Any other name stays as it is.
static const char *own_part(const Population *population, const char *name)
{
    const char *within = name_within(population, name);
    return within ? within : name;
}

// The heading that a name stands for in the population's measures, or NULL.
static const char *column_of_measures(const Reader *reader, const Population *population, const char *name)
{
    FOR_EACH(axis, reader->experiment->sweep)
        if (same_text(axis->target.name, name))
            return name;
    name = own_part(population, name);
    return is_among(population->measures, name) || same_text(name, "element") ? name : NULL;
}

static void record_name(Arena *arena, Recording *recording, Name name)
{
    if (!same_text(name.name, "t") && !is_among(recording->across, name.name))
        add_new_names(arena, &recording->variables, (NameList){.items = &name, .count = 1});
}

// A plot is of the measures if both its names are columns of theirs. What any other plot names is recorded.
void record_what_is_plotted(Reader *reader)
{
    Population *population = reader->population;
    FOR_EACH(plot, population->plots) {
        plot->of_measures = column_of_measures(reader, population, plot->x.name) &&
                            column_of_measures(reader, population, plot->y.name);
        for (int i = 0; i < 2 && !plot->of_measures; i++)
            record_name(reader->arena, &population->recording, i ? plot->y : plot->x);
    }
}

static bool can_trace(const Population *member, const char *name)
{
    name = own_part(member, name);
    return is_among(member->recording.across, name) ||
           (model_find(&member->model, name) && member->recording.elements.count && !member->spikes_copy);
}

static bool refuse_untraced(Reader *reader, Name name)
{
    return report_error(reader->diagnostics, name.where,
                        "no population has '%s' to trace; name a variable or one of 'record.across', as in V or %s.V",
                        name.name, reader->experiment->populations.items[1].name);
}

static bool share_spectrum(Reader *reader, Name name)
{
    bool taken = false;
    EACH_MEMBER(member, reader->experiment) {
        if (!can_trace(member, name.name))
            continue;
        Name own = {own_part(member, name.name), name.where};
        add_new_names(reader->arena, &member->spectrum, (NameList){.items = &own, .count = 1});
        taken = true;
    }
    return taken || refuse_untraced(reader, name);
}

// The population that a name such as exc.V begins with, or else `otherwise`.
static Population *owner_of(const Reader *reader, const char *name, Population *otherwise)
{
    EACH_MEMBER(member, reader->experiment)
        if (own_part(member, name) != name)
            return member;
    return otherwise;
}

// Each axis is time, or a trace of its owner.
static bool add_trace_plot(Reader *reader, PlotRequest plot, Population *const owners[2])
{
    Name *const axes[] = {&plot.x, &plot.y};
    int timed = 0;
    int reduced = 0;
    for (int i = 0; i < 2; i++) {
        Recording *recording = &owners[i]->recording;
        if (same_text(axes[i]->name, "t")) {
            timed++;
            continue;
        }
        Name own = {own_part(owners[i], axes[i]->name), axes[i]->where};
        reduced += is_among(recording->across, own.name);
        record_name(reader->arena, recording, own);
        recording->enabled = true;
        axes[i]->name = full_name(reader->arena, owners[i], own.name);
    }
    PUSH(reader->arena, owners[1]->plots, plot);
    return timed || reduced == 2 || (!reduced && owners[0] == owners[1]) ||
           report_error(reader->diagnostics, plot.y.where,
                        "these axes do not pair up; plot two variables of one population, or two of 'record.across'");
}

static bool share_plot(Reader *reader, PlotRequest plot)
{
    bool taken = false;
    EACH_MEMBER(member, reader->experiment) {
        PlotRequest own = {{column_of_measures(reader, member, plot.x.name), plot.x.where},
                           {column_of_measures(reader, member, plot.y.name), plot.y.where},
                           .of_measures = true};
        if (own.x.name && own.y.name) {
            PUSH(reader->arena, member->plots, own);
            taken = true;
        }
    }
    if (taken)
        return true;
    Name lacking = plot.y;
    EACH_MEMBER(member, reader->experiment) {
        // A bare name goes with the other axis's population, if that names one.
        Population *y = owner_of(reader, plot.y.name, owner_of(reader, plot.x.name, member));
        Population *x = owner_of(reader, plot.x.name, y);
        if (y != member || !(same_text(plot.y.name, "t") || can_trace(y, plot.y.name)))
            continue;
        lacking = plot.x;
        if (!same_text(plot.x.name, "t") && !can_trace(x, plot.x.name))
            continue;
        if (!add_trace_plot(reader, plot, (Population *[]){x, y}))
            return false;
        taken = true;
    }
    return taken || refuse_untraced(reader, lacking);
}

bool share_analyses(Reader *reader)
{
    bool shared = true;
    FOR_EACH(name, reader->population->spectrum)
        shared &= share_spectrum(reader, *name);
    FOR_EACH(plot, reader->population->plots)
        shared &= share_plot(reader, *plot);
    return shared;
}

void write_measure(Text *out, const Experiment *experiment)
{
    write_new_values(out, experiment->populations.items[0].measures);
}

void write_spectrum(Text *out, const Experiment *experiment)
{
    if (experiment->populations.items[0].spectrum.count)
        write_names(out, experiment->populations.items[0].spectrum);
}

void write_plots(Text *out, const Experiment *experiment)
{
    FOR_EACH(plot, experiment->populations.items[0].plots)
        text_printf(out, "%s{ x = \"%s\"; y = \"%s\"; }", out->length ? ", " : "( ", plot->x.name, plot->y.name);
    text_add(out, out->length ? " )" : "");
}
