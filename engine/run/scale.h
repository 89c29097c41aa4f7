// `simrun scale`: times a run at each of several values of one setting.
#pragma once

#include "run/results.h"

// One of `overrides` lists the values. A NULL `destination.folder` takes the default.
bool scale_to_folder(Arena *arena, const char *path, StringList overrides, Destination destination, Text *summary,
                     Diagnostics *diagnostics, bool *interrupted);
