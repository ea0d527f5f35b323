// Puts a configuration together from its files, as ClickHouse does.
#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "server/config/xml.h"

static bool ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && text_equal(text + size - suffix_size, suffix);
}

static bool is_yaml(const char *path) {
    return ends_with(path, ".yaml") || ends_with(path, ".yml");
}

static int load_file(const char *path, struct arena *arena, struct xml **out, struct error *err) {
    if (is_yaml(path))
        return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Write it as XML.",
                         "%s: configuration in YAML is not implemented", path);
    AUTO(buffer) text = {0};
    TRY(file_load(path, &text, err));
    return xml_parse(buffer_slice(&text), path, arena, out, err);
}

static bool is_directive(const char *attribute) {
    return text_equal(attribute, "replace") || text_equal(attribute, "remove") ||
           text_equal(attribute, "from_env") || text_equal(attribute, "incl") ||
           text_equal(attribute, "optional");
}

static bool has_attributes_of(const struct xml *node, const struct xml *other) {
    for (size_t i = 0; i < other->attributes.count; i++) {
        const struct xml_attribute *wanted = &other->attributes.items[i];
        const char *value = xml_attribute(node, wanted->name);
        if (!is_directive(wanted->name) && !(value && text_equal(value, wanted->value)))
            return false;
    }
    return true;
}

// The nth child of a name in `patch` meets the nth of that name in `base`.
static void merge(struct arena *arena, struct xml *base, const struct xml *patch) {
    size_t count = base->children.count, kept = 0;
    bool *met = ARENA_ARRAY(arena, bool, count);
    base->text = patch->text;
    base->attributes = patch->attributes;
    base->origin = patch->origin;
    base->line = patch->line;
    for (size_t i = 0; i < patch->children.count; i++) {
        struct xml *child = patch->children.items[i], **own = base->children.items;
        size_t at = 0;
        while (at < count &&
               (met[at] || !text_equal(own[at]->name, child->name) ||
                !has_attributes_of(own[at], child) || !has_attributes_of(child, own[at])))
            at++;
        if (at < count) met[at] = true;
        if (xml_attribute(child, "remove")) {
            if (at < count) own[at] = NULL;
        } else if (at == count) {
            ARENA_PUSH(arena, &base->children, child);
        } else if (xml_attribute(child, "replace")) {
            own[at] = child;
        } else {
            merge(arena, own[at], child);
        }
    }
    for (size_t i = 0; i < base->children.count; i++)
        if (base->children.items[i]) base->children.items[kept++] = base->children.items[i];
    base->children.count = kept;
}

static int merge_folder(const char *folder, struct arena *arena, struct xml *root,
                        struct error *err) {
    struct name_list names = {0};
    if (file_exists(folder)) TRY(folder_list(folder, arena, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (*name == '.' || !(ends_with(name, ".xml") || ends_with(name, ".conf") || is_yaml(name)))
            continue;
        struct xml *patch = NULL;
        TRY(load_file(arena_printf(arena, "%s/%s", folder, name), arena, &patch, err));
        merge(arena, root, patch);
    }
    return 0;
}

static int substitute(struct xml *node, const struct xml *includes, struct arena *arena,
                      struct error *err) {
    const char *variable = xml_attribute(node, "from_env"), *name = xml_attribute(node, "incl");
    if (xml_attribute(node, "from_zk")) {
        error_set(err, ERR_NOT_IMPLEMENTED, "", "<%s from_zk=...> is not implemented", node->name);
        return xml_blame(node, err);
    }
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
    const char *value = variable ? getenv(variable) : NULL;
    if (value) node->text = arena_strdup(arena, value);
    // An empty value could be a password that was meant to be set.
    if (variable && !value && !*node->text) {
        error_set(err, ERR_CANNOT_LOAD_CONFIG, "",
                  "<%s> is to come from the environment variable %s, which is not set", node->name,
                  variable);
        return xml_blame(node, err);
    }
    for (size_t i = 0; i < node->children.count; i++)
        TRY(substitute(node->children.items[i], includes, arena, err));
    const struct xml *included = name ? xml_find(includes, name) : NULL;
    if (name && !included && !xml_attribute(node, "optional"))
        log_warning("<%s incl=\"%s\"> names nothing in the file of <include_from>", node->name,
                    name);
    if (!included) return 0;
    if (xml_attribute(node, "replace")) node->children.count = 0;
    node->text = included->text;
    for (size_t i = 0; i < included->children.count; i++)
        ARENA_PUSH(arena, &node->children, included->children.items[i]);
    return 0;
}

int xml_load(const char *path, struct arena *arena, struct xml **out, struct error *err) {
    TRY(load_file(path, arena, out, err));
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    int folder_size = (int)(name - path),
        stem_size = (int)(dot ? (size_t)(dot - path) : strlen(path));
    const char *own = arena_printf(arena, "%.*s.d", stem_size, path);
    const char *common = arena_printf(arena, "%.*sconf.d", folder_size, path);
    if (!text_equal(own, common)) TRY(merge_folder(common, arena, *out, err));
    TRY(merge_folder(own, arena, *out, err));

    struct xml *includes = NULL;
    const char *source = xml_text(*out, "include_from", NULL);
    if (source)
        TRY(load_file(arena_printf(arena, "%.*s%s", *source == '/' ? 0 : folder_size, path, source),
                      arena, &includes, err));
    return substitute(*out, includes, arena, err);
}
