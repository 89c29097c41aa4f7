// What every kernel over elements is handed, and what it reports: failures and the log of events.

// Every parameter adds to the cost of a launch, which a grid makes many of. One that the run has no use for is
// therefore left out, and is 0 inside the kernel.
#define AS_PARAMETER(need, declaration) JOIN(PARAMETER_, NEEDS_##need)(declaration)
#define PARAMETER_0(declaration)
#define PARAMETER_1(declaration) declaration,
#define AS_ZERO(need, declaration) JOIN(ZERO_, NEEDS_##need)(declaration)
#define ZERO_0(declaration) declaration = 0;
#define ZERO_1(declaration)
#define NEEDS_FIRST NETWORK

// clang-format off
#define RUN_OPTIONS(AS)                       \
    AS(AFTER, global real *after)             \
    AS(FIXED, global const real *fixed)       \
    AS(COUNTS, global const whole *counts)    \
    AS(TABLES, global const scalar *tables)   \
    AS(HISTORY, global real *history)         \
    AS(SEED, ulong seed)                      \
    AS(FAILURES, global long *failures)       \
    AS(SAMPLES, global scalar *samples)       \
    AS(SAMPLES, global const uint *recorded)  \
    AS(SAMPLES, uint columns)                 \
    AS(PARTIALS, global scalar *partials)     \
    AS(LOG, global ulong *log)                \
    AS(LOG, uint log_capacity)                \
    AS(FIRST, ulong first_element)
// clang-format on
#define RUN_PARAMETERS RUN_OPTIONS(AS_PARAMETER) global const real *before, uint count, global uint *status
#define RUN_ARGUMENTS                                                                             \
    {                                                                                             \
        before, fixed, counts, count, tables, history, seed, failures, status, log, log_capacity, \
            get_global_size(0) * BUNDLE, first_element                                            \
    }

typedef struct {
    global const real *before;
    global const real *fixed;
    global const whole *counts;
    uint count;
    global const scalar *tables;
    global real *history;
    ulong seed;
    global long *failures;
    global uint *status;
    global ulong *log;
    uint log_capacity; // 0 once this work-item has found the log full
    size_t stride;
    ulong first;    // of a network's part, in the whole run
    uint log_count; // as this work-item last left it
} Run;

// As LaunchStatus in engine/run/schedule.h.
enum {
    STATUS_BUSY,
    STATUS_STIFF,
    STATUS_STEPS,
    STATUS_LAG,
    STATUS_FAILURES,
    STATUS_LOGGED,
    STATUS_FIRST_FAILED,
    STATUS_HALTS
};

INLINE truth lanes_in_use(const Run *run, size_t at)
{
    Lanes used;
    EACH_LANE(lane)
        used.at[lane] = at * WIDTH + lane < run->count;
    return used.all != 0;
}

#if NETWORK
INLINE int kind_at(uint place)
{
    int kind = 0;
#pragma unroll
    for (int later = 1; later < KINDS; later++)
        kind += place >= first_places[later];
    return kind;
}
#endif

// `place` is within a network's copy.
INLINE void load_element_at(Element *element, const Run *run, size_t at, uint place)
{
    load_slots(element->state, STATE_SLOTS, run->before, run->stride, at);
#if FIXED_SLOTS
    load_slots(element->fixed, FIXED_SLOTS, run->fixed, run->stride, at);
#endif
#if WHOLE_SLOTS
#pragma unroll
    for (int slot = 0; slot < WHOLE_SLOTS; slot++)
        element->counts[slot] = run->counts[slot * run->stride + at];
#endif
#if NETWORK
    element->kind = kind_at(place);
    WholeLanes numbers;
#pragma unroll
    for (int lane = 0; lane < WIDTH; lane++)
        numbers.at[lane] = (ONE_COPY ? 0 : run->first) + at * WIDTH + lane;
    element->number = numbers.all;
#endif
    element->seed = run->seed;
    element->tables = run->tables;
    element->history = (Ring){run->history + (HISTORY_WORDS ? at : 0), run->stride};
}

#if NETWORK
#define load_element(element, run, at) load_element_at(element, run, at, (uint)((at)*WIDTH) % PLACES)
#else
#define load_element(element, run, at) load_element_at(element, run, at, 0)
#endif

// How many of the recorded elements, which are sorted, come before this one.
INLINE uint recorded_before(global const uint *recorded, uint count, size_t element)
{
    uint low = 0;
    while (low < count) {
        uint middle = low + (count - low) / 2;
        if (recorded[middle] < element)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

// A failure is kept as moment*FAILURE_CAUSES + cause, and as -1 until there is one.
// Gives whether a lane has a cause that was not known. Only with `note` does it become known.
INLINE bool find_failures(const Run *run, size_t at, real cause, whole moment, bool note)
{
    if (!any_lane(cause >= 0))
        return false;
    const Lanes causes = {cause};
    const WholeLanes moments = {moment};
    bool found = false;
    EACH_LANE(lane) {
        const size_t element = at * WIDTH + lane;
        if (element >= run->count || causes.at[lane] < 0 || run->failures[element] >= 0)
            continue;
        found = true;
        if (note) {
            run->failures[element] = moments.at[lane] * FAILURE_CAUSES + (long)causes.at[lane];
            atomic_inc(&run->status[STATUS_FAILURES]);
        }
    }
    return found;
}

#define REACTIONS AT_LEAST_ONE(EVENTS + LOGGED_EVENTS * LOGGED_VALUES)
#define LOG_WORDS (2 + (LOGGED_VALUES * sizeof(scalar) + 7) / 8)

// An entry is its moment, its element and event, and its values. The count runs past a full log, which gives NULL, and
// the host then makes room and repeats the launch.
INLINE global ulong *log_entry(Run *run, long moment, ulong element, int event)
{
    const uint place = atomic_inc(&run->status[STATUS_LOGGED]);
    run->log_count = place + 1;
    if (place >= run->log_capacity) {
        run->log_capacity = 0;
        return 0;
    }
    global ulong *entry = run->log + (size_t)place * LOG_WORDS;
    entry[0] = moment;
    entry[1] = element << 32 | event;
    return entry;
}

// `first` is the element in the first lane.
INLINE void log_events(Run *run, long first, const Element *element, const real *reactions, truth lanes, whole moment)
{
#pragma unroll
    for (int event = 0; event < LOGGED_EVENTS; event++) {
        const truth fired = lanes && reactions[logged_events[event]] != 0;
        if (!any_lane(fired))
            continue;
        const Lanes logs = {one_if(fired && is_sound(element))};
        const WholeLanes moments = {moment};
        EACH_LANE(lane) {
            if (logs.at[lane] == 0 || first + lane >= run->count || run->log_capacity == 0)
                continue;
            global ulong *entry = log_entry(run, moments.at[lane], first + lane, event);
            if (!entry)
                continue;
#pragma unroll
            for (int i = 0; i < LOGGED_VALUES; i++)
                ((global scalar *)(entry + 2))[i] = ((Lanes){reactions[EVENTS + event * LOGGED_VALUES + i]}).at[lane];
        }
    }
}
