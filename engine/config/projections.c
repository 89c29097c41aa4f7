// The `projections` setting.
#include "config/reader.h"

#include "base/files.h"
#include "base/suggest.h"
#include "model/lexer.h"
#include "model/parser.h"

#include <string.h>

enum { MAX_PROJECTIONS = 4096 };
enum {
    NAME,
    FROM,
    TO,
    PROBABILITY,
    INDEGREE,
    TOTAL,
    EDGE_FILE,
    MATRIX,
    MATRICES,
    WHERE,
    WEIGHT,
    DELAY,
    ON_SPIKE,
    SUM,
    SYNAPSE,
    EQUATIONS,
    SET,
    RECORD,
    MEMBERS
};
static const char *const names[] = {"name",    "from",      "to",    "probability", "indegree", "total",    "file",
                                    "matrix",  "matrices",  "where", "weight",      "delay",    "on_spike", "sum",
                                    "synapse", "equations", "set",   "record",      NULL};

static bool add_population(Reader *reader, const Setting *item, CellSet *set)
{
    const Experiment *experiment = reader->experiment;
    Suggestion suggestion = {.typed = read_text(reader, item)};
    if (!suggestion.typed)
        return false;
    EACH_MEMBER(member, experiment) {
        suggestion_offer(&suggestion, member->name);
        if (!same_text(member->name, suggestion.typed))
            continue;
        FOR_EACH(earlier, set->populations)
            if (experiment->populations.items + *earlier == member)
                return report_error(reader->diagnostics, item->where, "'%s' is named twice", member->name);
        PUSH(reader->arena, set->populations, (size_t)(member - experiment->populations.items));
        set->count += member->count;
        return true;
    }
    return report_error(reader->diagnostics, item->where, "unknown population '%s'%s", suggestion.typed,
                        suggestion_text(reader->arena, &suggestion));
}

static bool read_ends(Reader *reader, const Setting *group, const Setting *const *members, Projection *projection,
                      Text *written)
{
    for (End end = PRE; end < ENDS; end++) {
        SettingList items = members[FROM + end] ? setting_items(reader->arena, members[FROM + end]) : (SettingList){0};
        if (!items.count)
            return report_error(reader->diagnostics, group->where, "a projection needs '%s', with a population's name",
                                names[FROM + end]);
        NameList chosen = {0};
        FOR_EACH(item, items) {
            if (!add_population(reader, *item, &projection->ends[end]))
                return false;
            PUSH(reader->arena, chosen, (Name){read_text(reader, *item)});
        }
        text_printf(written, "    %s = ", names[FROM + end]);
        write_names(written, chosen);
        text_add(written, ";\n");
    }
    return true;
}

static const char *first_name(const Experiment *experiment, const CellSet *cells)
{
    return cells->populations.items ? experiment->populations.items[cells->populations.items[0]].name : "";
}

static void take_name(Reader *reader, const char *name)
{
    int *next = NEW(reader->arena, int);
    *next = 2;
    map_put_name(reader->arena, &reader->taken_names, name, next);
}

static bool read_name(Reader *reader, const Setting *setting, Projection *projection)
{
    const Experiment *experiment = reader->experiment;
    const char *wanted = setting ? read_text(reader, setting)
                                 : arena_printf(reader->arena, "%s_%s", first_name(experiment, &projection->ends[PRE]),
                                                first_name(experiment, &projection->ends[POST]));
    if (!wanted || (setting && (!is_free_name(wanted) || strchr(wanted, '.') || strlen(wanted) > 220)))
        return wanted && report_error(reader->diagnostics, setting->where,
                                      "a projection's name is of letters, digits and '_', and not a keyword");
    const char *name = wanted;
    int *next = map_get_name(&reader->taken_names, wanted);
    if (next && setting)
        return report_error(reader->diagnostics, setting->where, "'%s' already names a population or a projection",
                            name);
    while (next && map_get_name(&reader->taken_names, name))
        name = arena_printf(reader->arena, "%s_%d", wanted, (*next)++);
    projection->synapse.name = name;
    take_name(reader, name);
    return true;
}

static bool read_rule(Reader *reader, const Setting *group, const Setting *const *members, Projection *projection,
                      Text *written)
{
    const Setting *rule = NULL;
    for (int i = PROBABILITY; i <= MATRIX; i++) {
        if (members[i] && rule)
            return report_error(reader->diagnostics, members[i]->name_at,
                                "a projection has one rule of wiring, and this has '%s' too", rule->name);
        rule = members[i] ? members[i] : rule;
    }
    if (!rule && !members[WHERE])
        return report_error(reader->diagnostics, group->where,
                            "a projection needs a rule of wiring: probability, indegree, total, file, matrix, or where "
                            "(\"1\" is all to all)");
    projection->rule_at = (rule ? rule : members[WHERE])->where;
    if (members[MATRICES] && !members[MATRIX])
        return report_error(reader->diagnostics, members[MATRICES]->name_at,
                            "'matrices' goes with 'matrix', which says what is connected");
    projection->rule = members[INDEGREE]                       ? WIRE_INDEGREE
                       : members[TOTAL]                        ? WIRE_TOTAL
                       : members[EDGE_FILE] || members[MATRIX] ? WIRE_LISTED
                                                               : WIRE_BY_CHANCE;
    projection->is_by_target = projection->rule == WIRE_INDEGREE;
    if (members[EDGE_FILE])
        return read_edge_file(reader, rule, projection, written);
    if (members[MATRIX])
        return read_matrices(reader, rule, members[MATRICES], projection, written);
    if (projection->rule == WIRE_BY_CHANCE)
        return true;
    if (!read_whole(reader, rule, 0, &projection->amount))
        return false;
    text_printf(written, "    %s = %lld;\n", names[members[TOTAL] ? TOTAL : INDEGREE], (long long)projection->amount);
    return members[TOTAL] || projection->amount <= projection->ends[PRE].count ||
           report_error(reader->diagnostics, rule->where,
                        "an indegree of %lld needs as many different sources, but there are %lld",
                        (long long)projection->amount, (long long)projection->ends[PRE].count);
}

static bool read_expressions(Reader *reader, const Setting *const *members, Projection *projection, Text *written)
{
    const Expr **const expressions[MEMBERS] = {[PROBABILITY] = &projection->probability,
                                               [WHERE] = &projection->condition,
                                               [WEIGHT] = &projection->weight,
                                               [DELAY] = &projection->delay};
    Declaration *const actions[MEMBERS] = {[ON_SPIKE] = &projection->on_spike, [SUM] = &projection->sum};
    bool read = true;
    for (int i = 0; i < MEMBERS; i++) {
        if (!members[i] || (!expressions[i] && !actions[i]))
            continue;
        if (expressions[i]) {
            *expressions[i] = read_expression(reader, members[i]);
            read &= *expressions[i] != NULL;
        } else {
            *actions[i] = (Declaration){.kind = DECLARE_EVENT, .name = names[i], .where = members[i]->where};
            read &= read_text(reader, members[i]) &&
                    parse_actions(reader->arena, members[i]->text, actions[i], reader->diagnostics);
        }
        text_printf(written, "    %s = ", names[i]);
        write_string(written, span_copy(reader->arena, members[i]->text));
        text_add(written, ";\n");
    }
    return read;
}

// Synapses are counted only once they are wired, which is when their choice of elements is checked.
static bool read_synapse_record(Reader *reader, const Setting *setting, Projection *projection)
{
    enum { WEIGHTS, VARIABLES, ELEMENTS, ACROSS, PARTS };
    static const char *const parts[] = {"weights", "variables", "elements", "across", NULL};
    const Setting *members[PARTS] = {0};
    Recording *recording = &projection->synapse.recording;
    if (is_off(setting))
        return true;
    if (!read_members(reader, setting, parts, members) ||
        (members[WEIGHTS] && !read_switch(reader, members[WEIGHTS], &projection->records_weights)) ||
        (members[VARIABLES] && !read_names(reader, members[VARIABLES], &recording->variables)) ||
        !read_elements(reader, members[ELEMENTS], MAX_EXACT_WHOLE - 1, &recording->elements) ||
        (members[ACROSS] && !(read_new_values(reader, members[ACROSS], "", &recording->across) &&
                              check_free_names(reader, recording->across))))
        return false;
    if (members[ELEMENTS] && !members[VARIABLES])
        PUSH(reader->arena, recording->variables, (Name){"weight", members[ELEMENTS]->where});
    recording->where = members[ELEMENTS] ? members[ELEMENTS]->where : setting->name_at;
    recording->enabled = recording->variables.count || recording->across.count;
    return true;
}

// Every synapse has a weight, which its model may give an equation.
static bool read_synapse(Reader *reader, const Setting *const *members, Projection *projection)
{
    Population *all = reader->population;
    Population *synapse = reader->population = &projection->synapse;
    synapse->tables = all->tables;
    synapse->count = 1;
    reader->import = (Import){0};
    bool read =
        parse_model(reader->arena,
                    whole_source(source_from_text(reader->arena, "synapse", "state weight = 1; param delay = 0")),
                    &synapse->model, reader->diagnostics) &&
        (!members[SYNAPSE] || read_model(reader, members[SYNAPSE])) && read_equations(reader, members[EQUATIONS]) &&
        read_set(reader, members[SET]);
    all->tables = synapse->tables;
    reader->population = all;
    if (read && synapse->listed.count)
        return report_error(reader->diagnostics, members[SET]->where,
                            "values for each synapse are columns of the projection's 'file'");
    const Model *model = &synapse->model;
    FOR_EACH(next, model->declarations)
        if (read && ((*next)->kind == DECLARE_EVENT || (*next)->kind == DECLARE_NOISE))
            return report_error(reader->diagnostics, (*next)->where,
                                "a synapse has no %s; it acts by 'on pre do ...' and 'on post do ...'",
                                (*next)->kind == DECLARE_EVENT ? "events of its own" : "white noise");
    FOR_EACH(value, synapse->set)
        if (read && ((members[WEIGHT] && same_text(value->target.name, "weight")) ||
                     (members[DELAY] && same_text(value->target.name, "delay"))))
            return report_error(reader->diagnostics, value->target.where,
                                "the projection gives '%s' too; leave out one", value->target.name);
    return read &&
           (members[ON_SPIKE] || members[SUM] || model->handlers[PRE] || model->handlers[POST] ||
            projection->records_weights ||
            report_error(reader->diagnostics, synapse->where,
                         "this projection does nothing; give it 'on_spike', 'sum', or a 'synapse' with 'on pre'"));
}

static bool read_projection(Reader *reader, const Setting *group)
{
    const Setting *members[MEMBERS] = {0};
    Projection projection = {.synapse.where = group->where};
    Text written = text_new(reader->arena);
    if (!read_members(reader, group, names, members) || !read_ends(reader, group, members, &projection, &written) ||
        !read_name(reader, members[NAME], &projection) || !read_rule(reader, group, members, &projection, &written) ||
        !read_expressions(reader, members, &projection, &written) ||
        !read_synapse_record(reader, members[RECORD], &projection) || !read_synapse(reader, members, &projection))
        return false;
    projection.as_written = written.chars;
    PUSH(reader->arena, reader->experiment->projections, projection);
    return true;
}

bool read_projections(Reader *reader, const Setting *setting)
{
    if (is_off(setting))
        return true;
    if (!is_network(reader->experiment))
        return report_error(reader->diagnostics, setting->name_at, "projections need 'populations' to join");
    SettingList items = setting_items(reader->arena, setting);
    if (items.count > MAX_PROJECTIONS)
        return report_error(reader->diagnostics, setting->where, "a network may have at most %d projections",
                            MAX_PROJECTIONS);
    EACH_MEMBER(member, reader->experiment)
        take_name(reader, member->name);
    bool read = true;
    FOR_EACH(item, items)
        read &= !enough_mistakes(reader->diagnostics) && read_projection(reader, *item);
    join_populations(reader->arena, reader->experiment);
    return read;
}

static void write_synapse_record(Text *out, const Projection *projection)
{
    const Recording *recording = &projection->synapse.recording;
    if (!recording->enabled && !projection->records_weights)
        return;
    text_printf(
        out, "    record = {\n      weights = %s;\n      variables = ", projection->records_weights ? "true" : "false");
    write_names(out, recording->variables);
    text_add(out, ";\n");
    if (!recording->elements.by_default) {
        text_add(out, "    ");
        write_elements(out, &recording->elements);
    }
    if (recording->across.count) {
        text_add(out, "      across = ");
        write_new_values(out, recording->across);
        text_add(out, ";\n");
    }
    text_add(out, "    };\n");
}

void write_projections(Text *out, const Experiment *experiment)
{
    FOR_EACH(projection, experiment->projections) {
        text_printf(out, "%s  {\n    name = \"%s\";\n%s", out->length ? ",\n" : "(\n", projection->synapse.name,
                    projection->as_written);
        write_own(out, experiment, &projection->synapse, "synapse", write_model);
        write_own(out, experiment, &projection->synapse, "equations", write_equations);
        write_own(out, experiment, &projection->synapse, "set", write_set);
        write_synapse_record(out, projection);
        text_add(out, "  }");
    }
    text_add(out, out->length ? "\n)" : "");
}
