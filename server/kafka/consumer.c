#include "server/kafka/consumer.h"

#include "base/clock.h"
#include "base/log.h"
#include "server/context/databases.h"
#include "server/ingest/dependents.h"

enum {
    POLL_MS = 500, // the longest that stopping takes
    MAX_GATHERED_BYTES = 128 << 20,
    MEMORY_SHARE =
        16, // of the server's, for a table's messages: their rows take several times more
    STABLE_MS = 10000,
};

// What has been gathered since the last flush, over all partitions.
struct gathering {
    uint64_t messages, bytes;
    uint64_t due_ms; // 0 while there is nothing
};

void consumer_init(struct consumer *consumer, struct kafka_table *table) {
    *consumer = (struct consumer){table, .mutex = MUTEX_INIT(LOCK_LEAF)};
    feeder_init(&consumer->feeder, table->server);
}

void consumer_cleanup(struct consumer *consumer) {
    feeder_cleanup(&consumer->feeder);
    mem_free(consumer->member_id);
    VECTOR_FREE(&consumer->lanes);
    EACH (failure, &consumer->failures) mem_free(failure->text);
    VECTOR_FREE(&consumer->failures);
}

void consumer_note_failure(struct consumer *consumer, const struct error *failure) {
    if (consumer->feeder.stopping || consumer->feeder.server->stopping) return;
    struct table_label label = engine_table_label(&consumer->table->base);
    struct error_text text = error_describe(failure);
    LOCK(&consumer->mutex);
    bool is_repeat = false;
    for (size_t i = consumer->failures.count; i-- > 0 && !is_repeat;) {
        is_repeat = text_equal(consumer->failures.items[i].text, text.text);
        if (!is_repeat && (i || consumer->failures.count < KEPT_FAILURES)) continue;
        mem_free(consumer->failures.items[i].text);
        VECTOR_REMOVE(&consumer->failures, i);
    }
    VECTOR_PUSH(&consumer->failures, {wall_clock_s(), mem_strdup(text.text)});
    if (!is_repeat)
        log_warning("In the Kafka table %s.%s: %s", label.database, label.table, failure->message);
}

static struct lane *find_lane(const struct consumer *consumer, const char *topic,
                              int32_t partition) {
    EACH (lane, &consumer->lanes)
        if ((*lane)->partition == partition && text_equal((*lane)->topic, topic)) return *lane;
    return NULL;
}

// Those that are listed, or all for NULL. What they have gathered is the next owner's to read.
static void drop_lanes(struct consumer *consumer, const rd_kafka_topic_partition_list_t *listed) {
    LOCK(&consumer->mutex);
    for (size_t i = consumer->lanes.count; i-- > 0;) {
        struct lane *lane = consumer->lanes.items[i];
        if (listed && !rd_kafka_topic_partition_list_find(listed, lane->topic, lane->partition))
            continue;
        lane_destroy(lane);
        VECTOR_REMOVE(&consumer->lanes, i);
    }
}

static void add_lanes(struct consumer *consumer, const rd_kafka_topic_partition_list_t *listed) {
    char *id = rd_kafka_memberid(consumer->client);
    LOCK(&consumer->mutex);
    mem_free(consumer->member_id);
    consumer->member_id = mem_strdup(id);
    rd_kafka_mem_free(consumer->client, id);
    for (int i = 0; i < listed->cnt; i++) {
        struct lane *lane = NEW(lane);
        *lane = (struct lane){mem_strdup(listed->elems[i].topic), listed->elems[i].partition,
                              RD_KAFKA_OFFSET_INVALID};
        VECTOR_PUSH(&consumer->lanes, lane);
    }
}

static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *partitions, void *context) {
    struct consumer *consumer = context;
    bool assigns = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    bool is_partial = text_equal(rd_kafka_rebalance_protocol(client), "COOPERATIVE");
    consumer->rebalanced_s = wall_clock_s();
    ++*(assigns ? &consumer->assignments : &consumer->revocations);
    drop_lanes(consumer, is_partial ? partitions : NULL);
    if (assigns)
        add_lanes(consumer, partitions);
    else
        rd_kafka_resume_partitions(client, partitions); // a pause would outlast the assignment
    if (!is_partial) return (void)rd_kafka_assign(client, assigns ? partitions : NULL);
    rd_kafka_error_t *failure =
        (assigns ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(client, partitions);
    if (failure) rd_kafka_error_destroy(failure);
}

static void on_error(UNUSED rd_kafka_t *client, UNUSED int code, const char *cause, void *context) {
    struct error failure;
    // It may end in a duration, which would make each report a new one.
    const char *duration = strstr(cause, " (after ");
    error_set(&failure, ERR_EXTERNAL_LIBRARY_ERROR, "", "%.*s",
              (int)(duration ? (size_t)(duration - cause) : strlen(cause)), cause);
    consumer_note_failure(context, &failure);
}

// A failure holds up that partition alone.
static int settle(struct consumer *consumer, struct lane *lane, int code, struct error *err) {
    if (!code || code == CONSUMER_HAS_NO_VIEWS) return code;
    consumer_note_failure(consumer, err);
    lane_pause(consumer, lane);
    return 0;
}

static int deliver(struct consumer *consumer, struct lane *lane, struct error *err) {
    return settle(consumer, lane, lane_deliver(consumer, lane, err), err);
}

// A block that is read again is delivered when it is whole, and not before.
static int flush(struct consumer *consumer, struct error *err) {
    EACH (lane, &consumer->lanes)
        if ((*lane)->messages.count && !(*lane)->intent.end) TRY(deliver(consumer, *lane, err));
    return 0;
}

static int gather(struct consumer *consumer, struct lane *lane, const rd_kafka_message_t *message,
                  struct gathering *gathered, struct error *err) {
    int64_t offset = message->offset;
    lane->offset = offset;
    if (!lane->knows_intent)
        TRY(settle(consumer, lane, lane_load_intent(consumer, lane, err), err));
    if (lane->intent.end && offset >= lane->intent.end) TRY(deliver(consumer, lane, err));
    if (lane->retry_ms) return 0;
    size_t bytes_before = message_list_bytes(&lane->messages);
    message_list_add(&lane->messages, message);
    if (tracker_check(err)) return settle(consumer, lane, err->code, err);
    lane->offset = offset + 1;
    consumer->messages_read++;
    if (lane->intent.end) return offset + 1 == lane->intent.end ? deliver(consumer, lane, err) : 0;
    if (!gathered->messages++)
        gathered->due_ms = clock_ms() + consumer->table->settings.kafka_flush_interval_ms;
    gathered->bytes += message_list_bytes(&lane->messages) - bytes_before;
    return 0;
}

static int poll_once(struct consumer *consumer, int wait_ms, struct gathering *gathered,
                     struct error *err) {
    AUTO(rd_kafka_message_s) *message = rd_kafka_consumer_poll(consumer->client, wait_ms);
    consumer->polled_s = wall_clock_s();
    char cause[512];
    if ((!message || message->err) && rd_kafka_fatal_error(consumer->client, cause, sizeof cause))
        return FAIL(err, ERR_EXTERNAL_LIBRARY_ERROR, "The consumer has failed: %s", cause);
    if (!message) return 0;
    if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
        return on_error(NULL, message->err, rd_kafka_message_errstr(message), consumer), 0;
    struct lane *lane = find_lane(consumer, rd_kafka_topic_name(message->rkt), message->partition);
    if (!lane || lane->retry_ms) return 0;
    if (!message->err) return gather(consumer, lane, message, gathered, err);
    // Compaction may have removed the last messages of a block that is read again.
    bool is_whole = lane->intent.end && message->offset >= lane->intent.end;
    return is_whole ? deliver(consumer, lane, err) : 0;
}

// Also lowers `*next_ms` to when the next is due.
static int resume_lanes(struct consumer *consumer, uint64_t now_ms, uint64_t *next_ms,
                        struct error *err) {
    EACH (lane, &consumer->lanes) {
        if ((*lane)->retry_ms && (*lane)->retry_ms <= now_ms)
            TRY(settle(consumer, *lane, lane_resume(consumer, *lane, err), err));
        if ((*lane)->retry_ms) *next_ms = MIN(*next_ms, (*lane)->retry_ms);
    }
    return 0;
}

static int consume(struct consumer *consumer, struct error *err) {
    const struct kafka_settings *settings = &consumer->table->settings;
    uint64_t share = tracker_limit(tracker_root()) / MEMORY_SHARE / settings->kafka_num_consumers;
    uint64_t most_bytes = share && share < MAX_GATHERED_BYTES ? share : MAX_GATHERED_BYTES;
    struct gathering gathered = {0};
    while (!consumer->feeder.stopping) {
        uint64_t now_ms = clock_ms(), next_ms = now_ms + POLL_MS;
        if (gathered.messages &&
            (now_ms >= gathered.due_ms || gathered.messages >= settings->kafka_max_block_size ||
             gathered.bytes >= most_bytes)) {
            TRY(flush(consumer, err));
            gathered = (struct gathering){0};
        }
        TRY(resume_lanes(consumer, now_ms, &next_ms, err));
        if (gathered.messages) next_ms = MIN(next_ms, gathered.due_ms);
        TRY(poll_once(consumer, (int)(next_ms - MIN(next_ms, now_ms)), &gathered, err));
    }
    return 0;
}

static int join_group(struct consumer *consumer, struct error *err) {
    const struct kafka_table *table = consumer->table;
    AUTO(rd_kafka_conf_s) *conf = NULL;
    AUTO(rd_kafka_topic_partition_list_s) *topics = rd_kafka_topic_partition_list_new(1);
    TRY(kafka_configure(table->server->config, &table->settings, &conf, err));
    rd_kafka_conf_set_opaque(conf, consumer);
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    rd_kafka_conf_set_error_cb(conf, on_error);
    TRY(kafka_open(&conf, &consumer->client, err));
    EACH (topic, &table->settings.topics)
        rd_kafka_topic_partition_list_add(topics, *topic, RD_KAFKA_PARTITION_UA);
    return kafka_check(rd_kafka_subscribe(consumer->client, topics), "subscribe", err);
}

static void leave_group(struct consumer *consumer) {
    drop_lanes(consumer, NULL);
    if (consumer->client) kafka_close(consumer->client);
    consumer->client = NULL;
}

// Reading the label waits for the change of the tables that has woken this thread.
static bool has_views(struct consumer *consumer) {
    AUTO(query) *query = feeder_query(&consumer->feeder);
    struct table_label label = engine_table_label(&consumer->table->base);
    return dependents_of(query, (struct table_name){label.database, label.table}).count;
}

void consumer_run(void *argument) {
    struct consumer *consumer = argument;
    for (uint64_t pause_ms = 0; !consumer->feeder.stopping;) {
        consumer->is_used = has_views(consumer);
        if (!consumer->is_used) {
            feeder_sleep(&consumer->feeder, 0);
            continue;
        }
        struct error err;
        uint64_t started_ms = clock_ms();
        int code = join_group(consumer, &err);
        if (!code) code = consume(consumer, &err);
        leave_group(consumer);
        if (!code || code == CONSUMER_HAS_NO_VIEWS) continue;
        consumer_note_failure(consumer, &err);
        pause_ms = feeder_backoff_ms(clock_ms() > started_ms + STABLE_MS ? 0 : pause_ms);
        feeder_sleep(&consumer->feeder, pause_ms);
    }
}
