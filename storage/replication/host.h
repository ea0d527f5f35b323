// What a replica asks of the world around it: the server, or the simulator. No call may block or
// call the replica back; an outcome returns later, as an event. Arguments are borrowed.
#pragma once
#include "keeper-client/request.h"
#include "storage/replication/state.h"

struct replica_request;

// Returned unchanged with the reply to a ZooKeeper request.
struct keeper_ticket {
    uint64_t round; // a reply from an earlier round is ignored
    unsigned purpose;
    struct log_position position;
    uint64_t index;
};

// The bytes of a part that is not active: inserted, received or merged here.
struct part_copy {
    void *handle; // the host's
    struct uuid id;
    char partition[PARTITION_ID_SIZE];
    struct part_facts facts;
};

// Where to reach another replica. Its server knows it by its incarnation.
struct contact {
    const char *name, *address;
    uint64_t incarnation;
};

// A node of the log, passed on by the replica that wrote it.
struct log_notice {
    struct log_position position;
    uint64_t previous_hash;   // of the node before it
    int64_t present_since_ms; // when the receiver's is_active was last written
    struct slice bytes;       // empty if they are too many
};

enum job_kind {
    JOB_FETCH,  // whatever covers `name`, from a peer that has applied `entries` entries
    JOB_MERGE,  // `sources`, which are active, into `name`, by `recipe`; a mutation too
    JOB_SUPPLY, // the parts of `request` to a peer, which makes them durable before it answers
};

struct job {
    uint64_t id;
    enum job_kind kind;
    struct part_name name;
    const struct part_names *sources;
    const struct recipe *recipe;
    // FETCH: the host need not download bytes that it has: in a part that `name` covers, or, if
    // the part was attached, among its detached ones.
    struct hash128 digest;
    bool was_attached;
    bool is_large; // FETCH, MERGE: such jobs have their own limits, and hold up no small one
    bool durable;  // MERGE: stage the result, because the log may name this replica as its holder
    struct contact peer;
    uint64_t entries;
    const struct replica_request *request;
    uint64_t incarnation, request_number; // SUPPLY: the insert, as its peer must remember it
};

struct job_result {
    uint64_t id;
    const struct error *error; // NULL on success; ERR_NO_SUCH_DATA_PART if the peer has none
    struct part_copy copy;     // FETCH, MERGE; the replica takes it over. Zeroed if no row is left
    struct part_name name;     // FETCH: what the peer sent
    uint64_t entries;          // FETCH: how many entries the peer had applied
};

enum saved_kind { SAVED_STATE, SAVED_MARK };

struct replica_host {
    // Requests go out in order, and each gets a REPLICA_KEEPER_REPLY.
    void (*ask_keeper)(struct replica_host *host, struct keeper_ticket ticket,
                       const struct keeper_op *ops, size_t count);

    // These change the disk at once and in order. A crash may undo the latest ones, but none that
    // came before a part was staged. `activate` and `discard` end the life of a copy.
    void (*activate)(struct replica_host *host, const struct part_copy *copy,
                     const struct part_name *name);
    void (*discard)(struct replica_host *host, const struct part_copy *copy);
    void (*drop_range)(struct replica_host *host, const struct part_name *range);
    void (*save)(struct replica_host *host, enum saved_kind kind, struct slice bytes);
    // A `drop_range` and an `activate` for each copy, which nobody sees apart.
    void (*replace)(struct replica_host *host, const struct part_name *range,
                    const struct part_copy *copies, const struct part_name *names, size_t count);
    // Takes up a later version of the schema. The replica halts if that fails.
    int (*alter)(struct replica_host *host, const char *schema, struct error *err);
    // Sets aside an active part: one that a user asked for, or else that the log does not explain.
    void (*detach)(struct replica_host *host, const struct part_name *name, bool on_request);
    // Sets aside a copy that was detached, under this name, before it could be shown; or, without
    // a name, one that may have the rows of a lost part.
    void (*detach_copy)(struct replica_host *host, const struct part_copy *copy,
                        const struct part_name *name);
    // Forgets a copy, which stays on the disk if it is staged.
    void (*release)(struct replica_host *host, const struct part_copy *copy);

    // Each job gets a REPLICA_JOB_DONE, even a cancelled one.
    void (*start_job)(struct replica_host *host, const struct job *job);
    void (*cancel_job)(struct replica_host *host, uint64_t id);
    // These send a small part or a notice to a peer, with no promise and no answer.
    void (*push)(struct replica_host *host, struct contact peer, const struct part_copy *copy);
    void (*notify)(struct replica_host *host, struct contact peer, const struct log_notice *notice);

    // The request is over, and the caller's again.
    void (*answer)(struct replica_host *host, struct replica_request *request);
    // Something that an operator should find in the server's log.
    void (*warn)(struct replica_host *host, const char *message);
};
