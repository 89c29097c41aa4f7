// What the stages of reading CellML share: files, then components, then maths, then the Model. Private to import/.
#pragma once

#include "import/import.h"
#include "import/xml.h"
#include "model/units.h"

#define CELLML_SPACE "http://www.cellml.org/cellml/"
#define MATHML_SPACE "http://www.w3.org/1998/Math/MathML"

enum { MAX_CELLML_NESTING = 100 }; // of imports, of encapsulation, and of units made from units

typedef struct Document Document;
typedef struct Component Component;
typedef struct Variable Variable;
typedef struct Quantity Quantity;
typedef struct Equation Equation;
typedef struct Reset Reset;

typedef struct {
    Unit unit;
    double zero;       // its value where the SI quantity is 0, as on a scale of temperature
    const char *label; // "1" if it has no dimension
} Units;

// Units or a component under the name that a file gives them.
typedef struct Definition Definition;
struct Definition {
    const char *name;
    const XmlElement *element;
    Document *origin;     // the file that it is imported from, or NULL
    Definition *original; // and what it is there
    const Units *units;   // once they are worked out
    bool failed;
    bool under_way;
    Definition *parent; // in the encapsulation
    LIST(Definition *) children;
    XmlElements connections; // those that have it first
};

struct Document {
    const Source *source;
    bool under_way;
    Map units; // Definitions, by name
    Map components;
    LIST(Definition *) in_order; // the components
};

// A component is made afresh each time that it is imported.
struct Component {
    const char *name;
    const XmlElement *element;
    const Document *document;
    const Component *parent;
    size_t depth;
    bool is_users; // named in the user's own file
    Map units;     // its own Definitions
    Map variables;
};

// A variable as one component declares it.
struct Variable {
    const XmlElement *element;
    const Component *component;
    const char *short_name;
    const char *name; // with its component's, and legal in a Model
    const Units *units;
    const XmlAttribute *initial; // or NULL
    unsigned interfaces[2];      // public and private
    bool is_input;
    Variable *joined; // towards the one that stands for all that it is connected to
    Quantity *quantity;
};

// What connected variables have in common.
struct Quantity {
    const Variable *source;      // in whose name and units the Model has it
    const Variable *initialised; // the one with an initial_value, or NULL
    const Equation *equation;
    LIST(Equation *) claimants;       // the equations that could define it
    const XmlElement *differentiated; // where it first is, or NULL
    bool is_reset;
};

// One side of an equation.
typedef struct {
    const XmlElement *element;
    const Variable *variable; // NULL unless the side is just this variable, or its derivative
    const Variable *time;     // of a derivative
} Side;

struct Equation {
    const XmlElement *element;
    const Component *component;
    Side sides[2]; // once it is settled, the first is what it defines
    bool settled;
};

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Import *result;
    const Document *document; // the user's
    Map documents;            // by their files' identities
    Map standard_units;
    LIST(Component *) components;
    LIST(Variable *) variables;
    Map component_names;
    Quantity *time;
    Statements statements;
    Map functions; // that the maths needed, by name
    LIST(Reset) resets;
    Text text; // statements that are more plainly made in the model language
    size_t size;
} Cellml;

// Each of these gives false or NULL once the mistake is reported.

// cellml_files.c
const Document *cellml_read_document(Cellml *cellml, const Source *source);
const XmlAttribute *cellml_require(Cellml *cellml, const XmlElement *element, const char *name);
const XmlAttribute *cellml_identifier(Cellml *cellml, const XmlElement *element);
Definition *cellml_define(Cellml *cellml, Map *names, const XmlElement *element);
Definition *cellml_component_named(Cellml *cellml, const Document *document, const XmlElement *element,
                                   const char *key);
// The element of a connection that names its components.
const XmlElement *cellml_connection_ends(const XmlElement *connection);
bool cellml_unexpected(Cellml *cellml, const XmlElement *element, const XmlElement *parent);
// Counts a part of the model against the limit on its size, which imports of imports could otherwise multiply.
bool cellml_grow(Cellml *cellml, const XmlElement *element);
bool cellml_real(Cellml *cellml, const char *text, Span where, double *value);

// cellml_units.c
const Units *cellml_units(Cellml *cellml, const Component *component, const XmlAttribute *reference);
Conversion cellml_conversion(const Units *from, const Units *to);
// Whether its value differs from that of its source.
bool cellml_has_own_units(const Variable *variable);
const Expr *cellml_convert(Cellml *cellml, const Expr *value, const Units *from, const Units *to);
// The same for a derivative, whose units are those of a state over those of time.
const Expr *cellml_convert_rate(Cellml *cellml, const Expr *rate, Side from, Side to);

// cellml_components.c
bool cellml_assemble(Cellml *cellml);
Variable *cellml_variable(Cellml *cellml, const Component *component, const char *name, Span where);
// This name, or one like it if it is taken.
const char *cellml_new_name(Arena *arena, Map *taken, const char *name);

// cellml_equations.c
// Finds time, and each quantity's equation and source.
bool cellml_settle_equations(Cellml *cellml);
bool cellml_has_value(const Cellml *cellml, const Quantity *quantity);

// mathml.c
const XmlElement *mathml_content(const XmlElement *element);
bool mathml_applies(const XmlElement *element, const char *operation);
bool mathml_side(Cellml *cellml, const Component *component, const XmlElement *element, Side *side);
const Expr *mathml_expression(Cellml *cellml, const Component *component, const XmlElement *element);
const Expr *mathml_variable(Cellml *cellml, const Variable *variable, Span where);

// cellml_resets.c
bool cellml_read_resets(Cellml *cellml);
// Once the Model has the variables.
bool cellml_add_resets(Cellml *cellml);
