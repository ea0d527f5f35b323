#include "server/cli/client_login.h"

#include <stdlib.h>

#include "base/file.h"
#include "server/config/cluster.h"

enum { USUAL_PORT = 9000 };

static void offer(const char **field, const char *value) {
    if (!*field) *field = value;
}

static const char *from_environment(const char *name) {
    return getenv(name); // NOLINT(concurrency-mt-unsafe): nothing sets it
}

const char *path_at_home(const char *name, struct arena *arena) {
    return from_environment("HOME") ? arena_printf(arena, "%s/%s", from_environment("HOME"), name)
                                    : NULL;
}

// NULL for an empty text.
static const char *decode(struct slice text, struct arena *arena) {
    char *decoded = arena_alloc(arena, text.size + 1), *out = decoded;
    for (size_t i = 0; i < text.size; i++) {
        int high =
            text.data[i] == '%' && i + 2 < text.size ? hex_digit_value(text.data[i + 1]) : -1;
        int low = high < 0 ? -1 : hex_digit_value(text.data[i + 2]);
        *out++ = (char)(low < 0 ? text.data[i] : high * 16 + low);
        if (low >= 0) i += 2;
    }
    return text.size ? decoded : NULL;
}

int login_from_url(struct remote_options *login, const char *url, struct arena *arena,
                   struct error *err) {
    struct slice options = slice_of(url + strlen("clickhouse:"));
    if (text_starts_with(options.data, "//")) options = slice_of(options.data + 2);
    struct slice database = slice_split(&options, '?'), port = slice_split(&database, '/');
    if (memchr(port.data, '@', port.size)) {
        struct slice password = slice_split(&port, '@');
        offer(&login->user, decode(slice_split(&password, ':'), arena));
        offer(&login->password, decode(password, arena));
    }
    bool is_bracketed = port.size && *port.data == '[';
    struct slice host = slice_split(&port, is_bracketed ? ']' : ':');
    if (is_bracketed) host = SLICE(host.data + 1, host.size - 1), slice_split(&port, ':');
    offer(&login->host, decode(host, arena));
    offer(&login->database, decode(database, arena));
    login->secure |= slice_is(options, "secure") || slice_is(options, "s");
    uint64_t number = 0;
    if ((port.size && (!slice_to_u64(port, &number) || number > UINT16_MAX)) ||
        (options.size && !login->secure))
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "Expected clickhouse://[user[:password]@]host[:port][/database][?secure]");
    if (!login->port) login->port = number;
    return 0;
}

int login_from_file(struct remote_options *login, const char *path, struct arena *arena,
                    const struct xml **root, struct error *err) {
    const char *usual[] = {"clickhouse-client.xml",
                           path_at_home(".clickhouse-client/config.xml", arena)};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (!path && usual[i] && file_exists(usual[i])) path = usual[i];
    struct xml *file = NULL;
    if (path) TRY(xml_load(path, arena, &file, err));
    *root = file;
    offer(&login->host, xml_text(file, "host", NULL));
    offer(&login->user, xml_text(file, "user", NULL));
    offer(&login->password, xml_text(file, "password", NULL));
    offer(&login->database, xml_text(file, "database", NULL));
    if (!login->port) TRY(xml_port(file, "port", &login->port, err));
    return login->secure ? 0 : xml_bool(file, "secure", &login->secure, err);
}

void login_complete(struct remote_options *login) {
    offer(&login->host, from_environment("CLICKHOUSE_HOST"));
    offer(&login->user, from_environment("CLICKHOUSE_USER"));
    offer(&login->password, from_environment("CLICKHOUSE_PASSWORD"));
    offer(&login->host, "localhost");
    login->secure |= login->port == USUAL_SECURE_PORT;
    if (!login->port) login->port = login->secure ? USUAL_SECURE_PORT : USUAL_PORT;
}
