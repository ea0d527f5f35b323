#include "server/distributed/request.h"

#include "compute/column/cast.h"
#include "server/context/temporary.h"
#include "server/distributed/connections.h"
#include "server/executor/select.h"
#include "sql/parser.h"

enum { DEFAULT_MAX_QUERY_SIZE = 262144 };

static void release(void *argument) {
    struct shard_request *request = argument;
    EACH (external, &request->externals) block_destroy(external->block);
    VECTOR_FREE(&request->externals);
}

int request_create(struct query *query, const struct shard_plan *plan, const char *target,
                   struct shard_request **out, struct error *err) {
    struct arena *arena = &query->arena;
    struct shard_request *request = *out = ARENA_NEW(arena, shard_request);
    *request = (struct shard_request){query, plan};
    arena_defer(arena, release, request);
    struct query_packet *packet = &request->packet;
    TRY(packet_for_shards(query, arena, packet, err));
    packet->stage = plan->stage;
    packet->sql = slice_of(arena_printf(arena, "%s FROM %s%s", plan->head, target, plan->tail));
    if (packet->sql.size > DEFAULT_MAX_QUERY_SIZE)
        ARENA_PUSH(arena, &packet->settings, {"max_query_size", slice_of("0")});
    return 0;
}

static int keep_external(void *context, struct block **block, UNUSED struct error *err) {
    struct shard_request *request = context;
    struct external_block last = request->externals.items[request->externals.count - 1];
    VECTOR_PUSH(&request->externals, {last.name, last.header, MOVE(*block)});
    return 0;
}

int request_gather(struct shard_request *request, bool with_rows, struct error *err) {
    EACH (table, &request->plan->tables) {
        VECTOR_PUSH(&request->externals, {table->name, table->rows->header});
        if (with_rows) TRY(stream_drain(request->query, table->rows, keep_external, request, err));
    }
    return 0;
}

int request_send(const struct shard_request *request, struct remote *remote,
                 struct shard_position position, const struct wire_settings *more,
                 const struct span *span, struct error *err) {
    const struct scalar scalars[] = {{"_shard_num", position.number},
                                     {"_shard_count", position.count}};
    struct query_extras extras = {scalars, COUNT_OF(scalars), request->externals.items,
                                  request->externals.count};
    AUTO(arena) arena = {0};
    struct query_packet packet = request->packet;
    packet.parent_span_id = span->id;
    packet.settings.capacity = 0; // so that adding one copies the list
    if (more)
        EACH (setting, more) ARENA_PUSH(&arena, &packet.settings, *setting);
    TRY(remote_write_query(remote, &packet, &extras, err));
    return remote_flush(remote, err);
}

int request_open_here(const struct shard_request *request, struct query *part, struct stream **out,
                      struct error *err) {
    part->stage = request->packet.stage;
    part->distributed_depth = request->packet.depth;
    EACH (sent, &request->externals)
        TRY(external_table_add(part, sent->name, sent->header, sent->block, err));
    struct statement *statement = NULL;
    TRY(parse_statement(request->packet.sql, &part->arena, &statement, err));
    return select_open(part, statement->select, out, err);
}

int request_conform(const struct shard_request *request, struct block *block, struct error *err) {
    const struct header *header = request->plan->header;
    if (block->count != header->count)
        return FAIL(err, ERR_NUMBER_OF_COLUMNS_DOESNT_MATCH,
                    "A shard answered with %zu columns, not %zu", block->count, header->count);
    for (size_t i = 0; i < block->count; i++) {
        if (block->columns[i]->type == header->items[i].type) continue;
        AUTO(column) *sent = MOVE(block->columns[i]);
        TRY(column_cast(sent, header->items[i].type, CAST_PLAIN, &block->columns[i], err));
    }
    return 0;
}

void request_end_span(const struct shard_request *request, const struct span *span,
                      const struct cluster_host *host, const struct error *failure) {
    AUTO_FREE char *address = mem_printf("%s:%u", host->host, host->port);
    span_end(request->query, span, (struct span_attribute[]){{"clickhouse.address", address}, {0}},
             failure);
}
