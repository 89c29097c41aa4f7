// Recorded events on their way from the device, where they lie in no order, to Batches in time order.
#pragma once

#include "device/device.h"
#include "output/batch.h"
#include "plan/plan.h"
#include "run/upload.h"

typedef struct EventLog EventLog;

// `capacity` is in entries; 0 leaves it to simrun. Coupled elements get room beyond it for a `window` of steps on which
// every event fires.
EventLog *event_log_new(Arena *arena, Device *device, const Experiment *experiment, Part part, size_t capacity,
                        int window);
// Past this many entries, one more window might not fit.
uint32_t event_log_threshold(const EventLog *log);
void event_log_free(EventLog *log);
// Each part's events are a table of their own.
void event_log_begin_part(EventLog *log, Part part, Share share);
Buffer *event_log_buffer(const EventLog *log);
uint32_t event_log_capacity(const EventLog *log);
// Doubles the device's buffer, and drops what is in it.
void event_log_grow(EventLog *log);

// Adds the first entries of the device's buffer to those that wait on the host. False if that has no memory for them.
bool event_log_fetch(EventLog *log, uint32_t entries);
// Forgets those that wait and are of a later step.
void event_log_drop_after(EventLog *log, int64_t step);
size_t event_log_waiting(const EventLog *log);
// Moves those that wait on other ranks to rank 0. False if that has no memory for them.
bool event_log_join(EventLog *log);
// Hands on all that wait, which no later fetch may precede in time. The `last` call gives a batch even if none has
// been.
bool event_log_flush(EventLog *log, bool last, BatchTaker *take, void *context);
