// A fallible function returns 0, or ClickHouse's error code after filling the caller's error.
#pragma once
#include "base/macros.h"

enum error_code {
#define X(number, name) ERR_##name = number,
#include "base/error_codes.inc"
#undef X
};

struct error {
    int code;           // clients branch on it
    char message[1024]; // what happened to which object; no final full stop
    char hint[256];     // what to do next, as a sentence; may be empty
};

// clang-format off
#define FAIL(err, code, ...) FAIL_HINT(err, code, "", __VA_ARGS__)
#define FAIL_HINT(err, code, hint, ...) (error_set(err, code, hint, __VA_ARGS__), (code))
// Appends the text of `errno` to the message. A full disk becomes ERR_NOT_ENOUGH_SPACE.
#define FAIL_ERRNO(err, code, ...) error_nonzero(error_set_errno(err, code, __VA_ARGS__))
#define TRY(call) do { int rc_ = (call); if (UNLIKELY(rc_ != 0)) return rc_; } while (0)
// clang-format on

PRINTF(4, 5) void error_set(struct error *err, int code, const char *hint, const char *format, ...);
PRINTF(3, 4) int error_set_errno(struct error *err, int code, const char *format, ...);
// Puts text before the message, such as where the error arose.
PRINTF(2, 3) void error_prefix(struct error *err, const char *format, ...);
// "UNKNOWN_TABLE" for 60; "UNKNOWN_EXCEPTION" for a code that ramet never raises.
const char *error_name(int code);

struct error_text {
    char text[1400];
};
// "Code: 60. DB::Exception: message. hint (UNKNOWN_TABLE)", the shape that clients parse.
struct error_text error_describe(const struct error *err);

// Tells the compiler and the analyser that `code` is a failure.
static inline int error_nonzero(int code) {
    if (code == 0) __builtin_unreachable();
    return code;
}
