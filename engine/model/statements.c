// The grammar of statements.
#include "model/grammar.h"

#include "base/number.h"
#include "base/suggest.h"

enum { MAX_NAME_BYTES = 10000, MAX_ARGUMENTS = 250 };

static const char *new_name(Parser *parser)
{
    Token token = parser->token;
    const char *name = span_copy(parser->arena, token.where);
    if (token.kind != TOKEN_NAME && token.kind != TOKEN_KEYWORD) {
        parser_expected(parser, "a name");
        return NULL;
    }
    if (token.where.length > MAX_NAME_BYTES) {
        report_error(parser->diagnostics, token.where, "a name may have at most %d letters", MAX_NAME_BYTES);
        return NULL;
    }
    if (!is_free_name(name)) {
        report_error(parser->diagnostics, token.where, "'%s' is reserved; choose another name", name);
        return NULL;
    }
    parser_advance(parser);
    return name;
}

static const char *unit(Parser *parser)
{
    if (parser->token.kind != TOKEN_UNIT)
        return NULL;
    Span inside = parser->token.where;
    parser_advance(parser);
    return arena_copy_text(parser->arena, span_chars(inside) + 1, inside.length - 2);
}

// arguments = (name ("," name)*)? ")"
static bool arguments(Parser *parser, Declaration *function)
{
    Map seen = {0};
    while (!parser_accept(parser, ")")) {
        if (function->arguments.count && !parser_expect(parser, ","))
            return false;
        if (function->arguments.count == MAX_ARGUMENTS)
            return report_error(parser->diagnostics, parser->token.where, "a function takes at most %d arguments",
                                MAX_ARGUMENTS);
        // t is reserved, but f(t) = ... has only one meaning.
        const char *name = parser_accept(parser, "t") ? "t" : new_name(parser);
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
    statement->name =
        token_is(parser->token, "do") && span_chars(parser->token.where)[2] == '/' && parser_accept(parser, "do")
            ? "do"
            : new_name(parser);
    if (!statement->name)
        return false;
    if (parser_accept(parser, "(")) {
        statement->kind = DECLARE_FUNCTION;
        return arguments(parser, statement);
    }
    if (statement->name[0] == 'd' && statement->name[1] && parser_accept(parser, "/")) {
        statement->kind = DECLARE_DERIVATIVE;
        statement->name++;
        return parser_expect(parser, "dt");
    }
    if (parser_accept(parser, "'"))
        statement->kind = DECLARE_DERIVATIVE;
    if (parser->token.kind != TOKEN_NAME || statement->kind != DECLARE_DEFINITION)
        return true;
    Suggestion suggestion = {.typed = statement->name};
    suggestion_offer(&suggestion, "param");
    suggestion_offer(&suggestion, "state");
    suggestion_offer(&suggestion, "alias");
    return report_error(parser->diagnostics, statement->where, "no statement starts with '%s'%s", statement->name,
                        suggestion_text(parser->arena, &suggestion));
}

static const Expr *name_of_value(Parser *parser)
{
    Expr *expr = expr_new(parser->arena, EXPR_NAME, parser->token.where);
    expr->name = new_name(parser);
    return expr->name ? expr : NULL;
}

// action = name ("=" | "+=" | "-=" | "*=" | "/=") expression
static bool action(Parser *parser, Declaration *event)
{
    static const struct {
        const char *text;
        Op op;
    } changes[] = {{"+=", OP_ADD}, {"-=", OP_SUBTRACT}, {"*=", OP_MULTIPLY}, {"/=", OP_DIVIDE}};
    Action parsed = {name_of_value(parser), NULL};
    Span sign = parser->token.where;
    size_t change = 0;
    while (change < COUNT_OF(changes) && !parser_accept(parser, changes[change].text))
        change++;
    if (!parsed.target || (change == COUNT_OF(changes) && !parser_expect(parser, "=")))
        return false;
    parsed.value = parser_expression(parser);
    if (change < COUNT_OF(changes))
        parsed.value = expr_binary(parser->arena, sign, changes[change].op, parsed.target, parsed.value);
    PUSH(parser->arena, event->actions, parsed);
    return parsed.value != NULL;
}

// names = name ("," name)*
static bool names(Parser *parser, ExprList *list)
{
    do {
        const Expr *name = name_of_value(parser);
        if (!name)
            return false;
        PUSH(parser->arena, *list, name);
    } while (parser_accept(parser, ","));
    return true;
}

// hold = (names | "[" names "]")? "for" expression
static bool hold(Parser *parser, Declaration *event)
{
    Span list = parser->token.where;
    if (parser->token.kind == TOKEN_UNIT) {
        Parser inside = parser_new(parser->arena, span_part(list, 1, list.length - 1), parser->diagnostics);
        if (!names(&inside, &event->held) || (inside.token.kind != TOKEN_END && !parser_expected(&inside, "','")))
            return false;
        parser_advance(parser);
    } else if (parser->token.kind == TOKEN_NAME && !names(parser, &event->held)) {
        return false;
    }
    event->hold = parser_expect(parser, "for") ? parser_expression(parser) : NULL;
    return event->hold != NULL;
}

// event = "when" expression ("do" action ("," action)*)? ("hold" hold)?
static bool event(Parser *parser, Declaration *result)
{
    result->value = parser_expect(parser, "when") ? parser_expression(parser) : NULL;
    if (!result->value)
        return false;
    for (bool more = parser_accept(parser, "do"); more; more = parser_accept(parser, ","))
        if (!action(parser, result))
            return false;
    return !parser_accept(parser, "hold") || hold(parser, result);
}

// number = ("+" | "-")? digits
static bool plain_number(Parser *parser, double *value)
{
    Span first = parser->token.where;
    const Expr *expr = parser_expression(parser);
    if (!expr)
        return false;
    bool negative = expr->kind == EXPR_OPERATION && expr->op == OP_NEGATE;
    expr = negative ? expr->args.items[0] : expr;
    *value = negative ? -expr->number : expr->number;
    return expr->kind == EXPR_NUMBER || report_error(parser->diagnostics, span_between(first, parser->previous.where),
                                                     "a table holds plain numbers");
}

// knots = "(" number "," number ")" ("," knots)?
static bool knots(Parser *parser, Declaration *table)
{
    LIST(double) xs = {0};
    LIST(double) ys = {0};
    do {
        double x = 0;
        double y = 0;
        if (!parser_expect(parser, "(") || !plain_number(parser, &x))
            return false;
        if (xs.count && x <= xs.items[xs.count - 1])
            return report_error(parser->diagnostics, parser->previous.where,
                                "a table's x must increase, but %s follows %s", number_text(parser->arena, x),
                                number_text(parser->arena, xs.items[xs.count - 1]));
        if (!parser_expect(parser, ",") || !plain_number(parser, &y) || !parser_expect(parser, ")"))
            return false;
        PUSH(parser->arena, xs, x);
        PUSH(parser->arena, ys, y);
    } while (parser_accept(parser, ","));
    FOR_EACH(y, ys)
        PUSH(parser->arena, xs, *y);
    table->knots = xs.items;
    table->knot_count = ys.count;
    return true;
}

// table = "=" (string | knots)
static bool table(Parser *parser, Declaration *result)
{
    if (!parser_expect(parser, "="))
        return false;
    if (token_is(parser->token, "("))
        return knots(parser, result);
    Span quoted = parser->token.where;
    if (parser->token.kind != TOKEN_STRING || quoted.length < 3)
        return parser_expected(parser, "a file's name in quotes, or points such as (0, 1), (2, 5)");
    result->file = span_part(quoted, 1, quoted.length - 1);
    parser_advance(parser);
    return true;
}

// head = ("param" | "state" | "next" | "noise" | "table" | "event") name | target
static bool head(Parser *parser, Declaration *result)
{
    for (DeclarationKind kind = 0; kind < DECLARE_TIME; kind++) {
        if (declaration_keyword(kind) && parser_accept(parser, declaration_keyword(kind))) {
            *result = (Declaration){.kind = kind, .where = parser->token.where};
            result->name = new_name(parser);
            return result->name != NULL;
        }
    }
    return target(parser, result);
}

static bool body(Parser *parser, Declaration *result)
{
    if (result->kind == DECLARE_EVENT)
        return event(parser, result);
    if (result->kind == DECLARE_TABLE)
        return table(parser, result);
    if (result->kind == DECLARE_NOISE || result->kind == DECLARE_TIME)
        return true;
    result->value = parser_expect(parser, "=") ? parser_expression(parser) : NULL;
    return result->value != NULL;
}

// 'on' is not reserved: no other statement starts with these two names.
static bool at_handler(const Parser *parser)
{
    Lexer ahead = parser->lexer;
    Token second = lexer_next(&ahead);
    return token_is(parser->token, "on") && (token_is(second, "pre") || token_is(second, "post"));
}

// handler = "on" ("pre" | "post") "do" action ("," action)*
static bool handler(Parser *parser, Declaration *result)
{
    parser_advance(parser);
    result->kind = DECLARE_HANDLER;
    result->position = token_is(parser->token, "pre") ? PRE : POST;
    result->name = result->position == PRE ? "on pre" : "on post";
    parser_advance(parser);
    for (bool more = parser_expect(parser, "do"); more && action(parser, result); more = true)
        if (!parser_accept(parser, ","))
            return parser_at_end(parser) || parser_expected(parser, "',' or the end of the statement");
    return false;
}

// statement = handler | "time" unit | head (event | table | "=" expression)? unit?
static bool statement(Parser *parser, Declaration *result)
{
    Token first = parser->token;
    *result = (Declaration){.where = first.where};
    if (token_is(first, "+") || token_is(first, "-") || token_is(first, "*"))
        return report_error(parser->diagnostics, first.where,
                            "a statement cannot start with an operator; to go on, end the line above with it");
    if (at_handler(parser))
        return handler(parser, result);
    if (!head(parser, result))
        return false;
    if (token_is(first, "time") && parser->token.kind == TOKEN_UNIT)
        result->kind = DECLARE_TIME;
    if (!body(parser, result))
        return false;
    result->unit = unit(parser);
    return parser_at_end(parser) || parser_expected(parser, result->value ? "an operator or the end of the statement"
                                                                          : "the end of the statement");
}

// Each is a new name, and the name that it stands for.
typedef LIST(Action) Aliases;

// 'alias' is not reserved: no other statement starts with two names.
static bool at_alias(const Parser *parser)
{
    Lexer ahead = parser->lexer;
    return token_is(parser->token, "alias") && lexer_next(&ahead).kind == TOKEN_NAME;
}

// alias = "alias" names "=" name
static bool alias(Parser *parser, Aliases *aliases)
{
    ExprList others = {0};
    parser_advance(parser);
    const Expr *meaning = names(parser, &others) && parser_expect(parser, "=") ? name_of_value(parser) : NULL;
    if (!meaning)
        return false;
    FOR_EACH(other, others)
        PUSH(parser->arena, *aliases, (Action){*other, meaning});
    return parser_at_end(parser) || parser_expected(parser, "the end of the statement");
}

static bool add_alias(Arena *arena, Model *model, const Expr *name, const Expr *meaning, Diagnostics *diagnostics)
{
    Declaration *declaration = model_find(model, meaning->name);
    if (!declaration) {
        Suggestion suggestion = {.typed = meaning->name};
        FOR_EACH(other, model->declarations)
            suggestion_offer(&suggestion, (*other)->name);
        return report_error(diagnostics, meaning->where, "unknown name '%s'%s", meaning->name,
                            suggestion_text(arena, &suggestion));
    }
    if (model_find(model, name->name) || model_ambiguity(arena, model, name->name))
        return report_error(diagnostics, name->where, "'%s' already has a meaning", name->name);
    model_add_alias(arena, model, name->name, declaration);
    return true;
}

// A statement may name what it declares by an alias.
static bool add_all(Arena *arena, Model *model, Statements statements, Aliases aliases, Diagnostics *diagnostics)
{
    Map meanings = {0};
    FOR_EACH(next, aliases)
        map_put_name(arena, &meanings, next->target->name, next->value->name);
    FOR_EACH(statement, statements) {
        const char *meaning = map_get_name(&meanings, statement->name);
        statement->name = meaning ? meaning : statement->name;
    }
    bool added = model_add(arena, model, statements, diagnostics);
    FOR_EACH(next, aliases)
        added &= !enough_mistakes(diagnostics) && add_alias(arena, model, next->target, next->value, diagnostics);
    return added;
}

// After a mistake, open brackets cannot be trusted to close.
static void skip_to_next_statement(Parser *parser)
{
    while (!parser_at_end(parser)) {
        parser->lexer.open_brackets = 0;
        parser_advance(parser);
    }
    parser->lexer.open_brackets = 0;
}

bool parse_model(Arena *arena, Span input, Model *model, Diagnostics *diagnostics)
{
    Parser parser = parser_new(arena, input, diagnostics);
    Statements statements = {0};
    Aliases aliases = {0};
    bool parsed = true;
    while (parser.token.kind != TOKEN_END && !enough_mistakes(diagnostics)) {
        Declaration next;
        if (parser.token.kind == TOKEN_BREAK) {
            parser_advance(&parser);
            continue;
        }
        bool is_alias = at_alias(&parser);
        if (is_alias ? !alias(&parser, &aliases) : !statement(&parser, &next)) {
            parsed = false;
            skip_to_next_statement(&parser);
        } else if (!is_alias) {
            PUSH(arena, statements, next);
        }
    }
    return parsed && add_all(arena, model, statements, aliases, diagnostics);
}

bool parse_actions(Arena *arena, Span input, Declaration *owner, Diagnostics *diagnostics)
{
    Parser parser = parser_new(arena, input, diagnostics);
    do {
        while (parser.token.kind == TOKEN_BREAK)
            parser_advance(&parser);
        if (parser.token.kind == TOKEN_END && owner->actions.count)
            return true;
        if (!action(&parser, owner))
            return false;
    } while (parser_accept(&parser, ",") || parser_at_end(&parser));
    return parser_expected(&parser, "an operator, ',' or the end");
}
