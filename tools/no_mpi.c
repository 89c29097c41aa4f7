// A plain simrun never loads MPI. Started as one of several ranks, it becomes the simrun-mpi that stands beside it.
#include "ranks.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_several(const char *variable)
{
    const char *count = getenv(variable);
    return count && strtol(count, NULL, 10) > 1;
}

// A batch script's own commands have Slurm's counts too, but only srun's tasks have those of a step.
bool ranks_begin(char **argv, SimrunRanks *ranks)
{
    (void)ranks;
    if (!is_several("OMPI_COMM_WORLD_SIZE") && !(is_several("SLURM_STEP_NUM_TASKS") && getenv("PMIX_RANK")))
        return true;
    char path[PATH_MAX + sizeof "/simrun-mpi"] = "";
    char *name = realpath("/proc/self/exe", path) ? strrchr(path, '/') : path;
    snprintf(name, sizeof "/simrun-mpi", "/simrun-mpi");
    execv(path, argv);
    fprintf(stderr, "simrun: error: several ranks need '%s': %s; build simrun where Open MPI is installed\n", path,
            strerror(errno));
    return false;
}

void ranks_end(SimrunRanks *ranks, SimrunStatus status)
{
    (void)ranks;
    (void)status;
}
