// Drives a typed loop over numeric arguments, a batch at a time. The arguments are converted to
// the kernel's type on the way in, and its results to the call's type on the way out.
#pragma once
#include "compute/column/convert.h"
#include "compute/functions/definition.h"

struct batch {
    const void *left, *right; // `right` is NULL for one argument
    void *out;
    size_t count;
    const void *state; // the kernel's
};

// Returns false if some value has no result.
typedef bool kernel_fn(const struct batch *batch);

struct kernel {
    kernel_fn *run;
    enum type_kind left, right, out;
    size_t first_argument, argument_count; // those of the call's arguments that it reads
    const void *state;
    int failure_code; // what false means
    const char *failure;
};

// Makes this the way in which the call is executed.
void bind_kernel(struct binding *binding, struct kernel kernel);

static inline struct kernel unary_kernel(kernel_fn *run, enum type_kind in, enum type_kind out) {
    return (struct kernel){.run = run, .left = in, .out = out, .argument_count = 1};
}
static inline struct kernel binary_kernel(kernel_fn *run, enum type_kind in, enum type_kind out) {
    return (struct kernel){.run = run, .left = in, .right = in, .out = out, .argument_count = 2};
}

// Opens a kernel: names the batch's arrays `a`, `b` and `out`, and their length `count`.
#define BATCH_AS(left_type, right_type, out_type)                                                  \
    const left_type *restrict a = batch->left;                                                     \
    UNUSED const right_type *restrict b = batch->right;                                            \
    out_type *restrict out = batch->out;                                                           \
    const size_t count = batch->count
