// SET, SET ROLE and USE.
#include "server/context/statement.h"
#include "sql/print.h"

enum { MAX_PARAMETER_BYTES = 1 << 20 }; // in one session

static int set_parameter(struct query *query, const struct assignment *given, struct buffer *list,
                         struct error *err) {
    const char *name = given->name + strlen(PARAMETER_PREFIX);
    AUTO(buffer) old = {0};
    SWAP(old, *list);
    for (struct cursor in = cursor_of(buffer_slice(&old)); cursor_left(&in);) {
        struct slice other = cursor_string(&in), value = cursor_string(&in);
        if (!slice_is(other, name)) buffer_put_string(list, other), buffer_put_string(list, value);
    }
    if (!given->value) return 0;
    struct slice value = given->value->literal.kind == LITERAL_NULL
                             ? slice_of("\\N")
                             : ast_setting_text(&query->arena, given->value);
    buffer_put_string(list, slice_of(name));
    buffer_put_string(list, value);
    if (list->size <= MAX_PARAMETER_BYTES) return query_add_parameter(query, name, value, err);
    return FAIL(err, ERR_BAD_QUERY_PARAMETER, "A session's parameters are at most %d bytes",
                MAX_PARAMETER_BYTES);
}

// All the assignments or none.
static int run_set(struct query *query, const struct statement *statement, struct error *err) {
    struct query_settings changed = query->session->settings;
    TRY(query_settings_assign(&changed, &statement->settings, err));
    AUTO(buffer) parameters = {0};
    buffer_append(&parameters, query->session->parameters.data, query->session->parameters.size);
    EACH (assignment, &statement->settings)
        if (text_starts_with(assignment->name, PARAMETER_PREFIX))
            TRY(set_parameter(query, assignment, &parameters, err));
    SWAP(query->session->parameters, parameters);
    query->session->settings = changed;
    return 0;
}

static int run_set_role(struct query *query, const struct statement *statement, struct error *err) {
    AUTO(buffer) text = {0};
    print_access_statement(&text, statement, 0);
    if (text.size >= ROLES_SIZE)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Grant them to one role, and set that.",
                         "SET ROLE takes at most %d bytes of names", ROLES_SIZE);
    TRY(query_become(query, query->user, buffer_text(&text), err));
    memcpy(query->session->roles, buffer_text(&text), text.size + 1);
    return 0;
}

static int run_use(struct query *query, const struct statement *statement, struct error *err) {
    return session_use(query->session, statement->name, err);
}

REGISTER(statement_handler, set) = {.kind = STATEMENT_SET, .run = run_set};
REGISTER(statement_handler, use) = {.kind = STATEMENT_USE, .run = run_use};
REGISTER(statement_handler, set_role) = {.kind = STATEMENT_SET_ROLE, .run = run_set_role};
