// Messages as rows. Each is parsed by itself, and gives all its rows or none.
#pragma once
#include "server/kafka/client.h"

struct message_list {
    rd_kafka_message_t **items;
    size_t count, capacity;
};

// Destroys the messages, and leaves the list empty.
void message_list_cleanup(struct message_list *list);

// _topic, _partition, _offset and the others, in `arena`.
const struct header *kafka_virtual_columns(const struct kafka_settings *settings,
                                           struct arena *arena);

// A block of the `stored` columns and then the virtual ones. The same messages always give the same
// rows. An error names the topic, the partition and the offset.
MUST_CHECK int messages_parse(struct query *query, const struct kafka_settings *settings,
                              const struct header *stored, const struct message_list *messages,
                              struct block **out, struct error *err);
