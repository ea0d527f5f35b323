#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void error_set(struct error *err, int code, const char *hint, const char *format, ...) {
    char message[sizeof err->message]; // an argument may point into `err`
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (hint != err->hint) snprintf(err->hint, sizeof err->hint, "%s", hint);
    memcpy(err->message, message, strlen(message) + 1);
    err->code = code;
}

int error_set_errno(struct error *err, int code, const char *format, ...) {
    int number = errno;
    char what[sizeof err->message], reason[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    bool full = number == ENOSPC || number == EDQUOT;
    error_set(err, full ? ERR_NOT_ENOUGH_SPACE : code, full ? "Free some disk space." : "",
              "%s: %s", what, strerror_r(number, reason, sizeof reason));
    return err->code;
}

void error_prefix(struct error *err, const char *format, ...) {
    char prefix[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    error_set(err, err->code, err->hint, "%s%s", prefix, err->message);
}

const char *error_name(int code) {
    switch (code) {
#define X(number, name)                                                                            \
    case number:                                                                                   \
        return #name;
#include "base/error_codes.inc"
#undef X
    default: return "UNKNOWN_EXCEPTION";
    }
}

struct error_text error_describe(const struct error *err) {
    struct error_text out;
    snprintf(out.text, sizeof out.text, "Code: %d. DB::Exception: %s.%s%s (%s)", err->code,
             err->message, err->hint[0] ? " " : "", err->hint, error_name(err->code));
    return out;
}

void assertion_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: a bug in ramet: assertion failed: %s\n", file, line, condition);
    abort();
}
