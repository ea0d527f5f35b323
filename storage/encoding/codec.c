#include "storage/encoding/codec.h"

#include "sql/print.h"

struct family {
    const char *name;
    bool is_transform; // of fixed-width values; otherwise a compression
    bool takes_width;  // as its parameter
    enum compression compression;
    uint64_t max_level;
    int default_level;
};

static const struct family families[] = {
    {"NONE", .compression = COMPRESSION_NONE},
    {"LZ4", .compression = COMPRESSION_LZ4},
    {"LZ4HC", .compression = COMPRESSION_LZ4, .max_level = 12, .default_level = 9},
    {"ZSTD", .compression = COMPRESSION_ZSTD, .max_level = 22, .default_level = 1},
    {"Delta", .is_transform = true, .takes_width = true},
    {"DoubleDelta", .is_transform = true},
    {"Gorilla", .is_transform = true, .takes_width = true},
    {"FPC", .is_transform = true},
    {"GCD", .is_transform = true},
    {"T64", .is_transform = true},
};

static int check_transform(const char *name, const struct type *type, struct error *err) {
    while (type->kind == TYPE_ARRAY) type = type->children[0];
    if (type->kind == TYPE_STRING)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Use ZSTD or LZ4.",
                         "Codec %s needs values of a fixed size, which %s does not have", name,
                         type->name);
    return 0;
}

static int read_level(const struct family *family, const struct ast_list *arguments, int *level,
                      struct error *err) {
    *level = family->default_level;
    if (!arguments->count) return 0;
    if (!family->max_level)
        return FAIL(err, ERR_ILLEGAL_CODEC_PARAMETER, "Codec %s takes no parameter", family->name);
    const struct ast *given = arguments->items[0];
    if (arguments->count > 1 || given->kind != AST_LITERAL || given->literal.kind != LITERAL_UINT ||
        given->literal.uint > family->max_level)
        return FAIL(err, ERR_ILLEGAL_CODEC_PARAMETER, "Codec %s takes one level, from 0 to %lu",
                    family->name, family->max_level);
    if (given->literal.uint) *level = (int)given->literal.uint;
    return 0;
}

static const struct family *find_family(const char *name) {
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (text_equal(families[i].name, name)) return &families[i];
    return NULL;
}

static int apply(const struct ast *call, const struct type *type, struct codec *codec,
                 struct error *err) {
    if (text_equal(call->name, "Default")) return 0;
    const struct family *family = find_family(call->name);
    if (!family)
        return FAIL_HINT(
            err, ERR_UNKNOWN_CODEC,
            "Use NONE, LZ4, LZ4HC, ZSTD, Delta, DoubleDelta, Gorilla, FPC, GCD or T64.",
            "Unknown codec %s", call->name);
    if (family->is_transform) return check_transform(family->name, type, err);
    codec->fixed_compression = true;
    codec->compression = family->compression;
    return read_level(family, &call->arguments, &codec->level, err);
}

int codec_from_clause(const struct ast_list *clause, const struct type *type, struct codec *out,
                      struct error *err) {
    *out = (struct codec){0};
    for (size_t i = 0; i < clause->count; i++) TRY(apply(clause->items[i], type, out, err));
    out->plain = clause->count == 1 && text_equal(clause->items[0]->name, "NONE");
    return 0;
}

struct ast_list codec_complete_clause(struct arena *arena, const struct ast_list *clause,
                                      const struct type *type) {
    struct ast_list complete = {0};
    for (size_t i = 0; i < clause->count; i++) {
        struct ast *call = clause->items[i], *parameter = NULL;
        const struct family *family = call->arguments.count ? NULL : find_family(call->name);
        if (family && family->takes_width && type->width) parameter = ast_uint(arena, type->width);
        if (family && family->max_level)
            parameter = ast_uint(arena, family->compression == COMPRESSION_ZSTD);
        ARENA_PUSH(arena, &complete,
                   parameter ? ast_function(arena, call->name, &parameter, 1) : call);
    }
    return complete;
}

void codec_print_clause(const struct ast_list *clause, struct buffer *out) {
    for (size_t i = 0; i < clause->count; i++) {
        if (i) buffer_puts(out, ", ");
        if (clause->items[i]->arguments.count)
            print_expr(out, clause->items[i]);
        else
            buffer_puts(out, clause->items[i]->name);
    }
}
