#include "server/access/login.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <arpa/inet.h>
#include <fnmatch.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <pcre2.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/net.h"
#include "base/random.h"
#include "compute/types/time_text.h"

static size_t digest_size(enum password_kind kind) {
    return kind == PASSWORD_DOUBLE_SHA1 ? SHA_DIGEST_LENGTH : SHA256_DIGEST_LENGTH;
}

static EVP_MD *sha256_method;
static void fetch_sha256(void) { sha256_method = EVP_MD_fetch(NULL, "SHA256", NULL); }

// Each HTTP request logs in, and finding the method by its name takes longer than the hash.
static const EVP_MD *sha256(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fetch_sha256);
    ASSERT(sha256_method);
    return sha256_method;
}

static const char *digest_of(enum password_kind kind, const char *password, const char *salt,
                             struct arena *arena) {
    const char *text = arena_printf(arena, "%s%s", password, salt ? salt : "");
    unsigned char first[SHA_DIGEST_LENGTH], digest[SHA256_DIGEST_LENGTH];
    if (kind == PASSWORD_DOUBLE_SHA1)
        SHA1(SHA1((const unsigned char *)text, strlen(text), first), sizeof first, digest);
    else
        EVP_Digest(text, strlen(text), digest, NULL, sha256(), NULL);
    AUTO(buffer) hex = {0};
    buffer_put_hex(&hex, SLICE(digest, digest_size(kind)));
    return arena_text(arena, buffer_slice(&hex));
}

int password_hash(struct password *password, struct arena *arena, struct error *err) {
    if (password->kind == PASSWORD_NONE) return 0;
    if (password->kind == PASSWORD_PLAIN) {
        char noise[32];
        AUTO(buffer) salt = {0};
        random_bytes(noise, sizeof noise);
        buffer_put_hex(&salt, SLICE(noise, sizeof noise));
        password->kind = PASSWORD_SHA256;
        password->salt = arena_text(arena, buffer_slice(&salt));
        password->text = digest_of(PASSWORD_SHA256, password->text, password->salt, arena);
    }
    char *hex = arena_strdup(arena, password->text);
    size_t digits = 0;
    for (; hex_digit_value(hex[digits]) >= 0; digits++) hex[digits] |= 0x20; // lower case
    password->text = hex;
    if (!hex[digits] && digits == 2 * digest_size(password->kind)) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "The password's hash must be %zu hexadecimal digits",
                2 * digest_size(password->kind));
}

bool user_has_password(const struct entity *user, const char *password) {
    AUTO(arena) arena = {0};
    if (!user) return digest_of(PASSWORD_SHA256, password, NULL, &arena), false;
    bool matches = false;
    EACH (each, &user->clauses.passwords)
        matches |= each->kind == PASSWORD_NONE ||
                   !CRYPTO_memcmp(digest_of(each->kind, password, each->salt, &arena), each->text,
                                  2 * digest_size(each->kind));
    return matches;
}

struct subnet {
    struct in6_addr base, mask;
};

// IPv4 is mapped into IPv6. Returns how many leading bits the mapping adds, or -1.
static int parse_address(const char *text, struct in6_addr *out) {
    if (inet_pton(AF_INET6, text, out) == 1) return 0;
    memcpy(out, (uint8_t[12]){[10] = 0xff, [11] = 0xff}, 12);
    return inet_pton(AF_INET, text, out->s6_addr + 12) == 1 ? 96 : -1;
}

// "10.0.0.1", "10.0.0.0/8" or "10.0.0.0/255.0.0.0".
static bool parse_subnet(const char *text, struct subnet *out) {
    const char *slash = strchrnul(text, '/');
    AUTO_FREE char *base = mem_strndup(text, slash - text);
    int mapped_bits = parse_address(base, &out->base);
    uint64_t bits = 128 - mapped_bits;
    if (mapped_bits < 0) return false;
    if (*slash && !slice_to_u64(slice_of(slash + 1), &bits)) {
        bool is_mask = parse_address(slash + 1, &out->mask) == mapped_bits;
        memset(&out->mask, 0xff, mapped_bits / 8);
        return is_mask;
    }
    if (bits > 128U - mapped_bits) return false;
    bits += mapped_bits;
    for (size_t i = 0; i < sizeof out->mask; i++)
        out->mask.s6_addr[i] = 0xff00 >> (bits > 8 * i ? MIN(bits - 8 * i, (uint64_t)8) : 0);
    return true;
}

static bool in_subnet(const char *text, const struct in6_addr *address) {
    struct subnet subnet;
    if (!parse_subnet(text, &subnet)) return false;
    for (size_t i = 0; i < sizeof *address; i++)
        if ((subnet.base.s6_addr[i] ^ address->s6_addr[i]) & subnet.mask.s6_addr[i]) return false;
    return true;
}

static bool is_host(const char *host, const struct in6_addr *address) {
    struct addrinfo *found = NULL;
    struct addrinfo hints = {.ai_family = AF_INET6, .ai_flags = AI_V4MAPPED | AI_ALL};
    if (getaddrinfo(host, NULL, &hints, &found) != 0) return false;
    bool matches = false;
    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next)
        matches |= IN6_ARE_ADDR_EQUAL(&((struct sockaddr_in6 *)(void *)entry->ai_addr)->sin6_addr,
                                      address);
    freeaddrinfo(found);
    return matches;
}

// An address's owner chooses its name, so the name must lead back to it.
static bool find_name(const struct in6_addr *address, char name[NI_MAXHOST]) {
    struct sockaddr_in6 wide = {AF_INET6, .sin6_addr = *address};
    struct sockaddr_in narrow = {AF_INET, .sin_addr.s_addr = address->s6_addr32[3]};
    bool is_narrow = IN6_IS_ADDR_V4MAPPED(address);
    return !getnameinfo(is_narrow ? (struct sockaddr *)&narrow : (struct sockaddr *)&wide,
                        is_narrow ? sizeof narrow : sizeof wide, name, NI_MAXHOST, NULL, 0,
                        NI_NAMEREQD) &&
           is_host(name, address);
}

// 1 or 0; -1 for a pattern that does not compile.
static int matches_regexp(const char *pattern, const char *name) {
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_CASELESS, &(int){0},
                                     &(PCRE2_SIZE){0}, NULL);
    if (!code) return -1;
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    int found = pcre2_match(code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0, data, NULL);
    pcre2_match_data_free(data);
    pcre2_code_free(code);
    return found >= 0;
}

static bool is_like(const char *pattern, const char *text) {
    AUTO_FREE char *glob = mem_strdup(pattern);
    for (char *at = glob; *at; at++) *at = (char)(*at == '%' ? '*' : *at == '_' ? '?' : *at);
    return !fnmatch(glob, text, FNM_CASEFOLD);
}

static bool rule_admits(const struct host_rule *rule, const char *text,
                        const struct in6_addr *address) {
    char name[NI_MAXHOST];
    if (IN6_IS_ADDR_V4MAPPED(address) && strchr(text, ':')) text = strrchr(text, ':') + 1;
    switch (rule->kind) {
    case HOST_ANY: return true;
    case HOST_LOCAL: return net_is_local(text);
    case HOST_IP: return in_subnet(rule->text, address);
    case HOST_NAME: return is_host(rule->text, address);
    case HOST_REGEXP: return find_name(address, name) && matches_regexp(rule->text, name) > 0;
    case HOST_LIKE:
        if (!rule->text[strspn(rule->text, "0123456789.%_")] || strchr(rule->text, ':'))
            return is_like(rule->text, text);
        return find_name(address, name) && is_like(rule->text, name);
    case HOST_KIND_COUNT: break;
    }
    UNREACHABLE();
}

int host_rule_check(const struct host_rule *rule, struct error *err) {
    if (rule->kind == HOST_IP && !parse_subnet(rule->text, &(struct subnet){0}))
        return FAIL(err, ERR_BAD_ARGUMENTS, "'%s' is not an address or a subnet such as 10.0.0.0/8",
                    rule->text);
    if (rule->kind == HOST_REGEXP && matches_regexp(rule->text, "") < 0)
        return FAIL(err, ERR_CANNOT_COMPILE_REGEXP, "'%s' is not a regular expression", rule->text);
    return 0;
}

bool user_admits_host(const struct entity *user, const char *address) {
    struct in6_addr bytes;
    if (!user->clauses.has_hosts) return true;
    if (parse_address(address, &bytes) < 0) return false;
    EACH (rule, &user->clauses.hosts)
        if (rule_admits(rule, address, &bytes)) return true;
    return false;
}

static bool is_only_loopback(const struct host_rule *rule) {
    struct subnet subnet;
    if (rule->kind == HOST_NAME) return text_equal(rule->text, "localhost");
    if (rule->kind != HOST_IP || !parse_subnet(rule->text, &subnet))
        return rule->kind == HOST_LOCAL;
    if (IN6_IS_ADDR_LOOPBACK(&subnet.base)) return subnet.mask.s6_addr[15] == 0xff;
    return in_subnet("127.0.0.0/8", &subnet.base) && subnet.mask.s6_addr[12] == 0xff;
}

bool user_admits_strangers(const struct entity *user) {
    EACH (rule, &user->clauses.hosts)
        if (!is_only_loopback(rule)) return true;
    return !user->clauses.has_hosts;
}

int expiry_parse(const char *text, int64_t *out, struct error *err) {
    struct parsed_time time;
    if (!text || text_equal(text, "infinity")) return *out = INT64_MAX, 0;
    if (!parse_time(slice_of(text), &time) || !time.exists)
        return FAIL(err, ERR_CANNOT_PARSE_DATETIME, "VALID UNTIL takes a time or 'infinity'");
    *out = parsed_time_utc(&time, time_zone_server());
    return 0;
}

bool user_has_expired(const struct entity *user) {
    int64_t expiry = 0;
    struct error damaged;
    return expiry_parse(user->clauses.valid_until, &expiry, &damaged) || expiry <= wall_clock_s();
}
