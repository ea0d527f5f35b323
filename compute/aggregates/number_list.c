#include "compute/aggregates/number_list.h"

#include <stdlib.h>

static int compare(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void number_list_sort(struct buffer *numbers) {
    if (numbers->size)
        qsort(numbers->data, numbers->size / sizeof(uint64_t), sizeof(uint64_t), compare);
}

void number_list_write(const struct buffer *numbers, struct buffer *out) {
    AUTO(buffer) sorted = {0};
    buffer_append(&sorted, numbers->data, numbers->size);
    number_list_sort(&sorted);
    const uint64_t *items = (const void *)sorted.data;
    size_t count = sorted.size / sizeof *items;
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
