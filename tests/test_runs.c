// Whole runs against exact answers: methods, copies and random draws.
#include "support.h"

static void methods_converge_at_their_order(void **state)
{
    const struct {
        const char *name;
        double order;
    } methods[] = {{"euler", 1}, {"heun", 2}, {"rk4", 4}};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        double errors[2];
        for (int halved = 0; halved < 2; halved++) {
            // x = 1/(2 - sin(t)) until the pulse, after which 1/x has fallen by the pulse's area too.
            Outcome outcome = run_text(TEXT("equations = \"state x = 0.5; x' = x^2*(cos(t) + pulse(0.4, 0.2))\";"
                                            "duration = 1; dt = %g; method = \"%s\";",
                                            halved ? 0.01 : 0.02, methods[i].name));
            errors[halved] = fabs(last_sample(&outcome, 0, 0) - 1 / (1.8 - sin(1)));
        }
        check_near(log2(errors[0] / errors[1]), methods[i].order, 0.1, methods[i].name);
    }
}

static void elements_are_numbered_through_points_then_trials(void **state)
{
    Outcome outcome = run_text(
        one_step("param a = 0; state x = 0; x' = 1000*a + 100*k + self.index + self.count/10; state r = uniform()",
                 "parameters = { k = 0; }; sweep = { a = [1, 2]; k = { from = 3; to = 5; count = 3; }; };"
                 "trials = 2; count = 5; record = { elements = \"all\"; };"));
    size_t element = 0;
    for (int a = 1; a <= 2; a++) {
        for (int k = 3; k <= 5; k++) {
            for (size_t in_point = 0; in_point < 10; in_point++, element++) {
                check_near(last_sample(&outcome, 0, element), 1000 * a + 100 * k + (double)(in_point % 5) + 0.5, 0,
                           "x");
                // Points share their draws, and trials do not.
                assert_true(last_sample(&outcome, 1, element) == last_sample(&outcome, 1, in_point));
                assert_true(last_sample(&outcome, 1, element) != last_sample(&outcome, 1, (in_point + 5) % 10));
            }
        }
    }
    assert_int_equal(element, outcome.width);
}

static void set_reaches_parameters_initial_values_and_definitions(void **state)
{
    Outcome outcome =
        run_text(one_step("param a = 2; param b = 3*a; param I = 0; state x = b; state y = 1; c = 5; y' = c + I",
                          "set = { a = \"2*a\"; y = \"x + y\"; c = \"x/4\"; I = \"pulse(0, 1)*y\"; };"));
    check_near(last_sample(&outcome, 0, 0), 12, 0, "x");
    check_near(last_sample(&outcome, 1, 0), 13 + 3 + 13, 0, "y");
}

static void a_state_larger_than_one_upload_arrives_whole(void **state)
{
    const char *settings = one_step(
        "state a = self.index; state b = a + 1; state c = a + 2; state d = a + 3; state e = a + 4; e' = self.index",
        "count = 1000003; record = { elements = { from = 2; step = 1000; }; };");
    for (int width = 0; width <= 1; width++) {
        Outcome outcome = run_tuned(settings, (Tuning){.shape.width = width});
        for (size_t i = 0; i < outcome.width; i++)
            for (size_t slot = 0; slot < 5; slot++)
                check_near(last_sample(&outcome, slot, i), (double)((2 + 1000 * i) * (slot < 4 ? 1 : 2) + slot), 0,
                           "slot");
    }
}

static void draws_have_their_distributions(void **state)
{
    static const struct {
        const char *draw;
        double mean;
        double variance;
    } cases[] = {
        {"uniform()", 0.5, 1.0 / 12},
        {"uniform(-3, 3) - uniform(-3, 3)", 0, 6},
        {"normal(2, 3)", 2, 9},
        {"once - once + f() - f()", 0, 2},
        {"normal(1, 2, 1, 1e9)", 1 + 2 * M_2_SQRTPI * M_SQRT1_2, 4 * (1 - M_2_PI)},
        {"normal(0, 1, -1e9, -8)", -8.121368, 0.014325},
        {"normal(0, 1, 100, 200)", 100.009998, 0.99940e-4},
        {"poisson(0.02)", 0.02, 0.02},
        {"poisson(9)", 9, 9},
        {"poisson(12)", 12, 12},
        {"poisson(1e6)", 1e6, 1e6},
    };
    enum { COUNT = 200000 };
    Text equations = text_new(&arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        text_printf(&equations, "state x%zu = %s\n", i, cases[i].draw);
    Outcome outcome = run_text(one_step(TEXT("%sparam once = normal(); f() = normal()", equations.chars),
                                        TEXT("count = %d; record = { elements = \"all\"; from = 1; };", COUNT)));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double sum = 0;
        double squares = 0;
        for (size_t element = 0; element < COUNT; element++) {
            double deviation = last_sample(&outcome, i, element) - cases[i].mean;
            sum += deviation;
            squares += deviation * deviation;
        }
        check_near(sum / COUNT, 0, 4 * sqrt(cases[i].variance / COUNT), cases[i].draw);
        check_near(squares / COUNT / cases[i].variance, 1, cases[i].mean == 0.02 ? 0.07 : 0.025, cases[i].draw);
    }
}

static double third_draw(const char *before, const char *more)
{
    Outcome outcome = run_text(one_step(TEXT("%s state x = normal()", before),
                                        TEXT("%s record = { variables = \"x\"; elements = [2]; };", more)));
    return last_sample(&outcome, 0, 0);
}

static void a_draw_depends_only_on_its_seed_name_and_element(void **state)
{
    double drawn = third_draw("", "count = 3;");
    assert_true(third_draw("param other = uniform();", "count = 40; seed = 1;") == drawn);
    assert_true(third_draw("", "count = 3; precision = \"single\";") == (float)drawn);
    assert_true(third_draw("", "count = 3; seed = 4294967297;") != drawn);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(methods_converge_at_their_order),
        cmocka_unit_test(elements_are_numbered_through_points_then_trials),
        cmocka_unit_test(set_reaches_parameters_initial_values_and_definitions),
        cmocka_unit_test(a_state_larger_than_one_upload_arrives_whole),
        cmocka_unit_test(draws_have_their_distributions),
        cmocka_unit_test(a_draw_depends_only_on_its_seed_name_and_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
