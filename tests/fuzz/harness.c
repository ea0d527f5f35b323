#include "tests/fuzz/harness.h"

#include <event2/event.h>
#include <event2/thread.h>
#include <stdlib.h>

#include "base/file.h"
#include "compute/column/text.h"
#include "server/context/statement.h"
#include "sql/parser.h"

static char folder[] = "/tmp/ramet-fuzz-XXXXXX";
static struct server *server;

static void stop_server(void) {
    struct error err;
    server_stop(server);
    ASSERT(!folder_remove(folder, &err));
}

static const struct config *configure(void) {
    AUTO(buffer) text = {0};
    ASSERT(mkdtemp(folder));
    buffer_printf(&text,
                  "<clickhouse><path>%s</path><logger><level>none</level></logger>"
                  "<remote_url_allow_hosts/>"
                  "<max_server_memory_usage>100000000</max_server_memory_usage>"
                  "<profiles><default><max_execution_time>0.05</max_execution_time>"
                  "<max_threads>1</max_threads><max_block_size>100</max_block_size>"
                  "<max_memory_usage>10000000</max_memory_usage></default></profiles>"
                  "<users><default><password/><grants><query>GRANT SELECT ON *.*</query>"
                  "<query>GRANT INSERT ON default.sink</query></grants></default></users>"
                  "</clickhouse>",
                  folder);
    AUTO_FREE char *path = mem_printf("%s/config.xml", folder);
    static struct config *config;
    struct error err;
    ASSERT(!file_store(path, buffer_slice(&text), &err) && !config_load(path, &config, &err) &&
           !log_configure(&config->log, &err));
    return config;
}

static void run(const char *sql) {
    struct session session;
    struct error err;
    session_init_trusted(&session, server);
    session.settings.max_execution_time = 0;
    AUTO(query) *query = query_create(server, &session, NULL);
    struct statement *statement = NULL;
    ASSERT(!parse_statement(slice_of(sql), &query->arena, &statement, &err) &&
           !run_statement(query, statement, slice_of(sql), &err));
}

struct server *fuzz_server(void) {
    static struct event_base *events;
    if (server) return server;
    struct error err;
    evthread_use_pthreads();
    events = event_base_new();
    ASSERT(!server_start(configure(), events, &server, &err));
    atexit(stop_server);
    run("CREATE TABLE t (id UInt64, s String, x Nullable(Float64), d Date, a Array(String), "
        "c LowCardinality(String) DEFAULT s) PARTITION BY id % 2 ORDER BY (d, id) "
        "SETTINGS index_granularity = 4");
    run("INSERT INTO t (id, s, x, d, a) SELECT number, toString(number % 3), nullIf(number, 5), "
        "number * 20, [toString(number)] FROM numbers(20)");
    run("CREATE TABLE sink AS t ENGINE = Null");
    return server;
}

const struct type *fuzz_type(uint8_t choice) {
    // clang-format off
    static const char *const names[] = {
        "String", "UInt8", "Int16", "UInt32", "Int64", "UInt64", "Float32", "Float64", "Bool", "Date",
        "DateTime", "DateTime64(3)", "UUID", "FixedString(3)", "Enum8('a' = 1, 'b' = 2)",
        "LowCardinality(String)", "Nullable(Int32)", "Nullable(String)", "Array(String)",
        "Array(Array(Nullable(UInt16)))", "Tuple(Float64, String)"};
    // clang-format on
    const struct type *type = NULL;
    struct error err;
    ASSERT(!type_parse(slice_of(names[choice % COUNT_OF(names)]), &type, &err));
    return type;
}

void fuzz_touch(const struct column *column) {
    AUTO(buffer) text = {0};
    for (size_t row = 0; row < column->rows; row++, text.size = 0)
        value_print_literal(column, row, &text);
}
