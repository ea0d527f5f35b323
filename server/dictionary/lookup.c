// dictGet and its kin, and dictHas.
#include "server/dictionary/lookup.h"

#include "compute/column/cast.h"
#include "server/context/table_argument.h"

enum { DICTIONARY, ATTRIBUTE, KEY, FALLBACK };
enum { OR_ABSENT, OR_GIVEN, OR_NULL };

static int execute_without_query(struct invocation *in, UNUSED struct column **out,
                                 struct error *err) {
    return FAIL(err, ERR_NOT_IMPLEMENTED, "%s outside a query, as in a merge, is not implemented",
                invoked_name(in));
}

static const struct type *key_type(const struct dictionary_shape *shape, size_t index) {
    return shape->columns->items[shape->key.items[index]].type;
}

static bool is_tuple_of_keys(const struct dictionary_shape *shape, const struct type *type) {
    return type->kind == TYPE_TUPLE &&
           (shape->key.count > 1 || key_type(shape, 0)->kind != TYPE_TUPLE);
}

int lookup_bind(struct binding *binding, size_t key_index, struct dictionary_call **out,
                struct error *err) {
    struct query *query = binding->call.context->query;
    if (!query) {
        binding->result = binding->result ? binding->result : type_of(TYPE_NOTHING);
        binding->execute = execute_without_query;
        return 0;
    }
    struct table_name name;
    struct dictionary *dictionary = NULL;
    TRY(query_read_table_argument(
        query, ast_string(&query->arena, column_get_string(binding->constants[DICTIONARY], 0)),
        &name, err));
    TRY(dictionary_open(query, name, &dictionary, err));
    const struct dictionary_shape *shape = &dictionary->shape;
    const struct type *key = binding->types[key_index];
    bool is_tuple = is_tuple_of_keys(shape, key);
    if ((is_tuple ? key->child_count : 1) != shape->key.count)
        return bind_refuse(binding, key_index,
                           arena_printf(binding->arena, "a tuple of %zu keys", shape->key.count),
                           err);
    for (size_t i = 0; i < shape->key.count; i++)
        TRY(cast_check(is_tuple ? key->children[i] : key, key_type(shape, i), err));
    struct dictionary_call *call = binding->call.state = *out =
        ARENA_NEW(binding->arena, dictionary_call);
    call->shape = shape;
    return dictionary_contents(dictionary, query, &call->contents, err);
}

// Marks the rows whose value the type cannot hold.
static int convert_key(const struct column *given, const struct type *type, uint8_t *unfit,
                       struct column **out, struct error *err) {
    if (given->type->bare == type->bare && given->type->nullable <= type->nullable)
        return *out = column_view(given, type), 0;
    AUTO(column) *exact = NULL;
    TRY(column_cast(given, type, CAST_EXACT, &exact, err));
    for (size_t row = 0; row < given->rows; row++)
        unfit[row] |= column_is_null(exact, row) && !(type->nullable && column_is_null(given, row));
    *out = column_view(exact, type);
    return 0;
}

int lookup_find(const struct invocation *in, size_t key_index, const struct key_table *table,
                uint32_t **out, struct error *err) {
    const struct dictionary_shape *shape = ((const struct dictionary_call *)in->state)->shape;
    const struct column *given = in->arguments[key_index];
    AUTO(column) *tuples = NULL;
    AUTO(block) *keys = block_create(shape->key.count, in->rows);
    AUTO_DATA uint8_t *unfit = NULL;
    TRY(data_zeroed(&unfit, in->rows, err));
    if (is_tuple_of_keys(shape, given->type)) TRY(column_flatten(given, &tuples, err));
    for (size_t i = 0; i < keys->count; i++)
        TRY(convert_key(tuples ? tuples->children[i] : given, key_type(shape, i), unfit,
                        &keys->columns[i], err));
    TRY(data_resize(out, in->rows * sizeof **out, err));
    TRY(key_table_find(table, keys->columns, in->rows, *out, err));
    for (size_t row = 0; row < in->rows; row++) (*out)[row] = unfit[row] ? KEY_ABSENT : (*out)[row];
    return 0;
}

static int gather_values(const struct dictionary_call *call, const struct type *type,
                         const uint32_t *rows, size_t count, struct column **out,
                         struct error *err) {
    struct column *const *columns = call->contents->rows->columns;
    if (call->attributes.count == 1)
        return column_gather(columns[call->attributes.items[0]], rows, count, out, err);
    AUTO(column) *tuples = column_empty(type);
    for (size_t i = 0; i < call->attributes.count; i++)
        TRY(column_append_rows(tuples->children[i], columns[call->attributes.items[i]], rows, count,
                               err));
    tuples->rows = count;
    *out = MOVE(tuples);
    return 0;
}

static int execute_get(struct invocation *in, struct column **out, struct error *err) {
    const struct dictionary_call *call = in->state;
    const struct type *type = in->binding->result;
    uint32_t absent = contents_count(call->contents);
    AUTO_DATA uint32_t *rows = NULL;
    AUTO(column) *values = NULL;
    TRY(lookup_find(in, KEY, call->contents->keys, &rows, err));
    for (size_t row = 0; row < in->rows; row++) rows[row] = MIN(rows[row], absent);
    TRY(gather_values(call, type, rows, in->rows, &values, err));
    if (in->variant == OR_ABSENT && !in->arguments[KEY]->type->nullable)
        return *out = column_view(values, type), 0;
    AUTO(column) *result = column_empty(type), *found = column_view(values, type);
    TRY(column_reserve(result, in->rows, err));
    for (size_t row = 0; row < in->rows; row++) {
        if (rows[row] != absent)
            column_push_row(result, found, row);
        else if (in->variant == OR_NULL ||
                 (type->nullable && column_is_null(in->arguments[KEY], row)))
            column_push_default(result);
        else
            column_push_row(result, in->variant == OR_GIVEN ? in->arguments[FALLBACK] : found, row);
        if (check_is_due(row)) TRY(invocation_check(in, err));
    }
    *out = MOVE(result);
    return tracker_check(err);
}

// One name, or a tuple of them.
static int bind_attributes(struct binding *binding, struct dictionary_call *call,
                           const struct type **out, struct error *err) {
    const struct column *given = binding->constants[ATTRIBUTE];
    size_t count = MAX(given->type->child_count, (size_t)1);
    const struct type **types = ARENA_ARRAY(binding->arena, const struct type *, count);
    const char **names = ARENA_ARRAY(binding->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        const struct column *name = given->type->kind == TYPE_TUPLE && given->type->child_count
                                        ? given->children[i]
                                        : given;
        if (name->type->kind != TYPE_STRING)
            return error_nonzero(
                bind_refuse(binding, ATTRIBUTE, "an attribute's name, or a tuple of them", err));
        names[i] = arena_text(binding->arena, column_get_string(name, 0));
        ptrdiff_t position = header_find(call->shape->columns, names[i]);
        if (position < 0)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The dictionary has no attribute '%s'", names[i]);
        ARENA_PUSH(binding->arena, &call->attributes, (size_t)position);
        types[i] = type_plain(call->shape->columns->items[position].type);
        if (binding->variant == OR_NULL) types[i] = type_nullable(types[i]);
    }
    if (count > 1 && binding->variant == OR_NULL)
        return FAIL(err, ERR_NOT_IMPLEMENTED,
                    "dictGetOrNull of several attributes is not implemented");
    *out = count == 1 ? types[0] : type_named_tuple(types, names, count);
    return 0;
}

static int bind_get(struct binding *binding, struct error *err) {
    struct dictionary_call *call = NULL;
    const struct type *type = NULL, *named = binding->result;
    TRY(lookup_bind(binding, KEY, &call, err));
    if (!call) return 0;
    TRY(bind_attributes(binding, call, &type, err));
    if (named && named->kind != type->kind)
        return FAIL(err, ERR_TYPE_MISMATCH, "The attribute is a %s, which %s does not give",
                    type->name, binding->call.function->name);
    bool takes_null = binding->types[KEY]->nullable ||
                      (binding->variant == OR_GIVEN && binding->types[FALLBACK]->nullable);
    binding->result = takes_null ? type_nullable(type) : type;
    return binding->variant == OR_GIVEN ? bind_as(binding, FALLBACK, binding->result, err) : 0;
}

#define GET(id, signature, type, variant_)                                                         \
    DICTIONARY_FUNCTION(id, signature, .returns = type,                                            \
                        .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .variant = variant_,        \
                        .bind = bind_get, .execute = execute_get)
#define TYPED_GET(type)                                                                            \
    GET(dictGet##type, "SXx", #type, OR_ABSENT);                                                   \
    GET(dictGet##type##OrDefault, "SXxx", #type, OR_GIVEN)
GET(dictGet, "SXx", NULL, OR_ABSENT);
GET(dictGetOrDefault, "SXxx", NULL, OR_GIVEN);
GET(dictGetOrNull, "SXx", NULL, OR_NULL);
TYPED_GET(UInt8);
TYPED_GET(UInt16);
TYPED_GET(UInt32);
TYPED_GET(UInt64);
TYPED_GET(Int8);
TYPED_GET(Int16);
TYPED_GET(Int32);
TYPED_GET(Int64);
TYPED_GET(Float32);
TYPED_GET(Float64);
TYPED_GET(Date);
TYPED_GET(DateTime);
TYPED_GET(UUID);
TYPED_GET(IPv4);
TYPED_GET(IPv6);
TYPED_GET(String);

static int execute_has(struct invocation *in, struct column **out, struct error *err) {
    AUTO_DATA uint32_t *rows = NULL;
    TRY(lookup_find(in, 1, ((const struct dictionary_call *)in->state)->contents->keys, &rows,
                    err));
    TRY(column_create(in->binding->result, in->rows, out, err));
    uint8_t *found = column_data_mut(*out);
    for (size_t row = 0; row < in->rows; row++) found[row] = rows[row] != KEY_ABSENT;
    return 0;
}

static int bind_has(struct binding *binding, struct error *err) {
    return lookup_bind(binding, 1, &(struct dictionary_call *){NULL}, err);
}

DICTIONARY_FUNCTION(dictHas, "Sx", .returns = "UInt8", .traits = TRAIT_PLAIN_TYPE, .bind = bind_has,
                    .execute = execute_has);
