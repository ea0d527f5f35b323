#include "keeper-client/wire.h"

#include <stdlib.h>

#include "base/events.h"
#include "base/memory.h"

enum {
    OP_OVERHEAD_BYTES = 64,
    CREATED_PATH_SLACK = 1024, // for the sequence number and a root, which the library strips late
};

// What must live until the library's completion.
struct pending {
    keeper_reply_fn *done;
    void *context;
    char *created_path;
    size_t count;
    zoo_op_result_t results[];
};

static enum keeper_code code_of(int rc) {
    switch (rc) {
    case ZOK: return KEEPER_OK;
    case ZNONODE: return KEEPER_NO_NODE;
    case ZNODEEXISTS: return KEEPER_NODE_EXISTS;
    case ZBADVERSION: return KEEPER_BAD_VERSION;
    case ZNOTEMPTY: return KEEPER_NOT_EMPTY;
    case ZBADARGUMENTS:
    case ZNOCHILDRENFOREPHEMERALS: return KEEPER_BAD_REQUEST;
    case ZNOAUTH:
    case ZINVALIDACL:
    case ZAUTHFAILED: return KEEPER_DENIED;
    default: return KEEPER_UNKNOWN;
    }
}

static struct keeper_reply reply_of(int rc, const struct Stat *stat) {
    struct keeper_reply reply = {.code = code_of(rc)};
    if (rc != ZOK || !stat) return reply;
    reply.stat = (struct keeper_stat){
        .czxid = stat->czxid,
        .mzxid = stat->mzxid,
        .pzxid = stat->pzxid,
        .ctime_ms = stat->ctime,
        .mtime_ms = stat->mtime,
        .ephemeral_owner = stat->ephemeralOwner,
        .version = stat->version,
        .cversion = stat->cversion,
        .aversion = stat->aversion,
        .data_length = stat->dataLength,
        .child_count = stat->numChildren,
    };
    return reply;
}

static void pending_destroy(struct pending *pending) {
    mem_free(pending->created_path);
    mem_free(pending);
}

static void finish(const void *argument, const struct keeper_reply *reply) {
    struct pending *pending = (struct pending *)argument;
    pending->done(pending->context, reply);
    pending_destroy(pending);
}

static void on_data(int rc, const char *data, int size, const struct Stat *stat,
                    const void *pending) {
    struct keeper_reply reply = reply_of(rc, stat);
    if (rc == ZOK && size > 0) reply.data = SLICE(data, size);
    finish(pending, &reply);
}

static void on_stat(int rc, const struct Stat *stat, const void *pending) {
    on_data(rc, NULL, 0, stat, pending);
}

static void on_synced(int rc, UNUSED const char *path, const void *pending) {
    on_stat(rc, NULL, pending);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void on_children(int rc, const struct String_vector *names, const struct Stat *stat,
                        const void *pending) {
    struct keeper_reply reply = reply_of(rc, stat);
    if (rc == ZOK && names->count > 0) {
        reply.children = (const char **)names->data;
        reply.child_count = names->count;
        qsort(reply.children, reply.child_count, sizeof(char *), compare_names);
    }
    finish(pending, &reply);
}

static void on_written(int rc, const void *argument) {
    const struct pending *pending = argument;
    struct keeper_reply reply = reply_of(rc, NULL);
    if (rc == ZOK && pending->created_path) reply.data = slice_of(pending->created_path);
    // The operations before the culprit show success, although they were rolled back.
    while (rc != ZOK && reply.failed_op + 1 < pending->count &&
           pending->results[reply.failed_op].err == ZOK)
        reply.failed_op++;
    finish(pending, &reply);
}

static void prepare_create(zoo_op_t *out, const struct keeper_op *op, const struct ACL_vector *acl,
                           char *created_path, size_t created_size) {
    int mode = op->ephemeral ? (op->sequential ? ZOO_EPHEMERAL_SEQUENTIAL : ZOO_EPHEMERAL)
                             : (op->sequential ? ZOO_PERSISTENT_SEQUENTIAL : ZOO_PERSISTENT);
    zoo_create_op_init(out, op->path, op->data.size ? op->data.data : "", (int)op->data.size, acl,
                       mode, op->sequential ? created_path : NULL,
                       op->sequential ? (int)created_size : 0);
}

static int send_writes(zhandle_t *handle, const struct ACL_vector *acl, const struct keeper_op *ops,
                       struct pending *pending) {
    size_t created_size = 0;
    for (size_t i = 0; i < pending->count; i++)
        if (ops[i].sequential)
            created_size = MAX(created_size, strlen(ops[i].path) + CREATED_PATH_SLACK);
    if (created_size) pending->created_path = mem_alloc(created_size);

    AUTO_FREE zoo_op_t *native = mem_alloc(pending->count * sizeof *native);
    for (size_t i = 0; i < pending->count; i++) {
        const struct keeper_op *op = &ops[i];
        ASSERT(op->kind >= KEEPER_CREATE);
        if (op->kind == KEEPER_CREATE)
            prepare_create(&native[i], op, acl, pending->created_path, created_size);
        else if (op->kind == KEEPER_SET)
            zoo_set_op_init(&native[i], op->path, op->data.size ? op->data.data : "",
                            (int)op->data.size, op->version, NULL);
        else if (op->kind == KEEPER_REMOVE)
            zoo_delete_op_init(&native[i], op->path, op->version);
        else
            zoo_check_op_init(&native[i], op->path, op->version);
    }
    return zoo_amulti(handle, (int)pending->count, native, pending->results, on_written, pending);
}

static int send_request(zhandle_t *handle, const struct ACL_vector *acl, const struct keeper_op *op,
                        struct pending *pending) {
    ASSERT(op->kind >= KEEPER_CREATE || pending->count == 1);
    switch (op->kind) {
    case KEEPER_GET: return zoo_aget(handle, op->path, op->watch, on_data, pending);
    case KEEPER_EXISTS: return zoo_aexists(handle, op->path, op->watch, on_stat, pending);
    case KEEPER_LIST: return zoo_aget_children2(handle, op->path, op->watch, on_children, pending);
    case KEEPER_SYNC: return zoo_async(handle, op->path, on_synced, pending);
    case KEEPER_CREATE:
    case KEEPER_SET:
    case KEEPER_REMOVE:
    case KEEPER_CHECK: return send_writes(handle, acl, op, pending);
    }
    UNREACHABLE();
}

static bool is_sendable(const struct keeper_op *ops, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (!keeper_path_is_valid(ops[i].path)) return false;
        size += strlen(ops[i].path) + ops[i].data.size + OP_OVERHEAD_BYTES;
    }
    return size <= KEEPER_MAX_REQUEST_BYTES;
}

enum keeper_code wire_send(zhandle_t *handle, const struct ACL_vector *acl,
                           const struct keeper_op *ops, size_t count, keeper_reply_fn *done,
                           void *context) {
    ASSERT(count > 0);
    if (!is_sendable(ops, count)) return KEEPER_BAD_REQUEST;
    struct pending *pending = mem_alloc(sizeof *pending + count * sizeof(zoo_op_result_t));
    *pending = (struct pending){.done = done, .context = context, .count = count};
    count_event(EVENT_ZOOKEEPER_TRANSACTIONS, 1);
    int rc = send_request(handle, acl, ops, pending);
    if (rc == ZOK) return KEEPER_OK;
    pending_destroy(pending);
    return rc == ZBADARGUMENTS ? KEEPER_BAD_REQUEST : KEEPER_OFFLINE;
}
