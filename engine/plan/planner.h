// What the parts of planning share. Private to plan/.
#pragma once

#include "graph/enclose.h"
#include "model/resolve.h"
#include "plan/plan.h"

// A state of the model, in the order of the slots.
typedef struct {
    const Declaration *declaration;
    const Node *leaf;
    const Node *equation; // its derivative, or under `next` its next value
    const Node *held;     // whether a hold keeps it now
    bool is_assigned;     // by an event or a map
    bool is_noisy;
    bool in_block; // of several that rush-larsen steps together
} State;

typedef struct {
    const Declaration *declaration;
    const Node *condition;
    const Node *holding; // whether its hold lasts
    const Node *fired;   // within STAGE_REACT
} Event;

typedef struct {
    Graph *graph;
    Arena *arena;
    Diagnostics *diagnostics;
    const Experiment *experiment;
    PopulationPlan *plan;
    Model model;
    Resolver *resolver;
    LIST(State) states;
    LIST(Event) events;
    NodeList delays;  // each delay's length
    NodeList watched; // conditions and measured values, which error control must follow
    NodeList peaks;   // see Margins
    NodeList curves;
    Map slots[SLOT_KINDS]; // from a node to the leaf that reads it
    size_t results[STAGE_KINDS];
    Rewriter lowering;
    Rewriter now;
    Rewriter slotting;
    Rewriter passing;
    Rewriter stage_views[MAX_INNER_STAGES + 1]; // of the states and the time, as each of a method's stages has them
    bool exchanges;                             // with other elements between those
    // In a network:
    LIST(const Declaration *) summed; // the parameters that projections add to
    size_t least_checked;
    bool keeps_spike; // in the slot after the checked ones, which the kernel writes
    StepDraws *shared_draws;
} Planner;

// A sum that keeps its digits over any number of steps, or a time: high + low.
typedef struct {
    const Node *high;
    const Node *low;
} Pair;

typedef LIST(const Resolver *) Resolvers;

// plan.c
// From a bound model to its states, events, measures and traces.
bool plan_model(Planner *planner);
// What can be told only at the end.
bool check_whole(Planner *planner, Resolvers resolvers);
double model_dt(const Experiment *experiment);
bool plan_network(Arena *arena, Plan *plan, Diagnostics *diagnostics);

// slots.c
void begin_slots(Planner *planner);
// A new state slot, as its leaf.
const Node *keep(Planner *planner, const char *name, double initial);
// With no `low` slot unless it is `long_lived` and the precision is single.
Pair keep_pair(Planner *planner, const char *name, double initial, bool long_lived);
Pair pair_plus(Graph *graph, Pair pair, const Node *addend);
void assign_state(Planner *planner, StageKind kind, const Node *leaf, const Node *value);
void assign_in(Planner *planner, Stage *stage, bool to_state, size_t target, const Node *value);
void assign_pair(Planner *planner, StageKind kind, Pair leaves, Pair values);
// Gives the result's position.
size_t assign_result(Planner *planner, StageKind kind, const Declaration *named, const Node *value);
// Whether a count of steps or events could pass what a float counts exactly.
bool counts_far(const Planner *planner);

// tissue.c
// Adds diffusion to the model's equations, before they are resolved.
bool add_diffusion(Planner *planner);
bool plan_medium(Planner *planner);
bool finish_tissue(Planner *planner);
// passes.c
// The node as a pass computes it, from the divergences or sums that it is given.
const Node *in_pass(Planner *planner, const Node *node);
// Ends a pass of a method. Each of `states` and then of `others` becomes a slot that the next pass reads.
void carry_over(Planner *planner, NodeList states, NodeList others);
// The state slot that keeps a divergence or a sum after each step.
const Node *settled_input(Planner *planner, size_t input);
// A lowered node at one of the method's stages.
const Node *at_stage(Planner *planner, size_t stage, const Node *node);
// Notes the slots that neighbours see before a pass.
void show_states(Planner *planner, size_t first_slot);

// lower.c
bool plan_states(Planner *planner);
State *state_named(Planner *planner, const char *name);
// A resolved node over the slots, with every delay applied to a state alone.
const Node *lowered(Planner *planner, const Node *resolved);
// A lowered node as the device computes it at the present time.
const Node *at_present(Planner *planner, const Node *node);
// Any value of the model by its name, lowered. NULL once the mistake is reported.
const Node *named_value(Planner *planner, Name name, const Declaration **declaration);
bool follows_map(const Declaration *state);
// An expression of the model's names, lowered. NULL once the mistake is reported.
const Node *expression_value(Planner *planner, Name name, const Expr *expr);
const Node *time_leaf(const Planner *planner);
bool plan_history(Planner *planner);

// bounds.c: constants that bound a lowered node, over all elements and times.
Range bounds_of(Planner *planner, const Node *node);
// By a program, which may give a parameter any value at any time.
bool may_be_changed(const Experiment *experiment, const Node *node);
// Fixed, and not that.
bool is_settled(const Planner *planner, const Node *node);
bool never_holds(Planner *planner, const Node *condition, double from);

bool plan_events(Planner *planner);
bool plan_measures(Planner *planner);
// Which of mean(e) and the like it is.
bool find_reduction(const Expr *call, ReductionKind *kind, Diagnostics *diagnostics);
bool plan_traces(Planner *planner, bool planned);
bool plan_fixed_step(Planner *planner);
void begin_control(Planner *planner);
bool plan_control(Planner *planner);
void plan_watch(Planner *planner, NodeList derivatives);
