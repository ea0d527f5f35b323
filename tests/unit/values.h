// Columns from and to text, for tests.
#pragma once
#include <criterion/criterion.h>

#include "compute/column/text.h"

// Fails the test with the error's message. Needs a `struct error err` in scope.
#define SUCCEEDS(call) cr_assert_eq((call), 0, "%s", err.message)

// A column of the elements of an array literal, such as "[1,NULL]".
static inline struct column *column_of(const char *type, const char *literal) {
    struct error err;
    AUTO(column) *array = column_empty(type_array(type_named(type)));
    SUCCEEDS(value_parse_text(array, slice_of(literal), PARSE_STRICT, &err));
    return column_ref(array->children[0]);
}

static inline void assert_values(const struct column *column, const char *literal) {
    AUTO(buffer) text = {0};
    buffer_put(&text, '[');
    for (size_t row = 0; row < column->rows; row++) {
        if (row) buffer_put(&text, ',');
        value_print_literal(column, row, &text);
    }
    buffer_put(&text, ']');
    cr_assert_str_eq(buffer_text(&text), literal);
}

// A dictionary over `values`, with one code for each digit of `codes`.
static inline struct column *dictionary_of(const struct column *values, const char *codes) {
    struct error err;
    struct column *column = NULL;
    SUCCEEDS(column_create_dictionary(values, strlen(codes), &column, &err));
    for (size_t i = 0; codes[i]; i++) ((uint32_t *)column_data_mut(column))[i] = codes[i] - '0';
    return column;
}
