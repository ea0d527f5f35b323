// The client's end of a native connection. One thread uses it at a time.
#pragma once
#include "server/wire/query_packet.h"

struct remote_options {
    const char *host;
    uint16_t port;
    const char *user, *password, *database;
    const char *cluster, *secret; // if the secret is not NULL or empty, it replaces the login
    uint64_t connect_timeout_ms;
    bool secure;
};

struct remote {
    struct channel channel;
    const char *display_name, *time_zone;
    bool is_clickhouse; // and not ramet: it shares SQL and blocks, but no aggregate states
    bool is_idle;       // between queries, so that it can take another
    bool is_in_doubt;   // it comes from a pool, and its server has not been heard since
    struct secret_context secret;
    struct arena arena;
};

MUST_CHECK int remote_connect(const struct remote_options *options, struct remote **out,
                              struct error *err);
void remote_destroy(struct remote *remote); // accepts NULL
DEFINE_CLEANUP(remote, remote_destroy)

// A number that a server sends another beside a query.
struct scalar {
    const char *name;
    uint32_t value;
};

// Rows of a table that exists only for one query. `block` may be NULL.
struct external_block {
    const char *name;
    const struct header *header;
    struct block *block;
};

struct query_extras {
    const struct scalar *scalars;
    size_t scalar_count;
    const struct external_block *blocks;
    size_t block_count;
};

// `extras` may be NULL. These two mostly fill the output buffer.
MUST_CHECK int remote_write_query(struct remote *remote, const struct query_packet *query,
                                  const struct query_extras *extras, struct error *err);
// An INSERT's data; NULLs end it.
MUST_CHECK int remote_write_data(struct remote *remote, const struct header *header,
                                 const struct block *block, struct error *err);
MUST_CHECK int remote_flush(struct remote *remote, struct error *err);

// What one packet has said.
struct reply {
    struct named_block data; // the first has no rows: it is the result's header, or the INSERT's
    struct progress_packet progress;
    bool is_totals; // of `data`
    bool ended;
    bool has_limit; // both come once, near the end
    uint64_t rows_before_limit;
};
void reply_cleanup(struct reply *reply);
// Waits for the next packet. The server's exception is returned as the failure, and leaves the
// connection idle.
MUST_CHECK int remote_receive(struct remote *remote, struct reply *out, struct error *err);

// An INSERT's block may carry, behind its columns, one under this prefix and a column's name:
// UInt8, 1 for the cells that are to get the column's default.
#define OMITTED_PREFIX "__omitted:"
