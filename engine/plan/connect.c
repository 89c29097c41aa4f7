// The rules of wiring. Each row of pairs has its own stream of draws, so threads change nothing.
#include "graph/draws.h"
#include "graph/enclose.h"
#include "plan/wiring.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    WORTH_THREADS = 1 << 19,
    MOST_SHARES = 16,
    LEAF_CELLS = 32,
    WORTH_SPLITTING = 8,
    ROWS_AT_ONCE = 64,
    PAIRS_AT_ONCE = 1 << 14,
    PATIENCE = 64,
    MAX_MISSES = 1 << 24
};

// The chance of a pair, and its bounds while one cell is held and the other is anywhere in a range. Ranges are the
// nodes of a binary tree over the cells, which holds the least and the greatest of each value that is borrowed.
typedef struct {
    Wirer *wirer;
    Graph *graph;
    End across; // the end that ranges
    int64_t cells;
    Tape chance;
    Tape bounds;
    size_t leaves;
    LIST(uint32_t) names;
    double *tree; // by node, name, and low or high
} Chances;

typedef struct {
    uint32_t *items;
    size_t count;
    size_t room;
} Cells;

// One thread's way through rows.
typedef struct {
    const Chances *chances;
    double *chance_values;
    double *bound_values;
    Synapse pair;
    DrawStream draws;
    Cells found;
    bool failed; // for want of memory
    bool met_nan;
} Walker;

static Range range_of_input(void *context, const Node *input)
{
    Chances *chances = context;
    Graph *graph = chances->graph;
    if (input->op >= OP_UNIFORM && input->op <= OP_POISSON)
        return input->op == OP_UNIFORM ? constant_range(graph, 0, 1) : constant_range(graph, -INFINITY, INFINITY);
    if (input->op == OP_TABLE)
        return constant_range(graph, -INFINITY, INFINITY);
    if (input->op != OP_PRE_FIXED + chances->across)
        return (Range){0};
    PUSH(graph->arena, chances->names, input->index);
    return (Range){graph_leaf(graph, OP_GIVEN, 2 * chances->names.count - 2),
                   graph_leaf(graph, OP_GIVEN, 2 * chances->names.count - 1)};
}

static void widen(double *range, double low, double high)
{
    range[0] = fmin(range[0], low);
    range[1] = fmax(range[1], high);
}

static Chances chances_of(Wirer *wirer, End across)
{
    Arena *arena = &wirer->arena;
    const Node *chance = wirer->projection->chance;
    Chances chances = {wirer,
                       wirer->plan->network->graph,
                       across,
                       wirer->projection->projection->ends[across].count,
                       synapse_tape(wirer, (NodeList){.items = &chance, .count = 1}),
                       .leaves = 1};
    Range range = enclose(&(Encloser){.graph = chances.graph, .of_input = range_of_input, .context = &chances}, chance);
    chances.bounds = synapse_tape(wirer, (NodeList){.items = (const Node *[]){range.low, range.high}, .count = 2});
    while ((int64_t)chances.leaves * LEAF_CELLS < chances.cells)
        chances.leaves *= 2;
    size_t width = 2 * chances.names.count;
    chances.tree = NEW_ARRAY(arena, double, 2 * chances.leaves * width);
    for (size_t node = 2 * chances.leaves - 1; node > 0; node--) {
        for (size_t i = 0; i < chances.names.count; i++) {
            double *own = chances.tree + node * width + 2 * i;
            const double *values = wirer->borrowed[across][chances.names.items[i]];
            own[0] = INFINITY;
            own[1] = -INFINITY;
            for (size_t child = 2 * node; node < chances.leaves && child <= 2 * node + 1; child++)
                widen(own, chances.tree[child * width + 2 * i], chances.tree[child * width + 2 * i + 1]);
            for (int64_t k = 0, first = ((int64_t)node - (int64_t)chances.leaves) * LEAF_CELLS;
                 first >= 0 && k < MIN(LEAF_CELLS, chances.cells - first); k++)
                widen(own, values[first + k], values[first + k]);
        }
    }
    return chances;
}

static Walker walker_of(const Chances *chances)
{
    Walker walker = {chances, tape_values(&chances->chance, 0), tape_values(&chances->bounds, 0)};
    walker.failed = !walker.chance_values || !walker.bound_values;
    return walker;
}

static void walker_free(Walker *walker)
{
    free(walker->chance_values);
    free(walker->bound_values);
    free(walker->found.items);
}

static void begin_row(Walker *walker, int64_t row)
{
    const Wirer *wirer = walker->chances->wirer;
    walker->pair.cells[1 - walker->chances->across] = row;
    walker->draws =
        (DrawStream){{wirer->seed, 0, (uint32_t)row, (uint32_t)(wirer->copy % wirer->plan->experiment->trials)}};
}

static void keep_cell(Walker *walker, int64_t cell)
{
    Cells *found = &walker->found;
    if (found->count == found->room) {
        uint32_t *grown = reallocarray(found->items, 2 * found->room + 1024, sizeof *grown);
        walker->failed |= !grown;
        if (!grown)
            return;
        *found = (Cells){grown, found->count, 2 * found->room + 1024};
    }
    found->items[found->count++] = (uint32_t)cell;
}

static double chance_with(Walker *walker, int64_t cell)
{
    const Chances *chances = walker->chances;
    walker->pair.cells[chances->across] = cell;
    walker->pair.place = -2 - walker->pair.cells[POST]; // apart from the places of the synapses that are made
    evaluate_synapse(chances->wirer, &chances->chance, &walker->pair, walker->chance_values);
    double chance = walker->chance_values[chances->chance.roots[0]];
    walker->met_nan |= isnan(chance);
    return chance;
}

// It jumps from one candidate to the next at the range's greatest chance, and keeps each in proportion to its own.
static void walk(Walker *walker, size_t node, int64_t first, int64_t length)
{
    const Chances *chances = walker->chances;
    int64_t end = MIN(first + length, chances->cells);
    if (first >= end)
        return;
    walker->pair.given = chances->tree + node * 2 * chances->names.count;
    evaluate_synapse(chances->wirer, &chances->bounds, &walker->pair, walker->bound_values);
    double low = walker->bound_values[chances->bounds.roots[0]];
    double high = fmin(walker->bound_values[chances->bounds.roots[1]], 1);
    if (high <= 0)
        return;
    if (node < chances->leaves && chances->names.count && !(low >= high / 2) &&
        high * (double)(end - first) > WORTH_SPLITTING) {
        walk(walker, 2 * node, first, length / 2);
        walk(walker, 2 * node + 1, first + length / 2, length / 2);
        return;
    }
    double per_log = 1 / log1p(-high);
    for (int64_t cell = first; cell < end; cell++) {
        if (high < 1)
            cell += (int64_t)fmin(log(next_draw(&walker->draws)) * per_log, (double)length);
        if (cell < end && (low >= high || next_draw(&walker->draws) * high < chance_with(walker, cell)))
            keep_cell(walker, cell);
    }
}

static void walk_row(Walker *walker)
{
    walk(walker, 1, 0, (int64_t)walker->chances->leaves * LEAF_CELLS);
}

static WiringResult by_chance(const Chances *chances, int64_t sources, double most, Connections *connections)
{
    int64_t blocks = divide_rounding_up(sources, ROWS_AT_ONCE);
    Cells *pieces = NEW_ARRAY(&chances->wirer->arena, Cells, (size_t)blocks);
    int64_t made = 0;
    bool failed = false;
    bool met_nan = false;
#pragma omp parallel reduction(|| \
                               : failed, met_nan) if ((double)sources * (double)chances->cells > WORTH_THREADS * 32.0)
    {
        Walker walker = walker_of(chances);
#pragma omp for schedule(dynamic)
        for (int64_t block = 0; block < blocks; block++) {
            if (walker.failed || (double)__atomic_load_n(&made, __ATOMIC_RELAXED) > most)
                continue;
            for (int64_t row = block * ROWS_AT_ONCE; row < MIN((block + 1) * ROWS_AT_ONCE, sources); row++) {
                size_t before = walker.found.count;
                begin_row(&walker, row);
                walk_row(&walker);
                connections->starts[row + 1] = (int64_t)(walker.found.count - before);
            }
            __atomic_fetch_add(&made, (int64_t)walker.found.count, __ATOMIC_RELAXED);
            pieces[block] = walker.found;
            walker.found = (Cells){0};
        }
        failed = walker.failed;
        met_nan = walker.met_nan;
        walker_free(&walker);
    }
    for (int64_t row = 0; row < sources; row++)
        connections->starts[row + 1] += connections->starts[row];
    connections->count = made;
    connections->targets =
        failed || (double)made > most ? NULL : malloc((size_t)made * sizeof *connections->targets + 1);
#pragma omp parallel for if (made > WORTH_THREADS)
    for (int64_t block = 0; block < blocks; block++) {
        if (connections->targets && pieces[block].count)
            memcpy(connections->targets + connections->starts[block * ROWS_AT_ONCE], pieces[block].items,
                   pieces[block].count * sizeof *connections->targets);
        free(pieces[block].items);
    }
    if (met_nan)
        return UNDEFINED_CHANCE;
    return connections->targets ? WIRED : (double)made > most ? TOO_MANY_SYNAPSES : NO_HOST_MEMORY;
}

static int64_t draw_below(Walker *walker, int64_t bound)
{
    return (int64_t)(next_draw(&walker->draws) * (double)bound);
}

// By drawing until enough are new and allowed, or where that is slow by shuffling all that are allowed.
static bool choose_sources(Walker *walker, int64_t target, uint32_t *taken_by, uint32_t *sources)
{
    const Chances *chances = walker->chances;
    int64_t wanted = chances->wirer->projection->projection->amount;
    int64_t found = 0;
    begin_row(walker, target);
    for (int64_t misses = 0; found < wanted && misses < PATIENCE + 2 * found;) {
        int64_t source = draw_below(walker, chances->cells);
        bool is_good = taken_by[source] != target + 1 && chance_with(walker, source) > 0;
        misses += !is_good;
        if (is_good) {
            taken_by[source] = (uint32_t)target + 1;
            sources[found++] = (uint32_t)source;
        }
    }
    walker->found.count = 0;
    if (found < wanted)
        walk_row(walker);
    for (size_t left = walker->found.count; found < wanted && left > 0; left--) {
        uint32_t *pick = &walker->found.items[draw_below(walker, (int64_t)left)];
        if (taken_by[*pick] != target + 1)
            sources[found++] = *pick;
        *pick = walker->found.items[left - 1];
    }
    return found == wanted;
}

static bool choose_pairs(Walker *walker, int64_t block, int64_t count, uint32_t *const cells[ENDS])
{
    const Projection *projection = walker->chances->wirer->projection->projection;
    begin_row(walker, block);
    for (int64_t at = block * PAIRS_AT_ONCE, misses = 0; at < MIN((block + 1) * PAIRS_AT_ONCE, count);) {
        for (End end = PRE; end < ENDS; end++)
            cells[end][at] = (uint32_t)draw_below(walker, projection->ends[end].count);
        walker->pair.cells[POST] = cells[POST][at];
        misses = chance_with(walker, cells[PRE][at]) > 0 ? 0 : misses + 1;
        at += !misses;
        if (misses > MAX_MISSES)
            return false;
    }
    return true;
}

// A stable counting sort, in shares that threads can take.
static void sort_by_source(uint32_t *const cells[ENDS], int64_t sources, Connections *connections)
{
    int64_t count = connections->count;
    int64_t shares = MAX(1, MIN(MOST_SHARES, count / MAX(WORTH_THREADS / 4, 4 * sources)));
    Arena scratch = {0};
    int64_t *places = NEW_ARRAY(&scratch, int64_t, (size_t)(shares * sources));
#pragma omp parallel for if (count > WORTH_THREADS)
    for (int64_t share = 0; share < shares; share++)
        for (int64_t at = count * share / shares, end = count * (share + 1) / shares; at < end; at++)
            places[share * sources + cells[PRE][at]]++;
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
            connections->targets[places[share * sources + cells[PRE][at]]++] = cells[POST][at];
    arena_free(&scratch);
}

static WiringResult by_count(const Chances *chances, Connections *connections)
{
    const Projection *projection = chances->wirer->projection->projection;
    bool by_target = projection->rule == WIRE_INDEGREE;
    int64_t count = connections->count = projection->amount * (by_target ? projection->ends[POST].count : 1);
    size_t bytes = (size_t)count * sizeof(uint32_t) + 1;
    uint32_t *const cells[ENDS] = {calloc(bytes, 1), calloc(bytes, 1)};
    connections->targets = malloc(bytes);
    int result = cells[PRE] && cells[POST] && connections->targets ? WIRED : NO_HOST_MEMORY;
    int64_t rows = result != WIRED ? 0
                   : by_target     ? projection->ends[POST].count
                                   : divide_rounding_up(count, PAIRS_AT_ONCE);
#pragma omp parallel reduction(max : result) if (count > WORTH_THREADS)
    {
        Walker walker = walker_of(chances);
        uint32_t *taken_by = calloc(by_target ? (size_t)chances->cells : 1, sizeof *taken_by);
        result = WIRED;
#pragma omp for
        for (int64_t row = 0; row < rows; row++) {
            if (result != WIRED || walker.failed || !taken_by)
                continue;
            for (int64_t i = 0; by_target && i < projection->amount; i++)
                cells[POST][row * projection->amount + i] = (uint32_t)row;
            if (by_target ? !choose_sources(&walker, row, taken_by, cells[PRE] + row * projection->amount)
                          : !choose_pairs(&walker, row, count, cells))
                result = TOO_FEW_SOURCES;
        }
        result = walker.failed || !taken_by ? NO_HOST_MEMORY : result;
        walker_free(&walker);
        free(taken_by);
    }
    if (result == WIRED && cells[PRE] && cells[POST] && connections->targets)
        sort_by_source(cells, chances->cells, connections);
    free(cells[PRE]);
    free(cells[POST]);
    return result;
}

// From a sample of pairs, less a wide margin, so that far too many are refused before they are made.
static double fewest_likely(const Chances *chances, int64_t sources)
{
    Walker walker = walker_of(chances);
    double sum = 0;
    begin_row(&walker, sources);
    for (int i = 0; !walker.failed && i < PAIRS_AT_ONCE; i++) {
        walker.pair.cells[PRE] = draw_below(&walker, sources);
        sum += fmin(fmax(chance_with(&walker, draw_below(&walker, chances->cells)), 0), 1);
    }
    walker_free(&walker);
    return (sum - 6 * sqrt(sum)) / PAIRS_AT_ONCE * (double)sources * (double)chances->cells;
}

// Wiring finds NaN only among the pairs that it draws. This tries every pair of a small projection. Of a large one it
// tries a sample, with pairs of equal index, where 0/0 is most likely.
static bool check_copy(const Plan *plan, const ProjectionPlan *projection, int64_t copy, Diagnostics *diagnostics)
{
    Wirer wirer = wirer_new(plan, projection, copy);
    Tape tape = synapse_tape(&wirer, (NodeList){.items = (const Node *[]){projection->chance}, .count = 1});
    int64_t sources = projection->projection->ends[PRE].count;
    int64_t targets = projection->projection->ends[POST].count;
    DrawStream draws = {{wirer.seed}};
    bool sound = true;
    for (int64_t i = 0; sound && i < MIN(sources * targets, PAIRS_AT_ONCE); i++) {
        Synapse pair = {{i / targets, i % targets}};
        for (End end = PRE; sources * targets > PAIRS_AT_ONCE && end < ENDS; end++)
            pair.cells[end] = i < MIN(MIN(sources, targets), LEAF_CELLS)
                                  ? i
                                  : (int64_t)(next_draw(&draws) * (double)(end == PRE ? sources : targets));
        pair.place = -2 - pair.cells[POST];
        evaluate_synapse(&wirer, &tape, &pair, tape.constants);
        sound = !isnan(tape.constants[tape.roots[0]]) ||
                report_error(diagnostics, projection->projection->rule_at,
                             "the probability from cell %lld to cell %lld is not a number; mend it, or leave such "
                             "pairs out with 'where'",
                             (long long)pair.cells[PRE], (long long)pair.cells[POST]);
    }
    wirer_free(&wirer);
    return sound;
}

bool check_chances(const Plan *plan, const ProjectionPlan *projection, Diagnostics *diagnostics)
{
    return !projection->projection->probability || !projection->chance->varies ||
           (check_copy(plan, projection, 0, diagnostics) &&
            (projection->instances == 1 || check_copy(plan, projection, projection->instances - 1, diagnostics)));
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
    *connections = (Connections){.starts = calloc((size_t)sources + 1, sizeof *connections->starts)};
    if (!connections->starts)
        return NO_HOST_MEMORY;
    if (wirer->projection->expected > most)
        return TOO_MANY_SYNAPSES;
    if (projection->rule == WIRE_LISTED)
        return as_listed(wirer, connections);
    Chances chances = chances_of(wirer, projection->rule == WIRE_BY_CHANCE ? POST : PRE);
    if (projection->rule == WIRE_BY_CHANCE && (double)sources * (double)chances.cells > most &&
        fewest_likely(&chances, sources) > most)
        return TOO_MANY_SYNAPSES;
    return projection->rule == WIRE_BY_CHANCE ? by_chance(&chances, sources, most, connections)
                                              : by_count(&chances, connections);
}

void connections_free(Connections *connections)
{
    free(connections->starts);
    free(connections->targets);
    free(connections->edges);
    *connections = (Connections){0};
}
