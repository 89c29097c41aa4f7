// A run file as a tree of settings, each with its place in the text.
#pragma once

#include "base/diagnostics.h"
#include "base/map.h"

typedef enum { SETTING_TEXT, SETTING_SWITCH, SETTING_LIST, SETTING_GROUP } SettingKind;

typedef struct Setting Setting;
typedef LIST(Setting *) SettingList;

struct Setting {
    SettingKind kind;
    const char *name; // a list's items have the list's
    Span name_at;
    Span where;
    Span text; // a number as typed, or what a string holds
    bool on;
    SettingList children;
    Map by_name;
    bool overrides; // given on the command line
};

Setting *setting_new(Arena *arena, SettingKind kind, Span where);
Setting *setting_child(const Setting *group, const char *name);
// Puts `value` under a name such as sweep.I.count, making groups on the way. Only an override may replace.
bool setting_put(Arena *arena, Setting *group, Span dotted_name, Setting *value, Diagnostics *diagnostics);
// Applies one key=value of the command line.
bool setting_override(Arena *arena, Setting *root, const char *argument, Diagnostics *diagnostics);
// A list's items. Text is cut at its outer commas, so V,n is a list too.
SettingList setting_items(Arena *arena, const Setting *setting);

// Reads libconfig syntax: a whole file into a group, or a single value.
Setting *read_settings(Arena *arena, const Source *source, Diagnostics *diagnostics);
Setting *read_setting_value(Arena *arena, Span text, Diagnostics *diagnostics);
