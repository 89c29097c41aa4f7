// Runs that a program keeps loaded through engine/simrun.h.
#include "support.h"

#include "base/files.h"
#include "simrun.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define VALUES(name, ...) \
    ((SimrunParameter){name, (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__}))})
#define LOAD(text, ...) load(text, (SimrunParameter[]){__VA_ARGS__}, COUNT_OF(((SimrunParameter[]){__VA_ARGS__})))
#define NEAR(got, wanted, tolerance) check_near(got, wanted, tolerance, #got)
#define DO(call) expect(call, SIMRUN_OK, "")

static char folder[] = "/tmp/simrun-test-XXXXXX";
static Simrun *simrun;

static void expect(SimrunStatus status, SimrunStatus wanted, const char *says)
{
    if (status != wanted)
        fail_msg("status %d: %s", status, simrun_messages(simrun));
    check_contains(simrun_messages(simrun), says);
}

static SimrunInput input_of(const char *text)
{
    const char *path = path_join(&arena, folder, "run.cfg");
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
    return (SimrunInput){path};
}

static SimrunStatus load(const char *text, const SimrunParameter *parameters, size_t count)
{
    return simrun_load(simrun, input_of(text), parameters, count);
}

static SimrunColumn column(const char *table, const char *name)
{
    SimrunColumn found;
    DO(simrun_read(simrun, table, name, &found));
    return found;
}

static const char DECAY[] =
    "equations = \"param k = 1; param x0 = 1; state x = x0 [mV]; x' = -k*x;"
    "event low when x < 0.5\"; set = { k = 7; }; duration = 2; measure = { last = \"final(x)\"; };"
    "record = { every = 0.1; events = [\"low\"]; };";

static void check_decay(const char *stepping, double tolerance)
{
    DO(LOAD(TEXT("%s %s", DECAY, stepping), VALUES("k", 1, 2, 3), VALUES("x0", 1)));
    for (int round = 1; round <= 2; round++) {
        DO(simrun_set(simrun, VALUES("x0", round)));
        DO(simrun_set(simrun, VALUES("k", 1, 2, 3)));
        NEAR(column("state", "x").values[2], round, 0);
        DO(simrun_advance(simrun, 0.1 + 0.2));
        assert_int_equal(column("traces", "x").rows, 4);
        DO(simrun_advance(simrun, 0.55));
        NEAR(simrun_time(simrun), 0.55, 0);
        NEAR(column("state", "x").values[1], round * exp(-1.1), tolerance);
        assert_int_equal(column("events", "t").rows, 3 - round);
        DO(simrun_set(simrun, VALUES("k", 0.25)));
        DO(simrun_set(simrun, VALUES("x0", 100)));
        assert_false(simrun_finished(simrun));
        DO(simrun_advance(simrun, INFINITY));
        assert_true(simrun_finished(simrun));
        check_contains(simrun_output(simrun), "3 elements");
        SimrunColumn trace = column("traces", "x");
        assert_true(trace.rows == 21 && trace.width == 3 && trace.elements[2] == 2 && same_text(trace.unit, "mV"));
        for (size_t at = 0; at < 63; at++) {
            double t = column("traces", "t").values[at / 3];
            NEAR(trace.values[at], round * exp(-(double)(1 + at % 3) * fmin(t, 0.55) - fmax(t - 0.55, 0) / 4),
                 tolerance);
        }
        NEAR(column("measures", "last").values[2], trace.values[62], tolerance);
        SimrunColumn events = column("events", "event");
        assert_string_equal(events.labels[(int)events.values[0]], "low");
        DO(simrun_rewind(simrun));
    }
}

static void a_change_holds_from_its_time_and_keeps_the_state(void **state)
{
    check_decay("dt = 0.01;", 1e-8);
    check_decay("tolerance = 1e-9;", 1e-7);
    check_decay("precision = \"single\";", 1e-4);
}

static void a_lowered_threshold_fires_at_once_under_error_control(void **state)
{
    DO(LOAD("equations = \"param top = 100; state x = 0; x' = 1; event reset when x > top do x = 0;"
            "past = delay(x, 1.5)\"; duration = 10;"
            "record = { events = [\"reset\"]; variables = [\"past\"]; every = 1; };",
            VALUES("top", 100)));
    DO(simrun_advance(simrun, 6));
    DO(simrun_set(simrun, VALUES("top", 5)));
    DO(simrun_advance(simrun, 10));
    NEAR(column("events", "t").values[0], 6, 1e-9);
    NEAR(column("state", "x").values[0], 4, 1e-9);
    NEAR(column("traces", "past").values[7], 5.5, 1e-9);
    NEAR(column("traces", "past").values[8], 0.5, 1e-9);
}

static void values_far_from_the_first_need_no_new_plan(void **state)
{
    DO(LOAD("equations = \"param tau = 1; param lag = 1; param start = 0; state a = 1; state b = 0; state y = 0;"
            "a' = (b - a)/tau; b' = (a - b)/tau; state clock = 0; clock' = 1; seen = delay(clock, lag);"
            "y' = pulse(start, 1)\"; duration = 200; dt = 0.5; method = \"rush-larsen\"; count = 2000;"
            "record = { variables = [\"a\", \"seen\", \"y\"]; elements = [0]; };",
            VALUES("tau", 1000), VALUES("lag", 0.5), VALUES("start", 0)));
    DO(simrun_set(simrun, VALUES("tau", 0.1)));
    DO(simrun_set(simrun, VALUES("lag", 150)));
    DO(simrun_set(simrun, VALUES("start", 199.5)));
    DO(simrun_advance(simrun, 200));
    NEAR(column("traces", "a").values[1], (1 + exp(-10)) / 2, 1e-13);
    NEAR(column("traces", "seen").values[400], 50, 1e-9);
    NEAR(column("traces", "y").values[400], 0.5, 0);
    DO(simrun_rewind(simrun));
    DO(simrun_set(simrun, VALUES("lag", -1)));
    DO(simrun_advance(simrun, 1));
    assert_true(isnan(column("traces", "seen").values[2]));
}

// A cosine is a mode of the closed cable, which each step shrinks by a known factor.
static void a_tissue_takes_new_diffusion(void **state)
{
    static const char *const spellings[] = {"D", "if(self.x < 100, D, 0)"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        DO(LOAD(TEXT("equations = \"state u = cos(pi*self.x/16); u' = 0\"; parameters = { D = 1; end = 100; };"
                     "grid = { size = [16]; spacing = 1; diffusion = { u = \"%s\"; }; inside = \"self.x < end\"; };"
                     "duration = 2; dt = 0.1; method = \"euler\"; record = { frames = { variables = [\"u\"]; every = "
                     "1; }; };",
                     spellings[i]),
                VALUES("D", 1, 2), VALUES("end", 100)));
        DO(simrun_advance(simrun, 1));
        expect(simrun_set(simrun, VALUES("end", 8)), SIMRUN_BAD_INPUT, "only at the start");
        DO(simrun_set(simrun, VALUES("D", 50)));
        expect(simrun_advance(simrun, 2), SIMRUN_BAD_INPUT, "stable");
        DO(simrun_set(simrun, VALUES("D", 3, 0)));
        DO(simrun_advance(simrun, 2));
        double rate = 0.1 * (2 - 2 * cos(M_PI / 16));
        SimrunColumn frames = column("frames", "u");
        assert_true(frames.rows == 3 && frames.width == 32);
        NEAR(frames.values[64], cos(M_PI / 32) * pow((1 - rate) * (1 - 3 * rate), 10), 1e-13);
        NEAR(column("state", "u").values[16], cos(M_PI / 32) * pow(1 - 2 * rate, 10), 1e-13);
    }
    DO(simrun_set(simrun, VALUES("end", 8)));
    DO(simrun_rewind(simrun));
    assert_true(isnan(column("state", "u").values[8]) && !isnan(column("state", "u").values[7]));
}

// The source fires at t = 1, 2, 3 and 4, and each spike arrives 0.5 later.
static void a_network_starts_again_with_its_first_weights_and_no_spikes(void **state)
{
    DO(LOAD(
        "populations = { source = { equations = \"state V = 0; V' = 1; event spike when V > 0.9 do V = 0\"; };"
        "  target = { equations = \"state a = 0; state b = 0; state c = 0; param I = 0;"
        "    state d = 0; d' = I\"; }; };"
        "parameters = { g = 1; spread = 1; }; duration = 4; dt = 0.25; projections = ("
        "  { from = \"source\"; to = \"target\"; where = 1; delay = 0.5; weight = \"g\"; on_spike = \"a += weight\"; },"
        "  { from = \"source\"; to = \"target\"; where = 1; delay = \"0.5*spread\"; on_spike = \"c += 1\"; },"
        "  { from = \"source\"; to = \"target\"; where = 1; sum = \"I += g*pre.V\"; },"
        "  { from = \"source\"; to = \"target\"; where = 1; delay = 0.5; name = \"learn\"; record = { weights = true; "
        "};"
        "    equations = \"param gain = 1; on pre do post.b += weight, weight += gain\"; });",
        VALUES("g", 1, 2), VALUES("learn.gain", 1), VALUES("spread", 1)));
    for (int round = 1; round <= 3; round++) {
        DO(simrun_advance(simrun, 2.5));
        DO(simrun_set(simrun, VALUES("g", 10, 20)));
        expect(simrun_set(simrun, VALUES("spread", 2)), SIMRUN_BAD_INPUT, "only at the start");
        DO(simrun_advance(simrun, 4));
        NEAR(column("state.target", "a").values[1], 42, 0);
        NEAR(column("state.target", "d").values[0], 13.0 / 16 + 10 * 11.0 / 16, 1e-14);
        NEAR(column("state.target", "b").values[0], 3 + 3 * round, 0);
        NEAR(column("state.target", "c").values[0], round < 3 ? 3 : 2, 0);
        NEAR(column("weights.learn", "weight").values[1], 1 + 3 * round, 0);
        assert_int_equal(column("events", "t").rows, 8);
        DO(simrun_rewind(simrun));
        DO(simrun_set(simrun, VALUES("g", 1, 2)));
        DO(simrun_set(simrun, VALUES("learn.gain", round + 1)));
        if (round == 2)
            DO(simrun_set(simrun, VALUES("spread", 3)));
    }
}

static void mistakes_and_failures_leave_it_usable(void **state)
{
    const char *text = TEXT("%s dt = 0.01;", DECAY);
    SimrunColumn none;
    expect(LOAD(text, VALUES("kk", 1)), SIMRUN_BAD_INPUT, "did you mean 'k'");
    expect(simrun_advance(simrun, 1), SIMRUN_BAD_INPUT, "no run is loaded");
    expect(LOAD(text, VALUES("k", 1, 2), VALUES("x0", 1, 2, 3)), SIMRUN_BAD_INPUT, "is given 2 values");
    expect(LOAD(TEXT("%s parameters = { h = 0.01; }; dt = \"h\";", DECAY), VALUES("h", 1)), SIMRUN_BAD_INPUT, "a time");
    DO(LOAD(TEXT("%s sweep = { x0 = [1, 2, 3]; };", text), VALUES("k", 1)));
    expect(simrun_set(simrun, VALUES("x0", 1)), SIMRUN_BAD_INPUT, "cannot change");
    expect(simrun_set(simrun, VALUES("k", 2, 2, NAN)), SIMRUN_BAD_INPUT, "not finite");
    expect(simrun_advance(simrun, 0.015), SIMRUN_BAD_INPUT, "whole number of steps");
    expect(simrun_advance(simrun, NAN), SIMRUN_BAD_INPUT, "cannot advance");
    DO(simrun_advance(simrun, 1));
    NEAR(column("state", "x").values[1], 2 * exp(-1), 1e-9);
    expect(simrun_advance(simrun, 0.5), SIMRUN_BAD_INPUT, "rewind first");
    expect(simrun_read(simrun, "measures", "last", &none), SIMRUN_BAD_INPUT, "no table 'measures' so far");
    expect(simrun_read(simrun, "traces", "y", &none), SIMRUN_BAD_INPUT, "it has t, x");
    DO(simrun_set(simrun, VALUES("k", 1, -1e9, 1)));
    expect(simrun_advance(simrun, 2), SIMRUN_FAILED, "element 1");
    assert_true(simrun_finished(simrun) && isnan(column("measures", "last").values[1]));
    DO(simrun_rewind(simrun));
    DO(simrun_set(simrun, VALUES("k", 1)));
    DO(simrun_advance(simrun, 2));
    NEAR(column("measures", "last").values[1], 2 * exp(-2), 1e-9);
}

// PoCL's compiler replaces the signal stack of the thread that starts it, which the sanitizer would unmap as its own.
const char *__asan_default_options(void) // NOLINT(bugprone-reserved-identifier)
{
    return "use_sigaltstack=0";
}

typedef struct {
    SimrunInput input;
    double rate;
    double worst;
} Worker;

static void *work(void *context)
{
    Worker *worker = context;
    Simrun *own = simrun_new();
    SimrunParameter rate = {"k", &worker->rate, 1};
    SimrunColumn last;
    bool sound = simrun_load(own, worker->input, &rate, 1) == SIMRUN_OK;
    for (int round = 0; sound && round < 30; round++, worker->rate += 0.01) {
        sound = !simrun_rewind(own) && !simrun_set(own, rate) && !simrun_advance(own, 2) &&
                !simrun_read(own, "measures", "last", &last);
        worker->worst = sound ? fmax(worker->worst, fabs(last.values[0] - exp(-2 * worker->rate))) : NAN;
    }
    worker->worst = sound ? worker->worst : NAN;
    simrun_free(own);
    return NULL;
}

static void two_threads_run_a_handle_each(void **state)
{
    SimrunInput input = input_of(TEXT("%s dt = 0.01;", DECAY));
    Worker workers[] = {{input, 0.5}, {input, 1.5}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        NEAR(workers[i].worst, 0, 1e-8);
    }
}

int main(void)
{
    // The threads come first, to meet while OpenCL starts.
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_threads_run_a_handle_each),
        cmocka_unit_test(a_change_holds_from_its_time_and_keeps_the_state),
        cmocka_unit_test(a_lowered_threshold_fires_at_once_under_error_control),
        cmocka_unit_test(values_far_from_the_first_need_no_new_plan),
        cmocka_unit_test(a_tissue_takes_new_diffusion),
        cmocka_unit_test(a_network_starts_again_with_its_first_weights_and_no_spikes),
        cmocka_unit_test(mistakes_and_failures_leave_it_usable),
    };
    simrun = simrun_new();
    if (!simrun || !mkdtemp(folder))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    simrun_free(simrun);
    return system(TEXT("rm -r %s", folder)) || failed;
}
