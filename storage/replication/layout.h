// A table's nodes in ZooKeeper. G is the table's generation, in hexadecimal.
//     <path>/metadata                        the generation, and the state before the first entry
//     <path>/log/G-<segment>/log-<index>     a batch of entries; a sealed segment has version 1
//     <path>/snapshot/G                      the manifest of the latest snapshot
//     <path>/snapshot/G-<segment>-<index>-N  its chunks
//     <path>/replicas/<name>/is_active       ephemeral: the replica's presence
// Names carry the generation, so that clearing away a dropped table can never touch its successor.
#pragma once
#include "base/arena.h"
#include "keeper-client/request.h"
#include "storage/replication/state.h"

enum { KEEPER_PATH_MAX = 1024, REPLICA_NAME_MAX = 200, REPLICA_ADDRESS_SIZE = 272 };

struct node_path {
    char text[KEEPER_PATH_MAX + REPLICA_NAME_MAX + 100];
};

struct layout {
    const char *path; // shorter than KEEPER_PATH_MAX
    uint64_t generation;
};

// `suffix` is such as "log" or "metadata".
struct node_path layout_child(struct layout layout, const char *suffix);
struct node_path layout_segment(struct layout layout, uint64_t segment);
// What to create, sequentially, to append to a segment.
struct node_path layout_log_prefix(struct layout layout, uint64_t segment);
struct node_path layout_log_node(struct layout layout, struct log_position position);
struct node_path layout_manifest(struct layout layout);
struct node_path layout_chunk(struct layout layout, struct log_position position, uint64_t chunk);
struct node_path layout_replica(struct layout layout, const char *name);
struct node_path layout_presence(struct layout layout, const char *name);
// The segment in the name of a child of log/ or of a chunk; false if it is not of this generation.
bool layout_parse_segment(struct layout layout, struct slice name, uint64_t *segment);

struct metadata {
    uint64_t generation, deduplication_window;
    char *schema;
};

void metadata_cleanup(struct metadata *metadata);
MUST_CHECK int metadata_decode(struct slice bytes, struct metadata *out, struct error *err);

enum { LAYOUT_FOLDERS = 3, LAYOUT_CREATE_OPS = 3 };
// The children of `<path>` that must exist before the table does.
extern const char *const layout_folders[LAYOUT_FOLDERS];
// The transaction that makes a new table. It fails with KEEPER_NODE_EXISTS if there is one.
struct keeper_op *layout_create_ops(const char *path, const struct metadata *metadata,
                                    struct arena *arena);

struct manifest {
    struct log_position position; // of the first node that the snapshot does not include
    uint64_t chunks;              // 0 while there is no snapshot
    uint64_t hash;                // of the snapshot
    uint64_t first_segment;       // those before it may be gone
};

struct manifest manifest_of(struct slice snapshot, struct log_position position,
                            uint64_t first_segment);
struct slice snapshot_chunk(struct slice snapshot, uint64_t chunk);
void manifest_encode(const struct manifest *manifest, struct buffer *out);
MUST_CHECK int manifest_decode(struct slice bytes, struct manifest *out, struct error *err);

// What a replica tells the others about its share of the work.
struct merge_policy {
    bool may_lead;        // replicated_can_become_leader
    bool fetch_only;      // always_fetch_merged_part
    bool merges_stopped;  // SYSTEM STOP MERGES
    uint64_t threshold_s; // execute_merges_on_single_replica_time_threshold
};

struct presence {
    uint64_t incarnation, disk;
    char *address; // "host:port" of its interserver port
    struct merge_policy policy;
};

void presence_cleanup(struct presence *presence); // leaves it zeroed
void presence_encode(const struct presence *presence, struct buffer *out);
MUST_CHECK int presence_decode(struct slice bytes, struct presence *out, struct error *err);

// For the catalog.
struct saved_mark {
    uint64_t generation;
    struct log_mark mark;
};

void saved_mark_encode(const struct saved_mark *saved, struct buffer *out);
MUST_CHECK int saved_mark_decode(struct slice bytes, struct saved_mark *out, struct error *err);
