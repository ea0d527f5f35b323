// What can be asked of ZooKeeper, and what it answers, as plain data. Nothing here does I/O, so
// a simulated ZooKeeper speaks the same terms. Every operation also exists in ClickHouse Keeper.
#pragma once
#include "base/error.h"
#include "base/slice.h"

// ZooKeeper drops the connection of a client whose request reaches 1 MiB.
enum { KEEPER_MAX_REQUEST_BYTES = 900 * 1024, KEEPER_ANY_VERSION = -1 };

enum keeper_code {
    KEEPER_OK,
    KEEPER_NO_NODE,
    KEEPER_NODE_EXISTS,
    KEEPER_BAD_VERSION,
    KEEPER_NOT_EMPTY,
    KEEPER_BAD_REQUEST, // an invalid path, or too many bytes
    KEEPER_DENIED,
    KEEPER_OFFLINE, // the request was not sent
    KEEPER_UNKNOWN, // the connection was lost: a write may or may not have been applied
};

enum keeper_op_kind {
    KEEPER_GET,
    KEEPER_EXISTS,
    KEEPER_LIST,
    KEEPER_SYNC,   // lets the connected server catch up with its leader
    KEEPER_CREATE, // this and the following can share a request, which is then all or nothing
    KEEPER_SET,
    KEEPER_REMOVE,
    KEEPER_CHECK,
};

struct keeper_op {
    enum keeper_op_kind kind;
    const char *path;
    struct slice data;          // CREATE, SET
    int32_t version;            // SET, REMOVE, CHECK
    bool ephemeral, sequential; // CREATE
    bool watch;                 // reads; only EXISTS can watch a missing node
};

struct keeper_stat {
    int64_t czxid, mzxid, pzxid, ctime_ms, mtime_ms, ephemeral_owner;
    int32_t version, cversion, aversion, data_length, child_count;
};

struct keeper_reply {
    enum keeper_code code;
    size_t failed_op;        // which write was refused
    struct keeper_stat stat; // reads
    struct slice data;       // GET: the node's bytes. Writes: the path of the last sequential node
    const char **children;   // LIST, sorted
    size_t child_count;
};

// A deep copy.
struct keeper_reply *keeper_reply_copy(const struct keeper_reply *reply);
void keeper_reply_destroy(struct keeper_reply *reply);
DEFINE_CLEANUP(keeper_reply, keeper_reply_destroy)

bool keeper_reply_has_child(const struct keeper_reply *listing, const char *name);

static inline bool keeper_code_is_lost(enum keeper_code code) {
    return code == KEEPER_OFFLINE || code == KEEPER_UNKNOWN;
}
// "there is no such node", to follow a colon.
const char *keeper_code_text(enum keeper_code code);
// Describes a failed request as ERR_KEEPER_EXCEPTION.
MUST_CHECK int keeper_fail(enum keeper_code code, const char *path, struct error *err);

// Whether `path` is absolute, and has no empty, "." or ".." step and no control character.
bool keeper_path_is_valid(const char *path);
// The number that ends the name of a sequential node.
bool keeper_path_sequence(struct slice path, uint64_t *number);
