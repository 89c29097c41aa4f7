#include "run/parcel.h"

#include <stdlib.h>
#include <string.h>

enum { WORD = sizeof(int64_t) };

static void pad(FILE *file, size_t size)
{
    fwrite(&(int64_t){0}, 1, -size % WORD, file);
}

static void put(FILE *file, const void *bytes, size_t size)
{
    if (size)
        fwrite(bytes, 1, size, file);
    pad(file, size);
}

static const void *take(const char **next, size_t size)
{
    const void *bytes = *next;
    *next += size + -size % WORD;
    return bytes;
}

static void put_whole(FILE *file, int64_t value)
{
    put(file, &value, sizeof value);
}

static int64_t take_whole(const char **next)
{
    return *(const int64_t *)take(next, WORD);
}

// Both allow NULL.
static void put_sized(FILE *file, const void *bytes, size_t size)
{
    put_whole(file, bytes ? (int64_t)size : -1);
    put(file, bytes, bytes ? size : 0);
}

static const void *take_sized(const char **next)
{
    int64_t size = take_whole(next);
    return size < 0 ? NULL : take(next, (size_t)size);
}

static void put_text(FILE *file, const char *text)
{
    put_sized(file, text, text ? strlen(text) + 1 : 0);
}

static const char *take_text(Arena *arena, const char **next)
{
    const char *text = take_sized(next);
    return text ? arena_printf(arena, "%s", text) : NULL;
}

static void pack_column(FILE *file, const Column *column, size_t rows)
{
    size_t labels = 0;
    while (column->labels && column->labels[labels])
        labels++;
    const int64_t numbers[] = {(int64_t)column->width, column->precision, column->of_copies, column->is_whole,
                               (int64_t)labels};
    put(file, numbers, sizeof numbers);
    put_text(file, column->name);
    put_text(file, column->unit);
    put_text(file, column->owner);
    put_sized(file, column->elements, column->width * sizeof *column->elements);
    for (size_t i = 0; i < labels; i++)
        put_text(file, column->labels[i]);
    size_t bytes = precision_bytes(column->precision);
    size_t together = column->row_stride == column->width ? rows : 1;
    for (size_t row = 0; row < rows && column->width; row += together)
        fwrite_unlocked((const char *)column->values + row * column->row_stride * bytes, bytes,
                        together * column->width, file);
    pad(file, rows * column->width * bytes);
}

static Column unpack_column(Arena *arena, const char **next, size_t rows)
{
    const int64_t *numbers = take(next, (size_t)5 * WORD);
    Column column = {.width = (size_t)numbers[0],
                     .precision = (Precision)numbers[1],
                     .row_stride = (size_t)numbers[0],
                     .of_copies = numbers[2],
                     .is_whole = numbers[3]};
    column.name = take_text(arena, next);
    column.unit = take_text(arena, next);
    column.owner = take_text(arena, next);
    column.elements = take_sized(next);
    const char **labels = numbers[4] ? NEW_ARRAY(arena, const char *, (size_t)numbers[4] + 1) : NULL;
    for (int64_t i = 0; i < numbers[4]; i++)
        labels[i] = take_text(arena, next);
    column.labels = labels;
    column.values = take(next, rows * column.width * precision_bytes(column.precision));
    return column;
}

void pack_batch(FILE *file, const Batch *batch)
{
    const int64_t numbers[] = {batch->table,    batch->first_row,     batch->rows,
                               batch->all_rows, batch->may_end_early, (int64_t)batch->columns.count};
    put(file, numbers, sizeof numbers);
    put_text(file, batch->subject);
    put_sized(file, batch->field, sizeof *batch->field);
    FOR_EACH(column, batch->columns)
        pack_column(file, column, (size_t)batch->rows);
}

Batch unpack_batch(Arena *arena, const void *bytes)
{
    const char *next = bytes;
    const int64_t *numbers = take(&next, (size_t)6 * WORD);
    Batch batch = {(TableKind)numbers[0], .first_row = numbers[1], .rows = numbers[2], .all_rows = numbers[3],
                   .may_end_early = numbers[4]};
    batch.subject = take_text(arena, &next);
    batch.field = take_sized(&next);
    for (int64_t i = 0; i < numbers[5]; i++)
        PUSH(arena, batch.columns, unpack_column(arena, &next, (size_t)batch.rows));
    return batch;
}

static void pack_snapshot(FILE *file, const Snapshot *snapshot)
{
    put(file, &snapshot->place, sizeof snapshot->place);
    put_whole(file, (int64_t)snapshot->arrays.count);
    FOR_EACH(array, snapshot->arrays) {
        put(file, array, sizeof *array);
        put_text(file, array->name);
        put(file, array->values, saved_bytes(array));
    }
}

Snapshot *unpack_snapshot(const void *bytes)
{
    const char *next = bytes;
    Snapshot *snapshot = snapshot_new(*(const SnapshotPlace *)take(&next, sizeof(SnapshotPlace)));
    for (int64_t left = take_whole(&next); snapshot && left > 0; left--) {
        SavedArray array = *(const SavedArray *)take(&next, sizeof array);
        array.name = take_sized(&next);
        void *values = snapshot_add_array(snapshot, array);
        if (!values) {
            snapshot_free(snapshot);
            return NULL;
        }
        memcpy(values, take(&next, saved_bytes(&array)), saved_bytes(&array));
    }
    return snapshot;
}

static Letter letter_with(int kind, const Batch *batch, const Snapshot *snapshot)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    if (!file)
        return (Letter){0};
    if (batch)
        pack_batch(file, batch);
    else
        pack_snapshot(file, snapshot);
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed)
        return (Letter){bytes, size, kind};
    free(bytes);
    return (Letter){0};
}

Letter batch_letter(int kind, const Batch *batch)
{
    return letter_with(kind, batch, NULL);
}

Letter snapshot_letter(int kind, const Snapshot *snapshot)
{
    return snapshot ? letter_with(kind, NULL, snapshot) : (Letter){0};
}
