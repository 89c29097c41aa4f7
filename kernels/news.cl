// What a network's work-group does with the news of a step: it sends and logs the spikes, and notes the failures.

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
    return spike_from(work->shared->spikes[min(index, (uint)LISTED - 1)], work->first_place, SPAN * WIDTH);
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

// A crew that has begun to send has read this window's reasons, so one that is `late` goes to the next.
INLINE void note_stop(Work *work, uint reason, bool late)
{
    if (CREW > 1 && WHOLE)
        atomic_or(&work->shared->stops[work->side ^ late], reason);
    else
        work->stops |= reason;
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
        note_stop(work, HAS_FAILED, false);
        note_failure(work, cell, step);
    }
}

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
        EACH_RESIDENT(v) if (has_failed(&cells[v])) note_stop(work, HAS_FAILED, false);
#endif
}

INLINE void watch_log(Work *work)
{
    if (LOGGED_EVENTS && work->run.log_count > work->log_threshold)
        note_stop(work, LOG_IS_FULL, LOGS_LATE);
}

INLINE void log_held(Work *work)
{
    if (LOGS_LATE && CREW - 1 - work->turn < work->holders && kind_logs[kind_at(work->held_place)])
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
        const uint own = CREW - 1 - work->turn - work->holders;
        if (own < more) {
            const Spike spike = groups_spike(work, first + own);
            work->held_place = spike.place;
            work->held_step = step + spike.lateness;
        }
        work->holders += more;
    }
}

INLINE void send_in_team(const Net *net, Spike spike, int route, uint first_step, uint item)
{
    send(net, spike.place, kind_at(spike.place), route, first_step + spike.lateness, item % TEAM);
}

// Sends the window's spikes, of which the first can be of this step, and learns the group's reasons to stop. A team's
// job is one route of one spike. Its first is fetched beside the count, before it is known to exist.
INLINE void send_spikes(Work *work, long step)
{
    if (WHOLE && !LOGS_LATE)
        watch_log(work);
#if CREW > 1
    local Shared *shared = work->shared;
    const uint item = work->turn;
    wait_for_crew();
    const uint count = shared->counts[work->side];
    uint job = item / TEAM;
    Spike spike = groups_spike(work, job / ROUTES);
    if (WHOLE)
        work->stops = shared->stops[work->side];
    if (item == CREW - 1)
        shared->counts[1 - work->side] = 0;
    while (!DIVIDED && item < TEAMS * TEAM && job < count * MOST_ROUTES) {
        send_in_team(&work->net, spike, job % ROUTES, step, item);
        job += TEAMS;
        spike = groups_spike(work, job / ROUTES);
    }
    if (LOGS_LATE && item >= CREW - HOLDERS)
        hold_spikes(work, count, step);
#endif
    if (!WHOLE) {
        log_held(work);
        watch_log(work);
    }
}

// Warps with cells to sample come last at sending, so that most steps' spikes do not wait for them.
INLINE void order_senders(Work *work, bool is_sampled)
{
#if ABREAST && CREW % 32 == 0 && CREW <= 1024 && OBSERVED
    const uint warp = 1u << get_local_id(0) / 32;
    if (is_sampled)
        atomic_or(&work->shared->sampling_warps, warp);
    wait_for_crew();
    const uint late = work->shared->sampling_warps;
    const uint before = late & warp ? CREW / 32 - popcount(late & -warp) : popcount(~late & (warp - 1));
    work->turn = before * 32 + get_local_id(0) % 32;
#endif
}
