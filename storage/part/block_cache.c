#include "storage/part/block_cache.h"

#include <sys/queue.h>

#include "base/events.h"
#include "base/map.h"

enum {
    GHOST_COUNT = 1 << 16,
    MAX_USES = 4,      // so that a block that was once hot can still be displaced
    ENTRY_BYTES = 512, // what an entry costs besides its values
};

struct key {
    struct uuid part_id;
    uint64_t offset; // of its stored bytes, which tells columns and projections apart
};

struct history {
    uint64_t tick; // of the last use
    uint32_t uses;
};

struct entry {
    struct key key;
    struct column *column;
    uint64_t bytes;
    struct history history;
    TAILQ_ENTRY(entry) link;
};
TAILQ_HEAD(entry_list, entry);

// A block that was wanted and is not kept. A later one with the same slot overwrites it.
struct ghost {
    uint64_t hash;
    struct history history;
};

STATIC_MUTEX(mutex, LOCK_LEAF); // guards all below; the atomics may be read without it
static struct map parts;        // by id: a map of that part's entries, by offset
static struct entry_list by_age = TAILQ_HEAD_INITIALIZER(by_age); // least recently used first
static struct ghost ghosts[GHOST_COUNT];
static uint64_t tick;
static _Atomic uint64_t capacity, used_bytes, entry_count;

#define BYTES_OF(value) SLICE(&(value), sizeof(value))

static struct entry *find(const struct key *key) {
    const struct map *entries = map_get(&parts, BYTES_OF(key->part_id));
    return entries ? map_get(entries, BYTES_OF(key->offset)) : NULL;
}

static void note_use(struct history *history) {
    *history = (struct history){++tick, MIN(history->uses + 1, (uint32_t)MAX_USES)};
}

static void destroy_entry(struct entry *entry) {
    TAILQ_REMOVE(&by_age, entry, link);
    used_bytes -= entry->bytes;
    entry_count--;
    column_unref(entry->column);
    mem_free(entry);
}

static void remove_part(struct uuid part_id) {
    struct map *entries = map_remove(&parts, BYTES_OF(part_id));
    if (!entries) return;
    MAP_EACH (slot, entries) destroy_entry(slot->value);
    map_cleanup(entries);
    mem_free(entries);
}

static void shrink_to(uint64_t bytes) {
    while (used_bytes > bytes) {
        struct entry *oldest = TAILQ_FIRST(&by_age);
        struct key key = oldest->key;
        struct map *entries = map_get(&parts, BYTES_OF(key.part_id));
        count_event(EVENT_UNCOMPRESSED_CACHE_WEIGHT_LOST, oldest->bytes);
        destroy_entry(map_remove(entries, BYTES_OF(key.offset)));
        if (!entries->count) remove_part(key.part_id);
    }
}

void block_cache_resize(uint64_t capacity_bytes) {
    LOCK(&mutex);
    capacity = capacity_bytes;
    shrink_to(capacity_bytes);
}

void block_cache_clear(void) {
    LOCK(&mutex);
    shrink_to(0);
    map_cleanup(&parts);
    memset(ghosts, 0, sizeof ghosts);
}

void block_cache_forget(struct uuid part_id) {
    if (!entry_count) return;
    LOCK(&mutex);
    remove_part(part_id);
}

// Whether it is a better bet than all that would have to go to make room for it.
static bool deserves_room(struct history past, uint64_t bytes) {
    uint64_t left = used_bytes;
    for (const struct entry *rival = TAILQ_FIRST(&by_age); left + bytes > capacity;
         rival = TAILQ_NEXT(rival, link)) {
        if (!rival || past.tick < rival->history.tick || past.uses < rival->history.uses)
            return false;
        left -= rival->bytes;
    }
    return true;
}

// Returns a reference, or else NULL and in `*admitted` the history to keep it with, if it is to be.
static struct column *look_up(const struct key *key, uint64_t bytes, struct history *admitted) {
    LOCK(&mutex);
    struct entry *entry = find(key);
    if (entry) {
        note_use(&entry->history);
        TAILQ_REMOVE(&by_age, entry, link);
        TAILQ_INSERT_TAIL(&by_age, entry, link);
        return column_ref(entry->column);
    }
    uint64_t hash = hash_bytes(key, sizeof *key);
    struct ghost *ghost = &ghosts[hash % GHOST_COUNT];
    if (ghost->hash != hash) *ghost = (struct ghost){hash};
    bool is_admitted = deserves_room(ghost->history, bytes);
    note_use(&ghost->history);
    if (is_admitted) *admitted = ghost->history;
    return NULL;
}

static void keep(const struct key *key, const struct column *column, struct history history) {
    uint64_t bytes = column_bytes(column) + ENTRY_BYTES;
    LOCK(&mutex);
    // Its size was only an estimate, and other threads may have taken the room since.
    bool is_new = history.uses == 1;
    if (find(key) || bytes + (is_new ? used_bytes : 0) > capacity) return;
    shrink_to(capacity - bytes);
    struct map *entries = map_get(&parts, BYTES_OF(key->part_id));
    if (!entries) map_put(&parts, BYTES_OF(key->part_id), entries = NEW(map));
    struct entry *entry = NEW(entry);
    *entry = (struct entry){*key, column_ref(column), bytes, history};
    map_put(entries, BYTES_OF(key->offset), entry);
    TAILQ_INSERT_TAIL(&by_age, entry, link);
    used_bytes += bytes;
    entry_count++;
}

static bool server_is_short_of_memory(void) {
    uint64_t limit = tracker_limit(tracker_root());
    return limit && tracker_used(tracker_root()) > limit / 4 * 3;
}

int block_cache_read(struct part_reader *reader, size_t position, size_t block, struct column **out,
                     struct error *err) {
    // A column that is cast or filled in depends on the schema, and not only on the part.
    if (!capacity || !part_reader_find_fitting(reader, position))
        return part_reader_column(reader, position, block, out, err);
    const struct column_index *index = NULL;
    TRY(part_reader_index(reader, position, &index, err));
    struct key key = {reader->part->id, index->blocks[block].extent.offset};
    struct history admitted = {0};
    *out = look_up(&key, index->blocks[block].uncompressed_bytes + ENTRY_BYTES, &admitted);
    count_event(*out ? EVENT_UNCOMPRESSED_CACHE_HITS : EVENT_UNCOMPRESSED_CACHE_MISSES, 1);
    if (*out) return 0;
    if (!admitted.uses || server_is_short_of_memory())
        return part_reader_column(reader, position, block, out, err);
    TRACK(tracker_root());
    TRY(part_reader_column(reader, position, block, out, err));
    keep(&key, *out, admitted);
    return 0;
}
