// A whole run, from an empty folder to finished files and plots.
#pragma once

#include "output/folder.h"
#include "run/driver.h"

typedef struct {
    const char *folder;
    bool plot;
    bool show;
    Listener listener; // only its progress is used
    Team *ranks;       // or NULL
} Destination;

// `driver` is not yet open. True if results were stored, which they are even when some elements failed.
bool run_to_folder(Driver *driver, Destination destination, Text *summary);
// The first line of a summary: what the run is. `driver` is NULL before it has run.
void describe_run(Text *out, const Plan *plan, const Driver *driver);

// Draws each draft script NAME.gp if asked to. A plot that fails costs only a warning.
void draw_drafts(Arena *arena, ResultFolder *folder, Destination destination, StringList names,
                 Diagnostics *diagnostics);
// Commits the folder, and adds the files that people will open to the summary.
bool commit_results(ResultFolder *folder, Destination destination, Text *summary);
