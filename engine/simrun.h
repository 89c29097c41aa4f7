// simrun's C interface. It keeps no global state and never prints: each call leaves its text in the handle.
// A handle serves one thread at a time. c-interface.md is its manual.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Simrun Simrun;

// These are also the command's exit statuses.
typedef enum {
    SIMRUN_OK = 0,
    SIMRUN_FAILED = 1,
    SIMRUN_BAD_INPUT = 2,
    SIMRUN_INTERRUPTED = 130,
} SimrunStatus;

// A run file, a model file or a bundled model's name, and key=value settings that override it.
typedef struct {
    const char *path;
    const char *const *overrides;
    size_t override_count;
} SimrunInput;

// The processes that share a run, as MPI starts them. Each calls simrun_run with the same input. Rank 0 writes the
// results and gets the output, the messages and the status.
typedef struct {
    int rank;
    int size;
    int local_rank; // among those on its machine
    void *context;
    // Neither waits. Bytes come from malloc and pass to the receiver; those from one rank to another keep their order.
    void (*send)(void *context, int to, int tag, void *bytes, size_t size);
    void *(*receive)(void *context, int *from, int *tag, size_t *size); // NULL if nothing has come
} SimrunRanks;

// All zero gives the command's defaults.
typedef struct {
    const char *folder; // NULL for results/<name>
    bool no_plot;
    bool show; // also draw in a window, or as text on standard output
    // Called about ten times a second while the device works. Giving false interrupts the run.
    bool (*progress)(void *context, double fraction, double seconds_left);
    void *context;
    const SimrunRanks *ranks; // NULL for a process by itself
} SimrunOptions;

const char *simrun_version(void);
// NULL if there is no memory.
Simrun *simrun_new(void);
void simrun_free(Simrun *simrun);

// What the last call has to show, and its errors and warnings. Both are valid until the next call.
const char *simrun_output(const Simrun *simrun);
const char *simrun_messages(const Simrun *simrun);

// Runs it, and writes the results and their plots. The output is a summary.
SimrunStatus simrun_run(Simrun *simrun, SimrunInput input, SimrunOptions options);
// Times it at each value of the one override that lists several.
SimrunStatus simrun_scale(Simrun *simrun, SimrunInput input, SimrunOptions options);
// Finds its mistakes, and the memory and disk that it needs, without a device.
SimrunStatus simrun_check(Simrun *simrun, SimrunInput input);
// Repeats a sample of it more accurately. The output says how far results moved; too far is SIMRUN_FAILED.
SimrunStatus simrun_verify(Simrun *simrun, SimrunInput input, SimrunOptions options);
// The output is the OpenCL source that it would run.
SimrunStatus simrun_kernel(Simrun *simrun, SimrunInput input);
// Draws the plots of a results folder again.
SimrunStatus simrun_plot(Simrun *simrun, const char *folder, bool show);
// The output is a commented run file for the model.
SimrunStatus simrun_starter(Simrun *simrun, const char *model);
// The output is the model, of any format, in the model language.
SimrunStatus simrun_convert(Simrun *simrun, const char *model);

// The output is a list, with a line for each.
SimrunStatus simrun_list_models(Simrun *simrun);
SimrunStatus simrun_list_devices(Simrun *simrun);
SimrunStatus simrun_list_settings(Simrun *simrun);

// A handle can also keep one run loaded on its device. That writes no file, and compiles only when it is loaded.

// Values for anything that `sweep` may name: one for all sweep points, or one for each. They are copied.
typedef struct {
    const char *name;
    const double *values;
    size_t count;
} SimrunParameter;

// One quantity of a table, row after row. It lasts until the run is rewound or unloaded.
typedef struct {
    const double *values; // NaN where there is none
    size_t rows;
    size_t width;              // values in a row
    const int64_t *elements;   // the element, or copy, at each place in a row; or NULL
    const char *unit;          // or NULL
    const char *const *labels; // where the values stand for names, those names; or NULL
} SimrunColumn;

// Loads it in place of any other, at time 0. These parameters, and no others, can be changed afterwards. If it has no
// sweep, it gets as many sweep points as they have values.
SimrunStatus simrun_load(Simrun *simrun, SimrunInput input, const SimrunParameter *parameters, size_t count);
void simrun_unload(Simrun *simrun);
// The new values hold from the present time, and the state is kept. At time 0 the initial values follow them too.
SimrunStatus simrun_set(Simrun *simrun, SimrunParameter parameter);
// Goes on to this time, or to the run's duration if that is sooner. There the output is a summary.
SimrunStatus simrun_advance(Simrun *simrun, double until);
// Goes back to time 0 and drops the results. The parameters keep their values.
SimrunStatus simrun_rewind(Simrun *simrun);
double simrun_time(const Simrun *simrun);
// Whether it has reached its duration, as it may though some independent elements failed.
bool simrun_finished(const Simrun *simrun);
// The results so far. Tables are named as in results.h5, such as "traces" or "measures.exc"; "state" is the present
// one.
SimrunStatus simrun_read(Simrun *simrun, const char *table, const char *name, SimrunColumn *column);

#ifdef __cplusplus
}
#endif
