#include "model/print.h"

#include "base/number.h"

typedef enum {
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_POWER,
    BINDS_PRIMARY,
} Binding;

static const struct {
    const char *text;
    Binding own;
    Binding left;
    Binding right;
} operators[OP_COUNT] = {
    [OP_OR] = {" or ", BINDS_OR, BINDS_OR, BINDS_AND},
    [OP_AND] = {" and ", BINDS_AND, BINDS_AND, BINDS_NOT},
    [OP_NOT] = {"not ", BINDS_NOT, BINDS_NOT, BINDS_NOT},
    [OP_LESS] = {" < ", BINDS_COMPARISON, BINDS_SUM, BINDS_SUM},
    [OP_LESS_EQUAL] = {" <= ", BINDS_COMPARISON, BINDS_SUM, BINDS_SUM},
    [OP_EQUAL] = {" == ", BINDS_COMPARISON, BINDS_SUM, BINDS_SUM},
    [OP_ADD] = {" + ", BINDS_SUM, BINDS_SUM, BINDS_PRODUCT},
    [OP_SUBTRACT] = {" - ", BINDS_SUM, BINDS_SUM, BINDS_PRODUCT},
    [OP_MULTIPLY] = {"*", BINDS_PRODUCT, BINDS_PRODUCT, BINDS_SIGN},
    [OP_DIVIDE] = {"/", BINDS_PRODUCT, BINDS_PRODUCT, BINDS_SIGN},
    [OP_NEGATE] = {"-", BINDS_SIGN, BINDS_SIGN, BINDS_SIGN},
    [OP_POWER] = {"^", BINDS_POWER, BINDS_PRIMARY, BINDS_SIGN},
};

static void print_operand(Text *out, const Expr *expr, Binding least)
{
    bool bracketed = expr->kind == EXPR_OPERATION && operators[expr->op].own < least;
    text_add(out, bracketed ? "(" : "");
    print_expression(out, expr);
    text_add(out, bracketed ? ")" : "");
}

void print_expression(Text *out, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_NUMBER:
        text_add(out, number_text(out->arena, expr->number));
        break;
    case EXPR_NAME:
    case EXPR_DERIVATIVE:
        text_printf(out, "%s%s", expr->name, expr->kind == EXPR_DERIVATIVE ? "'" : "");
        break;
    case EXPR_CALL:
        text_printf(out, "%s(", expr->name);
        for (size_t i = 0; i < expr->args.count; i++) {
            text_add(out, i ? ", " : "");
            print_expression(out, expr->args.items[i]);
        }
        if (expr->window) {
            text_add(out, " when ");
            print_expression(out, expr->window);
        }
        text_add(out, ")");
        break;
    case EXPR_LEAF: // whoever made it knows how it was written
        break;
    case EXPR_OPERATION:
        if (expr->args.count == 2)
            print_operand(out, expr->args.items[0], operators[expr->op].left);
        text_add(out, operators[expr->op].text);
        print_operand(out, expr->args.items[expr->args.count - 1], operators[expr->op].right);
        break;
    }
}
