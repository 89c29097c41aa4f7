// The fixed-step time loop for elements that do not touch each other. A work-item keeps BUNDLE vectors in registers
// throughout, or in the nearest cache where it RELAYS them.

#if RELAYS
#define EACH_VECTOR(v) _Pragma("unroll 1") for (int v = 0; v < BUNDLE; v++)
#else
#define EACH_VECTOR(v) _Pragma("unroll") for (int v = 0; v < BUNDLE; v++)
#endif

// A work-item's way through the samples. A row holds every column of one variable, then of the next.
typedef struct {
    global scalar *row;
    global scalar *partials; // from its own first block; NULL when a launch is gone over again
    global const uint *recorded;
    uint columns;
    uint first_column[BUNDLE];
    uint end_column[BUNDLE];
    int next; // this and the rest count steps into the launch
    int every;
    int last;
    truth in_use[BUNDLE];
} Recorder;

INLINE void store_samples(const Recorder *recorder, const Element *element, long step, uint first, uint end)
{
    real observed[AT_LEAST_ONE(OBSERVED)];
    observe(element, step, 0, observed);
    OVER_SLOTS for (int variable = 0; variable < OBSERVED; variable++)
    {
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

#if PARTIAL_WORDS
INLINE void store_partials(Recorder *recorder, const Run *run, const size_t *at, const Element *elements, long step)
{
    const size_t blocks = run->stride * WIDTH / BLOCK;
    EACH_VECTOR(v)
        store_partial(recorder->partials + (at[v] - at[0]) * WIDTH / BLOCK, blocks, at[v], &elements[v], step,
                      recorder->in_use[v] && is_sound(&elements[v]));
    recorder->partials += PARTIAL_WORDS * blocks;
}
#endif

INLINE void sample_if_due(Recorder *recorder, const Run *run, const size_t *at, const Element *elements,
                          long first_step, int done)
{
    if (OBSERVED + PARTIAL_WORDS == 0 || done != recorder->next)
        return;
#if PARTIAL_WORDS
    if (recorder->partials)
        store_partials(recorder, run, at, elements, first_step + done);
#endif
    EACH_VECTOR(v) {
        if (recorder->first_column[v] < recorder->end_column[v])
            store_samples(recorder, &elements[v], first_step + done, recorder->first_column[v],
                          recorder->end_column[v]);
    }
    recorder->row += (size_t)OBSERVED * recorder->columns;
    recorder->next = done < recorder->last ? min(done + recorder->every, recorder->last) : INT_MAX;
}

INLINE void take_step(Run *run, const size_t *at, Element *elements, long step, uint place, real weight, bool logs)
{
#if RELAYS
    real handed[BUNDLE][AT_LEAST_ONE(HANDED)];
#pragma unroll
    for (int leg = 0; leg < LEGS - 1; leg++)
        EACH_VECTOR(v)
            integrate_leg(&elements[v], step, leg, handed[v], 0);
#endif
    EACH_VECTOR(v) {
#if RELAYS
        real row[AT_LEAST_ONE(HISTORY_WORDS)];
        integrate_leg(&elements[v], step, LEGS - 1, handed[v], row);
        remember(&elements[v], step, row);
#else
        integrate_and_remember(&elements[v], step, 0);
#endif
        end_step(run, at[v] * WIDTH, &elements[v], step + 1, place + 1, weight, logs ? ALL_LANES : 0);
    }
}

// An unrolled pass can sample only after each STRETCH of its steps.
INLINE bool pass_fits(int done, int end, int next_sample)
{
    if (STRETCH == UNROLL)
        return done + UNROLL <= min(next_sample, end);
    return done + UNROLL <= end && (done + UNROLL <= next_sample || (next_sample - done) % STRETCH == 0);
}

// Takes `steps` steps from `first_step`; a launch of none is the run's start. Samples fall `first_sample` steps in,
// then `every` steps apart, and `last_sample` steps in; they go to the rows from `first_row` on. Measures weigh each
// step by `step_weight`, and the last again by `closing_weight`, which makes the ends of the trapezoid rule.
//
// A checked slot that is not finite stays so. The loop therefore looks only at the launch's end, and on finding a new
// failure goes over the launch again from the unchanged `before`, looking after every step.
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void advance(RUN_PARAMETERS, long first_step, int steps,
                                                                       int first_sample, int every, int last_sample,
                                                                       uint first_row, float step_weight,
                                                                       float closing_weight)
{
    RUN_OPTIONS(AS_ZERO)
    Run run = RUN_ARGUMENTS;
    const real weight = TRANSIENT ? (scalar)step_weight : 1;
    const real closing = (scalar)closing_weight;
    const size_t group_first = get_group_id(0) * GROUP * BUNDLE;
    const size_t group_end = group_first + GROUP * BUNDLE;
    const uint group_column = recorded_before(recorded, columns, group_first * WIDTH);
    // Decided for the whole group, so that its work-items stay in step.
    const bool records = OBSERVED > 0 && group_column < columns && recorded[group_column] < group_end * WIDTH;

    Recorder recorder = {0, 0, recorded, columns, {0}, {0}, 0, every, last_sample};
    size_t at[BUNDLE];
    EACH_VECTOR(v) {
        at[v] = group_first + v * GROUP + get_local_id(0);
        recorder.in_use[v] = lanes_in_use(&run, at[v]);
        recorder.first_column[v] = records ? recorded_before(recorded, columns, at[v] * WIDTH) : 0;
        recorder.end_column[v] = records ? recorded_before(recorded, columns, (at[v] + 1) * WIDTH) : 0;
    }

    Element elements[BUNDLE];
    for (bool careful = false, again = true; again; careful = true) {
        again = false;
        EACH_VECTOR(v) {
            load_element(&elements[v], &run, at[v]);
            begin_draws(&elements[v], first_step);
            if (steps == 0)
                react_at(&run, at[v] * WIDTH, &elements[v], 0, closing, careful ? 0 : ALL_LANES);
        }
        recorder.row = samples + (size_t)first_row * OBSERVED * columns;
#if PARTIAL_WORDS
        recorder.partials = careful ? 0
                                    : partials + (size_t)first_row * PARTIAL_WORDS * (run.stride * WIDTH / BLOCK) +
                                          at[0] * WIDTH / BLOCK;
#endif
        recorder.next = records || PARTIAL_WORDS ? first_sample : INT_MAX;
        for (int done = 0;;) {
            sample_if_due(&recorder, &run, at, elements, first_step, done);
#if UNROLL > 1
#pragma unroll 1
            for (const int end = careful || (uint)(first_step + done) % STEPS_PER_BLOCK ? 0 : steps;
                 pass_fits(done, end, recorder.next); done += UNROLL) {
#pragma unroll
                for (int k = 0; k < UNROLL; k++) {
                    take_step(&run, at, elements, first_step + done + k, k, weight, true);
                    if ((k + 1) % STRETCH == 0)
                        sample_if_due(&recorder, &run, at, elements, first_step, done + k + 1);
                }
            }
#endif
            if (careful || done == steps) {
                EACH_VECTOR(v)
                    again |=
                        find_failures(&run, at[v], broken_slot(&elements[v]), first_step + done, careful) && !careful;
                if (done == steps)
                    break;
            }
            int stop = careful ? done + 1 : min(recorder.next, steps);
            if (UNROLL > 1 && STEPS_PER_BLOCK > 1)
                stop = min(stop, done + STEPS_PER_BLOCK - (int)((uint)(first_step + done) % STEPS_PER_BLOCK));
#pragma unroll 1
            for (; done < stop; done++)
                take_step(&run, at, elements, first_step + done, (uint)(first_step + done), weight, !careful);
        }
    }
    EACH_VECTOR(v) {
        if (closing_weight != 0)
            measure(&elements[v], first_step + steps, &closing, 0);
        store_slots(elements[v].state, STATE_SLOTS, after, run.stride, at[v]);
    }
}
