#include "server/context/settings.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/guess.h"
#include "base/map.h"
#include "server/context/profiles.h"

static const struct setting own_settings[] = {
#define X(...) SETTING_ENTRY(query_settings, __VA_ARGS__)
#include "server/context/settings.inc"
#undef X
};

static const struct setting inert_settings[] = {
#include "server/context/inert_settings.inc"
};

static const struct {
    const char *old, *current;
} older_names[] = {
    {"insert_distributed_sync", "distributed_foreground_insert"},
    {"replication_alter_partitions_sync", "alter_sync"},
    {"async_insert_busy_timeout_max_ms", "async_insert_busy_timeout_ms"},
    {"allow_experimental_projection_optimization", "optimize_use_projections"},
    {"allow_experimental_parallel_reading_from_replicas", "enable_parallel_replicas"},
    {"max_insert_block_size_rows", "max_insert_block_size"},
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
    for (size_t i = 0; i < COUNT_OF(inert_settings); i++)
        ASSERT(!map_put(&by_name, slice_of(inert_settings[i].name), (void *)&inert_settings[i]));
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

struct setting_list query_inert_settings(void) {
    return (struct setting_list){inert_settings, COUNT_OF(inert_settings)};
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
    struct guess guess = guess_start(text, "system.settings lists those that are.");
    MAP_EACH (entry, &by_name) guess_consider(&guess, entry->key.data);
    return FAIL_HINT(err, ERR_UNKNOWN_SETTING, guess.hint,
                     "The setting %s is unknown or not implemented", text);
}

static bool same_value(const struct setting *setting, const void *a, const void *b) {
    AUTO(buffer) a_text = {0};
    AUTO(buffer) b_text = {0};
    setting_print(setting, a, &a_text);
    setting_print(setting, b, &b_text);
    return slice_equal(buffer_slice(&a_text), buffer_slice(&b_text));
}

int query_setting_get(struct slice name, const struct setting **out, struct error *err) {
    return (*out = query_setting_find(name)) ? 0 : error_nonzero(fail_unknown(name, err));
}

struct constraint query_setting_constraint(const struct query_settings *settings,
                                           const struct setting *setting) {
    for (size_t i = 0; settings->constraints && i < settings->constraints->count; i++)
        if (settings->constraints->items[i].setting == setting)
            return settings->constraints->items[i];
    return (struct constraint){setting, -INFINITY, INFINITY};
}

bool query_setting_is_locked(const struct query_settings *settings, const struct setting *setting) {
    enum writability writability = query_setting_constraint(settings, setting).writability;
    if (writability == CONSTANT) return true;
    if (text_equal(setting->name, "readonly")) return settings->readonly != 0;
    if (text_equal(setting->name, "allow_ddl")) return !settings->allow_ddl || settings->readonly;
    return settings->readonly == 1 && writability != CHANGEABLE_IN_READONLY;
}

int query_settings_define(struct query_settings *settings, struct slice name, struct slice value,
                          struct error *err) {
    const struct setting *setting = NULL;
    TRY(query_setting_get(name, &setting, err));
    if (setting->is_inert) return setting_set(setting, settings, value, err);
    if (setting->offset == offsetof(struct query_settings, max_threads) && slice_is(value, "auto"))
        value = slice_of("0");
    TRY(setting_set(setting, settings, value, err));
    size_t position = setting - all_settings;
    settings->changed[position / 64] |= (uint64_t)1 << position % 64;
    return 0;
}

static int check_change(const struct query_settings *settings, const struct setting *setting,
                        const struct query_settings *attempt, struct error *err) {
    struct constraint constraint = query_setting_constraint(settings, setting);
    if (constraint.writability == CONSTANT)
        return FAIL(err, ERR_SETTING_CONSTRAINT_VIOLATION, "Setting %s should not be changed",
                    setting->name);
    if (query_setting_is_locked(settings, setting))
        return FAIL(err, ERR_READONLY, "Cannot modify '%s' setting in readonly mode",
                    setting->name);
    AUTO(buffer) text = {0};
    setting_print(setting, attempt, &text);
    double value = strtod(buffer_text(&text), NULL);
    if (value < constraint.min)
        return FAIL(err, ERR_SETTING_CONSTRAINT_VIOLATION,
                    "Setting %s shouldn't be less than %.17g", setting->name, constraint.min);
    bool lifts_limit = value <= 0 && text_starts_with(setting->name, "max_") && constraint.max > 0;
    if ((lifts_limit ? INFINITY : value) <= constraint.max) return 0;
    return FAIL_HINT(err, ERR_SETTING_CONSTRAINT_VIOLATION, lifts_limit ? "0 means no limit." : "",
                     "Setting %s shouldn't be greater than %.17g", setting->name, constraint.max);
}

int query_settings_set(struct query_settings *settings, struct slice name, struct slice value,
                       struct error *err) {
    if (slice_is(name, "profile")) return profile_choose(settings, value, err);
    if (!settings->constraints && !settings->readonly && settings->allow_ddl)
        return query_settings_define(settings, name, value, err);
    struct query_settings attempt = *settings;
    TRY(query_settings_define(&attempt, name, value, err));
    const struct setting *setting = query_setting_find(name);
    if (!same_value(setting, settings, &attempt))
        TRY(check_change(settings, setting, &attempt, err));
    *settings = attempt;
    return 0;
}

int query_settings_assign(struct query_settings *settings,
                          const struct assignment_list *assignments, struct error *err) {
    AUTO(arena) arena = {0};
    for (size_t i = 0; i < assignments->count; i++) {
        const struct assignment *assignment = &assignments->items[i];
        struct slice name = slice_of(assignment->name);
        const struct setting *setting = NULL;
        if (text_starts_with(assignment->name, PARAMETER_PREFIX)) continue;
        if (!assignment->value) TRY(query_setting_get(name, &setting, err));
        TRY(query_settings_set(settings, name,
                               setting ? slice_of(setting->default_value)
                                       : ast_setting_text(&arena, assignment->value),
                               err));
    }
    return 0;
}
