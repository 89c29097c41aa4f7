// A network gives the same bits however its cells are dealt out. The runs are small enough for Oclgrind.
#include "support.h"

// Whole in one group, in registers and in memory, and spread over groups: as a GPU has them, and then as a CPU does.
static const Crewing CREWINGS[] = {
    {32, 96, 32, 8, true, true},
    {64, 96, 1, 16, true, true},
    {128, 96, 1, 48, .shares_sums = true},
    {64, 32, 32, 16},
    {1, 40, 32, 1},
};

static Outcome check_crewings(const char *settings, Tuning tuning)
{
    Outcome plain = run_tuned(settings, (Tuning){.shape = {1, .crewing = {1, 96, 1, 1}}});
    // Oclgrind gives other values than real devices for vector loops whose lanes end at different turns.
    bool in_vectors = wide() > 1 && !runs_on("Oclgrind");
    for (size_t i = 0; i < COUNT_OF(CREWINGS) + in_vectors; i++) {
        tuning.shape = i < COUNT_OF(CREWINGS) ? (KernelShape){1, .crewing = CREWINGS[i]}
                                              : (KernelShape){wide(), .crewing = {1, 5, 32, 1}};
        Outcome other = run_tuned(settings, tuning);
        check_same_table(&plain.traces, &other.traces);
        check_same_table(&plain.events, &other.events);
        check_same_table(&plain.measures, &other.measures);
        check_same_table(&plain.weights, &other.weights);
        assert_string_equal(plain.messages + strcspn(plain.messages, ":"),
                            other.messages + strcspn(other.messages, ":"));
    }
    return plain;
}

static const char *two_populations(const char *projections, const char *more)
{
    return TEXT("equations = \"param k = 1; param I = 0; state V = uniform(); state g = 0; V' = 2*k + g + I; g' = -g\n"
                "event spike when V > 1 do V = 0\"; populations = { a = { count = 45; }; b = { count = 20; }; };"
                "projections = (%s); dt = 0.125; duration = 3; method = \"euler\"; sweep = { k = [1, 1.5]; }; %s",
                projections, more);
}

static void every_way_of_delivery_keeps_its_bits_through_a_small_log(void **state)
{
    const char *projections =
        "{ from = \"a\"; to = [\"a\", \"b\"]; probability = 0.2; weight = 0.01; delay = 0.25; on_spike = \"g += "
        "weight\"; },"
        "{ from = \"b\"; to = \"a\"; indegree = 3; weight = \"-0.1*uniform()\"; delay = \"uniform(0.25, 0.75)\"; "
        "on_spike = \"g += weight\"; },"
        "{ from = \"b\"; to = \"b\"; total = 50; delay = 0.375; on_spike = \"V *= 0.75\"; },"
        "{ from = \"a\"; to = \"b\"; where = \"1\"; weight = \"0.01*uniform()\"; delay = \"0.25 + pre.index/100\";"
        "  equations = \"state x = 0; on pre do x += 1, post.g += weight/x; on post do weight *= 1.25\"; }";
    Outcome outcome = check_crewings(
        two_populations(projections, "transient = 0.625; measure = { n = \"count(spike)\"; m = \"mean(V)\"; };"
                                     "record = { every = 0.375; across = { top = \"max(g)\"; }; };"),
        (Tuning){.log_entries = 50, .batch_bytes = 2000});
    assert_true(outcome.events.rows > 700);
    assert_true(outcome.report.readbacks > 1);
}

static void spikes_without_delay_and_staged_sums_keep_their_bits(void **state)
{
    const char *projections =
        "{ from = \"a\"; to = \"b\"; probability = 0.3; weight = 0.03125; on_spike = \"V += weight\"; },"
        "{ from = \"b\"; to = \"a\"; indegree = 2; delay = \"0.125*pre.index\"; sum = \"I += 0.125*(pre.V - post.V)\"; "
        "}";
    Outcome outcome =
        check_crewings(two_populations(projections, "record = { at_events = \"g\"; };"), (Tuning){.log_entries = 70});
    assert_true(outcome.events.rows > 700);
}

static void the_first_failure_ends_every_copy(void **state)
{
    Outcome outcome = check_crewings(
        "populations = { a = { count = 64; equations = \"state V = 0; V' = 1; event spike when V > 0.2 do V = 0\"; };"
        "b = { count = 9; equations = \"param k = 1; state x = 0; x' = if(t > k and self.index == 7, 1/x, 0)\"; }; };"
        "projections = ({ from = \"a\"; to = \"a\"; indegree = 1; delay = 1; on_spike = \"V += 0.001\"; });"
        "sweep = { k = [2.0, 1.2]; }; dt = 0.25; duration = 5; method = \"euler\";",
        (Tuning){0});
    check_contains(outcome.messages, "state 'x' of element 16 of 'b' (k = 1.2) is not finite at t = 1.5");
    assert_int_equal(outcome.traces.rows, 6);
    assert_int_equal(outcome.events.rows, 5 * 128);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_delivery_keeps_its_bits_through_a_small_log),
        cmocka_unit_test(spikes_without_delay_and_staged_sums_keep_their_bits),
        cmocka_unit_test(the_first_failure_ends_every_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
