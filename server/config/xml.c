// Parsing XML with expat, and reading values from the tree.
#include "server/config/xml.h"

#include <expat.h>

#include "base/buffer.h"

enum { MAX_DEPTH = 100 };

struct builder {
    XML_Parser parser;
    struct arena *arena;
    const char *origin;
    struct xml *open[MAX_DEPTH];
    size_t depth;
    struct buffer text;
    bool too_deep;
};

static void on_start(void *context, const char *name, const char **attributes) {
    struct builder *builder = context;
    if (builder->depth == MAX_DEPTH) {
        builder->too_deep = true;
        XML_StopParser(builder->parser, XML_FALSE);
        return;
    }
    struct arena *arena = builder->arena;
    struct xml *node = ARENA_NEW(arena, xml);
    node->name = arena_strdup(arena, name);
    node->origin = builder->origin;
    node->line = XML_GetCurrentLineNumber(builder->parser);
    for (; *attributes; attributes += 2)
        ARENA_PUSH(arena, &node->attributes,
                   {arena_strdup(arena, attributes[0]), arena_strdup(arena, attributes[1])});
    if (builder->depth) ARENA_PUSH(arena, &builder->open[builder->depth - 1]->children, node);
    builder->open[builder->depth++] = node;
    builder->text.size = 0;
}

static void on_end(void *context, UNUSED const char *name) {
    struct builder *builder = context;
    builder->open[--builder->depth]->text =
        arena_text(builder->arena, slice_trim(buffer_slice(&builder->text)));
    builder->text.size = 0;
}

static void on_text(void *context, const char *text, int size) {
    buffer_append(&((struct builder *)context)->text, text, size);
}

static void builder_cleanup(struct builder *builder) {
    XML_ParserFree(builder->parser);
    buffer_cleanup(&builder->text);
}

int xml_parse(struct slice text, const char *origin, struct arena *arena, struct xml **out,
              struct error *err) {
    AUTO(builder) builder = {XML_ParserCreate(NULL), arena, arena_strdup(arena, origin)};
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);
    if (XML_Parse(builder.parser, text.data, (int)text.size, true) != XML_STATUS_OK)
        return FAIL(err, ERR_CANNOT_LOAD_CONFIG, "%s, line %lu, column %lu: %s", origin,
                    XML_GetCurrentLineNumber(builder.parser),
                    XML_GetCurrentColumnNumber(builder.parser) + 1,
                    builder.too_deep ? "elements nest too deeply"
                                     : XML_ErrorString(XML_GetErrorCode(builder.parser)));
    *out = builder.open[0];
    return 0;
}

const struct xml *xml_find(const struct xml *node, const char *path) {
    for (struct slice rest = slice_of(path); node && rest.size;) {
        struct slice name = slice_split(&rest, '.');
        const struct xml *parent = node;
        node = NULL;
        for (size_t i = 0; i < parent->children.count && !node; i++)
            if (slice_is(name, parent->children.items[i]->name)) node = parent->children.items[i];
    }
    return node;
}

const char *xml_text(const struct xml *node, const char *path, const char *fallback) {
    node = xml_find(node, path);
    return node ? node->text : fallback;
}

const char *xml_attribute(const struct xml *node, const char *name) {
    for (size_t i = 0; node && i < node->attributes.count; i++)
        if (text_equal(node->attributes.items[i].name, name))
            return node->attributes.items[i].value;
    return NULL;
}

int xml_blame(const struct xml *node, struct error *err) {
    if (node && node->origin && !strstr(err->message, ", line "))
        error_prefix(err, "%s, line %lu: ", node->origin, node->line);
    return err->code;
}

static int fail_value(const struct xml *node, const char *expected, struct error *err) {
    error_set(err, ERR_INVALID_CONFIG_PARAMETER, "", "<%s> must be %s, not '%s'", node->name,
              expected, node->text);
    return error_nonzero(xml_blame(node, err));
}

int xml_uint(const struct xml *node, const char *path, uint64_t *value, struct error *err) {
    if (!(node = xml_find(node, path)) || slice_to_u64(slice_of(node->text), value)) return 0;
    return fail_value(node, "a whole number", err);
}

int xml_port(const struct xml *node, const char *path, uint16_t *value, struct error *err) {
    uint64_t port = *value;
    if (xml_uint(node, path, &port, err) || port > UINT16_MAX)
        return fail_value(xml_find(node, path), "a port number", err);
    *value = port;
    return 0;
}

int xml_bool(const struct xml *node, const char *path, bool *value, struct error *err) {
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    if (!(node = xml_find(node, path))) return 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_is_nocase(slice_of(node->text), words[i])) return *value = i % 2, 0;
    return fail_value(node, "true or false", err);
}
