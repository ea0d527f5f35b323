#include "storage/replication/layout.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "storage/replication/record.h"

#define GENERATION "%016" PRIx64
#define NUMBER "%010" PRIu64

enum { CHUNK_BYTES = 400 << 10 };

RECORD_TYPE(metadata_type, "TABLE", FIELD(HEX, metadata, generation),
            FIELD(NUMBER, metadata, deduplication_window), FIELD(TEXT, metadata, schema));
RECORD_TYPE(manifest_type, "SNAPSHOT", FIELD(NUMBER, manifest, position.segment),
            FIELD(NUMBER, manifest, position.index), FIELD(NUMBER, manifest, chunks),
            FIELD(HEX, manifest, hash), FIELD(NUMBER, manifest, first_segment));
RECORD_TYPE(presence_type, "ACTIVE", FIELD(TEXT, presence, address),
            FIELD(HEX, presence, incarnation), FIELD(HEX, presence, disk),
            FIELD_AS("may_lead", FLAG, presence, policy.may_lead),
            FIELD_AS("fetch_only", FLAG, presence, policy.fetch_only),
            FIELD_AS("merges_stopped", FLAG, presence, policy.merges_stopped),
            FIELD_AS("threshold_s", NUMBER, presence, policy.threshold_s));
RECORD_TYPE(mark_type, "MARK", FIELD(HEX, saved_mark, generation),
            FIELD_AS("segment", NUMBER, saved_mark, mark.position.segment),
            FIELD_AS("index", NUMBER, saved_mark, mark.position.index),
            FIELD_AS("hash", HEX, saved_mark, mark.hash));

const char *const layout_folders[LAYOUT_FOLDERS] = {"log", "snapshot", "replicas"};

PRINTF(1, 2) static struct node_path format_path(const char *format, ...) {
    struct node_path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

struct node_path layout_child(struct layout layout, const char *suffix) {
    return format_path("%s/%s", layout.path, suffix);
}

struct node_path layout_segment(struct layout layout, uint64_t segment) {
    return format_path("%s/log/" GENERATION "-" NUMBER, layout.path, layout.generation, segment);
}

struct node_path layout_log_prefix(struct layout layout, uint64_t segment) {
    return format_path("%s/log-", layout_segment(layout, segment).text);
}

struct node_path layout_log_node(struct layout layout, struct log_position position) {
    return format_path("%s" NUMBER, layout_log_prefix(layout, position.segment).text,
                       position.index);
}

struct node_path layout_manifest(struct layout layout) {
    return format_path("%s/snapshot/" GENERATION, layout.path, layout.generation);
}

struct node_path layout_chunk(struct layout layout, struct log_position position, uint64_t chunk) {
    return format_path("%s-" NUMBER "-" NUMBER "-%" PRIu64, layout_manifest(layout).text,
                       position.segment, position.index, chunk);
}

struct node_path layout_replica(struct layout layout, const char *name) {
    return format_path("%s/replicas/%s", layout.path, name);
}

struct node_path layout_presence(struct layout layout, const char *name) {
    return format_path("%s/replicas/%s/is_active", layout.path, name);
}

bool layout_parse_segment(struct layout layout, struct slice name, uint64_t *segment) {
    char generation[17];
    snprintf(generation, sizeof generation, GENERATION, layout.generation);
    return slice_is(slice_split(&name, '-'), generation) &&
           slice_to_u64(slice_split(&name, '-'), segment);
}

void metadata_cleanup(struct metadata *metadata) { mem_free(MOVE(metadata->schema)); }

int metadata_decode(struct slice bytes, struct metadata *out, struct error *err) {
    TRY(record_decode(&metadata_type, bytes, out, err));
    if (out->generation && out->schema) return 0;
    return FAIL(err, ERR_CORRUPTED_DATA, "The table's metadata in ZooKeeper is incomplete");
}

static struct keeper_op create_op(struct node_path path, const struct record_type *type,
                                  const void *object, struct arena *arena) {
    AUTO(buffer) data = {0};
    if (type) record_encode(type, object, &data);
    return (struct keeper_op){.kind = KEEPER_CREATE,
                              .path = arena_strdup(arena, path.text),
                              .data = slice_of(arena_text(arena, buffer_slice(&data)))};
}

struct keeper_op *layout_create_ops(const char *path, const struct metadata *metadata,
                                    struct arena *arena) {
    struct layout layout = {path, metadata->generation};
    struct keeper_op *ops = ARENA_ARRAY(arena, struct keeper_op, LAYOUT_CREATE_OPS);
    ops[0] = create_op(layout_child(layout, "metadata"), &metadata_type, metadata, arena);
    ops[1] = create_op(layout_manifest(layout), &manifest_type, &(struct manifest){0}, arena);
    ops[2] = create_op(layout_segment(layout, 0), NULL, NULL, arena);
    return ops;
}

struct manifest manifest_of(struct slice snapshot, struct log_position position,
                            uint64_t first_segment) {
    return (struct manifest){position, (snapshot.size + CHUNK_BYTES - 1) / CHUNK_BYTES,
                             hash_bytes(snapshot.data, snapshot.size), first_segment};
}

struct slice snapshot_chunk(struct slice snapshot, uint64_t chunk) {
    size_t offset = chunk * CHUNK_BYTES;
    return SLICE(snapshot.data + offset, MIN(snapshot.size - offset, (size_t)CHUNK_BYTES));
}

void manifest_encode(const struct manifest *manifest, struct buffer *out) {
    record_encode(&manifest_type, manifest, out);
}

int manifest_decode(struct slice bytes, struct manifest *out, struct error *err) {
    *out = (struct manifest){0};
    return record_decode(&manifest_type, bytes, out, err);
}

void presence_cleanup(struct presence *presence) {
    mem_free(presence->address);
    *presence = (struct presence){0};
}

void presence_encode(const struct presence *presence, struct buffer *out) {
    record_encode(&presence_type, presence, out);
}

int presence_decode(struct slice bytes, struct presence *out, struct error *err) {
    return record_decode(&presence_type, bytes, out, err);
}

void saved_mark_encode(const struct saved_mark *saved, struct buffer *out) {
    record_encode(&mark_type, saved, out);
}

int saved_mark_decode(struct slice bytes, struct saved_mark *out, struct error *err) {
    return record_decode(&mark_type, bytes, out, err);
}
