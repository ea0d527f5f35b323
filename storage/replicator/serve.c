// Answers to other replicas. A refusal is an ERROR message, and leaves the connection usable.
#include "base/clock.h"
#include "storage/part/spool.h"
#include "storage/replicator/internal.h"
#include "storage/table/moves.h"

enum { CATCH_UP_TIMEOUT_MS = 2000, THROTTLED_READER_TIMEOUT_MS = 600000 };

static const struct patience UNLIMITED = {0};

// Only on the loop.
static const char *sender_name(const struct runner *runner, uint64_t incarnation) {
    if (!runner->replica) return "";
    const struct table_state *state = replica_state(runner->replica);
    return state_member_name(state, state_slot_of_incarnation(state, incarnation));
}

int serve_push(struct runner *runner, const struct message *push, struct error *err) {
    if (push->text.size > PART_INLINE_MAX_BYTES)
        return FAIL(err, ERR_CORRUPTED_DATA, "A pushed part is too large");
    AUTO(part_spool) *spool = part_spool_create(table_place(runner->table, NULL, push->text.size));
    struct part *part = NULL;
    TRY(part_spool_write(spool, push->text, err));
    TRY(part_spool_finish(spool, &push->digest, &part, err));
    part->origin = push->id;
    struct part_copy copy = host_hold(part, sender_name(runner, push->incarnation), 0);
    runner_deliver(runner, (struct delivery){.parts = &copy, .part_count = 1});
    return 0;
}

void serve_notice(struct runner *runner, const struct message *message) {
    struct log_notice notice = {{message->number, message->count},
                                message->entries,
                                (int64_t)message->timeout_ms,
                                message->text};
    if (runner->replica)
        runner_step(runner, (struct replica_event){REPLICA_NOTICE, .notice = notice});
}

static int parse_name(const struct message *request, struct part_name *out, struct error *err) {
    if (part_name_parse(request->text, out)) return 0;
    return FAIL(err, ERR_BAD_DATA_PART_NAME, "The request has no valid part name");
}

// Also learns how many entries explain the part. The caller may be ahead in the log, so a part that
// is not here is looked for again once this replica has read as far.
static int find_part(struct runner *runner, const struct message *request, struct part **out,
                     uint64_t *entries, struct error *err) {
    struct part_name name;
    TRY(parse_name(request, &name, err));
    struct replica_request catch_up = {REQUEST_CATCH_UP, CATCH_UP_TIMEOUT_MS,
                                       .entries = request->entries};
    if (!(*out = table_covering_part(runner->table, &name))) {
        TRY(runner_call(runner, &catch_up, UNLIMITED, err));
        *out = table_covering_part(runner->table, &name);
    }
    if (!*out)
        return FAIL(err, ERR_NO_SUCH_DATA_PART, "Replica %s does not have the part", runner->name);
    *entries = request->entries;
    if (part_name_equal(&(*out)->name, &name)) return 0;
    catch_up.entries = 0;
    TRY(runner_call(runner, &catch_up, UNLIMITED, err));
    *entries = catch_up.entries_seen;
    return 0;
}

static int serve_fetch(struct runner *runner, struct socket *socket, const struct message *request,
                       struct error *err) {
    AUTO(part) *part = NULL;
    AUTO(part_bytes) bytes = {0};
    uint64_t entries = 0;
    struct error refusal;
    if (find_part(runner, request, &part, &entries, &refusal))
        return message_answer(socket, &refusal, err);
    int code = part_open(part, &bytes, &refusal);
    if (code) {
        if (part_error_is_damage(code)) runner_replace_damaged(runner, part);
        return message_answer(socket, &refusal, err);
    }
    socket->send_timeout_ms = THROTTLED_READER_TIMEOUT_MS;
    code = message_send_part(socket, part, &bytes, entries,
                             &(struct transfer){.throttle = &runner->send_limit}, err);
    if (code == ERR_CANNOT_READ_ALL_DATA) runner_replace_damaged(runner, part);
    return code;
}

static int serve_verify(struct runner *runner, const struct message *request, struct error *err) {
    struct part_name name;
    TRY(parse_name(request, &name, err));
    AUTO(part) *part = table_covering_part(runner->table, &name);
    struct error damage;
    if (part && part_verify(part, &damage) && part_error_is_damage(damage.code)) {
        runner->host.warn(&runner->host, damage.message);
        runner_replace_damaged(runner, part);
    }
    return 0;
}

struct supplied {
    struct runner *runner;
    const struct message *request;
    struct part_list parts;
    uint64_t duration_ms;
    bool accepted;
};

static void supplied_cleanup(struct supplied *supplied) { part_list_cleanup(&supplied->parts); }

static void deliver_on_loop(void *argument) {
    struct supplied *supplied = argument;
    const struct message *request = supplied->request;
    const char *sender = sender_name(supplied->runner, request->incarnation);
    AUTO_VECTOR(struct part_copy) copies = {0};
    EACH (part, &supplied->parts)
        VECTOR_PUSH(&copies, host_hold(part_ref(*part), sender, supplied->duration_ms));
    runner_deliver(supplied->runner,
                   (struct delivery){copies.items, copies.count, request->incarnation,
                                     request->number, &supplied->accepted});
}

static int receive_supply(struct supplied *supplied, struct socket *socket, struct error *err) {
    struct runner *runner = supplied->runner;
    const struct message *request = supplied->request;
    uint64_t started_ms = clock_ms();
    if (request->count > MAX_PARTS_PER_INSERT || !request->incarnation)
        return FAIL(err, ERR_CORRUPTED_DATA, "The request is malformed");
    for (uint64_t i = 0; i < request->count; i++) {
        struct message header;
        struct part *part = NULL;
        TRY(message_expect(socket, MESSAGE_PART, &header, NULL, err));
        TRY(message_receive_part(socket, &header, table_place(runner->table, NULL, header.count),
                                 &(struct transfer){0}, &part, err));
        VECTOR_PUSH(&supplied->parts, part);
    }
    TRY(table_stage(runner->table, &supplied->parts, err));
    supplied->duration_ms = clock_ms() - started_ms;
    loop_call(runner->replicator->loop, deliver_on_loop, supplied);
    if (supplied->accepted) return 0;
    return FAIL(err, ERR_ABORTED, "It takes no parts: it is starting, or has stopped fetches");
}

// After a failure some parts may be unread, so the connection ends.
static int serve_supply(struct runner *runner, struct socket *socket, const struct message *request,
                        struct error *err) {
    AUTO(supplied) supplied = {.runner = runner, .request = request};
    struct error ignored;
    if (!receive_supply(&supplied, socket, err)) return message_answer(socket, NULL, err);
    int unheard UNUSED = message_answer(socket, err, &ignored);
    return err->code;
}

static int check_caller(void *socket, struct error *err) {
    return socket_readable(socket, 0) ? FAIL(err, ERR_ABORTED, "The caller has left") : 0;
}

static int serve_sync(struct runner *runner, struct socket *socket, const struct message *request,
                      struct error *err) {
    struct replica_request sync = {REQUEST_SYNC, request->timeout_ms, .sync_depth = SYNC_MERGES};
    struct error refusal;
    int code = runner_call(runner, &sync, (struct patience){check_caller, socket}, &refusal);
    return message_answer(socket, code ? &refusal : NULL, err);
}

int serve_request(struct runner *runner, struct socket *socket, const struct message *request,
                  struct error *err) {
    if (request->kind == MESSAGE_FETCH) return serve_fetch(runner, socket, request, err);
    if (request->kind == MESSAGE_SUPPLY) return serve_supply(runner, socket, request, err);
    if (request->kind == MESSAGE_SYNC) return serve_sync(runner, socket, request, err);
    if (request->kind == MESSAGE_VERIFY) return serve_verify(runner, request, err);
    return FAIL(err, ERR_UNKNOWN_PACKET_FROM_CLIENT, "Unknown interserver request %d",
                (int)request->kind);
}
