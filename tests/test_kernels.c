// Every way through the kernels gives the same bits. The runs are small enough for Oclgrind.
#include "support.h"

// Five states and five fixed values fill one float4 each and leave one over. Elements from 30 on blow up.
#define RUN                                                                                                         \
    "equations = \"param k = self.index; state a = k; state b = 1; state c = 0; state d = 0.5; state e = 1\n"       \
    "a' = -a/(k + 2) + pulse(k/10, 0.3, 1.1); b' = sin(a) - (k + 3)*b/50; c' = b/(1 - exp(-b)) - c*k/40\n"          \
    "d' = c*(1 - d)/(k + 9); e' = if(k < 30, 0, 10^(k - 28))*e^2; sum = a + b\"; count = 37; dt = 0.1; duration = " \
    "2.3;"                                                                                                          \
    "method = \"heun\"; precision = \"single\"; "                                                                   \
    "record = { variables = \"sum,c,d,e\"; from = 0.2; every = 0.4; elements = %s; };"

static void check_same(const Outcome *a, const Outcome *b)
{
    assert_int_equal(a->rows, b->rows);
    assert_memory_equal(a->times, b->times, a->rows * sizeof(double));
    assert_memory_equal(a->samples, b->samples, a->rows * 4 * a->width * sizeof(double));
    assert_memory_equal(a->failed, b->failed, 37 * sizeof(Failure));
    assert_int_equal(a->failures, 7);
    assert_int_equal(b->failures, 7);
}

static void launches_and_batches_change_no_bit(void **state)
{
    const char *settings = TEXT(RUN, "[36, 0, 17, 31, 16]");
    Outcome whole = run_tuned(settings, (Tuning){.launch_steps = 100});
    assert_int_equal(whole.report.launches, 1);
    assert_int_equal(whole.report.readbacks, 2); // the second is of the failures
    const int64_t lengths[] = {1, 3, 4};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        Outcome cut = run_tuned(settings, (Tuning){.launch_steps = lengths[i]});
        assert_int_equal(cut.report.launches, divide_rounding_up(23, lengths[i]));
        assert_int_equal(cut.report.readbacks, 2);
        check_same(&whole, &cut);
        Outcome streamed = run_tuned(settings, (Tuning){.launch_steps = 5, .batch_bytes = 88 * lengths[i]});
        assert_int_equal(streamed.report.readbacks, 1 + divide_rounding_up(7, lengths[i]));
        check_same(&whole, &streamed);
    }
}

static void shapes_change_no_bit(void **state)
{
    const char *settings = TEXT(RUN, "\"all\"");
    const int widths[] = {1, wide()};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        Outcome plain = run_tuned(settings, (Tuning){.shape = {widths[i], 1, 1}});
        Outcome shaped = run_tuned(settings, (Tuning){.shape = {widths[i], 2, 3 - (int)i}, .launch_steps = 10});
        check_same(&plain, &shaped);
        Outcome relayed = run_tuned(settings, (Tuning){.shape = {widths[i], 3, 1, .relays = true}});
        check_same(&plain, &relayed);
    }
}

static void chosen_columns_are_those_of_the_whole(void **state)
{
    Outcome all = run_text(TEXT(RUN, "\"all\""));
    Outcome listed = run_text(TEXT(RUN, "[36, 0, 17]"));
    Outcome ranged = run_text(TEXT(RUN, "{ from = 3; step = 14; }"));
    const size_t from_list[] = {36, 0, 17};
    const double times[] = {0.2, 0.6, 1, 1.4, 1.8, 2.2, 2.3};
    assert_memory_equal(all.times, times, sizeof times);
    for (int64_t row = 0; row < all.rows; row++) {
        for (size_t variable = 0; variable < 4; variable++) {
            for (size_t i = 0; i < 3; i++) {
                double got[] = {sample(&listed, row, variable, i), sample(&ranged, row, variable, i)};
                double wanted[] = {sample(&all, row, variable, from_list[i]), sample(&all, row, variable, 3 + 14 * i)};
                assert_memory_equal(got, wanted, sizeof got);
            }
        }
    }
}

static void a_failure_is_found_on_its_step(void **state)
{
    // y is 2^(100*step) times 2^(10*index), and overflows at 2^1024. The first element is broken from the start.
    Outcome outcome = run_tuned(one_step("state x = 1/self.index; state y = 2^(10*self.index); y' = 2^100*y",
                                         "dt = 1; duration = 10; count = 19; record = { elements = \"all\"; };"),
                                (Tuning){.launch_steps = 4});
    assert_int_equal(outcome.failures, 17);
    for (int64_t element = 0; element < 19; element++) {
        int64_t step = element == 0 ? 0 : element < 3 ? -1 : divide_rounding_up(1024 - 10 * element, 100);
        assert_int_equal(isnan(outcome.failed[element].time) ? -1 : (int64_t)outcome.failed[element].time, step);
        assert_int_equal(outcome.failed[element].cause, element >= 3);
        for (int64_t row = 0; row < outcome.rows; row++)
            assert_int_equal(isnan(sample(&outcome, row, 0, element)) != 0, step >= 0 && row >= step);
    }
}

// The run is cut up in every way at once, with a log that is always too small.
static void check_tunings(const char *settings, bool fixed_step)
{
    const int width = 1;
    Outcome plain = run_tuned(settings, (Tuning){.shape = {width, 1, 1}});
    assert_in_range(plain.events.rows, 20, 2000);
    for (int64_t row = 1; row < plain.events.rows; row++)
        assert_true(cell(&plain.events, row, "t") >= cell(&plain.events, row - 1, "t"));
    // Oclgrind gives other values than real devices for vector loops whose lanes end at different turns.
    const int other = runs_on("Oclgrind") ? 1 : wide();
    const Tuning tunings[] = {{.shape = {width, 1, 1}, .launch_steps = 3, .batch_bytes = 300, .log_entries = 1},
                              {.shape = {other, fixed_step ? 2 : 1, 4, .relays = fixed_step},
                               .launch_steps = 9,
                               .log_entries = 16,
                               .part_elements = 6}};
    for (size_t i = 0; i < COUNT_OF(tunings); i++) {
        Outcome cut = run_tuned(settings, tunings[i]);
        check_same_table(&plain.traces, &cut.traces);
        check_same_table(&plain.events, &cut.events);
        check_same_table(&plain.measures, &cut.measures);
    }
}

#define BUSY_RUN                                                                                                \
    "count = 3; trials = 3; duration = 3; transient = 0.5; precision = \"single\";"                             \
    "record = { variables = \"V,w\"; every = 0.2; elements = [8, 0, 5]; events = \"spike\"; at_events = \"w\";" \
    "across = { s = \"std(V)\"; top = \"max(w)\"; }; };"                                                        \
    "measure = { n = \"count(spike)\"; top = \"max(w when t < 2)\"; level = \"mean(V)\"; gap = "                \
    "\"interval_mean(spike)\"; };"

static void events_noise_and_delays_change_no_bit(void **state)
{
    check_tunings("equations = \"noise xi; state V = 2; state w = 0; V' = 2 + self.index - V + xi + poisson(0.3 + "
                  "self.index*6)/9\n"
                  "w' = delay(V, 0.25 + self.index/9) - w; event spike when V > 1 do V = 0, w += uniform() hold V for "
                  "0.2\"; dt = 0.1;" BUSY_RUN,
                  true);
}

static void error_control_changes_no_bit(void **state)
{
    check_tunings("equations = \"state V = 2; state w = 0; state z = 0; V' = 2 + self.index/3 - V + pulse(1, 0.1); z' "
                  "= 1e6*(self.index > 1)*(w - z)\n"
                  "w' = V - w; event spike when V > 1 do V = 0, w += uniform() hold V for 0.2\"; tolerance "
                  "= 1e-3; absolute_tolerance = 1e-3;" BUSY_RUN,
                  false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launches_and_batches_change_no_bit),    cmocka_unit_test(shapes_change_no_bit),
        cmocka_unit_test(chosen_columns_are_those_of_the_whole), cmocka_unit_test(a_failure_is_found_on_its_step),
        cmocka_unit_test(events_noise_and_delays_change_no_bit), cmocka_unit_test(error_control_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
