#include "server/executor/spill.h"

#include <fcntl.h>

#include "base/mutex.h"
#include "compute/formats/native.h"
#include "server/wire/channel.h"
#include "server/wire/frames.h"

static const char NAME[] = "a query's temporary file";

struct extent {
    uint64_t offset, size;
};

struct extent_list {
    struct extent *items;
    size_t count, capacity, read;
};

struct spill {
    const char *folder;
    const struct header *header;
    struct mutex mutex; // guards the rest, and the file's end
    int fd;
    uint64_t size;
    VECTOR(struct extent_list) lists;
};

struct memory_budget memory_budget_start(const struct query *query, uint64_t setting) {
    const struct tracker *root = tracker_root();
    uint64_t used = tracker_used(query->tracker), own = tracker_limit(query->tracker);
    uint64_t left = tracker_limit(root) - MIN(tracker_used(root), tracker_limit(root));
    if (!tracker_limit(root)) left = UINT64_MAX;
    if (own) left = MIN(left, own - MIN(used, own));
    return (struct memory_budget){query->tracker, used,
                                  setting ? MIN(setting, left / 4) : left / 4};
}

static void release(void *argument) {
    struct spill *spill = argument;
    fd_cleanup(&spill->fd);
    for (size_t i = 0; i < spill->lists.count; i++) VECTOR_FREE(&spill->lists.items[i]);
    VECTOR_FREE(&spill->lists);
}

struct spill *spill_create(struct query *query, const struct header *header) {
    struct spill *spill = ARENA_NEW(&query->arena, spill);
    *spill =
        (struct spill){query->server->config->data_folder, header, MUTEX_INIT(LOCK_STREAM), -1};
    arena_defer(&query->arena, release, spill);
    return spill;
}

size_t spill_add_lists(struct spill *spill, size_t count) {
    LOCK(&spill->mutex);
    for (size_t i = 0; i < count; i++) VECTOR_PUSH(&spill->lists, {0});
    return spill->lists.count - count;
}

size_t spill_list_count(struct spill *spill) { return spill_add_lists(spill, 0); }

int spill_write(struct spill *spill, size_t list, const struct block *block, struct error *err) {
    AUTO(buffer) plain = {0};
    AUTO(buffer) packed = {0};
    if (!block->rows) return 0;
    TRY(native_write_block(spill->header, block, PROTOCOL_REVISION, &plain, err));
    TRY(frames_write(buffer_slice(&plain), &packed, err));
    LOCK(&spill->mutex);
    if (spill->fd < 0) TRY(file_open(spill->folder, O_TMPFILE | O_RDWR, &spill->fd, err));
    TRY(file_write(spill->fd, NAME, buffer_slice(&packed), err));
    VECTOR_PUSH(&spill->lists.items[list], {spill->size, packed.size});
    spill->size += packed.size;
    return 0;
}

static struct extent take_extent(struct spill *spill, size_t list) {
    LOCK(&spill->mutex);
    struct extent_list *extents = &spill->lists.items[list];
    return extents->read < extents->count ? extents->items[extents->read++] : (struct extent){0};
}

int spill_read(struct spill *spill, size_t list, struct block **out, struct error *err) {
    struct extent extent = take_extent(spill, list);
    *out = NULL;
    if (!extent.size) return 0;
    AUTO(input) packed = {0};
    AUTO(input) plain = {0};
    TRY(buffer_reserve(&packed.storage, extent.size, err));
    TRY(file_read_at(spill->fd, NAME, extent.offset, packed.storage.data, extent.size, err));
    packed.at = packed.storage.data;
    packed.end = packed.at + extent.size;
    while (input_available(&packed)) TRY(frames_read_one(&packed, &plain.storage, err));
    plain.at = plain.storage.data;
    plain.end = plain.at + plain.storage.size;
    AUTO(arena) arena = {0};
    return native_read_block(&plain, PROTOCOL_REVISION, &arena, &(struct header){0}, out, err);
}

void spill_rewind(struct spill *spill, size_t list) {
    LOCK(&spill->mutex);
    spill->lists.items[list].read = 0;
}
