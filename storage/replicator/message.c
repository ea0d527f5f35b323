#include "storage/replicator/message.h"

#include <openssl/sha.h>

#include "storage/part/spool.h"

enum {
    PROTOCOL_VERSION = 1,
    HEADER_BYTES = 6,
    MAX_BODY_BYTES = PART_INLINE_MAX_BYTES + 1024,
    RECEIVE_BYTES = 1 << 20,
};

void message_encode(const struct message *message, struct buffer *out) {
    size_t start = out->size;
    buffer_put(out, PROTOCOL_VERSION);
    buffer_put(out, (char)message->kind);
    buffer_put_u32(out, 0);
    uint64_t words[] = {message->target,     message->incarnation, message->number,
                        message->count,      message->entries,     message->timeout_ms,
                        message->id.high,    message->id.low,      message->digest.low,
                        message->digest.high};
    buffer_append(out, words, sizeof words);
    buffer_append(out, message->text.data, message->text.size);
    uint32_t size = out->size - start - HEADER_BYTES;
    memcpy(out->data + start + 2, &size, sizeof size);
}

int message_take(struct input *input, struct message *out, bool *taken, struct error *err) {
    struct cursor in = cursor_of(SLICE(input->at, input_available(input)));
    *taken = false;
    if (cursor_left(&in) < HEADER_BYTES) return 0;
    uint8_t version = cursor_u8(&in), kind = cursor_u8(&in);
    uint32_t size = cursor_u32(&in);
    if (version != PROTOCOL_VERSION || size > MAX_BODY_BYTES)
        return FAIL_HINT(err, ERR_PROTOCOL_VERSION_MISMATCH,
                         "The interserver port is only for the replicas of ramet tables.",
                         "The other side does not speak this version of the interserver protocol");
    if (cursor_left(&in) < size) return 0;
    in.end = input->at = in.at + size;
    *out = (struct message){.kind = kind};
    uint64_t *words[] = {&out->target,     &out->incarnation, &out->number,  &out->count,
                         &out->entries,    &out->timeout_ms,  &out->id.high, &out->id.low,
                         &out->digest.low, &out->digest.high};
    for (size_t i = 0; i < COUNT_OF(words); i++) *words[i] = cursor_u64(&in);
    out->text = cursor_bytes(&in, cursor_left(&in));
    if (in.failed) return FAIL(err, ERR_CORRUPTED_DATA, "An interserver message is cut short");
    *taken = true;
    return 0;
}

int message_send(struct socket *socket, const struct message *message, struct error *err) {
    message_encode(message, &socket->output.buffer);
    return output_flush(&socket->output, err);
}

static int fail_closed(const struct socket *socket, struct error *err) {
    return FAIL(err, ERR_NETWORK_ERROR, "%s has closed the connection", socket->peer);
}

int message_expect(struct socket *socket, enum message_kind kind, struct message *out,
                   bool *refused, struct error *err) {
    for (bool taken = false;;) {
        TRY(message_take(&socket->input, out, &taken, err));
        if (taken) break;
        if (socket->input.ended) return fail_closed(socket, err);
        TRY(input_want(&socket->input, input_available(&socket->input) + 1, err));
    }
    if (out->kind == kind) return 0;
    if (out->kind != MESSAGE_ERROR || !out->number || out->number > INT16_MAX)
        return FAIL(err, ERR_UNEXPECTED_PACKET_FROM_SERVER, "%s sent an unexpected message",
                    socket->peer);
    if (refused) *refused = true;
    return error_nonzero(
        FAIL(err, (int)out->number, "%s says: %.*s", socket->peer, SLICE_ARGS(out->text)));
}

int message_answer(struct socket *socket, const struct error *failure, struct error *err) {
    struct message answer = {.kind = MESSAGE_DONE};
    if (failure)
        answer = (struct message){MESSAGE_ERROR, .number = (uint64_t)failure->code,
                                  .text = slice_of(failure->message)};
    return message_send(socket, &answer, err);
}

struct hash128 message_credentials(const char *user, const char *password) {
    AUTO(buffer) both = {0};
    buffer_put_string(&both, slice_of(user));
    buffer_put_string(&both, slice_of(password));
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)both.data, both.size, digest);
    struct hash128 credentials;
    memcpy(&credentials, digest, sizeof credentials);
    return credentials;
}

static uint64_t next_portion(const struct transfer *transfer, uint64_t left) {
    return transfer->throttle ? throttle_portion(transfer->throttle, left) : left;
}

static int count_moved(struct transfer *transfer, uint64_t bytes, struct error *err) {
    transfer->bytes += bytes;
    if (transfer->throttle) throttle_pay(transfer->throttle, bytes);
    return transfer->cancelled ? FAIL(err, ERR_ABORTED, "The transfer was cancelled") : 0;
}

int message_send_part(struct socket *socket, const struct part *part,
                      const struct part_bytes *bytes, uint64_t entries, struct transfer *transfer,
                      struct error *err) {
    // A part that is being supplied has no name yet, and may get one at any moment.
    struct part_name_text name =
        entries ? part_name_format(&part->name) : (struct part_name_text){""};
    struct message header = {MESSAGE_PART,           .count = part->size,
                             .entries = entries,     .id = part->origin,
                             .digest = part->digest, .text = slice_of(name.text)};
    message_encode(&header, &socket->output.buffer);
    for (uint64_t offset = 0, size; offset < part->size; offset += size) {
        size = next_portion(transfer, part->size - offset);
        if (!bytes->path) buffer_append(&socket->output.buffer, bytes->memory.data + offset, size);
        TRY(bytes->path ? socket_send_file(socket, bytes->fd, offset, size, err)
                        : output_flush(&socket->output, err));
        TRY(count_moved(transfer, size, err));
    }
    return 0;
}

// What is buffered, or else as much as the socket has, straight into `scratch`.
static int next_bytes(struct socket *socket, uint64_t limit, struct buffer *scratch,
                      struct slice *out, struct error *err) {
    struct input *input = &socket->input;
    size_t size = MIN(input_available(input), limit);
    if (size) {
        *out = SLICE(input->at, size);
        input->at += size;
        return 0;
    }
    size_t capacity = MIN(limit, (uint64_t)RECEIVE_BYTES);
    TRY(buffer_reserve(scratch, capacity, err));
    TRY(input->read(input, scratch->data, capacity, &size, err));
    *out = SLICE(scratch->data, size);
    return size ? 0 : fail_closed(socket, err);
}

int message_receive_part(struct socket *socket, const struct message *header,
                         struct part_store *store, struct transfer *transfer, struct part **out,
                         struct error *err) {
    AUTO(part_spool) *spool = part_spool_create(store);
    AUTO(buffer) scratch = {0};
    for (uint64_t left = header->count; left;) {
        struct slice bytes;
        TRY(next_bytes(socket, next_portion(transfer, left), &scratch, &bytes, err));
        TRY(part_spool_write(spool, bytes, err));
        left -= bytes.size;
        TRY(count_moved(transfer, bytes.size, err));
    }
    TRY(part_spool_finish(spool, &header->digest, out, err));
    (*out)->origin = header->id;
    return 0;
}
