// Typed expressions over the columns of a block. They live in an arena, are immutable once built,
// and may be evaluated by any number of threads at once.
#pragma once
#include "compute/functions/function.h"

struct aggregate;
struct value_set;

enum expr_kind {
    EXPR_INPUT,
    EXPR_CONSTANT,
    EXPR_CALL,
    EXPR_IN, // whether `arguments[0]` is in `set`
    // A lambda is `arguments[0]`. Its parameters are numbered from `input`, and take their values
    // from the other arguments. The columns that it captures are inputs like any others.
    EXPR_PARAMETER,
    EXPR_MAP,  // arrayMap; the other arguments are arrays
    EXPR_FOLD, // arrayFold; they are the accumulator's first value, and then arrays
    // These two change the number of rows, so a planner replaces them before any evaluation.
    EXPR_AGGREGATE,
    EXPR_UNNEST, // arrayJoin
};

// Beside the function flags.
enum expr_flag {
    EXPR_HAS_AGGREGATE = 1 << 16,
    EXPR_HAS_UNNEST = 1 << 17,
    EXPR_HAS_WINDOW = 1 << 18
};

enum { EXPR_MAX_PARAMETERS = 64 };

struct expr {
    enum expr_kind kind;
    const struct type *type;
    uint64_t hash;                 // equal for equal expressions
    size_t input;                  // INPUT: a position in the block; PARAMETER: its number
    const struct column *constant; // CONSTANT: one flat row
    const struct call *call;       // CALL
    const struct expr *const *arguments;
    size_t argument_count;
    const struct value_set *set;       // IN
    bool negated;                      // IN
    const struct aggregate *aggregate; // AGGREGATE
    const char *spelling;              // AGGREGATE: its name and parameters as SQL
    uint64_t parameters;               // a bit for each that it reads from the lambdas around it
    size_t weight;                     // the nodes below it, counting a shared one each time
    unsigned depth;                    // the longest path to a leaf
    unsigned flags;                    // the function flags of every call in it, or-ed
};

struct expr_list {
    const struct expr **items;
    size_t count, capacity;
};

// Where expressions are built.
struct expr_builder {
    struct arena *arena;
    const struct function_context *context;
    bool for_other_servers; // so calls such as hostName() are not folded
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

// `parameters` are constants.
MUST_CHECK int expr_aggregate(struct arena *arena, const char *name,
                              const struct expr_list *parameters, const struct expr_list *arguments,
                              const struct expr **out, struct error *err);
const struct expr *expr_parameter(struct arena *arena, size_t number, const struct type *type);
// `kind` is EXPR_MAP or EXPR_FOLD.
MUST_CHECK int expr_lambda(const struct expr_builder *builder, enum expr_kind kind,
                           size_t first_parameter, const struct expr *body,
                           const struct expr_list *operands, const struct expr **out,
                           struct error *err);
static inline bool expr_has_lambda(const struct expr *expr) {
    return expr->kind == EXPR_MAP || expr->kind == EXPR_FOLD;
}
// Whether its value depends on a row, or on the parameter of a lambda around it.
bool expr_needs_rows(const struct expr *expr);
MUST_CHECK int expr_unnest(struct arena *arena, const struct expr *array, const struct expr **out,
                           struct error *err);

// Returns a replacement of the same type, or NULL to look at the node's arguments instead.
typedef const struct expr *expr_replace_fn(void *context, const struct expr *expr);
const struct expr *expr_replace(struct arena *arena, const struct expr *expr,
                                expr_replace_fn *replace, void *context);
// The position of an equal expression, which is appended if there is none.
size_t expr_list_intern(struct arena *arena, struct expr_list *list, const struct expr *expr);
// Or -1.
ptrdiff_t expr_list_find(const struct expr_list *list, const struct expr *expr);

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

// Whether NULL can be a member, as in nullIn. Such a test is never NULL, and uses no index.
bool value_set_matches_nulls(const struct value_set *set);
// The members of an IN set: flat, distinct, sorted, and but for that of the value's bare type.
// Only the thread that builds the expressions may ask. NULL if there is no memory for them.
const struct column *value_set_members(const struct value_set *set);
