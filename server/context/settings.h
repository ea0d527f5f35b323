// The settings of a session or a query. They are copied by assignment.
#pragma once
#include "compute/formats/format.h"
#include "sql/ast.h"

enum { MAX_SETTINGS = 512 };

struct query_settings {
#define X SETTING_FIELD
#include "server/context/settings.inc"
#undef X
    struct format_settings format;
    uint64_t changed[MAX_SETTINGS / 64]; // by position in `query_setting_list`
};

// Ours and the formats', with offsets into `struct query_settings`.
struct setting_list query_setting_list(void);
const struct query_settings *query_settings_default(void);
bool query_setting_is_changed(const struct query_settings *settings, size_t position);
// By its name or an older one; NULL if there is none.
const struct setting *query_setting_find(struct slice name);
// Fails with ERR_UNKNOWN_SETTING, with ERR_READONLY if `readonly` forbids the change, and for a
// value that is not implemented.
MUST_CHECK int query_settings_set(struct query_settings *settings, struct slice name,
                                  struct slice value, struct error *err);
MUST_CHECK int query_settings_assign(struct query_settings *settings,
                                     const struct assignment_list *assignments, struct error *err);

// For the settings in seconds, where 0 means no limit.
static inline uint64_t seconds_to_timeout_ms(double seconds) {
    return seconds > 0 && seconds < 1e6 ? (uint64_t)(seconds * 1000) + 1 : INT32_MAX;
}
