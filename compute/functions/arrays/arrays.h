// What the functions of strings share with those of arrays.
#pragma once
#include "compute/functions/definition.h"

struct range {
    size_t first, count;
};

// The part of `size` items that SQL's offset and length name. The offset counts from 1, or from the
// end if negative; a negative length leaves that many at the end.
struct range range_within(size_t size, int64_t offset, int64_t length);

each_row_fn array_reverse_row;
bind_fn bind_array_concat;
// Gives an array's elements and the value after it one type. The result, unless set, is that array.
bind_fn bind_array_and_element;

MUST_CHECK int check_same_size(const struct invocation *in, struct elements a, struct elements b,
                               struct error *err);

// `bind_array_and_element`, for a value at any position.
MUST_CHECK int bind_with_element(struct binding *binding, size_t index, struct error *err);
// A map and a key. Gives whether the key is there if the result's type is set, or else its value.
bind_fn bind_map_search;
execute_fn execute_zip;
// The position of the first equal element, from 1; or 0. NULL equals NULL here.
size_t position_in(struct elements array, const struct column *needle, size_t row);
// Several arrays stand for one of tuples.
bind_fn bind_zipped;

bind_fn bind_tuple_concat, bind_tuple_reverse;
// Applies the function `name` to each element of a tuple and of the other argument, which may also
// be a number.
MUST_CHECK int bind_elementwise(struct binding *binding, const char *name, struct error *err);
// Binds a formula with a term for each element of the first argument, in which @ is its number.
MUST_CHECK int bind_over_elements(struct binding *binding, const char *start, const char *term,
                                  const char *separator, const char *end, struct error *err);
