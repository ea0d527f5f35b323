// The SELECT statement.
#include "server/executor/select.h"

#include "server/context/statement.h"

// The settings `limit` and `offset` apply to the whole result.
static const struct select *within_settings(struct query *query, struct select *select) {
    const struct query_settings *settings = &query->settings;
    if (!query->is_initial || (!settings->limit && !settings->offset)) return select;
    struct select *outer = select_all_from(&query->arena, (struct table_source){.select = select});
    if (settings->limit) outer->limit = ast_uint(&query->arena, settings->limit);
    outer->offset = ast_uint(&query->arena, settings->offset);
    return outer;
}

static int run_select(struct query *query, const struct statement *statement, struct error *err) {
    struct stream *stream = NULL;
    TRY(select_open(query, within_settings(query, statement->select), &stream, err));
    return stream_to_client(query, stream, err);
}

REGISTER(statement_handler, select) = {.kind = STATEMENT_SELECT, .run = run_select};
