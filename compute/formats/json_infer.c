// The columns of the JSON formats.
#include "compute/formats/guess.h"
#include "compute/formats/json.h"

enum { MAX_DEPTH = 20 }; // what lies deeper stays text

struct sampler {
    struct chunk *chunk;
    struct guesser *guesser;
    unsigned depth;
};

static int guess_value(struct sampler self, struct guess *guess, struct error *err);

// The elements of an array go to one guess, or with `spreads` each to its own.
static int guess_list(struct sampler self, struct guess *guess, bool spreads, struct error *err) {
    for (size_t count = 0;; count++) {
        bool more = true;
        TRY(json_next(self.chunk, ']', count == 0, &more, err));
        if (!more) return 0;
        TRY(guess_value(self, guess_member_at(self.guesser, guess, spreads ? count : 0), err));
    }
}

static int guess_members(struct sampler self, struct guess *guess, struct error *err) {
    for (bool is_first = true, more = true;; is_first = false) {
        struct slice key;
        TRY(json_next(self.chunk, '}', is_first, &more, err));
        if (!more) return 0;
        TRY(json_key(self.chunk, &key, err));
        TRY(guess_value(self, guess_member_named(self.guesser, guess, key), err));
    }
}

static int guess_value(struct sampler self, struct guess *guess, struct error *err) {
    struct cursor *in = &self.chunk->in;
    struct slice text;
    scan_spaces(in);
    guess->times++;
    if (++self.depth > MAX_DEPTH || guess->kinds & GUESS_STRING) {
        struct cursor start = *in;
        guess->kinds |= GUESS_STRING | (slice_is(json_word(&start), "null") ? GUESS_NULL : 0);
        return json_skip(in) ? 0 : chunk_expected(self.chunk, "a whole value", err);
    }
    if (scan_char(in, '[')) return guess->kinds |= GUESS_ARRAY, guess_list(self, guess, false, err);
    if (scan_char(in, '{')) return guess->kinds |= GUESS_OBJECT, guess_members(self, guess, err);
    if (cursor_left(in) && *in->at == '"') {
        TRY(json_string(self.chunk, &text, err));
        if (self.chunk->layout->format->variant & STRINGS && slice_is(text, NULL_AS_STRING))
            guess->kinds |= GUESS_NULL;
        else
            (self.chunk->layout->format->variant & STRINGS ? guess_bare : guess_quoted)(
                self.guesser, guess, text);
        return 0;
    }
    text = json_word(in);
    if (!text.size || !cursor_left(in)) return chunk_expected(self.chunk, "a value", err);
    if (slice_is(text, "null"))
        guess->kinds |= GUESS_NULL;
    else if (slice_is(text, "Infinity") || slice_is(text, "-Infinity") || // as Python writes them
             (!is_letter(text.data[0]) &&
              (memchr(text.data, 'e', text.size) || memchr(text.data, 'E', text.size))))
        guess->kinds |= GUESS_FLOAT;
    else
        guess_bare(self.guesser, guess, text);
    return 0;
}

// If the input begins with "meta", that has the columns.
static int take_meta(struct sampler self, struct guess *row, struct error *err) {
    struct cursor start = self.chunk->in;
    struct slice key;
    AUTO(column) *meta = NULL;
    if (scan_symbol(&self.chunk->in, '{') && !json_key(self.chunk, &key, err) &&
        slice_is(key, "meta") && !json_read_meta(self.chunk, &meta, err) && meta->children[0]->rows)
        return guess_declared(self.guesser, row, meta->children[0]->children[0],
                              meta->children[0]->children[1], err);
    self.chunk->in = start;
    return 0;
}

static int take_header(struct sampler self, struct guess *row, struct error *err) {
    AUTO(column) *names = column_empty(type_of(TYPE_STRING)),
                 *types = column_empty(type_of(TYPE_STRING));
    bool has_types = self.chunk->layout->format->traits & FORMAT_WITH_TYPES;
    TRY(json_read_names(self.chunk, names, err));
    if (has_types) TRY(json_read_names(self.chunk, types, err));
    return guess_declared(self.guesser, row, names, has_types ? types : NULL, err);
}

static int guess_row(struct sampler self, struct guess *row, struct error *err) {
    int variant = self.chunk->layout->format->variant;
    struct slice key;
    if (variant & KEYED) TRY(json_key(self.chunk, &key, err));
    if (!scan_symbol(&self.chunk->in, variant & ARRAYS ? '[' : '{'))
        return chunk_expected(self.chunk,
                              variant & ARRAYS ? "'[' to begin a row" : "'{' to begin a row", err);
    row->times++;
    return variant & ARRAYS ? guess_list(self, row, true, err) : guess_members(self, row, err);
}

int json_infer_rows(struct layout *layout, struct chunk *chunk, struct guesser *guesser,
                    struct guess *row, struct error *err) {
    struct sampler self = {chunk, guesser};
    struct cursor *in = &chunk->in;
    int variant = layout->format->variant;
    if (variant & DOCUMENT) TRY(take_meta(self, row, err));
    if (layout->format->traits) TRY(take_header(self, row, err));
    if (row->members.count && row->members.items[0]->type) return 0;
    if (!(variant & ARRAYS)) scan_symbol(in, variant & KEYED ? '{' : '[');
    for (; guesser_wants_more(guesser); guesser->rows++) {
        while (scan_symbol(in, ',')) continue;
        if (!cursor_left(in) || is_one_of(*in->at, "]};")) break;
        const char *start = in->at;
        int code = guess_row(self, row, err);
        if (code && !guesser->rows) return code;
        if (code && !json_skip_row(chunk, start)) break; // reading will name the row
        if (guesser->rows % 64 == 0) TRY(tracker_check(err));
    }
    return 0;
}

int json_infer_columns(struct layout *layout, struct chunk *chunk, struct guesser *guesser,
                       struct guess *row, struct error *err) {
    struct sampler self = {chunk, guesser};
    bool is_list = layout->format->variant & ARRAYS;
    if (layout->format->variant & DOCUMENT) return take_meta(self, row, err);
    if (!scan_symbol(&chunk->in, is_list ? '[' : '{'))
        return chunk_expected(chunk, "the columns", err);
    TRY(is_list ? guess_list(self, row, true, err) : guess_members(self, row, err));
    EACH (column, &row->members) {
        struct guess *values = guess_member_at(guesser, *column, 0);
        values->name = (*column)->name;
        *column = values;
    }
    return 0;
}
