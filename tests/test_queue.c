// Several devices at one sweep: their shares, and one that fails.
#include "support.h"

#include "run/balance.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int launches_until_failure = -1;
static atomic_uint latest_units; // of the device of the latest launch

// Stands in front of the loader's, to break one device in the middle of its work.
cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    __typeof__(clEnqueueNDRangeKernel) *real = dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel");
    cl_device_id device = NULL;
    cl_uint units = 0;
    clGetCommandQueueInfo(command_queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    latest_units = units;
    return launches_until_failure-- == 0 ? CL_OUT_OF_RESOURCES
                                         : real(command_queue, kernel, work_dim, global_work_offset, global_work_size,
                                                local_work_size, num_events_in_wait_list, event_wait_list, event);
}

static void a_failing_device_hands_its_piece_back(void **state)
{
    if (!runs_on("Portable"))
        skip();
    const char *text = "equations = \"param a = 1; state v = 0; noise xi; v' = a + xi; event e when v > 9 do v = 0\";"
                       "sweep = { a = { from = 1; to = 2; count = 200; }; }; duration = 200; dt = 0.1;"
                       "measure = { n = \"count(e)\"; }; record = { every = 1; events = [\"e\"]; };";
    Tuning tuning = {.launch_steps = 50, .batch_bytes = 2000, .log_entries = 64};
    Outcome alone = run_tuned(text, tuning);
    launches_until_failure = 30;
    Outcome shared = run_tuned(TEXT("%s device = [0, 1];", text), tuning);
    check_contains(shared.messages, "warning: the other devices took over");
    check_same_outcome(&alone, &shared);
}

static void a_cpu_can_leave_cores_to_feed_gpus(void **state)
{
    Diagnostics diagnostics = diagnostics_new(&arena);
    const Plan *plan = good_plan(one_step("state x = 0; x' = 1", "count = 100;"));
    DeviceInfo narrowed = *device_for(&arena, plan->experiment, &diagnostics);
    narrowed.is_narrowed = true;
    narrowed.compute_units = 1;
    Driver driver = {&arena, &diagnostics, plan, .info = &narrowed};
    assert_true(driver_open(&driver) && driver_run(&driver, (Listener){0}));
    assert_true(state_on_device(&driver.schedule->slots, 0, 99) == 1);
    assert_true(!runs_on("Portable") || latest_units == 1);
    driver_close(&driver);
}

static void shares_follow_the_paces(void **state)
{
    Pace paces[] = {{9000, 10}, {1000, 10}};
    double seconds = shared_seconds((Paces){paces, 2}, 10000, 1);
    check_near(seconds, 1, 1e-6, "the time");
    assert_int_equal(pace_elements(paces[0], seconds, 1), 9000);
    assert_int_equal(pace_elements(paces[1], seconds, 1), 1000);
}

static void a_slow_device_gets_nothing_that_would_hold_up_the_end(void **state)
{
    Pace paces[] = {{9000, 10}, {1000, 10}};
    // One copy would take the slow one longer than all take the fast one.
    assert_int_equal(pace_elements(paces[1], shared_seconds((Paces){paces, 2}, 8000, 1000), 1000), 0);
    // A GPU that is not full is no faster with less.
    paces[0].fill = 50000;
    check_near(shared_seconds((Paces){paces, 2}, 10000, 1), pace_seconds(paces[0], 10000), 1e-6, "the time");
}

static void *sum_among_the_even(void *team)
{
    bool stays = team_rank(team) % 2 == 0;
    team_narrow(team, stays);
    intptr_t sum = stays ? team_sum(team, 10 * team_rank(team) + team_first_rank(team, team_rank(team))) : 0;
    team_leave(team, &(Diagnostics){.messages.chars = ""});
    team_see_off(team);
    team_free(team);
    return (void *)sum; // NOLINT(performance-no-int-to-ptr)
}

static void a_narrowed_team_is_numbered_anew(void **state)
{
    enum { SIZE = 5 };
    Team **teams = teams_of_threads(&arena, SIZE);
    pthread_t threads[SIZE];
    for (int i = 0; i < SIZE; i++)
        pthread_create(&threads[i], NULL, sum_among_the_even, teams[i]);
    for (int i = 0; i < SIZE; i++) {
        void *sum = NULL;
        pthread_join(threads[i], &sum);
        assert_int_equal((intptr_t)sum, i % 2 ? 0 : 10 * (0 + 1 + 2) + 0 + 2 + 4);
    }
}

int main(void)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failing_device_hands_its_piece_back),
        cmocka_unit_test(a_cpu_can_leave_cores_to_feed_gpus),
        cmocka_unit_test(shares_follow_the_paces),
        cmocka_unit_test(a_narrowed_team_is_numbered_anew),
        cmocka_unit_test(a_slow_device_gets_nothing_that_would_hold_up_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
