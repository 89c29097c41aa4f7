// The functions that stages call. The fast ones are good to a few roundings; docs/speed.md has the bounds.
// The host compiles this file too. Under PORTABLE the fast ones give the same bits there and on every device.

INLINE real fused(real a, real b, real c)
{
#ifdef PORTABLE
    return a * b + c; // not every host has the instruction
#else
    return fma(a, b, c);
#endif
}

INLINE real choose(truth condition, real then, real otherwise)
{
    return condition ? then : otherwise;
}

INLINE real one_if(truth condition)
{
    return choose(condition, 1, 0);
}

INLINE truth nonzero(real x)
{
    return x != 0;
}

// Unlike clamp, it lets NaN through.
INLINE real bounded(real x, real low, real high)
{
    x = choose(x < low, low, x);
    return choose(x > high, high, x);
}

INLINE real finite_part(real x)
{
    return choose(fabs(x) < INFINITY, x, 0);
}

INLINE real exprel(real x)
{
    return choose(x == 0, 1, expm1(x) / x);
}

// Unlike fmod, this gives the 0 of paper for mod(1, 0.1). A remainder of the wrong sign is a rounded 0.
INLINE real floored_mod(real a, real b)
{
    real rest = a - b * floor(a / b);
    return choose(b > 0 ? rest < 0 : rest > 0, 0, rest);
}

// Lane by lane, since vector pow has been wrong on some CPUs.
INLINE real exact_power(real base, real exponent)
{
    Lanes x = {base}, y = {exponent};
    EACH_LANE(lane)
        x.at[lane] = pow(x.at[lane], y.at[lane]);
    return x.all;
}

INLINE real horner(real x, constant scalar *coefficients, int count)
{
    real sum = coefficients[0];
#pragma unroll
    for (int i = 1; i < count; i++)
        sum = fused(sum, x, coefficients[i]);
    return sum;
}

#define SERIES(name, x) horner(x, name, sizeof(name) / sizeof(scalar))

#ifndef HARDWARE_RECIPROCAL
INLINE real fast_reciprocal(real x)
{
    return 1 / x;
}
#endif

#ifndef HARDWARE_FUNCTIONS
INLINE real fast_sqrt(real x)
{
    return sqrt(x);
}

// 2^n * (1 + f*series(f)) for x = n + f. The ends of the exponent's range give 0 and infinity.
INLINE real fast_exp2(real x)
{
    x = bounded(x, -EXPONENT_BIAS, EXPONENT_BIAS + 1);
    real biased = x + (ROUNDER + EXPONENT_BIAS);
    real f = x - (biased - (ROUNDER + EXPONENT_BIAS));
    return fused(f, SERIES(exp2_series, f), 1) * real_from_bits(bits_of(biased) << MANTISSA_BITS);
}

// n + s*series(s^2) for x = 2^n * m, with m near 1 and s = (m - 1)/(m + 1).
INLINE real fast_log2(real x)
{
    bits n = (bits_of(x) - bits_of((real)LITERAL(0.70710678118654752))) >> MANTISSA_BITS;
    real m = real_from_bits(bits_of(x) - (n << MANTISSA_BITS));
    real s = (m - 1) * fast_reciprocal(m + 1);
    real inside = choose(x < INFINITY, fused(s, SERIES(log2_series, s * s), to_real(n)), x);
    return choose(x >= LEAST_NORMAL, inside, choose(x >= 0, -INFINITY, NAN));
}
#endif

INLINE real fast_exp(real x)
{
    return fast_exp2(LITERAL(1.4426950408889634) * x);
}

INLINE real fast_log(real x)
{
    return LITERAL(0.69314718055994531) * fast_log2(x);
}

INLINE real fast_power(real base, real exponent)
{
    real size = choose(exponent == 0 || fabs(base) == 1, 1, fast_exp2(exponent * fast_log2(fabs(base))));
    real parity = exponent - 2 * floor(LITERAL(0.5) * exponent);
    return choose(base < 0, choose(parity == 0, size, choose(parity == 1, -size, NAN)), size);
}

// Within a quarter turn of zero.
INLINE real near_sine(real r)
{
    return fused(r * (r * r), SERIES(sine_series, r * r), r);
}

// The sine of x - half_turns*pi, negated where the last bit of `parity` is set.
INLINE real sine_after(real x, real half_turns, real parity)
{
    real sine = near_sine(bounded(fused(half_turns, -PI_LOW, fused(half_turns, -PI_HIGH, x)), -2, 2));
    return real_from_bits(bits_of(sine) ^ (bits_of(parity) << (8 * sizeof(scalar) - 1)));
}

INLINE real fast_sin(real x)
{
    real nearest = fused(x, LITERAL(0.31830988618379067), ROUNDER);
    return sine_after(x, nearest - ROUNDER, nearest);
}

INLINE real fast_cos(real x)
{
    real nearest = fused(x, LITERAL(0.31830988618379067), LITERAL(0.5)) + ROUNDER;
    return sine_after(x, (nearest - ROUNDER) - LITERAL(0.5), nearest);
}
