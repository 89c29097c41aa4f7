// How the command meets its ranks. `simrun` is linked with tools/no_mpi.c, and `simrun-mpi` with tools/mpi.c.
#pragma once

#include "simrun.h"

// Leaves `ranks` zero for a process by itself. False once it has printed why it cannot.
bool ranks_begin(char **argv, SimrunRanks *ranks);
void ranks_end(SimrunRanks *ranks, SimrunStatus status);
