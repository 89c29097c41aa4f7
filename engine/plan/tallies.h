// What each kind of measure keeps on the device, and how the host finishes it. Private to plan/.
#pragma once

#include "plan/planner.h"

// One call, such as max(V when t > 5).
typedef struct {
    Planner *planner;
    const char *name;   // of the measure
    const Node *value;  // at the present; of an event, whether it fires
    const Node *window; // whether the present counts
    bool has_window;    // other than the transient
    StageKind stage;
} Tally;

typedef enum { OF_VALUE, OF_CONDITION, OF_EVENT } Subject;
// How an error-controlled step must be looked at.
typedef enum { SEEKS_NOTHING, SEEKS_HIGHEST, SEEKS_LOWEST, SEEKS_AREA } Seeks;

typedef struct {
    const char *name;
    Subject subject;
    Seeks seeks;
    bool keeps_unit; // and precision, of its argument
    bool is_time;
    // Adds its slots and assignments, and gives its result over OP_READING leaves.
    const Node *(*plan)(const Tally *tally);
} TallyKind;

// Ends with a NULL name.
extern const TallyKind tally_kinds[];
