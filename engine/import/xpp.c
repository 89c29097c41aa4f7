// Reads an XPP file: the order of the work, and the declarations that its symbols and globals become.
#include "import/xpp.h"

static bool read_formulas(Xpp *xpp)
{
    bool read = true;
    FOR_EACH(next, xpp->symbols) {
        XppSymbol *symbol = *next;
        if (!xpp_spend(xpp, symbol->where, 0))
            return false;
        if (symbol->kind == XPP_TABLE) {
            read &= xpp_read_table(xpp, symbol);
        } else if (symbol->kind != XPP_PARAMETER && symbol->kind != XPP_WIENER && symbol->kind != XPP_SPECIAL) {
            symbol->formula = xpp_parse(xpp, symbol->text, symbol);
            read &= symbol->formula != NULL;
        }
    }
    FOR_EACH(symbol, xpp->symbols)
        read = read && ((*symbol)->kind != XPP_SPECIAL || xpp_read_special(xpp, *symbol));
    return read;
}

// After x(0)= XPP starts from the leading number alone, and takes the whole formula for the history.
static bool read_initial_value(Xpp *xpp, const XppItem *item)
{
    XppSymbol *state = map_get_name(&xpp->by_key, xpp_key(xpp, item->name));
    if (!state || state->kind != XPP_STATE)
        return report_error(xpp->diagnostics, item->name, "'%s' has an initial value, but no equation",
                            span_copy(xpp->arena, item->name));
    const Expr *formula = NULL;
    double number = 0;
    bool is_plain = xpp_leading_number(xpp, item->text, &number) == item->text.length;
    if (item->spelling != XPP_INIT && !(formula = xpp_parse(xpp, item->text, NULL)))
        return false;
    if (item->spelling == XPP_ARRAY_AT_ZERO) {
        state->start = formula;
        state->stays_before_start = false;
        return true;
    }
    if (item->spelling == XPP_AT_ZERO) {
        state->history = formula;
        state->stays_before_start = is_plain;
    } else {
        state->stays_before_start = state->history ? state->stays_before_start && number == state->number : number == 0;
    }
    state->stays_before_start &= !state->start;
    state->number = number;
    return (formula && (xpp_uses(xpp, formula, NULL) & XPP_USES_TIME)) || xpp_number(xpp, item->text, &state->number);
}

static bool read_initial_values(Xpp *xpp)
{
    FOR_EACH(symbol, xpp->symbols)
        (*symbol)->stays_before_start = true;
    bool read = true;
    FOR_EACH(item, xpp->initial_values)
        read &= xpp_spend(xpp, item->name, 0) && read_initial_value(xpp, item);
    return read;
}

// A parameter that a global assigns is a state.
static void find_assigned(Xpp *xpp)
{
    FOR_EACH(global, xpp->globals) {
        FOR_EACH(action, global->actions) {
            XppSymbol *target = map_get_name(&xpp->by_key, xpp_key(xpp, action->name));
            if (target && target->kind == XPP_PARAMETER)
                target->is_assigned = true;
        }
    }
}

// A run goes from 0, so a file's other start is added to the time that its formulas see.
static void declare_time(Xpp *xpp)
{
    Span where = xpp->symbols.items[0]->where;
    XppSymbol *time = xpp->variables.items[0];
    time->name = xpp_new_name(xpp, "file_time");
    xpp_declare(xpp, DECLARE_DEFINITION, time->name, where,
                XPP_FILL(xpp, where, "t + a", expr_number(xpp->arena, where, xpp->run.start)));
}

static bool declare_function(Xpp *xpp, XppSymbol *symbol)
{
    if (xpp_uses_of(xpp, symbol) & XPP_USES_CONTEXT)
        return true;
    Declaration *function = xpp_declare(xpp, DECLARE_FUNCTION, symbol->name, symbol->where, NULL);
    ExprList arguments = {0};
    FOR_EACH(argument, symbol->arguments)
        PUSH(xpp->arena, arguments, xpp_add_argument(xpp, function, span_copy(xpp->arena, *argument)));
    function->value =
        xpp_translate(xpp, &(XppScope){.function = symbol, .arguments = arguments.items}, symbol->formula);
    return function->value != NULL;
}

// XPP holds a wiener's draw through the stages of a step, and lets any formula use it, so it is no `noise`.
static const Expr *wiener_value(Xpp *xpp, const XppSymbol *symbol)
{
    if (xpp->run.holds_wieners) {
        report_warning(xpp->diagnostics, symbol->where,
                       "this stays 0, as it does in XPP under the file's method; noise needs meth=euler");
        return expr_number(xpp->arena, symbol->where, 0);
    }
    xpp->run.has_draws = true;
    return xpp_fill(xpp, symbol->where, "normal()/sqrt(dt)", 0, NULL);
}

static const Expr *stepped_value(Xpp *xpp, const XppScope *scope, const Expr *formula)
{
    xpp->run.has_draws |= formula && (xpp_uses(xpp, formula, NULL) & XPP_USES_DRAWS);
    return xpp_translate(xpp, scope, formula);
}

static bool declare_state(Xpp *xpp, const XppSymbol *symbol)
{
    XppScope at_start = {.time = expr_number(xpp->arena, symbol->where, xpp->run.start)};
    const Expr *start = symbol->start ? xpp_translate(xpp, &at_start, symbol->start)
                                      : expr_number(xpp->arena, symbol->where, symbol->number);
    const Expr *equation = stepped_value(xpp, &(XppScope){0}, symbol->formula);
    xpp_declare(xpp, DECLARE_STATE, symbol->name, symbol->where, start);
    xpp_declare(xpp, xpp->run.is_discrete ? DECLARE_NEXT : DECLARE_DERIVATIVE, symbol->name, symbol->where, equation);
    return start && equation;
}

static bool declare_symbol(Xpp *xpp, XppSymbol *symbol)
{
    DeclarationKind kind = DECLARE_DEFINITION;
    const Expr *value = NULL;
    switch (symbol->kind) {
    case XPP_STATE:
        return declare_state(xpp, symbol);
    case XPP_FUNCTION:
        return declare_function(xpp, symbol);
    case XPP_TABLE:
        return xpp_declare_table(xpp, symbol);
    case XPP_PARAMETER:
        kind = symbol->is_assigned ? DECLARE_STATE : DECLARE_PARAMETER;
        value = expr_number(xpp->arena, symbol->where, symbol->number);
        break;
    case XPP_DERIVED:
        if (xpp_uses_of(xpp, symbol) & (XPP_USES_STATE | XPP_USES_TIME))
            return report_error(xpp->diagnostics, symbol->where,
                                "a derived parameter cannot use t or a variable; leave out the '!'");
        kind = xpp_uses_of(xpp, symbol) & XPP_USES_ASSIGNED ? DECLARE_DEFINITION : DECLARE_PARAMETER;
        value = xpp_translate(xpp, &(XppScope){0}, symbol->formula);
        break;
    case XPP_WIENER:
        value = wiener_value(xpp, symbol);
        break;
    default:
        if (map_get_name(&xpp->declared_by_name, symbol->name))
            return true; // an aux that shows its namesake
        value = stepped_value(xpp, &(XppScope){0}, symbol->formula);
    }
    xpp_declare(xpp, kind, symbol->name, symbol->where, value);
    return value != NULL;
}

// In an order in which what fixes the size of a sum is known before that sum.
static bool declare_symbols(Xpp *xpp)
{
    static const XppKind order[] = {XPP_PARAMETER, XPP_FUNCTION, XPP_DERIVED, XPP_TABLE,
                                    XPP_WIENER,    XPP_FIXED,    XPP_STATE,   XPP_AUX};
    if (xpp->run.start != 0)
        declare_time(xpp);
    bool declared = true;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        FOR_EACH(symbol, xpp->symbols)
            declared &= (*symbol)->kind != order[i] || declare_symbol(xpp, *symbol);
    return declared;
}

static bool add_actions(Xpp *xpp, const XppGlobal *global, Declaration *event)
{
    XppActing acting = {.event = event};
    LIST(Action) actions = {0};
    FOR_EACH(action, global->actions) {
        const char *key = xpp_key(xpp, action->name);
        const XppSymbol *target = map_get_name(&xpp->by_key, key);
        // This adds a row to XPP's output, and changes nothing.
        if (!target && same_text(key, "out_put"))
            continue;
        if (!target || (target->kind != XPP_STATE && target->kind != XPP_PARAMETER))
            return report_error(xpp->diagnostics, action->name,
                                same_text(key, "arret") ? "'%s', which ends the run early, is not supported"
                                                        : "'%s' is no state or parameter, so a global cannot assign it",
                                span_copy(xpp->arena, action->name));
        XppScope scope = {.acting = actions.count ? &acting : NULL};
        const Expr *value = xpp_translate(xpp, &scope, xpp_parse(xpp, action->text, NULL));
        if (!value)
            return false;
        PUSH(xpp->arena, actions, (Action){expr_name(xpp->arena, action->name, target->name), value});
        map_put(xpp->arena, &acting.assigned, target, target);
    }
    FOR_EACH(action, actions)
        PUSH(xpp->arena, event->actions, *action);
    return true;
}

// An event would fire at the start if its condition held. A global waits until it has been on the other side.
static void wait_for_crossing(Xpp *xpp, Declaration *event, int sign, bool is_timed)
{
    Arena *arena = xpp->arena;
    Span where = event->where;
    const Expr *level = event->value;
    const Expr *ready = expr_name(arena, where, xpp_new_name(xpp, arena_printf(arena, "%s_ready", event->name)));
    xpp_declare(xpp, DECLARE_STATE, ready->name, where, expr_number(arena, where, 0));
    // XPP asks for more than 0 when rising, which for a time that falls on a step is left to rounding.
    event->value = XPP_FILL(xpp, where,
                            sign < 0   ? "a <= 0 and b"
                            : is_timed ? "a >= 0 and b"
                                       : "a > 0 and b",
                            level, ready);
    PUSH(arena, event->actions, (Action){ready, expr_number(arena, where, 0)});
    Declaration *arming =
        xpp_declare(xpp, DECLARE_EVENT, xpp_new_name(xpp, arena_printf(arena, "%s_arm", event->name)), where,
                    XPP_FILL(xpp, where, sign < 0 ? "a > 0 and not b" : "a < 0 and not b", level, ready));
    PUSH(arena, arming->actions, (Action){ready, expr_number(arena, where, 1)});
    xpp->run.has_crossings = true;
}

static bool declare_global(Xpp *xpp, const XppGlobal *global, size_t number)
{
    Span where = global->condition;
    const Expr *condition = xpp_parse(xpp, where, NULL);
    const Expr *level = stepped_value(xpp, &(XppScope){0}, condition);
    const char *name = xpp_new_name(xpp, arena_printf(xpp->arena, "global%zu", number));
    Declaration *event = xpp_declare(xpp, DECLARE_EVENT, name, where, level);
    if (!level || !add_actions(xpp, global, event))
        return false;
    if (global->sign)
        wait_for_crossing(xpp, event, global->sign, !(xpp_uses(xpp, condition, NULL) & XPP_USES_STATE));
    else
        event->value = XPP_FILL(xpp, where, "a == 0", level);
    return true;
}

static bool has_equation(Xpp *xpp, const Source *source)
{
    return (xpp->variables.count > 1 && xpp->variables.items[1]->kind == XPP_STATE) ||
           report_error(xpp->diagnostics, (Span){source, 0, 0}, "the file has no equation, such as x'=-x");
}

bool import_xpp(Arena *arena, const Source *source, Import *result, Diagnostics *diagnostics)
{
    Xpp xpp = {.arena = arena, .diagnostics = diagnostics, .import = result};
    if (!xpp_read_lines(&xpp, source) || !xpp_read_statements(&xpp) || !read_formulas(&xpp) ||
        !has_equation(&xpp, source) || !xpp_read_run(&xpp))
        return false;
    find_assigned(&xpp);
    xpp_name_symbols(&xpp);
    bool read = read_initial_values(&xpp) && declare_symbols(&xpp);
    for (size_t i = 0; read && i < xpp.globals.count; i++)
        read = declare_global(&xpp, &xpp.globals.items[i], i + 1);
    if (!read || !xpp_settle(&xpp) || !xpp_give_defaults(&xpp))
        return false;
    Statements statements = {0};
    FOR_EACH(declared, xpp.declared)
        PUSH(arena, statements, (*declared)->declaration);
    result->model.ignores_case = true;
    if (!model_add(arena, &result->model, statements, diagnostics))
        return false;
    xpp_add_aliases(&xpp);
    return true;
}
