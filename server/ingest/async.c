// Each client parses and completes its own rows before it comes here. What can still fail on a row,
// as a key or a view can, fails before anything is stored, and then each client writes alone.
#include "server/ingest/async.h"

#include "base/clock.h"
#include "base/mutex.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/ingest/outlet.h"
#include "server/ingest/squash.h"

enum { CHECK_INTERVAL_MS = 100, LONGEST_WAIT_MS = 3600 * 1000 };

enum outcome { OUTCOME_PENDING, OUTCOME_STORED, OUTCOME_FAILED, OUTCOME_WRITE_ALONE };

// Lives on its client's stack.
struct member {
    struct query *query;
    const struct block *block;
    size_t bytes;
    struct error *err;
    enum outcome outcome;
};

// Lives on the stack of its first member.
struct gathering {
    struct table_name name;
    const struct relation *table;
    struct hash128 key; // of what its members have in common
    VECTOR(struct member *) members;
    size_t bytes;
    uint64_t number, opened_us, last_joined_ms;
    bool is_closed; // it takes no more members
    struct condition closed;
};

STATIC_MUTEX(mutex, LOCK_LEAF); // guards all of the above
static struct condition settled;
static VECTOR(struct gathering *) gatherings;
static uint64_t next_number;

// An insert that is to be recognised when it is repeated needs a token of its own. A Distributed
// table may take half of a block and then fail, so its shards do the gathering.
bool async_insert_applies(const struct query *query, const struct relation *table) {
    const struct query_settings *settings = &query->settings;
    return settings->async_insert && !settings->async_insert_deduplicate &&
           !settings->insert_deduplication_token[0] && !table->methods->describe_shards;
}

static struct hash128 key_of(const struct query *query, const struct relation *table) {
    struct setting_list list = query_setting_list();
    AUTO(buffer) text = {0};
    buffer_put_u64(&text, (uintptr_t)table->schema); // which no other table has
    buffer_put_string(&text, slice_of(query->user));
    for (size_t i = 0; i < list.count; i++) {
        if (!query_setting_is_changed(&query->settings, i) ||
            text_equal(list.items[i].name, "log_comment"))
            continue;
        buffer_printf(&text, "%c%zu=", '\0', i);
        setting_print(&list.items[i], &query->settings, &text);
    }
    return hash128_bytes(text.data, text.size);
}

static void close_gathering(struct gathering *gathering) {
    gathering->is_closed = true;
    condition_signal(&gathering->closed);
}

// Returns the gathering that it joined: `own` if no other was open.
static struct gathering *join(struct gathering *own, struct member *member) {
    const struct query_settings *settings = &member->query->settings;
    struct gathering *joined = own;
    LOCK(&mutex);
    EACH (other, &gatherings)
        if (!(*other)->is_closed && hash128_equal((*other)->key, own->key)) joined = *other;
    if (joined == own) {
        own->number = next_number++;
        VECTOR_PUSH(&gatherings, own);
    }
    VECTOR_PUSH(&joined->members, member);
    joined->bytes += member->bytes;
    joined->last_joined_ms = clock_ms();
    if (joined->bytes >= settings->async_insert_max_data_size ||
        joined->members.count >= settings->async_insert_max_query_number)
        close_gathering(joined);
    return joined;
}

// Whether it is closed by the time this returns, which is soon.
static bool closes_soon(struct gathering *gathering, const struct query_settings *settings,
                        uint64_t latest_ms) {
    LOCK(&mutex);
    uint64_t lull_ms = MIN(settings->async_insert_busy_timeout_min_ms, (uint64_t)LONGEST_WAIT_MS);
    if (settings->async_insert_use_adaptive_busy_timeout)
        latest_ms = MIN(latest_ms, gathering->last_joined_ms + lull_ms);
    if (clock_ms() >= latest_ms) gathering->is_closed = true;
    if (!gathering->is_closed)
        condition_wait_until(&gathering->closed, &mutex,
                             MIN(latest_ms, clock_ms() + CHECK_INTERVAL_MS));
    return gathering->is_closed;
}

static int await_members(struct gathering *gathering, struct query *query, struct error *err) {
    uint64_t latest_ms =
        clock_ms() + MIN(query->settings.async_insert_busy_timeout_ms, (uint64_t)LONGEST_WAIT_MS);
    while (!closes_soon(gathering, &query->settings, latest_ms)) TRY(query_check(query, err));
    return 0;
}

static int write_together(const struct gathering *gathering, struct outlet *outlet,
                          struct error *err) {
    AUTO(squasher) squasher = {&gathering->table->schema->stored};
    AUTO(block) *block = NULL;
    EACH (member, &gathering->members) squasher_add(&squasher, block_share((*member)->block));
    TRY(squasher_take(&squasher, query_threads(outlet->query), &block, err));
    if (outlet->fanout && gathering->members.count > 1)
        TRY(fanout_rehearse(outlet->fanout, block, err));
    return outlet_write(outlet, block, err);
}

// Tells the other members. Returns how many there were in all.
static size_t settle(struct gathering *gathering, enum outcome outcome, const struct error *err) {
    LOCK(&mutex);
    size_t count = gathering->members.count;
    for (size_t i = 0; i < count; i++) {
        gathering->members.items[i]->outcome = outcome;
        if (i && outcome == OUTCOME_FAILED) *gathering->members.items[i]->err = *err;
    }
    for (size_t i = 0; i < gatherings.count; i++)
        if (gatherings.items[i] == gathering) VECTOR_REMOVE(&gatherings, i);
    if (!gatherings.count) VECTOR_FREE(&gatherings);
    VECTOR_FREE(&gathering->members);
    condition_broadcast(&settled);
    return count;
}

static int lead(struct gathering *gathering, struct member *self, struct outlet *outlet,
                struct error *err) {
    int code = await_members(gathering, self->query, err);
    if (!code) code = write_together(gathering, outlet, err);
    bool may_be_stored = outlet->blocks || code == ERR_UNKNOWN_STATUS_OF_INSERT;
    enum outcome outcome = !code           ? OUTCOME_STORED
                           : may_be_stored ? OUTCOME_FAILED
                                           : OUTCOME_WRITE_ALONE;
    size_t count = settle(gathering, outcome, err);
    // The others count their own rows.
    if (!code) self->query->progress.written_rows -= outlet->rows - self->block->rows;
    return outcome == OUTCOME_WRITE_ALONE && count > 1 ? outlet_write(outlet, self->block, err)
                                                       : code;
}

// With `leaves`, the member takes its rows back if they are not being written yet.
static bool is_over_soon(struct gathering *gathering, struct member *self, bool leaves) {
    LOCK(&mutex);
    if (self->outcome != OUTCOME_PENDING) return true;
    for (size_t i = 0; leaves && !gathering->is_closed && i < gathering->members.count; i++) {
        if (gathering->members.items[i] != self) continue;
        VECTOR_REMOVE(&gathering->members, i);
        gathering->bytes -= self->bytes;
        self->outcome = OUTCOME_WRITE_ALONE; // which fails at once, with the reason
        return true;
    }
    condition_wait_until(&settled, &mutex, clock_ms() + CHECK_INTERVAL_MS);
    return self->outcome != OUTCOME_PENDING;
}

static int follow(struct gathering *gathering, struct member *self, struct outlet *outlet,
                  struct error *err) {
    struct error cause;
    while (!is_over_soon(gathering, self, query_check(self->query, &cause))) continue;
    if (self->outcome == OUTCOME_WRITE_ALONE) return outlet_write(outlet, self->block, err);
    if (self->outcome == OUTCOME_FAILED) return error_nonzero(err->code);
    query_count_written(self->query, self->block->rows, self->bytes);
    return 0;
}

int async_insert(struct query *query, struct table_name name, struct relation *table,
                 const struct block *block, struct error *err) {
    struct query *writer = query_create_part(query);
    writer->settings.insert_deduplicate = false; // a retry would come with other company
    struct outlet outlet;
    TRY(outlet_open(&outlet, writer, name, table, err));
    struct member self = {query, block, block_bytes(block), err};
    struct gathering own = {name, table, key_of(query, table), .opened_us = wall_clock_us()};
    struct gathering *joined = join(&own, &self);
    TRY((joined == &own ? lead : follow)(joined, &self, &outlet, err));
    return outlet_finish(&outlet, err);
}

// Closes those that were opened before `*end`, which it sets the first time.
static bool flushes_soon(uint64_t *end) {
    LOCK(&mutex);
    *end = MIN(*end, next_number);
    EACH (gathering, &gatherings)
        if ((*gathering)->number < *end) close_gathering(*gathering);
    if (!gatherings.count || gatherings.items[0]->number >= *end) return true;
    condition_wait_until(&settled, &mutex, clock_ms() + CHECK_INTERVAL_MS);
    return false;
}

static int run_flush(struct query *query, UNUSED const struct statement *statement,
                     struct error *err) {
    for (uint64_t end = UINT64_MAX; !flushes_soon(&end);) TRY(query_check(query, err));
    return 0;
}

REGISTER(statement_handler, flush_async_inserts) = {STATEMENT_SYSTEM, SYSTEM_FLUSH_ASYNC_INSERTS,
                                                    .run = run_flush};

static int fill_waiting(UNUSED struct query *query, UNUSED const struct read_request *request,
                        struct rows *rows, UNUSED struct error *err) {
    LOCK(&mutex);
    EACH (each, &gatherings) {
        const struct gathering *gathering = *each;
        const struct query *first = gathering->members.items[0]->query;
        rows_text(rows, first->text);
        rows_text(rows, gathering->name.database);
        rows_text(rows, gathering->name.table);
        rows_text(rows, first->statement->insert.format);
        rows_uint(rows, gathering->opened_us);
        rows_uint(rows, gathering->bytes);
        struct column *ids = rows_cell(rows), *sizes = rows_cell(rows);
        EACH (member, &gathering->members) {
            column_push_string(ids->children[0], slice_of((*member)->query->id));
            column_push_uint(sizes->children[0], (*member)->bytes);
        }
        column_push_nested(ids);
        column_push_nested(sizes);
    }
    return 0;
}

REGISTER(system_table, asynchronous_inserts) = {
    "asynchronous_inserts",
    "query String, database String, table String, format String, first_update DateTime64(6), "
    "total_bytes UInt64, entries.query_id Array(String), entries.bytes Array(UInt64)",
    fill_waiting};
