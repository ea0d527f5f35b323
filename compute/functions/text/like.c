// LIKE and its negated and case-insensitive forms.
#include "compute/functions/definition.h"
#include "compute/functions/text/find.h"
#include "compute/functions/text/utf8.h"
#include "compute/types/escape.h"

enum { NEGATED = FIRST_OWN_BIT };

// A pattern without _ is plain pieces between % signs. The first and last are anchored, and empty
// if the pattern begins or ends with %.
struct pieces {
    struct slice *items;
    size_t count, capacity;
};

static bool is_escape(struct slice pattern, size_t i) {
    return pattern.data[i] == '\\' && i + 1 < pattern.size &&
           is_one_of(pattern.data[i + 1], "%_\\");
}

static size_t next_character(struct slice text, size_t i) {
    do i++;
    while (i < text.size && utf8_continues(text.data[i]));
    return i;
}

// After a mismatch only the last % need take more, so this is at worst text times pattern.
static bool matches_pattern(struct slice text, struct slice pattern) {
    size_t t = 0, p = 0, resume_text = 0, resume_pattern = 0;
    while (t < text.size) {
        bool more = p < pattern.size, escaped = more && is_escape(pattern, p);
        if (more && pattern.data[p] == '%') {
            resume_pattern = ++p;
            resume_text = t;
        } else if (more && pattern.data[p] == '_') {
            t = next_character(text, t);
            p++;
        } else if (more && pattern.data[p + escaped] == text.data[t]) {
            t++;
            p += 1 + escaped;
        } else if (resume_pattern) {
            t = resume_text = next_character(text, resume_text);
            p = resume_pattern;
        } else {
            return false;
        }
    }
    while (p < pattern.size && pattern.data[p] == '%') p++;
    return p == pattern.size;
}

static bool matches_pieces(struct slice text, const struct pieces *pieces) {
    struct slice first = pieces->items[0], last = pieces->items[pieces->count - 1];
    if (pieces->count == 1) return slice_equal(text, first);
    if (text.size < first.size + last.size || !slice_equal(SLICE(text.data, first.size), first) ||
        !slice_equal(SLICE(text.data + text.size - last.size, last.size), last))
        return false;
    const char *at = text.data + first.size, *end = text.data + text.size - last.size;
    for (size_t i = 1; i + 1 < pieces->count; i++) {
        at = find_text(SLICE(at, end - at), pieces->items[i]);
        if (!at) return false;
        at += pieces->items[i].size;
    }
    return true;
}

static int like_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row), pattern = arg_string(in, 1, row);
    if (in->variant & ANY_CASE) {
        in->scratch.size = 0;
        utf8_case(text, false, &in->scratch);
        size_t size = in->scratch.size;
        if (!in->state) utf8_case(pattern, false, &in->scratch);
        text = SLICE(buffer_text(&in->scratch), size);
        pattern = SLICE(text.data + size, in->scratch.size - size);
    }
    bool matched = in->state ? matches_pieces(text, in->state) : matches_pattern(text, pattern);
    column_push_uint(out, matched ^ !!(in->variant & NEGATED));
    return 0;
}

static struct slice longest_piece(const struct pieces *pieces) {
    struct slice longest = pieces->items[0];
    for (size_t i = 1; i < pieces->count; i++)
        if (pieces->items[i].size > longest.size) longest = pieces->items[i];
    return longest;
}

// Searches the bytes of all rows at once for the longest piece, and tests only the rows it is in.
static int execute_search(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *texts = NULL;
    TRY(column_flatten(in->arguments[0], &texts, err));
    TRY(column_create(in->binding->result, in->rows, out, err));
    uint8_t *results = memset(column_data_mut(*out), !!(in->variant & NEGATED), in->rows);
    const uint64_t *offsets = column_offsets(texts);
    const char *bytes = texts->data.data;
    struct slice needle = longest_piece(in->state);
    for (size_t row = 0; row < in->rows; row++) {
        const char *found =
            find_text(SLICE(bytes + offsets[row], texts->data.size - offsets[row]), needle);
        if (!found) break;
        while (bytes + offsets[row + 1] <= found) row++;
        results[row] ^= matches_pieces(column_string(texts, row), in->state);
    }
    return 0;
}

// NULL if the pattern has a _.
static struct pieces *split_pattern(struct slice pattern, struct arena *arena) {
    struct pieces *pieces = ARENA_NEW(arena, pieces);
    char *plain = arena_bytes(arena, pattern.size + 1);
    ARENA_PUSH(arena, pieces, SLICE(plain, 0));
    for (size_t i = 0; i < pattern.size; i++) {
        if (pattern.data[i] == '_') return NULL;
        if (pattern.data[i] == '%') {
            ARENA_PUSH(arena, pieces, SLICE(plain, 0));
            continue;
        }
        i += is_escape(pattern, i);
        *plain++ = pattern.data[i];
        pieces->items[pieces->count - 1].size++;
    }
    return pieces;
}

static int bind_like(struct binding *binding, UNUSED struct error *err) {
    if (!binding->constants[1]) return 0;
    struct slice pattern = column_get_string(binding->constants[1], 0);
    AUTO(buffer) folded = {0};
    bool any_case = binding->variant & ANY_CASE;
    if (any_case) utf8_case(pattern, false, &folded);
    const struct pieces *pieces = binding->call.state =
        split_pattern(any_case ? buffer_slice(&folded) : pattern, binding->arena);
    if (pieces && !any_case && binding->types[0]->kind == TYPE_STRING && !pieces->items[0].size &&
        longest_piece(pieces).size)
        binding->execute = execute_search;
    return 0;
}

#define LIKE(id, variant_)                                                                         \
    FUNCTION(id, "ss", .returns = "UInt8", .flags = FUNCTION_COSTLY, .variant = variant_,          \
             .bind = bind_like, .each_row = like_row)
LIKE(like, 0);
LIKE(notLike, NEGATED);
LIKE(ilike, ANY_CASE);
LIKE(notILike, ANY_CASE | NEGATED);

static int elements_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row);
    for (size_t i = array.first; i < array.first + array.count; i++)
        column_push_uint(out->children[0], !column_is_null(array.column, i) &&
                                               matches_pattern(column_bytes_at(array.column, i),
                                                               arg_string(in, 1, row)));
    column_push_nested(out);
    return 0;
}

static int bind_elements(struct binding *binding, struct error *err) {
    return type_is_string(binding->types[0]->children[0]) ? 0
                                                          : bind_refuse(binding, 0, "strings", err);
}

FUNCTION(arrayLike, "as", .returns = "Array(UInt8)", .traits = TRAIT_INTERNAL,
         .bind = bind_elements, .each_row = elements_row);
