// Draws that are more than a formula in a uniform one. The host compiles this file too, for its own draws.
// Whoever includes it has `Retries`, and `uniform_pair` and `standard_normal` over it.

// Robert 1995, Statistics and Computing 5, 121-125: a wide interval is hit by chance, and a narrow or far one by an
// exponential that starts at its near end.
SELDOM real normal_between(Retries retries, real low, real high)
{
    const truth mirrored = high < -low;
    const real near = choose(mirrored, -high, low);
    const real far = choose(mirrored, -low, high);
    const truth wide = near < LITERAL(-0.5);
    const real excess = 2 / (near + sqrt(near * near + 4));
    const real rate = near + excess;
    const real within = expm1(-rate * (far - near));
    real value = NAN;
    truth wanting = near <= far && near < INFINITY;
    for (unsigned attempt = 0; any_lane(wanting); attempt++) {
        real pair[2];
        uniform_pair(retries, attempt, pair);
        const real beyond = -log1p(pair[0] * within) / rate;
        const real tried = choose(wide, standard_normal(pair[0], pair[1]), fmin(near + beyond, far));
        const real miss = beyond - excess;
        const truth kept =
            (wide && tried >= near && tried <= far) || (!wide && !(2 * fast_log(pair[1]) > -miss * miss));
        value = choose(wanting, tried, value);
        wanting = wanting && !kept;
    }
    return choose(mirrored, -value, value);
}

#define LARGE_POISSON_MEAN 10

// Small shares give the large counts, since a float has its digits near zero.
INLINE real poisson_by_inversion(real share, real mean)
{
    real chance = fast_exp(-mean);
    real tail = choose(mean < LITERAL(0.01), mean * (1 - mean / 2 * (1 - mean / 3 * (1 - mean / 4))), 1 - chance);
    real count = 0;
    // Rounding leaves the tail a little above or below zero, where the chance of one more has long vanished.
    for (truth more = share < tail; any_lane(more); more = more && share < tail && chance * 4096 > tail) {
        count = choose(more, count + 1, count);
        chance *= mean / fmax(count, 1);
        tail -= chance;
    }
    return count;
}

// The logarithm of a count's chance, by Stirling's series in a form that keeps its digits at any mean.
INLINE real poisson_log_chance(real count, real mean)
{
    const real gap = count - mean;
    const real inverse = 1 / count;
    const real correction =
        inverse * (LITERAL(1.0) / 12 - inverse * inverse * (LITERAL(1.0) / 360 - inverse * inverse / 1680));
    const real spread = fast_log(LITERAL(6.283185307179586) * count) / 2;
    return choose(count > 0, gap - count * log1p(gap / mean) - spread - correction, -mean);
}

// Transformed rejection with squeeze: Hörmann 1993, Insurance: Mathematics and Economics 12, 39-45.
SELDOM real poisson_by_rejection(Retries retries, real mean, truth wanting)
{
    const real b = LITERAL(0.931) + LITERAL(2.53) * sqrt(mean);
    const real a = LITERAL(-0.059) + LITERAL(0.02483) * b;
    const real whole_mean = floor(mean);
    real value = 0;
    for (unsigned attempt = 0; any_lane(wanting); attempt++) {
        real pair[2];
        uniform_pair(retries, attempt, pair);
        const real centred = pair[0] - LITERAL(0.5);
        const real margin = LITERAL(0.5) - fabs(centred);
        const real count = whole_mean + floor((2 * a / margin + b) * centred + (mean - whole_mean) + LITERAL(0.43));
        const real hat =
            pair[1] * (LITERAL(1.1239) + LITERAL(1.1328) / (b - LITERAL(3.4))) / (a / (margin * margin) + b);
        truth kept = margin >= LITERAL(0.07) && pair[1] <= LITERAL(0.9277) - LITERAL(3.6224) / (b - 2);
        if (any_lane(wanting && !kept))
            kept = kept || (count >= 0 && !(margin < LITERAL(0.013) && pair[1] > margin) &&
                            fast_log(hat) <= poisson_log_chance(count, mean));
        value = choose(wanting, count, value);
        wanting = wanting && !kept;
    }
    return value;
}

INLINE real poisson(Retries retries, real share, real mean)
{
    const truth valid = mean >= 0 && mean < INFINITY;
    const truth large = valid && mean >= LARGE_POISSON_MEAN;
    real count = poisson_by_inversion(share, choose(valid && !large, mean, 0));
    if (any_lane(large))
        count = choose(large, poisson_by_rejection(retries, mean, large), count);
    return choose(valid, count, NAN);
}
