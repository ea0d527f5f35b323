// The numbers of a state in few bytes: their count, then each one's distance from the next lower,
// all as varints. Equal lists give equal bytes, whatever their order.
#pragma once
#include "base/buffer.h"

// `numbers` is a buffer of uint64.
void number_list_sort(struct buffer *numbers);
void number_list_write(const struct buffer *numbers, struct buffer *out);
// Appends them in ascending order. More than `most` fail the cursor.
void number_list_read(struct cursor *in, size_t most, struct buffer *numbers);
