// The settings of a table. Start from the server's defaults, then apply its SETTINGS clause.
#pragma once
#include "base/setting.h"
#include "sql/ast.h"

struct table_settings {
#define X SETTING_FIELD
#include "storage/table/settings.inc"
#undef X
};

struct setting_list table_setting_list(void);
// The rest of ClickHouse's.
struct setting_list table_inert_settings(void);
// In either list; NULL if there is none.
const struct setting *table_setting_find(const char *name);
// Fails with ERR_UNKNOWN_SETTING or ERR_BAD_ARGUMENTS, having applied only some. An assignment
// without a value is only checked.
MUST_CHECK int table_settings_apply(struct table_settings *settings,
                                    const struct assignment_list *clause, struct error *err);
// Whether it shapes parts or the log, so that ALTER cannot change it and replicas must agree.
bool table_setting_is_fixed(const char *name);
