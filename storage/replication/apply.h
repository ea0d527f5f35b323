// Applying the log to a table's state: a pure function of the two. Any entry is safe to apply,
// however late or ill-informed its writer; one that no longer fits the state changes nothing.
#pragma once
#include "storage/replication/state.h"

enum verdict_kind { VERDICT_APPLIED, VERDICT_DUPLICATE, VERDICT_STALE };

struct verdict {
    enum verdict_kind kind;
    const struct token *original; // of a duplicate GET_PART; valid until the next entry
};

// Called after each entry. An applied GET_PART has its parts' names filled in.
typedef void verdict_fn(void *context, const struct batch *batch, const struct entry *entry,
                        struct verdict verdict);

// Applies the node at `state->next`, whose bytes have this hash. A batch from an incarnation that
// has ended, or one that was applied before, only moves the position, and gets no verdicts.
void state_apply(struct table_state *state, struct batch *batch, uint64_t hash, verdict_fn *report,
                 void *context);
