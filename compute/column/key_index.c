#include "compute/column/key_index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hash.h"
#include "base/pool.h"

enum {
    SPARSE_BITS = 16,   // up to this size a table is kept a quarter full, to spare branch misses
    PREFETCH_BITS = 15, // a larger one outgrows the cache
    PREFETCH_AHEAD = 16,
};

static const uint64_t HASH_MASK = 0xffffffff00000000;

static size_t room_in(unsigned bits) { return ((size_t)1 << bits) / (bits <= SPARSE_BITS ? 4 : 2); }

int slots_reserve(struct slots *slots, size_t extra, struct error *err) {
    if (slots->items && slots->count + extra <= room_in(slots->bits)) return 0;
    ASSERT(slots->bits < 64);
    unsigned bits = slots->items ? slots->bits + (slots->bits < 20 ? 2 : 1) : 4;
    while (slots->count + extra > room_in(bits)) bits++;
    if (bits > 32)
        return FAIL(err, ERR_TOO_MANY_ROWS, "More than 2^31 distinct keys do not fit in one table");
    uint64_t *items = NULL;
    TRY(data_zeroed(&items, sizeof *items << bits, err));
    size_t mask = ((size_t)1 << bits) - 1, old_size = slots->items ? (size_t)1 << slots->bits : 0;
    for (size_t i = 0; i < old_size; i++) {
        if (!slots->items[i]) continue;
        size_t at = slots->items[i] >> (64 - bits);
        while (items[at]) at = (at + 1) & mask;
        items[at] = slots->items[i];
    }
    data_free(slots->items);
    slots->items = items;
    slots->bits = bits;
    return 0;
}

static void mark_absent(uint32_t *ids, size_t count) { memset(ids, 0xff, count * sizeof *ids); }

void word_index_cleanup(struct word_index *index) {
    data_free(index->slots.items);
    buffer_cleanup(&index->keys);
}

ALWAYS_INLINE uint64_t hash_words(const uint64_t *key, size_t width) {
    uint64_t hash = hash_mix(key[0]);
    for (size_t i = 1; i < width; i++) hash = hash_mix(hash ^ key[i]);
    return hash;
}

ALWAYS_INLINE bool words_equal(const uint64_t *a, const uint64_t *b, size_t width) {
    uint64_t difference = 0;
    for (size_t i = 0; i < width; i++) difference |= a[i] ^ b[i];
    return difference == 0;
}

// Inlined once for each common width.
ALWAYS_INLINE void lookup_words(struct word_index *index, size_t width, const uint64_t *keys,
                                size_t count, bool insert, uint32_t *restrict ids) {
    uint64_t *slots = index->slots.items, *stored = (uint64_t *)(void *)index->keys.data;
    unsigned shift = 64 - index->slots.bits;
    size_t mask = ((size_t)1 << index->slots.bits) - 1, known = index->slots.count;
    bool prefetch = index->slots.bits > PREFETCH_BITS;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *key = keys + i * width;
        if (prefetch && i + PREFETCH_AHEAD < count)
            __builtin_prefetch(&slots[hash_words(key + PREFETCH_AHEAD * width, width) >> shift]);
        if (prefetch && !insert && i + PREFETCH_AHEAD / 2 < count) { // its slot has arrived by now
            uint32_t number = slots[hash_words(key + PREFETCH_AHEAD / 2 * width, width) >> shift];
            __builtin_prefetch(stored + (number - (number > 0)) * width);
        }
        uint64_t hash = hash_words(key, width) & HASH_MASK;
        size_t at = hash >> shift;
        while (slots[at] && ((slots[at] & HASH_MASK) != hash ||
                             !words_equal(stored + ((uint32_t)slots[at] - 1) * width, key, width)))
            at = (at + 1) & mask;
        if (!slots[at] && insert) {
            memcpy(stored + known * width, key, width * sizeof *key);
            slots[at] = hash | ++known;
        }
        ids[i] = (uint32_t)slots[at] - 1;
    }
    if (!insert) return;
    index->slots.count = known;
    index->keys.size = known * width * sizeof *keys;
}

static int lookup_each(struct word_index *index, const uint64_t *keys, size_t count, bool insert,
                       uint32_t *ids, struct error *err) {
    size_t width = index->width;
    if (insert) {
        TRY(slots_reserve(&index->slots, count, err));
        TRY(buffer_reserve(&index->keys, count * width * sizeof *keys, err));
    }
    if (!index->slots.items)
        mark_absent(ids, count);
    else if (width == 1)
        lookup_words(index, 1, keys, count, insert, ids);
    else if (width == 2)
        lookup_words(index, 2, keys, count, insert, ids);
    else
        lookup_words(index, width, keys, count, insert, ids);
    return 0;
}

CPU_CLONES static size_t count_changes(const uint64_t *keys, size_t count) {
    size_t changes = 0;
    for (size_t i = 1; i < count; i++) changes += keys[i] != keys[i - 1];
    return changes;
}

// Sorted tables give keys in runs, and only the first of each is looked up.
int word_index_lookup(struct word_index *index, const uint64_t *keys, size_t count, bool insert,
                      uint32_t *ids, struct error *err) {
    if (index->width != 1 || count_changes(keys, count) >= count * 2 / 3)
        return lookup_each(index, keys, count, insert, ids, err);
    uint64_t heads[KEY_BATCH];
    uint32_t head_ids[KEY_BATCH], run = ids[0] = 0;
    heads[0] = keys[0];
    for (size_t i = 1; i < count; i++) {
        ids[i] = run += keys[i] != keys[i - 1];
        heads[run] = keys[i];
    }
    TRY(lookup_each(index, heads, run + 1, insert, head_ids, err));
    for (size_t i = 0; i < count; i++) ids[i] = head_ids[ids[i]];
    return 0;
}

void string_index_cleanup(struct string_index *index) {
    data_free(index->slots.items);
    column_unref(index->keys);
}

uint64_t string_key_hash(struct slice key) { return XXH3_64bits(key.data, key.size); }

int string_index_lookup(struct string_index *index, const struct column *strings,
                        const uint32_t *rows, size_t first, size_t count, bool insert,
                        uint32_t *ids, struct error *err) {
    if (insert) TRY(slots_reserve(&index->slots, count, err));
    uint64_t *slots = index->slots.items, hashes[KEY_BATCH];
    if (!slots) return mark_absent(ids, count), 0;
    unsigned shift = 64 - index->slots.bits;
    size_t mask = ((size_t)1 << index->slots.bits) - 1, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        struct slice key = column_string(strings, rows ? rows[i] : first + i);
        hashes[i] = string_key_hash(key) & HASH_MASK;
        bytes += key.size;
        __builtin_prefetch(&slots[hashes[i] >> shift]);
    }
    if (insert) TRY(buffer_reserve(&index->keys->data, bytes, err));
    for (size_t i = 0; i < count; i++) {
        struct slice key = column_string(strings, rows ? rows[i] : first + i);
        size_t at = hashes[i] >> shift;
        while (slots[at] &&
               ((slots[at] & HASH_MASK) != hashes[i] ||
                !slice_equal(column_string(index->keys, (uint32_t)slots[at] - 1), key)))
            at = (at + 1) & mask;
        if (!slots[at] && insert) {
            column_push_string(index->keys, key);
            slots[at] = hashes[i] | ++index->slots.count;
        }
        ids[i] = (uint32_t)slots[at] - 1;
    }
    return 0;
}

// The slots are sized for all keys at once, so threads only race to claim a free one.
struct filling {
    struct slots *slots;
    const struct column *strings; // or else
    const uint64_t *words;
    size_t width, count;
    uint32_t *ids;
};

// A `width` of 0 stands for strings.
ALWAYS_INLINE uint32_t claim_slot(const struct filling *filling, size_t width, size_t row,
                                  uint64_t hash) {
    size_t mask = ((size_t)1 << filling->slots->bits) - 1;
    for (size_t at = hash >> (64 - filling->slots->bits);; at = (at + 1) & mask) {
        uint64_t *place = &filling->slots->items[at];
        uint64_t slot = __atomic_load_n(place, __ATOMIC_RELAXED);
        if (!slot && __atomic_compare_exchange_n(place, &slot, hash | (row + 1), false,
                                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return row;
        if ((slot & HASH_MASK) != hash) continue;
        size_t other = (uint32_t)slot - 1;
        if (width ? words_equal(filling->words + other * width, filling->words + row * width, width)
                  : slice_equal(column_string(filling->strings, other),
                                column_string(filling->strings, row)))
            return other;
    }
}

ALWAYS_INLINE void claim_slots(const struct filling *filling, size_t width, size_t first,
                               size_t end) {
    enum { RUN = 64 };
    uint64_t hashes[RUN];
    for (; first < end; first += RUN) {
        size_t count = MIN(end - first, (size_t)RUN);
        for (size_t i = 0; i < count; i++) {
            hashes[i] =
                HASH_MASK & (width ? hash_words(filling->words + (first + i) * width, width)
                                   : string_key_hash(column_string(filling->strings, first + i)));
            __builtin_prefetch(&filling->slots->items[hashes[i] >> (64 - filling->slots->bits)], 1);
        }
        for (size_t i = 0; i < count; i++)
            filling->ids[first + i] = claim_slot(filling, width, first + i, hashes[i]);
    }
}

static int fill_piece(void *context, size_t piece, UNUSED struct error *err) {
    const struct filling *filling = context;
    size_t first = piece * KEY_PIECE, end = MIN(first + KEY_PIECE, filling->count);
    if (filling->width == 1)
        claim_slots(filling, 1, first, end);
    else
        claim_slots(filling, filling->width, first, end);
    return 0;
}

static int fill(struct filling filling, size_t threads, struct error *err) {
    TRY(slots_reserve(filling.slots, filling.count, err));
    return parallel_for((filling.count + KEY_PIECE - 1) / KEY_PIECE, threads, fill_piece, &filling,
                        err);
}

int word_index_fill(struct word_index *index, size_t count, size_t threads, uint32_t *ids,
                    struct error *err) {
    const uint64_t *words = (const void *)index->keys.data;
    return fill((struct filling){&index->slots, NULL, words, index->width, count, ids}, threads,
                err);
}

int string_index_fill(struct string_index *index, size_t count, size_t threads, uint32_t *ids,
                      struct error *err) {
    return fill((struct filling){&index->slots, index->keys, NULL, 0, count, ids}, threads, err);
}
