// Cuts a run into launches short enough for a desktop's watchdog, and keeps the log of events from filling.
// Private to run/.
#pragma once

#include "run/driver.h"

// A desktop's driver kills a kernel after about two seconds.
#define LAUNCH_SECONDS 0.1

struct Loop {
    Driver *driver;
    Listener listener;
    double until;
    bool is_timed; // through a pause
    double start;  // had the run's loops all gone without a break
    double done;
    int64_t step;                      // under error control, the most that an element has taken
    Batch unwritten;                   // handed on once the device has its next launch
    uint32_t logged;                   // entries in the device's log
    double launch_steps[METHOD_COUNT]; // or tries
    double log_steps;                  // the most that the log is likely to hold
    Launch *running;
    int64_t running_steps;
    bool has_begun;     // of a grid or a network
    int64_t emptied_at; // the step at which a grid's log last was
    // Under error control, where all elements are brought to a horizon in turn:
    double reached;
    double window;
    bool has_timed[METHOD_COUNT];
    bool any_stiff;
};

void loop_begin(Driver *driver, SnapshotPlace place);
// Takes independent elements to step 0.
void launch_start(Loop *loop);
void loop_go_on(Loop *loop, Listener listener, double until);
// Until this row is sampled; with no rows, until the end. It stops sooner for an order, and at `until`.
bool loop_through(Loop *loop, int64_t row);
bool loop_has_reached(const Loop *loop, double time);
// Of the sampler's batch.
int64_t loop_complete_rows(const Loop *loop);
// Hands on the traces that are collected, the frames and the events.
bool loop_flush(Loop *loop);

// What the loops share.
bool goes_on(const Loop *loop);
int64_t next_steps(const Loop *loop, Method method);
// Towards `end`, but not across the start of the measures.
int64_t next_stop(const Loop *loop, int64_t step, int64_t end);
void learn_speed(Loop *loop, Method method, int64_t steps, double seconds);
void show_progress(Loop *loop, double done);
bool write_traces(Loop *loop);
bool fetch_events(Loop *loop);
// Every element must have passed the time of all that is logged, unless the listener merges them.
bool flush_events(Loop *loop);
bool log_is_half_full(const Loop *loop);
bool keep_launch(Loop *loop, LaunchStatus status, int64_t steps, bool *kept);

// coupled_loop.c
bool step_coupled_to(Loop *loop, int64_t end);
bool hand_on_frames(Loop *loop);
// control_loop.c
bool control_to(Loop *loop, double end);
