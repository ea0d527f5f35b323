// Keeps passwords out of logs, system tables and errors.
#pragma once
#include "base/buffer.h"

// Appends `text`, which need not parse, with '[HIDDEN]' for whatever may be a password: in the
// statements about users, among the arguments of remote() and of the functions and engines that
// reach other systems, and after `password =`. Returns whether there was any.
bool hide_secrets(struct slice text, struct buffer *out);
// Hides them where the error quotes them.
void hide_secrets_in_error(struct slice text, struct error *err);
