// XPP's `special` arrays: sums over variables, with their weights from tables.
#include "import/xpp.h"

#include <string.h>

typedef enum { SPECIAL_CONV, SPECIAL_SPARSE, SPECIAL_MMULT } SpecialKind;

struct XppSpecial {
    SpecialKind kind;
    char ends; // of a convolution: even, periodic or zero
    size_t count;
    size_t terms;
    XppSymbol *weights;
    XppSymbol *indices;
    XppSymbol *source;
    XppSymbol *target;
    XppSymbol *function; // of source and target, or NULL
    Map members;
};

static const Expr *entry_of(Xpp *xpp, Span where, const XppTable *table, size_t index)
{
    return table->knots ? expr_number(xpp->arena, where, table->knots[table->count + index])
                        : EXPR_CALL_OF(xpp->arena, where, table->entry, expr_number(xpp->arena, where, (double)index));
}

static Span take_field(Span *text)
{
    Span field = xpp_take_until(text, ",)");
    xpp_take(text, ',');
    return field;
}

static bool take_symbol(Xpp *xpp, Span *text, XppKind kind, XppSymbol **symbol)
{
    Span name = take_field(text);
    *symbol = map_get_name(&xpp->by_key, xpp_key(xpp, name));
    if (*symbol && ((*symbol)->kind == kind || (kind == XPP_STATE && (*symbol)->kind == XPP_FIXED)) &&
        (kind != XPP_FUNCTION || (*symbol)->arguments.count == 2))
        return true;
    return report_error(xpp->diagnostics, name, "expected the name of a %s",
                        kind == XPP_TABLE   ? "table"
                        : kind == XPP_STATE ? "variable"
                                            : "function of two arguments");
}

static bool read_sizes(Xpp *xpp, Span *text, XppSpecial *special)
{
    if (special->kind == SPECIAL_CONV) {
        Span ends = take_field(text);
        special->ends = *xpp_key(xpp, ends);
        if (!special->ends || !strchr("ep0z", special->ends))
            return report_error(xpp->diagnostics, ends, "expected even, periodic or 0");
    }
    bool terms_first = special->kind == SPECIAL_MMULT;
    if (!xpp_read_count(xpp, take_field(text), 1, terms_first ? &special->terms : &special->count) ||
        !xpp_read_count(xpp, take_field(text), 1, terms_first ? &special->count : &special->terms))
        return false;
    special->terms = special->kind == SPECIAL_CONV ? 2 * special->terms + 1 : special->terms;
    return true;
}

static bool has_entries(Xpp *xpp, const XppSymbol *symbol, const XppSymbol *table)
{
    const XppSpecial *special = symbol->special;
    size_t needed = special->terms * (special->kind == SPECIAL_CONV ? 1 : special->count);
    return !table || table->table->count >= needed ||
           report_error(xpp->diagnostics, symbol->where, "this needs %zu entries of '%s', which has %zu", needed,
                        span_copy(xpp->arena, table->where), table->table->count);
}

// special = "f"? ("conv(" ends "," n "," m "," w | "sparse(" n "," m "," w "," indices | "mmult(" m "," n "," w)
//           "," u ("," v "," function)? ")"
bool xpp_read_special(Xpp *xpp, XppSymbol *symbol)
{
    static const char *const kinds[] = {
        [SPECIAL_CONV] = "conv", [SPECIAL_SPARSE] = "sparse", [SPECIAL_MMULT] = "mmult"};
    XppSpecial *special = symbol->special = NEW(xpp->arena, XppSpecial);
    Span text = symbol->text;
    Span word = xpp_take_until(&text, "(");
    const char *key = xpp_key(xpp, word);
    bool has_function = *key == 'f';
    while (special->kind < COUNT_OF(kinds) && !starts_with(key + has_function, kinds[special->kind]))
        special->kind++;
    if (special->kind == COUNT_OF(kinds))
        return report_error(xpp->diagnostics, word, "the 'special' function '%s' is not supported", key);
    xpp_take(&text, '(');
    return read_sizes(xpp, &text, special) && take_symbol(xpp, &text, XPP_TABLE, &special->weights) &&
           (special->kind != SPECIAL_SPARSE || take_symbol(xpp, &text, XPP_TABLE, &special->indices)) &&
           take_symbol(xpp, &text, XPP_STATE, &special->source) &&
           (!has_function || (take_symbol(xpp, &text, XPP_STATE, &special->target) &&
                              take_symbol(xpp, &text, XPP_FUNCTION, &special->function))) &&
           (xpp_take(&text, ')') || report_error(xpp->diagnostics, text, "expected ')'")) &&
           has_entries(xpp, symbol, special->weights) && has_entries(xpp, symbol, special->indices);
}

// Which of the sources a convolution's term takes, or -1 for none.
static long convolved(const XppSpecial *special, size_t member, size_t term)
{
    long count = (long)special->count;
    long place = (long)(member + term) - (long)special->terms / 2;
    if (special->ends == 'p')
        return (place % count + count) % count;
    if (special->ends != 'e')
        return place >= 0 && place < count ? place : -1;
    place = place < 0 ? -place : place;
    return place < count ? place : place < 2 * count - 1 ? 2 * count - 2 - place : place < 2 * count ? 1 : -1;
}

static bool add_term(Xpp *xpp, const XppSymbol *symbol, size_t member, size_t term, ExprList *terms)
{
    const XppSpecial *special = symbol->special;
    Span where = symbol->where;
    const XppScope scope = {0};
    size_t entry = special->kind == SPECIAL_CONV ? term : member * special->terms + term;
    double place = special->kind == SPECIAL_CONV ? (double)convolved(special, member, term) : (double)term;
    if (!xpp_spend(xpp, where, 4))
        return false;
    if (special->indices && !xpp_constant(xpp, entry_of(xpp, where, special->indices->table, entry), &place))
        return report_error(xpp->diagnostics, where, "entry %zu of its indices is not a finite number", entry);
    const Expr *weight = entry_of(xpp, where, special->weights->table, entry);
    if (place <= -1 || (weight->kind == EXPR_NUMBER && weight->number == 0))
        return true;
    const Expr *value = xpp_shifted(xpp, &scope, where, special->source, expr_number(xpp->arena, where, place), NULL);
    if (value && special->function) {
        const Expr *own = expr_number(xpp->arena, where, (double)member);
        const Expr *args[] = {value, xpp_shifted(xpp, &scope, where, special->target, own, NULL)};
        value = args[1] ? xpp_call(xpp, &scope, where, special->function, args) : NULL;
    }
    PUSH(xpp->arena, *terms, expr_binary(xpp->arena, where, OP_MULTIPLY, weight, value));
    return value != NULL;
}

// Each is a definition, made when it is first asked for.
static const Expr *member_of(Xpp *xpp, const XppSymbol *symbol, size_t member)
{
    XppSpecial *special = symbol->special;
    const char *wanted = arena_printf(xpp->arena, "%s_%zu", symbol->name, member);
    const Expr *name = map_get_name(&special->members, wanted);
    if (name)
        return name;
    name = expr_name(xpp->arena, symbol->where, xpp_new_name(xpp, wanted));
    map_put_name(xpp->arena, &special->members, wanted, name);
    ExprList terms = {0};
    for (size_t term = 0; term < special->terms; term++) {
        if (!add_term(xpp, symbol, member, term, &terms)) {
            xpp->gave_up = true; // every member would say the same
            return NULL;
        }
    }
    xpp_declare(xpp, DECLARE_DEFINITION, name->name, symbol->where,
                xpp_sum(xpp, symbol->where, terms.items, terms.count));
    return name;
}

const Expr *xpp_special_member(Xpp *xpp, Span where, const XppSymbol *symbol, const Expr *index)
{
    double member = 0;
    if (!xpp_constant(xpp, index, &member)) {
        report_error(xpp->diagnostics, where, "an index of a 'special' array that varies is not supported");
        return NULL;
    }
    return member > -1 && member < (double)symbol->special->count ? member_of(xpp, symbol, (size_t)member)
                                                                  : expr_number(xpp->arena, where, 0);
}
