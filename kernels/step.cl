// One step of an error-controlled method: how long it may be, and the element anywhere within it.

#define STATES AT_LEAST_ONE(MOVING)
#define EACH_STATE(i) OVER_SLOTS for (int i = 0; i < MOVING; i++)
// A large model's slopes are compiled once, and a small one's into every stage.
#if UNROLL > 1
#define EACH_STAGE(s, count) _Pragma("unroll") for (int s = 0; s < (count); s++)
#else
#define EACH_STAGE(s, count) _Pragma("unroll 1") for (int s = 0; s < (count); s++)
#endif

typedef struct {
    scalar stop; // where steps end: the duration, or a time at which a program pauses the run
    scalar stop_low;
    scalar duration;
    scalar longest_step;
    scalar tolerance;
    scalar absolute_tolerance;
    scalar worth_turning; // a stiff element changes its method only with this many steps to go
} Limits;

// Time is high + low, which lets short steps add up late in a run.
typedef struct {
    real high;
    real low;
} Time;

typedef struct {
    real length;
    Time end;
    real latest; // the model sees no later time, so it sees no switch within the step
    truth lands; // on a switch, or on the run's end
    truth lost;  // a delay reaches past the history
    real stages[9][STATES];
    real ends[STATES];
    real errors[STATES]; // squared, as shares of what is allowed
    real curve[3][STATES];
    truth limited_by_stability;
} Step;

INLINE Time time_of(const Element *element)
{
    return (Time){element->state[TIME], element->state[TIME_LOW]};
}

INLINE Time time_after(Time time, real length)
{
    const real carried = time.low + length;
    const real high = time.high + carried;
    return (Time){high, carried - (high - time.high)};
}

INLINE real time_between(Time from, Time to)
{
    return (to.high - from.high) + (to.low - from.low);
}

INLINE Time time_if(truth condition, Time then, Time otherwise)
{
    return (Time){choose(condition, then.high, otherwise.high), choose(condition, then.low, otherwise.low)};
}

INLINE Time time_within(const Step *step, const Element *element, real share)
{
    return time_if(share < 1, time_after(time_of(element), share * step->length), step->end);
}

INLINE void set_time_within(Element *moved, const Step *step, const Element *element, real share)
{
    const Time time = time_within(step, element, share);
    moved->state[TIME] = fmin(time.high, step->latest);
    moved->state[TIME_LOW] = time.low;
}

// Takes `moved`, a copy of the element, this share of the way through the step.
INLINE void move_within(Element *moved, const Step *step, const Element *element, real share)
{
    EACH_STATE(i) {
        const real start = element->state[i];
        const real inside =
            on_curve(start, step->ends[i] - start, step->curve[0][i], step->curve[1][i], step->curve[2][i], share);
        moved->state[i] = choose(share < 1, inside, step->ends[i]);
    }
    set_time_within(moved, step, element, share);
}

enum { WATCH_SWITCHES, WATCH_CHANGES, WATCH_STRIDES, WATCH_REACH, WATCHES };

INLINE real watched(const Element *element, real until, int what)
{
    real results[WATCHES];
    watch(element, 0, &until, results);
    return results[what];
}

// Ends the step at the first time by `until` where `what` holds, found by halving in the bits of the time.
INLINE void land_on_first(Step *step, const Element *element, Limits limits, truth lanes, real until, int what)
{
    bits high = bits_of(until);
    bits low = min(bits_of(fmax(element->state[TIME], limits.duration * LITERAL(0x1p-80))), high - 1);
    while (any_lane(lanes && high - low > 1)) {
        const bits middle = low + ((high - low + 1) >> 1);
        const truth passed = watched(element, real_from_bits(middle), what) != 0 || middle == high;
        high = passed ? middle : high;
        low = passed ? low : middle;
    }
    step->end = time_if(lanes, (Time){real_from_bits(high), 0}, step->end);
    step->latest = choose(lanes, real_from_bits(low), step->latest);
    step->lands = step->lands || lanes;
}

// Bounds can be too wide to rule a switch out, as for sin(t)^2 + cos(t)^2 > 1.000001. Such a false alarm may not hold
// the step below this share of the run.
#define FALSE_ALARM_SHARE LITERAL(0x1p-17)

INLINE void land_on_switch(Step *step, const Element *element, Limits limits, truth going)
{
    const real least_end = fmin(step->end.high, fused(limits.duration, FALSE_ALARM_SHARE, element->state[TIME]));
    const truth switches = going && watched(element, step->end.high, WATCH_SWITCHES) != 0;
    if (!any_lane(switches))
        return;
    land_on_first(step, element, limits, switches, step->end.high, WATCH_SWITCHES);
    const truth held_back =
        switches && step->end.high < least_end && watched(element, step->end.high, WATCH_CHANGES) == 0;
    if (any_lane(held_back))
        land_on_first(step, element, limits, held_back, least_end, WATCH_CHANGES);
}

INLINE void end_after(Step *step, const Element *element, truth lanes, real length)
{
    step->length = choose(lanes, length, step->length);
    step->end = time_if(lanes, time_after(time_of(element), length), step->end);
    step->latest = choose(lanes, fmin(step->latest, step->end.high), step->latest);
    step->lands = step->lands && !lanes;
}

INLINE void plan_step(Step *step, const Element *element, Limits limits, truth going)
{
    const Time now = time_of(element);
    const real reach = watched(element, now.high, WATCH_REACH);
    real length = fmin(fmin(element->state[NEXT_LENGTH], limits.longest_step), fabs(reach));
#pragma unroll
    for (int hold = FIRST_HOLD; hold < FIRST_HOLD + HOLDS; hold++)
        length = choose(element->state[hold] > 0, fmin(length, element->state[hold]), length);
    step->lost = reach < 0;
    step->end = time_after(now, length);
    step->lands = step->end.high >= limits.stop;
    step->end = time_if(step->lands, (Time){limits.stop, limits.stop_low}, step->end);
    step->latest = step->end.high;
    if (SWITCHES)
        land_on_switch(step, element, limits, going);
    step->length = choose(step->lands, time_between(now, step->end), length);
    truth hasty = going;
    for (int halvings = 0; halvings < 2 * MANTISSA_BITS; halvings++) {
        hasty = hasty && watched(element, step->latest, WATCH_STRIDES) > 1;
        if (!any_lane(hasty))
            break;
        end_after(step, element, hasty, step->length / 2);
    }
}

INLINE real inverse_allowance(const Step *step, const Element *element, Limits limits, int i)
{
    return fast_reciprocal(
        fused(fmax(fabs(element->state[i]), fabs(step->ends[i])), limits.tolerance, limits.absolute_tolerance));
}

INLINE real squared_share(const Step *step, const Element *element, Limits limits, int i, real error)
{
    const real share = error * inverse_allowance(step, element, limits, i);
    return share * share;
}

INLINE void weigh_stages(const Step *step, constant scalar *weights, int count, real *sums)
{
    EACH_STATE(i)
        sums[i] = count ? weights[0] * step->stages[0][i] : 0;
    EACH_STAGE(s, count)
        if (s > 0 && weights[s] != 0)
            EACH_STATE(i)
                sums[i] = fused(weights[s], step->stages[s][i], sums[i]);
}
