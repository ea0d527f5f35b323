// A user in the catalog:
//   uint8   version, 1
//   string  SHA-256 of the password and the salt, in hexadecimal
//   string  the salt, then the settings profile
//   varint  the number of rules; then for each its database, its table, uint32 privileges, and
//           a byte with 1 for a grant and 2 for its grant option
#include "server/access/user.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "sql/parser.h"

enum { USER_VERSION = 1 };

struct digest_text password_digest(enum digest_kind kind, const char *password, const char *salt) {
    AUTO(buffer) text = {0};
    buffer_printf(&text, "%s%s", password, salt);
    const unsigned char *bytes = (const unsigned char *)buffer_text(&text);
    unsigned char first[SHA_DIGEST_LENGTH], digest[SHA256_DIGEST_LENGTH];
    if (kind == DIGEST_SHA256)
        SHA256(bytes, text.size, digest);
    else
        SHA1(SHA1(bytes, text.size, first), sizeof first, digest);
    text.size = 0;
    buffer_put_hex(&text, SLICE(digest, kind == DIGEST_SHA256 ? sizeof digest : sizeof first));
    struct digest_text out = {""};
    memcpy(out.text, text.data, text.size);
    return out;
}

bool user_has_password(const struct user *user, const char *password) {
    struct digest_text given = password_digest(user->digest_kind, password, user->salt);
    return CRYPTO_memcmp(&given, &user->digest, sizeof given) == 0;
}

static struct user *user_create(const char *name, struct slice salt) {
    struct user *user = NEW(user);
    user->name = mem_strdup(name);
    user->salt = mem_strndup(salt.data, salt.size);
    return user;
}

void user_destroy(struct user *user) {
    if (!user) return;
    rights_cleanup(&user->rights);
    mem_free(user->name);
    mem_free(user->salt);
    mem_free(user->profile);
    mem_free(user);
}

static int set_digest(struct user *user, enum digest_kind kind, struct slice hex,
                      struct error *err) {
    size_t size = 2 * (kind == DIGEST_SHA256 ? SHA256_DIGEST_LENGTH : SHA_DIGEST_LENGTH);
    bool valid = hex.size == size;
    for (size_t i = 0; valid && i < size; i++) {
        valid = hex_digit_value(hex.data[i]) >= 0;
        user->digest.text[i] = (char)tolower((unsigned char)hex.data[i]);
    }
    user->digest_kind = kind;
    if (valid) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "The password hash of %s must be %zu hexadecimal digits",
                user->name, size);
}

static int read_password(struct user *user, const struct xml *node, struct error *err) {
    const char *plain = xml_text(node, "password", xml_text(node, "no_password", NULL));
    const char *sha256 = xml_text(node, "password_sha256_hex", NULL);
    const char *sha1 = xml_text(node, "password_double_sha1_hex", NULL);
    if (!!plain + !!sha256 + !!sha1 != 1)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "The user %s needs exactly one of <password>, <password_sha256_hex>, "
                    "<password_double_sha1_hex> and <no_password>",
                    user->name);
    if (sha256) return set_digest(user, DIGEST_SHA256, slice_of(sha256), err);
    if (sha1) return set_digest(user, DIGEST_DOUBLE_SHA1, slice_of(sha1), err);
    user->digest = password_digest(DIGEST_SHA256, plain, "");
    return 0;
}

static int read_grant(struct user *user, const char *sql, struct error *err) {
    AUTO(arena) arena = {0};
    bool grants = strncasecmp(sql, "GRANT", 5) == 0;
    const char *option = strcasestr(sql, " WITH GRANT OPTION");
    // In users.xml the statement leaves out whom it is for.
    const char *text =
        arena_printf(&arena, "%.*s %s x%s", (int)(option ? (size_t)(option - sql) : strlen(sql)),
                     sql, grants ? "TO" : "FROM", option ? option : "");
    struct statement *statement = NULL;
    struct rule rule;
    TRY(parse_statement(slice_of(text), &arena, &statement, err));
    if (statement->kind != (grants ? STATEMENT_GRANT : STATEMENT_REVOKE) ||
        !statement->grant.on.database)
        return FAIL(err, ERR_BAD_ARGUMENTS, "Expected GRANT or REVOKE ... ON database.table: %s",
                    sql);
    TRY(rule_of_statement(statement, &rule, err));
    rights_add(&user->rights, rule);
    return 0;
}

static int read_rights(struct user *user, const struct xml *node, struct error *err) {
    const struct xml *grants = xml_find(node, "grants"), *only = xml_find(node, "allow_databases");
    for (size_t i = 0; grants && i < grants->children.count; i++)
        TRY(read_grant(user, grants->children.items[i]->text, err));
    if (grants) return 0;
    bool manages = false;
    TRY(xml_bool(node, "access_management", &manages, err));
    uint32_t privileges =
        PRIVILEGE_ALL & ~(manages ? 0 : PRIVILEGE_CREATE_USER | PRIVILEGE_DROP_USER);
    if (!only) rights_add(&user->rights, (struct rule){"*", "*", privileges, true, manages});
    for (size_t i = 0; only && i < only->children.count; i++)
        rights_add(&user->rights, (struct rule){(char *)only->children.items[i]->text, "*",
                                                privileges, true, manages});
    return 0;
}

int user_from_xml(const struct xml *node, struct user **out, struct error *err) {
    // Ignoring a restriction would give the user more than was meant.
    static const char *const unsupported[] = {"databases", "networks.host_regexp", "ldap",
                                              "kerberos",  "ssl_certificates",     "ssh_keys"};
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (xml_find(node, unsupported[i]))
            return FAIL(err, ERR_NOT_IMPLEMENTED, "The user %s has <%s>, which is not implemented",
                        node->name, unsupported[i]);
    AUTO(user) *user = user_create(node->name, slice_of(""));
    user->xml = node;
    TRY(read_password(user, node, err));
    TRY(read_rights(user, node, err));
    *out = MOVE(user);
    return 0;
}

int user_from_statement(const struct create_user *create, struct user **out, struct error *err) {
    AUTO(user) *user = user_create(create->name, slice_of(create->salt ? create->salt : ""));
    user->profile = mem_strdup(create->profile ? create->profile : "");
    if (create->password_kind == PASSWORD_SHA256)
        TRY(set_digest(user, DIGEST_SHA256, slice_of(create->password), err));
    else
        user->digest =
            password_digest(DIGEST_SHA256, create->password ? create->password : "", user->salt);
    *out = MOVE(user);
    return 0;
}

void user_encode(const struct user *user, struct buffer *out) {
    buffer_put(out, USER_VERSION);
    buffer_put_string(out, slice_of(user->digest.text));
    buffer_put_string(out, slice_of(user->salt));
    buffer_put_string(out, slice_of(user->profile));
    rights_encode(&user->rights, out);
}

int user_decode(const char *name, struct slice bytes, struct user **out, struct error *err) {
    struct cursor in = cursor_of(bytes);
    if (cursor_u8(&in) != USER_VERSION)
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "A newer release stored the user %s", name);
    struct slice digest = cursor_string(&in);
    AUTO(user) *user = user_create(name, cursor_string(&in));
    struct slice profile = cursor_string(&in);
    user->profile = mem_strndup(profile.data, profile.size);
    rights_decode(&in, &user->rights);
    if (in.failed) return FAIL(err, ERR_CORRUPTED_DATA, "The stored user %s is damaged", name);
    TRY(set_digest(user, DIGEST_SHA256, digest, err));
    *out = MOVE(user);
    return 0;
}

// IPv4 is mapped into IPv6. Returns how many leading bits the mapping adds, or -1.
static int parse_address(const char *text, uint8_t out[16]) {
    if (inet_pton(AF_INET6, text, out) == 1) return 0;
    memcpy(out, (uint8_t[12]){[10] = 0xff, [11] = 0xff}, 12);
    return inet_pton(AF_INET, text, out + 12) == 1 ? 96 : -1;
}

// `subnet` is "10.0.0.1", "10.0.0.0/8" or "10.0.0.0/255.0.0.0".
static bool in_subnet(const char *subnet, const uint8_t address[16]) {
    const char *slash = strchrnul(subnet, '/');
    AUTO_FREE char *base_text = mem_strndup(subnet, slash - subnet);
    uint8_t base[16], mask[16];
    int mapped_bits = parse_address(base_text, base);
    uint64_t bits = 128;
    if (mapped_bits < 0) return false;
    if (!*slash || slice_to_u64(slice_of(slash + 1), &bits)) {
        bits = MIN(bits, (uint64_t)128) + mapped_bits;
        for (size_t i = 0; i < 16; i++)
            mask[i] = (uint8_t)(0xff00 >> (bits > 8 * i ? MIN(bits - 8 * i, (uint64_t)8) : 0));
    } else if (parse_address(slash + 1, mask) == mapped_bits) {
        memset(mask, 0xff, mapped_bits / 8);
    } else {
        return false;
    }
    for (size_t i = 0; i < 16; i++)
        if ((base[i] ^ address[i]) & mask[i]) return false;
    return true;
}

static bool is_host(const char *host, const uint8_t address[16]) {
    struct addrinfo *found = NULL;
    struct addrinfo hints = {.ai_family = AF_INET6, .ai_flags = AI_V4MAPPED | AI_ALL};
    if (getaddrinfo(host, NULL, &hints, &found) != 0) return false;
    bool matches = false;
    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next)
        matches |=
            !memcmp(&((struct sockaddr_in6 *)(void *)entry->ai_addr)->sin6_addr, address, 16);
    freeaddrinfo(found);
    return matches;
}

bool networks_admit(const struct xml *networks, const char *address) {
    uint8_t bytes[16];
    if (!networks) return true;
    if (parse_address(address, bytes) < 0) return false;
    for (size_t i = 0; i < networks->children.count; i++) {
        const struct xml *entry = networks->children.items[i];
        if (text_equal(entry->name, "ip") ? in_subnet(entry->text, bytes)
                                          : is_host(entry->text, bytes))
            return true;
    }
    return false;
}
