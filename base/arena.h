// Memory that is freed all at once: syntax trees, plans, aggregate states. Not thread-safe.
#pragma once
#include "base/slice.h"
#include "base/vector.h"

struct arena_chunk;
struct arena_deferred;

// A zeroed arena is empty. Its chunks are charged to the tracker that is current when they are
// made, without a check: whoever fills one from data calls `tracker_check` after each block.
struct arena {
    char *at, *end;
    struct arena_chunk *chunks;
    struct arena_deferred *deferred;
    size_t size; // of all chunks
};

// Runs the deferred calls, last first, frees everything and leaves the arena empty.
void arena_cleanup(struct arena *arena);
// Zeroed, 16-byte aligned, never NULL.
void *arena_alloc(struct arena *arena, size_t size);
// Unset and unaligned, with DATA_PADDING readable bytes behind.
char *arena_bytes(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strdup(struct arena *arena, const char *text); // NULL for NULL
char *arena_text(struct arena *arena, struct slice text);  // adds a NUL
PRINTF(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
// Has `arena_cleanup` call `release(object)`.
void arena_defer(struct arena *arena, void (*release)(void *), void *object);

// clang-format off
#define ARENA_NEW(arena, type) ((struct type *)arena_alloc(arena, sizeof(struct type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
// VECTOR_PUSH for a vector that lives in an arena.
#define ARENA_PUSH(arena, v, ...) do {                                                             \
        __typeof__(*(v)->items) pushed_ = __VA_ARGS__;                                             \
        if ((v)->count >= (v)->capacity) {                                                         \
            (v)->capacity = (v)->count ? (v)->count * 2 : 4;                                       \
            void *grown_ = arena_alloc(arena, (v)->capacity * sizeof *(v)->items);                 \
            if ((v)->count) memcpy(grown_, (v)->items, (v)->count * sizeof *(v)->items);           \
            (v)->items = grown_;                                                                   \
        }                                                                                          \
        (v)->items[(v)->count++] = pushed_;                                                        \
    } while (0)
// clang-format on
