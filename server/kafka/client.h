// A consumer of librdkafka, which has threads of its own. One of ours uses it at a time.
#pragma once
#include <librdkafka/rdkafka.h>

#include "server/context/query.h"
#include "server/kafka/settings.h"

DEFINE_CLEANUP(rd_kafka_conf_s, rd_kafka_conf_destroy)
DEFINE_CLEANUP(rd_kafka_message_s, rd_kafka_message_destroy)
DEFINE_CLEANUP(rd_kafka_topic_partition_list_s, rd_kafka_topic_partition_list_destroy)

enum { KAFKA_REQUEST_TIMEOUT_MS = 5000 };

// From the configuration's <kafka>, and then the table's settings. It commits nothing by itself.
MUST_CHECK int kafka_configure(const struct config *config, const struct kafka_settings *settings,
                               rd_kafka_conf_t **out, struct error *err);
// Takes over `*conf`, even if it fails. Callbacks run within `rd_kafka_consumer_poll`.
MUST_CHECK int kafka_open(rd_kafka_conf_t **conf, rd_kafka_t **out, struct error *err);
// Leaves its group. Every message is destroyed first.
void kafka_close(rd_kafka_t *client);
DEFINE_CLEANUP(rd_kafka_s, kafka_close)

// Fails with ERR_EXTERNAL_LIBRARY_ERROR, saying what could not be done, unless `code` is none.
MUST_CHECK int kafka_check(rd_kafka_resp_err_t code, const char *what, struct error *err);

// A list of one, for the caller to destroy.
rd_kafka_topic_partition_list_t *kafka_list_of(const char *topic, int32_t partition,
                                               int64_t offset);
// Returns once the group's coordinator has the offsets, with their metadata, or `query` is
// cancelled. It refuses a consumer that has lost its partitions.
MUST_CHECK int kafka_commit(rd_kafka_t *client, struct query *query,
                            const rd_kafka_topic_partition_list_t *offsets, struct error *err);
