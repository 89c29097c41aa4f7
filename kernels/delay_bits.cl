// The part of a synapse's word that holds its delay, and the survey of what synapses have. The host compiles this too.

#define NO_SYNAPSES ((Survey){INFINITY, 0, INFINITY, 0, 0})

INLINE Survey joined_surveys(Survey a, Survey b)
{
    return (Survey){fmin(a.least_delay, b.least_delay), fmax(a.most_delay, b.most_delay), fmin(a.smallest, b.smallest),
                    fmax(a.largest, b.largest), a.drawn + b.drawn};
}

// Adds the synapse to the survey, where a delay that cannot be kept will show.
INLINE uint delay_bits(Timing timing, real delay, real amount, Survey *survey)
{
    const real steps = round(fmin(delay / timing.dt, timing.longest));
    const real size = fabs(amount);
    *survey = joined_surveys(
        *survey, (Survey){delay < 0 ? delay : steps, steps, size > 0 ? size : INFINITY, size, 0 * delay + 0 * size});
    const bool is_kept = timing.own_delays && steps >= 0 && steps < (real)(1ul << (32 - timing.place_bits));
    return is_kept ? (uint)steps << timing.place_bits : 0;
}
