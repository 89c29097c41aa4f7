// The error-controlled methods against exact answers.
#include "support.h"

static const char *const controlled[] = {"adaptive", "stiff"};

// With a loose tolerance, dt is the step.
static void both_converge_at_order_five(void **state)
{
    for (size_t i = 0; i < COUNT_OF(controlled); i++) {
        double at_end[2];
        double between[2] = {0};
        for (int halved = 0; halved < 2; halved++) {
            Outcome outcome = run_text(
                TEXT("equations = \"state x = 1; state y = 0; x' = -y*(1 + t)/sqrt(x^2 + y^2); y' = x*(1 + t)\";"
                     "duration = 2; dt = %g; tolerance = 0.5; absolute_tolerance = 1; method = \"%s\"; record = { "
                     "every = 0.0037; };",
                     halved ? 1.0 / 128 : 1.0 / 64, controlled[i]));
            at_end[halved] = hypot(last_sample(&outcome, 0, 0) - cos(4), last_sample(&outcome, 1, 0) - sin(4));
            for (int64_t row = 0; row < outcome.rows; row++) {
                double t = outcome.times[row];
                between[halved] = fmax(between[halved], fabs(sample(&outcome, row, 0, 0) - cos(t + t * t / 2)));
            }
        }
        check_near(log2(at_end[0] / at_end[1]), 5, 0.3, controlled[i]);
        check_near(log2(between[0] / between[1]), 5, 0.3, "between steps");
    }
}

static void no_stimulus_is_skipped_however_it_is_spelt(void **state)
{
    static const struct {
        const char *stimulus;
        double area;
    } cases[] = {
        {"pulse(500, 0.001)", 0.001},
        {"pulse(start, 0.25, 90)", 2.5},
        {"mod(t, 300) < 0.5", 2},
        {"t - 400*floor(t/400) > 399.75", 0.5},
        {"abs(t - 123) <= 0.125", 0.25},
        {"(t - 700)*(t - 700.5) < 0", 0.5},
        {"floor(4*t) == 1001", 0.25},
        {"sign(t - 600) - sign(t - 600.5)", 1},
        {"max(0, 1 - abs(t - 800))", 1},
        {"sin(t/100) > cos(0.001)", 0.4},
        {"exp(-((t - 333)/0.05)^2)", 0.05 / M_2_SQRTPI * 2},
        {"tanh(50*(t - 900)) - tanh(50*(t - 900.5))", 1},
        {"t > last and t < last + 0.5", 0.5},
        {"clock > 222 and clock < 222.5", 0.5},
        {"pulse(500, 1) + (t*t - t*(t + 1e-9) > 1e-9)", 1},
        {"sin(t - 5)/(t - 5)*(abs(t - 5) < pi)", 3.703874104},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Outcome outcome = run_text(
            TEXT("equations = \"param start = 100 + self.index/7; state x = 0; state last = -5; state clock = 0; "
                 "clock' = 1\n"
                 "x' = %s; event go when t > 50 do last = t + 377\"; duration = 1000; record = { every = 1000; };",
                 cases[i].stimulus));
        check_near(last_sample(&outcome, 0, 0), cases[i].area, 2e-5 * cases[i].area, cases[i].stimulus);
    }
}

static void stiffness_is_found_unasked(void **state)
{
    // x follows cos(t) at once where k is large.
    const char *settings = "equations = \"param k = 1; state x = 1; x' = -k*(x - cos(t)) - sin(t)\"; duration = 30;"
                           "sweep = { k = [1, 1e9, 2, 1e6]; }; record = { every = 0.01; };";
    Outcome outcome = run_text(settings);
    assert_true(outcome.turned_stiff);
    assert_in_range(outcome.report.steps, 1, 1000);
    for (int64_t row = 0; row < outcome.rows; row++)
        for (size_t element = 0; element < 4; element++)
            check_near(sample(&outcome, row, 0, element), cos(outcome.times[row]), 5e-6, "x");
}

static void robertson_reaches_its_published_end(void **state)
{
    // The reference of the Test Set for IVP Solvers, University of Bari.
    Outcome outcome = run_text("model = \"robertson\"; duration = 1e11; tolerance = 1e-8; absolute_tolerance = 1e-20;");
    check_near(last_sample(&outcome, 0, 0) / 0.2083340149701255e-7, 1, 1e-6, "a");
    check_near(last_sample(&outcome, 1, 0) / 0.8333360770334713e-13, 1, 1e-6, "b");
    assert_in_range(outcome.report.steps, 1, 2000);
}

static void the_factoring_fills_in_and_survives_an_infinite_slope(void **state)
{
    // A ring that evens out quickly, beside a root that starts at 0.
    Text equations = text_new(&arena);
    for (int i = 0; i < 9; i++)
        text_printf(&equations, "state x%d = %d; x%d' = 1e6*(x%d + x%d - 2*x%d) - x%d\n", i, i, i, (i + 1) % 9,
                    (i + 8) % 9, i, i);
    Outcome outcome = run_text(
        TEXT("equations = \"%sstate r = 0; r' = 1; state s = 0; s' = sqrt(r)\"; duration = 1; method = \"stiff\";",
             equations.chars));
    check_near(last_sample(&outcome, 3, 0), 4 / M_E, 1e-6, "the ring");
    check_near(last_sample(&outcome, 10, 0), 2.0 / 3, 1e-6, "the root");
    assert_in_range(outcome.report.steps, 1, 400);
}

static void events_are_located_and_held(void **state)
{
    for (size_t i = 0; i < COUNT_OF(controlled); i++) {
        Outcome outcome =
            run_text(TEXT("equations = \"state V = 0; V' = 2 - V; state n = 0; event echo when n > 0.5 do n = 0\n"
                          "event spike when V > 1 do V = 0, n += 1 hold V for 0.3\"; duration = 10; method = \"%s\";"
                          "record = { events = \"spike,echo\"; at_events = \"V,n\"; };",
                          controlled[i]));
        assert_int_equal(outcome.events.rows, 20);
        for (int64_t row = 0; row < 20; row++) {
            int64_t beat = row / 2;
            check_near(cell(&outcome.events, row, "t"), M_LN2 + (double)beat * (M_LN2 + 0.3), 2e-5, "t");
            check_near(cell(&outcome.events, row, "event"), row % 2 == 0, 0, "the spike comes first");
            check_near(cell(&outcome.events, row, "V"), row % 2 == 0, 1e-7, "V");
            check_near(cell(&outcome.events, row, "n"), row % 2 == 1, 0, "n");
        }
    }
}

static void brief_crossings_are_found(void **state)
{
    Outcome outcome =
        run_text("equations = \"state x = 0; state y = 1; x' = y; y' = -x; event top when x > 0.9999\"; duration = 100;"
                 "tolerance = 1e-7; measure = { n = \"count(top)\"; };");
    check_near(cell(&outcome.measures, 0, "n"), 16, 0, "grazes");
    // Nothing but the conditions bounds this step.
    outcome =
        run_text("equations = \"state a = 0; a' = 1; event top when sin(a) > 0.99; event wrap when mod(a, 10) > 9.99\n"
                 "event instant when t == 77\"; duration = 1000.5; measure = { n = \"count(top)\"; m = "
                 "\"count(wrap)\"; at = \"first(instant)\"; };");
    check_near(cell(&outcome.measures, 0, "n"), 160, 0, "a phase");
    check_near(cell(&outcome.measures, 0, "m"), 100, 0, "a sawtooth");
    check_near(cell(&outcome.measures, 0, "at"), 77, 0, "an instant");
}

static void an_upswing_too_fast_for_the_clock_is_followed(void **state)
{
    // exp(-V) falls at a rate of 1, so each upswing takes 1 - exp(-40).
    Outcome outcome = run_text("equations = \"state V = 0; V' = exp(V); event spike when V > 40 do V = 0\"; duration = "
                               "100.5; record = { events = \"spike\"; };");
    assert_int_equal(outcome.events.rows, 100);
    check_near(cell(&outcome.events, 99, "t"), 100, 1e-3, "the last spike");
}

static void what_cannot_go_on_fails_alone(void **state)
{
    static const struct {
        const char *equations;
        const char *says;
        double time;
    } cases[] = {
        {"state x = k; x' = x^2", "shrinks without end", 1},
        {"state x = 1; x' = k*if(x > 0, -1, 1)", "shrinks without end", 1},
        {"state x = 1; x' = -k; state y = 0; y' = sqrt(x)", "state 'y'", 1},
        {"state h = 0.5; state v = 0; h' = v; v' = -k; event bounce when h < 0 do h = 0, v = -v/5",
         "'bounce' of element 1", 1.5},
        {"state a = 0; event on when k*t > 1 and a < 1 do a = 1; event off when a > 0 do a = 0", "piles up", 1},
        {"state a = 1; event go when k*t > 1 do a = log(-a)", "is not finite", 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Outcome outcome = run_text(
            TEXT("equations = \"param k = self.index; %s\"; count = 2; duration = 3; record = { every = 0.4; };",
                 cases[i].equations));
        assert_int_equal(outcome.failures, 1);
        check_contains(outcome.messages, cases[i].says);
        check_near(outcome.failed[1].time, cases[i].time, 1e-3, cases[i].equations);
        assert_true(isfinite(last_sample(&outcome, 0, 0)) && isfinite(sample(&outcome, 2, 0, 1)) &&
                    isnan(sample(&outcome, 4, 0, 1)));
    }
}

static void short_steps_add_up_late_in_single_precision(void **state)
{
    Outcome outcome = run_text(
        "equations = \"state x = 0; x' = 1000*(pulse(65536, 0.5) - x); state y = 0; y' = x\"; duration = 65537;"
        "method = \"stiff\"; precision = \"single\"; record = { from = 65536; every = 0.001; };");
    check_near(sample(&outcome, 1, 0, 0), 1 - 1 / M_E, 1e-4, "x");
    check_near(last_sample(&outcome, 1, 0), 0.5, 1e-4, "y");
}

static void a_method_that_cannot_serve_names_those_that_can(void **state)
{
    check_refused("model = \"ornstein_uhlenbeck\"; duration = 1; method = \"stiff\";", "cannot serve noise; use euler");
    check_refused("model = \"ornstein_uhlenbeck\"; duration = 1;", "noise needs a fixed step");
    check_refused("equations = \"state x = 0; next x = x + 1\"; duration = 1; dt = 1; method = \"adaptive\";", "a map");
    check_refused("equations = \"state x = 0; event e when uniform() < x do x = 1\"; duration = 1;",
                  "a new random draw");
    check_refused("equations = \"noise xi; state x = 0; event e when t > 1 do x = xi\"; duration = 2;", "noise needs");
    check_refused("model = \"lif\"; duration = 1; method = \"rk4\";", "rk4 needs a step");
    check_refused("model = \"lif\"; duration = 1; precision = \"single\"; tolerance = 1e-9;", "at least 1e-07");
    good_plan("model = \"ornstein_uhlenbeck\"; duration = 1; set = { sigma = 0; };");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_converge_at_order_five),
        cmocka_unit_test(no_stimulus_is_skipped_however_it_is_spelt),
        cmocka_unit_test(stiffness_is_found_unasked),
        cmocka_unit_test(robertson_reaches_its_published_end),
        cmocka_unit_test(the_factoring_fills_in_and_survives_an_infinite_slope),
        cmocka_unit_test(events_are_located_and_held),
        cmocka_unit_test(brief_crossings_are_found),
        cmocka_unit_test(an_upswing_too_fast_for_the_clock_is_followed),
        cmocka_unit_test(what_cannot_go_on_fails_alone),
        cmocka_unit_test(short_steps_add_up_late_in_single_precision),
        cmocka_unit_test(a_method_that_cannot_serve_names_those_that_can),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
