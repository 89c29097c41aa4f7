// Lists a projection's connections on the host: by the rules of kernels/connect.cl, or from a file.
#include "graph/fixed_draws.h"
#include "plan/chances.h"

#include <stdlib.h>
#include <sys/param.h>

enum { WORTH_THREADS = 1 << 19, MOST_SHARES = 16, ROWS_AT_ONCE = 64, SAMPLED_PAIRS = 1 << 14 };

// One thread's.
typedef struct {
    const Chances *chances;
    double *chance_values;
    double *bound_values;
    uint32_t *taken;
    bool failed; // for want of memory
} Odds;

static Odds odds_of(const Chances *chances)
{
    Odds odds = {chances, tape_values(&chances->chance, 0), tape_values(&chances->bounds, 0),
                 calloc((size_t)1 << chances->rule.taken_bits, sizeof(uint32_t))};
    odds.failed = !odds.chance_values || !odds.bound_values || !odds.taken;
    return odds;
}

static void odds_free(Odds *odds)
{
    free(odds->chance_values);
    free(odds->bound_values);
    free(odds->taken);
}

static inline double chance_of(Odds *odds, int64_t source, int64_t target, int64_t place)
{
    const Tape *tape = &odds->chances->chance;
    if (tape->instructions.count)
        evaluate_synapse(odds->chances->wirer, tape, &(Synapse){{source, target}, place}, odds->chance_values);
    return odds->chance_values[tape->roots[0]];
}

static void bound_chances(Odds *odds, int64_t row, int64_t node, double bounds[2])
{
    const Chances *chances = odds->chances;
    evaluate_synapse(chances->wirer, &chances->bounds,
                     &(Synapse){{row, row}, .given = chances->tree + node * 2 * chances->rule.names},
                     odds->bound_values);
    for (int i = 0; i < 2; i++)
        bounds[i] = odds->bound_values[chances->bounds.roots[i]];
}

#include "kernels/connect.cl"

typedef struct {
    uint32_t *items;
    size_t count;
    size_t room;
} Cells;

static inline void keep_cell(Odds *odds, Cells *cells, int64_t cell)
{
    if (cells->count == cells->room) {
        uint32_t *grown = reallocarray(cells->items, 2 * cells->room + 1024, sizeof *grown);
        odds->failed |= !grown;
        if (!grown)
            return;
        *cells = (Cells){grown, cells->count, 2 * cells->room + 1024};
    }
    cells->items[cells->count++] = (uint32_t)cell;
}

// Where drawing a target's sources was slow, the rest come from a shuffle of all that are allowed.
static void shuffle_sources(Walk *walk, Cells *found)
{
    Cells allowed = {0};
    for (int64_t source = next_by_chance(walk); source >= 0; source = next_by_chance(walk))
        keep_cell(walk->odds, &allowed, source);
    for (size_t left = allowed.count; walk->found < walk->wanted && left > 0; left--) {
        uint32_t *pick = &allowed.items[draw_below(walk, (int64_t)left)];
        if (!*entry_for(walk, walk->odds->taken, *pick)) {
            keep_cell(walk->odds, found, *pick);
            walk->found++;
        }
        *pick = allowed.items[left - 1];
    }
    free(allowed.items);
}

// A row's length goes to `*length`, which under `total` has it already. `*undefined` keeps the first pair, as a number.
static WiringResult list_row(Odds *odds, int64_t row, int64_t *length, Cells *found, int64_t *undefined)
{
    Rule rule = odds->chances->rule;
    Walk walk = walk_of(rule, odds, row, rule.kind == WIRE_TOTAL ? *length : rule.amount);
    for (int64_t cell; (cell = next_cell(&walk, odds->taken)) >= 0;)
        keep_cell(odds, found, cell);
    if (walk.found < walk.wanted)
        shuffle_sources(&walk, found);
    *length = walk.found;
    if (walk.undefined >= 0)
        *undefined = MIN(*undefined, row * rule.cells[POST] + walk.undefined);
    return walk.found < walk.wanted ? TOO_FEW_SOURCES : WIRED;
}

// Many small instances keep the threads awake. Only OpenMP asks.
__attribute__((unused)) static bool is_worth_threads(const Chances *chances)
{
    const ProjectionPlan *projection = chances->wirer->projection;
    double pairs = (double)chances->rule.cells[PRE] * (double)chances->rule.cells[POST];
    double work = chances->rule.kind == WIRE_BY_CHANCE ? pairs / 32 : projection->expected;
    return work * (double)MIN(projection->instances, 8) > WORTH_THREADS;
}

// As if the rows were sources.
static WiringResult list_rows(const Chances *chances, double most, Connections *connections)
{
    int64_t rows = chances->rule.cells[1 - chances->rule.across];
    int64_t blocks = divide_rounding_up(rows, ROWS_AT_ONCE);
    Cells *pieces = NEW_ARRAY(&chances->wirer->arena, Cells, (size_t)blocks);
    int64_t made = 0;
    int64_t undefined = INT64_MAX;
    int result = WIRED;
#pragma omp parallel reduction(max : result) reduction(min : undefined) if (is_worth_threads(chances))
    {
        Odds odds = odds_of(chances);
        result = WIRED;
#pragma omp for schedule(dynamic)
        for (int64_t block = 0; block < blocks; block++) {
            Cells found = {0};
            if ((double)__atomic_load_n(&made, __ATOMIC_RELAXED) > most)
                continue;
            for (int64_t row = block * ROWS_AT_ONCE; row < MIN((block + 1) * ROWS_AT_ONCE, rows); row++)
                if (result == WIRED && !odds.failed)
                    result = list_row(&odds, row, &connections->starts[row + 1], &found, &undefined);
            __atomic_fetch_add(&made, (int64_t)found.count, __ATOMIC_RELAXED);
            pieces[block] = found;
        }
        result = odds.failed ? NO_HOST_MEMORY : result;
        odds_free(&odds);
    }
    result = undefined < INT64_MAX ? UNDEFINED_CHANCE : (double)made > most ? TOO_MANY_SYNAPSES : result;
    chances->wirer->undefined[PRE] = undefined / chances->rule.cells[POST];
    chances->wirer->undefined[POST] = undefined % chances->rule.cells[POST];
    for (int64_t row = 0; row < rows; row++)
        connections->starts[row + 1] += connections->starts[row];
    connections->count = made;
    connections->targets = result == WIRED ? malloc((size_t)made * sizeof *connections->targets + 1) : NULL;
#pragma omp parallel for if (made > WORTH_THREADS)
    for (int64_t block = 0; block < blocks; block++) {
        if (connections->targets && pieces[block].count)
            memcpy(connections->targets + connections->starts[block * ROWS_AT_ONCE], pieces[block].items,
                   pieces[block].count * sizeof *connections->targets);
        free(pieces[block].items);
    }
    return result == WIRED && !connections->targets ? NO_HOST_MEMORY : result;
}

static WiringResult count_pairs(const Chances *chances, int64_t *lengths)
{
    Rule rule = chances->rule;
    int result = WIRED;
#pragma omp parallel reduction(max : result) if (is_worth_threads(chances))
    {
        Odds odds = odds_of(chances);
        int64_t *own = calloc((size_t)rule.cells[PRE], sizeof *own);
        result = odds.failed || !own ? NO_HOST_MEMORY : WIRED;
#pragma omp for
        for (int64_t block = 0; block < divide_rounding_up(rule.amount, PAIRS_AT_ONCE); block++) {
            if (result != WIRED)
                continue;
            Walk walk = block_of_pairs(rule, &odds, block);
            for (int64_t source; (source = next_source_of_pair(&walk)) >= 0;)
                own[source]++;
            result = walk.found < walk.wanted ? TOO_FEW_SOURCES : WIRED;
        }
#pragma omp critical
        for (int64_t source = 0; own && source < rule.cells[PRE]; source++)
            lengths[source] += own[source];
        odds_free(&odds);
        free(own);
    }
    return result;
}

// A stable counting sort of each target's sources, in shares that threads can take.
static void sort_by_source(const uint32_t *listed, Rule rule, Connections *connections)
{
    int64_t count = connections->count;
    int64_t sources = rule.cells[PRE];
    int64_t shares = MAX(1, MIN(MOST_SHARES, count / MAX(WORTH_THREADS / 4, 4 * sources)));
    Arena scratch = {0};
    int64_t *places = NEW_ARRAY(&scratch, int64_t, (size_t)(shares * sources));
#pragma omp parallel for if (count > WORTH_THREADS)
    for (int64_t share = 0; share < shares; share++)
        for (int64_t at = count * share / shares, end = count * (share + 1) / shares; at < end; at++)
            places[share * sources + listed[at]]++;
    for (int64_t source = 0, before = 0; source < sources; connections->starts[++source] = before) {
        for (int64_t share = 0; share < shares; share++) {
            int64_t own = places[share * sources + source];
            places[share * sources + source] = before;
            before += own;
        }
    }
#pragma omp parallel for if (count > WORTH_THREADS)
    for (int64_t share = 0; share < shares; share++)
        for (int64_t at = count * share / shares, end = count * (share + 1) / shares; at < end; at++)
            connections->targets[places[share * sources + listed[at]]++] = (uint32_t)(at / rule.amount);
    arena_free(&scratch);
}

static WiringResult by_target(const Chances *chances, double most, Connections *connections)
{
    Connections listed = {.starts = calloc((size_t)chances->rule.cells[POST] + 1, sizeof *listed.starts)};
    WiringResult result = listed.starts ? list_rows(chances, most, &listed) : NO_HOST_MEMORY;
    if (result == WIRED) {
        connections->count = listed.count;
        connections->targets = malloc((size_t)listed.count * sizeof *connections->targets + 1);
        result = connections->targets ? WIRED : NO_HOST_MEMORY;
    }
    if (result == WIRED)
        sort_by_source(listed.targets, chances->rule, connections);
    connections_free(&listed);
    return result;
}

double likely_synapses(const Chances *chances, double margin)
{
    const ProjectionPlan *projection = chances->wirer->projection;
    Rule rule = chances->rule;
    if (rule.kind != WIRE_BY_CHANCE || !projection->chance->varies)
        return projection->expected;
    Odds odds = odds_of(chances);
    Walk walk = walk_of(rule, &odds, rule.cells[PRE], 0);
    double sum = 0;
    for (int i = 0; !odds.failed && i < SAMPLED_PAIRS; i++) {
        walk.row = draw_below(&walk, rule.cells[PRE]);
        sum += fmin(fmax(chance_with(&walk, draw_below(&walk, rule.cells[POST])), 0), 1);
    }
    odds_free(&odds);
    return (sum - margin * sqrt(sum)) / SAMPLED_PAIRS * (double)rule.cells[PRE] * (double)rule.cells[POST];
}

static WiringResult as_listed(Wirer *wirer, Connections *connections)
{
    const Projection *projection = wirer->projection->projection;
    const Edges *edges = &projection->edges;
    const Node *chance = wirer->projection->chance;
    Tape tape = synapse_tape(wirer, (NodeList){.items = &chance, .count = 1});
    EdgeRange range = edges_of_copy(wirer->plan->experiment, edges, wirer->copy);
    connections->targets = malloc((size_t)(range.end - range.first) * sizeof(uint32_t) + 1);
    connections->edges = malloc((size_t)(range.end - range.first) * sizeof(uint32_t) + 1);
    if (!connections->targets || !connections->edges)
        return NO_HOST_MEMORY;
    for (int64_t edge = range.first; edge < range.end; edge++) {
        evaluate_synapse(wirer, &tape, &(Synapse){{edges->cells[PRE][edge], edges->cells[POST][edge]}, -2 - edge, edge},
                         tape.constants);
        if (tape.constants[tape.roots[0]] > 0) {
            connections->starts[edges->cells[PRE][edge] + 1]++;
            connections->targets[connections->count] = edges->cells[POST][edge];
            connections->edges[connections->count++] = (uint32_t)edge;
        }
    }
    for (int64_t source = 0; source < projection->ends[PRE].count; source++)
        connections->starts[source + 1] += connections->starts[source];
    return WIRED;
}

WiringResult connect_cells(Wirer *wirer, double most, Connections *connections)
{
    const Projection *projection = wirer->projection->projection;
    int64_t sources = projection->ends[PRE].count;
    *connections = (Connections){.starts = calloc((size_t)sources + 1, sizeof *connections->starts),
                                 .by_target = projection->is_by_target};
    if (!connections->starts)
        return NO_HOST_MEMORY;
    if (wirer->projection->expected > most)
        return TOO_MANY_SYNAPSES;
    if (projection->rule == WIRE_LISTED)
        return as_listed(wirer, connections);
    Chances chances = chances_of(wirer);
    // Far too many are refused before they are made.
    if ((double)sources * (double)projection->ends[POST].count > most && likely_synapses(&chances, 6) > most)
        return TOO_MANY_SYNAPSES;
    if (projection->rule == WIRE_INDEGREE)
        return by_target(&chances, most, connections);
    WiringResult result = projection->rule == WIRE_TOTAL ? count_pairs(&chances, connections->starts + 1) : WIRED;
    return result == WIRED ? list_rows(&chances, most, connections) : result;
}

void connections_free(Connections *connections)
{
    free(connections->starts);
    free(connections->targets);
    free(connections->edges);
    *connections = (Connections){0};
}
