// Several steps of a grid in one launch. A work-group takes a tile with a halo, which loses a cell of its depth in each
// pass. A work-item keeps a patch of the tile: on a GPU a few cells in registers, and on a CPU all of it.

#define PATCH (PATCH_X * PATCH_Y * PATCH_Z)
#define CREW (CREW_X * CREW_Y * CREW_Z)
#define EXTENT_X (PATCH_X * CREW_X * WIDTH)
#define EXTENT_Y (PATCH_Y * CREW_Y)
#define EXTENT_Z (PATCH_Z * CREW_Z)
#define EXTENT ((int3)(EXTENT_X, EXTENT_Y, EXTENT_Z))

// What the cells show each other lies on a board. Each pass reads one board and writes the other. A board has a rim of
// NaN, unless the tile is SOLID with cells: then a cell on its edge takes itself for the neighbour that it lacks.
#define RIM_X (WIDTH * (!SOLID && SIZE_X > 1))
#define RIM_Y (!SOLID && SIZE_Y > 1)
#define RIM_Z (!SOLID && SIZE_Z > 1)
#define ROW (EXTENT_X + 2 * RIM_X)
#define LAYER (ROW * (EXTENT_Y + 2 * RIM_Y))
#define BOARD (LAYER * (EXTENT_Z + 2 * RIM_Z))

#if CREW > 1
#define SHARED local
#define wait_for_crew() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define SHARED private
#define wait_for_crew()
#endif

#define IN_REGISTERS (WIDTH == 1)
#if IN_REGISTERS
#define EACH_CELL(range)     \
    UNROLLED(z, PATCH_Z)     \
        UNROLLED(y, PATCH_Y) \
            UNROLLED(x, PATCH_X)
#else
#define EACH_CELL(range)                                     \
    for (int z = (range).low.z; z < (range).high.z; z++)     \
        for (int y = (range).low.y; y < (range).high.y; y++) \
    _Pragma("unroll 1") for (int x = (range).low.x; x < (range).high.x; x++)
#endif
#define SPOT ((int3)(x, y, z))
#define CELL ((z * PATCH_Y + y) * PATCH_X + x)

typedef struct {
    int3 low, high;
} Range;

typedef struct {
    int3 corner; // of the work-item's patch, in the grid
    Range own;   // the cells that the tile answers for
    Slab slab;
    int copy_start;
    int on_board;  // where the patch starts
    int3 back, on; // the way on the board from a cell on its face to the next one outside
} Patch;

typedef struct {
    Element elements[PATCH];
    truth present[PATCH];
    real shown[IN_REGISTERS ? PATCH : 1][DIFFUSING];
    Weights weights[PLAIN_MEDIUM ? 1 : PATCH];
} Cells;

// A tile needs no halo on the side of a closed boundary.
INLINE Patch find_patch(Slab slab, int3 tiles, int halo)
{
    const int group = slab.group, item = get_local_id(0);
    const int3 tile = (int3)(group % tiles.x, group / tiles.x % tiles.y, group / (tiles.x * tiles.y) % tiles.z);
    const int3 start = tile * (EXTENT - 2 * halo) - (PERIODIC & halo);
    const int3 inner =
        (int3)(item % CREW_X * PATCH_X * WIDTH, item / CREW_X % CREW_Y * PATCH_Y, item / (CREW_X * CREW_Y) * PATCH_Z);
    const int3 pitch = (int3)(1, ROW, LAYER), last = EXTENT - (int3)(PATCH_X, PATCH_Y, PATCH_Z);
    return (Patch){(SOLID ? PERIODIC ? start : min(start, SIZE - EXTENT) : start) + inner,
                   {tile == 0 ? 0 : start + halo, tile == tiles - 1 ? SIZE : start + EXTENT - halo},
                   slab,
                   group / (tiles.x * tiles.y * tiles.z) * CELLS + slab.padding,
                   (inner.z + RIM_Z) * LAYER + (inner.y + RIM_Y) * ROW + inner.x + RIM_X,
                   inner > 0 ? -pitch : 0,
                   inner < last ? pitch : 0};
}

// The patch's vectors that come this near to the tile's own cells.
INLINE Range within(Patch patch, int reach)
{
    const int3 low = PERIODIC ? patch.own.low - reach : max(patch.own.low - reach, (int3)0);
    const int3 high = PERIODIC ? patch.own.high + reach : min(patch.own.high + reach, SIZE);
    const int3 width = (int3)(WIDTH, 1, 1);
    return (Range){max(low - patch.corner, (int3)0) / width,
                   min((high - patch.corner + width - 1) / width, (int3)(PATCH_X, PATCH_Y, PATCH_Z))};
}

INLINE Place unwrapped(Patch patch, int3 spot)
{
    return (Place){counted_from(patch.corner.x + spot.x * WIDTH), patch.corner.y + spot.y, patch.corner.z + spot.z,
                   patch.copy_start};
}

INLINE long first_lane(Patch patch, int3 spot)
{
    return ((Numbers){element_at(unwrapped(patch, spot))}).at[0];
}

INLINE truth lies_in(Place place, Range range)
{
    return to_truth(place.x >= range.low.x && place.x < range.high.x && place.y >= range.low.y &&
                    place.y < range.high.y && place.z >= range.low.z && place.z < range.high.z);
}

// The cells that this tile logs and fails for.
INLINE truth reports_on(Patch patch, const Cells *cells, int x, int y, int z)
{
    return cells->present[CELL] && lies_in(unwrapped(patch, SPOT), patch.own) &&
           is_own(patch.slab, first_lane(patch, SPOT));
}

INLINE whole32 wrapped(whole32 at, int size, bool periodic)
{
    return periodic ? (at % size + size) % size : at;
}

INLINE int board_offset(int3 spot)
{
    return spot.z * LAYER + spot.y * ROW + spot.x;
}

INLINE bool in_patch(int3 spot)
{
    return spot.x >= 0 && spot.x < PATCH_X && spot.y >= 0 && spot.y < PATCH_Y && spot.z >= 0 && spot.z < PATCH_Z;
}

// `board` starts at the patch. In registers, only what other work-items read goes there.
INLINE void show_on_board(Cells *cells, int x, int y, int z, int pass, SHARED scalar *board)
{
    bool is_read = !IN_REGISTERS;
    UNROLLED(link, LINKS)
        is_read |= !in_patch(SPOT + link_offset(link)) || !in_patch(SPOT - link_offset(link));
    UNROLLED(diffuser, DIFFUSERS) {
        real value = shown_value(&cells->elements[CELL], pass, diffuser);
        value = NAN_LASTS ? value : choose(cells->present[CELL], value, NAN);
        if (IN_REGISTERS)
            cells->shown[CELL][diffuser] = value;
        if (is_read)
            store_lanes(value, board + diffuser * BOARD + board_offset((int3)(x * WIDTH, y, z)));
    }
}

INLINE int solid_offset(int at, int size, int pitch, int back, int on)
{
    return at < 0 ? back : at < size ? at * pitch : (size - 1) * pitch + on;
}

INLINE real seen(Patch patch, const real shown[][DIFFUSING], SHARED const scalar *board, int diffuser, int3 spot,
                 int3 by)
{
    const int x = spot.x + by.x, y = spot.y + by.y, z = spot.z + by.z;
    if (IN_REGISTERS && in_patch(SPOT))
        return shown[CELL][diffuser];
    if (SOLID)
        return board[diffuser * BOARD + solid_offset(x, PATCH_X, 1, patch.back.x, patch.on.x) +
                     solid_offset(y, PATCH_Y, ROW, patch.back.y, patch.on.y) +
                     solid_offset(z, PATCH_Z, LAYER, patch.back.z, patch.on.z)];
    return load_lanes(board + diffuser * BOARD + board_offset((int3)(spot.x * WIDTH + by.x, y, z)));
}

INLINE void pass_over(Run *run, Patch patch, Cells *cells, Range range, long step, int pass, real weight,
                      SHARED const scalar *board, SHARED scalar *next_board)
{
    real shown[IN_REGISTERS ? PATCH : 1][DIFFUSING];
    UNROLLED(i, IN_REGISTERS * PATCH)
        UNROLLED(diffuser, DIFFUSERS)
            shown[i][diffuser] = cells->shown[i][diffuser];
    EACH_CELL(range) {
        Element *element = &cells->elements[CELL];
        Weights plain;
        conduct(element, 0, 0, plain.ahead);
        real divergences[DIFFUSING];
        UNROLLED(diffuser, DIFFUSERS) {
            divergences[diffuser] = 0;
            UNROLLED(link, LINKS)
                divergences[diffuser] =
                    with_flux(divergences[diffuser], PLAIN_MEDIUM ? &plain : &cells->weights[CELL],
                              diffuser * LINKS + link, seen(patch, shown, board, diffuser, SPOT, -link_offset(link)),
                              seen(patch, shown, board, diffuser, SPOT, 0),
                              seen(patch, shown, board, diffuser, SPOT, link_offset(link)));
        }
        take_pass(run, first_lane(patch, SPOT), element, step, pass, divergences, weight,
                  reports_on(patch, cells, x, y, z));
        show_on_board(cells, x, y, z, pass + 1, next_board);
    }
    wait_for_crew();
}

INLINE void load_patch(const Run *run, Patch patch, Cells *cells, Range range, global const scalar *weights, long step)
{
    EACH_CELL(range) {
        Place place = unwrapped(patch, SPOT);
        place = (Place){wrapped(place.x, SIZE_X, PERIODIC_X), wrapped(place.y, SIZE_Y, PERIODIC_Y),
                        wrapped(place.z, SIZE_Z, PERIODIC_Z), place.copy_start};
        Element *element = &cells->elements[CELL];
        load_cells(element, run, element_at(place));
        begin_draws(element, step);
        const truth present = SOLID ? ALL_LANES : lies_in(place, (Range){0, SIZE}) && holds_cell(element);
        cells->present[CELL] = present;
        UNROLLED(diffuser, DIFFUSERS)
            element->state[shown_slots[diffuser]] = choose(present, shown_value(element, 0, diffuser), NAN);
        if (!PLAIN_MEDIUM)
            find_weights(&cells->weights[CELL], weights, run->stride * WIDTH, element, place, present);
    }
}

// Gives whether any of the tile's own cells has failed.
INLINE bool store_patch(const Run *run, Patch patch, Cells *cells, global real *after)
{
    const Range range = within(patch, 0);
    truth failing = 0;
    EACH_CELL(range) {
        Element *element = &cells->elements[CELL];
        const long first = first_lane(patch, SPOT);
        const truth own = lies_in(unwrapped(patch, SPOT), patch.own);
        failing = failing || (reports_on(patch, cells, x, y, z) && !is_sound(element));
        element->state[0] = choose(cells->present[CELL], element->state[0], NAN);
#if WIDTH == 1
        if (own)
            store_slots(element->state, STATE_SLOTS, after, run->stride, first);
#else
        const Lanes owns = {one_if(own)};
        for (int slot = 0; slot < STATE_SLOTS; slot++) {
            global scalar *row = (global scalar *)(after + slot * run->stride);
            if (all(own))
                store_lanes(element->state[slot], row + first);
            else
                EACH_LANE(lane)
                    if (owns.at[lane] != 0)
                        row[first + lane] = ((const scalar *)&element->state[slot])[lane];
        }
#endif
    }
    if (!any_lane(failing))
        return false;
    EACH_CELL(range)
        note_failures(run, first_lane(patch, SPOT), &cells->elements[CELL], reports_on(patch, cells, x, y, z));
    return true;
}

// Gives whether any of the patch's own cells is recorded.
INLINE bool find_columns(Recorder recorder, Patch patch, uint *columns)
{
    const uint column = recorded_before(recorder.recorded, recorder.columns, max(first_lane(patch, 0), 0L));
    if (OBSERVED == 0 || column == recorder.columns ||
        recorder.recorded[column] >= first_lane(patch, (int3)(PATCH_X, PATCH_Y - 1, PATCH_Z - 1)))
        return false;
    const Range range = within(patch, 0);
    bool found = false;
    EACH_CELL(range) {
        columns[CELL] = any_lane(lies_in(unwrapped(patch, SPOT), patch.own))
                            ? column_of(recorder, first_lane(patch, SPOT))
                            : recorder.columns;
        found |= columns[CELL] < recorder.columns;
    }
    return found;
}

// Takes `steps` steps. Samples fall as they do in kernels/independent.cl.
__attribute__((reqd_work_group_size(CREW, 1, 1))) kernel void advance(GRID_PARAMETERS, int steps, int first_sample,
                                                                      int every, int last_sample, uint first_row,
                                                                      float step_weight, int tiles_x, int tiles_y,
                                                                      int tiles_z, int halo)
{
    SHARED real boards[2 * DIFFUSING * BOARD / WIDTH];
    const bool halted = is_halted(status, turn);
    if (halted && WIDTH > 1)
        return;
    BEGIN_RUN;
    const Patch patch = find_patch(slab, (int3)(tiles_x, tiles_y, tiles_z), halo);
    const Range loaded = within(patch, halo);
    Cells cells;
    load_patch(&run, patch, &cells, loaded, weights, first_step);
    if (halted)
        return;
    Recorder recorder = {samples + (size_t)first_row * OBSERVED * columns, recorded, columns};
    uint cell_columns[PATCH];
    int next_sample = first_sample <= steps && find_columns(recorder, patch, cell_columns) ? first_sample : INT_MAX;
    if (!SOLID) {
        for (int at = get_local_id(0); at < 2 * DIFFUSING * BOARD / WIDTH; at += CREW)
            boards[at] = NAN;
        wait_for_crew();
    }
    SHARED scalar *const first_board = (SHARED scalar *)boards + patch.on_board;
    EACH_CELL(loaded)
        show_on_board(&cells, x, y, z, 0, first_board);
    wait_for_crew();
#pragma unroll 1
    for (int done = 0, side = 0; done < steps;) {
        UNROLLED(pass, PASSES) {
            const Range range = within(patch, LINKS ? (steps - done) * PASSES - pass - 1 : 0);
            pass_over(&run, patch, &cells, range, first_step + done, pass, TRANSIENT ? (scalar)step_weight : 1,
                      first_board + side, first_board + (DIFFUSING * BOARD - side));
            side = DIFFUSING * BOARD - side;
        }
        if (++done != next_sample)
            continue;
        const Range own = within(patch, 0);
        EACH_CELL(own)
            record_cells(recorder, cell_columns[CELL], first_lane(patch, SPOT), &cells.elements[CELL],
                         first_step + done, lies_in(unwrapped(patch, SPOT), patch.own), cells.present[CELL]);
        recorder.row += (size_t)OBSERVED * columns;
        next_sample = done < last_sample ? min(done + every, last_sample) : INT_MAX;
    }
    const bool failed = store_patch(&run, patch, &cells, after);
    halt_if(failed || run.log_count > log_threshold, status, turn, leg);
}
