// Takes parts of a plan through their time loop on one device. Where a team divides each copy, all its ranks make
// the same calls, and rank 0's listener gets the results.
#pragma once

#include "output/report.h"
#include "run/devices.h"
#include "run/independent.h"
#include "run/network_tables.h"
#include "run/tissue.h"

// What to do with a part, from the mildest.
typedef enum { ORDER_GO_ON, ORDER_SAVE, ORDER_HAND_BACK, ORDER_DROP } Order;

// Any of these may be NULL, and stops the run by giving false.
typedef struct {
    BatchTaker *take_batch;
    // Takes each part's traces in place of that, and leaves them on the device.
    bool (*take_packed)(void *context, Packed packed);
    // Told what share of the part is done. Any order but to go on pauses it.
    Order (*watch)(void *context, double done);
    // Fills in the values of a batch that it has taken, of the tables that it `stores`.
    BatchTaker *recall;
    bool stores[TABLE_KINDS];
    void *batch_context; // for those four
    bool takes_failures; // as a table, in place of their being reported
    bool (*progress)(void *context, double fraction, double seconds_left);
    void *progress_context;
    const char *scratch; // a folder for the results of parts, until they are merged
} Listener;

typedef struct Loop Loop;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const Plan *plan;
    Tuning tuning;
    const DeviceInfo *info; // NULL for the experiment's best
    Team *team;             // that divides each copy, or NULL
    Device *device;
    Schedule *schedule;
    Tissue *tissue;   // of a grid
    Network *network; // of a network, as the next two are
    Wires *wires;
    NetworkTables *network_tables;
    Loop *loop;
    int64_t part_elements; // the most in one
    Part part;
    int64_t batch_rows;
    int64_t ended_at; // the step at which a grid or a network failed, which ends the part; or -1
    FailedElement ending;
    Order order; // that paused it
    int64_t failures;
    double *peak_frequencies; // by population, signal and element of the part, once a measure needs them
    bool turned_stiff;
    bool interrupted;
    const char *checkpoint; // the file that a run which has not ended can go on from, or NULL
    Report report;
} Driver;

// Given the first six members, compiles the loop and makes its buffers. Close it in any case.
bool driver_open(Driver *driver);
void driver_close(Driver *driver);

// Takes up at most `part_elements`, at their start or as they were saved. Only rank 0's snapshot need have arrays.
bool driver_begin(Driver *driver, const Snapshot *piece);
// Goes on to the end, an order or the time `until`, and hands on traces, frames and events as they come.
// Unless an order paused it, that is all of them.
bool driver_advance(Driver *driver, Listener listener, double until);
// Hands on all that is recorded, and gives the rest. NULL after a failure, and spoilt if the host had no memory.
Snapshot *driver_save(Driver *driver, Listener listener);
// Once it has finished: the tables with a row for each element or synapse.
bool driver_finish(Driver *driver, Listener listener);

bool driver_ok(const Driver *driver);
bool driver_has_parts(const Driver *driver);
// By a failure.
bool driver_has_ended(const Driver *driver);
bool driver_has_finished(const Driver *driver);
// About what share of the part.
double driver_done(const Driver *driver);
// Adds the time since `*mark` to a phase, and moves the mark.
void driver_charge(Driver *driver, Phase phase, double *mark);
bool driver_out_of_memory(Driver *driver);
