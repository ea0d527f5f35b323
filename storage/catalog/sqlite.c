#include "storage/catalog/sqlite.h"

#include <sqlite3.h>

enum {
    FORMAT_VERSION = 1,
    PAGE_BYTES = 256 << 10,
    WAL_BYTES = 4200 << 10, // a little more than SQLite writes between checkpoints
};

enum query { PUT, DELETE, DELETE_PREFIX, BEGIN, COMMIT, GET, PAGE, PAGE_KEYS, QUERY_COUNT };

// No key has the byte FF, so it ends the range of a prefix.
static const char *const queries[QUERY_COUNT] = {
    [PUT] = "INSERT INTO entries VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2",
    [DELETE] = "DELETE FROM entries WHERE key = ?1",
    [DELETE_PREFIX] = "DELETE FROM entries WHERE key >= ?1 AND key < ?1 || x'FF'",
    [BEGIN] = "BEGIN",
    [COMMIT] = "COMMIT",
    [GET] = "SELECT value FROM entries WHERE key = ?1",
    [PAGE] = "SELECT key, value FROM entries WHERE key >= ?2 AND key < ?1 || x'FF' ORDER BY key",
    [PAGE_KEYS] = "SELECT key, '' FROM entries WHERE key >= ?2 AND key < ?1 || x'FF' ORDER BY key",
};

struct sqlite_file {
    char *path;
    sqlite3 *db;
    sqlite3_stmt *statements[QUERY_COUNT];
};

static int fail(const struct sqlite_file *file, struct error *err) {
    int code = sqlite3_extended_errcode(file->db);
    const char *cause = sqlite3_errmsg(file->db);
    if (code == SQLITE_FULL)
        return FAIL_HINT(err, ERR_NOT_ENOUGH_SPACE, "Free some space; writes then resume.",
                         "Cannot write the catalog %s: %s", file->path, cause);
    if (code == SQLITE_IOERR_FSYNC || code == SQLITE_IOERR_DIR_FSYNC)
        return FAIL_HINT(err, ERR_CANNOT_FSYNC, "Check the disk, then restart the server.",
                         "Cannot sync the catalog %s, so its last change may or may not be kept",
                         file->path);
    if (code == SQLITE_BUSY)
        return FAIL_HINT(err, ERR_CANNOT_OPEN_FILE, "Give each server its own <path>.",
                         "The catalog %s is in use by another process", file->path);
    return FAIL(err, ERR_SQLITE_ENGINE_ERROR, "Cannot use the catalog %s: %s", file->path, cause);
}

static int execute(struct sqlite_file *file, const char *sql, struct error *err) {
    return sqlite3_exec(file->db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail(file, err);
}

static void reset_statement(sqlite3_stmt **statement) { sqlite3_reset(*statement); }
#define AUTO_RESET __attribute__((cleanup(reset_statement)))

static int run(struct sqlite_file *file, enum query query, struct error *err) {
    AUTO_RESET sqlite3_stmt *statement = file->statements[query];
    return sqlite3_step(statement) == SQLITE_DONE ? 0 : fail(file, err);
}

static void bind_key(sqlite3_stmt *statement, int position, struct slice key) {
    sqlite3_bind_text(statement, position, key.data, (int)key.size, SQLITE_STATIC);
}

static struct slice result_bytes(sqlite3_stmt *statement, int column) {
    const void *data = sqlite3_column_blob(statement, column);
    return SLICE(data, sqlite3_column_bytes(statement, column));
}

static int note_version(void *version, UNUSED int count, char **values, UNUSED char **names) {
    return !slice_to_u64(slice_of(values[0]), version);
}

static int prepare_format(struct sqlite_file *file, struct error *err) {
    TRY(execute(file,
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST",
                err));
    uint64_t version = 0;
    if (sqlite3_exec(file->db, "PRAGMA user_version", note_version, &version, NULL) != SQLITE_OK)
        return fail(file, err);
    if (version > FORMAT_VERSION)
        return FAIL_HINT(err, ERR_UNKNOWN_FORMAT_VERSION, "Run the newer ramet that wrote it.",
                         "The catalog %s has format version %lu", file->path, version);
    if (version > 0) return 0;
    return execute(file,
                   "BEGIN; CREATE TABLE entries (key TEXT NOT NULL UNIQUE, value BLOB NOT NULL);"
                   "PRAGMA user_version = 1; COMMIT",
                   err);
}

// Syncing an overwrite is several times cheaper than syncing an append, which also journals the
// file's size. SQLite ignores the zeros, and does without them if the disk has no room.
static void grow_log(struct sqlite_file *file) {
    static const char zeros[32 << 10];
    sqlite3_file *log = NULL;
    sqlite3_int64 size = 0;
    sqlite3_file_control(file->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    if (!log || !log->pMethods || log->pMethods->xFileSize(log, &size) != SQLITE_OK) return;
    while (size < WAL_BYTES && log->pMethods->xWrite(log, zeros, sizeof zeros, size) == SQLITE_OK)
        size += sizeof zeros;
}

int sqlite_file_open(const char *path, struct sqlite_file **out, struct error *err) {
    AUTO(sqlite_file) *file = NEW(sqlite_file);
    file->path = mem_strdup(path);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &file->db, flags, NULL) != SQLITE_OK) return fail(file, err);
    TRY(prepare_format(file, err));
    for (size_t i = 0; i < QUERY_COUNT; i++)
        if (sqlite3_prepare_v2(file->db, queries[i], -1, &file->statements[i], NULL) != SQLITE_OK)
            return fail(file, err);
    grow_log(file);
    *out = MOVE(file);
    return 0;
}

void sqlite_file_close(struct sqlite_file *file) {
    for (size_t i = 0; i < QUERY_COUNT; i++) sqlite3_finalize(file->statements[i]);
    sqlite3_close(file->db);
    mem_free(file->path);
    mem_free(file);
}

static int apply_batch(struct sqlite_file *file, struct slice batch, struct error *err) {
    static const enum query query_of[] = {
        [CATALOG_PUT] = PUT, [CATALOG_DELETE] = DELETE, [CATALOG_DELETE_PREFIX] = DELETE_PREFIX};
    for (struct cursor in = cursor_of(batch); cursor_left(&in);) {
        enum query query = query_of[cursor_u8(&in)];
        bind_key(file->statements[query], 1, cursor_string(&in));
        struct slice value = cursor_string(&in);
        if (query == PUT)
            sqlite3_bind_blob64(file->statements[PUT], 2, value.size ? value.data : "", value.size,
                                SQLITE_STATIC);
        TRY(run(file, query, err));
    }
    return 0;
}

int sqlite_file_write(struct sqlite_file *file, const struct slice *batches, size_t count,
                      struct error *err) {
    int code = run(file, BEGIN, err);
    for (size_t i = 0; i < count && !code; i++) code = apply_batch(file, batches[i], err);
    if (!code) code = run(file, COMMIT, err);
    if (code && !sqlite3_get_autocommit(file->db))
        sqlite3_exec(file->db, "ROLLBACK", NULL, NULL, NULL);
    return code;
}

int sqlite_file_get(struct sqlite_file *file, const char *key, struct buffer *value, bool *found,
                    struct error *err) {
    AUTO_RESET sqlite3_stmt *statement = file->statements[GET];
    bind_key(statement, 1, slice_of(key));
    int status = sqlite3_step(statement);
    *found = status == SQLITE_ROW;
    if (!*found) return status == SQLITE_DONE ? 0 : fail(file, err);
    struct slice bytes = result_bytes(statement, 0);
    buffer_append(value, bytes.data, bytes.size);
    return 0;
}

int sqlite_file_page(struct sqlite_file *file, const char *prefix, struct slice from,
                     bool with_values, struct buffer *out, struct error *err) {
    AUTO_RESET sqlite3_stmt *statement = file->statements[with_values ? PAGE : PAGE_KEYS];
    bind_key(statement, 1, slice_of(prefix));
    bind_key(statement, 2, from);
    while (out->size < PAGE_BYTES) {
        int status = sqlite3_step(statement);
        if (status != SQLITE_ROW) return status == SQLITE_DONE ? 0 : fail(file, err);
        const char *key = (const char *)sqlite3_column_text(statement, 0);
        buffer_put_string(out, SLICE(key, strlen(key) + 1));
        buffer_put_string(out, result_bytes(statement, 1));
    }
    return 0;
}
