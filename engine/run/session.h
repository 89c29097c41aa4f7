// A run that a program keeps on its device: to change its parameters, advance it, read it and start it again.
#pragma once

#include "config/experiment.h"
#include "output/batch.h"

typedef struct Session Session;

// Every call reports to `diagnostics`. NULL once the reason is reported.
Session *session_open(const char *path, StringList overrides, Changes changes, Diagnostics *diagnostics);
// NULL is allowed.
void session_close(Session *session);

bool session_change(Session *session, Change change);
// At the end it adds a summary of the run since its start.
bool session_advance(Session *session, double until, Text *summary);
void session_rewind(Session *session);
double session_time(const Session *session);
bool session_has_finished(const Session *session);
// Its values are doubles, which last until the run is rewound. NULL once the reason is reported.
const Column *session_read(Session *session, const char *title, const char *name, int64_t *rows);
