// Spectra and peak frequencies.
#include "support.h"

static double power_between(const Table *spectrum, const char *name, double low, double high)
{
    double power = 0;
    for (int64_t row = 0; row < spectrum->rows; row++)
        if (cell(spectrum, row, "frequency") >= low && cell(spectrum, row, "frequency") <= high)
            power += cell(spectrum, row, name) * cell(spectrum, 1, "frequency");
    return power;
}

// The recording's interval would fold a tone at 47 down to 3.
static void a_spectrum_has_each_tones_power_and_no_alias(void **state)
{
    const char *const steppings[] = {"dt = 0.001; duration = 100.003;", "duration = 100;"};
    for (size_t i = 0; i < COUNT_OF(steppings); i++) {
        Outcome outcome = run_text(TEXT(
            "equations = \"state x = 0; x' = 2*pi*1.3*cos(2*pi*1.3*t); y = 65 + (1 + self.index)*x + 20*sin(2*pi*47*t) "
            "+ 50*(t < 2)\"; %s count = 3; transient = 2;"
            "record = { every = 0.1; elements = [2, 0]; across = { m = \"mean(y)\"; }; }; spectrum = [\"m\", \"y\"];",
            steppings[i]));
        const Table *spectrum = &outcome.spectrum;
        check_near(cell(spectrum, spectrum->rows - 1, "frequency"), 5, 0.02, "the band");
        check_near(power_between(spectrum, "y[0]", 1.2, 1.4), 0.5, 1e-3, "a tone");
        check_near(power_between(spectrum, "y[2]", 1.2, 1.4), 4.5, 1e-2, "three times that");
        check_near(power_between(spectrum, "m", 1.2, 1.4), 2, 4e-3, "the mean");
        check_near(power_between(spectrum, "y[0]", 0, 1.2) + power_between(spectrum, "y[0]", 1.4, 5), 0, 1e-4,
                   "all else");
    }
}

static void peak_frequencies_fall_between_bins_at_any_length(void **state)
{
    const char *const durations[] = {"10.007", "3000.001"};
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        Outcome outcome =
            run_tuned(TEXT("equations = \"param f = 1; state x = -65; spikes = pulse(0, 0.2/f, 1/f)\"; duration = %s; "
                           "dt = 0.001; precision = \"single\"; record = false;"
                           "sweep = { f = [0.77, 3.14, 9.9, 41.5, 90]; }; measure = { tone = \"peak_frequency(x + "
                           "sin(2*pi*f*t))\"; train = \"peak_frequency(spikes)\"; flat = \"peak_frequency(x)\"; };",
                           durations[i]),
                      (Tuning){.part_elements = 3});
        for (int64_t row = 0; row < 5; row++) {
            check_near(cell(&outcome.measures, row, "tone"), cell(&outcome.measures, row, "f"), i ? 2e-5 : 2e-3,
                       "a tone");
            check_near(cell(&outcome.measures, row, "train"), cell(&outcome.measures, row, "f"), i ? 2e-5 : 2e-3,
                       "a train");
            assert_true(isnan(cell(&outcome.measures, row, "flat")));
        }
    }
}

static void a_fast_rhythm_is_seen_among_many_elements(void **state)
{
    Outcome outcome = run_text(
        "equations = \"state x = 1; next x = -x\"; duration = 5000; dt = 1; count = 33000; precision = \"single\";"
        "record = false; measure = { f = \"peak_frequency(x)\"; };");
    check_near(cell(&outcome.measures, 32999, "f"), 0.5, 1e-4, "period two");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spectrum_has_each_tones_power_and_no_alias),
        cmocka_unit_test(a_fast_rhythm_is_seen_among_many_elements),
        cmocka_unit_test(peak_frequencies_fall_between_bins_at_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
