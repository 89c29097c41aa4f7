// The files of numbers that a run reads, and the copies of its inputs that let run.cfg repeat it.
#include "config/reader.h"

#include "base/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// A table's count of knots is kept as a float.
enum { MAX_KNOTS = 1 << 24 };

// The prefix keeps an input such as an earlier traces.csv clear of the results.
const char *copy_name(Reader *reader, const char *path)
{
    const char *name = path_name(path);
    char *copy = arena_printf(reader->arena, "%s%.200s", starts_with(name, "input.") ? "" : "input.", name);
    for (char *letter = copy; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) || *letter == '.' || *letter == '-' ? *letter : '_';
    for (size_t i = 0; i < reader->experiment->inputs.count; i++)
        if (same_text(reader->experiment->inputs.items[i].copy, copy))
            return copy_name(reader,
                             arena_printf(reader->arena, "input.%zu.%s", reader->experiment->inputs.count, name));
    return copy;
}

const Sheet *read_sheet(Reader *reader, const char *beside, const char *name, Span where, const char **copy)
{
    const char *path = beside ? path_beside(reader->arena, beside, name) : name;
    const Sheet *sheet = map_get_name(&reader->sheets, path);
    if (!sheet) {
        const Source *source = read_source(reader->arena, path, MAX_DATA_BYTES, where, reader->diagnostics);
        sheet = source ? sheet_read(reader->arena, source, reader->diagnostics) : NULL;
        if (!sheet)
            return NULL;
        map_put_name(reader->arena, &reader->sheets, path, sheet);
        PUSH(reader->arena, reader->experiment->inputs,
             (InputFile){path, copy_name(reader, path), source->text, source->length});
    }
    FOR_EACH(input, reader->experiment->inputs)
        if (input->text == sheet->source->text)
            *copy = input->copy;
    return sheet;
}

static void add_knots(Reader *reader, const double *x, const double *y, size_t count, Declaration *table)
{
    table->table_start = reader->population->tables.count;
    PUSH(reader->arena, reader->population->tables, (double)count);
    for (size_t i = 0; i < 2 * count; i++)
        PUSH(reader->arena, reader->population->tables, i < count ? x[i] : y[i - count]);
}

static bool add_table(Reader *reader, const Sheet *sheet, Declaration *table)
{
    size_t count = sheet->rows.count;
    // A first column with no name holds row numbers.
    bool numbered = sheet->columns == 3 && sheet->header.count == 3 && sheet->header.items[0].length == 0;
    size_t columns[3] = {0, 1, 2};
    size_t found = sheet->columns;
    if (found > 2) {
        found = 0;
        for (size_t column = numbered; column < sheet->columns && found < COUNT_OF(columns); column++)
            if (sheet_is_numeric(sheet, column))
                columns[found++] = column;
    }
    if (found != 2)
        return report_error(reader->diagnostics, sheet_cell(sheet, 0, columns[found > 2 ? 2 : 1]),
                            "a table has two columns of numbers, x and y, but this has %s",
                            found > 2 ? "more" : "fewer");
    if (count > MAX_KNOTS)
        return report_error(reader->diagnostics, table->file, "a table may have at most %d rows", MAX_KNOTS);
    const double *x = sheet_numbers(sheet, columns[0]);
    const double *y = x ? sheet_numbers(sheet, columns[1]) : NULL;
    if (!y)
        return false;
    for (size_t row = 1; row < count; row++)
        if (x[row] <= x[row - 1])
            return report_error(reader->diagnostics, sheet_cell(sheet, row, columns[0]),
                                "the table is not sorted: its first column must increase, and %s follows %s",
                                number_text(reader->arena, x[row]), number_text(reader->arena, x[row - 1]));
    add_knots(reader, x, y, count, table);
    return true;
}

typedef struct {
    Span file;
    const char *copy;
} Renaming;

typedef LIST(Renaming) Renamings;
typedef LIST(const Source *) Sources;

static int by_place(const void *left, const void *right)
{
    return ((const Renaming *)left)->file.offset < ((const Renaming *)right)->file.offset ? -1 : 1;
}

static const char *renamed(Arena *arena, Span whole, Renamings renamings)
{
    Text text = text_new(arena);
    size_t at = whole.offset;
    FOR_EACH(renaming, renamings) {
        if (renaming->file.source != whole.source || renaming->file.offset < at)
            continue;
        text_add_bytes(&text, whole.source->text + at, renaming->file.offset - at);
        text_add(&text, renaming->copy);
        at = renaming->file.offset + renaming->file.length;
    }
    text_add_bytes(&text, whole.source->text + at, whole.offset + whole.length - at);
    return text.chars;
}

// Gives each file that an imported model read a copy, whose text is filled in once every copy has its name.
static void name_references(Reader *reader, Renamings *renamings, Sources *sources)
{
    Map copies = {0};
    FOR_EACH(reference, reader->import.references) {
        const Source *source = reference->source;
        const char *copy = map_get_name(&copies, source->name);
        if (!copy) {
            copy = copy_name(reader, source->name);
            map_put_name(reader->arena, &copies, source->name, copy);
            PUSH(reader->arena, reader->experiment->inputs, (InputFile){source->name, copy});
            PUSH(reader->arena, *sources, source);
        }
        PUSH(reader->arena, *renamings, (Renaming){reference->named_at, copy});
    }
}

bool read_tables(Reader *reader, const Setting *equations)
{
    Population *population = reader->population;
    const Source *model = population->model_file;
    Renamings renamings = {0};
    bool read = true;
    FOR_EACH(next, population->model.declarations) {
        Declaration *table = *next;
        if (table->knots)
            add_knots(reader, table->knots, table->knots + table->knot_count, table->knot_count, table);
        if (table->kind != DECLARE_TABLE || table->knots)
            continue;
        const char *beside = model && table->file.source == model ? model->name
                             : equations && equations->overrides  ? NULL
                                                                  : reader->path;
        Renaming renaming = {table->file, NULL};
        const Sheet *sheet =
            read_sheet(reader, beside, span_copy(reader->arena, table->file), table->file, &renaming.copy);
        read &= sheet && add_table(reader, sheet, table);
        PUSH(reader->arena, renamings, renaming);
    }
    if (!read)
        return false;
    size_t first_reference = reader->experiment->inputs.count;
    Sources referenced = {0};
    name_references(reader, &renamings, &referenced);
    if (renamings.items)
        qsort(renamings.items, renamings.count, sizeof *renamings.items, by_place);
    if (model) {
        PUSH(reader->arena, reader->experiment->inputs, (InputFile){model->name, population->model_copy});
        PUSH(reader->arena, referenced, model);
    }
    for (size_t i = 0; i < referenced.count; i++) {
        InputFile *input = &reader->experiment->inputs.items[first_reference + i];
        input->text = renamed(reader->arena, whole_source(referenced.items[i]), renamings);
        input->length = strlen(input->text);
    }
    population->equations = equations ? renamed(reader->arena, equations->text, renamings) : NULL;
    return true;
}

const Expr *read_listed_values(Reader *reader, const Setting *group, const char *target)
{
    enum { FILE_NAME, COLUMN, MEMBERS };
    static const char *const names[] = {"file", "column", NULL};
    const Setting *members[MEMBERS] = {0};
    Population *population = reader->population;
    ListedValues listed = {.rows.per_index = 1};
    if (!read_members(reader, group, names, members) || !members[FILE_NAME])
        return NULL;
    const Setting *file = members[FILE_NAME];
    const char *name = read_text(reader, file);
    const char *beside = file->overrides || group->overrides ? NULL : reader->path;
    const Sheet *sheet = name ? read_sheet(reader, beside, name, file->where, &listed.copy) : NULL;
    if (!sheet)
        return NULL;
    size_t column = 0;
    if (members[COLUMN] || sheet->columns > 1) {
        listed.column = members[COLUMN] ? read_text(reader, members[COLUMN]) : target;
        if (!listed.column || !sheet_find_column(sheet, listed.column,
                                                 members[COLUMN] ? members[COLUMN]->where : group->name_at, &column))
            return NULL;
    }
    size_t rows = sheet->rows.count;
    listed.values = sheet_numbers(sheet, column);
    if (listed.values && (int64_t)rows != population->count)
        report_error(
            reader->diagnostics,
            sheet_cell(sheet, (int64_t)rows > population->count ? (size_t)population->count : rows - 1, column),
            "'%s' has %zu value%s here, but 'count' is %lld; it needs a row for each element", target, rows,
            plural((double)rows), (long long)population->count);
    if (!listed.values || (int64_t)rows != population->count)
        return NULL;
    Expr *leaf = NEW(reader->arena, Expr);
    *leaf = (Expr){.kind = EXPR_LEAF, .where = group->name_at, .op = OP_LISTED, .index = population->listed.count};
    PUSH(reader->arena, population->listed, listed);
    return leaf;
}
