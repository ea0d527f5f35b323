#include "storage/table/probe.h"

#include "compute/column/cast.h"
#include "compute/types/escape.h"
#include "storage/schema/bloom.h"

struct prober {
    struct arena *arena;
    const struct skip_index *index;
    struct probe *probe;
};

static bool is_for_text(const struct prober *self) { return self->index->kind != SKIP_BLOOM; }

// Chooses the element that is `subject` or, unless it is NULL, `function` of it.
static bool choose(const struct prober *self, const char *function, const struct expr *subject) {
    const struct expr_list *elements = &self->index->elements;
    *self->probe = (struct probe){0};
    for (; self->probe->element < elements->count; self->probe->element++) {
        const struct expr *element = elements->items[self->probe->element];
        if (function ? expr_is_call(element, function) && expr_equal(element->arguments[0], subject)
                     : expr_equal(element, subject))
            return true;
    }
    return false;
}

static void add_hash(void *context, uint64_t hash) {
    const struct prober *self = context;
    ARENA_PUSH(self->arena, &self->probe->hashes, hash);
}

static void end_group(const struct prober *self) {
    ARENA_PUSH(self->arena, &self->probe->ends, self->probe->hashes.count);
}

static void add_fragment(struct prober *self, struct slice text, bool is_first, bool is_last) {
    bloom_visit_pieces((struct fragment){text, is_first, is_last}, self->index->gram_size, add_hash,
                       self);
}

// A FixedString equals a string that has fewer zeros at its end, or more.
static struct slice without_padding(struct slice text) {
    while (text.size && !text.data[text.size - 1]) text.size--;
    return text;
}

// Whether a cast finds the one value of `type` that can equal a constant of the other.
static bool casts_truly(const struct type *constant, const struct type *type) {
    return constant->bare == type->bare || constant->kind == TYPE_STRING ||
           (type_is_number(constant) && type_is_number(type));
}

// Adds what the chosen element has if it holds the value. False if that cannot be known.
static bool add_value(struct prober *self, const struct column *values, size_t row) {
    const struct type *type =
        skip_member_type(self->index->elements.items[self->probe->element]->type)->bare;
    if (column_is_null(values, row) || !casts_truly(values->type, type)) return false;
    if (is_for_text(self))
        return add_fragment(self, without_padding(column_bytes_at(values, row)), true, true), true;
    if (values->type->bare == type) return add_hash(self, bloom_hash_value(values, row)), true;
    AUTO(column) *one = NULL, *exact = NULL;
    struct error ignored;
    if (column_slice(values, row, 1, &one, &ignored) ||
        column_cast(one, type_nullable(type), CAST_EXACT, &exact, &ignored) ||
        column_is_null(exact, 0))
        return false;
    return add_hash(self, bloom_hash_value(exact, 0)), true;
}

// The element must hold all the flat values, or else one of them.
static bool add_values(struct prober *self, const struct column *values, bool all) {
    for (size_t row = 0; row < values->rows; row++) {
        if (!add_value(self, values, row)) return false;
        if (!all) end_group(self);
    }
    if (all) end_group(self);
    return true;
}

static bool has_default(const struct expr *subject, const struct column *values) {
    AUTO(column) *blank = column_defaults(subject->type->bare, 1), *cast = NULL;
    struct error ignored;
    if (!casts_truly(values->type, subject->type) ||
        column_cast(values, subject->type->bare, CAST_PLAIN, &cast, &ignored))
        return true;
    for (size_t row = 0; row < cast->rows; row++)
        if (column_compare(cast, row, blank, 0) == 0) return true;
    return false;
}

static bool is_map_element(const struct expr *expr) {
    return expr_is_call(expr, "arrayElement") && expr->arguments[0]->type->is_map;
}

// A map gives the default for a key that it lacks, so only other values say that it has the key.
static bool probe_one_of(struct prober *self, const struct expr *subject,
                         const struct column *values) {
    if (!values || subject->type->child_count) return false;
    if (choose(self, NULL, subject)) return add_values(self, values, false);
    if (!is_map_element(subject) || has_default(subject, values)) return false;
    const struct expr *map = subject->arguments[0], *key = subject->arguments[1];
    if (choose(self, "mapValues", map)) return add_values(self, values, false);
    return key->constant && choose(self, "mapKeys", map) && add_values(self, key->constant, false);
}

static void add_pattern(struct prober *self, struct slice pattern) {
    AUTO(buffer) piece = {0};
    bool is_first = true;
    for (size_t i = 0; i < pattern.size; i++) {
        char byte = pattern.data[i];
        if (byte == '%' || byte == '_') {
            add_fragment(self, buffer_slice(&piece), is_first, false);
            piece.size = is_first = false;
            continue;
        }
        i += byte == '\\' && i + 1 < pattern.size && is_one_of(pattern.data[i + 1], "%_\\");
        buffer_put(&piece, pattern.data[i]);
    }
    add_fragment(self, buffer_slice(&piece), is_first, true);
}

static bool probe_text(struct prober *self, const struct expr *call,
                       const struct column *constant) {
    bool is_list = expr_is_call(call, "multiSearchAny"), is_word = expr_is_call(call, "hasToken");
    bool is_first = is_word || expr_is_call(call, "startsWith");
    bool is_last = is_word || expr_is_call(call, "endsWith");
    bool is_pattern = expr_is_call(call, "like") || expr_is_call(call, "notLike");
    if (!is_list && !is_first && !is_last && !is_pattern) return false;
    const struct column *texts = is_list ? constant->children[0] : constant;
    if (texts->type->kind != TYPE_STRING || !type_is_string(call->arguments[0]->type) ||
        !choose(self, NULL, call->arguments[0]))
        return false;
    for (size_t row = 0; row < texts->rows; row++) {
        if (is_pattern)
            add_pattern(self, column_string(texts, row));
        else
            add_fragment(self, column_string(texts, row), is_first, is_last);
        end_group(self);
    }
    return true;
}

static bool probe_call(struct prober *self, const struct expr *call, bool negated) {
    const struct expr *subject = call->arguments[0];
    const struct column *constant = call->arguments[1]->constant;
    if (expr_is_call(call, negated ? "notEquals" : "equals"))
        return constant ? probe_one_of(self, subject, constant)
                        : probe_one_of(self, call->arguments[1], subject->constant);
    if (negated != expr_is_call(call, "notLike")) return false;
    bool is_array = subject->type->kind == TYPE_ARRAY && !subject->type->is_map;
    if (expr_is_call(call, "has") && is_array && subject->constant)
        return probe_one_of(self, call->arguments[1], subject->constant->children[0]);
    if (!constant || column_is_null(constant, 0)) return false;
    if (expr_is_call(call, "has") || expr_is_call(call, "mapContains"))
        return choose(self, is_array ? NULL : "mapKeys", subject) &&
               add_values(self, constant, true);
    if (expr_is_call(call, "hasAny") || expr_is_call(call, "hasAll"))
        return is_array && choose(self, NULL, subject) &&
               add_values(self, constant->children[0], expr_is_call(call, "hasAll"));
    return is_for_text(self) && probe_text(self, call, constant);
}

bool probe_create(struct arena *arena, const struct skip_index *index, const struct expr *condition,
                  bool negated, struct probe *out) {
    struct prober self = {arena, index, out};
    bool can_tell =
        condition->kind == EXPR_IN
            ? condition->negated == negated && !value_set_matches_nulls(condition->set) &&
                  probe_one_of(&self, condition->arguments[0], value_set_members(condition->set))
            : condition->kind == EXPR_CALL && condition->argument_count == 2 &&
                  probe_call(&self, condition, negated);
    for (size_t i = 0; can_tell && i < out->ends.count; i++)
        can_tell = out->ends.items[i] > (i ? out->ends.items[i - 1] : 0); // else it matches all
    return can_tell;
}

bool probe_may_match(const struct probe *probe, const struct skip_index *index,
                     struct slice bytes) {
    struct bloom filter = {(uint8_t *)bytes.data, bytes.size, index->hash_count};
    size_t at = 0;
    if (!bytes.size) return true;
    EACH (end, &probe->ends) {
        while (at < *end && bloom_may_have(filter, probe->hashes.items[at])) at++;
        if (at == *end) return true;
        at = *end;
    }
    return false;
}
