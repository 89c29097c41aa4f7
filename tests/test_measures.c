// Measures and reductions against exact answers.
#include "support.h"

static void every_measure_is_right_under_every_stepping(void **state)
{
    // x is a sine of period 1, measured from 1 to 5.
    const struct {
        const char *measure;
        double value;
        double at_edges; // what a fixed step may be off by, in steps, since a window's edge falls within one
    } cases[] = {
        {"min(x)", -1, 0},
        {"max(x*t when t < 1.5)", 1.2599895, 0},
        {"max(x when x < 0.5)", 0.5, 6},
        {"mean(x^2 + t)", 3.5, 0},
        {"mean(x when x > 0)", M_2_PI, 2},
        {"std(1000 + x)", M_SQRT1_2, 0},
        {"std(t when t > 2 and t < 3)", 0.28867513, 1},
        {"integral(t)", 12, 0},
        {"integral(abs(x))", 8 / M_PI, 0},
        {"final(y + t)", 6, 0},
        {"final(t when x > 0.5)", 4 + 5.0 / 12, 1},
        {"time_of_max(x when t > 2 and t < 3)", 2.25, 0},
        {"time_when(x > 0.5)", 1 + 1.0 / 12, 0},
        {"time_when(x < -0.5 and not y < 0.6)", 1.75 + 0.10241638, 0},
        {"time_when(t > 3.3 or x > 2)", 3.3, 1},
        {"time_when(y > 0)", 1, 0},
        {"time_when(x > 2)", NAN, 0},
        {"time_in(x > 0.5)", 4.0 / 3, 4},
        {"count(up)", 4, 0},
        {"count(up when t > 3)", 2, 0},
        {"count(never)", 0, 0},
        {"first(up)", 1 + 1.0 / 12, 1},
        {"last(up when t < 4)", 3 + 1.0 / 12, 1},
        {"last(never)", NAN, 0},
        {"interval_mean(up)", 1, 0},
        {"interval_mean(up when t < 2)", NAN, 0},
        {"interval_cv(up)", 0, 0},
        {"interval_mean(uneven)", 1, 1},
        {"interval_cv(uneven)", 0.5, 1},
        {"min(x when x > 2)", NAN, 0},
        {"max(m0, max(x))/f + self.count", 2, 0},
    };
    Text measures = text_new(&arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        text_printf(&measures, "m%zu = \"%s\"; ", i, cases[i].measure);
    const char *const steppings[] = {"dt = 0.001;", "tolerance = 1e-7;"};
    for (size_t k = 0; k < COUNT_OF(steppings); k++) {
        Outcome outcome =
            run_text(TEXT("equations = \"param f = 1; state x = 0; state y = 1; x' = 2*pi*f*y; y' = -2*pi*f*x\n"
                          "event up when x > 0.5; event never when x > 2; event uneven when pulse(2, 0.1) + pulse(2.5, "
                          "0.1) + pulse(4, 0.1)\";"
                          "duration = 5; transient = 1; %s record = false; measure = { %s };",
                          steppings[k], measures.chars));
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            double got = cell(&outcome.measures, 0, TEXT("m%zu", i));
            if (!isnan(cases[i].value) || !isnan(got))
                check_near(got, cases[i].value, 2e-5 + (k ? 0 : 0.001 * cases[i].at_edges),
                           TEXT("%s, %s", cases[i].measure, steppings[k]));
        }
    }
}

static void a_measure_of_the_solvers_own_error_does_not_slow_it(void **state)
{
    Outcome outcome = run_text("equations = \"state x = 1; state y = 0; x' = y; y' = -x\"; duration = 100; measure = { "
                               "drift = \"max(abs(x^2 + y^2 - 1))\"; };");
    assert_in_range(outcome.report.steps, 1, 3000);
    check_near(cell(&outcome.measures, 0, "drift"), 0, 1e-4, "the drift");
}

static void single_precision_lasts_a_hundred_million_steps(void **state)
{
    Outcome outcome = run_text("equations = \"state x = -65.1; wave = x + pulse(0, 0.25, 1); event tick when "
                               "pulse(0.01, 0.01, 0.04)\"; duration = 1e6; dt = 0.01; method = \"euler\";"
                               "precision = \"single\"; record = false; measure = { mean = \"mean(wave)\"; std = "
                               "\"std(wave)\"; high = \"time_in(wave > -65)\";"
                               "n = \"count(tick)\"; last = \"last(tick)\"; gap = \"interval_mean(tick)\"; late = "
                               "\"time_when(t >= 999999.99)\"; };");
    const double wanted[][2] = {{-64.85, 2e-5}, {0.4330127, 1e-6}, {250000, 0.02}, {25e6, 0},
                                {999999.97, 0}, {0.04, 0},         {999999.99, 0}};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        check_near(outcome.measures.cells.items[1 + i], wanted[i][0], wanted[i][1],
                   outcome.measures.names.items[1 + i]);
}

static void reductions_are_right_for_any_shape_of_run(void **state)
{
    static const struct {
        int count;
        int copies;
        const char *stepping;
    } cases[] = {{100003, 1, "dt = 0.5;"}, {64, 3, "dt = 0.5;"}, {1, 70, "dt = 0.5;"}, {4099, 2, ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Outcome outcome =
            run_text(TEXT("equations = \"param k = 1; state x = 1e5; x' = k*self.index\"; duration = 1; precision = "
                          "\"single\"; count = %d; %s"
                          "sweep = { k = { from = 1; to = %d; count = %d; }; }; record = { variables = []; every = 0.5;"
                          "across = { mean = \"mean(x)\"; std = \"std(x)\"; min = \"min(-x)\"; max = \"max(x)\"; sum = "
                          "\"sum(1)\"; }; };",
                          cases[i].count, cases[i].stepping, cases[i].copies, cases[i].copies));
        double n = cases[i].count;
        for (int copy = 0; copy < cases[i].copies; copy++) {
            const char *const names[] = {"mean", "std", "min", "max", "sum"};
            double top = 1e5 + (copy + 1) * (n - 1);
            const double wanted[] = {(1e5 + top) / 2, (copy + 1) * sqrt((n * n - 1) / 12), -top, top, n};
            for (size_t k = 0; k < COUNT_OF(names); k++)
                check_near(cell(&outcome.traces, 2, cases[i].copies > 1 ? TEXT("%s[%d]", names[k], copy) : names[k]),
                           wanted[k], k < 4 ? 0.04 : 0, names[k]);
        }
    }
}

static void a_failed_element_leaves_reductions_and_measures(void **state)
{
    const char *const steppings[] = {"dt = 0.25;", ""};
    for (size_t i = 0; i < COUNT_OF(steppings); i++) {
        Outcome outcome =
            run_text(TEXT("equations = \"state x = self.index; state y = 0; y' = sqrt(1.1 + 9*(x != 3) - t)\"; count = "
                          "5; duration = 2; %s"
                          "record = { every = 1; across = { m = \"mean(x)\"; }; }; measure = { top = \"max(x)\"; };",
                          steppings[i]));
        check_near(cell(&outcome.traces, 1, "m"), 2, 0, "before");
        check_near(cell(&outcome.traces, 2, "m"), 1.75, 0, "after");
        assert_true(isnan(cell(&outcome.measures, 3, "top")) && cell(&outcome.measures, 4, "top") == 4);
    }
}

static void parts_give_the_results_of_the_whole(void **state)
{
    const char *settings =
        "equations = \"param k = 1; noise xi; state x = uniform(); x' = k + xi; state y = 1; y' = (k == 5)*1e200*y^2; "
        "event e when x > 1 do x = 0\";"
        "duration = 3; dt = 0.1; count = 3; sweep = { k = { from = 1; to = %d; count = %d; }; }; measure = { n = "
        "\"count(e)\"; };"
        "record = { elements = %s; events = \"e\"; at_events = \"x\"; across = { m = \"mean(x)\"; }; };";
    const char *const choices[] = {"[11, 0, 10]", "{ from = 1; step = 4; }"};
    for (int i = 0; i < 2; i++) {
        const char *text = TEXT(settings, 4 + 3 * i, 4 + 3 * i, choices[i]);
        Outcome whole = run_text(text);
        Outcome parts = run_tuned(text, (Tuning){.part_elements = 3 + 3 * i, .batch_bytes = 200});
        assert_int_equal(parts.failures, 3 * i);
        check_same_table(&whole.traces, &parts.traces);
        check_same_table(&whole.events, &parts.events);
        check_same_table(&whole.measures, &parts.measures);
    }
}

static void mistakes_are_found_before_the_run(void **state)
{
    static const char *const cases[][2] = {
        {"measure = { a = \"max(tao)\"; };", "did you mean 'tau'"},
        {"measure = { a = \"maen(V)\"; };", "unknown measure 'maen'; did you mean 'mean'"},
        {"measure = { a = \"count(spik)\"; };", "did you mean 'spike'"},
        {"measure = { a = \"count(V > 0)\"; };", "takes an event's name"},
        {"measure = { a = \"V\"; };", "this changes in time"},
        {"measure = { a = \"max(V when t > 10)\"; };", "this window is empty"},
        {"measure = { a = \"max(V when t > 8 and t < 2)\"; };", "this window is empty"},
        {"transient = 5; measure = { a = \"mean(V when t < 3)\"; };", "this window is empty"},
        {"transient = 10;", "leaves nothing to measure"},
        {"sweep = { I = [1, 2]; }; measure = { I = \"max(V)\"; };", "has its own column 'I'"},
        {"record = { across = { a = \"median(V)\"; }; };", "'across' takes mean, std"},
        {"record = { across = { V = \"mean(V)\"; }; };", "is a recorded variable too"},
        {"spectrum = [\"tao\"];", "did you mean 'tau'"},
        {"plots = ( { x = \"V\"; y = \"gee\"; } );", "did you mean 'ge'"},
        {"set = { I = \"max(V when t > 1)\"; };", "only a measure"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_refused(TEXT("model = \"lif\"; duration = 10; dt = 0.1; %s", cases[i][0]), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_measure_is_right_under_every_stepping),
        cmocka_unit_test(a_measure_of_the_solvers_own_error_does_not_slow_it),
        cmocka_unit_test(single_precision_lasts_a_hundred_million_steps),
        cmocka_unit_test(reductions_are_right_for_any_shape_of_run),
        cmocka_unit_test(a_failed_element_leaves_reductions_and_measures),
        cmocka_unit_test(parts_give_the_results_of_the_whole),
        cmocka_unit_test(mistakes_are_found_before_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
