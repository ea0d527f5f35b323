// The packets of ClickHouse's native protocol that both of its ends use.
#pragma once
#include "base/net.h"
#include "compute/column/block.h"
#include "server/wire/coding.h"

// What ramet announces. Both ends speak the lower of their revisions.
enum { PROTOCOL_MAJOR = 26, PROTOCOL_MINOR = 7, PROTOCOL_PATCH = 1, PROTOCOL_REVISION = 54462 };

// A client greets by this name, and only such a client is answered by it: to all others a server is
// ClickHouse. So two releases of ramet know each other, whatever versions they announce.
#define PROTOCOL_OWN_NAME "ramet"

// The revisions that added a field.
enum {
    REVISION_OLDEST = 54401,
    REVISION_TABLE_COLUMNS = 54410,
    REVISION_WRITTEN_ROWS = 54420,
    REVISION_TEXT_SETTINGS = 54429,
    REVISION_SECRET = 54441,
    REVISION_TRACING = 54442,
    REVISION_FORWARDED_FOR = 54443,
    REVISION_REFERER = 54447,
    REVISION_DEPTH = 54448,
    REVISION_START_TIME = 54449,
    REVISION_PARALLEL_REPLICAS = 54453,
    REVISION_ADDENDUM = 54458,
    REVISION_PARAMETERS = 54459,
    REVISION_ELAPSED = 54460,
    REVISION_PASSWORD_RULES = 54461,
    REVISION_NONCE = 54462,
};

enum client_packet {
    CLIENT_HELLO,
    CLIENT_QUERY,
    CLIENT_DATA,
    CLIENT_CANCEL,
    CLIENT_PING,
    CLIENT_TABLES_STATUS,
    CLIENT_SCALAR = 7,
};

enum server_packet {
    SERVER_HELLO,
    SERVER_DATA,
    SERVER_EXCEPTION,
    SERVER_PROGRESS,
    SERVER_PONG,
    SERVER_END,
    SERVER_PROFILE,
    SERVER_TOTALS,
    SERVER_EXTREMES,
    SERVER_TABLES_STATUS,
    SERVER_LOG,
    SERVER_TABLE_COLUMNS,
    SERVER_PROFILE_EVENTS = 14,
};

// The user of a server that logs in with its cluster's secret.
#define SECRET_USER " INTERSERVER SECRET "

struct channel {
    struct socket *socket; // not owned
    uint64_t revision;
    bool compressed; // the blocks of the current query
    struct decoder *decoder;
};
void channel_cleanup(struct channel *channel);

// Reads a packet's fields. The first failure sticks, and later reads give zeros.
struct field_reader {
    struct input *input;
    struct arena *arena; // of the strings
    struct error *err;
    int code;
};
enum { MAX_FIELD_SIZE = 1 << 16 };
uint64_t field_varint(struct field_reader *in);
uint64_t field_fixed(struct field_reader *in, size_t size);       // up to 8 bytes
struct slice field_string(struct field_reader *in, size_t limit); // also NUL-terminated
const char *field_text(struct field_reader *in);                  // up to MAX_FIELD_SIZE bytes
void put_text(struct buffer *out, const char *text);

// Writers fill the socket's output buffer and do not flush it. Readers start behind the packet's
// number.

// With a NULL `block`, the header alone; with a NULL `header` too, the empty block that ends data.
MUST_CHECK int channel_write_block(struct channel *channel, uint64_t packet, const char *name,
                                   const struct header *header, const struct block *block,
                                   struct error *err);
struct named_block {
    const char *name;
    struct header header;
    struct block *block;
    struct arena arena;
};
void named_block_cleanup(struct named_block *named);
MUST_CHECK int channel_read_block(struct channel *channel, struct named_block *out,
                                  struct error *err);

void channel_write_exception(struct channel *channel, const struct error *exception);
MUST_CHECK int channel_read_exception(struct channel *channel, struct error *exception,
                                      struct error *err);

// What has been added since the last such packet.
struct progress_packet {
    uint64_t read_rows, read_bytes, total_rows, written_rows, written_bytes, elapsed_ns;
};
void channel_write_progress(struct channel *channel, const struct progress_packet *progress);
MUST_CHECK int channel_read_progress(struct channel *channel, struct progress_packet *out,
                                     struct error *err);
