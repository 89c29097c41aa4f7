// A model as its author declared it: names and the syntax of their expressions. Readers of any format make one.
#pragma once

#include "base/diagnostics.h"
#include "base/map.h"
#include "base/suggest.h"
#include "graph/ops.h"

// These bound the stack of all that walks an expression: its brackets, and the operations that each need the last.
enum { MAX_NESTING = 200, MAX_CHAIN = 2000 };

typedef enum { EXPR_NUMBER, EXPR_NAME, EXPR_DERIVATIVE, EXPR_CALL, EXPR_OPERATION, EXPR_LEAF } ExprKind;

typedef struct Expr Expr;
typedef LIST(const Expr *) ExprList;

struct Expr {
    ExprKind kind;
    Span where;
    double number;
    const char *unit; // of a number, in formats that give one; otherwise NULL
    const char *name; // also of the function called, or the state whose derivative this is
    Op op;            // also of a leaf, which stands for a value from outside the language
    size_t index;     // of a leaf
    ExprList args;
    const Expr *window; // in the call of a measure, what follows `when`
};

typedef struct {
    const Expr *target; // a name
    const Expr *value;
} Action;

typedef enum {
    DECLARE_PARAMETER,
    DECLARE_STATE,
    DECLARE_DEFINITION,
    DECLARE_FUNCTION,
    DECLARE_DERIVATIVE,
    DECLARE_NEXT,
    DECLARE_NOISE,
    DECLARE_TABLE,
    DECLARE_EVENT,
    DECLARE_TIME,
    DECLARE_HANDLER, // of a synapse; its `position` is the side
} DeclarationKind;

typedef enum { PRE, POST, ENDS } End; // of a synapse

// From x to scale*x + offset.
typedef struct {
    double scale;
    double offset;
} Conversion;

typedef struct Declaration Declaration;

struct Declaration {
    DeclarationKind kind;
    const char *name;
    Span where;
    const char *unit;  // or NULL
    const Expr *value; // of a state, its initial value; of an event, its condition
    StringList arguments;
    const Declaration *equation; // a state's derivative or next value
    LIST(Action) actions;
    ExprList held;       // the states that an event's hold keeps
    const Expr *hold;    // how long that lasts, or NULL
    Span file;           // a table's
    const double *knots; // of a table with no file: each x, then each y
    size_t knot_count;
    size_t table_start;
    bool is_dimensionless; // known to be, though it has no label
    const char *same_as;   // the name of which this definition is a `conversion` to other units, or NULL
    Conversion conversion;
    const Declaration *replaces; // where `set` gave the value
    bool swept;                  // the value is then that of this axis
    size_t axis;
    size_t position;
};

typedef LIST(Declaration) Statements;

// Another name for a declaration.
typedef struct {
    const char *name;
    Declaration *declaration;
} Alias;

typedef struct {
    LIST(Declaration *) declarations; // in the order first written; equations hang on their states
    Map by_name;
    LIST(Alias) aliases; // one name may stand here for several declarations, and then finds none
    Map by_alias;
    const Declaration *handlers[ENDS]; // what a synapse does on a spike at either end, or NULL
    const char *time_unit;             // or NULL
    bool ignores_case;                 // in its names; set before any is added
} Model;

// Adds statements, which replace earlier ones of the same name but may not repeat each other.
bool model_add(Arena *arena, Model *model, Statements statements, Diagnostics *diagnostics);
// A declared name hides an alias.
void model_add_alias(Arena *arena, Model *model, const char *name, Declaration *declaration);
Model model_copy(Arena *arena, const Model *model);
Declaration *model_find(const Model *model, const char *name);
// If the name is an alias of several declarations, a message that lists them; otherwise NULL.
const char *model_ambiguity(Arena *arena, const Model *model, const char *name);
const char *declaration_noun(DeclarationKind kind);
// Whether an expression may name it.
bool is_value(const Declaration *declaration);
// Those of its values, or of all else.
void model_offer_names(Suggestion *suggestion, const Model *model, bool functions);
const Declaration *model_first(const Model *model, DeclarationKind kind);
// Reports it, with the nearest name, if the model has none of this kind.
Declaration *model_require(Arena *arena, const Model *model, DeclarationKind kind, const char *name, Span where,
                           Diagnostics *diagnostics);
