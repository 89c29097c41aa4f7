// Kernels that visit each cell of a grid once, in the order of memory, and change its state in place.

#define CELL_KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void

typedef struct {
    Element element;
    size_t at;
    truth present;
    truth own;
} Visit;

INLINE void begin_visit(Visit *visit, const Run *run, Slab slab, long step)
{
    visit->at = slab.group * GROUP + get_local_id(0);
    load_element(&visit->element, run, visit->at);
    begin_draws(&visit->element, step);
    visit->present = to_truth(counted_from(visit->at * WIDTH) < (int)run->count) && holds_cell(&visit->element);
    visit->own = visit->present && is_own(slab, visit->at * WIDTH);
}

INLINE void store_state(Visit *visit, const Run *run)
{
    visit->element.state[0] = choose(visit->present, visit->element.state[0], NAN);
    store_slots(visit->element.state, STATE_SLOTS, (global real *)run->before, run->stride, visit->at);
}

INLINE void record_visit(const Visit *visit, Recorder recorder, long step)
{
    const long first = visit->at * WIDTH;
    record_cells(recorder, column_of(recorder, first), first, &visit->element, step, ALL_LANES, visit->present);
}

#if !TILED
// Neighbours read a copy of what diffuses, which is all that needs two buffers.
INLINE global real *shown_in(global real *shown, uint stride, int turn)
{
    return shown + (size_t)turn * DIFFUSERS * (stride / WIDTH);
}

INLINE void show(const Visit *visit, const Run *run, int pass, global real *shown)
{
    UNROLLED(diffuser, DIFFUSERS)
        shown[diffuser * run->stride + visit->at] =
            choose(visit->present, shown_value(&visit->element, pass, diffuser), NAN);
}

// What the cells behind and ahead show, for each diffusing state and link in turn.
#define EACH_NEIGHBOUR(i) UNROLLED(i, 2 * DIFFUSERS * LINKS)

INLINE int3 way_to(int neighbour)
{
    return (neighbour % 2 * 2 - 1) * link_offset(neighbour / 2 % AT_LEAST_ONE(LINKS));
}

INLINE global const scalar *shown_by(int neighbour, global const scalar *shown, uint stride)
{
    return shown + (size_t)(neighbour / AT_LEAST_ONE(2 * LINKS)) * stride;
}

#if WIDTH == 1
INLINE
#else
SELDOM
#endif
void look_around(Slab slab, int first, global const scalar *shown, uint stride, real *beside)
{
    const Place place = place_of(slab, counted_from(first));
    EACH_NEIGHBOUR(i)
    {
        const whole32 there = element_at(moved(place, way_to(i)));
        beside[i] = value_at(shown_by(i, shown, stride), stride, WIDTH == 1 ? min(there, (int)stride - 1) : there,
                             leads_on(place, way_to(i)), NAN);
    }
}

// Most vectors lie within one row, and then their neighbours do too. False for any other.
INLINE bool look_along_rows(Slab slab, int first, uint count, global const scalar *shown, uint stride, real *beside)
{
    const uint cell = (uint)(first - slab.padding) % CELLS;
    const int3 at = (int3)(cell % SIZE_X, cell / SIZE_X % SIZE_Y, cell / (SIZE_X * SIZE_Y));
    if (WIDTH == 1 || first < slab.padding || first >= count || at.x + WIDTH > SIZE_X)
        return false;
    EACH_NEIGHBOUR(i)
    {
        const int3 by = way_to(i);
        const int end = by.x > 0 ? WIDTH - 1 : 0;
        const bool wraps_x = by.x && at.x + end == (by.x > 0 ? SIZE_X - 1 : 0);
        const bool wraps_y = by.y && at.y == (by.y > 0 ? SIZE_Y - 1 : 0);
        const bool wraps_z = by.z && at.z == (by.z > 0 ? SIZE_Z - 1 : 0);
        global const scalar *row = shown_by(i, shown, stride) + first + by.y * (wraps_y ? 1 - SIZE_Y : 1) * SIZE_X +
                                   by.z * (wraps_z ? 1 - SIZE_Z : 1) * SIZE_X * SIZE_Y;
        const scalar past_end = row[end + by.x * (wraps_x ? 1 - SIZE_X : 1)];
        const Lanes level = {load_lanes(row)};
        Lanes lanes = level;
        UNROLLED(lane, by.x ? WIDTH : 0)
            lanes.at[lane] = lane != end ? level.at[lane + by.x] : wraps_x && PERIODIC_X == 0 ? NAN : past_end;
        beside[i] = (wraps_y && PERIODIC_Y == 0) || (wraps_z && PERIODIC_Z == 0) ? (real)NAN : lanes.all;
    }
    return true;
}

INLINE void find_divergences(const Visit *visit, const Run *run, Slab slab, global const scalar *weights,
                             global const scalar *shown, int pass, real *divergences)
{
    const int first = visit->at * WIDTH;
    const uint stride = run->stride * WIDTH;
    Weights found;
    find_weights(&found, weights, stride, &visit->element, place_of(slab, counted_from(first)), visit->present);
    real beside[AT_LEAST_ONE(2 * DIFFUSERS * LINKS)];
    if (!look_along_rows(slab, first, run->count, shown, stride, beside))
        look_around(slab, first, shown, stride, beside);
    UNROLLED(diffuser, DIFFUSERS) {
        divergences[diffuser] = 0;
        UNROLLED(link, LINKS) {
            const int i = diffuser * LINKS + link;
            divergences[diffuser] = with_flux(divergences[diffuser], &found, i, beside[2 * i],
                                              shown_value(&visit->element, pass, diffuser), beside[2 * i + 1]);
        }
    }
}

// One pass of the step from `first_step`. A `row` below 0 is none.
CELL_KERNEL advance(GRID_PARAMETERS, int wanted_pass, int row, float step_weight)
{
    const bool halted = is_halted(status, turn);
    if (halted && WIDTH > 1)
        return;
    BEGIN_RUN;
    UNROLLED(pass, PASSES) {
        if (PASSES > 1 && pass != wanted_pass)
            continue;
        Visit visit;
        begin_visit(&visit, &run, slab, first_step);
        real *carried_slots = visit.element.state + STATE_SLOTS;
        if (pass > 0 && pass <= INNER_STAGES)
            load_slots(carried_slots, CARRIED_SLOTS, carried, run.stride, visit.at);
        else
            UNROLLED(slot, CARRIED_SLOTS)
                carried_slots[slot] = 0;
        real divergences[DIFFUSING];
        find_divergences(&visit, &run, slab, weights, (global const scalar *)shown_in(shown, stride, turn), pass,
                         divergences);
        if (halted) // only now, so that a GPU waits for all its loads at once
            return;
        take_pass(&run, visit.at * WIDTH, &visit.element, first_step, pass, divergences,
                  TRANSIENT ? (scalar)step_weight : 1, visit.own);
        show(&visit, &run, pass + 1, shown_in(shown, stride, 1 - turn));
        if (pass < INNER_STAGES) {
            store_slots(carried_slots, CARRIED_SLOTS, carried, run.stride, visit.at);
            continue;
        }
        if (pass == PASSES - 1 && row >= 0)
            record_visit(&visit, (Recorder){samples + (size_t)row * OBSERVED * columns, recorded, columns},
                         first_step + 1);
        const bool failed = note_failures(&run, visit.at * WIDTH, &visit.element, visit.own);
        halt_if(failed || run.log_count > log_threshold, status, turn, leg);
        store_state(&visit, &run);
    }
}
#endif

INLINE bool any_halt(global const uint *status)
{
    return status[STATUS_HALTS] | status[STATUS_HALTS + 1];
}

// At the run's start, and at the ends of the measures' trapezoid rule. A visit that does neither only shows the states.
CELL_KERNEL visit_cells(GRID_PARAMETERS, int starts, int row, float closing_weight)
{
    if (any_halt(status))
        return;
    BEGIN_RUN;
    const real closing = (scalar)closing_weight;
    Visit visit;
    begin_visit(&visit, &run, slab, first_step);
    if (starts) {
#if PASSES > INNER_STAGES + 1
        real divergences[DIFFUSING];
        find_divergences(&visit, &run, slab, weights, (global const scalar *)shown_in(shown, stride, turn), 0,
                         divergences);
        settle(&visit.element, 0, divergences, 0);
#endif
        react_at(&run, visit.at * WIDTH, &visit.element, 0, closing, visit.own);
        note_failures(&run, visit.at * WIDTH, &visit.element, visit.own);
        if (row >= 0)
            record_visit(&visit, (Recorder){samples, recorded, columns}, 0);
    }
    if (closing_weight != 0)
        measure(&visit.element, first_step, &closing, 0);
#if !TILED
    show(&visit, &run, 0, shown_in(shown, stride, 1 - turn));
#endif
    store_state(&visit, &run);
}

#if PARTIAL_WORDS
// Apart from the time loop, so that the order of the sums does not depend on its tiles.
CELL_KERNEL reduce_cells(GRID_PARAMETERS, int row)
{
    if (any_halt(status))
        return;
    BEGIN_RUN;
    Visit visit;
    begin_visit(&visit, &run, slab, first_step);
    const size_t blocks = stride / BLOCK;
    store_partial(partials + (size_t)row * PARTIAL_WORDS * blocks + visit.at * WIDTH / BLOCK, blocks, visit.at,
                  &visit.element, first_step, visit.own);
}
#endif

#if FRAMED
#define FRAME_CELLS (FRAME_SIZE_X * FRAME_SIZE_Y * FRAME_SIZE_Z)

// A frame holds `points` values of each variable in turn: every so many cells of every so many copies. A slab's starts
// at `first_point`, and its copy before the buffers do.
CELL_KERNEL take_frame(GRID_PARAMETERS, global scalar *frames, ulong frame_start, int points, int first_point,
                       int copy_start, int copy_pitch)
{
    const int first = get_global_id(0) * WIDTH;
    if (any_halt(status) || first >= points)
        return;
    BEGIN_RUN;
    const whole32 point = first_point + min(counted_from(first), (whole32)(points - 1)), cell = point % FRAME_CELLS;
    const Place place = {cell % FRAME_SIZE_X * FRAME_STEP_X, cell / FRAME_SIZE_X % FRAME_SIZE_Y * FRAME_STEP_Y,
                         cell / (FRAME_SIZE_X * FRAME_SIZE_Y) * FRAME_STEP_Z,
                         copy_start + point / FRAME_CELLS * copy_pitch};
    const Numbers elements = {element_at(place)};
    Lanes values[FRAMED];
    // History is read a whole vector at a time, from its own place.
    for (int lane = 0; lane < (HISTORY_WORDS ? WIDTH : 1); lane++) {
        Element element;
        if (HISTORY_WORDS)
            load_element(&element, &run, elements.at[lane] / WIDTH);
        else
            load_cells(&element, &run, elements.all);
        begin_draws(&element, first_step);
        Lanes found[FRAMED];
        frame(&element, first_step, 0, &found[0].all);
        UNROLLED(variable, FRAMED) {
            found[variable].all = choose(holds_cell(&element), found[variable].all, NAN);
            if (HISTORY_WORDS)
                values[variable].at[lane] = found[variable].at[elements.at[lane] % WIDTH];
            else
                values[variable] = found[variable];
        }
    }
    UNROLLED(variable, FRAMED) {
        global scalar *to = frames + frame_start + (size_t)variable * points + first;
        if (first + WIDTH <= points)
            store_lanes(values[variable].all, to);
        else
            for (int lane = 0; lane < points - first; lane++)
                to[lane] = values[variable].at[lane];
    }
}
#endif
