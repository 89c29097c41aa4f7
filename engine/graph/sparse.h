// Sparse matrices of nodes: the Jacobian of some expressions, and the solving of equations in it.
#pragma once

#include "graph/graph.h"

typedef struct {
    size_t column;
    const Node *value;
} MatrixEntry;

// Its columns rise, and none holds the constant zero.
typedef LIST(MatrixEntry) MatrixRow;
typedef LIST(MatrixRow) Matrix;

const Node *matrix_at(Graph *graph, Matrix matrix, size_t row, size_t column);
// A row for each expression and a column for each variable, which is a leaf. False if it takes too many operations.
bool jacobian(Graph *graph, NodeList expressions, NodeList variables, Matrix *matrix);

// In turn, x[target] is multiplied by `factor`, or where `source` is another unknown, loses factor*x[source].
typedef struct {
    size_t target;
    size_t source;
    const Node *factor;
} SolveStep;

typedef LIST(SolveStep) Factors;

// Factors shift*I - matrix, with pivots on the diagonal in an order that keeps it sparse. False as above.
bool factor_shifted(Graph *graph, Matrix matrix, const Node *shift, Factors *factors);
NodeList solve_factored(Graph *graph, Factors factors, NodeList right_side);
