// The time loop of a network. A work-group takes a SPAN of one copy's vectors through a WINDOW of steps, which is too
// short for any spike in it to arrive in it, and then sends their spikes. One that spans the WHOLE copy goes on to the
// next window in the same launch. Otherwise the host launches each window, or with sums each phase of a step.
//
// Where a copy is DIVIDED among a team, each rank steps its OWN_PLACES and posts their spikes. The host then hands
// those of all ranks to `send_posted`.

enum { SHOWS_START = -2, STARTS = -1 };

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

INLINE void react_in_network(Cell *cell, long step, real weight)
{
    react(&cell->element, step, &weight, cell->reactions);
    if (KEEPS_SPIKES)
        cell->element.state[KEEPS_SPIKES * SPIKED] = cell->reactions[0];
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

INLINE void end_window(Work *work)
{
    if (WHOLE) {
        wait_for_crew();
        work->side = 1 - work->side;
    }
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
    order_senders(work, is_sampled);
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
        end_window(work);
        stops = work->stops || !WHOLE;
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
    work.turn = get_local_id(0);
    // A constant stride spares a register for each slot.
    work.run.stride = (ONE_COPY ? PLACES : count) / WIDTH;
    if (get_local_id(0) == 0)
        shared.sampling_warps = shared.counts[0] = shared.stops[0] = shared.stops[1] = 0;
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
        send_in_team(&net, spike_from(mail[MAIL_POSTED + 1 + job / ROUTES], 0, PLACES), job % ROUTES, first_step, item);
}
#endif
