#include "server/postgres/pgoutput.h"

#include <endian.h>
#include <stdio.h>

#include "base/clock.h"

static const uint64_t EPOCH_US = 946684800000000; // 2000-01-01

uint64_t pg_read_number(struct cursor *in, size_t bytes) {
    struct slice digits = cursor_bytes(in, bytes);
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++) value = value << 8 | (uint8_t)digits.data[i];
    return value;
}

uint64_t pg_read_time(struct cursor *in) { return pg_read_number(in, 8) + EPOCH_US; }

static const char *read_name(struct cursor *in) {
    struct slice name = cursor_bytes(in, strnlen(in->at, cursor_left(in)) + 1);
    return in->failed ? "" : name.data;
}

void pg_read_relation(struct cursor *in, struct wire_table *out) {
    out->oid = pg_read_number(in, 4);
    read_name(in); // its schema
    read_name(in);
    cursor_u8(in); // the kind of its replica identity
    out->columns.count = 0;
    for (size_t count = pg_read_number(in, 2); count && !in->failed; count--) {
        struct wire_column column = {.in_identity = cursor_u8(in) & 1};
        snprintf(column.id.name, sizeof column.id.name, "%s", read_name(in));
        column.id.type = pg_read_number(in, 4);
        column.id.modifier = (int32_t)pg_read_number(in, 4);
        VECTOR_PUSH(&out->columns, column);
    }
}

void row_change_cleanup(struct row_change *change) {
    VECTOR_FREE(&change->old);
    VECTOR_FREE(&change->new);
}

static void read_tuple(struct cursor *in, struct tuple *out) {
    for (size_t count = pg_read_number(in, 2); count && !in->failed; count--) {
        uint8_t kind = cursor_u8(in);
        struct cell cell = {.is_unchanged = kind == 'u'};
        if (kind == 't') cell.text = cursor_bytes(in, pg_read_number(in, 4));
        in->failed |= kind != 't' && kind != 'u' && kind != 'n';
        VECTOR_PUSH(out, cell);
    }
}

void pg_read_change(struct cursor *in, struct row_change *out) {
    out->old.count = out->new.count = 0;
    while (cursor_left(in) && !in->failed) {
        uint8_t kind = cursor_u8(in);
        in->failed |= kind != 'N' && kind != 'K' && kind != 'O';
        read_tuple(in, kind == 'N' ? &out->new : &out->old);
    }
}

// 'r'; the LSNs written, flushed and applied; the time; whether a reply is wanted.
int pg_confirm(struct pg *pg, uint64_t lsn, struct error *err) {
    AUTO(buffer) message = {0};
    buffer_put(&message, 'r');
    for (size_t i = 0; i < 3; i++) buffer_put_u64(&message, htobe64(lsn));
    buffer_put_u64(&message, htobe64(wall_clock_us() - EPOCH_US));
    buffer_put(&message, false);
    return pg_copy_write(pg, buffer_slice(&message), err);
}
