// A hash map from byte strings, which it copies, to non-NULL pointers, which it does not own.
// A zeroed map is empty. Not thread-safe. Iteration order depends only on the operations made.
#pragma once
#include "base/slice.h"

struct map_entry {
    struct slice key; // NUL-terminated
    void *value;      // NULL in a free slot
    uint64_t hash;
};

struct map {
    struct map_entry *slots;
    size_t count, capacity;
};

void map_cleanup(struct map *map);
void *map_get(const struct map *map, struct slice key);
// Both return the value that the key had, or NULL.
void *map_put(struct map *map, struct slice key, void *value);
void *map_remove(struct map *map, struct slice key);
// The entry after `previous`, or the first for NULL. The map must not change meanwhile.
struct map_entry *map_next(const struct map *map, const struct map_entry *previous);
#define MAP_EACH(entry, map)                                                                       \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
