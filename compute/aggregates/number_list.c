#include "compute/aggregates/number_list.h"

#include <stdlib.h>

static int compare(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void number_list_write(struct buffer *numbers, struct buffer *out) {
    uint64_t *items = (uint64_t *)(void *)numbers->data;
    size_t count = numbers->size / sizeof *items;
    if (count > 1) qsort(items, count, sizeof *items, compare);
    buffer_put_varint(out, count);
    for (size_t i = 0; i < count; i++) buffer_put_varint(out, items[i] - (i ? items[i - 1] : 0));
}

void number_list_read(struct cursor *in, size_t most, struct buffer *numbers) {
    uint64_t count = cursor_varint(in), number = 0;
    in->failed |= count > most;
    for (uint64_t i = 0; i < count && !in->failed; i++) {
        if (__builtin_add_overflow(number, cursor_varint(in), &number)) in->failed = true;
        buffer_put_u64(numbers, number);
    }
}
