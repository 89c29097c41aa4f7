// A grid in tiles gives the bits that it gives a step at a time. The runs are small enough for Oclgrind.
#include "support.h"

static const Tiling IN_PASSES = {{1, 1, 1}, {1, 1, 1}, 0};

static void check_same(const Outcome *a, const Outcome *b)
{
    check_same_outcome(a, b);
    assert_string_equal(strstr(a->messages, "error") ? strstr(a->messages, "error") : "",
                        strstr(b->messages, "error") ? strstr(b->messages, "error") : "");
}

// As a GPU has it, and in vectors as a CPU does.
static Outcome check_tilings(const char *settings, Tiling in_registers, Tiling in_vectors, Tuning tuning)
{
    Outcome plain = run_tuned(settings, (Tuning){.shape = {1, .tiling = IN_PASSES}});
    tuning.shape = (KernelShape){1, .tiling = in_registers};
    Outcome tiled = run_tuned(settings, tuning);
    check_same(&plain, &tiled);
    if (wide() == 1)
        return plain;
    tuning.shape = (KernelShape){wide(), .tiling = IN_PASSES};
    Outcome in_passes = run_tuned(settings, tuning);
    tuning.shape.tiling = in_vectors;
    tiled = run_tuned(settings, tuning);
    check_same(&in_passes, &tiled);
    return plain;
}

static void a_busy_sheet_is_the_same_in_tiles(void **state)
{
    const char *settings =
        "equations = \"param k = 1; noise xi; state V = uniform(); state w = 0; V' = k + self.y - w + 0.1*xi; w' = V - "
        "w\n"
        "event spike when V > 1 do V = 0 hold V for 0.1; sum = V + w\"; sweep = { k = [1, 2]; };"
        "grid = { size = [13, 10]; spacing = 0.5; boundary = \"periodic,closed\"; diffusion = { V = 0.3; w = [0.1, "
        "0.2]; };"
        "inside = \"(self.x - 3)^2 + (self.y - 2)^2 > 1\"; }; dt = 0.05; duration = 0.65; transient = 0.2;"
        "method = \"euler\"; precision = \"single\"; measure = { m = \"mean(V)\"; n = \"count(spike)\"; };"
        "record = { variables = \"V,sum\"; elements = [259, 0, 12, 57, 130]; every = 0.1; at_events = \"w\";"
        "frames = { every = 0.4; }; };";
    Outcome outcome = check_tilings(settings, (Tiling){{1, 2, 1}, {10, 4, 1}, 3}, (Tiling){{3, 8, 1}, {1, 1, 1}, 3},
                                    (Tuning){.log_entries = 9, .batch_bytes = 100});
    assert_true(outcome.events.rows > 200);
    assert_true(isnan(cell(&outcome.traces, 1, "sum[57]")) && isnan(cell(&outcome.measures, 57, "m")));
    Outcome in_parts = run_tuned(settings, (Tuning){.shape = {1, .tiling = IN_PASSES}, .part_elements = 130});
    check_same(&outcome, &in_parts);
}

static void solid_tiles_need_no_rim(void **state)
{
    check_tilings("equations = \"state u = uniform(); u' = u*(1 - u)\"; grid = { size = [11, 9]; spacing = 1;"
                  "diffusion = { u = { along = 1; across = 0.3; fibre = (1, 2); }; }; }; dt = 0.1; duration = 0.5;"
                  "record = { frames = { every = 0.5; }; };",
                  (Tiling){{1, 3, 1}, {7, 2, 1}, 2}, (Tiling){{3, 9, 1}, {1, 1, 1}, 5}, (Tuning){0});
}

static void stages_and_fibres_are_the_same_in_tiles(void **state)
{
    check_tilings("equations = \"state u = uniform(); state a = 1; u' = a*u*(1 - u) + sin(t)\";"
                  "grid = { size = [7, 6, 3]; spacing = 1; boundary = \"closed,periodic,closed\"; diffusion = { u = {"
                  "along = \"1 + self.x/9\"; across = 0.2; fibre = (1, \"self.z\", 0.5); }; }; };"
                  "dt = 0.1; duration = 0.3; method = \"heun\"; record = { across = { s = \"std(u)\"; }; };",
                  (Tiling){{1, 1, 3}, {6, 7, 1}, 1}, (Tiling){{2, 7, 3}, {1, 1, 1}, 1}, (Tuning){0});
}

static void a_failure_ends_the_run_at_its_place_and_time(void **state)
{
    Outcome outcome =
        check_tilings("equations = \"state V = self.x; V' = if(self.index == 37 and t > 0.72, log(-V), 0)\";"
                      "grid = { size = [60]; spacing = 1; diffusion = { V = 1; }; }; dt = 0.1; duration = 2;"
                      "method = \"rk4\"; record = { every = 0.2; frames = { every = 2; }; };",
                      (Tiling){{3, 1, 1}, {16, 1, 1}, 5}, (Tiling){{15, 1, 1}, {1, 1, 1}, 1000}, (Tuning){0});
    check_contains(outcome.messages, "state 'V' of element 37 (x = 37.5) is not finite at t = 0.8;");
    assert_int_equal(outcome.traces.rows, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_sheet_is_the_same_in_tiles),
        cmocka_unit_test(solid_tiles_need_no_rim),
        cmocka_unit_test(stages_and_fibres_are_the_same_in_tiles),
        cmocka_unit_test(a_failure_ends_the_run_at_its_place_and_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
