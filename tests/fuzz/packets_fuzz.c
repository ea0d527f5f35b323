// All that a client sends on one connection: HTTP if it starts with a capital, otherwise native.
#include <sys/socket.h>

#include "base/file.h"
#include "server/listeners/connection.h"
#include "tests/fuzz/harness.h"

static int discard(UNUSED struct output *output, UNUSED struct slice bytes,
                   UNUSED struct error *err) {
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size || memmem(data, size, "sleep", 5)) return 0;
    int ends[2];
    struct error err;
    ASSERT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    AUTO_FD client = ends[0];
    AUTO(socket) *socket = socket_adopt(ends[1]);
    socket->output.write = discard;
    ASSERT(!file_write(client, "the socket", SLICE(data, size), &err));
    shutdown(client, SHUT_WR);
    const struct protocol *protocol =
        data[0] >= 'A' && data[0] <= 'Z' ? &http_protocol : &native_protocol;
    struct connection connection = {fuzz_server(), socket, "127.0.0.1"};
    while (protocol->serve(&connection)) continue;
    if (protocol->release) protocol->release(&connection);
    return 0;
}
