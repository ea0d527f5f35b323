// system.events.
#include "base/events.h"

#include "server/context/system_table.h"

// As in ClickHouse, an event that has never happened has no row.
static int fill_events(struct query *query, UNUSED const struct read_request *request,
                       struct rows *rows, UNUSED struct error *err) {
    for (enum event_counter event = 0; event < EVENT_COUNTER_COUNT; event++) {
        if (!event_total(event) && !query->settings.system_events_show_zero_values) continue;
        rows_text(rows, event_name(event));
        rows_uint(rows, event_total(event));
        rows_text(rows, event_description(event));
        rows_text(rows, event_name(event));
    }
    return 0;
}

REGISTER(system_table, events) = {
    "events", "event String, value UInt64, description String, name String", fill_events};
