// The parts of a fixed step that are the same alone and in a grid.

INLINE void remember(const Element *element, long step, const real *row)
{
#if HISTORY_WORDS
#pragma unroll
    for (int word = 0; word < HISTORY_WORDS; word++)
        *history_word(element->history, step, word) = row[word];
#endif
}

INLINE void integrate_and_remember(Element *element, long step, const real *given)
{
    real row[AT_LEAST_ONE(HISTORY_WORDS)];
    integrate(element, step, given, row);
    remember(element, step, row);
}

// `weight` is 0 until the transient is over. Only the lanes in `logs` log their events.
INLINE void react_at(Run *run, long first, Element *element, long step, real weight, truth logs)
{
    real reactions[REACTIONS];
    react(element, step, &weight, reactions);
    log_events(run, first, element, reactions, logs, step);
}

// What follows once the states have reached `step`.
INLINE void end_step(Run *run, long first, Element *element, long step, uint place, real weight, truth logs)
{
    next_draws(element, step, place);
    react_at(run, first, element, step, weight, logs);
    measure(element, step, &weight, 0);
}
