// The ClickHouse that ramet presents itself as. Clients choose their features by these.
#pragma once

#define CLICKHOUSE_VERSION "26.7.1.1"
enum { CLICKHOUSE_REVISION = 54462 }; // of the native protocol
