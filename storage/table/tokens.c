// In the catalog, token/OWNER/NUMBER is uint8 version, then the token's 16 bytes.
#include "storage/table/tokens.h"

#include <stdio.h>

enum { RECORD_VERSION = 1 };

struct token_entry {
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

void token_window_cleanup(struct token_window *window) {
    for (size_t i = 0; i < window->entries.count; i++) mem_free(window->entries.items[i]);
    VECTOR_FREE(&window->entries);
    map_cleanup(&window->by_token);
}

static void remember(struct token_window *window, struct token_entry value) {
    struct token_entry *entry = NEW(token_entry);
    *entry = value;
    map_put(&window->by_token, bytes_of(&entry->token), entry);
    VECTOR_PUSH(&window->entries, entry);
    window->next_number = entry->number + 1;
}

static void forget(struct token_window *window, size_t position) {
    struct token_entry *entry = window->entries.items[position];
    if (map_get(&window->by_token, bytes_of(&entry->token)) == entry)
        map_remove(&window->by_token, bytes_of(&entry->token));
    VECTOR_REMOVE(&window->entries, position);
    mem_free(entry);
}

static int load_token(void *context, const char *key, struct slice value, struct error *err) {
    struct token_entry entry = {.stored = true};
    if (value.size != 1 + sizeof entry.token || value.data[0] != RECORD_VERSION ||
        !slice_to_u64(slice_of(strrchr(key, '/') + 1), &entry.number))
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    memcpy(&entry.token, value.data + 1, sizeof entry.token);
    remember(context, entry);
    return 0;
}

int tokens_load(struct token_window *window, struct catalog *catalog, struct uuid owner,
                struct error *err) {
    return catalog_scan(catalog, prefix_of(owner).text, load_token, window, err);
}

enum token_state tokens_state(const struct token_window *window, struct hash128 token) {
    const struct token_entry *entry = map_get(&window->by_token, bytes_of(&token));
    return !entry ? TOKEN_UNKNOWN : entry->stored ? TOKEN_STORED : TOKEN_COMMITTING;
}

void tokens_add(struct token_window *window, struct uuid owner, struct hash128 token, size_t limit,
                struct catalog_batch *batch) {
    while (window->entries.count && window->entries.count >= limit &&
           window->entries.items[0]->stored) {
        catalog_delete(batch, key_of(owner, window->entries.items[0]->number).text);
        forget(window, 0);
    }
    char record[1 + sizeof token] = {RECORD_VERSION};
    memcpy(record + 1, &token, sizeof token);
    catalog_put(batch, key_of(owner, window->next_number).text, SLICE(record, sizeof record));
    remember(window, (struct token_entry){token, window->next_number, false});
}

void tokens_settle(struct token_window *window, struct hash128 token, bool stored) {
    size_t position = window->entries.count - 1;
    while (!hash128_equal(window->entries.items[position]->token, token)) position--;
    if (stored)
        window->entries.items[position]->stored = true;
    else
        forget(window, position);
}

void tokens_erase(struct uuid owner, struct catalog_batch *batch) {
    catalog_delete_prefix(batch, prefix_of(owner).text);
}
