#include "run/network_tables.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { DEFAULT_SYNAPSES = 8 };
static const double MAX_TRACED_VALUES = 1 << 28;

// Synapses are numbered by source, through all copies.
typedef struct {
    int64_t *starts; // of each copy's
    LIST(int64_t) chosen;
    LIST(int64_t) in_part; // of those
    size_t first_column;
    bool has_failed; // a state of some synapse is not finite
} Traced;

struct NetworkTables {
    Schedule *schedule;
    DeviceWires held;
    Traced *traced;       // by projection
    LIST(Column) columns; // of synapses
    int64_t *copies;
    int64_t *elements; // the part's recorded cells, each numbered in its population
    Batch split;
    Diagnostics *diagnostics;
};

// One copy of a projection, as it is at a step.
typedef struct {
    const NetworkTables *tables;
    size_t index;
    const ProjectionPlan *projection;
    const Instance *instance;
    Wirer wirer;
    uint32_t *records;
    double *slots;
    int64_t step;
} Reader;

static void close_reader(Reader *reader)
{
    wirer_free(&reader->wirer);
    free(reader->records);
}

// Every rank calls it. Gives whether this one, which is then rank 0, has the synapses to read. Close it in any case.
static bool open_reader(Reader *reader, const NetworkTables *tables, size_t index, int64_t copy, int64_t step)
{
    const Plan *plan = tables->schedule->plan;
    const ProjectionPlan *projection = &plan->network->projections.items[index];
    Team *team = tables->schedule->share.team;
    const Instance *instance = &tables->held.wires->instances[index][copy % projection->instances];
    *reader = (Reader){tables, index, projection, instance, wirer_new(plan, projection, copy), .step = step};
    reader->records =
        malloc((size_t)instance->connections.count * record_words(plan, projection) * sizeof(uint32_t) + 1);
    reader->slots = NEW_ARRAY(&reader->wirer.arena, double, projection->states);
    bool is_read = !projection->states || read_synapses(tables->held, index, copy, reader->records);
    if (!is_read && team_ok(team) && team_rank(team) == 0)
        report_failure(tables->diagnostics, projection->projection->synapse.where,
                       "the host has no memory to read the synapses of '%s'", projection->projection->synapse.name);
    return is_read && team_rank(team) == 0 && device_ok(tables->schedule->device);
}

// The device checks only its cells' states, so a synapse's failure shows here or in the cell that it reaches.
static void check_finite(const Reader *reader, int64_t at)
{
    Traced *traced = &reader->tables->traced[reader->index];
    const Population *synapse = &reader->projection->projection->synapse;
    for (size_t slot = 0; slot < reader->projection->states && !traced->has_failed; slot++) {
        traced->has_failed = !isfinite(reader->slots[slot]);
        if (traced->has_failed)
            report_failure(reader->tables->diagnostics, synapse->where,
                           "a state of synapse %lld of '%s' is not finite by t = %g",
                           (long long)traced->starts[reader->wirer.copy] + at, synapse->name,
                           (double)reader->step * reader->wirer.plan->experiment->dt);
    }
}

// Gives the tape's values, of which `tape->roots` has the places.
static const double *values_of(Reader *reader, const Tape *tape, int64_t source, int64_t at)
{
    const Plan *plan = reader->wirer.plan;
    const ProjectionPlan *projection = reader->projection;
    double given[GIVEN_SHOWN] = {0};
    Synapse synapse = synapse_at(&reader->instance->connections, source, at);
    const uint32_t *record = reader->records + (size_t)at * record_words(plan, projection);
    for (size_t slot = 0; slot < projection->states; slot++)
        reader->slots[slot] = scalar_at(plan, record + projection->keeps_time +
                                                  slot * precision_bytes(plan->experiment->precision) / sizeof *record);
    given[GIVEN_AMOUNT] = projection->keeps_time ? (uint32_t)reader->step - *record : 0;
    check_finite(reader, at);
    synapse.given = given;
    synapse.slots = reader->slots;
    synapse.time = (double)reader->step * plan->experiment->dt;
    evaluate_synapse(&reader->wirer, tape, &synapse, tape->constants);
    return tape->constants;
}

static double value_of(Reader *reader, const Tape *tape, int64_t source, int64_t at)
{
    return values_of(reader, tape, source, at)[tape->roots[0]];
}

static Tape tape_of(Reader *reader, const Node *node)
{
    return synapse_tape(&reader->wirer, (NodeList){.items = &node, .count = 1});
}

static double reduced(Reader *reader, const SynapseTrace *trace)
{
    const Connections *connections = &reader->instance->connections;
    Tape tape = tape_of(reader, trace->value);
    double results[REDUCE_KINDS] = {[REDUCE_MIN] = INFINITY, [REDUCE_MAX] = -INFINITY};
    for (int64_t at = 0, source = 0; at < connections->count; at++) {
        while (at >= connections->starts[source + 1])
            source++;
        double value = value_of(reader, &tape, source, at);
        double distance = value - results[REDUCE_MEAN];
        results[REDUCE_SUM] += value;
        results[REDUCE_MEAN] += distance / (double)(at + 1);
        results[REDUCE_STD] += distance * (value - results[REDUCE_MEAN]);
        results[REDUCE_MIN] = fmin(results[REDUCE_MIN], value);
        results[REDUCE_MAX] = fmax(results[REDUCE_MAX], value);
    }
    results[REDUCE_STD] = sqrt(results[REDUCE_STD] / (double)connections->count);
    return connections->count ? results[trace->kind] : NAN;
}

static int64_t source_of(const Reader *reader, int64_t at)
{
    int64_t low = 0;
    for (int64_t high = reader->projection->projection->ends[PRE].count; high - low > 1;)
        *(reader->instance->connections.starts[(low + high) / 2] <= at ? &low : &high) = (low + high) / 2;
    return low;
}

// Leaves in the columns of synapses those of the schedule's part.
static void fit_to_part(NetworkTables *tables)
{
    const NetworkPlan *network = tables->schedule->plan->network;
    Copies copies = copies_in(tables->schedule->part);
    for (size_t i = 0; i < network->projections.count; i++) {
        const ProjectionPlan *projection = &network->projections.items[i];
        Traced *traced = &tables->traced[i];
        traced->in_part.count = 0;
        FOR_EACH(synapse, traced->chosen)
            if (*synapse >= traced->starts[copies.first] && *synapse < traced->starts[copies.end])
                PUSH(tables->schedule->arena, traced->in_part, *synapse);
        for (size_t k = 0; k < projection->variables.count + projection->reductions.count; k++) {
            Column *column = &tables->columns.items[traced->first_column + k];
            column->width = column->of_copies ? (size_t)(copies.end - copies.first) : traced->in_part.count;
            column->elements = !column->of_copies                         ? traced->in_part.items
                               : tables->schedule->experiment->copies > 1 ? tables->copies + copies.first
                                                                          : NULL;
        }
    }
}

static void sample_copy(Reader *reader, int64_t row)
{
    const NetworkTables *tables = reader->tables;
    const Traced *traced = &tables->traced[reader->index];
    const Column *column = tables->columns.items + traced->first_column;
    int64_t copy = reader->wirer.copy;
    FOR_EACH(variable, reader->projection->variables) {
        Tape tape = tape_of(reader, variable->value);
        for (size_t i = 0; i < traced->in_part.count; i++) {
            int64_t at = traced->in_part.items[i] - traced->starts[copy];
            if (at >= 0 && at < reader->instance->connections.count)
                set_column_value(column, row, i, value_of(reader, &tape, source_of(reader, at), at));
        }
        column++;
    }
    FOR_EACH(reduction, reader->projection->reductions)
        set_column_value(column++, row, (size_t)(copy - copies_in(tables->schedule->part).first),
                         reduced(reader, reduction));
}

void sample_synapses(NetworkTables *tables, int64_t step)
{
    const Experiment *experiment = tables->schedule->experiment;
    Copies copies = copies_in(tables->schedule->part);
    int64_t row = row_in_batch(tables->schedule, step);
    if (row < 0)
        return;
    fit_to_part(tables);
    for (size_t i = 0; i < experiment->projections.count; i++) {
        for (int64_t copy = copies.first;
             experiment->projections.items[i].synapse.recording.enabled && copy < copies.end; copy++) {
            Reader reader;
            if (open_reader(&reader, tables, i, copy, step))
                sample_copy(&reader, row);
            close_reader(&reader);
        }
    }
}

bool traces_synapses(const Plan *plan)
{
    FOR_EACH(projection, plan->experiment->projections)
        if (projection->synapse.recording.enabled)
            return true;
    return false;
}

static bool choose_synapses(NetworkTables *tables, size_t index, int64_t batch_rows, Diagnostics *diagnostics)
{
    Arena *arena = tables->schedule->arena;
    const ProjectionPlan *projection = &tables->schedule->plan->network->projections.items[index];
    const Recording *recording = &projection->projection->synapse.recording;
    const ElementChoice *choice = &recording->elements;
    int64_t copies = tables->schedule->experiment->copies;
    Traced *traced = &tables->traced[index];
    traced->starts = NEW_ARRAY(arena, int64_t, (size_t)copies + 1);
    for (int64_t copy = 0; copy < copies; copy++)
        traced->starts[copy + 1] =
            traced->starts[copy] + tables->held.wires->instances[index][copy % projection->instances].connections.count;
    int64_t all = traced->starts[copies];
    int64_t count = !projection->variables.count ? 0
                    : choice->by_default         ? MIN(all, DEFAULT_SYNAPSES)
                    : choice->listed             ? choice->count
                                                 : chosen_below(choice, all);
    if ((double)count * (double)batch_rows * (double)projection->variables.count > MAX_TRACED_VALUES)
        return report_error(diagnostics, recording->where,
                            "the traces of %lld synapses are too large; choose fewer, or raise 'record.every'",
                            (long long)count);
    for (int64_t i = 0; i < count; i++)
        PUSH(arena, traced->chosen, choice->by_default ? i * (all - 1) / MAX(count - 1, 1) : chosen_element(choice, i));
    return true;
}

static void add_column(NetworkTables *tables, const ProjectionPlan *projection, const SynapseTrace *trace,
                       Column column, int64_t rows)
{
    Arena *arena = tables->schedule->arena;
    column.owner = projection->projection->synapse.name;
    column.name = arena_printf(arena, "%s.%s", column.owner, trace->name.name);
    column.unit = trace->unit;
    column.precision = tables->schedule->experiment->precision;
    column.values = arena_alloc(arena, column.width * (size_t)rows, precision_bytes(column.precision));
    column.row_stride = column.width;
    PUSH(arena, tables->columns, column);
}

// The first, of times, comes from the sampler, as do the values of the others.
static void name_columns(NetworkTables *tables)
{
    Arena *arena = tables->schedule->arena;
    const Plan *plan = tables->schedule->plan;
    size_t cells = 0;
    PUSH(arena, tables->split.columns, (Column){0});
    for (size_t i = 1; i < plan->populations.count; i++) {
        const Population *population = plan->populations.items[i].population;
        const Stage *variables = &plan->populations.items[i].stages[STAGE_OBSERVE];
        FOR_EACH(variable, *variables)
            PUSH(arena, tables->split.columns,
                 (Column){full_name(arena, population, variable->name), variable->unit, .owner = population->name});
        cells += variables->count ? (size_t)population->recording.elements.count : 0;
    }
    tables->elements = NEW_ARRAY(arena, int64_t, cells);
    FOR_EACH(reduction, plan->populations.items[0].reductions)
        PUSH(arena, tables->split.columns, (Column){full_name(arena, reduction->population, reduction->name)});
    FOR_EACH(column, tables->columns)
        if (column->row_stride)
            PUSH(arena, tables->split.columns, *column);
}

NetworkTables *network_tables_new(DeviceWires held, int64_t batch_rows, Diagnostics *diagnostics)
{
    Schedule *schedule = held.schedule;
    Arena *arena = schedule->arena;
    const Experiment *experiment = schedule->experiment;
    Copies most = copies_in(schedule->part);
    NetworkTables *tables = NEW(arena, NetworkTables);
    *tables =
        (NetworkTables){schedule, held, NEW_ARRAY(arena, Traced, experiment->projections.count),
                        .copies = NEW_ARRAY(arena, int64_t, (size_t)experiment->copies), .diagnostics = diagnostics};
    for (int64_t copy = 0; copy < experiment->copies; copy++)
        tables->copies[copy] = copy;
    for (size_t i = 0; i < experiment->projections.count; i++) {
        const ProjectionPlan *projection = &schedule->plan->network->projections.items[i];
        Traced *traced = &tables->traced[i];
        if (!choose_synapses(tables, i, batch_rows, diagnostics))
            return NULL;
        traced->first_column = tables->columns.count;
        FOR_EACH(trace, projection->variables)
            add_column(tables, projection, trace, (Column){.width = traced->chosen.count}, batch_rows);
        FOR_EACH(trace, projection->reductions)
            add_column(tables, projection, trace, (Column){.width = (size_t)(most.end - most.first), .of_copies = true},
                       batch_rows);
    }
    name_columns(tables);
    return tables;
}

// The sampler has the recorded cells of one population after another. Gives how many from `first` on are of this one.
static size_t number_cells(NetworkTables *tables, const Column *joined, size_t first, size_t population)
{
    size_t end = first;
    for (; end < joined->width; end++) {
        tables->elements[end] = joined->elements[end];
        if (find_member(tables->schedule->experiment, &tables->elements[end]) != population)
            break;
    }
    return end - first;
}

Batch split_traces(NetworkTables *tables, Batch joined)
{
    const Plan *plan = tables->schedule->plan;
    const PopulationPlan *all = plan->populations.items;
    if (!joined.columns.items)
        return joined;
    const Column *sampled = joined.columns.items + 1;
    Column *next = tables->split.columns.items;
    *next++ = joined.columns.items[0];
    for (size_t i = 1, passed = 0; i < plan->populations.count; i++) {
        size_t variables = plan->populations.items[i].stages[STAGE_OBSERVE].count;
        size_t cells = variables ? number_cells(tables, sampled, passed, i) : 0;
        for (size_t k = 0; k < variables; k++, next++)
            *next = (Column){next->name,
                             next->unit,
                             tables->elements + passed,
                             cells,
                             sampled[k].precision,
                             (const char *)sampled[k].values + passed * precision_bytes(sampled[k].precision),
                             sampled[k].row_stride,
                             .owner = next->owner};
        passed += cells;
    }
    for (size_t i = 0; i < all->reductions.count; i++, next++) {
        const char *name = next->name;
        *next = sampled[all->stages[STAGE_OBSERVE].count + i];
        next->name = name;
    }
    fit_to_part(tables);
    FOR_EACH(column, tables->columns)
        if (column->row_stride)
            *next++ = *column;
    joined.columns = tables->split.columns;
    return joined;
}

// A table with a row for each synapse of a projection, on its way.
typedef struct {
    Batch batch;
    NodeList values; // of the columns after `pre` and `post`
    BatchTaker *take;
    void *context;
    bool has_begun;
} Listing;

static bool hand_on_rows(Listing *listing)
{
    bool taken = listing->take(listing->context, &listing->batch);
    listing->batch.first_row += listing->batch.rows;
    listing->batch.rows = 0;
    listing->has_begun = true;
    return taken;
}

static bool list_copy(Reader *reader, Listing *listing)
{
    const Connections *connections = &reader->instance->connections;
    const CellSet *ends = reader->projection->projection->ends;
    Batch *batch = &listing->batch;
    const Column *columns = batch->columns.items;
    Tape tape = synapse_tape(&reader->wirer, listing->values);
    for (int64_t at = 0, source = 0; at < connections->count; at++) {
        while (at >= connections->starts[source + 1])
            source++;
        set_column_value(&columns[PRE], batch->rows, 0, (double)(reader->wirer.copy * ends[PRE].count + source));
        set_column_value(&columns[POST], batch->rows, 0,
                         (double)(reader->wirer.copy * ends[POST].count + connections->targets[at]));
        const double *values = values_of(reader, &tape, source, at);
        for (size_t i = 0; i < listing->values.count; i++)
            set_column_value(&columns[ENDS + i], batch->rows, 0, values[tape.roots[i]]);
        if (++batch->rows == BATCH_ROWS && !hand_on_rows(listing))
            return false;
    }
    return true;
}

static bool list_projection(NetworkTables *tables, size_t index, Listing listing, const SynapseTrace *traces,
                            size_t count)
{
    static const char *const ends[ENDS] = {"pre", "post"};
    const Experiment *experiment = tables->schedule->experiment;
    const int64_t *starts = tables->traced[index].starts;
    Copies copies = copies_in(tables->schedule->part);
    bool lists = team_rank(tables->schedule->share.team) == 0;
    Arena scratch = {0};
    listing.batch.subject = experiment->projections.items[index].synapse.name;
    listing.batch.first_row = starts[copies.first];
    listing.batch.all_rows = starts[experiment->copies];
    for (End end = PRE; end < ENDS; end++) {
        Column column = plain_column(ends[end], NULL, NEW_ARRAY(&scratch, double, BATCH_ROWS));
        column.is_whole = true;
        PUSH(&scratch, listing.batch.columns, column);
    }
    for (size_t i = 0; i < count; i++) {
        Column column = plain_column(traces[i].name.name, NULL, NEW_ARRAY(&scratch, double, BATCH_ROWS));
        column.precision = experiment->precision;
        PUSH(&scratch, listing.batch.columns, column);
        PUSH(&scratch, listing.values, traces[i].value);
    }
    bool taken = true;
    for (int64_t copy = copies.first; taken && copy < copies.end; copy++) {
        Reader reader;
        taken = open_reader(&reader, tables, index, copy, experiment->steps) ? list_copy(&reader, &listing) : !lists;
        close_reader(&reader);
    }
    taken = taken && (!lists || (!listing.batch.rows && listing.has_begun) || hand_on_rows(&listing));
    arena_free(&scratch);
    return taken;
}

bool hand_on_weights(NetworkTables *tables, BatchTaker *take, void *context)
{
    const Plan *plan = tables->schedule->plan;
    bool taken = true;
    for (size_t i = 0; taken && i < plan->network->projections.count; i++) {
        const ProjectionPlan *projection = &plan->network->projections.items[i];
        if (projection->weight)
            taken = list_projection(tables, i, (Listing){{TABLE_WEIGHTS}, .take = take, .context = context},
                                    &(SynapseTrace){{"weight"}, .value = projection->weight}, 1);
        if (taken && projection->kept.count && plan->experiment->checkpoint_seconds > 0)
            taken = list_projection(tables, i, (Listing){{TABLE_SYNAPSES}, .take = take, .context = context},
                                    projection->kept.items, projection->kept.count);
    }
    return taken;
}
