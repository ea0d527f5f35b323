// What servers say to each other on the interserver port. Each message is a frame:
//     0  uint8   the protocol's version
//     1  uint8   its kind
//     2  uint32  the size of the rest: the fields of `struct message`, in order
// A connection begins with HELLO. Then the caller sends one request at a time:
//     PUSH    target, id, digest; the part in `text`          no answer
//     NOTICE  target; the segment in `number`, the index in
//             `count`, the hash before it in `entries`, the
//             receiver's time in `timeout_ms`; the node in `text`   no answer
//     FETCH   target, name in `text`, entries                 PART and its bytes, or ERROR
//     SUPPLY  target, incarnation, number, count; then that
//             many PARTs, each with its bytes                 DONE or ERROR
//     SYNC    target, timeout_ms                              DONE or ERROR
//     VERIFY  target, name in `text`: it arrived damaged      no answer
#pragma once
#include "base/net.h"
#include "storage/part/store.h"
#include "storage/replicator/throttle.h"

enum message_kind {
    MESSAGE_HELLO = 1, // digest, of the user and the password
    MESSAGE_PUSH,
    MESSAGE_FETCH,
    MESSAGE_SUPPLY,
    MESSAGE_SYNC,
    MESSAGE_VERIFY,
    MESSAGE_PART, // name in `text`, id, digest, entries; `count` bytes follow the frame
    MESSAGE_DONE,
    MESSAGE_ERROR, // the code in `number`, and `text`
    MESSAGE_NOTICE,
};

struct message {
    enum message_kind kind;
    uint64_t target; // the incarnation of the replica that is meant
    uint64_t incarnation, number, count, entries, timeout_ms;
    struct uuid id;
    struct hash128 digest;
    struct slice text;
};

void message_encode(const struct message *message, struct buffer *out);
// Takes the next message from what the input has buffered, if all of it is there. Its text is valid
// until the input is read again.
MUST_CHECK int message_take(struct input *input, struct message *out, bool *taken,
                            struct error *err);
MUST_CHECK int message_send(struct socket *socket, const struct message *message,
                            struct error *err);
// Waits for a message of this kind. An ERROR becomes the failure, and sets `*refused`, if given.
MUST_CHECK int message_expect(struct socket *socket, enum message_kind kind, struct message *out,
                              bool *refused, struct error *err);
// Sends DONE, or ERROR for a `failure`.
MUST_CHECK int message_answer(struct socket *socket, const struct error *failure,
                              struct error *err);
struct hash128 message_credentials(const char *user, const char *password);

// How a part's bytes move, shared with the threads that watch or cancel that.
struct transfer {
    struct throttle *throttle; // or NULL
    _Atomic uint64_t bytes;
    atomic_bool cancelled;
};

// Sends PART and the bytes, which the caller has opened.
MUST_CHECK int message_send_part(struct socket *socket, const struct part *part,
                                 const struct part_bytes *bytes, uint64_t entries,
                                 struct transfer *transfer, struct error *err);
// Reads the bytes that follow a PART, and checks their digest.
MUST_CHECK int message_receive_part(struct socket *socket, const struct message *header,
                                    struct part_store *store, struct transfer *transfer,
                                    struct part **out, struct error *err);
