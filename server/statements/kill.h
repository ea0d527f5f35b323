// What KILL QUERY and KILL MUTATION share: a condition on a system table picks their victims.
#pragma once
#include "server/context/statement.h"

// Runs `head`, which ends in WHERE or AND, with the statement's condition.
MUST_CHECK int kill_open_matches(struct query *query, const struct statement *statement,
                                 const char *head, struct stream **out, struct error *err);
// Other hosts run an ON CLUSTER statement with all rights. So it needs `privilege` on everything,
// and the rights to read whatever its condition reads.
MUST_CHECK int kill_authorize_cluster(struct query *query, const struct statement *statement,
                                      const char *head, enum privilege privilege,
                                      struct error *err);
