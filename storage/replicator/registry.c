#include "storage/replicator/registry.h"

#include "base/random.h"
#include "keeper-client/blocking.h"
#include "storage/replication/restore.h"

static int create_folders(struct keeper *keeper, const char *path, struct error *err) {
    for (size_t i = 0; i < LAYOUT_FOLDERS; i++)
        TRY(keeper_create_path(
            keeper, layout_child((struct layout){.path = path}, layout_folders[i]).text, err));
    return 0;
}

int registry_create(struct keeper *keeper, const char *path, const struct metadata *metadata,
                    struct error *err) {
    AUTO(arena) arena = {0};
    const struct keeper_op *ops = layout_create_ops(path, metadata, &arena);
    struct keeper_op exists = {.kind = KEEPER_EXISTS, .path = ops[0].path};
    enum keeper_code code = keeper_call(keeper, &exists, 1, NULL);
    // More than one round only if the folders go with an earlier table meanwhile.
    while (code == KEEPER_NO_NODE) {
        TRY(create_folders(keeper, path, err));
        code = keeper_call(keeper, ops, LAYOUT_CREATE_OPS, NULL);
    }
    return code == KEEPER_OK || code == KEEPER_NODE_EXISTS ? 0 : keeper_fail(code, path, err);
}

static struct keeper_op removal(struct arena *arena, struct node_path path) {
    return (struct keeper_op){KEEPER_REMOVE, arena_strdup(arena, path.text),
                              .version = KEEPER_ANY_VERSION};
}

static int clear_folder(struct keeper *keeper, struct layout layout, const char *folder,
                        struct error *err) {
    struct node_path path = layout_child(layout, folder);
    struct keeper_op list = {.kind = KEEPER_LIST, .path = path.text};
    AUTO(keeper_reply) *listing = NULL;
    enum keeper_code code = keeper_call(keeper, &list, 1, &listing);
    if (code != KEEPER_OK && code != KEEPER_NO_NODE) return keeper_fail(code, path.text, err);
    for (size_t i = 0; i < listing->child_count; i++) {
        AUTO_FREE char *child = mem_printf("%s/%s", path.text, listing->children[i]);
        struct keeper_op remove = {KEEPER_REMOVE, child, .version = KEEPER_ANY_VERSION};
        uint64_t segment = 0;
        if (layout_parse_segment(layout, slice_of(listing->children[i]), &segment))
            TRY(keeper_remove_tree(keeper, child, err));
        else if (text_equal(folder, "replicas"))
            keeper_call(keeper, &remove, 1, NULL); // refused if a successor is active there
    }
    return 0;
}

int registry_remove(struct keeper *keeper, struct layout layout, struct error *err) {
    AUTO(arena) arena = {0};
    // The manifest has the generation in its name, so this cannot remove a successor's metadata.
    struct keeper_op free_path[] = {removal(&arena, layout_manifest(layout)),
                                    removal(&arena, layout_child(layout, "metadata"))};
    enum keeper_code code = keeper_call(keeper, free_path, COUNT_OF(free_path), NULL);
    if (code != KEEPER_OK && code != KEEPER_NO_NODE) return keeper_fail(code, layout.path, err);

    struct keeper_op folders[LAYOUT_FOLDERS + 1];
    for (size_t i = 0; i < LAYOUT_FOLDERS; i++) {
        TRY(clear_folder(keeper, layout, layout_folders[i], err));
        folders[i] = removal(&arena, layout_child(layout, layout_folders[i]));
    }
    folders[LAYOUT_FOLDERS] =
        (struct keeper_op){KEEPER_REMOVE, layout.path, .version = KEEPER_ANY_VERSION};
    keeper_call(keeper, folders, COUNT_OF(folders), NULL); // refused if there is a successor
    return 0;
}

static int clear_generation(struct keeper *keeper, struct layout layout, struct error *err) {
    TRY(clear_folder(keeper, layout, "log", err));
    return clear_folder(keeper, layout, "snapshot", err);
}

int registry_restore(struct keeper *keeper, const char *path, struct table_state *saved,
                     struct error *err) {
    struct layout old = {path, saved->generation};
    struct node_path node = layout_child(old, "metadata");
    AUTO(keeper_reply) *found = NULL;
    AUTO(metadata) metadata = {0};
    enum keeper_code code =
        keeper_call(keeper, &(struct keeper_op){KEEPER_GET, .path = node.text}, 1, &found);
    if (code != KEEPER_OK && code != KEEPER_NO_NODE) return keeper_fail(code, node.text, err);
    if (code == KEEPER_OK) TRY(metadata_decode(found->data, &metadata, err));
    if (metadata.generation && metadata.generation != old.generation) return 0;

    AUTO(arena) arena = {0};
    restore_begin(saved, random_u64() | 1);
    struct restore_writes writes = restore_writes(
        path, saved, old.generation, metadata.generation ? &found->stat : NULL, &arena);
    TRY(create_folders(keeper, path, err));
    EACH (chunk, &writes.chunks) {
        if ((code = keeper_call(keeper, chunk, 1, NULL)))
            return keeper_fail(code, chunk->path, err);
    }
    code = keeper_call(keeper, writes.commit.items, writes.commit.count, NULL);
    if (code == KEEPER_OK) return clear_generation(keeper, old, err);
    if (code != KEEPER_NODE_EXISTS && code != KEEPER_BAD_VERSION)
        return keeper_fail(code, path, err);
    return clear_generation(keeper, (struct layout){path, saved->generation},
                            err); // another was first
}
