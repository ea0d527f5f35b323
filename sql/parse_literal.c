// Numbers, strings and the other literals, and the `name = value` lists of settings.
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "sql/grammar.h"

static bool parse_integer(const char *digits, uint64_t *value) {
    unsigned base = 10;
    if (digits[0] == '0' && (digits[1] | 0x20) == 'x') base = 16;
    if (digits[0] == '0' && (digits[1] | 0x20) == 'b') base = 2;
    if (base != 10) digits += 2;
    *value = 0;
    for (const char *at = digits; *at; at++) {
        int digit = hex_digit_value(*at);
        if (digit < 0 || digit >= (int)base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return *digits;
}

// The number without the underscores between its digits.
static const char *without_separators(struct parser *p, struct slice text) {
    char *digits = arena_bytes(p->arena, text.size + 1), *out = digits;
    for (size_t i = 0; i < text.size; i++) {
        bool separates = text.data[i] == '_' && i > 0 && i + 1 < text.size &&
                         isxdigit((unsigned char)text.data[i - 1]) &&
                         isxdigit((unsigned char)text.data[i + 1]);
        if (!separates) *out++ = text.data[i];
    }
    *out = '\0';
    return digits;
}

static struct literal read_number(struct parser *p, bool negative) {
    const char *digits = without_separators(p, p->token.text);
    struct literal number = {LITERAL_UINT, .uint = 0};
    if (parse_integer(digits, &number.uint) && (!negative || number.uint <= (uint64_t)1 << 63)) {
        if (negative && number.uint) number = (struct literal){LITERAL_INT, .uint = -number.uint};
    } else {
        char *end = NULL;
        double real = strtod(digits, &end);
        if (*end) parser_fail(p, "a number");
        number = (struct literal){LITERAL_FLOAT, .real = negative && !isnan(real) ? -real : real};
    }
    parser_advance(p);
    return number;
}

static bool sees_number(const struct parser *p) {
    return p->token.kind == TOKEN_NUMBER || parser_sees(p, "inf") || parser_sees(p, "infinity") ||
           parser_sees(p, "nan");
}

// x'4142' and b'01000001'. The first byte may be short of digits.
static bool take_bytes(struct parser *p, struct literal *out) {
    struct slice prefix = p->token.text;
    if (p->token.kind != TOKEN_WORD || prefix.size != 1) return false;
    unsigned bits = (*prefix.data | 0x20) == 'x' ? 4 : (*prefix.data | 0x20) == 'b';
    struct parser after = *p;
    if (bits) parser_advance(&after);
    if (after.token.kind != TOKEN_STRING || after.token.text.data != prefix.data + 1) return false;
    struct slice digits = token_value(after.token, p->arena);
    size_t size = (digits.size * bits + 7) / 8;
    uint8_t *bytes = ARENA_ARRAY(p->arena, uint8_t, size + 1);
    for (size_t i = 0; i < digits.size; i++) {
        int digit = hex_digit_value(digits.data[digits.size - 1 - i]);
        if (digit < 0 || digit >> bits)
            return parser_fail(p, "hexadecimal digits after x, or binary ones after b"), true;
        bytes[size - 1 - i * bits / 8] |= digit << i * bits % 8;
    }
    *out = (struct literal){LITERAL_STRING, .string = SLICE(bytes, size)};
    *p = after;
    return parser_advance(p), true;
}

static bool take_literal(struct parser *p, struct literal *out) {
    struct parser after_sign = *p;
    bool negative = parser_take(&after_sign, "-");
    if (!negative) parser_take(&after_sign, "+");
    if (sees_number(&after_sign)) {
        *p = after_sign;
        *out = read_number(p, negative);
    } else if (p->token.kind == TOKEN_STRING) {
        *out = (struct literal){LITERAL_STRING, .string = token_value(p->token, p->arena)};
        parser_advance(p);
    } else if (parser_sees(p, "true") || parser_sees(p, "false")) {
        *out = (struct literal){LITERAL_BOOL, .uint = parser_sees(p, "true")};
        parser_advance(p);
    } else {
        *out = (struct literal){LITERAL_NULL, .uint = 0};
        return parser_take(p, "NULL") || take_bytes(p, out);
    }
    return true;
}

struct ast *read_literal(struct parser *p) {
    struct literal literal;
    if (!take_literal(p, &literal)) return NULL;
    struct ast *node = ast_uint(p->arena, 0);
    node->literal = literal;
    return node;
}

struct ast *read_setting_value(struct parser *p) {
    const char *name = NULL, *type = NULL;
    struct ast *value = take_parameter(p, &name, &type);
    if (!value && !(value = read_literal(p))) parser_fail(p, "a number or a quoted value");
    return value;
}

void read_assignments(struct parser *p, struct assignment_list *out) {
    do {
        struct assignment assignment = {read_name(p, "a setting's name"), NULL};
        if (p->token.kind == TOKEN_END || parser_sees(p, ",") || parser_sees(p, ";")) {
            assignment.value = ast_uint(p->arena, 1);
            assignment.value->literal.kind = LITERAL_BOOL;
        } else {
            parser_expect(p, "=");
            if (!parser_take(p, "DEFAULT")) assignment.value = read_setting_value(p);
        }
        ARENA_PUSH(p->arena, out, assignment);
    } while (parser_take(p, ","));
}
