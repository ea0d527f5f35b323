#include "server/wire/remote.h"

#include "base/random.h"

enum { MIN_HELLO_TIMEOUT_MS = 3000, STAGE_OF_STATES = 1 };

static void write_hello(struct remote *remote, const struct remote_options *options) {
    struct buffer *out = &remote->channel.socket->output.buffer;
    bool uses_secret = options->secret && *options->secret;
    buffer_put_varint(out, CLIENT_HELLO);
    put_text(out, PROTOCOL_OWN_NAME);
    buffer_put_varint(out, PROTOCOL_MAJOR);
    buffer_put_varint(out, PROTOCOL_MINOR);
    buffer_put_varint(out, PROTOCOL_REVISION);
    put_text(out, options->database);
    put_text(out, uses_secret ? SECRET_USER : options->user);
    put_text(out, uses_secret ? "" : options->password);
    if (!uses_secret) return;
    remote->secret.secret = arena_strdup(&remote->arena, options->secret);
    random_bytes(remote->secret.salt, sizeof remote->secret.salt);
    put_text(out, options->cluster);
    buffer_put_string(out, SLICE(remote->secret.salt, sizeof remote->secret.salt));
}

static int take_exception(struct remote *remote, struct error *err) {
    struct error exception;
    TRY(channel_read_exception(&remote->channel, &exception, err));
    remote->is_idle = true;
    *err = exception;
    return error_nonzero(err->code);
}

static int read_hello(struct remote *remote, struct error *err) {
    struct channel *channel = &remote->channel;
    struct field_reader in = {&channel->socket->input, &remote->arena, err};
    uint64_t packet = field_varint(&in);
    if (packet == SERVER_EXCEPTION) return take_exception(remote, err);
    if (packet != SERVER_HELLO)
        return FAIL_HINT(err, ERR_UNEXPECTED_PACKET_FROM_SERVER, "Use the server's tcp_port.",
                         "%s does not speak the native protocol", channel->socket->peer);
    const char *name = field_text(&in);
    uint64_t major = field_varint(&in);
    field_varint(&in);
    uint64_t revision = field_varint(&in);
    // The first builds of ramet did not give their name. No ClickHouse pairs their two numbers.
    bool is_early_ramet = major == 26 && revision == REVISION_NONCE;
    remote->is_clickhouse = !text_equal(name, PROTOCOL_OWN_NAME) && !is_early_ramet;
    channel->revision = MIN(revision, (uint64_t)PROTOCOL_REVISION);
    if (!in.code && channel->revision < REVISION_OLDEST)
        return FAIL(err, ERR_PROTOCOL_VERSION_MISMATCH, "The server at %s is too old",
                    channel->socket->peer);
    remote->time_zone = field_text(&in);
    remote->display_name = field_text(&in);
    field_varint(&in);
    uint64_t rules = channel->revision >= REVISION_PASSWORD_RULES ? field_varint(&in) : 0;
    for (uint64_t i = 0; i < 2 * MIN(rules, (uint64_t)1000); i++) field_text(&in);
    if (channel->revision >= REVISION_NONCE) remote->secret.nonce = field_fixed(&in, 8);
    if (channel->revision >= REVISION_ADDENDUM) put_text(&channel->socket->output.buffer, "");
    return in.code;
}

// To a caller, a connection that ends within a packet is a network's failure.
static int name_hang_up(const struct remote *remote, int code, struct error *err) {
    if (!code || remote->is_idle || !remote->channel.socket->input.ended) return code;
    return FAIL(err, ERR_NETWORK_ERROR, "%s closed the connection", remote->channel.socket->peer);
}

int remote_connect(const struct remote_options *options, struct remote **out, struct error *err) {
    AUTO(remote) *remote = NEW(remote);
    TRY(socket_connect(options->host, options->port, options->connect_timeout_ms,
                       &remote->channel.socket, err));
    struct socket *socket = remote->channel.socket;
    if (options->secure) TRY(socket_secure(socket, options->host, err));
    uint64_t usual_timeout_ms = socket->receive_timeout_ms;
    socket->receive_timeout_ms = MAX(options->connect_timeout_ms, (uint64_t)MIN_HELLO_TIMEOUT_MS);
    write_hello(remote, options);
    TRY(remote_flush(remote, err));
    TRY(name_hang_up(remote, read_hello(remote, err), err));
    socket->receive_timeout_ms = usual_timeout_ms;
    remote->is_idle = true;
    *out = MOVE(remote);
    return 0;
}

void remote_destroy(struct remote *remote) {
    if (!remote) return;
    channel_cleanup(&remote->channel);
    socket_destroy(remote->channel.socket);
    arena_cleanup(&remote->arena);
    mem_free(remote);
}

static int write_scalar(struct remote *remote, const struct scalar *scalar, struct error *err) {
    struct header header = {&(struct field){scalar->name, type_of(TYPE_UINT32)}, 1};
    AUTO(block) *block = block_empty(&header);
    column_push_uint(block->columns[0], scalar->value);
    block->rows = 1;
    return channel_write_block(&remote->channel, CLIENT_SCALAR, scalar->name, &header, block, err);
}

static int check_understood(const struct remote *remote, const struct query_packet *query,
                            struct error *err) {
    const char *peer = remote->channel.socket->peer;
    if (remote->is_clickhouse && query->stage == STAGE_OF_STATES)
        return FAIL_HINT(
            err, ERR_NOT_IMPLEMENTED, "Read it through a remote() that names no ramet server.",
            "%s is a ClickHouse server, whose partial aggregates ramet cannot merge", peer);
    if (remote->channel.revision < REVISION_TEXT_SETTINGS && query->settings.count)
        return FAIL(err, ERR_PROTOCOL_VERSION_MISMATCH,
                    "The server at %s is too old to be sent settings, such as %s", peer,
                    query->settings.items[0].name);
    return 0;
}

int remote_write_query(struct remote *remote, const struct query_packet *query,
                       const struct query_extras *extras, struct error *err) {
    TRY(check_understood(remote, query, err));
    struct query_packet packet = *query;
    struct signature signature;
    if (remote->secret.secret) {
        signature = query_packet_sign(query, &remote->secret);
        packet.signature = SLICE(&signature, sizeof signature);
    }
    remote->is_idle = false;
    remote->channel.compressed = query->compressed;
    query_packet_write(&packet, remote->channel.revision, &remote->channel.socket->output.buffer);
    bool takes_scalars = extras && remote->channel.revision >= REVISION_TEXT_SETTINGS;
    for (size_t i = 0; takes_scalars && i < extras->scalar_count; i++)
        TRY(write_scalar(remote, &extras->scalars[i], err));
    for (size_t i = 0; extras && i < extras->block_count; i++) {
        const struct external_block *rows = &extras->blocks[i];
        TRY(channel_write_block(&remote->channel, CLIENT_DATA, rows->name, rows->header,
                                rows->block, err));
        TRY(output_drain(&remote->channel.socket->output, err));
    }
    return remote_write_data(remote, NULL, NULL, err);
}

int remote_write_data(struct remote *remote, const struct header *header, const struct block *block,
                      struct error *err) {
    return channel_write_block(&remote->channel, CLIENT_DATA, "", header, block, err);
}

int remote_flush(struct remote *remote, struct error *err) {
    return output_flush(&remote->channel.socket->output, err);
}

void reply_cleanup(struct reply *reply) { named_block_cleanup(&reply->data); }

static int receive(struct remote *remote, struct reply *out, struct error *err) {
    struct channel *channel = &remote->channel;
    AUTO(named_block) unused = {0};
    struct field_reader in = {&channel->socket->input, &unused.arena, err};
    uint64_t packet = field_varint(&in);
    TRY(in.code);
    switch (packet) {
    case SERVER_TOTALS:
    case SERVER_DATA:
        return out->is_totals = packet == SERVER_TOTALS,
               channel_read_block(channel, &out->data, err);
    case SERVER_EXCEPTION: return take_exception(remote, err);
    case SERVER_PROGRESS: return channel_read_progress(channel, &out->progress, err);
    case SERVER_END: return remote->is_idle = out->ended = true, 0;
    case SERVER_PROFILE: // its two flags are single bytes, which read as varints too
        for (int field = 0; field < 3; field++) field_varint(&in);
        out->has_limit = field_varint(&in);
        out->rows_before_limit = field_varint(&in);
        return field_varint(&in), in.code;
    case SERVER_TABLE_COLUMNS: return field_text(&in), field_string(&in, 1 << 24), in.code;
    case SERVER_LOG:
    case SERVER_PROFILE_EVENTS: // never compressed
        return channel_read_block(&(struct channel){channel->socket, channel->revision}, &unused,
                                  err);
    default:
        return FAIL(err, ERR_UNKNOWN_PACKET_FROM_SERVER, "%s sent the unknown packet %zu",
                    channel->socket->peer, (size_t)packet);
    }
}

int remote_receive(struct remote *remote, struct reply *out, struct error *err) {
    *out = (struct reply){0};
    remote->is_in_doubt = false;
    return name_hang_up(remote, receive(remote, out, err), err);
}
