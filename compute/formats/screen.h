// Text as a terminal shows it.
#pragma once
#include "base/buffer.h"

// Puts a sign, such as ␛, for each control character but tab and newline, which a terminal would
// otherwise obey.
void put_visibly(struct slice text, struct buffer *out);
