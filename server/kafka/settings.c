#include "server/kafka/settings.h"

#include "server/context/query.h"

enum { MAX_FLUSH_INTERVAL_MS = 3600000 };

static const struct setting own_settings[] = {
#define X(...) SETTING_ENTRY(kafka_settings, __VA_ARGS__)
#include "server/kafka/settings.inc"
#undef X
};
static const struct setting_list own_list = {own_settings, COUNT_OF(own_settings)};

// What the engine's arguments stand for, in order.
static const char *const positional[] = {"kafka_broker_list",
                                         "kafka_topic_list",
                                         "kafka_group_name",
                                         "kafka_format",
                                         "kafka_row_delimiter",
                                         "kafka_schema",
                                         "kafka_num_consumers",
                                         "kafka_max_block_size",
                                         "kafka_skip_broken_messages",
                                         "kafka_commit_every_batch",
                                         "kafka_client_id",
                                         "kafka_poll_timeout_ms",
                                         "kafka_poll_max_batch_size",
                                         "kafka_flush_interval_ms",
                                         "kafka_thread_per_consumer",
                                         "kafka_handle_error_mode",
                                         "kafka_commit_on_select",
                                         "kafka_max_rows_per_message"};

struct reading {
    const struct config *config;
    struct table_name name;
    struct arena *arena;
    struct kafka_settings *settings;
};

static int expand(const struct reading *r, struct slice text, const char **out, struct error *err) {
    struct macro names[] = {{"database", r->name.database}, {"table", r->name.table}};
    return config_expand(r->config, arena_text(r->arena, text), names, COUNT_OF(names), r->arena,
                         out, err);
}

static int set_topics(const struct reading *r, struct slice text, struct error *err) {
    const char *list = NULL;
    TRY(expand(r, text, &list, err));
    r->settings->topics.count = 0;
    for (struct slice rest = slice_of(list); rest.size;) {
        struct slice topic = slice_trim(slice_split(&rest, ','));
        if (topic.size) ARENA_PUSH(r->arena, &r->settings->topics, arena_text(r->arena, topic));
    }
    return 0;
}

static int set(const struct reading *r, const char *name, const struct ast *value,
               struct error *err) {
    struct kafka_settings *settings = r->settings;
    if (value->kind != AST_LITERAL && value->kind != AST_IDENTIFIER)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The value of %s must be a literal", name);
    struct slice text =
        value->kind == AST_LITERAL ? ast_setting_text(r->arena, value) : slice_of(value->name);
    if (text_equal(name, "kafka_broker_list")) return expand(r, text, &settings->brokers, err);
    if (text_equal(name, "kafka_topic_list")) return set_topics(r, text, err);
    if (text_equal(name, "kafka_sasl_password"))
        return settings->password = arena_text(r->arena, text), 0;
    if (text_equal(name, "kafka_group_name") || text_equal(name, "kafka_client_id")) {
        const char *expanded = NULL;
        TRY(expand(r, text, &expanded, err));
        text = slice_of(expanded);
    }
    const struct setting *setting = setting_find(own_list, slice_of(name));
    if (setting) return setting_set(setting, settings, text, err);
    if ((setting = setting_find(format_setting_list(), slice_of(name))))
        return setting_set(setting, &settings->formats, text, err);
    return FAIL(err, ERR_UNKNOWN_SETTING,
                "The setting %s of the engine Kafka is unknown or not implemented", name);
}

static int check_within(const char *name, uint64_t value, uint64_t most, struct error *err) {
    if (value && value <= most) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "%s must be from 1 to %lu", name, most);
}

static int check(struct kafka_settings *s, struct error *err) {
    const char *missing = !*s->brokers            ? "kafka_broker_list"
                          : !s->topics.count      ? "kafka_topic_list"
                          : !*s->kafka_group_name ? "kafka_group_name"
                          : !*s->kafka_format     ? "kafka_format"
                                                  : NULL;
    if (missing)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "The engine Kafka needs %s",
                    missing);
    TRY(check_within("kafka_num_consumers", s->kafka_num_consumers, MAX_KAFKA_CONSUMERS, err));
    TRY(check_within("kafka_max_block_size", s->kafka_max_block_size, INT32_MAX, err));
    TRY(check_within("kafka_flush_interval_ms", s->kafka_flush_interval_ms, MAX_FLUSH_INTERVAL_MS,
                     err));
    return format_find_input(s->kafka_format, &s->format, err);
}

int kafka_settings_read(struct server *server, const struct create_table *create,
                        struct arena *arena, struct kafka_settings *out, struct error *err) {
    const struct engine_clause *engine = &create->engine;
    struct session defaults;
    session_init_trusted(&defaults, server);
    *out =
        (struct kafka_settings){.brokers = "", .password = "", .formats = defaults.settings.format};
    settings_init(own_list, out);
    struct reading r = {server->config, create->name, arena, out};
    if (engine->arguments.count > COUNT_OF(positional))
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "The engine Kafka takes at most %zu arguments", COUNT_OF(positional));
    for (size_t i = 0; i < engine->arguments.count; i++)
        TRY(set(&r, positional[i], engine->arguments.items[i], err));
    EACH (setting, &engine->settings)
        if (setting->value) TRY(set(&r, setting->name, setting->value, err));
    // As in ClickHouse, 0 stands for the default.
    if (!out->kafka_max_block_size) out->kafka_max_block_size = 1 << 20;
    if (!out->kafka_flush_interval_ms) out->kafka_flush_interval_ms = 7500;
    return check(out, err);
}
