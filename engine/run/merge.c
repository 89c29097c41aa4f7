#include "run/merge.h"

#include "plan/footprint.h"
#include "run/failures.h"
#include "run/measures.h"
#include "run/parcel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { EVENT_ELEMENT = 2 };

typedef struct {
    Batch batch;
    int64_t first; // element of its part
    int64_t next;  // of events, the row that is due
} Record;

typedef struct {
    Arena arena; // of one table
    Driver *driver;
    Listener listener;
    JournalView view;
    LIST(Record *) records; // of that table
    Batch whole;
    double ended; // the time at which a grid or a network first failed, or infinity
    Map *listed;  // by column, from an element to its place where they are in the user's order
} Merger;

static int by_value(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static const ElementChoice *choice_of(const Experiment *experiment, const char *owner)
{
    FOR_EACH(population, experiment->populations)
        if (!owner || (population->name && same_text(population->name, owner)))
            return &population->recording.elements;
    FOR_EACH(projection, experiment->projections)
        if (same_text(projection->synapse.name, owner))
            return &projection->synapse.recording.elements;
    return NULL;
}

// Each element has a batch that starts at the table's first row. Plots keep the list beyond the merger.
static void widen(Merger *merger, size_t index)
{
    Column *column = &merger->whole.columns.items[index];
    const ElementChoice *choice = choice_of(merger->driver->plan->experiment, column->owner);
    if (!column->of_copies && choice->listed && !(choice->by_default && column->owner)) {
        column->elements = choice->listed;
        column->width = (size_t)choice->count;
        for (size_t i = 0; i < column->width; i++)
            map_put_bytes(&merger->arena, &merger->listed[index], &choice->listed[i], sizeof(int64_t),
                          &choice->listed[i]);
        return;
    }
    LIST(int64_t) all = {NEW(&merger->arena, int64_t), 0, 1};
    FOR_EACH(record, merger->records) {
        const Column *own = &(*record)->batch.columns.items[index];
        for (size_t i = 0; (*record)->batch.first_row == merger->whole.first_row && i < own->width; i++)
            PUSH(&merger->arena, all, own->elements[i]);
    }
    qsort(all.items, all.count, sizeof *all.items, by_value);
    column->width = 0;
    FOR_EACH(element, all)
        if (!column->width || *element != all.items[column->width - 1])
            all.items[column->width++] = *element;
    column->elements =
        memcpy(NEW_ARRAY(merger->driver->arena, int64_t, column->width), all.items, column->width * sizeof *all.items);
}

static size_t place_of(const Merger *merger, size_t index, const int64_t *element)
{
    const Column *whole = &merger->whole.columns.items[index];
    const int64_t *found = merger->listed[index].count
                               ? map_get_bytes(&merger->listed[index], element, sizeof *element)
                               : bsearch(element, whole->elements, whole->width, sizeof *element, by_value);
    return (size_t)(found - whole->elements);
}

static void copy_rows(const Column *to, int64_t to_row, size_t place, Column from, int64_t from_row, int64_t rows)
{
    size_t bytes = precision_bytes(to->precision);
    size_t together = to->row_stride == from.width && from.row_stride == from.width ? (size_t)rows : 1;
    for (size_t row = 0; row < (size_t)rows; row += together)
        memcpy((char *)to->values + (((size_t)to_row + row) * to->row_stride + place) * bytes,
               (const char *)from.values + ((size_t)from_row + row) * from.row_stride * bytes,
               together * from.width * bytes);
}

// What the batch has of the whole's present rows.
static void paint(const Merger *merger, const Batch *batch)
{
    const Batch *whole = &merger->whole;
    int64_t first = MAX(batch->first_row, whole->first_row);
    int64_t rows = MIN(batch->first_row + batch->rows, whole->first_row + whole->rows) - first;
    for (size_t i = 0; rows > 0 && i < whole->columns.count; i++) {
        const Column *to = &whole->columns.items[i];
        Column from = batch->columns.items[i];
        if (!from.width)
            continue;
        size_t place = from.elements ? place_of(merger, i, from.elements)
                       : batch->field && i
                           ? (size_t)batch->field->first_copy * (from.width / (size_t)batch->field->copies)
                           : 0;
        if (!from.elements || (place + from.width <= to->width &&
                               !memcmp(to->elements + place, from.elements, from.width * sizeof(int64_t)))) {
            copy_rows(to, first - whole->first_row, place, from, first - batch->first_row, rows);
            continue;
        }
        for (size_t k = 0; k < from.width; k++) {
            Column one = from;
            one.width = 1;
            one.values = (const char *)from.values + k * precision_bytes(from.precision);
            copy_rows(to, first - whole->first_row, place_of(merger, i, from.elements + k), one,
                      first - batch->first_row, rows);
        }
    }
}

typedef void RowFiller(Merger *merger);

// A value that no part has is an empty cell.
static bool hand_on_rows(Merger *merger, int64_t end, int64_t room, RowFiller *fill)
{
    Batch *whole = &merger->whole;
    room = MIN(MAX(room, 1), end - whole->first_row);
    char *values = malloc(batch_bytes(whole, room) + 1);
    bool taken = values || driver_out_of_memory(merger->driver);
    for (bool is_first = whole->first_row == 0; values && taken && (whole->first_row < end || is_first);
         is_first = false) {
        whole->rows = MIN(room, end - whole->first_row);
        lay_out_batch(whole, memset(values, 0xFF, batch_bytes(whole, whole->rows)));
        fill(merger);
        view_release_pages(merger->view);
        taken = merger->listener.take_batch(merger->listener.batch_context, whole);
        whole->first_row += whole->rows;
    }
    free(values);
    return taken;
}

static void paint_all(Merger *merger)
{
    FOR_EACH(record, merger->records)
        paint(merger, &(*record)->batch);
}

// Events at one time go by element. A network's parts are whole copies, which have them in order.
static bool is_sooner(const Merger *merger, const Record *a, const Record *b)
{
    double difference =
        column_value(a->batch.columns.items, a->next, 0) - column_value(b->batch.columns.items, b->next, 0);
    if (difference == 0)
        difference = merger->driver->plan->network
                         ? (double)(a->first - b->first)
                         : column_value(&a->batch.columns.items[EVENT_ELEMENT], a->next, 0) -
                               column_value(&b->batch.columns.items[EVENT_ELEMENT], b->next, 0);
    return difference == 0 ? a < b : difference < 0;
}

// The records of events form a heap, with the soonest on top.
static void sink(Merger *merger, size_t at)
{
    Record **heap = merger->records.items;
    for (size_t child; (child = 2 * at + 1) < merger->records.count; at = child) {
        child += child + 1 < merger->records.count && is_sooner(merger, heap[child + 1], heap[child]);
        if (is_sooner(merger, heap[at], heap[child]))
            return;
        Record *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

static void take_soonest(Merger *merger)
{
    for (int64_t row = 0; row < merger->whole.rows; row++) {
        Record *top = merger->records.items[0];
        for (size_t i = 0; i < merger->whole.columns.count; i++)
            set_column_value(&merger->whole.columns.items[i], row, 0,
                             column_value(&top->batch.columns.items[i], top->next, 0));
        if (++top->next == top->batch.rows)
            merger->records.items[0] = merger->records.items[--merger->records.count];
        sink(merger, 0);
    }
}

static bool merge_events(Merger *merger, int64_t earlier)
{
    int64_t end = merger->whole.first_row = earlier;
    size_t kept = 0;
    FOR_EACH(record, merger->records) {
        end += (*record)->batch.rows;
        if ((*record)->batch.rows)
            merger->records.items[kept++] = *record;
    }
    for (merger->records.count = kept; kept > 0; kept--)
        sink(merger, kept - 1);
    return hand_on_rows(merger, end, BATCH_ROWS, take_soonest);
}

static int by_first(const void *left, const void *right)
{
    return by_value(&(*(Record *const *)left)->first, &(*(Record *const *)right)->first);
}

static double first_time(const Record *failures)
{
    return column_value(&failures->batch.columns.items[FAILURE_TIME], 0, 0);
}

// The first copy of a grid or a network to fail ends them all, as it would have in one part.
static void merge_failures(Merger *merger)
{
    qsort(merger->records.items, merger->records.count, sizeof(Record *), by_first);
    const Record *first = merger->records.items[0];
    bool is_coupled = merger->driver->plan->experiment->populations.items[0].is_coupled;
    FOR_EACH(record, merger->records) {
        first = first_time(*record) < first_time(first) ? *record : first;
        if (!is_coupled)
            report_failures(merger->driver, &(*record)->batch);
    }
    if (is_coupled) {
        report_failures(merger->driver, &first->batch);
        merger->ended = first_time(first);
    }
}

// After a failure that ends the run, a row keeps only what says which element it is of.
static void paint_measures(Merger *merger)
{
    const Experiment *experiment = merger->driver->plan->experiment;
    const Batch *whole = &merger->whole;
    paint_all(merger);
    for (size_t i = 1 + experiment->sweep.count + (experiment->trials > 1);
         isfinite(merger->ended) && i < whole->columns.count; i++)
        for (int64_t row = 0; row < whole->rows; row++)
            set_column_value(&whole->columns.items[i], row, 0, i + 1 < whole->columns.count ? NAN : merger->ended);
}

// Each copy has its own place in the file, so frames too large to join can go as they are.
static bool merge_frames(Merger *merger, int64_t end)
{
    Field field = *merger->whole.field;
    for (size_t i = 1; i < merger->whole.columns.count; i++)
        merger->whole.columns.items[i].width =
            merger->whole.columns.items[i].width / (size_t)field.copies * (size_t)field.all_copies;
    field.first_copy = 0;
    field.copies = field.all_copies;
    merger->whole.field = &field;
    int64_t room = DEFAULT_BATCH_BYTES / (int64_t)batch_bytes(&merger->whole, 1);
    bool taken = !room || hand_on_rows(merger, end, room, paint_all);
    FOR_EACH(record, merger->records)
        taken = taken && (room || !(*record)->batch.rows ||
                          merger->listener.take_batch(merger->listener.batch_context, &(*record)->batch));
    merger->whole.field = NULL;
    return taken;
}

static bool merge_traces(Merger *merger, int64_t end)
{
    Batch *whole = &merger->whole;
    merger->listed = NEW_ARRAY(&merger->arena, Map, whole->columns.count);
    for (size_t i = 0; i < whole->columns.count; i++)
        FOR_EACH(record, merger->records)
            if ((*record)->batch.columns.items[i].elements) {
                widen(merger, i);
                break;
            }
    return hand_on_rows(merger, end, DEFAULT_BATCH_BYTES / (int64_t)batch_bytes(whole, 1), paint_all);
}

static bool merge_table(Merger *merger, int64_t earlier_events)
{
    Batch *whole = &merger->whole;
    const Driver *driver = merger->driver;
    Batch first = merger->records.items[0]->batch;
    *whole = batch_copy(&merger->arena, &first);
    int64_t end = 0;
    bool is_timed = whole->table == TABLE_TRACES || whole->table == TABLE_EVENTS || whole->table == TABLE_FRAMES;
    FOR_EACH(record, merger->records) {
        Batch *own = &(*record)->batch;
        while (is_timed && own->rows && column_value(own->columns.items, own->rows - 1, 0) >= merger->ended)
            own->rows--;
        whole->first_row = MIN(whole->first_row, own->first_row);
        end = own->rows ? MAX(end, own->first_row + own->rows) : end;
    }
    end = MAX(end, whole->first_row);
    switch (whole->table) {
    case TABLE_FAILURES:
        merge_failures(merger);
        return true;
    case TABLE_FRAMES:
        return !end || merge_frames(merger, end);
    case TABLE_TRACES:
        return !end || merge_traces(merger, end);
    case TABLE_EVENTS:
        return merge_events(merger, earlier_events);
    case TABLE_MEASURES:
        // Each part has a column of failures, in case another needs it.
        whole->columns.count -=
            !driver->failures && same_text(first.columns.items[first.columns.count - 1].name, "failed_at");
        return (!driver->failures && !has_measures(driver->plan)) ||
               hand_on_rows(merger, end, BATCH_ROWS, paint_measures);
    default:
        return isfinite(merger->ended) || hand_on_rows(merger, end, BATCH_ROWS, paint_all);
    }
}

bool merge_journal(Driver *driver, Listener listener, JournalView view, EntryList entries, int64_t earlier_events)
{
    static const TableKind order[] = {TABLE_FAILURES, TABLE_FRAMES, TABLE_TRACES,  TABLE_EVENTS,
                                      TABLE_MEASURES, TABLE_STATE,  TABLE_WEIGHTS, TABLE_SYNAPSES};
    Arena arena = {0};
    Record *records = NEW_ARRAY(&arena, Record, entries.count);
    bool *is_merged = NEW_ARRAY(&arena, bool, entries.count);
    for (size_t i = 0; i < entries.count; i++)
        records[i] =
            (Record){unpack_batch(driver->arena, view.bytes + entries.items[i]->offset), entries.items[i]->first};
    bool taken = true;
    double ended = INFINITY;
    for (size_t kind = 0; kind < COUNT_OF(order); kind++) {
        for (size_t first = 0; taken && first < entries.count; first++) {
            if (is_merged[first] || records[first].batch.table != order[kind])
                continue;
            Merger merger = {.driver = driver, .listener = listener, .view = view, .ended = ended};
            for (size_t i = first; i < entries.count; i++) {
                if (records[i].batch.table != order[kind] ||
                    (records[i].batch.subject && !same_text(records[i].batch.subject, records[first].batch.subject)))
                    continue;
                PUSH(&merger.arena, merger.records, &records[i]);
                is_merged[i] = true;
            }
            taken = merger.records.items && merge_table(&merger, earlier_events);
            ended = merger.ended;
            arena_free(&merger.arena);
        }
    }
    arena_free(&arena);
    return taken;
}
