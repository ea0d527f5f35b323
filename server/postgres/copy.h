// Reads a PostgreSQL table in blocks, through COPY.
#pragma once
#include "server/postgres/values.h"

struct copy_reader {
    struct pg *pg;
    const struct header *header;
    struct pg_decoder *decoders;
    bool ended;
};

// Starts to read the source's columns that `header` names. `tail` is SQL to follow the table's
// name, such as a WHERE; with NULL, the table is read with its partitions but no other heirs. The
// reader lives in `arena`; `pg` and `header` outlive it.
MUST_CHECK int copy_begin(struct pg *pg, const struct source_table *source,
                          const struct header *header, const char *tail, struct arena *arena,
                          struct copy_reader *out, struct error *err);
// Up to `max_rows` flat rows, and fewer if they are large; NULL at the end.
MUST_CHECK int copy_next(struct copy_reader *reader, size_t max_rows, struct block **out,
                         struct error *err);
