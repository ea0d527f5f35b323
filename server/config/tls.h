// <openSSL>, with ClickHouse's names.
#pragma once
#include "base/tls.h"
#include "server/config/xml.h"

// `root` has <openSSL><server> or <client>. `*out` stays NULL if it lacks that side's.
MUST_CHECK int tls_context_of_config(const struct xml *root, enum tls_side side,
                                     struct tls_context **out, struct error *err);
