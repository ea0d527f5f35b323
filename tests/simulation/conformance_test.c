// The simulated ZooKeeper answers as the real one does. tests/cluster/test_keeper.py starts a real
// one, and runs this with its address in RAMET_KEEPER.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/mutex.h"
#include "base/random.h"
#include "keeper-client/blocking.h"
#include "tests/simulation/fake_keeper.h"

enum { ROUNDS = 1000, MAX_OPS = 3 };

// The paths of the watches that have fired since the last request.
struct fired {
    struct mutex mutex;
    struct map paths;
};

struct pair {
    struct fake_keeper fake;
    struct keeper *real;
    struct fired by_fake, by_real;
};

static void note_fired(struct fired *fired, const char *path) {
    LOCK(&fired->mutex);
    map_put(&fired->paths, slice_of(path), fired);
}

static void on_fake_watch(struct fake_keeper *fake, UNUSED int64_t session, const char *path) {
    note_fired(&CONTAINER_OF(fake, struct pair, fake)->by_fake, path);
}

static void on_real_event(void *fired, const struct keeper_event *event) {
    if (event->kind == KEEPER_CHANGED) note_fired(fired, event->path);
}

static void on_append(UNUSED struct fake_keeper *fake, UNUSED struct slice data) {}

static struct keeper_op random_op(struct random *random, bool writes) {
    static const char *const paths[] = {"/c/a",   "/c/b", "/c/a/x",
                                        "/c/a/y", "/c/s", "/c/s/n-0000000001"};
    static const enum keeper_op_kind reads[] = {KEEPER_GET, KEEPER_EXISTS, KEEPER_LIST};
    struct keeper_op op = {
        .kind = writes ? KEEPER_CREATE + random_below(random, 4)
                       : reads[random_below(random, COUNT_OF(reads))],
        .path = paths[random_below(random, COUNT_OF(paths))],
        .data = SLICE("abcd", random_below(random, 5)),
        .version = (int32_t)random_below(random, 3) - 1,
        .watch = random_below(random, 2),
    };
    op.ephemeral = text_equal(op.path, "/c/b");
    op.sequential = op.kind == KEEPER_CREATE && text_starts_with(op.path, "/c/s/");
    if (op.sequential) op.path = "/c/s/n-";
    return op;
}

static const char *describe(const struct keeper_reply *reply, struct buffer *out) {
    buffer_printf(out, "%s at %zu: '%.*s', version %d, %d children, ephemeral %d",
                  keeper_code_text(reply->code), reply->failed_op, SLICE_ARGS(reply->data),
                  reply->stat.version, reply->stat.child_count, reply->stat.ephemeral_owner != 0);
    for (size_t i = 0; i < reply->child_count; i++) buffer_printf(out, " %s", reply->children[i]);
    return buffer_text(out);
}

// A watch fires before the reply to the write that causes it.
static void compare_watches(struct pair *pair) {
    LOCK(&pair->by_real.mutex);
    cr_assert_eq(pair->by_fake.paths.count, pair->by_real.paths.count);
    MAP_EACH (path, &pair->by_fake.paths) cr_assert(map_get(&pair->by_real.paths, path->key));
    map_cleanup(&pair->by_fake.paths);
    map_cleanup(&pair->by_real.paths);
}

static enum keeper_code compare(struct pair *pair, const struct keeper_op *ops, size_t count) {
    AUTO(keeper_reply) *fake = fake_keeper_run(&pair->fake, 1, ops, count);
    AUTO(keeper_reply) *real = NULL;
    AUTO(buffer) left = {0};
    AUTO(buffer) right = {0};
    keeper_call(pair->real, ops, count, &real);
    const char *simulated = describe(fake, &left), *actual = describe(real, &right);
    cr_assert_str_eq(simulated, actual, "Kind %d on %s: %s; but really %s", ops->kind, ops->path,
                     simulated, actual);
    compare_watches(pair);
    return real->code;
}

Test(conformance, the_simulated_zookeeper_answers_as_the_real_one) {
    const char *hosts = getenv("RAMET_KEEPER"); // NOLINT(concurrency-mt-unsafe): nothing sets it
    if (!hosts) cr_skip_test("It needs a running ZooKeeper");
    struct pair pair = {.fake.hooks = {on_fake_watch, on_append},
                        .real =
                            keeper_open(&(struct keeper_options){hosts, NULL, NULL, 30000, 30000}),
                        .by_fake.mutex = MUTEX_INIT(LOCK_LEAF),
                        .by_real.mutex = MUTEX_INIT(LOCK_LEAF)};
    struct random random = {1};
    size_t seen[KEEPER_UNKNOWN + 1] = {0};
    keeper_subscribe(pair.real, on_real_event, &pair.by_real);
    compare(&pair, &(struct keeper_op){KEEPER_CREATE, .path = "/c"}, 1);
    for (int round = 0; round < ROUNDS; round++) {
        bool writes = random_below(&random, 3);
        size_t count = writes ? 1 + random_below(&random, MAX_OPS) : 1;
        struct keeper_op ops[MAX_OPS];
        for (size_t i = 0; i < count; i++) ops[i] = random_op(&random, writes);
        seen[compare(&pair, ops, count)]++;
    }
    for (enum keeper_code code = KEEPER_OK; code <= KEEPER_NOT_EMPTY; code++)
        cr_assert_gt(seen[code], 0);
    keeper_close(pair.real);
    fake_keeper_cleanup(&pair.fake);
}
