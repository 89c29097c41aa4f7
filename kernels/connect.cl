// The rules of random wiring. Each row has its own stream of draws, so threads change nothing. The host compiles this
// file too. Whoever includes it has `Odds`, and `chance_of` and `bound_chances` over it.

enum { WORTH_SPLITTING = 8, PATIENCE = 64, MOST_MISSES = 1 << 24 };

typedef struct {
    Rule rule;
    Odds *odds;
    DrawStream draws;
    long row;
    long wanted; // under a rule that counts
    long found;
    long misses;
    long effort;    // that is left
    long undefined; // the first cell whose chance was NaN, or -1
    // The next range to look at: a node of the tree, and its cells.
    long node;
    long first;
    long length;
    // What is left of the range at hand, and its bounds.
    long cell;
    long end;
    real bounds[2];
    real per_log;
} Walk;

INLINE Walk walk_of(Rule rule, Odds *odds, long row, long wanted)
{
    return (Walk){rule,
                  odds,
                  {{rule.seed, 0, (uint)row, rule.trial}},
                  row,
                  wanted,
                  .effort = rule.effort,
                  .undefined = -1,
                  .node = 1,
                  .length = rule.leaves * LEAF_CELLS};
}

INLINE long cells_across(const Walk *walk)
{
    return walk->rule.across == PRE ? walk->rule.cells[PRE] : walk->rule.cells[POST];
}

INLINE long draw_below(Walk *walk, long bound)
{
    return (long)(next_draw(&walk->draws) * (real)bound);
}

// Its draws are apart from those of the synapses that are made.
INLINE real chance_between(Walk *walk, long source, long target)
{
    walk->effort--;
    return chance_of(walk->odds, source, target, -2 - target);
}

INLINE real chance_with(Walk *walk, long cell)
{
    const bool to_target = walk->rule.across == POST;
    const real chance = chance_between(walk, to_target ? walk->row : cell, to_target ? cell : walk->row);
    walk->undefined = isnan(chance) && walk->undefined < 0 ? cell : walk->undefined;
    return chance;
}

// A range is split until its chances are much alike, or it would give few candidates.
INLINE bool next_range(Walk *walk)
{
    const long cells = cells_across(walk);
    while (walk->first < cells) {
        walk->effort--;
        bound_chances(walk->odds, walk->row, walk->node, walk->bounds);
        const real high = walk->bounds[1] = fmin(walk->bounds[1], 1.0);
        walk->cell = walk->first;
        walk->end = walk->first + walk->length < cells ? walk->first + walk->length : cells;
        if (walk->node < walk->rule.leaves && walk->rule.names && !(walk->bounds[0] >= high / 2) &&
            high * (real)(walk->end - walk->first) > WORTH_SPLITTING) {
            walk->node *= 2;
            walk->length /= 2;
            continue;
        }
        walk->first += walk->length;
        for (walk->node++; walk->node % 2 == 0; walk->node /= 2)
            walk->length *= 2;
        if (high > 0) {
            walk->per_log = 1 / log1p(-high);
            return true;
        }
    }
    walk->cell = walk->end;
    return false;
}

// It jumps from one candidate to the next at the range's greatest chance, and keeps each in proportion to its own.
INLINE long next_by_chance(Walk *walk)
{
    while (walk->effort-- > 0 && (walk->cell < walk->end || next_range(walk))) {
        const real high = walk->bounds[1];
        if (high < 1) {
            const real gap = fast_log(next_draw(&walk->draws)) * walk->per_log;
            walk->cell += gap < (real)walk->end ? (long)gap : walk->end;
        }
        const long cell = walk->cell++;
        if (cell < walk->end && (walk->bounds[0] >= high || next_draw(&walk->draws) * high < chance_with(walk, cell)))
            return cell;
    }
    return -1;
}

// Where a hash table has 1 + `cell`, or else the 0 in whose place it would be.
INLINE global uint *entry_for(const Walk *walk, global uint *taken, long cell)
{
    uint at = (uint)cell * 0x9E3779B9u >> (32 - walk->rule.taken_bits);
    while (taken[at] && taken[at] != cell + 1)
        at = (at + 1) & ((1u << walk->rule.taken_bits) - 1);
    return taken + at;
}

// By drawing until one is new and allowed. It stops short where that is slow.
INLINE long next_source(Walk *walk, global uint *taken)
{
    for (uint at = 0; !walk->found && at >> walk->rule.taken_bits == 0; at++)
        taken[at] = 0;
    for (; walk->found < walk->wanted && walk->misses < PATIENCE + 2 * walk->found; walk->misses++) {
        const long source = draw_below(walk, walk->rule.cells[PRE]);
        global uint *entry = entry_for(walk, taken, source);
        if (!*entry && chance_with(walk, source) > 0) {
            *entry = (uint)source + 1;
            return source;
        }
    }
    return -1;
}

// `total` first draws its pairs only to count each source's, in blocks. Each row then draws as many targets anew,
// which gives the same distribution with nothing to sort.
INLINE Walk block_of_pairs(Rule rule, Odds *odds, long block)
{
    const long left = rule.amount - block * PAIRS_AT_ONCE;
    Walk walk = walk_of(rule, odds, block, left < PAIRS_AT_ONCE ? left : PAIRS_AT_ONCE);
    walk.draws.key.draw = 1;
    return walk;
}

INLINE long next_source_of_pair(Walk *walk)
{
    for (long misses = 0; walk->found < walk->wanted && misses < MOST_MISSES && walk->effort > 0; misses++) {
        const long source = draw_below(walk, walk->rule.cells[PRE]);
        if (chance_between(walk, source, draw_below(walk, walk->rule.cells[POST])) > 0) {
            walk->found++;
            return source;
        }
    }
    return -1;
}

INLINE long next_target(Walk *walk)
{
    while (walk->found < walk->wanted && walk->effort > 0) {
        const long target = draw_below(walk, walk->rule.cells[POST]);
        if (chance_with(walk, target) > 0)
            return target;
    }
    return -1;
}

// Gives -1 at the end of the row.
INLINE long next_cell(Walk *walk, global uint *taken)
{
    const long cell = walk->rule.kind == WIRE_BY_CHANCE  ? next_by_chance(walk)
                      : walk->rule.kind == WIRE_INDEGREE ? next_source(walk, taken)
                                                         : next_target(walk);
    walk->found += cell >= 0;
    return cell;
}
