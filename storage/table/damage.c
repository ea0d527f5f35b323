// What a table does about a part whose bytes are wrong.
#include "base/log.h"
#include "storage/part/detached.h"
#include "storage/table/internal.h"

int table_detach(struct table *table, struct part *part, const char *reason, struct error *err) {
    TRY(detached_keep(part, table->uuid, reason, err));
    table_discard(table, part, NULL);
    return 0;
}

// Nobody else has a plain table's rows, so the part goes only if a second look finds it wrong too.
static int set_aside(struct table *table, struct part *part, struct error *err) {
    int code = part_verify(part, err);
    if (!part_error_is_damage(code)) return code;
    TRY(detached_keep(part, table->uuid, "broken", err));
    table_fall_back(table, part);
    return 0;
}

static void repair(struct table *table, struct part *part, const struct error *cause) {
    struct error err;
    if (table->committer) {
        if (table->committer->damaged)
            table->committer->damaged(table->committer, table, part, cause);
    } else if (part->recorded && !atomic_exchange(&part->under_review, true)) {
        if (set_aside(table, part, &err))
            log_error("Cannot set aside part %s: %s", part_label(part).text, err.message);
        part->under_review = false;
    }
}

void table_note_damage(struct table *table, struct part *part, struct error *cause) {
    part = part_whole(part);
    struct table_label label = table_label(table);
    log_error("Table %s.%s has a damaged part: %s", label.database, label.table, cause->message);
    struct error closed;
    if (table_enter(table, &closed)) return;
    repair(table, part, cause);
    table_leave(table);
    if (table->committer || part->recorded) return;
    struct error found = *cause;
    error_set(cause, found.code,
              "The part has been set aside, and the table serves its other rows: see "
              "system.warnings.",
              "%s", found.message);
}

int table_check_part(struct table *table, struct part *part, struct error *err) {
    int code = part_verify(part, err);
    if (!part_error_is_damage(code)) return code;
    part->damaged = true;
    table_note_damage(table, part, err);
    return code;
}
