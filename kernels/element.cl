// An element's slots in registers, and their way to and from memory. engine/plan/initial.h has the layout.

typedef struct {
    global real *words; // from the element's own first
    size_t stride;
} Ring;

// A CPU keeps a tile of these in its cache, so they hold nothing unused.
typedef struct {
    real state[AT_LEAST_ONE(STATE_SLOTS + CARRIED_SLOTS)];
#if FIXED_SLOTS
    real fixed[FIXED_SLOTS];
#endif
#if WHOLE_SLOTS
    whole counts[WHOLE_SLOTS];
#endif
#if DRAWS
    real draws[DRAWS][4]; // for this step and the next ones
#endif
#if NETWORK
    int kind; // its population, counted from 0
    whole number;
#endif
    ulong seed;
    global const scalar *tables;
    Ring history;
} Element;

#if CONTROLLED
// What error control keeps for an element. engine/plan/plan.h knows the first three, and how many there are.
enum {
    TIME = FIRST_CONTROL,
    TIME_LOW, // what rounding left out of that
    NEXT_LENGTH,
    STEPS_TAKEN, // as bits
    MODE,        // kernels/control.cl has the rest
    EFFORT,
    MARK,
    BEST_PROGRESS,
    LAST_FIRED // only in a model with events
};
#endif

// A GPU waits on every turn of a loop over arrays. A CPU does not, and compiles one faster.
#if (CONTROLLED && MOVING > (WIDTH > 1 ? 12 : 64)) || (WIDTH > 1 && STATE_SLOTS > 64)
#define OVER_SLOTS _Pragma("unroll 1")
#else
#define OVER_SLOTS _Pragma("unroll")
#endif

#if WIDTH == 1
typedef JOIN(SCALAR, 4) four;
#define PACKED(count) ((count) / 4 * 4)
#else
#define PACKED(count) 0
#endif

// `stride` and `at` count vectors.
INLINE void load_slots(real *slots, int count, global const real *memory, size_t stride, size_t at)
{
#if WIDTH == 1
#pragma unroll
    for (int slot = 0; slot < PACKED(count); slot += 4) {
        four packed = ((global const four *)(memory + slot * stride))[at];
        slots[slot] = packed.x;
        slots[slot + 1] = packed.y;
        slots[slot + 2] = packed.z;
        slots[slot + 3] = packed.w;
    }
#endif
    OVER_SLOTS for (int slot = PACKED(count); slot < count; slot++) slots[slot] = memory[slot * stride + at];
}

INLINE void store_slots(const real *slots, int count, global real *memory, size_t stride, size_t at)
{
#if WIDTH == 1
#pragma unroll
    for (int slot = 0; slot < PACKED(count); slot += 4)
        ((global four *)(memory + slot * stride))[at] =
            (four)(slots[slot], slots[slot + 1], slots[slot + 2], slots[slot + 3]);
#endif
    OVER_SLOTS for (int slot = PACKED(count); slot < count; slot++) memory[slot * stride + at] = slots[slot];
}

// The first checked slot that is not finite, or -1.
INLINE real broken_slot(const Element *element)
{
    real broken = -1;
    OVER_SLOTS for (int slot = CHECKED_SLOTS - 1; slot >= 0; slot--) broken =
        choose(fabs(element->state[slot]) < INFINITY, broken, slot);
    return broken;
}

// Whether there is none, which takes fewer operations to tell.
INLINE truth is_sound(const Element *element)
{
    real zero = 0;
    OVER_SLOTS for (int slot = 0; slot < CHECKED_SLOTS; slot++) zero = fused(element->state[slot], 0, zero);
    return zero == 0;
}

// A state's course through a step: its value at the start, its change, and three terms that vanish at both ends.
INLINE real on_curve(real start, real change, real first, real second, real third, real share)
{
    const real rest = 1 - share;
    return fused(share, fused(rest, fused(share, fused(rest, third, second), first), change), start);
}
