#include "storage/replication/record.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/uuid.h"
#include "storage/part/name.h"

#define FORMAT_VERSION "1"
#define UPGRADE_HINT "A newer ramet, or another program, wrote it."

enum { HEX_DIGITS = 16, QUOTED_MAX = 60 };

void record_begin(struct buffer *out) { buffer_puts(out, FORMAT_VERSION "\n"); }

static void write_hex(struct buffer *out, uint64_t value) {
    char *digits = buffer_extend(out, HEX_DIGITS);
    for (int i = HEX_DIGITS; i-- > 0; value >>= 4) digits[i] = "0123456789abcdef"[value & 15];
}

static void write_text(struct buffer *out, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; at && *at; at++) {
        if (*at <= ' ' || *at == '%')
            buffer_printf(out, "%%%02X", *at);
        else
            buffer_put(out, (char)*at);
    }
}

// Writes nothing for a value that is zero or empty.
static void write_value(struct buffer *out, enum field_kind kind, const void *value) {
    const uint64_t *number = value;
    const struct hash128 *hash = value;
    const struct uuid *uuid = value;
    const struct part_name *name = value;
    switch (kind) {
    case FIELD_NUMBER:
        if (*number) buffer_printf(out, "%" PRIu64, *number);
        break;
    case FIELD_HEX:
        if (*number) write_hex(out, *number);
        break;
    case FIELD_FLAG:
        if (*(const bool *)value) buffer_put(out, '1');
        break;
    case FIELD_HASH:
        if (!hash->high && !hash->low) break;
        write_hex(out, hash->high);
        write_hex(out, hash->low);
        break;
    case FIELD_UUID:
        if (!uuid_is_nil(*uuid)) buffer_puts(out, uuid_format(*uuid).text);
        break;
    case FIELD_TEXT: write_text(out, *(char *const *)value); break;
    case FIELD_PART:
        if (name->partition[0]) write_text(out, part_name_format(name).text);
        break;
    case FIELD_PARTITION: write_text(out, value); break;
    }
}

void record_write(struct buffer *out, const struct record_type *type, const void *object) {
    buffer_puts(out, type->word);
    for (size_t i = 0; i < type->field_count; i++) {
        const struct record_field *field = &type->fields[i];
        size_t start = out->size;
        buffer_put(out, ' ');
        buffer_puts(out, field->key);
        buffer_put(out, '=');
        size_t value_start = out->size;
        write_value(out, field->kind, (const char *)object + field->offset);
        if (out->size == value_start) out->size = start;
    }
    buffer_put(out, '\n');
}

static int refuse(const char *what, struct slice text, struct error *err) {
    text.size = MIN(text.size, (size_t)QUOTED_MAX);
    return FAIL_HINT(err, ERR_UNKNOWN_FORMAT_VERSION, UPGRADE_HINT, "Unknown %s '%.*s'", what,
                     SLICE_ARGS(text));
}

int record_refuse(const struct record_reader *reader, struct error *err) {
    return refuse("or misplaced record", reader->word, err);
}

int record_open(struct slice bytes, struct record_reader *out, struct error *err) {
    struct slice version = slice_split(&bytes, '\n');
    *out = (struct record_reader){.word = slice_of(""), .rest = bytes};
    return slice_is(version, FORMAT_VERSION) ? 0 : refuse("format version", version, err);
}

bool record_next(struct record_reader *reader) {
    if (!reader->rest.size) return false;
    reader->fields = slice_split(&reader->rest, '\n');
    reader->word = slice_split(&reader->fields, ' ');
    return true;
}

static bool read_hex(struct slice text, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = hex_digit_value(text.data[i]);
        if (digit < 0) return false;
        *value = *value << 4 | (uint64_t)digit;
    }
    return text.size > 0 && text.size <= HEX_DIGITS;
}

static bool read_hash(struct slice text, struct hash128 *hash) {
    return text.size == 2 * HEX_DIGITS && read_hex(SLICE(text.data, HEX_DIGITS), &hash->high) &&
           read_hex(SLICE(text.data + HEX_DIGITS, HEX_DIGITS), &hash->low);
}

static bool unescape(struct slice text, char *out, size_t capacity) {
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint64_t byte = (unsigned char)text.data[i];
        if (byte == '%') {
            if (i + 2 >= text.size || !read_hex(SLICE(text.data + i + 1, 2), &byte)) return false;
            i += 2;
        }
        if (!byte || size + 1 >= capacity) return false;
        out[size++] = (char)byte;
    }
    out[size] = '\0';
    return true;
}

static bool read_value(struct slice text, enum field_kind kind, void *value) {
    char **owned = value;
    struct part_name_text name;
    switch (kind) {
    case FIELD_NUMBER: return slice_to_u64(text, value);
    case FIELD_HEX: return read_hex(text, value);
    case FIELD_FLAG: return *(bool *)value = slice_is(text, "1");
    case FIELD_HASH: return read_hash(text, value);
    case FIELD_UUID: return uuid_parse(text, value);
    case FIELD_TEXT:
        if (*owned || !text.size) return false; // an empty text is written as an absent one
        *owned = mem_alloc(text.size + 1);
        return unescape(text, *owned, text.size + 1);
    case FIELD_PART:
        return unescape(text, name.text, sizeof name.text) &&
               part_name_parse(slice_of(name.text), value);
    case FIELD_PARTITION: return unescape(text, value, PARTITION_ID_SIZE) && !strchr(value, '_');
    }
    UNREACHABLE();
}

static const struct record_field *find_field(const struct record_type *type, struct slice key) {
    for (size_t i = 0; i < type->field_count; i++)
        if (slice_is(key, type->fields[i].key)) return &type->fields[i];
    return NULL;
}

int record_read(const struct record_reader *reader, const struct record_type *type, void *object,
                struct error *err) {
    if (!record_is(reader, type)) return record_refuse(reader, err);
    for (struct slice rest = reader->fields; rest.size;) {
        struct slice pair = slice_split(&rest, ' '), value = pair;
        const struct record_field *field = find_field(type, slice_split(&value, '='));
        if (!field || !read_value(value, field->kind, (char *)object + field->offset))
            return refuse("or malformed field", pair, err);
    }
    return 0;
}

void record_encode(const struct record_type *type, const void *object, struct buffer *out) {
    record_begin(out);
    record_write(out, type, object);
}

int record_decode(const struct record_type *type, struct slice bytes, void *object,
                  struct error *err) {
    struct record_reader reader;
    TRY(record_open(bytes, &reader, err));
    record_next(&reader);
    TRY(record_read(&reader, type, object, err));
    return record_next(&reader) ? record_refuse(&reader, err) : 0;
}

size_t record_text_size(const char *text) {
    size_t size = 0;
    for (; text && *text; text++) size += (uint8_t)*text <= ' ' || *text == '%' ? 3 : 1;
    return size;
}
