// Turns the content MathML of CellML into expressions.
#include "import/cellml.h"

#include "model/build.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BASE = 36 };

typedef struct {
    Cellml *cellml;
    Arena *arena;
    const Component *component;
    size_t depth; // of the expression being made, where n operands are a chain of n
} Maths;

typedef struct Operator Operator;

typedef struct {
    Maths maths;
    const Operator *form;
    Span where;
    XmlElements operands;
    const XmlElement *qualifier; // what a <degree> or <logbase> holds, or NULL
} Application;

struct Operator {
    const char *name;
    const Expr *(*build)(const Application *application);
    size_t least;
    size_t most;
    const char *function;
    Op op;
    const char *sign; // of a relation
    const char *qualifier;
};

// What the model language has no function for. A model is given those that it needs.
static const struct {
    const char *name;
    const char *text;
} lacking[] = {
    {"rem", "rem(a, b) = if((a < 0) == (b < 0), mod(a, b), -mod(-a, b))\n"},
    {"quotient", "quotient(a, b) = if(a/b < 0, ceil(a/b), floor(a/b))\n"},
    {"odd_root", "odd_root(x, n) = sign(x)*abs(x)^(1/n)\n"},
    {"asinh", "asinh(x) = if(x < 0, -log1p(x*(x/(1 + sqrt(1 + x^2))) - x), log1p(x*(x/(1 + sqrt(1 + x^2))) + x))\n"},
    {"acosh", "acosh(x) = log(x + sqrt(x - 1)*sqrt(x + 1))\n"},
    {"atanh", "atanh(x) = (log1p(x) - log1p(-x))/2\n"},
    // 171! is past the range of any precision.
    {"factorial",
     "factorial.of4(n) = max(n, 1)*max(n - 1, 1)*max(n - 2, 1)*max(n - 3, 1)\n"
     "factorial.of16(n) = factorial.of4(n)*factorial.of4(n - 4)*factorial.of4(n - 8)*factorial.of4(n - 12)\n"
     "factorial.of64(n) = factorial.of16(n)*factorial.of16(n - 16)*factorial.of16(n - 32)*"
     "factorial.of16(n - 48)\n"
     "factorial(n) = if(n >= 0 and n == floor(n), "
     "factorial.of64(n)*factorial.of64(n - 64)*factorial.of64(n - 128), sqrt(-1))\n"},
};

static const Expr *expression(Maths maths, const XmlElement *element);

static const Expr *refuse(Maths maths, const XmlElement *element, const char *message)
{
    report_error(maths.cellml->diagnostics, element->where, "<%s> %s", element->name, message);
    return NULL;
}

const XmlElement *mathml_content(const XmlElement *element)
{
    while (xml_is(element, "semantics") && element->children.count == 1)
        element = element->children.items[0];
    return element;
}

bool mathml_applies(const XmlElement *element, const char *operation)
{
    return xml_is(element, "apply") && element->children.count &&
           xml_is(mathml_content(element->children.items[0]), operation);
}

static const Expr *pure_number(Maths maths, Span where, double value)
{
    return expr_quantity(maths.arena, where, value, "1");
}

static const Expr *not_a_number(Maths maths, Span where)
{
    return EXPR_CALL_OF(maths.arena, where, "sqrt", expr_number(maths.arena, where, -1));
}

static const Expr *inverse(Maths maths, Span where, const Expr *value)
{
    return expr_binary(maths.arena, where, OP_DIVIDE, pure_number(maths, where, 1), value);
}

static bool read_digits(Maths maths, const char *text, Span where, double base, double *value)
{
    if (base == 10)
        return cellml_real(maths.cellml, text, where, value);
    double sign = *text == '-' ? -1 : 1;
    double divisor = 0; // until the point
    size_t count = 0;
    const char *at = text + (*text == '-' || *text == '+');
    for (*value = 0; *at; at++) {
        if (*at == '.' && divisor == 0) {
            divisor = 1;
            continue;
        }
        double digit = isalnum((unsigned char)*at) ? (double)strtol((char[]){*at, 0}, NULL, MAX_BASE) : base;
        if (digit >= base)
            break;
        *value = *value * base + sign * digit;
        divisor *= base;
        count++;
    }
    *value /= fmax(divisor, 1);
    return (count && !*at) ||
           report_error(maths.cellml->diagnostics, where, "'%s' is not a number in base %g", text, base);
}

static bool read_cn(Maths maths, const XmlElement *element, double *value)
{
    Span where = element->where;
    const XmlAttribute *type_given = xml_attribute(element, "type");
    const XmlAttribute *base_given = xml_attribute(element, "base");
    const char *type = type_given ? type_given->value : "real";
    double base = 10;
    if (base_given && !cellml_real(maths.cellml, base_given->value, base_given->where, &base))
        return false;
    if (base < 2 || base > MAX_BASE || base != floor(base))
        return refuse(maths, element, "takes a base from 2 to 36");
    bool has_parts = same_text(type, "e-notation") || same_text(type, "rational");
    if (!has_parts && !same_text(type, "real") && !same_text(type, "integer") && !same_text(type, "double"))
        return refuse(maths, element, arena_printf(maths.arena, "of type '%s' is not supported", type));
    if (element->children.count != has_parts || (has_parts && !xml_is(element->children.items[0], "sep")))
        return refuse(maths, element, "holds one number, or two with <sep/> if its type is e-notation or rational");
    const char *rest = has_parts ? element->children.items[0]->tail : NULL;
    double second = 0;
    if (!read_digits(maths, element->text, where, base, value) ||
        (rest && !read_digits(maths, rest, where, base, &second)))
        return false;
    if (same_text(type, "rational"))
        *value /= second;
    else if (rest && base == 10 && second == floor(second) && !strpbrk(element->text, "eE"))
        *value = strtod(arena_printf(maths.arena, "%se%.0f", element->text, second), NULL); // rounded once
    else
        *value *= pow(base, second);
    return isfinite(*value) || refuse(maths, element, "holds a number that is too large");
}

static const Expr *number(Maths maths, const XmlElement *element)
{
    const XmlAttribute *reference = xml_attribute_in(element, CELLML_SPACE, "units");
    const Units *units = reference ? cellml_units(maths.cellml, maths.component, reference) : NULL;
    double value = 0;
    if ((reference && !units) || !read_cn(maths, element, &value))
        return NULL;
    return expr_quantity(maths.arena, element->where, value, units ? units->label : NULL);
}

static const Variable *variable_at(Maths maths, const XmlElement *element)
{
    if (element->children.count == 0)
        return cellml_variable(maths.cellml, maths.component, element->text, element->where);
    refuse(maths, element, "holds a variable's name and nothing else");
    return NULL;
}

const Expr *mathml_variable(Cellml *cellml, const Variable *variable, Span where)
{
    const Quantity *quantity = variable->quantity;
    if (!cellml_has_value(cellml, quantity)) {
        report_error(
            cellml->diagnostics, where,
            "'%s' is under-determined: it has no equation or initial value, and is connected to nothing that has",
            variable->name);
        return NULL;
    }
    return expr_name(cellml->arena, where, cellml_has_own_units(variable) ? variable->name : quantity->source->name);
}

static bool is_first_degree(Maths maths, const XmlElement *degree)
{
    const XmlElement *content = degree->children.count == 1 ? mathml_content(degree->children.items[0]) : degree;
    double value = 0;
    if (xml_is(content, "cn") && !read_cn(maths, content, &value))
        return false;
    return value == 1 || refuse(maths, degree,
                                "makes this a higher derivative, which is not supported; "
                                "give each order a variable and an equation");
}

// Takes the one variable among the children of an <apply> or a <bvar>, from the child `first` on.
static bool read_derivative(Maths maths, const XmlElement *element, size_t first, Side *side)
{
    const Variable **variable = first ? &side->variable : &side->time;
    for (size_t i = first; i < element->children.count; i++) {
        const XmlElement *child = mathml_content(element->children.items[i]);
        bool read = false;
        if (xml_is(child, "degree")) {
            read = is_first_degree(maths, child);
        } else if (xml_is(child, "bvar") && first && !side->time) {
            read = read_derivative(maths, child, 0, side);
        } else if (xml_is(child, "ci") && !*variable) {
            *variable = variable_at(maths, child);
            read = *variable != NULL;
        } else {
            refuse(maths, child, "is not supported in a derivative, which is of one variable with respect to another");
        }
        if (!read)
            return false;
    }
    return (*variable && side->time) || refuse(maths, element, "lacks a variable of its derivative");
}

bool mathml_side(Cellml *cellml, const Component *component, const XmlElement *element, Side *side)
{
    Maths maths = {cellml, cellml->arena, component};
    *side = (Side){mathml_content(element)};
    if (!xml_is(side->element, "ci"))
        return !mathml_applies(side->element, "diff") || read_derivative(maths, side->element, 1, side);
    side->variable = variable_at(maths, side->element);
    return side->variable != NULL;
}

static const Expr *variable_or_derivative(Maths maths, const XmlElement *element)
{
    Side side;
    if (!mathml_side(maths.cellml, maths.component, element, &side) || !side.variable)
        return NULL;
    if (!side.time)
        return mathml_variable(maths.cellml, side.variable, element->where);
    Side kept = {element, side.variable->quantity->source, side.time->quantity->source};
    Expr *derivative = expr_new(maths.arena, EXPR_DERIVATIVE, element->where);
    derivative->name = kept.variable->name;
    return cellml_convert_rate(maths.cellml, derivative, kept, side);
}

static const Expr *operand(const Application *application, size_t i)
{
    return expression(application->maths, application->operands.items[i]);
}

static const Expr *call(Maths maths, Span where, const char *name, const Expr *first, const Expr *second, size_t count)
{
    Cellml *cellml = maths.cellml;
    for (size_t i = 0; i < COUNT_OF(lacking); i++) {
        if (same_text(name, lacking[i].name) && !map_get_name(&cellml->functions, name)) {
            map_put_name(maths.arena, &cellml->functions, name, name);
            text_add(&cellml->text, lacking[i].text);
        }
    }
    return expr_call(maths.arena, where, name, count, (const Expr *[]){first, second});
}

static const Expr *call_on(const Application *application, const char *name, const Expr *argument)
{
    return call(application->maths, application->where, name, argument, NULL, 1);
}

static const Expr *binary(const Application *application, Op op, const Expr *left, const Expr *right)
{
    return expr_binary(application->maths.arena, application->where, op, left, right);
}

static const Expr *negation(const Application *application, const Expr *condition)
{
    return expr_unary(application->maths.arena, application->where, OP_NOT, condition);
}

static const Expr *function(const Application *application)
{
    return call_on(application, application->form->function, operand(application, 0));
}

static const Expr *inverse_of_function(const Application *application)
{
    return inverse(application->maths, application->where, function(application));
}

static const Expr *function_of_inverse(const Application *application)
{
    return call_on(application, application->form->function,
                   inverse(application->maths, application->where, operand(application, 0)));
}

// Joins the operands from the left.
static const Expr *chain(const Application *application)
{
    const Operator *form = application->form;
    if (application->operands.count == 0)
        return expr_number(application->maths.arena, application->where, form->op == OP_MULTIPLY || form->op == OP_AND);
    const Expr *result = operand(application, 0);
    for (size_t i = 1; result && i < application->operands.count; i++) {
        const Expr *next = operand(application, i);
        result = form->function ? call(application->maths, application->where, form->function, result, next, 2)
                                : binary(application, form->op, result, next);
    }
    return result;
}

static const Expr *minus(const Application *application)
{
    return application->operands.count == 2
               ? chain(application)
               : expr_unary(application->maths.arena, application->where, OP_NEGATE, operand(application, 0));
}

static const Expr *logical_not(const Application *application)
{
    return negation(application, operand(application, 0));
}

static const Expr *exclusive_or(const Application *application)
{
    const Expr *result = operand(application, 0);
    for (size_t i = 1; result && i < application->operands.count; i++)
        result = binary(application, OP_EQUAL, negation(application, result),
                        negation(application, negation(application, operand(application, i))));
    return result;
}

static const Expr *implication(const Application *application)
{
    const Expr *unless = logical_not(application);
    return binary(application, OP_OR, unless, operand(application, 1));
}

// Each operand is compared with the next.
static const Expr *relation(const Application *application)
{
    const Operator *form = application->form;
    const Expr *result = NULL;
    for (size_t i = 1; i == 1 || (result && i < application->operands.count); i++) {
        const Expr *left = operand(application, i - 1);
        const Expr *right = left ? operand(application, i) : NULL;
        const Expr *holds = expr_infix(application->maths.arena, application->where, form->sign, form->op, left, right);
        result = result ? binary(application, OP_AND, result, holds) : holds;
    }
    return result;
}

static const Expr *root(const Application *application)
{
    Maths maths = application->maths;
    const Expr *degree = application->qualifier ? expression(maths, application->qualifier) : NULL;
    double written = degree && degree->kind == EXPR_NUMBER ? degree->number : NAN;
    if (!application->qualifier || written == 2)
        return function(application);
    if (fmod(written, 2) == 1)
        return call(maths, application->where, "odd_root", operand(application, 0), degree, 2);
    return binary(application, OP_POWER, operand(application, 0), inverse(maths, application->where, degree));
}

static const Expr *logarithm(const Application *application)
{
    const Expr *base = application->qualifier ? expression(application->maths, application->qualifier) : NULL;
    if (!application->qualifier || (base && base->kind == EXPR_NUMBER && base->number == 10))
        return function(application);
    return binary(application, OP_DIVIDE, call_on(application, "log", operand(application, 0)),
                  call_on(application, "log", base));
}

#define ANY SIZE_MAX

static const Operator operators[] = {
    {"plus", chain, 0, ANY, .op = OP_ADD},
    {"minus", minus, 1, 2, .op = OP_SUBTRACT},
    {"times", chain, 0, ANY, .op = OP_MULTIPLY},
    {"divide", chain, 2, 2, .op = OP_DIVIDE},
    {"power", chain, 2, 2, .op = OP_POWER},
    {"eq", relation, 2, ANY, .op = OP_EQUAL, .sign = "=="},
    {"neq", relation, 2, 2, .op = OP_EQUAL, .sign = "!="},
    {"lt", relation, 2, ANY, .op = OP_LESS, .sign = "<"},
    {"leq", relation, 2, ANY, .op = OP_LESS_EQUAL, .sign = "<="},
    {"gt", relation, 2, ANY, .op = OP_LESS, .sign = ">"},
    {"geq", relation, 2, ANY, .op = OP_LESS_EQUAL, .sign = ">="},
    {"and", chain, 0, ANY, .op = OP_AND},
    {"or", chain, 0, ANY, .op = OP_OR},
    {"xor", exclusive_or, 1, ANY},
    {"not", logical_not, 1, 1},
    {"implies", implication, 2, 2},
    {"min", chain, 1, ANY, "min"},
    {"max", chain, 1, ANY, "max"},
    {"rem", chain, 2, 2, "rem"},
    {"quotient", chain, 2, 2, "quotient"},
    {"root", root, 1, 1, "sqrt", .qualifier = "degree"},
    {"log", logarithm, 1, 1, "log10", .qualifier = "logbase"},
    {"ln", function, 1, 1, "log"},
    {"exp", function, 1, 1, "exp"},
    {"abs", function, 1, 1, "abs"},
    {"floor", function, 1, 1, "floor"},
    {"ceiling", function, 1, 1, "ceil"},
    {"factorial", function, 1, 1, "factorial"},
    {"sin", function, 1, 1, "sin"},
    {"cos", function, 1, 1, "cos"},
    {"tan", function, 1, 1, "tan"},
    {"sinh", function, 1, 1, "sinh"},
    {"cosh", function, 1, 1, "cosh"},
    {"tanh", function, 1, 1, "tanh"},
    {"arcsin", function, 1, 1, "asin"},
    {"arccos", function, 1, 1, "acos"},
    {"arctan", function, 1, 1, "atan"},
    {"arcsinh", function, 1, 1, "asinh"},
    {"arccosh", function, 1, 1, "acosh"},
    {"arctanh", function, 1, 1, "atanh"},
    {"csc", inverse_of_function, 1, 1, "sin"},
    {"sec", inverse_of_function, 1, 1, "cos"},
    {"cot", inverse_of_function, 1, 1, "tan"},
    {"csch", inverse_of_function, 1, 1, "sinh"},
    {"sech", inverse_of_function, 1, 1, "cosh"},
    {"coth", inverse_of_function, 1, 1, "tanh"},
    {"arccsc", function_of_inverse, 1, 1, "asin"},
    {"arcsec", function_of_inverse, 1, 1, "acos"},
    {"arccot", function_of_inverse, 1, 1, "atan"},
    {"arccsch", function_of_inverse, 1, 1, "asinh"},
    {"arcsech", function_of_inverse, 1, 1, "acosh"},
    {"arccoth", function_of_inverse, 1, 1, "atanh"},
};

static const Expr *apply(Maths maths, const XmlElement *element)
{
    if (element->children.count == 0)
        return refuse(maths, element, "is empty");
    const XmlElement *head = mathml_content(element->children.items[0]);
    const Operator *form = operators;
    while (form < operators + COUNT_OF(operators) && !xml_is(head, form->name))
        form++;
    if (form == operators + COUNT_OF(operators))
        return refuse(maths, head, "is not supported as an operator");
    Application application = {maths, form, head->where};
    for (size_t i = 1; i < element->children.count; i++) {
        const XmlElement *child = element->children.items[i];
        if (form->qualifier && xml_is(child, form->qualifier) && child->children.count == 1 && !application.qualifier)
            application.qualifier = child->children.items[0];
        else
            PUSH(maths.arena, application.operands, child);
    }
    size_t count = application.operands.count;
    if (count < form->least || count > form->most)
        return refuse(maths, head,
                      arena_printf(maths.arena, "cannot take %zu operand%s", count, plural((double)count)));
    return form->build(&application);
}

// Where no piece holds and there is no <otherwise>, the value is undefined.
static const Expr *piecewise(Maths maths, const XmlElement *element)
{
    const XmlElement *otherwise = NULL;
    FOR_EACH(child, element->children) {
        if (xml_is(*child, "otherwise") && (*child)->children.count == 1 && !otherwise)
            otherwise = (*child)->children.items[0];
        else if (!xml_is(*child, "piece") || (*child)->children.count != 2)
            return refuse(maths, *child, "is neither a <piece> of a value and a condition, nor the one <otherwise>");
    }
    const Expr *result = otherwise ? expression(maths, otherwise) : not_a_number(maths, element->where);
    for (size_t i = element->children.count; result && i-- > 0;) {
        const XmlElement *piece = element->children.items[i];
        if (xml_is(piece, "piece")) {
            const Expr *value = expression(maths, piece->children.items[0]);
            result = EXPR_CALL_OF(maths.arena, piece->where, "if", expression(maths, piece->children.items[1]), value,
                                  result);
        }
    }
    return result;
}

static const Expr *constant(Maths maths, const XmlElement *element)
{
    Arena *arena = maths.arena;
    Span where = element->where;
    if (xml_is(element, "pi"))
        return expr_name(arena, where, "pi");
    if (xml_is(element, "exponentiale"))
        return EXPR_CALL_OF(arena, where, "exp", expr_number(arena, where, 1));
    if (xml_is(element, "true") || xml_is(element, "false"))
        return pure_number(maths, where, xml_is(element, "true"));
    if (xml_is(element, "infinity"))
        return inverse(maths, where, expr_number(arena, where, 0));
    return xml_is(element, "notanumber") ? not_a_number(maths, where) : refuse(maths, element, "is not supported here");
}

static const Expr *expression(Maths maths, const XmlElement *element)
{
    element = mathml_content(element);
    maths.depth += element->children.count;
    if (!cellml_grow(maths.cellml, element))
        return NULL;
    if (maths.depth > MAX_CHAIN)
        return refuse(maths, element, arena_printf(maths.arena, "makes a chain of more than %d operations", MAX_CHAIN));
    if (xml_is(element, "cn"))
        return number(maths, element);
    if (xml_is(element, "ci") || mathml_applies(element, "diff"))
        return variable_or_derivative(maths, element);
    return xml_is(element, "apply")       ? apply(maths, element)
           : xml_is(element, "piecewise") ? piecewise(maths, element)
                                          : constant(maths, element);
}

const Expr *mathml_expression(Cellml *cellml, const Component *component, const XmlElement *element)
{
    return expression((Maths){cellml, cellml->arena, component}, element);
}
