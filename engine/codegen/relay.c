#include "codegen/relay.h"

#include <sys/param.h>

// In cycles of a core. Plain arithmetic is faster left in registers, and a leg with many operations has enough of its
// own to overlap.
enum { PLAIN_CYCLES = 4, DIVIDE_CYCLES = 12, CALL_CYCLES = 40, LEG_CYCLES = 32, MOST_LEG_COST = 250 };

// These read only the element, so a leg that needs one has it at hand.
static bool is_leaf(const Node *node)
{
    return node_arity(node) == 0 || op_has(node->op, TRAIT_CLOCK);
}

static size_t cycles_of(const Node *node)
{
    if (is_leaf(node) || node->op == OP_NEGATE)
        return 0;
    if (node->op == OP_DIVIDE || node->op == OP_FAST_RECIPROCAL || node->op == OP_FAST_SQRT)
        return DIVIDE_CYCLES;
    return node_cost(node) > 1 ? CALL_CYCLES : PLAIN_CYCLES;
}

// Each node goes as late as the chains from it allow, so that few values wait from one leg to the next.
Relay relay_of(Arena *arena, const Stage *stage)
{
    Ordering ordering = {0};
    FOR_EACH(assignment, *stage)
        ordering_add(arena, &ordering, assignment->value);
    size_t count = ordering.nodes.count;
    size_t *to_end = NEW_ARRAY(arena, size_t, count); // cycles after its result
    size_t longest = 1;
    bool has_call = false;
    for (size_t at = count; at-- > 0;) {
        const Node *node = ordering.nodes.items[at];
        longest = MAX(longest, to_end[at] + cycles_of(node));
        has_call |= cycles_of(node) == CALL_CYCLES;
        for (int i = 0; !is_leaf(node) && i < node_arity(node); i++) {
            size_t *own = &to_end[ordering_position(&ordering, node->args[i])];
            *own = MAX(*own, to_end[at] + cycles_of(node));
        }
    }
    Relay relay = {MAX((longest + LEG_CYCLES / 2) / LEG_CYCLES, 1)};
    relay.legs = !has_call || stage_cost(stage) > (double)(relay.legs * MOST_LEG_COST) ? 1 : relay.legs;
    relay.handed = NEW_ARRAY(arena, NodeList, relay.legs);
    // Legs are counted from the last here. A truth or a negation is worked out again by each leg that uses it.
    size_t *last_use = NEW_ARRAY(arena, size_t, count);
    for (size_t at = 0; at < count; at++)
        last_use[at] = relay.legs;
    FOR_EACH(assignment, *stage)
        last_use[ordering_position(&ordering, assignment->value)] = 0;
    for (size_t at = count; at-- > 0;) {
        const Node *node = ordering.nodes.items[at];
        if (is_leaf(node))
            continue;
        size_t leg = MIN((to_end[at] + cycles_of(node)) * relay.legs / longest, relay.legs - 1);
        leg = op_has(node->op, TRAIT_TRUTH) || node->op == OP_NEGATE ? last_use[at] : leg;
        if (leg > last_use[at]) {
            PUSH(arena, relay.handed[relay.legs - 1 - leg], node);
            relay.handed_count++;
        }
        for (int i = 0; i < node_arity(node); i++) {
            size_t *own = &last_use[ordering_position(&ordering, node->args[i])];
            *own = MIN(*own, leg);
        }
    }
    return relay;
}
