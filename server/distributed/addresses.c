#include "server/distributed/addresses.h"

#include <inttypes.h>

enum { MAX_ADDRESSES = 1000, MAX_PATTERN_SIZE = 65536, MAX_PATTERNS = 32 };

static int fail_too_many(struct error *err) {
    return FAIL(err, ERR_BAD_ARGUMENTS, "The pattern gives over %d addresses, or is too long",
                MAX_ADDRESSES);
}

// The first `separator` outside braces, or the end.
static const char *find_outside(const char *text, char separator) {
    for (int depth = 0; *text && (depth || *text != separator); text++)
        depth += (*text == '{') - (*text == '}');
    return text;
}

// The alternatives that the inside of a pair of braces has under `separator`; none if it has none.
static int alternatives_of(const char *inside, char separator, struct arena *arena,
                           struct name_list *out, struct error *err) {
    const char *dots = strstr(inside, "..");
    uint64_t first = 0, last = 0;
    if (separator == ',' && dots && slice_to_u64(SLICE(inside, dots - inside), &first) &&
        slice_to_u64(slice_of(dots + 2), &last)) {
        if (first > last || last - first >= MAX_ADDRESSES) return fail_too_many(err);
        for (uint64_t step = 0; step <= last - first; step++)
            ARENA_PUSH(arena, out,
                       arena_printf(arena, "%0*" PRIu64, (int)(dots - inside), first + step));
    } else if (*find_outside(inside, separator) || separator == '|') {
        for (const char *end = NULL; !end || *end; inside = end + 1) {
            end = find_outside(inside, separator);
            ARENA_PUSH(arena, out, arena_text(arena, SLICE(inside, end - inside)));
        }
    }
    return 0;
}

static int expand(const char *text, char separator, size_t depth, struct arena *arena,
                  struct name_list *out, struct error *err) {
    if (depth > MAX_PATTERNS || out->count >= MAX_ADDRESSES) return fail_too_many(err);
    for (const char *open = strchr(text, '{'); open; open = strchr(open + 1, '{')) {
        const char *close = find_outside(open + 1, '}');
        struct name_list alternatives = {0};
        if (!*close)
            return FAIL(err, ERR_BAD_ARGUMENTS, "A { is not closed in the address '%s'", text);
        TRY(alternatives_of(arena_text(arena, SLICE(open + 1, close - open - 1)), separator, arena,
                            &alternatives, err));
        for (size_t i = 0; i < alternatives.count; i++)
            TRY(expand(arena_printf(arena, "%.*s%s%s", (int)(open - text), text,
                                    alternatives.items[i], close + 1),
                       separator, depth + 1, arena, out, err));
        if (alternatives.count) return 0;
        open = close;
    }
    ARENA_PUSH(arena, out, text);
    return 0;
}

static bool is_allowed(const struct xml *allowed, const struct address *address,
                       struct arena *arena) {
    const char *with_port = arena_printf(arena, "%s:%u", address->host, address->port);
    for (size_t i = 0; allowed && i < allowed->children.count; i++) {
        const struct xml *entry = allowed->children.items[i];
        if (text_equal(entry->name, "host") &&
            (text_equal(entry->text, address->host) || text_equal(entry->text, with_port)))
            return true;
    }
    return !allowed;
}

int address_admit(const struct config *config, const char *text, uint16_t usual_port,
                  struct arena *arena, struct address *out, struct error *err) {
    struct slice port = slice_trim(slice_of(text)), name = port;
    if (port.size && port.data[0] == '[') {
        name = slice_split(&port, ']');
        name = SLICE(name.data + 1, name.size - 1);
        slice_split(&port, ':');
    } else {
        name = slice_split(&port, ':');
    }
    uint64_t number = usual_port;
    if (!name.size || (port.size && !slice_to_u64(port, &number)) || !number || number > UINT16_MAX)
        return FAIL(err, ERR_BAD_ARGUMENTS, "'%s' is not an address of the form host:port", text);
    *out = (struct address){arena_text(arena, name), number};
    if (is_allowed(xml_find(config->root, "remote_url_allow_hosts"), out, arena)) return 0;
    return FAIL(err, ERR_ACCESS_DENIED, "%s is not a <host> of <remote_url_allow_hosts>", text);
}

static int read_address(const struct config *config, const char *text, struct arena *arena,
                        struct cluster_host *host, struct error *err) {
    uint16_t usual_port = !host->secure             ? config->tcp_port
                          : config->tcp_secure_port ? config->tcp_secure_port
                                                    : USUAL_SECURE_PORT;
    struct address address;
    TRY(address_admit(config, text, usual_port, arena, &address, err));
    host->host = address.host;
    host->port = address.port;
    cluster_host_locate(host, config_own_ports(config));
    return 0;
}

int cluster_of_addresses(const struct config *config, const char *addresses,
                         struct cluster_host login, struct arena *arena, struct cluster *out,
                         struct error *err) {
    if (strlen(addresses) > MAX_PATTERN_SIZE) return fail_too_many(err);
    *out = (struct cluster){addresses, ""};
    struct name_list shards = {0};
    // The extra braces make the whole list one more pattern.
    TRY(expand(*find_outside(addresses, ',') ? arena_printf(arena, "{%s}", addresses) : addresses,
               ',', 0, arena, &shards, err));
    for (size_t i = 0, total = 0; i < shards.count; i++) {
        struct cluster_shard shard = {i + 1, 1, true};
        struct name_list replicas = {0};
        TRY(expand(arena_printf(arena, "{%s}", shards.items[i]), '|', 0, arena, &replicas, err));
        if ((total += replicas.count) > MAX_ADDRESSES) return fail_too_many(err);
        for (size_t j = 0; j < replicas.count; j++) {
            TRY(read_address(config, replicas.items[j], arena, &login, err));
            ARENA_PUSH(arena, &shard.replicas, login);
        }
        ARENA_PUSH(arena, &out->shards, shard);
    }
    return 0;
}
