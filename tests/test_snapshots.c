// A run that is saved, cut and taken up again on other shapes gives the bits of an unbroken one.
#include "support.h"

static void check_broken(const char *settings, int saves)
{
    const Tuning tunings[] = {{.launch_steps = 7, .batch_bytes = 900},
                              {.shape.width = 1, .launch_steps = 23, .log_entries = 16},
                              {.launch_steps = 1}};
    Outcome whole = run_text(settings);
    Outcome broken = run_broken(settings, (Breaking){saves, .tunings = tunings, COUNT_OF(tunings)});
    assert_true(whole.traces.rows > 10 && whole.events.rows > 10 && whole.states.rows > 10);
    check_same_outcome(&whole, &broken);
    check_contains(broken.messages, strrchr(whole.messages, ':'));
}

static void fixed_steps_with_noise_delays_and_failures(void **state)
{
    check_broken("equations = \"param a = 1; state v = uniform(); state w = 0; state u = 1; state y = 1; noise xi\n"
                 "v' = a - delay(v, 0.35) + 0.3*xi; w' = -w; u' = if(self.index == 3, a*u^4, -u); y' = -v*y\n"
                 "event spike when v > 1 do v = 0, w += 1 hold v for 0.2\";"
                 "count = 5; sweep = { a = { from = 1; to = 3; count = 7; }; }; duration = 6; dt = 0.05;"
                 "transient = 1; measure = { rate = \"count(spike)\"; top = \"max(w)\"; spread = \"std(v)\"; };"
                 "record = { elements = [30, 3, 17, 0]; across = { most = \"max(w)\"; }; at_events = [\"w\"]; };",
                 9);
}

static void error_control_with_stiff_elements_and_failures(void **state)
{
    check_broken("equations = \"param k = 1; state x = 1; state y = 0; state z = 0; state u = 1\n"
                 "x' = y; y' = -x; z' = k*(x - z); u' = if(k == 3, u^2, 0); event turn when x < 0\";"
                 "count = 3; sweep = { k = [1, 3, 1e7, 10, 1e6, 2]; }; duration = 20;"
                 "measure = { turns = \"count(turn)\"; area = \"integral(z)\"; };"
                 "record = { every = 0.25; elements = \"all\"; across = { m = \"mean(z)\"; }; events = [\"turn\"]; };",
                 14);
}

static void a_failing_copy_ends_all_however_they_are_cut(void **state)
{
    const char *text =
        "equations = \"param k = 1; state V = self.x; V' = if(k == 3, V^2, 1); event e when sin(9*t) > 0\";"
        "grid = { size = 5; spacing = 1; diffusion = { V = 0.1; }; }; sweep = { k = [1, 2, 3, 4]; };"
        "duration = 2; dt = 0.015625; measure = { top = \"max(V)\"; };"
        "record = { events = [\"e\"]; frames = { variables = [\"V\"]; every = 0.125; }; };";
    Outcome whole = run_text(text);
    Outcome parts = run_tuned(text, (Tuning){.part_elements = 5});
    assert_in_range(whole.traces.rows, 10, 100);
    check_same_outcome(&whole, &parts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_steps_with_noise_delays_and_failures),
        cmocka_unit_test(error_control_with_stiff_elements_and_failures),
        cmocka_unit_test(a_failing_copy_ends_all_however_they_are_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
