// Warns of each port that lets the network in without a password.
#include "server/access/access.h"
#include "server/access/login.h"
#include "server/context/server.h"

enum { MAX_NAMES_SHOWN = 5 };

static void list_open_users(struct buffer *out) {
    AUTO(entities) *entities = access_entities();
    size_t count = 0;
    EACH (user, &entities->of[ENTITY_USER])
        if (user_has_password(*user, "") && user_admits_strangers(*user) &&
            !user_has_expired(*user) && count++ < MAX_NAMES_SHOWN)
            buffer_printf(out, "%s%s", out->size ? ", " : "", (*user)->key);
    if (count > MAX_NAMES_SHOWN) buffer_printf(out, " and %zu more", count - MAX_NAMES_SHOWN);
}

static void warn(struct server *server, struct arena *arena, struct name_list *out) {
    const struct config *config = server->config;
    const char *host = config->public_host;
    if (!host) return;
    const struct {
        const char *name;
        uint16_t number;
    } ports[] = {{"http_port", config->http_port},
                 {"https_port", config->https_port},
                 {"tcp_port", config->tcp_port},
                 {"tcp_port_secure", config->tcp_secure_port}};
    AUTO(buffer) users = {0};
    list_open_users(&users);
    for (size_t i = 0; users.size && i < COUNT_OF(ports); i++)
        if (ports[i].number)
            ARENA_PUSH(arena, out,
                       arena_printf(arena,
                                    "Port %u (%s) is open to the network on %s, and these users "
                                    "need no password: %s. Give them one, or limit their hosts.",
                                    ports[i].number, ports[i].name, host, buffer_text(&users)));
    if (server->keeper && config->interserver_port &&
        !*xml_text(config->root, "interserver_http_credentials.password", ""))
        ARENA_PUSH(arena, out,
                   arena_printf(arena,
                                "Port %u (interserver) is open to the network on %s, and gives out "
                                "parts without a password. Set <interserver_http_credentials>.",
                                config->interserver_port, host));
}

static int start(struct server *server, UNUSED struct error *err) {
    AUTO(arena) arena = {0};
    struct name_list warnings = {0};
    warn(server, &arena, &warnings);
    EACH (warning, &warnings) log_warning("%s", *warning);
    return 0;
}

REGISTER(service, exposure) = {SERVICE_LISTENERS, start, .warn = warn};
