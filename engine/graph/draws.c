#include "graph/draws.h"

#include <Random123/philox.h>
#include <math.h>

enum { REDRAWS = 16, BISECTIONS = 64, LARGE_POISSON_MEAN = 10, NORMAL_REACH = 37 };

typedef struct {
    double first;
    double second;
} UniformPair;

// In (0, 1), never at an end.
static double uniform_from(uint32_t high, uint32_t low)
{
    return ((double)(((uint64_t)high << 32 | low) >> 12) + 0.5) * 0x1p-52;
}

static UniformPair uniforms(DrawKey key, uint32_t attempt)
{
    philox4x32_ctr_t bits = philox4x32(((philox4x32_ctr_t){{key.index, key.trial, key.draw, attempt}}),
                                       ((philox4x32_key_t){{(uint32_t)key.seed, (uint32_t)(key.seed >> 32)}}));
    return (UniformPair){uniform_from(bits.v[0], bits.v[1]), uniform_from(bits.v[2], bits.v[3])};
}

static double normal(DrawKey key, uint32_t attempt)
{
    UniformPair pair = uniforms(key, attempt);
    return sqrt(-2 * log(pair.first)) * cos(2 * M_PI * pair.second);
}

// Inverts the upper tail, where erfc keeps its digits.
static double normal_by_inversion(double share, double low, double high)
{
    if (high < 0)
        return -normal_by_inversion(share, -high, -low);
    if (low > NORMAL_REACH) // erfc underflows, and the tail is all but exponential
        return low - log1p(share * expm1(-low * (high - low))) / low;
    double tail = share * erfc(low * M_SQRT1_2) + (1 - share) * erfc(high * M_SQRT1_2);
    low = fmax(low, -NORMAL_REACH);
    high = fmin(high, NORMAL_REACH + 2);
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(erfc(middle * M_SQRT1_2) > tail ? &low : &high) = middle;
    }
    return low;
}

static double normal_between(DrawKey key, double low, double high)
{
    if (!(low <= high))
        return NAN;
    for (uint32_t attempt = 0; attempt < REDRAWS; attempt++) {
        double value = normal(key, attempt);
        if (value >= low && value <= high)
            return value;
    }
    // Redrawing might never reach a narrow or far interval. Inversion gives the same distribution.
    return normal_by_inversion(uniforms(key, REDRAWS).first, low, high);
}

static double poisson_by_inversion(double share, double mean)
{
    int count = 0;
    for (double chance = exp(-mean); share > chance && chance > 0;) {
        share -= chance;
        chance *= mean / ++count;
    }
    return count;
}

// Transformed rejection with squeeze: Hörmann 1993, Insurance: Mathematics and Economics 12, 39-45.
static double poisson_by_rejection(DrawKey key, double mean)
{
    double b = 0.931 + 2.53 * sqrt(mean);
    double a = -0.059 + 0.02483 * b;
    for (uint32_t attempt = 0;; attempt++) {
        UniformPair pair = uniforms(key, attempt);
        double centred = pair.first - 0.5;
        double margin = 0.5 - fabs(centred);
        double count = floor((2 * a / margin + b) * centred + mean + 0.43);
        if (margin >= 0.07 && pair.second <= 0.9277 - 3.6224 / (b - 2))
            return count;
        if (count < 0 || (margin < 0.013 && pair.second > margin))
            continue;
        int sign = 0;
        double hat = pair.second * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
        if (log(hat) <= count * log(mean) - mean - lgamma_r(count + 1, &sign))
            return count;
    }
}

static double poisson(DrawKey key, double mean)
{
    if (!(mean >= 0 && isfinite(mean)))
        return NAN;
    return mean < LARGE_POISSON_MEAN ? poisson_by_inversion(uniforms(key, 0).first, mean)
                                     : poisson_by_rejection(key, mean);
}

double draw_value(Op op, DrawKey key, const double args[MAX_ARGS])
{
    switch (op) {
    case OP_NORMAL:
        return normal(key, 0);
    case OP_NORMAL_BETWEEN:
        return normal_between(key, args[0], args[1]);
    case OP_POISSON:
        return poisson(key, args[0]);
    default:
        return uniforms(key, 0).first;
    }
}
