#include "server/config/tls.h"

static const char *text_or_null(const struct xml *node, const char *path) {
    const char *text = xml_text(node, path, "");
    return *text ? text : NULL;
}

static int read_verification(const struct xml *node, enum tls_side side, enum tls_verification *out,
                             struct error *err) {
    const char *mode = xml_text(node, "verificationMode", "relaxed");
    if (text_equal(mode, "none") ||
        (side == TLS_CLIENT && text_equal(xml_text(node, "invalidCertificateHandler.name", ""),
                                          "AcceptCertificateHandler")))
        *out = TLS_VERIFY_NONE;
    else if (text_equal(mode, "relaxed") || text_equal(mode, "once"))
        *out = TLS_VERIFY_OFFERED;
    else if (text_equal(mode, "strict"))
        *out = TLS_VERIFY_REQUIRED;
    else
        return FAIL(err, ERR_INVALID_CONFIG_PARAMETER,
                    "<verificationMode> must be none, relaxed or strict, not '%s'", mode);
    return 0;
}

int tls_context_of_config(const struct xml *root, enum tls_side side, struct tls_context **out,
                          struct error *err) {
    const struct xml *node =
        xml_find(root, side == TLS_SERVER ? "openSSL.server" : "openSSL.client");
    if (!node) return 0;
    struct tls_options options = {
        text_or_null(node, "certificateFile"),
        text_or_null(node, "privateKeyFile"),
        text_or_null(node, "privateKeyPassphraseHandler.options.password"),
        text_or_null(node, "caConfig"),
        text_or_null(node, "cipherList"),
    };
    // Anyone can get a certificate from the system's authorities.
    options.trusts_system = side == TLS_CLIENT || !options.authorities;
    TRY(xml_bool(node, "loadDefaultCAFile", &options.trusts_system, err));
    TRY(read_verification(node, side, &options.verification, err));
    return tls_context_create(side, &options, out, err);
}
