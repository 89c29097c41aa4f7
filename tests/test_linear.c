// rush-larsen against exact answers.
#include "support.h"

static Outcome run_linear(const char *equations, const char *more)
{
    return run_text(TEXT("equations = \"%s\"; method = \"rush-larsen\"; %s", equations, more));
}

static void constant_blocks_are_exact(void **state)
{
    Outcome outcome =
        run_linear("param tau = 2; leak(x) = -x/tau; drive = g + 1\n"
                   "state V = 0; V' = leak(V) + drive; state g = 0; g' = h - g/2; state h = 1; h' = -h/2\n"
                   "state x = 1; state y = 0; x' = -3*y; y' = 3*x; state fast = 0; fast' = 1e9*(x - fast)",
                   "duration = 3; dt = 1.5; sweep = { tau = [2, 2.000000001]; };");
    for (size_t element = 0; element < 2; element++) {
        check_near(last_sample(&outcome, 0, element), 2 - 2 * exp(-1.5) + 4.5 * exp(-1.5), element ? 1e-8 : 1e-14,
                   "three equal time constants");
        check_near(last_sample(&outcome, 3, element), cos(9), 1e-13, "a rotation");
        check_near(last_sample(&outcome, 5, element), cos(9) + 3e-9 * sin(9), 1e-13, "a fast follower");
    }
}

static void a_long_cable_is_exact(void **state)
{
    enum { CELLS = 40 };
    Text equations = text_new(&arena);
    for (int i = 0; i < CELLS; i++)
        text_printf(&equations, "state v%d = cos(2*pi*%d/%d); v%d' = 50*(v%d + v%d - 2*v%d)\n", i, i, CELLS, i,
                    (i + 1) % CELLS, (i + CELLS - 1) % CELLS, i);
    Outcome outcome = run_linear(equations.chars, "duration = 1; dt = 0.25;");
    check_near(last_sample(&outcome, 0, 0), exp(-100 * (1 - cos(2 * M_PI / CELLS))), 1e-12, "the slowest mode");
}

static void gates_are_exact_under_a_clamp(void **state)
{
    Outcome outcome =
        run_linear("V = -80 + 60*pulse(1, 9); a = exp(V/20); b = 0.5*exp(-V/40)\n"
                   "state m = 0; m' = a*(1 - m) - b*m; state C = 1; state O = 0; C' = b*O - a*C; O' = -C'\n"
                   "state q = 1; q' = -q^2",
                   "duration = 2; dt = 0.5;");
    double m = 0;
    for (int step = 0; step < 2; step++) {
        double V = -80 + 60 * step;
        double rate = exp(V / 20) + 0.5 * exp(-V / 40);
        m += (exp(V / 20) / rate - m) * -expm1(-rate);
    }
    check_near(last_sample(&outcome, 0, 0), m, 1e-14, "a gate");
    check_near(last_sample(&outcome, 2, 0), m, 1e-14, "two states");
    check_near(sample(&outcome, 2, 3, 0), 0.375, 0, "the rest by Euler");
}

static void a_markov_channel_keeps_its_sum_for_ever(void **state)
{
    // An irreversible cycle with rates that no explicit step survives, and a state that it feeds.
    Outcome outcome = run_linear("k = 1 + 5e4*pulse(1, 2, 5); state C = 0.7; state O = 0.3; state X = 0; state Ca = 0\n"
                                 "C' = 0.37*X - k*C; O' = k*C - 900*O; X' = 900*O - 0.37*X; Ca' = 3*k*O - Ca",
                                 "duration = 20000; dt = 0.05; precision = \"single\";");
    for (int64_t row = 0; row < outcome.rows; row++) {
        double sum = 0;
        for (size_t i = 0; i < 3; i++) {
            assert_true(sample(&outcome, row, i, 0) >= 0);
            sum += sample(&outcome, row, i, 0);
        }
        check_near(sum, 1, 3e-7, "the sum");
    }
}

static void it_converges_at_first_order(void **state)
{
    const char *equations =
        "k = 2 + sin(t); state A = 1; state B = 0; state C = 0; A' = B - k*A; B' = k*A - B - k*B + C; C' = k*B - C\n"
        "state x = 0.5; x' = x^2*cos(t) - B*x";
    Outcome exact = run_text(TEXT("equations = \"%s\"; duration = 1; tolerance = 1e-10;", equations));
    Outcome coarse = run_linear(equations, "duration = 1; dt = 0.01;");
    Outcome fine = run_linear(equations, "duration = 1; dt = 0.005;");
    for (size_t i = 2; i < 4; i++)
        check_near(log2((last_sample(&coarse, i, 0) - last_sample(&exact, i, 0)) /
                        (last_sample(&fine, i, 0) - last_sample(&exact, i, 0))),
                   1, 0.1, "order");
}

static void a_held_state_leaves_its_block_exact(void **state)
{
    Outcome outcome =
        run_linear("state V = 2; state w = 0; V' = -V - w; w' = V - w; event e when V > 1 do V = 1 hold V for 2",
                   "duration = 3; dt = 0.5;");
    double w = 1 - exp(-2);
    check_near(sample(&outcome, 4, 0, 0), 1, 0, "held");
    check_near(sample(&outcome, 4, 1, 0), w, 1e-14, "driven by the held value");
    check_near(last_sample(&outcome, 0, 0), (cos(1) - w * sin(1)) / M_E, 1e-14, "free again");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constant_blocks_are_exact),     cmocka_unit_test(a_long_cable_is_exact),
        cmocka_unit_test(gates_are_exact_under_a_clamp), cmocka_unit_test(a_markov_channel_keeps_its_sum_for_ever),
        cmocka_unit_test(it_converges_at_first_order),   cmocka_unit_test(a_held_state_leaves_its_block_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
