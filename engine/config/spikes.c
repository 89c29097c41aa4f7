// A population that fires at the times in a file. It is an ordinary model, whose table lists each cell's steps in turn.
#include "config/reader.h"

#include "base/files.h"
#include "model/build.h"
#include "model/parser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ENTRIES = 1 << 24, MAX_SINGLE_STEPS = 1 << 22 };
static const double NEVER = 1e30;

typedef struct {
    int64_t cell;
    double step;
    size_t row;
} Spike;

typedef LIST(Spike) Spikes;

static int by_cell_and_step(const void *left, const void *right)
{
    const Spike *a = left;
    const Spike *b = right;
    if (a->cell != b->cell)
        return a->cell < b->cell ? -1 : 1;
    return a->step != b->step ? (a->step > b->step) - (a->step < b->step) : (a->row > b->row) - (a->row < b->row);
}

static bool sort_spikes(Reader *reader, const Sheet *sheet, size_t time_column, const double *cells, Spikes *spikes)
{
    const double *times = sheet_numbers(sheet, time_column);
    for (size_t row = 0; times && row < sheet->rows.count; row++) {
        if (times[row] < 0)
            return report_error(reader->diagnostics, sheet_cell(sheet, row, time_column),
                                "a spike cannot come before the start, 0");
        double step = round(times[row] / reader->experiment->dt);
        if (step <= (double)reader->experiment->steps)
            PUSH(reader->arena, *spikes, (Spike){cells ? (int64_t)cells[row] : 0, step, row});
    }
    if (spikes->items)
        qsort(spikes->items, spikes->count, sizeof *spikes->items, by_cell_and_step);
    for (size_t i = 1; i < spikes->count; i++)
        if (spikes->items[i].cell == spikes->items[i - 1].cell && spikes->items[i].step == spikes->items[i - 1].step)
            return report_error(
                reader->diagnostics, sheet_cell(sheet, spikes->items[i].row, time_column),
                "cell %lld already fires on this step, on line %zu; a cell fires once a step, so reduce dt",
                (long long)spikes->items[i].cell, span_line(sheet_cell(sheet, spikes->items[i - 1].row, time_column)));
    return times != NULL;
}

static bool make_model(Reader *reader, Spikes spikes, Span where)
{
    Arena *arena = reader->arena;
    Population *population = reader->population;
    size_t entries = spikes.count + (size_t)population->count;
    double *knots = NEW_ARRAY(arena, double, 2 * entries);
    double *firsts = NEW_ARRAY(arena, double, (size_t)population->count);
    for (size_t entry = 0, next = 0; entry < entries; entry++) {
        int64_t cell = (int64_t)(entry - next);
        knots[entry] = (double)entry;
        knots[entries + entry] =
            next < spikes.count && spikes.items[next].cell == cell ? spikes.items[next++].step : NEVER;
        if (knots[entries + entry] == NEVER && cell + 1 < population->count)
            firsts[cell + 1] = (double)entry + 1;
    }
    static const char text[] =
        "table due = (0, 0); state entry = 0; event spike when t/dt + 0.5 > due(entry) do entry += 1";
    parse_model(arena, whole_source(source_from_text(arena, "spikes", text)), &population->model, reader->diagnostics);
    Declaration *table = model_find(&population->model, "due");
    table->knots = knots;
    table->knot_count = entries;
    Expr *first = expr_new(arena, EXPR_LEAF, where);
    first->op = OP_LISTED;
    first->index = population->listed.count;
    PUSH(arena, population->listed, (ListedValues){.values = firsts, .rows.per_index = 1});
    model_find(&population->model, "entry")->value = first;
    reader->import = (Import){0};
    return read_tables(reader, NULL);
}

// A run's events.csv reads as it is, unless it mixes populations or events.
static bool check_one_kind(Reader *reader, const Sheet *sheet)
{
    for (size_t column = 0; column < sheet->header.count; column++) {
        const char *heading = span_copy(reader->arena, sheet->header.items[column]);
        if (!same_text(heading, "population") && !same_text(heading, "event"))
            continue;
        Span first = sheet_cell(sheet, 0, column);
        for (size_t row = 1; row < sheet->rows.count; row++) {
            Span cell = sheet_cell(sheet, row, column);
            if (cell.length != first.length || memcmp(span_chars(cell), span_chars(first), cell.length) != 0)
                return report_error(reader->diagnostics, cell, "this is a second %s; keep the rows of one", heading);
        }
    }
    return true;
}

bool read_spikes(Reader *reader, const Setting *setting)
{
    static const char *const time_names[] = {"t", "time", "times", NULL};
    static const char *const cell_names[] = {"element", "index", "cell", "neuron", "id", "i", NULL};
    Population *population = reader->population;
    const Experiment *experiment = reader->experiment;
    const Sheet *sheet = read_named_sheet(reader, setting, &population->spikes_copy);
    size_t time_column = 0;
    size_t cell_column = 0;
    if (!sheet || !experiment->steps || !check_one_kind(reader, sheet))
        return false;
    bool has_cells = sheet->columns > 1 || sheet->header.count > 1;
    if (has_cells && !sheet->header.count)
        return report_error(reader->diagnostics, sheet_cell(sheet, 0, 0),
                            "a file of spikes needs a header that says which column is which: t,element");
    if (has_cells && (!find_column_of(sheet, time_names, 0, setting->where, &time_column) ||
                      !find_column_of(sheet, cell_names, 1, setting->where, &cell_column)))
        return false;
    bool is_counted = population->grid.axes || setting_child(reader->root, "count");
    const double *cells =
        has_cells ? read_cell_column(reader, sheet, cell_column, is_counted ? population->count : MAX_ENTRIES) : NULL;
    if (has_cells && !cells)
        return false;
    population->count = is_counted ? population->count : 1;
    for (size_t row = 0; cells && row < sheet->rows.count; row++)
        population->count = cells[row] < (double)population->count ? population->count : (int64_t)cells[row] + 1;
    if (sheet->rows.count + (size_t)population->count > MAX_ENTRIES)
        return report_error(reader->diagnostics, setting->where,
                            "a population may have at most %d spikes and cells in all", MAX_ENTRIES);
    if (experiment->precision == PRECISION_SINGLE && experiment->steps > MAX_SINGLE_STEPS)
        return report_error(reader->diagnostics, setting->where,
                            "past %d steps, spike times from a file need double precision", MAX_SINGLE_STEPS);
    Spikes spikes = {0};
    return sort_spikes(reader, sheet, time_column, cells, &spikes) && make_model(reader, spikes, setting->where);
}
