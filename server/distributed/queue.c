// A batch's key in the catalog is "send/TABLE/NUMBER/SIZE/STATE/DESTINATION", where the state is
// "waiting" or "broken". So starting needs to read only keys.
#include "server/distributed/queue.h"

#include <event2/event.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/mutex.h"
#include "storage/catalog/catalog.h"
#include "storage/table/storage.h"

enum { SENDER_THREADS = 16, FIRST_RETRY_MS = 100, LAST_RETRY_MS = 5000, WAIT_STEP_MS = 100 };

struct entry {
    uint64_t number, size;
    struct entry *next;
};

struct entry_list {
    struct entry *first, *last;
    uint64_t count, bytes;
};

struct queue {
    struct send_queues *owner;
    char *destination;
    struct event *retry;
    // The rest is guarded by the owner's mutex.
    struct entry_list waiting, broken;
    bool busy;       // one thread has the right to send, or is about to
    size_t flushers; // statements that wait for that right, and so go before the background
    uint64_t errors, retry_ms;
    struct error last_error;
    uint32_t last_error_s;
};

struct send_queues {
    struct server *server;
    char *prefix, *cluster;
    _Atomic uint64_t next_number;
    struct mutex mutex;
    struct condition changed;
    VECTOR(struct queue *) queues;
    bool paused, closed;
};

static struct pool *senders;

static void list_push(struct entry_list *list, uint64_t number, uint64_t size) {
    struct entry *entry = NEW(entry);
    *entry = (struct entry){number, size};
    *(list->first ? &list->last->next : &list->first) = entry;
    list->last = entry;
    list->count++;
    list->bytes += size;
}

static void list_pop(struct entry_list *list) {
    struct entry *entry = list->first;
    list->first = entry->next;
    list->count--;
    list->bytes -= entry->size;
    mem_free(entry);
}

static char *key_of(const struct send_queues *self, const char *destination, struct entry entry,
                    bool broken) {
    return mem_printf("%s%020" PRIu64 "/%" PRIu64 "/%s/%s", self->prefix, entry.number, entry.size,
                      broken ? "broken" : "waiting", destination);
}

// Sending it again cannot help until somebody changes the shard's table.
static bool is_rejection(int code) {
    static const int codes[] = {ERR_CANNOT_PARSE_TEXT,
                                ERR_NOT_FOUND_COLUMN_IN_BLOCK,
                                ERR_NO_SUCH_COLUMN_IN_TABLE,
                                ERR_NUMBER_OF_COLUMNS_DOESNT_MATCH,
                                ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                                ERR_BAD_ARGUMENTS,
                                ERR_CANNOT_PARSE_DATE,
                                ERR_CHECKSUM_DOESNT_MATCH,
                                ERR_CANNOT_PARSE_DATETIME,
                                ERR_ILLEGAL_TYPE_OF_ARGUMENT,
                                ERR_ILLEGAL_COLUMN,
                                ERR_NOT_IMPLEMENTED,
                                ERR_TYPE_MISMATCH,
                                ERR_ARGUMENT_OUT_OF_BOUND,
                                ERR_CANNOT_CONVERT_TYPE,
                                ERR_CANNOT_PARSE_NUMBER,
                                ERR_INCORRECT_DATA,
                                ERR_TOO_LARGE_STRING_SIZE,
                                ERR_ILLEGAL_DIVISION,
                                ERR_CANNOT_DECOMPRESS,
                                ERR_CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN,
                                ERR_CANNOT_PARSE_UUID,
                                ERR_FUNCTION_THROW_IF_VALUE_IS_NON_ZERO,
                                ERR_CANNOT_PARSE_BOOL,
                                ERR_TOO_MANY_PARTITIONS,
                                ERR_TOO_LARGE_DISTRIBUTED_DEPTH,
                                ERR_UNKNOWN_ELEMENT_OF_ENUM};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i] == code) return true;
    return false;
}

static int deliver(const struct queue *queue, struct slice bytes, struct error *err) {
    struct server *server = queue->owner->server;
    const struct cluster *cluster = NULL;
    AUTO(named_block) storage = {0};
    struct session session;
    session_init_trusted(&session, server);
    AUTO(delivery) delivery = {server, NULL, &session.settings};
    TRY(config_cluster(server->config, queue->owner->cluster, &cluster, err));
    TRY(destination_find(cluster, queue->destination, &delivery.destination, err));
    TRY(batch_load(bytes, &storage, &delivery.batch, err));
    TRY(delivery_begin(&delivery, err));
    return delivery_finish(&delivery, err);
}

// Sends the first batch of `list`. The caller has made the queue busy, and holds no lock.
static int send_first(struct queue *queue, struct entry_list *list, struct entry entry,
                      struct error *err) {
    struct send_queues *self = queue->owner;
    struct catalog *catalog = storage_catalog(self->server->storage);
    AUTO_FREE char *key = key_of(self, queue->destination, entry, list == &queue->broken);
    AUTO_FREE char *broken_key = key_of(self, queue->destination, entry, true);
    AUTO(buffer) bytes = {0};
    AUTO(catalog_batch) change = {0};
    bool found = false;
    int code = catalog_get(catalog, key, &bytes, &found, err);
    if (!code && found) code = deliver(queue, buffer_slice(&bytes), err);
    bool set_aside = is_rejection(code), leaves = !code || set_aside;
    catalog_delete(&change, key);
    if (set_aside) catalog_put(&change, broken_key, buffer_slice(&bytes));
    struct error unstored;
    if (leaves && catalog_commit(catalog, &change, &unstored)) {
        *err = unstored;
        code = err->code;
        leaves = set_aside = false;
    }
    if (set_aside) log_error("Set aside a batch for %s: %s", queue->destination, err->message);
    LOCK(&self->mutex);
    if (leaves) list_pop(list);
    if (set_aside) list_push(&queue->broken, entry.number, entry.size);
    queue->retry_ms =
        leaves ? 0
               : MIN(MAX(queue->retry_ms * 2, (uint64_t)FIRST_RETRY_MS), (uint64_t)LAST_RETRY_MS);
    if (!code) return 0;
    queue->errors++;
    queue->last_error = *err;
    queue->last_error_s = wall_clock_s();
    return code;
}

static void send_in_background(void *argument);

// These two need the mutex.
static void kick(struct queue *queue) {
    const struct send_queues *self = queue->owner;
    if (queue->busy || queue->flushers || self->paused || self->closed || self->server->stopping ||
        !queue->waiting.count)
        return;
    queue->busy = true;
    pool_submit(senders, send_in_background, queue);
}

static void rest(struct queue *queue) {
    queue->busy = false;
    condition_broadcast(&queue->owner->changed);
    if (!queue->retry_ms) return kick(queue);
    event_add(queue->retry, &(struct timeval){(time_t)(queue->retry_ms / 1000),
                                              (long)(queue->retry_ms % 1000) * 1000});
}

// One batch a turn, so that the destinations share the senders.
static void send_in_background(void *argument) {
    struct queue *queue = argument;
    struct send_queues *self = queue->owner;
    struct error recorded;
    mutex_lock(&self->mutex);
    struct entry entry = *queue->waiting.first;
    bool wanted = !self->paused && !self->closed;
    mutex_unlock(&self->mutex);
    if (wanted) send_first(queue, &queue->waiting, entry, &recorded);
    LOCK(&self->mutex);
    rest(queue);
}

static void on_retry(UNUSED evutil_socket_t fd, UNUSED short events, void *argument) {
    struct queue *queue = argument;
    LOCK(&queue->owner->mutex);
    kick(queue);
}

static struct queue *queue_for(struct send_queues *self, const char *destination) {
    for (size_t i = 0; i < self->queues.count; i++)
        if (text_equal(self->queues.items[i]->destination, destination))
            return self->queues.items[i];
    struct queue *queue = NEW(queue);
    *queue = (struct queue){self, mem_strdup(destination),
                            evtimer_new(self->server->events, on_retry, queue)};
    VECTOR_PUSH(&self->queues, queue);
    return queue;
}

static int load_key(void *context, const char *key, UNUSED struct slice value, struct error *err) {
    struct send_queues *self = context;
    struct slice rest = slice_of(key + strlen(self->prefix));
    uint64_t number = 0, size = 0;
    if (!slice_to_u64(slice_split(&rest, '/'), &number) ||
        !slice_to_u64(slice_split(&rest, '/'), &size))
        return FAIL(err, ERR_CORRUPTED_DATA, "The catalog has the malformed key %s", key);
    bool broken = slice_is(slice_split(&rest, '/'), "broken");
    struct queue *queue = queue_for(self, rest.data);
    list_push(broken ? &queue->broken : &queue->waiting, number, size);
    self->next_number = number + 1;
    return 0;
}

DEFINE_CLEANUP(send_queues, send_queues_destroy)

int send_queues_open(struct server *server, struct uuid table, const char *cluster,
                     struct send_queues **out, struct error *err) {
    AUTO(send_queues) *self = NEW(send_queues);
    self->server = server;
    self->prefix = mem_printf("send/%s/", uuid_format(table).text);
    self->cluster = mem_strdup(cluster);
    self->mutex = MUTEX_INIT(LOCK_TABLE);
    TRY(catalog_scan_keys(storage_catalog(server->storage), self->prefix, load_key, self, err));
    // Through the loop, which runs only once this server listens too.
    for (size_t i = 0; i < self->queues.count; i++)
        event_active(self->queues.items[i]->retry, EV_TIMEOUT, 0);
    *out = MOVE(self);
    return 0;
}

static void await_rest(struct send_queues *self) {
    for (size_t i = 0; i < self->queues.count; i++)
        while (self->queues.items[i]->busy) condition_wait(&self->changed, &self->mutex);
}

void send_queues_close(struct send_queues *self) {
    LOCK(&self->mutex);
    self->closed = true;
    await_rest(self);
}

static void forget_entries(struct queue *queue) {
    while (queue->waiting.first) list_pop(&queue->waiting);
    while (queue->broken.first) list_pop(&queue->broken);
}

void send_queues_destroy(struct send_queues *self) {
    if (!self) return;
    send_queues_close(self);
    for (size_t i = 0; i < self->queues.count; i++) {
        struct queue *queue = self->queues.items[i];
        event_free(queue->retry);
        forget_entries(queue);
        mem_free(queue->destination);
        mem_free(queue);
    }
    VECTOR_FREE(&self->queues);
    mem_free(self->prefix);
    mem_free(self->cluster);
    mem_free(self);
}

int send_queues_add(struct send_queues *self, const struct queued_batch *batches, size_t count,
                    struct error *err) {
    AUTO(catalog_batch) change = {0};
    AUTO_FREE struct entry *entries = mem_alloc(count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        AUTO(buffer) bytes = {0};
        TRY(batch_store(&batches[i].batch, &bytes, err));
        entries[i] = (struct entry){self->next_number++, bytes.size};
        AUTO_FREE char *key = key_of(self, batches[i].destination, entries[i], false);
        catalog_put(&change, key, buffer_slice(&bytes));
    }
    TRY(catalog_commit(storage_catalog(self->server->storage), &change, err));
    LOCK(&self->mutex);
    if (self->closed)
        return FAIL(err, ERR_TABLE_IS_DROPPED, "The Distributed table has been dropped");
    for (size_t i = 0; i < count; i++) {
        struct queue *queue = queue_for(self, batches[i].destination);
        list_push(&queue->waiting, entries[i].number, entries[i].size);
        if (!queue->retry_ms) kick(queue);
    }
    return 0;
}

void send_queues_pause(struct send_queues *self, bool paused) {
    LOCK(&self->mutex);
    self->paused = paused;
    for (size_t i = 0; i < self->queues.count; i++) kick(self->queues.items[i]);
}

// Holds the mutex on entry and on return. Only a failure that another try may cure ends it early.
static int drain(struct queue *queue, struct entry_list *list, struct query *query,
                 struct error *err) {
    int rejection = 0;
    for (uint64_t left = list->count; left; left--) {
        struct entry entry = *list->first;
        struct error error;
        mutex_unlock(&queue->owner->mutex);
        int code = query_check(query, &error);
        if (!code) code = send_first(queue, list, entry, &error);
        mutex_lock(&queue->owner->mutex);
        if (code) *err = error;
        if (code && !is_rejection(code)) return code;
        if (code) rejection = code;
    }
    return rejection;
}

int send_queues_flush(struct send_queues *self, struct query *query, struct error *err) {
    LOCK(&self->mutex);
    int failure = 0;
    for (size_t i = 0; i < self->queues.count && !self->closed; i++) {
        struct queue *queue = self->queues.items[i];
        queue->flushers++;
        struct error error;
        int code = 0;
        while (queue->busy && !(code = query_check(query, &error)))
            condition_wait_until(&self->changed, &self->mutex, clock_ms() + WAIT_STEP_MS);
        queue->flushers--;
        if (!code) {
            queue->busy = true;
            code = drain(queue, &queue->broken, query, &error);
            int later = drain(queue, &queue->waiting, query, &error);
            code = later ? later : code;
            rest(queue);
        }
        if (code) *err = error;
        failure = code ? code : failure;
    }
    return failure;
}

void send_queues_discard(struct send_queues *self, struct catalog_batch *batch) {
    LOCK(&self->mutex);
    for (size_t i = 0; i < self->queues.count; i++) {
        struct queue *queue = self->queues.items[i];
        queue->flushers++;
        while (queue->busy) condition_wait(&self->changed, &self->mutex);
        queue->flushers--;
        for (int broken = 0; broken <= 1; broken++) {
            for (struct entry *entry = (broken ? queue->broken : queue->waiting).first; entry;
                 entry = entry->next) {
                AUTO_FREE char *key = key_of(self, queue->destination, *entry, broken);
                catalog_delete(batch, key);
            }
        }
        forget_entries(queue);
    }
}

void send_queues_visit(struct send_queues *self,
                       void (*visit)(void *context, const struct queue_status *status),
                       void *context) {
    LOCK(&self->mutex);
    for (size_t i = 0; i < self->queues.count; i++) {
        const struct queue *queue = self->queues.items[i];
        visit(context, &(struct queue_status){queue->destination, self->paused, queue->errors,
                                              queue->waiting.count, queue->waiting.bytes,
                                              queue->broken.count, queue->broken.bytes,
                                              &queue->last_error, queue->last_error_s});
    }
}

static int start_senders(UNUSED struct server *server, UNUSED struct error *err) {
    senders = pool_create("send", SENDER_THREADS);
    return 0;
}

static void stop_senders(UNUSED struct server *server) { pool_destroy(senders); }

REGISTER(service, senders) = {SERVICE_ENGINES, start_senders, stop_senders};
