// The error-controlled time loop. Every lane has its own time and step, and a launch gives each so many tries.

// MODE counts the signs of stiffness so far, or is one of these.
#define FAILED -1
#define STIFF 100
#define SIGNS_OF_STIFFNESS 15
// An element is judged by its progress over each WINDOW of effort. It fails if at that pace it needs more tries than
// HOPELESS, or more than DISMAL after it has slowed a hundredfold. A try that barely moves counts as many.
#define WINDOW 65536
#define HOPELESS LITERAL(1e11)
#define DISMAL LITERAL(1e8)
#define MAX_CASCADE 64

enum { CAUSE_STEP = CHECKED_SLOTS, CAUSE_EVENT = CAUSE_STEP + MOVING, CAUSE_HISTORY = CAUSE_EVENT + EVENTS };

// Each lane's way through the rows of the batch.
typedef struct {
    global scalar *samples;
    global scalar *partials;
    global const scalar *times; // high and low for each row
    uint rows;
    uint columns;
    uint column[WIDTH]; // `columns` where the element has no trace of its own
    uint row[WIDTH];    // `rows` where nothing is recorded
} Recorder;

typedef struct {
    Run run;
    size_t at;
    Limits limits;
    Time horizon;
    Recorder recorder;
    Step step;
    Time due; // of each lane's next sample
    truth going;
    truth stale;
} Walk;

INLINE Time next_due(const Recorder *recorder)
{
    Lanes high, low;
    EACH_LANE(lane) {
        const bool any_left = recorder->row[lane] < recorder->rows;
        high.at[lane] = any_left ? recorder->times[2 * recorder->row[lane]] : INFINITY;
        low.at[lane] = any_left ? recorder->times[2 * recorder->row[lane] + 1] : 0;
    }
    return (Time){high.all, low.all};
}

INLINE void find_rows(Recorder *recorder, global const uint *recorded, size_t at, Time now)
{
    const Lanes high = {now.high}, low = {now.low};
    uint column = OBSERVED ? recorded_before(recorded, recorder->columns, at * WIDTH) : 0;
    EACH_LANE(lane) {
        const bool records = OBSERVED && column < recorder->columns && recorded[column] == at * WIDTH + lane;
        uint row = records || PARTIAL_WORDS ? 0 : recorder->rows;
        for (uint end = recorder->rows; row < end;) {
            const uint middle = row + (end - row) / 2;
            const bool passed =
                (high.at[lane] - recorder->times[2 * middle]) + (low.at[lane] - recorder->times[2 * middle + 1]) > 0;
            row = passed ? middle + 1 : row;
            end = passed ? end : middle;
        }
        recorder->row[lane] = row;
        recorder->column[lane] = records ? column : recorder->columns;
        column += records;
    }
}

INLINE void store_sample(Walk *walk, const Element *element, truth lanes)
{
    Recorder *recorder = &walk->recorder;
    const Lanes stores = {one_if(lanes)};
    Lanes observed[AT_LEAST_ONE(OBSERVED)];
    observe(element, 0, 0, &observed[0].all);
#if PARTIAL_WORDS
    Lanes words[PARTIAL_WORDS];
    partial_result(element, 0, ALL_LANES, &words[0].all);
#endif
    EACH_LANE(lane) {
        if (stores.at[lane] == 0)
            continue;
        const size_t row = recorder->row[lane]++;
        OVER_SLOTS for (int variable = 0; variable < OBSERVED;
                        variable++) if (recorder->column[lane] < recorder->columns)
            recorder->samples[(row * OBSERVED + variable) * recorder->columns + recorder->column[lane]] =
            observed[variable].at[lane];
#if PARTIAL_WORDS
#pragma unroll
        for (int word = 0; word < PARTIAL_WORDS; word++)
            recorder->partials[((row * PARTIAL_WORDS + word) * walk->run.stride + walk->at) * WIDTH + lane] =
                words[word].at[lane];
#endif
    }
    walk->due = next_due(recorder);
}

INLINE void sample_step(Walk *walk, const Element *element, truth lanes, Time end)
{
    for (truth due; OBSERVED + PARTIAL_WORDS && any_lane(due = lanes && time_between(walk->due, end) > 0);) {
        Element moved = *element;
        move_within(&moved, &walk->step, element, time_between(time_of(element), walk->due) / walk->step.length);
        moved.state[TIME] = walk->due.high;
        store_sample(walk, &moved, due);
    }
}

// The host reads a moment of the log as a double, or as two floats.
INLINE whole moment_of(const Element *element)
{
    const whole high = JOIN(convert_, WIDE(long))(bits_of(element->state[TIME]));
    const whole low = JOIN(convert_, WIDE(long))(bits_of(element->state[TIME_LOW]));
    return sizeof(scalar) == 8 ? high : high << 32 | (low & 0xFFFFFFFFL);
}

// Its moment is the share of the duration, in 40 bits.
INLINE void fail(Walk *walk, Element *element, truth lanes, real cause)
{
    const whole moment = JOIN(convert_, WIDE(long))(element->state[TIME] / walk->limits.duration * LITERAL(0x1p40));
    find_failures(&walk->run, walk->at, choose(lanes, cause, -1), moment, true);
    element->state[MODE] = choose(lanes, FAILED, element->state[MODE]);
    walk->going = walk->going && !lanes;
}

// One event's actions may set off another at the same time. Gives whether any fired.
INLINE truth fire_events(Walk *walk, Element *element, truth lanes)
{
    truth any_fired = 0;
#if EVENTS
    truth firing = lanes;
    for (int round = 0; round < (EVENTS > 1 ? MAX_CASCADE : 1) && any_lane(firing); round++) {
        real reactions[REACTIONS];
        fill_draws(element, JOIN(convert_, WIDE(long))(bits_of(element->state[STEPS_TAKEN])) * MAX_CASCADE + round);
        react(element, 0, 0, reactions);
        log_events(&walk->run, walk->at * WIDTH, element, reactions, lanes, moment_of(element));
        firing = 0;
#pragma unroll
        for (int event = 0; event < EVENTS; event++) {
            firing = firing || (lanes && reactions[event] != 0);
            element->state[LAST_FIRED] = choose(reactions[event] != 0, CAUSE_EVENT + event, element->state[LAST_FIRED]);
        }
        any_fired = any_fired || firing;
    }
    if (EVENTS > 1 && any_lane(firing))
        fail(walk, element, firing, element->state[LAST_FIRED]);
#endif
    return any_fired;
}

INLINE truth arrive(Walk *walk, Element *element, truth lanes, bool at_start)
{
    const real no_weight = 0;
    if (!at_start)
        measure(element, 0, &no_weight, 0);
    const truth fired = fire_events(walk, element, lanes);
    if (at_start || any_lane(fired)) {
        measure(element, 0, &no_weight, 0);
        const real broken = broken_slot(element);
        fail(walk, element, lanes && broken >= 0, broken);
    }
    return fired;
}

// `step` is NULL at the start, whose row holds the states still.
INLINE void keep_history(const Step *step, const Element *element, truth lanes, Time end, truth breaks)
{
#if HISTORY_WORDS
    const bits row = bits_of(element->state[STEPS_TAKEN]) + (step ? 1 : 0);
    store_word(element->history, lanes, row + 1, ROW_TIME, end.high);
    store_word(element->history, lanes, row, ROW_LENGTH, step ? step->length : 1);
    store_word(element->history, lanes, row, ROW_SCALE,
               step ? choose(breaks, -1, 1) * element->state[NEXT_LENGTH] : INFINITY);
    OVER_SLOTS for (int delayed = 0; delayed < (HISTORY_WORDS - ROW_TERMS) / HISTORY_TERMS; delayed++)
    {
        const int slot = delayed_slots[delayed], word = ROW_TERMS + delayed * HISTORY_TERMS;
        const bool moves = step && slot < MOVING;
        store_word(element->history, lanes, row, word, element->state[slot]);
        store_word(element->history, lanes, row, word + 1, moves ? step->ends[slot] - element->state[slot] : 0);
#pragma unroll
        for (int term = 0; term < 3; term++)
            store_word(element->history, lanes, row, word + 2 + term, moves ? step->curve[term][slot] : 0);
    }
#endif
}

INLINE void commit(Walk *walk, Element *element, const Survey *survey, truth lanes, Time end)
{
    Step *step = &walk->step;
    Element moved = *element;
    if (MEASURES)
        measure_step(&moved, step, element, survey);
    move_within(&moved, step, element, survey->end);
    keep_history(step, element, lanes, end, survey->cut || step->lands);
    moved.state[TIME] = end.high;
    moved.state[TIME_LOW] = end.low;
    moved.state[STEPS_TAKEN] = real_from_bits(bits_of(element->state[STEPS_TAKEN]) + 1);
    truth changed = survey->cut || step->lands || (HISTORY_WORDS ? ALL_LANES : 0);
#pragma unroll
    for (int hold = FIRST_HOLD; hold < FIRST_HOLD + HOLDS; hold++) {
        changed = changed || moved.state[hold] > 0;
        moved.state[hold] = fmax(fused(-survey->end, step->length, moved.state[hold]), 0);
    }
    changed = arrive(walk, &moved, lanes, false) || changed;
    OVER_SLOTS for (int slot = 0; slot < STATE_SLOTS; slot++) element->state[slot] =
        choose(lanes, moved.state[slot], element->state[slot]);
    carry_stages(step, lanes);
    walk->stale = lanes && changed;
}

INLINE real next_length(const Step *step, const Element *element, const Survey *survey, Limits limits, real error)
{
    // Rounding can look rough at any length, so that holds back no step shorter than the first.
    const real most = MARGINS ? choose(survey->rough && step->length > limits.duration * LITERAL(0x1p-17), 1, 2) : 6;
    const real growth = fmin(fmax(LITERAL(0.9) * fast_exp2(LITERAL(-0.1) * fast_log2(error)), LITERAL(0.1)), most);
    real length = growth * step->length;
    // A step that something else kept short says nothing against a longer one.
    length = choose(growth >= 1, fmax(length, element->state[NEXT_LENGTH]), length);
    // A change is located as a share of its step, so the step should not be far longer than the way to it.
    return choose(survey->cut, fmin(length, step->length * fmax(10 * survey->end, LITERAL(0.1))), length);
}

INLINE real worst_state(const Step *step)
{
    real worst = 0, largest = -1;
    EACH_STATE(i) {
        const real error = choose(step->errors[i] >= 0, step->errors[i], INFINITY);
        worst = choose(error > largest, i, worst);
        largest = fmax(largest, error);
    }
    return worst;
}

INLINE void judge_progress(Walk *walk, Element *element, const Survey *survey, truth lanes, truth accepted)
{
    real *state = element->state;
    const truth barely = walk->step.length * survey->end <= state[TIME] * LITERAL(0x1p-46);
    state[EFFORT] += choose(lanes, choose(barely, choose(survey->cut, 256, 16), 1), 0);
    // It waits a little for a refused try, which shows the state to blame.
    const truth spent = lanes && !accepted && walk->step.length < 1024 * LEAST_NORMAL;
    const truth judged = spent || (lanes && state[EFFORT] >= choose(accepted, WINDOW + WINDOW / 8, WINDOW));
    if (!any_lane(judged))
        return;
    const real progress = state[TIME] - state[MARK];
    const real needed = (walk->limits.duration - state[TIME]) / progress * WINDOW;
    real cause = CAUSE_STEP + worst_state(&walk->step);
#if EVENTS
    cause = choose(state[LAST_FIRED] > 0 || MOVING == 0, fmax(state[LAST_FIRED], CAUSE_EVENT), cause);
    state[LAST_FIRED] = choose(judged, 0, state[LAST_FIRED]);
#endif
    fail(walk, element,
         judged && (spent || needed > HOPELESS || (needed > DISMAL && 100 * progress < state[BEST_PROGRESS])), cause);
    state[BEST_PROGRESS] = choose(judged, fmax(state[BEST_PROGRESS], progress), state[BEST_PROGRESS]);
    state[MARK] = choose(judged, state[TIME], state[MARK]);
    state[EFFORT] = choose(judged, 0, state[EFFORT]);
}

INLINE void judge_stiffness(Walk *walk, Element *element, truth lanes)
{
    const Step *step = &walk->step;
    real signs = element->state[MODE] + choose(step->limited_by_stability, 1, LITERAL(-0.25));
    signs = fmin(fmax(signs, 0), SIGNS_OF_STIFFNESS);
    const truth turns =
        lanes && signs == SIGNS_OF_STIFFNESS &&
        walk->limits.duration - element->state[TIME] > walk->limits.worth_turning * element->state[NEXT_LENGTH];
    element->state[MODE] = choose(turns, STIFF, choose(lanes, signs, element->state[MODE]));
    walk->going = walk->going && !turns;
}

INLINE truth has_finished(const Element *element, Limits limits)
{
    return time_between((Time){limits.stop, limits.stop_low}, time_of(element)) >= 0;
}

// A step that passes the horizon gives its samples but is not kept. The same step is tried again in the next window,
// so where windows and launches end changes no result.
INLINE void try_once(Walk *walk, Element *element)
{
    Step *step = &walk->step;
    plan_step(step, element, walk->limits, walk->going);
    if (HISTORY_WORDS)
        fail(walk, element, walk->going && step->lost, CAUSE_HISTORY);
    try_step(step, element, walk->limits, walk->stale);
    walk->stale = 0;
    real error = 0;
    EACH_STATE(i)
        error = i ? error + step->errors[i] : step->errors[i];
    error *= LITERAL(1.0) / STATES;
    const truth accepted = walk->going && error <= 1;
    const Survey survey = survey_step(step, element, walk->limits, accepted);
    const Time end = time_within(step, element, survey.end);
    sample_step(walk, element, accepted, end);
    if (OBSERVED + PARTIAL_WORDS + LOGGED_EVENTS)
        walk->going = walk->going && !(accepted && time_between(walk->horizon, end) > 0);
    element->state[NEXT_LENGTH] =
        choose(walk->going, next_length(step, element, &survey, walk->limits, error), element->state[NEXT_LENGTH]);
    const truth kept = walk->going && accepted;
    if (any_lane(kept))
        commit(walk, element, &survey, kept, end);
    walk->going = walk->going && !has_finished(element, walk->limits);
    judge_progress(walk, element, &survey, walk->going, accepted);
    if (MAY_TURN_STIFF && !IS_STIFF_METHOD)
        judge_stiffness(walk, element, walk->going && kept);
}

// Each group adds to the status once, since millions of atomic operations on one word would outlast the launch.
INLINE void report(const Walk *walk, const Element *element, truth unfinished, local uint *group)
{
    const Lanes busy = {one_if(walk->going)}, stiff = {one_if(unfinished && element->state[MODE] == STIFF)};
    const Lanes lag = {choose(unfinished, 1 - element->state[TIME] / walk->limits.duration, 0)};
    const WholeLanes steps = {JOIN(convert_, WIDE(long))(bits_of(element->state[STEPS_TAKEN]))};
    for (int i = get_local_id(0); i < STATUS_FAILURES; i += GROUP)
        group[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE(lane) {
        if (busy.at[lane] != 0)
            atomic_max(&group[STATUS_BUSY], 1u);
        if (stiff.at[lane] != 0)
            atomic_max(&group[STATUS_STIFF], 1u);
        if (lag.at[lane] > 0)
            atomic_max(&group[STATUS_LAG], (uint)(lag.at[lane] * LITERAL(0x1p30)));
        atomic_max(&group[STATUS_STEPS], (uint)steps.at[lane]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < STATUS_FAILURES; i += GROUP)
        if (group[i])
            atomic_max(&walk->run.status[i], group[i]);
}

// Moves this method's lanes towards the horizon. A launch of no tries fires the events that are due where they stand:
// at the run's start, or after a parameter has changed.
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
advance(RUN_PARAMETERS, global const scalar *times, uint rows, int tries, scalar horizon, scalar horizon_low,
        scalar stop, scalar stop_low, scalar duration, scalar longest_step, scalar tolerance, scalar absolute_tolerance,
        scalar worth_turning)
{
    local uint group[STATUS_FAILURES];
    RUN_OPTIONS(AS_ZERO)
    Walk walk = {RUN_ARGUMENTS,
                 get_global_id(0),
                 {stop, stop_low, duration, longest_step, tolerance, absolute_tolerance, worth_turning},
                 {horizon, horizon_low},
                 {samples, partials, times, rows, columns}};
    Element element;
    load_element(&element, &walk.run, walk.at);
    const truth in_use = lanes_in_use(&walk.run, walk.at);
    if (tries == 0) {
        arrive(&walk, &element, in_use && element.state[MODE] != FAILED, true);
        keep_history(0, &element, element.state[TIME] == 0, time_of(&element), 0);
    }
    const truth alive = in_use && element.state[MODE] != FAILED;
    const truth is_mine = !MAY_TURN_STIFF   ? ALL_LANES
                          : IS_STIFF_METHOD ? element.state[MODE] == STIFF
                                            : element.state[MODE] != STIFF;
    walk.going = alive && is_mine && !has_finished(&element, walk.limits);
    walk.stale = ALL_LANES;
    find_rows(&walk.recorder, recorded, walk.at, time_of(&element));
    walk.due = next_due(&walk.recorder);
#pragma unroll 1
    for (int tried = 0; tried < tries && any_lane(walk.going); tried++)
        try_once(&walk, &element);

    // A slope that overflows stops the steps, but a state can also overflow by itself.
    const real broken = broken_slot(&element);
    fail(&walk, &element, alive && broken >= 0, broken);
    const truth sound = alive && element.state[MODE] != FAILED;
    const truth finished = has_finished(&element, walk.limits);
    for (truth due; OBSERVED + PARTIAL_WORDS &&
                    any_lane(due = sound && finished && time_between(walk.due, (Time){stop, stop_low}) >= 0);)
        store_sample(&walk, &element, due);
    store_slots(element.state, STATE_SLOTS, after, walk.run.stride, walk.at);
    report(&walk, &element, sound && !finished, group);
}
