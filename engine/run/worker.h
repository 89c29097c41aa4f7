// One device that takes pieces of a run from a queue, which rank 0 of its team keeps, and the letters between them.
#pragma once

#include "run/balance.h"
#include "run/driver.h"

typedef enum {
    // To a worker:
    LETTER_OPEN = 1,
    LETTER_WORK,  // a Snapshot
    LETTER_ORDER, // an Order
    LETTER_RECEIPT,
    // From one:
    LETTER_HELLO, // a Hello
    LETTER_READY, // this and the next three hold a Standing
    LETTER_PROGRESS,
    LETTER_STOPPED,
    LETTER_FINISHED,
    LETTER_BATCH, // this and the next are answered by a receipt
    LETTER_SAVED, // a Snapshot
    LETTER_INTERRUPTED,
} LetterKind;

typedef struct {
    DeviceTag device;
    Pace pace;
    int grade; // a card of its own, a built-in GPU or a CPU: 2, 1 or 0
} Hello;

typedef struct {
    int64_t capacity; // the most elements in a piece
    double done;
    bool turned_stiff;
    Report report; // only its numbers
} Standing;

// Until rank 0 leaves or the device fails. The driver has its device chosen, and is left open. A thread of rank 0 makes
// a plan of its own, since wiring adds to one.
void serve_queue(Driver *driver, Team *team, Listener listener, bool is_thread);
