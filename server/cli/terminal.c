#include "server/cli/terminal.h"

#include <stdio.h>

#include "compute/types/time_zone.h"
#include "server/context/query.h"

void terminal_cleanup(struct terminal *terminal) {
    EACH (external, &terminal->externals) block_destroy(external->block);
    remote_destroy(terminal->remote);
    arena_cleanup(&terminal->arena);
}

int terminal_connect(struct terminal *terminal, struct error *err) {
    if (terminal->remote && !socket_readable(terminal->remote->channel.socket, 0)) return 0;
    if (terminal->remote)
        fputs("The connection was lost, and with it any temporary tables. Reconnecting.\n", stderr);
    remote_destroy(MOVE(terminal->remote));
    int code = remote_connect(&terminal->address, &terminal->remote, err);
    if (code == ERR_NETWORK_ERROR && !*err->hint)
        snprintf(err->hint, sizeof err->hint, "%s",
                 text_starts_with(err->message, "Cannot connect")
                     ? "Start a server with `ramet server`, or name one with --host and --port."
                     : "If it is a port for TLS, add --secure.");
    if (code) return code;
    ASSERT(terminal->remote);
    return time_zone_set_server(terminal->remote->time_zone, err);
}

void terminal_keep(struct terminal *terminal, const char *name, const char *value) {
    struct arena *arena = &terminal->arena;
    bool is_parameter = text_starts_with(name, PARAMETER_PREFIX);
    const struct setting *setting = query_setting_find(slice_of(name));
    name = setting ? setting->name
                   : arena_strdup(arena, name + is_parameter * strlen(PARAMETER_PREFIX));
    for (size_t i = terminal->parameters.count; is_parameter && i-- > 0;)
        if (text_equal(terminal->parameters.items[i].name, name))
            VECTOR_REMOVE(&terminal->parameters, i);
    for (size_t i = terminal->settings.count; !is_parameter && i-- > 0;)
        if (text_equal(terminal->settings.items[i].name, name))
            VECTOR_REMOVE(&terminal->settings, i);
    if (!value) return;
    struct slice text = slice_of(arena_strdup(arena, value));
    if (is_parameter)
        ARENA_PUSH(arena, &terminal->parameters, {name, ast_string(arena, text)});
    else
        ARENA_PUSH(arena, &terminal->settings, {name, text, true});
}

static int fetch(struct remote *remote, const char *sql, struct block **out, struct error *err) {
    struct query_packet packet = {
        .client_name = "ramet client", .stage = STAGE_COMPLETE, .sql = slice_of(sql)};
    TRY(remote_write_query(remote, &packet, NULL, err));
    TRY(remote_flush(remote, err));
    while (!remote->is_idle) {
        AUTO(reply) reply = {0};
        TRY(remote_receive(remote, &reply, err));
        if (!reply.data.block || !reply.data.block->rows) continue;
        if (!*out) *out = block_empty(&reply.data.header);
        TRY(block_append(*out, reply.data.block, 0, reply.data.block->rows, err));
    }
    return 0;
}

int terminal_fetch(struct terminal *terminal, const char *sql, struct block **out,
                   struct error *err) {
    TRY(terminal_connect(terminal, err));
    int code = fetch(terminal->remote, sql, out, err);
    if (!terminal->remote->is_idle) remote_destroy(MOVE(terminal->remote));
    return code;
}
