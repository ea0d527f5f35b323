#include "server/ingest/outlet.h"

#include "compute/column/digest.h"
#include "server/context/databases.h"

// Judged by this server's own share, if it has one.
static bool shards_deduplicate(struct query *query, struct relation *table) {
    struct shard_layout layout = {0};
    struct error ignored; // writing reports it
    if (!table->methods->describe_shards ||
        table->methods->describe_shards(table, query, &layout, &ignored) || !layout.table.table)
        return false;
    struct engine_table *share = databases_find(query, query_qualify(query, layout.table));
    return share && share->parts &&
           (table_is_replicated(share->parts) ||
            table_settings(share->parts).non_replicated_deduplication_window);
}

int outlet_open(struct outlet *outlet, struct query *query, struct table_name name,
                struct relation *table, struct error *err) {
    *outlet = (struct outlet){query};
    if (!table->methods->write)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "This table can be read but not written");
    if (name.table) TRY(fanout_open(query, name, table, &outlet->fanout, err));
    outlet->shards_drop_repeats = outlet->fanout && shards_deduplicate(query, table);
    return table->methods->write(table, query, &outlet->sink, err);
}

// A table that drops a repeat has its views drop it too, and so does a token. Any other block is
// known as a replicated table would know it, and each target does as with a client's repeat.
static struct block_origin origin_of(const struct outlet *outlet, const struct block *block) {
    const struct query *query = outlet->query;
    const char *token = query->settings.insert_deduplication_token;
    if (outlet->sink->drops_repeats)
        return (struct block_origin){REPEAT_DROPPED, outlet->sink->token};
    if (!query->settings.insert_deduplicate || (!*token && query_inserts_a_select(query)))
        return (struct block_origin){REPEAT_STORED};
    struct hash128 identity[] = {*token ? hash128_bytes(token, strlen(token)) : block_digest(block),
                                 {outlet->blocks}};
    return (struct block_origin){*token || outlet->shards_drop_repeats ? REPEAT_DROPPED
                                                                       : REPEAT_OPTIONAL,
                                 hash128_bytes(identity, sizeof identity)};
}

int outlet_write(struct outlet *outlet, const struct block *block, struct error *err) {
    TRY(query_check(outlet->query, err));
    TRY(outlet->sink->write(outlet->sink, block, err));
    query_count_written(outlet->query, block->rows, block_bytes(block));
    outlet->blocks++;
    outlet->rows += block->rows;
    return outlet->fanout ? fanout_push(outlet->fanout, block, origin_of(outlet, block), err) : 0;
}

int outlet_finish(struct outlet *outlet, struct error *err) {
    return outlet->sink->finish ? outlet->sink->finish(outlet->sink, err) : 0;
}
