#include "server/cli/options.h"

#include <inttypes.h>

bool option_next(struct option_reader *reader) {
    const char *argument = *reader->next;
    if (!argument) return false;
    reader->next++;
    size_t dashes = MIN(strspn(argument, "-"), (size_t)2);
    const char *name = argument + dashes,
               *end = dashes == 1 && *name ? name + 1 : strchrnul(name, '=');
    reader->name = SLICE(name, dashes ? end - name : 0);
    reader->value = !reader->name.size ? argument : *end ? end + (*end == '=') : NULL;
    return true;
}

bool option_is(const struct option_reader *reader, const char *names) {
    for (struct slice rest = slice_of(names); rest.size;)
        if (slice_equal(slice_split(&rest, '|'), reader->name)) return true;
    return false;
}

bool option_has_value(const struct option_reader *reader) {
    return reader->value || (*reader->next && **reader->next != '-');
}

int option_text(struct option_reader *reader, const char **out, struct error *err) {
    if (!reader->value && !*reader->next)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The option %.*s needs a value",
                    SLICE_ARGS(reader->name));
    *out = reader->value ? reader->value : *reader->next++;
    return 0;
}

int option_number(struct option_reader *reader, uint64_t least, uint64_t most, uint64_t *out,
                  struct error *err) {
    const char *text = NULL;
    TRY(option_text(reader, &text, err));
    if (slice_to_u64(slice_of(text), out) && *out >= least && *out <= most) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS,
                "The option %.*s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                SLICE_ARGS(reader->name), least, most, text);
}
