// A network has the same synapses wherever they are drawn and however they are divided. It is small enough for
// Oclgrind.
#include "support.h"

#include <stdlib.h>

// A synapse in a row, or a word of a slice.
typedef struct {
    uint64_t entry; // of the tables
    uint64_t place;
    uint64_t extra;
} Item;

typedef LIST(Item) Items;

static const char *const EVERY_LAYOUT =
    "{ from = \"a\"; to = [\"b\", \"a\"]; probability = 0.2; weight = 0.01; on_spike = \"g += weight\"; },"
    "{ from = \"b\"; to = \"a\"; indegree = 3; weight = \"-exp(9*normal())\"; delay = \"uniform(0.25, 2)\"; "
    "  on_spike = \"g += weight\"; },"
    "{ from = \"b\"; to = \"b\"; total = 50; delay = 0.375; on_spike = \"V *= 0.75\"; },"
    "{ from = \"b\"; to = [\"a\", \"b\"]; indegree = 2; delay = \"post.index/50\"; sum = \"I += pre.V\"; },"
    "{ from = \"a\"; to = [\"b\", \"a\"]; probability = 0.6; weight = \"uniform()\"; delay = \"pre.index/100\";"
    "  equations = \"state x = 0; on pre do x += 1, post.g += weight/x; on post do weight *= 1.25\"; }";

static const Plan *network_with(const char *projections, const char *more)
{
    return good_plan(TEXT("equations = \"param I = 0; param x = uniform(); state V = 0; state g = 0\n"
                          "V' = g + I; g' = -g; event spike when V > 1 do V = 0\"; dt = 0.125; duration = 3;"
                          "populations = { a = { count = 75; }; b = { count = 20; }; }; projections = (%s); %s",
                          projections, more));
}

static Wires *wires_in(const Plan *plan, WireRoom room)
{
    Diagnostics diagnostics = diagnostics_new(&arena);
    Wires *wires = wires_new(&arena, plan, room, &diagnostics);
    assert_non_null(wires);
    return wires;
}

static void add_rows(Items *items, const Wires *wires, const uint32_t *words, size_t index, int64_t number)
{
    const ProjectionPlan *projection = &wires->plan->network->projections.items[index];
    const uint64_t *table = wires_table(wires, index, number, PRE);
    size_t extras = projection->delivery == DELIVER_SUMMED ? precision_bytes(wires->plan->experiment->precision) / 4
                                                           : projection->delivery == DELIVER_ORDERED;
    for (int64_t row = 0; row + 1 < table_length(projection, PRE); row++) {
        size_t count = (table[row + 1] - table[row]) / (1 + extras);
        for (size_t at = 0; at < count; at++) {
            Item item = {(uint64_t)(table + row - wires->tables), words[table[row] + at]};
            memcpy(&item.extra, words + table[row] + count + at * extras, extras * sizeof *words);
            PUSH(&arena, *items, item);
        }
    }
}

static void add_slices(Items *items, const Wires *wires, const uint32_t *words, size_t index, int64_t number)
{
    const uint64_t *table = wires_table(wires, index, number, POST);
    for (int64_t at = 0; at + 2 < table_length(&wires->plan->network->projections.items[index], POST); at += 2)
        for (uint64_t word = table[at]; word < table[at + 2]; word++)
            PUSH(&arena, *items,
                 (Item){(uint64_t)(table + at - wires->tables), word - table[at], table[at + 1] << 32 | words[word]});
}

// As they are on the device.
static void add_items(Items *items, const Wires *wires, Device *device)
{
    uint32_t *words = NEW_ARRAY(&arena, uint32_t, wires->words);
    Buffer *buffer = device_buffer(device, wires->words * sizeof *words);
    device_fill(device, buffer, 0, 0, wires->words * sizeof *words);
    wires_upload(wires, device, buffer);
    device_read(device, buffer, 0, wires->words * sizeof *words, words);
    assert_true(device_ok(device));
    for (size_t i = 0; i < wires->plan->network->projections.count; i++) {
        for (int64_t number = 0; number < wires->plan->network->projections.items[i].instances; number++) {
            add_rows(items, wires, words, i, number);
            add_slices(items, wires, words, i, number);
        }
    }
}

static int compare_items(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Item));
}

static void check_same_items(Items a, Items b)
{
    assert_true(a.count > 0);
    assert_int_equal(a.count, b.count);
    qsort(a.items, a.count, sizeof(Item), compare_items);
    qsort(b.items, b.count, sizeof(Item), compare_items);
    assert_true(memcmp(a.items, b.items, a.count * sizeof(Item)) == 0);
}

static void check_same_circuit(const Wires *a, const Wires *b)
{
    assert_memory_equal(&a->circuit, &b->circuit, offsetof(Circuit, divided));
    assert_memory_equal(a->tables, b->tables, a->plan->network->summed_channels * sizeof *a->tables);
    assert_int_equal(wires_count(a), wires_count(b));
}

static Device *open_device(const Plan *plan)
{
    Diagnostics *diagnostics = NEW(&arena, Diagnostics);
    *diagnostics = diagnostics_new(&arena);
    return device_open(&arena, device_for(&arena, plan->experiment, diagnostics), false, diagnostics);
}

// `room` is divided at each of `cuts`.
static void check_shares(const Plan *plan, Device *device, WireRoom room, const int64_t *cuts, size_t count)
{
    Wires *whole = wires_in(plan, (WireRoom){0});
    Items wanted = {0};
    Items got = {0};
    add_items(&wanted, whole, device);
    for (size_t i = 0; i + 1 < count; i++) {
        room.divided = true;
        room.first_place = cuts[i];
        room.own_places = cuts[i + 1] - cuts[i];
        Wires *share = wires_in(plan, room);
        check_same_circuit(whole, share);
        add_items(&got, share, device);
        wires_free(share);
    }
    check_same_items(wanted, got);
    wires_free(whole);
}

static void the_shares_of_ranks_make_up_the_whole(void **state)
{
    const int64_t cuts[] = {0, 32, 32, 96, 128};
    for (int single = 0; single < 2; single++) {
        const Plan *plan = network_with(EVERY_LAYOUT, single ? "precision = \"single\"; trials = 2;" : "");
        Device *device = open_device(plan);
        check_shares(plan, device, (WireRoom){0}, cuts, COUNT_OF(cuts));
        device_close(device);
    }
}

static void the_limit_of_size_is_on_a_share(void **state)
{
    const Plan *plan = network_with("{ from = \"a\"; to = \"a\"; where = \"1\"; on_spike = \"g += 1\"; }", "");
    Diagnostics diagnostics = diagnostics_new(&arena);
    WireRoom room = {4 * 75 * 50, "a rank"};
    assert_null(wires_new(&arena, plan, room, &diagnostics));
    room.divided = true;
    room.own_places = 64;
    assert_null(wires_new(&arena, plan, room, &diagnostics));
    room.first_place = 32;
    Wires *wires = wires_in(plan, room);
    assert_int_equal(wires->instances[0][0].blocks[PRE].count, 75 * 43);
    assert_int_equal(wires_count(wires), 75 * 75);
    wires_free(wires);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shares_of_ranks_make_up_the_whole),
        cmocka_unit_test(the_limit_of_size_is_on_a_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
