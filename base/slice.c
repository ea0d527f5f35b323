#include "base/slice.h"

#include <ctype.h>
#include <strings.h>

bool slice_is_nocase(struct slice a, const char *text) {
    return strlen(text) == a.size && (a.size == 0 || strncasecmp(a.data, text, a.size) == 0);
}

struct slice slice_trim(struct slice text) {
    while (text.size && isspace((unsigned char)text.data[0])) text.data++, text.size--;
    while (text.size && isspace((unsigned char)text.data[text.size - 1])) text.size--;
    return text;
}

struct slice slice_split(struct slice *rest, char separator) {
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct slice head = SLICE(rest->data, found ? (size_t)(found - rest->data) : rest->size);
    size_t used = head.size + (found != NULL);
    *rest = SLICE(rest->data + used, rest->size - used);
    return head;
}

bool slice_to_u64(struct slice text, uint64_t *value) {
    uint64_t number = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned char)text.data[i] - '0';
        if (digit > 9 || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return false;
    }
    if (text.size) *value = number;
    return text.size > 0;
}

bool slice_to_i64(struct slice text, int64_t *value) {
    bool negative = text.size && text.data[0] == '-';
    uint64_t magnitude = 0;
    if (!slice_to_u64(SLICE(text.data + negative, text.size - negative), &magnitude)) return false;
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

// A table, because no branch on random digits can be predicted.
int hex_digit_value(char digit) {
    static const int8_t successors[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    return successors[(uint8_t)digit] - 1;
}

size_t text_distance(const char *a, const char *b) {
    enum { MAX_SIZE = 127 }; // longer names are compared by their beginnings
    size_t a_size = strnlen(a, MAX_SIZE), b_size = strnlen(b, MAX_SIZE), row[MAX_SIZE + 1];
    for (size_t j = 0; j <= b_size; j++) row[j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replaced = diagonal + (strncasecmp(&a[i - 1], &b[j - 1], 1) != 0);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_size];
}
