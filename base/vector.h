// Typed growable arrays for small, bounded lists. A zeroed vector is empty.
//     VECTOR(struct part *) parts = {0};  VECTOR_PUSH(&parts, part);  VECTOR_FREE(&parts);
#pragma once
#include <string.h>

#include "base/memory.h"

// clang-format off
#define VECTOR(type) struct { type *items; size_t count, capacity; }
// A local vector that is freed when its scope ends.
#define AUTO_VECTOR(type) AUTO_FREE VECTOR(type)
#define VECTOR_PUSH(v, ...) do {                                                                   \
        __typeof__(*(v)->items) pushed_ = __VA_ARGS__;                                             \
        if ((v)->count == (v)->capacity) {                                                         \
            (v)->capacity = (v)->capacity ? (v)->capacity * 2 : 8;                                 \
            (v)->items = mem_realloc((v)->items, (v)->capacity * sizeof *(v)->items);              \
        }                                                                                          \
        (v)->items[(v)->count++] = pushed_;                                                        \
    } while (0)
// Keeps the order of the others.
#define VECTOR_REMOVE(v, index) do {                                                               \
        size_t removed_ = (index);                                                                 \
        (v)->count--;                                                                              \
        memmove((v)->items + removed_, (v)->items + removed_ + 1,                                  \
                ((v)->count - removed_) * sizeof *(v)->items);                                     \
    } while (0)
#define VECTOR_FREE(v) (mem_free((v)->items), (v)->items = NULL, (v)->count = (v)->capacity = 0)
// Inserts an item into a VECTOR before `index`.
#define VECTOR_INSERT(v, index, ...) do {                                                          \
        size_t place_ = (index);                                                                   \
        __typeof__(*(v)->items) item_ = __VA_ARGS__;                                               \
        VECTOR_PUSH(v, item_);                                                                     \
        memmove((v)->items + place_ + 1, (v)->items + place_,                                      \
                ((v)->count - 1 - place_) * sizeof item_);                                         \
        (v)->items[place_] = item_;                                                                \
    } while (0)
// The first index of a sorted VECTOR at which `is_before`, an expression of `item`, is false.
#define VECTOR_SEEK(v, item, is_before) ({                                                         \
        size_t low_ = 0, high_ = (v)->count;                                                       \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            __auto_type item = &(v)->items[middle_];                                               \
            if (is_before) low_ = middle_ + 1; else high_ = middle_;                               \
        }                                                                                          \
        low_;                                                                                      \
    })
// Walks a VECTOR that does not change meanwhile.
#define EACH(item, v)                                                                              \
    for (__auto_type item = (v)->items; item && item < (v)->items + (v)->count; item++)
// clang-format on
