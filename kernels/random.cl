// Uniform and normal draws from Philox's bits, for the time loop.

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
