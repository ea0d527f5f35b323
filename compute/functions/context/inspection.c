// Functions of a value's type and shape, and those that serve testing.
#include "base/clock.h"
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/utf8.h"

#define FACT(id, signature, bind_)                                                                 \
    FUNCTION(id, signature, .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,        \
             .bind = bind_)

static int bind_type_name(struct binding *binding, UNUSED struct error *err) {
    struct column *name = bind_value(binding, type_of(TYPE_STRING));
    type_print_pretty(binding->call.arguments[0].type, 0, &name->data);
    column_end_row(name);
    return 0;
}

FACT(toTypeName, "x", bind_type_name);

static int bind_ignore(struct binding *binding, UNUSED struct error *err) {
    column_push_uint(bind_value(binding, type_of(TYPE_UINT8)), 0);
    return 0;
}

static int bind_is_constant(struct binding *binding, UNUSED struct error *err) {
    column_push_uint(bind_value(binding, type_of(TYPE_UINT8)), binding->constants[0] != NULL);
    return 0;
}

static int bind_default_value(struct binding *binding, UNUSED struct error *err) {
    column_push_default(bind_value(binding, binding->call.arguments[0].type));
    return 0;
}

FACT(ignore, "|x*", bind_ignore);
FACT(isConstant, "x", bind_is_constant);
FACT(defaultValueOfArgumentType, "x", bind_default_value);

static int execute_materialize(struct invocation *in, struct column **out, struct error *err) {
    return column_flatten(in->arguments[0], out, err);
}

FUNCTION(materialize, "x", .flags = FUNCTION_VOLATILE, .traits = TRAIT_SEES_NULLS,
         .bind = bind_like_first, .execute = execute_materialize);
FUNCTION(identity, "x", .traits = TRAIT_SEES_NULLS, .bind = bind_like_first,
         .execute = execute_identity);

static int execute_is_null(struct invocation *in, struct column **out, struct error *err) {
    TRY(column_create(in->binding->result, in->rows, out, err));
    uint8_t *results = column_data_mut(*out), negated = in->variant;
    const struct column *column = in->arguments[0];
    if (column->shape == COLUMN_FLAT && column->type->nullable)
        for (size_t i = 0, rows = in->rows; i < rows; i++)
            results[i] = column_nulls(column)[i] ^ negated;
    else
        for (size_t i = 0; i < in->rows; i++) results[i] = column_is_null(column, i) ^ negated;
    return 0;
}

#define NULL_TEST(id, negated)                                                                     \
    FUNCTION(id, "x", .returns = "UInt8",                                                          \
             .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .variant = negated,   \
             .execute = execute_is_null)
NULL_TEST(isNull, false);
NULL_TEST(isNotNull, true);

enum { LONGEST_SLEEP_S = 3 };

static int execute_sleep(struct invocation *in, struct column **out, struct error *err) {
    double seconds = column_get_float(in->arguments[0], 0) * (double)(in->variant ? in->rows : 1);
    if (!(seconds >= 0))
        return FAIL(err, ERR_BAD_ARGUMENTS, "Function %s cannot sleep for %g seconds",
                    invoked_name(in), seconds);
    if (seconds > LONGEST_SLEEP_S)
        return FAIL_HINT(err, ERR_TOO_SLOW, "Lower max_block_size to sleep longer in all.",
                         "Function %s would sleep for %g seconds in one block; the limit is %d",
                         invoked_name(in), seconds, LONGEST_SLEEP_S);
    sleep_ms((uint64_t)(seconds * 1000));
    *out = column_defaults(in->binding->result, in->rows);
    return 0;
}

#define SLEEP(id, each_row)                                                                        \
    FUNCTION(id, "F", .returns = "UInt8", .flags = FUNCTION_VOLATILE | FUNCTION_COSTLY,            \
             .variant = each_row, .execute = execute_sleep)
SLEEP(sleep, false);
SLEEP(sleepEachRow, true);

static int execute_throw_if(struct invocation *in, struct column **out, struct error *err) {
    struct slice message = in->count > 1
                               ? arg_string(in, 1, 0)
                               : slice_of("Value passed to 'throwIf' function is non-zero");
    for (size_t row = 0; row < in->rows; row++)
        if (column_get_float(in->arguments[0], row) != 0)
            return FAIL(err, ERR_FUNCTION_THROW_IF_VALUE_IS_NON_ZERO, "%.*s", SLICE_ARGS(message));
    *out = column_defaults(in->binding->result, in->rows);
    return 0;
}

FUNCTION(throwIf, "n|S", .returns = "UInt8", .flags = FUNCTION_MAY_FAIL | FUNCTION_VOLATILE,
         .execute = execute_throw_if);

static int bind_is_nullable(struct binding *binding, UNUSED struct error *err) {
    column_push_uint(bind_value(binding, type_of(TYPE_UINT8)), binding->types[0]->nullable);
    return 0;
}

static int bind_hint(struct binding *binding, struct error *err) {
    return bind_to_formula(binding, "1", err);
}

static int bind_named_default(struct binding *binding, struct error *err) {
    TRY(type_parse(column_get_string(binding->constants[0], 0), &binding->result, err));
    column_push_default(bind_value(binding, binding->result));
    return 0;
}

static int bind_enum_size(struct binding *binding, struct error *err) {
    const struct type *type = binding->types[0];
    if (!type_is_enum(type)) return bind_refuse(binding, 0, "an Enum", err);
    column_push_uint(bind_value(binding, type_integer(type->width, false)), type->value_count);
    return 0;
}

FACT(isNullable, "x", bind_is_nullable);
FACT(indexHint, "|x*", bind_hint);
FACT(defaultValueOfTypeName, "S", bind_named_default);
FUNCTION(getSizeOfEnumType, "x", .bind = bind_enum_size);

// With the eight bytes that mark the end of a string or an array.
static size_t size_of(const struct column *column, size_t row) {
    column = column_resolve(column, &row);
    const struct type *type = column->type;
    size_t size = type->nullable + (type->kind == TYPE_NOTHING ? 0 : type->width);
    if (type->kind == TYPE_STRING) return size + sizeof(uint64_t) + column_string(column, row).size;
    for (size_t i = 0; type->kind == TYPE_TUPLE && i < type->child_count; i++)
        size += size_of(column->children[i], row);
    if (type->kind != TYPE_ARRAY) return size;
    for (size_t i = column_offsets(column)[row]; i < column_offsets(column)[row + 1]; i++)
        size += size_of(column->children[0], i);
    return size + sizeof(uint64_t);
}

static int size_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    size_t size = 0;
    for (size_t i = 0; i < in->count; i++) size += size_of(in->arguments[i], row);
    column_push_uint(out, size);
    return 0;
}

static int width_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    size_t width = 0;
    for (struct slice rest = value_text(in->arguments[0], row, &in->scratch); rest.size;) {
        size_t size = rest.size;
        struct slice piece = slice_split(&rest, '\t');
        width += utf8_width(piece);
        if (piece.size < size) width += 8 - width % 8;
    }
    column_push_uint(out, width);
    return 0;
}

FUNCTION(byteSize, "|x*", .returns = "UInt64", .traits = TRAIT_SEES_NULLS, .each_row = size_row);
FUNCTION(visibleWidth, "x", .traits = TRAIT_SEES_NULLS, .returns = "UInt64", .each_row = width_row);

enum { BLOCK_SIZE, ROW_IN_BLOCK, ROW_IN_ALL };

// The state counts the rows of the blocks before.
static int execute_position(struct invocation *in, struct column **out, struct error *err) {
    TRY(column_create(in->binding->result, in->rows, out, err));
    uint64_t *numbers = column_data_mut(*out);
    uint64_t first =
        in->variant == ROW_IN_ALL ? atomic_fetch_add((atomic_size_t *)in->state, in->rows) : 0;
    for (size_t row = 0; row < in->rows; row++)
        numbers[row] = in->variant == BLOCK_SIZE ? in->rows : first + row;
    return 0;
}

static int bind_position(struct binding *binding, UNUSED struct error *err) {
    binding->call.state = arena_alloc(binding->arena, sizeof(atomic_size_t));
    return 0;
}

#define POSITION(id, variant_)                                                                     \
    FUNCTION(id, "", .returns = "UInt64", .flags = FUNCTION_VOLATILE | FUNCTION_RANDOM,            \
             .variant = variant_, .bind = bind_position, .execute = execute_position)
POSITION(blockSize, BLOCK_SIZE);
POSITION(rowNumberInBlock, ROW_IN_BLOCK);
POSITION(rowNumberInAllBlocks, ROW_IN_ALL);

static int error_name_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    int64_t code = arg_int(in, 0, row, 0);
    const char *name = code ? error_name(code == (int)code ? (int)code : -1) : "OK";
    column_push_string(
        out, slice_of(code == ERR_UNKNOWN_EXCEPTION || name != error_name(-1) ? name : ""));
    return 0;
}

FUNCTION(errorCodeToName, "i", .returns = "LowCardinality(String)", .each_row = error_name_row);
