#include "server/ingest/fanout.h"

#include "base/log.h"
#include "server/context/server.h"
#include "server/context/statement.h"
#include "server/engines/materialized.h"
#include "server/ingest/by_name.h"
#include "server/ingest/dependents.h"
#include "server/ingest/view_graph.h"

struct fanout {
    struct query *query; // a part, which no other thread touches
    struct view_graph graph;
    // Of the block in hand.
    struct block_origin origin;
    bool rehearses;
};

static struct view_node *source_of(const struct fanout *fanout) {
    return fanout->graph.items[fanout->graph.count - 1];
}

int fanout_open(struct query *query, struct table_name name, struct relation *source,
                struct fanout **out, struct error *err) {
    *out = NULL;
    if (!dependents_of(query, name).count) return 0;
    *out = ARENA_NEW(&query->arena, fanout);
    (*out)->query = query_create_part(query);
    return view_graph_build(query, name, source, &(*out)->graph, err);
}

// A table as its views see it. It has one lane, so that a repeated block gives the same chunks.
struct inserted_rows {
    struct relation relation;
    const struct block *block;
};

static int read_inserted(struct relation *relation, struct query *query,
                         const struct read_request *request, struct stream **out,
                         UNUSED struct error *err) {
    struct header all = relation->schema->stored;
    all.capacity = 0; // so that adding copies the list
    if (relation->virtual_columns)
        EACH (field, relation->virtual_columns) ARENA_PUSH(&query->arena, &all, *field);
    const struct block *block = CONTAINER_OF(relation, struct inserted_rows, relation)->block;
    *out = stream_of_columns(query, &all, block, request);
    return 0;
}

// FINAL has no meaning for one block, and a view of a table that folds may well have it.
static void leave_unfolded(struct relation *relation, UNUSED struct query *query,
                           struct relation **out) {
    *out = relation;
}

static const struct relation_methods inserted_methods = {.read = read_inserted,
                                                         .make_final = leave_unfolded};

static int set_text(struct query *query, const char *setting, const char *value,
                    struct error *err) {
    return query_settings_set(&query->settings, slice_of(setting), slice_of(value), err);
}

// Tables of one name on several shards may well be given the same token or the same rows, and their
// views may fill one table. A batch's token already names its shard.
static void identify_source(const struct fanout *fanout, struct buffer *out) {
    const struct engine_table *table = source_of(fanout)->relation->owner;
    const struct config *config = fanout->query->server->config;
    if (table && table->replica_path)
        buffer_puts(out, table->replica_path);
    else if ((table || !fanout->query->is_initial) && !fanout->query->is_distributed_batch)
        buffer_printf(out, "%s:%u", config->host_name, config->tcp_port);
}

// Without a token a target must not go by content: different blocks may well give equal results.
static int set_token(const struct fanout *fanout, const struct view_node *node,
                     struct query *writer, struct error *err) {
    struct table_name source = source_of(fanout)->name;
    const char *names[] = {source.database, source.table, node->name.database, node->name.table};
    AUTO(buffer) identity = {0};
    buffer_append(&identity, &fanout->origin.token, sizeof fanout->origin.token);
    buffer_put_u64(&identity, node->chunks);
    for (size_t i = 0; i < COUNT_OF(names); i++) buffer_put_string(&identity, slice_of(names[i]));
    identify_source(fanout, &identity);
    struct hash128 token = hash128_bytes(identity.data, identity.size);
    bool has_token = fanout->origin.policy != REPEAT_STORED;
    const char *text = arena_printf(&writer->arena, "view-%016lx%016lx", token.high, token.low);
    writer->is_distributed_batch = fanout->origin.policy == REPEAT_DROPPED;
    TRY(set_text(writer, "insert_deduplicate", has_token ? "1" : "0", err));

    return set_text(writer, "insert_deduplication_token", has_token ? text : "", err);
}

static int store(const struct fanout *fanout, const struct view_node *node,
                 const struct block *block, struct error *err) {
    AUTO(query) *writer = query_create_brief(fanout->query);
    struct sink *sink = NULL;
    view_lend_rights(node->writer, writer);
    TRY(set_token(fanout, node, writer, err));
    TRY(node->relation->methods->write(node->relation, writer, &sink, err));
    TRY(sink->write(sink, block, err));
    query_count_written(writer, block->rows, block_bytes(block));
    return sink->finish ? sink->finish(sink, err) : 0;
}

// Says where a failure arose, and returns its code unless the insert is to go on without.
static int blame(const struct fanout *fanout, int code, const char *what, struct table_name name,
                 struct error *err) {
    struct error own;
    if (!code) return 0;
    error_prefix(err, "%s %s.%s: ", what, name.database, name.table);
    if (!fanout->query->settings.materialized_views_ignore_errors || fanout->rehearses ||
        query_check(fanout->query, &own))
        return code;
    log_warning("An insert goes on without a view. %s", err->message);
    return 0;
}

static int feed_views(struct fanout *fanout, const struct view_node *node,
                      const struct block *block, struct error *err);

static bool is_dropped_view(const struct view_node *node) {
    const struct engine_table *table = node->relation->owner;
    return !node->writer->materialized->to.table && table && table->closed;
}

static int flush(struct fanout *fanout, struct view_node *node, struct error *err) {
    AUTO(block) *block = NULL;
    TRY(squasher_take(&node->gathered, query_threads(fanout->query), &block, err));
    if (!block) return 0;
    int code = node->writer && !fanout->rehearses ? store(fanout, node, block, err) : 0;
    node->chunks++;
    if (code && is_dropped_view(node)) return 0;
    if (code) return blame(fanout, code, "Cannot write the rows of a view to", node->name, err);
    return feed_views(fanout, node, block, err);
}

struct view_run {
    struct fanout *fanout;
    struct view_node *nodes[2]; // the second may be NULL
    const struct fitting *fittings[2];
    bool failed_further_on;
};

static int pass_on(void *context, struct block **selected, struct error *err) {
    struct view_run *run = context;
    for (size_t i = 0; i < COUNT_OF(run->nodes) && run->nodes[i]; i++) {
        struct block *block = NULL;
        TRY(fitting_apply(run->fittings[i], *selected, &block, err));
        squasher_add(&run->nodes[i]->gathered, block);
        if (!squasher_is_full(&run->nodes[i]->gathered)) continue;
        run->failed_further_on = flush(run->fanout, run->nodes[i], err) != 0;
        if (run->failed_further_on) return error_nonzero(err->code);
    }
    return 0;
}

static int run_select(struct view_run *run, struct query *query, const struct select *select,
                      struct error *err) {
    struct stream *stream = NULL;
    query_root(query)->planned_selects = 0; // its limit is for one SELECT, not for all blocks
    TRY(run_subquery(query, select, &stream, err));
    for (size_t i = 0; i < COUNT_OF(run->nodes) && run->nodes[i]; i++)
        TRY(fitting_create(query, stream->header, run->nodes[i]->relation->schema, false,
                           &run->fittings[i], err));
    return stream_drain(query, stream, pass_on, run, err);
}

static int feed_views(struct fanout *fanout, const struct view_node *node,
                      const struct block *block, struct error *err) {
    struct inserted_rows rows = {{&inserted_methods, node->relation->schema}, block};
    if (block->count > rows.relation.schema->stored.count)
        rows.relation.virtual_columns = node->relation->virtual_columns;
    EACH (edge, &node->edges) {
        AUTO(query) *query = query_create_brief(fanout->query);
        struct statement *definition = NULL; // parsed anew, as planning writes on the tree
        TRY(engine_table_definition(edge->view, &query->arena, &definition, err));
        const struct create_table *view = &definition->create_table;
        view_lend_rights(view, query);
        query->replaced_table = node->name;
        query->replacement = &rows.relation;
        struct view_run run = {fanout, {edge->target, edge->echo}};
        int code = run_select(&run, query, view->select, err);
        TRY(run.failed_further_on ? code : blame(fanout, code, "In view", view->name, err));
    }
    return 0;
}

static int plan_over(struct query *parent, struct engine_table *table, struct table_name source,
                     const struct schema *schema, struct error *err) {
    AUTO(query) *query = query_create_brief(parent);
    AUTO(block) *nothing = block_empty(&schema->stored);
    struct statement *definition = NULL;
    struct stream *stream = NULL;
    TRY(engine_table_definition(table, &query->arena, &definition, err));
    view_lend_rights(&definition->create_table, query);
    query->replaced_table = source;
    query->replacement = &(struct inserted_rows){{&inserted_methods, schema}, nothing}.relation;
    query->defines_view = true;
    return run_subquery(query, definition->create_table.select, &stream, err);
}

int fanout_check_source(struct query *query, struct table_name name, const struct schema *before,
                        const struct schema *after, struct error *err) {
    struct table_list views = dependents_of(query, name);
    EACH (view, &views) {
        if (plan_over(query, *view, name, before, err) ||
            !plan_over(query, *view, name, after, err))
            continue;
        struct table_label label = engine_table_label(*view);
        struct error cause = *err;
        return FAIL_HINT(err, ERR_ALTER_OF_COLUMN_IS_FORBIDDEN,
                         "Change the view first, with ALTER TABLE ... MODIFY QUERY.",
                         "Every insert would then fail in view %s.%s: %.700s", label.database,
                         label.table, cause.message);
    }
    return 0;
}

static int spread(struct fanout *fanout, const struct block *block, struct error *err) {
    int code = block->rows ? feed_views(fanout, source_of(fanout), block, err) : 0;
    for (size_t i = fanout->graph.count; i-- > 0;) {
        struct view_node *node = fanout->graph.items[i];
        if (!code) code = flush(fanout, node, err);
        squasher_cleanup(&node->gathered);
        node->chunks = 0;
    }
    return code;
}

int fanout_push(struct fanout *fanout, const struct block *block, struct block_origin origin,
                struct error *err) {
    fanout->origin = origin;
    fanout->rehearses = false;
    return spread(fanout, block, err);
}

int fanout_rehearse(struct fanout *fanout, const struct block *block, struct error *err) {
    fanout->rehearses = true;
    return spread(fanout, block, err);
}
