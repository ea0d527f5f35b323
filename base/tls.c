#include "base/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/mutex.h"

struct tls_context {
    SSL_CTX *handle;
};

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct tls_context *installed[2]; // by side

// The first of OpenSSL's errors is the cause. Clears them all.
static const char *take_reason(void) {
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code)) return strerrordesc_np(ERR_GET_REASON(code));
    return ERR_reason_error_string(code) ? ERR_reason_error_string(code)
                                         : "the connection was lost";
}

static int fail_loading(const char *what, const char *name, struct error *err) {
    return FAIL(err, ERR_OPENSSL_ERROR, "Cannot use the %s %s: %s", what, name, take_reason());
}

static int load_identity(SSL_CTX *handle, const struct tls_options *options, struct error *err) {
    const char *key_file = options->key_file ? options->key_file : options->certificate_file;
    if (!SSL_CTX_use_certificate_chain_file(handle, options->certificate_file))
        return fail_loading("certificate", options->certificate_file, err);
    // Without a password, OpenSSL would ask for one at the terminal.
    SSL_CTX_set_default_passwd_cb_userdata(
        handle, (char *)(options->key_password ? options->key_password : ""));
    bool fits = SSL_CTX_use_PrivateKey_file(handle, key_file, SSL_FILETYPE_PEM) &&
                SSL_CTX_check_private_key(handle);
    SSL_CTX_set_default_passwd_cb_userdata(handle, NULL);
    return fits ? 0 : fail_loading("private key", key_file, err);
}

static int load_trust(SSL_CTX *handle, const struct tls_options *options, struct error *err) {
    struct stat status;
    if (options->trusts_system) SSL_CTX_set_default_verify_paths(handle);
    if (!options->authorities) return 0;
    bool is_folder = !stat(options->authorities, &status) && S_ISDIR(status.st_mode);
    if ((is_folder ? SSL_CTX_load_verify_dir : SSL_CTX_load_verify_file)(handle,
                                                                         options->authorities))
        return 0;
    return fail_loading("certificate authorities", options->authorities, err);
}

int tls_context_create(enum tls_side side, const struct tls_options *options,
                       struct tls_context **out, struct error *err) {
    static const int modes[] = {SSL_VERIFY_NONE, SSL_VERIFY_PEER,
                                SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT};
    AUTO(tls_context) *context = NEW(tls_context);
    SSL_CTX *handle = context->handle =
        SSL_CTX_new(side == TLS_SERVER ? TLS_server_method() : TLS_client_method());
    ASSERT(handle);
    SSL_CTX_set_min_proto_version(handle, TLS1_2_VERSION);
    // Every protocol above knows where its messages end. Nothing may arrive unasked, as a session
    // ticket would: an idle connection that is readable counts as closed.
    SSL_CTX_set_options(handle,
                        SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(handle, 0);
    SSL_CTX_set_session_cache_mode(handle, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(handle, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_verify(handle, modes[options->verification], NULL);
    if (options->ciphers && !SSL_CTX_set_cipher_list(handle, options->ciphers))
        return fail_loading("cipher list", options->ciphers, err);
    if (options->certificate_file) TRY(load_identity(handle, options, err));
    if (options->verification != TLS_VERIFY_NONE) TRY(load_trust(handle, options, err));
    *out = MOVE(context);
    return 0;
}

void tls_context_destroy(struct tls_context *context) {
    if (context) SSL_CTX_free(context->handle); // connections keep it for as long as they need
    mem_free(context);
}

void tls_install(enum tls_side side, struct tls_context *context) {
    LOCK(&mutex);
    tls_context_destroy(installed[side]);
    installed[side] = context;
}

int tls_start(int fd, const char *host, SSL **out, struct error *err) {
    static const struct tls_options usual = {.trusts_system = true,
                                             .verification = TLS_VERIFY_REQUIRED};
    LOCK(&mutex);
    struct tls_context **context = &installed[host ? TLS_CLIENT : TLS_SERVER];
    if (!*context && host) TRY(tls_context_create(TLS_CLIENT, &usual, context, err));
    SSL *tls = *out = *context ? SSL_new((*context)->handle) : NULL;
    if (!tls || !SSL_set_fd(tls, fd)) return FAIL(err, ERR_OPENSSL_ERROR, "Cannot begin TLS");
    if (!host) return SSL_set_accept_state(tls), 0;
    SSL_set_connect_state(tls);
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host)) return 0;
    if (SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host)) return 0;
    return fail_loading("host name", host, err);
}

int tls_fail(const SSL *tls, const char *peer, struct error *err) {
    bool is_untrusted = ERR_GET_REASON(ERR_peek_error()) == SSL_R_CERTIFICATE_VERIFY_FAILED;
    const char *reason = take_reason();
    if (is_untrusted)
        return FAIL_HINT(err, ERR_NETWORK_ERROR,
                         "It must name that host, and come from an authority in <caConfig>.",
                         "The TLS certificate of %s is not trusted: %s", peer,
                         X509_verify_cert_error_string(SSL_get_verify_result(tls)));
    return FAIL_HINT(err, ERR_NETWORK_ERROR,
                     SSL_is_init_finished(tls) ? "" : "Check that it is a port for TLS.",
                     "TLS with %s failed: %s", peer, reason);
}
