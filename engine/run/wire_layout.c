#include "run/wire_layout.h"

#include "run/upload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { WORTH_THREADS = 1 << 19 };
enum { ROOT_DELAY, ROOT_AMOUNT, ROOT_SLOTS };

static size_t scalar_words(const Plan *plan)
{
    return precision_bytes(plan->experiment->precision) / sizeof(uint32_t);
}

static size_t words_by(const Plan *plan, const ProjectionPlan *projection, End end)
{
    if (end == POST)
        return has_incoming(projection) ? 1 + projection->keeps_time + projection->slots.count * scalar_words(plan) : 0;
    return projection->delivery == DELIVER_SUMMED    ? 1 + scalar_words(plan)
           : projection->delivery == DELIVER_ORDERED ? 2
                                                     : projection->delivery != DELIVER_NOTHING;
}

double synapse_bytes(const Plan *plan, const ProjectionPlan *projection)
{
    return (double)((words_by(plan, projection, PRE) + words_by(plan, projection, POST)) * sizeof(uint32_t));
}

uint64_t *wires_table(const Wires *wires, size_t index, int64_t instance, End end)
{
    const ProjectionPlan *projection = &wires->plan->network->projections.items[index];
    return wires->tables + projection->tables[end] + instance * table_length(projection, end);
}

static size_t from_first(const Wires *wires, size_t index, End end, int64_t cell)
{
    return wires->places[end][index][cell] - (size_t)wires->plan->network->projections.items[index].first_place[end];
}

size_t incoming_word(const Wires *wires, size_t projection, int64_t instance, int64_t target, uint32_t rank,
                     size_t *first_slot)
{
    const ProjectionPlan *planned = &wires->plan->network->projections.items[projection];
    size_t place = from_first(wires, projection, POST, target);
    size_t lane = place % PLACE_BLOCK;
    *first_slot = PLACE_BLOCK * (size_t)(1 + planned->keeps_time) + lane * (scalar_words(wires->plan) - 1);
    return wires_table(wires, projection, instance, POST)[place / PLACE_BLOCK * 2] -
           wires->instances[projection][instance].blocks[POST].start +
           (size_t)rank * PLACE_BLOCK * words_by(wires->plan, planned, POST) + lane;
}

bool keeps_connections(const ProjectionPlan *projection)
{
    return projection->weight || projection->states || projection->kept.count ||
           projection->projection->synapse.recording.enabled;
}

static bool owns_place(const Wires *wires, int64_t place)
{
    return place >= wires->room.first_place && place - wires->room.first_place < wires->room.own_places;
}

double own_fraction(const Wires *wires, const ProjectionPlan *projection)
{
    const CellSet *targets = &projection->projection->ends[POST];
    int64_t own = 0;
    FOR_EACH(member, targets->populations) {
        const Population *population = &wires->plan->experiment->populations.items[*member];
        int64_t first = population->first_place - wires->room.first_place;
        own += MAX(MIN(first + population->count, wires->room.own_places) - MAX(first, 0), 0);
    }
    return (double)own / (double)targets->count;
}

static void add_block(Wires *wires, Block *block, size_t count)
{
    *block = (Block){.count = count, .start = wires->words};
    wires->words += (count + PLACE_BLOCK - 1) / PLACE_BLOCK * PLACE_BLOCK;
}

static bool hold_words(Block *block)
{
    block->words = calloc(block->count + 1, sizeof(uint32_t));
    return block->words != NULL;
}

void lay_rows(Layout *layout, const uint32_t *lengths)
{
    Wires *wires = layout->wires;
    size_t each = words_by(wires->plan, layout->projection, PRE);
    uint64_t *table = wires_table(wires, layout->index, layout->number, PRE);
    for (int64_t source = 0; source < layout->projection->projection->ends[PRE].count; source++)
        table[from_first(wires, layout->index, PRE, source) + 1] = lengths[source] * each;
    table[0] = wires->words;
    for (int64_t row = 0; row < layout->projection->span[PRE]; row++)
        table[row + 1] += table[row];
    add_block(wires, &layout->instance->blocks[PRE], table[layout->projection->span[PRE]] - table[0]);
}

static bool lay_listed_rows(Layout *layout)
{
    const Wires *wires = layout->wires;
    const Connections *connections = &layout->instance->connections;
    int64_t sources = layout->projection->projection->ends[PRE].count;
    if (layout->projection->delivery == DELIVER_NOTHING)
        return true;
    uint32_t *lengths = NEW_ARRAY(&layout->wirer.arena, uint32_t, (size_t)sources);
    for (int64_t source = 0; source < sources; source++) {
        lengths[source] = (uint32_t)(connections->starts[source + 1] - connections->starts[source]);
        for (int64_t at = connections->starts[source]; wires->room.divided && at < connections->starts[source + 1];
             at++)
            lengths[source] -= !owns_place(wires, wires->places[POST][layout->index][connections->targets[at]]);
    }
    lay_rows(layout, lengths);
    return hold_words(&layout->instance->blocks[PRE]);
}

// The marks of every instance of a projection start at the same place, however the network is divided.
static bool lay_slices(Layout *layout, int64_t first_mark)
{
    Wires *wires = layout->wires;
    Instance *instance = layout->instance;
    const ProjectionPlan *projection = layout->projection;
    size_t pitch = PLACE_BLOCK * words_by(wires->plan, projection, POST);
    if (!pitch)
        return true;
    uint32_t *degrees = NEW_ARRAY(&layout->wirer.arena, uint32_t, (size_t)projection->span[POST]);
    instance->ranks = malloc((size_t)instance->connections.count * sizeof *instance->ranks + 1);
    for (int64_t at = 0; instance->ranks && at < instance->connections.count; at++)
        instance->ranks[at] = degrees[from_first(wires, layout->index, POST, instance->connections.targets[at])]++;
    uint64_t *table = wires_table(wires, layout->index, layout->number, POST);
    table[0] = wires->words;
    table[1] = (uint64_t)first_mark;
    for (int64_t first = 0; first < projection->span[POST]; first += PLACE_BLOCK, table += 2) {
        uint32_t longest = 0;
        for (int lane = 0; lane < PLACE_BLOCK; lane++)
            longest = MAX(longest, degrees[first + lane]);
        table[2] = table[0] + (owns_place(wires, projection->first_place[POST] + first) ? longest * pitch : 0);
        table[3] =
            table[1] +
            (projection->delivery == DELIVER_ORDERED ? (uint64_t)divide_rounding_up(longest, 32) * PLACE_BLOCK : 0);
    }
    wires->circuit.mark_words = MAX(wires->circuit.mark_words, (int64_t)table[1]);
    Block *block = &instance->blocks[POST];
    add_block(wires, block, table[0] - wires->words);
    if (!instance->ranks || !hold_words(block))
        return false;
    for (size_t at = 0; at < block->count; at += pitch)
        memset(block->words + at, 0xFF, PLACE_BLOCK * sizeof *block->words);
    return true;
}

double scalar_at(const Plan *plan, const uint32_t *words)
{
    Scalar value = {0};
    memcpy(&value, words, precision_bytes(plan->experiment->precision));
    return plan->experiment->precision == PRECISION_SINGLE ? value.single : value.wide;
}

void put_scalar(const Plan *plan, uint32_t *to, double value)
{
    if (plan->experiment->precision == PRECISION_SINGLE)
        memcpy(to, &(float){(float)value}, sizeof(float));
    else
        memcpy(to, &value, sizeof value);
}

// The words of a source's synapses, and their amounts or marks.
typedef struct {
    uint32_t *words;
    uint32_t *extras;
    size_t written;
} Row;

static Row row_of(const Layout *layout, int64_t source)
{
    const Wires *wires = layout->wires;
    const Block *block = &layout->instance->blocks[PRE];
    size_t each = words_by(wires->plan, layout->projection, PRE);
    if (!each)
        return (Row){0};
    const uint64_t *entry =
        wires_table(wires, layout->index, layout->number, PRE) + from_first(wires, layout->index, PRE, source);
    uint32_t *words = block->words + (entry[0] - block->start);
    return (Row){words, words + (entry[1] - entry[0]) / each};
}

static void write_synapse(const Layout *layout, Row *row, const Synapse *synapse, uint32_t rank, const size_t *roots,
                          const double *values, uint32_t delay)
{
    const Wires *wires = layout->wires;
    const Plan *plan = wires->plan;
    const ProjectionPlan *projection = layout->projection;
    const Instance *instance = layout->instance;
    if (instance->blocks[POST].words) {
        size_t first_slot = 0;
        uint32_t *word = instance->blocks[POST].words +
                         incoming_word(wires, layout->index, layout->number, synapse->cells[POST], rank, &first_slot);
        *word = wires->places[PRE][layout->index][synapse->cells[PRE]] | delay;
        for (size_t slot = 0; slot < projection->slots.count; slot++)
            put_scalar(plan, word + first_slot + slot * PLACE_BLOCK * scalar_words(plan),
                       values[roots[ROOT_SLOTS + slot]]);
    }
    if (!row->words)
        return;
    size_t at = row->written++;
    row->words[at] = wires->places[POST][layout->index][synapse->cells[POST]] | delay;
    if (projection->delivery == DELIVER_SUMMED)
        put_scalar(plan, row->extras + at * scalar_words(plan), values[roots[ROOT_AMOUNT]]);
    if (projection->delivery == DELIVER_ORDERED) {
        size_t place = from_first(wires, layout->index, POST, synapse->cells[POST]);
        uint64_t marks = wires_table(wires, layout->index, layout->number, POST)[place / PLACE_BLOCK * 2 + 1];
        row->extras[at] =
            (uint32_t)((marks + (size_t)(rank / 32) * PLACE_BLOCK + place % PLACE_BLOCK) * 32 + rank % 32);
    }
}

// Most synapses of most networks have nothing of their own.
static void write_plain_row(const Layout *layout, int64_t source)
{
    const Connections *connections = &layout->instance->connections;
    const uint32_t *places = layout->wires->places[POST][layout->index];
    uint32_t *next = row_of(layout, source).words;
    for (int64_t at = connections->starts[source]; next && at < connections->starts[source + 1]; at++)
        if (owns_place(layout->wires, places[connections->targets[at]]))
            *next++ = places[connections->targets[at]];
}

Timing timing_of(const Layout *layout)
{
    const Plan *plan = layout->wires->plan;
    return (Timing){plan->experiment->dt, (double)plan->experiment->steps + 1, (uint32_t)place_bits(plan),
                    has_own_delays(layout->projection)};
}

// Other ranks' synapses are surveyed too, so that every rank has the same Circuit and finds the same mistakes.
static void write_row(const Layout *layout, int64_t source, const Tape *tape, double *values, Survey *survey)
{
    const Connections *connections = &layout->instance->connections;
    const uint32_t *ranks = layout->instance->ranks;
    Timing timing = timing_of(layout);
    Row row = row_of(layout, source);
    for (int64_t at = connections->starts[source]; at < connections->starts[source + 1]; at++) {
        Synapse synapse = synapse_at(connections, source, at);
        evaluate_synapse(&layout->wirer, tape, &synapse, values);
        uint32_t delay = delay_bits(timing, values[tape->roots[ROOT_DELAY]], values[tape->roots[ROOT_AMOUNT]], survey);
        for (size_t slot = 0; slot < layout->projection->slots.count; slot++)
            survey->drawn += 0 * values[tape->roots[ROOT_SLOTS + slot]];
        if (owns_place(layout->wires, layout->wires->places[POST][layout->index][synapse.cells[POST]]))
            write_synapse(layout, &row, &synapse, ranks ? ranks[at] : 0, tape->roots, values, delay);
    }
}

Tape tape_of_values(Layout *layout)
{
    const ProjectionPlan *projection = layout->projection;
    static const Node no_amount = {.op = OP_CONSTANT};
    NodeList roots = {0};
    PUSH(&layout->wirer.arena, roots, projection->delay);
    PUSH(&layout->wirer.arena, roots, projection->amount ? projection->amount : &no_amount);
    FOR_EACH(slot, projection->slots)
        PUSH(&layout->wirer.arena, roots, *slot);
    return synapse_tape(&layout->wirer, roots);
}

static bool write_synapses(Layout *layout, Survey *survey)
{
    const ProjectionPlan *projection = layout->projection;
    Tape tape = tape_of_values(layout);
    bool is_plain = !has_own_delays(projection) && synapse_bytes(layout->wires->plan, projection) == sizeof(uint32_t) &&
                    !has_incoming(projection);
    bool done = true;
#pragma omp parallel reduction(&& : done) if (layout->instance->connections.count > WORTH_THREADS)
    {
        Survey own = NO_SYNAPSES;
        double *values = tape_values(&tape, 0);
        done = values != NULL;
#pragma omp for
        for (int64_t source = 0; source < projection->projection->ends[PRE].count; source++) {
            if (is_plain)
                write_plain_row(layout, source);
            else if (values)
                write_row(layout, source, &tape, values, &own);
        }
#pragma omp critical
        *survey = joined_surveys(*survey, own);
        free(values);
    }
    return done;
}

bool lay_out(Layout *layout, int64_t first_mark, Survey *survey)
{
    return lay_listed_rows(layout) && lay_slices(layout, first_mark) && write_synapses(layout, survey);
}

void scale_amounts(const Wires *wires, size_t index, int64_t number, double scale)
{
    const ProjectionPlan *projection = &wires->plan->network->projections.items[index];
    const Block *block = &wires->instances[index][number].blocks[PRE];
    const uint64_t *table = wires_table(wires, index, number, PRE);
    size_t each = scalar_words(wires->plan);
#pragma omp parallel for if (block->count > WORTH_THREADS)
    for (int64_t row = 0; row < projection->span[PRE]; row++) {
        uint32_t *end = block->words + (table[row + 1] - block->start);
        for (uint32_t *amount = end - (table[row + 1] - table[row]) / (1 + each) * each; amount < end; amount += each)
            put_scalar(wires->plan, amount, scale * scalar_at(wires->plan, amount));
    }
}
