#include "tests/simulation/fake_keeper.h"

#include <stdlib.h>

#include "base/buffer.h"

struct fake_node {
    struct buffer data;
    struct keeper_stat stat;
    uint64_t children_created;
};

// One write of a transaction, kept until the transaction is known to succeed.
struct change {
    enum keeper_op_kind kind;
    char *path;
    struct fake_node *old; // what SET replaced or REMOVE took out
};

static void node_destroy(struct fake_node *node) {
    if (node) buffer_cleanup(&node->data);
    mem_free(node);
}

void fake_keeper_cleanup(struct fake_keeper *keeper) {
    MAP_EACH (entry, &keeper->nodes) node_destroy(entry->value);
    map_cleanup(&keeper->nodes);
    EACH (watch, &keeper->watches) mem_free(watch->path);
    VECTOR_FREE(&keeper->watches);
}

static struct fake_node *parent_of(struct fake_keeper *keeper, const char *path) {
    if (!keeper->nodes.count) map_put(&keeper->nodes, slice_of(""), NEW(fake_node));
    return map_get(&keeper->nodes, SLICE(path, strrchr(path, '/') - path));
}

static void add_watch(struct fake_keeper *keeper, int64_t session, const struct keeper_op *op) {
    bool of_children = op->kind == KEEPER_LIST;
    EACH (watch, &keeper->watches) {
        if (watch->session == session && watch->of_children == of_children &&
            text_equal(watch->path, op->path))
            return;
    }
    VECTOR_PUSH(&keeper->watches, (struct fake_watch){session, mem_strdup(op->path), of_children});
}

static bool is_fired_by(const struct fake_watch *watch, const struct change *change) {
    if (text_equal(watch->path, change->path))
        return !watch->of_children || change->kind == KEEPER_REMOVE;
    return watch->of_children && change->kind != KEEPER_SET &&
           slice_is(SLICE(change->path, strrchr(change->path, '/') - change->path), watch->path);
}

// Ends the watches that a change fires, or else those of `session`, silently.
static void end_watches(struct fake_keeper *keeper, const struct change *change, int64_t session) {
    size_t kept = 0;
    EACH (watch, &keeper->watches) {
        if (change ? !is_fired_by(watch, change) : watch->session != session) {
            keeper->watches.items[kept++] = *watch;
            continue;
        }
        if (change) keeper->hooks.watch_fired(keeper, watch->session, watch->path);
        mem_free(watch->path);
    }
    keeper->watches.count = kept;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct keeper_reply *run_read(struct fake_keeper *keeper, int64_t session,
                                     const struct keeper_op *op) {
    const struct fake_node *node = map_get(&keeper->nodes, slice_of(op->path));
    struct keeper_reply reply = {.code =
                                     node || op->kind == KEEPER_SYNC ? KEEPER_OK : KEEPER_NO_NODE};
    AUTO_VECTOR(const char *) names = {0};

    if (op->watch && (node || op->kind == KEEPER_EXISTS)) add_watch(keeper, session, op);
    if (node) reply.stat = node->stat;
    if (node && op->kind == KEEPER_GET) reply.data = buffer_slice(&node->data);
    if (node && op->kind == KEEPER_LIST) {
        MAP_EACH (entry, &keeper->nodes) {
            if (entry->key.size && parent_of(keeper, entry->key.data) == node)
                VECTOR_PUSH(&names, strrchr(entry->key.data, '/') + 1);
        }
        if (names.count) qsort(names.items, names.count, sizeof(char *), compare_names);
    }
    reply.children = names.items;
    reply.child_count = names.count;
    return keeper_reply_copy(&reply);
}

static void put_node(struct fake_keeper *keeper, const char *path, struct slice data,
                     struct fake_node fields) {
    struct fake_node *node = NEW(fake_node);
    *node = fields;
    node->data = (struct buffer){0};
    buffer_append(&node->data, data.data, data.size);
    map_put(&keeper->nodes, slice_of(path), node);
}

static enum keeper_code create(struct fake_keeper *keeper, int64_t session,
                               const struct keeper_op *op, struct change *change) {
    struct fake_node *parent = parent_of(keeper, op->path);
    if (!parent) return KEEPER_NO_NODE;
    change->path = op->sequential ? mem_printf("%s%010llu", op->path,
                                               (unsigned long long)parent->children_created)
                                  : mem_strdup(op->path);
    if (map_get(&keeper->nodes, slice_of(change->path))) return KEEPER_NODE_EXISTS;
    struct keeper_stat stat = {.czxid = keeper->zxid,
                               .ctime_ms = keeper->zxid,
                               .mtime_ms = keeper->zxid,
                               .ephemeral_owner = op->ephemeral ? session : 0};
    put_node(keeper, change->path, op->data, (struct fake_node){.stat = stat});
    parent->children_created++;
    parent->stat.child_count++;
    return KEEPER_OK;
}

static enum keeper_code write_one(struct fake_keeper *keeper, int64_t session,
                                  const struct keeper_op *op, struct change *change) {
    change->kind = op->kind;
    if (op->kind == KEEPER_CREATE) return create(keeper, session, op, change);
    struct fake_node *node = map_get(&keeper->nodes, slice_of(op->path));
    if (!node) return KEEPER_NO_NODE;
    if (op->version != KEEPER_ANY_VERSION && op->version != node->stat.version)
        return KEEPER_BAD_VERSION;
    if (op->kind == KEEPER_CHECK) return KEEPER_OK;
    if (op->kind == KEEPER_REMOVE && node->stat.child_count) return KEEPER_NOT_EMPTY;
    change->path = mem_strdup(op->path);
    change->old = map_remove(&keeper->nodes, slice_of(op->path));
    if (op->kind == KEEPER_REMOVE) {
        parent_of(keeper, op->path)->stat.child_count--;
        return KEEPER_OK;
    }
    struct fake_node next = *node;
    next.stat.version++;
    next.stat.mtime_ms = keeper->zxid;
    put_node(keeper, op->path, op->data, next);
    return KEEPER_OK;
}

static void undo(struct fake_keeper *keeper, struct change *change) {
    if (change->kind == KEEPER_CHECK) return;
    struct fake_node *parent = parent_of(keeper, change->path);
    node_destroy(map_remove(&keeper->nodes, slice_of(change->path)));
    if (change->old) map_put(&keeper->nodes, slice_of(change->path), MOVE(change->old));
    if (change->kind == KEEPER_REMOVE) parent->stat.child_count++;
    if (change->kind != KEEPER_CREATE) return;
    parent->stat.child_count--;
    parent->children_created--;
}

static struct keeper_reply *run_writes(struct fake_keeper *keeper, int64_t session,
                                       const struct keeper_op *ops, size_t count) {
    AUTO_FREE struct change *changes = mem_alloc(count * sizeof *changes);
    struct keeper_reply reply = {0};
    size_t done = 0;
    keeper->zxid++;
    keeper->writes++;
    while (done < count && !(reply.code = write_one(keeper, session, &ops[done], &changes[done])))
        done++;
    if (reply.code) reply.failed_op = done;
    while (reply.code && done > 0) undo(keeper, &changes[--done]);
    for (size_t i = 0; i < done; i++) {
        if (changes[i].path) end_watches(keeper, &changes[i], 0);
        if (!ops[i].sequential) continue;
        reply.data = slice_of(changes[i].path);
        keeper->hooks.appended(keeper, ops[i].data);
    }
    struct keeper_reply *copy = keeper_reply_copy(&reply);
    for (size_t i = 0; i < count; i++) {
        mem_free(changes[i].path);
        node_destroy(changes[i].old);
    }
    return copy;
}

struct keeper_reply *fake_keeper_run(struct fake_keeper *keeper, int64_t session,
                                     const struct keeper_op *ops, size_t count) {
    keeper->requests++;
    return ops->kind < KEEPER_CREATE ? run_read(keeper, session, ops)
                                     : run_writes(keeper, session, ops, count);
}

void fake_keeper_expire(struct fake_keeper *keeper, int64_t session) {
    AUTO(arena) arena = {0};
    VECTOR(struct keeper_op) removals = {0};
    end_watches(keeper, NULL, session);
    MAP_EACH (entry, &keeper->nodes) {
        const struct fake_node *node = entry->value;
        if (node->stat.ephemeral_owner != session) continue;
        ARENA_PUSH(&arena, &removals,
                   (struct keeper_op){KEEPER_REMOVE, arena_text(&arena, entry->key),
                                      .version = KEEPER_ANY_VERSION});
    }
    if (removals.count)
        keeper_reply_destroy(run_writes(keeper, session, removals.items, removals.count));
}
