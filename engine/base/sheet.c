#include "base/sheet.h"

#include "base/number.h"
#include "base/suggest.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { MAX_COLUMNS = 100000, MAX_NUMBER_CHARS = 400 };

static Span line_at(const Source *source, size_t offset)
{
    return (Span){source, offset, strcspn(source->text + offset, "\n")};
}

// A spreadsheet's failed formula starts as a comment does.
static bool is_comment(const char *text)
{
    static const char *const errors[] = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (starts_with(text, errors[i]))
            return false;
    return *text == '#';
}

static bool is_blank(Span line)
{
    size_t skipped = strspn(span_chars(line), " \t,;\"");
    return skipped >= line.length || is_comment(span_chars(line) + strspn(span_chars(line), " \t"));
}

static bool separates(char separator, char letter)
{
    return letter == separator || (separator == ' ' && letter == '\t');
}

// Takes the first cell off `rest`, less its quotes. After the last, `rest` has no source.
static Span take_cell(Span *rest, char separator)
{
    if (separator == ' ')
        *rest = span_trimmed(*rest);
    const char *text = span_chars(*rest);
    size_t end = 0;
    for (bool quoted = false; end < rest->length && (quoted || !separates(separator, text[end])); end++)
        quoted ^= text[end] == '"';
    Span cell = span_trimmed(span_part(*rest, 0, end));
    *rest = end < rest->length ? span_part(*rest, end + 1, rest->length) : NOWHERE;
    bool in_quotes = cell.length > 1 && span_chars(cell)[0] == '"' && span_chars(cell)[cell.length - 1] == '"';
    return in_quotes ? span_trimmed(span_part(cell, 1, cell.length - 1)) : cell;
}

// Empty cells at a row's end do not count.
static size_t width_of(Span line, char separator)
{
    size_t width = 0;
    for (size_t count = 1; line.source; count++)
        if (take_cell(&line, separator).length)
            width = count;
    return width;
}

static bool number_in(Span cell, double *value)
{
    static const char minus_sign[] = "−";
    char digits[MAX_NUMBER_CHARS + 1];
    const char *text = span_chars(cell);
    size_t length = 0;
    for (size_t at = 0; at < cell.length && length < MAX_NUMBER_CHARS; at++) {
        bool minus = starts_with(text + at, minus_sign);
        digits[length++] = (char)(minus ? '-' : text[at] == ',' ? '.' : text[at]);
        at += minus ? strlen(minus_sign) - 1 : 0;
    }
    digits[length] = '\0';
    return length < MAX_NUMBER_CHARS && read_decimal(digits, value);
}

static size_t count_numbers(Span line, char separator)
{
    size_t count = 0;
    double value = 0;
    while (line.source)
        count += number_in(take_cell(&line, separator), &value);
    return count;
}

// Whether it has a number wherever the pattern has.
static bool fits_pattern(Span line, Span pattern, char separator)
{
    double value = 0;
    while (pattern.source) {
        bool is_number = line.source && number_in(take_cell(&line, separator), &value);
        if (number_in(take_cell(&pattern, separator), &value) && !is_number)
            return false;
    }
    return true;
}

static bool holds_outside_quotes(Span line, char letter)
{
    take_cell(&line, letter);
    return line.source != NULL;
}

// Tabs and semicolons come before commas, which may then be decimal marks. So may those in "0,5 1,5".
static char separator_of(Span line)
{
    for (const char *separator = ";\t"; *separator; separator++)
        if (holds_outside_quotes(span_trimmed(line), *separator) && count_numbers(line, *separator))
            return *separator;
    if (!holds_outside_quotes(line, ','))
        return ' ';
    bool all_numbers = count_numbers(line, ',') == width_of(line, ',');
    return !all_numbers && count_numbers(line, ' ') == width_of(line, ' ') ? ' ' : ',';
}

static Span row_line(const Sheet *sheet, size_t row)
{
    return line_at(sheet->source, sheet->rows.items[row]);
}

// The last row that holds a number shows what a row of data looks like.
static bool find_pattern(Sheet *sheet, Span *pattern)
{
    for (size_t row = sheet->rows.count; row-- > 0;) {
        *pattern = row_line(sheet, row);
        sheet->separator = separator_of(*pattern);
        if (count_numbers(*pattern, sheet->separator))
            return true;
    }
    return report_error(sheet->diagnostics, line_at(sheet->source, 0), "this file holds no numbers");
}

// The data start with the first row that has its numbers where the last has, or with a damaged row just above it.
static size_t first_data_row(const Sheet *sheet, Span pattern)
{
    size_t row = 0;
    while (!fits_pattern(row_line(sheet, row), pattern, sheet->separator))
        row++;
    while (row > 0 && count_numbers(row_line(sheet, row - 1), sheet->separator) > 0)
        row--;
    return row;
}

// Empty columns on the left.
static void drop_margin(Sheet *sheet, size_t first)
{
    const char separator[] = {sheet->separator, '\0'};
    size_t margin = SIZE_MAX;
    for (size_t row = sheet->rows.count; row-- > 0;) {
        size_t empty = strspn(span_chars(row_line(sheet, row)), separator);
        margin = row >= first && empty < margin ? empty : margin;
    }
    FOR_EACH(start, sheet->rows)
        if (strspn(sheet->source->text + *start, separator) >= margin)
            *start += (uint32_t)margin;
}

static SpanList headings(const Sheet *sheet, Span line)
{
    SpanList cells = {0};
    size_t width = width_of(line, sheet->separator);
    for (size_t i = 0; width >= sheet->columns && i < width && i <= MAX_COLUMNS; i++)
        PUSH(sheet->arena, cells, take_cell(&line, sheet->separator));
    return cells;
}

static void read_header(Sheet *sheet, size_t first)
{
    if (first == 0)
        return;
    Span line = row_line(sheet, first - 1);
    size_t width = width_of(line, sheet->separator);
    // One column with decimal commas looks like two.
    if (sheet->separator == ',' && width == 1 && sheet->columns <= 2 &&
        !strchr(sheet->source->text + sheet->rows.items[first], '.') && !memchr(span_chars(line), ' ', line.length)) {
        sheet->separator = ';';
        sheet->columns = 1;
    }
    // A lone column's name may hold blanks.
    if (sheet->separator == ' ' && sheet->columns == 1)
        sheet->separator = ';';
    sheet->header = headings(sheet, line);
    if (first > 1)
        sheet->above = headings(sheet, row_line(sheet, first - 2));
}

static bool check_widths(const Sheet *sheet)
{
    size_t most = sheet->header.count > sheet->columns ? sheet->header.count : sheet->columns;
    if (most > MAX_COLUMNS)
        return report_error(sheet->diagnostics, row_line(sheet, 0), "a table may have at most %d columns", MAX_COLUMNS);
    for (size_t row = 0; row < sheet->rows.count; row++) {
        size_t width = width_of(row_line(sheet, row), sheet->separator);
        if (width > most)
            return report_error(sheet->diagnostics, row_line(sheet, row),
                                "this row has %zu cells, and the table has %zu column%s", width, most,
                                plural((double)most));
    }
    return true;
}

const Sheet *sheet_read(Arena *arena, const Source *source, Diagnostics *diagnostics)
{
    Sheet *sheet = NEW(arena, Sheet);
    *sheet = (Sheet){.arena = arena, .diagnostics = diagnostics, .source = source};
    for (size_t at = 0; at < source->length; at += line_at(source, at).length + 1)
        if (!is_blank(line_at(source, at)))
            PUSH(arena, sheet->rows, (uint32_t)at);
    Span pattern = NOWHERE;
    if (!find_pattern(sheet, &pattern) || !sheet->rows.items)
        return NULL;
    size_t first = first_data_row(sheet, pattern);
    drop_margin(sheet, first);
    sheet->columns = width_of(row_line(sheet, first), sheet->separator);
    read_header(sheet, first);
    sheet->rows.items += first;
    sheet->rows.count -= first;
    return check_widths(sheet) ? sheet : NULL;
}

bool sheet_find_column(const Sheet *sheet, const char *name, Span named_at, size_t *column)
{
    Suggestion suggestion = {.typed = name};
    for (int attempt = 0; attempt < 4; attempt++) {
        SpanList header = attempt < 2 ? sheet->header : sheet->above;
        bool any_case = attempt % 2;
        size_t found = 0;
        for (size_t i = 0; i < header.count; i++) {
            const char *heading = span_copy(sheet->arena, header.items[i]);
            suggestion_offer(&suggestion, heading);
            if ((any_case ? strcasecmp : strcmp)(heading, name) == 0 && found++ == 0)
                *column = i;
        }
        if (found)
            return found == 1 ||
                   report_error(sheet->diagnostics, header.items[*column], "%zu columns are named '%s'", found, name);
    }
    return report_error(sheet->diagnostics, named_at, "'%s' has no column '%s'%s", sheet->source->name, name,
                        sheet->header.count ? suggestion_text(sheet->arena, &suggestion)
                                            : "; it needs a header with a name for each column");
}

Span sheet_cell(const Sheet *sheet, size_t row, size_t column)
{
    Span line = row_line(sheet, row);
    Span rest = line;
    for (size_t i = 0; i < column && rest.source; i++)
        take_cell(&rest, sheet->separator);
    return rest.source ? take_cell(&rest, sheet->separator) : span_part(line, line.length, line.length);
}

bool sheet_is_numeric(const Sheet *sheet, size_t column)
{
    double value = 0;
    return number_in(sheet_cell(sheet, 0, column), &value) ||
           number_in(sheet_cell(sheet, sheet->rows.count - 1, column), &value);
}

// Such as 1,250: a decimal comma, or a separator of thousands.
static bool may_be_grouped(Span cell)
{
    const char *digits = span_chars(cell) + strspn(span_chars(cell), "+-");
    size_t lead = strspn(digits, "0123456789");
    return lead >= 1 && lead <= 3 && *digits != '0' && digits + lead + 4 == span_chars(cell) + cell.length;
}

const double *sheet_block(const Sheet *sheet, size_t first, size_t count)
{
    double *values = NEW_ARRAY(sheet->arena, double, sheet->rows.count *count);
    Span comma = NOWHERE;
    bool has_point = false;
    bool comma_is_decimal = sheet->separator == ';';
    Span rest = NOWHERE;
    for (size_t at = 0; at < sheet->rows.count * count; at++) {
        size_t column = first + at % count;
        if (column == first) {
            rest = row_line(sheet, at / count);
            for (size_t skipped = 0; skipped < first && rest.source; skipped++)
                take_cell(&rest, sheet->separator);
        }
        Span cell = rest.source ? take_cell(&rest, sheet->separator) : sheet_cell(sheet, at / count, column);
        if (!number_in(cell, &values[at]) || !isfinite(values[at])) {
            report_error(sheet->diagnostics, cell, "expected a number in column %zu", column + 1);
            return NULL;
        }
        has_point |= memchr(span_chars(cell), '.', cell.length) != NULL;
        if (memchr(span_chars(cell), ',', cell.length)) {
            comma = comma.source ? comma : cell;
            comma_is_decimal |= !may_be_grouped(cell);
        }
    }
    if (!comma.source || (comma_is_decimal && !has_point))
        return values;
    report_error(sheet->diagnostics, comma,
                 "this comma could be a decimal mark or could group thousands; write the column with '.' alone");
    return NULL;
}

const double *sheet_numbers(const Sheet *sheet, size_t column)
{
    return sheet_block(sheet, column, 1);
}
