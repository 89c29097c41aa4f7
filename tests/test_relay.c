// A step cut into legs gives the bits of the whole step, whatever its equations.
#include "formula.h"

#include "codegen/relay.h"

static void random_equations_change_no_bit(void **state)
{
    for (int round = 0; round < 3; round++) {
        const char *equations =
            "param p = uniform(-2, 2); state x = uniform(-2, 2); state y = uniform(-2, 2); noise xi\n"
            "x' = sin(delay(y, 0.2))*pulse(0.1, 0.2) + 0.1*xi; y' = if(exp(x) > p, cos(t), -y)\n";
        for (int i = 0; i < 8; i++)
            equations =
                TEXT("%sstate s%d = 0; s%d' = min(max(%s, -9), 9)\n", equations, i, i, formula_text(formula_random(4)));
        const char *settings = TEXT("equations = \"%s\"; count = 50; dt = 0.1; duration = 0.5; method = \"%s\"; record "
                                    "= { elements = \"all\"; };",
                                    equations, round ? "euler" : "heun");
        Outcome plain = run_tuned(settings, (Tuning){.shape = {wide(), 1, 1}});
        Outcome relayed = run_tuned(settings, (Tuning){.shape = {wide(), 5, 1, .relays = true}});
        assert_true(relay_of(&arena, &plain.plan->populations.items[0].stages[STAGE_INTEGRATE]).legs > 2);
        assert_true(plain.failures < 50);
        check_same_outcome(&plain, &relayed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_equations_change_no_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
