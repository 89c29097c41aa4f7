// Joins the tables of a run's parts into those of the whole. They wait on disk, since they may outgrow the host.
#pragma once

#include "run/driver.h"

typedef struct Merger Merger;

Merger *merger_new(Driver *driver, Listener listener);
BatchTaker merger_take;
// Hands the whole tables to the listener.
bool merger_finish(Merger *merger);
// NULL is allowed.
void merger_free(Merger *merger);
