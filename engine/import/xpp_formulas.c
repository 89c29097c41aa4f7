// The grammar of XPP's formulas, and what a formula uses.
#include "import/xpp.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

// Comparisons bind as tightly as ^, & as *, and | as +. All go from left to right.
typedef enum { LEVEL_SUM, LEVEL_PRODUCT, LEVEL_POWER, LEVEL_OPERAND } Level;

typedef struct {
    const char *text;
    Level level;
    Op op;
} Operator;

static const Operator operators[] = {
    {"**", LEVEL_POWER, OP_POWER},      {"^", LEVEL_POWER, OP_POWER},  {"<=", LEVEL_POWER, OP_LESS_EQUAL},
    {">=", LEVEL_POWER, OP_LESS_EQUAL}, {"<", LEVEL_POWER, OP_LESS},   {">", LEVEL_POWER, OP_LESS},
    {"==", LEVEL_POWER, OP_EQUAL},      {"!=", LEVEL_POWER, OP_EQUAL}, {"*", LEVEL_PRODUCT, OP_MULTIPLY},
    {"/", LEVEL_PRODUCT, OP_DIVIDE},    {"&", LEVEL_PRODUCT, OP_AND},  {"+", LEVEL_SUM, OP_ADD},
    {"-", LEVEL_SUM, OP_SUBTRACT},      {"|", LEVEL_SUM, OP_OR},
};

typedef struct {
    Xpp *xpp;
    const XppSymbol *function;
    Span text; // with no blanks, which mean nothing in a formula
    const char *lower;
    size_t at;
    int nesting;
} Formula;

static const Expr *chain(Formula *formula, Level level);

bool xpp_in_word(char letter)
{
    return letter && !strchr(" +-*/^<>=!&|(){}[],;'", letter);
}

size_t xpp_argument_number(const XppSymbol *function, const char *key)
{
    size_t count = function ? function->argument_keys.count : 0;
    for (size_t i = 0; i < count; i++)
        if (same_text(function->argument_keys.items[i], key))
            return i + 1;
    return 0;
}

static Span ahead(const Formula *formula, size_t length)
{
    return span_part(formula->text, formula->at, formula->at + length);
}

static bool accept(Formula *formula, const char *text)
{
    bool found = starts_with(formula->lower + formula->at, text);
    formula->at += found ? strlen(text) : 0;
    return found;
}

static bool expected(const Formula *formula, const char *what)
{
    return report_error(formula->xpp->diagnostics, ahead(formula, formula->at < formula->text.length), "expected %s",
                        what);
}

static bool expect(Formula *formula, const char *text)
{
    return accept(formula, text) || expected(formula, arena_printf(formula->xpp->arena, "'%s'", text));
}

// As in XPP the longest declared name wins, be it 5HT or k-1. Gives 0 where a number starts.
static size_t name_length(const Formula *formula)
{
    Xpp *xpp = formula->xpp;
    const char *text = formula->lower + formula->at;
    size_t word = 0;
    while (xpp_in_word(text[word]))
        word++;
    for (size_t length = strnlen(text, xpp->longest_odd_name); word && length > word; length--) {
        char odd[XPP_MAX_ODD_NAME + 1] = {0};
        if (!xpp_in_word(text[length]) && map_get_name(&xpp->by_key, memcpy(odd, text, length)))
            return length;
    }
    if (!isdigit((unsigned char)*text) && *text != '.')
        return word + (word == 1 && starts_with(text, "i'"));
    const char *key = arena_copy_text(xpp->arena, text, word);
    return map_get_name(&xpp->by_key, key) || xpp_argument_number(formula->function, key) ? word : 0;
}

// arguments = "(" sum ("," sum)* ")"
static bool arguments(Formula *formula, Expr *call)
{
    if (!expect(formula, "("))
        return false;
    do {
        const Expr *argument = chain(formula, LEVEL_SUM);
        if (!argument)
            return false;
        PUSH(formula->xpp->arena, call->args, argument);
    } while (accept(formula, ","));
    return expect(formula, ")");
}

// call = name arguments | "if" arguments "then" arguments "else" arguments | "sum" arguments "of" arguments
static const Expr *call(Formula *formula, Expr *expr)
{
    expr->kind = EXPR_CALL;
    if (!arguments(formula, expr))
        return NULL;
    if (same_text(expr->name, "if"))
        return expect(formula, "then") && arguments(formula, expr) && expect(formula, "else") &&
                       arguments(formula, expr)
                   ? expr
                   : NULL;
    bool is_sum = same_text(expr->name, "sum") && !map_get_name(&formula->xpp->by_key, "sum");
    return !is_sum || (expect(formula, "of") && arguments(formula, expr)) ? expr : NULL;
}

static const Expr *number(Formula *formula)
{
    double value = 0;
    size_t length = xpp_leading_number(formula->xpp, xpp_rest(formula->text, formula->at), &value);
    if (!length || !isfinite(value)) {
        expected(formula, length ? "a smaller number" : "a number, a name or '('");
        return NULL;
    }
    Span where = ahead(formula, length);
    formula->at += length;
    return expr_number(formula->xpp->arena, where, value);
}

// operand = ("-" | "+" | "not") signed | "(" sum ")" | number | name | call
static const Expr *operand(Formula *formula, Level signed_level)
{
    Arena *arena = formula->xpp->arena;
    Span sign = ahead(formula, formula->at < formula->text.length);
    if (accept(formula, "+"))
        return chain(formula, signed_level);
    if (accept(formula, "-"))
        return expr_unary(arena, sign, OP_NEGATE, chain(formula, signed_level));
    if (accept(formula, "(")) {
        const Expr *inner = chain(formula, LEVEL_SUM);
        return inner && expect(formula, ")") ? inner : NULL;
    }
    size_t length = name_length(formula);
    if (!length)
        return number(formula);
    Expr *expr = expr_new(arena, EXPR_NAME, ahead(formula, length));
    expr->name = arena_copy_text(arena, formula->lower + formula->at, length);
    formula->at += length;
    char next = formula->lower[formula->at];
    if (same_text(expr->name, "int") && (next == '{' || next == '[')) {
        report_error(formula->xpp->diagnostics, expr->where, "Volterra integrals, int{...}, are not supported");
        return NULL;
    }
    if (next == '(' && same_text(expr->name, "not"))
        return expr_unary(arena, expr->where, OP_NOT, chain(formula, signed_level));
    return next == '(' ? call(formula, expr) : expr;
}

static const Expr *nested_operand(Formula *formula, Level signed_level)
{
    if (formula->nesting > MAX_NESTING) {
        report_error(formula->xpp->diagnostics, ahead(formula, 0), "this is nested more than %d deep", MAX_NESTING);
        return NULL;
    }
    formula->nesting++;
    const Expr *expr = operand(formula, signed_level);
    formula->nesting--;
    return expr;
}

static const Operator *operator_ahead(const Formula *formula)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (starts_with(formula->lower + formula->at, operators[i].text))
            return &operators[i];
    return NULL;
}

// sum = product (("+" | "-" | "|") product)*, and so on down the levels. A sign takes in the powers after it.
static const Expr *chain(Formula *formula, Level level)
{
    Arena *arena = formula->xpp->arena;
    const Expr *left = nested_operand(formula, level == LEVEL_OPERAND ? LEVEL_OPERAND : LEVEL_POWER);
    for (const Operator *sign; left && (sign = operator_ahead(formula)) && sign->level >= level;) {
        Span where = ahead(formula, strlen(sign->text));
        formula->at += where.length;
        left = expr_infix(arena, where, sign->text, sign->op, left, chain(formula, sign->level + 1));
    }
    return left;
}

const Expr *xpp_parse(Xpp *xpp, Span text, const XppSymbol *function)
{
    text = xpp_without_blanks(xpp, text);
    Formula formula = {xpp, function, text, xpp_key(xpp, text), 0, 0};
    const Expr *expr = chain(&formula, LEVEL_SUM);
    accept(&formula, ";");
    return expr && (formula.at == text.length || expected(&formula, "an operator")) ? expr : NULL;
}

unsigned xpp_uses_of(Xpp *xpp, XppSymbol *symbol)
{
    if (symbol->kind == XPP_TIME)
        return XPP_USES_TIME;
    if (symbol->kind == XPP_TABLE)
        return 0;
    if (symbol->is_assigned)
        return XPP_USES_ASSIGNED;
    if (symbol->kind == XPP_STATE || symbol->kind == XPP_WIENER || symbol->kind == XPP_SPECIAL)
        return XPP_USES_STATE | (symbol->kind == XPP_SPECIAL ? XPP_USES_CONTEXT : 0);
    if (!symbol->knows_uses && symbol->formula) {
        symbol->knows_uses = true;
        symbol->uses = xpp_uses(xpp, symbol->formula, symbol);
    }
    if (symbol->kind == XPP_FUNCTION)
        return symbol->uses;
    return symbol->uses &
           (symbol->kind == XPP_DERIVED ? XPP_USES_VARIABLE | XPP_USES_TIME : ~(unsigned)XPP_USES_CONTEXT);
}

static unsigned uses_of_name(Xpp *xpp, const char *key)
{
    static const char *const drawing[] = {"ran", "normal", "poisson"};
    static const char *const placed[] = {"i'", "sum", "shift", "del_shft", "delay"};
    XppSymbol *symbol = map_get_name(&xpp->by_key, key);
    if (symbol)
        return xpp_uses_of(xpp, symbol);
    for (size_t i = 0; i < COUNT_OF(drawing); i++)
        if (same_text(key, drawing[i]))
            return XPP_USES_DRAWS;
    for (size_t i = 0; i < COUNT_OF(placed); i++)
        if (same_text(key, placed[i]))
            return XPP_USES_CONTEXT;
    return 0;
}

unsigned xpp_uses(Xpp *xpp, const Expr *formula, const XppSymbol *function)
{
    if (!xpp_descend(xpp, formula->where))
        return 0;
    bool is_argument = formula->kind == EXPR_NAME && xpp_argument_number(function, formula->name);
    unsigned uses = formula->name && !is_argument ? uses_of_name(xpp, formula->name) : 0;
    FOR_EACH(argument, formula->args)
        uses |= xpp_uses(xpp, *argument, function);
    xpp->depth--;
    return uses;
}
