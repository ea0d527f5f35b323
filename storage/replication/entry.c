// A node of the log, in the records of record.h:
//     BATCH replica=r1 incarnation=9f3c... sequence=12 first_open=8 time_s=1720000000
//     GET_PART request=7 token=51d0... pushed=1
//     NEW partition=all id=6c1f... digest=77ab... rows=100 bytes=912
//     COPY incarnation=04e2...
// NEW, PART and COPY belong to the entry above them.
#include "storage/replication/entry.h"

#include "storage/replication/record.h"

enum { RECORD_BYTES = 220 };

struct copy_record {
    uint64_t incarnation;
};

RECORD_TYPE(batch_type, "BATCH", FIELD(TEXT, batch, replica), FIELD(HEX, batch, incarnation),
            FIELD(NUMBER, batch, sequence), FIELD(NUMBER, batch, first_open),
            FIELD(NUMBER, batch, time_s), FIELD(FLAG, batch, seals));
RECORD_TYPE(any_entry_type, "", FIELD(NUMBER, entry, request), FIELD(PART, entry, name),
            FIELD(NUMBER, entry, cites), FIELD(PARTITION, entry, partition),
            FIELD(TEXT, entry, replica), FIELD(HEX, entry, incarnation), FIELD(HEX, entry, disk),
            FIELD(NUMBER, entry, resets), FIELD(NUMBER, entry, window), FIELD(HASH, entry, token),
            FIELD(FLAG, entry, pushed), FIELD(NUMBER, entry, version), FIELD(NUMBER, entry, seen),
            FIELD(NUMBER, entry, guard), FIELD(NUMBER, entry, reason), FIELD(NUMBER, entry, code),
            FIELD(FLAG, entry, detaches), FIELD(FLAG, entry, rewrites), FIELD(FLAG, entry, cleanup),
            FIELD(TEXT, entry, text), FIELD(TEXT, entry, shown), FIELD(TEXT, entry, commands));
RECORD_TYPE(new_type, "NEW", FIELD_AS("partition", PARTITION, named_part, name.partition),
            FIELD(UUID, named_part, id), FACT_FIELDS(named_part, facts));
RECORD_TYPE(part_type, "PART", FIELD(PART, named_part, name), FACT_FIELDS(named_part, facts));
RECORD_TYPE(copy_type, "COPY", FIELD(HEX, copy_record, incarnation));

static const char *const kind_names[ENTRY_KIND_COUNT] = {
#define X(name) #name,
#include "storage/replication/entries.inc"
#undef X
};

const char *entry_kind_name(enum entry_kind kind) { return kind_names[kind]; }

static struct record_type entry_type(enum entry_kind kind) {
    struct record_type type = any_entry_type;
    type.word = kind_names[kind];
    return type;
}

static const struct record_type *parts_type(const struct entry *entry) {
    return entry_brings_parts(entry->kind) ? &new_type : &part_type;
}

size_t entry_size(const struct entry *entry) {
    return RECORD_BYTES * (1 + entry->parts.count + entry->copies.count) +
           record_text_size(entry->text) + record_text_size(entry->commands) +
           record_text_size(entry->shown);
}

struct entry entry_copy(const struct entry *entry) {
    struct entry copy = *entry;
    copy.replica = mem_strdup(entry->replica);
    copy.text = mem_strdup(entry->text);
    copy.commands = mem_strdup(entry->commands);
    copy.shown = mem_strdup(entry->shown);
    return copy;
}

void entry_cleanup(struct entry *entry) {
    mem_free(MOVE(entry->replica));
    mem_free(MOVE(entry->text));
    mem_free(MOVE(entry->commands));
    mem_free(MOVE(entry->shown));
    VECTOR_FREE(&entry->parts);
    VECTOR_FREE(&entry->copies);
}

void batch_cleanup(struct batch *batch) {
    for (size_t i = 0; i < batch->entries.count; i++) entry_cleanup(&batch->entries.items[i]);
    VECTOR_FREE(&batch->entries);
    mem_free(batch->replica);
    *batch = (struct batch){0};
}

static void encode_entry(const struct entry *entry, struct buffer *out) {
    struct record_type type = entry_type(entry->kind);
    record_write(out, &type, entry);
    for (size_t i = 0; i < entry->parts.count; i++)
        record_write(out, parts_type(entry), &entry->parts.items[i]);
    for (size_t i = 0; i < entry->copies.count; i++)
        record_write(out, &copy_type, &(struct copy_record){entry->copies.items[i]});
}

void batch_encode(const struct batch *batch, struct buffer *out) {
    record_encode(&batch_type, batch, out);
    for (size_t i = 0; i < batch->entries.count; i++) encode_entry(&batch->entries.items[i], out);
}

static int decode_detail(const struct record_reader *reader, struct entry *entry,
                         struct error *err) {
    if (record_is(reader, &copy_type)) {
        struct copy_record copy = {0};
        TRY(record_read(reader, &copy_type, &copy, err));
        VECTOR_PUSH(&entry->copies, copy.incarnation);
        return 0;
    }
    struct named_part part = {0};
    TRY(record_read(reader, parts_type(entry), &part, err));
    if (!part.name.partition[0]) return record_refuse(reader, err);
    VECTOR_PUSH(&entry->parts, part);
    return 0;
}

static int decode_record(const struct record_reader *reader, struct batch *batch,
                         struct error *err) {
    for (enum entry_kind kind = 0; kind < ENTRY_KIND_COUNT; kind++) {
        struct record_type type = entry_type(kind);
        if (!record_is(reader, &type)) continue;
        VECTOR_PUSH(&batch->entries, (struct entry){.kind = kind});
        return record_read(reader, &type, &batch->entries.items[batch->entries.count - 1], err);
    }
    if (!batch->entries.count) return record_refuse(reader, err);
    return decode_detail(reader, &batch->entries.items[batch->entries.count - 1], err);
}

int batch_decode(struct slice bytes, struct batch *out, struct error *err) {
    struct record_reader reader;
    TRY(record_open(bytes, &reader, err));
    record_next(&reader);
    TRY(record_read(&reader, &batch_type, out, err));
    if (!out->replica || !out->incarnation) return record_refuse(&reader, err);
    while (record_next(&reader)) TRY(decode_record(&reader, out, err));
    return 0;
}

bool entry_carries_digest(const struct entry *entry, struct hash128 digest) {
    EACH (part, &entry->parts) {
        if (hash128_equal(part->facts.digest, digest)) return true;
    }
    return false;
}
