#include "server/access/rights.h"

static const struct {
    const char *name;
    uint32_t privileges;
} names[] = {
    {"SELECT", PRIVILEGE_SELECT},
    {"INSERT", PRIVILEGE_INSERT},
    {"ALTER", PRIVILEGE_ALTER},
    {"CREATE DATABASE", PRIVILEGE_CREATE_DATABASE},
    {"CREATE TABLE", PRIVILEGE_CREATE_TABLE},
    {"DROP DATABASE", PRIVILEGE_DROP_DATABASE},
    {"DROP TABLE", PRIVILEGE_DROP_TABLE},
    {"TRUNCATE", PRIVILEGE_TRUNCATE},
    {"OPTIMIZE", PRIVILEGE_OPTIMIZE},
    {"SHOW", PRIVILEGE_SHOW},
    {"SYSTEM", PRIVILEGE_SYSTEM},
    {"CREATE USER", PRIVILEGE_CREATE_USER},
    {"DROP USER", PRIVILEGE_DROP_USER},
    {"REMOTE", PRIVILEGE_REMOTE},
    {"CLUSTER", PRIVILEGE_CLUSTER},
    {"ALTER TABLE", PRIVILEGE_ALTER},
    {"CREATE", PRIVILEGE_CREATE_DATABASE | PRIVILEGE_CREATE_TABLE},
    {"DROP", PRIVILEGE_DROP_DATABASE | PRIVILEGE_DROP_TABLE},
    {"SOURCES", PRIVILEGE_REMOTE},
    {"ACCESS MANAGEMENT", PRIVILEGE_CREATE_USER | PRIVILEGE_DROP_USER},
    {"ALL", PRIVILEGE_ALL},
    {"ALL PRIVILEGES", PRIVILEGE_ALL},
};

const char *privilege_name(uint32_t privileges) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].privileges & privileges) return names[i].name;
    return "NONE";
}

int rule_of_statement(const struct statement *statement, struct rule *out, struct error *err) {
    const struct grant *grant = &statement->grant;
    *out = (struct rule){(char *)grant->on.database, (char *)grant->on.table, 0,
                         statement->kind == STATEMENT_GRANT, grant->with_grant_option};
    for (size_t i = 0; i < grant->privileges.count; i++) {
        size_t found = 0;
        while (found < COUNT_OF(names) &&
               !text_equal(names[found].name, grant->privileges.items[i]))
            found++;
        if (found == COUNT_OF(names))
            return FAIL(err, ERR_UNKNOWN_ACCESS_TYPE, "The privilege %s is not implemented",
                        grant->privileges.items[i]);
        out->privileges |= names[found].privileges;
    }
    return 0;
}

static void rule_free(struct rule *rule) {
    mem_free(rule->database);
    mem_free(rule->table);
}

void rights_cleanup(struct rights *rights) {
    for (size_t i = 0; i < rights->count; i++) rule_free(&rights->items[i]);
    VECTOR_FREE(rights);
}

static bool name_covers(const char *outer, const char *inner) {
    return text_equal(outer, "*") || text_equal(outer, inner);
}

static bool covers(struct table_name outer, struct table_name inner) {
    return name_covers(outer.database, inner.database) && name_covers(outer.table, inner.table);
}

static struct table_name scope_of(const struct rule *rule) {
    return (struct table_name){rule->database, rule->table};
}

void rights_add(struct rights *rights, struct rule rule) {
    // Dropping what the new rule overrides keeps the list from growing with its history.
    for (size_t i = rights->count; i-- > 0;) {
        struct rule *old = &rights->items[i];
        bool outlasts = rule.allows && old->with_grant_option && !rule.with_grant_option;
        if (outlasts || !covers(scope_of(&rule), scope_of(old))) continue;
        old->privileges &= ~rule.privileges;
        if (old->privileges) continue;
        rule_free(old);
        VECTOR_REMOVE(rights, i);
    }
    rule.database = mem_strdup(rule.database);
    rule.table = mem_strdup(rule.table);
    VECTOR_PUSH(rights, rule);
}

uint32_t rights_held(const struct rights *rights, struct table_name on, bool with_grant_option) {
    uint32_t held = 0;
    for (size_t i = 0; i < rights->count; i++) {
        const struct rule *rule = &rights->items[i];
        bool is_wider = covers(scope_of(rule), on);
        if (rule->allows && is_wider && rule->with_grant_option >= with_grant_option)
            held |= rule->privileges;
        if (!rule->allows && (is_wider || covers(on, scope_of(rule)))) held &= ~rule->privileges;
    }
    return held;
}

bool rights_touch(const struct rights *rights, struct table_name on) {
    for (size_t i = 0; i < rights->count; i++)
        if (rights->items[i].allows && covers(on, scope_of(&rights->items[i]))) return true;
    return rights_held(rights, on, false) != 0;
}

void rights_encode(const struct rights *rights, struct buffer *out) {
    buffer_put_varint(out, rights->count);
    for (size_t i = 0; i < rights->count; i++) {
        const struct rule *rule = &rights->items[i];
        buffer_put_string(out, slice_of(rule->database));
        buffer_put_string(out, slice_of(rule->table));
        buffer_put_u32(out, rule->privileges);
        buffer_put(out, (char)(rule->allows | rule->with_grant_option << 1));
    }
}

void rights_decode(struct cursor *in, struct rights *out) {
    for (uint64_t left = cursor_varint(in); left && !in->failed; left--) {
        struct slice database = cursor_string(in), table = cursor_string(in);
        uint32_t privileges = cursor_u32(in);
        uint8_t flags = cursor_u8(in);
        VECTOR_PUSH(out, {mem_strndup(database.data, database.size),
                          mem_strndup(table.data, table.size), privileges, flags & 1, flags & 2});
    }
}
