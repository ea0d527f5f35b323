// groupBitmap, and the aggregates that combine its states. A state is written as a byte that says
// whether it has seen a row, and a number_list.h.
#include "compute/aggregates/bitmap.h"

#include "compute/aggregates/definition.h"
#include "compute/aggregates/number_list.h"

enum { OR, AND, XOR };

struct bitmap {
    struct buffer numbers; // uint64; only the first `settled` are in order and different
    size_t settled;
    bool has_rows;
};

static void bitmap_cleanup(struct bitmap *bitmap) { buffer_cleanup(&bitmap->numbers); }
static size_t size_of(const struct bitmap *bitmap) {
    return bitmap->numbers.size / sizeof(uint64_t);
}

// Sorts the numbers, and keeps one of each that comes at all, twice, or an odd number of times.
static void settle(struct bitmap *bitmap, int operation) {
    if (bitmap->settled == size_of(bitmap) && operation != AND) return;
    number_list_sort(&bitmap->numbers);
    uint64_t *numbers = (uint64_t *)bitmap->numbers.data;
    size_t kept = 0, count = size_of(bitmap);
    for (size_t i = 0, end = 0; i < count; i = end) {
        while (end < count && numbers[end] == numbers[i]) end++;
        if (operation == OR || (end - i) % 2 == (operation == XOR)) numbers[kept++] = numbers[i];
    }
    bitmap->numbers.size = kept * sizeof *numbers;
    bitmap->settled = kept;
}

static void settle_if_due(struct bitmap *bitmap, int operation) {
    bitmap->has_rows = true;
    if (size_of(bitmap) > 2 * bitmap->settled + 1024) settle(bitmap, operation);
}

// What is waiting is joined by XOR in a state of that, and by OR in the others.
static int pending_operation(const struct aggregate *self) {
    return bound_of(self)->variant == XOR ? XOR : OR;
}

static int merge(const struct aggregate *self, void *state, void *from, UNUSED struct arena *arena,
                 struct error *err) {
    struct bitmap *bitmap = state, *other = from;
    if (!other->has_rows) return 0;
    settle(other, pending_operation(self));
    TRY(buffer_reserve(&bitmap->numbers, other->numbers.size, err));
    buffer_append(&bitmap->numbers, other->numbers.data, other->numbers.size);
    if (bound_of(self)->variant == AND) settle(bitmap, bitmap->has_rows ? AND : OR);
    settle_if_due(bitmap, pending_operation(self));
    return 0;
}

static void insert(struct bitmap *bitmap, const struct column *members, size_t row) {
    buffer_put_u64(&bitmap->numbers, column_get_uint(members, row));
    settle_if_due(bitmap, OR);
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    settle(state, pending_operation(self));
    column_push_uint(out, size_of(state));
    return 0;
}

static void write_state(const struct aggregate *self, const void *state, struct buffer *out) {
    const struct bitmap *bitmap = state;
    AUTO(bitmap) copy = {.settled = bitmap->settled};
    buffer_append(&copy.numbers, bitmap->numbers.data, bitmap->numbers.size);
    settle(&copy, pending_operation(self));
    buffer_put(out, (char)bitmap->has_rows);
    number_list_write(&copy.numbers, out);
}

static int read_state(UNUSED const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    struct bitmap *bitmap = state;
    bitmap->has_rows = cursor_u8(in);
    number_list_read(in, cursor_left(in), &bitmap->numbers);
    bitmap->settled = size_of(bitmap);
    return 0;
}

static void destroy(UNUSED const struct aggregate *self, void *state) { bitmap_cleanup(state); }

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    for (size_t row = 0; row < in->rows; row++) {
        if (!self->argument_types[0]->state) {
            insert(state_for(in, row), in->arguments[0], row);
            continue;
        }
        AUTO(bitmap) other = {0};
        TRY(state_load(self, &other, column_get_string(in->arguments[0], row), in->arena, err));
        other.has_rows = true;
        TRY(merge(self, state_for(in, row), &other, in->arena, err));
    }
    return 0;
}

static const struct aggregate_methods methods = {add,         merge,      finish,
                                                 write_state, read_state, destroy};
static const struct bound_aggregate plain = {
    .aggregate = {.name = "groupBitmap", .methods = &methods}};

const struct type *bitmap_element(const struct type *type) {
    const struct state_type *state = type->state;
    if (!state || state->argument_count != 1 + !!strstr(state->function, "If") ||
        !text_starts_with(state->function, "groupBitmap"))
        return NULL;
    const struct type *element = state->arguments[0];
    return element->state                                   ? bitmap_element(element)
           : type_is_integer(element) && !element->nullable ? element
                                                            : NULL;
}

int bitmap_list(struct slice bitmap, struct column *out, struct error *err) {
    AUTO(bitmap) read = {0};
    TRY(state_load(&plain.aggregate, &read, bitmap, NULL, err));
    TRY(column_reserve(out, size_of(&read), err));
    for (size_t i = 0; i < size_of(&read); i++)
        column_push_uint(out, ((const uint64_t *)read.numbers.data)[i]);
    return 0;
}

int bitmap_push(const struct column *members, size_t first, size_t count, struct column *out,
                struct error *err) {
    AUTO(bitmap) bitmap = {0};
    TRY(buffer_reserve(&bitmap.numbers, count * sizeof(uint64_t), err));
    for (size_t i = 0; i < count; i++) insert(&bitmap, members, first + i);
    state_push(&plain.aggregate, &bitmap, out);
    return 0;
}

static int bind(struct bound_aggregate *bound, UNUSED struct arena *arena, struct error *err) {
    const struct type *type = bound->aggregate.argument_types[0];
    bound_set(bound, type->state ? bitmap_element(type) : type, sizeof(struct bitmap), &methods);
    return (bound->own ? type_is_integer(type) : bitmap_element(type) != NULL)
               ? 0
               : aggregate_refuse(bound, 0, bound->own ? bound->own : "a bitmap", err);
}

AGGREGATE_FUNCTION(groupBitmap, 1, 1, .data = "an integer", .bind = bind);
AGGREGATE_FUNCTION(groupBitmapOr, 1, 1, .variant = OR, .bind = bind);
AGGREGATE_FUNCTION(groupBitmapAnd, 1, 1, .variant = AND, .bind = bind);
AGGREGATE_FUNCTION(groupBitmapXor, 1, 1, .variant = XOR, .bind = bind);
