// Draws that are made once, for a cell or a synapse. The host compiles this file too, and gets the same bits.
// Whoever includes it has `philox` with ten rounds, and then includes distributions.cl.

#ifdef __OPENCL_VERSION__
// As in engine/graph/draws.h.
typedef struct {
    ulong seed;
    uint draw, index, trial;
} DrawKey;
#endif

typedef DrawKey Retries;

// A library's own differ in their last bits. The quotients here undo the rounding of 1 + x.
INLINE real portable_log1p(real x)
{
    const real sum = 1 + x;
    return sum == 1 ? x : fast_log(sum) * (x / (sum - 1));
}

INLINE real portable_expm1(real x)
{
    const real power = fast_exp(x);
    return power == 1 ? x : power < 0.5 ? power - 1 : (power - 1) * (x / fast_log(power));
}

#undef log1p
#undef expm1
#define log1p(x) portable_log1p(x)
#define expm1(x) portable_expm1(x)

// In (0, 1), never at an end.
INLINE real uniform_from(uint high, uint low)
{
    return ((real)(long)(((ulong)high << 32 | low) >> 12) + 0.5) * 0x1p-52;
}

INLINE void uniform_pair(DrawKey key, uint attempt, real *pair)
{
    uint counter[4] = {key.index, key.trial, key.draw, attempt};
    philox(counter, (uint)key.seed, (uint)(key.seed >> 32));
    pair[0] = uniform_from(counter[0], counter[1]);
    pair[1] = uniform_from(counter[2], counter[3]);
}

INLINE real standard_normal(real first, real second)
{
    return sqrt(-2 * fast_log(first)) * near_sine(2 * PI_HIGH * (fabs(second - 0.5) - 0.25));
}

SELDOM real normal_between(Retries retries, real low, real high);
INLINE real poisson(Retries retries, real share, real mean);

INLINE real fixed_draw(uint op, DrawKey key, const real *args)
{
    if (op == OP_NORMAL_BETWEEN)
        return normal_between(key, args[0], args[1]);
    real pair[2];
    uniform_pair(key, 0, pair);
    return op == OP_NORMAL    ? standard_normal(pair[0], pair[1])
           : op == OP_POISSON ? poisson(key, pair[0], args[0])
                              : pair[0];
}

// `place` tells a synapse's draws from those of its source's others.
INLINE DrawKey synapse_key(ulong seed, uint draw, long source, long place, uint trial)
{
    return (DrawKey){seed + 0x9E3779B97F4A7C15ul * (ulong)(place + 1), draw, (uint)source, trial};
}

// Uniform draws, one after another. Start it as `{key}`.
typedef struct {
    DrawKey key;
    uint pairs;
    real spare;
} DrawStream;

INLINE real next_draw(DrawStream *stream)
{
    real pair[2] = {stream->spare, 0};
    if (stream->spare == 0)
        uniform_pair(stream->key, stream->pairs++, pair);
    stream->spare = pair[1];
    return pair[0];
}
