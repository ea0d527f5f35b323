// Functions that tell of the server's configuration and of the user's roles. A table's definition
// is checked without a query, and they are empty then.
#include "compute/functions/definition.h"
#include "server/access/authority.h"
#include "server/context/query.h"

static int bind_macro(struct binding *binding, struct error *err) {
    const struct query *query = binding->call.context->query;
    struct slice name = column_get_string(binding->constants[0], 0);
    struct column *value = bind_value(binding, type_of(TYPE_STRING));
    if (!query) return column_push_default(value), 0;
    const struct config *config = query->server->config;
    EACH (macro, &config->macros)
        if (slice_is(name, macro->name))
            return column_push_string(value, slice_of(macro->value)), 0;
    return FAIL_HINT(err, ERR_NO_ELEMENTS_IN_CONFIG, "system.macros lists them.",
                     "No macro '%.*s' in the configuration", SLICE_ARGS(name));
}

static int bind_display_name(struct binding *binding, UNUSED struct error *err) {
    const struct query *query = binding->call.context->query;
    column_push_string(bind_value(binding, type_of(TYPE_STRING)),
                       slice_of(query ? query->server->config->display_name : ""));
    return 0;
}

static int bind_server_port(struct binding *binding, struct error *err) {
    const struct query *query = binding->call.context->query;
    struct slice name = column_get_string(binding->constants[0], 0);
    struct column *value = bind_value(binding, type_of(TYPE_UINT16));
    if (!query) return column_push_default(value), 0;
    const struct config *config = query->server->config;
    const struct {
        const char *name;
        uint16_t port;
    } ports[] = {
        {"http_port", config->http_port},
        {"https_port", config->https_port},
        {"tcp_port", config->tcp_port},
        {"tcp_port_secure", config->tcp_secure_port},
        {config->interserver_is_secure ? "interserver_https_port" : "interserver_http_port",
         config->interserver_port}};
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        if (ports[i].port && slice_is(name, ports[i].name))
            return column_push_uint(value, ports[i].port), 0;
    return FAIL(err, ERR_CLUSTER_DOESNT_EXIST, "There is no port named %.*s", SLICE_ARGS(name));
}

static int bind_initial_id(struct binding *binding, UNUSED struct error *err) {
    const struct query *query = binding->call.context->query;
    column_push_string(bind_value(binding, type_of(TYPE_STRING)),
                       slice_of(query ? query->initial_id : ""));
    return 0;
}

FUNCTION(initialQueryID, "", .aliases = "initial_query_id", .flags = FUNCTION_PER_QUERY,
         .bind = bind_initial_id);

enum { ENABLED, CURRENT };

static int bind_roles(struct binding *binding, UNUSED struct error *err) {
    const struct query *query = binding->call.context->query;
    struct column *roles = bind_value(binding, type_array(type_of(TYPE_STRING)));
    for (size_t i = 0; query && i < query->authority->roles.count; i++) {
        const struct enabled_role *enabled = &query->authority->roles.items[i];
        if (binding->variant == ENABLED || enabled->is_current)
            column_push_string(roles->children[0], slice_of(enabled->role->key));
    }
    column_push_nested(roles);
    return 0;
}

#define FACT(id, signature_, flags_, bind_, variant_)                                              \
    FUNCTION(id, signature_, .flags = FUNCTION_PER_QUERY | (flags_),                               \
             .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .variant = variant_, .bind = bind_)
FACT(getMacro, "S", FUNCTION_PER_SERVER, bind_macro, 0);
FACT(getServerPort, "S", FUNCTION_PER_SERVER, bind_server_port, 0);
FACT(displayName, "", FUNCTION_PER_SERVER, bind_display_name, 0);
FACT(enabledRoles, "", 0, bind_roles, ENABLED);
FACT(currentRoles, "", 0, bind_roles, CURRENT);
FORMULA(tcpPort, "", "getServerPort('tcp_port')",
        .flags = FUNCTION_PER_QUERY | FUNCTION_PER_SERVER);
