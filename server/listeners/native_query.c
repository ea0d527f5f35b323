// One query of the native protocol.
#include <openssl/crypto.h>

#include "base/clock.h"
#include "compute/types/escape.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/temporary.h"
#include "server/distributed/incoming.h"
#include "server/distributed/ranges.h"
#include "server/listeners/native.h"
#include "sql/print.h"

struct exchange {
    struct client client;
    struct native *native;
    struct arena arena;
    struct query_packet packet;
    struct query *query;
    struct input text;            // the statement, then any data within it
    struct format_reader *reader; // of that data
    const struct header *header;  // of the result, or of the INSERT's data
    struct progress_packet reported;
    uint64_t blocks;   // of the result
    bool takes_blocks; // so the socket's input belongs to `read_data`
    bool cancelled, broken;
};

static struct exchange *exchange_of(struct client *client) {
    return CONTAINER_OF(client, struct exchange, client);
}

static void exchange_cleanup(struct exchange *self) {
    if (self->reader) format_reader_destroy(self->reader);
    if (self->query) query_destroy(self->query);
    input_cleanup(&self->text);
    arena_cleanup(&self->arena);
}

static int note_break(struct exchange *self, int code) {
    self->broken |= code != 0;
    return code;
}

static int flush(struct exchange *self, struct error *err) {
    return note_break(self, output_flush(&self->native->channel.socket->output, err));
}

static void write_progress(struct exchange *self) {
    const struct progress *now = &self->query->progress;
    struct progress_packet old = self->reported;
    struct progress_packet new = self->reported = (struct progress_packet){
        now->read_rows,    now->read_bytes,    now->total_rows,
        now->written_rows, now->written_bytes, clock_ns() - self->query->started_ns};
    channel_write_progress(&self->native->channel,
                           &(struct progress_packet){
                               new.read_rows - old.read_rows, new.read_bytes - old.read_bytes,
                               new.total_rows - old.total_rows, new.written_rows - old.written_rows,
                               new.written_bytes - old.written_bytes,
                               new.elapsed_ns - old.elapsed_ns});
}

static int write_result(struct client *client, const struct block *block, struct error *err) {
    struct exchange *self = exchange_of(client);
    struct channel *channel = &self->native->channel;
    TRY(channel_write_block(channel, SERVER_DATA, "", self->header, block, err));
    self->blocks += block != NULL;
    return note_break(self, output_drain(&channel->socket->output, err));
}

static int write_totals(struct client *client, const struct block *block, struct error *err) {
    struct exchange *self = exchange_of(client);
    return channel_write_block(&self->native->channel, SERVER_TOTALS, "", self->header, block, err);
}

static int begin_result(struct client *client, const struct header *header, struct error *err) {
    exchange_of(client)->header = header;
    return write_result(client, NULL, err);
}

// A client that parses text applies the columns' defaults itself, if it knows them.
static void write_table_columns(struct exchange *self, const struct header *header) {
    struct query *query = self->query;
    if (query->statement->insert.select) return; // the data is for input(), not for the table
    struct table_name name = query->statement->insert.table;
    const struct engine_table *table = name.table ? databases_find(query, name) : NULL;
    if (!table || !query->is_initial || self->native->channel.revision < REVISION_TABLE_COLUMNS ||
        !query_holds(query, PRIVILEGE_SHOW_COLUMNS, name, NULL))
        return;
    const struct schema *schema = table->relation.schema;
    AUTO(buffer) text = {0};
    bool is_needed = false;
    buffer_printf(&text, "columns format version: 1\n%zu columns:\n", schema->column_count);
    for (const struct schema_column *column = schema->columns;
         column < schema->columns + schema->column_count; column++) {
        AUTO(buffer) expr = {0};
        escape_quoted(slice_of(column->name), '`', &text);
        buffer_put(&text, ' ');
        escape_text(slice_of(column->type->name), '\'', &text);
        if (column->default_expr) {
            is_needed |= header_find(header, column->name) >= 0;
            print_expr(&expr, column->default_expr);
            buffer_printf(&text, "\t%s\t", default_kind_name(column->default_kind));
            escape_text(buffer_slice(&expr), '\'', &text);
        }
        buffer_put(&text, '\n');
    }
    struct buffer *out = &self->native->channel.socket->output.buffer;
    if (!is_needed) return;
    buffer_put_varint(out, SERVER_TABLE_COLUMNS);
    put_text(out, "");
    buffer_put_string(out, buffer_slice(&text));
}

// The client prints `rows_before_limit_at_least` from it. The last field says that this is
// known: clickhouse-client 18 aborts without it.
static void write_profile(struct exchange *self) {
    const struct query *query = self->query;
    const uint64_t fields[] = {
        SERVER_PROFILE,   query->progress.result_rows, self->blocks, query->progress.result_bytes,
        query->has_limit, query->rows_before_limit,    true};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_put_varint(&self->native->channel.socket->output.buffer, fields[i]);
}

static int open_data(struct client *client, const struct header *header, const char *format,
                     struct error *err) {
    struct exchange *self = exchange_of(client);
    if (!self->query->statement->file.path &&
        slice_trim(SLICE(self->text.at, input_available(&self->text))).size)
        return query_open_reader(self->query, &self->text, header, format, &self->reader, err);
    self->takes_blocks = true;
    write_table_columns(self, header);
    TRY(begin_result(client, header, err));
    return flush(self, err);
}

// Reads a packet that must be a block, or Cancel, which leaves `out->block` NULL.
static int read_block(struct exchange *self, uint64_t *packet, struct named_block *out,
                      struct error *err) {
    struct channel *channel = &self->native->channel;
    TRY(note_break(self, input_varint(&channel->socket->input, packet, err)));
    if (*packet == CLIENT_CANCEL) return self->cancelled = true, 0;
    if (*packet != CLIENT_DATA && *packet != CLIENT_SCALAR)
        return note_break(self, FAIL(err, ERR_UNEXPECTED_PACKET_FROM_CLIENT,
                                     "Expected data, not packet %zu", (size_t)*packet));
    return note_break(self, channel_read_block(channel, out, err));
}

static int read_data(struct client *client, struct parsed_block *out, struct error *err) {
    struct exchange *self = exchange_of(client);
    if (self->reader) return format_read(self->reader, out, err);
    for (*out = (struct parsed_block){0}; !out->block;) {
        AUTO(named_block) data = {0};
        uint64_t packet = 0;
        TRY(read_block(self, &packet, &data, err));
        if (self->cancelled) return FAIL(err, ERR_QUERY_WAS_CANCELLED, "Query was cancelled");
        if (!data.header.count) break;
        if (data.block->rows)
            TRY(incoming_convert(&data.header, data.block, self->header, out, err));
    }
    return 0;
}

// The progress also tells a waiting server that this one is alive.
static bool has_left(struct client *client) {
    struct exchange *self = exchange_of(client);
    struct socket *socket = self->native->channel.socket;
    struct error ignored;
    if (self->takes_blocks || self->cancelled) return self->cancelled;
    if (socket_readable(socket, 0)) {
        self->broken = input_want(&socket->input, 1, &ignored) || !input_available(&socket->input);
        self->cancelled = !self->broken && *socket->input.at == CLIENT_CANCEL;
    }
    // A client that has sent an INSERT expects the table's header before anything else.
    const struct statement *statement = self->query->statement;
    if (statement && (statement->kind != STATEMENT_INSERT || !statement->insert.format))
        write_progress(self);
    return self->cancelled || self->broken || flush(self, &ignored);
}

static enum setting_encoding encoding_of(const char *name) {
    const struct setting *setting = query_setting_find(slice_of(name));
    if (!setting) return ENCODING_UNKNOWN;
    bool is_duration = strstr(name, "timeout") || strstr(name, "_time");
    return setting->kind == SETTING_TEXT || (setting->kind == SETTING_FLOAT && !is_duration)
               ? ENCODING_TEXT
               : ENCODING_NUMBER;
}

static int check_signature(struct native *native, const struct query_packet *packet,
                           struct error *err) {
    struct signature expected = query_packet_sign(packet, &native->secret);
    if (packet->signature.size != sizeof expected ||
        CRYPTO_memcmp(packet->signature.data, &expected, sizeof expected) != 0)
        return FAIL_HINT(err, ERR_AUTHENTICATION_FAILED, "Give every server the same <secret>.",
                         "The query is not signed with the cluster's secret");
    struct connection *connection = native->connection;
    session_cleanup(&native->session);
    if (*packet->initial_user)
        TRY(session_login(&native->session, connection->server, packet->initial_user, NULL,
                          connection->address, err));
    else
        session_init_trusted(&native->session, connection->server);
    return *native->database ? session_use(&native->session, native->database, err) : 0;
}

// Reads the blocks that come with every query, up to the empty one.
// A table that cannot be kept is noted in `refusal`, as the rest must still be read.
static int read_preamble(struct exchange *self, struct error *refusal, struct error *err) {
    TRACK(self->query->tracker);
    struct function_context *context = &self->query->functions;
    for (;;) {
        AUTO(named_block) data = {0};
        uint64_t packet = 0;
        TRY(read_block(self, &packet, &data, err));
        if (self->cancelled || (packet == CLIENT_DATA && !data.header.count)) return 0;
        if (packet == CLIENT_DATA && !refusal->code)
            (void)!external_table_add(self->query, data.name, &data.header, data.block, refusal);
        if (packet == CLIENT_DATA || !data.header.count || !data.block->rows ||
            !type_is_integer(data.header.items[0].type))
            continue;
        uint32_t value = column_get_uint(data.block->columns[0], 0);
        if (text_equal(data.name, "_shard_num")) context->shard_number = value;
        if (text_equal(data.name, "_shard_count")) context->shard_count = value;
    }
}

static int accept_ranges(struct exchange *self, struct error *err) {
    AUTO(block) *declined = NULL;
    TRY(ranges_accept(self->query, &self->packet.settings, &declined, err));
    return declined ? channel_write_block(&self->native->channel, SERVER_DATA, DECLINED_BLOCK,
                                          declined_header(&self->arena), declined, err)
                    : 0;
}

static int run(struct exchange *self, struct error *err) {
    const struct query_packet *packet = &self->packet;
    struct query *query = self->query;
    const char *batch_id = NULL;
    TRY(incoming_apply_packet(query, packet, &batch_id, err));
    TRY(accept_ranges(self, err));
    struct socket *socket = self->native->channel.socket;
    socket->receive_timeout_ms = seconds_to_timeout_ms(query->settings.receive_timeout);
    socket->send_timeout_ms = seconds_to_timeout_ms(query->settings.send_timeout);
    struct statement *statement = NULL;
    struct slice text;
    self->text = input_of(packet->sql);
    TRY(read_statement(query, &self->text, &statement, &text, err));
    incoming_mark_batch(query, statement, batch_id);
    return run_statement(query, statement, text, err);
}

int native_serve_query(struct native *native, struct error *err) {
    AUTO(exchange) exchange = {
        {begin_result, write_result, open_data, read_data, has_left, write_totals}, native};
    struct channel *channel = &native->channel;
    struct field_reader in = {&channel->socket->input, &exchange.arena, err};
    TRY(query_packet_read(&in, channel->revision, encoding_of, &exchange.packet));
    if (native->secret.secret) TRY(check_signature(native, &exchange.packet, err));
    channel->compressed = exchange.packet.compressed;
    exchange.query = query_create(native->connection->server, &native->session, &exchange.client);
    exchange.query->interface = INTERFACE_TCP;
    exchange.query->address = native->connection->address;
    exchange.query->port = native->connection->port;
    struct error refusal;
    refusal.code = 0;
    TRY(read_preamble(&exchange, &refusal, err));
    if (refusal.code) *err = refusal;
    int code = refusal.code || exchange.cancelled ? refusal.code : run(&exchange, err);
    if (code && exchange.broken) return code;
    if (code && !exchange.cancelled) {
        channel_write_exception(channel, err);
    } else {
        if (!exchange.takes_blocks && exchange.header && exchange.query->is_initial)
            write_profile(&exchange);
        if (!exchange.takes_blocks) write_progress(&exchange);
        buffer_put_varint(&channel->socket->output.buffer, SERVER_END);
    }
    return flush(&exchange, err); // before the query's memory is freed, which can take a while
}
