// Philox4x32 on every lane at once: Salmon, Moraes, Dror and Shaw 2011, SC '11, article 16.

// Its authors found that seven rounds pass every test of BigCrush.
#ifndef PHILOX_ROUNDS
#define PHILOX_ROUNDS 7
#endif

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
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        word first_high, second_high;
        const word first_low = multiply_wide(counter[0], 0xD2511F53u, &first_high);
        const word second_low = multiply_wide(counter[2], 0xCD9E8D57u, &second_high);
        counter[0] = second_high ^ counter[1] ^ (first_key + round * 0x9E3779B9u);
        counter[1] = second_low;
        counter[2] = first_high ^ counter[3] ^ (second_key + round * 0xBB67AE85u);
        counter[3] = first_low;
    }
}
