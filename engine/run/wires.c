// Makes every instance of every projection, checks what its synapses turn out to be, and sums that up as a Circuit.
#include "run/wire_drawing.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum { MOST_TIER_BITS = 40, MOST_TIERS = 4, QUICK_BYTES = 1 << 28 };

static double host_bytes(void)
{
    return 0.8 * (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

static double expected_bytes(const Plan *plan, const ProjectionPlan *projection)
{
    return projection->expected * (double)projection->instances * synapse_bytes(plan, projection);
}

// Of the whole instance: as many as leave room for this rank's part of them, and as the host can list.
static double most_synapses(const Wires *wires, const ProjectionPlan *projection)
{
    double left = wires->room.most_bytes - (double)wires->words * sizeof(uint32_t);
    double each = fmax(synapse_bytes(wires->plan, projection), sizeof(uint32_t)) * own_fraction(wires, projection);
    return fmin(left / each, host_bytes() / sizeof(uint32_t));
}

static WiringResult make_on_host(Layout *layout, double most, int64_t first_mark, Survey *survey)
{
    Instance *instance = layout->instance;
    WiringResult result = connect_cells(&layout->wirer, most, &instance->connections);
    if (result == WIRED && !lay_out(layout, first_mark, survey))
        result = NO_HOST_MEMORY;
    int64_t count = instance->connections.count;
    if (!keeps_connections(layout->projection)) {
        connections_free(&instance->connections);
        free(instance->ranks);
        instance->ranks = NULL;
    }
    instance->connections.count = count;
    return result;
}

static bool check_survey(const Plan *plan, const ProjectionPlan *planned, Survey survey, Diagnostics *diagnostics)
{
    const Projection *projection = planned->projection;
    Span delay_at = projection->delay ? projection->delay->where : projection->rule_at;
    double longest = ldexp(1, 32 - place_bits(plan)) - 2;
    if (survey.least_delay < 0)
        return report_error(
            diagnostics, delay_at,
            "a delay cannot be negative, and one here is %g; bound a draw, as in normal(1.5, 0.75, 0, 100)",
            survey.least_delay);
    if (survey.drawn != 0 || (plan->experiment->precision == PRECISION_SINGLE && isinf((float)survey.largest)))
        return report_error(diagnostics, projection->weight ? projection->weight->where : projection->synapse.where,
                            "the weight, delay or initial state of a synapse in '%s' is not finite",
                            projection->synapse.name);
    return !has_own_delays(planned) || survey.most_delay <= longest ||
           report_error(diagnostics, delay_at,
                        "in a network of this size, delays that differ may be at most %.0f steps, and one is %.0f",
                        longest, survey.most_delay);
}

static int64_t count_in_copies(const Wires *wires, size_t index)
{
    int64_t count = 0;
    for (int64_t copy = 0; copy < wires->plan->experiment->copies; copy++)
        count +=
            wires->instances[index][copy % wires->plan->network->projections.items[index].instances].connections.count;
    return count;
}

static bool check_recorded(const Wires *wires, size_t index, Diagnostics *diagnostics)
{
    const ProjectionPlan *projection = &wires->plan->network->projections.items[index];
    const Population *synapse = &projection->projection->synapse;
    const ElementChoice *choice = &synapse->recording.elements;
    int64_t all = count_in_copies(wires, index);
    for (int64_t i = 0; projection->variables.count && !choice->by_default && choice->listed && i < choice->count; i++)
        if (chosen_element(choice, i) >= all)
            return report_error(diagnostics, synapse->recording.where,
                                "there is no synapse %lld; '%s' has %lld, numbered from 0",
                                (long long)chosen_element(choice, i), synapse->name, (long long)all);
    return true;
}

static void add_to_circuit(Wires *wires, const ProjectionPlan *projection, Survey survey, double synapses)
{
    Circuit *circuit = &wires->circuit;
    if (!has_own_delays(projection))
        survey.least_delay = survey.most_delay = (double)shared_delay(wires->plan->experiment, projection);
    if (projection->delivery != DELIVER_NOTHING && synapses > 0) {
        circuit->least_delay = MIN(circuit->least_delay, (int64_t)survey.least_delay);
        circuit->most_delay = MAX(circuit->most_delay, (int64_t)survey.most_delay);
        circuit->synapses += synapses;
        circuit->rows += (double)projection->projection->ends[PRE].count;
    }
    if (projection->sums)
        circuit->most_sum_delay = MAX(circuit->most_sum_delay, (int64_t)survey.most_delay);
    circuit->terms += projection->sums || projection->drifts ? synapses : 0;
}

static uint32_t *places_of(Arena *arena, const Experiment *experiment, const CellSet *cells)
{
    uint32_t *places = NEW_ARRAY(arena, uint32_t, (size_t)cells->count);
    uint32_t *next = places;
    FOR_EACH(member, cells->populations)
        for (int64_t index = 0; index < experiment->populations.items[*member].count; index++)
            *next++ = (uint32_t)(experiment->populations.items[*member].first_place + index);
    return places;
}

static bool refuse_size(Arena *arena, const Wires *wires, const ProjectionPlan *projection, Diagnostics *diagnostics)
{
    double bytes = 0;
    FOR_EACH(other, wires->plan->network->projections)
        bytes += expected_bytes(wires->plan, other) * own_fraction(wires, other);
    return report_error(
        diagnostics, projection->projection->rule_at,
        "there are too many synapses for the %s of memory that %s has for them%s; wire fewer, or run fewer copies",
        byte_count_text(arena, wires->room.most_bytes), wires->room.holder,
        bytes > wires->room.most_bytes ? arena_printf(arena, ": they need %s", byte_count_text(arena, bytes)) : "");
}

static bool check_instance(Arena *arena, const Layout *layout, WiringResult result, Diagnostics *diagnostics)
{
    const Wires *wires = layout->wires;
    Span where = layout->projection->projection->rule_at;
    if (result == TOO_FEW_SOURCES)
        return report_error(diagnostics, where, "'where' allows too few sources for this");
    if (result == UNDEFINED_CHANCE)
        return report_error(diagnostics, where,
                            "the probability from cell %lld to cell %lld is not a number; mend it, or leave such "
                            "pairs out with 'where'",
                            (long long)layout->wirer.undefined[PRE], (long long)layout->wirer.undefined[POST]);
    if (result == NO_HOST_MEMORY)
        return report_failure(diagnostics, where, "the host has no memory for these synapses");
    return (result == WIRED && (double)wires->words * sizeof(uint32_t) <= wires->room.most_bytes &&
            wires->circuit.mark_words <= UINT32_MAX / 32) ||
           refuse_size(arena, wires, layout->projection, diagnostics);
}

static bool wire_projection(Arena *arena, Wires *wires, Drawer *drawer, size_t index, Survey *survey,
                            Diagnostics *diagnostics)
{
    const Plan *plan = wires->plan;
    const ProjectionPlan *projection = &plan->network->projections.items[index];
    int64_t first_mark = wires->circuit.mark_words;
    for (End end = PRE; end < ENDS; end++)
        wires->places[end][index] = places_of(arena, plan->experiment, &projection->projection->ends[end]);
    wires->instances[index] = NEW_ARRAY(arena, Instance, (size_t)projection->instances);
    int64_t most_made = 0;
    int64_t rows_at_once = 0;
    for (int64_t number = 0; number < projection->instances; number++) {
        Instance *instance = &wires->instances[index][number];
        Layout layout = {wires, index, projection, number, instance, wirer_new(plan, projection, number)};
        double most = most_synapses(wires, projection);
        rows_at_once = number ? rows_at_once : rows_to_launch(&layout);
        if (rows_at_once && !count_on_device(drawer, arena, &layout, rows_at_once, most, survey))
            rows_at_once = 0;
        bool is_made = check_instance(
            arena, &layout, rows_at_once ? WIRED : make_on_host(&layout, most, first_mark, survey), diagnostics);
        wirer_free(&layout.wirer);
        if (!is_made)
            return false;
        most_made = MAX(most_made, instance->connections.count);
    }
    add_to_circuit(wires, projection, *survey, (double)most_made);
    return check_survey(plan, projection, *survey, diagnostics) && check_recorded(wires, index, diagnostics);
}

// A sum has room for every synapse to arrive at once, and as many tiers as hold every digit of the smallest amount.
static void choose_tiers(Wires *wires, const Survey *surveys)
{
    const NetworkPlan *network = wires->plan->network;
    Circuit *circuit = &wires->circuit;
    for (size_t i = 0; i < network->projections.count; i++) {
        double *largest = &wires->largest[network->ports.items[network->projections.items[i].port].channel];
        *largest = fmax(*largest, surveys[i].largest);
    }
    circuit->tier_bits = (int)fmin(MOST_TIER_BITS, 62 - ceil(log2(circuit->synapses + 1)));
    for (size_t i = 0; i < network->projections.count; i++) {
        double range =
            wires->largest[network->ports.items[network->projections.items[i].port].channel] / surveys[i].smallest;
        double digits = log2(range / precision_epsilon(wires->plan->experiment->precision)) + 2;
        if (network->projections.items[i].delivery == DELIVER_SUMMED && range > 0)
            circuit->tiers = (int)fmax(circuit->tiers, fmin(ceil(digits / circuit->tier_bits), MOST_TIERS));
    }
}

// What a whole 1 in the channel's first tier stands for.
static double unit_of(const Wires *wires, size_t channel)
{
    int exponent = 0;
    frexp(wires->largest[channel], &exponent);
    return ldexp(1, MAX(exponent - wires->circuit.tier_bits,
                        wires->plan->experiment->precision == PRECISION_SINGLE ? -126 : -1022));
}

// What a projection's amounts are multiplied by.
static double scale_of(const Wires *wires, size_t index)
{
    const NetworkPlan *network = wires->plan->network;
    const ProjectionPlan *projection = &network->projections.items[index];
    return projection->delivery == DELIVER_SUMMED ? 1 / unit_of(wires, network->ports.items[projection->port].channel)
                                                  : 1;
}

static void choose_units(Wires *wires)
{
    const NetworkPlan *network = wires->plan->network;
    for (size_t channel = 0; channel < network->summed_channels; channel++)
        put_scalar(wires->plan, (uint32_t *)&wires->tables[channel], unit_of(wires, channel));
    for (size_t i = 0; i < network->projections.count; i++)
        for (int64_t number = 0; number < network->projections.items[i].instances; number++)
            if (network->projections.items[i].delivery == DELIVER_SUMMED && !wires->instances[i][number].drawing)
                scale_amounts(wires, i, number, scale_of(wires, i));
}

Wires *wires_new(Arena *arena, const Plan *plan, WireRoom room, Diagnostics *diagnostics)
{
    const NetworkPlan *network = plan->network;
    size_t count = network->projections.count;
    if (!room.holder || host_bytes() < room.most_bytes) {
        room.holder = "the host";
        room.most_bytes = host_bytes();
    }
    Wires *wires = NEW(arena, Wires);
    *wires = (Wires){plan,
                     room,
                     {.least_delay = INT32_MAX, .tiers = 1, .divided = room.divided, .own_places = room.own_places},
                     (size_t)divide_rounding_up(2 * network->table_entries + 1, PLACE_BLOCK) * PLACE_BLOCK,
                     NULL,
                     NEW_ARRAY(arena, Instance *, count),
                     {NEW_ARRAY(arena, uint32_t *, count), NEW_ARRAY(arena, uint32_t *, count)},
                     NEW_ARRAY(arena, double, count)};
    if (!room.divided)
        wires->room.own_places = plan->experiment->populations.items[0].count;
    double expected = (double)wires->words * sizeof(uint32_t);
    FOR_EACH(projection, network->projections) {
        expected += expected_bytes(plan, projection) * own_fraction(wires, projection);
        if (expected > room.most_bytes && !refuse_size(arena, wires, projection, diagnostics))
            return NULL;
    }
    wires->tables = NEW_ARRAY(arena, uint64_t, (size_t)network->table_entries);
    Survey *surveys = NEW_ARRAY(arena, Survey, count);
    Drawer drawer = {room.device};
    bool is_made = true;
    for (size_t i = 0; is_made && i < count; i++) {
        surveys[i] = NO_SYNAPSES;
        is_made = wire_projection(arena, wires, &drawer, i, &surveys[i], diagnostics);
    }
    drawer_free(&drawer);
    if (!is_made) {
        wires_free(wires);
        return NULL;
    }
    choose_tiers(wires, surveys);
    choose_units(wires);
    return wires;
}

double expected_wire_bytes(const Plan *plan)
{
    double bytes = 0;
    FOR_EACH(projection, plan->network->projections)
        bytes += expected_bytes(plan, projection);
    return bytes;
}

bool check_wires(Arena *arena, const Plan *plan, double *bytes, Diagnostics *diagnostics)
{
    double expected = expected_wire_bytes(plan);
    Wires *wires = expected <= QUICK_BYTES ? wires_new(arena, plan, (WireRoom){0}, diagnostics) : NULL;
    *bytes += wires ? (double)wires->words * sizeof(uint32_t) : expected;
    wires_free(wires);
    return wires || expected > QUICK_BYTES;
}

void wires_free(Wires *wires)
{
    for (size_t i = 0; wires && i < wires->plan->network->projections.count; i++) {
        for (int64_t number = 0; wires->instances[i] && number < wires->plan->network->projections.items[i].instances;
             number++) {
            Instance *instance = &wires->instances[i][number];
            connections_free(&instance->connections);
            free(instance->ranks);
            free(instance->blocks[PRE].words);
            free(instance->blocks[POST].words);
            *instance = (Instance){0};
        }
    }
}

int64_t wires_count(const Wires *wires)
{
    int64_t count = 0;
    for (size_t i = 0; i < wires->plan->network->projections.count; i++)
        count += count_in_copies(wires, i);
    return count;
}

void wires_upload(const Wires *wires, Device *device, Buffer *buffer)
{
    const NetworkPlan *network = wires->plan->network;
    Drawer drawer = {device};
    device_write(device, buffer, 0, (size_t)network->table_entries * sizeof *wires->tables, wires->tables);
    for (size_t i = 0; i < network->projections.count; i++) {
        for (int64_t number = 0; number < network->projections.items[i].instances; number++) {
            const Instance *instance = &wires->instances[i][number];
            if (instance->drawing)
                write_on_device(&drawer, instance->drawing, buffer, scale_of(wires, i));
            for (const Block *block = instance->blocks; !instance->drawing && block < instance->blocks + ENDS; block++)
                device_write(device, buffer, block->start * sizeof(uint32_t), block->count * sizeof(uint32_t),
                             block->words);
        }
    }
    drawer_free(&drawer);
}

void wires_drop_uploaded(Wires *wires)
{
    for (size_t i = 0; i < wires->plan->network->projections.count; i++) {
        const ProjectionPlan *projection = &wires->plan->network->projections.items[i];
        for (int64_t number = 0; number < projection->instances; number++) {
            for (End end = PRE; end < (projection->states ? POST : ENDS); end++) {
                free(wires->instances[i][number].blocks[end].words);
                wires->instances[i][number].blocks[end].words = NULL;
            }
        }
    }
}
