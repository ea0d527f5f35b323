// Finds functions by name.
#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"
#include "compute/functions/definition.h"

DECLARE_REGISTRY(function);

enum { LONGEST_NAME = 64 };

// Immutable after `index_functions`.
static struct map by_exact_name, by_lower_case;
static VECTOR(struct function_name) names;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static struct slice lower_case(struct slice name, char out[LONGEST_NAME]) {
    size_t size = MIN(name.size, (size_t)LONGEST_NAME);
    for (size_t i = 0; i < size; i++) out[i] = (char)tolower((uint8_t)name.data[i]);
    return SLICE(out, size);
}

// The folder within compute/functions, if any, and the file.
static const char *family_of(const struct function *function) {
    if (!function->file) return "other";
    const char *file = strrchr(function->file, '/') + 1, *root = "compute/functions/";
    const char *folder = strstr(function->file, root);
    folder = folder ? folder + strlen(root) : file;
    return mem_printf("%.*s%s%.*s", (int)(file - folder - (folder < file)), folder,
                      folder < file ? ": " : "", (int)strcspn(file, "."), file);
}

static const char *describe_arguments(const char *signature) {
    static const char letters[] = "sifndtamlx";
    static const char *const kinds[] = {"string", "integer", "number", "number", "number",
                                        "time",   "array",   "map",    "lambda", "value"};
    AUTO(buffer) text = {0};
    for (const char *at = signature; *at; at++) {
        const char *letter = strchr(letters, tolower(*at));
        if (letter)
            buffer_printf(&text, "%s%s%s", at > signature + (*signature == '|') ? ", " : "",
                          isupper(*at) ? "const " : "", kinds[letter - letters]);
        else
            buffer_puts(&text, *at == '|' ? "[" : "...");
    }
    return mem_printf("%s%s", buffer_text(&text), strchr(signature, '|') ? "]" : "");
}

static void add_name(const struct function *function, struct slice name, bool is_alias) {
    bool any_case = is_alias || (function->traits & TRAIT_ANY_CASE);
    char lowered[LONGEST_NAME];
    ASSERT(!map_put(&by_exact_name, name, (void *)function));
    if (any_case) map_put(&by_lower_case, lower_case(name, lowered), (void *)function);
    if (function->traits & TRAIT_INTERNAL) return;
    VECTOR_PUSH(&names, {mem_strndup(name.data, name.size), is_alias ? function->name : "",
                         any_case, family_of(function), describe_arguments(function->signature),
                         function->returns ? function->returns : ""});
}

static int order_names(const void *a, const void *b) {
    return strcmp(((const struct function_name *)a)->name, ((const struct function_name *)b)->name);
}

static void index_functions(void) {
    TRACK(tracker_root());
    for (size_t i = 0; i < REGISTRY_COUNT(function); i++) {
        const struct function *function = REGISTRY_AT(function, i);
        add_name(function, slice_of(function->name), false);
        struct slice aliases = slice_of(function->aliases ? function->aliases : "");
        while (aliases.size) add_name(function, slice_split(&aliases, ','), true);
    }
    qsort(names.items, names.count, sizeof *names.items, order_names);
}

const struct function *function_find(const char *name) {
    pthread_once(&once, index_functions);
    const struct function *function = map_get(&by_exact_name, slice_of(name));
    char lowered[LONGEST_NAME];
    return function ? function : map_get(&by_lower_case, lower_case(slice_of(name), lowered));
}

const char *function_name(const struct function *function) { return function->name; }

unsigned function_flags(const struct function *function) { return function->flags; }

const struct function_name *function_names(size_t *count) {
    pthread_once(&once, index_functions);
    *count = names.count;
    return names.items;
}
