#include "keeper-client/request.h"

#include "base/vector.h"

enum { SEQUENCE_DIGITS = 10 };

static char *append_text(char **at, struct slice text) {
    char *copy = *at;
    if (text.size) memcpy(copy, text.data, text.size);
    *at += text.size + 1;
    return copy;
}

// One allocation: the reply, the pointers to its children, then all text.
struct keeper_reply *keeper_reply_copy(const struct keeper_reply *reply) {
    size_t size = sizeof *reply + reply->data.size + 1;
    for (size_t i = 0; i < reply->child_count; i++)
        size += sizeof(char *) + strlen(reply->children[i]) + 1;
    struct keeper_reply *copy = mem_alloc(size);
    *copy = *reply;
    copy->children = (const char **)(copy + 1);
    char *at = (char *)(copy->children + reply->child_count);
    copy->data.data = append_text(&at, reply->data);
    for (size_t i = 0; i < reply->child_count; i++)
        copy->children[i] = append_text(&at, slice_of(reply->children[i]));
    return copy;
}

void keeper_reply_destroy(struct keeper_reply *reply) { mem_free(reply); }

bool keeper_reply_has_child(const struct keeper_reply *listing, const char *name) {
    struct {
        const char **items;
        size_t count;
    } names = {listing->children, listing->child_count};
    size_t at = VECTOR_SEEK(&names, child, strcmp(*child, name) < 0);
    return at < names.count && text_equal(names.items[at], name);
}

const char *keeper_code_text(enum keeper_code code) {
    switch (code) {
    case KEEPER_OK: return "it succeeded";
    case KEEPER_NO_NODE: return "there is no such node";
    case KEEPER_NODE_EXISTS: return "the node exists";
    case KEEPER_BAD_VERSION: return "the node has changed";
    case KEEPER_NOT_EMPTY: return "the node has children";
    case KEEPER_BAD_REQUEST: return "the path is invalid or the request is too large";
    case KEEPER_DENIED: return "access is denied";
    case KEEPER_OFFLINE: return "there is no connection";
    case KEEPER_UNKNOWN: return "the connection was lost";
    }
    UNREACHABLE();
}

int keeper_fail(enum keeper_code code, const char *path, struct error *err) {
    const char *hint = "";
    if (keeper_code_is_lost(code)) hint = "Check that ZooKeeper runs and can be reached.";
    if (code == KEEPER_DENIED) hint = "Check <identity> in the <zookeeper> configuration.";
    return FAIL_HINT(err, ERR_KEEPER_EXCEPTION, hint, "A ZooKeeper request for %s failed: %s", path,
                     keeper_code_text(code));
}

bool keeper_path_is_valid(const char *path) {
    if (path[0] != '/') return false;
    if (!path[1]) return true;
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        if (*at < ' ' || *at == 0x7f || (*at == '/' && !at[1])) return false;
    for (struct slice rest = slice_of(path + 1); rest.size;) {
        struct slice step = slice_split(&rest, '/');
        if (!step.size || slice_is(step, ".") || slice_is(step, "..")) return false;
    }
    return true;
}

bool keeper_path_sequence(struct slice path, uint64_t *number) {
    return path.size >= SEQUENCE_DIGITS &&
           slice_to_u64(SLICE(path.data + path.size - SEQUENCE_DIGITS, SEQUENCE_DIGITS), number);
}
