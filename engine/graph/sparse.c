#include "graph/sparse.h"

#include "graph/calculus.h"
#include "graph/rewrite.h"

enum { MAX_JACOBIAN_TERMS = 150000, MAX_FACTOR_OPERATIONS = 150000, MAX_FACTORED_ROWS = 4000 };

static const Node *row_at(MatrixRow row, size_t column)
{
    size_t low = 0;
    for (size_t high = row.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (row.items[middle].column < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low < row.count && row.items[low].column == column ? row.items[low].value : NULL;
}

const Node *matrix_at(Graph *graph, Matrix matrix, size_t row, size_t column)
{
    const Node *value = row_at(matrix.items[row], column);
    return value ? value : graph_constant(graph, 0);
}

// Walks several rows together: gives the next column that any has, and each one's value there.
static bool next_column(Graph *graph, MatrixRow *rows, int count, size_t *column, const Node **values)
{
    *column = SIZE_MAX;
    for (int i = 0; i < count; i++)
        if (rows[i].count && rows[i].items->column < *column)
            *column = rows[i].items->column;
    for (int i = 0; i < count; i++) {
        bool present = rows[i].count && rows[i].items->column == *column;
        values[i] = present ? rows[i].items++->value : graph_constant(graph, 0);
        rows[i].count -= present;
    }
    return *column != SIZE_MAX;
}

static void append(Graph *graph, MatrixRow *row, size_t column, const Node *value)
{
    if (!node_is(value, 0))
        PUSH(graph->arena, *row, (MatrixEntry){column, value});
}

bool jacobian(Graph *graph, NodeList expressions, NodeList variables, Matrix *matrix)
{
    Ordering ordering = ordering_of(graph->arena, expressions);
    MatrixRow *gradients = NEW_ARRAY(graph->arena, MatrixRow, ordering.nodes.count);
    for (size_t column = 0; column < variables.count; column++)
        if (ordering_uses(&ordering, variables.items[column]))
            append(graph, &gradients[ordering_position(&ordering, variables.items[column])], column,
                   graph_constant(graph, 1));
    size_t terms = 0;
    for (size_t at = 0; at < ordering.nodes.count; at++) {
        const Node *node = ordering.nodes.items[at];
        MatrixRow of_args[MAX_ARGS] = {0};
        for (int i = 0; i < node_arity(node); i++)
            of_args[i] = gradients[ordering_position(&ordering, node->args[i])];
        const Node *slopes[MAX_ARGS] = {0};
        for (size_t column = 0; next_column(graph, of_args, node_arity(node), &column, slopes); terms++)
            append(graph, &gradients[at], column, chain_rule(graph, node, slopes));
        if (terms > MAX_JACOBIAN_TERMS)
            return false;
    }
    *matrix = (Matrix){0};
    FOR_EACH(expression, expressions)
        PUSH(graph->arena, *matrix, gradients[ordering_position(&ordering, *expression)]);
    return true;
}

// row - factor*other, less the column `dropped`.
static MatrixRow row_less(Graph *graph, MatrixRow row, const Node *factor, MatrixRow other, size_t dropped)
{
    MatrixRow result = {0};
    MatrixRow both[] = {row, other};
    const Node *values[COUNT_OF(both)];
    for (size_t column = 0; next_column(graph, both, COUNT_OF(both), &column, values);)
        if (column != dropped)
            append(graph, &result, column, graph_subtract(graph, values[0], graph_multiply(graph, factor, values[1])));
    return result;
}

typedef struct {
    MatrixRow row;
    size_t column_count;
    bool done;
} Unknown;

static void count_columns(Unknown *unknowns, MatrixRow row, int change)
{
    FOR_EACH(entry, row)
        unknowns[entry->column].column_count += change;
}

// Markowitz's rule: the pivot that touches the fewest entries.
static size_t cheapest_pivot(const Unknown *unknowns, size_t count)
{
    size_t best = 0;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t cost = (unknowns[i].row.count - 1) * (unknowns[i].column_count - 1);
        if (!unknowns[i].done && cost <= least) {
            least = cost;
            best = i;
        }
    }
    return best;
}

bool factor_shifted(Graph *graph, Matrix matrix, const Node *shift, Factors *factors)
{
    Arena *arena = graph->arena;
    const Node *one = graph_constant(graph, 1);
    if (matrix.count > MAX_FACTORED_ROWS)
        return false;
    Unknown *unknowns = NEW_ARRAY(arena, Unknown, matrix.count);
    for (size_t i = 0; i < matrix.count; i++) {
        MatrixRow diagonal = {.items = &(MatrixEntry){i, shift}, .count = 1};
        unknowns[i].row = row_less(graph, diagonal, one, matrix.items[i], SIZE_MAX);
        count_columns(unknowns, unknowns[i].row, 1);
    }
    *factors = (Factors){0};
    Factors backward = {0};
    size_t operations = 0;
    for (size_t round = 0; round < matrix.count && operations <= MAX_FACTOR_OPERATIONS; round++) {
        size_t pivot = cheapest_pivot(unknowns, matrix.count);
        MatrixRow row = unknowns[pivot].row;
        const Node *diagonal = row_at(row, pivot);
        const Node *inverse = graph_divide(graph, one, diagonal ? diagonal : graph_constant(graph, 0));
        unknowns[pivot].done = true;
        count_columns(unknowns, row, -1);
        PUSH(arena, backward, (SolveStep){pivot, pivot, inverse});
        FOR_EACH(entry, row)
            if (entry->column != pivot)
                PUSH(arena, backward, (SolveStep){pivot, entry->column, entry->value});
        for (size_t i = 0; i < matrix.count; i++) {
            const Node *below = unknowns[i].done ? NULL : row_at(unknowns[i].row, pivot);
            if (!below)
                continue;
            const Node *factor = graph_multiply(graph, below, inverse);
            PUSH(arena, *factors, (SolveStep){i, pivot, factor});
            count_columns(unknowns, unknowns[i].row, -1);
            unknowns[i].row = row_less(graph, unknowns[i].row, factor, row, pivot);
            count_columns(unknowns, unknowns[i].row, 1);
            operations += row.count;
        }
    }
    for (size_t i = backward.count; i-- > 0;)
        PUSH(arena, *factors, backward.items[i]);
    return operations <= MAX_FACTOR_OPERATIONS;
}

NodeList solve_factored(Graph *graph, Factors factors, NodeList right_side)
{
    NodeList x = {0};
    FOR_EACH(value, right_side)
        PUSH(graph->arena, x, *value);
    for (size_t i = 0; x.items && i < factors.count; i++) {
        SolveStep step = factors.items[i];
        const Node *product = graph_multiply(graph, step.factor, x.items[step.source]);
        x.items[step.target] =
            step.source == step.target ? product : graph_subtract(graph, x.items[step.target], product);
    }
    return x;
}
