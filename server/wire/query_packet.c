#include "server/wire/query_packet.h"

#include <inttypes.h>
#include <openssl/sha.h>

enum {
    KIND_INITIAL = 1,
    KIND_SECONDARY,
    VIA_TCP = 1,
    VIA_HTTP,
    FLAG_CUSTOM = 2,
    MAX_SQL_SIZE = 1 << 30,
    MAX_SETTINGS_SENT = 4096
};

static void write_trace(const struct query_packet *query, struct buffer *out) {
    buffer_put(out, (char)!uuid_is_nil(query->trace_id));
    if (uuid_is_nil(query->trace_id)) return;
    buffer_put_u64(out, query->trace_id.high);
    buffer_put_u64(out, query->trace_id.low);
    buffer_put_u64(out, query->parent_span_id);
    put_text(out, "");  // the vendors' state
    buffer_put(out, 1); // it is sampled
}

static void write_client_info(const struct query_packet *query, uint64_t revision,
                              struct buffer *out) {
    buffer_put(out, query->from_server ? KIND_SECONDARY : KIND_INITIAL);
    put_text(out, query->initial_user);
    put_text(out, query->initial_id);
    put_text(out, "0.0.0.0:0");
    if (revision >= REVISION_START_TIME) buffer_put_u64(out, 0);
    buffer_put(out, VIA_TCP);
    put_text(out, ""); // the system's user
    put_text(out, ""); // the host
    put_text(out, query->client_name);
    buffer_put_varint(out, PROTOCOL_MAJOR);
    buffer_put_varint(out, PROTOCOL_MINOR);
    buffer_put_varint(out, PROTOCOL_REVISION);
    put_text(out, ""); // the quota key
    if (revision >= REVISION_DEPTH) buffer_put_varint(out, query->depth);
    buffer_put_varint(out, PROTOCOL_PATCH);
    if (revision >= REVISION_TRACING) write_trace(query, out);
    if (revision >= REVISION_PARALLEL_REPLICAS) buffer_append(out, "\0\0\0", 3);
}

void query_packet_write(const struct query_packet *query, uint64_t revision, struct buffer *out) {
    ASSERT(revision >= REVISION_TEXT_SETTINGS || !query->settings.count);
    buffer_put_varint(out, CLIENT_QUERY);
    put_text(out, query->id);
    write_client_info(query, revision, out);
    for (size_t i = 0; i < query->settings.count; i++) {
        put_text(out, query->settings.items[i].name);
        buffer_put_varint(out, query->settings.items[i].important);
        buffer_put_string(out, query->settings.items[i].value);
    }
    put_text(out, "");
    if (revision >= REVISION_SECRET) buffer_put_string(out, query->signature);
    buffer_put_varint(out, query->stage);
    buffer_put_varint(out, query->compressed);
    buffer_put_string(out, query->sql);
    if (revision < REVISION_PARAMETERS) return;
    EACH (parameter, &query->parameters) {
        put_text(out, parameter->name);
        buffer_put_varint(out, FLAG_CUSTOM);
        buffer_put_string(out, parameter->value);
    }
    put_text(out, "");
}

static void read_trace(struct field_reader *in, struct query_packet *out) {
    if (!field_fixed(in, 1)) return;
    out->trace_id.high = field_fixed(in, 8);
    out->trace_id.low = field_fixed(in, 8);
    out->parent_span_id = field_fixed(in, 8);
    field_text(in);
    field_fixed(in, 1);
}

static void read_client_info(struct field_reader *in, uint64_t revision, struct query_packet *out) {
    uint64_t kind = field_fixed(in, 1);
    if (!kind) return;
    out->from_server = kind == KIND_SECONDARY;
    out->initial_user = field_text(in);
    out->initial_id = field_text(in);
    field_text(in);
    if (revision >= REVISION_START_TIME) field_fixed(in, 8);
    uint64_t via = field_fixed(in, 1);
    if (via == VIA_TCP) {
        for (int name = 0; name < 3; name++)
            out->client_name = field_text(in); // user, host, client
        for (int version = 0; version < 3; version++) field_varint(in);
    } else if (via == VIA_HTTP) {
        field_fixed(in, 1);
        out->client_name = field_text(in);
        if (revision >= REVISION_FORWARDED_FOR) field_text(in);
        if (revision >= REVISION_REFERER) field_text(in);
    }
    field_text(in);
    if (revision >= REVISION_DEPTH) out->depth = field_varint(in);
    if (via == VIA_TCP) field_varint(in);
    if (revision >= REVISION_TRACING) read_trace(in, out);
    for (int i = 0; revision >= REVISION_PARALLEL_REPLICAS && i < 3; i++) field_varint(in);
}

static void read_settings(struct field_reader *in, setting_encoding_fn *untagged,
                          struct wire_settings *out) {
    for (const char *name; *(name = field_text(in));) {
        struct wire_setting setting = {name, .important = untagged || (field_varint(in) & 1)};
        enum setting_encoding encoding = untagged ? untagged(name) : ENCODING_TEXT;
        if (encoding == ENCODING_UNKNOWN)
            in->code = FAIL(in->err, ERR_UNKNOWN_SETTING,
                            "The setting %s is unknown or not implemented", name);
        if (out->count == MAX_SETTINGS_SENT)
            in->code =
                FAIL(in->err, ERR_BAD_ARGUMENTS, "A query has over %d settings", MAX_SETTINGS_SENT);
        setting.value = encoding == ENCODING_NUMBER
                            ? slice_of(arena_printf(in->arena, "%" PRIu64, field_varint(in)))
                            : field_string(in, MAX_FIELD_SIZE);
        ARENA_PUSH(in->arena, out, setting);
    }
}

int query_packet_read(struct field_reader *in, uint64_t revision, setting_encoding_fn *encoding_of,
                      struct query_packet *out) {
    *out = (struct query_packet){field_text(in), false, "", "", ""};
    read_client_info(in, revision, out);
    read_settings(in, revision < REVISION_TEXT_SETTINGS ? encoding_of : NULL, &out->settings);
    if (revision >= REVISION_SECRET) out->signature = field_string(in, sizeof(struct signature));
    out->stage = field_varint(in);
    out->compressed = field_varint(in);
    out->sql = field_string(in, MAX_SQL_SIZE);
    if (revision >= REVISION_PARAMETERS) read_settings(in, NULL, &out->parameters);
    return in->code;
}

struct signature query_packet_sign(const struct query_packet *query,
                                   const struct secret_context *context) {
    AUTO(buffer) text = {0};
    buffer_append(&text, context->salt, sizeof context->salt);
    buffer_printf(&text, "%" PRIu64 "%s", context->nonce, context->secret);
    buffer_append(&text, query->sql.data, query->sql.size);
    buffer_printf(&text, "%s%s", query->id ? query->id : "",
                  query->initial_user ? query->initial_user : "");
    struct signature signature;
    SHA256((const unsigned char *)text.data, text.size, signature.bytes);
    return signature;
}
