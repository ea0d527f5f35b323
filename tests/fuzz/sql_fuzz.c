// A statement that parses prints as one that parses to the same, and a SELECT runs or is refused.
#include <stdio.h>

#include "server/context/statement.h"
#include "sql/parser.h"
#include "sql/print.h"
#include "tests/fuzz/harness.h"

static void check_printing(const struct statement *statement, struct arena *arena) {
    AUTO(buffer) first = {0};
    AUTO(buffer) second = {0};
    struct statement *again = NULL;
    struct error err = {0};
    print_statement(&first, statement, 0);
    int code = parse_statement(buffer_slice(&first), arena, &again, &err);
    if (code == ERR_TOO_DEEP_RECURSION) return; // printing adds brackets
    if (!code) print_statement(&second, again, 0);
    if (slice_equal(buffer_slice(&first), buffer_slice(&second))) return;
    fprintf(stderr, "%s\n%s%s\n", buffer_text(&first), buffer_text(&second), err.message);
    UNREACHABLE();
}

static int begin_result(UNUSED struct client *client, UNUSED const struct header *header,
                        UNUSED struct error *err) {
    return 0;
}

static int write_result(UNUSED struct client *client, const struct block *block,
                        UNUSED struct error *err) {
    for (size_t i = 0; i < block->count; i++) fuzz_touch(block->columns[i]);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct session session;
    struct error err;
    ASSERT(!session_login(&session, fuzz_server(), "default", "", "127.0.0.1", &err));
    session.settings.readonly = 1; // so that the limits stay
    struct client client = {begin_result, write_result};
    AUTO(query) *query = query_create(fuzz_server(), &session, &client);
    struct statement *statement = NULL;
    if (parse_statement(SLICE(data, size), &query->arena, &statement, &err)) return 0;
    check_printing(statement, &query->arena);
    // Sleeping only slows the search.
    if (!memmem(data, size, "sleep", 5))
        (void)!run_statement(query, statement, SLICE(data, size), &err);
    return 0;
}
