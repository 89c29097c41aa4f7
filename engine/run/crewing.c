#include "run/crewing.h"

#include "run/shape.h"

#include <math.h>
#include <sys/param.h>

enum {
    MOST_STEPS = 32,
    MOST_SENDERS = 8,
    MOST_CREW = 1024,
    SPREAD_CREW = 256,
    SUMMING_CREW = 512,
    MANY_TERMS = 12, // for each cell
    LISTED_CELLS = 1 << 16
};
// Rates are not known ahead, so a cell is taken to fire on this share of the steps.
static const double FIRING_SHARE = 0.002;
static const double GPU_LAUNCH_SECONDS = 8e-6;
static const double CPU_LAUNCH_SECONDS = 5e-5;

int longest_window(const Plan *plan, Circuit circuit)
{
    // A posted spike's step and place share a word.
    int64_t most = MIN(MOST_STEPS, INT32_MAX / plan->experiment->populations.items[0].count);
    return plan->network->shown.count || plan->network->phases > 1 ? 1 : (int)MIN(circuit.least_delay + 1, most);
}

// For one step of one copy on one compute unit.
static double work_seconds(const Plan *plan, const DeviceInfo *device, KernelShape shape, double cost)
{
    double lanes = device->is_gpu ? 512.0 / (double)precision_bytes(plan->experiment->precision) : 1.5 * shape.width;
    double operations = cost * (double)plan->experiment->populations.items[0].count +
                        30 * shape.circuit.terms * (double)plan->network->phases;
    double marked = 32 * (double)shape.circuit.mark_words;
    return (operations / lanes + FIRING_SHARE * (shape.circuit.synapses * (device->is_gpu ? 0.5 : 3) + 20 * marked)) /
           fmax(device->clock_hertz, 5e8);
}

static bool is_faster_whole(const Plan *plan, const DeviceInfo *device, KernelShape shape, double cost, int64_t groups)
{
    double work = work_seconds(plan, device, shape, cost);
    double copies = (double)plan->experiment->copies;
    double launches = (double)plan->network->phases / longest_window(plan, shape.circuit);
    return !shape.circuit.divided && ceil(copies / device->compute_units) * work <=
                                         launches * (device->is_gpu ? GPU_LAUNCH_SECONDS : CPU_LAUNCH_SECONDS) +
                                             work * copies / fmin(copies * (double)groups, device->compute_units);
}

// Whole warps, with about so many work-items for each synapse of a row.
static int choose_team(Circuit circuit, int crew, double each)
{
    double warps = ceil(each * circuit.synapses / fmax(circuit.rows, 1) / WARP);
    int teams = (int)fmax(crew / (WARP * fmax(warps, 1)), 1);
    return MAX(crew / teams / WARP * WARP, MIN(WARP, crew));
}

// Cells with many terms leave a GPU idle unless there are enough cells to fill it.
static bool should_share_sums(const Plan *plan, const DeviceInfo *device, Circuit circuit, int64_t span)
{
    double places = (double)plan->experiment->populations.items[0].count;
    double strand_bytes = (double)(STRANDS * plan->network->inputs * precision_bytes(plan->experiment->precision));
    double cells = (double)own_places(plan, circuit) * (circuit.divided ? 1 : (double)plan->experiment->copies);
    return plan->network->inputs && circuit.terms >= MANY_TERMS * places &&
           cells < (double)SUMMING_CREW * device->compute_units &&
           (strand_bytes + sizeof(uint16_t)) * (double)span + 64 <= device->local_bytes;
}

static Crewing whole_on_gpu(const Plan *plan, const DeviceInfo *device, KernelShape shape, double cost)
{
    const PopulationPlan *all = plan->populations.items;
    int places = (int)all->population->count;
    double words = (double)precision_bytes(plan->experiment->precision) / sizeof(float);
    double each = 2 +
                  words * (double)(all->slots[SLOT_STATE].count + all->slots[SLOT_FIXED].count + 4 * all->draws.count) +
                  2.0 * (double)all->slots[SLOT_WHOLE].count;
    double others = 26 + words * fmin(cost / 12, 80);
    Crewing crewing = {MIN(MOST_CREW, device->max_group / WARP * WARP), places, 1,
                       .shares_sums = should_share_sums(plan, device, shape.circuit, places)};
    crewing.crew = MIN(crewing.crew, crewing.shares_sums ? STRANDS * places : MAX(places, 4 * WARP));
    while (crewing.crew > SPREAD_CREW && (others + each) * crewing.crew > GROUP_REGISTERS)
        crewing.crew = crewing.crew / 2 / WARP * WARP;
    crewing.team = choose_team(shape.circuit, crewing.crew, 1.15);
    if (crewing.shares_sums)
        return crewing;
    // A somewhat smaller crew is faster if each of its work-items has as many cells.
    for (int fewer = crewing.crew; places % crewing.crew && 4 * fewer > 3 * crewing.crew; fewer -= WARP)
        crewing.crew = places % fewer ? crewing.crew : fewer;
    double patch = ceil((double)places / crewing.crew);
    crewing.crew = patch > 1 ? (int)ceil(places / patch / WARP) * WARP : crewing.crew;
    crewing.resident =
        patch == 1 || ((others + patch * each) * crewing.crew <= GROUP_REGISTERS && patch * cost <= 2000);
    crewing.team = choose_team(shape.circuit, crewing.crew, 1.15);
    shape.crewing = crewing;
    Mail mail = mail_of(plan, shape);
    crewing.local_inbox =
        mail.sums > mail.counts &&
        (double)(mail.sums * (int64_t)sizeof(uint32_t) + places * (int64_t)sizeof(uint16_t)) <= device->local_bytes;
    return crewing;
}

Crewing choose_crewing(const Plan *plan, const DeviceInfo *device, KernelShape shape, double cost)
{
    int64_t vectors = MAX(own_places(plan, shape.circuit), PLACE_BLOCK) / shape.width;
    int window = longest_window(plan, shape.circuit);
    if (!device->is_gpu) {
        int64_t groups = MIN(MIN(device->compute_units, MOST_SENDERS), vectors);
        groups = is_faster_whole(plan, device, shape, cost, groups) ? 1 : groups;
        return (Crewing){1, (int)divide_rounding_up(vectors, groups), window, 1};
    }
    bool fits = vectors <= LISTED_CELLS && 2.0 * (double)vectors + 64 <= device->local_bytes;
    if (fits && is_faster_whole(plan, device, shape, cost, vectors / WARP))
        return whole_on_gpu(plan, device, shape, cost);
    if (should_share_sums(plan, device, shape.circuit, WARP)) {
        int crew = MIN(SUMMING_CREW, device->max_group / WARP * WARP);
        return (Crewing){crew, WARP, 1, choose_team(shape.circuit, crew / 2, 0.5), .shares_sums = true};
    }
    // Where there are few cells, the rest of a crew helps only to send their spikes.
    int crew = MIN(SPREAD_CREW, device->max_group / WARP * WARP);
    int span = crew;
    int64_t copies = shape.circuit.divided ? 1 : plan->experiment->copies;
    while (span > WARP && vectors * copies < (int64_t)span * 2 * device->compute_units)
        span = span / 2 / WARP * WARP;
    return (Crewing){crew, span, window, choose_team(shape.circuit, crew / 2, 0.5)};
}
