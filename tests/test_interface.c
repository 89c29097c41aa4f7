// engine/simrun.h, as a program that embeds it sees it.
#include "support.h"

#include "base/files.h"
#include "simrun.h"

#include <locale.h>
#include <stdlib.h>

static char folder[] = "/tmp/simrun-test-XXXXXX";

static const char *traces_of(Simrun *simrun, const char *name)
{
    const char *overrides[] = {"duration=0.5",         "dt=0.25",
                               "sweep.rho.from=0.5",   "sweep.rho.to=1.5",
                               "sweep.rho.count=3000", "record.elements=all"};
    const char *out = path_join(&arena, folder, name);
    assert_int_equal(simrun_run(simrun, (SimrunInput){"lorenz", overrides, COUNT_OF(overrides)},
                                (SimrunOptions){.folder = out, .no_plot = true}),
                     SIMRUN_OK);
    size_t length = 0;
    return read_bytes(&arena, path_join(&arena, out, "traces.csv"), 1 << 24, &length);
}

static void the_callers_locale_changes_nothing_and_is_kept(void **state)
{
    Simrun *first = simrun_new();
    Simrun *second = simrun_new();
    const char *plain = traces_of(first, "plain");
    assert_int_equal(system(TEXT("localedef -i de_DE -f UTF-8 %s/de_DE.UTF-8", folder)), 0);
    setenv("LOCPATH", folder, 1);
    assert_non_null(setlocale(LC_NUMERIC, "de_DE.UTF-8"));
    assert_string_equal(traces_of(second, "german"), plain);
    assert_string_equal(TEXT("%.1f", 0.5), "0,5");
    setlocale(LC_NUMERIC, "C");
    check_contains(simrun_output(first), "plain/");
    simrun_free(first);
    simrun_free(second);
}

static bool stop_at_once(void *calls, double fraction, double seconds_left)
{
    ++*(int *)calls;
    return false;
}

static void a_handle_is_good_after_a_mistake_or_an_interruption(void **state)
{
    Simrun *simrun = simrun_new();
    const char *overrides[] = {"duration=1e9", "dt=0.01"};
    assert_int_equal(simrun_check(simrun, (SimrunInput){"lorenz", overrides + 1, 1}), SIMRUN_BAD_INPUT);
    check_contains(simrun_messages(simrun), "duration");
    int calls = 0;
    SimrunOptions options = {
        .folder = path_join(&arena, folder, "stopped"), .progress = stop_at_once, .context = &calls};
    assert_int_equal(simrun_run(simrun, (SimrunInput){"lorenz", overrides, 2}, options), SIMRUN_INTERRUPTED);
    assert_in_range(calls, 1, 2);
    assert_int_equal(simrun_check(simrun, (SimrunInput){"lorenz", overrides, 2}), SIMRUN_OK);
    assert_string_equal(simrun_messages(simrun), "");
    simrun_free(simrun);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_callers_locale_changes_nothing_and_is_kept),
        cmocka_unit_test(a_handle_is_good_after_a_mistake_or_an_interruption),
    };
    if (!mkdtemp(folder))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return system(TEXT("rm -r %s", folder)) || failed;
}
