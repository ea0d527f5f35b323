// Open addressing with linear probing, at most three quarters full.
#include "base/map.h"

#include "base/hash.h"
#include "base/memory.h"

void map_cleanup(struct map *map) {
    MAP_EACH (entry, map) mem_free((char *)entry->key.data);
    mem_free(map->slots);
    *map = (struct map){0};
}

// The key's slot, or the free one where it belongs.
static struct map_entry *probe(const struct map *map, struct slice key, uint64_t hash) {
    for (size_t i = hash;; i++) {
        struct map_entry *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->value || (slot->hash == hash && slice_equal(slot->key, key))) return slot;
    }
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 8;
    map->slots = mem_alloc(map->capacity * sizeof *map->slots);
    MAP_EACH (entry, &old) *probe(map, entry->key, entry->hash) = *entry;
    mem_free(old.slots);
}

void *map_get(const struct map *map, struct slice key) {
    return map->count ? probe(map, key, hash_bytes(key.data, key.size))->value : NULL;
}

void *map_put(struct map *map, struct slice key, void *value) {
    ASSERT(value);
    if ((map->count + 1) * 4 > map->capacity * 3) grow(map);
    uint64_t hash = hash_bytes(key.data, key.size);
    struct map_entry *slot = probe(map, key, hash);
    void *previous = slot->value;
    if (!previous) {
        slot->key = SLICE(mem_strndup(key.data, key.size), key.size);
        slot->hash = hash;
        map->count++;
    }
    slot->value = value;
    return previous;
}

void *map_remove(struct map *map, struct slice key) {
    if (!map->count) return NULL;
    struct map_entry *slot = probe(map, key, hash_bytes(key.data, key.size));
    void *value = slot->value;
    if (!value) return NULL;
    mem_free((char *)slot->key.data);
    // Later entries of the run move back into the hole if their probe passes through it.
    size_t mask = map->capacity - 1, hole = slot - map->slots;
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - map->slots[i].hash) & mask) < ((i - hole) & mask)) continue;
        map->slots[hole] = map->slots[i];
        hole = i;
    }
    map->slots[hole] = (struct map_entry){0};
    map->count--;
    return value;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous) {
    for (size_t i = previous ? (size_t)(previous - map->slots) + 1 : 0; i < map->capacity; i++)
        if (map->slots[i].value) return &map->slots[i];
    return NULL;
}
