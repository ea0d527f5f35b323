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
    block_destroy(list->fields);
    *list = (struct message_list){0};
}

const struct header *kafka_virtual_columns(const struct kafka_settings *settings,
                                           struct arena *arena) {
    return header_named(arena, kafka_streams_errors(settings) ? VIRTUAL_COLUMNS
                                   ", _raw_message String, _error String"
                                                              : VIRTUAL_COLUMNS);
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

void message_list_add(struct message_list *list, const rd_kafka_message_t *message) {
    if (!list->fields) {
        AUTO(arena) arena = {0};
        list->fields = block_empty(header_named(&arena, VIRTUAL_COLUMNS ", value String"));
        list->first_offset = message->offset;
    }
    struct column **columns = list->fields->columns;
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
    column_push_string(columns[RAW], bytes_of(message->payload, message->len));
    list->last_offset = message->offset;
    list->count = ++list->fields->rows;
}

size_t message_list_bytes(const struct message_list *list) {
    return list->fields ? block_bytes(list->fields) : 0;
}

struct parsing {
    const struct kafka_settings *settings;
    struct read_options options;
    struct column *const *fields;
    struct block *rows;
    struct buffer origins;        // for each row, the uint32 number of its message
    struct column *raws, *errors; // NULL unless errors are streamed
    uint64_t skipped;
};

static void parsing_cleanup(struct parsing *p) {
    block_destroy(p->rows);
    buffer_cleanup(&p->origins);
    column_unref(p->raws);
    column_unref(p->errors);
}

// `failure` is NULL for a row that has been parsed.
static void note_row(struct parsing *p, size_t message, const struct error *failure) {
    buffer_put_u32(&p->origins, message);
    if (!p->errors) return;
    column_push_string(p->raws, failure ? column_string(p->fields[RAW], message) : slice_of(""));
    column_push_string(p->errors, slice_of(failure ? failure->message : ""));
}

static int add_rows(struct parsing *p, struct slice value, struct error *err) {
    AUTO(input) input = input_of(value);
    AUTO(format_reader) *reader = NULL;
    TRY(format_reader_create(p->settings->format, &input, &p->options, &reader, err));
    for (;;) {
        AUTO(parsed_block) parsed = {0};
        TRY(format_read(reader, &parsed, err));
        if (!parsed.block) return 0;
        TRY(block_append(p->rows, parsed.block, 0, parsed.block->rows, err));
    }
}

static int handle_malformed(struct parsing *p, size_t message, struct error *err) {
    struct block *rows = p->rows;
    rows->rows = p->origins.size / sizeof(uint32_t);
    for (size_t i = 0; i < rows->count; i++) column_truncate(rows->columns[i], rows->rows);
    error_prefix(err, "In the message of topic %.*s, partition %ld, offset %ld: ",
                 SLICE_ARGS(column_get_string(p->fields[TOPIC], message)),
                 column_get_int(p->fields[PARTITION], message),
                 column_get_int(p->fields[OFFSET], message));
    if (p->errors) {
        for (size_t i = 0; i < rows->count; i++) column_push_default(rows->columns[i]);
        rows->rows++;
        return note_row(p, message, err), 0;
    }
    if (++p->skipped > p->settings->kafka_skip_broken_messages) return error_nonzero(err->code);
    if (p->skipped == 1) log_warning("A Kafka table skips a message. %s", err->message);
    return 0;
}

// A message without a value is Kafka's own tombstone, and has no row.
static int add_message(struct parsing *p, size_t message, struct error *err) {
    struct slice value = column_string(p->fields[RAW], message);
    size_t first = p->rows->rows;
    int code = value.size ? add_rows(p, value, err) : 0;
    if (code == ERR_MEMORY_LIMIT_EXCEEDED) return code;
    if (code) return handle_malformed(p, message, err);
    for (size_t row = first; row < p->rows->rows; row++) note_row(p, message, NULL);
    return 0;
}

int messages_parse(struct query *query, const struct kafka_settings *settings,
                   const struct header *stored, const struct message_list *messages,
                   struct block **out, struct error *err) {
    AUTO(parsing) p = {settings,
                       {stored, &settings->formats, .max_threads = 1, .context = &query->functions},
                       messages->fields->columns,
                       block_empty(stored)};
    if (kafka_streams_errors(settings)) {
        p.raws = column_empty(type_of(TYPE_STRING));
        p.errors = column_empty(type_of(TYPE_STRING));
    }
    for (size_t i = 0; i < messages->count; i++) {
        if (i % CHECK_INTERVAL == 0) TRY(query_check(query, err));
        TRY(add_message(&p, i, err));
    }
    AUTO(block) *all = block_create(stored->count + (p.errors ? ERROR + 1 : RAW), p.rows->rows);
    struct column **virtual = all->columns + stored->count;
    for (size_t i = 0; i < stored->count; i++) all->columns[i] = column_ref(p.rows->columns[i]);
    for (size_t i = 0; i < RAW; i++)
        TRY(column_gather(p.fields[i], (const void *)p.origins.data, all->rows, &virtual[i], err));
    if (p.errors) virtual[RAW] = MOVE(p.raws), virtual[ERROR] = MOVE(p.errors);
    *out = MOVE(all);
    return 0;
}
