#include "server/kafka/client.h"

#include "base/log.h"
#include "server/distributed/addresses.h"

enum { CHECK_INTERVAL_MS = 100, USUAL_PORT = 9092, SYSLOG_WARNING = 4 };

int kafka_check(rd_kafka_resp_err_t code, const char *what, struct error *err) {
    if (!code) return 0;
    return FAIL(err, ERR_EXTERNAL_LIBRARY_ERROR, "Cannot %s: %s", what, rd_kafka_err2str(code));
}

static int set(rd_kafka_conf_t *conf, const char *name, const char *value, struct error *err) {
    char cause[256];
    if (!*value || rd_kafka_conf_set(conf, name, value, cause, sizeof cause) == RD_KAFKA_CONF_OK)
        return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "In the Kafka property %s: %s", name, cause);
}

static bool names_topic(const struct xml *section, const struct kafka_settings *settings) {
    EACH (topic, &settings->topics)
        if (text_equal(*topic, xml_text(section, "name", ""))) return true;
    return false;
}

// <session_timeout_ms> sets session.timeout.ms.
static int set_properties(rd_kafka_conf_t *conf, const struct xml *section, struct error *err) {
    EACH (item, &section->children) {
        if ((*item)->children.count || text_equal((*item)->name, "name")) continue;
        AUTO_FREE char *name = mem_strdup((*item)->name);
        for (char *at = name; !text_equal(name, "log_level") && (at = strchr(at, '_'));) *at = '.';
        TRY(set(conf, name, (*item)->text, err));
    }
    return 0;
}

static int set_section(rd_kafka_conf_t *conf, const struct xml *section,
                       const struct kafka_settings *settings, struct error *err) {
    if (!section) return 0;
    TRY(set_properties(conf, section, err));
    EACH (item, &section->children)
        if (text_equal((*item)->name, "kafka_topic") && names_topic(*item, settings))
            TRY(set_properties(conf, *item, err));
    return 0;
}

// Errors come as events too. But only its log tells of a committed offset that the topic no longer
// has, so that messages were deleted unread.
static void write_log(UNUSED const rd_kafka_t *client, int level, const char *facility,
                      const char *text) {
    if (level <= SYSLOG_WARNING && text_equal(facility, "OFFSET"))
        log_warning("Kafka: %s", text);
    else
        log_debug("Kafka %s: %s", facility, text);
}

// Each may begin with a protocol, as in ssl://host:9093.
static int admit_brokers(const struct config *config, const char *brokers, struct error *err) {
    AUTO(arena) arena = {0};
    for (struct slice rest = slice_of(brokers); rest.size;) {
        const char *broker = arena_text(&arena, slice_trim(slice_split(&rest, ',')));
        const char *protocol_end = strstr(broker, "://");
        if (!*broker) continue;
        TRY(address_admit(config, protocol_end ? protocol_end + strlen("://") : broker, USUAL_PORT,
                          &arena, &(struct address){0}, err));
    }
    return 0;
}

int kafka_configure(const struct config *config, const struct kafka_settings *settings,
                    rd_kafka_conf_t **out, struct error *err) {
    TRY(admit_brokers(config, settings->brokers, err));
    AUTO(rd_kafka_conf_s) *conf = rd_kafka_conf_new();
    AUTO_FREE char *client_id = mem_printf("ramet-%s", config->host_name);
    rd_kafka_conf_set_log_cb(conf, write_log);
    TRY(set(conf, "client.id", client_id, err));
    TRY(set(conf, "auto.offset.reset", "earliest", err));
    TRY(set_section(conf, xml_find(config->root, "kafka"), settings, err));
    TRY(set_section(conf, xml_find(config->root, "kafka.consumer"), settings, err));
    const char *properties[][2] = {{"bootstrap.servers", settings->brokers},
                                   {"group.id", settings->kafka_group_name},
                                   {"client.id", settings->kafka_client_id},
                                   {"security.protocol", settings->kafka_security_protocol},
                                   {"sasl.mechanism", settings->kafka_sasl_mechanism},
                                   {"sasl.username", settings->kafka_sasl_username},
                                   {"sasl.password", settings->password},
                                   {"enable.auto.commit", "false"},
                                   {"enable.auto.offset.store", "false"},
                                   {"enable.partition.eof", "true"}};
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        TRY(set(conf, properties[i][0], properties[i][1], err));
    *out = MOVE(conf);
    return 0;
}

int kafka_open(rd_kafka_conf_t **conf, rd_kafka_t **out, struct error *err) {
    AUTO(rd_kafka_conf_s) *owned = MOVE(*conf);
    char cause[512];
    if (!(*out = rd_kafka_new(RD_KAFKA_CONSUMER, owned, cause, sizeof cause)))
        return FAIL(err, ERR_EXTERNAL_LIBRARY_ERROR, "Cannot make a Kafka consumer: %s", cause);
    (void)MOVE(owned);
    rd_kafka_poll_set_consumer(*out);
    return 0;
}

void kafka_close(rd_kafka_t *client) {
    rd_kafka_consumer_close(client);
    rd_kafka_destroy(client);
}

rd_kafka_topic_partition_list_t *kafka_list_of(const char *topic, int32_t partition,
                                               int64_t offset) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, topic, partition)->offset = offset;
    return list;
}

DEFINE_CLEANUP(rd_kafka_queue_s, rd_kafka_queue_destroy)
DEFINE_CLEANUP(rd_kafka_op_s, rd_kafka_event_destroy)

int kafka_commit(rd_kafka_t *client, struct query *query,
                 const rd_kafka_topic_partition_list_t *offsets, struct error *err) {
    AUTO(rd_kafka_queue_s) *replies = rd_kafka_queue_new(client);
    AUTO(rd_kafka_op_s) *reply = NULL;
    rd_kafka_resp_err_t code = rd_kafka_commit_queue(client, offsets, replies, NULL, NULL);
    while (!code && !(reply = rd_kafka_queue_poll(replies, CHECK_INTERVAL_MS)))
        TRY(query_check(query, err));
    if (!code) code = rd_kafka_event_error(reply);
    const rd_kafka_topic_partition_list_t *each =
        code ? NULL : rd_kafka_event_topic_partition_list(reply);
    for (int i = 0; each && i < each->cnt && !code; i++) code = each->elems[i].err;
    if (!code) return 0;
    return FAIL(err, ERR_CANNOT_COMMIT_OFFSET,
                "Cannot commit offset %ld of topic %s, partition %d: %s", offsets->elems->offset,
                offsets->elems->topic, offsets->elems->partition, rd_kafka_err2str(code));
}
