// Each log is a table with no keys, so its parts are in order of age, and the oldest are dropped
// when it outgrows its limit. In the catalog, system_log/NAME is uint8 version and the uuid of
// that table, which is a hash of the columns that it was made with. A log that gains columns at its
// end keeps its rows; after any other change it starts afresh.
#include "server/context/system_log.h"

#include "base/clock.h"
#include "base/log.h"
#include "compute/types/time_zone.h"
#include "server/context/merge_tree.h"
#include "storage/table/insert.h"

enum {
    RECORD_VERSION = 1,
    DEFAULT_FLUSH_INTERVAL_MS = 7500,
    DEFAULT_MAX_BYTES = 256 << 20,
    FLUSH_ROWS = 65536,
    MAX_PENDING_BYTES = 64 << 20,
    PARTS_PER_LIMIT = 16, // so that dropping the oldest part takes only a little of the log
};

struct log_state {
    const struct system_log *log;
    struct table *table;
    uint64_t flush_interval_ms, max_bytes;
    // Guarded by `mutex`.
    struct rows pending;
    uint64_t due_ms; // 0 while nothing is pending
    bool overflowing;
};

STATIC_MUTEX(flushing, LOCK_STREAM); // held from taking rows until they are written
STATIC_MUTEX(mutex, LOCK_LEAF);
static struct condition changed;
static bool running; // guarded by `mutex`
static struct log_state *states;
static pthread_t flusher;

static struct log_state *state_of(const struct system_log *log) {
    size_t i = 0;
    while (REGISTRY_AT(system_log, i) != log) i++;
    return &states[i];
}

void system_log_add(const struct system_log *log, log_rows_fn *fill, const void *context) {
    TRACK(tracker_root());
    LOCK(&mutex);
    if (!running) return;
    struct log_state *state = state_of(log);
    if (state->overflowing) return;
    if (!state->pending.block) state->pending = rows_of(&table_schema(state->table)->stored);
    fill(context, &state->pending);
    size_t rows = state->pending.block->rows;
    state->overflowing = rows % 64 == 0 && block_bytes(state->pending.block) > MAX_PENDING_BYTES;
    if (state->due_ms && rows != FLUSH_ROWS && !state->overflowing) return;
    state->due_ms = state->due_ms ? 1 : clock_ms() + state->flush_interval_ms;
    condition_signal(&changed);
}

void system_log_add_time(struct rows *rows, uint64_t time_us) {
    int64_t time_s = (int64_t)(time_us / 1000000);
    rows_int(rows, (time_s + time_zone_offset(time_zone_server(), time_s)) / 86400);
    rows_int(rows, time_s);
    rows_uint(rows, time_us);
}

static void trim(const struct log_state *state) {
    uint64_t bytes = table_totals(state->table).bytes;
    if (bytes <= state->max_bytes) return;
    AUTO(part_list) parts = {0};
    table_active_parts(state->table, &parts);
    for (size_t i = 0; i + 1 < parts.count && bytes > state->max_bytes; i++) {
        bytes -= parts.items[i]->size;
        table_drop_range(state->table, &parts.items[i]->name, NULL);
    }
}

static int flush(struct log_state *state, struct error *err) {
    TRACK(tracker_root());
    LOCK(&flushing);
    AUTO(rows) taken = {0};
    {
        LOCK(&mutex);
        SWAP(taken, state->pending);
        if (state->overflowing)
            log_warning("system.%s fell behind, and has lost some rows", state->log->name);
        state->overflowing = false;
        state->due_ms = 0;
    }
    if (!taken.block) return 0;
    TRY(table_insert(state->table, taken.block, &(struct insert_options){.max_threads = 1}, err));
    trim(state);
    return 0;
}

int system_logs_flush(struct error *err) {
    for (size_t i = 0; i < REGISTRY_COUNT(system_log); i++) TRY(flush(&states[i], err));
    return 0;
}

// The next log that is due, or NULL when the server stops.
static struct log_state *wait_for_work(void) {
    LOCK(&mutex);
    while (running) {
        struct log_state *next = NULL;
        for (size_t i = 0; i < REGISTRY_COUNT(system_log); i++)
            if (states[i].due_ms && (!next || states[i].due_ms < next->due_ms)) next = &states[i];
        if (!next)
            condition_wait(&changed, &mutex);
        else if (next->due_ms <= clock_ms())
            return next;
        else
            condition_wait_until(&changed, &mutex, next->due_ms);
    }
    return NULL;
}

static void flush_in_background(UNUSED void *argument) {
    struct error err;
    for (struct log_state *state; (state = wait_for_work());)
        if (flush(state, &err))
            log_warning("system.%s has lost some rows: %s", state->log->name, err.message);
    if (system_logs_flush(&err)) log_warning("The system logs lost their end: %s", err.message);
}

int system_log_read(const struct system_log *log, struct query *query,
                    const struct read_request *request, struct stream **out, struct error *err) {
    return merge_tree_read(state_of(log)->table, query, request, out, err);
}

static int schema_of_log(const struct system_log *log, struct schema **out, struct error *err) {
    AUTO(arena) arena = {0};
    const struct header *header = header_named(&arena, log->columns);
    struct create_table create = {0};
    for (const struct field *field = header->items; field < header->items + header->count; field++)
        ARENA_PUSH(&arena, &create.columns,
                   (struct column_declaration){.name = field->name, .type = field->type->name});
    return schema_create(&create, out, err);
}

static struct uuid uuid_of_columns(const struct system_log *log, size_t text_size) {
    AUTO_FREE char *identity = mem_printf("%s(%.*s)", log->name, (int)text_size, log->columns);
    struct hash128 hash = hash128_bytes(identity, strlen(identity));
    return (struct uuid){hash.high, hash.low};
}

// That of the table in `record` if its columns are the log's first ones, or else a new one.
static struct uuid choose_uuid(const struct system_log *log, struct slice record) {
    for (const char *end = log->columns; (end = strchr(end + 1, ','));) {
        struct uuid uuid = uuid_of_columns(log, end - log->columns);
        if (record.size == 1 + sizeof uuid && !memcmp(record.data + 1, &uuid, sizeof uuid))
            return uuid;
    }
    return uuid_of_columns(log, strlen(log->columns));
}

// Sets the uuid, and drops the table that the log had before if that is another.
static int adopt_uuid(struct storage *storage, const struct system_log *log,
                      struct table_options *chosen, struct error *err) {
    struct table_options options = *chosen;
    AUTO_FREE char *key = mem_printf("system_log/%s", options.name);
    AUTO(buffer) stored = {0};
    AUTO(buffer) record = {0};
    bool found = false;
    TRY(catalog_get(storage_catalog(storage), key, &stored, &found, err));
    options.uuid = chosen->uuid = choose_uuid(log, buffer_slice(&stored));
    buffer_put(&record, RECORD_VERSION);
    buffer_append(&record, &options.uuid, sizeof options.uuid);
    if (slice_equal(buffer_slice(&stored), buffer_slice(&record))) return 0;
    AUTO(catalog_batch) batch = {0};
    catalog_put(&batch, key, buffer_slice(&record));
    if (stored.size != record.size) return catalog_commit_lazy(storage_catalog(storage), &batch), 0;
    memcpy(&options.uuid, stored.data + 1, sizeof options.uuid);
    AUTO(table) *old = NULL;
    TRY(table_open(storage, &options, &old, err));
    return table_drop(old, &batch, err);
}

static int open_log(struct server *server, struct log_state *state, struct error *err) {
    const struct system_log *log = state->log;
    const struct xml *section = xml_find(server->config->root, log->name);
    TRY(xml_uint(section, "flush_interval_milliseconds", &state->flush_interval_ms, err));
    TRY(xml_uint(section, "max_size_bytes", &state->max_bytes, err));
    AUTO(schema) *schema = NULL;
    TRY(schema_of_log(log, &schema, err));
    struct table_settings settings;
    settings_init(table_setting_list(), &settings);
    settings.max_bytes_to_merge_at_max_space_in_pool = state->max_bytes / PARTS_PER_LIMIT;
    settings.old_parts_lifetime = settings.cleanup_delay_period = 0;
    struct table_options options = {{0}, "system", log->name, schema, &settings, NULL};
    TRY(adopt_uuid(server->storage, log, &options, err));
    if (!table_open(server->storage, &options, &state->table, err)) return 0;
    log_error("system.%s cannot be opened, and starts anew: %s", log->name, err->message);
    AUTO(catalog_batch) batch = {0};
    part_store_disown(options.uuid, &batch);
    TRY(catalog_commit(storage_catalog(server->storage), &batch, err));
    return table_open(server->storage, &options, &state->table, err);
}

static void close_logs(void) {
    for (size_t i = 0; i < REGISTRY_COUNT(system_log); i++) {
        if (states[i].table) table_close(states[i].table);
        table_unref(states[i].table);
        rows_cleanup(&states[i].pending);
    }
    mem_free(MOVE(states));
}

static void set_running(bool value) {
    LOCK(&mutex);
    running = value;
    condition_signal(&changed);
}

static int start_logs(struct server *server, struct error *err) {
    states = mem_alloc(REGISTRY_COUNT(system_log) * sizeof *states);
    for (size_t i = 0; i < REGISTRY_COUNT(system_log); i++) {
        states[i] = (struct log_state){.log = REGISTRY_AT(system_log, i),
                                       .flush_interval_ms = DEFAULT_FLUSH_INTERVAL_MS,
                                       .max_bytes = DEFAULT_MAX_BYTES};
        int code = open_log(server, &states[i], err);
        if (code) return close_logs(), code;
    }
    set_running(true);
    flusher = thread_start("system-logs", flush_in_background, NULL);
    return 0;
}

static void stop_logs(UNUSED struct server *server) {
    set_running(false);
    pthread_join(flusher, NULL);
    close_logs();
}

// Before the tables and after them, so that part_log misses nothing that they do.
REGISTER(service, system_logs) = {SERVICE_ENGINES, .start = start_logs, .stop = stop_logs};
