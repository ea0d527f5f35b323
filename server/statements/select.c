// The SELECT statement.
#include "server/executor/select.h"

#include "server/context/statement.h"

static int run_select(struct query *query, const struct statement *statement, struct error *err) {
    struct stream *stream = NULL;
    TRY(select_open(query, select_within_settings(query, statement->select), &stream, err));
    return stream_to_client(query, stream, err);
}

REGISTER(statement_handler, select) = {.kind = STATEMENT_SELECT, .run = run_select};
