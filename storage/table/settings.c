#include "storage/table/settings.h"

enum { MAX_BLOCK_ROWS = 1 << 24 };

struct setting_list table_setting_list(void) {
    static const struct setting list[] = {
#define X(...) SETTING_ENTRY(table_settings, __VA_ARGS__)
#include "storage/table/settings.inc"
#undef X
    };
    return (struct setting_list){list, COUNT_OF(list)};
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
        const struct setting *setting = setting_find(table_setting_list(), slice_of(item->name));
        if (!setting)
            return FAIL_HINT(err, ERR_UNKNOWN_SETTING, "system.merge_tree_settings lists them.",
                             "Unknown table setting '%s'", item->name);
        if (item->value)
            TRY(setting_set(setting, settings, ast_setting_text(&arena, item->value), err));
    }
    return check(settings, err);
}

bool table_setting_is_fixed(const char *name) {
    return text_equal(name, "index_granularity") || text_equal(name, "index_granularity_bytes") ||
           text_equal(name, "replicated_deduplication_window");
}
