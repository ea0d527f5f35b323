// Parallel replicas: the coordinator deals the ranges of its snapshot out in shares, reads its own
// in process while the others work, and joins the answers as those of shards.
//
// Invariant 1: each range is in exactly one share that has not failed.
// Invariant 2: nothing of a replica's answer is passed on until it has ended. So its share can be
//              dealt out again whenever it fails.
// The coordinator holds every part of the snapshot, and reads what nobody else can.
#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "server/distributed/connections.h"
#include "server/distributed/crew.h"
#include "server/distributed/ranges.h"
#include "server/distributed/request.h"
#include "server/executor/replicas.h"
#include "server/executor/spill.h"
#include "server/executor/streams.h"
#include "sql/print.h"

enum {
    POLL_MS = 50,
    // A working server sends progress several times a second.
    FIRST_PACKET_TIMEOUT_MS = 3000,
    SILENCE_TIMEOUT_MS = 10000,
    MAX_HELD_BYTES = 256 << 20, // of answers in memory; the rest waits in a file
};

enum share_state { SHARE_NEW, SHARE_ASKED, SHARE_ANSWERED, SHARE_LOCAL, SHARE_OVER };

struct share {
    enum share_state state;
    struct member *member; // NULL for this server
    struct range_list ranges;
    struct ordered_reader *local;

    struct remote *remote;
    struct span span;
    uint64_t deadline_ms; // for its next packet
    struct progress_packet progress;
    VECTOR(struct block *) held; // the beginning of its answer,
    bool spills;                 // and whether the rest is in this list:
    size_t spill_list, given;
};

struct shared_table {
    struct relation relation;
    struct snapshot *snapshot;
    struct crew crew;
};

struct shared_scan {
    struct stream stream;
    struct query *query;
    struct shared_table *table;
    struct shard_request *request;
    VECTOR(struct share *) shares;
    VECTOR(struct run_head) heads; // by share: its rows that are ready to be passed on
    struct spill *spill;
    uint64_t room_bytes, sequence;
};

static void hang_up(struct shared_scan *self, struct share *share, const struct error *failure) {
    request_end_span(self->request, &share->span, share->member->host, failure);
    connection_return(self->table->crew.cluster, share->member->host, MOVE(share->remote));
}

static void discard_answer(struct share *share) {
    EACH (block, &share->held) block_destroy(*block);
    VECTOR_FREE(&share->held);
}

static void release(void *argument) {
    struct shared_scan *self = argument;
    EACH (share, &self->shares) {
        if ((*share)->remote) hang_up(self, *share, NULL);
        discard_answer(*share);
    }
    EACH (head, &self->heads) block_destroy(head->block);
}

static void add_range(struct shared_scan *self, struct member *member, struct range range) {
    struct arena *arena = &self->query->arena;
    if (member && member->host->is_local) member = NULL;
    struct share *share = NULL;
    EACH (each, &self->shares)
        if ((*each)->state == SHARE_NEW && (*each)->member == member) share = *each;
    if (!share) {
        share = ARENA_NEW(arena, share);
        share->member = member;
        ARENA_PUSH(arena, &self->shares, share);
        ARENA_PUSH(arena, &self->heads, {0});
    }
    ARENA_PUSH(arena, &share->ranges, range);
}

static void deal(struct shared_scan *self, const struct range_list *ranges, bool to_crew) {
    EACH (range, ranges)
        add_range(self, to_crew ? crew_place(&self->table->crew, range->hash) : NULL, *range);
}

// An error that is the query's own would be met again anywhere, so that share is read here.
static void take_back(struct shared_scan *self, struct share *share, const struct error *failure) {
    const struct cluster_host *host = share->member->host;
    bool is_replicas = is_replica_failure(failure->code) || failure->code == ERR_METADATA_MISMATCH;
    log_write(is_replicas ? LOG_DEBUG : LOG_INFO, "%s:%u did not read its share of the scan: %s",
              host->host, host->port, failure->message);
    count_event(EVENT_PARALLEL_REPLICAS_UNAVAILABLE_COUNT, 1);
    hang_up(self, share, failure);
    discard_answer(share);
    share->state = SHARE_OVER;
    crew_lose(&self->table->crew, share->member, failure->code == ERR_SOCKET_TIMEOUT);
    deal(self, &share->ranges, is_replicas);
}

static uint64_t patience_ms(const struct shared_scan *self, uint64_t usual_ms) {
    return MIN(usual_ms, seconds_to_timeout_ms(self->query->settings.receive_timeout));
}

static int ask(struct shared_scan *self, struct share *share, struct error *err) {
    const struct function_context *own = &self->query->functions;
    share->state = SHARE_ASKED;
    share->span = span_begin("read ranges", SPAN_CLIENT);
    TRY(connection_take(self->table->crew.cluster, share->member->host, &self->query->settings,
                        &share->remote, err));
    struct socket *socket = share->remote->channel.socket;
    socket->receive_timeout_ms = socket->send_timeout_ms = patience_ms(self, SILENCE_TIMEOUT_MS);
    AUTO(arena) arena = {0};
    struct wire_settings ranges = snapshot_describe(self->table->snapshot, &share->ranges, &arena);
    TRY(request_send(self->request, share->remote,
                     (struct shard_position){own->shard_number, own->shard_count}, &ranges,
                     &share->span, err));
    share->deadline_ms = clock_ms() + patience_ms(self, FIRST_PACKET_TIMEOUT_MS);
    return 0;
}

static void ask_replicas(struct shared_scan *self) {
    for (size_t i = 0; i < self->shares.count; i++) { // a failure adds to them
        struct share *share = self->shares.items[i];
        struct error failure;
        if (share->state == SHARE_NEW && share->member && ask(self, share, &failure))
            take_back(self, share, &failure);
    }
}

static int open_local(struct shared_scan *self, struct share *share, struct error *err) {
    struct query *part = query_create_part(self->query);
    struct stream *stream = NULL;
    part->trusted = true; // the rights were checked as the plan was made
    snapshot_confine(self->table->snapshot, &share->ranges, part);
    TRY(request_open_here(self->request, part, &stream, err));
    share->local = ordered_reader_create(part, stream);
    share->state = SHARE_LOCAL;
    stream_label(self->query, &self->stream, self->stream.step, stream);
    return 0;
}

static int take_declined(struct shared_scan *self, struct share *share, const struct block *places,
                         struct error *err) {
    size_t part_count = self->table->snapshot->parts.count, kept = 0;
    AUTO_FREE bool *lacks = mem_alloc(part_count);
    if (places->count != 1 || places->columns[0]->type != type_of(TYPE_UINT32))
        return FAIL(err, ERR_UNEXPECTED_PACKET_FROM_SERVER, "It declined parts in another form");
    for (size_t row = 0; row < places->rows; row++)
        lacks[column_get_uint(places->columns[0], row) % part_count] = true;
    EACH (range, &share->ranges) {
        if (lacks[range->part])
            add_range(self, NULL, *range);
        else
            share->ranges.items[kept++] = *range;
    }
    share->ranges.count = kept;
    return 0;
}

static int hold(struct shared_scan *self, struct share *share, struct block **block,
                struct error *err) {
    TRY(request_conform(self->request, *block, err));
    uint64_t bytes = block_bytes(*block);
    if (!share->spills && bytes > self->room_bytes) {
        share->spills = true;
        share->spill_list = spill_add_lists(self->spill, 1);
    }
    if (share->spills) return spill_write(self->spill, share->spill_list, *block, err);
    self->room_bytes -= bytes;
    VECTOR_PUSH(&share->held, MOVE(*block));
    return 0;
}

static int receive(struct shared_scan *self, struct share *share, struct error *err) {
    AUTO(reply) reply = {0};
    TRY(remote_receive(share->remote, &reply, err));
    share->deadline_ms = clock_ms() + patience_ms(self, SILENCE_TIMEOUT_MS);
    share->progress.read_rows += reply.progress.read_rows;
    share->progress.read_bytes += reply.progress.read_bytes;
    share->progress.total_rows += reply.progress.total_rows;
    if (reply.ended) share->state = SHARE_ANSWERED;
    if (!reply.data.block || !reply.data.block->rows) return 0;
    return text_equal(reply.data.name, DECLINED_BLOCK)
               ? take_declined(self, share, reply.data.block, err)
               : hold(self, share, &reply.data.block, err);
}

// Takes the packets that have come. Only a whole answer counts as read.
static int listen_to(struct shared_scan *self, struct share *share, struct error *err) {
    struct error failure = {0};
    while (share->state == SHARE_ASKED && socket_readable(share->remote->channel.socket, 0)) {
        TRY(query_check(self->query, err));
        if (receive(self, share, &failure)) return take_back(self, share, &failure), 0;
    }
    if (share->state == SHARE_ASKED) {
        if (clock_ms() < share->deadline_ms) return 0;
        error_set(&failure, ERR_SOCKET_TIMEOUT, "", "It has fallen silent");
        return take_back(self, share, &failure), 0;
    }
    hang_up(self, share, NULL);
    count_event(EVENT_PARALLEL_REPLICAS_USED_COUNT, 1);
    query_root(self->query)->progress.total_rows += share->progress.total_rows;
    return query_count_read(self->query, share->progress.read_rows, share->progress.read_bytes,
                            err);
}

// Hears the replicas out for now, and adds to `waiting` those that have more to say.
static int listen_to_all(struct shared_scan *self, struct buffer *waiting, struct error *err) {
    for (size_t i = 0; i < self->shares.count; i++) {
        struct share *share = self->shares.items[i];
        if (share->state == SHARE_ASKED) TRY(listen_to(self, share, err));
        ask_replicas(self);
        if (share->state == SHARE_ASKED)
            buffer_append(waiting, &(struct pollfd){share->remote->channel.socket->fd, POLLIN},
                          sizeof(struct pollfd));
    }
    return 0;
}

static int read_share(struct shared_scan *self, struct share *share, struct block **out,
                      struct error *err) {
    if (share->state == SHARE_NEW) TRY(open_local(self, share, err));
    if (share->state == SHARE_LOCAL) {
        TRY(ordered_read(share->local, out, err));
    } else if (share->given < share->held.count) {
        *out = MOVE(share->held.items[share->given]);
        share->given++;
    } else if (share->spills) {
        TRY(spill_read(self->spill, share->spill_list, out, err));
    }
    if (*out) return request_conform(self->request, *out, err);
    count_event(EVENT_PARALLEL_REPLICAS_USED_COUNT, share->state == SHARE_LOCAL);
    share->state = SHARE_OVER;
    return 0;
}

// Fills one empty head, or waits a little. `*finished` is set once no other can be filled.
static int step(struct shared_scan *self, bool *finished, struct error *err) {
    AUTO(buffer) waiting = {0};
    TRY(query_check(self->query, err));
    TRY(listen_to_all(self, &waiting, err));
    for (size_t i = 0; i < self->shares.count; i++) {
        struct share *share = self->shares.items[i];
        struct run_head *head = &self->heads.items[i];
        if (!head->block && share->state != SHARE_ASKED && share->state != SHARE_OVER)
            return read_share(self, share, &head->block, err);
    }
    *finished = !waiting.size;
    if (waiting.size) poll((void *)waiting.data, waiting.size / sizeof(struct pollfd), POLL_MS);
    return 0;
}

// A merge needs the next rows of every share; otherwise those of any one will do.
static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct shared_scan *self = CONTAINER_OF(stream, struct shared_scan, stream);
    struct sort_order order = self->request->plan->order;
    *out = (struct chunk){NULL, self->sequence++};
    for (bool finished = false; !out->block && !finished;) {
        TRY(step(self, &finished, err));
        for (size_t i = 0; !order.count && !out->block && i < self->heads.count; i++)
            out->block = MOVE(self->heads.items[i].block);
    }
    return order.count ? merge_heads(order, stream->header, self->heads.items, self->heads.count,
                                     &out->block, err)
                       : 0;
}

static int start(struct stream *stream, struct error *err) {
    struct shared_scan *self = CONTAINER_OF(stream, struct shared_scan, stream);
    TRY(request_gather(self->request, true, err));
    count_event(EVENT_PARALLEL_REPLICAS_QUERY_COUNT, 1);
    self->room_bytes = memory_budget_start(self->query, MAX_HELD_BYTES).size;
    ask_replicas(self);
    return 0;
}

static int explain(struct shared_scan *self, struct error *err) {
    TRY(request_gather(self->request, false, err));
    self->stream.details = arena_printf(&self->query->arena, "%zu ranges in %zu shares: %s",
                                        self->table->snapshot->ranges.count, self->shares.count,
                                        self->request->packet.sql.data);
    EACH (share, &self->shares)
        if (!(*share)->member) TRY(open_local(self, *share, err));
    return 0;
}

static int read_shares(struct relation *relation, struct query *query,
                       const struct shard_plan *plan, struct stream **out, struct error *err) {
    struct shared_table *table = CONTAINER_OF(relation, struct shared_table, relation);
    query = query_create_part(query); // for an arena of its own, as any thread may pull it
    struct shared_scan *self = ARENA_NEW(&query->arena, shared_scan);
    *self = (struct shared_scan){
        {plan->header, 1, next, .start = start, .step = "ReadFromRemoteParallelReplicas"},
        query,
        table,
        .spill = spill_create(query, plan->header)};
    AUTO(buffer) target = {0};
    print_table_name(&target, table->snapshot->name);
    TRY(request_create(query, plan, buffer_text(&target), &self->request, err));
    arena_defer(&query->arena, release, self);
    deal(self, &table->snapshot->ranges, true);
    *out = &self->stream;
    return query_root(query)->only_explains ? explain(self, err) : 0;
}

static int describe_crew(struct relation *relation, UNUSED struct query *query,
                         struct shard_layout *out, UNUSED struct error *err) {
    const struct shared_table *table = CONTAINER_OF(relation, struct shared_table, relation);
    *out = (struct shard_layout){table->crew.cluster, table->snapshot->name};
    return 0;
}

static int share_table(struct query *query, struct table_name name, struct relation *relation,
                       const struct expr *filter, struct relation **out, struct error *err) {
    static const struct relation_methods methods = {.read_shards = read_shares,
                                                    .describe_shards = describe_crew};
    struct shared_table *table = ARENA_NEW(&query->arena, shared_table);
    table->relation = (struct relation){&methods, relation->schema, relation->virtual_columns};
    TRY(snapshot_take(query, name, relation, filter, &table->snapshot, err));
    uint64_t most = MIN(query->settings.max_parallel_replicas, table->snapshot->ranges.count);
    uint64_t least_rows = query->settings.parallel_replicas_min_number_of_rows_per_replica;
    if (least_rows) most = MIN(most, table->snapshot->rows / least_rows);
    TRY(crew_choose(query, name, most, &table->crew, err));
    if (table->crew.working > 1) *out = &table->relation;
    return 0;
}

__attribute__((constructor)) static void offer_sharing(void) { set_table_sharer(share_table); }
