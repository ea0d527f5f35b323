#include "compute/functions/kernel.h"

static int execute_kernel(struct invocation *in, struct column **out, struct error *err) {
    const struct kernel *kernel = in->state;
    const struct type *type = in->binding->result;
    AUTO(column) *result = NULL;
    TRY(column_create(type, in->rows, &result, err));
    struct number_reader left, right;
    bool is_binary = kernel->argument_count == 2, is_direct = kernel->out == type->physical;
    number_reader_init(&left, in->arguments[kernel->first_argument], kernel->left);
    if (is_binary)
        number_reader_init(&right, in->arguments[kernel->first_argument + 1], kernel->right);
    uint64_t unconverted[NUMBER_BATCH];
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        void *target = result->data.data + first * type->width;
        struct batch batch = {.left = number_reader_get(&left, first, count),
                              .right = is_binary ? number_reader_get(&right, first, count) : NULL,
                              .out = is_direct ? target : unconverted,
                              .count = count,
                              .state = kernel->state};
        if (!kernel->run(&batch))
            return error_nonzero(FAIL(err, kernel->failure_code, "%s in function %s",
                                      kernel->failure, invoked_name(in)));
        if (!is_direct) numbers_convert(kernel->out, unconverted, type->physical, target, count);
    }
    *out = MOVE(result);
    return 0;
}

void bind_kernel(struct binding *binding, struct kernel kernel) {
    binding->call.state = arena_copy(binding->arena, &kernel, sizeof kernel);
    binding->execute = execute_kernel;
}
