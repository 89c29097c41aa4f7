#include "model/lexer.h"

#include "base/number.h"

#include <ctype.h>
#include <string.h>

static const char *const keywords[] = {"param", "state", "noise", "table", "event", "next", "when",
                                       "do",    "hold",  "for",   "and",   "or",    "not",  "if"};
static const char *const long_symbols[] = {"**", "<=", ">=", "==", "!=", "+=", "-=", "*=", "/="};

Lexer lexer_new(Span input)
{
    return (Lexer){.input = input, .at = input.offset};
}

bool token_is(Token token, const char *text)
{
    return token.where.length == strlen(text) && starts_with(span_chars(token.where), text);
}

// Accented, Greek and Cyrillic letters and the micro sign are two bytes of UTF-8. So are the signs × and ÷.
size_t letter_length(const char *text)
{
    unsigned char lead = (unsigned char)text[0];
    if (isalpha(lead) || lead == '_')
        return 1;
    if (lead < 0xC2 || lead > 0xD4 || ((unsigned char)text[1] & 0xC0) != 0x80)
        return 0;
    bool is_sign = lead == 0xC2 ? !starts_with(text, "µ") : starts_with(text, "×") || starts_with(text, "÷");
    return is_sign ? 0 : 2;
}

// A dot joins the parts of a name such as self.index.
static size_t name_length(const char *text)
{
    size_t length = letter_length(text);
    for (size_t more = length; more; length += more) {
        const char *next = text + length;
        more = isdigit((unsigned char)*next) || (*next == '.' && letter_length(next + 1)) ? 1 : letter_length(next);
    }
    return length;
}

static bool is_keyword(const char *text, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strlen(keywords[i]) == length && starts_with(text, keywords[i]))
            return true;
    return false;
}

const char *declaration_keyword(DeclarationKind kind)
{
    static const char *const words[] = {
        [DECLARE_PARAMETER] = "param", [DECLARE_STATE] = "state", [DECLARE_NEXT] = "next",
        [DECLARE_NOISE] = "noise",     [DECLARE_TABLE] = "table", [DECLARE_EVENT] = "event"};
    return kind < COUNT_OF(words) ? words[kind] : NULL;
}

bool is_free_name(const char *text)
{
    size_t length = strlen(text);
    return length > 0 && name_length(text) == length && !is_keyword(text, length) && !same_text(text, "t") &&
           !same_text(text, "dt") && !starts_with(text, "self.");
}

// Elsewhere an apostrophe marks a derivative.
static size_t string_length(const char *text)
{
    if (*text != '\'' && *text != '"')
        return 0;
    size_t inside = strcspn(text + 1, *text == '"' ? "\"\n" : "'\n");
    return text[1 + inside] == *text ? inside + 2 : 0;
}

static TokenKind classify(const char *text, bool after_equals, size_t *length)
{
    *length = after_equals ? string_length(text) : 0;
    if (*length)
        return TOKEN_STRING;
    *length = decimal_length(text, SIZE_MAX);
    if (*length)
        return TOKEN_NUMBER;
    *length = name_length(text);
    if (*length)
        return is_keyword(text, *length) ? TOKEN_KEYWORD : TOKEN_NAME;
    *length = *text == '[' ? strcspn(text, "]\n") + 1 : 0;
    if (*length && text[*length - 1] == ']')
        return TOKEN_UNIT;
    *length = 2;
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++)
        if (starts_with(text, long_symbols[i]))
            return TOKEN_SYMBOL;
    for (*length = 1; ((unsigned char)text[*length] & 0xC0) == 0x80 && (unsigned char)*text >= 0xC0;)
        ++*length;
    if (*text == '\n' || *text == ';')
        return TOKEN_BREAK;
    return strchr("+-*/^<>=(),'", *text) ? TOKEN_SYMBOL : TOKEN_STRAY;
}

static void skip_blanks(Lexer *lexer, size_t end)
{
    while (lexer->at < end) {
        const char *text = lexer->input.source->text + lexer->at;
        if (*text == '#')
            lexer->at += strcspn(text, "\n");
        else if (starts_with(text, NO_BREAK_SPACE))
            lexer->at += strlen(NO_BREAK_SPACE);
        else if (*text == '\n' ? lexer->open_brackets > 0 || lexer->continues : isspace((unsigned char)*text))
            lexer->at++;
        else
            return;
    }
}

Token lexer_next(Lexer *lexer)
{
    size_t end = lexer->input.offset + lexer->input.length;
    skip_blanks(lexer, end);
    Token token = {TOKEN_END, {lexer->input.source, end, 0}};
    if (lexer->at >= end)
        return token;
    token.where.offset = lexer->at;
    token.kind = classify(span_chars(token.where), lexer->after_equals, &token.where.length);
    if (token.where.length > end - lexer->at)
        token.where.length = end - lexer->at;
    lexer->at += token.where.length;
    lexer->open_brackets += token_is(token, "(") - (token_is(token, ")") && lexer->open_brackets > 0);
    lexer->continues = token.kind == TOKEN_SYMBOL
                           ? !token_is(token, ")") && !token_is(token, "'")
                           : token_is(token, "and") || token_is(token, "or") || token_is(token, "not") ||
                                 token_is(token, "when") || token_is(token, "do");
    lexer->after_equals = token_is(token, "=");
    return token;
}
