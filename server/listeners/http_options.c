#include "server/listeners/http_options.h"

#include <openssl/evp.h>

#include "server/access/access.h"
#include "server/access/login.h"
#include "server/context/trace.h"
#include "server/listeners/http_form.h"
#include "server/listeners/http_guard.h"
#include "sql/print.h"

enum { DEFAULT_SESSION_TIMEOUT_S = 60 };

const char *http_option(const struct http_request *request, const char *parameter,
                        const char *header) {
    const char *value = http_parameter(request, parameter);
    if (!value) value = http_header(request, header);
    return value && *value ? value : NULL;
}

static bool is_on(const struct http_request *request, const char *parameter) {
    const char *value = http_parameter(request, parameter);
    return value && (text_equal(value, "1") || text_equal(value, "true"));
}

static int read_basic(struct http_request *request, const char *authorization, const char **user,
                      const char **password, struct error *err) {
    struct slice encoded = slice_of(authorization);
    if (!slice_is_nocase(slice_split(&encoded, ' '), "Basic"))
        return FAIL(err, ERR_AUTHENTICATION_FAILED, "Only Basic authorization is implemented");
    char *decoded = arena_alloc(&request->arena, encoded.size + 1), *colon = NULL;
    if (EVP_DecodeBlock((unsigned char *)decoded, (const unsigned char *)encoded.data,
                        (int)encoded.size) < 0 ||
        !(colon = strchr(decoded, ':')))
        return FAIL(err, ERR_AUTHENTICATION_FAILED,
                    "The Authorization header is not user:password in Base64");
    *colon = '\0';
    *user = decoded;
    *password = colon + 1;
    return 0;
}

// A user without a password is let in with any.
static bool needs_password(const char *name) {
    AUTO(entities) *entities = access_entities();
    const struct entity *user = entities_find(entities, ENTITY_USER, name);
    return !user || !user_has_password(user, "");
}

// Without a password only the address protects a user, and a proxy must not lend its own.
static int check_proxy_client(const struct connection *connection,
                              const struct http_request *request, const char *user,
                              struct error *err) {
    const char *address = http_header(request, PROXY_CLIENT_HEADER);
    AUTO(session) trial = {0};
    if (!address || needs_password(user)) return 0;
    return session_login(&trial, connection->server, user, "", address, err);
}

int http_login(const struct connection *connection, struct http_request *request,
               struct session *login, struct http_session **named, struct error *err) {
    const char *authorization = http_header(request, "Authorization");
    const char *user = http_option(request, "user", "X-ClickHouse-User");
    const char *password = http_option(request, "password", "X-ClickHouse-Key");
    if (authorization && (user || password))
        return FAIL(err, ERR_AUTHENTICATION_FAILED,
                    "Give the login once: in Authorization, in X-ClickHouse headers or in the URL");
    if (authorization) TRY(read_basic(request, authorization, &user, &password, err));
    const char *name = user && *user ? user : "default";
    if (!password || !*password || !needs_password(name)) {
        TRY(http_check_host(connection, request, err));
        TRY(check_proxy_client(connection, request, name, err));
    }
    int code = session_login(login, connection->server, name, password ? password : "",
                             connection->address, err);
    // Some clients offer their login only once they are asked for it.
    if (code == ERR_AUTHENTICATION_FAILED && !user && !password)
        err->code = code = ERR_REQUIRED_PASSWORD;
    TRY(code);

    const char *id = http_parameter(request, "session_id");
    const char *timeout = http_parameter(request, "session_timeout");
    uint64_t timeout_s = DEFAULT_SESSION_TIMEOUT_S;
    if (!id || !*id) return 0;
    if (timeout && !slice_to_u64(slice_of(timeout), &timeout_s))
        return FAIL(err, ERR_BAD_ARGUMENTS, "session_timeout must be a whole number of seconds");
    if (is_on(request, "close_session")) timeout_s = 0;
    return http_session_take(login, id, is_on(request, "session_check"), timeout_s, named, err);
}

static bool is_setting(const char *parameter) {
    static const char *const others[] = {
        "query",       "database",        "default_format",    "query_id",
        "session_id",  "session_timeout", "session_check",     "user",
        "password",    "quota_key",       "compress",          "decompress",
        "buffer_size", "stacktrace",      "wait_end_of_query", "client_protocol_version",
        "role",        "close_session",
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (text_equal(parameter, others[i])) return false;
    return !text_starts_with(parameter, "param_");
}

static int apply_roles(const struct http_request *request, struct query *query, struct error *err) {
    struct statement set = {STATEMENT_SET_ROLE, .roles.is_given = true};
    EACH (field, &request->parameters)
        if (text_equal(field->name, "role"))
            ARENA_PUSH(&query->arena, &set.roles.names, field->value.data);
    if (!set.roles.names.count) return 0;
    AUTO(buffer) text = {0};
    print_statement(&text, &set, 0);
    return query_become(query, query->user, buffer_text(&text), err);
}

void http_name_query(const struct http_request *request, struct query *query) {
    const char *id = http_option(request, "query_id", "X-ClickHouse-Query-Id");
    const char *parent = http_header(request, "traceparent");
    struct uuid trace_id;
    uint64_t span_id = 0;
    if (parent && traceparent_parse(slice_of(parent), &trace_id, &span_id))
        trace_join(query->trace, trace_id, span_id);
    if (id) trace_rename_query(query, id);
}

int http_apply_options(const struct http_request *request, struct query *query, struct error *err) {
    const char *database = http_option(request, "database", "X-ClickHouse-Database");
    const char *agent = http_header(request, "User-Agent");
    if (agent) query->client_name = agent;
    if (database) TRY(query_use(query, database, err));
    TRY(apply_roles(request, query, err));
    for (size_t i = 0; i < request->parameters.count; i++) {
        const struct http_field *field = &request->parameters.items[i];
        if (text_starts_with(field->name, "param_"))
            TRY(query_add_parameter(query, field->name + strlen("param_"), field->value, err));
        if (is_setting(field->name) && !http_form_describes_table(request, field->name))
            TRY(query_settings_set(&query->settings, slice_of(field->name), field->value, err));
    }
    query->settings.http_wait_end_of_query |= is_on(request, "wait_end_of_query");
    if (!text_equal(request->method, "POST") && !query->settings.readonly)
        query->settings.readonly = 2;
    return 0;
}

int http_body_coding(const struct http_request *request, enum coding *out, struct error *err) {
    const char *name = http_header(request, "Content-Encoding");

    *out = is_on(request, "decompress") ? CODING_FRAMES : CODING_NONE;
    if (!name || !*name || (!*out && coding_find(slice_of(name), out))) return 0;
    return FAIL_HINT(err, ERR_NOT_IMPLEMENTED,
                     "Use one of gzip, deflate, zstd, lz4 and decompress=1.",
                     "Content-Encoding: %s is not implemented here", name);
}

enum coding http_result_coding(const struct http_request *request, const struct query *query) {
    if (is_on(request, "compress")) return CODING_FRAMES;
    const char *accepted = http_header(request, "Accept-Encoding");
    enum coding best = CODING_NONE, offered = CODING_NONE;
    if (!accepted || !query->settings.enable_http_compression) return best;
    for (struct slice rest = slice_of(accepted); rest.size;) {
        struct slice weight = slice_split(&rest, ','), name = slice_trim(slice_split(&weight, ';'));
        // The later a coding comes in the enumeration, the better it suits a result.
        if (!slice_is(slice_trim(weight), "q=0") && coding_find(name, &offered))
            best = MAX(best, offered);
    }
    return best;
}
