#include "codegen/program.h"

#include "codegen/source.h"
#include "codegen/stage.h"

bool program_needs(const PopulationPlan *population, KernelShape shape, Need need)
{
    const Medium *medium = &population->medium;
    bool tiled = shape.tiling.steps > 0;
    bool in_network = shape.crewing.crew > 0;
    const size_t amounts[NEED_KINDS] = {
        [NEED_AFTER] = tiled,
        [NEED_FIXED] = population->slots[SLOT_FIXED].count,
        [NEED_COUNTS] = population->slots[SLOT_WHOLE].count,
        [NEED_TABLES] = population->population->tables.count,
        [NEED_HISTORY] = population->history.words,
        [NEED_SEED] = population->draws.count || in_network,
        [NEED_FAILURES] = in_network,
        [NEED_SAMPLES] = population->stages[STAGE_OBSERVE].count,
        [NEED_PARTIALS] = population->partial_words,
        [NEED_LOG] = population->logged.count,
        [NEED_WEIGHTS] = !medium->is_plain,
        [NEED_SHOWN] = !tiled,
        [NEED_CARRIED] = !tiled && medium->carried.count,
        [NEED_SLAB] = (size_t)shape.slabs.count,
    };
    return amounts[need] > 0 || !population->population->is_coupled;
}

static void add_needs(Text *out, const PopulationPlan *population, KernelShape shape)
{
    static const char *const names[NEED_KINDS] = {"AFTER",   "FIXED",    "COUNTS",  "TABLES",   "HISTORY",
                                                  "SEED",    "FAILURES", "SAMPLES", "PARTIALS", "LOG",
                                                  "WEIGHTS", "SHOWN",    "CARRIED", "SLAB"};
    for (Need need = 0; need < NEED_KINDS; need++)
        define(out, arena_printf(out->arena, "NEEDS_%s", names[need]), program_needs(population, shape, need));
}

static void add_sizes(Text *out, const Plan *plan, KernelShape shape)
{
    const PopulationPlan *population = &plan->populations.items[0];
    text_printf(out, "#define WIDTH %d\n#define BUNDLE %d\n#define UNROLL %d\n#define GROUP %d\n", shape.width,
                shape.bundle, shape.unroll, shape.group);
    define(out, "RELAYS", shape.relays);
    define(out, "STRETCH", (size_t)shape.stretch);
    define(out, "STATE_SLOTS", population->slots[SLOT_STATE].count);
    define(out, "CARRIED_SLOTS", population->medium.carried.count);
    define(out, "FIXED_SLOTS", population->slots[SLOT_FIXED].count);
    define(out, "WHOLE_SLOTS", population->slots[SLOT_WHOLE].count);
    define(out, "CHECKED_SLOTS", population->checked);
    define(out, "FAILURE_CAUSES", failure_causes(plan));
    define(out, "OBSERVED", population->stages[STAGE_OBSERVE].count);
    define(out, "READINGS", population->stages[STAGE_READ].count);
    define(out, "PARTIAL_WORDS", population->partial_words);
    define(out, "DRAWS", population->draws.count);
    define(out, "HISTORY_WORDS", population->history.words);
    define(out, "EVENTS", population->events.count);
    define(out, "LOGGED_EVENTS", population->logged.count);
    define(out, "LOGGED_VALUES", population->logged_values.count);
    define(out, "NETWORK", plan->network != NULL);
    define(out, "CONTROLLED", controls_error(plan->experiment));
    define(out, "TRANSIENT", plan->experiment->transient > 0);
}

static void add_control_sizes(Text *out, const Plan *plan, Method method)
{
    const PopulationPlan *population = &plan->populations.items[0];
    define(out, "MOVING", population->moving);
    define(out, "FIRST_CONTROL", population->first_control);
    define(out, "FIRST_HOLD", population->first_hold);
    define(out, "HOLDS", population->holds);
    define(out, "SWITCHES", population->has_switches);
    define(out, "LEVELS", population->margins.levels);
    define(out, "CROSSINGS", population->margins.crossings);
    define(out, "PEAKS", population->margins.peaks);
    define(out, "CURVES", population->margins.curves);
    define(out, "MEASURES", population->stages[STAGE_MEASURE].count > 0);
    define(out, "FACTORS", method == METHOD_STIFF ? population->stages[STAGE_FACTOR].count : 0);
    define(out, "MAY_TURN_STIFF", plan->experiment->may_turn_stiff && population->can_be_stiff);
}

static void add_draws(Text *out, const Plan *plan)
{
    const PopulationPlan *population = &plan->populations.items[0];
    define(out, "NUMBER_SLOT", population->number_slot);
    define(out, "STEPS_PER_DRAW", plan->experiment->halves_step ? 2 : 1);
    Numbers ids = {0};
    Numbers normal = {0};
    FOR_EACH(draw, population->draws) {
        PUSH(out->arena, ids, draw->id);
        PUSH(out->arena, normal, draw->normal);
    }
    add_list(out, "draw_ids", ids.items, ids.count);
    add_list(out, "draw_is_normal", normal.items, normal.count);
}

// Only what the run uses, which is less to compile and to read.
static void add_inputs(Text *out, const Plan *plan)
{
    const PopulationPlan *population = &plan->populations.items[0];
    const History *history = &population->history;
    if (population->draws.count)
        add_draws(out, plan);
    if (population->draws.count || synapses_draw(plan)) {
        add_file(out, "philox");
        add_file(out, "random");
    }
    if (population->draws.count)
        add_file(out, "distributions");
    add_file(out, "draws");
    if (population->population->tables.count) {
        add_file(out, "interpolation");
        add_file(out, "table");
    }
    if (history->words) {
        define(out, "HISTORY_ROWS", (size_t)history->rows);
        define(out, "HISTORY_KEPT", (size_t)(history->rows - history->spare_rows));
        define(out, "HISTORY_TERMS", history->terms);
        add_list(out, "delayed_slots", history->slots.items, history->slots.count);
        add_file(out, "history");
    }
}

static void add_reductions(Text *out, const PopulationPlan *population, KernelShape shape)
{
    define(out, "REDUCTIONS", population->reductions.count);
    define(out, "BLOCK", (size_t)shape.block);
    text_add(out, "#define EACH_REDUCTION(DO)");
    FOR_EACH(reduction, population->reductions)
        text_printf(out, " DO(%td, %d, %zu, %zu, %td)", reduction - population->reductions.items, reduction->kind,
                    reduction->word, reduction->count_word, reduction->population - population->population - 1);
    text_add(out, "\n");
    add_file(out, "across");
}

int64_t tile_extent(Tiling tiling, int width, size_t axis)
{
    return (int64_t)tiling.patch[axis] * tiling.crew[axis] * (axis == 0 ? width : 1);
}

// Whether every place of every tile holds a cell, so that the loop need not look for gaps.
static bool tiles_are_solid(const PopulationPlan *population, const Grid *grid, Tiling tiling, int width)
{
    bool solid = width == 1 && !population->medium.inside->varies && population->medium.passes == 1;
    for (size_t axis = 0; axis < MAX_AXES; axis++)
        solid &= grid->periodic[axis] || tile_extent(tiling, width, axis) <= grid->size[axis];
    return solid;
}

static void add_halos(Text *out, const PopulationPlan *population, Slabs slabs)
{
    Numbers sent = {0};
    for (size_t slot = 0; slot < population->slots[SLOT_STATE].count; slot++)
        if (halo_needs(population, slabs, slot))
            PUSH(out->arena, sent, slot);
    define(out, "SENT_SLOTS", sent.count);
    define(out, "SENT_ROWS", (size_t)halo_rows(population, slabs));
    add_list(out, "sent_slots", sent.items, sent.count);
    add_file(out, "halos");
}

static void add_grid(Text *out, const Plan *plan, KernelShape shape)
{
    Tiling tiling = shape.tiling;
    const PopulationPlan *planned = &plan->populations.items[0];
    const Population *population = planned->population;
    const Medium *medium = &planned->medium;
    Grid grid = slab_grid(planned, shape.slabs);
    size_t framed = planned->stages[STAGE_FRAME].count;
    for (size_t axis = 0; axis < MAX_AXES; axis++) {
        static const char *const names[] = {"SIZE", "PERIODIC", "FRAME_STEP", "FRAME_SIZE", "PATCH", "CREW"};
        const int64_t values[] = {grid.size[axis],
                                  grid.periodic[axis],
                                  population->recording.frames.cell_step[axis],
                                  framed ? frame_size(population, axis) : 0,
                                  tiling.patch[axis],
                                  tiling.crew[axis]};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            define(out, arena_printf(out->arena, "%s_%c", names[i], "XYZ"[axis]), (size_t)values[i]);
    }
    define(out, "TILED", tiling.steps > 0);
    define(out, "SOLID", tiling.steps > 0 && tiles_are_solid(planned, &grid, tiling, shape.width));
    define(out, "FRAMED", framed);
    define(out, "DIFFUSERS", medium->diffusers.count);
    define(out, "LINKS", medium->links.count);
    define(out, "PLAIN_MEDIUM", medium->is_plain);
    define(out, "INNER_STAGES", medium->inner_stages);
    define(out, "PASSES", medium->passes);
    define(out, "NAN_LASTS", medium->nan_lasts);
    Numbers offsets = {0};
    FOR_EACH(link, medium->links)
        for (size_t axis = 0; axis < MAX_AXES; axis++)
            PUSH(out->arena, offsets, (size_t)(link->offset[axis] + 1));
    add_list(out, "link_offsets", offsets.items, offsets.count);
    add_list(out, "shown_slots", medium->shown.items, medium->shown.count);
    add_file(out, "coupled");
    add_file(out, "grid");
    if (tiling.steps)
        add_file(out, "tiles");
    add_file(out, "cells");
    if (shape.slabs.count)
        add_halos(out, planned, shape.slabs);
}

static void add_loop(Text *out, const Plan *plan, Method method, KernelShape shape)
{
    if (controls_error(plan->experiment)) {
        const char *const files[] = {"step", method == METHOD_STIFF ? "rosenbrock" : "dormand_prince", "survey",
                                     "control"};
        for (size_t i = 0; i < COUNT_OF(files); i++)
            add_file(out, files[i]);
        return;
    }
    add_file(out, "fixed_step");
    if (is_grid(plan->experiment))
        add_grid(out, plan, shape);
    else if (plan->network)
        add_network(out, plan);
    else
        add_file(out, "independent");
}

static bool is_called(const Experiment *experiment, Method method, StageKind kind)
{
    if (kind >= STAGE_SLOPES)
        return controls_error(experiment) && (kind <= STAGE_MARGINS || method == METHOD_STIFF);
    if (kind < STAGE_INTEGRATE || kind > STAGE_READ)
        return is_grid(experiment) || (is_network(experiment) && kind < STAGE_INTEGRATE);
    return kind > STAGE_INTEGRATE || !controls_error(experiment);
}

const char *spectrum_source(Arena *arena, Precision precision)
{
    Text out = text_new(arena);
    define(&out, "WIDTH", 1);
    add_file(&out, precision_name(precision));
    add_file(&out, "types");
    add_file(&out, "maths");
    add_file(&out, "spectrum");
    return out.chars;
}

const char *program_source(Arena *arena, const Plan *plan, Method method, KernelShape shape)
{
    const PopulationPlan *population = &plan->populations.items[0];
    Precision precision = plan->experiment->precision;
    bool controlled = controls_error(plan->experiment);
    Text out = text_new(arena);
    text_printf(&out, "// Generated by simrun: %s, %s precision. The model is in %s() and the functions beside it.\n",
                method_name(method), precision_name(precision), controlled ? "slopes" : "integrate");
    add_sizes(&out, plan, shape);
    add_needs(&out, population, shape);
    if (plan->network)
        add_network_sizes(&out, plan, shape);
    if (controlled)
        add_control_sizes(&out, plan, method);
    const char *const common[] = {precision_name(precision), "types", "maths", controlled ? NULL : "clock", "element"};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (common[i])
            add_file(&out, common[i]);
    add_inputs(&out, plan);
    for (StageKind kind = 0; kind < STAGE_KINDS; kind++) {
        if (plan->network && is_called(plan->experiment, method, kind))
            add_joined_stage(&out, plan, kind);
        else if (is_called(plan->experiment, method, kind))
            emit_stage(&out, population, kind, precision);
    }
    if (shape.relays)
        emit_relay(&out, population, precision);
    add_list(&out, "logged_events", population->logged.items, population->logged.count);
    add_file(&out, "launch");
    if (population->reductions.count)
        add_reductions(&out, population, shape);
    add_loop(&out, plan, method, shape);
    add_file(&out, "sampler");
    return out.chars;
}
