// XPP's tables, from files and from formulas.
#include "import/xpp.h"

#include "base/files.h"

#include <math.h>
#include <string.h>

enum { MAX_ENTRIES = 1 << 24 };

bool xpp_read_count(Xpp *xpp, Span text, size_t least, size_t *count)
{
    double number = 0;
    if (!xpp_require_number(xpp, text, &number))
        return false;
    if (number < (double)least || number > MAX_ENTRIES)
        return report_error(xpp->diagnostics, text, "expected a count from %zu to %d", least, MAX_ENTRIES);
    *count = (size_t)number;
    return true;
}

static bool read_extent(Xpp *xpp, Span *text, Span take(Span *), XppTable *table)
{
    if (!xpp_read_count(xpp, take(text), 2, &table->count) || !xpp_require_number(xpp, take(text), &table->low))
        return false;
    Span high = take(text);
    return xpp_require_number(xpp, high, &table->high) &&
           ((table->high > table->low && isfinite(table->high - table->low)) ||
            report_error(xpp->diagnostics, high, "a table must end above its start"));
}

// XPP reads the first number of each line.
static Span take_row(Span *text)
{
    xpp_skip_blanks(text);
    Span row = xpp_take_until(text, "\n");
    return xpp_take_until(&row, " \t#");
}

static bool make_knots(Xpp *xpp, Span where, XppTable *table)
{
    if (!xpp_spend(xpp, where, table->count / 4))
        return false;
    table->knots = NEW_ARRAY(xpp->arena, double, 2 * table->count);
    for (size_t i = 0; i < table->count; i++)
        table->knots[i] = (double)i;
    return true;
}

static bool read_table_file(Xpp *xpp, Span name, XppTable *table)
{
    const Source *source = xpp_read_file(xpp, name, MAX_DATA_BYTES);
    if (!source)
        return false;
    Span text = whole_source(source);
    table->rule = (char)(xpp_take(&text, 'i') ? 'i' : xpp_take(&text, 's') ? 's' : 0);
    if (!read_extent(xpp, &text, take_row, table) || !make_knots(xpp, name, table))
        return false;
    for (size_t i = 0; i < table->count; i++) {
        Span row = take_row(&text);
        if (!row.length && !text.length)
            return report_error(xpp->diagnostics, name, "this file has %zu values, but its first line promises %zu", i,
                                table->count);
        if (!xpp_require_number(xpp, row, &table->knots[table->count + i]))
            return false;
    }
    return true;
}

// table = name (file | "%" count low high formula)
bool xpp_read_table(Xpp *xpp, XppSymbol *symbol)
{
    Span text = symbol->text;
    symbol->table = NEW(xpp->arena, XppTable);
    if (xpp_take(&text, '@'))
        return report_error(xpp->diagnostics, symbol->where, "a 'table' of two dimensions is not supported");
    if (!text.length)
        return report_error(xpp->diagnostics, symbol->where, "a table needs a file, or '%%' and a formula");
    if (!xpp_take(&text, '%'))
        return read_table_file(xpp, xpp_take_word(&text), symbol->table);
    if (read_extent(xpp, &text, xpp_take_word, symbol->table))
        symbol->formula = xpp_parse(xpp, text, NULL);
    return symbol->formula != NULL;
}

static double spacing_of(const XppTable *table)
{
    return (table->high - table->low) / (double)(table->count - 1);
}

// Drawn now, the many zeros of a random network cost nothing in the run.
static bool draw_knots(Xpp *xpp, const XppSymbol *symbol)
{
    XppTable *table = symbol->table;
    if (!make_knots(xpp, symbol->where, table))
        return false;
    for (size_t i = 0; i < table->count; i++) {
        XppScope scope = {.time = expr_number(xpp->arena, symbol->where, table->low + (double)i * spacing_of(table))};
        const Expr *value = xpp_translate(xpp, &scope, symbol->formula);
        if (!value)
            return false;
        table->knots[table->count + i] = xpp_draw(xpp, value);
        if (!isfinite(table->knots[table->count + i]))
            return report_error(xpp->diagnostics, symbol->where, "entry %zu of this table is not a finite number", i);
    }
    return true;
}

// Any other formula stays one, so that the table follows the parameters in it.
static bool declare_entries(Xpp *xpp, const XppSymbol *symbol)
{
    XppTable *table = symbol->table;
    Span where = symbol->where;
    unsigned uses = symbol->formula ? xpp_uses(xpp, symbol->formula, NULL) : 0;
    if (uses & XPP_USES_VARIABLE)
        return report_error(xpp->diagnostics, where,
                            "a table's formula may use t and parameters, but nothing that varies");
    if ((uses & XPP_USES_DRAWS) && !draw_knots(xpp, symbol))
        return false;
    Declaration *entry = xpp_declare(xpp, table->knots ? DECLARE_TABLE : DECLARE_FUNCTION, table->entry, where, NULL);
    if (table->knots) {
        entry->knots = table->knots;
        entry->knot_count = table->count;
        return true;
    }
    const Expr *index = xpp_add_argument(xpp, entry, xpp_new_name(xpp, "knot"));
    XppScope scope = {.time = XPP_FILL(xpp, where, "a*b + c", expr_number(xpp->arena, where, spacing_of(table)), index,
                                       expr_number(xpp->arena, where, table->low))};
    entry->value = xpp_translate(xpp, &scope, symbol->formula);
    return entry->value != NULL;
}

// Past either end, XPP carries the last line on.
bool xpp_declare_table(Xpp *xpp, XppSymbol *symbol)
{
    XppTable *table = symbol->table;
    Arena *arena = xpp->arena;
    Span where = symbol->where;
    table->entry = xpp_new_name(xpp, arena_printf(arena, "%s_entry", symbol->name));
    if (!declare_entries(xpp, symbol))
        return false;
    Declaration *between = xpp_declare(xpp, DECLARE_FUNCTION,
                                       xpp_new_name(xpp, arena_printf(arena, "%s_between", symbol->name)), where, NULL);
    const Expr *knot = xpp_add_argument(xpp, between, "k");
    const Expr *share = xpp_add_argument(xpp, between, "s");
    const Expr *entry = expr_name(arena, where, table->entry);
    const Expr *last = expr_number(arena, where, (double)table->count - 2);
    between->value = XPP_FILL(xpp, where, "a(b) + (a(b + 1) - a(b))*c", entry, knot, share);
    if (table->rule == 'i')
        between->value = XPP_FILL(xpp, where, "if(c > -1 and c < 1, a(b), d)", entry, knot, share, between->value);
    if (table->rule == 's')
        between->value = XPP_FILL(xpp, where,
                                  "if(b > 0 and b < e, c*(c - 1)*((c + 1)*a(b + 2) - (c - 2)*a(b - 1))/6 + "
                                  "(c + 1)*(c - 2)*((c - 1)*a(b) - c*a(b + 1))/2, d)",
                                  entry, knot, share, between->value, last);
    Declaration *function = xpp_declare(xpp, DECLARE_FUNCTION, symbol->name, where, NULL);
    const Expr *place = XPP_FILL(xpp, where, "(a - b)/c", xpp_add_argument(xpp, function, "x"),
                                 expr_number(arena, where, table->low), expr_number(arena, where, spacing_of(table)));
    const Expr *below = XPP_FILL(xpp, where, "min(max(floor(a), 0), b)", place, last);
    function->value = XPP_FILL(xpp, where, "a(b, c - b)", expr_name(arena, where, between->name), below, place);
    return true;
}
