// Times a run three ways: as built, with a launch on every step, and with a readback on every step as well.
// The two slow ways are how simulators commonly drive a GPU. They stand here so that the engine need not hold them.
// usage: loop_styles FILE [key=value...]; prints the three times in seconds
#include "base/clock.h"
#include "run/course.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum { AS_BUILT, LAUNCH_EVERY_STEP, READBACK_EVERY_STEP, STYLES } Style;

enum { QUEUED_LAUNCHES = 64 };

static bool step_from_host(Driver *driver, Style style)
{
    const DeviceSlots *slots = &driver->schedule->slots;
    size_t bytes = slots_bytes(slots, SLOT_STATE, slots->layout.stride);
    void *state = arena_alloc(driver->arena, bytes, 1);
    Launch *queued[QUEUED_LAUNCHES] = {0};
    if (!driver_begin(driver, &(Snapshot){.place.count = driver->part.count}))
        return false;
    double start = seconds_now();
    for (int64_t step = 0; step < driver->plan->experiment->steps; step++) {
        Launch **launch = &queued[step % QUEUED_LAUNCHES];
        device_wait(driver->device, *launch);
        *launch = independent_advance(driver->schedule, step, step + 1);
        if (style == READBACK_EVERY_STEP)
            device_read(driver->device, slots->buffers[SLOT_STATE], 0, bytes, state);
    }
    for (int i = 0; i < QUEUED_LAUNCHES; i++)
        device_wait(driver->device, queued[i]);
    driver->report.seconds[PHASE_LOOP] = seconds_now() - start;
    return device_ok(driver->device);
}

static bool time_style(Arena *arena, const Plan *plan, Style style, Diagnostics *diagnostics)
{
    Driver driver = {.arena = arena, .diagnostics = diagnostics, .plan = plan};
    bool ran = driver_open(&driver);
    if (ran && driver.batch_rows < plan->populations.items[0].population->recording.rows)
        ran = report_error(diagnostics, NOWHERE, "the recording must fit in one batch");
    ran = ran && (style == AS_BUILT ? driver_run(&driver, (Listener){0}) : step_from_host(&driver, style));
    if (ran)
        printf("%g\n", driver.report.seconds[PHASE_LOOP]);
    driver_close(&driver);
    return ran;
}

int main(int argc, const char **argv)
{
    if (argc < 2)
        return EXIT_FAILURE;
    Arena arena = {0};
    Diagnostics diagnostics = diagnostics_new(&arena);
    StringList overrides = {.items = argv + 2, .count = (size_t)argc - 2};
    const Experiment *experiment = read_experiment(&arena, argv[1], overrides, &diagnostics);
    const Plan *plan = experiment ? make_plan(&arena, experiment, &diagnostics) : NULL;
    bool ran = plan != NULL;
    for (Style style = 0; ran && style < STYLES; style++)
        ran = time_style(&arena, plan, style, &diagnostics);
    fputs(diagnostics.messages.chars, stderr);
    arena_free(&arena);
    return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
