// Hands the shards their share of a plan, with the tables of its GLOBAL JOINs.
#include "server/executor/open.h"

// Only the columns that the shards' SQL names are read and sent; at least one, to carry the rows.
static int ship_table(const struct select_plan *plan, size_t index, const bool *sent,
                      struct shard_plan *fragment, struct error *err) {
    struct arena *arena = &plan->query->arena;
    const struct table_plan *table = &plan->steps.items[index].table;
    struct header *header = ARENA_NEW(arena, header);
    struct expr_list columns = {0};
    for (size_t input = table->first + table->count; input-- > table->first;) {
        if (!sent[input] && (columns.count || input > table->first)) continue;
        ARENA_PUSH(arena, header, plan->inputs.items[input]);
        ARENA_PUSH(arena, &columns, expr_input(arena, input, plan->inputs.items[input].type));
    }
    struct stream *rows = NULL;
    TRY(open_table(plan, table, &columns, NULL, &rows, err));
    rows->header = header;
    ARENA_PUSH(arena, &fragment->tables, {global_table_name(arena, plan, index), rows});
    return 0;
}

int open_shards(const struct select_plan *plan, enum shard_share share, const char *insert,
                struct stream **out, struct error *err) {
    struct arena *arena = &plan->query->arena;
    struct shard_plan *fragment = ARENA_NEW(arena, shard_plan);
    bool *sent = ARENA_ARRAY(arena, bool, plan->inputs.count);
    TRY(plan_for_shards(plan, share, sent, fragment, err));
    if ((fragment->is_write = insert != NULL))
        fragment->head = arena_printf(arena, "%s%s", insert, fragment->head);
    for (size_t i = 1; i < plan->steps.count; i++)
        if (plan->steps.items[i].is_global) TRY(ship_table(plan, i, sent, fragment, err));
    struct relation *relation = plan->steps.items[0].table.relation;
    return relation->methods->read_shards(relation, plan->query, fragment, out, err);
}
