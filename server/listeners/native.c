// The native protocol: logging in, and the packets between queries.
#include "server/listeners/native.h"

#include <stdio.h>

#include "base/random.h"
#include "compute/types/time_zone.h"

enum { HELLO_TIMEOUT_MS = 10000, IDLE_TIMEOUT_S = 3600, MAX_TABLES_ASKED = 1000 };

static int log_in_by_secret(struct native *native, struct field_reader *in) {
    const char *name = field_text(in);
    struct slice salt = field_string(in, sizeof native->secret.salt);
    const struct cluster *cluster = NULL;
    TRY(in->code);
    if (native->channel.revision < REVISION_NONCE || salt.size != sizeof native->secret.salt ||
        config_cluster(native->connection->server->config, name, &cluster, in->err) ||
        !*cluster->secret)
        return FAIL(in->err, ERR_AUTHENTICATION_FAILED, "Authentication by the secret of %s failed",
                    name);
    native->secret.secret = cluster->secret;
    memcpy(native->secret.salt, salt.data, salt.size);
    return 0;
}

static void write_hello(struct native *native, const char *client_name) {
    struct buffer *out = &native->channel.socket->output.buffer;
    buffer_put_varint(out, SERVER_HELLO);
    put_text(out, text_equal(client_name, PROTOCOL_OWN_NAME) ? PROTOCOL_OWN_NAME : "ClickHouse");
    buffer_put_varint(out, PROTOCOL_MAJOR);
    buffer_put_varint(out, PROTOCOL_MINOR);
    buffer_put_varint(out, PROTOCOL_REVISION);
    put_text(out, time_zone_server()->name);
    put_text(out, native->connection->server->config->display_name);
    buffer_put_varint(out, PROTOCOL_PATCH);
    if (native->channel.revision >= REVISION_PASSWORD_RULES) buffer_put_varint(out, 0);
    if (native->channel.revision >= REVISION_NONCE) buffer_put_u64(out, native->secret.nonce);
}

static int greet(struct native *native, struct field_reader *in) {
    struct connection *connection = native->connection;
    const char *client_name = field_text(in);
    field_varint(in);
    field_varint(in);
    native->channel.revision = MIN(field_varint(in), (uint64_t)PROTOCOL_REVISION);
    const char *database = field_string(in, NAME_SIZE - 1).data;
    const char *user = field_text(in), *password = field_text(in);
    TRY(in->code);
    if (native->channel.revision < REVISION_OLDEST)
        return FAIL(in->err, ERR_PROTOCOL_VERSION_MISMATCH,
                    "The client's protocol is older than revision %d", REVISION_OLDEST);
    snprintf(native->database, sizeof native->database, "%s", database);
    native->secret.nonce = random_u64();
    if (text_equal(user, SECRET_USER)) {
        TRY(log_in_by_secret(native, in));
    } else {
        TRY(session_login(&native->session, connection->server, *user ? user : "default", password,
                          connection->address, in->err));
        if (*database) TRY(session_use(&native->session, database, in->err));
    }
    write_hello(native, client_name);
    return 0;
}

// Every table is said to be there and up to date; the query that follows finds out.
static int answer_tables_status(struct native *native, struct field_reader *in) {
    struct buffer *out = &native->channel.socket->output.buffer;
    uint64_t count = field_varint(in);
    if (count > MAX_TABLES_ASKED)
        return FAIL(in->err, ERR_TOO_LARGE_ARRAY_SIZE, "The status of over %d tables was asked for",
                    MAX_TABLES_ASKED);
    buffer_put_varint(out, SERVER_TABLES_STATUS);
    buffer_put_varint(out, count);
    for (uint64_t i = 0; i < count; i++) {
        put_text(out, field_text(in));
        put_text(out, field_text(in));
        buffer_put(out, 0);
    }
    return in->code;
}

static int serve_packet(struct native *native, struct error *err) {
    struct channel *channel = &native->channel;
    AUTO(named_block) scratch = {0};
    struct field_reader in = {&channel->socket->input, &scratch.arena, err};
    if (native->awaits_addendum) return native->awaits_addendum = false, field_text(&in), in.code;
    uint64_t packet = field_varint(&in);
    TRY(in.code);
    if ((packet == CLIENT_HELLO) != (channel->revision == 0))
        return FAIL(err, ERR_UNEXPECTED_PACKET_FROM_CLIENT, "Hello must come first, and once");
    switch (packet) {
    case CLIENT_HELLO:
        TRY(greet(native, &in));
        native->awaits_addendum = channel->revision >= REVISION_ADDENDUM;
        native->connection->idle_timeout_s = IDLE_TIMEOUT_S;
        return 0;
    case CLIENT_QUERY: return native_serve_query(native, err);
    case CLIENT_DATA: return channel_read_block(channel, &scratch, err); // of an INSERT that failed
    case CLIENT_CANCEL: return 0;                                        // it came late
    case CLIENT_PING: return buffer_put_varint(&channel->socket->output.buffer, SERVER_PONG), 0;
    case CLIENT_TABLES_STATUS: return answer_tables_status(native, &in);
    default: return FAIL(err, ERR_UNKNOWN_PACKET_FROM_CLIENT, "Unknown packet %zu", (size_t)packet);
    }
}

static bool redirect_browser(const struct connection *connection) {
    struct socket *socket = connection->socket;
    if (*socket->input.at != 'G' && *socket->input.at != 'P') return false;
    buffer_printf(&socket->output.buffer,
                  "HTTP/1.0 400 Bad Request\r\n\r\nThis port is for the native protocol. Use port "
                  "%u for HTTP.\r\n",
                  connection->server->config->http_port);
    return true;
}

static bool serve(struct connection *connection) {
    struct socket *socket = connection->socket;
    struct error error;
    if (input_want(&socket->input, 1, &error) || !input_available(&socket->input)) return false;
    bool is_usable = connection->state || !redirect_browser(connection);
    if (!connection->state) {
        struct native *native = connection->state = NEW(native);
        native->connection = connection;
        native->channel.socket = socket;
        socket->receive_timeout_ms = HELLO_TIMEOUT_MS;
    }
    struct native *native = connection->state;
    if (is_usable && serve_packet(native, &error)) {
        channel_write_exception(&native->channel, &error);
        is_usable = false;
    }
    return !output_flush(&socket->output, &error) && is_usable;
}

static void release(struct connection *connection) {
    struct native *native = connection->state;
    if (!native) return;
    channel_cleanup(&native->channel);
    session_cleanup(&native->session);
    mem_free(native);
}

const struct protocol native_protocol = {"the native protocol", serve, release};
const struct protocol secure_native_protocol = {"the native protocol with TLS", serve, release,
                                                true};
