// Whatever a statement reads or writes: a table of any engine, a system table or a table function.
#pragma once
#include "server/context/stream.h"
#include "storage/schema/schema.h"

struct relation;
struct shard_plan;
struct top;

// Everything named here lives in the query's arena.
struct read_request {
    const struct header *columns; // stored or virtual, by name; never an ALIAS; may be empty
    size_t output_count;          // blocks need only the first this many; the rest serve the filter
    const struct expr *filter;    // over `columns`, or NULL
    const struct top
        *top;       // or NULL; over the output. With it, the order of the blocks does not matter
    uint64_t limit; // if not 0, no more rows that pass the filter are needed
};

struct shard_layout {
    const struct cluster *cluster;
    struct table_name table; // on each shard; absent for a table function
    const struct ast *key;   // or NULL
};

struct relation_methods {
    // With `applies_filter`, the stream has the rows that pass and the first `output_count`
    // columns. Otherwise it has all the columns, and the filter is only a hint.
    int (*read)(struct relation *relation, struct query *query, const struct read_request *request,
                struct stream **out, struct error *err);
    bool applies_filter;
    // The rest may be NULL.
    int (*write)(struct relation *relation, struct query *query, struct sink **out,
                 struct error *err);
    // Runs before `read` and `count_rows`, for a table that may first have to catch up.
    int (*begin_read)(struct relation *relation, struct query *query, struct error *err);
    // The number of rows, if it is known without reading them.
    bool (*count_rows)(struct relation *relation, uint64_t *rows);
    // Divides a MergeTree table as it is now: `*with` is the projection in the parts that have it,
    // and `*without` the other parts. Either is left NULL if it has none, but not both.
    int (*split)(struct relation *relation, struct query *query,
                 const struct projection *projection, struct relation **with,
                 struct relation **without, struct error *err);
    // The same table as FINAL shows it; left NULL if its engine folds nothing.
    void (*make_final)(struct relation *relation, struct query *query, struct relation **out);
    // In place of `read`, for a table whose rows are on shards: runs the plan's first half there.
    int (*read_shards)(struct relation *relation, struct query *query,
                       const struct shard_plan *plan, struct stream **out, struct error *err);
    int (*describe_shards)(struct relation *relation, struct query *query, struct shard_layout *out,
                           struct error *err);
    // In place of `read`, for a view: the SELECT to plan under `query`, whose parameters it may set
    // from `call`, or NULL. Its last columns are the relation's virtual ones.
    int (*expand)(struct relation *relation, struct query *query, const struct ast *call,
                  const struct select **out, struct error *err);
};

// An implementation embeds this.
struct relation {
    const struct relation_methods *methods;
    const struct schema *schema;
    const struct header *virtual_columns; // or NULL
    bool only_for_in;                     // a Set table
    struct engine_table *owner;           // in the MergeTree family
    bool passes_final; // to the tables that it expands to; an ordinary view does not
    bool is_final;
    // What `split` leaves: only these parts, which with a name are those of that projection.
    struct part_list *parts;
    const char *projection;
    const uint8_t *const *blocks;    // or NULL; for each of `parts`, which of its blocks are read
    const struct expr *before_final; // PREWHERE, over the stored columns and then the virtual ones
};

// Opens a table or system table, which stays valid until the query ends. It checks no rights.
MUST_CHECK int relation_open(struct query *query, struct table_name name, struct relation **out,
                             struct error *err);
// Likewise for a call such as numbers(10) or remote(...).
MUST_CHECK int relation_open_function(struct query *query, const struct ast *call,
                                      struct relation **out, struct error *err);
// Schemas that live as long as the query.
MUST_CHECK int schema_of_statement(struct query *query, const struct create_table *create,
                                   const struct schema **out, struct error *err);
MUST_CHECK int schema_of_header(struct query *query, const struct header *header,
                                const struct schema **out, struct error *err);
// From a user's "name Type, name Type".
MUST_CHECK int schema_of_structure(struct query *query, const char *structure,
                                   const struct schema **out, struct error *err);
// A stream of the columns of `block`, which `header` names, that the request asks for.
struct stream *stream_of_columns(struct query *query, const struct header *header,
                                 const struct block *block, const struct read_request *request);
// Whether the filter allows only some constants for input `column`, through `=` or `IN`. If so,
// `*out` is a flat column of them, of the input's bare type, in the query's arena.
bool filter_allowed_values(struct query *query, const struct expr *filter, size_t column,
                           const struct column **out);

// REGISTER(table_function, name) = {...}
struct table_function {
    const char *name;
    int (*open)(struct query *query, const struct ast *call, struct relation **out,
                struct error *err);
};
