// Where the client connects and as whom, from what is not an option of its own.
#pragma once
#include "server/config/xml.h"
#include "server/wire/remote.h"

// Each fills in only what is still NULL or 0, with texts in `arena`.

// clickhouse://[user[:password]@]host[:port][/database][?secure]
MUST_CHECK int login_from_url(struct remote_options *login, const char *url, struct arena *arena,
                              struct error *err);
// From `path`, or for NULL the first of clickhouse-client's usual files. `*root` is its contents.
MUST_CHECK int login_from_file(struct remote_options *login, const char *path, struct arena *arena,
                               const struct xml **root, struct error *err);
// CLICKHOUSE_HOST and the like, and then the defaults.
void login_complete(struct remote_options *login);
// `name` in the user's home folder; NULL without one.
const char *path_at_home(const char *name, struct arena *arena);
