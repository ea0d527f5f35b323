// In the catalog, token/OWNER/NUMBER is uint8 version, then the token's 16 bytes, then for each of
// the block's parts its partition, as a string, and its uint64 number. A block that is stored again
// after a drop gets a later record, which overrides the earlier.
#include "storage/table/repeats.h"

#include <stdio.h>

enum { RECORD_VERSION = 1, DROPPED = 0 };

// A block's rows in one partition.
struct share {
    char *partition;
    uint64_t block; // or DROPPED
};

struct remembered {
    struct hash128 token;
    uint64_t number;
    bool stored;
    VECTOR(struct share) shares;
};

struct key {
    char text[72];
};

static struct key prefix_of(struct uuid owner) {
    struct key key;
    snprintf(key.text, sizeof key.text, "token/%s/", uuid_format(owner).text);
    return key;
}

static struct key key_of(struct uuid owner, uint64_t number) {
    struct key key = prefix_of(owner);
    size_t size = strlen(key.text);
    snprintf(key.text + size, sizeof key.text - size, "%020lu", number);
    return key;
}

static struct slice bytes_of(const struct hash128 *token) { return SLICE(token, sizeof *token); }

static void remembered_cleanup(struct remembered *entry) {
    EACH (share, &entry->shares) mem_free(share->partition);
    VECTOR_FREE(&entry->shares);
}

void repeat_filter_cleanup(struct repeat_filter *filter) {
    EACH (entry, &filter->entries) {
        remembered_cleanup(*entry);
        mem_free(*entry);
    }
    VECTOR_FREE(&filter->entries);
    map_cleanup(&filter->by_token);
}

static struct remembered *remember(struct repeat_filter *filter, struct remembered value) {
    struct remembered *entry = NEW(remembered);
    *entry = value;
    map_put(&filter->by_token, bytes_of(&entry->token), entry);
    VECTOR_PUSH(&filter->entries, entry);
    filter->next_number = entry->number + 1;
    return entry;
}

static void forget(struct repeat_filter *filter, size_t position) {
    struct remembered *entry = filter->entries.items[position];
    if (map_get(&filter->by_token, bytes_of(&entry->token)) == entry)
        map_remove(&filter->by_token, bytes_of(&entry->token));
    VECTOR_REMOVE(&filter->entries, position);
    remembered_cleanup(entry);
    mem_free(entry);
}

static int load_token(void *context, const char *key, struct slice value, struct error *err) {
    struct remembered head = {.stored = true};
    size_t head_size = 1 + sizeof head.token;
    if (value.size < head_size || value.data[0] != RECORD_VERSION ||
        !slice_to_u64(slice_of(strrchr(key, '/') + 1), &head.number))
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    memcpy(&head.token, value.data + 1, sizeof head.token);
    struct remembered *entry = remember(context, head);
    struct cursor in = cursor_of(SLICE(value.data + head_size, value.size - head_size));
    while (cursor_left(&in)) {
        struct slice partition = cursor_string(&in);
        uint64_t block = cursor_u64(&in);
        if (in.failed || partition.size >= PARTITION_ID_SIZE)
            return FAIL(err, ERR_CORRUPTED_DATA, "The catalog's %s is malformed", key);
        VECTOR_PUSH(&entry->shares, {mem_strndup(partition.data, partition.size), block});
    }
    return 0;
}

int repeats_load(struct repeat_filter *filter, struct catalog *catalog, struct uuid owner,
                 struct error *err) {
    return catalog_scan(catalog, prefix_of(owner).text, load_token, filter, err);
}

enum token_state repeats_state(const struct repeat_filter *filter, struct hash128 token) {
    const struct remembered *entry = map_get(&filter->by_token, bytes_of(&token));
    return !entry ? TOKEN_UNKNOWN : entry->stored ? TOKEN_STORED : TOKEN_COMMITTING;
}

bool repeats_was_dropped(const struct repeat_filter *filter, struct hash128 token,
                         const char *partition) {
    const struct remembered *entry = map_get(&filter->by_token, bytes_of(&token));
    EACH (share, &entry->shares) {
        if (text_equal(share->partition, partition)) return share->block == DROPPED;
    }
    return false;
}

static bool is_within(const struct share *share, const struct part_name *range) {
    struct part_name name = part_name_of_block(share->partition, share->block);
    return range && share->block != DROPPED && part_name_is_within(&name, range);
}

// `dropped` may be NULL.
static void record(const struct remembered *entry, struct uuid owner,
                   const struct part_name *dropped, struct catalog_batch *batch) {
    AUTO(buffer) bytes = {0};
    buffer_put(&bytes, RECORD_VERSION);
    buffer_append(&bytes, &entry->token, sizeof entry->token);
    EACH (share, &entry->shares) {
        buffer_put_string(&bytes, slice_of(share->partition));
        buffer_put_u64(&bytes, is_within(share, dropped) ? DROPPED : share->block);
    }
    catalog_put(batch, key_of(owner, entry->number).text, buffer_slice(&bytes));
}

static bool has_partition(const struct part_name *names, size_t count, const char *partition) {
    for (size_t i = 0; i < count; i++)
        if (text_equal(names[i].partition, partition)) return true;
    return false;
}

void repeats_add(struct repeat_filter *filter, struct uuid owner, struct hash128 token,
                 const struct part_name *names, size_t count, size_t limit,
                 struct catalog_batch *batch) {
    const struct remembered *earlier = map_get(&filter->by_token, bytes_of(&token));
    struct remembered *entry = remember(filter, (struct remembered){token, filter->next_number});
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&entry->shares, {mem_strdup(names[i].partition), names[i].min_block});
    for (size_t i = 0; earlier && i < earlier->shares.count; i++) {
        const struct share *share = &earlier->shares.items[i];
        if (!has_partition(names, count, share->partition))
            VECTOR_PUSH(&entry->shares, {mem_strdup(share->partition), share->block});
    }
    record(entry, owner, NULL, batch);
    while (filter->entries.count > limit && filter->entries.items[0]->stored) {
        catalog_delete(batch, key_of(owner, filter->entries.items[0]->number).text);
        forget(filter, 0);
    }
}

void repeats_settle(struct repeat_filter *filter, struct hash128 token, bool stored) {
    size_t position = filter->entries.count - 1;
    while (!hash128_equal(filter->entries.items[position]->token, token)) position--;
    filter->entries.items[position]->stored = stored;
    if (stored) return;
    forget(filter, position);
    EACH (earlier, &filter->entries) {
        if (hash128_equal((*earlier)->token, token))
            map_put(&filter->by_token, bytes_of(&token), *earlier);
    }
}

void repeats_record_drop(const struct repeat_filter *filter, struct uuid owner,
                         const struct part_name *range, struct catalog_batch *batch) {
    EACH (entry, &filter->entries) {
        bool changes = false;
        EACH (share, &(*entry)->shares) changes |= is_within(share, range);
        if (changes) record(*entry, owner, range, batch);
    }
}

void repeats_drop(struct repeat_filter *filter, const struct part_name *range) {
    EACH (entry, &filter->entries)
        EACH (share, &(*entry)->shares) {
            if (is_within(share, range)) share->block = DROPPED;
        }
}

void repeats_erase(struct uuid owner, struct catalog_batch *batch) {
    catalog_delete_prefix(batch, prefix_of(owner).text);
}
