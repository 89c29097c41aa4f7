// Spectra and peak frequencies. Each comes from a second run, which samples its signals on every step and leaves them
// on the device, where they are filtered, thinned and transformed.
#pragma once

#include "run/driver.h"

bool has_peaks(const Plan *plan);
// Those, or a `spectrum`.
bool has_spectra(const Plan *plan);
// The first follows a part, and the second the whole run. Both do nothing where nothing asks for them.
bool find_peak_frequencies(Driver *driver, Listener listener);
bool take_spectra(Driver *driver, Listener listener);
// Where a population's begin among the driver's peak frequencies.
size_t peaks_before(const Driver *driver, const PopulationPlan *population);
