// Named columns and a range of rows, on their way to any writer.
#pragma once

#include "base/number.h"
#include "base/text.h"

// One quantity: a single column, or with `elements` one for each of them, named like V[150].
typedef struct {
    const char *name;
    const char *unit; // or NULL
    const int64_t *elements;
    size_t width;
    Precision precision;
    const void *values;        // NaN is an empty cell
    size_t row_stride;         // in values
    const char *const *labels; // where the values are places in this list of names, which ends with NULL
    bool of_copies;            // `elements` numbers copies instead
    bool is_whole;
    const char *owner; // in a network, the population or projection that `elements` are of
} Column;

// Tables with a row for each element, event or synapse come in batches of at most this many.
enum { BATCH_ROWS = 1 << 16 };

typedef enum {
    TABLE_TRACES,
    TABLE_EVENTS,
    TABLE_MEASURES,
    TABLE_SPECTRUM,
    TABLE_FRAMES,
    TABLE_WEIGHTS,
    TABLE_STATE,
    TABLE_SYNAPSES, // their states
    TABLE_FAILURES, // only for the messages about them
    TABLE_KINDS
} TableKind;

// Values over the cells of a grid, by copy, z, y and x. Its copies are every `copy_step` of the run's.
typedef struct {
    int64_t size[3];
    double origin[3]; // the first cell's place
    double spacing[3];
    int64_t copy_step;
    int64_t all_copies;
    int64_t first_copy;
    int64_t copies;
} Field;

typedef struct {
    TableKind table;
    LIST(Column) columns;
    int64_t first_row; // in the whole table
    int64_t rows;
    int64_t all_rows; // of the whole table; 0 where that is not known ahead
    bool may_end_early;
    const char *subject; // the population or projection that has a table to itself, or NULL
    const Field *field;  // of frames: what each column but the first is over
} Batch;

static inline double column_value(const Column *column, int64_t row, size_t position)
{
    size_t at = (size_t)row * column->row_stride + position;
    return column->precision == PRECISION_SINGLE ? ((const float *)column->values)[at]
                                                 : ((const double *)column->values)[at];
}

static inline void set_column_value(const Column *column, int64_t row, size_t position, double value)
{
    size_t at = (size_t)row * column->row_stride + position;
    if (column->precision == PRECISION_SINGLE)
        ((float *)column->values)[at] = (float)value;
    else
        ((double *)column->values)[at] = value;
}

// Rounded up, so that every column starts on a whole word.
static inline size_t column_bytes(const Column *column, int64_t rows)
{
    return ((size_t)rows * column->width * precision_bytes(column->precision) + 7) / 8 * 8;
}

static inline size_t batch_bytes(const Batch *batch, int64_t rows)
{
    size_t bytes = 0;
    FOR_EACH(column, batch->columns)
        bytes += column_bytes(column, rows);
    return bytes;
}

// Gives its columns their places in that many bytes.
static inline void lay_out_batch(const Batch *batch, char *values)
{
    FOR_EACH(column, batch->columns) {
        column->values = values;
        column->row_stride = column->width;
        values += column_bytes(column, batch->rows);
    }
}

// With columns of its own.
static inline Batch batch_copy(Arena *arena, const Batch *batch)
{
    Batch copy = *batch;
    copy.columns.items = NULL;
    copy.columns.count = copy.columns.capacity = 0;
    FOR_EACH(column, batch->columns)
        PUSH(arena, copy.columns, *column);
    return copy;
}

static inline const char *table_name(TableKind table)
{
    static const char *const names[TABLE_KINDS] = {"traces",  "events", "measures", "spectrum", "frames",
                                                   "weights", "state",  "synapses", "failures"};
    return names[table];
}

static inline const char *table_title(Arena *arena, TableKind table, const char *subject)
{
    return subject ? arena_printf(arena, "%s.%s", table_name(table), subject) : table_name(table);
}

static inline Column plain_column(const char *name, const char *unit, const double *values)
{
    return (Column){name, unit, NULL, 1, PRECISION_DOUBLE, values, 1};
}

// Gives false to stop the run.
typedef bool BatchTaker(void *context, const Batch *batch);
