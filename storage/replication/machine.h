// The inside of a replica, shared by the files that make it up:
//     session.c   from a connection to being a member: verify, read, claim the name, join
//     peers.c     who is active, who leads, and who merges
//     reader.c    reading the log and snapshots      writer.c   appending to the log
//     copies.c    parts that wait for a name         shelf.c    the active parts
//     tasks.c     what the disk lacks                queue.c    what to do about it
//     leader.c    planning merges                    trim.c     snapshots, and removing old log
//     planning.c  mutations, and merges for the TTL    replacement.c  showing a REPLACE_RANGE whole
//     requests.c  what statements wait for           quorum.c   gathering copies for an insert
//     notices.c   telling peers what was appended
//     outcome.c   from a verdict to an answer        report.c   what an operator sees
//
// Events only record facts. `replica_settle` then compares the state with the disk and acts on the
// difference, so no piece of work depends on having seen the entry that caused it.
#pragma once
#include "storage/replication/apply.h"
#include "storage/replication/replica.h"

enum stage {
    STAGE_OFFLINE,   // no connection, or about to try again
    STAGE_VERIFYING, // that ZooKeeper still has the table and the log that were read
    STAGE_READING,   // to the end of the log
    STAGE_CLAIMING,  // is_active
    STAGE_JOINING,
    STAGE_ONLINE,
    STAGE_HALTED, // for good; `trouble` says why
};

enum purpose {
    FOR_NOTHING,
    FOR_METADATA,
    FOR_MARK,
    FOR_MANIFEST,
    FOR_OWN_PRESENCE,
    FOR_CLAIM,
    FOR_PEER,
    FOR_LOG_NODE,
    FOR_LOG_END,
    FOR_CHUNK,
    FOR_APPEND,
    FOR_TRIM,
};

struct peer {
    bool known;       // its is_active has been read in this connection
    int64_t czxid;    // of its is_active: the oldest leads
    int64_t mtime_ms; // of the same, which each of its handshakes writes
    struct presence presence;
};

struct reader {
    bool busy;     // requests are out
    bool watching; // a watch will tell of a node at `watched`
    struct log_position watched;
    struct log_position known_end; // the nodes before it exist
    uint64_t rounds_behind;        // in a row, that did not reach the end
    uint64_t lookahead;            // how many more to ask for on speculation
    uint64_t quiet_until_ms;       // nodes are coming unasked, so it sets no watch until then
    uint64_t patient_until_ms;     // for the notice of a node that is known to exist
    bool loading;                  // a snapshot, into `snapshot`
    struct manifest source;
    struct buffer snapshot;
};

struct outgoing {
    struct entry entry;
    uint64_t due_ms; // until then it only rides along with others
};

enum flight_stage { FLIGHT_NONE, FLIGHT_UNSENT, FLIGHT_SENT, FLIGHT_STORED, FLIGHT_SEALED_OUT };

// One batch is on its way at a time, and is sent again until it is seen in the log.
struct writer {
    VECTOR(struct outgoing) outbox;
    enum flight_stage stage;
    struct batch flight;
    struct buffer bytes;          // as last sent
    struct log_position position; // the segment to which it was last sent; once stored, its place
    uint64_t sends;               // tells the reply to that from those to earlier ones
    uint64_t sequence;
};

enum copy_role {
    COPY_PROMISED, // to an insert whose entry may still come
    COPY_LOOSE,    // pushed; only worth keeping for a moment
    COPY_FOUND,    // staged, and left by an earlier run
    COPY_NAMED,    // to be activated
};

struct copy {
    struct part_copy part;
    enum copy_role role;
    uint64_t incarnation, request_number; // PROMISED
    bool entry_may_be_skipped;            // PROMISED: by a snapshot
    bool is_reserve;                      // its rows may be in a merged part that is not here
    uint64_t lost_before;  // of a reserve: how many parts were lost when it became one
    uint64_t expires_ms;   // LOOSE
    struct part_name name; // NAMED
    uint64_t known_from;   // NAMED: the state knows the name from this many entries
    bool is_withheld;      // NAMED: see replacement.c
};

// What to do about a task, or why not.
enum step {
    STEP_RUNNING,
    STEP_FETCH,
    STEP_MERGE,
    STEP_ASK_EVERYONE, // no replica has the part
    WAIT_KEEPER,
    WAIT_QUEUE_STOPPED,
    WAIT_FETCHES_STOPPED,
    WAIT_MERGES_STOPPED,
    WAIT_FETCH_SLOT,
    WAIT_MERGE_SLOT,
    WAIT_READY,
    WAIT_INQUIRY,
    WAIT_RETRY,
    WAIT_MERGER,
    WAIT_NO_MERGER,
    WAIT_SOURCES,
    WAIT_PUSH,
    WAIT_HOLDER,
    WAIT_FORMER_DISK,
    WAIT_REPLACEMENT,
};

// A part that the state has or plans, and the disk lacks.
struct task {
    struct part_name name;
    struct provenance from;
    uint64_t seen_ms;
    bool wanted; // false once only a running job keeps it

    uint64_t job; // 0 while none runs
    enum job_kind job_kind;
    size_t job_peer;
    bool is_large;
    bool job_is_cancelled;
    bool job_is_obsolete; // it merges for a plan that was cancelled
    bool has_digest;      // the state has had the part, with this digest
    struct hash128 digest;
    bool has_result; // merged here, and waiting for a PART_READY
    struct part_copy result;
    bool must_fetch; // merging here gave other bytes

    uint64_t part_entry, holders;  // of the state's part, when last seen
    uint64_t lacking, unreachable; // the peers that were asked in vain in this round
    uint64_t retry_ms, backoff_ms;
    uint64_t tries, last_try_s, last_error_s;
    enum step waits_for;         // when last decided
    uint64_t waits, last_wait_s; // each new reason counts once
    char *error;
};

// This replica's side of one partition.
struct shelf {
    char id[PARTITION_ID_SIZE];
    struct named_parts parts;    // the active ones, in block order
    VECTOR(struct task *) tasks; // in name order
    VECTOR(struct due_part) due;
    uint64_t crumbs_wait_until_ms; // see leader.c
    bool needs_plan;
};

enum pending_stage {
    PENDING_NEW,
    PENDING_GATHERING, // copies for a quorum
    PENDING_LOGGING,   // its entry is in the outbox or in flight
    PENDING_MERGING,   // OPTIMIZE, until the state has the results
    PENDING_PARTS,     // until `awaited` are active
};

struct supply {
    uint64_t job;
    size_t peer;
    uint64_t incarnation;
};

struct pending {
    struct replica_request *request;
    uint64_t number;
    enum pending_stage stage;
    uint64_t began_ms;
    VECTOR(struct supply) supplies; // running
    VECTOR(uint64_t) copies;        // the incarnations that have confirmed
    uint64_t confirmed, refused;    // sets of peers
    uint64_t ask_again_ms;
    char *refusal;
    struct part_names awaited;
};

enum trim_stage {
    TRIM_IDLE,
    TRIM_WRITING,
    TRIM_PUBLISHING,
    TRIM_LISTING_CHUNKS,
    TRIM_LISTING_SEGMENTS,
    TRIM_LISTING_NODES,
    TRIM_REMOVING,
};

struct trim {
    enum trim_stage stage;
    uint64_t retry_ms;
    struct manifest manifest; // being written, or swept behind
    struct buffer snapshot;
    uint64_t chunks_written;
    uint64_t swept_segment; // nothing is left that the manifest of this segment made obsolete
    uint64_t segment;       // being removed
    VECTOR(char *) doomed;  // paths, removed from the end
};

struct replica {
    struct replica_host *host;
    struct replica_time time;
    uint64_t wake_ms;
    char *path, *name, *address, *schema;
    uint64_t schema_version; // that the host has
    uint64_t disk, replaced_disk, incarnation, nodes_per_segment, max_push_bytes;
    struct hash128 reset_token;
    uint64_t deduplication_window; // for a RESET
    struct replica_settings settings;

    enum stage stage;
    uint64_t round;  // of ZooKeeper requests; a new one begins with each handshake
    int64_t session; // 0 without a connection
    int64_t claimed; // the session that owns this replica's is_active, or 0
    bool expired;    // the last session has ended, and no other has begun
    uint64_t offline_since_ms, retry_ms;
    struct error trouble; // why it is not online
    bool mark_is_missing, table_is_gone;
    bool can_be_restored; // it has halted because ZooKeeper lost its log
    bool established;     // this disk has been a member
    bool joined;          // this incarnation is one
    bool leaving;         // it has asked to be one no more
    uint64_t resets;      // of the state, when it was established
    size_t slot;

    struct table_state state;
    struct table_state former;  // of the lost generation, while it is being restored
    struct log_mark saved_mark; // what is on the disk depends on no later node
    uint64_t saved_segment;
    uint64_t reported_losses, last_update_s;
    struct manifest manifest;
    int32_t manifest_version;

    struct peer peers[MAX_REPLICAS];
    uint64_t active; // the members whose current incarnation is present
    size_t last_merger;

    struct reader reader;
    struct writer writer;
    struct trim trim;
    VECTOR(struct copy) copies;
    VECTOR(struct shelf *) shelves; // by id
    bool needs_saving;              // the state has changed in a way that a restore must know of
    bool needs_audit;               // of the active parts against the state
    bool queue_changed, needs_plan;
    uint64_t queue_wake_ms, plan_wake_ms;
    size_t running[JOB_SUPPLY][2]; // fetches and merges: small, and large
    uint64_t jobs_started, requests_taken;
    uint64_t last_supplied;           // the latest request whose parts a peer may be keeping
    VECTOR(struct pending *) pending; // oldest first
};

// replica.c
void machine_ask(struct replica *replica, enum purpose purpose, struct keeper_ticket detail,
                 const struct keeper_op *ops, size_t count);
void machine_read(struct replica *replica, enum purpose purpose, struct keeper_ticket detail,
                  enum keeper_op_kind kind, struct node_path path, bool watch);
// Whether `when_ms` has come; if not, the replica is woken then.
bool machine_is_due(struct replica *replica, uint64_t when_ms);
PRINTF(2, 3) void machine_warn(struct replica *replica, const char *format, ...);
// Saves how far the log has been read. It precedes any change to the active parts.
void machine_save_mark(struct replica *replica);
void machine_save_state(struct replica *replica);
// The state has moved on: by one node, or by a snapshot.
void machine_on_verdict(void *replica, const struct batch *batch, const struct entry *entry,
                        struct verdict verdict);
void machine_on_snapshot(struct replica *replica);

#define NO_DETAIL ((struct keeper_ticket){0})

static inline struct layout machine_layout(const struct replica *replica) {
    return (struct layout){replica->path, replica->state.generation};
}
static inline bool machine_is_reading(const struct replica *replica) {
    return replica->stage >= STAGE_READING && replica->stage <= STAGE_ONLINE;
}
// The other active replicas.
static inline uint64_t machine_others(const struct replica *replica) {
    return replica->active & ~slot_bit(replica->slot);
}

// session.c
void session_on_event(struct replica *replica, const struct keeper_event *event);
void session_on_reply(struct replica *replica, enum purpose purpose,
                      const struct keeper_reply *reply);
// Begins the handshake again in a moment, because a request failed in a way that it should not.
void session_restart(struct replica *replica, enum keeper_code code);
// Stops for good, for the reason in `replica->trouble`.
void session_halt(struct replica *replica);
// Halts if the log says that this replica is no longer what it believes.
void session_check_standing(struct replica *replica);
void session_on_log_end(struct replica *replica);
void session_publish(struct replica *replica);
void session_withdraw(struct replica *replica);
void session_settle(struct replica *replica);

// rejoin.c
// Why a replica that is being restored cannot join the table as it is now.
MUST_CHECK int rejoin_check(const struct replica *replica, struct error *err);
// The next of what it has to tell the state before it joins; none once it has told all.
struct entries rejoin_offers(struct replica *replica);

// peers.c
void peers_read(struct replica *replica, uint64_t slots);
void peers_on_reply(struct replica *replica, size_t slot, const struct keeper_reply *reply);
void peers_on_change(struct replica *replica, const char *path);
void peers_update(struct replica *replica);
bool peers_are_known(const struct replica *replica);
// The replica among `slots` that has been active for longest, or NO_SLOT.
size_t peers_oldest(const struct replica *replica, uint64_t slots);
const struct merge_policy *peers_policy(const struct replica *replica, size_t slot);
struct contact peers_contact(const struct replica *replica, size_t slot); // of an active one
size_t peers_leader(const struct replica *replica);
// The active replicas that may merge.
uint64_t peers_mergers(const struct replica *replica);
// Appends their names, with commas.
void peers_print(const struct replica *replica, uint64_t slots, struct buffer *out);

// reader.c
void reader_reset(struct replica *replica);
void reader_on_change(struct replica *replica, const char *path);
void reader_on_reply(struct replica *replica, struct keeper_ticket ticket,
                     const struct keeper_reply *reply);
// A node exists at `position`. `bytes` are its contents, or empty if they are not at hand.
void reader_learn(struct replica *replica, struct log_position position, struct slice bytes);
// Likewise for one that came without a read, so that more may.
void reader_hear(struct replica *replica, struct log_position position, struct slice bytes);
void reader_settle(struct replica *replica);

// notices.c
// Tells the peers that the next node has these bytes.
void notices_send(struct replica *replica, struct slice bytes);
void notices_take(struct replica *replica, const struct log_notice *notice);

// writer.c
// Takes over the entry, and appends it within `linger_ms`.
void writer_add(struct replica *replica, struct entry entry, uint64_t linger_ms);
// Takes over and sends entries that precede membership. No batch is on its way.
void writer_join(struct replica *replica, struct entries entries);
// Whether an entry of this kind about a part that overlaps `name` is yet to be applied.
bool writer_has(const struct replica *replica, enum entry_kind kind, const struct part_name *name);
size_t writer_count(const struct replica *replica, enum entry_kind kind);
// Takes back a request's entry; false if it has been sent.
bool writer_recall(struct replica *replica, uint64_t request);
// Takes back a PART_READY that another replica has made needless.
void writer_recall_ready(struct replica *replica, uint64_t cites);
void writer_on_reply(struct replica *replica, const struct keeper_reply *reply);
// Applies the batch on its way if it is stored, and all before it is applied.
void writer_apply_own(struct replica *replica);
void writer_on_batch(struct replica *replica, const struct batch *batch);
void writer_on_snapshot(struct replica *replica);
void writer_settle(struct replica *replica);
void writer_cleanup(struct writer *writer);

// copies.c
void copies_add(struct replica *replica, struct copy copy);
void copies_on_delivery(struct replica *replica, const struct delivery *delivery);
void copies_on_insert(struct replica *replica, const struct entry *entry, struct verdict verdict);
// Discards those of a request of this replica that will never be logged.
void copies_abandon(struct replica *replica, uint64_t request_number);
void copies_on_snapshot(struct replica *replica);
void copies_settle(struct replica *replica);

// shelf.c
struct shelf *shelf_find(const struct replica *replica, const char *id); // or NULL
struct shelf *shelf_add(struct replica *replica, const char *id);
// These accept a NULL shelf.
const struct named_part *shelf_covering(const struct shelf *shelf, const struct part_name *name);
bool shelf_holds(const struct shelf *shelf, const struct part_name *name); // exactly that part
// Changes only the shelf's picture. False if an active part is in the way.
bool shelf_place(struct shelf *shelf, const struct part_copy *copy, const struct part_name *name);
// The host is told in any case of the parts that it is to keep aside.
void shelf_drop_within(struct replica *replica, struct shelf *shelf, const struct part_name *range,
                       bool tells_host);
// Makes the copy active, or discards it if an active part is in its way.
void shelf_activate(struct replica *replica, const struct part_copy *copy,
                    const struct part_name *name);
void shelf_on_damage(struct replica *replica, const struct damage_report *damage);
void shelf_on_due(struct replica *replica, const struct due_part *due);
// Removes the parts that the log has dropped.
void shelf_drop_old(struct replica *replica, const struct state_partition *partition);
// Detaches the parts that the log does not explain.
void shelf_audit(struct replica *replica);
// Tells each inquiry in the partition what the shelf has.
void shelf_answer_inquiries(struct replica *replica, const struct state_partition *partition);
bool shelf_has_answered(const struct replica *replica, const struct state_part *part);

// replacement.c
// Whether a copy of this name must wait, because the shelf shows the rows that it replaces.
bool replacement_withholds(const struct replica *replica, const struct part_name *name);
// Whether the shelf keeps its dropped parts for now.
bool replacement_is_pending(const struct replica *replica, const struct state_partition *partition);
// The copy, withheld, that has this part; or NULL.
struct copy *replacement_find(const struct replica *replica, const struct part_name *name);
void replacement_settle(struct replica *replica);

// tasks.c
struct task *task_find(const struct shelf *shelf, const struct part_name *name); // or NULL
// Makes the partition's tasks match what the state has and the shelf lacks.
void tasks_derive(struct replica *replica, const struct state_partition *partition);
void tasks_on_ready(struct replica *replica, const struct entry *entry);
void tasks_on_job(struct replica *replica, const struct job_result *result);
// The peers have changed, so asking them may now succeed.
void tasks_retry_fetches(struct replica *replica);
void tasks_clear(struct replica *replica, struct shelf *shelf);

// queue.c
struct decision {
    enum step step;
    uint64_t peers;    // whom it fetches from or waits for
    uint64_t until_ms; // when to decide again even if nothing happens; or NEVER
};

// Changes nothing, so that the reason shown for a wait is the reason for it.
struct decision queue_decide(const struct replica *replica, const struct shelf *shelf,
                             const struct task *task);
void queue_settle(struct replica *replica);

// leader.c
// Whether the part may be merged, and an active replica is known to hold it.
bool leader_can_reach(const struct replica *replica, const struct state_part *part);
// The partition in which OPTIMIZE without FINAL has most to merge, or NULL.
const struct state_partition *leader_pick_partition(const struct replica *replica, const char *id);
void leader_settle(struct replica *replica);
// For planning.c. This one names the merger, and takes over the entry.
void leader_propose(struct replica *replica, struct entry entry, uint64_t linger_ms);
bool leader_is_free(const struct replica *replica, const struct state_partition *partition,
                    const struct state_part *part);
// Has every partition looked at again in so many seconds.
void leader_wake_in(struct replica *replica, uint64_t seconds);

// planning.c. Each returns whether it has planned anything.
bool plan_mutations(struct replica *replica, const struct state_partition *partition,
                    uint64_t room);
bool plan_expiry(struct replica *replica, const struct state_partition *partition, size_t first);

// trim.c
void trim_reset(struct trim *trim);
void trim_on_reply(struct replica *replica, const struct keeper_reply *reply);
void trim_settle(struct replica *replica);

// requests.c
void requests_take(struct replica *replica, struct replica_request *request);
void requests_cancel(struct replica *replica, const struct replica_request *request);
void requests_on_verdict(struct replica *replica, const struct entry *entry,
                         struct verdict verdict);
// The entry was applied while the replica was not reading.
void requests_on_unseen_verdict(struct replica *replica, const struct entry *entry);
void requests_fail_all(struct replica *replica, const struct error *cause);
// The lowest number of a request whose entry is not yet in a batch.
uint64_t requests_first_open(const struct replica *replica);
void requests_settle(struct replica *replica);

// outcome.c: what follows a verdict. Each returns an error code, or sets the pending's stage.
MUST_CHECK int outcome_begin(struct replica *replica, struct pending *pending,
                             const struct entry *entry, struct verdict verdict);
MUST_CHECK int outcome_check(struct replica *replica, struct pending *pending, bool *done);
// Why an OPTIMIZE could never finish as things are.
MUST_CHECK int outcome_check_can_merge(const struct replica *replica, struct error *err);

// quorum.c
uint64_t quorum_size(const struct replica *replica, const struct replica_request *request);
// Hands the parts to peers until enough have confirmed.
MUST_CHECK int quorum_gather(struct replica *replica, struct pending *pending, bool *reached);
// False if the job is not one of these.
bool quorum_on_job(struct replica *replica, const struct job_result *result);
void quorum_cancel_jobs(struct replica *replica, struct pending *pending);
