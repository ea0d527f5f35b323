// system.findings: what needs an operator now, in plain words, with the statement that cures it.
// Nothing is kept: each query of the table looks anew.
#pragma once
#include "server/context/engine.h"
#include "server/context/system_table.h"

enum severity { SEVERITY_WARNING = 1, SEVERITY_ERROR };

struct finding {
    const char *kind;
    enum severity severity; // an error: something fails, or will not end by itself
    const char *subject;    // the replica, partition or host concerned; or NULL
    const char *message;    // what is wrong
    const char *advice;     // what to do, and what the cure does
    const char *cure;       // one statement, to run on this server
};

// One look at a table, or with an empty label at the server.
struct inspection {
    struct query *query;
    struct rows *rows;
    struct table_label label;
    const char *table; // as SQL
    struct arena arena;
};

void finding_add(struct inspection *inspection, struct finding finding);
// A string literal of SQL.
const char *finding_quote(struct inspection *inspection, const char *text);
// "1 part", "2 parts"
const char *finding_count(struct inspection *inspection, uint64_t count, const char *one,
                          const char *many);
#define FINDING_TEXT(inspection, ...) arena_printf(&(inspection)->arena, __VA_ARGS__)

// In findings_replica.c, distribution.c and sources.c. Each ignores a table of another engine.
void inspect_send_queues(struct inspection *inspection, struct engine_table *table);
void inspect_replica(struct inspection *inspection, struct engine_table *table);
void inspect_mirror(struct inspection *inspection, struct engine_table *table);
