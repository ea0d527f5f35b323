// TLS 1.2 and later, through OpenSSL: what a process shows and trusts. Thread-safe.
#pragma once
#include "base/error.h"

struct ssl_st;
struct tls_context;

enum tls_side { TLS_SERVER, TLS_CLIENT };

enum tls_verification {
    TLS_VERIFY_NONE,
    TLS_VERIFY_OFFERED,  // a client need not show a certificate, but one that is shown must be good
    TLS_VERIFY_REQUIRED, // for a client, the same as the last: it also checks the host's name
};

// Each text may be NULL.
struct tls_options {
    const char *certificate_file, *key_file, *key_password; // PEM
    const char *authorities;                                // a PEM file, or a folder of them
    const char *ciphers;                                    // of TLS 1.2
    bool trusts_system;                                     // the system's authorities too
    enum tls_verification verification;
};

MUST_CHECK int tls_context_create(enum tls_side side, const struct tls_options *options,
                                  struct tls_context **out, struct error *err);
void tls_context_destroy(struct tls_context *context); // accepts NULL
DEFINE_CLEANUP(tls_context, tls_context_destroy)
// Takes it over, for the connections that begin from now on. Without one, a client trusts the
// system's authorities, and there can be no server.
void tls_install(enum tls_side side, struct tls_context *context);

// For net.c. A client names the `host` that it expects; a server passes NULL.
MUST_CHECK int tls_start(int fd, const char *host, struct ssl_st **out, struct error *err);
// Describes why the last call on it has failed.
MUST_CHECK int tls_fail(const struct ssl_st *tls, const char *peer, struct error *err);
