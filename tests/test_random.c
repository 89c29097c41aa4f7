// Noise, and the draws of every step.
#include "support.h"

#include <Random123/philox.h>

static void the_device_draws_philox(void **state)
{
    Outcome outcome = run_text(one_step(
        "u = uniform()",
        "dt = 1; duration = 9; count = 19; seed = 4294967301; record = { variables = \"u\"; elements = \"all\"; };"));
    uint32_t id = outcome.plan->populations.items[0].draws.items[0].id;
    for (uint32_t step = 0; step <= 9; step++) {
        for (uint32_t element = 0; element < 19; element++) {
            philox4x32_ctr_t bits =
                philox4x32_R(7, ((philox4x32_ctr_t){{element, id, step / 4, 0}}), ((philox4x32_key_t){{5, 1}}));
            check_near(sample(&outcome, step, 0, element), (bits.v[step % 4] + 0.5) * 0x1p-32, 0, "a draw");
        }
    }
}

static void check_moments(const Outcome *outcome, size_t element, double mean, double variance, double kurtosis,
                          const char *what)
{
    double sum = 0;
    double squares = 0;
    double neighbours = 0;
    double count = (double)outcome->rows;
    for (int64_t row = 0; row < outcome->rows; row++) {
        double deviation = sample(outcome, row, 0, element) - mean;
        sum += deviation;
        squares += deviation * deviation;
        neighbours += row ? deviation * (sample(outcome, row - 1, 0, element) - mean) : 0;
    }
    check_near(sum / count, 0, 4 * sqrt(variance / count), what);
    check_near(squares / count / variance, 1, 4 * sqrt((kurtosis - 1) / count), what);
    check_near(neighbours / count / variance, 0, 4 / sqrt(count), what);
}

static void draws_have_their_distributions(void **state)
{
    const char *const precisions[] = {"single", "double"};
    for (size_t i = 0; i < COUNT_OF(precisions); i++) {
        const char *more = TEXT("dt = 1; duration = 200000; precision = \"%s\"; record = { variables = \"r\"; every = "
                                "1; elements = \"all\"; };",
                                precisions[i]);
        Outcome counts =
            run_text(one_step("param m = 1; r = poisson(m)",
                              TEXT("%s sweep = { m = [0.005, 0.02, 1, 9.9, 10, 45.5, 3e3, 1e6]; };", more)));
        for (size_t element = 0; element < counts.width; element++) {
            double mean = cell(&counts.measures, (int64_t)element, "m");
            check_moments(&counts, element, mean, mean, 3 + 1 / mean, TEXT("poisson(%g)", mean));
        }
        Outcome others = run_text(one_step(
            "k = self.index; r = if(k == 0, uniform(1, 3), if(k == 1, normal(2, 3), normal(0, 1, low, high)))\n"
            "low = if(k == 2, 0, if(k == 3, -1e9, -1)); high = if(k == 2, 1e9, if(k == 3, -8, 1))",
            TEXT("%s count = 5;", more)));
        check_moments(&others, 0, 2, 1.0 / 3, 1.8, "uniform");
        check_moments(&others, 1, 2, 9, 3, "normal");
        check_moments(&others, 2, M_2_SQRTPI * M_SQRT1_2, 1 - M_2_PI, 3.9, "a half");
        check_moments(&others, 3, -8.121368, 0.014325, 9, "a far tail");
        check_moments(&others, 4, 0, 0.291125, 2, "the middle");
    }
}

static void refused_draws_are_the_same_at_any_width(void **state)
{
    const char *settings = one_step("r = poisson(5 + 9*self.index) + normal(0, 1, self.index - 3, 5)",
                                    "dt = 1; duration = 50; count = 8; record = { variables = \"r\"; };");
    Outcome narrow = run_tuned(settings, (Tuning){.shape.width = 1, .launch_steps = 7});
    Outcome usual = run_text(settings);
    for (size_t i = 0; i < usual.traces.cells.count; i++)
        check_near(narrow.traces.cells.items[i], usual.traces.cells.items[i], 1e-12, "a draw");
}

static double mean_of(const Table *table, const char *name)
{
    double sum = 0;
    for (int64_t row = 0; row < table->rows; row++)
        sum += cell(table, row, name);
    return sum / (double)table->rows;
}

static void rare_draws_have_their_rates_in_single_precision(void **state)
{
    Outcome outcome =
        run_text(one_step("state n = 0; next n = n + poisson(1e-6); state tail = 0; next tail = tail + (normal() > 4)",
                          "dt = 1; duration = 200000; count = 2000; precision = \"single\"; record = false; measure = "
                          "{ n = \"final(n)\"; tail = \"final(tail)\"; };"));
    check_near(mean_of(&outcome.measures, "n"), 0.2, 0.04, "poisson(1e-6)");
    check_near(mean_of(&outcome.measures, "tail"), 6.3342, 0.23, "four deviations");
}

static void noise_is_ito_under_every_fixed_step(void **state)
{
    const char *const methods[] = {"euler", "heun", "rk4", "rush-larsen"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        Outcome outcome = run_text(
            TEXT("equations = \"noise a; noise b; state x = 1; x' = 0.5*x*a; state y = 0; y' = -y + sqrt(2)*b\";"
                 "duration = 2; dt = 0.01; count = 40000; method = \"%s\"; record = false;"
                 "measure = { x = \"final(x)\"; ln = \"log(final(x))\"; yy = \"final(y^2)\"; xy = \"final(x*y)\"; };",
                 methods[i]));
        check_near(mean_of(&outcome.measures, "x"), 1, 0.016, methods[i]);
        check_near(mean_of(&outcome.measures, "ln"), -0.25, 0.015, methods[i]);
        check_near(mean_of(&outcome.measures, "yy"), 1 - exp(-4), 0.035, methods[i]);
        check_near(mean_of(&outcome.measures, "xy"), 0, 0.03, methods[i]);
    }
}

static void an_action_draws_once_for_each_event_under_error_control(void **state)
{
    Outcome outcome = run_text(
        "equations = \"state due = -log(uniform())/3; event jump when t > due do due -= log(uniform())/3\";"
        "duration = 10; count = 4000; record = false; measure = { n = \"count(jump)\"; spread = \"(n - 30)^2\"; };");
    check_near(mean_of(&outcome.measures, "n"), 30, 0.35, "the mean");
    check_near(mean_of(&outcome.measures, "spread"), 30, 2.8, "the variance");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_device_draws_philox),
        cmocka_unit_test(draws_have_their_distributions),
        cmocka_unit_test(refused_draws_are_the_same_at_any_width),
        cmocka_unit_test(rare_draws_have_their_rates_in_single_precision),
        cmocka_unit_test(noise_is_ito_under_every_fixed_step),
        cmocka_unit_test(an_action_draws_once_for_each_event_under_error_control),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
