// The native protocol's Query packet.
#pragma once
#include "base/uuid.h"
#include "server/wire/channel.h"

struct wire_setting {
    const char *name;
    struct slice value;
    bool important; // a server that does not know it must refuse the query
};

struct wire_settings {
    struct wire_setting *items;
    size_t count, capacity;
};

// A string that is written may be NULL for empty; none that is read is NULL.
struct query_packet {
    const char *id;
    bool from_server; // it is a part of the query `initial_id`
    const char *initial_user, *initial_id, *client_name;
    uint64_t depth;
    struct wire_settings settings;
    struct wire_settings parameters; // each value is a quoted string
    struct slice signature;          // with a cluster's secret
    uint64_t stage;
    bool compressed;
    struct slice sql;
    struct uuid trace_id; // nil for none
    uint64_t parent_span_id;
};

void query_packet_write(const struct query_packet *query, uint64_t revision, struct buffer *out);

// Before REVISION_TEXT_SETTINGS a value has no tag, so only its name tells how to read it.
enum setting_encoding { ENCODING_UNKNOWN, ENCODING_NUMBER, ENCODING_TEXT };
typedef enum setting_encoding setting_encoding_fn(const char *name);
MUST_CHECK int query_packet_read(struct field_reader *in, uint64_t revision,
                                 setting_encoding_fn *encoding_of, struct query_packet *out);

// What proves knowledge of a cluster's secret on one connection.
struct secret_context {
    const char *secret;
    char salt[32];
    uint64_t nonce;
};
struct signature {
    unsigned char bytes[32];
};
struct signature query_packet_sign(const struct query_packet *query,
                                   const struct secret_context *context);
