#include "storage/replication/dedup.h"

static struct slice key_of(const struct hash128 *value) { return SLICE(value, sizeof *value); }

struct token *dedup_find(const struct dedup_window *window, struct hash128 value) {
    return map_get(&window->by_value, key_of(&value));
}

struct token *dedup_add(struct dedup_window *window, struct hash128 value) {
    struct token *token = NEW(token);
    token->value = value;
    *(window->newest ? &window->newest->newer : &window->oldest) = token;
    window->newest = token;
    map_put(&window->by_value, key_of(&value), token);
    return token;
}

// Removes the token after `older`, or the oldest for NULL.
static void remove_after(struct dedup_window *window, struct token *older) {
    struct token **link = older ? &older->newer : &window->oldest;
    struct token *token = *link;
    *link = token->newer;
    if (window->newest == token) window->newest = older;
    map_remove(&window->by_value, key_of(&token->value));
    VECTOR_FREE(&token->parts);
    mem_free(token);
}

void dedup_window_limit(struct dedup_window *window, uint64_t size) {
    while (window->oldest && window->by_value.count > size) remove_after(window, NULL);
}

void dedup_window_cleanup(struct dedup_window *window) {
    dedup_window_limit(window, 0);
    map_cleanup(&window->by_value);
    *window = (struct dedup_window){0};
}

void dedup_window_erase(struct dedup_window *window, part_is_gone_fn *is_gone,
                        const void *context) {
    struct token *older = NULL;
    for (struct token *token = window->oldest; token;) {
        struct token *newer = token->newer;
        for (size_t i = token->parts.count; i-- > 0;)
            if (is_gone(context, &token->parts.items[i].name)) VECTOR_REMOVE(&token->parts, i);
        if (!token->parts.count)
            remove_after(window, older);
        else
            older = token;
        token = newer;
    }
}
