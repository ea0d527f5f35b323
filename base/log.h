// The server's log. Thread-safe. Until configured, it writes information and worse to stderr.
#pragma once
#include "base/error.h"

enum log_level { LOG_NONE, LOG_ERROR, LOG_WARNING, LOG_INFO, LOG_DEBUG };

struct log_options {
    enum log_level level;
    bool console;
    const char *path, *error_path; // or NULL; the second gets warnings and errors only
    uint64_t rotate_bytes;         // a file this large becomes PATH.0, and so on
    unsigned rotate_count;
};

MUST_CHECK int log_configure(const struct log_options *options, struct error *err);
PRINTF(2, 3) void log_write(enum log_level level, const char *format, ...);
#define log_error(...) log_write(LOG_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LOG_DEBUG, __VA_ARGS__)
