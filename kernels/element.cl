// An element's slots in registers, and their way to and from memory. engine/plan/initial.h has the layout.

#define AT_LEAST_ONE(count) ((count) > 0 ? (count) : 1)

typedef struct {
    real state[AT_LEAST_ONE(STATE_SLOTS)];
    real fixed[AT_LEAST_ONE(FIXED_SLOTS)];
    whole counts[AT_LEAST_ONE(WHOLE_SLOTS)];
} Element;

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
#pragma unroll
    for (int slot = PACKED(count); slot < count; slot++)
        slots[slot] = memory[slot * stride + at];
}

INLINE void store_slots(const real *slots, int count, global real *memory, size_t stride, size_t at)
{
#if WIDTH == 1
#pragma unroll
    for (int slot = 0; slot < PACKED(count); slot += 4)
        ((global four *)(memory + slot * stride))[at] =
            (four)(slots[slot], slots[slot + 1], slots[slot + 2], slots[slot + 3]);
#endif
#pragma unroll
    for (int slot = PACKED(count); slot < count; slot++)
        memory[slot * stride + at] = slots[slot];
}

INLINE void load_element(Element *element, global const real *state, global const real *fixed,
                         global const whole *counts, size_t stride, size_t at)
{
    load_slots(element->state, STATE_SLOTS, state, stride, at);
    load_slots(element->fixed, FIXED_SLOTS, fixed, stride, at);
#pragma unroll
    for (int slot = 0; slot < WHOLE_SLOTS; slot++)
        element->counts[slot] = counts[slot * stride + at];
}

// The first state slot that is not finite, or -1.
INLINE real broken_slot(const Element *element)
{
    real broken = -1;
#pragma unroll
    for (int slot = STATE_SLOTS - 1; slot >= 0; slot--)
        broken = choose(fabs(element->state[slot]) < INFINITY, broken, slot);
    return broken;
}

// A failure is kept as step*FAILURE_STEP + slot, and as -1 until there is one.
#define FAILURE_STEP AT_LEAST_ONE(STATE_SLOTS)
