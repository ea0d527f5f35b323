// What the fuzz targets share. A target aborts when a property fails; refusing input is no failure.
#pragma once
#include "compute/column/column.h"
#include "server/context/server.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A server in this process, started on first use, with no ports and no cluster. Its user `default`
// can only read, and insert into the Null table `sink`; `t` is a small MergeTree table.
struct server *fuzz_server(void);
// One of a list of types that covers each kind of column.
const struct type *fuzz_type(uint8_t choice);
// Reads every value, so that the sanitizers see a column that points outside itself.
void fuzz_touch(const struct column *column);
