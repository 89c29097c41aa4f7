// Philox4x32 on every lane at once, with the seven rounds that its authors found to pass every test of BigCrush:
// Salmon, Moraes, Dror and Shaw 2011, SC '11, article 16.

typedef WIDE(uint) word;

#define to_word JOIN(convert_, WIDE(uint))
// A CPU multiplies the even lanes and the odd ones to 64 bits without moving either.
INLINE word multiply_wide(word x, uint factor, word *high)
{
#if WIDTH == 1
    const ulong product = (ulong)x * factor;
    *high = product >> 32;
    return product;
#else
    typedef JOIN(ulong, HALF_WIDTH) pairs;
    const union {
        word lanes;
        pairs paired;
    } given = {x};
    const pairs even = (given.paired & 0xFFFFFFFFul) * factor, odd = (given.paired >> 32) * factor;
    *high = JOIN(as_, WIDE(uint))((even >> 32) | (odd & 0xFFFFFFFF00000000ul));
    return x * factor;
#endif
}

INLINE void philox(word counter[4], uint first_key, uint second_key)
{
#pragma unroll
    for (int round = 0; round < 7; round++) {
        word first_high, second_high;
        const word first_low = multiply_wide(counter[0], 0xD2511F53u, &first_high);
        const word second_low = multiply_wide(counter[2], 0xCD9E8D57u, &second_high);
        counter[0] = second_high ^ counter[1] ^ (first_key + round * 0x9E3779B9u);
        counter[1] = second_low;
        counter[2] = first_high ^ counter[3] ^ (second_key + round * 0xBB67AE85u);
        counter[3] = first_low;
    }
}

// In (0, 1). Both precisions use the same 32 bits, so that they follow the same path.
INLINE real uniform_from(word random)
{
    return fmin(fused(to_real(random), LITERAL(0x1p-32), LITERAL(0x1p-33)), 1 - EPSILON / 2);
}

// Box and Muller's two normal draws from two uniform ones.
INLINE void normal_pair(real first, real second, real *pair)
{
    const real radius = fast_sqrt(fabs(LITERAL(1.3862943611198906) * fast_log2(first)));
    // The upper half turn mirrors the lower, so one short series gives both the sine and the cosine.
    const real turns = second - LITERAL(0.5);
    const real angle = fused(fabs(turns), LITERAL(-6.283185307179586), LITERAL(1.5707963267948966));
    pair[0] = radius * near_sine(angle);
    pair[1] = copysign(radius, turns) * near_sine(LITERAL(1.5707963267948966) - fabs(angle));
}

// Further draws for one that may be refused. They hang on its first uniform draw.
typedef struct {
    word counter[3];
    ulong key;
} Retries;

INLINE void uniform_pair(Retries retries, uint attempt, real *pair)
{
    word counter[4] = {retries.counter[0], retries.counter[1], retries.counter[2], (word)(0x80000000u | attempt)};
    philox(counter, (uint)retries.key, (uint)(retries.key >> 32));
    pair[0] = uniform_from(counter[0]);
    pair[1] = uniform_from(counter[1]);
}

INLINE real standard_normal(real first, real second)
{
    real pair[2];
    normal_pair(first, second, pair);
    return pair[0];
}
