// In the catalog, token/OWNER/NUMBER is uint8 version, then the token's 16 bytes.
#include "storage/table/repeats.h"

#include <stdio.h>

enum { RECORD_VERSION = 1 };

struct remembered {
    struct hash128 token;
    uint64_t number;
    bool stored;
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

void repeat_filter_cleanup(struct repeat_filter *filter) {
    for (size_t i = 0; i < filter->entries.count; i++) mem_free(filter->entries.items[i]);
    VECTOR_FREE(&filter->entries);
    map_cleanup(&filter->by_token);
}

static void remember(struct repeat_filter *filter, struct remembered value) {
    struct remembered *entry = NEW(remembered);
    *entry = value;
    map_put(&filter->by_token, bytes_of(&entry->token), entry);
    VECTOR_PUSH(&filter->entries, entry);
    filter->next_number = entry->number + 1;
}

static void forget(struct repeat_filter *filter, size_t position) {
    struct remembered *entry = filter->entries.items[position];
    if (map_get(&filter->by_token, bytes_of(&entry->token)) == entry)
        map_remove(&filter->by_token, bytes_of(&entry->token));
    VECTOR_REMOVE(&filter->entries, position);
    mem_free(entry);
}

static int load_token(void *context, const char *key, struct slice value, struct error *err) {
    struct remembered entry = {.stored = true};
    if (value.size != 1 + sizeof entry.token || value.data[0] != RECORD_VERSION ||
        !slice_to_u64(slice_of(strrchr(key, '/') + 1), &entry.number))
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    memcpy(&entry.token, value.data + 1, sizeof entry.token);
    remember(context, entry);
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

void repeats_add(struct repeat_filter *filter, struct uuid owner, struct hash128 token,
                 size_t limit, struct catalog_batch *batch) {
    while (filter->entries.count && filter->entries.count >= limit &&
           filter->entries.items[0]->stored) {
        catalog_delete(batch, key_of(owner, filter->entries.items[0]->number).text);
        forget(filter, 0);
    }
    char record[1 + sizeof token] = {RECORD_VERSION};
    memcpy(record + 1, &token, sizeof token);
    catalog_put(batch, key_of(owner, filter->next_number).text, SLICE(record, sizeof record));
    remember(filter, (struct remembered){token, filter->next_number, false});
}

void repeats_settle(struct repeat_filter *filter, struct hash128 token, bool stored) {
    size_t position = filter->entries.count - 1;
    while (!hash128_equal(filter->entries.items[position]->token, token)) position--;
    if (stored)
        filter->entries.items[position]->stored = true;
    else
        forget(filter, position);
}

void repeats_erase(struct uuid owner, struct catalog_batch *batch) {
    catalog_delete_prefix(batch, prefix_of(owner).text);
}
