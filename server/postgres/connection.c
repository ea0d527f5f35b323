#include "server/postgres/connection.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "server/context/server.h"
#include "server/distributed/addresses.h"
#include "server/distributed/table.h"

enum { CHECK_INTERVAL_MS = 100, CONNECT_TIMEOUT_MS = 10000, USUAL_PORT = 5432 };

static const char SESSION_SETTINGS[] =
    "SET DateStyle = ISO; SET TimeZone = 'UTC'; SET IntervalStyle = postgres; "
    "SET extra_float_digits = 3; SET bytea_output = hex; SET statement_timeout = 0; "
    "SET idle_in_transaction_session_timeout = 0; SET synchronous_commit = local";

struct pg {
    PGconn *handle;
    struct query *query;
    char *endpoint;
    struct buffer message;
};

int pg_settle_arguments(struct query *query, struct ast_list *arguments, struct error *err) {
    struct ast_list settled = {0};
    EACH (argument, arguments) {
        const char *text = NULL;
        TRY(name_argument(query, *argument, &text, err));
        ARENA_PUSH(&query->arena, &settled, ast_string(&query->arena, slice_of(text)));
    }
    *arguments = settled;
    return 0;
}

int pg_target_of(const struct ast_list *arguments, struct arena *arena, struct pg_target *out,
                 struct error *err) {
    const char *texts[6] = {0};
    if (arguments->count < 5 || arguments->count > COUNT_OF(texts))
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "A PostgreSQL table is named by host:port, a database, a table, a user, a "
                    "password, and optionally a schema");
    for (size_t i = 0; i < arguments->count; i++)
        texts[i] = arena_text(arena, ast_setting_text(arena, arguments->items[i]));
    *out = (struct pg_target){{texts[0], texts[1], texts[3], texts[4]},
                              texts[2],
                              texts[5] && *texts[5] ? texts[5] : NULL};
    return 0;
}

static int fail_connection(const struct pg *pg, struct error *err) {
    struct slice cause = slice_of(PQerrorMessage(pg->handle));
    cause = slice_split(&cause, '\n');
    return FAIL(err, ERR_POSTGRESQL_CONNECTION_FAILURE, "No connection to PostgreSQL at %s: %.*s",
                pg->endpoint, SLICE_ARGS(cause));
}

static int fail_statement(const struct pg *pg, const PGresult *result, struct error *err) {
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    if (!message) return fail_connection(pg, err);
    return FAIL_HINT(err, ERR_POSTGRESQL_REPLICATION_INTERNAL_ERROR, hint ? hint : "",
                     "PostgreSQL at %s says: %s", pg->endpoint, message);
}

static bool is_ready(const struct pg *pg, short events) {
    return poll(&(struct pollfd){PQsocket(pg->handle), events}, 1, CHECK_INTERVAL_MS) > 0;
}

static int take_input(struct pg *pg, struct error *err) {
    TRY(query_check(pg->query, err));
    return PQconsumeInput(pg->handle) ? 0 : fail_connection(pg, err);
}

int pg_await(struct pg *pg, struct error *err) {
    is_ready(pg, POLLIN);
    return take_input(pg, err);
}

int pg_idle(struct pg *pg, int wake_fd, int timeout_ms, struct error *err) {
    struct pollfd watched[] = {{PQsocket(pg->handle), POLLIN}, {wake_fd, POLLIN}};
    poll(watched, COUNT_OF(watched), timeout_ms);
    return take_input(pg, err);
}

static int flush(struct pg *pg, struct error *err) {
    for (int pending; (pending = PQflush(pg->handle));) {
        if (pending < 0) return fail_connection(pg, err);
        is_ready(pg, POLLIN | POLLOUT);
        TRY(take_input(pg, err));
    }
    return 0;
}

static void log_notice(UNUSED void *context, const char *message) {
    log_debug("PostgreSQL: %.*s", SLICE_ARGS(slice_trim(slice_of(message))));
}

static int start(struct pg *pg, const struct pg_address *address, enum pg_mode mode,
                 struct error *err) {
    AUTO(arena) arena = {0};
    // libpq would take a path for a Unix socket, on which PostgreSQL trusts the server's own
    // account.
    if (strpbrk(address->endpoint, "/@,|"))
        return FAIL(err, ERR_BAD_ARGUMENTS, "The address of PostgreSQL must be one host:port");
    struct address peer;
    TRY(address_admit(pg->query->server->config, address->endpoint, USUAL_PORT, &arena, &peer,
                      err));
    const char *options[][2] = {{"host", peer.host},
                                {"port", arena_printf(&arena, "%u", peer.port)},
                                {"dbname", address->database},
                                {"user", address->user},
                                {"password", address->password},
                                {"passfile", "/nonexistent"}, // the server's own is not for users
                                {"replication", mode == PG_REPLICATION ? "database" : "false"},
                                {"application_name", "ramet"},
                                {"client_encoding", "UTF8"},
                                {"keepalives_idle", "30"},
                                {"keepalives_interval", "10"},
                                {"tcp_user_timeout", "60000"}};
    const char *names[COUNT_OF(options) + 1] = {0}, *values[COUNT_OF(options) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        names[i] = options[i][0], values[i] = options[i][1];
    pg->handle = PQconnectStartParams(names, values, false);
    if (PQstatus(pg->handle) == CONNECTION_BAD) return fail_connection(pg, err);
    PQsetNoticeProcessor(pg->handle, log_notice, NULL);
    return 0;
}

static int finish_handshake(struct pg *pg, struct error *err) {
    uint64_t deadline_ms = clock_ms() + CONNECT_TIMEOUT_MS;
    for (PostgresPollingStatusType step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;) {
        if (step == PGRES_POLLING_FAILED) return fail_connection(pg, err);
        TRY(query_check(pg->query, err));
        if (clock_ms() > deadline_ms)
            return FAIL(err, ERR_POSTGRESQL_CONNECTION_FAILURE,
                        "PostgreSQL at %s has not answered in %d s", pg->endpoint,
                        CONNECT_TIMEOUT_MS / 1000);
        if (is_ready(pg, step == PGRES_POLLING_READING ? POLLIN : POLLOUT))
            step = PQconnectPoll(pg->handle);
    }
    return PQsetnonblocking(pg->handle, true) ? fail_connection(pg, err) : 0;
}

int pg_connect(struct query *query, const struct pg_address *address, enum pg_mode mode,
               struct pg **out, struct error *err) {
    AUTO(pg) *pg = NEW(pg);
    *pg = (struct pg){.query = query, .endpoint = mem_strdup(address->endpoint)};
    TRY(start(pg, address, mode, err));
    TRY(finish_handshake(pg, err));
    TRY(pg_run(pg, NULL, err, "%s", SESSION_SETTINGS));
    // Compiling a recursive query of the catalog takes far longer than running it.
    if (PQserverVersion(pg->handle) >= 110000) TRY(pg_run(pg, NULL, err, "SET jit = off"));
    *out = MOVE(pg);
    return 0;
}

void pg_close(struct pg *pg) {
    if (!pg) return;
    PQfinish(pg->handle);
    buffer_cleanup(&pg->message);
    mem_free(pg->endpoint);
    mem_free(pg);
}

// Text that is not UTF-8 cannot be quoted. It becomes an empty name, which fails the statement.
static const char *adopt(struct arena *arena, char *quoted) {
    const char *copy = arena_strdup(arena, quoted ? quoted : "\"\"");
    PQfreemem(quoted);
    return copy;
}

const char *pg_identifier(struct pg *pg, struct arena *arena, const char *name) {
    return adopt(arena, PQescapeIdentifier(pg->handle, name, strlen(name)));
}

const char *pg_literal(struct pg *pg, struct arena *arena, const char *text) {
    return adopt(arena, PQescapeLiteral(pg->handle, text, strlen(text)));
}

// Reads on past a refusal, so that the connection can be used again.
static int collect_results(struct pg *pg, PGresult **out, struct error *err) {
    AUTO(pg_result) *last = NULL;
    int code = 0;
    for (bool copies = false; !copies;) {
        struct error later;
        while (PQisBusy(pg->handle))
            if (pg_await(pg, code ? &later : err)) return error_nonzero(err->code);
        PGresult *result = PQgetResult(pg->handle);
        if (!result) break;
        PQclear(last);
        ExecStatusType status = PQresultStatus(last = result);
        if (status == PGRES_FATAL_ERROR && !code) code = fail_statement(pg, result, err);
        copies = status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH || status == PGRES_COPY_IN;
    }
    if (out && !code) *out = MOVE(last);
    return code;
}

int pg_run(struct pg *pg, PGresult **out, struct error *err, const char *format, ...) {
    char *sql = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&sql, format, arguments);
    va_end(arguments);
    ASSERT(size >= 0);
    bool is_sent = PQsendQuery(pg->handle, sql);
    free(sql);
    if (!is_sent) return fail_connection(pg, err);
    TRY(flush(pg, err));
    return collect_results(pg, out, err);
}

int64_t pg_get_int(const PGresult *result, int row, int column) {
    int64_t value = 0;
    return slice_to_i64(slice_of(PQgetvalue(result, row, column)), &value) ? value : 0;
}

bool pg_get_bool(const PGresult *result, int row, int column) {
    return *PQgetvalue(result, row, column) == 't';
}

uint64_t pg_get_lsn(const PGresult *result, int row, int column) {
    char *slash = NULL;
    uint64_t high = strtoull(PQgetvalue(result, row, column), &slash, 16);
    return *slash == '/' ? high << 32 | strtoull(slash + 1, NULL, 16) : 0;
}

int pg_copy_read(struct pg *pg, struct buffer **out, bool *ended, struct error *err) {
    char *bytes = NULL;
    int size = PQgetCopyData(pg->handle, &bytes, true);
    *out = NULL;
    *ended = size == -1;
    if (size <= 0)
        return *ended ? collect_results(pg, NULL, err) : size ? fail_connection(pg, err) : 0;
    pg->message.size = 0; // the parsers read past the end of a value, which only a buffer allows
    int code = buffer_reserve(&pg->message, size, err);
    if (!code) buffer_append(*out = &pg->message, bytes, size);
    PQfreemem(bytes);
    return code;
}

int pg_copy_write(struct pg *pg, struct slice message, struct error *err) {
    if (PQputCopyData(pg->handle, message.data, (int)message.size) != 1)
        return fail_connection(pg, err);
    return flush(pg, err);
}
