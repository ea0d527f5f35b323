// system.time_zones, from the list that the tz database keeps of itself.
#include "base/file.h"
#include "server/context/system_table.h"

// A zone is a line "Z name ...", and another name for one "L zone name".
static int fill(UNUSED struct query *query, UNUSED const struct read_request *request,
                struct rows *rows, struct error *err) {
    AUTO(buffer) text = {0};
    TRY(file_load("/usr/share/zoneinfo/tzdata.zi", &text, err));
    for (struct slice rest = buffer_slice(&text); rest.size;) {
        struct slice line = slice_split(&rest, '\n'), kind = slice_split(&line, ' '),
                     first = slice_split(&line, ' ');
        if (slice_is(kind, "Z") || slice_is(kind, "L"))
            rows_slice(rows, slice_is(kind, "Z") ? first : line);
    }
    return 0;
}

REGISTER(system_table, time_zones) = {"time_zones", "time_zone String", fill, .open_to_all = true};
