// Typed expressions over the columns of a block. They live in an arena, are immutable once built,
// and may be evaluated by any number of threads at once.
#pragma once
#include "compute/functions/function.h"

struct value_set;

enum expr_kind {
    EXPR_INPUT,
    EXPR_CONSTANT,
    EXPR_CALL,
    EXPR_IN, // whether `arguments[0]` is in `set`
};

struct expr {
    enum expr_kind kind;
    const struct type *type;
    uint64_t hash;                 // equal for equal expressions
    size_t input;                  // INPUT: a position in the block
    const struct column *constant; // CONSTANT: one flat row
    const struct call *call;       // CALL
    const struct expr *const *arguments;
    size_t argument_count;
    const struct value_set *set; // IN
    bool negated;                // IN
    unsigned flags;              // the function flags of every call in it, or-ed
};

struct expr_list {
    const struct expr **items;
    size_t count, capacity;
};

// Where expressions are built.
struct expr_builder {
    struct arena *arena;
    const struct function_context *context;
};

const struct expr *expr_input(struct arena *arena, size_t position, const struct type *type);
// The value of `column` at `row`.
const struct expr *expr_constant(struct arena *arena, const struct column *column, size_t row);
// A call whose arguments are all constant is folded to a constant.
MUST_CHECK int expr_call(const struct expr_builder *builder, const char *name,
                         const struct expr *const *arguments, size_t count, const struct expr **out,
                         struct error *err);
// `expr` itself if it has that type already.
MUST_CHECK int expr_cast(const struct expr_builder *builder, const struct expr *expr,
                         const struct type *to, const struct expr **out, struct error *err);
// `set` outlives the expression.
const struct expr *expr_in(struct arena *arena, const struct expr *value,
                           const struct value_set *set, bool negated);

bool expr_equal(const struct expr *a, const struct expr *b);
// Whether it calls the function whose main name this is.
bool expr_is_call(const struct expr *expr, const char *name);
// Sets `used[position]` for each input that it reads.
void expr_mark_inputs(const struct expr *expr, bool *used);
// A copy that reads input `positions[i]` wherever `expr` reads input i.
const struct expr *expr_move_inputs(struct arena *arena, const struct expr *expr,
                                    const size_t *positions);
// Appends the operands of nested ANDs, or `expr` itself.
void expr_conjuncts(struct arena *arena, const struct expr *expr, struct expr_list *out);

// The result may have any shape. Columns of `block` that are not read may be NULL. A branch of
// `if`, `multiIf`, `and` or `or` that may fail or is costly runs only on the rows that reach it.
MUST_CHECK int expr_evaluate(const struct expr *expr, const struct block *block,
                             struct column **out, struct error *err);
// A column for each expression. What they share is computed once.
MUST_CHECK int expr_evaluate_all(const struct expr_list *exprs, const struct block *block,
                                 struct block **out, struct error *err);

// The members of an IN set: flat, distinct, sorted, never NULL, of the tested value's bare type.
const struct column *value_set_members(const struct value_set *set);
