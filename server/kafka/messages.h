// Messages as rows. Each is parsed by itself, and gives all its rows or none.
#pragma once
#include "server/kafka/client.h"

// Copies, charged to the tracker: one of librdkafka's own messages keeps a whole fetch in memory.
struct message_list {
    size_t count;
    int64_t first_offset, last_offset;
    struct block *fields; // a row for each; NULL while there are none
};

void message_list_add(struct message_list *list, const rd_kafka_message_t *message);
// Leaves it empty.
void message_list_cleanup(struct message_list *list);
size_t message_list_bytes(const struct message_list *list);

// _topic, _partition, _offset and the others, in `arena`.
const struct header *kafka_virtual_columns(const struct kafka_settings *settings,
                                           struct arena *arena);

// A block of the `stored` columns and then the virtual ones. There is a message at least. The same
// ones always give the same rows. An error names the topic, the partition and the offset.
MUST_CHECK int messages_parse(struct query *query, const struct kafka_settings *settings,
                              const struct header *stored, const struct message_list *messages,
                              struct block **out, struct error *err);
