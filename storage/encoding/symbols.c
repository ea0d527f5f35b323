//     uint8   the number of symbols; then each one's size, as a byte, and its bytes
//     varint  the number of codes; then the codes: a symbol's number, or ESCAPE
//     ...     the byte that each ESCAPE stands for
#include "storage/encoding/symbols.h"

#include "storage/encoding/symbol_index.h"

enum { ESCAPE = SYMBOL_ESCAPE, WAYS = 4 };

void symbol_index_fill(struct symbol_index *index, const struct symbols *symbols) {
    const struct symbol *items = symbols->items;
    uint16_t *brief = index->short_matches;
    memset(index->words, 0xff, sizeof index->words); // which nothing equals under a mask of 0
    memset(index->masks, 0, sizeof index->masks);
    for (size_t i = 0; i < 256; i++) brief[i] = 1 << 8 | ESCAPE;
    for (size_t code = 0; code < symbols->count; code++)
        if (items[code].size == 1) brief[items[code].word] = 1 << 8 | code;
    for (size_t i = 1; i < 256; i++) memcpy(brief + i * 256, brief, 256 * sizeof *brief);
    for (size_t code = 0; code < symbols->count; code++) {
        size_t slot = symbol_slot(items[code].word);
        if (items[code].size == 2) brief[items[code].word] = 2 << 8 | code;
        if (items[code].size < SYMBOL_HASHED_BYTES) continue;
        index->words[slot] = items[code].word;
        index->masks[slot] = mask_of_bytes(items[code].size);
        index->matches[slot] = items[code].size << 8 | code;
    }
}

// One stretch of the text on its way to being codes.
struct way {
    const char *at, *end;
    char *codes, *escaped;
};

// What lies past the end may be anything, so the last bytes match only where they fit.
static void finish_way(const struct symbol_index *index, struct way *way) {
    while (way->at < way->end) {
        size_t left = MIN((size_t)(way->end - way->at), (size_t)SYMBOL_BYTES);
        unsigned found = symbol_match(index, word_at(way->at) & mask_of_bytes(left));
        if (found >> 8 > left) found = 1 << 8 | ESCAPE;
        *way->codes++ = (char)found;
        if ((uint8_t)found == ESCAPE) *way->escaped++ = *way->at;
        way->at += found >> 8;
    }
}

// Each match waits for the one before it, so the stretches take turns. Their codes lie `stride`
// apart.
static void advance_ways(const struct symbol_index *restrict index, struct way *restrict ways,
                         size_t stride, size_t steps) {
    const char *at[WAYS];
    for (size_t i = 0; i < WAYS; i++) at[i] = ways[i].at;
    for (char *codes = ways->codes, *end = codes + steps; codes < end; codes++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < WAYS; i++) {
            unsigned found = symbol_match(index, word_at(at[i]));
            codes[i * stride] = (char)found;
            if (UNLIKELY((uint8_t)found == ESCAPE)) *ways[i].escaped++ = *at[i];
            at[i] += found >> 8;
        }
    }
    for (size_t i = 0; i < WAYS; i++) ways[i].at = at[i], ways[i].codes += steps;
}

static int write_codes(const struct symbol_index *index, struct slice text, struct buffer *out,
                       struct error *err) {
    size_t stride = text.size / WAYS + 1, codes = 0;
    AUTO_DATA char *scratch = NULL;
    TRY(data_resize(&scratch, 2 * WAYS * stride, err));
    struct way starts[WAYS], ways[WAYS];
    for (size_t i = 0; i < WAYS; i++)
        ways[i] = starts[i] =
            (struct way){text.data + text.size * i / WAYS, text.data + text.size * (i + 1) / WAYS,
                         scratch + i * stride, scratch + (WAYS + i) * stride};
    for (size_t steps = 1; steps;) {
        steps = SIZE_MAX;
        for (size_t i = 0; i < WAYS; i++)
            steps = MIN(steps, (size_t)(ways[i].end - ways[i].at) / SYMBOL_BYTES);
        advance_ways(index, ways, stride, steps);
    }
    for (size_t i = 0; i < WAYS; i++) {
        finish_way(index, &ways[i]);
        codes += ways[i].codes - starts[i].codes;
    }
    buffer_put_varint(out, codes);
    for (size_t i = 0; i < WAYS; i++)
        buffer_append(out, starts[i].codes, ways[i].codes - starts[i].codes);
    for (size_t i = 0; i < WAYS; i++)
        buffer_append(out, starts[i].escaped, ways[i].escaped - starts[i].escaped);
    return 0;
}

int symbols_compress(const struct symbols *symbols, struct slice text, struct buffer *out,
                     struct error *err) {
    AUTO_DATA struct symbol_index *index = NULL;
    TRY(data_resize(&index, sizeof *index, err));
    symbol_index_fill(index, symbols);
    buffer_put(out, (char)symbols->count);
    for (size_t code = 0; code < symbols->count; code++) {
        buffer_put(out, (char)symbols->items[code].size);
        buffer_append(out, &symbols->items[code].word, symbols->items[code].size);
    }
    return write_codes(index, text, out, err);
}

struct decoder {
    uint64_t words[256];
    uint8_t sizes[256]; // 0 for a code that is no symbol
};

static bool read_table(struct cursor *in, struct decoder *decoder) {
    for (size_t code = 0, count = cursor_u8(in); code < count; code++) {
        size_t size = decoder->sizes[code] = cursor_u8(in);
        struct slice bytes = cursor_bytes(in, size);
        if (in->failed || size - 1 >= SYMBOL_BYTES) return false;
        memcpy(&decoder->words[code], bytes.data, size);
    }
    return !in->failed;
}

ALWAYS_INLINE char *put_symbol(const struct decoder *decoder, uint8_t code, char *out) {
    memcpy(out, &decoder->words[code], SYMBOL_BYTES);
    return out + decoder->sizes[code];
}

static inline bool has_escape(uint64_t codes) {
    const uint64_t ones = 0x0101010101010101;
    return (~codes - ones) & codes & ones << 7;
}

bool symbols_decompress(struct slice stored, char *out, size_t size) {
    struct cursor in = cursor_of(stored);
    struct decoder decoder = {0};
    if (!read_table(&in, &decoder)) return false;
    struct slice codes = cursor_bytes(&in, cursor_varint(&in));
    const char *at = codes.data, *last = at + codes.size, *end = out + size;
    // Eight codes write at most 64 bytes, which is the padding.
    while (at < last && out <= end) {
        uint64_t eight = word_at(at);
        if (LIKELY(last - at >= 8 && !has_escape(eight))) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; i++) out = put_symbol(&decoder, at[i], out);
            at += 8;
            continue;
        }
        for (const char *stop = MIN(at + 8, last); at < stop; at++)
            if ((uint8_t)*at == ESCAPE)
                *out++ = (char)cursor_u8(&in);
            else
                out = put_symbol(&decoder, *at, out);
    }
    return at == last && out == end && !in.failed && !cursor_left(&in);
}
