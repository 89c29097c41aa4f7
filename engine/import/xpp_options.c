// The `@` options of an XPP file, as defaults for the run.
#include "import/xpp.h"

#include "base/number.h"

#include <math.h>
#include <string.h>

enum { STEPS_IN_A_SAMPLE = 20 };

// XPP knows a method by its first letter.
static const struct {
    const char *letters;
    const char *method;
} methods[] = {{"de", "euler"}, {"m", "heun"}, {"ray", "rk4"}, {"q58", "adaptive"}, {"sgc2bv", "stiff"}};

static const char sample_every_dt[] = "q58sgc2";
static const char hold_wieners[] = "58gc2";

// XPP knows an option by its start, and takes the last of several.
static const XppItem *find_option(Xpp *xpp, const char *start)
{
    const XppItem *found = NULL;
    FOR_EACH(option, xpp->options) {
        const char *key = xpp_key(xpp, option->name);
        key = starts_with(key, "njmp") ? "nout" : key;
        if (option->text.length && starts_with(key, start) && !starts_with(key, "dtmin") && !starts_with(key, "dtmax"))
            found = option;
    }
    return found;
}

typedef struct {
    double value;
    Span where;
} Option;

static Option number_option(Xpp *xpp, const char *start, double otherwise)
{
    const XppItem *item = find_option(xpp, start);
    Option option = {otherwise, item ? item->text : NOWHERE};
    if (item)
        xpp_require_number(xpp, item->text, &option.value);
    return option;
}

bool xpp_read_run(Xpp *xpp)
{
    XppRun *run = &xpp->run;
    size_t mistakes = xpp->diagnostics->mistakes;
    const XppItem *option = find_option(xpp, "meth");

    const char *key = run->is_discrete ? "d" : option ? xpp_key(xpp, option->text) : "r";
    for (size_t i = 0; *key && i < COUNT_OF(methods); i++)
        run->method = strchr(methods[i].letters, *key) ? methods[i].method : run->method;
    if (!run->method)
        return report_error(xpp->diagnostics, option ? option->text : NOWHERE,
                            "XPP has no method '%s'; its default is rungekutta", key);
    run->is_discrete = *key == 'd';
    run->ignores_nout = strchr(sample_every_dt, *key);
    run->holds_wieners = strchr(hold_wieners, *key);
    run->start = number_option(xpp, "t0", 0).value;
    run->seed = floor(number_option(xpp, "seed", -1).value);
    return xpp->diagnostics->mistakes == mistakes;
}

static void give(Xpp *xpp, const char *setting, const char *value, Span where)
{
    PUSH(xpp->arena, xpp->import->defaults, (RunDefault){setting, value, where});
}

static void give_number(Xpp *xpp, const char *setting, double value, Span where)
{
    give(xpp, setting, number_text(xpp->arena, nearest_decimal(value)), where);
}

static void give_steps(Xpp *xpp, Option dt)
{
    const XppRun *run = &xpp->run;
    const char *method = run->method;
    bool is_stiff = same_text(method, "stiff");
    if (run->has_draws && (is_stiff || same_text(method, "adaptive"))) {
        method = is_stiff ? "rush-larsen" : "rk4";
        dt.value /= STEPS_IN_A_SAMPLE;
        report_warning(xpp->diagnostics, find_option(xpp, "meth")->text,
                       "random draws need a fixed step, so the default is %s with dt = %g", method, dt.value);
    }
    // XPP finds a crossing within a fixed step, and here only error control does.
    if (run->has_crossings && !run->has_draws && (same_text(method, "rk4") || same_text(method, "heun")))
        method = "adaptive";
    give_number(xpp, "dt", dt.value, dt.where);
    give(xpp, "method", method, NOWHERE);
}

static void add_column(Xpp *xpp, Text *columns, const XppSymbol *symbol)
{
    const XppDeclared *declared = symbol ? map_get_name(&xpp->declared_by_name, symbol->name) : NULL;
    if (declared && is_value(&declared->declaration))
        text_printf(columns, "%s%s", columns->length ? "," : "", symbol->name);
}

// What XPP writes: the states and then the aux, unless `only` names others.
static void give_columns(Xpp *xpp)
{
    Text columns = text_new(xpp->arena);
    FOR_EACH(item, xpp->only) {
        const char *key = xpp_key(xpp, item->name);
        const XppSymbol *aux = map_get_name(&xpp->aux_by_key, key);
        add_column(xpp, &columns, aux ? aux : map_get_name(&xpp->by_key, key));
    }
    static const XppKind kinds[] = {XPP_STATE, XPP_AUX};
    for (size_t i = 0, count = columns.length ? 0 : COUNT_OF(kinds); i < count; i++)
        FOR_EACH(symbol, xpp->symbols)
            if ((*symbol)->kind == kinds[i])
                add_column(xpp, &columns, *symbol);
    give(xpp, "record.variables", columns.chars, NOWHERE);
}

// XPP's tolerances bound another error than these do, so a loose one is not carried over.
static void give_tolerances(Xpp *xpp)
{
    Option relative = number_option(xpp, "tol", 1);
    Option absolute = number_option(xpp, "atol", 1);
    if (relative.value > 0 && relative.value < 1e-6)
        give_number(xpp, "tolerance", fmax(relative.value, 1e-13), relative.where);
    if (absolute.value > 0 && absolute.value < 1e-9)
        give_number(xpp, "absolute_tolerance", absolute.value, absolute.where);
}

static void warn_of_other_output(Xpp *xpp)
{
    static const char *const others[][2] = {
        {"range", "this runs once; 'sweep' goes through a range"},
        {"stoch", "this runs once; 'trials' repeats a run"},
        {"poimap", "this records the whole course; an event with 'record.at_events' gives a section"},
    };
    FOR_EACH(option, xpp->options)
        for (size_t i = 0; i < COUNT_OF(others); i++)
            if (same_text(xpp_key(xpp, option->name), others[i][0]) && !same_text(xpp_key(xpp, option->text), "0"))
                report_warning(xpp->diagnostics, option->name, "%s", others[i][1]);
}

bool xpp_give_defaults(Xpp *xpp)
{
    size_t mistakes = xpp->diagnostics->mistakes;
    Option dt = number_option(xpp, "dt", 0.05);
    Option total = number_option(xpp, "total", 20);
    Option every = number_option(xpp, "nout", 1);
    Option transient = number_option(xpp, "trans", 0);

    if (dt.value < 0)
        report_error(xpp->diagnostics, dt.where, "a negative 'dt', which runs backwards in time, is not supported");
    if (xpp->diagnostics->mistakes != mistakes)
        return false;
    dt.value = xpp->run.is_discrete ? 1 : dt.value;
    give_steps(xpp, dt);
    give_number(xpp, "duration", total.value, total.where);
    give_number(xpp, "record.every", dt.value * (xpp->run.ignores_nout ? 1 : fmax(floor(every.value), 1)), every.where);
    if (transient.value > xpp->run.start) {
        give_number(xpp, "transient", transient.value - xpp->run.start, transient.where);
        give_number(xpp, "record.from", transient.value - xpp->run.start, transient.where);
    }
    if (xpp->run.seed >= 0)
        give_number(xpp, "seed", xpp->run.seed, NOWHERE);
    give_columns(xpp);
    give_tolerances(xpp);
    warn_of_other_output(xpp);
    if (xpp->run.delay_at.source && number_option(xpp, "delay", 0).value <= 0)
        report_warning(xpp->diagnostics, xpp->run.delay_at,
                       "this delay holds here, but XPP ignores it until '@ delay' or a menu gives a bound");
    return xpp->diagnostics->mistakes == mistakes;
}
