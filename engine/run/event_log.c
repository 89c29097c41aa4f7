#include "run/event_log.h"

#include "plan/footprint.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LEAST_WORDS = 1 << 21, GPU_WORDS = 1 << 25, RADIX_BITS = 11 };
enum { COLUMN_TIME, COLUMN_POPULATION, COLUMN_ELEMENT, COLUMN_EVENT, COLUMN_VALUES };

struct EventLog {
    Device *device;
    const Experiment *experiment;
    Part part;
    Share share;
    size_t words; // of an entry, as kernels/launch.cl writes it
    Buffer *buffer;
    size_t capacity;
    size_t threshold;
    // Each entry's first word is then its step, or its time as a double, which sorts as the same bits would.
    uint64_t *waiting;
    uint64_t *spare;
    size_t count;
    size_t room;
    Batch batch;
    bool has_begun;
};

static void describe_columns(Arena *arena, EventLog *log)
{
    const char **populations = NEW_ARRAY(arena, const char *, log->experiment->populations.count + 1);
    populations[0] = "main";
    for (size_t i = 1; i < log->experiment->populations.count; i++)
        populations[i - 1] = log->experiment->populations.items[i].name;
    static const char *const names[] = {"t", "population", "element", "event"};
    const PopulationPlan *population = log->part.population;
    const char **events = NEW_ARRAY(arena, const char *, population->logged.count + 1);
    for (size_t i = 0; i < population->logged.count; i++)
        events[i] = population->events.items[population->logged.items[i]].name;
    log->batch.table = TABLE_EVENTS;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Column column = plain_column(names[i], i == COLUMN_TIME ? population->population->model.time_unit : NULL,
                                     NEW_ARRAY(arena, double, BATCH_ROWS));
        column.labels = i == COLUMN_POPULATION ? populations : i == COLUMN_EVENT ? events : NULL;
        column.is_whole = i == COLUMN_ELEMENT;
        PUSH(arena, log->batch.columns, column);
    }
    Precision precision = log->experiment->precision;
    FOR_EACH(value, population->logged_values)
        PUSH(arena, log->batch.columns,
             (Column){value->name, value->unit, NULL, 1, precision, NULL,
                      log->words * sizeof(uint64_t) / precision_bytes(precision)});
}

EventLog *event_log_new(Arena *arena, Device *device, const Experiment *experiment, Part part, size_t capacity,
                        int window)
{
    const PopulationPlan *population = part.population;
    EventLog *log = NEW(arena, EventLog);
    size_t value_bytes = population->logged_values.count * precision_bytes(experiment->precision);
    *log = (EventLog){.device = device, .experiment = experiment, .part = part, .words = 2 + (value_bytes + 7) / 8};
    if (population->logged.count) {
        log->capacity = capacity ? capacity : MAX(LEAST_WORDS / log->words, MIN((size_t)part.count, 1 << 24));
        if (population->population->is_coupled) {
            // Emptying the log would stop a fast device for longer than its whole run.
            double most = device_info_of(device)->is_gpu ? fmin(GPU_WORDS, device_info_of(device)->memory_bytes / 256)
                                                         : LEAST_WORDS;
            log->threshold = capacity ? capacity
                                      : (size_t)fmin(most / (double)log->words,
                                                     (double)events_in_a_step(part) * (double)(experiment->steps + 1));
            log->capacity = log->threshold + events_in_a_step(part) * (size_t)window;
        }
        describe_columns(arena, log);
    }
    log->buffer = device_buffer(device, log->capacity * log->words * sizeof(uint64_t));
    return log;
}

void event_log_free(EventLog *log)
{
    free(log->waiting);
    free(log->spare);
}

void event_log_begin_part(EventLog *log, Part part, Share share)
{
    log->part = part;
    log->share = share;
    log->count = 0;
    log->batch.first_row = 0;
    log->has_begun = false;
}

Buffer *event_log_buffer(const EventLog *log)
{
    return log->buffer;
}

uint32_t event_log_capacity(const EventLog *log)
{
    return (uint32_t)MIN(log->capacity, INT32_MAX);
}

uint32_t event_log_threshold(const EventLog *log)
{
    return (uint32_t)log->threshold;
}

void event_log_grow(EventLog *log)
{
    log->capacity *= 2;
    log->buffer = device_resize(log->device, log->buffer, log->capacity * log->words * sizeof(uint64_t));
}

static bool resize(uint64_t **words, size_t count)
{
    uint64_t *resized = reallocarray(*words, count, sizeof **words);
    *words = resized ? resized : *words;
    return resized != NULL;
}

static uint64_t joined_floats(uint64_t moment)
{
    float parts[2];
    memcpy(parts, (uint32_t[]){(uint32_t)(moment >> 32), (uint32_t)moment}, sizeof parts);
    double time = (double)parts[0] + parts[1];
    memcpy(&moment, &time, sizeof moment);
    return moment;
}

static bool make_room(EventLog *log, size_t entries)
{
    if (log->count + entries <= log->room)
        return true;
    log->room = MAX(log->count + entries, 2 * log->room);
    return resize(&log->waiting, log->room * log->words) && resize(&log->spare, log->room * log->words);
}

bool event_log_fetch(EventLog *log, uint32_t entries)
{
    if (entries == 0 || !make_room(log, entries))
        return entries == 0;
    uint64_t *fetched = log->waiting + log->count * log->words;
    device_read(log->device, log->buffer, 0, entries * log->words * sizeof *fetched, fetched);
    for (size_t i = 0; controls_error(log->experiment) && log->experiment->precision == PRECISION_SINGLE && i < entries;
         i++)
        fetched[i * log->words] = joined_floats(fetched[i * log->words]);
    for (size_t i = 0; log->share.held_first && i < entries; i++)
        fetched[i * log->words + 1] += (uint64_t)log->share.held_first << 32;
    log->count += entries;
    return true;
}

bool event_log_join(EventLog *log)
{
    if (!log->share.team)
        return true;
    size_t bytes = log->words * sizeof *log->waiting;
    Letter all = team_gather(log->share.team, log->waiting, log->count * bytes, false);
    log->count = 0;
    bool has_room = make_room(log, all.size / bytes);
    if (has_room && all.size) {
        memcpy(log->waiting, all.bytes, all.size);
        log->count = all.size / bytes;
    }
    free(all.bytes);
    return has_room;
}

void event_log_drop_after(EventLog *log, int64_t step)
{
    size_t kept = 0;
    for (const uint64_t *entry = log->waiting; log->count && entry < log->waiting + log->count * log->words;
         entry += log->words)
        if ((int64_t)*entry <= step)
            memmove(log->waiting + kept++ * log->words, entry, log->words * sizeof *entry);
    log->count = kept;
}

size_t event_log_waiting(const EventLog *log)
{
    return log->count;
}

// A radix sort, which keeps one element's events at one time in the order that they fired.
static void sort_by_word(EventLog *log, size_t word, int lowest_bit)
{
    const uint64_t mask = (1 << RADIX_BITS) - 1;
    uint64_t differing = 0;
    for (size_t i = 0; i < log->count; i++)
        differing |= log->waiting[i * log->words + word] ^ log->waiting[word];
    for (int shift = lowest_bit; shift < 64; shift += RADIX_BITS) {
        if (!(differing >> shift & mask))
            continue;
        size_t places[(1 << RADIX_BITS) + 1] = {0};
        for (size_t i = 0; i < log->count; i++)
            places[(log->waiting[i * log->words + word] >> shift & mask) + 1]++;
        for (size_t digit = 1; digit < COUNT_OF(places); digit++)
            places[digit] += places[digit - 1];
        for (const uint64_t *entry = log->waiting; entry < log->waiting + log->count * log->words; entry += log->words)
            memcpy(log->spare + places[entry[word] >> shift & mask]++ * log->words, entry, log->words * sizeof *entry);
        uint64_t *sorted = log->spare;
        log->spare = log->waiting;
        log->waiting = sorted;
    }
}

static void fill_batch(EventLog *log, const uint64_t *entries)
{
    Column *columns = log->batch.columns.items;
    double *times = (double *)columns[COLUMN_TIME].values;
    for (int64_t row = 0; row < log->batch.rows; row++) {
        const uint64_t *entry = entries + (size_t)row * log->words;
        if (controls_error(log->experiment))
            memcpy(&times[row], entry, sizeof *times);
        else
            times[row] =
                row && *entry == *(entry - log->words) ? times[row - 1] : step_time(log->experiment, (int64_t)*entry);
        int64_t element = log->part.first + (int64_t)(entry[1] >> 32);
        if (is_network(log->experiment))
            ((double *)columns[COLUMN_POPULATION].values)[row] = (double)(find_member(log->experiment, &element) - 1);
        ((double *)columns[COLUMN_ELEMENT].values)[row] = (double)element;
        ((double *)columns[COLUMN_EVENT].values)[row] = (uint32_t)entry[1];
    }
    for (size_t i = COLUMN_VALUES; i < log->batch.columns.count; i++)
        columns[i].values =
            (const char *)(entries + 2) + (i - COLUMN_VALUES) * precision_bytes(log->experiment->precision);
}

bool event_log_flush(EventLog *log, bool last, BatchTaker *take, void *context)
{
    size_t count = log->count;
    sort_by_word(log, 1, 32);
    sort_by_word(log, 0, 0);
    log->count = 0;
    for (size_t first = 0; take && (first < count || (last && !log->has_begun)); first += BATCH_ROWS) {
        log->batch.rows = (int64_t)MIN(BATCH_ROWS, count - first);
        if (count)
            fill_batch(log, log->waiting + first * log->words);
        log->has_begun = true;
        if (!take(context, &log->batch))
            return false;
        log->batch.first_row += log->batch.rows;
    }
    return true;
}
