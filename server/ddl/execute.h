// Running an entry of the ON CLUSTER queue on this host. Thread-safe.
#pragma once
#include "server/context/server.h"
#include "server/ddl/entry.h"
#include "storage/catalog/catalog.h"

// Runs the statement, and records its status in the transaction that has its effect. False, with
// no record, if a shutdown or a lost connection to ZooKeeper interrupted it.
bool ddl_execute(struct server *server, const struct ddl_entry *entry, struct ddl_status *out);
MUST_CHECK int ddl_record_find(struct catalog *catalog, const char *id, bool *found,
                               struct ddl_status *out, struct error *err);
MUST_CHECK int ddl_records_exist(struct catalog *catalog, bool *found, struct error *err);
void ddl_record_erase(const char *id, struct catalog_batch *batch);
