#include "output/csv.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { TASK_CHARS = 1 << 16, TASKS_WORTH_THREADS = 64 };

void csv_write_text(FILE *file, const char *text)
{
    char *end = NULL;
    bool is_number = isfinite(strtod(text, &end)) && *end == '\0';
    bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    fprintf(file, "%s%s", quoted ? "\"" : "", !is_number && strchr("=+-@\t\r", *text) ? "'" : "");
    for (; *text; text++)
        fprintf(file, *text == '"' ? "\"%c" : "%c", *text);
    fputs(quoted ? "\"" : "", file);
}

// Names and labels come from the model language, so they hold nothing that CSV must quote.
static void write_header(FILE *file, const Batch *batch)
{
    const char *separator = "";
    FOR_EACH(column, batch->columns) {
        for (size_t i = 0; i < column->width; i++, separator = ",") {
            fprintf(file, "%s%s", separator, column->name);
            if (column->elements)
                fprintf(file, "[%lld]", (long long)column->elements[i]);
        }
    }
    fputc('\n', file);
}

// Cells are numbered along each row in turn, so that a wide table divides as well as a long one.
static size_t format_cells(char *out, const Batch *batch, size_t width, size_t first, size_t end)
{
    int64_t row = (int64_t)(first / width);
    size_t position = first % width;
    const Column *column = batch->columns.items;
    for (; position >= column->width; column++)
        position -= column->width;
    size_t length = 0;
    for (size_t cell = first; cell < end; cell++) {
        double value = column_value(column, row, position);
        if (column->labels)
            length = (size_t)(stpcpy(out + length, column->labels[(size_t)value]) - out);
        else if (!isnan(value))
            length += format_number(out + length, value, column->precision);
        out[length++] = ',';
        if (++position < column->width)
            continue;
        position = 0;
        if (++column == batch->columns.items + batch->columns.count) {
            out[length - 1] = '\n';
            column = batch->columns.items;
            row++;
        }
    }
    return length;
}

void csv_write_batch(FILE *file, const Batch *batch)
{
    if (batch->first_row == 0)
        write_header(file, batch);
    size_t width = 0;
    size_t longest = NUMBER_CHARS;
    FOR_EACH(column, batch->columns) {
        width += column->width;
        for (const char *const *label = column->labels; label && *label; label++)
            longest = MAX(longest, strlen(*label) + 1);
    }
    size_t per_task = TASK_CHARS / longest;
    size_t cells = width * (size_t)batch->rows;
    locale_t locale = uselocale(NULL);
#pragma omp parallel for ordered schedule(dynamic) if (cells > TASKS_WORTH_THREADS * per_task)
    for (size_t first = 0; first < cells; first += per_task) {
        char text[TASK_CHARS];
        locale_t threads_own = uselocale(locale);
        size_t length = format_cells(text, batch, width, first, MIN(first + per_task, cells));
        uselocale(threads_own);
#pragma omp ordered
        fwrite(text, 1, length, file);
    }
}
