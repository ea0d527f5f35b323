// Values as their bytes, and bytes as values of another type.
#include "compute/functions/definition.h"

static int bind_bytes(struct binding *binding, struct error *err) {
    return type_is_nested(binding->types[0]) ? bind_refuse(binding, 0, "a string or a number", err)
                                             : 0;
}

static int reinterpret_row(struct invocation *in, size_t row, struct column *out,
                           UNUSED struct error *err) {
    struct slice bytes = arg_string(in, 0, row);
    if (out->type->width)
        bytes.size = MIN(bytes.size, out->type->width);
    else
        while (in->arguments[0]->type->width && bytes.size && !bytes.data[bytes.size - 1])
            bytes.size--;
    column_push_string(out, bytes);
    return 0;
}

#define REINTERPRET(type)                                                                          \
    FUNCTION(reinterpretAs##type, "x", .returns = #type, .bind = bind_bytes,                       \
             .each_row = reinterpret_row)
REINTERPRET(UInt8);
REINTERPRET(UInt16);
REINTERPRET(UInt32);
REINTERPRET(UInt64);
REINTERPRET(Int8);
REINTERPRET(Int16);
REINTERPRET(Int32);
REINTERPRET(Int64);
REINTERPRET(UInt128);
REINTERPRET(UInt256);
REINTERPRET(Int128);
REINTERPRET(Int256);
REINTERPRET(Float32);
REINTERPRET(Float64);
REINTERPRET(Date);
REINTERPRET(DateTime);
REINTERPRET(UUID);
REINTERPRET(String);

static int bind_reinterpret(struct binding *binding, struct error *err) {
    TRY(type_parse(column_get_string(binding->constants[1], 0), &binding->result, err));
    const struct type *to = binding->result;
    if (to != to->bare || type_is_nested(to) || type_is_enum(to) || to->state ||
        to->kind == TYPE_NOTHING)
        return bind_refuse(binding, 1, "the name of a number, a time or a string", err);
    return bind_bytes(binding, err);
}

FUNCTION(reinterpret, "xS", .bind = bind_reinterpret, .each_row = reinterpret_row);

static int bind_fixed(struct binding *binding, struct error *err) {
    if (!binding->types[0]->width) return bind_refuse(binding, 0, "a value of a fixed size", err);
    binding->result = type_fixed_string(binding->types[0]->width);
    return 0;
}

FUNCTION(reinterpretAsFixedString, "x", .bind = bind_fixed, .each_row = reinterpret_row);
