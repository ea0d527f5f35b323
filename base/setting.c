#include "base/setting.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

union value {
    bool flag;
    uint64_t uint;
    int64_t sint;
    double real;
    char text[SETTING_TEXT_SIZE];
};

static size_t size_of(enum setting_kind kind) {
    return kind == SETTING_BOOL ? sizeof(bool) : kind == SETTING_TEXT ? SETTING_TEXT_SIZE : 8;
}

static bool parse_real(struct slice text, double *out) {
    AUTO_FREE char *copy = mem_strndup(text.data, text.size);
    char *end = NULL;
    *out = strtod(copy, &end);
    return text.size && end == copy + text.size && isfinite(*out);
}

// "10", "10G", "1Mi" or "1e10".
static bool parse_size(struct slice text, uint64_t *out) {
    static const char units[] = {'k', 'M', 'G', 'T'};
    if (slice_to_u64(text, out)) return true;
    double real = 0;
    if (parse_real(text, &real)) {
        if (real < 0 || real >= 0x1p64 || real != floor(real)) return false;
        *out = (uint64_t)real;
        return true;
    }
    bool binary = text.size && text.data[text.size - 1] == 'i';
    if (text.size < 2U + binary) return false;
    size_t digits = text.size - 1 - binary;
    const char *unit =
        memchr(units, text.data[digits] == 'K' ? 'k' : text.data[digits], sizeof units);
    if (!unit || !slice_to_u64(SLICE(text.data, digits), out)) return false;
    for (; unit >= units; unit--)
        if (__builtin_mul_overflow(*out, binary ? 1024 : 1000, out)) return false;
    return true;
}

static bool parse(enum setting_kind kind, struct slice text, union value *out) {
    switch (kind) {
    case SETTING_BOOL:
        out->flag = slice_is(text, "1") || slice_is_nocase(text, "true");
        return out->flag || slice_is(text, "0") || slice_is_nocase(text, "false");
    case SETTING_UINT: return parse_size(text, &out->uint);
    case SETTING_INT: return slice_to_i64(text, &out->sint);
    case SETTING_FLOAT: return parse_real(text, &out->real);
    case SETTING_TEXT:
        if (text.size >= sizeof out->text || memchr(text.data, 0, text.size)) return false;
        memcpy(out->text, text.data, text.size);
        return true;
    }
    return false;
}

static void print(enum setting_kind kind, const void *value, struct buffer *out) {
    switch (kind) {
    case SETTING_BOOL: buffer_put(out, *(const bool *)value ? '1' : '0'); break;
    case SETTING_UINT: buffer_printf(out, "%" PRIu64, *(const uint64_t *)value); break;
    case SETTING_INT: buffer_printf(out, "%" PRId64, *(const int64_t *)value); break;
    case SETTING_FLOAT: buffer_printf(out, "%.15g", *(const double *)value); break;
    case SETTING_TEXT: buffer_puts(out, value); break;
    }
}

static bool is_a_choice(const struct setting *setting, const union value *value) {
    AUTO(buffer) printed = {0};
    print(setting->kind, value, &printed);
    struct slice rest = slice_of(setting->choices);
    if (!printed.size && (!rest.size || rest.data[rest.size - 1] == '|')) return true;
    while (rest.size)
        if (slice_equal(slice_split(&rest, '|'), buffer_slice(&printed))) return true;
    return false;
}

static union value default_of(const struct setting *setting) {
    union value value = {.text = ""};
    bool valid = parse(setting->kind, slice_of(setting->default_value), &value);
    ASSERT(valid);
    return value;
}

void settings_init(struct setting_list list, void *values) {
    for (const struct setting *setting = list.items; setting < list.items + list.count; setting++) {
        union value value = default_of(setting);
        memcpy((char *)values + setting->offset, &value, size_of(setting->kind));
    }
}

const struct setting *setting_find(struct setting_list list, struct slice name) {
    for (size_t i = 0; i < list.count; i++)
        if (slice_is(name, list.items[i].name)) return &list.items[i];
    return NULL;
}

int setting_set(const struct setting *setting, void *values, struct slice text, struct error *err) {
    union value value = {.text = ""};
    if (!parse(setting->kind, text, &value)) {
        if (setting->kind == SETTING_TEXT)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The setting %s takes text of under %d bytes",
                        setting->name, SETTING_TEXT_SIZE);
        int code = setting->kind == SETTING_BOOL ? ERR_CANNOT_PARSE_BOOL
                                                 : ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED;
        return FAIL(err, code, "Cannot read '%.*s' as %s for the setting %s", SLICE_ARGS(text),
                    setting_type_name(setting), setting->name);
    }
    if (setting->choices && !is_a_choice(setting, &value))
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "The value '%.*s' of the setting %s is not implemented; it takes %s",
                    SLICE_ARGS(text), setting->name,
                    *setting->choices ? setting->choices : "only ''");
    if (!setting->is_inert)
        memcpy((char *)values + setting->offset, &value, size_of(setting->kind));
    return 0;
}

void setting_print(const struct setting *setting, const void *values, struct buffer *out) {
    if (setting->is_inert) return buffer_puts(out, setting->default_value);
    print(setting->kind, (const char *)values + setting->offset, out);
}

bool setting_is_default(const struct setting *setting, const void *values) {
    if (setting->is_inert) return true;
    union value value = default_of(setting);
    return memcmp((const char *)values + setting->offset, &value, size_of(setting->kind)) == 0;
}

const char *setting_type_name(const struct setting *setting) {
    static const char *const names[] = {"Bool", "UInt64", "Int64", "Float", "String"};
    return names[setting->kind];
}
