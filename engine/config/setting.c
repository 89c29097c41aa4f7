#include "config/setting.h"

#include "base/files.h"

#include <string.h>
#include <strings.h>

enum { MAX_NAME_PARTS = 16 };

Setting *setting_new(Arena *arena, SettingKind kind, Span where)
{
    Setting *setting = NEW(arena, Setting);
    *setting = (Setting){.kind = kind, .name_at = where, .where = where, .text = where};
    return setting;
}

Setting *setting_child(const Setting *group, const char *name)
{
    return map_get_name(&group->by_name, name);
}

// Top-level names ignore letter case. Below them stand a model's names, which do not.
static const char *key_in(Arena *arena, const Setting *group, Span name)
{
    return group->name ? span_copy(arena, name) : lower_case_copy(arena, span_chars(name), name.length);
}

static void place(Arena *arena, Setting *group, Setting *value)
{
    Setting *earlier = setting_child(group, value->name);
    if (earlier) {
        *earlier = *value;
    } else {
        PUSH(arena, group->children, value);
        map_put_name(arena, &group->by_name, value->name, value);
    }
}

// The group in a list that has this name, or this place.
static Setting *item_called(Arena *arena, const Setting *list, const char *wanted)
{
    for (size_t i = 0; i < list->children.count; i++) {
        Setting *item = list->children.items[i];
        const Setting *name = setting_child(item, "name");
        if (item->kind == SETTING_GROUP && (same_text(wanted, arena_printf(arena, "%zu", i)) ||
                                            (name && same_text(wanted, span_copy(arena, name->text)))))
            return item;
    }
    return NULL;
}

static bool lists_groups(const Setting *setting)
{
    return setting->kind == SETTING_LIST && setting->children.count &&
           setting->children.items[0]->kind == SETTING_GROUP;
}

bool setting_put(Arena *arena, Setting *group, Span dotted_name, Setting *value, Diagnostics *diagnostics)
{
    for (int parts = 1;; parts++) {
        const char *dot = memchr(span_chars(dotted_name), '.', dotted_name.length);
        Span name = dot ? span_part(dotted_name, 0, (size_t)(dot - span_chars(dotted_name))) : dotted_name;
        if (name.length == 0 || parts > MAX_NAME_PARTS)
            return report_error(diagnostics, dotted_name, "expected a setting's name, such as duration or set.I");
        bool in_list = group->kind == SETTING_LIST;
        const char *key = in_list ? span_copy(arena, name) : key_in(arena, group, name);
        Setting *earlier = in_list ? item_called(arena, group, key) : setting_child(group, key);
        if (in_list && !(earlier && dot))
            return report_error(diagnostics, name,
                                "'%s' is a list; choose an item by its 'name' or its place from 0, and then a setting, "
                                "as in %s.0.%s",
                                group->name, group->name, dot ? span_copy(arena, dotted_name) + name.length + 1 : key);
        if (!dot || !earlier || !(earlier->kind == SETTING_GROUP || (value->overrides && lists_groups(earlier)))) {
            if (earlier && !value->overrides)
                return report_error(diagnostics, name, "'%s' is already set, on line %zu", key,
                                    span_line(earlier->name_at));
            Setting *next = dot ? setting_new(arena, SETTING_GROUP, name) : value;
            next->name = key;
            next->name_at = name;
            next->overrides = value->overrides;
            place(arena, group, next);
        }
        if (!dot)
            return true;
        group = in_list ? earlier : setting_child(group, key);
        dotted_name = span_part(dotted_name, name.length + 1, dotted_name.length);
    }
}

static Span unwrapped(Span span, char opening, char closing)
{
    const char *text = span_chars(span);
    return span.length > 1 && text[0] == opening && text[span.length - 1] == closing
               ? span_part(span, 1, span.length - 1)
               : span;
}

bool setting_override(Arena *arena, Setting *root, const char *argument, Diagnostics *diagnostics)
{
    Span whole = whole_source(source_from_text(arena, "<command line>", argument));
    const char *equals = strchr(span_chars(whole), '=');
    if (!equals)
        return report_error(diagnostics, whole, "expected key=value");
    size_t name_length = (size_t)(equals - span_chars(whole));
    Span text = span_trimmed(span_part(whole, name_length + 1, whole.length));
    const char *typed = span_copy(arena, text);
    bool is_libconfig = *typed == '{' || *typed == '"' || !strcasecmp(typed, "true") || !strcasecmp(typed, "false");
    Setting *value =
        is_libconfig ? read_setting_value(arena, text, diagnostics) : setting_new(arena, SETTING_TEXT, text);
    if (!value)
        return false;
    value->overrides = true;
    return setting_put(arena, root, span_trimmed(span_part(whole, 0, name_length)), value, diagnostics);
}

SettingList setting_items(Arena *arena, const Setting *setting)
{
    SettingList items = {0};
    if (setting->kind == SETTING_LIST) {
        FOR_EACH(item, setting->children)
            (*item)->name = setting->name;
        return setting->children;
    }
    if (setting->kind != SETTING_TEXT) {
        PUSH(arena, items, (Setting *)setting);
        return items;
    }
    Span text = span_trimmed(unwrapped(span_trimmed(setting->text), '[', ']'));
    int depth = 0;
    for (size_t at = 0, start = 0; at <= text.length; at++) {
        int next = at < text.length ? span_chars(text)[at] : 0;
        depth += (next == '(') - (next == ')');
        if (next == ',' ? depth == 0 : next == 0 && start < at) {
            PUSH(arena, items,
                 setting_new(arena, SETTING_TEXT, unwrapped(span_trimmed(span_part(text, start, at)), '"', '"')));
            items.items[items.count - 1]->name = setting->name;
            start = at + 1;
        }
    }
    return items;
}
