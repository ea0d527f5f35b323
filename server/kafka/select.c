// A SELECT from a Kafka table, for looking at a topic: one block from the group's committed offsets
// on. It does not join the group.
#include "base/clock.h"
#include "server/context/databases.h"
#include "server/ingest/dependents.h"
#include "server/kafka/consumer.h"

enum { CHECK_INTERVAL_MS = 100, MAX_BYTES = 128 << 20 };

struct peek {
    struct stream stream;
    struct query *query;
    struct kafka_table *table;
    uint64_t limit; // of messages
    struct block *rows;
};

static int check_allowed(const struct peek *peek, struct error *err) {
    struct table_label label = engine_table_label(&peek->table->base);
    if (!peek->query->settings.stream_like_engine_allow_direct_select)
        return FAIL_HINT(err, ERR_QUERY_NOT_ALLOWED,
                         "Create a materialized view, or set "
                         "stream_like_engine_allow_direct_select = 1.",
                         "The Kafka table %s.%s is not for reading directly", label.database,
                         label.table);
    if (!dependents_of(peek->query, (struct table_name){label.database, label.table}).count)
        return 0;
    return FAIL(err, ERR_QUERY_NOT_ALLOWED,
                "The Kafka table %s.%s feeds materialized views, so it cannot be read directly",
                label.database, label.table);
}

static int list_partitions(rd_kafka_t *client, const char *name,
                           rd_kafka_topic_partition_list_t *out, struct error *err) {
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    rd_kafka_resp_err_t code =
        topic ? rd_kafka_metadata(client, false, topic, &metadata, KAFKA_REQUEST_TIMEOUT_MS)
              : rd_kafka_last_error();
    for (int i = 0; metadata && i < metadata->topic_cnt; i++) {
        const rd_kafka_metadata_topic_t *found = &metadata->topics[i];
        code = found->err;
        for (int j = 0; j < found->partition_cnt; j++)
            rd_kafka_topic_partition_list_add(out, name, found->partitions[j].id);
    }
    if (metadata) rd_kafka_metadata_destroy(metadata);
    if (topic) rd_kafka_topic_destroy(topic);
    AUTO_FREE char *what = mem_printf("list the partitions of topic %s", name);
    return kafka_check(code, what, err);
}

// Until each partition has ended, or the block is full or due. `read` gets the offsets to commit.
static int gather(const struct peek *peek, rd_kafka_t *client,
                  rd_kafka_topic_partition_list_t *read, struct message_list *messages,
                  struct error *err) {
    uint64_t interval_ms = peek->table->settings.kafka_flush_interval_ms;
    uint64_t due_ms = clock_ms() + MAX(interval_ms, (uint64_t)KAFKA_REQUEST_TIMEOUT_MS);
    for (int open = read->cnt; open && messages->count < peek->limit &&
                               message_list_bytes(messages) < MAX_BYTES && clock_ms() < due_ms;) {
        TRY(query_check(peek->query, err));
        AUTO(rd_kafka_message_s) *message = rd_kafka_consumer_poll(client, CHECK_INTERVAL_MS);
        if (!message) continue;
        bool has_ended = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        if (!has_ended) TRY(kafka_check(message->err, "read from Kafka", err));
        rd_kafka_topic_partition_t *partition = rd_kafka_topic_partition_list_find(
            read, rd_kafka_topic_name(message->rkt), message->partition);
        if (has_ended) {
            open -= !partition->opaque;
            partition->opaque = read;
            continue;
        }
        partition->offset = message->offset + 1;
        message_list_add(messages, message);
        TRY(tracker_check(err));
    }
    return 0;
}

static int start(struct stream *stream, struct error *err) {
    struct peek *peek = CONTAINER_OF(stream, struct peek, stream);
    const struct kafka_settings *settings = &peek->table->settings;
    TRY(check_allowed(peek, err));
    AUTO(rd_kafka_conf_s) *conf = NULL;
    AUTO(rd_kafka_s) *client = NULL;
    AUTO(rd_kafka_topic_partition_list_s) *partitions = rd_kafka_topic_partition_list_new(1);
    AUTO(message_list) messages = {0};
    TRY(kafka_configure(peek->table->server->config, settings, &conf, err));
    TRY(kafka_open(&conf, &client, err));
    EACH (topic, &settings->topics) TRY(list_partitions(client, *topic, partitions, err));
    TRY(kafka_check(rd_kafka_assign(client, partitions), "read from Kafka", err));
    TRY(gather(peek, client, partitions, &messages, err));
    if (!messages.count) return 0;
    TRY(messages_parse(peek->query, settings, &peek->table->base.relation.schema->stored, &messages,
                       &peek->rows, err));
    return settings->kafka_commit_on_select ? kafka_commit(client, peek->query, partitions, err)
                                            : 0;
}

static int next_block(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                      struct error *err) {
    struct peek *peek = CONTAINER_OF(stream, struct peek, stream);
    const struct relation *relation = &peek->table->base.relation;
    const struct header *stored = &relation->schema->stored;
    AUTO(block) *all = MOVE(peek->rows);
    *out = (struct chunk){0};
    if (!all) return 0;
    TRY(query_count_read(peek->query, all->rows, block_bytes(all), err));
    out->block = block_create(stream->header->count, all->rows);
    for (size_t i = 0; i < out->block->count; i++) {
        const char *name = stream->header->items[i].name;
        ptrdiff_t at = header_find(stored, name);
        if (at < 0) at = (ptrdiff_t)stored->count + header_find(relation->virtual_columns, name);
        out->block->columns[i] = column_ref(all->columns[at]);
    }
    return 0;
}

static void release(void *peek) { block_destroy(((struct peek *)peek)->rows); }

// Nothing happens before the stream starts, as a view's SELECT is planned over the table too.
int kafka_read(struct relation *relation, struct query *query, const struct read_request *request,
               struct stream **out, UNUSED struct error *err) {
    struct kafka_table *table = CONTAINER_OF(relation, struct kafka_table, base.relation);
    struct peek *peek = ARENA_NEW(&query->arena, peek);
    *peek = (struct peek){{request->columns, 1, next_block, .start = start},
                          query,
                          table,
                          table->settings.kafka_max_block_size};
    if (request->limit && !request->filter && table->settings.kafka_commit_on_select)
        peek->limit = MIN(peek->limit, request->limit);
    arena_defer(&query->arena, release, peek);
    *out = stream_label(query, &peek->stream, "ReadFromKafka", NULL);
    return 0;
}
