// What the parts of the XPP reader share. Private to import/.
//
// A file goes from lines to symbols with formulas in XPP's terms, and from those to the declarations of a Model.
#pragma once

#include "import/import.h"
#include "model/build.h"

enum { XPP_MAX_NAME = 200, XPP_MAX_ODD_NAME = 32, XPP_MAX_ARGUMENTS = 20 };

// Where two want the same name in the model, the earlier kind gets it.
typedef enum {
    XPP_TIME,
    XPP_STATE,
    XPP_PARAMETER,
    XPP_DERIVED,
    XPP_WIENER,
    XPP_AUX,
    XPP_FIXED,
    XPP_FUNCTION,
    XPP_TABLE,
    XPP_SPECIAL,
    XPP_KINDS
} XppKind;

// What a formula comes to use, through any functions and fixed variables.
typedef enum {
    XPP_USES_TIME = 1 << 0,
    XPP_USES_STATE = 1 << 1,
    XPP_USES_ASSIGNED = 1 << 2, // a parameter that a global assigns
    XPP_USES_VARIABLE = XPP_USES_STATE | XPP_USES_ASSIGNED,
    XPP_USES_DRAWS = 1 << 3,
    XPP_USES_CONTEXT = 1 << 4, // a function with this is written out at each call, where its arguments are known
} XppUses;

typedef struct XppSymbol XppSymbol;
typedef struct XppSpecial XppSpecial;
typedef LIST(XppSymbol *) XppSymbols;
typedef LIST(Span) XppSpans;

// Whatever its source, a table is a function from a knot's number to its value, and a rule between the knots.
typedef struct {
    size_t count;
    double low;
    double high;
    char rule; // 'i' for steps, 's' for cubics, or 0 for lines
    const char *entry;
    double *knots; // from a file, or drawn at random
} XppTable;

// In a formula every name is a key, which is in lower case.
struct XppSymbol {
    XppKind kind;
    const char *key;
    Span where;       // its name as written
    const char *name; // in the model
    Span text;        // what defines it
    const Expr *formula;
    XppSpans arguments;
    StringList argument_keys;
    double number;           // a parameter's value, or a state's at the start
    const Expr *start;       // the formula that takes the place of that number
    const Expr *history;     // a state's formula before the start, or NULL for 0
    bool stays_before_start; // at its initial value, so that a plain delay serves
    size_t rank;             // among the variables, or the constants
    bool is_assigned;        // by a global
    bool knows_uses;
    unsigned uses;
    XppTable *table;
    XppSpecial *special;
};

typedef enum { XPP_INIT, XPP_AT_ZERO, XPP_ARRAY_AT_ZERO } XppSpelling;

typedef struct {
    Span name;
    Span text;
    XppSpelling spelling;
} XppItem;

typedef LIST(XppItem) XppItems;

typedef struct {
    int sign;
    Span condition;
    XppItems actions;
} XppGlobal;

typedef struct {
    Span text;
    bool from_range; // written as x[1..4], outside a block
} XppLine;

typedef struct {
    Declaration declaration;
    bool is_frozen; // its value has gone into the model's shape
    size_t evaluation;
    double value; // in that evaluation
} XppDeclared;

typedef struct {
    const char *method; // simrun's nearest
    bool ignores_nout;
    bool is_discrete;
    bool holds_wieners; // at 0, as XPP's library solvers do
    bool has_draws;
    bool has_crossings;
    Span delay_at;
    double start;
    double seed; // negative for none
} XppRun;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Import *import;
    size_t work;
    bool gave_up;

    Map files;
    LIST(XppLine) lines;

    XppSymbols symbols;   // in the file's order
    Map by_key;           // all but the aux, which formulas do not see
    Map aux_by_key;       // the first of each name
    XppSymbols variables; // what shift steps through: t, the states, then the fixed variables
    XppSymbols constants;
    size_t longest_odd_name; // of those with an operator in them, such as k-1
    XppItems initial_values;
    LIST(XppGlobal) globals;
    XppItems options;
    XppItems only;
    XppRun run;

    Map taken; // the model's names, in lower case
    Map patterns;
    Map helpers;
    LIST(XppDeclared *) declared;
    Map declared_by_name;
    size_t evaluations;
    uint32_t draws;
    int depth;
} Xpp;

// While a global acts, XPP's fixed variables and parameters keep the values that they had before it.
typedef struct {
    Declaration *event; // gains an action for each value that must be kept
    Map assigned;       // the symbols, so far
    Map kept;
} XppActing;

// What the names in a formula stand for.
typedef struct {
    const XppSymbol *function;
    const Expr *const *arguments;
    const Expr *time; // in place of t, or NULL
    double index;     // i'
    XppActing *acting;
} XppScope;

// Each of these gives false or NULL once the mistake is reported.

// xpp_text.c
// Takes from the bound on what a file may grow into.
bool xpp_spend(Xpp *xpp, Span where, size_t work);
// Enters one more level of an expression; on success the caller leaves it with `depth--`.
bool xpp_descend(Xpp *xpp, Span where);
Span xpp_rest(Span text, size_t from);
// Cuts off and gives what comes before the first of `stops`, less blanks round it.
Span xpp_take_until(Span *text, const char *stops);
void xpp_skip_blanks(Span *text);
// Cuts off `sign` if it is next after any blanks.
bool xpp_take(Span *text, char sign);
Span xpp_take_word(Span *text);
const char *xpp_key(Xpp *xpp, Span text);

// xpp_lines.c
bool xpp_read_lines(Xpp *xpp, const Source *source);
const Source *xpp_read_file(Xpp *xpp, Span name, size_t max_bytes);
Span xpp_without_blanks(Xpp *xpp, Span text);

// xpp_statements.c
bool xpp_read_statements(Xpp *xpp);
// As in XPP, the number at its start, or 0. What follows that gets a warning.
bool xpp_number(Xpp *xpp, Span text, double *number);
// The same where there must be one.
bool xpp_require_number(Xpp *xpp, Span text, double *number);
// The same with no messages; gives the length of the number.
size_t xpp_leading_number(Xpp *xpp, Span text, double *number);

// xpp_formulas.c
const Expr *xpp_parse(Xpp *xpp, Span text, const XppSymbol *function);
bool xpp_in_word(char letter);
// From 1, or 0 if the function has no such argument.
size_t xpp_argument_number(const XppSymbol *function, const char *key);
unsigned xpp_uses(Xpp *xpp, const Expr *formula, const XppSymbol *function);
unsigned xpp_uses_of(Xpp *xpp, XppSymbol *symbol);

// xpp_names.c
void xpp_name_symbols(Xpp *xpp);
const char *xpp_new_name(Xpp *xpp, const char *wanted);
void xpp_add_aliases(Xpp *xpp);
Declaration *xpp_declare(Xpp *xpp, DeclarationKind kind, const char *name, Span where, const Expr *value);
// Adds an argument to a function, and gives the expression that stands for it.
const Expr *xpp_add_argument(Xpp *xpp, Declaration *function, const char *name);

// xpp_builtins.c
bool xpp_is_builtin(const char *key);
bool xpp_check_arity(Xpp *xpp, const Expr *call, size_t arity);
const Expr *xpp_call_builtin(Xpp *xpp, const Expr *call, const Expr *const *args);
// Calls one of XPP's ways with numbers that takes a function of its own in the model.
const Expr *xpp_call_helper(Xpp *xpp, Span where, const char *name, const Expr *const *args);
// A pattern is in the model language, with a, b, c and so on for `args`.
const Expr *xpp_fill(Xpp *xpp, Span where, const char *pattern, size_t count, const Expr *const *args);
#define XPP_FILL(xpp, where, pattern, ...) \
    xpp_fill(xpp, where, pattern, COUNT_OF(((const Expr *[]){__VA_ARGS__})), (const Expr *[]){__VA_ARGS__})

// xpp_translate.c
const Expr *xpp_translate(Xpp *xpp, const XppScope *scope, const Expr *formula);
const Expr *xpp_call(Xpp *xpp, const XppScope *scope, Span where, XppSymbol *function, const Expr *const *args);
const Expr *xpp_shifted(Xpp *xpp, const XppScope *scope, Span where, const XppSymbol *first, const Expr *offset,
                        const Expr *delay);
const Expr *xpp_sum(Xpp *xpp, Span where, const Expr *const *terms, size_t count);

// xpp_tables.c
bool xpp_read_table(Xpp *xpp, XppSymbol *symbol);
bool xpp_declare_table(Xpp *xpp, XppSymbol *symbol);
bool xpp_read_count(Xpp *xpp, Span text, size_t least, size_t *count);

// xpp_special.c
bool xpp_read_special(Xpp *xpp, XppSymbol *symbol);
const Expr *xpp_special_member(Xpp *xpp, Span where, const XppSymbol *symbol, const Expr *index);

// xpp_values.c
// Whether a translated expression has one value for the whole run. If so, the names that it read are frozen.
bool xpp_constant(Xpp *xpp, const Expr *expr, double *value);
// Its value with new random draws, which also freezes the names that it read.
double xpp_draw(Xpp *xpp, const Expr *expr);
// Bounds the model's size, makes frozen names functions, and guards what XPP computes otherwise at the start.
bool xpp_settle(Xpp *xpp);

// xpp_options.c
bool xpp_read_run(Xpp *xpp);
bool xpp_give_defaults(Xpp *xpp);
