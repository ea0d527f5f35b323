#include "server/files/paths.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_PATTERN_SIZE = 4096, MAX_ALTERNATIVES = 100000, MAX_FOLDER_DEPTH = 64 };

struct search {
    struct query *query;
    const char *root;      // as configured, with a final slash
    const char *real_root; // without links, likewise
    size_t alternatives;
    struct name_list found;
};

static const char *configured_root(const struct config *config, struct arena *arena) {
    const char *folder = xml_text(config->root, "user_files_path", "");
    if (!*folder) return arena_printf(arena, "%suser_files/", config->data_folder);
    return arena_printf(arena, "%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
}

static int begin(struct search *self, struct query *query, struct error *err) {
    *self = (struct search){query, configured_root(query->server->config, &query->arena)};
    TRY(folder_create(self->root, err));
    char real[PATH_MAX];
    if (!realpath(self->root, real))
        return FAIL_ERRNO(err, ERR_CANNOT_OPEN_FILE, "Cannot open %s", self->root);
    self->real_root = arena_printf(&query->arena, "%s%s", real, real[1] ? "/" : "");
    return 0;
}

static int fail_outside(const struct search *self, const char *path, struct error *err) {
    return FAIL_HINT(err, ERR_DATABASE_ACCESS_DENIED,
                     "Move the file there, or send it from the client with INSERT ... FROM INFILE.",
                     "The path %s is not inside <user_files_path>, %s", path, self->root);
}

// The steps from the root, without any "." or "..". It looks at no file, so that a refusal tells
// nothing of what lies outside.
static int split_path(const struct search *self, const char *path, struct name_list *out,
                      struct error *err) {
    struct slice rest = slice_of(path);
    const char *root = text_starts_with(path, self->real_root) ? self->real_root : self->root;
    if (*path == '/' && !text_starts_with(path, root)) return fail_outside(self, path, err);
    if (*path == '/') rest = slice_of(path + strlen(root));
    while (rest.size) {
        struct slice step = slice_split(&rest, '/');
        if (slice_is(step, "..") && !out->count) return fail_outside(self, path, err);
        if (slice_is(step, ".."))
            out->count--;
        else if (step.size && !slice_is(step, "."))
            ARENA_PUSH(&self->query->arena, out, arena_text(&self->query->arena, step));
    }
    return out->count ? 0 : FAIL(err, ERR_BAD_ARGUMENTS, "'%s' is not the name of a file", path);
}

// Sets `*type` to S_IFREG, S_IFDIR and so on, or to 0 if nothing is there.
static int examine(const struct search *self, const char *path, mode_t *type, struct error *err) {
    char real[PATH_MAX + 1];
    struct stat status;
    *type = 0;
    if (lstat(path, &status)) return 0;
    if (!realpath(path, real) || stat(real, &status)) return fail_outside(self, path, err);
    *type = status.st_mode & S_IFMT;
    memcpy(real + strlen(real), "/", 2);
    return text_starts_with(real, self->real_root) ? 0 : fail_outside(self, path, err);
}

static bool step_matches(const char *step, const char *name) {
    AUTO(buffer) pattern = {0};
    for (; *step; step++) {
        if (*step == '[' || *step == '\\') buffer_put(&pattern, '\\');
        buffer_put(&pattern, *step);
    }
    return !fnmatch(buffer_text(&pattern), name, FNM_PERIOD);
}

// `path` has matched all but these steps.
static int walk(struct search *self, const char *path, const char **steps, size_t count,
                size_t depth, struct error *err) {
    AUTO(arena) arena = {0};
    struct name_list names = {0};
    mode_t type = 0;
    TRY(query_check(self->query, err));
    TRY(examine(self, path, &type, err));
    if (!count && type == S_IFREG)
        ARENA_PUSH(&self->query->arena, &self->found, arena_strdup(&self->query->arena, path));
    if (!count || type != S_IFDIR || depth > MAX_FOLDER_DEPTH) return tracker_check(err);
    const char *slash = depth ? "/" : "";
    if (!strpbrk(*steps, "*?"))
        return walk(self, arena_printf(&arena, "%s%s%s", path, slash, *steps), steps + 1, count - 1,
                    depth + 1, err);
    bool descends = text_starts_with(*steps, "**");
    bool may_be_empty = text_equal(*steps, "**") && count > 1;
    if (may_be_empty) TRY(walk(self, path, steps + 1, count - 1, depth, err));
    TRY(folder_list(path, &arena, &names, err));
    EACH (name, &names) {
        const char *inner = arena_printf(&arena, "%s%s%s", path, slash, *name);
        struct stat status;
        if (!may_be_empty && step_matches(*steps, *name))
            TRY(walk(self, inner, steps + 1, count - 1, depth + 1, err));
        // It follows no link, which could lead in a circle.
        if (descends && **name != '.' && !lstat(inner, &status) && S_ISDIR(status.st_mode))
            TRY(walk(self, inner, steps, count, depth + 1, err));
    }
    return 0;
}

static int expand(struct search *self, const char *pattern, struct error *err);

static int expand_with(struct search *self, const char *pattern, const char *open,
                       const char *close, struct slice choice, struct error *err) {
    AUTO_FREE char *text =
        mem_printf("%.*s%.*s%s", (int)(open - pattern), pattern, SLICE_ARGS(choice), close + 1);
    if (++self->alternatives <= MAX_ALTERNATIVES) return expand(self, text, err);
    return FAIL(err, ERR_BAD_ARGUMENTS, "The braces stand for over %d names", MAX_ALTERNATIVES);
}

// The innermost braces first.
static int expand(struct search *self, const char *pattern, struct error *err) {
    const char *close = strchr(pattern, '}'),
               *open = close ? memrchr(pattern, '{', close - pattern) : NULL;
    if (!open) {
        struct name_list steps = {0};
        TRY(split_path(self, pattern, &steps, err));
        return walk(self, self->real_root, steps.items, steps.count, 0, err);
    }
    struct slice rest = SLICE(open + 1, close - open - 1);
    const char *dots = memmem(rest.data, rest.size, "..", 2);
    uint64_t first = 0, last = 0;
    if (dots && slice_to_u64(SLICE(rest.data, dots - rest.data), &first) &&
        slice_to_u64(SLICE(dots + 2, close - dots - 2), &last)) {
        int width = rest.data[0] == '0' ? (int)(dots - rest.data) : 0;
        for (uint64_t step = 0; step <= MAX(first, last) - MIN(first, last); step++) {
            AUTO_FREE char *number = mem_printf("%0*lu", width, MIN(first, last) + step);
            TRY(expand_with(self, pattern, open, close, slice_of(number), err));
        }
        return 0;
    }
    for (const char *end = open; end < close;) {
        struct slice choice = slice_split(&rest, ',');
        end = choice.data + choice.size;
        TRY(expand_with(self, pattern, open, close, choice, err));
    }
    return 0;
}

bool path_has_wildcards(const char *pattern) { return strpbrk(pattern, "*?{"); }

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int user_files_find(struct query *query, const char *pattern, struct name_list *out,
                    struct error *err) {
    struct search self;
    if (strlen(pattern) > MAX_PATTERN_SIZE)
        return FAIL(err, ERR_BAD_ARGUMENTS, "A path has at most %d bytes", MAX_PATTERN_SIZE);
    TRY(begin(&self, query, err));
    TRY(expand(&self, pattern, err));
    if (self.found.count)
        qsort(self.found.items, self.found.count, sizeof *self.found.items, compare_paths);
    EACH (path, &self.found)
        if (!out->count || !text_equal(*path, out->items[out->count - 1]))
            ARENA_PUSH(&query->arena, out, *path);
    if (out->count || path_has_wildcards(pattern)) return 0;
    return FAIL(err, ERR_FILE_DOESNT_EXIST, "There is no file %s in %s", pattern, self.root);
}

int user_files_place(struct query *query, const char *path, const char **out, struct error *err) {
    struct search self;
    struct name_list steps = {0};
    if (path_has_wildcards(path))
        return FAIL(err, ERR_DATABASE_ACCESS_DENIED, "A path with wildcards, %s, can only be read",
                    path);
    TRY(begin(&self, query, err));
    TRY(split_path(&self, path, &steps, err));
    *out = self.real_root;
    for (size_t i = 0; i < steps.count; i++) {
        mode_t type = 0;
        *out = arena_printf(&query->arena, "%s%s%s", *out, i ? "/" : "", steps.items[i]);
        TRY(examine(&self, *out, &type, err));
        if (i + 1 < steps.count) TRY(folder_create(*out, err));
        if (i + 1 == steps.count && type && type != S_IFREG)
            return FAIL(err, ERR_BAD_ARGUMENTS, "%s is not a regular file", path);
    }
    return 0;
}

static int create_root(struct server *server, struct error *err) {
    AUTO(arena) arena = {0};
    if (folder_create(configured_root(server->config, &arena), err))
        log_warning("file() will not work: %s", err->message);
    return 0;
}

REGISTER(service, user_files) = {SERVICE_ENGINES, .start = create_root};
