#include "compute/aggregates/hash_set.h"

void hash_set_cleanup(struct hash_set *set) {
    data_free(set->slots);
    *set = (struct hash_set){0};
}

static size_t slot_count(const struct hash_set *set) {
    return set->slots ? (size_t)1 << set->bits : 0;
}

ALWAYS_INLINE void add_slots(struct hash_set *set, const struct hash_set *from, size_t words) {
    // Collects a run of keys first: whether a slot is free cannot be predicted.
    enum { RUN = 256 };
    uint64_t keys[RUN * 2];
    for (size_t first = 0, total = slot_count(from); first < total; first += RUN) {
        size_t count = 0;
        for (size_t i = first; i < MIN(total, first + RUN); i++) {
            const uint64_t *slot = from->slots + i * words;
            memcpy(keys + count * words, slot, words * sizeof *slot);
            count += slot[0] != 0;
        }
        for (size_t i = 0; i < count; i++) hash_set_add(set, keys + i * words, words);
    }
}

static void add_all(struct hash_set *set, const struct hash_set *from, size_t words) {
    struct hash_set local = *set;
    if (words == 1)
        add_slots(&local, from, 1);
    else
        add_slots(&local, from, 2);
    local.has_zero |= from->has_zero;
    *set = local;
}

int hash_set_reserve(struct hash_set *set, size_t words, size_t count, struct error *err) {
    if (((size_t)5 << set->bits) / 8 >= count) return 0;
    // Small sets grow fourfold, which halves the work of moving their keys.
    unsigned bits = set->bits + (set->bits < 16 ? 2 : 1);
    while (((size_t)5 << bits) / 8 < count) bits++;
    AUTO(hash_set) larger = {.bits = bits};
    TRY(data_zeroed(&larger.slots, (words * sizeof *larger.slots) << bits, err));
    add_all(&larger, set, words);
    SWAP(*set, larger);
    return 0;
}

void hash_set_list(const struct hash_set *set, unsigned shift, struct buffer *out) {
    if (set->has_zero) buffer_put_u64(out, 0);
    for (size_t i = 0; i < slot_count(set); i++)
        if (set->slots[i]) buffer_put_u64(out, set->slots[i] >> shift);
}

int hash_set_merge(struct hash_set *set, struct hash_set *from, size_t words, struct error *err) {
    if (from->count > set->count) SWAP(*set, *from);
    // Keys arrive in the order of their slots, and would pile up in a table that is too small.
    // Nearly full is still cheaper than growing.
    if (set->count + from->count > slot_count(set) / 8 * 7)
        TRY(hash_set_reserve(set, words, set->count + from->count, err));
    add_all(set, from, words);
    hash_set_cleanup(from);
    return 0;
}

void hash_set_write(const struct hash_set *set, size_t words, struct buffer *out) {
    buffer_put(out, (char)set->has_zero);
    buffer_put_varint(out, set->count);
    for (size_t i = 0; i < slot_count(set); i++)
        if (set->slots[i * words])
            buffer_append(out, set->slots + i * words, words * sizeof(uint64_t));
}

int hash_set_read(struct hash_set *set, size_t words, struct cursor *in, struct error *err) {
    set->has_zero = cursor_u8(in);
    uint64_t count = cursor_varint(in);
    in->failed |= count > cursor_left(in) / (words * sizeof(uint64_t));
    if (in->failed) return 0;
    TRY(hash_set_reserve(set, words, count, err));
    for (uint64_t i = 0; i < count; i++) {
        uint64_t key[2] = {cursor_u64(in), 0};
        if (words == 2) key[1] = cursor_u64(in);
        hash_set_add(set, key, words);
    }
    return 0;
}
