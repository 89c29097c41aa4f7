// The graph's transformations, judged on the host.
#include "formula.h"

#include "graph/calculus.h"
#include "graph/evaluate.h"

#include <ctype.h>

#define HH "model = \"hodgkin_huxley\"; duration = 1; dt = 0.01; sweep = { I = [1, 2]; }; "

typedef struct {
    const double *states;
    const double *fixed;
    double swept;
} Inputs;

static double read_input(const void *context, const Node *input, const double args[MAX_ARGS])
{
    const Inputs *inputs = context;
    return input->op == OP_SWEPT ? inputs->swept
                                 : (input->op == OP_STATE ? inputs->states : inputs->fixed)[input->index];
}

static double value_of(const Node *node, Inputs inputs)
{
    Tape tape = tape_record(&arena, (NodeList){.items = &node, .count = 1});
    tape_run(&tape, read_input, &inputs, tape.constants);
    return tape.constants[tape.roots[0]];
}

static double stage_value(const Plan *plan, StageKind kind, size_t target, const double *states, double swept)
{
    const PopulationPlan *population = &plan->populations.items[0];
    double *fixed = NEW_ARRAY(&arena, double, population->slots[SLOT_FIXED].count);
    for (size_t i = 0; i < population->slots[SLOT_FIXED].count; i++)
        fixed[i] = value_of(population->slots[SLOT_FIXED].items[i].initial, (Inputs){.swept = swept});
    FOR_EACH(assignment, population->stages[kind])
        if (assignment->target == target)
            return value_of(assignment->value, (Inputs){states, fixed, swept});
    return states[target];
}

// The expression is both recorded, as written, and integrated, which tunes it.
static const Plan *plan_of(const char *statements, const char *expression)
{
    return good_plan(one_step(
        TEXT("state x = 0; state y = 0; state sum = 0; param p = 0; sum' = e; e = %s\n%s", expression, statements),
        "sweep = { p = [1]; }; record = { variables = [\"e\"]; };"));
}

static void check_both(const Plan *plan, const double inputs[FORMULA_INPUTS], double wanted, double tolerance,
                       const char *what)
{
    const double states[] = {inputs[0], inputs[1], 0};
    what = TEXT("%s at %.17g, %.17g, %.17g", what, inputs[0], inputs[1], inputs[2]);
    check_near(stage_value(plan, STAGE_OBSERVE, 0, states, inputs[2]), wanted, tolerance, TEXT("as written, %s", what));
    check_near(stage_value(plan, STAGE_INTEGRATE, 2, states, inputs[2]), wanted, tolerance, TEXT("tuned, %s", what));
}

static void random_formulas_keep_their_value(void **state)
{
    int judged = 0;
    for (int i = 0; i < 2500; i++) {
        const Formula *formula = formula_random(2 + i % 4);
        const Plan *plan = plan_of("", formula_text(formula));
        for (int k = 0; k < 3; k++) {
            double inputs[] = {6 * random_share() - 3, random_share() - 0.5, 4 * random_share() - 1};
            double value = 0;
            double tolerance = 0;
            if (formula_estimate(formula, inputs, precision_epsilon(PRECISION_DOUBLE), &value, &tolerance)) {
                check_both(plan, inputs, value, tolerance, formula_text(formula));
                judged++;
            }
        }
    }
    assert_true(judged > 5000);
}

static void a_removable_zero_over_zero_takes_its_limit(void **state)
{
    // Each is judged at x = root and beside it, with y = 2 and p = 3.
    static const struct {
        const char *statements;
        const char *expression;
        double root;
        double limit;
    } cases[] = {
        {"", "x/(1 - exp(-x))", 0, 1},
        {"", "0.1*(x + 40)/(1 - exp(-(x + 40)/10))", -40, 1},
        {"", "(2.5 - 0.1*x)/(exp(2.5 - 0.1*x) - 1)", 25, 1},
        {"", "0.32*(13 - x + p)/(exp((13 - x + p)/4) - 1)", 16, 1.28},
        {"", "(x - y)/(exp((x - y)/p) - 1)", 2, 3},
        {"", "1/(exp(x/5) - 1)*x", 0, 5},
        {"", "(x - 10)/(1 - exp(1)*exp(-x/10))", 10, 10},
        {"", "x/expm1(2*x)", 0, 0.5},
        {"", "(x/(exp(x) - 1))^2", 0, 1},
        {"", "x^2/(exp(x) - 1)^2", 0, 1},
        {"", "2.837*(exp(0.04*(x + 77)) - 1)/((x + 77)*exp(0.04*(x + 77)))", -77, 0.11348},
        {"", "(1 - exp(-2*x))/(1 - exp(-x))", 0, 2},
        {"", "x/(1 - 2^(-x))", 0, M_LOG2E},
        {"", "(x - 3)/(1 - 10^(3 - x))", 3, M_LOG10E},
        {"u = 2*x*96.5/(8.3*y)", "x*(p - 5*exp(-u))/(1 - exp(-u))", 0, -2 * 8.3 / 96.5},
        {"", "(p*x - 5*x*exp(-x))/(1 - exp(-x))", 0, -2},
        {"top = x + 55; bottom = 1 - exp(-top/10)", "top/bottom", -55, 10},
        {"param half = -55; trap(u, k) = u/(exp(u/k) - 1)", "trap(half - x, 4) + (x + 55)/(exp((x - half)/2) - 1)", -55,
         6},
        {"", "sin(x)/x", 0, 1},
        {"", "x/sinh(x/2)", 0, 2},
        {"", "(x - 1)/tanh(x - 1)", 1, 1},
        {"", "sin(3*x)/sin(x)", 0, 3},
        {"", "(1 - cos(x))/x^2", 0, 0.5},
        {"", "(exp(x) - 1 - x)/x^2", 0, 0.5},
        {"", "log(1 + x)/x", 0, 1},
        {"", "log(x)/(x - 1)", 1, 1},
        {"", "(x^2 - 1)/(x - 1)", 1, 2},
        {"", "(x - 4)/(sqrt(x) - 2)", 4, 4},
        {"", "(x - y)/log(x/y)", 2, 2},
        {"", "x/(exp(x) - exp(-x))", 0, 0.5},
        {"", "(exp(-y/x) - exp(-y/p))/(x - p)", 3, 0.11409269311835378},
    };
    const double offsets[] = {0, 1e-14, -1e-12, 1e-9, -1e-7};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Plan *plan = plan_of(cases[i].statements, cases[i].expression);
        for (size_t k = 0; k < COUNT_OF(offsets); k++)
            check_both(plan, (double[]){cases[i].root + offsets[k], 2, 3}, cases[i].limit, 2e-6, cases[i].expression);
    }
}

static void a_limit_is_taken_where_everything_is_constant(void **state)
{
    static const char *const cases[][2] = {
        {"V = -40", "0.1*(V + 40)/(1 - exp(-(V + 40)/10))"},
        {"param V = -40; param half = -40", "0.1*(V + 40)/(1 - exp((half - V)/10))"},
        {"rate(V) = 0.1*(V + 40)/(1 - exp(-(V + 40)/10))", "rate(-40)"},
        {"V = -40 + p*y", "(4 + 0.1*V)/(1 - exp(-(V + 40)/10))"},
        {"param a = 1; param b = 1", "(a^2 - b^2)/(a - b)/2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_both(plan_of(cases[i][0], cases[i][1]), (double[]){0, 0, 0}, 1, 1e-14, cases[i][1]);
}

static void what_is_not_removable_is_left_alone(void **state)
{
    const double inputs[] = {-40, 1, 3};
    check_both(plan_of("", "(x + 40.001)/(1 - exp(-(x + 40)/10)) > 1e9"), inputs, 1, 0, "a pole");
    check_both(plan_of("", "(x + 39 + 5*(y > 0))/(1 - exp(-(x + 39)))"), inputs, 4 / (1 - M_E), 1e-14, "a switch");
    check_both(plan_of("", "(x + 39 + exp(-1000*(y - 1)^2))/(1 - exp(-(x + 39)))"), inputs, 0, 1e-14, "a narrow bump");
    check_both(plan_of("", "(x + 39 + 1/(1 + (1e3*(y - 1))^20))/(1 - exp(-(x + 39)))"), inputs, 0, 1e-14,
               "a steep one");
    check_both(plan_of("", "(x + 39)/abs(x + 39)"), inputs, -1, 0, "a jump");
}

static void tuning_spares_what_rounding_would_ruin(void **state)
{
    check_both(plan_of("", "floor(x/98) + (x/98 == 1) + sign(x/49 - 2)"), (double[]){98, 0, 0}, 2, 0, "jumps");
    check_both(plan_of("", "sqrt(0.1*(3 - x)) + sqrt(0.1*(x - 3)) + acos(x/3)"), (double[]){3, 0, 0}, 0, 0, "domains");
    check_both(plan_of("", "0.1*(x - 1e15)"), (double[]){1e15 + 1, 0, 0}, 0.1, 0, "a far offset");
    check_both(plan_of("", "x - y + 1e-9"), (double[]){1e15, 1e15, 0}, 1e-9, 0, "near values");
    check_both(plan_of("", "p - 0.3*(x - y)"), (double[]){1e15, 1e15, 1e-9}, 1e-9, 0, "bracketed near values");
    check_both(plan_of("", "(x/1e-200)*(y/1e-200)"), (double[]){2e-200, 3e-200, 0}, 6, 1e-14, "tiny units");
    check_both(plan_of("", "exp(x) + exp(2*x - 1200)"), (double[]){600, 0, 0}, exp(600), 1e-12 * exp(600),
               "a wide range");
    check_both(plan_of("", "p/(1 + exp(x))"), (double[]){1, 0, 0}, 0, 0, "a swept factor of zero");
}

static size_t count_in_step(const Plan *plan, Op op)
{
    Ordering ordering = {0};
    FOR_EACH(assignment, plan->populations.items[0].stages[STAGE_INTEGRATE])
        ordering_add(&arena, &ordering, assignment->value);
    size_t count = 0;
    FOR_EACH(node, ordering.nodes)
        count += (*node)->op == op;
    return count;
}

static void six_exponentials_become_two(void **state)
{
    const Plan *plan = good_plan(HH "method = \"euler\"; precision = \"single\";");
    assert_int_equal(count_in_step(plan, OP_FAST_EXP2), 2);
    assert_int_equal(count_in_step(plan, OP_FAST_RECIPROCAL), 3);
    assert_int_equal(count_in_step(plan, OP_EXP) + count_in_step(plan, OP_DIVIDE), 0);
    assert_in_range(count_in_step(plan, OP_FMA) + count_in_step(plan, OP_MULTIPLY) + count_in_step(plan, OP_ADD) +
                        count_in_step(plan, OP_SUBTRACT),
                    30, 36);
    assert_int_equal(count_in_step(good_plan(HH "method = \"rk4\";"), OP_FAST_EXP2), 8);
}

static void a_single_precision_program_holds_no_double(void **state)
{
    const char *source =
        program_source(&arena, good_plan(HH "precision = \"single\"; set = { gL = \"pulse(1, 2, 3) + sin(t)\"; };"),
                       METHOD_EULER, (KernelShape){1, 1, 1, 1});
    assert_null(strstr(source, "double"));
    check_contains(source, "alpha_m");
    for (const char *at = strstr(source, "void integrate"); at < strstr(source, "// The time loop"); at++)
        if (*at == '.' && isdigit((unsigned char)at[1]))
            assert_int_equal(at[strspn(at, ".0123456789e+-")], 'f');
}

static void derivatives_match_differences(void **state)
{
    Graph graph = {.arena = &arena};
    const Node *x = graph_leaf(&graph, OP_STATE, 0);
    const Node *inner = graph_shift(&graph, graph_multiply(&graph, x, x), 0.1);
    int checked = 0;
    for (Op op = OP_NEGATE; op < OP_ADVANCE; op++) {
        if (op_has(op, TRAIT_JUMPS | TRAIT_KINKS) || op == OP_EXPREL)
            continue;
        const Node *node = APPLY(&graph, op, inner, op_info(op)->arity > 1 ? x : NULL);
        double rise = value_of(node, (Inputs){.states = &(double){0.600001}}) -
                      value_of(node, (Inputs){.states = &(double){0.599999}});
        check_near(value_of(derivative(&graph, node, x), (Inputs){.states = &(double){0.6}}), rise / 2e-6, 1e-8,
                   op_info(op)->name);
        checked++;
    }
    assert_int_equal(checked, 22);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_formulas_keep_their_value),
        cmocka_unit_test(a_removable_zero_over_zero_takes_its_limit),
        cmocka_unit_test(a_limit_is_taken_where_everything_is_constant),
        cmocka_unit_test(what_is_not_removable_is_left_alone),
        cmocka_unit_test(tuning_spares_what_rounding_would_ruin),
        cmocka_unit_test(six_exponentials_become_two),
        cmocka_unit_test(a_single_precision_program_holds_no_double),
        cmocka_unit_test(derivatives_match_differences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
