// A model as its author declared it: names and the syntax of their expressions. Readers of any format make one.
#pragma once

#include "base/diagnostics.h"
#include "base/map.h"
#include "graph/ops.h"

typedef enum { EXPR_NUMBER, EXPR_NAME, EXPR_DERIVATIVE, EXPR_CALL, EXPR_OPERATION } ExprKind;

typedef struct Expr Expr;

struct Expr {
    ExprKind kind;
    Span where;
    double number;
    const char *name; // also of the function called, or the state whose derivative this is
    Op op;
    LIST(const Expr *) args;
};

typedef enum {
    DECLARE_PARAMETER,
    DECLARE_STATE,
    DECLARE_DEFINITION,
    DECLARE_FUNCTION,
    DECLARE_DERIVATIVE,
    DECLARE_TIME,
} DeclarationKind;

typedef struct Declaration Declaration;

struct Declaration {
    DeclarationKind kind;
    const char *name;
    Span where;
    const char *unit;  // or NULL
    const Expr *value; // of a state, its initial value
    StringList arguments;
    const Declaration *derivative;
    const Declaration *replaces; // where `set` gave the value
    bool swept;                  // the value is then that of this axis
    size_t axis;
    size_t position;
};

typedef LIST(Declaration) Statements;

typedef struct {
    LIST(Declaration *) declarations; // in the order first written; derivatives hang on their states
    Map by_name;
    const char *time_unit; // or NULL
} Model;

// Adds statements, which replace earlier ones of the same name but may not repeat each other.
bool model_add(Arena *arena, Model *model, Statements statements, Diagnostics *diagnostics);
Model model_copy(Arena *arena, const Model *model);
Declaration *model_find(const Model *model, const char *name);
const char *declaration_noun(DeclarationKind kind);
