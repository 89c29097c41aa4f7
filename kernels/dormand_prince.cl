// `adaptive`: the explicit pair of orders 5 and 4 of Dormand and Prince 1980, J Comput Appl Math 6, 19-26, with the
// dense output and the test for stiffness of Hairer, Nørsett and Wanner, Solving Ordinary Differential Equations.

#define IS_STIFF_METHOD 0
#define STAGES 7
#define RATIO(top, bottom) (LITERAL(top##.0) / LITERAL(bottom##.0))

constant scalar nodes[STAGES] = {0, RATIO(1, 5), RATIO(3, 10), RATIO(4, 5), RATIO(8, 9), 1, 1};
constant scalar weights[STAGES][STAGES] = {
    {0},
    {RATIO(1, 5)},
    {RATIO(3, 40), RATIO(9, 40)},
    {RATIO(44, 45), -RATIO(56, 15), RATIO(32, 9)},
    {RATIO(19372, 6561), -RATIO(25360, 2187), RATIO(64448, 6561), -RATIO(212, 729)},
    {RATIO(9017, 3168), -RATIO(355, 33), RATIO(46732, 5247), RATIO(49, 176), -RATIO(5103, 18656)},
    {RATIO(35, 384), 0, RATIO(500, 1113), RATIO(125, 192), -RATIO(2187, 6784), RATIO(11, 84)},
};
constant scalar error_weights[STAGES] = {
    RATIO(71, 57600), 0, -RATIO(71, 16695), RATIO(71, 1920), -RATIO(17253, 339200), RATIO(22, 525), -RATIO(1, 40)};
constant scalar curve_weights[STAGES] = {-RATIO(12715105075, 11282082432),  0,
                                         RATIO(87487479700, 32700410799),   -RATIO(10690763975, 1880347072),
                                         RATIO(701980252875, 199316789632), -RATIO(1453857185, 822651844),
                                         RATIO(69997945, 29380423)};

// The step times the fastest rate, squared, near the edge of this method's stability.
#define STABLE_REACH 6

// The first stage is the last step's last, unless a lane is `stale`.
INLINE void try_step(Step *step, const Element *element, Limits limits, truth stale)
{
    const real length = step->length;
    Element inner = *element;
    real last_but_one[STATES];
    EACH_STAGE(s, STAGES) {
        if (s == 0 && !any_lane(stale))
            continue;
        real sums[STATES];
        weigh_stages(step, weights[s], s, sums);
        EACH_STATE(i) {
            last_but_one[i] = inner.state[i];
            inner.state[i] = s ? fused(length, sums[i], element->state[i]) : element->state[i];
        }
        set_time_within(&inner, step, element, nodes[s]);
        slopes(&inner, 0, 0, step->stages[s]);
    }
    real errors[STATES], bends[STATES];
    weigh_stages(step, error_weights, STAGES, errors);
    weigh_stages(step, curve_weights, STAGES, bends);
    real slope_gap = 0, state_gap = 0;
    EACH_STATE(i) {
        step->ends[i] = inner.state[i];
        step->errors[i] = squared_share(step, element, limits, i, length * errors[i]);
        const real change = step->ends[i] - element->state[i];
        step->curve[0][i] = fused(length, step->stages[0][i], -change);
        step->curve[1][i] = fused(-length, step->stages[STAGES - 1][i], change) - step->curve[0][i];
        step->curve[2][i] = length * bends[i];
        slope_gap += squared_share(step, element, limits, i,
                                   length * (step->stages[STAGES - 1][i] - step->stages[STAGES - 2][i]));
        state_gap += squared_share(step, element, limits, i, step->ends[i] - last_but_one[i]);
    }
    step->limited_by_stability = slope_gap > STABLE_REACH * state_gap;
}

INLINE void carry_stages(Step *step, truth moved)
{
    EACH_STATE(i)
        step->stages[0][i] = choose(moved, step->stages[STAGES - 1][i], step->stages[0][i]);
}
