// How alike two strings are, and how varied one is.
#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/utf8.h"

// Bytes or characters, in the invocation's scratch.
struct units {
    int32_t *items;
    size_t count;
};

// Gives the result for two strings. Those that take the product of the lengths get `spare`: four
// zeroed words for each unit of both, and more.
typedef double measure_fn(int variant, struct units a, struct units b, uint32_t *spare);

enum { SWAPS = FIRST_OWN_BIT, PREFIX = FIRST_OWN_BIT, ONE_SIDED = FIRST_OWN_BIT };
enum { LONGEST = 1 << 16 }; // for those

static double edit_distance(int variant, struct units a, struct units b, uint32_t *spare) {
    uint32_t *older = spare, *last = older + b.count + 1, *now = last + b.count + 1;
    for (size_t j = 0; j <= b.count; j++) now[j] = j;
    for (size_t i = 1; i <= a.count; i++) {
        SWAP(older, last);
        SWAP(last, now);
        now[0] = i;
        for (size_t j = 1; j <= b.count; j++) {
            now[j] =
                MIN(last[j - 1] + (a.items[i - 1] != b.items[j - 1]), MIN(last[j], now[j - 1]) + 1);
            if (variant & SWAPS && i > 1 && j > 1 && a.items[i - 1] == b.items[j - 2] &&
                a.items[i - 2] == b.items[j - 1])
                now[j] = MIN(now[j], older[j - 2] + 1);
        }
    }
    return now[b.count];
}

static double hamming_distance(UNUSED int variant, struct units a, struct units b,
                               UNUSED uint32_t *spare) {
    size_t different = MAX(a.count, b.count);
    for (size_t i = 0; i < MIN(a.count, b.count); i++) different -= a.items[i] == b.items[i];
    return (double)different;
}

static double jaro(int variant, struct units a, struct units b, uint32_t *spare) {
    if (!a.count || !b.count) return (double)(a.count + b.count); // as ClickHouse has it
    size_t reach = MAX(MAX(a.count, b.count) / 2, (size_t)1) - 1, count = 0, prefix = 0;
    uint32_t *taken = spare, *matched = spare + b.count;
    for (size_t i = 0; i < a.count; i++) {
        size_t j = i - MIN(i, reach), end = MIN(i + reach + 1, b.count);
        while (j < end && (taken[j] || a.items[i] != b.items[j])) j++;
        if (j < end) taken[j] = true, matched[count++] = a.items[i];
    }
    if (!count) return 0;
    double matches = (double)count, swapped = 0;
    for (size_t j = 0; j < b.count; j++) swapped += taken[j] && *matched++ != (uint32_t)b.items[j];
    double similarity =
        (matches / (double)a.count + matches / (double)b.count + 1 - swapped / 2 / matches) / 3;
    while (variant & PREFIX && similarity > 0.7 && prefix < MIN(MIN(a.count, b.count), (size_t)4) &&
           a.items[prefix] == b.items[prefix])
        prefix++;
    return similarity + 0.1 * (double)prefix * (1 - similarity);
}

static int order_units(const void *a, const void *b) {
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

// Replaces the units by sorted hashes of their runs of `size`.
static struct units runs_of(struct units text, size_t size, bool keeps_repeats) {
    size_t count = text.count - MIN(text.count, size - 1), kept = 0;
    for (size_t i = 0; size > 1 && i < count; i++)
        text.items[i] = (int32_t)hash_bytes(text.items + i, size * sizeof *text.items);
    qsort(text.items, count, sizeof *text.items, order_units);
    for (size_t i = 0; i < count; i++)
        if (keeps_repeats || !kept || text.items[kept - 1] != text.items[i])
            text.items[kept++] = text.items[i];
    return (struct units){text.items, kept};
}

static double count_common(struct units a, struct units b) {
    double common = 0;
    for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
        int order = order_units(a.items + i, b.items + j);
        common += !order;
        i += order <= 0;
        j += order >= 0;
    }
    return common;
}

static double jaccard(UNUSED int variant, struct units a, struct units b, UNUSED uint32_t *spare) {
    a = runs_of(a, 1, false), b = runs_of(b, 1, false);
    double common = count_common(a, b);
    return common / MAX((double)(a.count + b.count) - common, 1.0);
}

static double ngrams(int variant, struct units a, struct units b, UNUSED uint32_t *spare) {
    size_t size = variant & CHARACTERS ? 3 : 4;
    a = runs_of(a, size, true), b = runs_of(b, size, true);
    double common = count_common(a, b), all = (double)(a.count + b.count);
    if (variant & ONE_SIDED) return b.count ? common / (double)b.count : 1;
    return (all - 2 * common) / MAX(all, 1.0);
}

static int measure_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice a = arg_string(in, 0, row), b = arg_string(in, 1, row);
    measure_fn *measure = (measure_fn *)in->binding->call.function->data;
    bool is_quadratic = measure == edit_distance || measure == jaro;
    if (is_quadratic && MAX(a.size, b.size) > LONGEST)
        return FAIL(err, ERR_TOO_LARGE_STRING_SIZE, "%s takes at most %d bytes", invoked_name(in),
                    LONGEST);
    AUTO(buffer) folded = {0};
    fold_both(in->variant, &a, &b, &folded);
    in->scratch.size = 0;
    TRY(text_units(a, in->variant & CHARACTERS, &in->scratch, err));
    size_t first = in->scratch.size / sizeof(int32_t);
    TRY(text_units(b, in->variant & CHARACTERS, &in->scratch, err));
    size_t both = in->scratch.size / sizeof(int32_t),
           spare_size = 4 * (is_quadratic * both + 1) * sizeof(uint32_t);
    uint32_t *spare = memset(buffer_extend(&in->scratch, spare_size), 0, spare_size);
    int32_t *items = (int32_t *)in->scratch.data;
    column_push_float(out, measure(in->variant, (struct units){items, first},
                                   (struct units){items + first, both - first}, spare));
    return 0;
}

#define BY(measure, type)                                                                          \
    .returns = type, .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL, .data = measure,                \
    .each_row = measure_row
FUNCTION(editDistance, "ss", .aliases = "levenshteinDistance", BY(edit_distance, "UInt64"));
FUNCTION(editDistanceUTF8, "ss", .aliases = "levenshteinDistanceUTF8", .variant = CHARACTERS,
         BY(edit_distance, "UInt64"));
FUNCTION(damerauLevenshteinDistance, "ss", .variant = SWAPS, BY(edit_distance, "UInt64"));
FUNCTION(byteHammingDistance, "ss", .aliases = "mismatches", BY(hamming_distance, "UInt64"));
FUNCTION(jaroSimilarity, "ss", BY(jaro, "Float64"));
FUNCTION(jaroWinklerSimilarity, "ss", .variant = PREFIX, BY(jaro, "Float64"));
FUNCTION(stringJaccardIndex, "ss", BY(jaccard, "Float64"));
FUNCTION(stringJaccardIndexUTF8, "ss", .variant = CHARACTERS, BY(jaccard, "Float64"));
IN_FOUR_WAYS(ngramDistance, "ss", 0, BY(ngrams, "Float32"));
IN_FOUR_WAYS(ngramSearch, "ss", ONE_SIDED, BY(ngrams, "Float32"));

static int variety_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    size_t counts[256] = {0};
    for (size_t i = 0; i < text.size; i++) counts[(uint8_t)text.data[i]]++;
    double total = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double share = (double)counts[i] / (double)text.size;
        if (counts[i]) total += type_is_float(out->type) ? -share * log2(share) : 1;
    }
    column_push_float(out, total);
    return 0;
}

FUNCTION(stringBytesUniq, "s", .returns = "UInt16", .each_row = variety_row);
FUNCTION(stringBytesEntropy, "s", .returns = "Float64", .each_row = variety_row);
