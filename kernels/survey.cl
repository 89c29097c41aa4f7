// Looks through an accepted step for the first change in a condition, and for what measures must see.

#define FIRST_CROSSING LEVELS
#define FIRST_PEAK (FIRST_CROSSING + CROSSINGS)
#define MARGINS (FIRST_PEAK + PEAKS + CURVES)
#define EACH_MARGIN(i, first, end) _Pragma("unroll") for (int i = first; i < (end); i++)
#define PIECES 4

// In shares of the step.
typedef struct {
    real unchanged; // the last place before `end` where all is as at the start
    real end;
    truth cut;   // something changes at `end`
    truth rough; // a longer step would outrun the places looked at
    real peaks[AT_LEAST_ONE(PEAKS)];
} Survey;

INLINE void margins_within(const Step *step, const Element *element, real share, real *values)
{
    Element moved = *element;
    move_within(&moved, step, element, share);
    margins(&moved, 0, 0, values);
}

INLINE truth levels_differ(const real *values, const real *first)
{
    truth differ = 0;
    EACH_MARGIN(i, 0, LEVELS)
        differ = differ || values[i] < first[i] || values[i] > first[i];
    return differ;
}

// The turning point of the parabola through three places round `middle`; its value is NaN if it lies outside them.
INLINE real turning_point(real before, real middle, real after, int place, real *share)
{
    const real offset = (before - after) / (2 * ((before - middle) + (after - middle)));
    *share = (place + offset) / PIECES;
    return choose(fabs(offset) <= 1, fused(offset, (after - before) / 4, middle), NAN);
}

typedef real Looks[PIECES + 1][AT_LEAST_ONE(MARGINS)];

// Where a margin may cross zero and come back between two of the places looked at.
INLINE real first_graze(Looks looks)
{
    real first = INFINITY;
    EACH_MARGIN(i, FIRST_CROSSING, FIRST_PEAK) {
#pragma unroll
        for (int place = 1; place < PIECES; place++) {
            real share;
            const real middle = looks[place][i];
            const real turn = turning_point(looks[place - 1][i], middle, looks[place + 1][i], place, &share);
            first = choose(turn * middle < LITERAL(0.1) * middle * middle && share > 0, fmin(first, share), first);
        }
    }
    return first;
}

INLINE real highest_place(Looks looks, int i)
{
    real highest = -INFINITY, found = 0;
#pragma unroll
    for (int place = 1; place < PIECES; place++) {
        real share;
        const real middle = looks[place][i];
        const real turn = turning_point(looks[place - 1][i], middle, looks[place + 1][i], place, &share);
        // The parabola round the highest place is the truest.
        const truth higher = turn >= middle && middle > highest;
        found = choose(higher, share, found);
        highest = choose(higher, middle, highest);
    }
    return found;
}

INLINE truth is_rough(Looks looks)
{
    truth rough = 0;
    EACH_MARGIN(i, FIRST_CROSSING, MARGINS) {
        const real a = looks[0][i], b = looks[1][i], c = looks[2][i], d = looks[3][i], e = looks[4][i];
        const real third = fmax(fabs((d - a) - 3 * (c - b)), fabs((e - b) - 3 * (d - c)));
        const real range = fmax(fmax(fmax(a, b), fmax(c, d)), e) - fmin(fmin(fmin(a, b), fmin(c, d)), e);
        rough = rough || third > LITERAL(0.004) * range + sqrt((scalar)EPSILON) * (fabs(c) + 1);
    }
    return rough;
}

INLINE Survey survey_step(const Step *step, const Element *element, Limits limits, truth lanes)
{
    Survey survey = {1, 1, 0, 0};
    if (MARGINS == 0)
        return survey;
    Looks looks;
    EACH_STAGE(place, PIECES + 1)
        margins_within(step, element, (scalar)place / PIECES, looks[place]);
    survey.rough = is_rough(looks);
    EACH_MARGIN(i, 0, PEAKS)
        survey.peaks[i] = highest_place(looks, FIRST_PEAK + i);
    if (LEVELS == 0)
        return survey;

    real high = INFINITY;
#pragma unroll
    for (int place = PIECES; place > 0; place--)
        high = choose(levels_differ(looks[place], looks[0]), (scalar)place / PIECES, high);
    real tried = first_graze(looks);
    truth grazes = lanes && tried < high;
    real low = choose(high < INFINITY, high - LITERAL(1.0) / PIECES, 0);
    const scalar resolution = fmax(limits.tolerance / 256, 2 * EPSILON);
    // The first round tries the graze, and the rest halve.
    for (int round = 0; round < 64; round++) {
        const truth halves = lanes && !grazes && high < INFINITY && high - low > resolution * high;
        if (!any_lane(halves || grazes))
            break;
        tried = choose(grazes, tried, (low + high) / 2);
        real values[AT_LEAST_ONE(MARGINS)];
        margins_within(step, element, tried, values);
        const truth changed = levels_differ(values, looks[0]);
        high = choose((halves || grazes) && changed, tried, high);
        low = choose(grazes && changed, floor(PIECES * tried) / PIECES, choose(halves && !changed, tried, low));
        grazes = 0;
    }
    survey.cut = lanes && high < INFINITY;
    survey.end = choose(survey.cut, high, 1);
    survey.unchanged = choose(survey.cut, low, 1);
    return survey;
}

// Gauss and Legendre's three points weigh the step. The peaks and the last unchanged place weigh nothing.
INLINE void measure_step(Element *moved, const Step *step, const Element *element, const Survey *survey)
{
    const scalar shares[3] = {LITERAL(0.1127016653792583), LITERAL(0.5), LITERAL(0.8872983346207417)};
    const scalar weights[3] = {LITERAL(5.0) / 18, LITERAL(8.0) / 18, LITERAL(5.0) / 18};
    EACH_STAGE(point, 3 + PEAKS + 1) {
        real share = survey->unchanged, weight = 0;
        if (point < 3) {
            share = shares[point] * survey->end;
            weight = weights[point] * survey->end * step->length;
        } else if (point < 3 + PEAKS) {
            share = fmin(survey->peaks[point - 3], share);
        }
        move_within(moved, step, element, share);
        measure(moved, 0, &weight, 0);
    }
}
