// A network gives the same bits in parts, from snapshots, and divided among a team.
#include "support.h"

// Whole in a group's registers, spread over groups that share the sums, and spread over lone work-items.
// Every place gives a partial result of its own, so that no sum depends on the device.
static const Tuning TUNINGS[] = {
    {.shape = {1, .block = 1, .crewing = {32, 96, 32, 8, true, true}}, .launch_steps = 5, .log_entries = 40},
    {.shape = {1, .block = 1, .crewing = {64, 32, 32, 16, .shares_sums = true}},
     .launch_steps = 7,
     .batch_bytes = 1500},
    {.shape = {1, .block = 1, .crewing = {1, 20, 32, 1}}, .launch_steps = 2},
};

static const char *const SPIKES =
    "equations = \"param k = 1; state V = uniform(); state g = 0; noise xi; V' = 2*k + g + 0.2*xi; g' = -g\n"
    "event spike when V > 1 do V = 0 hold V for 0.125; seen = V + normal()\";"
    " populations = { a = { count = 45; }; b = { count = 20; }; };"
    "projections = ("
    "{ from = \"a\"; to = [\"b\", \"a\"]; probability = 0.2; weight = 0.01; delay = 0.25; on_spike = \"g += weight\"; "
    "},"
    "{ from = \"b\"; to = \"a\"; indegree = 3; weight = \"-0.1*uniform()\"; delay = \"uniform(0.25, 1.5)\";"
    "  on_spike = \"g += weight\"; },"
    "{ from = \"b\"; to = \"a\"; total = 50; delay = 0.375; on_spike = \"V *= 0.5 + 0.5*uniform()\"; },"
    "{ name = \"learn\"; from = \"a\"; to = [\"b\", \"a\"]; probability = 0.8; weight = \"0.01*uniform()\";"
    "  delay = \"0.25 + pre.index/50\"; equations = \"param k = 1; state x = 0; x' = -x/2\n"
    "  on pre do x += 1, post.g += weight/x; on post do weight += 0.001*k*x\";"
    "  record = { variables = [\"x\"]; elements = [7000, 2, 3000]; across = { w = \"mean(weight)\"; }; }; });"
    "dt = 0.125; duration = 6; transient = 1.25; method = \"euler\"; sweep = { k = [1, 1.5]; }; trials = 2;"
    "measure = { n = \"count(spike)\"; m = \"mean(V)\"; last = \"final(seen)\"; };"
    "record = { every = 0.375; elements = [70, 3, 44, 21]; across = { total = \"sum(g)\"; }; };";

static const char *const SUMS =
    "equations = \"param k = 1; param I = 0; state V = uniform(); V' = 2*k + I - 0.1*delay(V, 0.3); drive = I\n"
    "event spike when V > 1 do V = 0\"; populations = { a = { count = 45; }; b = { count = 20; }; };"
    "projections = ("
    "{ from = \"a\"; to = \"b\"; probability = 0.3; on_spike = \"V += 0.01*pre.V\"; },"
    "{ from = \"b\"; to = \"a\"; indegree = 11; delay = \"0.125*pre.index\"; sum = \"I += 0.02*(pre.V - post.V)\"; },"
    "{ from = \"a\"; to = \"b\"; total = 2900; weight = 0.0005; equations = \"weight' = 0.01*pre.V*post.V - weight^2\";"
    "  sum = \"I += weight*pre.V\"; });"
    "dt = 0.125; duration = 4; method = \"rk4\"; sweep = { k = [1, 1.5]; }; measure = { m = \"mean(drive)\"; };"
    "record = { variables = [\"V\", \"drive\"]; at_events = [\"drive\"]; };";

static Outcome run_plainly(const char *settings)
{
    return run_tuned(settings, (Tuning){.shape = TUNINGS[2].shape});
}

static void check_pieces(const Outcome *whole, const char *settings, Breaking breaking)
{
    Outcome pieces = run_broken(settings, breaking);
    check_same_outcome(whole, &pieces);
}

static void spikes_in_flight_and_plastic_synapses(void **state)
{
    Outcome whole = run_plainly(SPIKES);
    assert_true(whole.events.rows > 2000 && whole.weights.rows > 8000);
    assert_int_equal(whole.synapses.rows, whole.weights.rows);
    assert_true(cell(&whole.synapses, 2, "weight") == cell(&whole.weights, 2, "weight"));
    assert_true(cell(&whole.synapses, 7000, "x") == cell(&whole.traces, whole.traces.rows - 1, "learn.x[7000]"));
    check_pieces(&whole, SPIKES, (Breaking){7, 1, TUNINGS, 3});
    check_pieces(&whole, SPIKES, (Breaking){5, 4, TUNINGS + 1, 1});
}

static void delayed_sums_by_stages_and_synapses_that_drift(void **state)
{
    Outcome whole = run_plainly(SUMS);
    assert_true(whole.events.rows > 1000);
    check_pieces(&whole, SUMS, (Breaking){5, 1, TUNINGS + 1, 2});
    check_pieces(&whole, SUMS, (Breaking){3, 2, TUNINGS + 2, 1});
}

static void one_ranks_failure_ends_all(void **state)
{
    const char *settings =
        "populations = { a = { count = 64; equations = \"state V = 0; V' = 1; event spike when V > 0.2 do V = 0\"; };"
        "b = { count = 9; equations = \"state x = 0; x' = if(t > 1.2 and self.index == 7, 1/x, 0)\"; }; };"
        "projections = ({ from = \"a\"; to = \"a\"; indegree = 1; delay = 1; on_spike = \"V += 0.001\"; });"
        "dt = 0.25; duration = 5; method = \"euler\";";
    Outcome outcome = run_broken(settings, (Breaking){.ranks = 3});
    check_contains(outcome.messages, "state 'x' of element 7 of 'b' is not finite at t = 1.5");
    assert_int_equal(outcome.traces.rows, 6);
    assert_int_equal(outcome.events.rows, 5 * 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spikes_in_flight_and_plastic_synapses),
        cmocka_unit_test(delayed_sums_by_stages_and_synapses_that_drift),
        cmocka_unit_test(one_ranks_failure_ends_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
