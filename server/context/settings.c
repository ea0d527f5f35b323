#include "server/context/settings.h"

#include <pthread.h>
#include <stdio.h>

#include "base/map.h"

static const struct setting own_settings[] = {
#define X(...) SETTING_ENTRY(query_settings, __VA_ARGS__)
#include "server/context/settings.inc"
#undef X
};

static const struct {
    const char *old, *current;
} older_names[] = {
    {"insert_distributed_sync", "distributed_foreground_insert"},
    {"replication_alter_partitions_sync", "alter_sync"},
    {"async_insert_busy_timeout_max_ms", "async_insert_busy_timeout_ms"},
    {"allow_experimental_projection_optimization", "optimize_use_projections"},
    {"allow_experimental_analyzer", "enable_analyzer"},
    {"distributed_directory_monitor_batch_inserts", "distributed_background_insert_batch"},
    {"distributed_directory_monitor_sleep_time_ms", "distributed_background_insert_sleep_time_ms"},
};

// Immutable once `prepare` has run.
static struct setting all_settings[MAX_SETTINGS];
static size_t setting_count;
static struct map by_name;
static struct query_settings defaults;

static void prepare_once(void) {
    struct setting_list formats = format_setting_list();
    ASSERT(COUNT_OF(own_settings) + formats.count <= MAX_SETTINGS);
    memcpy(all_settings, own_settings, sizeof own_settings);
    setting_count = COUNT_OF(own_settings);
    for (size_t i = 0; i < formats.count; i++) {
        all_settings[setting_count] = formats.items[i];
        all_settings[setting_count++].offset += offsetof(struct query_settings, format);
    }
    for (size_t i = 0; i < setting_count; i++)
        ASSERT(!map_put(&by_name, slice_of(all_settings[i].name), &all_settings[i]));
    for (size_t i = 0; i < COUNT_OF(older_names); i++)
        map_put(&by_name, slice_of(older_names[i].old),
                map_get(&by_name, slice_of(older_names[i].current)));
    settings_init((struct setting_list){all_settings, setting_count}, &defaults);
}

static void prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_once);
}

struct setting_list query_setting_list(void) {
    prepare();
    return (struct setting_list){all_settings, setting_count};
}

const struct query_settings *query_settings_default(void) {
    prepare();
    return &defaults;
}

const struct setting *query_setting_find(struct slice name) {
    prepare();
    return map_get(&by_name, name);
}

bool query_setting_is_changed(const struct query_settings *settings, size_t position) {
    return settings->changed[position / 64] >> position % 64 & 1;
}

static int fail_unknown(struct slice name, struct error *err) {
    AUTO_FREE char *text = mem_strndup(name.data, name.size);
    char hint[sizeof err->hint] = "system.settings lists those that are.";
    for (size_t i = 0, best = 4; i < setting_count; i++) {
        size_t distance = text_distance(text, all_settings[i].name);
        if (distance >= best) continue;
        best = distance;
        snprintf(hint, sizeof hint, "Maybe you meant %s.", all_settings[i].name);
    }
    return FAIL_HINT(err, ERR_UNKNOWN_SETTING, hint, "The setting %s is unknown or not implemented",
                     text);
}

static bool same_value(const struct setting *setting, const void *a, const void *b) {
    AUTO(buffer) a_text = {0};
    AUTO(buffer) b_text = {0};
    setting_print(setting, a, &a_text);
    setting_print(setting, b, &b_text);
    return slice_equal(buffer_slice(&a_text), buffer_slice(&b_text));
}

static bool is_locked(const struct query_settings *settings, const struct setting *setting) {
    if (text_equal(setting->name, "readonly")) return settings->readonly != 0;
    if (text_equal(setting->name, "allow_ddl")) return !settings->allow_ddl || settings->readonly;
    return settings->readonly == 1;
}

int query_settings_set(struct query_settings *settings, struct slice name, struct slice value,
                       struct error *err) {
    const struct setting *setting = query_setting_find(name);
    if (!setting) return fail_unknown(name, err);
    if (setting->offset == offsetof(struct query_settings, max_threads) && slice_is(value, "auto"))
        value = slice_of("0");
    if (is_locked(settings, setting)) {
        struct query_settings attempt = *settings;
        TRY(setting_set(setting, &attempt, value, err));
        if (same_value(setting, settings, &attempt)) return 0;
        return FAIL(err, ERR_READONLY, "Cannot modify '%s' setting in readonly mode",
                    setting->name);
    }
    TRY(setting_set(setting, settings, value, err));
    size_t position = setting - all_settings;
    settings->changed[position / 64] |= (uint64_t)1 << position % 64;
    return 0;
}

int query_settings_assign(struct query_settings *settings,
                          const struct assignment_list *assignments, struct error *err) {
    AUTO(arena) arena = {0};
    for (size_t i = 0; i < assignments->count; i++) {
        const struct assignment *assignment = &assignments->items[i];
        struct slice name = slice_of(assignment->name);
        const struct setting *setting = query_setting_find(name);
        if (!setting) return fail_unknown(name, err);
        TRY(query_settings_set(settings, name,
                               assignment->value ? ast_setting_text(&arena, assignment->value)
                                                 : slice_of(setting->default_value),
                               err));
    }
    return 0;
}
