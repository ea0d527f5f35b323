#include "server/ddl/waiting.h"

#include "sql/secrets.h"

enum { ENTRIES_PER_ROUND = 128 };

struct survey {
    struct query *query;
    const char *queue;
    struct keeper_reply *entries, *hosts; // the listings of both folders
    struct ddl_waits *out;
};

static void survey_cleanup(struct survey *survey) {
    keeper_reply_cleanup(&survey->entries);
    keeper_reply_cleanup(&survey->hosts);
}

// An entry that cannot be read waits for nobody: every host skips it.
static void add_entry(struct survey *survey, const char *node, const struct keeper_reply *data,
                      const struct keeper_reply *listing) {
    struct arena *arena = &survey->query->arena;
    AUTO(ddl_entry) entry = {0};
    AUTO(buffer) shown = {0};
    struct error unreadable;
    if (ddl_entry_decode(data->data, &entry, &unreadable)) return;
    EACH (host, &entry.hosts) {
        if (ddl_status_node(arena, listing, *host)) continue;
        if (!shown.size) hide_secrets(slice_of(entry.query), &shown);
        const char *name = ddl_host_node(arena, "", *host);
        ARENA_PUSH(arena, survey->out,
                   {node, arena_text(arena, buffer_slice(&shown)),
                    arena_strdup(arena, entry.cluster), name, data->stat.ctime_ms / 1000,
                    keeper_reply_has_child(survey->hosts, name)});
    }
}

static int check_reply(const struct keeper_reply *reply, const char *path, struct error *err) {
    if (reply->code == KEEPER_OK || reply->code == KEEPER_NO_NODE) return 0;
    return keeper_fail(reply->code, path, err);
}

static int add_round(struct survey *survey, const char **names, size_t count, struct error *err) {
    struct keeper_op ops[2 * ENTRIES_PER_ROUND];
    struct keeper_reply *replies[2 * ENTRIES_PER_ROUND];
    for (size_t i = 0; i < count; i++) {
        const char *node = arena_printf(&survey->query->arena, "%s/%s", survey->queue, names[i]);
        ops[2 * i] = (struct keeper_op){KEEPER_GET, .path = node};
        ops[2 * i + 1] = (struct keeper_op){KEEPER_LIST, .path = node};
    }
    keeper_call_each(survey->query->server->keeper, ops, 2 * count, replies);
    int code = 0;
    for (size_t i = 0; i < 2 * count; i += 2) {
        AUTO(keeper_reply) *data = replies[i];
        AUTO(keeper_reply) *listing = replies[i + 1];
        if (data->code == KEEPER_OK && listing->code == KEEPER_OK)
            add_entry(survey, ops[i].path, data, listing);
        else if (!code)
            code = check_reply(data->code ? data : listing, ops[i].path, err);
    }
    return code;
}

static int list(struct keeper *keeper, const char *path, struct keeper_reply **out,
                struct error *err) {
    keeper_call(keeper, &(struct keeper_op){KEEPER_LIST, .path = path}, 1, out);
    return check_reply(*out, path, err);
}

int ddl_waits_read(struct query *query, struct ddl_waits *out, struct error *err) {
    AUTO(survey) survey = {query, .out = out};
    struct keeper *keeper = query->server->keeper;
    struct error no_queue;
    if (!keeper || ddl_queue_path(query->server->config, &query->arena, &survey.queue, &no_queue))
        return 0;
    TRY(list(keeper, survey.queue, &survey.entries, err));
    TRY(list(keeper, arena_printf(&query->arena, "%s" DDL_HOSTS_SUFFIX, survey.queue),
             &survey.hosts, err));
    for (size_t i = 0; i < survey.entries->child_count; i += ENTRIES_PER_ROUND) {
        TRY(add_round(&survey, survey.entries->children + i,
                      MIN(survey.entries->child_count - i, (size_t)ENTRIES_PER_ROUND), err));
        TRY(query_check(query, err));
    }
    return 0;
}
