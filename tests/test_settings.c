// Run files and overrides, the choice of device, and numbers as text. None of this needs a device.
#include "support.h"

#include <stdlib.h>

#define MODEL "equations = \"param a = 1; param b = 2; state x = 0; x' = a\"; "
#define BASE MODEL "duration = 10; dt = 0.5; "

static const char *resolved(const char *settings, StringList overrides)
{
    Outcome outcome = plan_with(settings, overrides);
    assert_string_equal(outcome.messages, "");
    Text text = text_new(&arena);
    write_experiment(&text, outcome.plan->experiment);
    return text.chars;
}

static void files_as_people_type_them_read_alike(void **state)
{
    const char *clean = resolved(BASE "method = \"euler\"; count = 16; sweep = { a = [0.0, 0.5]; };", (StringList){0});
    const char *const variants[] = {
        "\xEF\xBB\xBF" BASE "\r\nmethod = \"Euler\";\r\ncount = 16.0;\r\nsweep = { a = [0, 0.5,]; };\r\n# end",
        BASE "\rMETHOD : \" EULER \"\rCount = 0x10, sweep = { a = (0, \"1/2\") } // end",
        BASE "method = \"eu\" \"ler\"; /* x = \"; */ count = 16L; sweep.a = [+0e0, .5];",
        BASE "method\xC2\xA0= \"euler\"; count = \"2^4\"; sweep = { a = \"0, 0.5\"; }; record = TRUE; format = \"CSV\"",
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        assert_string_equal(resolved(variants[i], (StringList){0}), clean);
}

static void overrides_equal_the_same_settings_in_the_file(void **state)
{
    const char *in_file = MODEL "duration = 5; dt = 0.5; set = { b = \"10*pulse(5, 1, 20)\"; };"
                                "sweep = { a = { from = 1; to = 2; count = 9; }; x = [1, 2]; };"
                                "record = { variables = [\"x\", \"b\"]; elements = [4, 1]; every = 1; };";
    const char *overridden = BASE "sweep = { a = { from = 1; to = 2; count = 3; }; }; record = false;";
    assert_string_equal(
        resolved(overridden, WORDS("Duration=5", "set.b=10*pulse(5,1,20)", "sweep.a.count=9", "sweep.x=1,2",
                                   "record={every=1}", "record.variables=x,b", "record.elements=[4, 1]")),
        resolved(in_file, (StringList){0}));
    check_contains(plan_with(BASE, WORDS("duraton=5")).messages,
                   "<command line>:1:1: error: unknown setting 'duraton'");
    check_contains(plan_with(BASE, WORDS("set.a=1+")).messages, "<command line>:1:9: error: expected a number");
    check_contains(plan_with(BASE, WORDS("stray")).messages, "expected key=value");
}

static void the_resolved_file_resolves_to_itself(void **state)
{
    const char *once = resolved(
        "equations = \"param a = 1 [\\\"\\\\ \\x01]\n state x = a*k\"; parameters = { k = \"-(2^-n)\"; n = 3; };"
        "duration = 0.3; dt = \"0.1/3\"; seed = 5000000000; count = \"n\"; trials = 2; precision = \"single\";"
        "set = { x = \"x + normal(0, 1e-30)\"; }; sweep = { a = { from = 1e-3; to = 10; count = 5; log = true; }; };"
        "record = { from = 0.1; elements = { from = 1; step = 7; }; };",
        (StringList){0});
    assert_string_equal(resolved(once, (StringList){0}), once);
    check_contains(once, "seed = 5000000000;");
}

static void mistakes_are_named(void **state)
{
    static const char *const cases[][2] = {
        {BASE "precission = \"single\";", "did you mean 'precision'?"},
        {BASE "record = { evry = 1; };", "did you mean 'every'?"},
        {BASE "method = \"rk\";", "did you mean 'rk4'?"},
        {BASE "method = euler;", "double quotes"},
        {BASE "method = 'euler';", "double quotes"},
        {BASE "count = 2*3;", "double quotes"},
        {BASE "seed = 0,5;", "the decimal point"},
        {BASE "DT = 1;", "already set"},
        {BASE "count = 2.5;", "whole number"},
        {BASE "count = -1;", "whole number"},
        {BASE "count = [1, 2];", "not a list"},
        {BASE "count = \"uniform(1, 2)\";", "random draw"},
        {BASE "count = 1e9; trials = 1e9;", "fit in no memory"},
        {BASE "set = { aa = 1; };", "did you mean 'a'?"},
        {BASE "set = { x = \"t\"; };", "to clamp it"},
        {BASE "set = { a = 1; }; sweep = { a = [1]; };", "both set and swept"},
        {BASE "sweep = { dt = [1, 2]; };", "cannot be swept"},
        {BASE "sweep = { a = []; };", "no values"},
        {BASE "sweep = { a = { from = 1; to = 2; }; };", "lacks 'count'"},
        {BASE "sweep = { a = { from = 0; to = 2; count = 3; log = true; }; };", "log sweep"},
        {BASE "parameters = { n = 2; }; count = \"n\"; sweep = { n = [1, 2]; };", "swept name"},
        {BASE "parameters = { a = 2; };", "use set.a"},
        {BASE "parameters = { a = 2; }; set = { b = \"a\"; };", "both in the model and in 'parameters'"},
        {BASE "record = { every = 0.7; };", "not a whole number of steps"},
        {BASE "record = { from = 11; };", "after the run's end"},
        {BASE "record = { elements = [1]; };", "no element 1"},
        {BASE "record = { variables = [\"X\"]; };", "did you mean 'x'?"},
        {BASE "record = { every = 1;", "never closed"},
        {BASE "sweep = { a = [1, 2); };", "does not match"},
        {BASE "device = \"gpu;", "never closed"},
        {BASE "count =", "ends too soon"},
        {BASE "@include \"other.cfg\"", "@include"},
        {BASE "a = ((((((((((((((((((((((((((((((((((1", "nested more than"},
        {"My first run\n" BASE, "a comment starts with '#'"},
        {MODEL "dt = 0.3; duration = 1;", "not a whole number of steps"},
        {MODEL "dt = 0; duration = 1;", "above 0"},
        {MODEL "dt = 1e-30; duration = 1;", "the limit is"},
        {MODEL "dt = 1;", "needs a duration"},
        {"", "needs a 'model' or 'equations'"},
        {"model = \"lorentz\";", "did you mean 'lorenz'?"},
        {"model = \"absent.model\";", "cannot read"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_refused(cases[i][0], cases[i][1]);
}

static void sweeps_land_on_round_values(void **state)
{
    const Experiment *experiment = good_plan(BASE "sweep = { a = { from = -1; to = 1; count = 21; };"
                                                  "b = { from = 1e-3; to = 100; count = 6; log = true; }; };")
                                       ->experiment;
    const double decades[] = {0.001, 0.01, 0.1, 1, 10, 100};
    for (int point = 0; point < 21 * 6; point++) {
        int tenths = point / 6 - 10;
        check_near(sweep_value(&experiment->sweep.items[0], point), tenths / 10.0, 0, "a");
        check_near(sweep_value(&experiment->sweep.items[1], point), decades[point % 6], 0, "b");
    }
}

static void the_default_interval_is_round(void **state)
{
    static const double cases[][3] = {
        {100, 0.01, 0.01}, {200, 0.01, 0.02}, {1000, 0.025, 0.1}, {1e6, 0.1, 100}, {3000, 0.03, 0.3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Experiment *experiment =
            good_plan(TEXT(MODEL "duration = %g; dt = %g;", cases[i][0], cases[i][1]))->experiment;
        const Recording *recording = &experiment->populations.items[0].recording;
        check_near(step_time(experiment, recording->every), cases[i][2], 0, "every");
        assert_in_range(recording->rows, 2, 20000);
    }
}

static const char *chosen(const char *wanted, Precision precision)
{
    DeviceInfo devices[] = {
        {.name = "Big CPU",
         .platform = "PoCL",
         .has_double = true,
         .shares_host_memory = true,
         .compute_units = 64,
         .clock_hertz = 3e9},
        {.name = "Built-in",
         .platform = "Intel",
         .is_gpu = true,
         .shares_host_memory = true,
         .compute_units = 96,
         .clock_hertz = 1e9},
        {.name = "Card 4090", .platform = "Other", .is_gpu = true, .compute_units = 8, .clock_hertz = 1e9},
    };
    Diagnostics diagnostics = diagnostics_new(&arena);
    const DeviceInfo *device =
        choose_device(&arena, (DeviceList){.items = devices, .count = 3}, wanted, NOWHERE, precision, &diagnostics);
    return TEXT("%s|%s", device ? device->name : "", diagnostics.messages.chars);
}

static void devices_are_chosen_by_kind_not_by_order(void **state)
{
    assert_string_equal(chosen("auto", PRECISION_SINGLE), "Card 4090|");
    assert_string_equal(chosen("CPU", PRECISION_SINGLE), "Big CPU|");
    assert_string_equal(chosen("1", PRECISION_SINGLE), "Built-in|");
    assert_string_equal(chosen("4090", PRECISION_SINGLE), "Card 4090|");
    assert_string_equal(chosen("intel", PRECISION_SINGLE), "Built-in|");
    check_contains(chosen("auto", PRECISION_DOUBLE), "Big CPU|simrun: warning: Card 4090 has no double precision");
    check_contains(chosen("gpu", PRECISION_DOUBLE), "|simrun: error: Card 4090 has no double precision; set precision");
    check_contains(chosen("3", PRECISION_SINGLE), "error: no device is '3'");
}

static void numbers_read_back_as_written(void **state)
{
    char text[NUMBER_CHARS];
    for (int i = 0; i < 200000; i++) {
        double value = ldexp(random_share() - 0.5 + 1e-9 * random_share(),
                             random_below(i % 2 ? 250 : 2000) - (i % 2 ? 125 : 1000));
        format_number(text, value, PRECISION_DOUBLE);
        check_near(strtod(text, NULL), value, 0, text);
        format_number(text, (float)value, PRECISION_SINGLE);
        check_near(strtof(text, NULL), (float)value, 0, text);
    }
    for (int i = 1; i < 20000; i++) {
        const char *wanted = TEXT("%g", i / 1000.0);
        assert_string_equal(number_text(&arena, nearest_decimal(i * 0.001)), wanted);
        format_number(text, (float)(i / 1000.0), PRECISION_SINGLE);
        assert_string_equal(text, wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_type_them_read_alike),
        cmocka_unit_test(overrides_equal_the_same_settings_in_the_file),
        cmocka_unit_test(the_resolved_file_resolves_to_itself),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(sweeps_land_on_round_values),
        cmocka_unit_test(the_default_interval_is_round),
        cmocka_unit_test(devices_are_chosen_by_kind_not_by_order),
        cmocka_unit_test(numbers_read_back_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
