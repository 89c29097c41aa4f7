// The time loop for elements that do not touch each other. A work-item keeps BUNDLE vectors in registers throughout.

#define EACH_VECTOR(v) _Pragma("unroll") for (int v = 0; v < BUNDLE; v++)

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

// A work-item's way through the samples. A row holds every column of one variable, then of the next.
typedef struct {
    global scalar *row;
    global const uint *recorded;
    uint columns;
    uint first_column[BUNDLE];
    uint end_column[BUNDLE];
    int next; // this and the rest count steps into the launch
    int every;
    int last;
} Recorder;

INLINE void store_samples(const Recorder *recorder, const Element *element, long step, uint first, uint end)
{
    real observed[AT_LEAST_ONE(OBSERVED)];
    observe(element, step, observed);
#pragma unroll
    for (int variable = 0; variable < OBSERVED; variable++) {
        global scalar *samples = recorder->row + (size_t)variable * recorder->columns;
        if (WIDTH == 1 || end - first == WIDTH) {
            store_lanes(observed[variable], samples + first);
        } else {
            scalar lanes[WIDTH];
            store_lanes(observed[variable], lanes);
            for (uint column = first; column < end; column++)
                samples[column] = lanes[recorder->recorded[column] % WIDTH];
        }
    }
}

INLINE void sample_if_due(Recorder *recorder, const Element *elements, long first_step, int done)
{
    if (OBSERVED == 0 || done != recorder->next)
        return;
    EACH_VECTOR(v) {
        if (recorder->first_column[v] < recorder->end_column[v])
            store_samples(recorder, &elements[v], first_step + done, recorder->first_column[v],
                          recorder->end_column[v]);
    }
    recorder->row += (size_t)OBSERVED * recorder->columns;
    recorder->next = done < recorder->last ? min(done + recorder->every, recorder->last) : INT_MAX;
}

// Whether a lane has failed that was not known to. Only with `note` does it become known.
INLINE bool find_failures(real broken, size_t first_element, uint count, global long *failures,
                          global uint *failure_count, long step, bool note)
{
    if (!any_lane(broken >= 0))
        return false;
    scalar lanes[WIDTH];
    store_lanes(broken, lanes);
    bool found = false;
    for (int lane = 0; lane < WIDTH && first_element + lane < count; lane++) {
        if (lanes[lane] < 0 || failures[first_element + lane] >= 0)
            continue;
        found = true;
        if (note) {
            failures[first_element + lane] = step * FAILURE_STEP + (long)lanes[lane];
            atomic_inc(failure_count);
        }
    }
    return found;
}

// Takes `steps` steps from `first_step`. Samples fall `first_sample` steps in, then `every` steps apart, and
// `last_sample` steps in; they go to the rows from `first_row` on.
//
// A state that is not finite stays so. The loop therefore looks only at the launch's end, and on finding a new
// failure goes over the launch again from the unchanged `before`, looking after every step.
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
advance(global const real *before, global real *after, global const real *fixed, global const whole *counts, uint count,
        global long *failures, global uint *failure_count, global scalar *samples, global const uint *recorded,
        uint columns, long first_step, int steps, int first_sample, int every, int last_sample, uint first_row)
{
    const size_t stride = get_global_size(0) * BUNDLE;
    const size_t group_first = get_group_id(0) * GROUP * BUNDLE;
    const size_t group_end = group_first + GROUP * BUNDLE;
    const uint group_column = recorded_before(recorded, columns, group_first * WIDTH);
    // Decided for the whole group, so that its work-items stay in step.
    const bool records = OBSERVED > 0 && group_column < columns && recorded[group_column] < group_end * WIDTH;

    Recorder recorder = {0, recorded, columns, {0}, {0}, 0, every, last_sample};
    size_t at[BUNDLE];
    EACH_VECTOR(v) {
        at[v] = group_first + v * GROUP + get_local_id(0);
        recorder.first_column[v] = records ? recorded_before(recorded, columns, at[v] * WIDTH) : 0;
        recorder.end_column[v] = records ? recorded_before(recorded, columns, (at[v] + 1) * WIDTH) : 0;
    }

    Element elements[BUNDLE];
    for (bool careful = false, again = true; again; careful = true) {
        again = false;
        EACH_VECTOR(v)
            load_element(&elements[v], before, fixed, counts, stride, at[v]);
        recorder.row = samples + (size_t)first_row * OBSERVED * columns;
        recorder.next = records ? first_sample : INT_MAX;
        for (int done = 0;;) {
            sample_if_due(&recorder, elements, first_step, done);
#if UNROLL > 1
#pragma unroll 1
            for (const int end = careful ? 0 : steps; done + UNROLL <= min(recorder.next, end);) {
#pragma unroll
                for (int k = 0; k < UNROLL; k++)
                    EACH_VECTOR(v)
                        integrate(&elements[v], first_step + done + k);
                done += UNROLL;
                sample_if_due(&recorder, elements, first_step, done);
            }
#endif
            if (careful || done == steps) {
                EACH_VECTOR(v)
                    again |= find_failures(broken_slot(&elements[v]), at[v] * WIDTH, count, failures, failure_count,
                                           first_step + done, careful) &&
                             !careful;
                if (done == steps)
                    break;
            }
#pragma unroll 1
            for (const int stop = careful ? done + 1 : min(recorder.next, steps); done < stop; done++)
                EACH_VECTOR(v)
                    integrate(&elements[v], first_step + done);
        }
    }
    EACH_VECTOR(v)
        store_slots(elements[v].state, STATE_SLOTS, after, stride, at[v]);
}
