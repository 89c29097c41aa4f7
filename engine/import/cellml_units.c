// Works out the units that a CellML file defines, and converts values between them.
#include "import/cellml.h"

#include "base/number.h"
#include "model/build.h"

#include <ctype.h>
#include <math.h>

static const double CELSIUS_AT_ZERO_KELVIN = -273.15;

// Where a name of units is looked up.
typedef struct {
    const Document *document;
    const Map *local; // a component's own, or NULL
    size_t depth;
} UnitsScope;

static const Units *find_units(Cellml *cellml, UnitsScope scope, const XmlAttribute *reference);

static const Units *new_units(Cellml *cellml, Unit unit, double zero)
{
    Units *units = NEW(cellml->arena, Units);
    *units = (Units){unit, zero, unit_label(cellml->arena, unit)};
    return units;
}

static bool optional_real(Cellml *cellml, const XmlElement *element, const char *name, double *value)
{
    const XmlAttribute *attribute = xml_attribute(element, name);
    return !attribute || cellml_real(cellml, attribute->value, attribute->where, value);
}

static bool read_prefix(Cellml *cellml, const XmlElement *element, double *decade)
{
    const XmlAttribute *prefix = xml_attribute(element, "prefix");
    if (!prefix || !isalpha((unsigned char)*prefix->value))
        return optional_real(cellml, element, "prefix", decade);
    return unit_prefix(prefix->value, decade) ||
           report_error(cellml->diagnostics, prefix->where, "unknown prefix '%s'", prefix->value);
}

// Multiplies `product` by a <unit>. Only units made of one, to the power of 1, have a zero of their own.
static bool add_factor(Cellml *cellml, UnitsScope scope, const XmlElement *element, bool is_alone, Units *product)
{
    const XmlAttribute *reference = cellml_require(cellml, element, "units");
    const Units *base = reference ? find_units(cellml, scope, reference) : NULL;
    double decade = 0;
    double exponent = 1;
    double multiplier = 1;
    double offset = 0;
    if (!base || !read_prefix(cellml, element, &decade) || !optional_real(cellml, element, "exponent", &exponent) ||
        !optional_real(cellml, element, "multiplier", &multiplier) ||
        !optional_real(cellml, element, "offset", &offset))
        return false;
    // CellML 1 gives Fahrenheit with this multiplier, the inverse of what its rules and its other examples call for.
    if (multiplier == 1.8 && offset == 32 && same_text(reference->value, "celsius"))
        multiplier = 1 / multiplier;
    Unit factor = unit_product(UNIT_ONE, unit_scaled(base->unit, pow(10, decade)), exponent);
    product->unit = unit_product(product->unit, unit_scaled(factor, multiplier), 1);
    if (is_alone && exponent == 1)
        product->zero = base->zero / (multiplier * pow(10, decade)) + offset;
    else if (offset != 0)
        return report_error(cellml->diagnostics, element->where,
                            "an offset needs units made of one <unit>, with an exponent of 1");
    return true;
}

static const Units *composed_units(Cellml *cellml, UnitsScope scope, const Definition *definition)
{
    const XmlElement *element = definition->element;
    if (element->children.count == 0)
        return new_units(cellml, unit_new_base(cellml->arena, definition->name), 0);
    Units product = {UNIT_ONE};
    FOR_EACH(child, element->children)
        if (!cellml_grow(cellml, *child) ||
            !(xml_is(*child, "unit") ? add_factor(cellml, scope, *child, element->children.count == 1, &product)
                                     : cellml_unexpected(cellml, *child, element)))
            return NULL;
    if (unit_is_known(product.unit) && isfinite(product.zero))
        return new_units(cellml, unit_scaled(product.unit, 1), product.zero);
    report_error(cellml->diagnostics, element->where, "the units '%s' are too large, too small or of over %d factors",
                 definition->name, MAX_UNIT_FACTORS);
    return NULL;
}

static const Units *defined_units(Cellml *cellml, UnitsScope scope, Definition *definition)
{
    if (definition->units || definition->failed)
        return definition->units;
    if (definition->under_way || ++scope.depth > MAX_CELLML_NESTING) {
        report_error(cellml->diagnostics, definition->element->where,
                     "the units '%s' are defined in a circle, or through more than %d others", definition->name,
                     MAX_CELLML_NESTING);
        return NULL;
    }
    definition->under_way = true;
    definition->units =
        definition->original
            ? defined_units(cellml, (UnitsScope){definition->origin, NULL, scope.depth}, definition->original)
            : composed_units(cellml, scope, definition);
    definition->failed = !definition->units;
    return definition->units;
}

static const Units *standard_units(Cellml *cellml, const XmlAttribute *reference)
{
    const char *name = reference->value;
    const Units *units = map_get_name(&cellml->standard_units, name);
    if (units)
        return units;
    Unit unit = unit_named(name);
    if (!unit_is_known(unit)) {
        report_error(cellml->diagnostics, reference->where, "the units '%s' are not defined", name);
        return NULL;
    }
    units = new_units(cellml, unit, same_text(name, "celsius") ? CELSIUS_AT_ZERO_KELVIN : 0);
    map_put_name(cellml->arena, &cellml->standard_units, name, units);
    return units;
}

static const Units *find_units(Cellml *cellml, UnitsScope scope, const XmlAttribute *reference)
{
    Definition *definition = scope.local ? map_get_name(scope.local, reference->value) : NULL;
    if (!definition) {
        scope.local = NULL;
        definition = map_get_name(&scope.document->units, reference->value);
    }
    return definition ? defined_units(cellml, scope, definition) : standard_units(cellml, reference);
}

const Units *cellml_units(Cellml *cellml, const Component *component, const XmlAttribute *reference)
{
    return find_units(cellml, (UnitsScope){component->document, &component->units, 0}, reference);
}

Conversion cellml_conversion(const Units *from, const Units *to)
{
    double scale = from == to ? 1 : unit_ratio(from->unit, to->unit);
    double moved = scale * from->zero;
    return (Conversion){scale, nearly_equal(moved, to->zero) ? 0 : nearest_decimal(to->zero - moved)};
}

bool cellml_has_own_units(const Variable *variable)
{
    Conversion conversion = cellml_conversion(variable->quantity->source->units, variable->units);
    return conversion.scale != 1 || conversion.offset != 0;
}

static const Expr *scaled(Cellml *cellml, const Expr *value, double scale, Unit from, Unit to)
{
    if (!value || scale == 1)
        return value;
    const char *label = unit_label(cellml->arena, unit_product(to, from, -1));
    return expr_binary(cellml->arena, value->where, OP_MULTIPLY,
                       expr_quantity(cellml->arena, value->where, scale, label), value);
}

const Expr *cellml_convert(Cellml *cellml, const Expr *value, const Units *from, const Units *to)
{
    Conversion conversion = cellml_conversion(from, to);
    value = scaled(cellml, value, conversion.scale, from->unit, to->unit);
    if (!value || conversion.offset == 0)
        return value;
    return expr_binary(cellml->arena, value->where, conversion.offset < 0 ? OP_SUBTRACT : OP_ADD, value,
                       expr_quantity(cellml->arena, value->where, fabs(conversion.offset), to->label));
}

const Expr *cellml_convert_rate(Cellml *cellml, const Expr *rate, Side from, Side to)
{
    double scale = cellml_conversion(from.variable->units, to.variable->units).scale *
                   cellml_conversion(to.time->units, from.time->units).scale;
    return scaled(cellml, rate, nearest_decimal(scale),
                  unit_product(from.variable->units->unit, from.time->units->unit, -1),
                  unit_product(to.variable->units->unit, to.time->units->unit, -1));
}
