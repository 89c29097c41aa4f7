// A network's part of the program: its tables of constants, and stages that choose by an element's population.
#include "codegen/source.h"
#include "codegen/stage.h"
#include "graph/rewrite.h"

#include <math.h>
#include <sys/param.h>

enum { ROUTE_FIELDS = 6 };
// So many about fill a compute unit's own cache.
enum { NEAR_SYNAPSES = 50000 };

int place_bits(const Plan *plan)
{
    return (int)ceil(log2((double)plan->experiment->populations.items[0].count));
}

int64_t own_places(const Plan *plan, Circuit circuit)
{
    return circuit.divided ? circuit.own_places : plan->experiment->populations.items[0].count;
}

// A group that sends only after all its copy's cells have stepped can use the rows that they have emptied.
Mail mail_of(const Plan *plan, KernelShape shape)
{
    const NetworkPlan *network = plan->network;
    int64_t places = plan->experiment->populations.items[0].count;
    Mail mail = {.groups = divide_rounding_up(own_places(plan, shape.circuit) / shape.width, shape.crewing.span),
                 .counts = PLACE_BLOCK};
    mail.whole = mail.groups == 1 && !shape.circuit.divided;
    mail.senders = shape.crewing.crew == 1 ? MAX(mail.groups, 1) : 1;
    mail.ring_rows = power_of_two_from(
        (double)(shape.circuit.most_delay + shape.crewing.window + !(mail.whole && shape.crewing.crew > 1)));
    mail.shown_rows = power_of_two_from((double)((shape.circuit.most_sum_delay + 1) * (int64_t)network->phases + 1));
    int64_t plane = mail.senders * mail.ring_rows * places;
    mail.sums = mail.counts + plane * (int64_t)network->counted_channels;
    mail.shown = mail.sums + 2 * plane * (int64_t)network->summed_channels * shape.circuit.tiers;
    mail.posted = mail.shown +
                  mail.shown_rows * places *
                      (int64_t)(network->shown.count * precision_bytes(plan->experiment->precision) / sizeof(uint32_t));
    mail.marks = mail.posted + (shape.circuit.divided ? PLACE_BLOCK + places * shape.crewing.window : 0);
    mail.end = mail.marks + mail.ring_rows * shape.circuit.mark_words;
    return mail;
}

bool synapses_draw(const Plan *plan)
{
    for (size_t i = 0; plan->network && i < plan->network->projections.count; i++)
        if (plan->network->projections.items[i].draws[0] + plan->network->projections.items[i].draws[1])
            return true;
    return false;
}

static void add_kinds(Text *out, const Plan *plan)
{
    enum { FIRST, LAST, DRAWS, LOGS, LISTS };
    static const char *const names[LISTS] = {"first_places", "last_places", "kind_draws", "kind_logs"};
    const Recording *joined = &plan->experiment->populations.items[0].recording;
    Numbers lists[LISTS] = {0};
    bool all_draw = true;
    for (size_t i = 1; i < plan->populations.count; i++) {
        const PopulationPlan *own = &plan->populations.items[i];
        const size_t values[LISTS] = {(size_t)own->population->first_place,
                                      (size_t)(own->population->first_place + own->population->count),
                                      own->draws.count > 0, own->logged.count > 0};
        for (size_t list = 0; list < LISTS; list++)
            PUSH(out->arena, lists[list], values[list]);
        all_draw &= own->draws.count > 0;
    }
    for (size_t list = 0; list < LISTS; list++)
        add_list(out, names[list], lists[list].items, lists[list].count);
    define(out, "ONE_COPY", plan->experiment->copies == 1);
    define(out, "KINDS", plan->populations.count - 1);
    define(out, "EVERY_KIND_DRAWS", all_draw || !plan->populations.items[0].draws.count);
    define(out, "LOGS_ONLY_SPIKES",
           joined->events.count == 1 && same_text(joined->events.items[0].name, "spike") && !joined->at_events.count);
}

// For each population, the projections that its spikes go along.
static void add_routes(Text *out, const Plan *plan)
{
    const NetworkPlan *network = plan->network;
    Numbers starts = {0};
    Numbers routes = {0};
    size_t most = 0;
    for (size_t i = 1; i <= plan->populations.count; i++) {
        size_t start = routes.count / ROUTE_FIELDS;
        PUSH(out->arena, starts, start);
        FOR_EACH(projection, network->projections) {
            const int64_t fields[ROUTE_FIELDS] = {projection->delivery,
                                                  (int64_t)network->ports.items[projection->port].channel,
                                                  shared_delay(plan->experiment, projection),
                                                  projection->instances,
                                                  table_length(projection, PRE),
                                                  projection->tables[PRE] - projection->first_place[PRE]};
            FOR_EACH(source, projection->projection->ends[PRE].populations)
                for (size_t field = 0; *source == i && projection->delivery != DELIVER_NOTHING && field < ROUTE_FIELDS;
                     field++)
                    PUSH(out->arena, routes, (size_t)fields[field]);
        }
        most = MAX(most, routes.count / ROUTE_FIELDS - start);
    }
    add_list(out, "route_starts", starts.items, starts.count);
    add_list(out, "routes", routes.items, routes.count);
    define(out, "ROUTE_FIELDS", ROUTE_FIELDS);
    define(out, "MOST_ROUTES", most);
}

// Whether `on post` changes no cell, and reads nothing in which the cells of a population differ.
static bool fires_alike(Arena *arena, const Plan *plan, const Port *port)
{
    const size_t *draws = plan->network->projections.items[port->projection].draws;
    bool alike = port->stages[ROLE_FIRE] && !draws[0] && !draws[1];
    for (size_t i = 1; alike && i < plan->populations.count; i++) {
        Ordering read = {0};
        FOR_EACH(assignment, port->stages[ROLE_FIRE][i]) {
            alike &= !assignment->to_state;
            ordering_add(arena, &read, assignment->value);
        }
        FOR_EACH(node, read.nodes)
            alike &=
                (*node)->op != OP_STATE && !op_has((*node)->op, TRAIT_INDEXED) && !op_has((*node)->op, TRAIT_CLOCK) &&
                !((*node)->op == OP_FIXED &&
                  plan->populations.items[i].slots[SLOT_FIXED].items[(*node)->index].initial->varies & VARIES_ELEMENT);
    }
    return alike;
}

static void add_ports(Text *out, const Plan *plan)
{
    const NetworkPlan *network = plan->network;
    Numbers reaches = {0};
    Text each = text_new(out->arena);
    for (size_t i = 0; i < network->ports.count; i++) {
        const Port *port = &network->ports.items[i];
        const ProjectionPlan *own = &network->projections.items[port->projection];
        bool reaches_all = true;
        for (size_t population = 1; population < plan->populations.count; population++) {
            PUSH(out->arena, reaches, port->reaches[population]);
            reaches_all &= port->reaches[population];
        }
        text_printf(out,
                    "#define PORT_%zu ((Port){%zu, %d, %zu, %d, %d, %d, %d, %d, %zu, %zu, %zu, %zu, %lld, %lld, %lld, "
                    "%lld, %lld})\n",
                    i, i, own->delivery, port->channel, own->sums, own->fires, fires_alike(out->arena, plan, port),
                    own->drifts, own->keeps_time, own->draws[0], own->draws[1], own->slots.count, own->states,
                    (long long)shared_delay(plan->experiment, own), (long long)own->instances,
                    (long long)own->tables[POST], (long long)table_length(own, POST),
                    (long long)own->first_place[POST]);
        define(out, arena_printf(out->arena, "REACHES_ALL_%zu", i), reaches_all);
        text_printf(&each, " DO(%zu)", i);
    }
    text_printf(out, "#define EACH_PORT(DO)%s\n", each.chars);
    add_list(out, "port_reaches", reaches.items, reaches.count);
}

void add_network_sizes(Text *out, const Plan *plan, KernelShape shape)
{
    const NetworkPlan *network = plan->network;
    const PopulationPlan *all = plan->populations.items;
    Mail mail = mail_of(plan, shape);
    size_t most_slots = 0;
    bool own_delays = false;
    bool ordered = false;
    FOR_EACH(projection, network->projections) {
        most_slots = MAX(most_slots, projection->slots.count);
        own_delays |= has_own_delays(projection);
        ordered |= projection->delivery == DELIVER_ORDERED;
    }
    const struct {
        const char *name;
        int64_t value;
    } sizes[] = {
        {"PLACES", all->population->count},
        {"OWN_PLACES", MAX(own_places(plan, shape.circuit), PLACE_BLOCK)},
        {"DIVIDED", shape.circuit.divided},
        {"PLACE_BITS", place_bits(plan)},
        {"CREW", shape.crewing.crew},
        {"SPAN", shape.crewing.span},
        {"WINDOW", shape.crewing.window},
        {"TEAM", shape.crewing.team},
        {"LONG_ROWS", shape.circuit.synapses > shape.circuit.rows * shape.crewing.team},
        {"MANY_ROWS", shape.circuit.synapses > NEAR_SYNAPSES},
        {"RESIDENT", shape.crewing.resident},
        {"LOCAL_INBOX", shape.crewing.local_inbox},
        {"SHARES_SUMS", shape.crewing.shares_sums},
        {"STRANDS", STRANDS},
        {"WHOLE", mail.whole},
        {"SENDERS", mail.senders},
        {"RING_ROWS", mail.ring_rows},
        {"SHOWN_ROWS", mail.shown_rows},
        {"MAIL_COUNTS", mail.counts},
        {"MAIL_SUMS", mail.sums},
        {"MAIL_SHOWN", mail.shown},
        {"MAIL_POSTED", mail.posted},
        {"MAIL_MARKS", mail.marks},
        {"TIERS", shape.circuit.tiers},
        {"TIER_BITS", shape.circuit.tier_bits},
        {"COUNTED_CHANNELS", (int64_t)network->counted_channels},
        {"SUMMED_CHANNELS", (int64_t)network->summed_channels},
        {"SHOWN", (int64_t)network->shown.count},
        {"INPUTS", (int64_t)network->inputs},
        {"SPLITS", network->splits},
        {"PHASES", (int64_t)network->phases},
        {"PASSES", (int64_t)all->medium.passes},
        {"INNER_STAGES", (int64_t)all->medium.inner_stages},
        {"KEEPS_SPIKES", network->keeps_spikes},
        {"MEASURES", all->stages[STAGE_MEASURE].count > 0},
        {"MOST_SLOTS", (int64_t)most_slots},
        {"OWN_DELAYS", own_delays},
        {"ANY_ORDERED", ordered},
        {"SYNAPSE_DRAWS", synapses_draw(plan)},
    };
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        define(out, sizes[i].name, (size_t)sizes[i].value);
    add_kinds(out, plan);
    add_routes(out, plan);
    add_ports(out, plan);
}

// Populations whose stages read alike share a branch. One that has NULL never calls the function.
static void add_choice(Text *out, const Plan *plan, const char *name, bool changes_element, const Stage *const *stages)
{
    Arena *arena = out->arena;
    StringList bodies = {0};
    Map conditions = {0};
    for (size_t i = 1; i < plan->populations.count; i++) {
        if (!stages[i])
            continue;
        Text body = text_new(arena);
        emit_body(&body, &plan->populations.items[i], stages[i], plan->experiment->precision);
        const char *earlier = map_get_name(&conditions, body.chars);
        if (!earlier)
            PUSH(arena, bodies, body.chars);
        map_put_name(
            arena, &conditions, body.chars,
            arena_printf(arena, "%s%selement->kind == %zu", earlier ? earlier : "", earlier ? " || " : "", i - 1));
    }
    emit_heading(out, name, changes_element);
    text_add(out, bodies.count > 1 ? "{\n" : "");
    for (size_t i = 0; i < bodies.count; i++) {
        if (i + 1 < bodies.count)
            text_printf(out, "if (%s) ", (const char *)map_get_name(&conditions, bodies.items[i]));
        text_printf(out, "%s%s", bodies.items[i], i + 1 < bodies.count ? "else " : "");
    }
    text_add(out, bodies.count > 1 ? "}\n\n" : "\n");
}

void add_joined_stage(Text *out, const Plan *plan, StageKind kind)
{
    const Stage **stages = NEW_ARRAY(out->arena, const Stage *, plan->populations.count);
    for (size_t i = 1; i < plan->populations.count; i++)
        stages[i] = &plan->populations.items[i].stages[kind];
    add_choice(out, plan, stage_name(kind), kind <= STAGE_MEASURE, stages);
}

static void add_stages(Text *out, const Plan *plan, const char *name, const Stage *by_population, const bool *reaches)
{
    const Stage **stages = NEW_ARRAY(out->arena, const Stage *, plan->populations.count);
    for (size_t i = 1; i < plan->populations.count; i++)
        stages[i] = !reaches || reaches[i] ? &by_population[i] : NULL;
    add_choice(out, plan, name, reaches != NULL, stages);
}

void add_network(Text *out, const Plan *plan)
{
    static const char *const roles[ROLES] = {"arrive",      "fire",       "drift",      "term",
                                             "second_term", "third_term", "fourth_term"};
    const NetworkPlan *network = plan->network;
    Text calls = text_new(out->arena);
    for (size_t i = 0; i < network->ports.count; i++) {
        const Port *port = &network->ports.items[i];
        for (Role role = 0; role < ROLES; role++) {
            if (!port->stages[role])
                continue;
            const char *name = arena_printf(out->arena, "%s_%zu", roles[role], i);
            add_stages(out, plan, name, port->stages[role], port->reaches);
            text_printf(&calls, "    if (port == %zu && role == %d)\n        %s(element, step, given, result);\n", i,
                        role, name);
        }
    }
    text_printf(out,
                "INLINE void port_stage(Element *element, long step, int port, int role, const real *given, real "
                "*result)\n{\n%s}\n\n",
                calls.chars);
    calls = text_new(out->arena);
    for (size_t stage = 0; stage <= MAX_INNER_STAGES && network->shows[stage]; stage++) {
        add_stages(out, plan, arena_printf(out->arena, "show_%zu", stage), network->shows[stage], NULL);
        text_printf(&calls, "    if (stage == %zu)\n        show_%zu(element, step, 0, result);\n", stage, stage);
    }
    text_printf(out, "INLINE void show_stage(const Element *element, long step, int stage, real *result)\n{\n%s}\n\n",
                calls.chars);
    static const char *const files[] = {"coupled", "synapses", "crew", "news", "network"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        add_file(out, files[i]);
}
