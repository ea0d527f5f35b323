// The settings of a session or a query. They are copied by assignment.
#pragma once
#include "compute/formats/format.h"
#include "sql/access.h"

enum { MAX_SETTINGS = 512 };
// What is set under this prefix is a query parameter, and no setting.
#define PARAMETER_PREFIX "param_"

// What a profile allows of a setting.
struct constraint {
    const struct setting *setting;
    double min, max; // infinite for none
    enum writability writability;
};

struct constraints {
    size_t count;
    struct constraint items[];
};

struct query_settings {
#define X SETTING_FIELD
#include "server/context/settings.inc"
#undef X
    struct format_settings format;
    uint64_t changed[MAX_SETTINGS / 64];   // by position in `query_setting_list`
    const struct constraints *constraints; // or NULL; they live for ever
};

// Ours and the formats', with offsets into `struct query_settings`.
struct setting_list query_setting_list(void);
// The rest of ClickHouse's.
struct setting_list query_inert_settings(void);
const struct query_settings *query_settings_default(void);
bool query_setting_is_changed(const struct query_settings *settings, size_t position);
// By its name or an older one; NULL if there is none.
const struct setting *query_setting_find(struct slice name);
MUST_CHECK int query_setting_get(struct slice name, const struct setting **out, struct error *err);
// It has no bounds if there is none.
struct constraint query_setting_constraint(const struct query_settings *settings,
                                           const struct setting *setting);
// Whether `readonly` or a constraint forbids any change.
bool query_setting_is_locked(const struct query_settings *settings, const struct setting *setting);
// Fails with ERR_UNKNOWN_SETTING, and for a value that is not implemented.
MUST_CHECK int query_settings_define(struct query_settings *settings, struct slice name,
                                     struct slice value, struct error *err);
// The same for a user, whom ERR_READONLY or ERR_SETTING_CONSTRAINT_VIOLATION may stop. The name
// `profile` applies one.
MUST_CHECK int query_settings_set(struct query_settings *settings, struct slice name,
                                  struct slice value, struct error *err);
MUST_CHECK int query_settings_assign(struct query_settings *settings,
                                     const struct assignment_list *assignments, struct error *err);

// For the settings in seconds, where 0 means no limit.
static inline uint64_t seconds_to_timeout_ms(double seconds) {
    return seconds > 0 && seconds < 1e6 ? (uint64_t)(seconds * 1000) + 1 : INT32_MAX;
}
