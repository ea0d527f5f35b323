// The receiving side of inserts that come as blocks, from a client or from a Distributed table.
#pragma once
#include "server/context/query.h"

// Gives `block`, whose columns `sent` names, the order and types of `wanted`.
MUST_CHECK int incoming_convert(const struct header *sent, const struct block *block,
                                const struct header *wanted, struct parsed_block *out,
                                struct error *err);
// Makes a batch that a Distributed table may send twice count once.
void incoming_mark_batch(struct query *query, const struct statement *insert, const char *batch_id);

// The name under which a batch's id travels among a query's settings.
#define BATCH_ID_SETTING "ramet_batch_id"
