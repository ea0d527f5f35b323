// The right-hand side of IN. It is filled by one thread, and then tested by any number.
#pragma once
#include "compute/expression/expr.h"

// An empty set of values to compare with those of `type`. It lives in `arena`. With
// `matches_nulls`, NULL is a member like any other.
struct value_set *value_set_create(struct arena *arena, const struct type *type,
                                   bool matches_nulls);
size_t value_set_count(const struct value_set *set);
// How many columns make up a member: a tuple's elements, or else one.
size_t value_set_width(const struct value_set *set);
// Adds a member for each row: of one column, or of one for each element of the tuple. NULLs, and
// values that the set's type cannot hold, equal nothing and are left out.
MUST_CHECK int value_set_add(struct value_set *set, struct column *const *columns, size_t count,
                             size_t rows, struct error *err);
// Marks a set as made of a list, which may be empty, and of nothing else.
void value_set_begin_list(struct value_set *set);
// Records a constant that was added from that list.
void value_set_note_constant(struct value_set *set, const struct column *constant);
// Whether they are one set, or were made from the same list.
bool value_set_same(const struct value_set *a, const struct value_set *b);
// UInt8, or NULL where the value is.
MUST_CHECK int value_set_test(const struct value_set *set, const struct column *values,
                              bool negated, struct column **out, struct error *err);

// Makes the set stand for a subquery that other servers run; it may stay empty here.
void value_set_defer(struct value_set *set, const char *sql);
const char *value_set_deferred(const struct value_set *set); // or NULL
