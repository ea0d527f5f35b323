#include "keeper-client/blocking.h"

#include "base/arena.h"
#include "base/mutex.h"

enum { REMOVALS_PER_REQUEST = 200 };

struct waiter {
    struct mutex mutex;
    struct condition answered;
    size_t missing;
};

struct slot {
    struct waiter *waiter;
    struct keeper_reply **reply;
};

static void fill_slot(void *context, const struct keeper_reply *reply) {
    struct slot *slot = context;
    *slot->reply = keeper_reply_copy(reply);
    LOCK(&slot->waiter->mutex);
    if (--slot->waiter->missing == 0) condition_signal(&slot->waiter->answered);
}

// The library answers every request within the session timeout, if only with a failure.
static void call_all(struct keeper *keeper, const struct keeper_op *ops, size_t requests,
                     size_t ops_each, struct keeper_reply **replies) {
    uint64_t connection = keeper_await_connection(keeper);
    struct waiter waiter = {.mutex = MUTEX_INIT(LOCK_LEAF), .missing = requests};
    AUTO_FREE struct slot *slots = mem_alloc(requests * sizeof *slots);
    for (size_t i = 0; i < requests; i++) {
        slots[i] = (struct slot){&waiter, &replies[i]};
        keeper_send(keeper, connection, &ops[i * ops_each], ops_each, fill_slot, &slots[i]);
    }
    LOCK(&waiter.mutex);
    while (waiter.missing) condition_wait(&waiter.answered, &waiter.mutex);
}

enum keeper_code keeper_call(struct keeper *keeper, const struct keeper_op *ops, size_t count,
                             struct keeper_reply **reply) {
    AUTO(keeper_reply) *answer = NULL;
    call_all(keeper, ops, 1, count, &answer);
    ASSERT(answer);
    enum keeper_code code = answer->code;
    if (reply) *reply = MOVE(answer);
    return code;
}

void keeper_call_each(struct keeper *keeper, const struct keeper_op *ops, size_t count,
                      struct keeper_reply **replies) {
    if (count) call_all(keeper, ops, count, 1, replies);
}

// For an operation that does no harm twice: it is sent again if a lost connection hid its answer.
static enum keeper_code call_repeatable(struct keeper *keeper, const struct keeper_op *op,
                                        struct keeper_reply **reply) {
    enum { MOST_TRIES = 5 };
    for (int tries = 1;; tries++) {
        AUTO(keeper_reply) *answer = NULL;
        enum keeper_code code = keeper_call(keeper, op, 1, &answer);
        if (code == KEEPER_UNKNOWN && tries < MOST_TRIES) continue;
        if (reply) *reply = MOVE(answer);
        return code;
    }
}

int keeper_create_path(struct keeper *keeper, const char *path, struct error *err) {
    struct keeper_op create = {.kind = KEEPER_CREATE, .path = path};
    enum keeper_code code = call_repeatable(keeper, &create, NULL);
    const char *last_step = strrchr(path, '/');
    // More than one round only if someone removes the parent in between.
    while (code == KEEPER_NO_NODE && last_step && last_step != path) {
        AUTO_FREE char *parent = mem_strndup(path, last_step - path);
        TRY(keeper_create_path(keeper, parent, err));
        code = call_repeatable(keeper, &create, NULL);
    }
    if (code == KEEPER_NO_NODE)
        return FAIL_HINT(err, ERR_KEEPER_EXCEPTION, "Create it, or remove <root>.",
                         "The node that <root> names does not exist in ZooKeeper");
    return code == KEEPER_OK || code == KEEPER_NODE_EXISTS ? 0 : keeper_fail(code, path, err);
}

// Most children are leaves, and go in one request.
static int remove_children(struct keeper *keeper, const char *path, const char **names,
                           size_t count, struct error *err) {
    AUTO(arena) arena = {0};
    struct keeper_op *ops = ARENA_ARRAY(&arena, struct keeper_op, count);
    for (size_t i = 0; i < count; i++)
        ops[i] = (struct keeper_op){.kind = KEEPER_REMOVE,
                                    .path = arena_printf(&arena, "%s/%s", path, names[i]),
                                    .version = KEEPER_ANY_VERSION};
    if (keeper_call(keeper, ops, count, NULL) == KEEPER_OK) return 0;
    for (size_t i = 0; i < count; i++) TRY(keeper_remove_tree(keeper, ops[i].path, err));
    return 0;
}

int keeper_remove_tree(struct keeper *keeper, const char *path, struct error *err) {
    struct keeper_op remove = {.kind = KEEPER_REMOVE, .path = path, .version = KEEPER_ANY_VERSION};
    struct keeper_op list = {.kind = KEEPER_LIST, .path = path};
    enum keeper_code code;
    while ((code = call_repeatable(keeper, &remove, NULL)) == KEEPER_NOT_EMPTY) {
        AUTO(keeper_reply) *listing = NULL;
        code = call_repeatable(keeper, &list, &listing);
        if (code != KEEPER_OK) break;
        for (size_t i = 0; i < listing->child_count; i += REMOVALS_PER_REQUEST) {
            size_t count = MIN(listing->child_count - i, (size_t)REMOVALS_PER_REQUEST);
            TRY(remove_children(keeper, path, listing->children + i, count, err));
        }
    }
    return code == KEEPER_OK || code == KEEPER_NO_NODE ? 0 : keeper_fail(code, path, err);
}
