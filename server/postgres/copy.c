// A message of COPY is one row: tabs between its fields, a line feed at the end, \N for NULL, and
// backslash escapes.
#include "server/postgres/copy.h"

enum { MAX_BLOCK_BYTES = 64 << 20 };

int copy_begin(struct pg *pg, const struct source_table *source, const struct header *header,
               const char *tail, struct arena *arena, struct copy_reader *out, struct error *err) {
    *out = (struct copy_reader){pg, header, ARENA_ARRAY(arena, struct pg_decoder, header->count)};
    AUTO(buffer) names = {0};
    for (size_t i = 0; i < header->count; i++) {
        const struct field *field = &header->items[i];
        const struct source_column *column = source_find(source, field->name);
        ASSERT(column);
        out->decoders[i] = pg_decoder_of(column->element, column->dimensions, field);
        buffer_printf(&names, "%s%s", i ? ", " : "", pg_identifier(pg, arena, field->name));
    }
    if (tail || source->kind == 'p')
        return pg_run(pg, NULL, err, "COPY (SELECT %s FROM %s %s) TO STDOUT", buffer_text(&names),
                      source->quoted, tail ? tail : "");
    return pg_run(pg, NULL, err, "COPY %s (%s) TO STDOUT", source->quoted, buffer_text(&names));
}

// In place.
static struct slice unescape(char *start, const char *end) {
    static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";
    if (end - start == 2 && start[0] == '\\' && start[1] == 'N') return (struct slice){0};
    char *to = start;
    for (const char *at = start; at < end; at++) {
        const char *letter = *at == '\\' && ++at < end ? strchr(letters, *at) : NULL;
        *to++ = letter ? meanings[letter - letters] : *at;
    }
    return SLICE(start, to - start);
}

static int add_row(const struct copy_reader *reader, struct buffer *line, struct block *block,
                   struct error *err) {
    char *at = line->data, *end = at + line->size - 1;
    bool has_escapes = memchr(at, '\\', line->size);
    *end = '\t';
    for (size_t i = 0; i < block->count; i++) {
        if (at > end)
            return FAIL(err, ERR_INCORRECT_DATA, "PostgreSQL has sent a row with too few columns");
        char *tab = rawmemchr(at, '\t');
        struct slice text = has_escapes ? unescape(at, tab) : SLICE(at, tab - at);
        TRY(pg_decode(&reader->decoders[i], text, block->columns[i], err));
        at = tab + 1;
    }
    block->rows++;
    return 0;
}

int copy_next(struct copy_reader *reader, size_t max_rows, struct block **out, struct error *err) {
    AUTO(block) *block = block_empty(reader->header);
    for (size_t bytes = 0; !reader->ended && block->rows < max_rows && bytes < MAX_BLOCK_BYTES;) {
        struct buffer *line = NULL;
        TRY(pg_copy_read(reader->pg, &line, &reader->ended, err));
        if (!line && !reader->ended) TRY(pg_await(reader->pg, err));
        if (!line) continue;
        bytes += line->size;
        TRY(add_row(reader, line, block, err));
    }
    TRY(tracker_check(err));
    *out = block->rows ? MOVE(block) : NULL;
    return 0;
}
