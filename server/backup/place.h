// Where backups may be: inside an <allowed_path> of <backups>, or on an <allowed_disk>.
#pragma once
#include "server/context/query.h"

struct backup_place {
    const char *name;   // as SQL, such as File('monday')
    const char *folder; // absolute, without a final slash; it need not exist
};

// From File('path') or Disk('disk', 'path'). It lives in the query's arena.
MUST_CHECK int backup_place_of(struct query *query, const struct ast *call,
                               struct backup_place *out, struct error *err);
// From its `name`.
MUST_CHECK int backup_place_named(struct query *query, const char *name, struct backup_place *out,
                                  struct error *err);
// Where the backup `name` is if it has been moved into the folder that holds `neighbour`.
MUST_CHECK int backup_place_beside(struct query *query, struct backup_place neighbour,
                                   const char *name, struct backup_place *out, struct error *err);
