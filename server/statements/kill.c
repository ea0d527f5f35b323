#include "server/statements/kill.h"
#include "sql/parser.h"
#include "sql/print.h"

int kill_open_matches(struct query *query, const struct statement *statement, const char *head,
                      struct stream **out, struct error *err) {
    AUTO(buffer) sql = {0};
    buffer_printf(&sql, "%s (", head);
    print_expr(&sql, statement->kill.where);
    buffer_put(&sql, ')');
    struct statement *select = NULL;
    TRY(parse_statement(buffer_slice(&sql), &query->arena, &select, err));
    return run_subquery(query, select->select, out, err);
}

int kill_authorize_cluster(struct query *query, const struct statement *statement, const char *head,
                           enum privilege privilege, struct error *err) {
    if (!statement->cluster) return 0;
    struct stream *matches = NULL;
    TRY(query_authorize(query, privilege, EVERYTHING, err));
    TRY(kill_open_matches(query, statement, head, &matches, err));
    return query_refuse_row_filters_met(query, "ON CLUSTER", err);
}
