// A grid that is divided among ranks, or saved and taken up again, gives the bits of one unbroken run.
#include "support.h"

#include "plan/slabs.h"

static const Tiling IN_PASSES = {{1, 1, 1}, {1, 1, 1}, 0};

static Outcome check_divided(const char *settings, int ranks, int saves, Tuning tuning)
{
    Outcome whole = run_tuned(settings, (Tuning){.shape = {tuning.shape.width, .tiling = IN_PASSES}});
    assert_int_equal(tissue_ranks(whole.plan, ranks), ranks);
    Outcome divided = run_broken(settings, (Breaking){saves, ranks, &tuning, 1});
    check_same_outcome(&whole, &divided);
    return divided;
}

static const char BUSY_SHEET[] =
    "equations = \"param k = 1; noise xi; state V = uniform(); state w = 0; V' = k + self.y/9 - w + 0.1*xi\n"
    "w' = V - w; event spike when V > 1 do V = 0 hold V for 0.1; sum = V + w\"; sweep = { k = [1, 2]; };"
    "grid = { size = [13, 23]; spacing = 0.5; boundary = \"closed,periodic\"; diffusion = { V = 0.3; w = 0.1; };"
    "inside = \"(self.x - 3)^2 + (self.y - 5)^2 > 1\"; }; dt = 0.05; duration = 0.85; transient = 0.2;"
    "method = \"euler\"; precision = \"single\"; measure = { m = \"mean(V)\"; n = \"count(spike)\"; };"
    "record = { variables = \"V,sum\"; elements = [597, 0, 127, 128, 298]; every = 0.25; at_events = \"w\";"
    "across = { spread = \"std(V)\"; }; frames = { every = 0.4; }; };";

static void two_ranks_meet_twice_round_a_busy_sheet(void **state)
{
    Tuning tuning = {.shape = {1, .tiling = {{1, 2, 1}, {13, 4, 1}, 2}, .slabs.steps = 4},
                     .launch_steps = 5,
                     .log_entries = 9,
                     .batch_bytes = 100};
    assert_true(check_divided(BUSY_SHEET, 2, 2, tuning).events.rows > 200);
    check_divided(BUSY_SHEET, 1, 3, (Tuning){.shape = {1, .tiling = tuning.shape.tiling}, .launch_steps = 2});
}

static void delays_stages_and_derivatives_cross_the_cuts(void **state)
{
    const char *settings =
        "equations = \"state u = uniform(); state a = 1; u' = a*u*(1 - delay(u, 0.25)) + sin(t)\n"
        "event turn when u' < 0.1 do a *= 1.1\"; grid = { size = [5, 3, 31]; spacing = 1;"
        "boundary = \"periodic,closed,closed\"; diffusion = { u = { along = \"1 + self.z/30\"; across = 0.2;"
        "fibre = (1, \"self.x\", 0.5); }; }; }; dt = 0.1; duration = 0.9; method = \"heun\";"
        "measure = { rise = \"max(u')\"; }; record = { events = \"turn\"; across = { s = \"sum(u)\"; };"
        "frames = { every = 0.3; }; };";
    Tuning tuning = {.shape = {wide(), .slabs.steps = 2}, .launch_steps = 3, .log_entries = 5};
    assert_true(check_divided(settings, 3, 2, tuning).events.rows > 50);
}

static void a_halo_of_one_layer_needs_only_what_diffuses(void **state)
{
    const char *settings =
        "equations = \"state a = uniform(); state b = 1; state u = uniform(); state c = 0\n"
        "a' = u - a; b' = a - delay(b, 0.2); u' = b - c; c' = u\"; dt = 0.1; duration = 1;"
        "grid = { size = [9, 17]; spacing = 1; diffusion = { u = 1; }; inside = \"uniform() > 0.2\"; };";
    Outcome outcome = check_divided(settings, 3, 1, (Tuning){.shape = {1, .slabs.steps = 1}, .launch_steps = 4});
    assert_int_equal(halo_values(outcome.plan->populations.items, (Slabs){3, 1}), 2);
}

static void all_ranks_agree_on_the_first_failure(void **state)
{
    const char *settings =
        "equations = \"state V = self.x; state w = 1; event tick when sin(30*t) > 0\n"
        "V' = if(self.index == 20 and t > 0.93, log(-V), 0); w' = if(mod(self.index, 64) == 63 and self.index > 99 and "
        "t > 0.72, log(-w), 0)\";"
        "grid = { size = [261]; spacing = 1; diffusion = { V = 1; }; }; dt = 0.1; duration = 2; method = \"rk4\";"
        "record = { every = 0.2; events = \"tick\"; };";
    Tuning tuning = {.shape = {wide(), .tiling = {{40 / wide(), 1, 1}, {1, 1, 1}, 3}, .slabs.steps = 6},
                     .launch_steps = 20};
    if (wide() == 1)
        tuning.shape.tiling = (Tiling){{2, 1, 1}, {20, 1, 1}, 3};
    Outcome outcome = check_divided(settings, 4, 0, tuning);
    check_contains(outcome.messages, "state 'w' of element 127 (x = 127.5) is not finite at t = 0.8;");
}

static void a_copy_that_fails_with_no_events_ends_them_all(void **state)
{
    const char *settings = "equations = \"param k = 0; state V = self.x; V' = if(t > k, log(-V), 0)\"; dt = 0.1;"
                           "sweep = { k = [0.35, 9]; }; grid = { size = [70]; spacing = 1; diffusion = { V = 1; }; };"
                           "duration = 1; record = { elements = [0, 139]; };";
    Outcome outcome = check_divided(settings, 2, 0, (Tuning){0});
    check_contains(outcome.messages, "is not finite at t = 0.5;");
    assert_int_equal(outcome.traces.rows, 5);
}

static void check_slabs(const PopulationPlan *population, Slabs slabs)
{
    const Grid *grid = &population->population->grid;
    int64_t cells = population->population->count;
    int64_t layer = layer_cells(grid);
    int64_t next = 0;
    for (int index = 0; index < slabs.count; index++) {
        Slab slab = slab_of(population, slabs, index);
        Slab above = slab_of(population, slabs, (index + 1) % slabs.count);
        assert_int_equal(slab.own.first, next);
        next += slab.own.count;
        assert_true(slab.own.count > 0 && slab.own.first % 32 == 0 && slab.held.first % 32 == 0);
        assert_true((slab.held.first + slab.padding) % layer == 0);
        assert_int_equal(slab.held.count - slab.padding, slab_grid(population, slabs).size[cut_axis(grid)] * layer);
        assert_true(slab.held.first + slab.padding <= slab.halo[BELOW].first);
        assert_true(next + slab.halo[ABOVE].count <= slab.held.first + slab.held.count);
        assert_true(grid->periodic[cut_axis(grid)] ||
                    (slab.held.first >= 0 && slab.held.first + slab.held.count <= cells));
        assert_int_equal(slab.edge[ABOVE].count, above.halo[BELOW].count);
        assert_int_equal(slab.halo[ABOVE].count, above.edge[BELOW].count);
        assert_true(slab.edge[BELOW].count <= slab.own.count && slab.edge[ABOVE].count <= slab.own.count);
        assert_true(slab.halo[ABOVE].count >= slabs.steps * layer ||
                    (next == cells && !grid->periodic[cut_axis(grid)]));
    }
    assert_int_equal(next, cells);
}

static void slabs_cover_any_grid_and_match_their_neighbours(void **state)
{
    int divided = 0;
    for (int trial = 0; trial < 200; trial++) {
        const Plan *plan = good_plan(
            TEXT("equations = \"state u = self.x\"; grid = { size = [%d, %d, %d]; spacing = 1; boundary = \"%s\";"
                 "diffusion = { u = 0.1; }; }; dt = 1; duration = 1;",
                 2 + random_below(trial % 3 ? 20 : 900), trial % 3 ? 1 + random_below(40) : 1,
                 trial % 3 == 2 ? 1 + random_below(40) : 1, trial % 2 ? "periodic" : "closed"));
        Slabs slabs = {tissue_ranks(plan, 2 + random_below(12)), 1};
        for (; slabs.count > 1 && slabs_fit(plan->populations.items, slabs); slabs.steps *= 2, divided++)
            check_slabs(plan->populations.items, slabs);
    }
    assert_true(divided > 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_ranks_meet_twice_round_a_busy_sheet),
        cmocka_unit_test(delays_stages_and_derivatives_cross_the_cuts),
        cmocka_unit_test(a_halo_of_one_layer_needs_only_what_diffuses),
        cmocka_unit_test(all_ranks_agree_on_the_first_failure),
        cmocka_unit_test(a_copy_that_fails_with_no_events_ends_them_all),
        cmocka_unit_test(slabs_cover_any_grid_and_match_their_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
