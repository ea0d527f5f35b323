// Ranges on the wire, divided among as many settings as it takes:
//   uint8   version, 1
//   string  the database, then the table
//   uint64  a hash of the schema and of the server's time zone
// and to the end, for each part:
//   varint  its place in the snapshot
//   string  its identity: the digest of its bytes, then its name
//   string  a bit for each of its blocks, lowest first; 1 for those to read
#include "server/distributed/ranges.h"

#include "base/map.h"
#include "compute/types/time_zone.h"
#include "server/context/databases.h"
#include "server/context/permissions.h"
#include "server/context/system_table.h"
#include "storage/table/block_reader.h"
#include "storage/table/prune.h"

enum { RANGES_VERSION = 1, MIN_RANGE_ROWS = 32768 };

static void release_parts(void *parts) { part_list_cleanup(parts); }

static size_t bitmap_size(const struct part *part) { return (part->block_count + 7) / 8; }

static void put_identity(struct buffer *out, const struct part *part) {
    buffer_append(out, &part->digest, sizeof part->digest);
    buffer_puts(out, part_label(part).text);
}

// Equal where equal bytes give equal rows, and equal dates and hours.
static uint64_t hash_schema(const struct schema *schema) {
    AUTO(buffer) text = {0};
    put_text(&text, time_zone_server()->name);
    schema_describe(schema, &text);
    for (size_t i = 0; i < schema->stored.count; i++)
        buffer_put_u32(&text, schema->stored_columns[i]->id);
    return hash_bytes(text.data, text.size);
}

static int prune(const struct pruner *pruner, struct part_reader *reader, size_t place,
                 uint8_t *wanted, struct error *err) {
    if (!pruner) return memset(wanted, 1, reader->part->block_count), 0;
    AUTO(block) *constants = block_create(VIRTUAL_CONSTANTS, 1);
    for (size_t i = 0; i < VIRTUAL_CONSTANTS; i++)
        constants->columns[i] = virtual_constant(i, reader->part, place);
    return pruner_apply(pruner, reader, constants, wanted, err);
}

// Where the cuts fall depends on the part alone, so that every query finds the same ranges.
static int cut_part(struct snapshot *snapshot, size_t place, const struct pruner *pruner,
                    struct arena *arena, struct error *err) {
    struct part *part = snapshot->parts.items[place];
    AUTO(part_reader) reader = {0};
    AUTO_DATA uint8_t *wanted = NULL;
    TRY(part_reader_open(&reader, part, snapshot->table->schema, err));
    TRY(data_resize(&wanted, part->block_count, err));
    TRY(prune(pruner, &reader, place, wanted, err));
    for (uint32_t first = 0, end = 0; first < part->block_count; first = end) {
        uint64_t rows = 0, seed[] = {part->digest.low, part->name.min_block, first};
        while (end < part->block_count && rows < MIN_RANGE_ROWS)
            rows += reader.footer->block_rows[end++];
        if (!memchr(wanted + first, 1, end - first)) continue;
        ARENA_PUSH(arena, &snapshot->ranges,
                   {place, first, end - first, hash_bytes(seed, sizeof seed)});
        snapshot->rows += rows;
    }
    return 0;
}

int snapshot_take(struct query *query, struct table_name name, const struct relation *table,
                  const struct expr *filter, struct snapshot **out, struct error *err) {
    struct arena *arena = &query->arena;
    struct snapshot *snapshot = *out = ARENA_NEW(arena, snapshot);
    *snapshot = (struct snapshot){name, table};
    table_active_parts(table->owner->parts, &snapshot->parts);
    arena_defer(arena, release_parts, &snapshot->parts);
    // Skip indexes take reading, which is left to the replicas.
    struct index_use *keys_only = ARENA_NEW(arena, index_use);
    keys_only->is_off = true;
    const struct pruner *pruner =
        filter ? pruner_create(&query->builder, table->schema, filter, VIRTUAL_CONSTANTS, keys_only)
               : NULL;
    for (size_t i = 0; i < snapshot->parts.count; i++)
        TRY(cut_part(snapshot, i, pruner, arena, err));
    return 0;
}

// Only the parts and blocks that are added to it.
struct confinement {
    struct relation relation;
    struct relation_methods methods;
    struct part_list parts;
    VECTOR(const uint8_t *) blocks;
};

static struct confinement *confine(struct query *query, struct table_name name,
                                   const struct relation *table) {
    struct confinement *self = ARENA_NEW(&query->arena, confinement);
    self->methods = (struct relation_methods){table->methods->read, table->methods->applies_filter};
    self->relation = (struct relation){&self->methods, table->schema, table->virtual_columns,
                                       .owner = table->owner, .parts = &self->parts};
    arena_defer(&query->arena, release_parts, &self->parts);
    query->replaced_table = name;
    query->replacement = &self->relation;
    return self;
}

// Returns a byte for each of its blocks, to be set for those to read.
static uint8_t *allow_part(struct confinement *self, const struct part *part, struct arena *arena) {
    uint8_t *blocks = arena_alloc(arena, part->block_count);
    part_list_add(&self->parts, part);
    ARENA_PUSH(arena, &self->blocks, blocks);
    self->relation.blocks = self->blocks.items;
    return blocks;
}

void snapshot_confine(const struct snapshot *snapshot, const struct range_list *ranges,
                      struct query *part) {
    struct confinement *self = confine(part, snapshot->name, snapshot->table);
    AUTO_FREE uint8_t **blocks = mem_alloc(snapshot->parts.count * sizeof *blocks);
    EACH (range, ranges) {
        if (!blocks[range->part])
            blocks[range->part] =
                allow_part(self, snapshot->parts.items[range->part], &part->arena);
        memset(blocks[range->part] + range->first_block, 1, range->block_count);
    }
}

static void put_parts(const struct snapshot *snapshot, const struct range_list *ranges,
                      struct buffer *out) {
    AUTO(arena) arena = {0};
    uint8_t **bits = ARENA_ARRAY(&arena, uint8_t *, snapshot->parts.count);
    EACH (range, ranges) {
        if (!bits[range->part])
            bits[range->part] =
                arena_alloc(&arena, bitmap_size(snapshot->parts.items[range->part]));
        for (size_t i = range->first_block; i < range->first_block + range->block_count; i++)
            bits[range->part][i / 8] |= 1 << i % 8;
    }
    for (size_t place = 0; place < snapshot->parts.count; place++) {
        if (!bits[place]) continue;
        AUTO(buffer) identity = {0};
        put_identity(&identity, snapshot->parts.items[place]);
        buffer_put_varint(out, place);
        buffer_put_string(out, buffer_slice(&identity));
        buffer_put_string(out, SLICE(bits[place], bitmap_size(snapshot->parts.items[place])));
    }
}

struct wire_settings snapshot_describe(const struct snapshot *snapshot,
                                       const struct range_list *ranges, struct arena *arena) {
    AUTO(buffer) bytes = {0};
    buffer_put(&bytes, RANGES_VERSION);
    put_text(&bytes, snapshot->name.database);
    put_text(&bytes, snapshot->name.table);
    buffer_put_u64(&bytes, hash_schema(snapshot->table->schema));
    put_parts(snapshot, ranges, &bytes);
    struct wire_settings settings = {0};
    for (size_t at = 0; at < bytes.size; at += MAX_FIELD_SIZE) {
        size_t size = MIN(bytes.size - at, (size_t)MAX_FIELD_SIZE);
        ARENA_PUSH(arena, &settings,
                   {RANGES_SETTING, SLICE(arena_copy(arena, bytes.data + at, size), size), true});
    }
    return settings;
}

const struct header *declined_header(struct arena *arena) {
    return header_named(arena, "part UInt32");
}

static int fail_malformed(struct error *err) {
    return FAIL(err, ERR_BAD_ARGUMENTS, "The setting " RANGES_SETTING " is malformed");
}

static int open_table(struct query *query, struct cursor *in, struct confinement **out,
                      struct error *err) {
    struct table_name name;
    bool is_known = cursor_u8(in) == RANGES_VERSION;
    name.database = arena_text(&query->arena, cursor_string(in));
    name.table = arena_text(&query->arena, cursor_string(in));
    uint64_t schema_hash = cursor_u64(in);
    if (!is_known || in->failed) return fail_malformed(err);
    struct relation *table = NULL;
    TRY(query_authorize_some(query, PRIVILEGE_SELECT, name, err));
    TRY(query_refuse_row_filter(query, name, "the coordinator's own share", err));
    TRY(relation_open(query, name, &table, err));
    if (!table->methods->split || hash_schema(table->schema) != schema_hash)
        return FAIL(err, ERR_METADATA_MISMATCH,
                    "%s.%s or the time zone differs here from the coordinator's", name.database,
                    name.table);
    *out = confine(query, name, table);
    return 0;
}

// A part that has been merged away serves for as long as it is kept.
static void index_parts(struct table *table, struct part_list *parts, struct map *by_identity) {
    AUTO(part_list) outdated = {0};
    table_named_parts(table, parts, &outdated);
    EACH (part, &outdated) part_list_add(parts, *part);
    EACH (part, parts) {
        AUTO(buffer) identity = {0};
        put_identity(&identity, *part);
        if (!(*part)->damaged) map_put(by_identity, buffer_slice(&identity), *part);
    }
}

static int take_parts(struct confinement *self, struct cursor *in, struct arena *arena,
                      struct block *declined, struct error *err) {
    AUTO(part_list) parts = {0};
    AUTO(map) by_identity = {0};
    index_parts(self->relation.owner->parts, &parts, &by_identity);
    while (cursor_left(in)) {
        uint64_t place = cursor_varint(in);
        const struct part *part = map_remove(&by_identity, cursor_string(in));
        struct slice bits = cursor_string(in);
        if (in->failed || (part && bits.size != bitmap_size(part))) return fail_malformed(err);
        if (!part) column_push_uint(declined->columns[0], place), declined->rows++;
        uint8_t *blocks = part ? allow_part(self, part, arena) : NULL;
        for (size_t i = 0; part && i < part->block_count; i++)
            blocks[i] = (uint8_t)bits.data[i / 8] >> i % 8 & 1;
    }
    return 0;
}

int ranges_accept(struct query *query, const struct wire_settings *settings,
                  struct block **declined, struct error *err) {
    AUTO(buffer) bytes = {0};
    EACH (setting, settings)
        if (text_equal(setting->name, RANGES_SETTING))
            buffer_append(&bytes, setting->value.data, setting->value.size);
    if (!bytes.size) return 0;
    struct cursor in = cursor_of(buffer_slice(&bytes));
    struct confinement *self = NULL;
    TRY(open_table(query, &in, &self, err));
    AUTO(block) *lacking = block_empty(declined_header(&query->arena));
    TRY(take_parts(self, &in, &query->arena, lacking, err));
    if (lacking->rows) *declined = MOVE(lacking);
    return 0;
}
