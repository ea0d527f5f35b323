// The parts of URLs. Like ClickHouse's, these look for marks and do not check the whole.
#include "compute/functions/definition.h"
#include "compute/types/escape.h"

// Each part is a piece of the text, and empty at its place if it is absent.
struct url {
    struct slice whole, protocol, authority, host, port, path, query, fragment;
    const char *query_mark, *fragment_mark; // where `?` and `#` are or would be
};

static struct slice between(const char *start, const char *end) {
    return SLICE(start, end - start);
}
static const char *end_of(struct slice text) { return text.data + text.size; }

static const char *find_one_of(const char *at, const char *end, const char *set) {
    while (at < end && !is_one_of(*at, set)) at++;
    return at;
}

static bool is_host(struct slice host) {
    const char *dot = memrchr(host.data, '.', host.size);
    return dot && dot + 1 < end_of(host) &&
           find_one_of(host.data, end_of(host), " \t<>%{}|\\^~[];=&") == end_of(host);
}

// The functions named RFC also know user:password@ and an IPv6 address in brackets.
enum { RFC = 1 << 8 };

static struct url url_of(const struct invocation *in, size_t row) {
    struct slice text = arg_string(in, 0, row);
    const char *at = text.data, *end = end_of(text);
    struct url url = {.whole = text, .fragment_mark = find_one_of(at, end, "#")};
    url.query_mark = find_one_of(at, url.fragment_mark, "?");
    url.query = between(MIN(url.query_mark + 1, url.fragment_mark), url.fragment_mark);
    url.fragment = between(MIN(url.fragment_mark + 1, end), end);
    while (at < end &&
           (is_letter(*at) || (at > text.data && (is_digit(*at) || is_one_of(*at, "+-.")))))
        at++;
    bool has_protocol = at < end && *at == ':';
    url.protocol = between(text.data, has_protocol ? at : text.data);
    at = has_protocol ? at + 1 : text.data;
    at = end - at >= 2 && at[0] == '/' && at[1] == '/' ? at + 2 : text.data;
    url.path = between(find_one_of(at, url.query_mark, "/"), url.query_mark);
    url.authority = between(at, url.path.data);
    const char *user_limit =
        in->variant & RFC ? url.path.data : find_one_of(at, url.path.data, ":");
    const char *user_end = memrchr(at, '@', user_limit - at);
    if (user_end) at = user_end + 1;
    bool is_bracketed = in->variant & RFC && at < end && *at == '[';
    url.host = between(at + is_bracketed, find_one_of(at, url.path.data, is_bracketed ? "]" : ":"));
    url.port = between(MIN(end_of(url.host) + 1 + is_bracketed, url.path.data), url.path.data);
    if (!is_bracketed && !is_host(url.host)) url.host.size = url.port.size = 0;
    return url;
}

static struct slice www_of(struct slice host) {
    return SLICE(host.data, host.size > 4 && !memcmp(host.data, "www.", 4) ? 4 : 0);
}

// The last label of `host` before `end`.
static struct slice label_before(struct slice host, const char *end) {
    const char *dot = memrchr(host.data, '.', end - host.data);
    return between(dot ? dot + 1 : host.data, end);
}

static struct slice top_level(struct slice host) {
    struct slice label = label_before(host, end_of(host));
    return SLICE(label.data, label.size && !is_digit(*label.data) ? label.size : 0);
}

// The second label from the right, or the third where the second is as in example.co.uk.
static struct slice significant(struct slice host) {
    static const char *const generic[] = {"com", "net", "org", "co", "gov", "edu", "mil", "ac"};
    if (!memchr(host.data, '.', host.size)) return host;
    struct slice label = label_before(host, label_before(host, end_of(host)).data - 1);
    for (size_t i = 0; i < COUNT_OF(generic) && label.data > host.data; i++)
        if (slice_is(label, generic[i])) return label_before(host, label.data - 1);
    return label;
}

enum part {
    PROTOCOL,
    DOMAIN,
    BARE_DOMAIN,
    WWW,
    TOP_LEVEL,
    SUBDOMAIN,
    FROM_SUBDOMAIN,
    FROM_SUBDOMAIN_OR_WWW,
    AUTHORITY,
    QUERY_AND_FRAGMENT,
    PATH,
    FULL_PATH,
    QUERY,
    FRAGMENT,
    MARKED_QUERY,
    MARKED_FRAGMENT,
    MARKED_BOTH,
    BASE_NAME
};

static struct slice part_of(const struct url *url, enum part part) {
    const char *end = end_of(url->whole), *at = end;
    switch (part) {
    case PROTOCOL: return url->protocol;
    case DOMAIN: return url->host;
    case BARE_DOMAIN: return between(end_of(www_of(url->host)), end_of(url->host));
    case WWW: return www_of(url->host);
    case TOP_LEVEL: return top_level(url->host);
    case SUBDOMAIN: return significant(part_of(url, BARE_DOMAIN));
    case FROM_SUBDOMAIN: return between(part_of(url, SUBDOMAIN).data, end_of(url->host));
    case FROM_SUBDOMAIN_OR_WWW: return between(significant(url->host).data, end_of(url->host));
    case AUTHORITY:
        return SLICE(url->authority.data, memchr(url->authority.data, ' ', url->authority.size)
                                              ? 0
                                              : url->authority.size);
    case QUERY_AND_FRAGMENT:
        return between(url->query_mark + (url->query_mark < url->fragment_mark), end);
    case PATH: return url->path;
    case FULL_PATH: return between(url->path.size ? url->path.data : end, end);
    case QUERY: return url->query;
    case FRAGMENT: return url->fragment;
    case MARKED_QUERY: return between(url->query_mark, url->fragment_mark);
    case MARKED_FRAGMENT: return between(url->fragment_mark, end);
    case MARKED_BOTH: return between(url->query_mark, end);
    case BASE_NAME:
        while (at > url->whole.data && !is_one_of(at[-1], "/\\")) at--;
        return between(at, end);
    }
    UNREACHABLE();
}

static int part_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    struct url url = url_of(in, row);
    column_push_string(out, part_of(&url, in->variant & ~RFC));
    return 0;
}

static void push_without(struct column *out, struct slice text, struct slice cut) {
    buffer_append(&out->data, text.data, cut.data - text.data);
    column_push_string(out, between(end_of(cut), end_of(text)));
}

static int cut_row(struct invocation *in, size_t row, struct column *out,
                   UNUSED struct error *err) {
    struct url url = url_of(in, row);
    push_without(out, url.whole, part_of(&url, in->variant));
    return 0;
}

#define URL_FUNCTION(id, signature_, type, variant_, each_row_)                                    \
    FUNCTION(id, signature_, .returns = type, .variant = variant_, .each_row = each_row_)
#define PART(id, part) URL_FUNCTION(id, "s", "String", part, part_row)
#define HOST_PART(id, part)                                                                        \
    PART(id, part);                                                                                \
    PART(id##RFC, (part) | RFC)
#define CUT(id, part) URL_FUNCTION(id, "s", "String", part, cut_row)
PART(protocol, PROTOCOL);
HOST_PART(domain, DOMAIN);
HOST_PART(domainWithoutWWW, BARE_DOMAIN);
HOST_PART(topLevelDomain, TOP_LEVEL);
HOST_PART(firstSignificantSubdomain, SUBDOMAIN);
HOST_PART(cutToFirstSignificantSubdomain, FROM_SUBDOMAIN);
HOST_PART(cutToFirstSignificantSubdomainWithWWW, FROM_SUBDOMAIN_OR_WWW);
PART(netloc, AUTHORITY);
PART(queryStringAndFragment, QUERY_AND_FRAGMENT);
PART(path, PATH);
PART(pathFull, FULL_PATH);
PART(queryString, QUERY);
PART(fragment, FRAGMENT);
PART(basename, BASE_NAME);
CUT(cutWWW, WWW);
CUT(cutQueryString, MARKED_QUERY);
CUT(cutFragment, MARKED_FRAGMENT);
CUT(cutQueryStringAndFragment, MARKED_BOTH);

static int port_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    uint64_t port = 0;
    bool is_given = slice_to_u64(url_of(in, row).port, &port) && port <= UINT16_MAX;
    column_push_int(out, is_given ? (int64_t)port : arg_int(in, 1, row, 0));
    return 0;
}

URL_FUNCTION(port, "s|i", "UInt16", 0, port_row);
URL_FUNCTION(portRFC, "s|i", "UInt16", RFC, port_row);

// Takes the next `name=value`, of the query or the fragment, from behind the mark at `*at`.
static bool next_parameter(const char **at, const char *end, struct slice *name,
                           struct slice *value) {
    while (*at < end) {
        const char *start = *at + 1;
        *at = find_one_of(start, end, "&#");
        *name = between(start, find_one_of(start, *at, "="));
        *value = between(MIN(end_of(*name) + 1, *at), *at);
        if (start < *at && (end_of(*name) < *at || (start[-1] != '#' && *at < end))) return true;
    }
    return false;
}

enum { VALUE, WITHOUT, PAIRS, NAMES };

static int parameters_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct url url = url_of(in, row);
    struct slice name, value;
    for (const char *at = url.query_mark, *end = end_of(url.whole);
         next_parameter(&at, end, &name, &value);) {
        if (in->variant >= PAIRS) {
            column_push_string(out->children[0],
                               in->variant == NAMES ? name : between(name.data, at));
        } else if (end_of(name) < at && slice_equal(name, arg_string(in, 1, row))) {
            bool has_next = at < end && *at == '&';
            if (in->variant == VALUE)
                column_push_string(out, value);
            else
                push_without(
                    out, url.whole,
                    between(name.data - (!has_next && name.data[-1] == '&'), at + has_next));
            return 0;
        }
    }
    if (in->variant >= PAIRS)
        column_push_nested(out);
    else
        column_push_string(out, SLICE(url.whole.data, in->variant == WITHOUT ? url.whole.size : 0));
    return 0;
}

URL_FUNCTION(extractURLParameter, "ss", "String", VALUE, parameters_row);
URL_FUNCTION(extractURLParameters, "s", "Array(String)", PAIRS, parameters_row);
URL_FUNCTION(extractURLParameterNames, "s", "Array(String)", NAMES, parameters_row);

// An array of names is cut one after the other.
static int bind_cut(struct binding *binding, struct error *err) {
    if (type_is_string(binding->types[1])) return 0;
    if (binding->types[1]->kind != TYPE_ARRAY || !binding->constants[1])
        return bind_refuse(binding, 1, "a name, or a constant array of names", err);
    size_t count = column_offsets(binding->constants[1])[1];
    AUTO(buffer) formula = {0};
    for (size_t i = 0; i < count; i++) buffer_puts(&formula, "cutURLParameter(");
    buffer_put(&formula, 'a');
    for (size_t i = 0; i < count; i++) buffer_printf(&formula, ", b[%zu])", i + 1);
    return bind_to_formula(binding, buffer_text(&formula), err);
}

FUNCTION(cutURLParameter, "sx", .returns = "String", .variant = WITHOUT, .bind = bind_cut,
         .each_row = parameters_row);

// The path up to each of its separators. With the variant, the protocol and host come first.
static int hierarchy_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct url url = url_of(in, row);
    const char *at = url.path.data, *end = end_of(url.whole),
               *start = in->variant ? url.whole.data : at;
    if (!url.protocol.size || url.authority.data == url.whole.data) at = end;
    if (in->variant && url.whole.size)
        column_push_string(out->children[0], between(start, MIN(at + 1, end)));
    for (;;) {
        while (at < end && is_one_of(*at, "/?#")) at++;
        if (at == end) break;
        at = find_one_of(at, end, "/?#");
        TRY(buffer_reserve(&out->children[0]->data, at - start, err));
        column_push_string(out->children[0], between(start, MIN(at + 1, end)));
    }
    column_push_nested(out);
    return 0;
}

URL_FUNCTION(URLPathHierarchy, "s", "Array(String)", false, hierarchy_row);
URL_FUNCTION(URLHierarchy, "s", "Array(String)", true, hierarchy_row);
FORMULA(URLHash, "s|i",
        "cityHash64(if(right(a, 1) = '/' OR right(a, 1) = '?' OR right(a, 1) = '#', left(a, "
        "negate(1)), a)); URLHash(URLHierarchy(a)[b + 1])");
