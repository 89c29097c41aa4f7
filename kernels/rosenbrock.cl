// `stiff`: the Rosenbrock pair of orders 5 and 4, Rodas5P, of Steinebach 2023, BIT Numerical Mathematics 63, 27.

#define IS_STIFF_METHOD 1
#define STAGES 8
#define GAMMA LITERAL(0.21193756319429014)

// One entry more than there are stages, for the look at the step's middle.
constant scalar nodes[STAGES + 1] = {0,
                                     LITERAL(0.6358126895828704),
                                     LITERAL(0.4095798393397535),
                                     LITERAL(0.9769306725060716),
                                     LITERAL(0.4288403609558664),
                                     1,
                                     1,
                                     1,
                                     LITERAL(0.5)};
constant scalar time_weights[STAGES] = {LITERAL(0.21193756319429014), LITERAL(-0.42387512638858027),
                                        LITERAL(-0.3384627126235924), LITERAL(1.8046452872882734),
                                        LITERAL(2.325825639765069)};
constant scalar state_weights[STAGES][STAGES] = {
    {0},
    {3},
    {LITERAL(2.849394379747939), LITERAL(0.45842242204463923)},
    {LITERAL(-6.954028509809101), LITERAL(2.489845061869568), LITERAL(-10.358996098473584)},
    {LITERAL(2.8029986275628964), LITERAL(0.5072464736228206), LITERAL(-0.3988312541770524),
     LITERAL(-0.04721187230404641)},
    {LITERAL(-7.502846399306121), LITERAL(2.561846144803919), LITERAL(-11.627539656261098),
     LITERAL(-0.18268767659942256), LITERAL(0.030198172008377946)},
    {LITERAL(-7.502846399306121), LITERAL(2.561846144803919), LITERAL(-11.627539656261098),
     LITERAL(-0.18268767659942256), LITERAL(0.030198172008377946), 1},
    {LITERAL(-7.502846399306121), LITERAL(2.561846144803919), LITERAL(-11.627539656261098),
     LITERAL(-0.18268767659942256), LITERAL(0.030198172008377946), 1, 1},
};
constant scalar slope_weights[STAGES][STAGES] = {
    {0},
    {LITERAL(-14.155112264123755)},
    {LITERAL(-17.97296035885952), LITERAL(-2.859693295451294)},
    {LITERAL(147.12150275711716), LITERAL(-1.41221402718213), LITERAL(71.68940251302358)},
    {LITERAL(165.43517024871676), LITERAL(-0.4592823456491126), LITERAL(42.90938336958603),
     LITERAL(-5.961986721573306)},
    {LITERAL(24.854864614690072), LITERAL(-3.0009227002832186), LITERAL(47.4931110020768), LITERAL(5.5814197821558125),
     LITERAL(-0.6610691825249471)},
    {LITERAL(30.91273214028599), LITERAL(-3.1208243349937974), LITERAL(77.79954646070892), LITERAL(34.28646028294783),
     LITERAL(-19.097331116725623), LITERAL(-28.087943162872662)},
    {LITERAL(37.80277123390563), LITERAL(-3.2571969029072276), LITERAL(112.26918849496327), LITERAL(66.9347231244047),
     LITERAL(-40.06618937091002), LITERAL(-54.66780262877968), LITERAL(-9.48861652309627)},
};
constant scalar curve_weights[3][STAGES] = {
    {LITERAL(25.948786856663858), LITERAL(-2.5579724845846235), LITERAL(10.433815404888879),
     LITERAL(-2.3679251022685204), LITERAL(0.524948541321073), LITERAL(1.1241088310450404), LITERAL(0.4272876194431874),
     LITERAL(-0.17202221070155493)},
    {LITERAL(-9.91568850695171), LITERAL(-0.9689944594115154), LITERAL(3.0438037242978453),
     LITERAL(-24.495224566215796), LITERAL(20.176138334709044), LITERAL(15.98066361424651), LITERAL(-6.789040303419874),
     LITERAL(-6.710236069923372)},
    {LITERAL(11.419903575922262), LITERAL(2.8879645146136994), LITERAL(72.92137995996029), LITERAL(80.12511834622643),
     LITERAL(-52.072871366152654), LITERAL(-59.78993625266729), LITERAL(-0.15582684282751913),
     LITERAL(4.883087185713722)},
};

INLINE void fit_curve(Step *step, const Element *last_stage)
{
#pragma unroll
    for (int term = 0; term < 3; term++)
        weigh_stages(step, curve_weights[term], STAGES, step->curve[term]);
    EACH_STATE(i) {
        step->ends[i] = last_stage->state[i] + step->stages[STAGES - 1][i];
        step->curve[1][i] += step->curve[2][i];
        step->curve[2][i] = -step->curve[2][i];
    }
}

// A state that follows a slow one closely ends even a long step in the right place, with its curve far off on the way.
// So one more stage finds how far the curve's middle is from obeying the equations, and that counts as error too.
INLINE void try_step(Step *step, const Element *element, Limits limits, truth stale)
{
    const real inverse_length = fast_reciprocal(step->length);
    const real shift = inverse_length * (1 / GAMMA);
    real factors[AT_LEAST_ONE(FACTORS)];
    factor(element, 0, &shift, factors);
    Element inner = *element;
    EACH_STAGE(s, STAGES + 1) {
        real sums[STATES], slope[STATES];
        if (s < STAGES) {
            weigh_stages(step, state_weights[s], s, sums);
            EACH_STATE(i)
                inner.state[i] = s ? element->state[i] + sums[i] : element->state[i];
            set_time_within(&inner, step, element, nodes[s]);
            weigh_stages(step, slope_weights[s], s, sums);
        } else {
            fit_curve(step, &inner);
            move_within(&inner, step, element, nodes[s]);
            EACH_STATE(i)
                sums[i] = fused(LITERAL(-0.25), step->curve[1][i], element->state[i] - step->ends[i]);
        }
        slopes(&inner, 0, 0, slope);
        const real time_weight = s < STAGES ? time_weights[s] * step->length : 0;
        EACH_STATE(i)
            slope[i] = fused(time_weight, factors[i], fused(inverse_length, sums[i], slope[i]));
        solve(element, 0, factors, slope);
        EACH_STATE(i)
            step->stages[s][i] = slope[i];
    }
    EACH_STATE(i) {
        const real at_end = squared_share(step, element, limits, i, step->stages[STAGES - 1][i]);
        step->errors[i] = at_end + squared_share(step, element, limits, i, step->stages[STAGES][i]);
    }
    step->limited_by_stability = 0;
}

INLINE void carry_stages(Step *step, truth moved)
{
}
