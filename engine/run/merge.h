// Joins the batches of a run's parts into the tables of the whole, as one part would have given them.
#pragma once

#include "run/driver.h"
#include "run/journal.h"

// The entries are in the order of their writing. Those tables' earlier rows, of which `earlier_events` are events,
// have gone to the listener already. It reports the elements that failed.
bool merge_journal(Driver *driver, Listener listener, JournalView view, EntryList entries, int64_t earlier_events);
