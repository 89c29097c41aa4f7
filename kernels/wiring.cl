// Draws an instance of a projection straight into the wires, a work-item to a row. It is done twice: first to count and
// survey, which sizes the rows, and then to write.

// `lengths` is by source, and has one more entry, which is set if this cannot be done here.
kernel void count_pairs(global const Job *job, global uint *lengths, long first, long count)
{
    if (get_global_id(0) >= count)
        return;
    Odds odds;
    begin_odds(&odds, job);
    Walk walk = block_of_pairs(job->rule, &odds, first + get_global_id(0));
    for (long source; (source = next_source_of_pair(&walk)) >= 0;)
        atomic_inc(lengths + source);
    if (walk.found < walk.wanted)
        atomic_or(lengths + job->rule.cells[PRE], 1);
}

INLINE void write_synapse(global const Job *job, global uint *wires, long source, uint at, uint word, real amount,
                          real scale)
{
    global const ulong *entry =
        (global const ulong *)wires + (job->table + ARRAY_OF(job, uint, job->places[PRE])[source]);
    global uint *row = wires + entry[0];
    global uint *extra = row + (uint)(entry[1] - entry[0]) / (1 + job->amount_words) + (size_t)at * job->amount_words;
    row[at] = word;
    if (job->amount_words == 1) {
        extra[0] = as_uint((float)(scale * (float)amount));
    } else if (job->amount_words == 2) {
        extra[0] = as_uint2(scale * amount).x;
        extra[1] = as_uint2(scale * amount).y;
    }
}

// `kept` counts each source's synapses onto the rank's own places. Under `indegree` they join their rows in any order,
// which changes no sum.
kernel void draw_rows(global const Job *job, global const uint *lengths, long first, long count, global uint *kept,
                      global uint *taken, global Tally *tallies, global uint *wires, double scale)
{
    const size_t item = get_global_id(0);
    if (item >= count)
        return;
    Odds odds;
    begin_odds(&odds, job);
    const Rule rule = job->rule;
    const long row = first + item;
    const bool by_target = rule.kind == WIRE_INDEGREE;
    Walk walk = walk_of(rule, &odds, row, rule.kind == WIRE_TOTAL ? lengths[row] : rule.amount);
    Survey survey = NO_SYNAPSES;
    uint own = 0;
    for (long cell; (cell = next_cell(&walk, by_target ? taken + (item << rule.taken_bits) : taken)) >= 0;) {
        const long source = by_target ? cell : row, target = by_target ? row : cell;
        const uint place = ARRAY_OF(job, uint, job->places[POST])[target];
        const bool is_own = place - job->first_place < job->own_places;
        if (wires && !is_own)
            continue;
        real values[2];
        evaluate(&odds, &job->values, source, target, by_target ? target : walk.found - 1, values);
        const uint word = place | delay_bits(job->timing, values[0], values[1], &survey);
        if (!is_own)
            continue;
        const uint at = by_target ? atomic_inc(kept + source) : own++;
        if (wires)
            write_synapse(job, wires, source, at, word, values[1], scale);
    }
    if (!by_target)
        kept[row] = own;
    tallies[item] = (Tally){survey, walk.found, walk.found < walk.wanted || walk.effort <= 0 || walk.undefined >= 0};
}
