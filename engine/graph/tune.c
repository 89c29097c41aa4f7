#include "graph/tune.h"

#include "graph/exponentials.h"
#include "graph/rewrite.h"
#include "graph/special.h"

#include <math.h>

typedef struct {
    size_t uses; // by tuned operations
    Exponential exponential;
    Term term;
} Entry;

typedef struct {
    Algebra algebra;
    Map entries;
    Map seen_as_written;
    LIST(Exponential *) exponentials;
    Rewriter as_written;
} Tuner;

static Term tuned(Tuner *tuner, const Node *node);

static bool keeps_argument(const Node *node, int position)
{
    return op_has(node->op, TRAIT_JUMPS | TRAIT_INDEXED) ||
           (position == 0 && (node->op == OP_IF || op_has(node->op, TRAIT_BOUNDED)));
}

static bool is_settled(const Node *node)
{
    return node_is_fixed(node) || node_arity(node) == 0 || op_has(node->op, TRAIT_CLOCK);
}

static Exponential exponential_in(const Node *node)
{
    const Node *base = node->args[0];
    if (node->op == OP_POWER && base->op == OP_CONSTANT && base->value > 0)
        return (Exponential){.argument = node->args[1], .multiple = log(base->value)};
    double multiple = special_exponent(node->op);
    return (Exponential){.argument = multiple != 0 ? base : NULL, .multiple = multiple};
}

static void count_use(Tuner *tuner, const Node *node, bool as_written)
{
    Arena *arena = tuner->algebra.graph->arena;
    if (is_settled(node))
        return;
    // A method's inner states are nobody's written arithmetic.
    as_written &= node->op != OP_ADVANCE;
    Map *seen = as_written ? &tuner->seen_as_written : &tuner->entries;
    Entry *entry = map_get(seen, node);
    if (!entry) {
        entry = NEW(arena, Entry);
        map_put(arena, seen, node, entry);
        for (int i = 0; i < node_arity(node); i++)
            count_use(tuner, node->args[i], as_written || keeps_argument(node, i));
        entry->exponential = exponential_in(node);
        if (!as_written && entry->exponential.argument)
            PUSH(arena, tuner->exponentials, &entry->exponential);
    }
    entry->uses++;
}

static size_t uses_of(const Tuner *tuner, const Node *node)
{
    const Entry *entry = map_get(&tuner->entries, node);
    return entry ? entry->uses : 0;
}

static const Node *tuned_value(Tuner *tuner, const Node *node)
{
    return term_emit(&tuner->algebra, tuned(tuner, node));
}

static Term exponential_term(Tuner *tuner, const Node *node)
{
    const Algebra *algebra = &tuner->algebra;
    Graph *graph = algebra->graph;
    const Exponential *exponential = &((const Entry *)map_get(&tuner->entries, node))->exponential;
    const Exponential *base = exponential->base;
    Term exponent = term_scale(algebra, base->multiple * M_LOG2E, tuned(tuner, base->argument));
    const Node *value = APPLY(graph, OP_FAST_EXP2, term_emit(algebra, exponent));
    value = graph_whole_power(graph, value, exponential->power < 0 ? -exponential->power : exponential->power);
    if (exponential->power < 0)
        value = APPLY(graph, OP_FAST_RECIPROCAL, value);
    return term_scale(algebra, exponential->factor, term_of(algebra, value));
}

static bool is_sum(const Node *node)
{
    return node->op == OP_ADD || node->op == OP_SUBTRACT;
}

static bool has_far_offset(const Node *sum)
{
    for (int i = 0; i < 2; i++)
        if (sum->args[i]->op == OP_CONSTANT && fabs(sum->args[i]->value) > MAX_DISTRIBUTED_OFFSET)
            return true;
    return false;
}

// a + b - c is one sum; what the user bracketed on the right stays a unit.
static void collect_operands(Tuner *tuner, const Node *sum, TermList *operands)
{
    const Algebra *algebra = &tuner->algebra;
    const Node *left = sum->args[0];
    if (is_sum(left) && uses_of(tuner, left) == 1 && !left->label && !has_far_offset(left))
        collect_operands(tuner, left, operands);
    else
        PUSH(algebra->graph->arena, *operands, tuned(tuner, left));
    PUSH(algebra->graph->arena, *operands, term_scale(algebra, sum->op == OP_ADD ? 1 : -1, tuned(tuner, sum->args[1])));
}

static Term reciprocal_term(Tuner *tuner, const Node *divisor)
{
    const Algebra *algebra = &tuner->algebra;
    if (divisor->op != OP_EXPREL || is_settled(divisor))
        return term_reciprocal(algebra, tuned(tuner, divisor));
    Term term = special_inverse_exprel(algebra, tuned(tuner, divisor->args[0]), exponential_term(tuner, divisor));
    return uses_of(tuner, divisor) > 1 ? term_shared(algebra, term) : term;
}

static Term call_term(Tuner *tuner, const Node *node, Op op)
{
    const Node *args[MAX_ARGS] = {0};
    for (int i = 0; i < node_arity(node); i++)
        args[i] =
            keeps_argument(node, i) ? rewrite(&tuner->as_written, node->args[i]) : tuned_value(tuner, node->args[i]);
    return term_of(&tuner->algebra, graph_node(tuner->algebra.graph, op, node->index, args));
}

static Term power_term(Tuner *tuner, const Node *node)
{
    Graph *graph = tuner->algebra.graph;
    const Node *exponent = node->args[1];
    if (exponential_in(node).argument)
        return exponential_term(tuner, node);
    if (exponent->op != OP_CONSTANT || exponent->value == trunc(exponent->value))
        return call_term(tuner, node, OP_FAST_POWER);
    const Node *logarithm = APPLY(graph, OP_FAST_LOG2, rewrite(&tuner->as_written, node->args[0]));
    return term_of(&tuner->algebra, APPLY(graph, OP_FAST_EXP2, graph_multiply(graph, exponent, logarithm)));
}

static Term function_term(Tuner *tuner, const Node *node)
{
    const Algebra *algebra = &tuner->algebra;
    switch (node->op) {
    case OP_POWER:
        return power_term(tuner, node);
    case OP_LOG:
    case OP_LOG10:
        return term_scale(algebra, node->op == OP_LOG ? M_LN2 : M_LN2 / M_LN10, call_term(tuner, node, OP_FAST_LOG2));
    case OP_SQRT:
        return call_term(tuner, node, OP_FAST_SQRT);
    case OP_SIN:
        return call_term(tuner, node, OP_FAST_SIN);
    case OP_COS:
        return call_term(tuner, node, OP_FAST_COS);
    case OP_EXP:
        return exponential_term(tuner, node);
    default:
        if (special_exponent(node->op) == 0)
            return call_term(tuner, node, node->op);
        return special_function(algebra, node->op, tuned(tuner, node->args[0]), exponential_term(tuner, node));
    }
}

static Term operation_term(Tuner *tuner, const Node *node)
{
    const Algebra *algebra = &tuner->algebra;
    const Node *const *args = node->args;
    TermList operands = {0};
    Term first;
    switch (node->op) {
    case OP_NEGATE:
        return term_scale(algebra, -1, tuned(tuner, args[0]));
    case OP_ADD:
    case OP_SUBTRACT:
        collect_operands(tuner, node, &operands);
        return term_sum(algebra, operands);
    case OP_MULTIPLY:
        first = tuned(tuner, args[0]);
        return term_multiply(algebra, first, tuned(tuner, args[1]));
    case OP_DIVIDE:
        first = tuned(tuner, args[0]);
        return term_multiply(algebra, first, reciprocal_term(tuner, args[1]));
    case OP_ADVANCE:
        first = term_multiply(algebra, term_of(algebra, args[1]), tuned(tuner, args[2]));
        return term_advance(algebra, tuned(tuner, args[0]), first);
    case OP_IF: {
        const Node *condition = rewrite(&tuner->as_written, args[0]);
        first = tuned(tuner, args[1]);
        return term_if(algebra, condition, first, tuned(tuner, args[2]));
    }
    default:
        return function_term(tuner, node);
    }
}

static Term tuned(Tuner *tuner, const Node *node)
{
    const Algebra *algebra = &tuner->algebra;
    if (is_settled(node))
        return term_of(algebra, node);
    Entry *entry = map_get(&tuner->entries, node);
    if (!entry->term.factor) {
        Term term = term_labelled(algebra, operation_term(tuner, node), node->label);
        entry->term = entry->uses > 1 ? term_shared(algebra, term) : term;
    }
    return entry->term;
}

// Arithmetic kept as written reads a method's inner states as tuned.
static void settle_inner_states(Tuner *tuner, NodeList roots)
{
    Ordering ordering = ordering_of(tuner->algebra.graph->arena, roots);
    FOR_EACH(node, ordering.nodes)
        if ((*node)->op == OP_ADVANCE)
            rewrite_as(&tuner->as_written, *node, tuned_value(tuner, *node));
}

NodeList tune(Graph *graph, NodeList roots, Precision precision)
{
    Tuner tuner = {.algebra = {graph, precision}, .as_written = {.graph = graph}};
    FOR_EACH(root, roots)
        count_use(&tuner, *root, false);
    share_exponentials(graph->arena, tuner.exponentials.items, tuner.exponentials.count, precision);
    settle_inner_states(&tuner, roots);
    NodeList results = {0};
    FOR_EACH(root, roots)
        PUSH(graph->arena, results, tuned_value(&tuner, *root));
    return results;
}
