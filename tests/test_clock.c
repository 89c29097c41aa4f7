// Switches in time fall on the right step, against whole-number arithmetic.
#include "support.h"

// In steps of 0.1, for element k: on for `width` steps of every `period`, from `start`.
#define PROTOCOL                                                                                        \
    "param start = %lld/10 + 0.3*self.index; param width = 0.2 + 0.1*self.index; param period = 0.7 + " \
    "1.1*self.index\n"

static bool is_on(int64_t step, int64_t first, int64_t k)
{
    int64_t since = step - first - 3 * k;
    return since >= 0 && since % (7 + 11 * k) < 2 + k;
}

static void check_spellings(const char *precision, int64_t first, int count)
{
    const char *equations =
        TEXT(PROTOCOL "state x = 0; u = t - start\n"
                      "a = pulse(start, width, period)\n"
                      "b = if(t >= start and mod(u, period) < width, 1, 0)\n"
                      "c = (not start > t)*(u - floor(u/period)*period < width)\n"
                      "d = (-2*u <= 0)*(1 - (mod(u/period, 1) >= width/period))\n"
                      "e = pulse(start, width); f = t == start; g = t > start; h = u >= 0 and mod(u, period) <= width\n"
                      "i = floor(u/period); j = mod(u, period)",
             (long long)first);
    Outcome outcome =
        run_text(one_step(equations, TEXT("dt = 0.1; duration = \"%lld/10\"; count = %d; precision = \"%s\";"
                                          "record = { variables = \"a,b,c,d,e,f,g,h,i,j\"; from = \"%lld/10\"; };",
                                          (long long)first + 300, count, precision, (long long)first - 5)));
    assert_int_equal(outcome.rows, 306);
    for (int64_t row = 0; row < outcome.rows; row++) {
        for (int k = 0; k < count; k++) {
            int64_t since = row - 5 - 3 * (int64_t)k;
            int64_t period = 7 + 11 * k;
            int64_t into = (since % period + period) % period;
            int64_t cycles = (since - into) / period;
            bool on = is_on(first + row - 5, first, k);
            const double wanted[] = {on,
                                     on,
                                     on,
                                     on,
                                     since >= 0 && since<2 + k, since == 0, since> 0,
                                     since >= 0 && into <= 2 + k,
                                     (double)cycles,
                                     0.1 * (double)into};
            for (size_t i = 0; i < COUNT_OF(wanted); i++)
                check_near(sample(&outcome, row, i, k), wanted[i], i == 9 ? 2e-6 : 0,
                           TEXT("%s, spelling %zu, element %d, step %lld", precision, i, k, (long long)since));
        }
    }
}

static void every_spelling_switches_on_the_same_step(void **state)
{
    check_spellings("double", 7, 8);
    check_spellings("single", 7, 8);
    check_spellings("single", 30000001, 8);
}

static void steps_are_counted_past_32_bits(void **state)
{
    // Edges billions of steps away stand in for a run that long.
    Outcome outcome = run_text(
        one_step("state x = 0; a = t >= -4294967296; b = t >= 4294967297; c = pulse(-5e9 + 1, 1, 2); d = t - 5e9",
                 "precision = \"single\"; record = { variables = \"a,b,c,d\"; };"));
    const double wanted[2][4] = {{1, 0, 0, -5e9}, {1, 0, 1, -5e9}};
    for (int row = 0; row < 2; row++)
        for (size_t i = 0; i < 4; i++)
            check_near(sample(&outcome, row, i, 0), wanted[row][i], 0, "far edges");
}

static void every_method_integrates_a_pulse_exactly(void **state)
{
    const char *const methods[] = {"euler", "heun", "rk4"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        Outcome outcome =
            run_text(TEXT("equations = \"state x = 0; x' = pulse(0.3, 0.2, 0.7); state y = 0; y' = floor(t/0.3)\";"
                          "dt = 0.1; duration = 30; method = \"%s\";",
                          methods[i]));
        double x = 0;
        double y = 0;
        for (int64_t step = 0; step < outcome.rows; step++) {
            check_near(sample(&outcome, step, 0, 0), x, 1e-12, methods[i]);
            check_near(sample(&outcome, step, 1, 0), y, 1e-10, methods[i]);
            int64_t thirds = step / 3;
            x += 0.1 * is_on(step, 3, 0);
            y += 0.1 * (double)thirds;
        }
    }
}

static void periods_off_the_step_grid_do_not_drift(void **state)
{
    Outcome outcome =
        run_text(one_step("param f = 0; state x = 0; x' = pulse(0, 1, 1000/f)",
                          "dt = 0.25; duration = 1e6; precision = \"single\"; sweep = { f = [0, 3, 30, 7]; };"));
    const double pulses[] = {1, 3000, 30000, 7000};
    for (size_t i = 0; i < COUNT_OF(pulses); i++)
        check_near(last_sample(&outcome, 0, i), pulses[i], 0, "time on");
}

static void late_times_keep_their_digits_in_single_precision(void **state)
{
    Outcome outcome = run_text(one_step(
        "state x = 0; a = sin(2*pi*0.04*t + 1); b = exp(-abs(t - 999999)/2)",
        "dt = 0.1; duration = 1e6; precision = \"single\"; record = { variables = \"a,b\"; from = 999990; };"));
    for (int64_t row = 0; row < outcome.rows; row++) {
        check_near(sample(&outcome, row, 0, 0), sin(2 * M_PI * 0.04 * outcome.times[row] + 1), 1e-6, "a wave");
        check_near(sample(&outcome, row, 1, 0), exp(-fabs(outcome.times[row] - 999999) / 2), 1e-6, "a decay");
    }
}

static void a_pulse_may_start_at_a_state(void **state)
{
    Outcome outcome = run_text(one_step("state onset = 0.3*self.index; state x = 0; x' = pulse(onset, 0.2)",
                                        "dt = 0.1; duration = 20; count = 50; record = { elements = \"all\"; };"));
    for (size_t element = 0; element < outcome.width; element++)
        check_near(last_sample(&outcome, 1, element), 0.2, 1e-12, "two steps");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_switches_on_the_same_step),
        cmocka_unit_test(steps_are_counted_past_32_bits),
        cmocka_unit_test(every_method_integrates_a_pulse_exactly),
        cmocka_unit_test(periods_off_the_step_grid_do_not_drift),
        cmocka_unit_test(late_times_keep_their_digits_in_single_precision),
        cmocka_unit_test(a_pulse_may_start_at_a_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
