#include "output/held.h"

#include <string.h>
#include <sys/param.h>

static HeldTable *table_titled(const HeldTables *held, const char *title)
{
    FOR_EACH(table, held->tables)
        if (same_text(table->title, title))
            return table;
    return NULL;
}

// With room for `count` items, of which the first `kept` are these.
static void *copy_of(Arena *arena, const void *items, size_t kept, size_t count, size_t size)
{
    void *copy = arena_try_alloc(arena, count, size);
    return copy && kept ? memcpy(copy, items, kept * size) : copy;
}

static HeldTable *add_table(HeldTables *held, const char *title, const Batch *batch)
{
    Arena *arena = &held->arena;
    HeldTable table = {arena_printf(arena, "%s", title)};
    FOR_EACH(given, batch->columns) {
        Column column = {arena_printf(arena, "%s", given->name),
                         given->unit,
                         given->elements ? copy_of(arena, given->elements, given->width, given->width, sizeof(int64_t))
                                         : NULL,
                         given->width,
                         PRECISION_DOUBLE,
                         .row_stride = given->width,
                         .labels = given->labels};
        if (given->elements && !column.elements)
            return NULL;
        PUSH(arena, table.columns, column);
    }
    PUSH(arena, held->tables, table);
    return &held->tables.items[held->tables.count - 1];
}

static bool make_room(Arena *arena, HeldTable *table, int64_t room)
{
    FOR_EACH(column, table->columns) {
        const void *values =
            copy_of(arena, column->values, (size_t)table->rows, (size_t)room, column->width * sizeof(double));
        if (!values)
            return false;
        column->values = values;
    }
    table->room = room;
    return true;
}

bool held_take(HeldTables *held, const Batch *batch)
{
    Arena scratch = {0};
    const char *title = table_title(&scratch, batch->table, batch->subject);
    HeldTable *table = table_titled(held, title);
    table = table ? table : add_table(held, title, batch);
    arena_free(&scratch);
    int64_t end = batch->first_row + batch->rows;
    if (!table || (end > table->room && !make_room(&held->arena, table, batch->all_rows ? batch->all_rows : 2 * end)))
        return false;
    for (size_t i = 0; i < table->columns.count; i++)
        for (int64_t row = 0; row < batch->rows; row++)
            for (size_t position = 0; position < table->columns.items[i].width; position++)
                set_column_value(&table->columns.items[i], batch->first_row + row, position,
                                 column_value(&batch->columns.items[i], row, position));
    table->rows = MAX(table->rows, end);
    return true;
}

const Column *held_find(const HeldTables *held, const char *title, const char *name, int64_t *rows,
                        Diagnostics *diagnostics)
{
    const HeldTable *table = table_titled(held, title);
    Text others = text_new(diagnostics->messages.arena);
    if (!table) {
        FOR_EACH(other, held->tables)
            text_printf(&others, "%s%s", others.length ? ", " : "", other->title);
        report_error(diagnostics, NOWHERE, "the run has no table '%s' so far; it has %s", title,
                     others.length ? others.chars : "none");
        return NULL;
    }
    *rows = table->rows;
    FOR_EACH(column, table->columns) {
        if (same_text(column->name, name))
            return column;
        text_printf(&others, "%s%s", others.length ? ", " : "", column->name);
    }
    report_error(diagnostics, NOWHERE, "'%s' has no column '%s'; it has %.400s", title, name, others.chars);
    return NULL;
}

void held_clear(HeldTables *held)
{
    arena_free(&held->arena);
    *held = (HeldTables){0};
}
