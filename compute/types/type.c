#include "compute/types/type.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/mutex.h"
#include "compute/types/decimal.h"
#include "compute/types/escape.h"
#include "compute/types/time_zone.h"

// A type with shortcuts to its relatives, which kernels ask for on every block.
struct interned {
    struct type type;
    _Atomic(const struct type *) with_flags[2][2]; // of a bare type: [nullable][low_cardinality]
};

#define SIMPLE(kind_, name_, physical_, width_)                                                    \
    [kind_].type = {.name = name_,                                                                 \
                    .kind = kind_,                                                                 \
                    .physical = physical_,                                                         \
                    .width = width_,                                                               \
                    .bare = &simple_types[kind_].type}

static struct interned simple_types[TYPE_KIND_COUNT] = {
    SIMPLE(TYPE_UINT8, "UInt8", TYPE_UINT8, 1),
    SIMPLE(TYPE_UINT16, "UInt16", TYPE_UINT16, 2),
    SIMPLE(TYPE_UINT32, "UInt32", TYPE_UINT32, 4),
    SIMPLE(TYPE_UINT64, "UInt64", TYPE_UINT64, 8),
    SIMPLE(TYPE_INT8, "Int8", TYPE_INT8, 1),
    SIMPLE(TYPE_INT16, "Int16", TYPE_INT16, 2),
    SIMPLE(TYPE_INT32, "Int32", TYPE_INT32, 4),
    SIMPLE(TYPE_INT64, "Int64", TYPE_INT64, 8),
    SIMPLE(TYPE_FLOAT32, "Float32", TYPE_FLOAT32, 4),
    SIMPLE(TYPE_FLOAT64, "Float64", TYPE_FLOAT64, 8),
    SIMPLE(TYPE_BOOL, "Bool", TYPE_UINT8, 1),
    SIMPLE(TYPE_DATE, "Date", TYPE_UINT16, 2),
    SIMPLE(TYPE_DATE32, "Date32", TYPE_INT32, 4),
    SIMPLE(TYPE_IPV4, "IPv4", TYPE_UINT32, 4),
    SIMPLE(TYPE_IPV6, "IPv6", TYPE_IPV6, 16),
    SIMPLE(TYPE_DATETIME, "DateTime", TYPE_UINT32, 4),
    SIMPLE(TYPE_UUID, "UUID", TYPE_UUID, 16),
    SIMPLE(TYPE_STRING, "String", TYPE_STRING, 0),
    SIMPLE(TYPE_NOTHING, "Nothing", TYPE_NOTHING, 1),
};

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct map types_by_name; // guarded by `mutex`, as is `storage`
static struct arena storage;

static int order_by_value(const void *a, const void *b) {
    return COMPARE(((const struct enum_value *)a)->value, ((const struct enum_value *)b)->value);
}

static int order_by_name(const void *a, const void *b) {
    return slice_compare(((const struct enum_value *)a)->name,
                         ((const struct enum_value *)b)->name);
}

static void keep_children(struct type *type) {
    size_t count = type->child_count;
    type->children = arena_copy(&storage, type->children, count * sizeof *type->children);
    for (size_t i = 0; i < count; i++) type->depth = MAX(type->depth, type->children[i]->depth + 1);
    if (!type->child_names) return;
    const char **names = ARENA_ARRAY(&storage, const char *, count);
    for (size_t i = 0; i < count; i++) names[i] = arena_strdup(&storage, type->child_names[i]);
    type->child_names = names;
}

static void keep_values(struct type *type) {
    size_t size = type->value_count * sizeof *type->values;
    struct enum_value *values = arena_copy(&storage, type->values, size);
    for (size_t i = 0; i < type->value_count; i++)
        values[i].name.data = arena_text(&storage, values[i].name);
    struct enum_value *by_name = arena_copy(&storage, values, size);
    qsort(by_name, type->value_count, sizeof *by_name, order_by_name);
    type->values = values;
    type->values_by_name = by_name;
}

static void keep_state(struct type *type) {
    struct state_type state = *type->state;
    state.function = arena_strdup(&storage, state.function);
    state.parameters = arena_strdup(&storage, state.parameters);
    state.arguments =
        arena_copy(&storage, state.arguments, state.argument_count * sizeof *state.arguments);
    type->state = arena_copy(&storage, &state, sizeof state);
}

// The one type called `name`, made from `model` if it is new.
static const struct type *intern(struct type model, struct buffer *name) {
    TRACK(tracker_root());
    LOCK(&mutex);
    struct interned *entry = map_get(&types_by_name, buffer_slice(name));
    if (entry) return &entry->type;
    entry = ARENA_NEW(&storage, interned);
    struct type *type = &entry->type;
    *type = model;
    type->name = arena_text(&storage, buffer_slice(name));
    if (!model.bare) {
        type->bare = type;
        if (type->child_count) keep_children(type);
        if (type->value_count) keep_values(type);
        if (type->state) keep_state(type);
    }
    map_put(&types_by_name, buffer_slice(name), entry);
    return type;
}

static const struct type *with_flags(const struct type *type, bool nullable, bool low_cardinality) {
    const struct type *bare = type->bare;
    if (type_is_nested(bare) || bare->state || (!nullable && !low_cardinality)) return bare;
    struct interned *entry = CONTAINER_OF(bare, struct interned, type);
    const struct type *known = entry->with_flags[nullable][low_cardinality];
    if (known) return known;
    AUTO(buffer) name = {0};
    buffer_printf(&name, "%s%s%s%s%s", low_cardinality ? "LowCardinality(" : "",
                  nullable ? "Nullable(" : "", bare->name, nullable ? ")" : "",
                  low_cardinality ? ")" : "");
    struct type model = *bare;
    model.nullable = nullable;
    model.low_cardinality = low_cardinality;
    known = intern(model, &name);
    entry->with_flags[nullable][low_cardinality] = known;
    return known;
}

const struct type *type_of(enum type_kind kind) {
    ASSERT(simple_types[kind].type.name);
    return &simple_types[kind].type;
}

const struct type *type_integer(size_t width, bool is_signed) {
    int step = width >= 8 ? 3 : __builtin_ctzl(width);
    return type_of((is_signed ? TYPE_INT8 : TYPE_UINT8) + step);
}

const struct type *type_any_integer(size_t width, bool is_signed) {
    if (width <= 8) return type_integer(width, is_signed);
    struct type model = {.kind = TYPE_DECIMAL,
                         .physical = TYPE_DECIMAL,
                         .width = width > 16 ? WIDE_BYTES : 16,
                         .is_wide_integer = true,
                         .is_unsigned = !is_signed};
    AUTO(buffer) name = {0};
    buffer_printf(&name, "%sInt%zu", is_signed ? "" : "U", 8 * model.width);
    return intern(model, &name);
}

const struct type *type_nullable(const struct type *type) {
    return with_flags(type, true, type->low_cardinality);
}

const struct type *type_not_nullable(const struct type *type) {
    return with_flags(type, false, type->low_cardinality);
}

const struct type *type_low_cardinality(const struct type *type) {
    if (!type_is_number(type) && !type_is_string(type) && !type_is_date(type) &&
        !type->is_wide_integer && !type_is_address(type) && type->kind != TYPE_DATETIME &&
        type->kind != TYPE_UUID)
        return type;
    return with_flags(type, type->nullable, true);
}

const struct type *type_plain(const struct type *type) {
    if (!type_is_nested(type)) return with_flags(type, type->nullable, false);
    AUTO_VECTOR(const struct type *) children = {0};
    bool changed = false;
    for (size_t i = 0; i < type->child_count; i++) {
        VECTOR_PUSH(&children, type_plain(type->children[i]));
        changed |= children.items[i] != type->children[i];
    }
    if (!changed) return type->bare;
    if (type->is_map)
        return type_map(children.items[0]->children[0], children.items[0]->children[1]);
    if (type->kind == TYPE_ARRAY) return type_array(children.items[0]);
    return type_named_tuple(children.items, type->child_names, children.count);
}

const struct type *type_array(const struct type *element) {
    AUTO(buffer) name = {0};
    buffer_printf(&name, "Array(%s)", element->name);
    struct type model = {
        .kind = TYPE_ARRAY, .physical = TYPE_ARRAY, .children = &element, .child_count = 1};
    return intern(model, &name);
}

const struct type *type_tuple(const struct type *const *elements, size_t count) {
    return type_named_tuple(elements, NULL, count);
}

const struct type *type_named_tuple(const struct type *const *elements, const char *const *names,
                                    size_t count) {
    AUTO(buffer) name = {0};
    buffer_puts(&name, "Tuple(");
    for (size_t i = 0; i < count; i++) {
        if (i) buffer_puts(&name, ", ");
        if (names) {
            escape_identifier(slice_of(names[i]), &name);
            buffer_put(&name, ' ');
        }
        buffer_puts(&name, elements[i]->name);
    }
    buffer_put(&name, ')');
    struct type model = {.kind = TYPE_TUPLE, .physical = TYPE_TUPLE, .child_count = count};
    if (count) {
        model.children = elements;
        model.child_names = names;
    }
    return intern(model, &name);
}

const struct type *type_map(const struct type *key, const struct type *value) {
    const struct type *entry = type_named_tuple((const struct type *[]){key, value},
                                                (const char *[]){"keys", "values"}, 2);
    AUTO(buffer) name = {0};
    buffer_printf(&name, "Map(%s, %s)", key->name, value->name);
    struct type model = {.kind = TYPE_ARRAY,
                         .physical = TYPE_ARRAY,
                         .children = &entry,
                         .child_count = 1,
                         .is_map = true};
    return intern(model, &name);
}

const struct type *type_decimal(unsigned precision, unsigned scale) {
    ASSERT(precision >= 1 && precision <= WIDE_DIGITS && scale <= precision);
    AUTO(buffer) name = {0};
    buffer_printf(&name, "Decimal(%u, %u)", precision, scale);
    size_t width = 4;
    while (precision > decimal_digits(width)) width *= 2;
    struct type model = {.kind = TYPE_DECIMAL,
                         .physical = width > 8 ? TYPE_DECIMAL : type_integer(width, true)->kind,
                         .width = width,
                         .scale = scale,
                         .precision = precision};
    return intern(model, &name);
}

const struct type *type_state(const struct state_type *state) {
    AUTO(buffer) name = {0};
    buffer_printf(&name, "AggregateFunction(%s", state->function);
    if (*state->parameters) buffer_printf(&name, "(%s)", state->parameters);
    for (size_t i = 0; i < state->argument_count; i++)
        buffer_printf(&name, ", %s", state->arguments[i]->name);
    buffer_put(&name, ')');
    return intern((struct type){.kind = TYPE_STRING, .physical = TYPE_STRING, .state = state},
                  &name);
}

const struct type *type_simple_state(const char *function, const struct type *type) {
    AUTO(buffer) name = {0};
    buffer_printf(&name, "SimpleAggregateFunction(%s, %s)", function, type->name);
    return intern(*type, &name);
}

void type_print_pretty(const struct type *type, unsigned indent, struct buffer *out) {
    if (!type->child_count || type != type->bare) return buffer_puts(out, type->name);
    buffer_append(out, type->name, strcspn(type->name, "(") + 1);
    const struct type *parent = type->is_map ? type->children[0] : type;
    for (size_t i = 0; i < parent->child_count; i++) {
        if (i) buffer_puts(out, type->child_names ? "," : ", ");
        if (type->child_names) {
            buffer_printf(out, "\n%*s", 4 * (indent + 1), "");
            escape_identifier(slice_of(type->child_names[i]), out);
            buffer_put(out, ' ');
        }
        type_print_pretty(parent->children[i], indent + !!type->child_names, out);
    }
    buffer_put(out, ')');
}

const struct type *type_fixed_string(size_t width) {
    ASSERT(width >= 1 && width <= TYPE_MAX_FIXED_STRING);
    AUTO(buffer) name = {0};
    buffer_printf(&name, "FixedString(%zu)", width);
    struct type model = {.kind = TYPE_FIXED_STRING, .physical = TYPE_FIXED_STRING, .width = width};
    return intern(model, &name);
}

const char *interval_unit_name(enum interval_unit unit) {
    static const char *const names[] = {"Nanosecond", "Microsecond", "Millisecond", "Second",
                                        "Minute",     "Hour",        "Day",         "Week",
                                        "Month",      "Quarter",     "Year"};
    return names[unit];
}

const struct type *type_interval(enum interval_unit unit) {
    AUTO(buffer) name = {0};
    buffer_printf(&name, "Interval%s", interval_unit_name(unit));
    struct type model = {.kind = TYPE_INTERVAL, .physical = TYPE_INT64, .width = 8, .unit = unit};
    return intern(model, &name);
}

const struct type *type_datetime(const struct time_zone *zone) {
    if (!zone) return type_of(TYPE_DATETIME);
    AUTO(buffer) name = {0};
    buffer_printf(&name, "DateTime('%s')", zone->name);
    struct type model = {.kind = TYPE_DATETIME, .physical = TYPE_UINT32, .width = 4, .zone = zone};
    return intern(model, &name);
}

const struct type *type_datetime64(unsigned scale, const struct time_zone *zone) {
    ASSERT(scale <= TYPE_MAX_SCALE);
    AUTO(buffer) name = {0};
    buffer_printf(&name, "DateTime64(%u", scale);
    if (zone) buffer_printf(&name, ", '%s'", zone->name);
    buffer_put(&name, ')');
    struct type model = {
        .kind = TYPE_DATETIME64, .physical = TYPE_INT64, .width = 8, .scale = scale, .zone = zone};
    return intern(model, &name);
}

// Sorts `values`, and returns one that equals its neighbour, or NULL.
static const struct enum_value *sort_values(struct enum_value *values, size_t count,
                                            int (*order)(const void *, const void *)) {
    qsort(values, count, sizeof *values, order);
    for (size_t i = 1; i < count; i++)
        if (order(&values[i - 1], &values[i]) == 0) return &values[i];
    return NULL;
}

int type_enum(enum type_kind kind, const struct enum_value *values, size_t count,
              const struct type **out, struct error *err) {
    ASSERT(count > 0);
    AUTO_FREE struct enum_value *sorted = mem_alloc(count * sizeof *values);
    memcpy(sorted, values, count * sizeof *values);
    const struct enum_value *repeated = sort_values(sorted, count, order_by_name);
    if (!repeated) repeated = sort_values(sorted, count, order_by_value);
    if (repeated)
        return FAIL(err, ERR_SYNTAX_ERROR,
                    "The name or the value of '%.*s' = %d repeats in an Enum",
                    SLICE_ARGS(repeated->name), repeated->value);
    size_t width = kind == TYPE_ENUM8 ? 1 : 2;
    AUTO(buffer) name = {0};
    buffer_printf(&name, "Enum%zu(", width * 8);
    for (size_t i = 0; i < count; i++) {
        escape_quoted(sorted[i].name, '\'', &name);
        buffer_printf(&name, " = %d%s", sorted[i].value, i + 1 < count ? ", " : ")");
    }
    struct type model = {.kind = kind,
                         .physical = type_integer(width, true)->kind,
                         .width = width,
                         .values = sorted,
                         .value_count = count};
    *out = intern(model, &name);
    return 0;
}

const struct enum_value *enum_by_value(const struct type *type, int64_t value) {
    struct enum_value key = {.value = (int16_t)value};
    if (key.value != value) return NULL;
    return bsearch(&key, type->values, type->value_count, sizeof key, order_by_value);
}

const struct enum_value *enum_by_name(const struct type *type, struct slice name) {
    struct enum_value key = {.name = name};
    return bsearch(&key, type->values_by_name, type->value_count, sizeof key, order_by_name);
}
