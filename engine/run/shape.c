#include "run/shape.h"

#include "codegen/relay.h"
#include "run/crewing.h"
#include "run/tiling.h"

#include <math.h>
#include <sys/param.h>

enum {
    FEW_WARPS = 16,
    GPU_GROUP = 128,
    CPU_GROUP = 16,
    MAX_UNROLL = 10,
    UNROLLED_COST = 1000,
    MAX_BUNDLE = 4,
    BUNDLED_COST = 800,
    RELAY_BUNDLE = 8,
    RELAY_VECTOR_BYTES = 32,
    RELAY_BYTES = 24 << 10,
    UNROLLED_TRY_COST = 3000,
    DRAW_COST = 40,
    LINK_COST = 6,
    PORT_COST = 6,
    STEPS_PER_BLOCK = 4 // of draws
};

static int native_width(const DeviceInfo *device, Precision precision)
{
    if (device->is_gpu)
        return 1;
    int width = 2;
    while (width < 16 && width < device->vector_width[precision])
        width *= 2;
    return width;
}

// Of a fixed step, or of a try under error control.
double step_cost(const PopulationPlan *population, Method method)
{
    const Stage *stages = population->stages;
    double events = stage_cost(&stages[STAGE_REACT]) + DRAW_COST * (double)population->draws.count;
    const Medium *medium = &population->medium;
    double passes = LINK_COST * (double)(medium->passes * medium->diffusers.count * medium->links.count);
    for (size_t i = 0; i < medium->inner_stages; i++)
        passes += stage_cost(&stages[STAGE_INNER + i]);
    if (method < METHOD_ADAPTIVE)
        return passes + stage_cost(&stages[STAGE_INTEGRATE]) + stage_cost(&stages[STAGE_MEASURE]) + events;
    double around = events + 10 * (stage_cost(&stages[STAGE_MARGINS]) + stage_cost(&stages[STAGE_MEASURE]));
    double stage = stage_cost(&stages[STAGE_SLOPES]) + 8 * (double)population->moving;
    if (method == METHOD_ADAPTIVE)
        return around + 7 * stage;
    return around + 9 * (stage + stage_cost(&stages[STAGE_SOLVE])) + stage_cost(&stages[STAGE_FACTOR]);
}

// A divisor of the sampling interval spares the loop a remainder before every sample.
static int choose_unroll(double cost, const Recording *recording)
{
    int most = (int)fmax(1, fmin(MAX_UNROLL, UNROLLED_COST / cost));
    if (!recording->enabled || recording->every >= 10 * (int64_t)most)
        return most;
    for (int unroll = most; unroll > most / 3; unroll--)
        if (recording->every % unroll == 0)
            return unroll;
    return (int)MIN(most, recording->every);
}

// An unrolled pass takes whole blocks of draws. Where it can, it also takes whole intervals between samples.
static void fit_draws(KernelShape *shape, const Experiment *experiment, double cost)
{
    const Recording *recording = &experiment->populations.items[0].recording;
    shape->unroll = shape->stretch = experiment->halves_step ? 1 : STEPS_PER_BLOCK;
    int64_t both = recording->every;
    while (both % STEPS_PER_BLOCK)
        both += recording->every;
    if (shape->unroll > 1 && recording->enabled && both <= 2 * (int64_t)MAX_UNROLL &&
        (double)both * cost <= 3 * UNROLLED_COST) {
        shape->unroll = (int)both;
        shape->stretch = (int)recording->every;
    }
}

// A core overlaps the waits of a few vectors, so long as every core still gets work.
static int choose_bundle(double cost, int64_t vectors, int cores)
{
    int bundle = 1;
    while (bundle < MAX_BUNDLE && 2 * bundle * cost <= BUNDLED_COST && vectors > (int64_t)bundle * cores)
        bundle *= 2;
    return bundle;
}

// As many vectors as the nearest cache holds, in equal shares for the cores; or 0 where a relay would not gain.
static int relay_bundle(const Plan *plan, const DeviceInfo *device, int width)
{
    const PopulationPlan *population = plan->populations.items;
    Arena scratch = {0};
    Relay relay = relay_of(&scratch, &population->stages[STAGE_INTEGRATE]);
    arena_free(&scratch);
    size_t values = relay.handed_count + population->slots[SLOT_STATE].count + population->slots[SLOT_FIXED].count +
                    4 * population->draws.count;
    int64_t most = MIN(RELAY_BUNDLE, RELAY_BYTES / (int64_t)(MAX(values, 1) * (size_t)width *
                                                             precision_bytes(plan->experiment->precision)));
    int64_t each = divide_rounding_up(divide_rounding_up(population->elements, width), device->compute_units);
    return relay.legs > 1 && MIN(most, each) >= MAX_BUNDLE
               ? (int)divide_rounding_up(each, divide_rounding_up(each, most))
               : 0;
}

// Few elements are limited by the latency of one step. Small groups spread them over all compute units, and tell the
// compiler that it has registers to spare for overlapping steps.
// A CPU's work-item that takes only one step of a grid is too short to be a group of its own.
static int choose_group(const DeviceInfo *device, int64_t work_items, bool is_brief)
{
    if (!device->is_gpu)
        return is_brief && work_items >= (int64_t)4 * CPU_GROUP * device->compute_units
                   ? MIN(CPU_GROUP, device->max_group)
                   : 1;
    bool few = work_items <= (int64_t)WARP * FEW_WARPS * device->compute_units;
    return MIN(few ? WARP : GPU_GROUP, device->max_group);
}

// A block must lie within one copy, and its elements must be at one time.
static int choose_block(const Plan *plan, const DeviceInfo *device, KernelShape shape)
{
    if (shape.block) // the ranks of a team must agree
        return shape.block;
    int block = shape.width == 1 && device->has_warp_shuffles && shape.group % WARP == 0 ? WARP : shape.width;
    bool within_copies = plan->experiment->copies == 1 || plan->experiment->populations.items[0].count % block == 0;
    return within_copies && !controls_error(plan->experiment) ? block : 1;
}

KernelShape choose_shape(const Plan *plan, Method method, const DeviceInfo *device, Tuning tuning)
{
    const PopulationPlan *population = &plan->populations.items[0];
    double cost = step_cost(population, method);
    KernelShape shape = tuning.shape;
    if (!shape.width)
        shape.width = native_width(device, plan->experiment->precision);
    if (plan->network) {
        shape.bundle = shape.unroll = shape.stretch = 1;
        shape.group = device->is_gpu ? WARP / shape.width : 1;
        shape.block = choose_block(plan, device, shape);
        shape.crewing = shape.crewing.crew
                            ? shape.crewing
                            : choose_crewing(plan, device, shape,
                                             cost + PORT_COST * (double)(plan->network->counted_channels +
                                                                         plan->network->summed_channels + 2));
        shape.crewing.window = MIN(shape.crewing.window, longest_window(plan, shape.circuit));
        shape.crewing.local_inbox &= mail_of(plan, shape).whole;
        shape.crewing.shares_sums &= plan->network->inputs > 0;
        shape.block = shape.crewing.crew % WARP && shape.block > shape.width ? 1 : shape.block;
        return shape;
    }
    if (is_grid(plan->experiment)) {
        shape.bundle = shape.unroll = 1;
        choose_tiling(plan, device, cost, &shape);
    }
    if (controls_error(plan->experiment)) {
        shape.bundle = 1;
        shape.unroll = shape.unroll ? shape.unroll : 1 + (cost <= UNROLLED_TRY_COST && !population->history.words);
    }
    // Relays are measured to gain on cores with vectors of this size, which have only 16 registers.
    if (!shape.bundle && !device->is_gpu &&
        (size_t)shape.width * precision_bytes(plan->experiment->precision) <= RELAY_VECTOR_BYTES) {
        shape.bundle = relay_bundle(plan, device, shape.width);
        shape.relays = shape.bundle > 0;
    }
    if (!shape.bundle)
        shape.bundle = device->is_gpu ? 1
                                      : choose_bundle(cost, divide_rounding_up(population->elements, shape.width),
                                                      device->compute_units);
    if (!shape.unroll)
        shape.unroll = device->is_gpu ? choose_unroll(cost, &population->population->recording) : 1;
    shape.stretch = shape.unroll;
    if (population->draws.count && !controls_error(plan->experiment) && shape.unroll > 1)
        fit_draws(&shape, plan->experiment, cost);
    if (!shape.group)
        shape.group =
            choose_group(device, divide_rounding_up(population->elements, (int64_t)shape.width * shape.bundle),
                         is_grid(plan->experiment));
    shape.block = choose_block(plan, device, shape);
    return shape;
}

double guess_step_seconds(const Plan *plan, Method method, int64_t elements, const DeviceInfo *device)
{
    const PopulationPlan *population = &plan->populations.items[0];
    Precision precision = plan->experiment->precision;
    // Desktop cards do as few as two double operations a cycle in each compute unit.
    double per_cycle = !device->is_gpu ? native_width(device, precision) / 2.0 : precision == PRECISION_SINGLE ? 16 : 2;
    double cycles_per_operation = fmax(8, (double)elements / (per_cycle * MAX(device->compute_units, 1)));
    double cost = step_cost(population, method);
    const Recording *recording = &population->population->recording;
    if (recording->enabled && recording->every)
        cost += (stage_cost(&population->stages[STAGE_OBSERVE]) + stage_cost(&population->stages[STAGE_CONTRIBUTE])) /
                (double)recording->every;
    return cost * cycles_per_operation / fmax(device->clock_hertz, 5e8);
}

double steps_worth_turning(const Plan *plan)
{
    const Experiment *experiment = plan->experiment;
    double elements = (double)experiment->copies * (double)experiment->populations.items[0].count;
    return fmax(1000, fmin(fmax(20000, 2500 * (double)plan->populations.items[0].moving), 1e7 / elements));
}
