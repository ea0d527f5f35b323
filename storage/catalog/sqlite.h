// The catalog's SQLite file. One thread uses it at a time.
#pragma once
#include "base/buffer.h"

struct sqlite_file;

// A batch is a sequence of operations: this byte, then the key and the value as strings.
enum catalog_operation { CATALOG_PUT, CATALOG_DELETE, CATALOG_DELETE_PREFIX };

MUST_CHECK int sqlite_file_open(const char *path, struct sqlite_file **out, struct error *err);
void sqlite_file_close(struct sqlite_file *file);
DEFINE_CLEANUP(sqlite_file, sqlite_file_close)

// Applies the batches in one durable transaction.
MUST_CHECK int sqlite_file_write(struct sqlite_file *file, const struct slice *batches,
                                 size_t count, struct error *err);
MUST_CHECK int sqlite_file_get(struct sqlite_file *file, const char *key, struct buffer *value,
                               bool *found, struct error *err);
// Appends, as strings, the keys and values of the first few entries from `from` on that start with
// `prefix`. Each key includes its NUL.
MUST_CHECK int sqlite_file_page(struct sqlite_file *file, const char *prefix, struct slice from,
                                bool with_values, struct buffer *out, struct error *err);
