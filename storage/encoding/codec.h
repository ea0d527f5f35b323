// How a column's blocks are stored: what its CODEC clause asks for.
#pragma once
#include "base/compress.h"
#include "compute/types/type.h"
#include "sql/ast.h"

struct text_lessons;

// A zeroed codec leaves everything to the block's content.
struct codec {
    bool fixed_compression; // use `compression`, whether or not it pays
    enum compression compression;
    int level;
    bool plain;                   // CODEC(NONE): no light encoding either
    struct text_lessons *lessons; // while a part is written; or NULL, and then no symbols are used
};

// Equal for equal codecs, and 0 for a zeroed one.
static inline uint64_t codec_signature(const struct codec *codec) {
    return (uint64_t)codec->level << 6 | codec->compression << 2 | codec->plain << 1 |
           codec->fixed_compression;
}

// Delta, DoubleDelta, Gorilla and their like name transforms that the light encodings choose block
// by block, so they are checked and change nothing.
MUST_CHECK int codec_from_clause(const struct ast_list *clause, const struct type *type,
                                 struct codec *out, struct error *err);
// A checked clause with the parameters that it left to their defaults: ZSTD becomes ZSTD(1).
struct ast_list codec_complete_clause(struct arena *arena, const struct ast_list *clause,
                                      const struct type *type);
// What stands between the brackets of CODEC().
void codec_print_clause(const struct ast_list *clause, struct buffer *out);
