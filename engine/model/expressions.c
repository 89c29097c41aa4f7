// The grammar of expressions.
#include "model/grammar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Habits from other languages, and characters that come along when an equation is pasted from a paper.
static const struct {
    const char *typed;
    const char *advice;
} habits[] = {
    {"&", "write 'and'"},
    {"|", "write 'or'"},
    {"!", "write 'not'"},
    {"%", "write mod(a, b); a comment starts with '#'"},
    {"?", "write if(condition, a, b)"},
    {"=", "write '==' to compare, or ';' between two statements"},
    {",", "the decimal point is '.', and ';' goes between two statements"},
    {"/", "a comment starts with '#'"},
    {"[", "a unit ends with ']' on the same line"},
    {"{", "brackets are '(' and ')'"},
    {"−", "type '-'"},
    {"–", "type '-'"},
    {"×", "type '*'"},
    {"·", "type '*'"},
    {"÷", "type '/'"},
    {"²", "type '^2'"},
    {"³", "type '^3'"},
    {"’", "type a plain apostrophe"},
    {"′", "type a plain apostrophe"},
};

static const Expr *signed_power(Parser *parser);

void parser_advance(Parser *parser)
{
    parser->previous = parser->token;
    parser->token = lexer_next(&parser->lexer);
}

bool parser_accept(Parser *parser, const char *text)
{
    bool found = token_is(parser->token, text);
    if (found)
        parser_advance(parser);
    return found;
}

bool parser_at_end(const Parser *parser)
{
    return parser->token.kind == TOKEN_END || parser->token.kind == TOKEN_BREAK;
}

static const char *advice_on(const Parser *parser)
{
    Token token = parser->token;
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (token_is(token, habits[i].typed))
            return arena_printf(parser->arena, "; %s", habits[i].advice);
    bool after_operand = parser->previous.kind == TOKEN_NUMBER || token_is(parser->previous, ")");
    bool same_line = span_line(parser->previous.where) == span_line(token.where);
    if (after_operand && same_line && (token.kind == TOKEN_NAME || token_is(token, "(")))
        return "; a product needs '*', and a unit goes in square brackets";
    return "";
}

bool parser_expected(Parser *parser, const char *what)
{
    Span where = parser->token.where;
    if (!parser_at_end(parser))
        return report_error(parser->diagnostics, where, "expected %s, not '%s'%s", what,
                            span_copy(parser->arena, where), advice_on(parser));
    Span last = parser->previous.where;
    return report_error(parser->diagnostics, (Span){last.source, last.offset + last.length, 0}, "expected %s", what);
}

bool parser_expect(Parser *parser, const char *text)
{
    return parser_accept(parser, text) || parser_expected(parser, arena_printf(parser->arena, "'%s'", text));
}

static bool expect_closing(Parser *parser, Span opening)
{
    if (parser_accept(parser, ")"))
        return true;
    if (parser_at_end(parser) || span_line(parser->previous.where) != span_line(parser->token.where))
        return report_error(parser->diagnostics, opening, "this '(' is never closed");
    return parser_expected(parser, "')'");
}

// call = name "(" (expression ("," expression)* ("when" expression)?)? ")"
static const Expr *call(Parser *parser, Expr *expr)
{
    Span opening = parser->previous.where;
    expr->kind = EXPR_CALL;
    if (parser_accept(parser, ")"))
        return expr;
    do {
        const Expr *argument = parser_expression(parser);
        if (!argument)
            return NULL;
        PUSH(parser->arena, expr->args, argument);
    } while (parser_accept(parser, ","));
    if (parser_accept(parser, "when")) {
        expr->window = parser_expression(parser);
        if (!expr->window)
            return NULL;
    }
    return expect_closing(parser, opening) ? expr : NULL;
}

// primary = number | name "'"? | call | "(" expression ")"
static const Expr *primary(Parser *parser)
{
    Token token = parser->token;
    if (parser_accept(parser, "(")) {
        const Expr *inner = parser_expression(parser);
        return inner && expect_closing(parser, token.where) ? inner : NULL;
    }
    if (token.kind != TOKEN_NUMBER && token.kind != TOKEN_NAME && !token_is(token, "if")) {
        parser_expected(parser, "a number, a name or '('");
        return NULL;
    }
    parser_advance(parser);
    const char *text = span_copy(parser->arena, token.where);
    Expr *expr = expr_new(parser->arena, token.kind == TOKEN_NUMBER ? EXPR_NUMBER : EXPR_NAME, token.where);
    if (token.kind == TOKEN_NUMBER) {
        expr->number = strtod(text, NULL);
        return isfinite(expr->number) || report_error(parser->diagnostics, token.where, "this number is too large")
                   ? expr
                   : NULL;
    }
    expr->name = text;
    if (parser_accept(parser, "'"))
        expr->kind = EXPR_DERIVATIVE;
    return expr->kind == EXPR_NAME && parser_accept(parser, "(") ? call(parser, expr) : expr;
}

// Every way back into the grammar passes here, which bounds the stack.
static const Expr *nested(Parser *parser, const Expr *rule(Parser *))
{
    if (parser->nesting > MAX_NESTING) {
        report_error(parser->diagnostics, parser->token.where, "this is nested more than %d deep", MAX_NESTING);
        return NULL;
    }
    parser->nesting++;
    const Expr *expr = rule(parser);
    parser->nesting--;
    return expr;
}

// signed_power = ("+" | "-") signed_power | primary (("^" | "**") signed_power)?
static const Expr *signed_power(Parser *parser)
{
    Span sign = parser->token.where;
    if (parser_accept(parser, "+"))
        return nested(parser, signed_power);
    if (parser_accept(parser, "-"))
        return expr_unary(parser->arena, sign, OP_NEGATE, nested(parser, signed_power));
    const Expr *base = primary(parser);
    sign = parser->token.where;
    if (base && (parser_accept(parser, "^") || parser_accept(parser, "**")))
        return expr_binary(parser->arena, sign, OP_POWER, base, nested(parser, signed_power));
    return base;
}

typedef struct {
    const char *text;
    Op op;
} Operator;

static const Expr *left_to_right(Parser *parser, const Expr *operand(Parser *), Operator first, Operator second)
{
    const Expr *left = operand(parser);
    for (int links = 0; left && (token_is(parser->token, first.text) || token_is(parser->token, second.text));
         links++) {
        Token sign = parser->token;
        if (links == MAX_CHAIN) {
            report_error(parser->diagnostics, sign.where,
                         "this is too large: more than %d operations in a row; group them in brackets", MAX_CHAIN);
            return NULL;
        }
        parser_advance(parser);
        left = expr_binary(parser->arena, sign.where, token_is(sign, first.text) ? first.op : second.op, left,
                           operand(parser));
    }
    return left;
}

// product = signed_power (("*" | "/") signed_power)*
static const Expr *product(Parser *parser)
{
    return left_to_right(parser, signed_power, (Operator){"*", OP_MULTIPLY}, (Operator){"/", OP_DIVIDE});
}

// sum = product (("+" | "-") product)*
static const Expr *sum(Parser *parser)
{
    return left_to_right(parser, product, (Operator){"+", OP_ADD}, (Operator){"-", OP_SUBTRACT});
}

static const Operator *comparison_at(const Parser *parser)
{
    static const Operator comparisons[] = {{"<", OP_LESS},        {">", OP_LESS},   {"<=", OP_LESS_EQUAL},
                                           {">=", OP_LESS_EQUAL}, {"==", OP_EQUAL}, {"!=", OP_EQUAL}};
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (token_is(parser->token, comparisons[i].text))
            return &comparisons[i];
    return NULL;
}

// comparison = sum (("<" | ">" | "<=" | ">=" | "==" | "!=") sum)?
static const Expr *comparison(Parser *parser)
{
    const Expr *left = sum(parser);
    const Operator *sign = left ? comparison_at(parser) : NULL;
    if (!sign)
        return left;
    Span where = parser->token.where;
    parser_advance(parser);
    const Expr *right = sum(parser);
    if (right && comparison_at(parser)) {
        report_error(parser->diagnostics, parser->token.where, "comparisons do not chain; write 'a < b and b < c'");
        return NULL;
    }
    return expr_infix(parser->arena, where, sign->text, sign->op, left, right);
}

// negation = "not" negation | comparison
static const Expr *negation(Parser *parser)
{
    Span sign = parser->token.where;
    return parser_accept(parser, "not") ? expr_unary(parser->arena, sign, OP_NOT, nested(parser, negation))
                                        : comparison(parser);
}

// conjunction = negation ("and" negation)*
static const Expr *conjunction(Parser *parser)
{
    return left_to_right(parser, negation, (Operator){"and", OP_AND}, (Operator){"and", OP_AND});
}

// disjunction = conjunction ("or" conjunction)*
static const Expr *disjunction(Parser *parser)
{
    return left_to_right(parser, conjunction, (Operator){"or", OP_OR}, (Operator){"or", OP_OR});
}

const Expr *parser_expression(Parser *parser)
{
    return nested(parser, disjunction);
}

Parser parser_new(Arena *arena, Span input, Diagnostics *diagnostics)
{
    Parser parser = {.arena = arena, .diagnostics = diagnostics, .lexer = lexer_new(input)};
    parser.token.where = (Span){input.source, input.offset, 0};
    parser_advance(&parser);
    return parser;
}

const Expr *parse_expression(Arena *arena, Span input, Diagnostics *diagnostics)
{
    Parser parser = parser_new(arena, input, diagnostics);
    while (token_is(parser.token, "\n"))
        parser_advance(&parser);
    const Expr *expr = parser_expression(&parser);
    while (expr && token_is(parser.token, "\n"))
        parser_advance(&parser);
    if (expr && parser.token.kind != TOKEN_END) {
        report_error(diagnostics, parser.token.where, "expected an operator, not '%s'%s",
                     span_copy(arena, parser.token.where), advice_on(&parser));
        return NULL;
    }
    return expr;
}
