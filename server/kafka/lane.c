// The delivery of one partition's messages, exactly once:
//   1. commit the offset of the first, with the metadata "ramet1 END TOKEN";
//   2. push the block to the views under that token;
//   3. commit END.
// After a crash or a rebalance between 1 and 3, the next reader finds the metadata, reads up to
// END, and pushes the same block, which the targets drop if they have it. A consumer that has lost
// the partition fails at 1, or else is pushing that very block.
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "server/context/databases.h"
#include "server/ingest/dependents.h"
#include "server/ingest/fanout.h"
#include "server/kafka/consumer.h"

#define INTENT_MARK "ramet1"

void lane_destroy(struct lane *lane) {
    message_list_cleanup(&lane->messages);
    mem_free(lane->topic);
    mem_free(lane);
}

int lane_load_intent(struct consumer *consumer, struct lane *lane, struct error *err) {
    AUTO(rd_kafka_topic_partition_list_s) *list = kafka_list_of(lane->topic, lane->partition, 0);
    rd_kafka_resp_err_t code = rd_kafka_committed(consumer->client, list, KAFKA_REQUEST_TIMEOUT_MS);
    const rd_kafka_topic_partition_t *committed = list->elems;
    TRY(kafka_check(code ? code : committed->err, "read the committed offset", err));
    struct slice text = SLICE(committed->metadata, committed->metadata_size);
    struct intent intent = {0};
    // If the topic has been made anew, reading begins before the committed offset.
    bool applies = committed->metadata && committed->offset <= lane->offset &&
                   slice_is(slice_split(&text, ' '), INTENT_MARK) &&
                   slice_to_i64(slice_split(&text, ' '), &intent.end) &&
                   slice_to_u64(text, &intent.token) && intent.end > lane->offset;
    lane->intent = applies ? intent : (struct intent){0};
    lane->intent_size = applies ? intent.end - committed->offset : 0;
    lane->knows_intent = true;
    return 0;
}

static int commit(struct consumer *consumer, struct query *query, const struct lane *lane,
                  int64_t offset, struct intent intent, struct error *err) {
    char text[64];
    AUTO(rd_kafka_topic_partition_list_s) *list =
        kafka_list_of(lane->topic, lane->partition, offset);
    if (intent.end) {
        list->elems->metadata = text;
        list->elems->metadata_size = snprintf(
            text, sizeof text, INTENT_MARK " %" PRId64 " %" PRIu64, intent.end, intent.token);
    }
    int code = kafka_commit(consumer->client, query, list, err);
    list->elems->metadata = NULL; // which the list would free
    if (code) return code;
    consumer->commits++;
    consumer->committed_s = wall_clock_s();
    return 0;
}

// A fanout passes over a view that is closed under it, but one that is only detached will be back.
static int check_still_attached(struct query *query, struct table_name source,
                                const struct table_list *views, struct error *err) {
    struct table_list now = dependents_of(query, source);
    EACH (view, views) {
        bool is_listed = false;
        EACH (other, &now) is_listed |= *other == *view;
        if (!is_listed || (*view)->closed)
            return FAIL(err, ERR_ABORTED, "A view was detached or dropped while it was being fed");
    }
    return 0;
}

static int push(struct consumer *consumer, struct query *query, struct lane *lane, int64_t end,
                struct error *err) {
    struct kafka_table *table = consumer->table;
    struct relation *source = &table->base.relation;
    struct table_label label = engine_table_label(&table->base);
    struct table_name name = {label.database, label.table};
    struct table_list views = dependents_of(query, name);
    struct fanout *fanout = NULL;
    AUTO(block) *block = NULL;
    TRY(fanout_open(query, name, source, &fanout, err));
    if (!fanout) return FAIL(err, CONSUMER_HAS_NO_VIEWS, "The table has no views");
    TRY(messages_parse(query, &table->settings, &source->schema->stored, &lane->messages, &block,
                       err));
    if (!block->rows) return 0;
    if (!lane->intent.end) {
        int64_t first = lane->messages.first_offset;
        lane->intent = (struct intent){end, random_u64()};
        lane->intent_size = end - first;
        TRY(commit(consumer, query, lane, first, lane->intent, err));
    }
    struct hash128 token = {lane->intent.token, lane->intent.end};
    TRY(fanout_push(fanout, block, (struct block_origin){REPEAT_DROPPED, token}, err));
    return check_still_attached(query, name, &views, err);
}

int lane_deliver(struct consumer *consumer, struct lane *lane, struct error *err) {
    if (lane->messages.count) {
        AUTO(query) *query = feeder_query(&consumer->feeder);
        int64_t end = lane->messages.last_offset + 1;
        TRY(push(consumer, query, lane, end, err));
        // The rows are stored, so reading goes on: the next commit makes up for this one.
        if (commit(consumer, query, lane, end, (struct intent){0}, err))
            consumer_note_failure(consumer, err);
    }
    message_list_cleanup(&lane->messages);
    lane->intent = (struct intent){0};
    lane->intent_size = 0;
    lane->pause_ms = 0;
    return 0;
}

void lane_pause(struct consumer *consumer, struct lane *lane) {
    if (lane->messages.count) lane->offset = lane->messages.first_offset;
    message_list_cleanup(&lane->messages);
    lane->knows_intent = false;
    lane->intent = (struct intent){0};
    lane->pause_ms = feeder_backoff_ms(lane->pause_ms);
    lane->retry_ms = clock_ms() + lane->pause_ms;
    AUTO(rd_kafka_topic_partition_list_s) *list = kafka_list_of(lane->topic, lane->partition, 0);
    rd_kafka_pause_partitions(consumer->client, list); // if it fails, the messages are dropped
}

int lane_resume(struct consumer *consumer, struct lane *lane, struct error *err) {
    AUTO(rd_kafka_topic_partition_list_s) *list =
        kafka_list_of(lane->topic, lane->partition, lane->offset);
    TRY(kafka_check(rd_kafka_resume_partitions(consumer->client, list), "resume a partition", err));
    rd_kafka_error_t *failure =
        rd_kafka_seek_partitions(consumer->client, list, KAFKA_REQUEST_TIMEOUT_MS);
    rd_kafka_resp_err_t code = failure ? rd_kafka_error_code(failure) : list->elems->err;
    if (failure) rd_kafka_error_destroy(failure);
    TRY(kafka_check(code, "go back in a partition", err));
    lane->retry_ms = 0;
    return 0;
}
