// The time loop of a network. A work-group takes a SPAN of one copy's vectors through a WINDOW of steps, which is too
// short for any spike in it to arrive in it, and then sends their spikes. One that spans the WHOLE copy goes on to the
// next window in the same launch. Otherwise the host launches each window, or with sums each phase of a step.
//
// Where a copy is DIVIDED among a team, each rank steps its OWN_PLACES and posts their spikes. The host then hands
// those of all ranks to `send_posted`.

#define OWN_VECTORS (OWN_PLACES / WIDTH)
#define GROUPS ((OWN_VECTORS + SPAN - 1) / SPAN)
#define PATCH ((SPAN + CREW - 1) / CREW)
#define INBOX_WORDS (RING_ROWS * COUNTED_CHANNELS * PLACES)
#define SPIKED CHECKED_SLOTS
#define TEAMS (CREW / TEAM)
#define ROUTES AT_LEAST_ONE(MOST_ROUTES) // a team's job is one route of one spike
// Where only spikes are logged, the crew's last HOLDERS take them from its list, and log them once each holds one.
#define LOGS_LATE (CREW > 1 && LOGS_ONLY_SPIKES)
#define HOLDERS (ABREAST && CREW > 32 ? 32 : CREW)

// A work-item steps all its cells before it looks at any, so that their instructions overlap.
#define ABREAST (RESIDENT && WHOLE && WINDOW == 1 && CREW > 1 && WIDTH == 1 && PATCH <= 32)
// A lone work-item loads its few recorded cells again, which spares its loop over all a test.
#define SAMPLES_APART (CREW == 1 && WINDOW == 1 && !RESIDENT && !PARTIAL_WORDS)

#if CREW > 1
#define wait_for_crew() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define wait_for_crew()
#endif
#if RESIDENT
#define EACH_VECTOR(v) UNROLLED(v, PATCH)
#else
#define EACH_VECTOR(v) _Pragma("unroll 1") for (int v = 0; v < PATCH; v++)
#endif

enum { SHOWS_START = -2, STARTS = -1 };
enum { LOG_IS_FULL = 1, HAS_FAILED = 2 };

typedef struct {
    Element element;
    uint place;
    uint column;
    real reactions[REACTIONS]; // of its latest step
} Cell;

// Windows take turns at the two counts and the two reasons to stop.
typedef struct {
    uint counts[2];
    uint stops[2];
    ushort spikes[CREW > 1 ? SPAN *WIDTH *WINDOW : 1]; // by step and cell
#if SHARES_SUMS
    real strands[STRANDS][INPUTS][SPAN];
#endif
} Shared;

typedef struct {
    int next; // in steps from the launch's first
    uint row;
} Sampling;

typedef struct {
    Run run;
    Net net;
    local Shared *shared;
    uint first_element; // of the copy, in the part
    uint first_place;   // of the group
    uint end_place;     // of the rank
    int side;
    uint stops;
    uint log_threshold;
    Recorder recorder;
    global scalar *partials;
    int every;
    int last_sample;
    // A spike that this work-item has yet to log, and how many of its crew hold one.
    long held_step;
    uint held_place;
    uint holders;
} Work;

INLINE uint place_of_vector(const Work *work, int v)
{
    return work->first_place + (v * CREW + (uint)get_local_id(0)) * WIDTH;
}

INLINE bool has_vector(const Work *work, int v)
{
    return (SPAN % CREW == 0 || v < PATCH - 1 || v * CREW + get_local_id(0) < SPAN) &&
           (OWN_VECTORS % SPAN == 0 || place_of_vector(work, v) < work->end_place);
}

INLINE uint element_at(const Work *work, uint place)
{
    return work->first_element + place;
}

// Each population is padded to whole slices.
INLINE truth holds_cells(const Cell *cell)
{
    Words lanes;
    UNROLLED(lane, WIDTH)
        lanes.at[lane] = lane;
    return to_truth(cell->place + lanes.all < (uint)last_places[cell->element.kind]);
}

INLINE void load_place(Element *element, const Work *work, uint place, long step)
{
    load_element_at(element, &work->run, element_at(work, place) / WIDTH, place);
    if (EVERY_KIND_DRAWS || kind_draws[element->kind])
        begin_draws(element, step);
}

INLINE void load_cell(Cell *cell, const Work *work, int v, long step)
{
    cell->place = place_of_vector(work, v);
    load_place(&cell->element, work, cell->place, step);
    if (CREW > 1)
        cell->column = column_of(work->recorder, element_at(work, cell->place));
}

INLINE void store_cell(const Cell *cell, const Work *work)
{
    store_slots(cell->element.state, STATE_SLOTS, (global real *)work->run.before, work->run.stride,
                element_at(work, cell->place) / WIDTH);
}

// A lone work-item comes to the recorded cells in their order, so `column` spares it the search.
INLINE void take_sample(const Work *work, const Cell *cell, long step, uint row, uint *column)
{
    if (OBSERVED + PARTIAL_WORDS == 0)
        return;
    Recorder recorder = work->recorder;
    const uint first = element_at(work, cell->place);
    while (CREW == 1 && *column < recorder.columns && recorder.recorded[*column] < first)
        ++*column;
    recorder.row += (size_t)row * OBSERVED * recorder.columns;
    if (CREW > 1 || (*column < recorder.columns && recorder.recorded[*column] < first + WIDTH))
        record_cells(recorder, CREW > 1 ? cell->column : *column, first, &cell->element, step, ALL_LANES, ALL_LANES);
#if PARTIAL_WORDS
    const size_t blocks = work->run.stride * WIDTH / BLOCK;
    store_partial(work->partials + (size_t)row * PARTIAL_WORDS * blocks + first / BLOCK, blocks, first / WIDTH,
                  &cell->element, step, holds_cells(cell));
#endif
}

// After the step, from the first `column` of the work-item's cells.
INLINE void sample_apart(const Work *work, long step, uint row, uint column)
{
    const uint first = element_at(work, work->first_place);
    const uint end = element_at(work, min(work->first_place + SPAN * WIDTH, work->end_place));
    while (OBSERVED && column < work->recorder.columns && work->recorder.recorded[column] < end) {
        Cell cell;
        load_cell(&cell, work, (work->recorder.recorded[column] - first) / WIDTH, step);
        take_sample(work, &cell, step, row, &column);
        while (column < work->recorder.columns && work->recorder.recorded[column] < element_at(work, cell.place) + WIDTH)
            column++;
    }
}

INLINE void pass_sample(const Work *work, Sampling *sampling)
{
    *sampling =
        (Sampling){sampling->next < work->last_sample ? min(sampling->next + work->every, work->last_sample) : INT_MAX,
                   sampling->row + 1};
}

#define PORT(index) PORT_##index
#define REACHES(index, element) (REACHES_ALL_##index || port_reaches[index * KINDS + (element)->kind])

INLINE void deliver(const Net *net, Cell *cell, long step)
{
    Element *element = &cell->element;
#define ARRIVE(index)            \
    if (REACHES(index, element)) \
        receive(net, element, cell->place, PORT(index), step);
    EACH_PORT(ARRIVE)
#if KEEPS_SPIKES
    const truth spiked = element->state[SPIKED] != 0;
#define FIRE(index)                                   \
    if (PORT(index).fires && REACHES(index, element)) \
        visit_fired(net, element, cell->place, spiked, PORT(index), step);
    EACH_PORT(FIRE)
#endif
}

// Adds a strand's terms before this pass of a step, and on the last moves the synapses that drift. The pass after the
// last is at the next step. Gives whether there are more strands.
INLINE bool take_strand(const Net *net, Element *element, uint place, long step, int pass, int strand, real *sums)
{
    const uint moment = (uint)step * PHASES + SPLITS + pass;
    const bool settles = pass > INNER_STAGES;
    bool more = false;
    UNROLLED(input, INPUTS)
        sums[input] = 0;
#define ADD_TERMS(index)                                                                                    \
    if (PORT(index).sums && REACHES(index, element))                                                        \
        more |= visit_strand(net, element, place, ALL_LANES, PORT(index), ROLE_TERM + (settles ? 0 : pass), \
                             step + settles, moment, strand, STRANDS, sums);
    EACH_PORT(ADD_TERMS)
#define DRIFT(index)                                                                        \
    if (PORT(index).drifts && pass == INNER_STAGES && REACHES(index, element))              \
        more |= visit_strand(net, element, place, ALL_LANES, PORT(index), ROLE_DRIFT, step, \
                             (uint)step * PHASES + SPLITS, strand, STRANDS, 0);
    EACH_PORT(DRIFT)
    return more;
}

// With SHARES_SUMS the whole crew takes the strands of the group's cells, whose states are then in memory.
// It waits even where they are not `needed`, since PoCL mistranslates a barrier under that condition.
INLINE void share_sums(const Work *work, bool needed, long step, int pass)
{
#if SHARES_SUMS
#pragma unroll 1
    for (uint job = get_local_id(0); needed && job < STRANDS * SPAN; job += CREW) {
        const uint place = work->first_place + job % SPAN * WIDTH;
        if (OWN_VECTORS % SPAN && place >= work->end_place)
            continue;
        Element element;
        real sums[INPUTS];
        load_place(&element, work, place, max(step, 0L));
        take_strand(&work->net, &element, place, step, pass, job / SPAN, sums);
        UNROLLED(input, INPUTS)
            work->shared->strands[job / SPAN][input][job % SPAN] = sums[input];
    }
    wait_for_crew();
#endif
}

INLINE void find_inputs(const Work *work, Cell *cell, long step, int pass, real *inputs)
{
    UNROLLED(input, INPUTS)
        inputs[input] = 0;
#if SHARES_SUMS
    UNROLLED(strand, STRANDS)
        UNROLLED(input, INPUTS)
            inputs[input] += work->shared->strands[strand][input][(cell->place - work->first_place) / WIDTH];
#else
    bool more = true;
#pragma unroll 1
    for (int strand = 0; more && strand < STRANDS; strand++) {
        real sums[AT_LEAST_ONE(INPUTS)];
        more = take_strand(&work->net, &cell->element, cell->place, step, pass, strand, sums);
        UNROLLED(input, INPUTS)
            inputs[input] += sums[input];
    }
#endif
}

INLINE void show(const Net *net, const Cell *cell, long step, int stage, uint moment, uint rows)
{
#if SHOWN
    real values[SHOWN];
    show_stage(&cell->element, step, stage, values);
    for (uint row = 0; row < rows; row++)
        UNROLLED(value, SHOWN)
            store_lanes(values[value], shown_at(net, moment + row, value) + cell->place);
#endif
}

// A spike is listed by its `lateness`, the steps of the window before its own, and its place among so many.
typedef struct {
    uint lateness, place;
} Spike;

INLINE Spike spike_from(uint listed, uint first_place, uint places)
{
    const uint lateness = WINDOW > 1 ? listed / places : 0;
    return (Spike){lateness, first_place + listed - lateness * places};
}

INLINE Spike groups_spike(const Work *work, uint index)
{
    return spike_from(work->shared->spikes[index], work->first_place, SPAN * WIDTH);
}

INLINE void note_spike(Work *work, uint place, int kind, long step, int lateness)
{
    global uint *posted = work->net.mail + MAIL_POSTED;
    if (DIVIDED)
        posted[1 + atomic_inc(posted)] = lateness * PLACES + place;
    if (CREW > 1)
        work->shared->spikes[atomic_inc(&work->shared->counts[work->side])] =
            lateness * SPAN * WIDTH + place - work->first_place;
    for (int route = 0; CREW == 1 && !DIVIDED && route < MOST_ROUTES; route++)
        send(&work->net, place, kind, route, step, 0);
}

INLINE void note_stop(Work *work, uint reason)
{
    if (CREW > 1 && WHOLE)
        atomic_or(&work->shared->stops[work->side], reason);
    else
        work->stops |= reason;
}

INLINE void react_in_network(Cell *cell, long step, real weight)
{
    react(&cell->element, step, &weight, cell->reactions);
    if (KEEPS_SPIKES)
        cell->element.state[KEEPS_SPIKES * SPIKED] = cell->reactions[0];
}

// Not 0 if an event has fired or a state is not finite.
INLINE real news_of(const Cell *cell)
{
    real news = cell->reactions[0];
    UNROLLED(logged, LOGS_ONLY_SPIKES ? 0 : EVENTS - 1)
        news += cell->reactions[1 + logged];
    UNROLLED(slot, CHECKED_SLOTS)
        news = fused(cell->element.state[slot], 0, news);
    return news;
}

INLINE void note_failure(Work *work, const Cell *cell, long step)
{
    find_failures(&work->run, element_at(work, cell->place) / WIDTH,
                  choose(holds_cells(cell), broken_slot(&cell->element), -1), step, true);
}

INLINE void log_unless_late(Work *work, const Cell *cell, long step)
{
    if (!LOGS_LATE)
        log_events(&work->run, element_at(work, cell->place), &cell->element, cell->reactions, holds_cells(cell), step);
}

INLINE bool has_failed(const Cell *cell)
{
    return any_lane(holds_cells(cell) && broken_slot(&cell->element) >= 0);
}

INLINE void pass_news(Work *work, const Cell *cell, long step, int lateness)
{
    log_unless_late(work, cell, step);
    const Lanes spikes = {one_if(holds_cells(cell) && cell->reactions[0] != 0)};
    EACH_LANE(lane)
        if (spikes.at[lane] != 0)
            note_spike(work, cell->place + lane, cell->element.kind, step, lateness);
    if (has_failed(cell)) {
        note_stop(work, HAS_FAILED);
        note_failure(work, cell, step);
    }
}

#define EACH_RESIDENT(v)              \
    UNROLLED(v, RESIDENT ? PATCH : 0) \
        if (has_vector(work, v))

// The same with one test for all the cells. They stop on the step of a failure, so its cause can wait until then.
// `present` has a bit for each that is no padding.
INLINE void pass_news_abreast(Work *work, Cell *cells, uint present, long step)
{
#if ABREAST
    uint spiked = 0;
    real mixed = 0; // not finite if any state is not, and seldom otherwise
    EACH_RESIDENT(v)
    {
        const real *state = cells[v].element.state;
        UNROLLED(pair, (CHECKED_SLOTS + 1) / 2)
            mixed = fused(state[2 * pair], state[min(2 * pair + 1, CHECKED_SLOTS - 1)], mixed);
        spiked |= cells[v].reactions[0] != 0 ? 1u << v : 0;
    }
    EACH_RESIDENT(v) log_unless_late(work, &cells[v], step);
    spiked &= present;
    if (!spiked && fabs(mixed) < INFINITY)
        return;
    for (; spiked; spiked &= spiked - 1)
        note_spike(work, place_of_vector(work, LOWEST_BIT(spiked)), 0, step, 0);
    if (!(fabs(mixed) < INFINITY))
        EACH_RESIDENT(v) if (has_failed(&cells[v])) note_stop(work, HAS_FAILED);
#endif
}

INLINE void take_phase(Work *work, Cell *cell, long step, int phase, real weight)
{
    const Net *net = &work->net;
    Element *element = &cell->element;
    const int pass = phase - SPLITS;
    const uint moment = (uint)step * PHASES + phase;
    if (phase == 0)
        deliver(net, cell, step);
    if (pass >= 0) {
        real inputs[AT_LEAST_ONE(INPUTS)];
        find_inputs(work, cell, step, pass, inputs);
        pass_stage(element, step, pass, inputs);
    }
    if (phase == PHASES - 1) {
        if (EVERY_KIND_DRAWS || kind_draws[element->kind])
            next_draws(element, step + 1, (uint)(step + 1));
        react_in_network(cell, step + 1, weight);
        measure(element, step + 1, &weight, 0);
    }
    show(net, cell, step + (pass >= INNER_STAGES), pass >= INNER_STAGES ? 0 : pass + 1, moment + 1, 1);
}

INLINE void watch_log(Work *work)
{
    if (LOGGED_EVENTS && work->run.log_count > work->log_threshold)
        note_stop(work, LOG_IS_FULL);
}

INLINE void log_held(Work *work)
{
    if (LOGS_LATE && CREW - 1 - get_local_id(0) < work->holders && kind_logs[kind_at(work->held_place)])
        log_entry(&work->run, work->held_step, element_at(work, work->held_place), 0);
    work->holders = 0;
}

// The whole crew would wait for the log's counter, so it is seldom asked.
INLINE void hold_spikes(Work *work, uint count, long step)
{
    for (uint first = 0; first < count; first += HOLDERS) {
        const uint more = min(count - first, (uint)HOLDERS);
        if (work->holders + more > HOLDERS) {
            log_held(work);
            watch_log(work);
        }
        const uint own = CREW - 1 - get_local_id(0) - work->holders;
        if (own < more) {
            const Spike spike = groups_spike(work, first + own);
            work->held_place = spike.place;
            work->held_step = step + spike.lateness;
        }
        work->holders += more;
    }
}

INLINE void send_in_team(const Net *net, Spike spike, int route, uint first_step)
{
    send(net, spike.place, kind_at(spike.place), route, first_step + spike.lateness, get_local_id(0) % TEAM);
}

// Sends the window's spikes, of which the first can be of this step.
INLINE void send_spikes(Work *work, long step)
{
#if CREW > 1
    local Shared *shared = work->shared;
    const uint item = get_local_id(0);
    wait_for_crew();
    const uint count = shared->counts[work->side];
    if (item == CREW - 1)
        shared->counts[1 - work->side] = 0;
    for (uint job = item / TEAM; !DIVIDED && item < TEAMS * TEAM && job < count * MOST_ROUTES; job += TEAMS)
        send_in_team(&work->net, groups_spike(work, job / ROUTES), job % ROUTES, step);
    if (LOGS_LATE && item >= CREW - HOLDERS)
        hold_spikes(work, count, step);
    if (!WHOLE)
        log_held(work);
#endif
}

// Gives the group's reasons to stop.
INLINE uint end_window(Work *work)
{
    if (!LOGS_LATE || !WHOLE)
        watch_log(work);
#if CREW > 1 && WHOLE
    wait_for_crew();
    work->stops = work->shared->stops[work->side];
    work->side = 1 - work->side;
#endif
    return work->stops;
}

// The past of what cells show is its value at the start.
INLINE void start(Work *work, int phase, Sampling sampling, uint column, real weight)
{
    const bool settles = PASSES > INNER_STAGES + 1;
    share_sums(work, settles && phase == STARTS, -1, INNER_STAGES + 1);
#pragma unroll 1
    for (int v = 0; v < PATCH && has_vector(work, v); v++) {
        Cell cell;
        load_cell(&cell, work, v, 0);
        if (phase == STARTS) {
            if (settles) {
                real inputs[AT_LEAST_ONE(INPUTS)];
                find_inputs(work, &cell, -1, INNER_STAGES + 1, inputs);
                settle(&cell.element, 0, inputs, 0);
            }
            react_in_network(&cell, 0, weight);
            pass_news(work, &cell, 0, 0);
            if (sampling.next == 0)
                take_sample(work, &cell, 0, 0, &column);
            store_cell(&cell, work);
        }
        show(&work->net, &cell, 0, 0, 0, phase == STARTS ? 1 : SHOWN_ROWS);
    }
    send_spikes(work, 0);
    end_window(work);
}

// Takes a vector through its phase of each step in a window.
INLINE void take_window(Work *work, Cell *cell, long first_step, int done, int length, int phase, Sampling sampling,
                        uint *column, real weight)
{
    prefetch_mail(&work->net, cell->place, first_step + done);
#pragma unroll 1
    for (int k = 0; k < length; k++) {
        const long step = first_step + done + k + 1;
        take_phase(work, cell, step - 1, phase, weight);
        if (!RESIDENT && WINDOW == 1)
            store_cell(cell, work);
        if (ABREAST || phase < PHASES - 1)
            continue;
        if (any_lane(news_of(cell) != 0))
            pass_news(work, cell, step, k);
        if (!SAMPLES_APART && done + k + 1 == sampling.next) {
            take_sample(work, cell, step, sampling.row, column);
            pass_sample(work, &sampling);
        }
    }
}

// Gives the steps that are done.
INLINE int take_steps(Work *work, long first_step, int done, int steps, int wanted_phase, Sampling sampling,
                      uint first_column, real weight)
{
    Cell cells[RESIDENT ? PATCH : 1];
    bool is_sampled = PARTIAL_WORDS > 0;
    uint present = 0;
    EACH_RESIDENT(v)
    {
        load_cell(&cells[v], work, v, first_step + done);
        is_sampled |= cells[v].column < work->recorder.columns;
        present |= (uint)any_lane(holds_cells(&cells[v])) << v % 32;
    }
    while (sampling.next <= done)
        pass_sample(work, &sampling);
    for (bool stops = false; done < steps && !stops;) {
        const int length = WINDOW == 1 ? 1 : min(WINDOW, steps - done);
        const long step = first_step + done + 1;
        uint column = first_column;
        UNROLLED(phase, PHASES) {
            // The compiler would otherwise make one copy for all phases, with their tests in the innermost loops.
            int skipped = WHOLE ? 0 : phase - wanted_phase;
            if (!WHOLE && PHASES > 1)
                hide_from_compiler(skipped);
            if (phase >= SPLITS)
                share_sums(work, !skipped, step - 1, phase - SPLITS);
            EACH_VECTOR(v) {
                if (skipped || !has_vector(work, v))
                    continue;
                Cell *cell = &cells[RESIDENT * v];
                if (!RESIDENT)
                    load_cell(cell, work, v, step - 1);
                take_window(work, cell, first_step, done, length, phase, sampling, &column, weight);
                if (!RESIDENT && WINDOW > 1)
                    store_cell(cell, work);
            }
            if (WHOLE && phase < PHASES - 1)
                wait_for_crew();
        }
        pass_news_abreast(work, cells, present, step);
        send_spikes(work, step);
        // Here a sample costs little, while the senders wait for their rows.
        if (ABREAST && is_sampled && done + 1 == sampling.next)
            EACH_RESIDENT(v) take_sample(work, &cells[v], step, sampling.row, &column);
        if (SAMPLES_APART && (WHOLE || wanted_phase == PHASES - 1) && done + 1 == sampling.next)
            sample_apart(work, step, sampling.row, column);
        done += length;
        for (int k = 0; k < length && sampling.next <= done; k++)
            pass_sample(work, &sampling);
        stops = end_window(work) || !WHOLE;
    }
    EACH_RESIDENT(v)
    {
        if (ABREAST)
            note_failure(work, &cells[v], first_step + done);
        store_cell(&cells[v], work);
    }
    return done;
}

INLINE void close_measures(const Work *work, long step, real weight)
{
#pragma unroll 1
    for (int v = 0; MEASURES && v < PATCH && has_vector(work, v); v++) {
        Cell cell;
        load_cell(&cell, work, v, step);
        measure(&cell.element, step, &weight, 0);
        store_cell(&cell, work);
    }
}

#define NET_PARAMETERS global uint *wires, global uint *mail, ulong mark_words

// Samples and weights are as in kernels/independent.cl. A WHOLE group that fills the log pauses, and goes on from there
// when the same launch is repeated; any other halts the launches behind its own.
__attribute__((reqd_work_group_size(CREW, 1, 1))) kernel void advance(RUN_PARAMETERS, NET_PARAMETERS, uint own_first,
                                                                      uint log_threshold, int turn, uint leg, int phase,
                                                                      long first_step, int steps, int first_sample,
                                                                      int every, int last_sample, uint first_row,
                                                                      float step_weight, float closing_weight)
{
    local Shared shared;
    RUN_OPTIONS(AS_ZERO)
    const uint copy = ONE_COPY ? 0 : get_group_id(0) / GROUPS, group = get_group_id(0) % GROUPS;
    own_first = DIVIDED ? own_first : 0;
    mail += copy * (MAIL_MARKS + RING_ROWS * mark_words);
    global long *reached = (global long *)mail;
    int done = WHOLE ? min(*reached - first_step, (long)steps) : 0;
    if (WHOLE ? done == steps && phase >= 0 : is_halted(status, turn))
        return;
#if LOCAL_INBOX
    local uint inbox[INBOX_WORDS];
    for (uint at = get_local_id(0); at < INBOX_WORDS; at += CREW)
        inbox[at] = mail[MAIL_COUNTS + at];
#else
    global uint *inbox = mail + MAIL_COUNTS;
#endif
    Work work = {
        RUN_ARGUMENTS,
        {wires, mail, inbox, mark_words, ONE_COPY ? 0 : first_element / PLACES + copy, SENDERS > 1 ? group : 0},
        &shared,
        copy * PLACES,
        own_first + group * SPAN * WIDTH,
        own_first + OWN_PLACES,
        0,
        0,
        log_threshold,
        {samples, recorded, samples ? columns : 0},
        partials,
        every,
        last_sample};
    // A constant stride spares a register for each slot.
    work.run.stride = (ONE_COPY ? PLACES : count) / WIDTH;
    if (get_local_id(0) == 0)
        shared.counts[0] = shared.stops[0] = shared.stops[1] = 0;
    wait_for_crew();
    const Sampling sampling = {first_sample, first_row};
    const uint column =
        CREW > 1 ? 0 : recorded_before(recorded, work.recorder.columns, element_at(&work, work.first_place));
    if (phase < 0)
        start(&work, phase, sampling, column, (scalar)closing_weight);
    else
        done = take_steps(&work, first_step, done, steps, phase, sampling, column, TRANSIENT ? (scalar)step_weight : 1);
    log_held(&work);
    if (closing_weight != 0 && done == steps)
        close_measures(&work, first_step + steps, (scalar)closing_weight);
#if LOCAL_INBOX
    for (uint at = get_local_id(0); at < INBOX_WORDS; at += CREW)
        mail[MAIL_COUNTS + at] = inbox[at];
#endif
    if (!WHOLE) {
        halt_if(work.stops, status, turn, leg);
    } else if (get_local_id(0) == 0) {
        *reached = work.stops & HAS_FAILED ? LONG_MAX : first_step + done;
        if (done < steps && !(work.stops & HAS_FAILED))
            atomic_max(&status[STATUS_BUSY], 1u);
    }
}

#if DIVIDED
// Sends a window's spikes of all ranks to this one's cells.
__attribute__((reqd_work_group_size(CREW, 1, 1))) kernel void send_posted(NET_PARAMETERS, uint copy, uint count,
                                                                          uint first_step)
{
    const Net net = {wires, mail, mail + MAIL_COUNTS, mark_words, copy, SENDERS > 1 ? get_group_id(0) : 0};
    const uint item = get_local_id(0);
    for (ulong job = get_group_id(0) * TEAMS + item / TEAM; item < TEAMS * TEAM && job < (ulong)count * MOST_ROUTES;
         job += get_num_groups(0) * TEAMS)
        send_in_team(&net, spike_from(mail[MAIL_POSTED + 1 + job / ROUTES], 0, PLACES), job % ROUTES, first_step);
}
#endif
