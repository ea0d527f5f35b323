// The sharding key.
#include "compute/column/cast.h"
#include "compute/expression/bind.h"
#include "server/distributed/sharded.h"

enum { MAX_PRUNING_KEYS = 100000 }; // combinations of the values that a filter allows

int sharding_key_bind(const struct schema *schema, const struct ast *key,
                      const struct expr_builder *builder, const struct expr **out,
                      struct error *err) {
    TRY(bind_expr(&(struct binder){*builder, &schema->stored}, key, out, err));
    const struct type *type = (*out)->type;
    if (type->physical <= TYPE_INT64 && !type->nullable && type->kind != TYPE_DATETIME64 &&
        !type_is_decimal(type))
        return 0;
    return FAIL_HINT(err, ERR_TYPE_MISMATCH, "Wrap it in a hash function, such as cityHash64.",
                     "The sharding key has type %s, but must be an integer", type->name);
}

int sharding_assign(const struct cluster *cluster, const struct expr *key,
                    const struct block *block, uint32_t *shards, struct error *err) {
    AUTO_FREE uint64_t *ends = mem_alloc(cluster->shards.count * sizeof *ends);
    uint64_t total = 0;
    for (size_t i = 0; i < cluster->shards.count; i++)
        ends[i] = total += cluster->shards.items[i].weight;
    if (!total)
        return FAIL(err, ERR_INVALID_CONFIG_PARAMETER, "Every shard of %s has weight 0",
                    cluster->name);
    AUTO(column) *values = NULL;
    AUTO(column) *wide = NULL;
    AUTO(column) *flat = NULL;
    TRY(expr_evaluate(key, block, &values, err));
    TRY(column_cast(values, type_of(TYPE_UINT64), CAST_PLAIN, &wide, err));
    TRY(column_flatten(wide, &flat, err));
    // ClickHouse widens a short negative key to 32 bits only, and rows must land where it put them.
    uint64_t mask = key->type->width <= 4 ? UINT32_MAX : UINT64_MAX;
    const uint64_t *keys = column_data(flat);
    for (size_t row = 0; row < block->rows; row++) {
        uint64_t slot = (keys[row] & mask) % total;
        size_t shard = 0;
        for (size_t count = cluster->shards.count; count > 1; count -= count / 2)
            shard += ends[shard + count / 2 - 1] <= slot ? count / 2 : 0;
        shards[row] = shard;
    }
    return 0;
}

// A block with each combination of the values that the filter allows for the key's columns; or
// NULL, if it leaves one open or they are too many.
static int allowed_keys(const struct schema *schema, struct query *query, const struct expr *key,
                        const struct expr *filter, struct block **out, struct error *err) {
    size_t count = schema->stored.count, rows = 1;
    bool *used = ARENA_ARRAY(&query->arena, bool, count);
    const struct column **allowed = ARENA_ARRAY(&query->arena, const struct column *, count);
    expr_mark_inputs(key, used);
    for (size_t i = 0; i < count; i++)
        if (used[i] && (!filter_allowed_values(query, filter, i, &allowed[i]) ||
                        (rows *= allowed[i]->rows) > MAX_PRUNING_KEYS))
            return 0;
    AUTO(block) *block = block_create(count, rows);
    AUTO_DATA uint32_t *picks = NULL;
    TRY(data_resize(&picks, rows * sizeof *picks, err));
    for (size_t i = 0, period = 1; i < count; i++) {
        if (!used[i]) continue;
        for (size_t row = 0; row < rows; row++) picks[row] = row / period % allowed[i]->rows;
        period *= allowed[i]->rows;
        AUTO(column) *bare = NULL;
        TRY(column_gather(allowed[i], picks, rows, &bare, err));
        TRY(column_cast(bare, schema->stored.items[i].type, CAST_PLAIN, &block->columns[i], err));
    }
    *out = MOVE(block);
    return 0;
}

int sharding_prune(const struct sharded *table, struct query *query, const struct expr *filter,
                   bool *needed, bool *pruned, struct error *err) {
    const struct expr *key = NULL;
    AUTO(block) *keys = NULL;
    AUTO_DATA uint32_t *shards = NULL;
    if (table->key) TRY(sharding_key_bind(table->schema, table->key, &query->builder, &key, err));
    if (key && !(key->flags & (FUNCTION_VOLATILE | FUNCTION_PER_QUERY | FUNCTION_PER_SERVER)))
        TRY(allowed_keys(table->schema, query, key, filter, &keys, err));
    *pruned = keys != NULL;
    if (!keys) return 0;
    TRY(data_resize(&shards, keys->rows * sizeof *shards, err));
    TRY(sharding_assign(table->cluster, key, keys, shards, err));
    memset(needed, 0, table->cluster->shards.count * sizeof *needed);
    for (size_t row = 0; row < keys->rows; row++) needed[shards[row]] = true;
    return 0;
}
