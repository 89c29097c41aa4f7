#include "run/wire_drawing.h"

#include "codegen/wiring.h"

#include <string.h>
#include <sys/param.h>

enum {
    WORTH_COMPILING = 1 << 22, // synapses in the run
    WORTH_LAUNCHING = 1 << 15, // synapses in an instance
    FEWEST_ROWS = 256,
    LONGEST_ROWS = 1 << 15, // on average
    MOST_ROW_EFFORT = 1 << 18,
    MOST_ROWS = 1 << 17, // in a launch, as the next three are
    MOST_EFFORT = 1 << 30,
    MOST_SYNAPSES = 1 << 26,
    MOST_TAKEN = 1 << 25,
    BOUNDS_PER_SYNAPSE = 8, // operations that bound a chance, at about the cost of one more synapse
    FEWEST_VALUES = 32,
    MOST_VALUES = 512
};

struct RowDrawing {
    const Job *job;
    size_t bytes;
    int64_t rows_at_once;
    Kernel *count_pairs;
    Kernel *draw_rows;
};

static bool can_run(const Tape *tape)
{
    FOR_EACH(instruction, tape->instructions)
        if (instruction->node->op != OP_SWEPT && !wiring_can_do(instruction->node->op))
            return false;
    return true;
}

// A CPU has the host's own cores, and needs no compile for them.
int64_t rows_to_launch(Layout *layout)
{
    const Wires *wires = layout->wires;
    const ProjectionPlan *projection = layout->projection;
    const DeviceInfo *device = wires->room.device ? device_info_of(wires->room.device) : NULL;
    if (!device || !device->has_double || !(device->is_gpu || wires->room.rows_at_once) ||
        projection->projection->rule == WIRE_LISTED || projection->delivery == DELIVER_NOTHING ||
        has_incoming(projection) || keeps_connections(projection))
        return 0;
    Chances chances = chances_of(&layout->wirer);
    Tape values = tape_of_values(layout);
    if (!can_run(&chances.chance) || !can_run(&chances.bounds) || !can_run(&values) ||
        chances.chance.size + chances.bounds.size + values.size > MOST_VALUES)
        return 0;
    if (wires->room.rows_at_once)
        return wires->room.rows_at_once;
    double likely = likely_synapses(&chances, 0);
    double in_run = likely * (double)projection->instances;
    FOR_EACH(other, wires->plan->network->projections)
        in_run += other == projection ? 0 : other->expected * (double)other->instances;
    double rows = (double)chances.rule.cells[1 - chances.rule.across];
    if (in_run < WORTH_COMPILING || likely < WORTH_LAUNCHING || rows < FEWEST_ROWS || likely > rows * LONGEST_ROWS)
        return 0;
    double work = likely * (1 + (double)chances.bounds.instructions.count / BOUNDS_PER_SYNAPSE);
    return (int64_t)fmin(MOST_SYNAPSES * rows / work, MIN(MOST_ROWS, MOST_TAKEN >> chances.rule.taken_bits));
}

// A job and its arrays, while they are put together.
typedef struct {
    Wirer *wirer;
    LIST(double) words;
    LIST(double) constants;
    uint32_t *borrowed[ENDS]; // by name, where its values are; 0 until they are added
    uint32_t tables;
} Packer;

static uint32_t add_array(Packer *packer, const void *items, size_t bytes)
{
    size_t start = packer->words.count;
    for (size_t at = 0; at < bytes; at += sizeof(double))
        PUSH(&packer->wirer->arena, packer->words, 0);
    if (bytes)
        memcpy(packer->words.items + start, items, bytes);
    return (uint32_t)start;
}

static uint32_t index_of(Packer *packer, const Node *node)
{
    if (node->op != OP_PRE_FIXED && node->op != OP_POST_FIXED)
        return node->index + (node->op == OP_TABLE ? packer->tables : 0);
    End end = node->op - OP_PRE_FIXED;
    uint32_t *known = &packer->borrowed[end][node->index];
    if (!*known)
        *known = add_array(packer, packer->wirer->borrowed[end][node->index],
                           (size_t)packer->wirer->projection->projection->ends[end].count * sizeof(double));
    return *known;
}

static Routine add_tape(Packer *packer, const Tape *tape, size_t roots)
{
    Arena *arena = &packer->wirer->arena;
    const Experiment *experiment = packer->wirer->plan->experiment;
    uint32_t base = (uint32_t)packer->constants.count;
    LIST(Operation) operations = {0};
    for (size_t i = 0; i < tape->size; i++)
        PUSH(arena, packer->constants, tape->constants[i]);
    FOR_EACH(instruction, tape->instructions) {
        const Node *node = instruction->node;
        Operation operation = {node->op, index_of(packer, node), base + (uint32_t)instruction->result};
        for (int i = 0; i < MAX_ARGS; i++)
            operation.args[i] = base + (uint32_t)instruction->args[i];
        if (node->op == OP_SWEPT)
            packer->constants.items[operation.result] =
                sweep_value(&experiment->sweep.items[node->index], packer->wirer->copy / experiment->trials);
        else
            PUSH(arena, operations, operation);
    }
    return (Routine){add_array(packer, operations.items, operations.count * sizeof(Operation)),
                     (uint32_t)operations.count,
                     {base + (uint32_t)tape->roots[0], base + (uint32_t)tape->roots[roots - 1]}};
}

static RowDrawing *drawing_of(Arena *arena, Layout *layout, int64_t rows_at_once)
{
    const Wires *wires = layout->wires;
    const ProjectionPlan *projection = layout->projection;
    const Population *synapse = &projection->projection->synapse;
    Chances chances = chances_of(&layout->wirer);
    Tape values = tape_of_values(layout);
    Job job = {.rule = chances.rule,
               .timing = timing_of(layout),
               .amount_words = (uint32_t)(synapse_bytes(wires->plan, projection) / sizeof(uint32_t)) - 1,
               .first_place = (uint32_t)wires->room.first_place,
               .own_places = (uint32_t)wires->room.own_places,
               .table = wires_table(wires, layout->index, layout->number, PRE) - wires->tables -
                        projection->first_place[PRE]};
    job.rule.effort = MIN(MOST_ROW_EFFORT, MOST_EFFORT / rows_at_once);
    Packer packer = {&layout->wirer};
    add_array(&packer, &job, sizeof job);
    packer.tables = add_array(&packer, synapse->tables.items, synapse->tables.count * sizeof(double));
    for (End end = PRE; end < ENDS; end++) {
        packer.borrowed[end] = NEW_ARRAY(&layout->wirer.arena, uint32_t, wires->plan->network->borrowed.count);
        job.places[end] =
            add_array(&packer, wires->places[end][layout->index], (size_t)job.rule.cells[end] * sizeof(uint32_t));
    }
    job.tree = add_array(&packer, chances.tree, 4 * (size_t)job.rule.leaves * job.rule.names * sizeof(double));
    job.chance = add_tape(&packer, &chances.chance, 1);
    job.bounds = add_tape(&packer, &chances.bounds, 2);
    job.values = add_tape(&packer, &values, 2);
    job.size = (uint32_t)packer.constants.count;
    job.constants = add_array(&packer, packer.constants.items, job.size * sizeof(double));
    size_t bytes = packer.words.count * sizeof(double);
    Job *kept = memcpy(arena_alloc(arena, bytes, 1), packer.words.items, bytes);
    *kept = job;
    RowDrawing *drawing = NEW(arena, RowDrawing);
    *drawing = (RowDrawing){kept, bytes, rows_at_once};
    return drawing;
}

static Buffer *reserve(Device *device, Buffer **buffer, size_t bytes)
{
    return *buffer = device_resize(device, *buffer, bytes);
}

static void compile_for(Drawer *drawer, const Job *job)
{
    for (drawer->most_values = FEWEST_VALUES; drawer->most_values < job->size;)
        drawer->most_values *= 4;
    Arena scratch = {0};
    device_build(drawer->device, wiring_source(&scratch, drawer->most_values));
    drawer->count_pairs = device_kernel(drawer->device, "count_pairs");
    drawer->draw_rows = device_kernel(drawer->device, "draw_rows");
    arena_free(&scratch);
}

// Makes ready for `launch_rows`. False if `total` could not find its pairs.
static bool begin_drawing(Drawer *drawer, const RowDrawing *drawing)
{
    Device *device = drawer->device;
    Rule rule = drawing->job->rule;
    size_t by_source = ((size_t)rule.cells[PRE] + 1) * sizeof(uint32_t);
    size_t rows = (size_t)MIN(drawing->rows_at_once, rule.cells[1 - rule.across]);
    device_write(device, reserve(device, &drawer->job, drawing->bytes), 0, drawing->bytes, drawing->job);
    device_fill(device, reserve(device, &drawer->kept, by_source), 0, 0, by_source);
    reserve(device, &drawer->taken, (rows << rule.taken_bits) * sizeof(uint32_t));
    reserve(device, &drawer->tallies, rows * sizeof(Tally));
    if (rule.kind != WIRE_TOTAL)
        return true;
    device_fill(device, reserve(device, &drawer->lengths, by_source), 0, 0, by_source);
    uint32_t is_left = 0;
    int64_t blocks = divide_rounding_up(rule.amount, PAIRS_AT_ONCE);
    for (int64_t first = 0; first < blocks && !is_left; first += drawing->rows_at_once) {
        int64_t count = MIN(drawing->rows_at_once, blocks - first);
        const KernelArgument arguments[] = {BUFFER_ARGUMENT(drawer->job), BUFFER_ARGUMENT(drawer->lengths),
                                            VALUE_ARGUMENT(int64_t, first), VALUE_ARGUMENT(int64_t, count)};
        device_run(device, drawing->count_pairs, (size_t)count, arguments, COUNT_OF(arguments));
        device_read(device, drawer->lengths, by_source - sizeof is_left, sizeof is_left, &is_left);
    }
    return !is_left;
}

// Gives how many it took, which is 0 past the last.
static int64_t launch_rows(Drawer *drawer, const RowDrawing *drawing, int64_t first, Buffer *wires, double scale)
{
    const Rule *rule = &drawing->job->rule;
    int64_t count = MIN(drawing->rows_at_once, rule->cells[1 - rule->across] - first);
    const KernelArgument arguments[] = {
        BUFFER_ARGUMENT(drawer->job),     BUFFER_ARGUMENT(drawer->lengths), VALUE_ARGUMENT(int64_t, first),
        VALUE_ARGUMENT(int64_t, count),   BUFFER_ARGUMENT(drawer->kept),    BUFFER_ARGUMENT(drawer->taken),
        BUFFER_ARGUMENT(drawer->tallies), BUFFER_ARGUMENT(wires),           VALUE_ARGUMENT(double, scale)};
    if (count)
        device_run(drawer->device, drawing->draw_rows, (size_t)count, arguments, COUNT_OF(arguments));
    return count;
}

bool count_on_device(Drawer *drawer, Arena *arena, Layout *layout, int64_t rows_at_once, double most, Survey *survey)
{
    RowDrawing *drawing = drawing_of(arena, layout, rows_at_once);
    if (drawing->job->size > drawer->most_values)
        compile_for(drawer, drawing->job);
    drawing->count_pairs = drawer->count_pairs;
    drawing->draw_rows = drawer->draw_rows;
    const Rule *rule = &drawing->job->rule;
    Tally *tallies = NEW_ARRAY(&layout->wirer.arena, Tally, (size_t)MIN(rows_at_once, rule->cells[1 - rule->across]));
    Tally all = {*survey, .is_left = !begin_drawing(drawer, drawing)};
    for (int64_t first = 0, count = 1; count && !all.is_left; first += count) {
        count = launch_rows(drawer, drawing, first, NULL, 0);
        device_read(drawer->device, drawer->tallies, 0, (size_t)count * sizeof *tallies, tallies);
        for (int64_t i = 0; i < count; i++)
            all = (Tally){joined_surveys(all.survey, tallies[i].survey), all.made + tallies[i].made,
                          all.is_left || tallies[i].is_left};
        all.is_left |= (double)all.made > most;
    }
    uint32_t *lengths = NEW_ARRAY(&layout->wirer.arena, uint32_t, (size_t)rule->cells[PRE]);
    device_read(drawer->device, drawer->kept, 0, (size_t)rule->cells[PRE] * sizeof *lengths, lengths);
    if (all.is_left || !device_ok(drawer->device))
        return false;
    lay_rows(layout, lengths);
    layout->instance->connections.count = all.made;
    layout->instance->drawing = drawing;
    *survey = all.survey;
    return true;
}

void write_on_device(Drawer *drawer, const RowDrawing *drawing, Buffer *wires, double scale)
{
    begin_drawing(drawer, drawing);
    for (int64_t first = 0, count = 1; count; first += count)
        count = launch_rows(drawer, drawing, first, wires, scale);
}

void drawer_free(Drawer *drawer)
{
    Buffer *const all[] = {drawer->job, drawer->lengths, drawer->kept, drawer->taken, drawer->tallies};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        device_release(drawer->device, all[i]);
}
