// /replicas_status, for a load balancer: 503 while a replica is read-only or lags too much. Anyone
// gets the verdict. The tables are named only to a user who logs in and may see them.
#include <inttypes.h>

#include "server/context/permissions.h"
#include "server/listeners/http_options.h"
#include "server/listeners/http_pages.h"
#include "server/system/health.h"
#include "sql/print.h"

// Describes it, and returns whether it is fit to serve.
static bool describe(struct replicated_table *table, struct table_name name, struct buffer *out) {
    AUTO(arena) arena = {0};
    struct runner_status status;
    replicated_status(table, &arena, &status);
    uint64_t delay_s = health_delay_s(&status.replica);
    print_table_name(out, name);
    buffer_printf(out, ":\tAbsolute delay: %" PRIu64 ". Relative delay: %" PRIu64 ".%s\n", delay_s,
                  delay_s, status.replica.is_online ? "" : " It is read-only.");
    return status.replica.is_online && delay_s < health_delay_limit_s(table->base.parts);
}

// Describes the replicas that `session` may see, and returns how many of all are unfit.
static size_t survey(struct server *server, struct session *session, struct buffer *out) {
    AUTO(query) *query = query_create(server, session, NULL);
    struct table_list tables = databases_tables(query, NULL);
    size_t unfit = 0;
    EACH (table, &tables) {
        if (!replicated_of(*table)) continue;
        struct table_label label = engine_table_label(*table);
        size_t before = out->size;
        unfit +=
            !describe(replicated_of(*table), (struct table_name){label.database, label.table}, out);
        if (!query_may_see(query, label.database, label.table)) out->size = before;
    }
    return unfit;
}

static bool serve(struct http_request *request, struct http_response *response) {
    struct server *server = response->connection->server;
    const char *verbose = http_parameter(request, "verbose");
    AUTO(session) own = {0};
    AUTO(buffer) text = {0};
    session_init_trusted(&own, server);
    size_t unfit = survey(server, &own, &text);
    text.size = 0;
    // A probe of a healthy server tries no login, whose refusal would be logged each time.
    AUTO(session) user = {0};
    struct http_session *named = NULL;
    if ((unfit || (verbose && !text_equal(verbose, "0"))) &&
        !http_login(response->connection, request, &user, &named, &(struct error){0}))
        unfit = survey(server, &user, &text);
    http_session_release(named);
    if (!text.size && unfit)
        buffer_printf(&text, "Replicas that lag or are read-only: %zu.\n", unfit);
    return http_response_plain(response, unfit ? 503 : 200,
                               text.size ? buffer_text(&text) : "Ok.\n");
}

http_page_fn *replicas_status_page(const char *path) {
    return text_equal(path, "/replicas_status") ? serve : NULL;
}
