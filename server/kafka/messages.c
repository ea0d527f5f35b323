#include "server/kafka/messages.h"

#include "base/log.h"
#include "server/context/system_table.h"

enum { CHECK_INTERVAL = 1024 };

#define VIRTUAL_COLUMNS                                                                            \
    "_topic LowCardinality(String), _key String, _offset UInt64, _partition UInt64, "              \
    "_timestamp Nullable(DateTime), _timestamp_ms Nullable(DateTime64(3)), "                       \
    "_headers.name Array(String), _headers.value Array(String)"

enum { TOPIC, KEY, OFFSET, PARTITION, TIME, TIME_MS, HEADER_NAMES, HEADER_VALUES, RAW, ERROR };

void message_list_cleanup(struct message_list *list) {
    EACH (message, list) rd_kafka_message_destroy(*message);
    VECTOR_FREE(list);
}

const struct header *kafka_virtual_columns(const struct kafka_settings *settings,
                                           struct arena *arena) {
    return header_named(arena, kafka_streams_errors(settings) ? VIRTUAL_COLUMNS
                                   ", _raw_message String, _error String"
                                                              : VIRTUAL_COLUMNS);
}

struct parsing {
    const struct kafka_settings *settings;
    struct read_options options;
    struct block *rows, *virtual;
    uint64_t skipped;
};

static void parsing_cleanup(struct parsing *p) {
    block_destroy(p->rows);
    block_destroy(p->virtual);
}

static struct slice bytes_of(const void *data, size_t size) {
    return SLICE(data ? data : "", data ? size : 0);
}

static void add_headers(struct column *names, struct column *values,
                        const rd_kafka_message_t *message) {
    rd_kafka_headers_t *headers = NULL;
    const char *name = NULL;
    const void *value = NULL;
    size_t size = 0;
    bool has_any = !rd_kafka_message_headers(message, &headers);
    for (size_t i = 0; has_any && !rd_kafka_header_get_all(headers, i, &name, &value, &size); i++) {
        column_push_string(names->children[0], slice_of(name));
        column_push_string(values->children[0], bytes_of(value, size));
    }
    column_push_nested(names);
    column_push_nested(values);
}

// `failure` is NULL for a row that has been parsed.
static void add_virtual_row(struct block *virtual, const rd_kafka_message_t *message,
                            const struct error *failure) {
    struct column **columns = virtual->columns;
    int64_t time_ms = rd_kafka_message_timestamp(message, NULL);
    column_push_string(columns[TOPIC], slice_of(rd_kafka_topic_name(message->rkt)));
    column_push_string(columns[KEY], bytes_of(message->key, message->key_len));
    column_push_int(columns[OFFSET], message->offset);
    column_push_int(columns[PARTITION], message->partition);
    if (time_ms < 0) {
        column_push_default(columns[TIME]);
        column_push_default(columns[TIME_MS]);
    } else {
        column_push_int(columns[TIME], time_ms / 1000);
        column_push_int(columns[TIME_MS], time_ms);
    }
    add_headers(columns[HEADER_NAMES], columns[HEADER_VALUES], message);
    virtual->rows++;
    if (virtual->count <= RAW) return;
    column_push_string(columns[RAW], bytes_of(failure ? message->payload : NULL, message->len));
    column_push_string(columns[ERROR], slice_of(failure ? failure->message : ""));
}

static int add_rows(struct parsing *p, const rd_kafka_message_t *message, struct error *err) {
    AUTO(input) input = input_of(bytes_of(message->payload, message->len));
    AUTO(format_reader) *reader = NULL;
    TRY(format_reader_create(p->settings->format, &input, &p->options, &reader, err));
    for (;;) {
        AUTO(parsed_block) parsed = {0};
        TRY(format_read(reader, &parsed, err));
        if (!parsed.block) return 0;
        TRY(block_append(p->rows, parsed.block, 0, parsed.block->rows, err));
    }
}

static int handle_malformed(struct parsing *p, const rd_kafka_message_t *message,
                            struct error *err) {
    struct block *rows = p->rows;
    rows->rows = p->virtual->rows;
    for (size_t i = 0; i < rows->count; i++) column_truncate(rows->columns[i], rows->rows);
    error_prefix(err, "In the message of topic %s, partition %d, offset %ld: ",
                 rd_kafka_topic_name(message->rkt), message->partition, message->offset);
    if (kafka_streams_errors(p->settings)) {
        for (size_t i = 0; i < rows->count; i++) column_push_default(rows->columns[i]);
        rows->rows++;
        return add_virtual_row(p->virtual, message, err), 0;
    }
    if (++p->skipped > p->settings->kafka_skip_broken_messages) return error_nonzero(err->code);
    if (p->skipped == 1) log_warning("A Kafka table skips a message. %s", err->message);
    return 0;
}

// A message without a value is Kafka's own tombstone, and has no row.
static int add_message(struct parsing *p, const rd_kafka_message_t *message, struct error *err) {
    int code = message->len ? add_rows(p, message, err) : 0;
    if (code == ERR_MEMORY_LIMIT_EXCEEDED) return code;
    if (code) return handle_malformed(p, message, err);
    while (p->virtual->rows < p->rows->rows) {
        add_virtual_row(p->virtual, message, NULL);
        if (p->virtual->rows % CHECK_INTERVAL == 0) TRY(tracker_check(err));
    }
    return 0;
}

int messages_parse(struct query *query, const struct kafka_settings *settings,
                   const struct header *stored, const struct message_list *messages,
                   struct block **out, struct error *err) {
    AUTO(arena) arena = {0};
    AUTO(parsing) p = {settings,
                       {stored, &settings->formats, .max_threads = 1, .context = &query->functions},
                       block_empty(stored),
                       block_empty(kafka_virtual_columns(settings, &arena))};
    for (size_t i = 0; i < messages->count; i++) {
        if (i % CHECK_INTERVAL == 0) TRY(query_check(query, err));
        TRY(add_message(&p, messages->items[i], err));
    }
    struct block *all = *out = block_create(stored->count + p.virtual->count, p.rows->rows);
    for (size_t i = 0; i < all->count; i++)
        all->columns[i] = column_ref(i < stored->count ? p.rows->columns[i]
                                                       : p.virtual->columns[i - stored->count]);
    return 0;
}
