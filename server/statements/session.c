// SET and USE.
#include "server/context/statement.h"

// All the assignments or none.
static int run_set(struct query *query, const struct statement *statement, struct error *err) {
    struct query_settings changed = query->session->settings;
    TRY(query_settings_assign(&changed, &statement->settings, err));
    query->session->settings = changed;
    return 0;
}

static int run_use(struct query *query, const struct statement *statement, struct error *err) {
    return session_use(query->session, statement->name, err);
}

REGISTER(statement_handler, set) = {.kind = STATEMENT_SET, .run = run_set};
REGISTER(statement_handler, use) = {.kind = STATEMENT_USE, .run = run_use};
