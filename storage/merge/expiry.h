// What a table's TTL does to rows, and when a part has rows that it is due for.
#pragma once
#include "storage/merge/runs.h"
#include "storage/part/reader.h"

#define NO_DEADLINE INT64_MAX

// Of one rule over one part's rows, in seconds. A row that never expires counts as NO_DEADLINE.
struct deadlines {
    int64_t earliest, latest;
    int64_t next; // when the rule next has something to do that no merge has done
};

// Fills in one for each of the schema's rules. The first call for a part reads the columns that
// the rules depend on; the part then remembers the result.
MUST_CHECK int expiry_survey(struct part_reader *reader, struct deadlines *out, struct error *err);
// False, with no reading, unless the part remembers them.
bool expiry_recall(const struct schema *schema, struct part *part, struct deadlines *out);

// What the TTL asks of a merge of some parts at some time. A zeroed one has no part yet.
struct expiry_plan {
    bool touches_rows, keeps_rows;
    const struct codec *codec; // to recompress with, or NULL
};

MUST_CHECK int expiry_plan(struct part_reader *const *sources, size_t count, uint64_t time_s,
                           struct expiry_plan *out, struct error *err);
// Replaces a block of all stored columns: without the rows that are due, and with the default for
// each value that is.
MUST_CHECK int expiry_delete(const struct schema *schema, uint64_t time_s, struct block **block,
                             struct error *err);
// Replaces a sorted block: in each of the rule's groups, the rows that are due become one.
MUST_CHECK int expiry_roll_up(const struct schema *schema, const struct ttl_rule *rule,
                              uint64_t time_s, struct block **block, struct error *err);
