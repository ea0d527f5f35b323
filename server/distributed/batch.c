// A batch in the catalog:
//   uint8   version, 1
//   string  the INSERT, then the user who ran it, then that query's id
//   varint  how many Distributed tables it has passed through
//   varint  the number of settings; then each one's name and value as strings. The trace is
//           among them, under a name that no server takes for a setting
//   the block in the format Native, in checksummed LZ4 frames
#include "server/distributed/batch.h"

#include "compute/formats/native.h"
#include "server/context/trace.h"
#include "server/wire/frames.h"

enum { BATCH_VERSION = 1, BLOCK_REVISION = 54462 }; // a revision that keeps time zones in types

static const char TRACE_SETTING[] = "ramet_traceparent";

const char *destination_name(struct destination destination, struct arena *arena) {
    const struct cluster_host *host = destination.host;
    return host ? arena_printf(arena, "shard%u@%s:%u", destination.shard->number, host->host,
                               host->port)
                : arena_printf(arena, "shard%u", destination.shard->number);
}

int destination_find(const struct cluster *cluster, const char *name, struct destination *out,
                     struct error *err) {
    AUTO(arena) arena = {0};
    for (size_t i = 0; i < cluster->shards.count; i++) {
        const struct cluster_shard *shard = &cluster->shards.items[i];
        for (size_t j = 0; j <= shard->replicas.count; j++) {
            *out = (struct destination){cluster, shard, j ? &shard->replicas.items[j - 1] : NULL};
            if (text_equal(destination_name(*out, &arena), name)) return 0;
        }
    }
    return FAIL_HINT(
        err, ERR_INCONSISTENT_CLUSTER_DEFINITION,
        "Put it back in <remote_servers>, or TRUNCATE the Distributed table to discard its rows.",
        "The cluster %s no longer has %s", cluster->name, name);
}

int batch_store(const struct batch *batch, struct buffer *out, struct error *err) {
    const struct query_packet *packet = &batch->packet;
    buffer_put(out, BATCH_VERSION);
    buffer_put_string(out, packet->sql);
    put_text(out, packet->initial_user);
    put_text(out, packet->initial_id);
    buffer_put_varint(out, packet->depth);
    buffer_put_varint(out, packet->settings.count + 1);
    put_text(out, TRACE_SETTING);
    put_text(out, traceparent_format(packet->trace_id, packet->parent_span_id).text);
    for (size_t i = 0; i < packet->settings.count; i++) {
        put_text(out, packet->settings.items[i].name);
        buffer_put_string(out, packet->settings.items[i].value);
    }
    AUTO(buffer) plain = {0};
    TRY(native_write_block(batch->header, batch->block, BLOCK_REVISION, &plain, err));
    return frames_write(buffer_slice(&plain), out, err);
}

int batch_load(struct slice bytes, struct named_block *storage, struct batch *out,
               struct error *err) {
    AUTO(input) input = input_of(bytes);
    struct field_reader in = {&input, &storage->arena, err};
    if (field_fixed(&in, 1) != BATCH_VERSION)
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "A newer release stored this batch");
    struct query_packet packet = {
        .from_server = true, .client_name = "ramet server", .stage = STAGE_COMPLETE};
    packet.sql = field_string(&in, bytes.size);
    packet.initial_user = field_text(&in);
    packet.initial_id = field_string(&in, bytes.size).data;
    packet.depth = field_varint(&in);
    for (uint64_t left = field_varint(&in); left && !in.code; left--) {
        const char *name = field_text(&in);
        struct slice value = field_string(&in, MAX_FIELD_SIZE);
        if (text_equal(name, TRACE_SETTING))
            traceparent_parse(value, &packet.trace_id, &packet.parent_span_id);
        else
            ARENA_PUSH(&storage->arena, &packet.settings, {name, value});
    }
    TRY(in.code);
    struct decoder *decoder = decoder_create(CODING_FRAMES, &input);
    int code = native_read_block(decoder_input(decoder), BLOCK_REVISION, &storage->arena,
                                 &storage->header, &storage->block, err);
    decoder_destroy(decoder);
    *out = (struct batch){packet, &storage->header, storage->block};
    return code;
}
