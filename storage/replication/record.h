// The text in which ramet writes its ZooKeeper nodes, so that an operator can read them:
//     1
//     MERGE_PARTS name=all_0_1_1 replica=r1
//     PART name=all_0_0_0
// The first line is the format's version. Each other line is a record: a word, then fields. A field
// that is zero or empty is left out. In a value, %XX stands for a blank, a control character or %.
#pragma once
#include "base/buffer.h"

enum field_kind {
    FIELD_NUMBER,    // uint64_t
    FIELD_HEX,       // uint64_t
    FIELD_FLAG,      // bool
    FIELD_HASH,      // struct hash128
    FIELD_UUID,      // struct uuid
    FIELD_TEXT,      // char *, from mem_alloc and owned by the object
    FIELD_PART,      // struct part_name
    FIELD_PARTITION, // char[PARTITION_ID_SIZE]
};

struct record_field {
    const char *key;
    enum field_kind kind;
    size_t offset;
};

// How a struct is written as a record.
struct record_type {
    const char *word;
    const struct record_field *fields;
    size_t field_count;
};

// clang-format off
#define FIELD(kind, type, member) {#member, FIELD_##kind, offsetof(struct type, member)}
#define FIELD_AS(key, kind, type, member) {key, FIELD_##kind, offsetof(struct type, member)}
#define RECORD_TYPE(name, word, ...)                                                               \
    static const struct record_field name##_fields[] = {__VA_ARGS__};                                     \
    static const struct record_type name = {word, name##_fields, COUNT_OF(name##_fields)}
// clang-format on

// Writes the version line.
void record_begin(struct buffer *out);
void record_write(struct buffer *out, const struct record_type *type, const void *object);

// How many bytes a text, which may be NULL, takes as a value.
size_t record_text_size(const char *text);

struct record_reader {
    struct slice word, fields; // of the current record
    struct slice rest;
};

// Whatever this version of ramet does not know fails with ERR_UNKNOWN_FORMAT_VERSION.
MUST_CHECK int record_open(struct slice bytes, struct record_reader *out, struct error *err);
// Moves to the next record; false at the end.
bool record_next(struct record_reader *reader);
static inline bool record_is(const struct record_reader *reader, const struct record_type *type) {
    return slice_is(reader->word, type->word);
}
// Fills a zeroed object from the current record. The object owns its texts, even on failure.
MUST_CHECK int record_read(const struct record_reader *reader, const struct record_type *type,
                           void *object, struct error *err);
// Reads the current record into a new, last item of a VECTOR.
#define RECORD_READ_INTO(v, reader, type, err)                                                     \
    ({                                                                                             \
        VECTOR_PUSH(v, (__typeof__(*(v)->items)){0});                                              \
        record_read(reader, type, &(v)->items[(v)->count - 1], err);                               \
    })
// The failure for a current record that has no place where it stands.
MUST_CHECK int record_refuse(const struct record_reader *reader, struct error *err);

// For a node that is one record.
void record_encode(const struct record_type *type, const void *object, struct buffer *out);
MUST_CHECK int record_decode(const struct record_type *type, struct slice bytes, void *object,
                             struct error *err);
