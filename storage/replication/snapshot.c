// In the records of record.h; an indented one belongs to the last of the level above:
//     STATE
//     MEMBER ...
//     STATEMENT ...
//     MUTATION ...
//     PARTITION ...
//         BLOCK ...        that a mutation took
//         HOLE ...
//         DETACHED ...
//         PART ...
//             FROM ...     a source that it was merged from
//             OFFER ...
//         MERGE ...
//             SOURCE ...
//     TOKEN ...            oldest first
//         MADE ...
#include "storage/replication/snapshot.h"

#include "storage/replication/record.h"

struct member_record {
    uint64_t slot;
    struct member member;
};

#define PROVENANCE_FIELDS(type)                                                                    \
    FIELD_AS("entry", NUMBER, type, from.entry), FIELD_AS("time_s", NUMBER, type, from.time_s),    \
        FIELD_AS("author", NUMBER, type, from.author)

#define TERMS_FIELDS(type)                                                                         \
    FIELD(NUMBER, type, terms.entry), FIELD(NUMBER, type, terms.time_s),                           \
        FIELD(NUMBER, type, terms.reason), FIELD(NUMBER, type, terms.optimize)

RECORD_TYPE(state_type, "STATE", FIELD(HEX, table_state, generation),
            FIELD(NUMBER, table_state, deduplication_window), FIELD(NUMBER, table_state, resets),
            FIELD(FLAG, table_state, closed), FIELD(NUMBER, table_state, next.segment),
            FIELD(NUMBER, table_state, next.index),
            FIELD(NUMBER, table_state, last.position.segment),
            FIELD(NUMBER, table_state, last.position.index), FIELD(HEX, table_state, last.hash),
            FIELD(NUMBER, table_state, entries), FIELD(NUMBER, table_state, lost_parts),
            FIELD(HEX, table_state, lineage), FIELD(HEX, table_state, restoring),
            FIELD(NUMBER, table_state, restored_entries), FIELD(NUMBER, table_state, first_block),
            FIELD(NUMBER, table_state, dropped_below), FIELD(NUMBER, table_state, schema_version),
            FIELD(NUMBER, table_state, narrowed), FIELD(NUMBER, table_state, last_insert),
            FIELD(NUMBER, table_state, last_mutation), FIELD(NUMBER, table_state, last_upheaval),
            FIELD(NUMBER, table_state, mutations_made), FIELD(TEXT, table_state, schema));
RECORD_TYPE(mutation_type, "MUTATION", FIELD(NUMBER, state_mutation, number),
            FIELD(NUMBER, state_mutation, time_s), FIELD(FLAG, state_mutation, runs_alone),
            FIELD(NUMBER, state_mutation, failures), FIELD(NUMBER, state_mutation, failure.code),
            FIELD(NUMBER, state_mutation, failure.time_s),
            FIELD(PART, state_mutation, failure.part), FIELD(TEXT, state_mutation, failure.error),
            FIELD(TEXT, state_mutation, shown), FIELD(TEXT, state_mutation, commands));
RECORD_TYPE(block_type, "BLOCK", FIELD(NUMBER, mutation_block, number),
            FIELD(NUMBER, mutation_block, block));
RECORD_TYPE(hole_type, "HOLE", {"name", FIELD_PART, 0});
RECORD_TYPE(detached_type, "DETACHED", {"name", FIELD_PART, 0});
RECORD_TYPE(member_type, "MEMBER", FIELD(NUMBER, member_record, slot),
            FIELD_AS("name", TEXT, member_record, member.name),
            FIELD_AS("disk", HEX, member_record, member.disk),
            FIELD_AS("incarnation", HEX, member_record, member.incarnation),
            FIELD_AS("sequence", NUMBER, member_record, member.sequence),
            FIELD_AS("first_open", NUMBER, member_record, member.first_open));
RECORD_TYPE(statement_type, "STATEMENT", {"token", FIELD_HASH, 0});
RECORD_TYPE(
    partition_type, "PARTITION", FIELD(PARTITION, state_partition, id),
    FIELD(NUMBER, state_partition, next_block), FIELD(NUMBER, state_partition, dropped_below),
    FIELD(NUMBER, state_partition, optimize_below), FIELD(NUMBER, state_partition, optimize_entry),
    FIELD(FLAG, state_partition, optimize_cleanup),
    FIELD(TEXT, state_partition, optimize_deduplicate),
    FIELD(NUMBER, state_partition, departure.below), FIELD(HASH, state_partition, departure.token),
    FIELD(TEXT, state_partition, departure.path), FIELD(NUMBER, state_partition, replaced_from),
    FIELD(NUMBER, state_partition, replaced_until),
    FIELD(NUMBER, state_partition, forgotten_block));
RECORD_TYPE(part_type, "PART", FIELD(PART, state_part, name), FIELD(UUID, state_part, id),
            FACT_FIELDS(state_part, facts), PROVENANCE_FIELDS(state_part),
            FIELD(HEX, state_part, holders), FIELD(HEX, state_part, former_disks),
            FIELD(FLAG, state_part, pushed), FIELD(FLAG, state_part, attached),
            FIELD(FLAG, state_part, shrunk), TERMS_FIELDS(state_part),
            FIELD(NUMBER, state_part, inquiry.entry), FIELD(HEX, state_part, inquiry.answered));
RECORD_TYPE(from_type, "FROM", {"name", FIELD_PART, 0});
RECORD_TYPE(offer_type, "OFFER", FIELD_AS("name", PART, offer, part.name),
            FACT_FIELDS(offer, part.facts), FIELD(HEX, offer, holders));
RECORD_TYPE(merge_type, "MERGE", FIELD(PART, planned_merge, name), PROVENANCE_FIELDS(planned_merge),
            FIELD(NUMBER, planned_merge, merger), FIELD(HEX, planned_merge, failed),
            TERMS_FIELDS(planned_merge), FIELD(FLAG, planned_merge, cleanup),
            FIELD(TEXT, planned_merge, deduplicate), FIELD(TEXT, planned_merge, error));
RECORD_TYPE(source_type, "SOURCE", {"name", FIELD_PART, 0});
RECORD_TYPE(token_type, "TOKEN", FIELD(HASH, token, value), FIELD(NUMBER, token, copies));
RECORD_TYPE(made_type, "MADE", FIELD(PART, named_part, name),
            FIELD_AS("digest", HASH, named_part, facts.digest));

static void encode_partition(const struct state_partition *partition, struct buffer *out) {
    record_write(out, &partition_type, partition);
    EACH (block, &partition->mutations) record_write(out, &block_type, block);
    EACH (hole, &partition->holes) record_write(out, &hole_type, hole);
    EACH (range, &partition->detached) record_write(out, &detached_type, range);
    EACH (part, &partition->parts) {
        record_write(out, &part_type, part);
        EACH (source, &part->sources) record_write(out, &from_type, source);
        EACH (offer, &part->inquiry.offers) record_write(out, &offer_type, offer);
    }
    EACH (merge, &partition->merges) {
        record_write(out, &merge_type, merge);
        EACH (source, &merge->sources) record_write(out, &source_type, source);
    }
}

void snapshot_encode(const struct table_state *state, struct buffer *out) {
    record_encode(&state_type, state, out);
    EACH_SLOT (slot, state->registered) {
        record_write(out, &member_type, &(struct member_record){slot, state->members[slot]});
    }
    EACH (token, &state->statements) record_write(out, &statement_type, token);
    EACH (mutation, &state->mutations) record_write(out, &mutation_type, mutation);
    EACH (partition, &state->partitions) encode_partition(*partition, out);
    for (const struct token *token = state->tokens.oldest; token; token = token->newer) {
        record_write(out, &token_type, token);
        EACH (made, &token->parts) record_write(out, &made_type, made);
    }
}

static int decode_member(const struct record_reader *reader, struct table_state *state,
                         struct error *err) {
    struct member_record record = {0};
    int code = record_read(reader, &member_type, &record, err);
    if (!code && (!record.member.name || !(~state->registered & slot_bit(record.slot))))
        code = record_refuse(reader, err);
    if (code) {
        mem_free(record.member.name);
        return code;
    }
    state->members[record.slot] = record.member;
    state->registered |= slot_bit(record.slot);
    return 0;
}

static int decode_partition(const struct record_reader *reader, struct table_state *state,
                            struct error *err) {
    struct state_partition fields = {0};
    int code = record_read(reader, &partition_type, &fields, err);
    if (!code && (state_find_partition(state, fields.id) ||
                  (fields.departure.below && !fields.departure.path)))
        code = record_refuse(reader, err);
    if (!code) return *state_add_partition(state, fields.id) = fields, 0;
    mem_free(fields.optimize_deduplicate);
    mem_free(fields.departure.path);
    return code;
}

static int decode_token(const struct record_reader *reader, struct table_state *state,
                        struct error *err) {
    struct token fields = {0};
    TRY(record_read(reader, &token_type, &fields, err));
    if (dedup_find(&state->tokens, fields.value)) return record_refuse(reader, err);
    dedup_add(&state->tokens, fields.value)->copies = fields.copies;
    return 0;
}

static int decode_in_partition(const struct record_reader *reader,
                               struct state_partition *partition, struct error *err) {
    size_t parts = partition->parts.count, merges = partition->merges.count;
    if (parts && record_is(reader, &from_type))
        return RECORD_READ_INTO(&partition->parts.items[parts - 1].sources, reader, &from_type,
                                err);
    if (parts && record_is(reader, &offer_type))
        return RECORD_READ_INTO(&partition->parts.items[parts - 1].inquiry.offers, reader,
                                &offer_type, err);
    if (merges && record_is(reader, &source_type))
        return RECORD_READ_INTO(&partition->merges.items[merges - 1].sources, reader, &source_type,
                                err);
    if (record_is(reader, &block_type))
        return RECORD_READ_INTO(&partition->mutations, reader, &block_type, err);
    if (record_is(reader, &hole_type))
        return RECORD_READ_INTO(&partition->holes, reader, &hole_type, err);
    if (record_is(reader, &detached_type))
        return RECORD_READ_INTO(&partition->detached, reader, &detached_type, err);
    if (record_is(reader, &merge_type))
        return RECORD_READ_INTO(&partition->merges, reader, &merge_type, err);
    return RECORD_READ_INTO(&partition->parts, reader, &part_type, err);
}

static int decode_record(const struct record_reader *reader, struct table_state *state,
                         struct error *err) {
    if (record_is(reader, &token_type)) return decode_token(reader, state, err);
    if (record_is(reader, &made_type) && state->tokens.newest) {
        struct named_parts *parts = &state->tokens.newest->parts;
        // Nearly every token has one part, and there are thousands of them.
        if (!parts->items) *parts = (struct named_parts){NEW(named_part), 0, 1};
        return RECORD_READ_INTO(parts, reader, &made_type, err);
    }
    if (record_is(reader, &member_type)) return decode_member(reader, state, err);
    if (record_is(reader, &statement_type))
        return RECORD_READ_INTO(&state->statements, reader, &statement_type, err);
    if (record_is(reader, &mutation_type))
        return RECORD_READ_INTO(&state->mutations, reader, &mutation_type, err);
    if (record_is(reader, &partition_type)) return decode_partition(reader, state, err);
    if (!state->partitions.count) return record_refuse(reader, err);
    return decode_in_partition(reader, state->partitions.items[state->partitions.count - 1], err);
}

static bool merge_is_sound(const struct state_partition *partition,
                           const struct planned_merge *merge) {
    size_t at = partition_seek(partition, merge->name.min_block);
    if (!merge->sources.count || merge->sources.count > partition->parts.count - at) return false;
    EACH (source, &merge->sources) {
        if (!part_name_equal(source, &partition->parts.items[at++].name)) return false;
    }
    return merge->merger <= NO_SLOT && partition_merge_over(partition, &merge->name) == merge;
}

// Invariants 1 and 2 of state.h, on which applying an entry relies.
static bool partition_is_sound(const struct table_state *state,
                               const struct state_partition *partition) {
    EACH (taken, &partition->mutations) {
        const struct state_mutation *mutation = state_find_mutation(state, taken->number);
        if (!mutation || !mutation->commands || !mutation->shown) return false;
    }
    uint64_t next = 0;
    EACH (part, &partition->parts) {
        if (!text_equal(part->name.partition, partition->id) || part->name.min_block < next)
            return false;
        next = part->name.max_block + 1;
    }
    EACH (merge, &partition->merges) {
        if (!merge_is_sound(partition, merge)) return false;
    }
    return next <= partition->next_block;
}

int snapshot_decode(struct slice bytes, struct table_state *out, struct error *err) {
    struct record_reader reader;
    TRY(record_open(bytes, &reader, err));
    record_next(&reader);
    TRY(record_read(&reader, &state_type, out, err));
    if (!out->schema || !out->generation) return record_refuse(&reader, err);
    while (record_next(&reader)) TRY(decode_record(&reader, out, err));
    EACH (partition, &out->partitions) {
        if (!partition_is_sound(out, *partition))
            return FAIL(err, ERR_CORRUPTED_DATA, "The saved state of partition %s is inconsistent",
                        (*partition)->id);
        out->merge_count += (*partition)->merges.count;
    }
    state_touch_all(out);
    return 0;
}
