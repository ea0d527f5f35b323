// The receiving side of queries and blocks that come from a client or from a Distributed table.
#pragma once
#include "server/context/query.h"
#include "server/wire/query_packet.h"

// Gives the query the packet's origin, stage and settings. `*batch_id` is set if it is a batch.
MUST_CHECK int incoming_apply_packet(struct query *query, const struct query_packet *packet,
                                     const char **batch_id, struct error *err);

// Gives `block`, whose columns `sent` names, the order and types of `wanted`.
MUST_CHECK int incoming_convert(const struct header *sent, const struct block *block,
                                const struct header *wanted, struct parsed_block *out,
                                struct error *err);
// Makes a batch that a Distributed table may send twice count once.
void incoming_mark_batch(struct query *query, const struct statement *insert, const char *batch_id);

// The name under which a batch's id travels among a query's settings.
#define BATCH_ID_SETTING "ramet_batch_id"

// Carries the initiator's SET ROLE. It counts where the shard runs the query as the same user.
#define ROLES_SETTING "ramet_roles"
