// Cutting up the text of an XPP file, and the bounds on reading one.
#include "import/xpp.h"

#include <ctype.h>
#include <string.h>

enum { MAX_WORK = 8000000 };

static bool give_up(Xpp *xpp, Span where, const char *reason)
{
    if (!xpp->gave_up)
        report_error(xpp->diagnostics, where, "%s", reason);
    xpp->gave_up = true;
    return false;
}

bool xpp_spend(Xpp *xpp, Span where, size_t work)
{
    xpp->work += work;
    return xpp->work <= MAX_WORK
               ? !xpp->gave_up && !enough_mistakes(xpp->diagnostics)
               : give_up(xpp, where, "the model is too large with its arrays, sums and tables written out");
}

bool xpp_descend(Xpp *xpp, Span where)
{
    if (xpp->depth == MAX_CHAIN)
        return give_up(xpp, where,
                       arena_printf(xpp->arena,
                                    "more than %d operations wait on each other here; does a function call itself?",
                                    MAX_CHAIN));
    if (!xpp_spend(xpp, where, 1))
        return false;
    xpp->depth++;
    return true;
}

Span xpp_rest(Span text, size_t from)
{
    return span_part(text, from, text.length);
}

Span xpp_take_until(Span *text, const char *stops)
{
    size_t length = 0;
    while (length < text->length && !strchr(stops, span_chars(*text)[length]))
        length++;
    Span taken = span_trimmed(span_part(*text, 0, length));
    *text = xpp_rest(*text, length);
    return taken;
}

void xpp_skip_blanks(Span *text)
{
    while (text->length && isspace((unsigned char)*span_chars(*text)))
        *text = xpp_rest(*text, 1);
}

bool xpp_take(Span *text, char sign)
{
    xpp_skip_blanks(text);
    bool found = text->length && *span_chars(*text) == sign;
    *text = xpp_rest(*text, found);
    return found;
}

Span xpp_take_word(Span *text)
{
    xpp_skip_blanks(text);
    return xpp_take_until(text, " ");
}

const char *xpp_key(Xpp *xpp, Span text)
{
    return lower_case_copy(xpp->arena, span_chars(text), text.length);
}
