// In the catalog, refresh/UUID is uint8 version, then as uint64 milliseconds: the time up to which
// the view's schedule is dealt with, when its last successful refresh began, and what that took.
#include "server/refresh/tasks.h"

#include "server/context/server.h"
#include "storage/catalog/catalog.h"

enum { RECORD_VERSION = 1 };
static const char prefix[] = "refresh/";

static char *key_of(struct uuid view) { return mem_printf("%s%s", prefix, uuid_format(view).text); }

void refresh_record_put(struct uuid view, const struct refresh_record *record,
                        struct catalog_batch *batch) {
    AUTO_FREE char *key = key_of(view);
    AUTO(buffer) bytes = {0};
    buffer_put(&bytes, RECORD_VERSION);
    buffer_put_u64(&bytes, record->done_ms);
    buffer_put_u64(&bytes, record->success_ms);
    buffer_put_u64(&bytes, record->success_duration_ms);
    catalog_put(batch, key, buffer_slice(&bytes));
}

void refresh_record_erase(struct uuid view, struct catalog_batch *batch) {
    AUTO_FREE char *key = key_of(view);
    catalog_delete(batch, key);
}

static int load_record(void *orphans, const char *key, struct slice value, struct error *err) {
    struct cursor in = cursor_of(value);
    struct uuid view;
    if (cursor_u8(&in) != RECORD_VERSION || !uuid_parse(slice_of(key + strlen(prefix)), &view))
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    LOCK(&refreshes.mutex);
    EACH (task, &refreshes.tasks) {
        if (!uuid_equal((*task)->uuid, view)) continue;
        (*task)->record.done_ms = cursor_u64(&in);
        (*task)->record.success_ms = cursor_u64(&in);
        (*task)->record.success_duration_ms = cursor_u64(&in);
        return 0;
    }
    catalog_delete(orphans, key);
    return 0;
}

int refresh_records_load(struct error *err) {
    struct catalog *catalog = storage_catalog(refreshes.server->storage);
    AUTO(catalog_batch) orphans = {0};
    TRY(catalog_scan(catalog, prefix, load_record, &orphans, err));
    catalog_commit_lazy(catalog, &orphans);
    return 0;
}
