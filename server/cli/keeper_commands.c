#include "server/cli/keeper_commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"

enum { NODES_AT_ONCE = 256 };

int keeper_read(struct keeper *keeper, enum keeper_op_kind kind, const char *path,
                struct keeper_reply **out, struct error *err) {
    enum keeper_code code = keeper_call(keeper, &(struct keeper_op){kind, path}, 1, out);
    return code ? error_nonzero(keeper_fail(code, path, err)) : 0;
}

static char *child_path(const char *path, const char *name) {
    return mem_printf("%s%s%s", path, path[1] ? "/" : "", name);
}

struct time_text {
    char text[32];
};

static struct time_text time_of(time_t seconds) {
    struct time_text out = {""};
    struct tm parts;
    if (gmtime_r(&seconds, &parts)) strftime(out.text, sizeof out.text, "%F %T", &parts);
    return out;
}

// A node's bytes must not drive the terminal.
static void print_bytes(struct slice bytes) {
    bool escapes = isatty(STDOUT_FILENO);
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char byte = bytes.data[i];
        printf(escapes && byte < ' ' && byte != '\n' && byte != '\t' ? "\\x%02x" : "%c", byte);
    }
}

int keeper_print_children(struct keeper *keeper, const char *path, struct error *err) {
    AUTO(keeper_reply) *listing = NULL;
    TRY(keeper_read(keeper, KEEPER_LIST, path, &listing, err));
    for (size_t i = 0; i < listing->child_count; i++) puts(listing->children[i]);
    return 0;
}

int keeper_print_data(struct keeper *keeper, const char *path, struct error *err) {
    AUTO(keeper_reply) *node = NULL;
    TRY(keeper_read(keeper, KEEPER_GET, path, &node, err));
    print_bytes(node->data);
    if (!node->data.size || node->data.data[node->data.size - 1] != '\n') putchar('\n');
    return 0;
}

int keeper_print_stat(struct keeper *keeper, const char *path, struct error *err) {
    AUTO(keeper_reply) *node = NULL;
    TRY(keeper_read(keeper, KEEPER_EXISTS, path, &node, err));
    const struct keeper_stat *stat = &node->stat;
    printf("cZxid = %" PRId64 "\nmZxid = %" PRId64 "\npZxid = %" PRId64
           "\nctime = %s UTC\nmtime = %s UTC\n"
           "version = %d\ncversion = %d\naversion = %d\nephemeralOwner = %" PRId64
           "\ndataLength = %d\nnumChildren = %d\n",
           stat->czxid, stat->mzxid, stat->pzxid, time_of(stat->ctime_ms / 1000).text,
           time_of(stat->mtime_ms / 1000).text, stat->version, stat->cversion, stat->aversion,
           stat->ephemeral_owner, stat->data_length, stat->child_count);
    return 0;
}

// A node that has gone meanwhile, or is closed to this client, is shown without children.
static int print_below(struct keeper *keeper, const char *path, const struct keeper_reply *listing,
                       const char *indent, struct error *err) {
    for (size_t i = 0; i < listing->child_count; i++) {
        bool is_last = i + 1 == listing->child_count;
        AUTO_FREE char *child = child_path(path, listing->children[i]);
        AUTO_FREE char *deeper = mem_printf("%s%s", indent, is_last ? "    " : "│   ");
        AUTO(keeper_reply) *inner = NULL;
        int code = keeper_read(keeper, KEEPER_LIST, child, &inner, err);
        if (code && keeper_code_is_lost(inner->code)) return code;
        printf("%s%s %s%s\n", indent, is_last ? "└──" : "├──", listing->children[i],
               inner->code == KEEPER_DENIED  ? " (no access)"
               : inner->stat.ephemeral_owner ? " (ephemeral)"
                                             : "");
        if (!code) TRY(print_below(keeper, child, inner, deeper, err));
    }
    return 0;
}

int keeper_print_tree(struct keeper *keeper, const char *path, struct error *err) {
    AUTO(keeper_reply) *listing = NULL;
    TRY(keeper_read(keeper, KEEPER_LIST, path, &listing, err));
    puts(path);
    return print_below(keeper, path, listing, "", err);
}

static struct slice field_of(struct slice fields, const char *key) {
    while (fields.size) {
        struct slice value = slice_split(&fields, ' ');
        if (slice_is(slice_split(&value, '='), key)) return value;
    }
    return slice_of("");
}

// Leaves out the numbers that only the replicas compare.
static void print_fields(struct slice fields) {
    static const char *const unshown[] = {"request", "token",       "digest",
                                          "id",      "incarnation", "disk"};
    while (fields.size) {
        struct slice value = slice_split(&fields, ' '), key = slice_split(&value, '=');
        bool is_shown = true;
        for (size_t i = 0; i < COUNT_OF(unshown); i++) is_shown &= !slice_is(key, unshown[i]);
        if (!is_shown) continue;
        printf(slice_is(key, "name") ? " " : " %.*s=", SLICE_ARGS(key));
        for (size_t i = 0; i < value.size; i++) {
            bool is_escape = value.data[i] == '%' && i + 2 < value.size;
            int byte = is_escape ? hex_digit_value(value.data[i + 1]) * 16 +
                                       hex_digit_value(value.data[i + 2])
                                 : (unsigned char)value.data[i];
            putchar(byte < ' ' ? ' ' : byte);
            i += is_escape ? 2 : 0;
        }
    }
    putchar('\n');
}

// A line for each entry, and an indented one for each of its parts.
static void print_batch(const char *position, struct slice records) {
    struct slice replica = slice_of("");
    uint64_t time_s = 0;
    slice_split(&records, '\n'); // the version
    while (records.size) {
        struct slice fields = slice_split(&records, '\n'), word = slice_split(&fields, ' ');
        if (slice_is(word, "BATCH")) {
            replica = field_of(fields, "replica");
            slice_to_u64(field_of(fields, "time_s"), &time_s);
        } else if (slice_is(word, "NEW") || slice_is(word, "PART")) {
            printf("%*s", (int)(strlen(position) + replica.size) + 28, "");
            print_fields(fields);
        } else if (!slice_is(word, "COPY")) {
            printf("%s  %s  %.*s  %.*s", position, time_of((time_t)time_s).text,
                   SLICE_ARGS(replica), SLICE_ARGS(word));
            print_fields(fields);
        }
    }
}

static uint64_t number_at_end(const char *name) {
    return strtoull(strrchr(name, '-') ? strrchr(name, '-') + 1 : name, NULL, 10);
}

// The leader may trim nodes while they are read.
static int print_segment(struct keeper *keeper, const char *path, struct error *err) {
    AUTO(keeper_reply) *listing = NULL;
    int code = keeper_read(keeper, KEEPER_LIST, path, &listing, err);
    if (code) return listing->code == KEEPER_NO_NODE ? 0 : code;
    for (size_t first = 0; first < listing->child_count && !code; first += NODES_AT_ONCE) {
        AUTO(arena) arena = {0};
        struct keeper_op reads[NODES_AT_ONCE];
        struct keeper_reply *replies[NODES_AT_ONCE];
        size_t count = MIN(listing->child_count - first, (size_t)NODES_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            reads[i] = (struct keeper_op){
                KEEPER_GET, arena_printf(&arena, "%s/%s", path, listing->children[first + i])};
        keeper_call_each(keeper, reads, count, replies);
        for (size_t i = 0; i < count; i++) {
            AUTO(keeper_reply) *node = replies[i];
            if (!code && node->code && node->code != KEEPER_NO_NODE)
                code = keeper_fail(node->code, reads[i].path, err);
            if (!code && !node->code)
                print_batch(arena_printf(&arena, "%" PRIu64 "/%04" PRIu64, number_at_end(path),
                                         number_at_end(reads[i].path)),
                            node->data);
        }
    }
    return code;
}

static int compare_segments(const void *a, const void *b) {
    return COMPARE(number_at_end(*(const char *const *)a), number_at_end(*(const char *const *)b));
}

int keeper_print_log(struct keeper *keeper, const char *path, struct error *err) {
    AUTO_FREE char *folder = child_path(path, "log");
    AUTO(keeper_reply) *segments = NULL;
    if (keeper_read(keeper, KEEPER_LIST, folder, &segments, err)) {
        if (segments->code == KEEPER_NO_NODE)
            snprintf(err->hint, sizeof err->hint,
                     "system.replicas has each table's zookeeper_path.");
        return error_nonzero(err->code);
    }
    if (segments->child_count)
        qsort(segments->children, segments->child_count, sizeof *segments->children,
              compare_segments);
    for (size_t i = 0; i < segments->child_count; i++) {
        AUTO_FREE char *segment = child_path(folder, segments->children[i]);
        TRY(print_segment(keeper, segment, err));
    }
    return 0;
}
