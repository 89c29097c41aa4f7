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

static int count_drawn(const Wires *wires)
{
    int count = 0;
    for (size_t i = 0; i < wires->plan->network->projections.count; i++)
        count += wires->instances[i][0].drawing != NULL;
    return count;
}

static const char *adding(const char *from, const char *to, const char *settings)
{
    return TEXT("{ from = %s; to = %s; %s on_spike = \"g += weight\"; }", from, to, settings);
}

static void the_device_draws_the_bits_of_the_host(void **state)
{
    const char *const settings[] = {
        "probability = 0.2; weight = 0.01; delay = 1e9;",
        "probability = \"k*exp(-(pre.x - post.x)^2/0.02)\"; where = \"pre.index != post.index\"; weight = "
        "\"exp(normal())\";",
        "probability = \"f(post.x)\"; delay = \"sqrt(abs(pre.x - post.x))\"; equations = \"table f = (0, 0.3), (1, "
        "0)\";",
        "where = \"mod(post.index - pre.index, 9) < 2 and uniform() < 0.7\"; weight = \"k*poisson(20*post.x)\";",
        "indegree = 5; where = \"pre.x > 0.2\"; weight = \"normal(0, 1, 2, 3)\"; delay = \"uniform(0, 2)\";",
        "total = 700; where = \"pre.x < post.x\"; weight = \"normal(1, 0.1, 0, 2)\"; delay = \"normal(1, 1, 0, 3)\";",
        "total = 0;",
        // These are left to the host: a library's function, and sources that are too hard to find.
        "probability = \"0.1*sin(pre.x)\";",
        "indegree = 1; where = \"pre.index == 70\";",
    };
    const char *projections = "";
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        projections = TEXT("%s%s%s", projections, i ? "," : "",
                           adding("[\"b\", \"a\"]", i % 2 ? "\"a\"" : "[\"b\", \"a\"]", settings[i]));
    const char *const runs[] = {"", "precision = \"single\"; trials = 2; sweep = { k = [1, 0.5]; };"};
    for (size_t i = 0; i < (runs_on("Oclgrind") ? 1 : COUNT_OF(runs)); i++) {
        const Plan *plan = network_with(projections, TEXT("parameters = { k = 1; }; %s", runs[i]));
        Device *device = open_device(plan);
        WireRoom room = {.device = device, .rows_at_once = 70};
        Wires *wires = wires_in(plan, room);
        assert_int_equal(count_drawn(wires), COUNT_OF(settings) - 2);
        wires_free(wires);
        check_shares(plan, device, room, (const int64_t[]){0, 64, 128}, 3);
        device_close(device);
    }
}

static void the_device_reports_the_mistakes_that_the_host_does(void **state)
{
    const char *const cases[][2] = {
        {"probability = \"(pre.index - 3)/abs(pre.index - 3 + 0.01*(post.index - 7))/9\";", "from cell 3 to cell 7"},
        {"indegree = 2; where = \"pre.index == 3\";", "too few sources"},
        {"total = 90; delay = \"normal()\";", "cannot be negative"},
        {"total = 90; weight = \"1/pre.index\";", "is not finite"},
        {"where = \"pre.index > 0\";", "too many synapses"},
    };
    Device *device = open_device(network_with(EVERY_LAYOUT, ""));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Plan *plan = network_with(adding("\"b\"", "\"b\"", cases[i][0]), "");
        Diagnostics said[2] = {diagnostics_new(&arena), diagnostics_new(&arena)};
        for (int on_device = 0; on_device < 2; on_device++)
            assert_null(wires_new(&arena, plan,
                                  (WireRoom){1700, "it", .device = on_device ? device : NULL, .rows_at_once = 8},
                                  &said[on_device]));
        check_contains(said[0].messages.chars, cases[i][1]);
        assert_string_equal(said[0].messages.chars, said[1].messages.chars);
    }
    device_close(device);
}

// Pearson's statistic over the allowed pairs, and over sources, has a mean of its degrees of freedom.
static void a_total_makes_every_allowed_pair_equally_likely(void **state)
{
    enum { CELLS = 75, PAIRS = CELLS * (CELLS - 1) / 2, EACH = 20, TRIALS = 20 };
    const char *rule =
        TEXT("total = %d; where = \"pre.index < post.index\"; record = { weights = true; };", PAIRS * EACH);
    Wires *wires = wires_in(network_with(adding("\"a\"", "\"a\"", rule), TEXT("trials = %d;", TRIALS)), (WireRoom){0});
    double of_pairs = 0;
    double of_sources = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const Connections *made = &wires->instances[0][trial].connections;
        assert_int_equal(made->count, PAIRS * EACH);
        for (int source = 0; source < CELLS - 1; source++) {
            double counts[CELLS] = {0};
            double expected = EACH * (CELLS - 1 - source);
            for (int64_t at = made->starts[source]; at < made->starts[source + 1]; at++)
                counts[made->targets[at]]++;
            for (int target = 0; target < CELLS; target++)
                of_pairs += target > source ? pow(counts[target] - EACH, 2) / EACH : 1e9 * counts[target];
            of_sources += pow((double)(made->starts[source + 1] - made->starts[source]) - expected, 2) / expected;
        }
    }
    assert_true(fabs(of_pairs - TRIALS * (PAIRS - 1)) < 4 * sqrt(2 * TRIALS * (PAIRS - 1)));
    assert_true(fabs(of_sources - TRIALS * (CELLS - 2)) < 4 * sqrt(2 * TRIALS * (CELLS - 2)));
    wires_free(wires);
}

static void a_shared_delay_may_be_longer_than_a_word_holds(void **state)
{
    const char *settings =
        TEXT("model = \"lif\"; dt = 1; duration = 1e9; record = false; populations = { a = { count = 99; }; };"
             "projections = ({ from = \"a\"; to = \"a\"; total = 9; weight = \"uniform()\"; delay = 1e8; on_spike = "
             "\"ge += weight\"; });");
    Wires *wires = wires_in(good_plan(settings), (WireRoom){0});
    assert_int_equal(wires->circuit.most_delay, 100000000);
    wires_free(wires);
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
        cmocka_unit_test(the_device_draws_the_bits_of_the_host),
        cmocka_unit_test(the_device_reports_the_mistakes_that_the_host_does),
        cmocka_unit_test(a_total_makes_every_allowed_pair_equally_likely),
        cmocka_unit_test(a_shared_delay_may_be_longer_than_a_word_holds),
        cmocka_unit_test(the_limit_of_size_is_on_a_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
