// Makes expressions, for the parser and for readers of other formats.
#pragma once

#include "model/model.h"

Expr *expr_new(Arena *arena, ExprKind kind, Span where);
// A negative number is the negation of a positive one, as the parser would read it.
const Expr *expr_number(Arena *arena, Span where, double number);
const Expr *expr_quantity(Arena *arena, Span where, double number, const char *unit);
const Expr *expr_name(Arena *arena, Span where, const char *name);

// These give NULL if an operand is NULL, so that a mistake passes upwards. `op` is one with a sign, such as OP_ADD.
const Expr *expr_unary(Arena *arena, Span where, Op op, const Expr *operand);
const Expr *expr_binary(Arena *arena, Span where, Op op, const Expr *left, const Expr *right);
// Where `sign` is ">", ">=" or "!=", which have no operations of their own, `op` is that of "<", "<=" or "==".
const Expr *expr_infix(Arena *arena, Span where, const char *sign, Op op, const Expr *left, const Expr *right);
const Expr *expr_call(Arena *arena, Span where, const char *name, size_t count, const Expr *const *args);

#define EXPR_CALL_OF(arena, where, name, ...) \
    expr_call(arena, where, name, COUNT_OF(((const Expr *[]){__VA_ARGS__})), (const Expr *[]){__VA_ARGS__})
