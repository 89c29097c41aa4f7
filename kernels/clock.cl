// Time as functions of the step count, in 64-bit integers, so that it stays exact in any precision.

INLINE real steps_since(long step, whole origin)
{
    return to_real(step - origin);
}

INLINE real step_bits(long step, whole mask)
{
    return to_real(step & mask);
}

INLINE truth step_reached(long step, whole edge)
{
    return to_truth(step >= edge);
}

// A cycle is 2^62. The product wraps, which drops only whole cycles; the result is scaled up to 2^64.
INLINE WIDE(ulong) cycle_position(long step, whole rate, whole offset)
{
    return ((ulong)step * JOIN(as_, WIDE(ulong))(rate) + JOIN(as_, WIDE(ulong))(offset)) << 2;
}

// In cycles, from -1/2 to 1/2.
INLINE real phase(long step, whole rate, whole offset)
{
    return to_real(JOIN(as_, WIDE(long))(cycle_position(step, rate, offset))) * LITERAL(0x1p-64);
}

INLINE truth phase_below(long step, whole rate, whole offset, whole limit)
{
    return to_truth(JOIN(as_, WIDE(long))(cycle_position(step, rate, offset) >> 2) < limit);
}
