#include "config/reader.h"

#include "base/suggest.h"
#include "model/parser.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

static const double MAX_STEPS = 1e13;

static bool wrong_kind(Reader *reader, const Setting *setting, const char *wanted)
{
    static const char *const kinds[] = {[SETTING_TEXT] = "a single value",
                                        [SETTING_SWITCH] = "true or false",
                                        [SETTING_LIST] = "a list",
                                        [SETTING_GROUP] = "a group"};
    return report_error(reader->diagnostics, setting->where, "'%s' takes %s, not %s", setting->name, wanted,
                        kinds[setting->kind]);
}

bool is_off(const Setting *setting)
{
    return !setting || (setting->kind == SETTING_SWITCH && !setting->on);
}

const char *read_text(Reader *reader, const Setting *setting)
{
    return setting->kind == SETTING_TEXT || wrong_kind(reader, setting, "text")
               ? span_copy(reader->arena, setting->text)
               : NULL;
}

const Expr *read_expression(Reader *reader, const Setting *setting)
{
    if (setting->kind == SETTING_TEXT)
        return parse_expression(reader->arena, setting->text, reader->diagnostics);
    wrong_kind(reader, setting, "a number or an expression");
    return NULL;
}

bool read_number(Reader *reader, const Setting *setting, double *value)
{
    const Expr *expr = read_expression(reader, setting);
    if (expr && expr->kind == EXPR_NUMBER) {
        *value = expr->number;
        return true;
    }
    const Node *node = expr ? resolve_expression(reader->numbers, expr) : NULL;
    if (!node)
        return false;
    *value = node->value;
    if (node->varies)
        return report_error(reader->diagnostics, setting->where,
                            "'%s' is the same for every copy, so it cannot use a swept name", setting->name);
    return isfinite(*value) || report_error(reader->diagnostics, setting->where, "'%s' is not finite", setting->name);
}

bool read_positive(Reader *reader, const Setting *setting, double *value)
{
    return read_number(reader, setting, value) &&
           (*value > 0 || report_error(reader->diagnostics, setting->where, "'%s' must be above 0", setting->name));
}

bool read_whole(Reader *reader, const Setting *setting, int64_t least, int64_t *value)
{
    double number = 0;
    if (!read_number(reader, setting, &number))
        return false;
    if (!nearly_equal(number, round(number)) || round(number) < (double)least || number >= (double)MAX_EXACT_WHOLE)
        return report_error(reader->diagnostics, setting->where, "'%s' takes a whole number from %lld to 2^53, not %s",
                            setting->name, (long long)least, number_text(reader->arena, number));
    *value = llround(number);
    return true;
}

// An interval off the step grid would drift the samples, or the end, away from the times asked for.
bool read_time(Reader *reader, const Setting *setting, bool may_be_zero, double *time, int64_t *steps)
{
    if (!(may_be_zero ? read_number : read_positive)(reader, setting, time))
        return false;
    double dt = reader->experiment->dt;
    double interval = *time;
    int64_t least = !may_be_zero;
    if (interval < 0)
        return report_error(reader->diagnostics, setting->where, "'%s' cannot be negative", setting->name);
    if (interval / dt > MAX_STEPS)
        return report_error(reader->diagnostics, setting->where, "'%s' is %.3g steps of dt; the limit is %g",
                            setting->name, interval / dt, MAX_STEPS);
    if (controls_error(reader->experiment))
        return true;
    *steps = llround(interval / dt);
    if (*steps >= least && nearly_equal((double)*steps * dt, interval))
        return true;
    return report_error(reader->diagnostics, setting->where,
                        "'%s' is %s, which is not a whole number of steps of %s; %.15g is", setting->name,
                        number_text(reader->arena, interval), number_text(reader->arena, dt),
                        fmax((double)*steps, (double)least) * dt);
}

bool read_names(Reader *reader, const Setting *setting, NameList *names)
{
    Map seen = {0};
    SettingList items = setting_items(reader->arena, setting);
    FOR_EACH(item, items) {
        const char *name = read_text(reader, *item);
        if (!name)
            return false;
        if (!map_get_name(&seen, name) && !same_text(name, "t")) // t is always the first column
            PUSH(reader->arena, *names, (Name){name, (*item)->where});
        map_put_name(reader->arena, &seen, name, name);
    }
    return true;
}

bool read_switch(Reader *reader, const Setting *setting, bool *on)
{
    const char *text = setting->kind == SETTING_TEXT ? span_copy(reader->arena, setting->text) : "";
    *on = setting->on || !strcasecmp(text, "true");
    return setting->kind == SETTING_SWITCH || *on || !strcasecmp(text, "false") ||
           wrong_kind(reader, setting, "true or false");
}

static bool find_name(Reader *reader, Name typed, const char *noun, const char *const *names, size_t *found)
{
    Suggestion suggestion = {.typed = typed.name};
    Text known = text_new(reader->arena);
    for (*found = 0; names[*found]; ++*found) {
        if (strcasecmp(names[*found], typed.name) == 0)
            return true;
        suggestion_offer(&suggestion, names[*found]);
        text_printf(&known, "%s%s", *found ? ", " : "; there are: ", names[*found]);
    }
    return report_error(reader->diagnostics, typed.where, "unknown %s '%s'%s", noun, typed.name,
                        suggestion.nearest ? suggestion_text(reader->arena, &suggestion) : known.chars);
}

bool read_choice(Reader *reader, const Setting *setting, const char *const *names, size_t *choice)
{
    SettingList words = setting_items(reader->arena, setting);
    const char *text = read_text(reader, setting->kind == SETTING_TEXT && words.count == 1 ? words.items[0] : setting);
    return text && find_name(reader, (Name){text, setting->where}, setting->name, names, choice);
}

bool read_members(Reader *reader, const Setting *group, const char *const *names, const Setting **members)
{
    if (group->kind != SETTING_GROUP)
        return wrong_kind(reader, group, "a group in { }");
    bool known = true;
    FOR_EACH(next, group->children) {
        const Setting *child = *next;
        size_t at = 0;
        if (!find_name(reader, (Name){child->name, child->name_at}, "setting", names, &at))
            known = false;
        else if (members[at] && !child->overrides)
            known = report_error(reader->diagnostics, child->name_at, "'%s' is already set", names[at]);
        else
            members[at] = child;
    }
    return known;
}

void use_parameters(Reader *reader)
{
    Experiment *experiment = reader->experiment;
    FOR_EACH(parameter, experiment->parameters.declarations)
        if (reader->numbers && resolver_used(reader->numbers, *parameter))
            map_put(reader->arena, &experiment->parameters_in_settings, *parameter, *parameter);
    Scope scope = {NEW(reader->arena, Model), &experiment->parameters, experiment->dt, 0, PRECISION_DOUBLE};
    reader->numbers = resolver_new(&reader->graph, scope, reader->diagnostics);
}

bool grow_run(Reader *reader, const char *name, Span where, int64_t count, int64_t *size)
{
    Experiment *experiment = reader->experiment;
    if ((double)count > reader->largest_size) {
        reader->largest_size = (double)count;
        experiment->size = (Name){name, where};
    }
    double elements = (double)element_count(experiment, reader->population) * (double)count;
    if (elements >= (double)MAX_EXACT_WHOLE)
        return report_error(reader->diagnostics, where, "%.3g elements fit in no memory; reduce '%s'", elements, name);
    *size *= count;
    return true;
}

void write_string(Text *out, const char *text)
{
    text_add(out, "\"");
    for (; *text; text++) {
        if (iscntrl((unsigned char)*text) && *text != '\n' && *text != '\t')
            text_printf(out, "\\x%02X", *text);
        else
            text_printf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    }
    text_add(out, "\"");
}
