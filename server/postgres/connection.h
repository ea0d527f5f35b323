// A connection to PostgreSQL, through libpq. One thread uses it. Every wait ends when its query is
// cancelled. A lost connection is ERR_POSTGRESQL_CONNECTION_FAILURE, and a refused statement
// ERR_POSTGRESQL_REPLICATION_INTERNAL_ERROR.
#pragma once
#include <postgresql/libpq-fe.h>

#include "server/context/query.h"

struct pg_address {
    const char *endpoint; // "host:port"
    const char *database, *user, *password;
};

// A table there, as the arguments of an engine or a table function name it.
struct pg_target {
    struct pg_address address;
    const char *table, *schema; // without a schema, the user's search_path finds it
};

// Replaces each argument by the string that it stands for.
MUST_CHECK int pg_settle_arguments(struct query *query, struct ast_list *arguments,
                                   struct error *err);
// From such strings: ('host:port', database, table, user, password [, schema]).
MUST_CHECK int pg_target_of(const struct ast_list *arguments, struct arena *arena,
                            struct pg_target *out, struct error *err);

struct pg;
enum pg_mode { PG_PLAIN, PG_REPLICATION }; // the second takes replication commands too

// Values come in UTF-8 and in full precision, with times in UTC. `query` outlives the connection.
MUST_CHECK int pg_connect(struct query *query, const struct pg_address *address, enum pg_mode mode,
                          struct pg **out, struct error *err);
void pg_close(struct pg *pg); // accepts NULL
DEFINE_CLEANUP(pg, pg_close)
DEFINE_CLEANUP(pg_result, PQclear)

// Text, quoted for a statement, in `arena`.
const char *pg_identifier(struct pg *pg, struct arena *arena, const char *name);
const char *pg_literal(struct pg *pg, struct arena *arena, const char *text);

// Runs statements, up to the first that starts a COPY. `out`, unless NULL, gets the last result.
PRINTF(4, 5)
MUST_CHECK int pg_run(struct pg *pg, PGresult **out, struct error *err, const char *format, ...);

// Cells of a result. NULL counts as 0 and as false.
int64_t pg_get_int(const PGresult *result, int row, int column);
bool pg_get_bool(const PGresult *result, int row, int column);
uint64_t pg_get_lsn(const PGresult *result, int row, int column);

// A position in the write-ahead log, as PostgreSQL prints it.
#define LSN_FORMAT "%X/%X"
#define LSN_ARGS(lsn) (unsigned)((lsn) >> 32), (unsigned)(lsn)

// Takes the next message of a COPY, if one has come: `*out`, or else NULL. The caller may change
// its bytes, which last until the next call.
MUST_CHECK int pg_copy_read(struct pg *pg, struct buffer **out, bool *ended, struct error *err);
MUST_CHECK int pg_copy_write(struct pg *pg, struct slice message, struct error *err);
// Waits a moment for more to come.
MUST_CHECK int pg_await(struct pg *pg, struct error *err);
// Waits until more has come, `wake_fd` is readable or the time is up; -1 is no limit.
MUST_CHECK int pg_idle(struct pg *pg, int wake_fd, int timeout_ms, struct error *err);
