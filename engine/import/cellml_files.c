// Reads a CellML file and those that it imports, and indexes what each defines.
#include "import/cellml.h"

#include "base/files.h"
#include "base/number.h"
#include "base/suggest.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MAX_PARTS = 1000000, BYTES_IN_PART = 256, MAX_FILES = 1000, MAX_IDENTIFIER_BYTES = 250 };

#define XLINK_SPACE "http://www.w3.org/1999/xlink"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static Document *read_document(Cellml *cellml, const Source *source, size_t depth);

bool cellml_grow(Cellml *cellml, const XmlElement *element)
{
    bool was_within = cellml->size <= MAX_PARTS;
    cellml->size += 1 + (element->where.length + strlen(element->text) + strlen(element->tail)) / BYTES_IN_PART;
    if (was_within && cellml->size > MAX_PARTS)
        report_error(cellml->diagnostics, element->where,
                     "the model is too large: more than %d parts with every import written out", MAX_PARTS);
    return cellml->size <= MAX_PARTS && !enough_mistakes(cellml->diagnostics);
}

const XmlAttribute *cellml_require(Cellml *cellml, const XmlElement *element, const char *name)
{
    const XmlAttribute *attribute = xml_attribute(element, name);
    if (!attribute)
        report_error(cellml->diagnostics, element->where, "this <%s> lacks the attribute '%s'", element->name, name);
    return attribute;
}

const XmlAttribute *cellml_identifier(Cellml *cellml, const XmlElement *element)
{
    const XmlAttribute *name = cellml_require(cellml, element, "name");
    size_t length = name ? strspn(name->value, LETTERS DIGITS "_") : 0;
    if (!name || (length > 0 && length <= MAX_IDENTIFIER_BYTES && !name->value[length]))
        return name;
    report_error(cellml->diagnostics, name->where, "a name in CellML is 1 to %d English letters, digits or '_'",
                 MAX_IDENTIFIER_BYTES);
    return NULL;
}

bool cellml_real(Cellml *cellml, const char *text, Span where, double *value)
{
    if (!read_decimal(text, value))
        return report_error(cellml->diagnostics, where, "'%s' is not a number", text);
    return isfinite(*value) || report_error(cellml->diagnostics, where, "this number is too large");
}

bool cellml_unexpected(Cellml *cellml, const XmlElement *element, const XmlElement *parent)
{
    if (xml_is(element, "math") && !same_text(element->space, MATHML_SPACE))
        return report_error(cellml->diagnostics, element->where, "<math> needs xmlns=\"" MATHML_SPACE "\"");
    return report_error(cellml->diagnostics, element->where, "<%s> is not supported in <%s>", element->name,
                        parent->name);
}

Definition *cellml_define(Cellml *cellml, Map *names, const XmlElement *element)
{
    const XmlAttribute *name = cellml_identifier(cellml, element);
    const Definition *earlier = name ? map_get_name(names, name->value) : NULL;
    if (earlier)
        report_error(cellml->diagnostics, name->where, "'%s' is already defined, on line %zu", name->value,
                     span_line(earlier->element->where));
    if (!name || earlier)
        return NULL;
    Definition *definition = NEW(cellml->arena, Definition);
    *definition = (Definition){.name = name->value, .element = element};
    map_put_name(cellml->arena, names, name->value, definition);
    return definition;
}

static Definition *add_definition(Cellml *cellml, Document *document, const XmlElement *element)
{
    bool is_component = xml_is(element, "component");
    Definition *definition = cellml_define(cellml, is_component ? &document->components : &document->units, element);
    if (definition && is_component)
        PUSH(cellml->arena, document->in_order, definition);
    return definition;
}

Definition *cellml_component_named(Cellml *cellml, const Document *document, const XmlElement *element, const char *key)
{
    const XmlAttribute *name = cellml_require(cellml, element, key);
    Definition *found = name ? map_get_name(&document->components, name->value) : NULL;
    if (found || !name || enough_mistakes(cellml->diagnostics))
        return found;
    Suggestion suggestion = {.typed = name->value};
    FOR_EACH(component, document->in_order)
        suggestion_offer(&suggestion, (*component)->name);
    report_error(cellml->diagnostics, name->where, "'%s' has no component '%s'%s", path_name(document->source->name),
                 name->value, suggestion_text(cellml->arena, &suggestion));
    return NULL;
}

// The path that a URI stands for, or NULL if it is on another machine.
static const char *local_path(Arena *arena, const char *uri)
{
    if (strncasecmp(uri, "file:", strlen("file:")) == 0)
        uri += starts_with(uri + strlen("file:"), "///") ? strlen("file://") : strlen("file:");
    if (starts_with(uri, "//") || (isalpha((unsigned char)*uri) && uri[strspn(uri, LETTERS DIGITS "+-.")] == ':'))
        return NULL;
    Text path = text_new(arena);
    for (; *uri; uri++) {
        char letter = (char)(*uri == '\\' ? '/' : *uri);
        if (*uri == '%' && isxdigit((unsigned char)uri[1]) && isxdigit((unsigned char)uri[2])) {
            letter = (char)strtol((char[]){uri[1], uri[2], 0}, NULL, 16);
            uri += 2;
        }
        text_add_bytes(&path, &letter, 1);
    }
    return path.chars;
}

static const char *file_identity(Arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return path;
    return S_ISREG(status.st_mode) ? arena_printf(arena, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino)
                                   : NULL;
}

static Document *imported_document(Cellml *cellml, const Document *importer, const XmlAttribute *href, size_t depth)
{
    Diagnostics *diagnostics = cellml->diagnostics;
    const char *path = local_path(cellml->arena, href->value);
    path = path ? path_beside(cellml->arena, importer->source->name, path) : NULL;
    const char *identity = path ? file_identity(cellml->arena, path) : NULL;
    Document *document = identity ? map_get_name(&cellml->documents, identity) : NULL;
    if (!path) {
        report_error(diagnostics, href->where, "the remote import '%s' is not supported; download it and name the copy",
                     href->value);
    } else if (!identity) {
        report_error(diagnostics, href->where, "'%s' is not a file", path);
    } else if (document && document->under_way) {
        report_error(diagnostics, href->where, "circular import: '%s' leads back to this file", href->value);
    } else if (document) {
        return document;
    } else if (depth == MAX_CELLML_NESTING || cellml->documents.count == MAX_FILES) {
        report_error(diagnostics, href->where, "imports may be nested %d deep, and read %d files", MAX_CELLML_NESTING,
                     MAX_FILES);
    } else {
        const Source *source = read_source(cellml->arena, path, MAX_SOURCE_BYTES, href->where, diagnostics);
        return source ? read_document(cellml, source, depth + 1) : NULL;
    }
    return NULL;
}

static Definition *original_units(Cellml *cellml, const Document *origin, const XmlElement *element)
{
    const XmlAttribute *name = cellml_require(cellml, element, "units_ref");
    Definition *found = name ? map_get_name(&origin->units, name->value) : NULL;
    if (name && !found)
        report_error(cellml->diagnostics, name->where, "'%s' has no units '%s'", path_name(origin->source->name),
                     name->value);
    return found;
}

static bool add_import(Cellml *cellml, Document *document, const XmlElement *import, size_t depth)
{
    const XmlAttribute *href = xml_attribute_in(import, XLINK_SPACE, "href");
    href = href ? href : cellml_require(cellml, import, "href");
    Document *origin = href ? imported_document(cellml, document, href, depth) : NULL;
    if (!origin)
        return false;
    PUSH(cellml->arena, cellml->result->references, (FileReference){href->where, origin->source});
    FOR_EACH(next, import->children) {
        const XmlElement *child = *next;
        if (!xml_is(child, "component") && !xml_is(child, "units"))
            return cellml_unexpected(cellml, child, import);
        Definition *definition = add_definition(cellml, document, child);
        if (!definition)
            return false;
        definition->origin = origin;
        definition->original = xml_is(child, "units") ? original_units(cellml, origin, child)
                                                      : cellml_component_named(cellml, origin, child, "component_ref");
        if (!definition->original)
            return false;
    }
    return true;
}

static bool encapsulate(Cellml *cellml, const Document *document, const XmlElement *holder, Definition *parent)
{
    FOR_EACH(next, holder->children) {
        if (xml_is(*next, "relationship_ref") && !parent)
            continue;
        if (!xml_is(*next, "component_ref"))
            return cellml_unexpected(cellml, *next, holder);
        Definition *child = cellml_component_named(cellml, document, *next, "component");
        if (!child)
            return false;
        if (parent && child->parent && child->parent != parent)
            return report_error(cellml->diagnostics, (*next)->where, "'%s' is already encapsulated in '%s'",
                                child->name, child->parent->name);
        if (parent && !child->parent) {
            child->parent = parent;
            PUSH(cellml->arena, parent->children, child);
        }
        size_t depth = 0;
        for (const Definition *above = parent; above; above = above->parent)
            if (++depth > MAX_CELLML_NESTING)
                return report_error(cellml->diagnostics, (*next)->where,
                                    "the encapsulation of '%s' is circular, or more than %d deep", child->name,
                                    MAX_CELLML_NESTING);
        if (!encapsulate(cellml, document, *next, child))
            return false;
    }
    return true;
}

// Other groups, such as of containment, have no bearing on the maths.
static bool is_encapsulation(const XmlElement *element)
{
    FOR_EACH(child, element->children) {
        const XmlAttribute *relationship = xml_attribute(*child, "relationship");
        if (xml_is(element, "group") && relationship && same_text(relationship->value, "encapsulation"))
            return true;
    }
    return xml_is(element, "encapsulation");
}

const XmlElement *cellml_connection_ends(const XmlElement *connection)
{
    FOR_EACH(child, connection->children)
        if (xml_is(*child, "map_components"))
            return *child;
    return connection;
}

static bool add_connection(Cellml *cellml, const Document *document, const XmlElement *connection)
{
    const XmlElement *ends = cellml_connection_ends(connection);
    Definition *first = cellml_component_named(cellml, document, ends, "component_1");
    Definition *second = cellml_component_named(cellml, document, ends, "component_2");
    if (!first || !second)
        return false;
    if (first == second)
        return report_error(cellml->diagnostics, ends->where, "'%s' is connected to itself", first->name);
    if (first->parent != second->parent && first->parent != second && second->parent != first)
        return report_error(cellml->diagnostics, ends->where,
                            "'%s' and '%s' cannot be connected: the encapsulation hides them from each other",
                            first->name, second->name);
    PUSH(cellml->arena, first->connections, connection);
    return true;
}

static bool index_document(Cellml *cellml, Document *document, const XmlElement *root, size_t depth)
{
    bool read = true;
    FOR_EACH(next, root->children) {
        const XmlElement *child = *next;
        if (!cellml_grow(cellml, child) || (xml_is(child, "import") && !add_import(cellml, document, child, depth)))
            return false;
        if (xml_is(child, "component") || xml_is(child, "units"))
            read &= add_definition(cellml, document, child) != NULL;
        else if (!xml_is(child, "import") && !xml_is(child, "group") && !xml_is(child, "encapsulation") &&
                 !xml_is(child, "connection"))
            read = cellml_unexpected(cellml, child, root);
    }
    FOR_EACH(child, root->children)
        read = read && (!is_encapsulation(*child) || encapsulate(cellml, document, *child, NULL));
    FOR_EACH(child, root->children)
        read = read && (!xml_is(*child, "connection") || add_connection(cellml, document, *child));
    return read;
}

// Metadata and documentation are in namespaces of their own. Maths in the wrong one is kept, to be refused.
static bool is_part_of_model(const XmlElement *parent, const char *space, const char *name)
{
    if (starts_with(name, "annotation") || same_text(name, "documentation") || same_text(name, "RDF"))
        return false;
    return !*space || starts_with(space, CELLML_SPACE) || same_text(space, MATHML_SPACE) || same_text(name, "math") ||
           same_text(parent->space, MATHML_SPACE);
}

static Document *read_document(Cellml *cellml, const Source *source, size_t depth)
{
    const XmlElement *root = xml_read(cellml->arena, source, is_part_of_model, cellml->diagnostics);
    if (!root)
        return NULL;
    bool is_version_1 = same_text(root->space, CELLML_SPACE "1.0#") || same_text(root->space, CELLML_SPACE "1.1#");
    if (!xml_is(root, "model") || !(is_version_1 || same_text(root->space, CELLML_SPACE "2.0#"))) {
        report_error(cellml->diagnostics, root->where,
                     "this is not CellML 1.0, 1.1 or 2.0, which starts with <model xmlns=\"" CELLML_SPACE "2.0#\">");
        return NULL;
    }
    Document *document = NEW(cellml->arena, Document);
    *document = (Document){.source = source, .under_way = true};
    const char *identity = file_identity(cellml->arena, source->name);
    map_put_name(cellml->arena, &cellml->documents, identity ? identity : source->name, document);
    bool read = index_document(cellml, document, root, depth);
    document->under_way = false;
    return read ? document : NULL;
}

const Document *cellml_read_document(Cellml *cellml, const Source *source)
{
    return read_document(cellml, source, 0);
}
