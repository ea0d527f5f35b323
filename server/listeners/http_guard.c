#include "server/listeners/http_guard.h"

#include <arpa/inet.h>

static bool is_listed(const struct connection *connection, const char *list, const char *text) {
    const struct xml *node = xml_find(connection->server->config->root, list);
    for (size_t i = 0; node && i < node->children.count; i++)
        if (!strcasecmp(node->children.items[i]->text, text)) return true;
    return false;
}

const char *http_allowed_origin(const struct connection *connection,
                                const struct http_request *request) {
    const char *origin = http_header(request, "Origin");
    return origin && is_listed(connection, "http_allowed_origins", origin) ? origin : NULL;
}

// Whether `url` is on the host and port that the request was sent to.
static bool is_own(const struct http_request *request, const char *url) {
    const char *host = http_header(request, "Host"), *start = strstr(url, "://");
    if (!host || !start) return false;
    start += strlen("://");
    return slice_is_nocase(SLICE(start, strcspn(start, "/?#")), host);
}

int http_check_origin(const struct connection *connection, const struct http_request *request,
                      struct error *err) {
    const char *origin = http_header(request, "Origin"),
               *site = http_header(request, "Sec-Fetch-Site");
    const char *page = origin ? origin : http_header(request, "Referer");
    bool is_foreign = (site && !text_equal(site, "same-origin") && !text_equal(site, "none")) ||
                      (page && !is_own(request, page));
    if (!is_foreign || http_allowed_origin(connection, request)) return 0;
    return FAIL_HINT(err, ERR_ACCESS_DENIED,
                     "To let a site's pages in, add its <origin> to <http_allowed_origins>.",
                     "A web page of another site may not run statements here");
}

static bool is_known_name(const struct connection *connection, const char *name) {
    const struct config *config = connection->server->config;
    const char *dot = strrchr(name, '.');
    struct in_addr address;
    // Browsers treat 0.0.0.0 as a remote site, and leave out the headers that tell who asks.
    if (inet_pton(AF_INET, name, &address) == 1) return address.s_addr != INADDR_ANY;
    EACH (host, &config->listen_hosts)
        if (!strcasecmp(*host, name)) return true;
    return !strcasecmp(dot ? dot + 1 : name, "localhost") || !strcasecmp(name, config->host_name) ||
           !strcasecmp(name, config->interserver_host) ||
           is_listed(connection, "http_allowed_hosts", name);
}

int http_check_host(const struct connection *connection, const struct http_request *request,
                    struct error *err) {
    const char *host = http_header(request, "Host"), *agent = http_header(request, "User-Agent");
    if (!host || (*host == '[' && !text_starts_with(host, "[::]"))) return 0;
    // On a network, programs reach a server under names that it cannot know.
    bool is_browser =
        http_header(request, "Origin") || (agent && text_starts_with(agent, "Mozilla/"));
    if (!is_browser && connection->server->config->public_host) return 0;
    AUTO_FREE char *name = mem_strndup(host, strcspn(host, ":"));
    if (is_known_name(connection, name)) return 0;
    return FAIL_HINT(
        err, ERR_ACCESS_DENIED,
        "Use localhost, log in with a password, or add a <host> to <http_allowed_hosts>.",
        "Without a password, this server cannot be reached as %s", name);
}
