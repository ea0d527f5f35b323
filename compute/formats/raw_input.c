// The formats that fill one String column: with each line, each JSON object, or the whole input.
#include "compute/formats/json.h"
#include "compute/formats/scan.h"

static int start(struct layout *layout, UNUSED struct chunk *chunk, struct error *err) {
    if (layout->header->count == 1 && layout->header->items[0].type->kind == TYPE_STRING) return 0;
    return FAIL_HINT(err, ERR_INCORRECT_QUERY, "Name the column: INSERT INTO t (line) FORMAT ...",
                     "The format fills exactly one column, of the type String");
}

static int put_text(struct chunk *chunk, const char *from, const char *to, struct error *err) {
    chunk->column = 0;
    return chunk_put_text(chunk, SLICE(from, to - from), err);
}

static int read_line(struct chunk *chunk, enum row_outcome *outcome, struct error *err) {
    struct cursor *in = &chunk->in;
    const char *line = in->at, *stop = find_any(in->at, in->end, '\n', '\n', '\n');
    if (stop == in->end && !chunk->is_last) *outcome = ROW_CUT_SHORT;
    in->at = MIN(stop + 1, in->end);
    return put_text(chunk, line, stop - (stop > line && stop < in->end && stop[-1] == '\r'), err);
}

static int read_object(struct chunk *chunk, enum row_outcome *outcome, struct error *err) {
    struct cursor *in = &chunk->in;
    while (cursor_left(in) && (is_space(*in->at) || is_one_of(*in->at, "[],;"))) in->at++;
    const char *object = in->at;
    if (!cursor_left(in)) return *outcome = ROW_NONE, 0;
    if (*object != '{') return chunk_expected(chunk, "'{' to begin a row", err);
    if (json_skip(in)) return put_text(chunk, object, in->at, err);
    if (!chunk->is_last) *outcome = ROW_CUT_SHORT;
    return chunk_expected(chunk, "the end of the object", err);
}

static int read_everything(struct chunk *chunk, enum row_outcome *outcome, struct error *err) {
    if (!chunk->is_last) return *outcome = ROW_CUT_SHORT, 0;
    const char *first = chunk->in.at;
    return put_text(chunk, first, chunk->in.at = chunk->in.end, err);
}

static const struct row_syntax lines = {.start = start, .read_row = read_line, .seams = {"\n"}};
static const struct row_syntax objects = {
    .start = start, .read_row = read_object, .seams = {"\n{"}};
static const struct row_syntax blob = {
    .is_binary = true, .start = start, .read_row = read_everything};
REGISTER(format, line_input) = {.name = "LineAsString", .syntax = &lines, .only_column = "line"};
REGISTER(format,
         object_input) = {.name = "JSONAsString", .syntax = &objects, .only_column = "json"};
REGISTER(format, blob_input) = {.name = "RawBLOB", .syntax = &blob, .only_column = "raw_blob"};
