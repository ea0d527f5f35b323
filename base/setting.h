// Named settings over a plain struct, which can be copied by assignment. A settings list is an
// `.inc` file of X(KIND, name, "default", "description") lines, from which both are made:
//     struct my_settings {                       static const struct setting list[] = {
//     #define X SETTING_FIELD                    #define X(...) SETTING_ENTRY(my_settings,
//     __VA_ARGS__) #include "my_settings.inc"                 #include "my_settings.inc"
//     };                                         };
#pragma once
#include "base/buffer.h"

enum { SETTING_TEXT_SIZE = 256 };

enum setting_kind { SETTING_BOOL, SETTING_UINT, SETTING_INT, SETTING_FLOAT, SETTING_TEXT };

// clang-format off
#define SETTING_FIELD_BOOL(name) bool name;
#define SETTING_FIELD_UINT(name) uint64_t name;
#define SETTING_FIELD_INT(name) int64_t name;
#define SETTING_FIELD_FLOAT(name) double name;
#define SETTING_FIELD_TEXT(name) char name[SETTING_TEXT_SIZE];
#define SETTING_FIELD(kind, name, ...) SETTING_FIELD_##kind(name)
#define SETTING_ENTRY(type, kind_, name_, default_, ...)                                           \
    {.name = #name_, .kind = SETTING_##kind_, .offset = offsetof(struct type, name_),              \
     .default_value = default_, .description = __VA_ARGS__},
// clang-format on

struct setting {
    const char *name;
    enum setting_kind kind;
    size_t offset;
    const char *default_value, *description;
    // The only values that are implemented, as "a|b|c" in printed form; NULL for any. A list line
    // gives it after the description: X(TEXT, mode, "a", "Description.", .choices = "a|b").
    const char *choices;
    bool is_inert; // it has no field: a value is checked and forgotten
};

struct setting_list {
    const struct setting *items;
    size_t count;
};

// Lines of a list of inert settings. The first kind cannot change a result; the second would, so
// only the values that describe what ramet does are accepted.
#define NO_EFFECT(kind, name, value)                                                               \
    {#name, SETTING_##kind, 0, value, "Accepted for compatibility; it has no effect.", NULL, true},
#define ONLY_AS(kind, name, value)                                                                 \
    {#name,                                                                                        \
     SETTING_##kind,                                                                               \
     0,                                                                                            \
     value,                                                                                        \
     "Accepted for compatibility, with the values that ramet implements.",                         \
     value,                                                                                        \
     true},

void settings_init(struct setting_list list, void *values);
// NULL if there is none.
const struct setting *setting_find(struct setting_list list, struct slice name);
// Parses `text`. Sizes take suffixes such as "10G" and "1Mi". On failure the value is unchanged.
MUST_CHECK int setting_set(const struct setting *setting, void *values, struct slice text,
                           struct error *err);
void setting_print(const struct setting *setting, const void *values, struct buffer *out);
bool setting_is_default(const struct setting *setting, const void *values);
// "UInt64", as the system tables show it.
const char *setting_type_name(const struct setting *setting);
