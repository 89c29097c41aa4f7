// Carries a run's letters between ranks over MPI. A failure of MPI itself ends all ranks, which is its default.
#include "ranks.h"

#include <mpi.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

// MPI counts bytes in an int, so a longer letter goes in several messages. All but its last are full.
enum { MESSAGE_BYTES = 1 << 30 };

typedef struct Sending {
    void *bytes;
    LIST_ENTRY(Sending) others;
    int count;
    MPI_Request requests[];
} Sending;

typedef LIST_HEAD(, Sending) Sendings;

static void *needed(void *memory)
{
    if (!memory) {
        dprintf(STDERR_FILENO, "simrun: error: the host has no memory for a message between ranks\n");
        MPI_Abort(MPI_COMM_WORLD, SIMRUN_FAILED);
        abort();
    }
    return memory;
}

static void free_sent(Sendings *sendings)
{
    for (Sending *next = LIST_FIRST(sendings), *sending; (sending = next);) {
        next = LIST_NEXT(sending, others);
        int is_sent = 0;
        MPI_Testall(sending->count, sending->requests, &is_sent, MPI_STATUSES_IGNORE);
        if (is_sent) {
            LIST_REMOVE(sending, others);
            free(sending->bytes);
            free(sending);
        }
    }
}

static void send_letter(void *context, int to, int tag, void *bytes, size_t size)
{
    size_t count = size / MESSAGE_BYTES + 1;
    Sending *sending = needed(malloc(sizeof *sending + count * sizeof(MPI_Request)));
    *sending = (Sending){bytes, .count = (int)count};
    for (size_t i = 0; i < count; i++)
        MPI_Isend((char *)bytes + i * MESSAGE_BYTES, (int)MIN(size - i * MESSAGE_BYTES, MESSAGE_BYTES), MPI_BYTE, to,
                  tag, MPI_COMM_WORLD, &sending->requests[i]);
    LIST_INSERT_HEAD((Sendings *)context, sending, others);
}

static void *receive_letter(void *context, int *from, int *tag, size_t *size)
{
    int has_come = 0;
    MPI_Status status;
    free_sent(context);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_come, &status);
    if (!has_come)
        return NULL;
    char *bytes = NULL;
    *from = status.MPI_SOURCE;
    *tag = status.MPI_TAG;
    *size = 0;
    for (int length = MESSAGE_BYTES; length == MESSAGE_BYTES; *size += (size_t)length) {
        MPI_Probe(*from, *tag, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &length);
        bytes = needed(realloc(bytes, *size + (size_t)length + 1));
        MPI_Recv(bytes + *size, length, MPI_BYTE, *from, *tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return bytes;
}

// PoCL and OpenMP would each start a thread for every core, in every rank. Ranks that are bound alike share theirs.
static void share_cores(MPI_Comm machine, int ranks)
{
    cpu_set_t own;
    cpu_set_t *all = needed(calloc((size_t)ranks, sizeof own));
    sched_getaffinity(0, sizeof own, &own);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, machine);
    int sharers = 0;
    for (int i = 0; i < ranks; i++)
        sharers += CPU_EQUAL(&own, &all[i]);
    free(all);
    int cores = MAX(CPU_COUNT(&own) / MAX(sharers, 1), 1);
    char text[16];
    snprintf(text, sizeof text, "%d", cores);
    setenv("POCL_MAX_PTHREAD_COUNT", text, 0);
    if (!getenv("OMP_NUM_THREADS"))
        omp_set_num_threads(cores);
}

bool ranks_begin(char **argv, SimrunRanks *ranks)
{
    (void)argv;
    int provided = 0;
    int neighbours = 0;
    MPI_Comm machine;
    Sendings *sendings = needed(calloc(1, sizeof *sendings));
    *ranks = (SimrunRanks){.context = sendings, .send = send_letter, .receive = receive_letter};
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks->size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &ranks->local_rank);
    MPI_Comm_size(machine, &neighbours);
    share_cores(machine, neighbours);
    MPI_Comm_free(&machine);
    return true;
}

void ranks_end(SimrunRanks *ranks, SimrunStatus status)
{
    while (!LIST_EMPTY((Sendings *)ranks->context))
        free_sent(ranks->context);
    free(ranks->context);
    MPI_Finalize();
    // srun would kill the ranks that outlast this one, and give their status in place of its own.
    if (status == SIMRUN_INTERRUPTED && getenv("SLURM_STEP_NUM_TASKS"))
        sleep(2);
}
