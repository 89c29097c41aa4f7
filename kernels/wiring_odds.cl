// Runs a job's tapes as the host's evaluate_synapse does. Interpreting them lets one program serve every network.

typedef struct {
    real values[MOST_VALUES];
    global const Job *job;
} Odds;

#define ARRAY_OF(job, Type, offset) ((global const Type *)((global const double *)(job) + (offset)))

INLINE void begin_odds(Odds *odds, global const Job *job)
{
    odds->job = job;
    for (uint i = 0; i < job->size; i++)
        odds->values[i] = ARRAY_OF(job, double, job->constants)[i];
}

// `place` is a synapse's, or for bounds a node of the tree.
SELDOM void interpret(Odds *odds, global const Routine *routine, long source, long target, long place)
{
    global const Job *job = odds->job;
    for (uint i = 0; i < routine->count; i++) {
        const Operation next = ARRAY_OF(job, Operation, routine->operations)[i];
        const real args[3] = {odds->values[next.args[0]], odds->values[next.args[1]], odds->values[next.args[2]]};
        real value;
        if (next.op == OP_PRE_FIXED || next.op == OP_POST_FIXED)
            value = ARRAY_OF(job, double, next.index)[next.op == OP_PRE_FIXED ? source : target];
        else if (next.op == OP_GIVEN)
            value = ARRAY_OF(job, double, job->tree)[place * 2 * job->rule.names + next.index];
        else if (next.op == OP_TABLE)
            value = interpolated(ARRAY_OF(job, double, next.index), args[0]);
        else if (next.op >= OP_UNIFORM && next.op <= OP_POISSON)
            value = fixed_draw(next.op, synapse_key(job->rule.seed, next.index, source, place, job->rule.trial), args);
        else
            operate(next.op, args, &value);
        odds->values[next.result] = value;
    }
}

INLINE void evaluate(Odds *odds, global const Routine *routine, long source, long target, long place, real *roots)
{
    if (routine->count)
        interpret(odds, routine, source, target, place);
    roots[0] = odds->values[routine->roots[0]];
    roots[1] = odds->values[routine->roots[1]];
}

INLINE real chance_of(Odds *odds, long source, long target, long place)
{
    real roots[2];
    evaluate(odds, &odds->job->chance, source, target, place, roots);
    return roots[0];
}

// The tape reads only the cell of the row's own end.
INLINE void bound_chances(Odds *odds, long row, long node, real *bounds)
{
    evaluate(odds, &odds->job->bounds, row, row, node, bounds);
}
