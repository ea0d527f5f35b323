// A member of a consumer group, with the thread on which it feeds a Kafka table's views.
#pragma once
#include "server/context/engine.h"
#include "server/ingest/feeder.h"
#include "server/kafka/messages.h"

enum { KEPT_FAILURES = 10 };

// The messages of a block whose delivery has begun. It is kept with the committed offset, so that
// whoever reads them again, on any server, makes the same block under the same token.
struct intent {
    int64_t end; // the offset after the last; 0 if there is no such block
    uint64_t token;
};

// A partition that the consumer has been assigned.
struct lane {
    char *topic;
    int32_t partition;
    _Atomic int64_t offset;      // of the next message, once that is known
    _Atomic int64_t intent_size; // in offsets; 0 for none
    _Atomic uint64_t pause_ms;   // after its last failure; 0 once a block has been delivered
    // The rest belongs to the consumer's thread.
    bool knows_intent;
    struct intent intent;
    struct message_list messages; // not yet delivered
    uint64_t retry_ms;            // after a failure it is paused until then; otherwise 0
};

struct consumer_failure {
    uint32_t time_s;
    char *text;
};

struct consumer {
    struct kafka_table *table;
    struct feeder feeder;
    pthread_t thread;
    rd_kafka_t *client; // its thread's; NULL while there are no views

    _Atomic uint64_t messages_read, commits, assignments, revocations;
    _Atomic uint32_t polled_s, committed_s, rebalanced_s;
    atomic_bool is_used;
    // LOCK_LEAF. Its thread holds it to change these, and the others to read them.
    struct mutex mutex;
    char *member_id;
    VECTOR(struct lane *) lanes;
    VECTOR(struct consumer_failure) failures; // the last few
};

struct kafka_table {
    struct engine_table base;
    struct server *server;
    struct arena arena;
    struct kafka_settings settings;
    struct consumer *consumers; // `kafka_num_consumers` of them
    bool is_started;            // guarded by engine.c
};

// The Kafka table that a table is, or NULL.
struct kafka_table *kafka_table_of(struct engine_table *table);

void consumer_init(struct consumer *consumer, struct kafka_table *table);
void consumer_cleanup(struct consumer *consumer);
// The body of its thread. It joins the group while the table has views, and is woken to look.
void consumer_run(void *consumer);
// Logs it, and keeps it for system.kafka_consumers.
void consumer_note_failure(struct consumer *consumer, const struct error *failure);

// lane.c
void lane_destroy(struct lane *lane);
MUST_CHECK int lane_load_intent(struct consumer *consumer, struct lane *lane, struct error *err);
// Gives its messages to the views, and commits them.
enum { CONSUMER_HAS_NO_VIEWS = -1 }; // not a failure: the consumer leaves its group
MUST_CHECK int lane_deliver(struct consumer *consumer, struct lane *lane, struct error *err);
// After a failure: forgets its messages, and pauses it.
void lane_pause(struct consumer *consumer, struct lane *lane);
// Goes back to the first of those.
MUST_CHECK int lane_resume(struct consumer *consumer, struct lane *lane, struct error *err);

// select.c: the `read` of the table's relation.
MUST_CHECK int kafka_read(struct relation *relation, struct query *query,
                          const struct read_request *request, struct stream **out,
                          struct error *err);
