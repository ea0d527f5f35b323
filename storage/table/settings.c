#include "storage/table/settings.h"

#include "base/guess.h"

enum { MAX_BLOCK_ROWS = 1 << 24 };

struct setting_list table_setting_list(void) {
    static const struct setting list[] = {
#define X(...) SETTING_ENTRY(table_settings, __VA_ARGS__)
#include "storage/table/settings.inc"
#undef X
    };
    return (struct setting_list){list, COUNT_OF(list)};
}

struct setting_list table_inert_settings(void) {
    static const struct setting list[] = {
#include "storage/table/inert_settings.inc"
    };
    return (struct setting_list){list, COUNT_OF(list)};
}

const struct setting *table_setting_find(const char *name) {
    const struct setting *setting = setting_find(table_setting_list(), slice_of(name));
    return setting ? setting : setting_find(table_inert_settings(), slice_of(name));
}

static int fail_unknown(const char *name, struct error *err) {
    struct guess guess = guess_start(name, "system.merge_tree_settings lists them.");
    struct setting_list own = table_setting_list(), inert = table_inert_settings();
    EACH (setting, &own) guess_consider(&guess, setting->name);
    EACH (setting, &inert) guess_consider(&guess, setting->name);
    return FAIL_HINT(err, ERR_UNKNOWN_SETTING, guess.hint, "Unknown table setting '%s'", name);
}

static int check(const struct table_settings *settings, struct error *err) {
    if (settings->index_granularity < 1 || settings->index_granularity > MAX_BLOCK_ROWS)
        return FAIL(err, ERR_BAD_ARGUMENTS, "index_granularity is %lu, but must be from 1 to %d",
                    settings->index_granularity, MAX_BLOCK_ROWS);
    if (settings->max_parts_to_merge_at_once == 1)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "max_parts_to_merge_at_once is 1, but a merge needs two parts");
    return 0;
}

int table_settings_apply(struct table_settings *settings, const struct assignment_list *clause,
                         struct error *err) {
    AUTO(arena) arena = {0};
    for (size_t i = 0; i < clause->count; i++) {
        const struct assignment *item = &clause->items[i];
        const struct setting *setting = table_setting_find(item->name);
        if (!setting) return fail_unknown(item->name, err);
        if (item->value)
            TRY(setting_set(setting, settings, ast_setting_text(&arena, item->value), err));
    }
    return check(settings, err);
}

bool table_setting_is_fixed(const char *name) {
    return text_equal(name, "index_granularity") || text_equal(name, "index_granularity_bytes") ||
           text_equal(name, "replicated_deduplication_window");
}
