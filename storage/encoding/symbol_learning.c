// Each round compresses a larger sample with the symbols so far, and keeps the matches and the
// pairs of neighbouring matches that covered the most bytes.
#include <stdlib.h>

#include "storage/encoding/symbol_index.h"

enum {
    ROUNDS = 5, // each can double a symbol's size
    SAMPLE_PIECES = 64,
    PIECE_BYTES = 256,
    CANDIDATE_BITS = 13,
};

struct learner {
    struct symbol_index index;
    struct symbol candidates[1 << CANDIDATE_BITS]; // a hash table, until they are ranked
    size_t candidate_count;
};

// A single byte counts for more, as it costs two without a symbol.
static inline void propose(struct learner *learner, uint64_t text, size_t size) {
    enum { MASK = (1 << CANDIDATE_BITS) - 1, SINGLE_BYTE_GAIN = 6 };
    uint64_t word = text & mask_of_bytes(size);
    size_t at = (word + size) * 0x9e3779b97f4a7c15 >> (64 - CANDIDATE_BITS);
    struct symbol *all = learner->candidates;
    while (all[at].size && (all[at].word != word || all[at].size != size)) at = (at + 1) & MASK;
    if (!all[at].size && learner->candidate_count++ > MASK - MASK / 4) return;
    all[at] = (struct symbol){word, size, all[at].gain + (size > 1 ? size : SINGLE_BYTE_GAIN)};
}

static void survey(struct learner *learner, const char *piece, bool joins) {
    for (size_t at = 0, previous = 0; at < PIECE_BYTES;) {
        uint64_t word = word_at(piece + at);
        size_t size = symbol_match(&learner->index, word) >> 8;
        propose(learner, word, size);
        if (joins && previous && previous < SYMBOL_BYTES)
            propose(learner, word_at(piece + at - previous),
                    MIN(previous + size, (size_t)SYMBOL_BYTES));
        at += previous = size;
    }
}

static int compare_gains(const void *a, const void *b) {
    const struct symbol *left = a, *right = b;
    int order = COMPARE(right->gain, left->gain);
    if (!order) order = COMPARE(left->word, right->word);
    return order ? order : COMPARE(left->size, right->size);
}

// Moves the best candidates to the front, in order, and returns how many they are.
static size_t rank_candidates(struct learner *learner) {
    enum { TOP_GAIN = 255, WANTED = SYMBOL_COUNT * 3 / 2 };
    struct symbol *all = learner->candidates;
    uint32_t with_gain[TOP_GAIN + 1] = {0}, least = TOP_GAIN;
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < COUNT_OF(learner->candidates); i++) {
        all[count] = all[i];
        count += all[i].gain > all[i].size; // it was seen again
    }
    for (size_t i = 0; i < count; i++) with_gain[MIN(all[i].gain, (uint32_t)TOP_GAIN)]++;
    for (size_t above = 0; least && (above += with_gain[least]) < WANTED;) least--;
    for (size_t i = 0; i < count; i++) {
        all[kept] = all[i];
        kept += all[i].gain >= least;
    }
    qsort(all, kept, sizeof *all, compare_gains);
    return kept;
}

static void choose(struct learner *learner, struct symbols *out) {
    bool is_taken[1 << SYMBOL_SLOT_BITS] = {0};
    size_t count = rank_candidates(learner);
    out->count = 0;
    for (size_t i = 0; i < count && out->count < SYMBOL_COUNT; i++) {
        struct symbol symbol = learner->candidates[i];
        if (symbol.size >= SYMBOL_HASHED_BYTES) {
            if (is_taken[symbol_slot(symbol.word)]) continue;
            is_taken[symbol_slot(symbol.word)] = true;
        }
        out->items[out->count++] = symbol;
    }
}

int symbols_learn(struct slice text, struct symbols *out, struct error *err) {
    ASSERT(text.size >= SYMBOL_MIN_TEXT_BYTES);
    AUTO_DATA struct learner *learner = NULL;
    TRY(data_resize(&learner, sizeof *learner, err));
    size_t starts = text.size - PIECE_BYTES - SYMBOL_BYTES; // no word reaches past the text
    size_t most_pieces = MIN(starts / PIECE_BYTES, (size_t)SAMPLE_PIECES);
    out->count = 0;
    for (size_t round = 1; round <= ROUNDS; round++) {
        size_t pieces = most_pieces * round / ROUNDS, step = starts / pieces;
        symbol_index_fill(&learner->index, out);
        memset(learner->candidates, 0, sizeof learner->candidates);
        learner->candidate_count = 0;
        for (size_t i = 0; i < pieces; i++)
            survey(learner, text.data + i * step + step * round / ROUNDS, round < ROUNDS);
        choose(learner, out);
    }
    return 0;
}
