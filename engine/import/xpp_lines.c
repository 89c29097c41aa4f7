// Turns an XPP file into whole statements: drops comments, joins continued lines, and writes out includes and arrays.
#include "import/xpp.h"

#include "base/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { WORK_OF_A_LINE = 16, BYTES_FOR_A_WORK = 128, MAX_INCLUDE_DEPTH = 16, MAX_INDEX_DIGITS = 9 };

// Text put together from places in one source.
typedef struct {
    Text text;
    LIST(uint32_t) offsets;
} Pieces;

typedef struct {
    long first;
    long last;
    size_t at; // of its '['
    size_t length;
} Range;

typedef struct {
    Xpp *xpp;
    Span rest;
    Pieces pieces;
} Lines;

static void add_letter(Pieces *pieces, char letter, size_t offset)
{
    text_add_bytes(&pieces->text, &letter, 1);
    PUSH(pieces->text.arena, pieces->offsets, (uint32_t)offset);
}

static Span derived_text(Arena *arena, Span from, const char *text, size_t length, uint32_t *offsets)
{
    offsets[length] = length ? offsets[length - 1] + 1 : (uint32_t)from.offset;
    Source *source = NEW(arena, Source);
    *source = (Source){from.source->name, text, length, from.source, offsets};
    return whole_source(source);
}

// Leaves the pieces empty for the next line.
static Span joined(Pieces *pieces, Span from)
{
    Arena *arena = pieces->text.arena;
    size_t length = pieces->text.length;
    uint32_t *offsets = NEW_ARRAY(arena, uint32_t, length + 1);
    for (size_t i = 0; i < length; i++)
        offsets[i] = pieces->offsets.items[i];
    pieces->text.length = pieces->offsets.count = 0;
    return derived_text(arena, from, arena_copy_text(arena, pieces->text.chars, length), length, offsets);
}

Span xpp_without_blanks(Xpp *xpp, Span text)
{
    char *letters = arena_alloc(xpp->arena, text.length + 1, 1);
    uint32_t *offsets = NEW_ARRAY(xpp->arena, uint32_t, text.length + 1);
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (span_chars(text)[i] != ' ') {
            offsets[length] = (uint32_t)(text.offset + i);
            letters[length++] = span_chars(text)[i];
        }
    }
    return derived_text(xpp->arena, text, letters, length, offsets);
}

const Source *xpp_read_file(Xpp *xpp, Span name, size_t max_bytes)
{
    Span written = span_outermost(name);
    written.length = name.length;
    const Source *source = map_get(&xpp->files, span_chars(written));
    const char *text = span_copy(xpp->arena, name);
    if (!starts_with(span_chars(written), text)) {
        report_error(xpp->diagnostics, name, "a file's name must be written whole, with no index in it");
        return NULL;
    }
    if (!source) {
        source = read_source(xpp->arena, path_beside(xpp->arena, written.source->name, text), max_bytes, name,
                             xpp->diagnostics);
        if (!source)
            return NULL;
        map_put(xpp->arena, &xpp->files, span_chars(written), source);
        PUSH(xpp->arena, xpp->import->references, (FileReference){written, source});
    }
    return xpp_spend(xpp, name, WORK_OF_A_LINE + source->length / BYTES_FOR_A_WORK) ? source : NULL;
}

static Span take_line(Span *rest)
{
    Span from = *rest;
    xpp_take_until(rest, "\n");
    Span line = span_part(from, 0, from.length - rest->length);
    *rest = xpp_rest(*rest, rest->length > 0);
    return line;
}

static bool ends_in_backslash(Span line)
{
    line = span_trimmed(line);
    return line.length && span_chars(line)[line.length - 1] == '\\';
}

// Gives whether the statement goes on. Any blank becomes a space, as does the end-of-file mark of DOS.
static bool add_line(Pieces *pieces, Span line)
{
    for (size_t i = 0; i < line.length; i++) {
        const char *next = span_chars(line) + i;
        if (*next == '\\' || *next == '#')
            return *next == '\\' || ends_in_backslash(line);
        bool is_wide_blank = starts_with(next, NO_BREAK_SPACE);
        add_letter(pieces, (char)(is_wide_blank || iscntrl((unsigned char)*next) ? ' ' : *next), line.offset + i);
        i += is_wide_blank;
    }
    return false;
}

// A comment gives nothing but its '%', which may end a block.
static Span take_statement(Lines *lines)
{
    Span line = take_line(&lines->rest);
    Span start = line;
    bool is_percent = xpp_take(&start, '%');
    if (is_percent ? !xpp_take(&start, '[') : xpp_take(&start, '#') || xpp_take(&start, '"')) {
        for (Span last = line; ends_in_backslash(last);)
            last = take_line(&lines->rest);
        return span_part(span_trimmed(line), 0, is_percent);
    }
    for (Span last = line; add_line(&lines->pieces, last);)
        last = take_line(&lines->rest);
    xpp_spend(lines->xpp, line, WORK_OF_A_LINE + lines->pieces.text.length / 2);
    return span_trimmed(joined(&lines->pieces, line));
}

static bool take_whole(Span *text, long *number)
{
    bool negative = xpp_take(text, '-');
    xpp_take(text, '+');
    size_t digits = 0;
    for (*number = 0; digits < text->length && digits < MAX_INDEX_DIGITS; digits++) {
        if (!isdigit((unsigned char)span_chars(*text)[digits]))
            break;
        *number = 10 * *number + (span_chars(*text)[digits] - '0');
    }
    *number = negative ? -*number : *number;
    *text = xpp_rest(*text, digits);
    return digits > 0;
}

// range = "[" whole ".." whole "]"
static bool find_range(Span line, Range *range)
{
    for (Span rest = line; xpp_take_until(&rest, "["), rest.length;) {
        range->at = line.length - rest.length;
        xpp_take(&rest, '[');
        if (take_whole(&rest, &range->first) && xpp_take(&rest, '.') && xpp_take(&rest, '.') &&
            take_whole(&rest, &range->last) && xpp_take(&rest, ']')) {
            range->length = line.length - rest.length - range->at;
            return true;
        }
    }
    *range = (Range){0};
    return false;
}

// index = "[" (whole | "j" (("+" | "-" | "*") whole)?) "]"
static bool take_index(Xpp *xpp, Span *text, const long *j, long *index)
{
    Span opening = span_part(*text, 0, 1);
    xpp_take(text, '[');
    bool has_j = xpp_take(text, 'j') || xpp_take(text, 'J');
    if (has_j && !j)
        return report_error(xpp->diagnostics, opening, "[j] needs a range, such as x[1..4] or %%[1..4]");
    bool scales = has_j && xpp_take(text, '*');
    bool has_number = take_whole(text, index);
    if ((!has_number && (scales || !has_j)) || !xpp_take(text, ']'))
        return report_error(xpp->diagnostics, opening, "expected an index such as [3], [j], [j+1], [j-1] or [j*2]");
    *index = scales ? *j * *index : has_j ? *j + *index : *index;
    return true;
}

// In int[.5]{...} the brackets belong to an integral.
static bool opens_integral(Span line, size_t at)
{
    const char *text = span_chars(line);
    return at > 3 && strncasecmp(text + at - 3, "int", 3) == 0 && !xpp_in_word(text[at - 4]) &&
           text[at + 1 + strspn(text + at + 1, "0123456789.")] == ']';
}

static bool write_out(Lines *lines, Span line, Range own, const long *j)
{
    Xpp *xpp = lines->xpp;
    if (!xpp_spend(xpp, line, WORK_OF_A_LINE + line.length))
        return false;
    for (Span rest = line; rest.length;) {
        size_t offset = rest.offset;
        size_t at = offset - line.offset;
        long index = j ? *j : 0;
        if (*span_chars(rest) != '[' || opens_integral(line, at)) {
            add_letter(&lines->pieces, *span_chars(rest), offset);
            rest = xpp_rest(rest, 1);
            continue;
        }
        if (own.length && at == own.at)
            rest = xpp_rest(rest, own.length);
        else if (!take_index(xpp, &rest, j, &index))
            return false;
        for (const char *digit = arena_printf(xpp->arena, "%ld", index); *digit; digit++)
            add_letter(&lines->pieces, *digit, offset);
    }
    PUSH(xpp->arena, xpp->lines, (XppLine){joined(&lines->pieces, line), own.length > 0});
    return true;
}

static bool write_out_array(Lines *lines, Span line, Range range, bool is_block)
{
    XppSpans block = {0};
    if (!is_block)
        PUSH(lines->xpp->arena, block, line);
    while (is_block && !lines->xpp->gave_up) {
        if (!lines->rest.length)
            return report_error(lines->xpp->diagnostics, line, "this block needs a line with '%%' to end it");
        Span next = take_statement(lines);
        if (xpp_take(&next, '%'))
            break;
        if (next.length)
            PUSH(lines->xpp->arena, block, next);
    }
    long step = range.last < range.first ? -1 : 1;
    for (long j = range.first; block.count && j != range.last + step; j += step)
        FOR_EACH(next, block)
            if (!write_out(lines, *next, is_block ? (Range){0} : range, &j))
                return false;
    return true;
}

// XPP takes any command that starts with d for `done`.
static bool is_done(Span line)
{
    Span word = xpp_take_until(&line, " =/'(");
    return word.length && tolower((unsigned char)*span_chars(word)) == 'd' &&
           (!line.length || *span_chars(line) == ' ') && !memchr(span_chars(line), '=', line.length);
}

// "#include the slow current" is a comment, unless there is such a file.
static bool names_include(Xpp *xpp, Span line, Span *name)
{
    static const char word[] = "#include";
    if (strncasecmp(span_chars(line), word, strlen(word)) != 0 || line.length <= strlen(word) ||
        !isspace((unsigned char)span_chars(line)[strlen(word)]))
        return false;
    Span rest = xpp_rest(line, strlen(word));
    *name = xpp_take_until(&rest, xpp_take(&rest, '"') ? "\"" : "#");
    const char *text = span_copy(xpp->arena, *name);
    return *text && ((strchr(text, '.') && !strchr(text, ' ')) ||
                     access(path_beside(xpp->arena, line.source->name, text), F_OK) == 0);
}

static bool read_lines(Xpp *xpp, const Source *source, int depth)
{
    Lines lines = {xpp, whole_source(source), {.text = text_new(xpp->arena)}};
    while (xpp_skip_blanks(&lines.rest), lines.rest.length && !xpp->gave_up) {
        Span after = lines.rest;
        Span next = span_trimmed(take_line(&after));
        Span name;
        if (names_include(xpp, next, &name)) {
            if (depth == MAX_INCLUDE_DEPTH)
                return report_error(xpp->diagnostics, name,
                                    "includes go more than %d deep; does a file include itself?", MAX_INCLUDE_DEPTH);
            const Source *included = xpp_read_file(xpp, name, MAX_SOURCE_BYTES);
            if (!included || !read_lines(xpp, included, depth + 1))
                return false;
            lines.rest = after;
            continue;
        }
        Span line = take_statement(&lines);
        if (is_done(line) || (depth > 0 && strncasecmp(span_chars(next), "#done", strlen("#done")) == 0))
            break;
        Range range;
        bool is_percent = line.length && *span_chars(line) == '%';
        if (find_range(line, &range) ? !write_out_array(&lines, line, range, is_percent)
                                     : line.length && !is_percent && !write_out(&lines, line, range, NULL))
            return false;
    }
    return !xpp->gave_up;
}

bool xpp_read_lines(Xpp *xpp, const Source *source)
{
    return read_lines(xpp, source, 0);
}
