// What a BACKUP copies: the tables that it names, each as it is at one moment. Taking hold of
// their parts takes no time and stops nothing. The lists live in the query's arena.
#pragma once
#include "server/backup/operation.h"
#include "server/backup/selection.h"

struct backup_source {
    const struct chosen_table *chosen;
    struct engine_table *table;
    uint64_t changes; // how far ALTERs and mutations had come when it settled
    const char *definition;
    struct part_list parts;
    struct stream *rows; // of a table that is copied by rows
};

struct backup_sources {
    const struct backup_order *order;
    struct selection selection;
    VECTOR(struct backup_source) tables;
};

void backup_sources_cleanup(struct backup_sources *self);
// Finds the tables, and checks the user's rights.
MUST_CHECK int sources_choose(struct backup_sources *self, struct error *err);
// Sets each one's definition, and its parts or rows.
MUST_CHECK int sources_seize(struct backup_sources *self, struct error *err);
