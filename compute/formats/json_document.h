// JSON in a String, for the functions that look into it. A value is the slice of its text, with
// DATA_PADDING readable bytes behind it; a slice without data is no value.
#pragma once

#include "compute/column/column.h"

// The document without the blanks around it, or no value if it is not valid JSON. All that follows
// takes only values of such a document.
struct slice json_validate(struct slice text);

static inline char json_first(struct slice value) { return value.size ? *value.data : 0; }

// Walks over an array's elements or an object's members. Other values have none.
struct json_members {
    struct cursor in;
    bool is_object;
    struct slice key, value; // the key is a string, as it is written
};

struct json_members json_members_of(struct slice value);
bool json_members_next(struct json_members *members);
size_t json_length(struct slice value);
// The text of a string, in the input or in `scratch`.
struct slice json_text(struct slice string, struct buffer *scratch);
struct slice json_member(struct slice object, struct slice key, struct buffer *scratch);
// From 1, or from the end if negative.
struct slice json_element(struct slice value, int64_t position);
// Without blanks between its tokens.
void json_print(struct slice value, struct buffer *out);
// Appends the value in the column's type, or the default if it has no such reading.
// Returns whether it has.
bool json_extract(struct slice value, struct column *out, struct buffer *scratch);
