// Regular expressions, by PCRE2, with the options that make it read a pattern as ClickHouse does.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/utf8.h"
#include "compute/types/escape.h"

enum {
    MATCH,
    EXTRACT,
    EXTRACT_ALL,
    REPLACE_ONE,
    REPLACE_ALL,
    SPLIT,
    GROUP,
    POSITION,
    GROUPS,
    ALL_GROUPS,
    COUNT
};
enum { MOST_GROUPS = 32, JIT_STACK_BYTES = 8 << 20 };

// ASCII text is matched as bytes, which is faster, if the pattern allows it.
struct regex {
    pcre2_code *utf8, *ascii;
    uint32_t group_count;
};

// The matching of one block.
struct matcher {
    struct regex own; // of a pattern that varies
    const struct regex *regex;
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    const pcre2_code *code; // for `text`
    struct slice text;
    size_t next; // where the next search begins
};

static void release_regex(void *pointer) {
    struct regex *regex = pointer;
    pcre2_code_free(MOVE(regex->utf8));
    pcre2_code_free(MOVE(regex->ascii));
}

static void matcher_cleanup(struct matcher *matcher) {
    release_regex(&matcher->own);
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    pcre2_jit_stack_free(matcher->stack);
}

static bool is_ascii(struct slice text) {
    uint64_t bits = 0;
    for (size_t i = 0; i < text.size; i += sizeof bits) {
        uint64_t word; // a column's padding lets the last one reach past the end
        memcpy(&word, text.data + i, sizeof word);
        bits |= text.size - i < sizeof word ? word << 8 * (sizeof word - (text.size - i)) : word;
    }
    return !(bits & UINT64_C(0x8080808080808080));
}

static pcre2_code *compile_with(struct slice pattern, uint32_t options, int *problem) {
    PCRE2_SIZE position = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size,
                      options | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C,
                      problem, &position, NULL);
    if (code) pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
}

static int describe(int problem, struct slice pattern, int code, struct error *err) {
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(problem, reason, sizeof reason);
    return error_nonzero(FAIL(err, code, "Cannot use the regular expression %s: %s",
                              excerpt_of(pattern).text, (const char *)reason));
}

static int compile(int variant, struct slice pattern, struct regex *regex, struct error *err) {
    int problem = 0;
    regex->utf8 = compile_with(pattern, PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &problem);
    if (!regex->utf8)
        return describe(problem, pattern,
                        variant == REPLACE_ONE || variant == REPLACE_ALL
                            ? ERR_BAD_ARGUMENTS
                            : ERR_CANNOT_COMPILE_REGEXP,
                        err);
    if (is_ascii(pattern)) regex->ascii = compile_with(pattern, 0, &problem);
    pcre2_pattern_info(regex->utf8, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    return 0;
}

static struct slice group(const struct matcher *matcher, size_t index) {
    const PCRE2_SIZE *range = pcre2_get_ovector_pointer(matcher->data) + 2 * index;
    bool is_set = range[0] != PCRE2_UNSET && range[0] <= range[1];
    return is_set ? SLICE(matcher->text.data + range[0], range[1] - range[0]) : SLICE("", 0);
}

// Returns 1 for a match, 0 for none, or one of PCRE2's errors.
static int next_match(struct matcher *matcher) {
    struct slice text = matcher->text;
    if (matcher->next > text.size) return 0;
    int result = pcre2_match(matcher->code, (PCRE2_SPTR)text.data, text.size, matcher->next, 0,
                             matcher->data, matcher->context);
    if (result < 0) return result == PCRE2_ERROR_NOMATCH ? 0 : result;
    const PCRE2_SIZE *range = pcre2_get_ovector_pointer(matcher->data);
    matcher->next = range[1] + (range[1] <= range[0]);
    while (matcher->next < text.size && utf8_continues(text.data[matcher->next])) matcher->next++;
    return 1;
}

// \0 is the match and \1 to \9 are its groups.
static int expand(const struct matcher *matcher, struct slice replacement, struct buffer *out,
                  struct error *err) {
    for (size_t i = 0; i < replacement.size; i++) {
        struct slice piece = SLICE(replacement.data + i, 1);
        char next = i + 1 < replacement.size ? replacement.data[i + 1] : 0;
        if (*piece.data == '\\' && (is_digit(next) || next == '\\')) {
            if (next != '\\' && (uint32_t)(next - '0') > matcher->regex->group_count)
                return FAIL(err, ERR_BAD_ARGUMENTS, "The regular expression has no group %c", next);
            if (next != '\\') piece = group(matcher, next - '0');
            i++;
        }
        TRY(buffer_reserve(out, piece.size, err));
        buffer_append(out, piece.data, piece.size);
    }
    return 0;
}

static size_t pattern_index(int variant) { return variant == SPLIT ? 0 : 1; }

static int match_row(const struct invocation *in, size_t row, struct matcher *matcher,
                     struct column *out, struct error *err) {
    int variant = in->variant, found = 0;
    // An empty pattern replaces nothing, and splits into bytes.
    if (variant >= REPLACE_ONE && !arg_string(in, pattern_index(variant), row).size)
        matcher->next = SIZE_MAX;
    const char *rest = matcher->text.data, *end = rest + matcher->text.size;
    size_t wanted = matcher->regex->group_count > 0;
    while ((found = next_match(matcher)) > 0 && variant > EXTRACT) {
        struct slice whole = group(matcher, 0);
        if (whole.data < rest || (!whole.size && variant == SPLIT)) continue;
        struct slice before = SLICE(rest, whole.data - rest);
        rest = whole.data + whole.size;
        if (variant == SPLIT || variant == EXTRACT_ALL) {
            column_push_string(out->children[0],
                               variant == SPLIT ? before : group(matcher, wanted));
            continue;
        }
        buffer_append(&out->data, before.data, before.size);
        TRY(expand(matcher, arg_string(in, 2, row), &out->data, err));
        if (variant == REPLACE_ONE) break;
    }
    if (found < 0)
        return describe(found, arg_string(in, pattern_index(variant), row), ERR_TOO_SLOW, err);
    if (variant == SPLIT && matcher->next != SIZE_MAX)
        column_push_string(out->children[0], SLICE(rest, end - rest));
    while (variant == SPLIT && matcher->next == SIZE_MAX && rest < end)
        column_push_string(out->children[0], SLICE(rest++, 1));
    if (variant == MATCH)
        column_push_uint(out, found);
    else if (variant == EXTRACT)
        column_push_string(out, found ? group(matcher, wanted) : SLICE("", 0));
    else if (variant == SPLIT || variant == EXTRACT_ALL)
        column_push_nested(out);
    else
        column_push_string(out, SLICE(rest, end - rest));
    return 0;
}

static void push_groups(const struct matcher *matcher, struct column *out) {
    for (size_t i = 1; i <= matcher->regex->group_count; i++)
        column_push_string(out->children[0], group(matcher, i));
}

static int groups_row(const struct invocation *in, size_t row, struct matcher *matcher,
                      struct column *out, struct error *err) {
    int variant = in->variant, found = 0;
    uint64_t count = 0, groups = matcher->regex->group_count,
             wanted = variant == GROUP ? arg_int(in, 2, row, 1) : 1;
    if (variant != COUNT && variant != POSITION && (wanted > groups || groups >= MOST_GROUPS))
        return FAIL(err,
                    variant == GROUP ? ERR_INDEX_OF_POSITIONAL_ARGUMENT_IS_OUT_OF_RANGE
                                     : ERR_BAD_ARGUMENTS,
                    "The regular expression of %s must have the group %ld, and fewer than %d",
                    invoked_name(in), (int64_t)wanted, MOST_GROUPS);
    while ((found = next_match(matcher)) > 0 && variant >= ALL_GROUPS) {
        count += group(matcher, 0).size > 0;
        if (variant == COUNT) continue;
        push_groups(matcher, out->children[0]);
        column_push_nested(out->children[0]);
        TRY(tracker_check(err)); // groups may overlap
    }
    if (found < 0) return describe(found, arg_string(in, 1, row), ERR_TOO_SLOW, err);
    if (variant == GROUPS && found) push_groups(matcher, out);
    if (variant == COUNT)
        column_push_uint(out, count);
    else if (variant == POSITION)
        column_push_uint(out, found ? pcre2_get_ovector_pointer(matcher->data)[0] + 1 : 0);
    else if (variant == GROUP)
        column_push_string(out, found ? group(matcher, wanted) : SLICE("", 0));
    else
        column_push_nested(out);
    return 0;
}

static int execute_regex(struct invocation *in, struct column **out, struct error *err) {
    AUTO(matcher) matcher = {.regex = in->state ? in->state : &matcher.own,
                             .data = pcre2_match_data_create(MOST_GROUPS, NULL),
                             .context = pcre2_match_context_create(NULL),
                             .stack = pcre2_jit_stack_create(32 << 10, JIT_STACK_BYTES, NULL)};
    ASSERT(matcher.data && matcher.context);
    pcre2_jit_stack_assign(matcher.context, NULL, matcher.stack);
    AUTO(column) *result = column_empty(in->binding->result);
    TRY(column_reserve(result, in->rows, err));
    size_t index = pattern_index(in->variant);
    for (size_t row = 0; row < in->rows; row++) {
        if (!in->state &&
            (!row || !slice_equal(arg_string(in, index, row), arg_string(in, index, row - 1)))) {
            release_regex(&matcher.own);
            TRY(compile(in->variant, arg_string(in, index, row), &matcher.own, err));
        }
        matcher.text = arg_string(in, 1 - index, row);
        matcher.next = 0;
        matcher.code = matcher.regex->ascii && is_ascii(matcher.text) ? matcher.regex->ascii
                                                                      : matcher.regex->utf8;
        TRY((in->variant >= GROUP ? groups_row : match_row)(in, row, &matcher, result, err));
        if (check_is_due(row)) TRY(invocation_check(in, err));
    }
    *out = MOVE(result);
    return 0;
}

static int bind_regex(struct binding *binding, struct error *err) {
    if (binding->variant == SPLIT && binding->count > 2)
        return bind_to_formula(binding,
                               "arraySlice(splitByRegexp(a, b), 1, if(c > 0, c, 4294967295))", err);
    const struct column *pattern = binding->constants[pattern_index(binding->variant)];
    if (!pattern) return 0;
    struct regex *regex = binding->call.state = ARENA_NEW(binding->arena, regex);
    arena_defer(binding->arena, release_regex, regex);
    return compile(binding->variant, column_get_string(pattern, 0), regex, err);
}

#define REGEX(id, aliases_, signature_, type, variant_)                                            \
    FUNCTION(id, signature_, .aliases = aliases_, .returns = type,                                 \
             .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL, .variant = variant_,                    \
             .bind = bind_regex, .execute = execute_regex)
REGEX(match, "REGEXP_MATCHES", "ss", "UInt8", MATCH);
REGEX(extract, NULL, "ss", "String", EXTRACT);
REGEX(extractAll, NULL, "ss", "Array(String)", EXTRACT_ALL);
REGEX(replaceRegexpOne, NULL, "sss", "String", REPLACE_ONE);
REGEX(replaceRegexpAll, "REGEXP_REPLACE", "sss", "String", REPLACE_ALL);
REGEX(splitByRegexp, NULL, "ss|i", "Array(String)", SPLIT);

REGEX(regexpExtract, "REGEXP_EXTRACT,REGEXP_SUBSTR", "ss|i", "String", GROUP);
REGEX(extractGroups, NULL, "ss", "Array(String)", GROUPS);
REGEX(extractAllGroupsVertical, "extractAllGroups", "ss", "Array(Array(String))", ALL_GROUPS);
REGEX(countMatches, NULL, "ss", "UInt64", COUNT);
REGEX(regexpPosition, "regexpInstr,regexp_instr", "ss", "UInt64", POSITION);
FORMULA(countMatchesCaseInsensitive, "ss", "countMatches(a, concat('(?i)', b))",
        .flags = FUNCTION_COSTLY);
// With an empty alternative the pattern always matches, which tells how many groups it has.
FORMULA(extractAllGroupsHorizontal, "ss",
        "arrayResize(arrayTranspose(extractAllGroups(a, b)), length(extractGroups('', concat(b, "
        "'|'))))",
        .flags = FUNCTION_COSTLY);

// In the formula, @ stands for the array of `match` with each pattern.
static int bind_multi_match(struct binding *binding, struct error *err) {
    TRY(bind_as(binding, 1, type_array(type_of(TYPE_STRING)), err));
    AUTO(buffer) matches = {0};
    for (size_t i = 0; i < column_offsets(binding->constants[1])[1]; i++)
        buffer_printf(&matches, "%smatch(a, b[%zu])", i ? ", " : "", i + 1);
    const char *formula = binding->call.function->data, *place = strchr(formula, '@');
    return bind_to_formula(binding,
                           arena_printf(binding->arena, "%.*s[%s]%s", (int)(place - formula),
                                        formula, buffer_text(&matches), place + 1),
                           err);
}

#define MULTI_MATCH(id, formula)                                                                   \
    FUNCTION(id, "sA", .flags = FUNCTION_COSTLY, .data = formula, .bind = bind_multi_match)
MULTI_MATCH(multiMatchAny, "has(@, 1)");
MULTI_MATCH(multiMatchAnyIndex, "indexOf(@, 1)");
MULTI_MATCH(multiMatchAllIndices, "arrayFilterBy(range(toUInt64(1), length(b) + 1), @)");
