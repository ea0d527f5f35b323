// The path of an inserted block, which plain and replicated tables share: wait if merges are
// behind, split by partition, sort, write, and hand the parts to the table's committer.
#pragma once
#include "storage/table/table.h"

struct insert_options {
    const char *query_id;
    size_t max_threads;
    size_t max_partitions; // in one block; 0 for no limit
    uint64_t block_index;  // the block's place in its statement, from 0
    // What makes the block a repeat of an earlier one: this token if it is set, else its content.
    const char *token;
    bool deduplicate;
    struct hash128 *used_token; // if not NULL, is set to the token of the commit
    bool always_remember; // the token is a Distributed batch's, which a plain table remembers too
    const struct schema *schema; // the version that the block has; NULL for the latest
    bool folds;                  // rows with equal keys, as a merge would: optimize_on_insert
    void *context;               // for the committer; the server passes its `struct query`
};

// One block as parts, one per partition, that belong to no table yet.
struct commit_request {
    const struct part_list *parts;
    struct hash128 token; // of the options' token or the parts' digests, and the block's index
    const struct insert_options *options;
    uint64_t version; // of the schema under which they were written
};

struct committer {
    // Makes all the parts durable and active, or none. For a repeat, succeeds and activates none.
    // Runs on the inserting thread, under no lock.
    int (*commit)(struct committer *committer, struct table *table,
                  const struct commit_request *request, struct error *err);
    // A query or merge could not read this part. Any thread, under no lock; may be NULL.
    void (*damaged)(struct committer *committer, struct table *table, struct part *part,
                    const struct error *cause);
    // The TTL wants this part merged, for the reason in its `due`. Any thread, under no lock.
    void (*due)(struct committer *committer, struct part *part);
};

// `block` has the schema's stored columns, in any shape. All its rows are stored, or none.
MUST_CHECK int table_insert(struct table *table, const struct block *block,
                            const struct insert_options *options, struct error *err);
// Only writes the block's parts, and appends them to `out`. They belong to no table yet.
MUST_CHECK int table_write_parts(struct table *table, const struct block *block,
                                 const struct insert_options *options, struct part_list *out,
                                 struct error *err);

// The failure of an insert that began before an ALTER narrowed a type.
MUST_CHECK int insert_fail_overtaken(struct error *err);
