// What the loops over a grid share. A place with no cell holds NaN in its first state and shows NaN to its neighbours,
// as does all beyond a closed boundary, and no flux crosses a difference that is NaN.

#define CELLS (SIZE_X * SIZE_Y * SIZE_Z)
#define SIZE ((int3)(SIZE_X, SIZE_Y, SIZE_Z))
#define PERIODIC ((int3)(-PERIODIC_X, -PERIODIC_Y, -PERIODIC_Z))
#define DIFFUSING AT_LEAST_ONE(DIFFUSERS)
// `stride` counts elements. Launches take turns at two words of status and two halves of `shown`, each reading one and
// writing the other.
// clang-format off
#define GRID_OPTIONS(AS)                        \
    AS(WEIGHTS, global const scalar *weights)   \
    AS(SHOWN, global real *shown)               \
    AS(CARRIED, global real *carried)           \
    AS(LOG, uint log_threshold)                 \
    AS(SLAB, int own_first)                     \
    AS(SLAB, int own_end)                       \
    AS(SLAB, int padding)                       \
    AS(SLAB, uint skip_at)                      \
    AS(SLAB, uint skip)
#define GRID_PARAMETERS RUN_PARAMETERS, GRID_OPTIONS(AS_PARAMETER) uint stride, int turn, uint leg, long first_step
#define BEGIN_RUN                               \
    RUN_OPTIONS(AS_ZERO) GRID_OPTIONS(AS_ZERO)  \
    Run run = RUN_ARGUMENTS;                    \
    const Slab slab = {own_first, own_end, padding, group_in_turn(turn, skip_at, skip)}; \
    run.stride = stride / WIDTH
// clang-format on

// Among several ranks the grid is a slab with a halo, as in engine/plan/slabs.h. Only its own cells log, fail and
// count.
typedef struct {
    int own_first, own_end;
    int padding; // elements before the grid's first
    uint group;
} Slab;

typedef WIDE(int) whole32;

typedef union {
    whole32 all;
    int at[WIDTH];
} Numbers;

typedef struct {
    whole32 x, y, z;
    whole32 copy_start; // its first element
} Place;

INLINE whole32 counted_from(int first)
{
    Numbers numbers;
    UNROLLED(lane, WIDTH)
        numbers.at[lane] = lane;
    return first + numbers.all;
}

INLINE truth is_own(Slab slab, int first)
{
    return NEEDS_SLAB ? to_truth(counted_from(first) >= slab.own_first && counted_from(first) < slab.own_end)
                      : ALL_LANES;
}

INLINE Place place_of(Slab slab, whole32 element)
{
    if (NEEDS_SLAB)
        element = max(element - slab.padding, (whole32)0);
    const whole32 cell = element % CELLS;
    return (Place){cell % SIZE_X, cell / SIZE_X % SIZE_Y, cell / (SIZE_X * SIZE_Y), element - cell + slab.padding};
}

INLINE whole32 element_at(Place place)
{
    return place.copy_start + (place.z * SIZE_Y + place.y) * SIZE_X + place.x;
}

INLINE int3 link_offset(int link)
{
    return (int3)(link_offsets[3 * link], link_offsets[3 * link + 1], link_offsets[3 * link + 2]) - 1;
}

INLINE whole32 moved_along(whole32 at, int by, int size, bool periodic)
{
    if (!periodic || by == 0)
        return at + by;
    return at == (by > 0 ? size - 1 : 0) ? (whole32)(by > 0 ? 0 : size - 1) : at + by;
}

// By at most one cell along each axis.
INLINE Place moved(Place place, int3 by)
{
    return (Place){moved_along(place.x, by.x, SIZE_X, PERIODIC_X), moved_along(place.y, by.y, SIZE_Y, PERIODIC_Y),
                   moved_along(place.z, by.z, SIZE_Z, PERIODIC_Z), place.copy_start};
}

INLINE bool lie_together(whole32 elements, uint stride)
{
    const int first = ((Numbers){elements}).at[0];
    return first >= 0 && first <= (int)stride - WIDTH && all_lanes(elements == counted_from(first));
}

#if WIDTH > 1
SELDOM real lane_by_lane(global const scalar *row, uint stride, whole32 elements)
{
    const Numbers numbers = {clamp(elements, (whole32)0, (whole32)((int)stride - 1))};
    Lanes lanes;
    EACH_LANE(lane)
        lanes.at[lane] = row[numbers.at[lane]];
    return lanes.all;
}

INLINE void gather_slots(real *slots, int count, global const real *memory, uint stride, whole32 elements,
                         bool together)
{
    UNROLLED(slot, count) {
        global const scalar *row = (global const scalar *)memory + (size_t)slot * stride;
        slots[slot] = together ? load_lanes(row + elements.s0) : lane_by_lane(row, stride, elements);
    }
}
#endif

INLINE real value_at(global const scalar *row, uint stride, whole32 elements, truth exists, scalar otherwise)
{
#if WIDTH == 1
    return exists ? row[elements] : otherwise;
#else
    return choose(exists,
                  lie_together(elements, stride) ? load_lanes(row + elements.s0) : lane_by_lane(row, stride, elements),
                  otherwise);
#endif
}

// Whether a cell has a place this far from it, with no closed boundary between.
INLINE truth leads_on(Place from, int3 by)
{
    whole32 leads = counted_from(0) >= 0;
    if (by.x != 0 && PERIODIC_X == 0)
        leads = leads && from.x != (by.x > 0 ? SIZE_X - 1 : 0);
    if (by.y != 0 && PERIODIC_Y == 0)
        leads = leads && from.y != (by.y > 0 ? SIZE_Y - 1 : 0);
    if (by.z != 0 && PERIODIC_Z == 0)
        leads = leads && from.z != (by.z > 0 ? SIZE_Z - 1 : 0);
    return to_truth(leads);
}

// A lane beyond the grid gets the slots of some other place.
INLINE void load_cells(Element *element, const Run *run, whole32 elements)
{
    const uint stride = run->stride * WIDTH;
    const Numbers numbers = {clamp(elements, (whole32)0, (whole32)((int)stride - 1))};
#if WIDTH == 1
    load_element(element, run, (uint)(SOLID ? elements : numbers.all));
#else
    const bool together = lie_together(elements, stride);
    gather_slots(element->state, STATE_SLOTS, run->before, stride, elements, together);
#if FIXED_SLOTS
    gather_slots(element->fixed, FIXED_SLOTS, run->fixed, stride, elements, together);
#endif
#if WHOLE_SLOTS
    UNROLLED(slot, WHOLE_SLOTS) {
        WholeLanes counts;
        EACH_LANE(lane)
            counts.at[lane] = ((global const long *)(run->counts + slot * run->stride))[numbers.at[lane]];
        element->counts[slot] = counts.all;
    }
#endif
    element->seed = run->seed;
    element->tables = run->tables;
    element->history = (Ring){run->history, run->stride};
#endif
}

INLINE truth holds_cell(const Element *element)
{
    return element->state[0] == element->state[0];
}

typedef struct {
    real ahead[AT_LEAST_ONE(DIFFUSERS * LINKS)];
    real behind[AT_LEAST_ONE(DIFFUSERS * LINKS)];
} Weights;

// A cell keeps the weights of the links ahead of it. Those behind it are its neighbours'.
INLINE void find_weights(Weights *found, global const scalar *weights, uint stride, const Element *element, Place place,
                         truth present)
{
    if (PLAIN_MEDIUM) {
        conduct(element, 0, 0, found->ahead);
        return;
    }
    UNROLLED(i, DIFFUSERS * LINKS) {
        const int3 back = -link_offset(i % AT_LEAST_ONE(LINKS));
        global const scalar *row = weights + (size_t)i * stride;
        found->ahead[i] = value_at(row, stride, element_at(place), present, 0);
        found->behind[i] = value_at(row, stride, element_at(moved(place, back)), present && leads_on(place, back), 0);
    }
}

// Where a step has several passes, an infinity must not spread either, or the first cell to fail could not be told.
INLINE real if_open(real difference)
{
    return SOLID ? difference : PASSES > 1 ? finite_part(difference) : choose(difference == difference, difference, 0);
}

// Both cells of a link take the same difference, so what one loses the other gains.
INLINE real with_flux(real sum, const Weights *weights, int i, real behind, real own, real ahead)
{
    const real in = if_open(ahead - own), out = if_open(own - behind);
    if (PLAIN_MEDIUM)
        return fused(weights->ahead[i], in - out, sum);
    // Negating the weight would give the same bits, but Intel's CPU compiler hoists that over a barrier wrongly.
    return fused(weights->ahead[i], in, fused(weights->behind[i], -out, sum));
}

INLINE real shown_value(const Element *element, int pass, int diffuser)
{
    return element->state[shown_slots[pass % PASSES * DIFFUSERS + diffuser]];
}

// `first` is the element in the first lane.
INLINE void take_pass(Run *run, long first, Element *element, long step, int pass, const real *divergences, real weight,
                      truth logs)
{
    pass_stage(element, step, pass, divergences);
    if (pass == PASSES - 1)
        end_step(run, first, element, step + 1, (uint)(step + 1), weight, logs);
}

// Launches go through memory forwards and backwards in turn, so that each starts with what is still in the cache.
// One over a slab's edges, or over what lies between them, skips some groups.
INLINE uint group_in_turn(int turn, uint skip_at, uint skip)
{
    const uint group = turn ? get_num_groups(0) - 1 - get_group_id(0) : get_group_id(0);
    return group < skip_at ? group : group + skip;
}

// The greatest complement is that of the first element.
INLINE bool note_failures(const Run *run, long first, const Element *element, truth lanes)
{
    const truth failed = lanes && !is_sound(element);
    if (!any_lane(failed))
        return false;
    const Lanes failures = {one_if(failed)};
    EACH_LANE(lane)
        if (failures.at[lane] != 0)
            atomic_max(&run->status[STATUS_FIRST_FAILED], ~(uint)(first + lane));
    return true;
}
