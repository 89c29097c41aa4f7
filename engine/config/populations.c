// A network's populations. Each reads the settings that a run of one has, with the top level's as its defaults.
#include "config/reader.h"

#include "model/lexer.h"

#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum { MAX_POPULATIONS = 256 };
// A synapse names its cell in 32 bits, beside its delay.
static const int64_t MAX_PLACES = 1 << 28;

static const char *const own_settings[] = {"model",   "equations", "grid",   "count", "set",
                                           "measure", "record",    "spikes", NULL};

bool begin_populations(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    if (!setting)
        return true;
    if (setting->kind != SETTING_GROUP || setting->children.count < 1 || setting->children.count > MAX_POPULATIONS)
        return report_error(reader->diagnostics, setting->where,
                            "'populations' names from 1 to %d, as in { exc = { model = \"lif\"; count = 100; }; }",
                            MAX_POPULATIONS);
    experiment->populations.items[0] = (Population){.where = setting->name_at, .is_coupled = true, .count = 1};
    bool read = true;
    FOR_EACH(next, setting->children) {
        const Setting *members[COUNT_OF(own_settings)] = {0};
        const Setting *given = *next;
        read &= read_members(reader, given, own_settings, members);
        if (!is_free_name(given->name) || strlen(given->name) > 100)
            read = report_error(reader->diagnostics, given->name_at,
                                "a population's name is up to 100 letters, digits and '_', and not a keyword");
        Setting *group = setting_new(reader->arena, SETTING_GROUP, given->name_at);
        for (size_t i = 0; own_settings[i]; i++)
            if (members[i])
                map_put_name(reader->arena, &group->by_name, own_settings[i], members[i]);
        PUSH(reader->arena, reader->groups, group);
        PUSH(reader->arena, experiment->populations,
             (Population){.name = given->name, .where = given->name_at, .is_coupled = true, .count = 1});
    }
    reader->population = experiment->populations.items;
    return read;
}

static const Setting *group_of(const Reader *reader, const Population *member)
{
    return reader->groups.items[member - reader->experiment->populations.items - 1];
}

static const Setting *member_of(const Setting *group, const char *name)
{
    const Setting *found = NULL;
    for (size_t i = 0; group && group->kind == SETTING_GROUP && i < group->children.count; i++)
        found = strcasecmp(group->children.items[i]->name, name) ? found : group->children.items[i];
    return found;
}

// A name that the population lacks and another has.
static bool is_foreign(const Reader *reader, const Population *member, const char *name)
{
    if (name_within(member, name) || model_find(&reader->experiment->parameters, name))
        return false;
    EACH_MEMBER(other, reader->experiment)
        if (name_within(other, name))
            return true;
    return false;
}

static bool mentions_foreign(const Reader *reader, const Population *member, const Expr *expr)
{
    FOR_EACH(argument, expr->args)
        if (mentions_foreign(reader, member, *argument))
            return true;
    return (expr->window && mentions_foreign(reader, member, expr->window)) ||
           ((expr->kind == EXPR_NAME || expr->kind == EXPR_DERIVATIVE) && is_foreign(reader, member, expr->name));
}

static void keep_own_names(const Reader *reader, const Population *member, NameList *names)
{
    NameList all = *names;
    *names = (NameList){0};
    FOR_EACH(name, all)
        if (!is_foreign(reader, member, name->name))
            PUSH(reader->arena, *names,
                 (Name){name_within(member, name->name) ? name_within(member, name->name) : name->name, name->where});
}

// Of the first `shared` values, drops those that are for other populations or that a later one replaces.
static void keep_own_values(const Reader *reader, const Population *member, NewValues *values, size_t shared,
                            bool of_model)
{
    NewValues all = *values;
    *values = (NewValues){0};
    for (size_t i = 0; i < all.count; i++) {
        NewValue value = all.items[i];
        bool foreign = i < shared && (of_model ? is_foreign(reader, member, value.target.name)
                                               : mentions_foreign(reader, member, value.value));
        // exc.I comes before I.
        const char *in_full = arena_printf(reader->arena, "%s.%s", member->name, value.target.name);
        for (size_t other = 0; of_model && i < shared && other < shared; other++)
            foreign |= same_text(all.items[other].target.name, in_full);
        if (of_model && i < shared && name_within(member, value.target.name))
            value.target.name = name_within(member, value.target.name);
        for (size_t later = shared; i < shared && later < all.count; later++)
            foreign |= same_text(all.items[later].target.name, value.target.name);
        if (!foreign)
            PUSH(reader->arena, *values, value);
    }
}

static bool read_merged_values(Reader *reader, SettingReader *read, const Setting *shared, const Setting *own)
{
    Population *member = reader->population;
    NewValues *values = read == read_set ? &member->set : &member->measures;
    if (!(own && is_off(own)) && !read(reader, shared))
        return false;
    size_t count = values->count;
    bool done = read(reader, own);
    keep_own_values(reader, member, values, count, read == read_set);
    return done;
}

// All traces share their times, so one population's `every` or `from` serves the others.
static const Setting *shared_time(const Reader *reader, const Setting *shared, const char *name)
{
    const Setting *found = member_of(shared, name);
    FOR_EACH(group, reader->groups)
        found = found ? found : member_of(setting_child(*group, "record"), name);
    return found;
}

static bool read_merged_record(Reader *reader, const Setting *shared, const Setting *own)
{
    Population *member = reader->population;
    Recording *recording = &member->recording;
    const Setting *chosen = own ? own : shared;
    Setting *merged = setting_new(reader->arena, SETTING_GROUP, chosen ? chosen->name_at : member->where);
    merged->name = "record";
    for (const Setting *group = own ? own : shared; group; group = group == own ? shared : NULL)
        FOR_EACH(child, group->children)
            if (group == own || !member_of(own, (*child)->name))
                PUSH(reader->arena, merged->children, *child);
    for (int i = 0; i < 2; i++) {
        const Setting *time = shared_time(reader, shared, i ? "from" : "every");
        if (time && !member_of(merged, i ? "from" : "every"))
            PUSH(reader->arena, merged->children, (Setting *)time);
    }
    bool is_plain = chosen && chosen->kind != SETTING_GROUP && !(chosen->kind == SETTING_SWITCH && chosen->on);
    // Shared elements need to exist only in the largest population.
    EACH_MEMBER(other, reader->experiment)
        reader->inherits |= !member_of(own, "elements") && other->count > member->count;
    bool read = read_record(reader, is_plain ? chosen : merged);
    reader->inherits = false;
    // Synapses, spectra and plots need the times even where a population records nothing.
    if (read && is_plain)
        read = read_times(reader, member_of(merged, "from"), member_of(merged, "every"), recording);
    if (!member_of(own, "variables"))
        keep_own_names(reader, member, &recording->variables);
    if (!member_of(own, "events"))
        keep_own_names(reader, member, &recording->events);
    if (!member_of(own, "at_events"))
        keep_own_names(reader, member, &recording->at_events);
    keep_own_values(reader, member, &recording->across, member_of(own, "across") ? 0 : recording->across.count, false);
    if (member->spikes_copy && !member_of(own, "variables"))
        recording->variables.count = 0;
    recording->enabled = recording->variables.count > 0 || recording->across.count > 0;
    return read;
}

// The top level's equations go with its model. They add to a population's own only if no other would use them.
static bool takes_shared_equations(const Reader *reader, const Setting *group)
{
    bool are_used = false;
    FOR_EACH(other, reader->groups)
        are_used |=
            !setting_child(*other, "model") && !setting_child(*other, "equations") && !setting_child(*other, "spikes");
    return !setting_child(group, "model") || !are_used;
}

// A default from the command line comes before a population's own value, or it would change nothing.
static const Setting *less_overridden(const Reader *reader, const Setting *own, const Setting *shared)
{
    if (!own || !shared || own->overrides)
        return own;
    if (shared->kind != SETTING_GROUP || own->kind != SETTING_GROUP)
        return shared->overrides && shared->kind != SETTING_GROUP ? NULL : own;
    const Setting *by_name = setting_child(shared, reader->population->name);
    Setting *rest = NEW(reader->arena, Setting);
    *rest = *own;
    rest->children = (SettingList){0};
    rest->by_name = (Map){0};
    FOR_EACH(child, own->children) {
        const Setting *other = by_name ? setting_child(by_name, (*child)->name) : NULL;
        other = other ? other : setting_child(shared, (*child)->name);
        if (other && other->overrides && other->kind != SETTING_GROUP && !(*child)->overrides)
            continue;
        PUSH(reader->arena, rest->children, *child);
        map_put_name(reader->arena, &rest->by_name, (*child)->name, *child);
    }
    return rest;
}

static bool read_for_member(Reader *reader, const char *name, SettingReader *read, const Setting *shared,
                            const Setting *root)
{
    const Setting *group = reader->root;
    const Setting *own = setting_child(group, name);
    const Setting *spikes = setting_child(group, "spikes");
    bool is_model = read == read_model || read == read_equations;
    if (spikes && (is_model || read == read_set))
        return own ? report_error(reader->diagnostics, own->name_at, "a population with 'spikes' has no '%s'", name)
                   : read != read_set || read_spikes(reader, spikes);
    if (read == read_set || read == read_measure)
        return read_merged_values(reader, read, shared, less_overridden(reader, own, shared));
    if (read == read_record)
        return read_merged_record(reader, shared, less_overridden(reader, own, shared));
    if (read == read_model && !own && !shared && setting_child(root, "equations"))
        return true;
    bool is_size = !is_model && (setting_child(group, "grid") || setting_child(group, "count"));
    if (is_size || (read == read_equations && !takes_shared_equations(reader, group)))
        shared = NULL;
    return read(reader, own ? own : shared);
}

bool read_for_populations(Reader *reader, const char *name, SettingReader *read, const Setting *shared)
{
    const Setting *root = reader->root;
    Population *all = reader->population;
    bool is_taken = read == read_set || read == read_measure || read == read_record;
    FOR_EACH(group, reader->groups)
        is_taken |= !setting_child(*group, name);
    if (shared && shared->overrides && !is_taken)
        return report_error(reader->diagnostics, shared->name_at,
                            "every population has its own '%s'; change one, as in populations.%s.%s", name, all[1].name,
                            name);
    bool done = true;
    EACH_MEMBER(member, reader->experiment) {
        reader->population = member;
        reader->root = group_of(reader, member);
        // One list holds every population's tables.
        member->tables = all->tables;
        if (read == read_model)
            reader->import = (Import){0};
        if (read == read_equations)
            reader->import = reader->imports.items[member - all - 1];
        done = read_for_member(reader, name, read, shared, root) && done;
        if (read == read_model)
            PUSH(reader->arena, reader->imports, reader->import);
        all->tables = member->tables;
        if (!done && shared)
            break;
    }
    reader->population = all;
    reader->root = root;
    return done;
}

void add_new_names(Arena *arena, NameList *all, NameList names)
{
    FOR_EACH(name, names) {
        bool known = false;
        FOR_EACH(other, *all)
            known |= same_text(other->name, name->name);
        if (!known)
            PUSH(arena, *all, *name);
    }
}

void join_populations(Arena *arena, Experiment *experiment)
{
    Population *all = experiment->populations.items;
    Recording *joined = &all->recording;
    LIST(int64_t) recorded = {0};
    *joined = (Recording){.where = joined->where,
                          .from = joined->from,
                          .interval = joined->interval,
                          .first_step = joined->first_step,
                          .every = joined->every};
    all->count = 0;
    EACH_MEMBER(member, experiment) {
        member->first_place = all->count;
        all->count += divide_rounding_up(member->count, PLACE_BLOCK) * PLACE_BLOCK;
    }
    EACH_MEMBER(member, experiment) {
        const Recording *own = &member->recording;
        for (int64_t i = 0; (own->variables.count || own->signals.count) && i < own->elements.count; i++) {
            int64_t element = chosen_element(&own->elements, i);
            PUSH(arena, recorded, element / member->count * all->count + member->first_place + element % member->count);
        }
        add_new_names(arena, &joined->events, own->events);
        add_new_names(arena, &joined->at_events, own->at_events);
        joined->enabled |= own->enabled;
        member->tables = all->tables;
        all->model.time_unit = all->model.time_unit ? all->model.time_unit : member->model.time_unit;
    }
    FOR_EACH(projection, experiment->projections) {
        joined->enabled |= projection->synapse.recording.enabled;
        projection->synapse.tables = all->tables;
    }
    joined->elements = (ElementChoice){(int64_t)recorded.count, recorded.items, .step = 1};
    joined->rows = joined->enabled ? divide_rounding_up(experiment->steps - joined->first_step, joined->every) + 1 : 0;
}

static bool check_member(Reader *reader, const Population *member)
{
    const Population *all = reader->population;
    const Recording *own = &member->recording;
    const Grid *grid = &member->grid;
    if ((own->enabled || member->spectrum.count) &&
        (own->every != all->recording.every || own->first_step != all->recording.first_step))
        return report_error(reader->diagnostics, own->where,
                            "all populations' traces share their times; give one 'every' and 'from'");
    if (member->model.time_unit && !same_text(member->model.time_unit, all->model.time_unit))
        return report_error(reader->diagnostics, member->where, "time is in %s here, but in %s in another population",
                            member->model.time_unit, all->model.time_unit);
    if (grid->diffusion.count || grid->inside)
        return report_error(reader->diagnostics, grid->where,
                            "in a network a grid only gives cells their places; couple neighbours by a projection with "
                            "'where' and 'sum'");
    return true;
}

bool end_populations(Reader *reader, const Setting *setting)
{
    Experiment *experiment = reader->experiment;
    Population *all = reader->population;
    if (!setting)
        return true;
    if (!share_analyses(reader))
        return false;
    all->recording = all[1].recording;
    double places = 0;
    EACH_MEMBER(member, experiment) {
        if (member->recording.enabled && !all->recording.enabled)
            all->recording = member->recording;
        places += (double)member->count + PLACE_BLOCK;
        all->count_at = member->count > all->count ? member->count_at : all->count_at;
        all->count = MAX(all->count, member->count);
    }
    if (places > (double)MAX_PLACES || places * (double)experiment->copies > 2e9)
        return report_error(reader->diagnostics, experiment->size.where,
                            "a network may have %lld cells, and all its copies 2 billion; reduce '%s'",
                            (long long)MAX_PLACES, experiment->size.name);
    join_populations(reader->arena, experiment);
    bool sound = true;
    EACH_MEMBER(member, experiment)
        sound &= check_member(reader, member);
    return sound;
}

void write_own(Text *out, const Experiment *experiment, const Population *population, const char *name,
               SettingWriter *write)
{
    Experiment alone = *experiment;
    alone.populations.items = (Population *)population;
    alone.populations.count = 1;
    Text value = text_new(out->arena);
    write(&value, &alone);
    if (!value.length)
        return;
    text_printf(out, "    %s = ", name);
    // A line end inside the equations' text must stay as it is.
    for (const char *letter = value.chars; *letter; letter++)
        text_printf(out, "%c%s", *letter, *letter == '\n' && write != write_equations ? "    " : "");
    text_add(out, ";\n");
}

void write_populations(Text *out, const Experiment *experiment)
{
    static SettingWriter *const writers[] = {write_model, write_equations, write_grid,  write_count,
                                             write_set,   write_measure,   write_record};
    EACH_MEMBER(member, experiment) {
        text_printf(out, "%s  %s = {\n", out->length ? "" : "{\n", member->name);
        if (member->spikes_copy)
            text_printf(out, "    spikes = \"%s\";\n", member->spikes_copy);
        for (size_t i = 0; i < COUNT_OF(writers); i++)
            if (!member->spikes_copy || (writers[i] != write_equations && writers[i] != write_set))
                write_own(out, experiment, member, own_settings[i], writers[i]);
        text_add(out, "  };\n");
    }
    text_add(out, out->length ? "}" : "");
}

int64_t run_elements(const Experiment *experiment)
{
    int64_t elements = is_network(experiment) ? 0 : element_count(experiment, experiment->populations.items);
    EACH_MEMBER(member, experiment)
        elements += element_count(experiment, member);
    return elements;
}
