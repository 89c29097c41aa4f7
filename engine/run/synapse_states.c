#include "run/synapse_states.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// One copy of a projection with states.
typedef struct {
    DeviceWires held;
    size_t index;
    const ProjectionPlan *projection;
    int64_t copy;
    const Instance *instance;
    size_t record_words;
} Plastic;

size_t record_words(const Plan *plan, const ProjectionPlan *projection)
{
    return projection->keeps_time +
           projection->states * precision_bytes(plan->experiment->precision) / sizeof(uint32_t);
}

// Such a projection has an instance for each copy.
static Plastic plastic_of(DeviceWires held, size_t index, int64_t copy)
{
    const ProjectionPlan *projection = &held.wires->plan->network->projections.items[index];
    return (Plastic){
        held, index, projection, copy, &held.wires->instances[index][copy], record_words(held.wires->plan, projection)};
}

static int64_t target_place(const Plastic *plastic, int64_t synapse)
{
    return plastic->held.wires->places[POST][plastic->index][plastic->instance->connections.targets[synapse]];
}

static bool is_own(const Plastic *plastic, int64_t synapse)
{
    Share share = plastic->held.schedule->share;
    int64_t place = target_place(plastic, synapse);
    return !share.team || (place >= share.first && place < share.first + share.count);
}

// Where a word of a synapse's record lies in the block by target.
static size_t word_in_block(const Plastic *plastic, int64_t synapse, size_t word)
{
    const Instance *instance = plastic->instance;
    size_t scalar_words = precision_bytes(plastic->held.wires->plan->experiment->precision) / sizeof(uint32_t);
    size_t first_slot = 0;
    size_t start = incoming_word(plastic->held.wires, plastic->index, plastic->copy,
                                 instance->connections.targets[synapse], instance->ranks[synapse], &first_slot);
    if (word < plastic->projection->keeps_time)
        return start + PLACE_BLOCK;
    word -= plastic->projection->keeps_time;
    return start + first_slot + word / scalar_words * PLACE_BLOCK * scalar_words + word % scalar_words;
}

// Gives the words that it has filled with the records of this rank's synapses, or 0 if the host has no memory.
static size_t read_own(const Plastic *plastic, uint32_t *records)
{
    const Block *block = &plastic->instance->blocks[POST];
    uint32_t *words = calloc(block->count + 1, sizeof *words);
    size_t filled = 0;
    if (!words)
        return 0;
    device_read(plastic->held.schedule->device, plastic->held.buffer, block->start * sizeof *words,
                block->count * sizeof *words, words);
    for (int64_t synapse = 0; synapse < plastic->instance->connections.count; synapse++)
        for (size_t word = 0; word < plastic->record_words && is_own(plastic, synapse); word++)
            records[filled++] = words[word_in_block(plastic, synapse, word)];
    free(words);
    return filled;
}

// What a rank has sent of a copy's records.
typedef struct {
    int64_t end_place;
    size_t words; // and then the next of them in the letter of all
} Sent;

static void interleave(const Plastic *plastic, Sent *sent, size_t ranks, const uint32_t *all, uint32_t *records)
{
    for (size_t rank = 0, start = 0; rank < ranks; rank++) {
        start += sent[rank].words;
        sent[rank].words = start - sent[rank].words;
    }
    for (int64_t synapse = 0; synapse < plastic->instance->connections.count; synapse++) {
        Sent *owner = sent;
        while (target_place(plastic, synapse) >= owner->end_place)
            owner++;
        memcpy(records + (size_t)synapse * plastic->record_words, all + owner->words,
               plastic->record_words * sizeof *all);
        owner->words += plastic->record_words;
    }
}

bool read_synapses(DeviceWires held, size_t projection, int64_t copy, uint32_t *records)
{
    Plastic plastic = plastic_of(held, projection, copy);
    Share share = held.schedule->share;
    size_t words = (size_t)plastic.instance->connections.count * plastic.record_words;
    Sent own = {share.first + share.count, records ? read_own(&plastic, records) : 0};
    bool is_whole = team_sum(share.team, (int64_t)own.words) == (int64_t)words;
    if (!share.team || !is_whole)
        return is_whole;
    Letter sent = team_gather(share.team, &own, sizeof own, false);
    Letter all = team_gather(share.team, records, own.words * sizeof *records, false);
    if (records && all.size)
        interleave(&plastic, sent.bytes, sent.size / sizeof own, all.bytes, records);
    free(sent.bytes);
    free(all.bytes);
    return team_ok(share.team);
}

static void write_block(const Plastic *plastic, const uint32_t *words)
{
    const Block *block = &plastic->instance->blocks[POST];
    device_write(plastic->held.schedule->device, plastic->held.buffer, block->start * sizeof *words,
                 block->count * sizeof *words, words);
}

static bool write_own(const Plastic *plastic, const uint32_t *records)
{
    const Block *block = &plastic->instance->blocks[POST];
    uint32_t *words = malloc(block->count * sizeof *words + 1);
    if (!words)
        return false;
    memcpy(words, block->words, block->count * sizeof *words);
    for (int64_t synapse = 0; synapse < plastic->instance->connections.count; synapse++)
        for (size_t word = 0; word < plastic->record_words && is_own(plastic, synapse); word++)
            words[word_in_block(plastic, synapse, word)] = records[(size_t)synapse * plastic->record_words + word];
    write_block(plastic, words);
    free(words);
    return true;
}

void renew_synapses(DeviceWires held)
{
    const NetworkPlan *network = held.wires->plan->network;
    Copies copies = copies_in(held.schedule->part);
    for (size_t i = 0; i < network->projections.count; i++) {
        for (int64_t copy = copies.first; network->projections.items[i].states && copy < copies.end; copy++) {
            Plastic plastic = plastic_of(held, i, copy);
            write_block(&plastic, plastic.instance->blocks[POST].words);
        }
    }
}

// A snapshot gives every copy the room of the largest.
static size_t saved_words(const Wires *wires, size_t index)
{
    const ProjectionPlan *projection = &wires->plan->network->projections.items[index];
    int64_t most = 0;
    for (int64_t number = 0; number < projection->instances; number++)
        most = MAX(most, wires->instances[index][number].connections.count);
    return (size_t)most * record_words(wires->plan, projection);
}

static const char *array_name(Arena *arena, size_t projection)
{
    return arena_printf(arena, "synapses_%zu", projection);
}

void save_synapses(DeviceWires held, Snapshot *snapshot)
{
    Part part = held.schedule->part;
    Copies copies = copies_in(part);
    for (size_t i = 0; i < held.wires->plan->network->projections.count; i++) {
        size_t words = saved_words(held.wires, i);
        uint32_t *records = words ? snapshot_add(snapshot, array_name(&snapshot->arena, i), 1, words * sizeof *records,
                                                 part.population->population->count)
                                  : NULL;
        for (int64_t copy = copies.first; words && copy < copies.end; copy++)
            snapshot->is_spoilt |=
                !read_synapses(held, i, copy, records ? records + (size_t)(copy - copies.first) * words : NULL);
    }
}

bool restore_synapses(DeviceWires held, const Snapshot *snapshot)
{
    Copies copies = copies_in(held.schedule->part);
    Arena names = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < held.wires->plan->network->projections.count; i++) {
        size_t words = saved_words(held.wires, i);
        const SavedArray *saved = snapshot_find(snapshot, array_name(&names, i), 1, words * sizeof(uint32_t));
        for (int64_t copy = copies.first; words && fits && copy < copies.end; copy++) {
            Plastic plastic = plastic_of(held, i, copy);
            fits =
                saved && write_own(&plastic, (const uint32_t *)saved->values + (size_t)(copy - copies.first) * words);
        }
    }
    arena_free(&names);
    return fits;
}
