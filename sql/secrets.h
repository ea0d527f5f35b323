// Keeps passwords out of logs.
#pragma once
#include "base/buffer.h"

// Appends `text`, which need not parse, with '[HIDDEN]' for each string that may be a password:
// those after IDENTIFIED, and the later arguments of remote(). Returns whether there was any.
bool hide_secrets(struct slice text, struct buffer *out);
