// What a Kafka table's ENGINE clause says.
#pragma once
#include "base/file.h"
#include "compute/formats/format.h"
#include "server/context/server.h"
#include "sql/statement.h"

enum { MAX_KAFKA_CONSUMERS = 64 };

// Macros are expanded in the brokers, the topics, the group and the client's id.
struct kafka_settings {
#define X SETTING_FIELD
#include "server/kafka/settings.inc"
#undef X
    const char *brokers, *password;
    struct name_list topics;
    const struct format *format;
    struct format_settings formats;
};

// `*out` points into `arena`.
MUST_CHECK int kafka_settings_read(struct server *server, const struct create_table *create,
                                   struct arena *arena, struct kafka_settings *out,
                                   struct error *err);

static inline bool kafka_streams_errors(const struct kafka_settings *settings) {
    return text_equal(settings->kafka_handle_error_mode, "stream");
}
