// Configuration as a tree of XML elements. It lives in an arena, and is immutable once loaded.
#pragma once
#include "base/arena.h"

struct xml_attribute {
    const char *name, *value;
};

struct xml {
    const char *name;
    const char *text; // trimmed; "" if there is none
    VECTOR(struct xml_attribute) attributes;
    VECTOR(struct xml *) children;
    const char *origin; // the file that set it last
    unsigned long line;
};

// `origin` names the text in messages.
MUST_CHECK int xml_parse(struct slice text, const char *origin, struct arena *arena,
                         struct xml **out, struct error *err);
// Reads `path` and merges the files of its `.d` folder (config.d/ for config.xml) and of conf.d/
// into it, in name order, honouring the attributes `replace`, `remove`, `from_env` and `incl`.
MUST_CHECK int xml_load(const char *path, struct arena *arena, struct xml **out, struct error *err);

// The getters take a NULL `node`, and a `path` of names with dots between: "logger.level".
const struct xml *xml_find(const struct xml *node, const char *path); // or NULL
const char *xml_text(const struct xml *node, const char *path, const char *fallback);
// These leave `*value` as it is if the element is absent.
MUST_CHECK int xml_uint(const struct xml *node, const char *path, uint64_t *value,
                        struct error *err);
MUST_CHECK int xml_bool(const struct xml *node, const char *path, bool *value, struct error *err);
MUST_CHECK int xml_port(const struct xml *node, const char *path, uint16_t *value,
                        struct error *err);
const char *xml_attribute(const struct xml *node, const char *name); // or NULL
// Puts the element's file and line before the message, unless one is there. Returns the code.
int xml_blame(const struct xml *node, struct error *err);
