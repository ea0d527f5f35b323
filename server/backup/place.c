#include "server/backup/place.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "server/distributed/table.h"
#include "sql/parser.h"
#include "sql/print.h"
#include "storage/table/storage.h"

enum { MAX_PATH_SIZE = 1024 };

static const char *with_slash(struct arena *arena, const char *folder) {
    return arena_printf(arena, "%s%s", folder,
                        *folder && folder[strlen(folder) - 1] == '/' ? "" : "/");
}

static int fail_outside(const char *path, const char *root, struct error *err) {
    return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "<backups><allowed_path> says where they may be.",
                     "The path '%s' is not allowed for backups: it is not inside %s", path, root);
}

// Whether `path`, if it exists, leads to something inside `root`, wherever links go.
static bool stays_inside(const char *path, const char *root) {
    char real_root[PATH_MAX], real[PATH_MAX];
    struct stat status;
    if (lstat(path, &status)) return true;
    if (!realpath(root, real_root) || !realpath(path, real)) return false;
    size_t size = real_root[1] ? strlen(real_root) : 0;
    return !strncmp(real, real_root, size) && real[size] == '/';
}

// `root` has a final slash.
static int descend(struct arena *arena, const char *root, const char *path, const char **out,
                   struct error *err) {
    const char *folder = NULL;
    if (*path == '/' && !text_starts_with(path, root)) return fail_outside(path, root, err);
    for (struct slice rest = slice_of(*path == '/' ? path + strlen(root) : path); rest.size;) {
        struct slice step = slice_split(&rest, '/');
        if (!step.size || slice_is(step, ".")) continue;
        folder = arena_printf(arena, "%s%s%.*s", folder ? folder : root, folder ? "/" : "",
                              SLICE_ARGS(step));
        if (slice_is(step, "..") || !stays_inside(folder, root))
            return fail_outside(path, root, err);
    }
    *out = folder;
    return folder ? 0 : FAIL(err, ERR_BAD_ARGUMENTS, "A backup needs a folder of its own");
}

static struct name_list allowed(struct query *query, const char *element) {
    const struct xml *section = xml_find(query->server->config->root, "backups");
    struct name_list texts = {0};
    for (size_t i = 0; section && i < section->children.count; i++)
        if (text_equal(section->children.items[i]->name, element) &&
            *section->children.items[i]->text)
            ARENA_PUSH(&query->arena, &texts, section->children.items[i]->text);
    if (!section && text_equal(element, "allowed_path"))
        ARENA_PUSH(&query->arena, &texts, "backups");
    return texts;
}

// A relative path is in the first of the allowed ones.
static int find_file(struct query *query, const char *path, const char **out, struct error *err) {
    struct arena *arena = &query->arena;
    struct name_list roots = allowed(query, "allowed_path");
    if (!roots.count)
        return FAIL_HINT(err, ERR_INVALID_CONFIG_PARAMETER, "Add an <allowed_path> to <backups>.",
                         "No folder is allowed for backups");
    const char *chosen = NULL;
    EACH (root, &roots) {
        const char *base = **root == '/' ? "" : query->server->config->data_folder;
        const char *folder = with_slash(arena, arena_printf(arena, "%s%s", base, *root));
        if (!chosen || text_starts_with(path, folder)) chosen = folder;
    }
    return descend(arena, chosen, path, out, err);
}

static int find_on_disk(struct query *query, const char *name, const char *path, const char **out,
                        struct error *err) {
    struct name_list names = allowed(query, "allowed_disk");
    bool is_allowed = false;
    EACH (each, &names) is_allowed |= text_equal(*each, name);
    if (!is_allowed)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Add it to <backups> as an <allowed_disk>.",
                         "The disk '%s' is not allowed for backups", name);
    EACH (disk, &storage_layout(query->server->storage)->disks)
        if (text_equal(disk->name, name))
            return descend(&query->arena, with_slash(&query->arena, disk->folder), path, out, err);
    return FAIL_HINT(err, ERR_UNKNOWN_DISK, "system.disks lists them.", "Unknown disk %s", name);
}

// The server clears these folders of what it does not know.
static int check_apart_from_tables(struct query *query, const char *folder, struct error *err) {
    static const char *const taken[] = {"parts/", "detached/", "tmp/"};
    struct arena *arena = &query->arena;
    EACH (disk, &storage_layout(query->server->storage)->disks) {
        for (size_t i = 0; i < COUNT_OF(taken); i++) {
            const char *own =
                arena_printf(arena, "%s%s", with_slash(arena, disk->folder), taken[i]);
            if (text_starts_with(with_slash(arena, folder), own))
                return FAIL(err, ERR_BAD_ARGUMENTS, "%s is for the tables, not for backups", own);
        }
    }
    return 0;
}

static int check_name(const char *path, struct error *err) {
    static const char *const archives[] = {".zip", ".zipx", ".tar",  ".tgz",  ".gz", ".bz2",
                                           ".xz",  ".zst",  ".tzst", ".lzma", ".7z"};
    const char *ending = strrchr(path, '.');
    if (strlen(path) > MAX_PATH_SIZE)
        return FAIL(err, ERR_BAD_ARGUMENTS, "A backup's path has at most %d bytes", MAX_PATH_SIZE);
    for (size_t i = 0; ending && i < COUNT_OF(archives); i++)
        if (text_equal(ending, archives[i]))
            return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Leave the ending out, and get a folder.",
                             "Backups as %s archives are not implemented", ending);
    return 0;
}

int backup_place_of(struct query *query, const struct ast *call, struct backup_place *out,
                    struct error *err) {
    bool is_disk = ast_is_function(call, "Disk");
    if (!is_disk && !ast_is_function(call, "File"))
        return FAIL_HINT(err, ERR_BACKUP_ENGINE_NOT_FOUND,
                         "Use File('path') or Disk('disk', 'path').",
                         "The backup engine %s is unknown or not implemented", call->name);
    size_t count = 1 + is_disk;
    if (call->arguments.count != count)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    is_disk ? "Disk takes a disk and a path" : "File takes a path");
    const char *texts[2] = {"", ""};
    AUTO(buffer) name = {0};
    buffer_puts(&name, is_disk ? "Disk(" : "File(");
    for (size_t i = 0; i < count; i++) {
        TRY(name_argument(query, call->arguments.items[i], &texts[i], err));
        print_string_literal(&name, slice_of(texts[i]));
        buffer_puts(&name, i + 1 < count ? ", " : ")");
    }
    out->name = arena_text(&query->arena, buffer_slice(&name));
    TRY(check_name(texts[count - 1], err));
    TRY(is_disk ? find_on_disk(query, texts[0], texts[1], &out->folder, err)
                : find_file(query, texts[0], &out->folder, err));
    return check_apart_from_tables(query, out->folder, err);
}

// `*path` is the call's last argument.
static int parse_name(struct query *query, const char *name, struct ast **call, struct ast ***path,
                      struct error *err) {
    TRY(parse_expression(slice_of(name), &query->arena, call, err));
    if ((*call)->kind != AST_FUNCTION || !(*call)->arguments.count)
        return FAIL(err, ERR_BACKUP_DAMAGED, "%s is not a backup", name);
    *path = &(*call)->arguments.items[(*call)->arguments.count - 1];
    return 0;
}

int backup_place_named(struct query *query, const char *name, struct backup_place *out,
                       struct error *err) {
    struct ast *call = NULL, **path = NULL;
    TRY(parse_name(query, name, &call, &path, err));
    return backup_place_of(query, call, out, err);
}

static const char *last_step(const char *path) {
    const char *step = path;
    for (const char *at = path; *at; at++)
        if (at[0] == '/' && at[1] && at[1] != '/') step = at + 1;
    return step;
}

int backup_place_beside(struct query *query, struct backup_place neighbour, const char *name,
                        struct backup_place *out, struct error *err) {
    struct ast *call = NULL, **path = NULL;
    const char *own = NULL, *other = NULL;
    TRY(parse_name(query, name, &call, &path, err));
    TRY(name_argument(query, *path, &own, err));
    TRY(parse_name(query, neighbour.name, &call, &path, err));
    TRY(name_argument(query, *path, &other, err));
    const char *beside = arena_printf(&query->arena, "%.*s%s", (int)(last_step(other) - other),
                                      other, last_step(own));
    *path = ast_string(&query->arena, slice_of(beside));
    return backup_place_of(query, call, out, err);
}
