// Reads a run file through libconfig, which on its own wraps large integers, refuses mixed lists and trailing commas,
// and gives no columns. So it gets the file's tokens one to a line: its line numbers then say which token it means.
#include "config/setting.h"

#include "model/lexer.h"

#include <ctype.h>
#include <libconfig.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_BRACKET_DEPTH = 32, MAX_NAMES = 20000 };

typedef enum { PIECE_NAME, PIECE_SWITCH, PIECE_NUMBER, PIECE_STRING, PIECE_MARK } PieceKind;

typedef struct {
    PieceKind kind;
    Span where;
} Piece;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    LIST(Piece) pieces;
    size_t next; // while the tree is copied
} Syntax;

static bool is_mark(const Piece *piece, const char *marks)
{
    return piece->kind == PIECE_MARK && strchr(marks, *span_chars(piece->where));
}

static size_t blank_length(const char *text)
{
    if (*text == '#' || starts_with(text, "//"))
        return strcspn(text, "\n");
    const char *end = starts_with(text, "/*") ? strstr(text + 2, "*/") : NULL;
    if (end)
        return (size_t)(end - text) + 2;
    return starts_with(text, NO_BREAK_SPACE) ? 2 : isspace((unsigned char)*text) != 0;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    for (size_t more = 1; more; length += more) {
        const char *next = text + length;
        bool in_exponent = length > 0 && (*next == '+' || *next == '-') && tolower((unsigned char)next[-1]) == 'e';
        more = isdigit((unsigned char)*next) || *next == '.' || in_exponent ? 1 : letter_length(next);
    }
    return length;
}

static PieceKind classify(const char *text, size_t *length)
{
    *length = 1;
    if (*text == '"') {
        while (text[*length] && text[*length] != '"')
            *length += text[*length] == '\\' && text[*length + 1] ? 2 : 1;
        *length = text[*length] ? *length + 1 : 1;
        return *length > 1 ? PIECE_STRING : PIECE_MARK;
    }
    size_t sign = *text == '+' || *text == '-';
    if (isdigit((unsigned char)text[sign + (text[sign] == '.')])) {
        *length = sign + word_length(text + sign);
        return PIECE_NUMBER;
    }
    if (letter_length(text)) {
        *length = word_length(text);
        bool is_switch =
            (*length == 4 && !strncasecmp(text, "true", 4)) || (*length == 5 && !strncasecmp(text, "false", 5));
        return is_switch ? PIECE_SWITCH : PIECE_NAME;
    }
    while (((unsigned char)text[*length] & 0xC0) == 0x80)
        ++*length;
    return PIECE_MARK;
}

static bool check_bracket(Syntax *syntax, const Piece *piece, Piece *open, size_t *depth)
{
    if (is_mark(piece, "([{")) {
        if (*depth == MAX_BRACKET_DEPTH)
            return report_error(syntax->diagnostics, piece->where, "this is nested more than %d deep",
                                MAX_BRACKET_DEPTH);
        open[(*depth)++] = *piece;
    } else if (is_mark(piece, ")]}")) {
        char closing = *span_chars(piece->where);
        if (*depth == 0)
            return report_error(syntax->diagnostics, piece->where, "this '%c' closes nothing", closing);
        const Piece *opening = &open[--*depth];
        if (!is_mark(opening, closing == ')' ? "(" : closing == ']' ? "[" : "{"))
            return report_error(syntax->diagnostics, piece->where, "this '%c' does not match the '%c' on line %zu",
                                closing, *span_chars(opening->where), span_line(opening->where));
    }
    return true;
}

static bool cut_into_pieces(Syntax *syntax, Span input)
{
    Piece open[MAX_BRACKET_DEPTH];
    size_t depth = 0;
    size_t names = 0;
    for (size_t at = input.offset; at < input.offset + input.length;) {
        const char *text = input.source->text + at;
        Piece piece = {.where = {input.source, at, blank_length(text)}};
        bool blank = piece.where.length > 0;
        if (!blank)
            piece.kind = classify(text, &piece.where.length);
        at += piece.where.length;
        if (blank)
            continue;
        if (is_mark(&piece, "\"") || starts_with(text, "/*"))
            return report_error(syntax->diagnostics, piece.where, "this %s is never closed",
                                *text == '"' ? "string" : "comment");
        if (piece.kind == PIECE_NAME && ++names > MAX_NAMES)
            return report_error(syntax->diagnostics, piece.where, "a file may hold at most %d names", MAX_NAMES);
        if (!check_bracket(syntax, &piece, open, &depth))
            return false;
        if (syntax->pieces.items && is_mark(&piece, ")]") &&
            is_mark(&syntax->pieces.items[syntax->pieces.count - 1], ","))
            syntax->pieces.count--;
        PUSH(syntax->arena, syntax->pieces, piece);
    }
    return depth == 0 || report_error(syntax->diagnostics, open[depth - 1].where, "this '%c' is never closed",
                                      *span_chars(open[depth - 1].where));
}

// Names and numbers are read from their pieces, so libconfig needs only their kind.
static void add_for_libconfig(Text *out, const Piece *piece, size_t position)
{
    const char *text = span_chars(piece->where);
    if (piece->kind == PIECE_NAME)
        text_printf(out, "name%zu", position);
    else if (piece->kind == PIECE_NUMBER)
        text_add(out, "0");
    else if (is_mark(piece, "[]"))
        text_add(out, *text == '[' ? "(" : ")");
    else if (piece->kind == PIECE_MARK && !is_mark(piece, "=:;,(){}"))
        text_add(out, "?");
    else
        for (size_t i = 0; i < piece->where.length; i++)
            text_add_bytes(out, text[i] == '\n' ? "\\n" : text + i, text[i] == '\n' ? 2 : 1);
    text_add(out, "\n");
}

static void report_syntax(Syntax *syntax, size_t at)
{
    const Piece *pieces = syntax->pieces.items;
    const Piece *piece = &pieces[at < syntax->pieces.count ? at : syntax->pieces.count - 1];
    const Piece *before = at >= syntax->pieces.count ? piece : at > 0 ? piece - 1 : NULL;
    const char *typed = span_copy(syntax->arena, piece->where);
    const char *advice = "a setting looks like: name = value;";
    if (is_mark(piece, "@"))
        advice = "@include is not supported; share equations through 'model'";
    else if (is_mark(piece, "'") || starts_with(typed, "“") || starts_with(typed, "”"))
        advice = "text goes in plain double quotes";
    else if (piece->kind == PIECE_NUMBER && at > 1 && is_mark(before, ",") && before[-1].kind == PIECE_NUMBER)
        advice = "the decimal point is '.', and a list goes in square brackets";
    else if (before && before->kind == PIECE_NAME && piece->kind != PIECE_NAME) {
        piece = before;
        typed = span_copy(syntax->arena, piece->where);
        advice = "a name needs '= value'; a comment starts with '#', and a unit is not written here";
    } else if (before && before->kind == PIECE_NAME)
        advice = "a comment starts with '#', and a model's statements go inside equations = \"...\"";
    else if (piece->kind == PIECE_NAME || (piece->kind == PIECE_MARK && !is_mark(piece, "=:;,)]}")) ||
             piece->kind == PIECE_NUMBER)
        advice = "words and expressions go in double quotes, and commas between a list's items";
    if (at >= syntax->pieces.count)
        report_error(syntax->diagnostics, piece->where, "the text ends too soon; %s", advice);
    else
        report_error(syntax->diagnostics, piece->where, "unexpected '%.40s'; %s", typed, advice);
}

static size_t escape_length(const char *text)
{
    if (text[0] != '\\')
        return 1;
    if (tolower((unsigned char)text[1]) == 'x' && isxdigit((unsigned char)text[2]) && isxdigit((unsigned char)text[3]))
        return 4;
    return strchr("nrtf\\\"", text[1]) ? 2 : 1;
}

// Strings side by side are one. Each decoded byte remembers where it was typed.
static Span string_content(Syntax *syntax, const char *decoded)
{
    size_t length = strlen(decoded);
    uint32_t *offsets = NEW_ARRAY(syntax->arena, uint32_t, length + 1);
    Source *content = NEW(syntax->arena, Source);
    *content =
        (Source){.text = arena_copy_text(syntax->arena, decoded, length), .length = length, .parent_offsets = offsets};
    for (size_t done = 0;
         syntax->next < syntax->pieces.count && syntax->pieces.items[syntax->next].kind == PIECE_STRING;) {
        Span piece = syntax->pieces.items[syntax->next++].where;
        size_t end = piece.offset + piece.length - 1;
        for (size_t at = piece.offset + 1; at < end && done < length; at += escape_length(piece.source->text + at))
            offsets[done++] = (uint32_t)at;
        offsets[length] = (uint32_t)end;
        content->parent = piece.source;
    }
    return whole_source(content);
}

// libconfig's hexadecimal and long integers become plain digits.
static Span number_content(Syntax *syntax, Span typed)
{
    char *end = NULL;
    const char *text = span_copy(syntax->arena, typed);
    long long whole = strtoll(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    bool is_long = same_text(end, "L") || same_text(end, "LL");
    if (!is_long && (*end || strncasecmp(text, "0x", 2) != 0))
        return typed;
    Source *content = NEW(syntax->arena, Source);
    const char *digits = arena_printf(syntax->arena, "%lld", whole);
    uint32_t *offsets = NEW_ARRAY(syntax->arena, uint32_t, strlen(digits) + 1);
    for (size_t i = 0; i <= strlen(digits); i++)
        offsets[i] = (uint32_t)typed.offset;
    *content = (Source){.text = digits, .length = strlen(digits), .parent = typed.source, .parent_offsets = offsets};
    return whole_source(content);
}

static const Piece *next_piece(Syntax *syntax)
{
    while (is_mark(&syntax->pieces.items[syntax->next], "=:;,)]}"))
        syntax->next++;
    return &syntax->pieces.items[syntax->next];
}

static Setting *copy_value(Syntax *syntax, const config_setting_t *value);

static bool copy_children(Syntax *syntax, const config_setting_t *parent, Setting *setting)
{
    bool copied = true;
    for (int i = 0; i < config_setting_length(parent); i++) {
        Span name = next_piece(syntax)->where;
        syntax->next += setting->kind == SETTING_GROUP;
        Setting *child = copy_value(syntax, config_setting_get_elem(parent, (unsigned)i));
        if (child && setting->kind == SETTING_LIST)
            PUSH(syntax->arena, setting->children, child);
        else
            copied &= child && setting_put(syntax->arena, setting, name, child, syntax->diagnostics);
    }
    return copied;
}

static Setting *copy_value(Syntax *syntax, const config_setting_t *value)
{
    const Piece *piece = next_piece(syntax);
    Setting *setting = setting_new(syntax->arena, SETTING_TEXT, piece->where);
    setting->name = "";
    if (piece->kind == PIECE_STRING) {
        setting->text = string_content(syntax, config_setting_get_string(value));
        return setting;
    }
    syntax->next++;
    if (piece->kind == PIECE_NUMBER) {
        setting->text = number_content(syntax, piece->where);
    } else if (piece->kind == PIECE_SWITCH) {
        setting->kind = SETTING_SWITCH;
        setting->on = config_setting_get_bool(value);
    } else {
        setting->kind = config_setting_is_group(value) ? SETTING_GROUP : SETTING_LIST;
        return copy_children(syntax, value, setting) ? setting : NULL;
    }
    return setting;
}

static Setting *read_syntax(Arena *arena, Span input, bool single_value, Diagnostics *diagnostics)
{
    Syntax syntax = {.arena = arena, .diagnostics = diagnostics};
    if (!cut_into_pieces(&syntax, input))
        return NULL;
    Setting *result = setting_new(arena, SETTING_GROUP, (Span){input.source, input.offset, 0});
    if (!syntax.pieces.items)
        return result;
    Text text = text_new(arena);
    text_add(&text, single_value ? "value = " : "");
    for (size_t i = 0; i < syntax.pieces.count; i++)
        add_for_libconfig(&text, &syntax.pieces.items[i], i);

    config_t config;
    config_init(&config);
    if (!config_read_string(&config, text.chars)) {
        report_syntax(&syntax, (size_t)config_error_line(&config) - 1);
        result = NULL;
    } else if (single_value && config_setting_length(config_root_setting(&config)) > 1) {
        report_error(diagnostics, input, "expected one value");
        result = NULL;
    } else if (single_value) {
        result = copy_value(&syntax, config_lookup(&config, "value"));
    } else if (!copy_children(&syntax, config_root_setting(&config), result)) {
        result = NULL;
    }
    config_destroy(&config);
    return result;
}

Setting *read_settings(Arena *arena, const Source *source, Diagnostics *diagnostics)
{
    return read_syntax(arena, whole_source(source), false, diagnostics);
}

Setting *read_setting_value(Arena *arena, Span text, Diagnostics *diagnostics)
{
    return read_syntax(arena, text, true, diagnostics);
}
