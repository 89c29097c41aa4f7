// The table of every element's states, from which a later run can start.
#pragma once

#include "run/driver.h"

// Of the part as it stands. An element that failed has NaN.
bool hand_on_state(Driver *driver, Listener listener);
