// Plans a network's populations and projections together, and makes one kind of element that can be any of its cells.
#include "base/suggest.h"
#include "model/build.h"
#include "plan/bind.h"
#include "plan/synapses.h"

#include <math.h>
#include <sys/param.h>

Copies copies_in(Part part)
{
    int64_t places = part.population->population->count;
    return (Copies){part.first / places, (part.first + part.count) / places};
}

bool has_incoming(const ProjectionPlan *projection)
{
    return projection->delivery == DELIVER_ORDERED || projection->sums || projection->fires || projection->drifts;
}

bool has_own_delays(const ProjectionPlan *projection)
{
    return projection->delay->varies != 0;
}

// A delay that outlasts the run is as good as any other that does.
int64_t shared_delay(const Experiment *experiment, const ProjectionPlan *projection)
{
    return has_own_delays(projection)
               ? 0
               : llround(fmin(projection->delay->value / experiment->dt, (double)experiment->steps + 1));
}

static bool add_sum(Planner *cell, const Action *action)
{
    const char *name = name_in_target(action->target) ? name_in_target(action->target) : action->target->name;
    const Expr *value = action->value;
    if (value->kind != EXPR_OPERATION || (value->op != OP_ADD && value->op != OP_SUBTRACT) ||
        value->args.items[0] != action->target)
        return report_error(cell->diagnostics, action->target->where,
                            "'sum' adds to a parameter of the target, as in \"I += weight*pre.V\"");
    Declaration *input = model_find(&cell->model, name);
    if (!input || input->kind != DECLARE_DEFINITION)
        input =
            model_require(cell->arena, &cell->model, DECLARE_PARAMETER, name, action->target->where, cell->diagnostics);
    if (!input)
        return false;
    FOR_EACH(earlier, cell->summed)
        if (*earlier == input)
            return true;
    Expr *sum = expr_new(cell->arena, EXPR_LEAF, action->target->where);
    sum->op = OP_SUMMED;
    sum->index = cell->summed.count;
    PUSH(cell->arena, cell->summed, input);
    Declaration *original = NEW(cell->arena, Declaration);
    *original = *input;
    input->replaces = input->replaces ? input->replaces : original;
    input->value = expr_binary(cell->arena, input->where, OP_ADD, input->value, sum);
    return true;
}

static bool check_sweep(const NetworkPlanner *network)
{
    const Experiment *experiment = network->experiment;
    FOR_EACH(axis, experiment->sweep) {
        Suggestion suggestion = {.typed = axis->target.name};
        bool taken = model_find(&experiment->parameters, axis->target.name) != NULL;
        model_offer_names(&suggestion, &experiment->parameters, false);
        EACH_MEMBER(member, experiment) {
            taken |= name_within(member, axis->target.name) != NULL;
            model_offer_names(&suggestion, &member->model, false);
        }
        FOR_EACH(projection, experiment->projections)
            taken |= name_within(&projection->synapse, axis->target.name) != NULL;
        if (!taken)
            return report_error(network->diagnostics, axis->target.where,
                                "no population, synapse or parameter has '%s'%s", axis->target.name,
                                suggestion_text(network->arena, &suggestion));
    }
    return true;
}

// Every population keeps as many checked slots, and takes as many passes, as any other.
static bool begin_members(NetworkPlanner *network, Plan *plan)
{
    const Experiment *experiment = network->experiment;
    size_t most_states = 0;
    bool sums = false;
    for (size_t i = 1; i < plan->populations.count; i++) {
        Planner *cell = &network->members[i];
        *cell = (Planner){.graph = network->graph,
                          .arena = network->arena,
                          .diagnostics = network->diagnostics,
                          .experiment = experiment,
                          .plan = &plan->populations.items[i],
                          .shared_draws = &plan->populations.items[0].draws};
        if (!bind_model(network->arena, experiment, cell->plan->population, &cell->model, network->diagnostics))
            return false;
        size_t states = 0;
        FOR_EACH(declaration, cell->model.declarations)
            states += (*declaration)->kind == DECLARE_STATE;
        most_states = MAX(most_states, states);
    }
    FOR_EACH(projection, experiment->projections) {
        sums |= projection->sum.actions.count > 0;
        network->plan->keeps_spikes |= projection->synapse.model.handlers[POST] != NULL;
        FOR_EACH(target, projection->ends[POST].populations) {
            FOR_EACH(action, projection->sum.actions)
                if (!add_sum(&network->members[*target], action))
                    return false;
            network->plan->inputs = MAX(network->plan->inputs, network->members[*target].summed.count);
        }
    }
    for (size_t i = 1; i < plan->populations.count; i++) {
        Planner *cell = &network->members[i];
        cell->least_checked = most_states;
        cell->keeps_spike = network->plan->keeps_spikes;
        cell->exchanges = sums;
        if (!plan_model(cell))
            return false;
        network->plan->spike_events[i] = -1;
        for (size_t event = 0; event < cell->plan->events.count; event++)
            network->plan->spike_events[i] = same_text(cell->plan->events.items[event].name, "spike")
                                                 ? (int64_t)event
                                                 : network->plan->spike_events[i];
    }
    return true;
}

// All that is worked out once for each synapse.
static NodeList fixed_values(const NetworkPlanner *network, const ProjectionPlan *projection)
{
    NodeList roots = rewrite_all(&(Rewriter){.graph = network->graph}, projection->slots);
    const Node *const others[] = {projection->chance, projection->delay, projection->amount};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i])
            PUSH(network->arena, roots, others[i]);
    return roots;
}

// A column that nothing reads, in a file that gives no weights, is most likely the weights under another name.
static void warn_of_unread_column(const NetworkPlanner *network, const ProjectionPlan *plan)
{
    const Projection *projection = plan->projection;
    Ordering read = ordering_of(network->arena, fixed_values(network, plan));
    const char *unread = NULL;
    for (size_t i = 0; !projection->weight && i < projection->edges.columns.count; i++) {
        const char *name = projection->edges.columns.items[i].name;
        if (same_text(name, "weight"))
            return;
        bool is_read = false;
        FOR_EACH(node, read.nodes)
            is_read |= (*node)->op == OP_LISTED && (*node)->index == i;
        unread = unread || is_read ? unread : name;
    }
    if (unread)
        report_warning(network->diagnostics, projection->rule_at,
                       "nothing uses this file's column '%s'; if it holds the weights, add weight = \"%s\"", unread,
                       unread);
}

// Sweep points share a projection unless a swept name is in it, and trials unless a draw is.
static int64_t instances_of(const NetworkPlanner *network, const ProjectionPlan *projection)
{
    const Experiment *experiment = network->experiment;
    NodeList roots = fixed_values(network, projection);
    Ordering own = ordering_of(network->arena, roots);
    FOR_EACH(node, own.nodes)
        for (size_t i = 1;
             ((*node)->op == OP_PRE_FIXED || (*node)->op == OP_POST_FIXED) && i < experiment->populations.count; i++)
            if (network->plan->borrowed.items[(*node)->index].by_population[i])
                PUSH(network->arena, roots, network->plan->borrowed.items[(*node)->index].by_population[i]);
    WiringRule rule = projection->projection->rule;
    RowChoice saved = projection->projection->edges.saved_copy;
    bool is_drawn =
        rule == WIRE_INDEGREE || rule == WIRE_TOTAL || projection->projection->probability || saved.per_trial;
    bool is_swept = projection->states > 0 || saved.per_point;
    Ordering all = ordering_of(network->arena, roots);
    FOR_EACH(node, all.nodes) {
        is_drawn |= (*node)->op >= OP_UNIFORM && (*node)->op <= OP_POISSON;
        if ((*node)->op == OP_SWEPT)
            is_swept = network->plan->is_wired_by[(*node)->index] = true;
    }
    return is_swept ? experiment->copies : is_drawn ? experiment->trials : 1;
}

static void place_tables(NetworkPlanner *network)
{
    NetworkPlan *plan = network->plan;
    const Population *populations = network->experiment->populations.items;
    plan->table_entries = (int64_t)plan->summed_channels;
    FOR_EACH(projection, plan->projections) {
        projection->instances = instances_of(network, projection);
        for (End end = PRE; end < ENDS; end++) {
            int64_t first = INT64_MAX;
            int64_t last = 0;
            FOR_EACH(member, projection->projection->ends[end].populations) {
                first = MIN(first, populations[*member].first_place);
                last = MAX(last, populations[*member].first_place + populations[*member].count);
            }
            projection->first_place[end] = first;
            projection->span[end] = divide_rounding_up(last - first, PLACE_BLOCK) * PLACE_BLOCK;
            projection->tables[end] = plan->table_entries;
            plan->table_entries += projection->instances * table_length(projection, end);
        }
    }
}

int64_t table_length(const ProjectionPlan *projection, End end)
{
    if (end == PRE)
        return projection->delivery == DELIVER_NOTHING ? 0 : projection->span[PRE] + 1;
    return has_incoming(projection) ? 2 * (projection->span[POST] / PLACE_BLOCK + 1) : 0;
}

static size_t place_of_name(NameList names, const char *name)
{
    size_t place = 0;
    while (place < names.count && !same_text(names.items[place].name, name))
        place++;
    return place;
}

// A cell's results: whether it spiked, which of the network's logged events fired, and the values logged with each.
static void share_reactions(Planner *cell, PopulationPlan *all, int64_t spike)
{
    const Recording *joined = &all->population->recording;
    PopulationPlan *own = cell->plan;
    Stage before = own->stages[STAGE_REACT];
    Stage *stage = &own->stages[STAGE_REACT];
    size_t events = joined->events.count;
    size_t count = 1 + events * (1 + joined->at_events.count);
    const Node **given = NEW_ARRAY(cell->arena, const Node *, before.count + 1);
    const Node **results = NEW_ARRAY(cell->arena, const Node *, count);
    *stage = (Stage){0};
    FOR_EACH(assignment, before) {
        if (assignment->to_state)
            PUSH(cell->arena, *stage, *assignment);
        else
            given[assignment->target] = assignment->value;
    }
    results[0] = spike < 0 ? NULL : given[spike];
    for (size_t i = 0; i < own->logged.count; i++) {
        size_t event = place_of_name(joined->events, own->events.items[own->logged.items[i]].name);
        results[1 + event] = given[own->logged.items[i]];
        for (size_t k = 0; k < own->logged_values.count; k++) {
            size_t value = place_of_name(joined->at_events, own->logged_values.items[k].name);
            results[1 + events + event * joined->at_events.count + value] =
                given[own->events.count + i * own->logged_values.count + k];
            all->logged_values.items[value].unit = own->logged_values.items[k].unit;
        }
    }
    for (size_t i = 0; i < count; i++)
        PUSH(cell->arena, *stage,
             (Assignment){.target = i,
                          .value = results[i] ? results[i] : graph_constant(cell->graph, i <= events ? 0 : NAN)});
}

// Each population's reductions get words of their own in the partial results.
static void share_reductions(Arena *arena, PopulationPlan *own, PopulationPlan *all)
{
    FOR_EACH(assignment, own->stages[STAGE_CONTRIBUTE])
        assignment->target += all->reductions.count;
    FOR_EACH(reduction, own->reductions) {
        Reduction shared = *reduction;
        shared.word += all->partial_words;
        shared.count_word = all->partial_words;
        PUSH(arena, all->reductions, shared);
    }
    all->partial_words += own->partial_words;
}

static void take_the_most(Arena *arena, const PopulationPlan *own, PopulationPlan *all)
{
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
        while (all->slots[kind].count < own->slots[kind].count)
            PUSH(arena, all->slots[kind], own->slots[kind].items[all->slots[kind].count]);
    for (StageKind kind = 0; kind < STAGE_KINDS; kind++)
        if (own->stages[kind].count > all->stages[kind].count)
            all->stages[kind] = own->stages[kind];
    if (own->history.words) {
        all->history.terms = own->history.terms;
        all->history.words = MAX(all->history.words, own->history.words);
        all->history.rows = MAX(all->history.rows, own->history.rows);
    }
    all->checked = own->checked;
    all->has_map |= own->has_map;
    all->draws_beside_noise |= own->draws_beside_noise;
    all->medium.inner_stages = own->medium.inner_stages;
}

static void join_plans(NetworkPlanner *network, Plan *plan)
{
    Arena *arena = network->arena;
    PopulationPlan *all = plan->populations.items;
    const Recording *joined = &all->population->recording;
    const Slot unused = {.initial = graph_constant(network->graph, 0)};
    PUSH(arena, all->events, (Name){"spike"});
    FOR_EACH(name, joined->events) {
        PUSH(arena, all->logged, all->events.count);
        PUSH(arena, all->events, *name);
    }
    FOR_EACH(name, joined->at_events)
        PUSH(arena, all->logged_values, (Assignment){.name = name->name});
    for (size_t i = 1; i < plan->populations.count; i++) {
        PopulationPlan *own = &plan->populations.items[i];
        // What is carried from pass to pass is kept like any other state.
        FOR_EACH(slot, own->medium.carried)
            PUSH(arena, own->slots[SLOT_STATE], (Slot){slot->name, .initial = unused.initial});
        own->medium.carried.count = 0;
        share_reactions(&network->members[i], all, network->plan->spike_events[i]);
        share_reductions(arena, own, all);
        take_the_most(arena, own, all);
    }
    for (size_t i = 1; i < plan->populations.count; i++)
        for (SlotKind kind = 0; kind < SLOT_KINDS; kind++)
            while (plan->populations.items[i].slots[kind].count < all->slots[kind].count)
                PUSH(arena, plan->populations.items[i].slots[kind], unused);
    all->medium.passes = all->medium.inner_stages + 1 + (all->stages[STAGE_SETTLE].count > 0);
    FOR_EACH(projection, network->plan->projections)
        network->plan->splits |=
            network->plan->inputs && (projection->delivery != DELIVER_NOTHING || projection->fires);
    network->plan->phases = all->medium.passes + network->plan->splits;
}

bool plan_network(Arena *arena, Plan *plan, Diagnostics *diagnostics)
{
    const Experiment *experiment = plan->experiment;
    size_t count = experiment->projections.count;
    NetworkPlanner network = {arena,      NEW(arena, Graph),       diagnostics,
                              experiment, NEW(arena, NetworkPlan), NEW_ARRAY(arena, Planner, plan->populations.count)};
    network.graph->arena = arena;
    network.plan->graph = network.graph;
    network.plan->spike_events = NEW_ARRAY(arena, int64_t, plan->populations.count);
    network.plan->is_wired_by = NEW_ARRAY(arena, bool, experiment->sweep.count);
    plan->network = network.plan;
    if (!check_sweep(&network) || !begin_members(&network, plan))
        return false;
    Synapses *all = NEW_ARRAY(arena, Synapses, count);
    FOR_EACH(projection, experiment->projections)
        PUSH(arena, network.plan->projections, (ProjectionPlan){projection});
    Resolvers resolvers = {0};
    for (size_t i = 0; i < count; i++) {
        all[i] = (Synapses){&network, &experiment->projections.items[i], &network.plan->projections.items[i]};
        if (!plan_synapses(&all[i]))
            return false;
        PUSH(arena, resolvers, all[i].resolver);
    }
    if (!plan_arrivals(all, count))
        return false;
    for (size_t i = 1; i < plan->populations.count; i++) {
        if (!plan_history(&network.members[i]) || !plan_fixed_step(&network.members[i]))
            return false;
        PUSH(arena, resolvers, network.members[i].resolver);
    }
    if (!plan_sums(all, count) || !check_whole(&network.members[1], resolvers))
        return false;
    FOR_EACH(projection, network.plan->projections)
        warn_of_unread_column(&network, projection);
    place_tables(&network);
    join_plans(&network, plan);
    return network.plan->table_entries <= INT32_MAX ||
           report_error(diagnostics, experiment->size.where,
                        "the network has too many cells in all its projections and copies; reduce '%s'",
                        experiment->size.name);
}
