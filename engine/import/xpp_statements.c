// The grammar of XPP's statements. Formulas stay text until every name is known.
#include "import/xpp.h"

#include "base/number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool has_at(Span text, size_t at, const char *letters)
{
    return at < text.length && strchr(letters, span_chars(text)[at]);
}

size_t xpp_leading_number(Xpp *xpp, Span text, double *number)
{
    size_t sign = has_at(text, 0, "+-");
    size_t length = decimal_length(span_chars(text) + sign, text.length - sign);
    *number = length ? strtod(span_copy(xpp->arena, span_part(text, 0, sign + length)), NULL) : 0;
    return length ? sign + length : 0;
}

bool xpp_number(Xpp *xpp, Span text, double *number)
{
    size_t length = xpp_leading_number(xpp, text, number);
    if (!isfinite(*number))
        return report_error(xpp->diagnostics, text, "this number is too large");
    if (length < text.length)
        report_warning(xpp->diagnostics, text, "this is %.15g, since XPP reads only a plain number here", *number);
    return true;
}

bool xpp_require_number(Xpp *xpp, Span text, double *number)
{
    size_t length = xpp_leading_number(xpp, text, number);
    if (!length || (length + 1 < text.length && span_chars(text)[length] == ','))
        return report_error(xpp->diagnostics, text, "expected a number%s",
                            length ? ", whose decimal point is '.'" : "");
    return xpp_number(xpp, text, number);
}

static bool has_letter(Span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (xpp_in_word(span_chars(text)[i]) && !strchr("0123456789.", span_chars(text)[i]))
            return true;
    return false;
}

static bool check_name(Xpp *xpp, Span name)
{
    if (name.length > XPP_MAX_NAME)
        return report_error(xpp->diagnostics, name, "a name may have at most %d letters", XPP_MAX_NAME);
    return has_letter(name) || report_error(xpp->diagnostics, name, "expected a name");
}

static XppSymbol *add_symbol(Xpp *xpp, XppKind kind, Span name, Span text)
{
    // An aux is only a heading, which may be a number.
    if ((kind != XPP_AUX || !name.length || name.length > XPP_MAX_NAME) && !check_name(xpp, name))
        return NULL;
    XppSymbol *symbol = NEW(xpp->arena, XppSymbol);
    *symbol = (XppSymbol){.kind = kind, .key = xpp_key(xpp, name), .where = name, .text = text};
    Map *names = kind == XPP_AUX ? &xpp->aux_by_key : &xpp->by_key;
    const XppSymbol *earlier = map_get_name(names, symbol->key);
    if (earlier && kind != XPP_AUX) {
        const char *typed = span_copy(xpp->arena, name);
        if (earlier->kind == XPP_TIME)
            report_error(xpp->diagnostics, name, "'%s' is the time, in either letter case; choose another name", typed);
        else
            report_error(xpp->diagnostics, name, "'%s' is already declared, as '%s' on line %zu", typed,
                         span_copy(xpp->arena, earlier->where), span_line(earlier->where));
        return NULL;
    }
    if (!earlier)
        map_put_name(xpp->arena, names, symbol->key, symbol);
    PUSH(xpp->arena, xpp->symbols, symbol);
    for (size_t i = 0; kind != XPP_AUX && i < name.length; i++)
        if (!xpp_in_word(symbol->key[i]) && name.length <= XPP_MAX_ODD_NAME && name.length > xpp->longest_odd_name)
            xpp->longest_odd_name = name.length;
    return symbol;
}

// items = (name ("=" value)?)*, parted by blanks, commas or semicolons
static bool add_items(Xpp *xpp, Span text, XppItems *items)
{
    while (text.length) {
        if (xpp_take(&text, ',') || xpp_take(&text, ';') || !text.length)
            continue;
        if (xpp_take(&text, '%'))
            return true;
        XppItem item = {.name = xpp_take_until(&text, " ,;=")};
        item.text = span_part(text, 0, 0);
        if (xpp_take(&text, '=')) {
            xpp_skip_blanks(&text);
            item.text = xpp_take_until(&text, " ,;");
        }
        // Such as the 5 of a=1,5. In `only`, a number may name an aux.
        if (items != &xpp->only && has_at(item.name, 0, "0123456789") && !has_letter(item.name))
            return report_error(xpp->diagnostics, item.name, "expected a name; the decimal point is '.'");
        if (!item.text.length && items != &xpp->only && !has_letter(item.name))
            continue;
        PUSH(xpp->arena, *items, item);
    }
    return true;
}

static bool constants(Xpp *xpp, XppKind kind, Span text)
{
    XppItems items = {0};
    if (!add_items(xpp, text, &items))
        return false;
    FOR_EACH(item, items) {
        if (memchr(span_chars(item->text), '=', item->text.length))
            return report_error(xpp->diagnostics, item->text,
                                "expected a number, and then a comma before another name");
        XppSymbol *symbol = add_symbol(xpp, kind, item->name, item->text);
        if (!symbol || !xpp_number(xpp, item->text, &symbol->number))
            return false;
    }
    return true;
}

static bool expect(Xpp *xpp, Span *text, char sign)
{
    return xpp_take(text, sign) ||
           report_error(xpp->diagnostics, span_part(*text, 0, text->length > 0), "expected '%c'", sign);
}

// named = name "=" formula
static bool named(Xpp *xpp, XppKind kind, Span text)
{
    Span name = xpp_without_blanks(xpp, xpp_take_until(&text, "="));
    return expect(xpp, &text, '=') && add_symbol(xpp, kind, name, text);
}

// global = sign (formula | "{" formula "}") "{" name "=" formula (";" name "=" formula)* "}"
static bool global(Xpp *xpp, Span text)
{
    xpp_skip_blanks(&text);
    Span sign = xpp_take_until(&text, " {");
    double number = 0;
    if (!sign.length || xpp_leading_number(xpp, sign, &number) < sign.length || (number != 0 && fabs(number) != 1))
        return report_error(xpp->diagnostics, sign, "expected the direction of the crossing: 1, -1 or 0");
    bool is_braced = xpp_take(&text, '{');
    XppGlobal event = {.sign = (int)number, .condition = xpp_take_until(&text, "{}")};
    if ((is_braced && !expect(xpp, &text, '}')) || !expect(xpp, &text, '{'))
        return false;
    while (text.length && !xpp_take(&text, '}')) {
        if (xpp_take(&text, ';'))
            continue;
        XppItem action = {.name = xpp_take_until(&text, "=;}")};
        if (!expect(xpp, &text, '='))
            return false;
        action.text = xpp_take_until(&text, ";}");
        if (!text.length)
            return expect(xpp, &text, '}');
        PUSH(xpp->arena, event.actions, action);
    }
    PUSH(xpp->arena, xpp->globals, event);
    return event.actions.count || report_error(xpp->diagnostics, event.condition, "this global has no action");
}

static bool refuse(Xpp *xpp, Span where, const char *what)
{
    xpp->gave_up = true; // the lines that follow may be its own
    return report_error(xpp->diagnostics, where, "%s not supported", what);
}

static const char algebraic[] = "algebraic equations ('solv' and '0=') are";

static const struct {
    const char *start;
    const char *what;
} refused_commands[] = {
    {"ma", "'markov' variables are"},
    {"v", "'volterra' integral equations are"},
    {"so", algebraic},
    {"ex", "'export' to a compiled library is"},
    {"gr", "'group' is"},
    {"op", "an 'options' file (write its options after '@') is"},
};

// XPP knows a command by its first letter or two.
static bool command(Xpp *xpp, Span line, Span word, Span text)
{
    const char *key = xpp_key(xpp, word);
    for (size_t i = 0; i < COUNT_OF(refused_commands); i++)
        if (starts_with(key, refused_commands[i].start))
            return refuse(xpp, word, refused_commands[i].what);
    if (*key == 'p' || *key == 'n' || *key == 'w')
        return constants(xpp, *key == 'w' ? XPP_WIENER : XPP_PARAMETER, text);
    if (*key == 'g')
        return global(xpp, text);
    if (starts_with(key, "au") || starts_with(key, "sp"))
        return named(xpp, *key == 'a' ? XPP_AUX : XPP_SPECIAL, text);
    if (starts_with(key, "ta")) {
        Span name = xpp_take_word(&text);
        return add_symbol(xpp, XPP_TABLE, name, text) != NULL;
    }
    if (*key == 'i' || starts_with(key, "on"))
        return add_items(xpp, text, *key == 'i' ? &xpp->initial_values : &xpp->only);
    // Boundary conditions and named sets wait for a choice in XPP's menus, and change no run by themselves.
    if (*key == 'b' || starts_with(key, "se") || same_text(key, "end"))
        return true;
    if (isdigit((unsigned char)*key) && xpp->lines.items[0].text.source == line.source)
        return refuse(xpp, word, "the old form of file, which 'xppaut -convert' rewrites, is");
    if (strpbrk(span_chars(line), "={"))
        return report_error(xpp->diagnostics, word, "no statement starts with '%s'", span_copy(xpp->arena, word));
    if (has_letter(line))
        report_warning(xpp->diagnostics, word, "this line is no statement, and has no effect here or in XPP");
    return true;
}

static bool function(Xpp *xpp, Span name, Span arguments, Span text)
{
    XppSymbol *symbol = add_symbol(xpp, XPP_FUNCTION, name, text);
    if (!symbol)
        return false;
    do {
        Span argument = xpp_take_until(&arguments, ",");
        if (!check_name(xpp, argument))
            return false;
        if (symbol->arguments.count == XPP_MAX_ARGUMENTS)
            return report_error(xpp->diagnostics, argument, "a function takes at most %d arguments", XPP_MAX_ARGUMENTS);
        PUSH(xpp->arena, symbol->arguments, argument);
        PUSH(xpp->arena, symbol->argument_keys, xpp_key(xpp, argument));
    } while (xpp_take(&arguments, ','));
    return true;
}

// bracketed = name "(" ("0" | "t+1" | name ("," name)*) ")" "=" formula
static bool bracketed(Xpp *xpp, XppLine line, Span name, Span inside, Span text)
{
    const char *key = xpp_key(xpp, inside);
    if (same_text(key, "0")) {
        PUSH(xpp->arena, xpp->initial_values,
             (XppItem){name, xpp_without_blanks(xpp, text), line.from_range ? XPP_ARRAY_AT_ZERO : XPP_AT_ZERO});
        return true;
    }
    if (!same_text(key, "t+1"))
        return function(xpp, name, inside, text);
    xpp->run.is_discrete = true;
    return add_symbol(xpp, XPP_STATE, name, text) != NULL;
}

// statement = "@" items | "!" named | named | (name "'" | "d"name "/dt") "=" formula | bracketed | command
static bool statement(Xpp *xpp, XppLine line)
{
    Span text = line.text;
    if (xpp_take(&text, '@'))
        return add_items(xpp, text, &xpp->options);
    if (xpp_take(&text, '!'))
        return named(xpp, XPP_DERIVED, text);
    Span name = xpp_take_until(&text, " =/'(,");
    Span after = text;
    if (xpp_take(&text, '='))
        return same_text(xpp_key(xpp, name), "0") ? refuse(xpp, name, algebraic)
                                                  : add_symbol(xpp, XPP_FIXED, name, text) != NULL;
    if (xpp_take(&text, '\''))
        return expect(xpp, &text, '=') && add_symbol(xpp, XPP_STATE, name, text);
    if (has_at(name, 0, "dD") && xpp_take(&text, '/')) {
        xpp_take_until(&text, "=");
        return expect(xpp, &text, '=') && add_symbol(xpp, XPP_STATE, xpp_rest(name, 1), text);
    }
    if (xpp_take(&text, '(')) {
        Span inside = xpp_without_blanks(xpp, xpp_take_until(&text, ")"));
        if (xpp_take(&text, ')') && xpp_take(&text, '='))
            return bracketed(xpp, line, name, inside, text);
    }
    if (name.length && after.length && !has_at(after, 0, " ,"))
        return report_error(xpp->diagnostics, name, "expected a statement, such as x'=..., f(x)=... or x(0)=...");
    return command(xpp, line.text, name, after);
}

static void rank(Xpp *xpp, XppSymbols *list, unsigned kinds)
{
    FOR_EACH(symbol, xpp->symbols) {
        if (kinds & (1U << (*symbol)->kind)) {
            (*symbol)->rank = list->count;
            PUSH(xpp->arena, *list, *symbol);
        }
    }
}

bool xpp_read_statements(Xpp *xpp)
{
    XppSymbol *time = NEW(xpp->arena, XppSymbol);
    *time = (XppSymbol){.kind = XPP_TIME, .key = "t", .name = "t"};
    map_put_name(xpp->arena, &xpp->by_key, time->key, time);
    PUSH(xpp->arena, xpp->variables, time);
    bool read = true;
    FOR_EACH(line, xpp->lines)
        read &= xpp_spend(xpp, line->text, 0) && statement(xpp, *line);
    rank(xpp, &xpp->variables, 1U << XPP_STATE);
    rank(xpp, &xpp->variables, 1U << XPP_FIXED);
    rank(xpp, &xpp->constants, 1U << XPP_PARAMETER | 1U << XPP_WIENER | 1U << XPP_DERIVED);
    return read;
}
