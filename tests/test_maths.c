// Arithmetic on the device, against the C library in extended precision. docs/speed.md quotes these bounds.
#include "formula.h"

// Each expression is recorded as written, and integrated for one step of 1, which tunes it.
static Outcome run_expressions(const char *inputs, StringList expressions, Precision precision, const char *more,
                               int width)
{
    Text equations = text_new(&arena);
    Text variables = text_new(&arena);
    for (size_t i = 0; i < expressions.count; i++) {
        text_printf(&equations, "\ne%zu = %s; state s%zu = 0; s%zu' = if(abs(e%zu) < 1e30, e%zu, 7)", i,
                    expressions.items[i], i, i, i, i);
        text_printf(&variables, ",e%zu,s%zu", i, i);
    }
    const char *settings = TEXT("%s precision = \"%s\"; record = { elements = \"all\"; variables = \"x,y,p%s\"; };",
                                more, precision_name(precision), variables.chars);
    Outcome outcome =
        run_tuned(one_step(TEXT("%s%s", inputs, equations.chars), settings), (Tuning){.shape.width = width});
    assert_int_equal(outcome.failures, 0);
    return outcome;
}

static double as_written(const Outcome *outcome, size_t expression, size_t element)
{
    return last_sample(outcome, FORMULA_INPUTS + 2 * expression, element);
}

static double as_tuned(const Outcome *outcome, size_t expression, size_t element)
{
    return last_sample(outcome, FORMULA_INPUTS + 2 * expression + 1, element);
}

static void check_random_formulas(Precision precision, int width)
{
    enum { FORMULAS = 60, ELEMENTS = 64 };
    const Formula *formulas[FORMULAS];
    StringList texts = {0};
    for (int i = 0; i < FORMULAS; i++) {
        formulas[i] = formula_random(2 + i % 2);
        PUSH(&arena, texts, formula_text(formulas[i]));
    }
    Outcome outcome =
        run_expressions("state x = uniform(-3, 3); state y = uniform(-0.5, 0.5); param p = round(uniform(-64, 192))/64",
                        texts, precision, TEXT("count = %d;", ELEMENTS), width);
    int judged = 0;
    for (size_t element = 0; element < ELEMENTS; element++) {
        double inputs[] = {last_sample(&outcome, 0, element), last_sample(&outcome, 1, element),
                           last_sample(&outcome, 2, element)};
        for (size_t i = 0; i < FORMULAS; i++) {
            double value = 0;
            double tolerance = 0;
            if (!formula_estimate(formulas[i], inputs, precision_epsilon(precision), &value, &tolerance))
                continue;
            const char *what = TEXT("%s at %.17g, %.17g, %.17g", texts.items[i], inputs[0], inputs[1], inputs[2]);
            check_near(as_written(&outcome, i, element), value, tolerance, what);
            check_near(as_tuned(&outcome, i, element), value, tolerance, what);
            judged++;
        }
    }
    assert_true(judged > FORMULAS * ELEMENTS / 2);
}

static void random_formulas_match_the_host(void **state)
{
    for (int width = 0; width <= 1; width++) {
        check_random_formulas(PRECISION_SINGLE, width);
        check_random_formulas(PRECISION_DOUBLE, width);
    }
}

static long double reciprocal(long double x)
{
    return 1 / x;
}

static long double eighth_power_of_exp(long double x)
{
    return expl(x) + expl(x / 8);
}

static long double gating_rate(long double x)
{
    return x / -expm1l(-x) + expl(-x / 8);
}

static long double exprel(long double x)
{
    return expm1l(x) / x;
}

static long double log_of_size(long double x)
{
    return logl(fabsl(x));
}

static long double root_of_size(long double x)
{
    return sqrtl(fabsl(x));
}

static long double power_of_size(long double x)
{
    return powl(fabsl(x), 1.5L);
}

static void fast_functions_keep_their_bounds(void **state)
{
    // In roundings of the precision, relative to the result or to `floor`, whichever is larger.
    static const struct {
        const char *expression;
        long double (*exact)(long double);
        double roundings;
        double floor;
    } cases[] = {
        {"1/x", reciprocal, 2, 0},
        {"sqrt(abs(x))", root_of_size, 2, 0},
        {"sin(x)", sinl, 2, 0},
        {"cos(x)", cosl, 2, 0},
        {"log(abs(x))", log_of_size, 3, 1},
        {"abs(x)^1.5", power_of_size, 50, 0},
        {"exp(x) + exp(x/8)", eighth_power_of_exp, 20, 0},
        {"cosh(x)", coshl, 20, 0},
        {"sinh(x)", sinhl, 100, 0},
        {"tanh(x)", tanhl, 100, 0},
        {"expm1(x)", expm1l, 100, 0},
        {"exprel(x)", exprel, 100, 0},
        {"x/(1 - exp(-x)) + exp(-x/8)", gating_rate, 100, 0},
    };
    StringList texts = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        PUSH(&arena, texts, cases[i].expression);
    for (Precision precision = PRECISION_SINGLE; precision <= PRECISION_DOUBLE; precision++) {
        Outcome outcome =
            run_expressions("state x = 10*uniform(-1, 1)^3; y = 0; p = 0", texts, precision, "count = 50000;", 0);
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            double worst = 0;
            for (size_t element = 0; element < outcome.width; element++) {
                long double exact = cases[i].exact(last_sample(&outcome, 0, element));
                worst = fmax(worst, (double)(fabsl(as_tuned(&outcome, i, element) - exact) /
                                             fmaxl(fabsl(exact), cases[i].floor)));
            }
            print_message("%s, %s: %.1f roundings\n", precision_name(precision), cases[i].expression,
                          worst / precision_epsilon(precision));
            check_near(worst / precision_epsilon(precision), 0, cases[i].roundings, cases[i].expression);
        }
    }
}

static void the_ends_of_ranges_give_what_they_should(void **state)
{
    // With x = 0, y = 1e4 and p = -2. A result that is not finite is integrated as 7.
    static const struct {
        const char *expression;
        double value;
    } cases[] = {
        {"1/(1 + exp(y))", 0},    {"1/(1 + exp(-y))", 1}, {"tanh(y)", 1},     {"tanh(-y)", -1}, {"y/(exp(y) - 1)", 0},
        {"y/(1 - exp(-y))", 1e4}, {"exp(x)", 1},          {"exp(log(x))", 0}, {"x^1.5", 0},     {"x^x", 1},
        {"(x - 2)^(x + 3)", -8},  {"(x - 2)^p", 0.25},    {"1/(1 + 1/x)", 0}, {"sin(x)", 0},    {"(x - 2)^0.3", 7},
        {"log(x - 1)", 7},        {"exp(y)", 7},          {"sin(x)/x", 1},    {"sqrt(x)", 0},   {"1/cosh(y)", 0},
    };
    StringList texts = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        PUSH(&arena, texts, cases[i].expression);
    for (Precision precision = PRECISION_SINGLE; precision <= PRECISION_DOUBLE; precision++) {
        Outcome outcome = run_expressions("state x = 0; state y = 1e4; state p = -2", texts, precision, "", 0);
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            check_near(as_tuned(&outcome, i, 0), cases[i].value, 1e-6 * fabs(cases[i].value), cases[i].expression);
    }
}

static void division_before_a_floor_is_exact(void **state)
{
    for (Precision precision = PRECISION_SINGLE; precision <= PRECISION_DOUBLE; precision++) {
        Outcome outcome = run_expressions("state x = self.index + 1; state y = 7*x; p = 0",
                                          WORDS("floor(y/x) + mod(y, x) + (x/x == 1)"), precision, "count = 5000;", 0);
        for (size_t element = 0; element < outcome.width; element++)
            assert_true(as_tuned(&outcome, 0, element) == 8 && as_written(&outcome, 0, element) == 8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_formulas_match_the_host),
        cmocka_unit_test(fast_functions_keep_their_bounds),
        cmocka_unit_test(the_ends_of_ranges_give_what_they_should),
        cmocka_unit_test(division_before_a_floor_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
