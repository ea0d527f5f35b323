// How the state settles what became of a part that nobody could supply. Every registered replica
// says what it holds within the part's range. When all have answered, the widest parts offered
// take its place, and only what nobody offered is lost.
#pragma once
#include "storage/replication/state.h"

void inquiry_answer(struct state_part *part, size_t slot, const struct named_parts *held);
// The disk of the replica in `slot` is gone, and with it what that replica answered.
void inquiry_forget(struct inquiry *inquiry, size_t slot);
// Ends each inquiry in the partition that every replica has answered.
void inquiry_conclude(struct table_state *state, struct state_partition *partition,
                      struct provenance from);
