// JSON_EXISTS, JSON_VALUE and JSON_QUERY, with paths such as $.a[0, 2 to 4].*["b c"].
#include "compute/column/text.h"
#include "compute/formats/json_document.h"
#include "compute/functions/definition.h"
#include "compute/types/escape.h"

enum { EXISTS, VALUE, QUERY };

// Chooses the members of an object, by a key or all of them, or a range of an array's elements.
struct step {
    bool in_object;
    struct slice key; // without data for all
    uint64_t first, end;
    const struct step *also, *next; // another range between the same brackets, and the step after
};

// Pushes the values to `found`, a buffer of slices.
static void visit(const struct step *step, struct slice value, struct buffer *found,
                  struct buffer *scratch) {
    if (!step) return buffer_append(found, &value, sizeof value);
    for (const struct step *range = step; range; range = range->also) {
        struct json_members members = json_members_of(value);
        for (uint64_t i = 0;
             members.is_object == step->in_object && i < range->end && json_members_next(&members);
             i++)
            if (i >= range->first &&
                (!step->key.data || slice_equal(json_text(members.key, scratch), step->key)))
                visit(step->next, members.value, found, scratch);
    }
}

static int path_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    AUTO(buffer) found = {0};
    struct slice document = json_validate(arg_string(in, 0, row));
    if (document.size) visit(in->state, document, &found, &in->scratch);
    const struct slice *values = (const struct slice *)found.data;
    size_t count = found.size / sizeof *values;
    if (in->variant == EXISTS) return column_push_uint(out, count > 0), 0;
    for (size_t i = 0; i < count; i++) {
        if (in->variant == QUERY) {
            buffer_puts(&out->data, i ? ", " : "[");
            json_print(values[i], &out->data);
        } else if (!is_one_of(json_first(values[i]), "[{")) {
            return column_push_string(out, json_first(values[i]) == '"'
                                               ? json_text(values[i], &in->scratch)
                                               : values[i]),
                   0;
        }
    }
    column_push_string(out, SLICE("]", in->variant == QUERY && count));
    return 0;
}

static bool scan_index(struct cursor *in, uint64_t *out) {
    scan_spaces(in);
    return slice_to_u64(scan_word(in), out);
}

// The end of a range is left out, as in ClickHouse.
static bool scan_ranges(struct cursor *in, struct arena *arena, struct step *range) {
    for (;; range = (struct step *)(range->also = ARENA_NEW(arena, step))) {
        if (!scan_index(in, &range->first)) return false;
        range->end = range->first + 1;
        scan_spaces(in);
        struct slice word = scan_word(in);
        if (word.size && !(slice_is_nocase(word, "to") && scan_index(in, &range->end)))
            return false;
        if (!scan_symbol(in, ',')) return true;
    }
}

static bool scan_step(struct cursor *in, struct arena *arena, struct step *step) {
    AUTO(buffer) scratch = {0};
    bool bracketed = scan_char(in, '['), valid = true;
    if (!(bracketed || scan_char(in, '.')) || !cursor_left(in)) return false;
    *step = (struct step){.in_object = !bracketed || is_one_of(*in->at, "'\""), .end = UINT64_MAX};
    if (is_one_of(*in->at, "'\""))
        valid = scan_quoted(in, &scratch, &step->key);
    else if (!scan_char(in, '*'))
        valid = bracketed ? scan_ranges(in, arena, step) : (step->key = scan_word(in)).size > 0;
    if (valid && step->key.data) step->key.data = arena_text(arena, step->key);
    return valid && (!bracketed || scan_symbol(in, ']'));
}

static int bind_path(struct binding *binding, struct error *err) {
    struct slice path = column_get_string(binding->constants[1], 0);
    struct cursor in = cursor_of(path);
    bool valid = scan_symbol(&in, '$');
    for (const struct step **link = (const struct step **)&binding->call.state;
         valid && cursor_left(&in);) {
        struct step *step = ARENA_NEW(binding->arena, step);
        valid = scan_step(&in, binding->arena, step);
        *link = step;
        link = &step->next;
    }
    return valid ? 0
                 : FAIL(err, ERR_BAD_ARGUMENTS, "Expected a path such as $.a[0], found %s",
                        excerpt_of(path).text);
}

#define BY_PATH(id, type, variant_)                                                                \
    FUNCTION(id, "sS", .returns = type, .flags = FUNCTION_COSTLY, .variant = variant_,             \
             .bind = bind_path, .each_row = path_row)
BY_PATH(JSON_EXISTS, "UInt8", EXISTS);
BY_PATH(JSON_VALUE, "String", VALUE);
BY_PATH(JSON_QUERY, "String", QUERY);
