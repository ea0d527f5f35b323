// Command lines in clickhouse-client's style, where any setting may be an option, which getopt
// cannot know in advance.
#pragma once
#include "base/error.h"
#include "base/slice.h"

struct option_reader {
    char **next;       // of the arguments; they end with NULL
    struct slice name; // of the current option, without dashes; empty for a bare argument
    const char *value; // after `=`, or the bare argument; or NULL
};

// False after the last.
bool option_next(struct option_reader *reader);
// `names` has the spellings between bars: "host|h".
bool option_is(const struct option_reader *reader, const char *names);
// Whether it has an `=`, or the next argument is no option.
bool option_has_value(const struct option_reader *reader);
// Both take the next argument if the option has no `=`.
MUST_CHECK int option_text(struct option_reader *reader, const char **out, struct error *err);
MUST_CHECK int option_number(struct option_reader *reader, uint64_t least, uint64_t most,
                             uint64_t *out, struct error *err);
