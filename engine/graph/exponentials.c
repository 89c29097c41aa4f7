#include "graph/exponentials.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_UNKNOWNS = 6, MAX_BASES_TRIED = 64 };

// An exponent as offset + the sum of weight*unknown, with the unknowns in the graph's order.
typedef struct {
    Exponential *exponential;
    const Node *unknowns[MAX_UNKNOWNS];
    double weights[MAX_UNKNOWNS];
    size_t count;
    double offset;
    size_t position;
} Exponent;

static bool add_unknown(Exponent *exponent, const Node *node, double weight)
{
    size_t at = 0;
    while (at < exponent->count && exponent->unknowns[at]->id < node->id)
        at++;
    if (at < exponent->count && exponent->unknowns[at] == node) {
        exponent->weights[at] += weight;
        return true;
    }
    if (exponent->count == MAX_UNKNOWNS)
        return false;
    for (size_t i = exponent->count++; i > at; i--) {
        exponent->unknowns[i] = exponent->unknowns[i - 1];
        exponent->weights[i] = exponent->weights[i - 1];
    }
    exponent->unknowns[at] = node;
    exponent->weights[at] = weight;
    return true;
}

static bool add_linear(Exponent *exponent, const Node *node, double weight)
{
    const Node *a = node->args[0];
    const Node *b = node->args[1];
    Op op = node_is_bulky(node) ? OP_STATE : node->op;
    if (op == OP_CONSTANT) {
        exponent->offset += weight * node->value;
        return true;
    }
    if (op == OP_NEGATE)
        return add_linear(exponent, a, -weight);
    if (op == OP_ADD || op == OP_SUBTRACT)
        return add_linear(exponent, a, weight) && add_linear(exponent, b, op == OP_ADD ? weight : -weight);
    if (op == OP_MULTIPLY && a->op == OP_CONSTANT)
        return add_linear(exponent, b, weight * a->value);
    if ((op == OP_MULTIPLY || op == OP_DIVIDE) && b->op == OP_CONSTANT)
        return add_linear(exponent, a, op == OP_MULTIPLY ? weight * b->value : weight / b->value);
    return add_unknown(exponent, node, weight);
}

// Gentlest first within each family, since a base must come before its powers.
static int by_family_and_slope(const void *left, const void *right)
{
    const Exponent *a = left;
    const Exponent *b = right;
    if (a->unknowns[0] != b->unknowns[0])
        return a->unknowns[0]->id < b->unknowns[0]->id ? -1 : 1;
    if (fabs(a->weights[0]) != fabs(b->weights[0]))
        return fabs(a->weights[0]) < fabs(b->weights[0]) ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

// The power multiplies the base's rounding error, and the factor narrows the range before overflow.
static bool derive(const Exponent *member, const Exponent *base, Precision precision)
{
    double max_power = precision == PRECISION_SINGLE ? 8 : 16;
    double max_log_factor = precision == PRECISION_SINGLE ? 12 : 60;
    double power = round(member->weights[0] / base->weights[0]);
    double log_factor = member->offset - power * base->offset;
    if (member->count != base->count || !(fabs(power) <= max_power && fabs(log_factor) <= max_log_factor))
        return false;
    for (size_t i = 0; i < member->count; i++)
        if (member->unknowns[i] != base->unknowns[i] ||
            fabs(member->weights[i] - power * base->weights[i]) > 1e-15 * fabs(member->weights[i]))
            return false;
    member->exponential->base = base->exponential;
    member->exponential->power = (int)power;
    member->exponential->factor = fabs(log_factor) < 1e-14 ? 1 : exp(log_factor);
    return true;
}

void share_exponentials(Arena *arena, Exponential *const *exponentials, size_t count, Precision precision)
{
    Exponent *exponents = NEW_ARRAY(arena, Exponent, count);
    size_t linear = 0;
    for (size_t i = 0; i < count; i++) {
        Exponential *exponential = exponentials[i];
        *exponential = (Exponential){exponential->argument, exponential->multiple, exponential, 1, 1};
        Exponent exponent = {.exponential = exponential, .position = i};
        if (add_linear(&exponent, exponential->argument, exponential->multiple) && exponent.count > 0 &&
            isnormal(exponent.weights[0]))
            exponents[linear++] = exponent;
    }
    qsort(exponents, linear, sizeof *exponents, by_family_and_slope);
    for (size_t i = 0; i < linear; i++) {
        for (size_t k = i; k-- > 0 && i - k <= MAX_BASES_TRIED;) {
            const Exponent *base = &exponents[k];
            if (base->exponential->base == base->exponential && derive(&exponents[i], base, precision))
                break;
        }
    }
}
