// Events, maps and delays under fixed steps.
#include "support.h"

static void conditions_fire_as_they_turn_true(void **state)
{
    Outcome outcome =
        run_text(one_step("state x = 5; state a = 0; state b = 0; x' = 1; twice = 2*a\n"
                          "event quiet when x > 0\n"
                          "event start when x > 0 do a += 1, b = twice, a *= 3\n"
                          "event after when a > 2 do b -= 0.5\n"
                          "event every when mod(t, 3) < 1.5\n"
                          "event reset when x > 6.5 do x = 6",
                          "dt = 1; duration = 7; measure = { quiet = \"count(quiet)\"; start = \"count(start)\"; after "
                          "= \"first(after)\"; every = \"count(every)\"; reset = \"count(reset)\"; };"));
    const double wanted[] = {0, 1, 0, 2, 6};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        check_near(cell(&outcome.measures, 0, outcome.measures.names.items[1 + i]), wanted[i], 0,
                   outcome.measures.names.items[1 + i]);
    check_near(sample(&outcome, 0, 1, 0), 3, 0, "a");
    check_near(sample(&outcome, 0, 2, 0), 1.5, 0, "b");
}

static void a_hold_keeps_states_and_drops_input(void **state)
{
    const char *const methods[] = {"rk4", "rush-larsen"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        Outcome outcome = run_text(
            TEXT("equations = \"state V = 0; V' = 10; state w = 0; w' = V; state n = 0; next n = n + 1; state u = 0; "
                 "u' = 10\n"
                 "event spike when V > 2.5 do V = 1 hold [V, n] for 0.29; event kick when t >= 0.5 do V += 100\n"
                 "event free when u > 0.5 do u = 0 hold for 0.3\"; duration = 0.8; dt = 0.1; method = \"%s\"; measure "
                 "= { gap = \"interval_mean(free)\"; };",
                 methods[i]));
        const double V[] = {0, 1, 2, 1, 1, 1, 1, 2, 1};
        for (int64_t row = 0; row < outcome.rows; row++)
            check_near(sample(&outcome, row, 0, 0), V[row], 1e-12, "V");
        check_near(sample(&outcome, 6, 1, 0) - sample(&outcome, 3, 1, 0), 0.3, 1e-12,
                   "inner stages see the held value");
        check_near(last_sample(&outcome, 2, 0), 5, 0, "a held map");
        check_near(cell(&outcome.measures, 0, "gap"), 0.4, 1e-12, "a crossing during the hold");
    }
}

static void a_reset_does_not_hide_a_failure(void **state)
{
    const char *settings =
        one_step("state x = 1; x' = log(2.5 - t); event fix when t > 5 do x = 0; event tick when mod(t, 2) < 1",
                 "dt = 1; duration = 10; set = { }; record = { events = \"tick\"; };");
    Outcome outcome = run_text(settings);
    check_near(outcome.failed[0].time, 4, 0, "the failure");
    assert_int_equal(outcome.events.rows, 1);
    outcome = run_text(one_step("state x = 1; next x = if(t == 2, 1/(t - 2), 1)", "dt = 1; duration = 10;"));
    check_near(outcome.failed[0].time, 3, 0, "the failure of a map");
}

static void delays_keep_each_methods_order(void **state)
{
    static const struct {
        const char *name;
        double order;
    } methods[] = {{"euler", 1}, {"heun", 2}, {"rk4", 4}};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        double errors[2];
        for (int halved = 0; halved < 2; halved++) {
            // y is the integral of a sine that starts at t = 0.5.
            Outcome outcome = run_text(TEXT("equations = \"state x = 0; x' = cos(t); state y = 0; y' = delay(x, "
                                            "0.5)\"; duration = 2; dt = %g; method = \"%s\";",
                                            halved ? 0.025 : 0.05, methods[i].name));
            errors[halved] = fabs(last_sample(&outcome, 1, 0) - (1 - cos(1.5)));
        }
        check_near(log2(errors[0] / errors[1]), methods[i].order, 0.15, methods[i].name);
    }
}

static void any_delay_of_any_expression_is_right(void **state)
{
    const char *const steppings[] = {"dt = 0.01;", "", "method = \"stiff\";"};
    for (size_t i = 0; i < COUNT_OF(steppings); i++) {
        Outcome outcome = run_text(
            TEXT("equations = \"param tau = 1; state x = 2; x' = cos(t); state y = 0; y' = delay(x, tau) - 2\n"
                 "a = delay(x^2 + t, tau); b = delay(delay(x, 0.3), tau); c = delay(x, t/2)\"; duration = 20; %s"
                 "sweep = { tau = [0, 0.004, 0.777, 3, 50]; }; record = { variables = \"y,a,b,c\"; every = 0.25; };",
                 steppings[i]));
        for (size_t element = 0; element < 5; element++) {
            for (int64_t row = 0; row < outcome.rows; row++) {
                double t = outcome.times[row];
                double then = fmax(t - cell(&outcome.measures, (int64_t)element, "tau"), 0);
                const double wanted[] = {1 - cos(then), pow(2 + sin(then), 2) + then, 2 + sin(fmax(then - 0.3, 0)),
                                         2 + sin(t / 2)};
                for (size_t variable = 0; variable < COUNT_OF(wanted); variable++)
                    check_near(sample(&outcome, row, variable, element), wanted[variable], 2e-4,
                               TEXT("%zu at %g in %zu, %s", variable, t, element, steppings[i]));
            }
        }
    }
}

static void launches_change_no_bit_of_a_delay_under_error_control(void **state)
{
    const char *settings =
        "model = \"mackey_glass\"; duration = 100; sweep = { tau = [1, 7, 17]; }; record = { every = 1; };";
    Outcome whole = run_text(settings);
    Outcome cut = run_tuned(settings, (Tuning){.launch_steps = 3, .batch_bytes = 500});
    check_same_table(&whole.traces, &cut.traces);
}

static void a_brief_past_is_not_skipped(void **state)
{
    Outcome outcome = run_text("equations = \"state x = 0; x' = pulse(100, 0.1) - pulse(100.1, 0.1); state y = 0; y' = "
                               "delay(x, 500)\"; duration = 1000;");
    check_near(last_sample(&outcome, 1, 0), 0.01, 1e-6, "the triangle's area");
}

static void mistakes_are_located(void **state)
{
    static const char *const cases[][2] = {
        {"param p = 1; state x = 0; event e when x > 1 do p = 0", "'p' is a parameter, not a state"},
        {"state Vm = 0; event e when Vm > 1 hold Vn for 1", "did you mean 'Vm'"},
        {"state x = 0; event e when x > 1 hold for -1", "a hold cannot be negative"},
        {"state x = 0; event e x > 1", "expected 'when'"},
        {"state x = 0; event e when x > 1; x' = e", "'e' is an event"},
        {"state x = 0; x' = 1; next x = 2", "already has a derivative"},
        {"state x = 0; x' = delay(x, -1)", "a delay cannot be negative"},
        {"param tau = self.index - 1; state x = 0; x' = delay(x, tau)", "a delay cannot be negative"},
        {"noise xi; state x = 0; x' = delay(xi, 1)", "no history"},
        {"noise xi; state x = 0; x' = xi^2", "it can only be added"},
        {"noise xi; param p = xi; state x = 0", "cannot depend on 'xi'"},
        {"table f = ramp.csv", "a file's name in quotes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_refused(one_step(cases[i][0], ""), cases[i][1]);
    check_refused(one_step("state x = 0; event spike when x > 1", "record = { events = \"spik\"; };"),
                  "did you mean 'spike'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conditions_fire_as_they_turn_true),
        cmocka_unit_test(a_hold_keeps_states_and_drops_input),
        cmocka_unit_test(a_reset_does_not_hide_a_failure),
        cmocka_unit_test(delays_keep_each_methods_order),
        cmocka_unit_test(any_delay_of_any_expression_is_right),
        cmocka_unit_test(launches_change_no_bit_of_a_delay_under_error_control),
        cmocka_unit_test(a_brief_past_is_not_skipped),
        cmocka_unit_test(mistakes_are_located),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
