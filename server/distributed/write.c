// Inserting through a sharded table. Each block is split by the sharding key. A piece goes to its
// destination at once, or else to the table's durable queue.
#include <inttypes.h>

#include "base/hash.h"
#include "base/random.h"
#include "compute/column/digest.h"
#include "server/distributed/incoming.h"
#include "server/distributed/queue.h"
#include "server/distributed/sharded.h"
#include "sql/print.h"

struct sharded_sink {
    struct sink sink;
    struct sharded table;
    struct query *query;
    const struct expr *key;   // NULL with one shard
    struct header header;     // of what is sent: the shards compute MATERIALIZED columns themselves
    VECTOR(size_t) positions; // of those in the stored columns
    struct query_packet packet;
    uint64_t block_index;
};

// The work of one block.
struct round {
    struct arena arena;
    VECTOR(struct block *) pieces;
    VECTOR(struct delivery *) now;
    VECTOR(struct queued_batch) later;
};

static void round_cleanup(struct round *round) {
    for (size_t i = 0; i < round->now.count; i++) delivery_cleanup(round->now.items[i]);
    for (size_t i = 0; i < round->pieces.count; i++) block_destroy(round->pieces.items[i]);
    arena_cleanup(&round->arena);
}

// A block that is sent again under its token must be split as before, even by rand().
static int assign_shards(const struct sharded_sink *self, const struct block *block,
                         struct arena *arena, uint32_t *shards, struct error *err) {
    const char *token = self->query->settings.insert_deduplication_token;
    if (!*token || !(expr_is_call(self->key, "rand") || expr_is_call(self->key, "rand64")))
        return sharding_assign(self->table.cluster, self->key, block, shards, err);
    struct random random = {hash_bytes(token, strlen(token)) + self->block_index};
    AUTO(block) *keys = block_create(1, block->rows);
    TRY(column_create(type_of(TYPE_UINT64), block->rows, &keys->columns[0], err));
    uint64_t *values = column_data_mut(keys->columns[0]);
    for (size_t row = 0; row < block->rows; row++) values[row] = random_next(&random);
    return sharding_assign(self->table.cluster, expr_input(arena, 0, type_of(TYPE_UINT64)), keys,
                           shards, err);
}

static int split(const struct sharded_sink *self, const struct block *block, struct round *round,
                 struct error *err) {
    size_t shard_count = self->table.cluster->shards.count;
    AUTO(block) *sent = block_create(self->header.count, block->rows);
    for (size_t i = 0; i < sent->count; i++)
        sent->columns[i] = column_ref(block->columns[self->positions.items[i]]);
    if (!self->key) {
        ARENA_PUSH(&round->arena, &round->pieces, MOVE(sent));
        return 0;
    }
    AUTO_DATA uint32_t *shards = NULL;
    TRY(data_resize(&shards, 2 * block->rows * sizeof *shards, err));
    TRY(assign_shards(self, block, &round->arena, shards, err));
    uint32_t *rows = shards + block->rows;
    size_t *starts = ARENA_ARRAY(&round->arena, size_t, shard_count + 2);
    for (size_t row = 0; row < block->rows; row++) starts[shards[row] + 2]++;
    for (size_t i = 2; i <= shard_count; i++) starts[i] += starts[i - 1];
    for (size_t row = 0; row < block->rows; row++) rows[starts[shards[row] + 1]++] = row;
    for (size_t i = 0; i < shard_count; i++) {
        struct block *piece = NULL;
        TRY(block_gather(sent, rows + starts[i], starts[i + 1] - starts[i], &piece, err));
        ARENA_PUSH(&round->arena, &round->pieces, piece);
    }
    return 0;
}

static const char *batch_id_of(const char *token, size_t shard, struct arena *arena) {
    struct hash128 digest = hash128_bytes(token, strlen(token));
    return arena_printf(arena, "%" PRIx64 "-%" PRIx64 "-shard%zu", digest.low, digest.high, shard);
}

// Each piece is a statement of its own on its shard, and must be deduplicated there as it would be
// within this statement: by the user's token or its content, and by its place.
static struct batch make_batch(const struct sharded_sink *self, size_t shard,
                               const struct block *piece, struct arena *arena) {
    const struct query *query = self->query;
    struct batch batch = {self->packet, &self->header, piece};
    struct wire_settings *settings = &batch.packet.settings;
    settings->capacity = 0; // so that adding copies the list

    const char *token = query->settings.insert_deduplication_token;
    if (!*token && query_inserts_a_select(query)) {
        ARENA_PUSH(arena, settings, {"insert_deduplicate", slice_of("0")});
    } else if (self->block_index) {
        struct hash128 digest = *token ? hash128_bytes(token, strlen(token)) : block_digest(piece);
        token = arena_printf(arena, "%" PRIx64 "-%" PRIx64 "-%" PRIu64, digest.low, digest.high,
                             self->block_index);
    }
    if (*token) ARENA_PUSH(arena, settings, {"insert_deduplication_token", slice_of(token)});
    // What was sent here under a token that must be remembered goes on under it.
    const char *id = *token && query->is_distributed_batch
                         ? batch_id_of(token, shard, arena)
                         : arena_strdup(arena, uuid_format(uuid_random()).text);
    ARENA_PUSH(arena, settings, {BATCH_ID_SETTING, slice_of(id)});
    return batch;
}

static bool is_here(const struct query *query, struct destination destination) {
    for (size_t i = 0; i < destination.shard->replicas.count; i++) {
        const struct cluster_host *host = &destination.shard->replicas.items[i];
        if (host->is_local && (!destination.host || destination.host == host))
            return query->settings.prefer_localhost_replica;
    }
    return false;
}

static void route(const struct sharded_sink *self, struct destination destination,
                  struct batch batch, struct round *round) {
    struct query *query = self->query;
    if (self->table.queues && !query->settings.distributed_foreground_insert &&
        !is_here(query, destination)) {
        ARENA_PUSH(&round->arena, &round->later,
                   {destination_name(destination, &round->arena), batch});
        return;
    }
    struct delivery *delivery = ARENA_NEW(&round->arena, delivery);
    *delivery = (struct delivery){query->server, query, &query->settings, destination, batch};
    ARENA_PUSH(&round->arena, &round->now, delivery);
}

static int write_block(struct sink *sink, const struct block *block, struct error *err) {
    struct sharded_sink *self = CONTAINER_OF(sink, struct sharded_sink, sink);
    const struct cluster *cluster = self->table.cluster;
    AUTO(round) round = {0};
    TRY(split(self, block, &round, err));
    for (size_t i = 0; i < round.pieces.count; i++) {
        const struct cluster_shard *shard = &cluster->shards.items[i];
        if (!round.pieces.items[i]->rows) continue;
        struct batch batch = make_batch(self, i, round.pieces.items[i], &round.arena);
        if (shard->internal_replication)
            route(self, (struct destination){cluster, shard}, batch, &round);
        for (size_t j = 0; !shard->internal_replication && j < shard->replicas.count; j++)
            route(self, (struct destination){cluster, shard, &shard->replicas.items[j]}, batch,
                  &round);
    }
    self->block_index++;
    for (size_t i = 0; i < round.now.count; i++) TRY(delivery_begin(round.now.items[i], err));
    // This server's share first, while the others work on theirs.
    for (int sent = 0; sent <= 1; sent++)
        for (size_t i = 0; i < round.now.count; i++)
            if (!round.now.items[i]->is_done && (round.now.items[i]->remote != NULL) == sent)
                TRY(delivery_finish(round.now.items[i], err));
    return round.later.count
               ? send_queues_add(self->table.queues, round.later.items, round.later.count, err)
               : 0;
}

int sharded_write(const struct sharded *table, struct query *query, struct sink **out,
                  struct error *err) {
    struct arena *arena = &query->arena;
    const struct schema *schema = table->schema;
    struct sharded_sink *self = ARENA_NEW(arena, sharded_sink);
    *self = (struct sharded_sink){{write_block}, *table, query};
    if (table->cluster->shards.count > 1 && !table->key)
        return FAIL_HINT(err, ERR_STORAGE_REQUIRES_PARAMETER,
                         "Give it one as its last argument, such as rand().",
                         "Cannot insert into a table of several shards that has no sharding key");
    if (table->cluster->shards.count > 1)
        TRY(sharding_key_bind(schema, table->key, &query->builder, &self->key, err));
    AUTO(buffer) sql = {0};
    buffer_printf(&sql, "INSERT INTO %s%s (", table->is_function ? "FUNCTION " : "", table->target);
    for (size_t i = 0; i < schema->stored.count; i++) {
        if (schema->stored_columns[i]->default_kind == DEFAULT_MATERIALIZED) continue;
        if (self->header.count) buffer_puts(&sql, ", ");
        print_identifier(&sql, schema->stored.items[i].name);
        ARENA_PUSH(arena, &self->header, schema->stored.items[i]);
        ARENA_PUSH(arena, &self->positions, i);
    }
    buffer_puts(&sql, ") FORMAT Native");
    TRY(packet_for_shards(query, arena, &self->packet, err));
    self->packet.sql = slice_of(arena_text(arena, buffer_slice(&sql)));
    *out = &self->sink;
    return 0;
}
