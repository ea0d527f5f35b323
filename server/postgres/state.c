// In the catalog:
//     mirror/UUID  uint8 version; string slot; uint32 oid, file; uint64 column_mark, position,
//                  version, intent; uint8 has_rows, owes_views, may_reshape; string pause;
//                  from version 2 on: uint64 snapshot_lsn, last_change's lsn and time; uint32
//                  count, and so many uint64 facts;
//                  for each column: string name; uint32 number, type, modifier, element; uint8
//                  is_array, is_nullable
#include "server/postgres/state.h"

#include <stdio.h>

enum { RECORD_VERSION = 2 };
static const char prefix[] = "mirror/";

static char *key_of(struct uuid table) {
    return mem_printf("%s%s", prefix, uuid_format(table).text);
}

void mirror_state_cleanup(struct mirror_state *state) {
    VECTOR_FREE(&state->columns);
    VECTOR_FREE(&state->facts);
}

struct mirror_state mirror_state_learn(const struct mirror_state *state,
                                       const struct source_table *source, size_t kept) {
    struct mirror_state next = *state;
    next.oid = source->oid;
    next.file = source->file;
    next.column_mark = source->column_mark;
    next.columns = (struct known_columns){0};
    next.facts = (struct facts){0};
    EACH (fact, &source->facts) VECTOR_PUSH(&next.facts, *fact);
    for (size_t i = 0; i < source->columns.count; i++) {
        const struct source_column *found = &source->columns.items[i];
        struct known_column column = {found->id, found->element, found->dimensions > 0,
                                      found->is_nullable};
        VECTOR_PUSH(&next.columns, i < kept ? state->columns.items[i] : column);
    }
    return next;
}

void mirror_state_put(const struct mirror_state *state, struct uuid table,
                      struct catalog_batch *batch) {
    AUTO(buffer) record = {0};
    buffer_put(&record, RECORD_VERSION);
    buffer_put_string(&record, slice_of(state->slot));
    buffer_put_u32(&record, state->oid);
    buffer_put_u32(&record, state->file);
    buffer_put_u64(&record, state->column_mark);
    buffer_put_u64(&record, state->position);
    buffer_put_u64(&record, state->version);
    buffer_put_u64(&record, state->intent);
    buffer_put(&record, state->has_rows);
    buffer_put(&record, state->owes_views);
    buffer_put(&record, state->may_reshape);
    buffer_put_string(&record, slice_of(state->pause));
    buffer_put_u64(&record, state->snapshot_lsn);
    buffer_put_u64(&record, state->last_change.lsn);
    buffer_put_u64(&record, state->last_change.time_us);
    buffer_put_u32(&record, state->facts.count);
    EACH (fact, &state->facts) buffer_put_u64(&record, fact->hash);
    EACH (column, &state->columns) {
        buffer_put_string(&record, slice_of(column->id.name));
        buffer_put_u32(&record, column->id.number);
        buffer_put_u32(&record, column->id.type);
        buffer_put_u32(&record, column->id.modifier);
        buffer_put_u32(&record, column->element);
        buffer_put(&record, column->is_array);
        buffer_put(&record, column->is_nullable);
    }
    AUTO_FREE char *key = key_of(table);
    catalog_put(batch, key, buffer_slice(&record));
}

void mirror_state_erase(struct uuid table, struct catalog_batch *batch) {
    AUTO_FREE char *key = key_of(table);
    catalog_delete(batch, key);
}

static void read_text(struct cursor *in, char *out, size_t size) {
    struct slice text = cursor_string(in);
    snprintf(out, size, "%.*s", SLICE_ARGS(text));
}

static int parse(const char *key, struct slice record, struct mirror_state *out,
                 struct error *err) {
    struct cursor in = cursor_of(record);
    uint8_t version = cursor_u8(&in);
    in.failed |= !version || version > RECORD_VERSION;
    read_text(&in, out->slot, sizeof out->slot);
    out->oid = cursor_u32(&in);
    out->file = cursor_u32(&in);
    out->column_mark = cursor_u64(&in);
    out->position = cursor_u64(&in);
    out->version = cursor_u64(&in);
    out->intent = cursor_u64(&in);
    out->has_rows = cursor_u8(&in);
    out->owes_views = cursor_u8(&in);
    out->may_reshape = cursor_u8(&in);
    read_text(&in, out->pause, sizeof out->pause);
    out->last_change.lsn = out->position;
    if (version >= 2) {
        out->snapshot_lsn = cursor_u64(&in);
        out->last_change.lsn = cursor_u64(&in);
        out->last_change.time_us = cursor_u64(&in);
        for (size_t count = cursor_u32(&in); count && !in.failed; count--)
            VECTOR_PUSH(&out->facts, {cursor_u64(&in)});
    }
    while (cursor_left(&in) && !in.failed) {
        struct known_column column = {0};
        read_text(&in, column.id.name, sizeof column.id.name);
        column.id.number = cursor_u32(&in);
        column.id.type = cursor_u32(&in);
        column.id.modifier = (int32_t)cursor_u32(&in);
        column.element = cursor_u32(&in);
        column.is_array = cursor_u8(&in);
        column.is_nullable = cursor_u8(&in);
        VECTOR_PUSH(&out->columns, column);
    }
    if (!in.failed) return 0;
    return FAIL_HINT(err, ERR_UNKNOWN_FORMAT_VERSION, "Run the newer ramet that wrote it.",
                     "The catalog's %s is missing, or has an unknown format", key);
}

int mirror_state_load(struct catalog *catalog, struct uuid table, struct mirror_state *out,
                      struct error *err) {
    AUTO_FREE char *key = key_of(table);
    AUTO(buffer) record = {0};
    TRY(catalog_get(catalog, key, &record, &(bool){false}, err));
    return parse(key, buffer_slice(&record), out, err);
}

struct comparison {
    const char *own_key;
    const struct mirror_state *own;
    struct sharing *sharing;
};

static int compare(void *context, const char *key, struct slice record, struct error *err) {
    const struct comparison *c = context;
    AUTO(mirror_state) other = {0};
    TRY(parse(key, record, &other, err));
    if (text_equal(key, c->own_key) || !text_equal(other.slot, c->own->slot)) return 0;
    c->sharing->slot = true;
    c->sharing->source |= other.oid == c->own->oid;
    return 0;
}

int mirror_state_sharing(struct catalog *catalog, struct uuid table,
                         const struct mirror_state *state, struct sharing *out, struct error *err) {
    AUTO_FREE char *key = key_of(table);
    *out = (struct sharing){0};
    return catalog_scan(catalog, prefix, compare, &(struct comparison){key, state, out}, err);
}
