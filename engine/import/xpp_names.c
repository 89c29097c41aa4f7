// Gives an XPP file's symbols names that the model language allows, and keeps the declarations made so far.
#include "import/xpp.h"

#include "model/lexer.h"

#include <ctype.h>
#include <string.h>

static const char *lowered(Xpp *xpp, const char *name)
{
    return lower_case_copy(xpp->arena, name, strlen(name));
}

// Translated formulas call on these, so no name may hide them.
static bool is_relied_on(const char *key)
{
    return xpp_is_builtin(key) || same_text(key, "floor") || same_text(key, "uniform") || same_text(key, "dt") ||
           same_text(key, "t");
}

static bool is_allowed(const char *key)
{
    return is_free_name(key) && !is_relied_on(key);
}

static bool take_name(Xpp *xpp, const char *name)
{
    const char *key = lowered(xpp, name);
    if (!is_allowed(key) || map_get_name(&xpp->taken, key))
        return false;
    map_put_name(xpp->arena, &xpp->taken, key, key);
    return true;
}

const char *xpp_new_name(Xpp *xpp, const char *wanted)
{
    if (take_name(xpp, wanted))
        return wanted;
    char *plain = arena_printf(xpp->arena, "%s%s", isalpha((unsigned char)*wanted) ? "" : "x", wanted);
    for (char *letter = plain; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) ? *letter : '_';
    const char *name = plain;
    for (size_t tries = 0; !take_name(xpp, name); tries++)
        name = tries ? arena_printf(xpp->arena, "%s_%zu", plain, xpp->taken.count + tries)
                     : arena_printf(xpp->arena, "%s_", plain);
    return name;
}

// In `aux ica = ica` the two are one.
static const XppSymbol *shown_by(const Xpp *xpp, const XppSymbol *aux)
{
    bool repeats = aux->kind == XPP_AUX && aux->formula->kind == EXPR_NAME && same_text(aux->formula->name, aux->key);
    const XppSymbol *shown = repeats ? map_get_name(&xpp->by_key, aux->key) : NULL;
    return shown && shown->kind > XPP_TIME && shown->kind <= XPP_FIXED ? shown : NULL;
}

// A name that can stay is never lost to one that had to change.
void xpp_name_symbols(Xpp *xpp)
{
    for (XppKind kind = 0; kind < XPP_KINDS; kind++) {
        FOR_EACH(symbol, xpp->symbols) {
            const char *written = (*symbol)->kind == kind ? span_copy(xpp->arena, (*symbol)->where) : NULL;
            if (written && !shown_by(xpp, *symbol) && take_name(xpp, written))
                (*symbol)->name = written;
        }
    }
    FOR_EACH(symbol, xpp->symbols)
        FOR_EACH(key, (*symbol)->argument_keys)
            map_put_name(xpp->arena, &xpp->taken, *key, *key);
    FOR_EACH(symbol, xpp->symbols)
        if (!(*symbol)->name && !shown_by(xpp, *symbol))
            (*symbol)->name = xpp_new_name(xpp, span_copy(xpp->arena, (*symbol)->where));
    FOR_EACH(symbol, xpp->symbols) {
        const XppSymbol *shown = shown_by(xpp, *symbol);
        (*symbol)->name = shown ? shown->name : (*symbol)->name;
    }
}

void xpp_add_aliases(Xpp *xpp)
{
    Model *model = &xpp->import->model;
    FOR_EACH(symbol, xpp->symbols) {
        Declaration *declaration = model_find(model, (*symbol)->name);
        if (declaration && !model_find(model, (*symbol)->key) && !is_relied_on((*symbol)->key))
            model_add_alias(xpp->arena, model, span_copy(xpp->arena, (*symbol)->where), declaration);
    }
}

Declaration *xpp_declare(Xpp *xpp, DeclarationKind kind, const char *name, Span where, const Expr *value)
{
    XppDeclared *declared = NEW(xpp->arena, XppDeclared);
    declared->declaration = (Declaration){.kind = kind, .name = name, .where = where, .value = value};
    PUSH(xpp->arena, xpp->declared, declared);
    if (kind != DECLARE_DERIVATIVE && kind != DECLARE_NEXT)
        map_put_name(xpp->arena, &xpp->declared_by_name, name, declared);
    return &declared->declaration;
}

const Expr *xpp_add_argument(Xpp *xpp, Declaration *function, const char *name)
{
    const char *key = lowered(xpp, name);
    bool repeats = false;
    FOR_EACH(earlier, function->arguments)
        repeats |= same_text(*earlier, name);
    Expr *argument = expr_new(xpp->arena, EXPR_NAME, function->where);
    argument->name = !repeats && (is_free_name(key) || same_text(key, "t")) ? name : xpp_new_name(xpp, name);
    PUSH(xpp->arena, function->arguments, argument->name);
    argument->index = function->arguments.count;
    return argument;
}
