#include "model/build.h"

#include <math.h>

Expr *expr_new(Arena *arena, ExprKind kind, Span where)
{
    Expr *expr = NEW(arena, Expr);
    *expr = (Expr){.kind = kind, .where = where};
    return expr;
}

const Expr *expr_quantity(Arena *arena, Span where, double number, const char *unit)
{
    Expr *expr = expr_new(arena, EXPR_NUMBER, where);
    expr->number = fabs(number);
    expr->unit = unit;
    return number < 0 ? expr_unary(arena, where, OP_NEGATE, expr) : expr;
}

const Expr *expr_number(Arena *arena, Span where, double number)
{
    return expr_quantity(arena, where, number, NULL);
}

const Expr *expr_name(Arena *arena, Span where, const char *name)
{
    Expr *expr = expr_new(arena, EXPR_NAME, where);
    expr->name = name;
    return expr;
}

static const Expr *with_args(Arena *arena, Expr head, size_t count, const Expr *const *args)
{
    const Expr **items = NEW_ARRAY(arena, const Expr *, count);
    for (size_t i = 0; i < count; i++) {
        if (!args[i])
            return NULL;
        items[i] = args[i];
    }
    Expr *expr = NEW(arena, Expr);
    *expr = head;
    expr->args = (ExprList){count ? items : NULL, count, count};
    return expr;
}

const Expr *expr_unary(Arena *arena, Span where, Op op, const Expr *operand)
{
    return with_args(arena, (Expr){.kind = EXPR_OPERATION, .where = where, .op = op}, 1, &operand);
}

const Expr *expr_binary(Arena *arena, Span where, Op op, const Expr *left, const Expr *right)
{
    return with_args(arena, (Expr){.kind = EXPR_OPERATION, .where = where, .op = op}, 2, (const Expr *[]){left, right});
}

const Expr *expr_infix(Arena *arena, Span where, const char *sign, Op op, const Expr *left, const Expr *right)
{
    const Expr *expr =
        *sign == '>' ? expr_binary(arena, where, op, right, left) : expr_binary(arena, where, op, left, right);
    return *sign == '!' ? expr_unary(arena, where, OP_NOT, expr) : expr;
}

const Expr *expr_call(Arena *arena, Span where, const char *name, size_t count, const Expr *const *args)
{
    return with_args(arena, (Expr){.kind = EXPR_CALL, .where = where, .name = name}, count, args);
}
