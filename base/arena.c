#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_CHUNK_SIZE = 4000, MAX_CHUNK_SIZE = 4 << 20 };

struct arena_chunk {
    struct arena_chunk *next;
    _Alignas(16) char bytes[];
};

struct arena_deferred {
    struct arena_deferred *next;
    void (*release)(void *);
    void *object;
};

void arena_cleanup(struct arena *arena) {
    for (struct arena_deferred *call = arena->deferred; call; call = call->next)
        call->release(call->object);
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        data_free(chunk);
    }
    *arena = (struct arena){0};
}

static char *add_chunk(struct arena *arena, size_t size) {
    struct arena_chunk *chunk = data_force_resize(NULL, sizeof *chunk + size);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->size += size;
    return chunk->bytes;
}

static char *take(struct arena *arena, size_t size, size_t alignment) {
    size_t skip = -(uintptr_t)arena->at & (alignment - 1);
    if (UNLIKELY(!arena->at || size + skip > (size_t)(arena->end - arena->at))) {
        size_t chunk_size = MIN(MAX(arena->size, (size_t)FIRST_CHUNK_SIZE), (size_t)MAX_CHUNK_SIZE);
        // A large request gets its own chunk, so the rest of the current one is not wasted.
        if (size > chunk_size / 2) return add_chunk(arena, size);
        arena->at = add_chunk(arena, chunk_size);
        arena->end = arena->at + chunk_size;
        skip = 0;
    }
    arena->at += skip + size;
    return arena->at - size;
}

void *arena_alloc(struct arena *arena, size_t size) {
    return memset(take(arena, size, 16), 0, size);
}

char *arena_bytes(struct arena *arena, size_t size) { return take(arena, size, 1); }

void *arena_copy(struct arena *arena, const void *data, size_t size) {
    char *copy = take(arena, size, 16);
    if (size) memcpy(copy, data, size);
    return copy;
}

char *arena_text(struct arena *arena, struct slice text) {
    char *copy = arena_bytes(arena, text.size + 1);
    if (text.size) memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text) {
    return text ? arena_text(arena, slice_of(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_bytes(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_defer(struct arena *arena, void (*release)(void *), void *object) {
    struct arena_deferred *call = ARENA_NEW(arena, arena_deferred);
    *call = (struct arena_deferred){arena->deferred, release, object};
    arena->deferred = call;
}
