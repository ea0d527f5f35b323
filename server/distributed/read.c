// Reading from shards. The query is sent to all of them at once, a local shard is read in process
// while they work, and one thread takes their blocks as they come. Until a shard's first rows have
// been passed on, a failure moves it to its next replica.
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "server/distributed/connections.h"
#include "server/distributed/request.h"
#include "server/distributed/sharded.h"
#include "server/executor/streams.h"

enum {
    POLL_MS = 50,
    // A working server sends progress several times a second. A replica that has said nothing at
    // all for this long is left, if there is another.
    FIRST_PACKET_TIMEOUT_MS = 3000,
};

struct shard_reader {
    const struct cluster_shard *shard;
    struct replica_order replicas;
    size_t tried;                 // the current replica is the last of these
    struct remote *remote;        // while it is being read,
    struct ordered_reader *local; // or else this
    bool has_spoken, has_given_rows;
    uint64_t heard_ms;
    struct span span; // of the current replica, if it is remote
    struct buffer failures;
};

struct shards_stream {
    struct stream stream;
    struct query *query;
    const struct cluster *cluster;
    struct shard_request *request;
    const struct shard_plan *plan;
    VECTOR(struct shard_reader) readers;
    struct pollfd *polled;  // by reader
    struct run_head *heads; // by reader: its rows that have come and not been passed on
    size_t turn;            // so that no shard waits for ever behind another
    uint64_t sequence;
};

static struct field shard_number_field = {"_shard_num"};
static void type_virtual_columns(void) { shard_number_field.type = type_of(TYPE_UINT32); }

const struct header *sharded_virtual_columns(void) {
    static const struct header header = {&shard_number_field, 1};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, type_virtual_columns);
    return &header;
}

static const struct cluster_host *host_of(const struct shard_reader *reader) {
    return reader->replicas.items[reader->tried - 1];
}

static void hang_up(struct shards_stream *self, struct shard_reader *reader,
                    const struct error *failure) {
    if (reader->span.id) request_end_span(self->request, &reader->span, host_of(reader), failure);
    reader->span.id = 0;
    if (reader->remote) connection_return(self->cluster, host_of(reader), MOVE(reader->remote));
}

static void release(void *argument) {
    struct shards_stream *self = argument;
    for (size_t i = 0; i < self->readers.count; i++) {
        hang_up(self, &self->readers.items[i], NULL);
        block_destroy(self->heads[i].block);
        buffer_cleanup(&self->readers.items[i].failures);
    }
}

// Unless the query names another cluster, a shard shares its scan among its replicas in this one.
static bool lends_cluster(const struct shards_stream *self) {
    const struct query_settings *settings = &self->query->settings;
    const struct cluster *configured = NULL;
    struct error ad_hoc;
    return settings->enable_parallel_replicas && !*settings->cluster_for_parallel_replicas &&
           !config_cluster(self->query->server->config, self->cluster->name, &configured, &ad_hoc);
}

static int open_local(struct shards_stream *self, struct shard_reader *reader, struct error *err) {
    struct query *part = query_create_part(self->query);
    part->functions.shard_number = reader->shard->number;
    part->functions.shard_count = self->cluster->shards.count;
    if (lends_cluster(self))
        snprintf(part->settings.cluster_for_parallel_replicas, SETTING_TEXT_SIZE, "%s",
                 self->cluster->name);
    if (*host_of(reader)->default_database)
        TRY(query_use(part, host_of(reader)->default_database, err));
    struct stream *stream = NULL;
    TRY(request_open_here(self->request, part, &stream, err));
    reader->local = ordered_reader_create(part, stream);
    stream_label(self->query, &self->stream, "Union", stream);
    return 0;
}

static int open_remote(struct shards_stream *self, struct shard_reader *reader, struct error *err) {
    struct wire_setting cluster = {"cluster_for_parallel_replicas", slice_of(self->cluster->name)};
    reader->span = span_begin("read shard", SPAN_CLIENT);
    TRY(connection_take(self->cluster, host_of(reader), &self->query->settings, &reader->remote,
                        err));
    reader->has_given_rows = self->plan->is_write; // from now on, it may have stored some
    reader->has_spoken = false;
    reader->heard_ms = clock_ms();
    return request_send(self->request, reader->remote,
                        (struct shard_position){reader->shard->number, self->cluster->shards.count},
                        &(struct wire_settings){&cluster, lends_cluster(self)}, &reader->span, err);
}

// Returns the failure unless another replica may be tried.
static int note_failure(struct shards_stream *self, struct shard_reader *reader,
                        struct error *err) {
    const struct cluster_host *host = host_of(reader);
    hang_up(self, reader, err);
    bool is_replicas = is_replica_failure(err->code);
    if (is_replicas) host_note(host, true);
    if (!is_replicas || reader->has_given_rows) {
        error_prefix(err, "Received from %s:%u: ", host->host, host->port);
        return error_nonzero(err->code);
    }
    buffer_printf(&reader->failures, "; %s:%u: %s", host->host, host->port, err->message);
    return 0;
}

static bool runs_in_process(const struct shards_stream *self, const struct cluster_host *host) {
    return host->is_local && self->query->settings.prefer_localhost_replica &&
           !self->plan->is_write;
}

static int try_next_replica(struct shards_stream *self, struct shard_reader *reader,
                            struct error *err) {
    while (reader->tried < reader->replicas.count) {
        reader->tried++;
        TRY(query_check(self->query, err));
        if (!(runs_in_process(self, host_of(reader)) ? open_local : open_remote)(self, reader, err))
            return 0;
        TRY(note_failure(self, reader, err));
    }
    const char *failures = buffer_text(&reader->failures);
    if (self->query->settings.skip_unavailable_shards && !self->plan->is_write) {
        log_warning("Query %s skips shard %u%s", self->query->id, reader->shard->number, failures);
        return 0;
    }
    // If the last replica is up and merely lacks the table, that is the better thing to say.
    bool is_missing = err->code == ERR_UNKNOWN_TABLE || err->code == ERR_UNKNOWN_DATABASE;
    return FAIL_HINT(err, is_missing ? err->code : ERR_ALL_CONNECTION_TRIES_FAILED,
                     "To answer from the other shards alone, set skip_unavailable_shards = 1.",
                     "No replica of shard %u of %s can answer%s", reader->shard->number,
                     self->cluster->name, failures);
}

// Nothing is run: the tables of GLOBAL JOINs are empty, and only a local shard's plan is known.
static int explain(struct shards_stream *self, struct error *err) {
    size_t remote_count = 0;
    for (size_t i = 0; i < self->readers.count; i++) {
        struct shard_reader *reader = &self->readers.items[i];
        reader->tried = 1;
        if (runs_in_process(self, host_of(reader)))
            TRY(open_local(self, reader, err));
        else
            remote_count++;
    }
    struct stream *remote = ARENA_NEW(&self->query->arena, stream);
    *remote =
        (struct stream){.lanes = 1,
                        .step = "ReadFromRemote",
                        .details = arena_printf(&self->query->arena, "on %zu shards: %s",
                                                remote_count, self->request->packet.sql.data)};
    for (size_t i = 0; i < self->plan->tables.count; i++)
        stream_label(self->query, remote, remote->step, self->plan->tables.items[i].rows);
    if (remote_count) stream_label(self->query, &self->stream, self->stream.step, remote);
    return 0;
}

static int start(struct stream *stream, struct error *err) {
    struct shards_stream *self = CONTAINER_OF(stream, struct shards_stream, stream);
    TRY(request_gather(self->request, true, err));
    for (int local = 0; local <= 1; local++) {
        for (size_t i = 0; i < self->readers.count; i++) {
            struct shard_reader *reader = &self->readers.items[i];
            if (runs_in_process(self, reader->replicas.items[0]) == local)
                TRY(try_next_replica(self, reader, err));
        }
    }
    return 0;
}

static struct block **head_of(struct shards_stream *self, const struct shard_reader *reader) {
    return &self->heads[reader - self->readers.items].block;
}

static int receive(struct shards_stream *self, struct shard_reader *reader, struct error *err) {
    AUTO(reply) reply = {0};
    if (remote_receive(reader->remote, &reply, err)) {
        TRY(note_failure(self, reader, err));
        return try_next_replica(self, reader, err);
    }
    reader->has_spoken = true;
    reader->heard_ms = clock_ms();
    if (reply.data.block && reply.data.block->rows) {
        reader->has_given_rows = true;
        TRY(request_conform(self->request, reply.data.block, err));
        *head_of(self, reader) = MOVE(reply.data.block);
    }
    if (reply.ended) {
        host_note(host_of(reader), false);
        hang_up(self, reader, NULL);
    }
    query_count_written(self->query, reply.progress.written_rows, reply.progress.written_bytes);
    query_root(self->query)->progress.total_rows += reply.progress.total_rows;
    return query_count_read(self->query, reply.progress.read_rows, reply.progress.read_bytes, err);
}

static int check_silence(struct shards_stream *self, struct shard_reader *reader,
                         struct error *err) {
    bool may_leave =
        !reader->has_spoken && !self->plan->is_write &&
        (reader->tried < reader->replicas.count || self->query->settings.skip_unavailable_shards);
    uint64_t silent_ms = clock_ms() - reader->heard_ms;
    if (may_leave) reader->remote->is_in_doubt = false; // leaving is quicker than making sure
    if (may_leave && silent_ms >= FIRST_PACKET_TIMEOUT_MS)
        error_set(err, ERR_SOCKET_TIMEOUT, "", "It has been silent for %d ms",
                  FIRST_PACKET_TIMEOUT_MS);
    else if (!connection_check(self->cluster, host_of(reader), &self->query->settings,
                               reader->remote, silent_ms, err))
        return 0;
    TRY(note_failure(self, reader, err));
    return try_next_replica(self, reader, err);
}

// Takes one packet or one local block for a shard whose head is empty. `*finished` is set once
// none of those has more.
static int step(struct shards_stream *self, bool *finished, struct error *err) {
    size_t count = self->readers.count;
    struct shard_reader *local = NULL;
    bool any_remote = false;
    for (size_t i = 0; i < count; i++) {
        struct shard_reader *reader = &self->readers.items[i];
        bool is_wanted = !self->heads[i].block;
        struct socket *socket = is_wanted && reader->remote ? reader->remote->channel.socket : NULL;
        if (!is_wanted) reader->heard_ms = clock_ms(); // it is not its turn to speak
        if (socket && input_available(&socket->input)) return receive(self, reader, err);
        self->polled[i] = (struct pollfd){socket ? socket->fd : -1, POLLIN};
        any_remote |= socket != NULL;
        if (is_wanted && reader->local) local = reader;
    }
    *finished = !any_remote && !local;
    if (any_remote) poll(self->polled, count, local ? 0 : POLL_MS);
    for (size_t i = 0; i < count; i++) {
        size_t at = self->turn++ % count;
        struct shard_reader *reader = &self->readers.items[at];
        if (self->polled[at].revents) return receive(self, reader, err);
        if (self->polled[at].fd >= 0) TRY(check_silence(self, reader, err));
    }
    if (!local) return 0;
    struct block **head = head_of(self, local);
    TRY(ordered_read(local->local, head, err));
    if (!*head) local->local = NULL;
    return *head ? request_conform(self->request, *head, err) : 0;
}

// A merge needs the next rows of every shard; otherwise those of any one will do.
static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct shards_stream *self = CONTAINER_OF(stream, struct shards_stream, stream);
    struct sort_order order = self->plan->order;
    *out = (struct chunk){NULL, self->sequence++};
    for (bool finished = false; !out->block && !finished;) {
        TRY(query_check(self->query, err));
        TRY(step(self, &finished, err));
        for (size_t i = 0; !order.count && !out->block && i < self->readers.count; i++)
            out->block = MOVE(self->heads[i].block);
    }
    return order.count ? merge_heads(order, stream->header, self->heads, self->readers.count,
                                     &out->block, err)
                       : 0;
}

static int choose_shards(const struct sharded *table, struct query *query,
                         const struct expr *filter, bool *needed, struct error *err) {
    const struct query_settings *settings = &query->settings;
    bool pruned = false;
    memset(needed, true, table->cluster->shards.count * sizeof *needed);
    if (!settings->optimize_skip_unused_shards) return 0;
    TRY(sharding_prune(table, query, filter, needed, &pruned, err));
    if (pruned || settings->force_optimize_skip_unused_shards < (table->key ? 1 : 2)) return 0;
    return FAIL_HINT(err, ERR_UNABLE_TO_SKIP_UNUSED_SHARDS,
                     "Compare the sharding key's columns with = or IN.",
                     "force_optimize_skip_unused_shards is set, but the filter rules out no shard");
}

int sharded_read(const struct sharded *table, struct query *query, const struct shard_plan *plan,
                 struct stream **out, struct error *err) {
    struct arena *arena = &query->arena;
    const struct cluster *cluster = table->cluster;
    struct shards_stream *self = ARENA_NEW(arena, shards_stream);
    *self = (struct shards_stream){{plan->header, 1, next, .start = start}, query, cluster};
    TRY(request_create(query, plan, table->target, &self->request, err));
    if (table->is_clickhouse) self->request->packet.settings.count = 0;
    bool *needed = ARENA_ARRAY(arena, bool, cluster->shards.count);
    TRY(choose_shards(table, query, plan->filter, needed, err));
    for (size_t i = 0; i < cluster->shards.count; i++) {
        const struct cluster_shard *shard = &cluster->shards.items[i];
        if (needed[i])
            ARENA_PUSH(arena, &self->readers,
                       {shard, replicas_in_order(query->server, shard, &query->settings, arena)});
    }
    self->polled = ARENA_ARRAY(arena, struct pollfd, self->readers.count);
    self->heads = ARENA_ARRAY(arena, struct run_head, self->readers.count);
    self->stream.step = "Union";
    if (plan->order.count) self->stream.details = "merges the sorted answers";
    self->plan = plan;
    arena_defer(arena, release, self);
    *out = &self->stream;
    if (!query_root(query)->only_explains) return 0;
    TRY(request_gather(self->request, false, err));
    return explain(self, err);
}
