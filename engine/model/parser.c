#include "model/parser.h"

#include "base/suggest.h"
#include "model/lexer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 200 };

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Lexer lexer;
    Token token;
    Token previous;
    int nesting;
} Parser;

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

static const Expr *expression(Parser *parser);
static const Expr *signed_power(Parser *parser);

static void advance(Parser *parser)
{
    parser->previous = parser->token;
    parser->token = lexer_next(&parser->lexer);
}

static bool accept(Parser *parser, const char *text)
{
    bool found = token_is(parser->token, text);
    if (found)
        advance(parser);
    return found;
}

static bool at_statement_end(const Parser *parser)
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

static bool expected(Parser *parser, const char *what)
{
    Span where = parser->token.where;
    if (!at_statement_end(parser))
        return report_error(parser->diagnostics, where, "expected %s, not '%s'%s", what,
                            span_copy(parser->arena, where), advice_on(parser));
    Span last = parser->previous.where;
    return report_error(parser->diagnostics, (Span){last.source, last.offset + last.length, 0}, "expected %s", what);
}

static bool expect(Parser *parser, const char *text)
{
    return accept(parser, text) || expected(parser, arena_printf(parser->arena, "'%s'", text));
}

static bool expect_closing(Parser *parser, Span opening)
{
    if (accept(parser, ")"))
        return true;
    if (at_statement_end(parser) || span_line(parser->previous.where) != span_line(parser->token.where))
        return report_error(parser->diagnostics, opening, "this '(' is never closed");
    return expected(parser, "')'");
}

static Expr *new_expr(Parser *parser, ExprKind kind, Span where)
{
    Expr *expr = NEW(parser->arena, Expr);
    *expr = (Expr){.kind = kind, .where = where};
    return expr;
}

static const Expr *unary(Parser *parser, Span sign, Op op, const Expr *operand)
{
    if (!operand)
        return NULL;
    Expr *expr = new_expr(parser, EXPR_OPERATION, sign);
    expr->op = op;
    PUSH(parser->arena, expr->args, operand);
    return expr;
}

static const Expr *binary(Parser *parser, Span sign, Op op, const Expr *left, const Expr *right)
{
    Expr *expr = right ? (Expr *)unary(parser, sign, op, left) : NULL;
    if (expr)
        PUSH(parser->arena, expr->args, right);
    return expr;
}

// call = name "(" (expression ("," expression)*)? ")"
static const Expr *call(Parser *parser, Expr *expr)
{
    Span opening = parser->previous.where;
    expr->kind = EXPR_CALL;
    if (accept(parser, ")"))
        return expr;
    do {
        const Expr *argument = expression(parser);
        if (!argument)
            return NULL;
        PUSH(parser->arena, expr->args, argument);
    } while (accept(parser, ","));
    return expect_closing(parser, opening) ? expr : NULL;
}

// primary = number | name "'"? | call | "(" expression ")"
static const Expr *primary(Parser *parser)
{
    Token token = parser->token;
    if (accept(parser, "(")) {
        const Expr *inner = expression(parser);
        return inner && expect_closing(parser, token.where) ? inner : NULL;
    }
    if (token.kind != TOKEN_NUMBER && token.kind != TOKEN_NAME && !token_is(token, "if")) {
        expected(parser, "a number, a name or '('");
        return NULL;
    }
    advance(parser);
    const char *text = span_copy(parser->arena, token.where);
    Expr *expr = new_expr(parser, token.kind == TOKEN_NUMBER ? EXPR_NUMBER : EXPR_NAME, token.where);
    if (token.kind == TOKEN_NUMBER) {
        expr->number = strtod(text, NULL);
        return isfinite(expr->number) || report_error(parser->diagnostics, token.where, "this number is too large")
                   ? expr
                   : NULL;
    }
    expr->name = text;
    if (accept(parser, "'"))
        expr->kind = EXPR_DERIVATIVE;
    return expr->kind == EXPR_NAME && accept(parser, "(") ? call(parser, expr) : expr;
}

// Every way back into the grammar passes here, which bounds the stack.
static const Expr *nested(Parser *parser, const Expr *rule(Parser *))
{
    if (parser->nesting == MAX_NESTING) {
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
    if (accept(parser, "+"))
        return nested(parser, signed_power);
    if (accept(parser, "-"))
        return unary(parser, sign, OP_NEGATE, nested(parser, signed_power));
    const Expr *base = primary(parser);
    sign = parser->token.where;
    if (base && (accept(parser, "^") || accept(parser, "**")))
        return binary(parser, sign, OP_POWER, base, nested(parser, signed_power));
    return base;
}

typedef struct {
    const char *text;
    Op op;
} Operator;

static const Expr *left_to_right(Parser *parser, const Expr *operand(Parser *), Operator first, Operator second)
{
    const Expr *left = operand(parser);
    while (left && (token_is(parser->token, first.text) || token_is(parser->token, second.text))) {
        Token sign = parser->token;
        advance(parser);
        left = binary(parser, sign.where, token_is(sign, first.text) ? first.op : second.op, left, operand(parser));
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
    advance(parser);
    const Expr *right = sum(parser);
    if (right && comparison_at(parser)) {
        report_error(parser->diagnostics, parser->token.where, "comparisons do not chain; write 'a < b and b < c'");
        return NULL;
    }
    bool mirrored = sign->text[0] == '>';
    const Expr *expr = binary(parser, where, sign->op, mirrored ? right : left, mirrored ? left : right);
    return sign->text[0] == '!' ? unary(parser, where, OP_NOT, expr) : expr;
}

// negation = "not" negation | comparison
static const Expr *negation(Parser *parser)
{
    Span sign = parser->token.where;
    return accept(parser, "not") ? unary(parser, sign, OP_NOT, nested(parser, negation)) : comparison(parser);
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

static const Expr *expression(Parser *parser)
{
    return nested(parser, disjunction);
}

static const char *new_name(Parser *parser)
{
    Token token = parser->token;
    const char *name = span_copy(parser->arena, token.where);
    if (token.kind != TOKEN_NAME && token.kind != TOKEN_KEYWORD) {
        expected(parser, "a name");
        return NULL;
    }
    if (!is_free_name(name)) {
        report_error(parser->diagnostics, token.where, "'%s' is reserved; choose another name", name);
        return NULL;
    }
    advance(parser);
    return name;
}

static const char *unit(Parser *parser)
{
    if (parser->token.kind != TOKEN_UNIT)
        return NULL;
    Span inside = parser->token.where;
    advance(parser);
    return arena_copy_text(parser->arena, span_chars(inside) + 1, inside.length - 2);
}

// arguments = (name ("," name)*)? ")"
static bool arguments(Parser *parser, Declaration *function)
{
    Map seen = {0};
    while (!accept(parser, ")")) {
        if (function->arguments.count && !expect(parser, ","))
            return false;
        // t is reserved, but f(t) = ... has only one meaning.
        const char *name = accept(parser, "t") ? "t" : new_name(parser);
        if (!name)
            return false;
        if (map_get_name(&seen, name))
            return report_error(parser->diagnostics, parser->previous.where, "two arguments are named '%s'", name);
        map_put_name(parser->arena, &seen, name, name);
        PUSH(parser->arena, function->arguments, name);
    }
    return true;
}

// target = name | name "(" arguments | name "'" | "d"name "/" "dt"
static bool target(Parser *parser, Declaration *statement)
{
    statement->kind = DECLARE_DEFINITION;
    // The derivative of a state named o starts with a keyword.
    statement->name = token_is(parser->token, "do") && span_chars(parser->token.where)[2] == '/' && accept(parser, "do")
                          ? "do"
                          : new_name(parser);
    if (!statement->name)
        return false;
    if (accept(parser, "(")) {
        statement->kind = DECLARE_FUNCTION;
        return arguments(parser, statement);
    }
    if (statement->name[0] == 'd' && statement->name[1] && accept(parser, "/")) {
        statement->kind = DECLARE_DERIVATIVE;
        statement->name++;
        return expect(parser, "dt");
    }
    if (accept(parser, "'"))
        statement->kind = DECLARE_DERIVATIVE;
    if (parser->token.kind != TOKEN_NAME || statement->kind != DECLARE_DEFINITION)
        return true;
    Suggestion suggestion = {.typed = statement->name};
    suggestion_offer(&suggestion, "param");
    suggestion_offer(&suggestion, "state");
    return report_error(parser->diagnostics, statement->where, "no statement starts with '%s'%s", statement->name,
                        suggestion_text(parser->arena, &suggestion));
}

static bool starts_later_feature(Token token)
{
    return token_is(token, "noise") || token_is(token, "table") || token_is(token, "event") || token_is(token, "next");
}

// statement = "time" unit | (("param" | "state") name | target) "=" expression unit?
static bool statement(Parser *parser, Declaration *result)
{
    Token first = parser->token;
    *result = (Declaration){.where = first.where};
    if (starts_later_feature(first))
        return report_error(parser->diagnostics, first.where, "'%s' statements are not supported in this version",
                            span_copy(parser->arena, first.where));
    if (token_is(first, "+") || token_is(first, "-") || token_is(first, "*"))
        return report_error(parser->diagnostics, first.where,
                            "a statement cannot start with an operator; to go on, end the line above with it");
    if (accept(parser, "param") || accept(parser, "state")) {
        result->kind = token_is(first, "param") ? DECLARE_PARAMETER : DECLARE_STATE;
        result->where = parser->token.where;
        result->name = new_name(parser);
        if (!result->name)
            return false;
    } else if (!target(parser, result)) {
        return false;
    }
    if (token_is(first, "time") && parser->token.kind == TOKEN_UNIT) {
        result->kind = DECLARE_TIME;
    } else {
        result->value = expect(parser, "=") ? expression(parser) : NULL;
        if (!result->value)
            return false;
    }
    result->unit = unit(parser);
    return at_statement_end(parser) || expected(parser, "an operator or the end of the statement");
}

static Parser parser_new(Arena *arena, Span input, Diagnostics *diagnostics)
{
    Parser parser = {.arena = arena, .diagnostics = diagnostics, .lexer = lexer_new(input)};
    parser.token.where = (Span){input.source, input.offset, 0};
    advance(&parser);
    return parser;
}

// After a mistake, open brackets cannot be trusted to close.
static void skip_to_next_statement(Parser *parser)
{
    while (!at_statement_end(parser)) {
        parser->lexer.open_brackets = 0;
        advance(parser);
    }
    parser->lexer.open_brackets = 0;
}

bool parse_model(Arena *arena, Span input, Model *model, Diagnostics *diagnostics)
{
    Parser parser = parser_new(arena, input, diagnostics);
    Statements statements = {0};
    bool parsed = true;
    while (parser.token.kind != TOKEN_END && !enough_mistakes(diagnostics)) {
        Declaration next;
        if (parser.token.kind == TOKEN_BREAK) {
            advance(&parser);
        } else if (statement(&parser, &next)) {
            PUSH(arena, statements, next);
        } else {
            parsed = false;
            skip_to_next_statement(&parser);
        }
    }
    return parsed && model_add(arena, model, statements, diagnostics);
}

const Expr *parse_expression(Arena *arena, Span input, Diagnostics *diagnostics)
{
    Parser parser = parser_new(arena, input, diagnostics);
    while (token_is(parser.token, "\n"))
        advance(&parser);
    const Expr *expr = expression(&parser);
    while (expr && token_is(parser.token, "\n"))
        advance(&parser);
    if (expr && parser.token.kind != TOKEN_END) {
        report_error(diagnostics, parser.token.where, "expected an operator, not '%s'%s",
                     span_copy(arena, parser.token.where), advice_on(&parser));
        return NULL;
    }
    return expr;
}
