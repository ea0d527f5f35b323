// One running statement: who asks, under which settings, and where its input and result go.
// It belongs to the thread that runs it, except where a function says otherwise.
#pragma once
#include <pthread.h>

#include "base/uuid.h"
#include "compute/expression/expr.h"
#include "server/context/server.h"
#include "server/context/settings.h"
#include "sql/statement.h"

struct authority;
struct catalog_batch;
struct engine_table;
struct relation;
struct trace;

enum { NAME_SIZE = 256 }; // of a database, a user or a query id, with its NUL
enum { ROLES_SIZE = 1024 };

struct temporary_list {
    struct engine_table **items;
    size_t count, capacity;
};

// What lasts from one statement to the next. Until it has run one, assignment copies it.
struct session {
    char user[NAME_SIZE];
    struct uuid user_id;    // so that a later user of that name is another; nil for any
    char roles[ROLES_SIZE]; // the SET ROLE statement in force, or ""
    bool trusted;           // the server's own work, which no grant limits
    char database[NAME_SIZE];
    struct query_settings settings;
    struct temporary_list temporaries;
    struct buffer parameters; // of SET param_name = value: names and values, each with its size
};
void session_cleanup(struct session *session);

enum query_interface { INTERFACE_INTERNAL, INTERFACE_TCP, INTERFACE_HTTP };

// How far a SELECT is taken, numbered as in the native protocol.
enum query_stage { STAGE_COLUMNS, STAGE_MERGEABLE, STAGE_COMPLETE };

// The other end of a statement. An implementation embeds this; one thread calls it at a time.
struct client {
    int (*begin_result)(struct client *client, const struct header *header, struct error *err);
    int (*write_result)(struct client *client, const struct block *block, struct error *err);
    // An INSERT's data, which is in `format` unless it comes as blocks. NULL if there can be none.
    int (*open_data)(struct client *client, const struct header *header, const char *format,
                     struct error *err);
    int (*read_data)(struct client *client, struct parsed_block *out, struct error *err);
    // Called now and then on the statement's thread: whether the client gave up. May be NULL.
    bool (*has_left)(struct client *client);
    // The row of WITH TOTALS, after the others. May be NULL.
    int (*write_totals)(struct client *client, const struct block *block, struct error *err);
};

// Any thread may add to it.
struct progress {
    _Atomic uint64_t read_rows, read_bytes, total_rows;
    _Atomic uint64_t written_rows, written_bytes, result_rows, result_bytes;
};

struct query {
    struct server *server;
    struct query *parent;    // whose cancellation and progress a part of a statement shares
    struct session *session; // which SET and USE change; NULL in a part
    struct client *client;   // NULL discards the result
    struct arena arena;      // the statement's trees, plans and streams
    struct tracker *tracker;
    struct query_settings settings;
    const char *user, *database;
    bool trusted;
    const struct authority *authority; // of `user`, as the query began
    const char *roles;                 // as in the session
    size_t row_filters_met;            // how many tables the statement has read through a policy
    // In the part that reads a table through its row policies: that table.
    const struct table_source *filtered_source;
    bool may_use_sources;  // in the part behind a table that was created AS file() or remote()
    const char *id, *text; // `text` has no passwords and no data
    const struct statement *statement;
    struct function_context functions;
    struct expr_builder builder; // of `arena` and `functions`
    struct progress progress;
    struct trace *trace;             // of the whole statement
    uint64_t started_us, started_ns; // by the wall clock and the monotonic one
    uint64_t polled_ms;              // when `client->has_left` was last asked
    pthread_t thread;
    atomic_bool cancelled;
    struct name_list tables; // "database.table" of those it used, for the log
    bool has_limit;
    _Atomic uint64_t rows_before_limit;
    struct block *totals; // of the result, once computed
    struct temporary_list externals;
    struct assignment_list parameters; // for {name:Type}; the last of a name counts
    bool defines_view;                 // so its SELECT is only checked, without parameters
    bool only_explains;                // its streams are described, and never started
    size_t planned_selects;
    // In a materialized view's SELECT, the inserted block that is read in place of its source.
    struct table_name replaced_table;
    struct relation *replacement;

    // Where it came from. The strings are never NULL.
    enum query_interface interface;
    const char *address, *client_name, *initial_id, *initial_user;
    bool is_initial;
    uint16_t port;
    uint32_t distributed_depth;
    enum query_stage stage;
    // Set with a block that a Distributed table or a view may send again: a plain table remembers
    // its token.
    bool is_distributed_batch;

    // Set by the DDL queue. A statement moves `commit_with` into the catalog batch that has its
    // effect; the queue commits whatever is left in it.
    const char *ddl_id;
    size_t ddl_step; // which of the statement's commands is running
    struct catalog_batch *commit_with;
};

// The session of the server's own work, with the default profile's settings.
void session_init_trusted(struct session *session, const struct server *server);
// Checks the password and the client's numeric address, and applies the user's profile. With a NULL
// `password`, the cluster's secret has vouched for the user.
MUST_CHECK int session_login(struct session *session, const struct server *server, const char *user,
                             const char *password, const char *address, struct error *err);
// Checks that the database exists.
MUST_CHECK int session_use(struct session *session, const char *database, struct error *err);

// Takes a copy of the session's state. `session` and `client` outlive the query.
struct query *query_create(struct server *server, struct session *session, struct client *client);
// A part of `parent` with settings, a context and an arena of its own, freed with `parent`.
struct query *query_create_part(struct query *parent);
// Likewise, but it is the caller's to destroy, before `parent`.
struct query *query_create_brief(struct query *parent);
void query_destroy(struct query *query);
DEFINE_CLEANUP(query, query_destroy)
// From now on it has the rights of that user, under a SET ROLE statement or "" for the default
// roles. It fails if a role is not theirs.
MUST_CHECK int query_become(struct query *query, const char *user, const char *roles,
                            struct error *err);
// The whole statement that `query` is, or is a part of.
struct query *query_root(struct query *query);

// Fails once the query is cancelled or out of time, its client has left, or the server is stopping.
// Call it for each block, and at least every 100 ms of a wait. Any thread.
MUST_CHECK int query_check(struct query *query, struct error *err);
// Both count towards the whole statement. Any thread.
MUST_CHECK int query_count_read(struct query *query, uint64_t rows, uint64_t bytes,
                                struct error *err);
void query_count_written(struct query *query, uint64_t rows, uint64_t bytes);
// Whether its rows come from a SELECT. Such an insert is deduplicated only under a token.
bool query_inserts_a_select(const struct query *query);
// How many threads it may use.
size_t query_threads(const struct query *query);
// The most rows in a block that it generates.
size_t query_block_size(const struct query *query);
// Gives {name:Type} a value, which is written as a field of TabSeparated.
MUST_CHECK int query_add_parameter(struct query *query, const char *name, struct slice text,
                                   struct error *err);
// Changes the current database for this query alone, if it exists.
MUST_CHECK int query_use(struct query *query, const char *database, struct error *err);
// `name`, with the current database if it has none.
struct table_name query_qualify(const struct query *query, struct table_name name);

// A result is a header, which outlives the query's blocks, and then any number of blocks.
MUST_CHECK int query_begin_result(struct query *query, const struct header *header,
                                  struct error *err);
MUST_CHECK int query_write_result(struct query *query, const struct block *block,
                                  struct error *err);
// Whether it has reached a limit under result_overflow_mode = 'break'.
bool query_result_is_full(const struct query *query);
// An INSERT's data, in blocks of `header`'s columns with at most `max_insert_block_size` rows if
// it is text. `out->block` is NULL at the end. Any one thread at a time may read.
MUST_CHECK int query_open_data(struct query *query, const struct header *header, const char *format,
                               struct error *err);
MUST_CHECK int query_read_data(struct query *query, struct parsed_block *out, struct error *err);
// For a client whose data is text or bytes in a format. `input` and `header` outlive the reader.
MUST_CHECK int query_open_reader(struct query *query, struct input *input,
                                 const struct header *header, const char *format,
                                 struct format_reader **out, struct error *err);
